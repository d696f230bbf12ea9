package discord

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gorilla/websocket"
)

const messageContent = 1 << 15

type gateway struct {
	sessions   map[string]*session
	identifies int
	identified time.Time // the latest
	resumes    int       // at the address that READY named
	silent     *websocket.Conn
}

// session outlives its connection, so that it can be resumed.
type session struct {
	id      string
	intents int
	log     [][]byte // every event, by sequence number less one
	socket  *websocket.Conn
	left    time.Time
}

func (s *Server) getGateway(request) answer {
	return ok(object{"url": s.socketURL("/socket")})
}

func (s *Server) socketURL(path string) string {
	return "ws" + strings.TrimPrefix(s.URL, "http") + path
}

func encode(packet object) []byte {
	data, _ := json.Marshal(packet)
	return data
}

// write drops a connection that does not keep up. The caller holds the lock.
func write(socket *websocket.Conn, packet []byte) {
	_ = socket.SetWriteDeadline(time.Now().Add(5 * time.Second))
	if socket.WriteMessage(websocket.TextMessage, packet) != nil {
		_ = socket.Close()
	}
}

func hangUp(socket *websocket.Conn, code int, reason string) {
	_ = socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Now().Add(time.Second))
	_ = socket.Close()
}

func (to *session) send(event string, body object) {
	packet := encode(object{"op": 0, "t": event, "s": len(to.log) + 1, "d": body})
	to.log = append(to.log, packet)
	if to.socket != nil {
		write(to.socket, packet)
	}
}

// dispatch sends an event to every session. The caller holds the lock.
func (s *Server) dispatch(event string, body func(*session) object) {
	for id, to := range s.sessions {
		if to.socket == nil && time.Since(to.left) > time.Minute {
			delete(s.sessions, id)
		} else {
			to.send(event, body(to))
		}
	}
}

type packet struct {
	Op   int `json:"op"`
	Data any `json:"d"`
}

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer socket.Close()
	socket.SetReadLimit(4096)
	write(socket, encode(object{"op": 10, "d": object{"heartbeat_interval": cmp.Or(s.Heartbeat.Milliseconds(), 41250)}}))
	var mine *session
	for err == nil {
		var p packet
		err = socket.ReadJSON(&p)
		s.mu.Lock()
		switch body, _ := p.Data.(object); {
		case err != nil && mine != nil && mine.socket == socket:
			mine.socket, mine.left = nil, time.Now()
			if websocket.IsCloseError(err, websocket.CloseNormalClosure, websocket.CloseGoingAway) {
				delete(s.sessions, mine.id)
			}
		case err != nil || socket == s.silent:
		case p.Op == 1:
			write(socket, encode(object{"op": 11}))
		case body["token"] != "Bot "+Token && body["token"] != Token:
			hangUp(socket, 4004, "Authentication failed.")
		case p.Op == 2:
			mine = s.identify(socket, body)
		case p.Op == 6:
			mine = s.resume(socket, body)
			if mine != nil && r.URL.Path == "/resume/" {
				s.resumes++
			}
		}
		s.mu.Unlock()
	}
}

func (s *Server) identify(socket *websocket.Conn, body object) *session {
	s.identifies++
	tooSoon := time.Since(s.identified) < 5*time.Second
	s.identified = time.Now()
	if tooSoon && !s.Unlimited {
		s.Violation("Discord: a second identify within 5 s")
	}
	intents, _ := body["intents"].(float64)
	if int(intents)&messageContent != 0 && s.Deaf {
		hangUp(socket, 4014, "Disallowed intent(s).")
		return nil
	}
	if want := 1<<0 | 1<<9 | 1<<12; int(intents)&^messageContent != want {
		s.Violation("Discord: intents %v are not the ones that the bot needs", int(intents))
	}
	to := &session{id: s.snowflake(), intents: int(intents), socket: socket}
	s.sessions[to.id] = to
	to.send("READY", object{
		"v": 9, "session_id": to.id, "resume_gateway_url": s.socketURL("/resume"), "user": botUser(), "application": object{"id": BotID},
		"guilds": []object{{"id": GuildID, "unavailable": true}},
	})
	if !s.Minimal {
		to.send("GUILD_CREATE", object{"id": GuildID, "name": "server", "roles": s.roleList()})
	}
	s.Acknowledge("gateway")
	return to
}

func (s *Server) resume(socket *websocket.Conn, body object) *session {
	id, _ := body["session_id"].(string)
	seen, _ := body["seq"].(float64)
	to := s.sessions[id]
	if to == nil || int(seen) > len(to.log) {
		write(socket, encode(object{"op": 9, "d": false}))
		return nil
	}
	to.socket = socket
	for _, missed := range to.log[int(seen):] {
		write(socket, missed)
	}
	to.send("RESUMED", object{})
	s.Acknowledge("gateway")
	return to
}

// Drop cuts every open connection. The gateway's sessions can be resumed.
func (s *Server) Drop() {
	s.http.CloseClientConnections()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, to := range s.sessions {
		if to.socket != nil {
			_ = to.socket.Close()
			to.socket, to.left = nil, time.Now()
		}
	}
}

// Expire closes the gateway's connections with a code, and forgets their sessions and so what they miss.
func (s *Server) Expire(code int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, to := range s.sessions {
		if to.socket != nil {
			hangUp(to.socket, code, "")
		}
	}
	clear(s.sessions)
}

// AskToReconnect sends op 7.
func (s *Server) AskToReconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, to := range s.sessions {
		if to.socket != nil {
			write(to.socket, encode(object{"op": 7}))
			to.socket, to.left = nil, time.Now()
		}
	}
}

// Silence leaves the gateway's connection open, but sends nothing more on it.
func (s *Server) Silence() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, to := range s.sessions {
		if to.socket != nil {
			s.silent, to.socket, to.left = to.socket, nil, time.Now()
		}
	}
}

// Resumes counts the sessions that were resumed at their resume_gateway_url.
func (s *Server) Resumes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.resumes
}

// Identifies counts the sessions that the bot has asked for.
func (s *Server) Identifies() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.identifies
}

// Listening reports whether the bot is connected to the gateway.
func (s *Server) Listening() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, to := range s.sessions {
		if to.socket != nil {
			return true
		}
	}
	return false
}
