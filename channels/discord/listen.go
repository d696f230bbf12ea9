package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/store"
)

const (
	basicIntents = discordgo.IntentGuilds | discordgo.IntentGuildMessages | discordgo.IntentDirectMessages
	intentFix    = "switch on Message Content Intent on the Bot page of the developer portal, and restart elfbot"
	handshake    = 15 * time.Second

	closeBadToken, closeBadShard, closeBadIntents = 4004, 4010, 4014
)

// identifies stays under the 1000 a day at which Discord resets a bot's token.
var identifies = store.Limit{Rate: 600, Per: 24 * time.Hour, Burst: 200}

// listener is one spell of listening.
type listener struct {
	*Adapter
	inbox channels.Inbox
	ready atomic.Pointer[ready]
	menu  atomic.Bool // the commands are registered

	mu      sync.Mutex // held while an event is dispatched
	stopped bool
}

type ready struct {
	User        user        `json:"user"`
	Application application `json:"application"`
}

func (l *listener) botID() string {
	if r := l.ready.Load(); r != nil {
		return r.User.ID
	}
	return ""
}

// Listen keeps a gateway connection until ctx ends, or until Discord says that reconnecting is pointless.
func (a *Adapter) Listen(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	l := &listener{Adapter: a}
	defer l.stop(cancel)
	link := l.newLink(ctx, basicIntents|discordgo.IntentMessageContent)
	for failures := 0; ; failures++ {
		start := time.Now()
		connected, err := link.run(ctx)
		if ctx.Err() != nil {
			a.Set("")
			return nil
		}
		intents := link.session.Identify.Intents
		if closeCode(err) == closeBadIntents && intents != basicIntents {
			a.log.Warn("Discord's Message Content intent is off, so only buttons, replies and mentions are heard", "fix", intentFix)
			link = l.newLink(ctx, basicIntents)
			continue
		}
		hopeless := fatal(err)
		if a.Set(cmp.Or(hopeless, err).Error()) {
			a.log.Warn("listening to Discord", "error", cmp.Or(hopeless, err))
		}
		if hopeless != nil {
			return hopeless
		}
		if link.identified.Swap(false) && a.desk.Spend(ctx, "discord:identify", identifies) != nil {
			a.Set("")
			return nil
		}
		// A connection that was lost is resumed. After any other failure the library's state is not to be trusted.
		if !connected {
			link = l.newLink(ctx, intents)
		} else if failures = min(failures, 2); time.Since(start) > time.Minute {
			failures = 0
		}
		ctxtime.Sleep(ctx, channels.Backoff(failures))
	}
}

func (l *listener) stop(cancel func()) {
	cancel()
	l.mu.Lock()
	l.stopped = true
	l.mu.Unlock()
	l.inbox.Wait()
}

func closeCode(err error) int {
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
		return closed.Code
	}
	return 0
}

func fatal(err error) error {
	refused, _ := errors.AsType[refusal](err)
	switch code := closeCode(err); {
	case code == closeBadToken || refused.status == http.StatusUnauthorized:
		return errors.New("the bot's token was refused by Discord; " + tokenFix)
	case closeBadShard <= code && code <= closeBadIntents:
		return fmt.Errorf("the connection was refused by Discord for good (%w); run `elfbot doctor`", err)
	}
	return nil
}

// link is one gateway session, which may outlive several connections.
type link struct {
	session  *discordgo.Session
	up, down chan struct{}
	socket   atomic.Pointer[net.Conn]

	identified atomic.Bool // the gateway was reached, and did not resume the session
}

func (l *listener) newLink(ctx context.Context, intents discordgo.Intent) *link {
	k := &link{session: l.newSession(), up: make(chan struct{}, 1), down: make(chan struct{}, 1)}
	k.session.Identify.Intents, k.session.SyncEvents = intents, true
	// Open takes no context, so closing the socket under it is the only way to end it.
	k.session.Dialer = &websocket.Dialer{
		Proxy: http.ProxyFromEnvironment, HandshakeTimeout: handshake,
		NetDial: func(network, address string) (net.Conn, error) {
			socket, err := (&net.Dialer{Timeout: handshake}).DialContext(ctx, network, address)
			if err == nil {
				k.socket.Store(&socket)
				k.identified.Store(true)
				if ctx.Err() != nil {
					k.hangUp()
				}
			}
			return socket, err
		},
	}
	k.session.AddHandler(func(*discordgo.Session, *discordgo.Disconnect) { signal(k.down) })
	k.session.AddHandler(func(_ *discordgo.Session, e *discordgo.Event) { l.dispatch(ctx, k, intents, e) })
	return k
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// hangUp sends no close frame, which would forfeit the session.
func (k *link) hangUp() {
	if socket := k.socket.Swap(nil); socket != nil {
		_ = (*socket).Close()
	}
}

// run holds one connection, and reports whether it became ready and why it ended.
func (k *link) run(ctx context.Context) (connected bool, err error) {
	defer k.hangUp()
	opened := make(chan error, 1)
	go func() { opened <- k.session.Open() }()
	for patience := time.After(handshake); ; {
		select {
		case err := <-opened:
			if err != nil {
				return false, fmt.Errorf("connecting to Discord's gateway: %w", explain(err))
			}
		case <-k.up:
			connected, patience = true, nil
		case <-patience:
			return false, errors.New("connecting to Discord's gateway: it did not become ready")
		case <-k.down:
			return connected, errors.New("the connection to Discord's gateway was lost")
		case <-ctx.Done():
			return connected, ctx.Err()
		}
	}
}

// dispatch runs on the library's reading goroutine, so it only queues work.
func (l *listener) dispatch(ctx context.Context, k *link, intents discordgo.Intent, e *discordgo.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped {
		return
	}
	switch e.Type {
	case "READY":
		handle(ctx, l, e, func(ctx context.Context, r ready) { l.onReady(ctx, r, intents) })
		fallthrough
	case "RESUMED":
		k.identified.Store(e.Type == "READY")
		signal(k.up)
		if l.Set("") {
			l.log.Info("Discord is connected again")
		}
		l.inbox.Go("read back", func() { l.readBack(ctx) })
	case "GUILD_CREATE":
		handle(ctx, l, e, l.onGuild)
	case "CHANNEL_CREATE", "THREAD_CREATE":
		handle(ctx, l, e, func(_ context.Context, c channel) { l.learn(c) })
	case "MESSAGE_CREATE":
		handle(ctx, l, e, l.onMessage)
	case "INTERACTION_CREATE":
		handle(ctx, l, e, l.onInteraction)
	}
}

func (l *listener) onReady(ctx context.Context, r ready, intents discordgo.Intent) {
	if l.ready.Swap(&r) == nil {
		l.log.Info("listening to Discord", "bot", r.User.Name)
	}
	l.inbox.Go("intents", func() {
		content := "on"
		if intents == basicIntents {
			content = "off"
		}
		l.desk.Remember(ctx, contentKey, content, 0)
	})
	l.inbox.Go("menu", func() {
		if !l.menu.Load() {
			l.menu.Store(l.register(ctx, cmp.Or(r.Application.ID, r.User.ID)))
		}
	})
}

type command struct {
	Type        int       `json:"type"`
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Required    bool      `json:"required,omitzero"`
	Options     []command `json:"options,omitempty"`
	Choices     []choice  `json:"choices,omitempty"`
}

type choice struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// register sets no default permissions, since elfbot's roles are not the server's.
func (l *listener) register(ctx context.Context, application string) bool {
	var menu []command
	for _, c := range channels.Commands() {
		entry := command{Type: int(discordgo.ChatApplicationCommand), Name: c.Name, Description: l.desk.About(c)}
		for _, arg := range c.Args {
			option := command{Type: int(discordgo.ApplicationCommandOptionString), Name: arg.Name, Description: arg.Name, Required: !arg.Optional}
			if arg.Person {
				option.Type = int(discordgo.ApplicationCommandOptionUser)
			}
			for _, value := range arg.Choices {
				option.Choices = append(option.Choices, choice{value, value})
			}
			entry.Options = append(entry.Options, option)
		}
		menu = append(menu, entry)
	}
	_, err := l.retry(ctx, request{method: http.MethodPut, path: "applications/" + application + "/commands", body: encode(menu)})
	if err != nil && ctx.Err() == nil {
		l.log.Warn("registering commands with Discord; they still work when typed after a mention of the bot", "error", err)
	}
	return err == nil
}

// readBack hears what was typed under open prompts while nobody was connected.
func (l *listener) readBack(ctx context.Context) {
	prompts, err := l.desk.Open(ctx, call.Discord)
	visited := map[string]bool{}
	for _, p := range prompts {
		if place := target(p.Copy.Chat); p.Copy.Message != "" && !visited[place] {
			visited[place] = true
			err = errors.Join(err, l.readAfter(ctx, place, p.Copy.Message))
		}
	}
	if err != nil && ctx.Err() == nil {
		l.log.Warn("reading back what was typed on Discord while elfbot was away", "error", err)
	}
}

func (l *listener) readAfter(ctx context.Context, place, after string) error {
	const pageSize, pages = 100, 10
	for range pages {
		page, err := get[[]message](ctx, l.Adapter, fmt.Sprintf("channels/%s/messages?limit=%d&after=%s", place, pageSize, after))
		if err != nil {
			return err
		}
		slices.SortFunc(page, func(a, b message) int { return cmp.Or(cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID)) })
		for _, m := range page {
			m.Channel, after = place, m.ID
			l.onMessage(ctx, m)
		}
		if len(page) < pageSize {
			break
		}
	}
	return nil
}
