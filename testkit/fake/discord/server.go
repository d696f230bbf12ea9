// Package discord is a strict fake of Discord's REST API and gateway, for tests.
package discord

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
)

// The bot's identity, and that of the one server that it is in.
const (
	Token   = "made-up.token.for-tests-0123456789"
	BotID   = "900000000000000001"
	BotRole = "900000000000000002"
	GuildID = "900000000000000003"
)

type object = map[string]any

// Server is one bot's view of Discord.
type Server struct {
	*stage.Stage
	URL  string
	http *httptest.Server

	mu           sync.Mutex
	last         int64
	rooms        map[string]*room
	members      map[string][]string // their roles
	names        map[call.Person]string
	roles        []string
	nonces       map[string]object
	interactions map[string]*interaction
	events       map[string]func()
	commands     []command
	gateway
}

// New starts a server that stops with the test.
func New(t testing.TB, o stage.Options) *Server {
	s := &Server{
		Stage: stage.New(t, o), rooms: map[string]*room{}, names: map[call.Person]string{}, members: map[string][]string{BotID: {BotRole}},
		nonces: map[string]object{}, interactions: map[string]*interaction{}, events: map[string]func(){},
		gateway: gateway{sessions: map[string]*session{}},
	}
	if schemas() == nil {
		t.Log("Discord's API specification is not present, so requests are not checked against it")
	} else {
		warmSpec()
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/socket/", s.serveGateway)
	mux.HandleFunc("/resume/", s.serveGateway)
	for _, r := range routes {
		method, path, _ := strings.Cut(r.pattern, " ")
		if !r.optional || !o.Minimal {
			mux.HandleFunc(method+" /api/{version}"+path, func(w http.ResponseWriter, req *http.Request) { s.serve(w, req, r) })
		}
	}
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	t.Cleanup(func() {
		s.Drop()
		s.http.Close()
	})
	return s
}

// Env is the settings that point elfbot at this server.
func (s *Server) Env() []string {
	return []string{"ELFBOT_DISCORD_TOKEN=" + Token, "ELFBOT_DISCORD_URL=" + s.URL}
}

// snowflake makes an id. The caller holds the lock.
func (s *Server) snowflake() string {
	const epoch = 1420070400000
	s.last = max(s.last+1, (time.Now().UnixMilli()-epoch)<<22)
	return strconv.FormatInt(s.last, 10)
}

type route struct {
	pattern  string // as in the OpenAPI file
	op       stage.Op
	optional bool
	run      func(*Server, request) answer
}

var routes = []route{
	{"GET /gateway", stage.Listen, false, (*Server).getGateway},
	{"GET /users/@me", stage.Other, false, func(*Server, request) answer { return ok(botUser()) }},
	{"POST /channels/{channel_id}/messages", stage.Send, false, (*Server).createMessage},
	{"PATCH /channels/{channel_id}/messages/{message_id}", stage.Edit, false, (*Server).editMessage},
	{"POST /interactions/{interaction_id}/{interaction_token}/callback", stage.Other, false, (*Server).callback},
	{"POST /webhooks/{webhook_id}/{webhook_token}", stage.Other, false, (*Server).followUp},
	{"PATCH /webhooks/{webhook_id}/{webhook_token}/messages/@original", stage.Other, false, (*Server).followUp},
	{"GET /channels/{channel_id}", stage.Other, true, (*Server).getChannel},
	{"PATCH /channels/{channel_id}", stage.Other, true, (*Server).editChannel},
	{"GET /channels/{channel_id}/messages", stage.Other, true, (*Server).listMessages},
	{"POST /channels/{channel_id}/threads", stage.Thread, true, (*Server).createThread},
	{"POST /users/@me/channels", stage.Other, true, (*Server).createDirect},
	{"GET /users/@me/guilds", stage.Other, true, func(*Server, request) answer { return ok([]object{{"id": GuildID}}) }},
	{"GET /guilds/{guild_id}/roles", stage.Other, true, func(s *Server, _ request) answer { return ok(s.roleList()) }},
	{"GET /guilds/{guild_id}/members/{user_id}", stage.Other, true, (*Server).getMember},
	{"GET /applications/@me", stage.Other, true, (*Server).getApplication},
	{"PUT /applications/{application_id}/commands", stage.Other, true, (*Server).setCommands},
}

type request struct {
	*http.Request
	body []byte
	file string
}

type answer struct {
	status int
	body   any
	header map[string]string
}

func ok(body any) answer { return answer{status: http.StatusOK, body: body} }

func refuse(status, code int, message string) answer {
	return answer{status: status, body: object{"code": code, "message": message}}
}

// invalid is a refusal that also fails the test.
func (s *Server) invalid(why string) answer {
	s.Violation("Discord: %s", why)
	return refuse(http.StatusBadRequest, 50035, "Invalid Form Body")
}

func tooMany(wait time.Duration) answer {
	return answer{
		http.StatusTooManyRequests, object{"message": "You are being rate limited.", "retry_after": wait.Seconds(), "global": false},
		map[string]string{"Retry-After": fmt.Sprint(int(wait.Seconds()) + 1), "X-RateLimit-Scope": "user"},
	}
}

func readRequest(r *http.Request) (req request, err error) {
	req.Request = r
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		req.body, err = io.ReadAll(r.Body)
		return req, err
	}
	file, _, err := r.FormFile("files[0]")
	if err != nil {
		return req, err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	req.body, req.file = []byte(r.FormValue("payload_json")), string(data)
	return req, err
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, to route) {
	req, err := readRequest(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := checkSpec(to.pattern, req.body); err != nil {
		s.Violation("Discord: %s: %v", to.pattern, err)
	}
	var a answer
	run := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		a = to.run(s, req)
	}
	if req.file != "" {
		to.op = stage.Attach
	}
	open := to.op == stage.Listen || strings.Contains(to.pattern, "_token}")
	switch failure := s.Begin(to.op); {
	case !open && r.Header.Get("Authorization") != "Bot "+Token:
		a = refuse(http.StatusUnauthorized, 0, "401: Unauthorized")
	case stage.Sever(w, r, failure, run):
		return
	case failure == stage.Busy:
		a = tooMany(stage.RetryAfter)
	case failure == stage.Refused:
		a = refuse(http.StatusForbidden, 50013, "Missing Permissions")
	case failure == stage.Conflict:
		a = refuse(http.StatusConflict, 0, "409: Conflict")
	default:
		run()
	}
	w.Header().Set("Content-Type", "application/json")
	for name, value := range a.header {
		w.Header().Set(name, value)
	}
	if w.WriteHeader(a.status); a.body != nil {
		_ = json.MarshalWrite(w, a.body)
	}
}

func botUser() object { return object{"id": BotID, "username": "elfbot", "bot": true} }

func (s *Server) getApplication(request) answer {
	flags := 1 << 19
	if s.Deaf {
		flags = 0
	}
	return ok(object{"id": BotID, "name": "elfbot", "flags": flags})
}

func (s *Server) roleList() []object {
	list := []object{
		{"id": GuildID, "name": "@everyone", "permissions": "1024"},
		{"id": BotRole, "name": "elfbot", "permissions": "309237746688", "tags": object{"bot_id": BotID}},
	}
	for _, id := range s.roles {
		list = append(list, object{"id": id, "name": "role", "permissions": "0"})
	}
	return list
}

func (s *Server) getMember(r request) answer {
	held, in := s.members[r.PathValue("user_id")]
	if !in || r.PathValue("guild_id") != GuildID {
		return refuse(http.StatusNotFound, 10007, "Unknown Member")
	}
	return ok(object{"user": s.userOf(call.PersonOn(call.Discord, r.PathValue("user_id"))), "roles": held})
}
