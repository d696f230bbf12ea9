package discord

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gorilla/websocket"

	"github.com/elfbot/elfbot/store"
)

// The gateway is spoken here because the library's client ignores close codes
// and resume_gateway_url, and notices a dead connection only after five heartbeats.

const (
	opEvent, opHeartbeat, opIdentify, opResume        = 0, 1, 2, 6
	opReconnect, opInvalidSession, opHello, opBeatAck = 7, 9, 10, 11

	closeBadToken, closeBadSequence, closeTimedOut, closeBadShard, closeBadIntents = 4004, 4007, 4009, 4010, 4014

	handshake = 15 * time.Second
	// slowestBeat caps the pause between heartbeats. At the 41 s that Discord asks for, a dead socket would go unnoticed for up to 82 s.
	slowestBeat = 10 * time.Second
)

// identifyPace keeps all replicas to Discord's one identify in 5 s, with a margin for the way there.
var identifyPace = store.Limit{Rate: 1, Per: 5500 * time.Millisecond, Burst: 1}

type packet struct {
	Op       int            `json:"op"`
	Data     jsontext.Value `json:"d"`
	Sequence int64          `json:"s,omitzero"`
	Event    string         `json:"t,omitzero"`
}

// session is one sign-in to the gateway, which may outlive several connections.
type session struct {
	ID        string `json:"session_id"` // empty if there is none to resume
	ResumeURL string `json:"resume_gateway_url"`
	sequence  *int64 // of the latest event
}

// gateway holds one connection at a time. Only its run method's goroutine uses it.
type gateway struct {
	*Adapter
	intents discordgo.Intent
	onEvent func(packet)
	session session

	// These describe the latest connection.
	socket            *websocket.Conn
	identified, ready bool
}

// run holds one connection, and returns why it ended.
func (g *gateway) run(ctx context.Context) error {
	g.identified, g.ready = false, false
	if err := g.dial(ctx); err != nil {
		return err
	}
	// A normal close frame would forfeit the session.
	defer g.socket.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	packets := readPackets(ctx, g.socket, cancel)

	var interval time.Duration
	var beat <-chan time.Time
	acknowledged, notReady := true, time.After(handshake)
	for {
		var err error
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
			if code := closeCode(err); code == closeBadSequence || code == closeTimedOut {
				g.session = session{}
			}
		case <-notReady:
			if !g.ready {
				err = errors.New("it did not become ready")
			}
		case <-beat:
			if !acknowledged {
				return errors.New("it stopped acknowledging heartbeats")
			}
			acknowledged, beat = false, time.After(interval)
			err = g.write(opHeartbeat, encode(g.session.sequence))
		case p := <-packets:
			switch p.Op {
			case opHello:
				interval, err = g.greet(ctx, p)
				notReady = time.After(handshake) // the wait for a turn to identify is not the gateway's
				beat = time.After(rand.N(interval + 1))
			case opBeatAck:
				acknowledged = true
			default:
				err = g.receive(p)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (g *gateway) dial(ctx context.Context) error {
	address := g.session.ResumeURL
	if address == "" {
		general, err := read[struct {
			URL string `json:"url"`
		}](g.do(ctx, request{method: http.MethodGet, path: "gateway"}))
		if err != nil {
			return err
		}
		address = general.URL
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: handshake}
	socket, _, err := dialer.DialContext(ctx, strings.TrimSuffix(address, "/")+"/?v="+discordgo.APIVersion+"&encoding=json", nil) //nolint:bodyclose // the dialer closes it
	if err != nil {
		g.session.ResumeURL = "" // that host may be gone, so the next try is at the general address
	}
	g.socket = socket
	return err
}

// readPackets reads until the socket fails, and then calls fail.
func readPackets(ctx context.Context, socket *websocket.Conn, fail func(error)) <-chan packet {
	packets := make(chan packet)
	go func() {
		for {
			_, data, err := socket.ReadMessage()
			if err != nil {
				fail(err)
				return
			}
			p, err := decode[packet](data)
			if err != nil {
				continue
			}
			select {
			case packets <- p:
			case <-ctx.Done():
				return
			}
		}
	}()
	return packets
}

// greet answers the gateway's hello, and returns how often to send a heartbeat.
func (g *gateway) greet(ctx context.Context, p packet) (time.Duration, error) {
	hello, err := decode[struct {
		Interval float64 `json:"heartbeat_interval"`
	}](p.Data)
	if err != nil || hello.Interval < 1 {
		return 0, errors.New("it named no heartbeat interval")
	}
	interval := min(time.Duration(hello.Interval)*time.Millisecond, slowestBeat)
	if g.session.ID != "" {
		return interval, g.write(opResume, encode(struct {
			Token    string `json:"token"`
			Session  string `json:"session_id"`
			Sequence *int64 `json:"seq"`
		}{g.api.Token, g.session.ID, g.session.sequence}))
	}
	if g.services.Pacer.Spend(ctx, "discord:identify-pace", identifyPace) != nil {
		return 0, context.Cause(ctx)
	}
	g.identified = true
	return interval, g.write(opIdentify, encode(struct {
		Token      string            `json:"token"`
		Intents    discordgo.Intent  `json:"intents"`
		Properties map[string]string `json:"properties"`
	}{g.api.Token, g.intents, map[string]string{"os": runtime.GOOS, "browser": "elfbot", "device": "elfbot"}}))
}

func (g *gateway) receive(p packet) error {
	switch p.Op {
	case opHeartbeat:
		return g.write(opHeartbeat, encode(g.session.sequence))
	case opReconnect:
		return errors.New("it asked for a new connection")
	case opInvalidSession:
		if p.Data.Kind() != 't' {
			g.session = session{}
		}
		return errors.New("it ended the session")
	case opEvent:
		if p.Event == "READY" {
			g.session, _ = decode[session](p.Data) // without one, the next connection signs in afresh
		}
		g.ready = g.ready || p.Event == "READY" || p.Event == "RESUMED"
		g.session.sequence = &p.Sequence
		g.onEvent(p)
	}
	return nil
}

func (g *gateway) write(op int, data jsontext.Value) error {
	_ = g.socket.SetWriteDeadline(time.Now().Add(handshake))
	return g.socket.WriteMessage(websocket.TextMessage, encode(packet{Op: op, Data: data}))
}

func closeCode(err error) int {
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
		return closed.Code
	}
	return 0
}

// fatal says why reconnecting after err would be pointless, and is nil if it would not.
func fatal(err error) error {
	refused, _ := errors.AsType[apiError](err)
	switch code := closeCode(err); {
	case code == closeBadToken || refused.status == http.StatusUnauthorized:
		return errors.New("the bot's token was refused by Discord; " + tokenFix)
	case closeBadShard <= code && code <= closeBadIntents:
		return fmt.Errorf("the connection was refused by Discord for good (%w); run `elfbot doctor`", err)
	}
	return nil
}
