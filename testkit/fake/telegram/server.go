// Package telegram is a strict fake of the Telegram Bot API, for tests.
package telegram

import (
	"context"
	"fmt"
	"io"
	"math"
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

// The bot's identity.
const (
	Token    = "700100:made-up-token-for-tests-0123456789a"
	Username = "Elf_bot"
	botID    = 700100
)

type object = map[string]any

// Server is one bot's view of Telegram.
type Server struct {
	*stage.Stage
	URL  string
	http *httptest.Server

	mu       sync.Mutex
	next     int64
	chats    map[string]*room
	users    map[int64]bool // those whom the bot has met
	names    map[call.Person]string
	left     map[call.Person]bool
	taps     map[string]*tap
	updates  []object // not yet confirmed
	updateID int64
	events   map[string]object // by the id that Type or Tap returned
	arrived  chan struct{}
	endPoll  context.CancelFunc // of the poll that is waiting
	commands []string
	menus    map[[2]string][]string // descriptions, by chat and language
	webhook  string
}

// New starts a server that stops with the test.
func New(t testing.TB, o stage.Options) *Server {
	s := &Server{
		Stage: stage.New(t, o), next: 1000, updateID: 5000, arrived: make(chan struct{}),
		chats: map[string]*room{}, names: map[call.Person]string{}, left: map[call.Person]bool{}, users: map[int64]bool{}, taps: map[string]*tap{}, events: map[string]object{},
	}
	if spec() == nil {
		t.Log("Telegram's API specification is not present, so requests are not checked against it")
	}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL
	t.Cleanup(func() {
		_ = s.http.Config.Close()
		s.http.Close()
	})
	return s
}

// Env is the settings that point elfbot at this server.
func (s *Server) Env() []string {
	return []string{"ELFBOT_TELEGRAM_TOKEN=" + Token, "ELFBOT_TELEGRAM_URL=" + s.URL}
}

// Drop cuts every open connection.
func (s *Server) Drop() { s.http.CloseClientConnections() }

// refusal is an answer with "ok": false.
type refusal struct {
	code        int
	description string
	parameters  object
}

func badRequest(description string) *refusal {
	return &refusal{code: http.StatusBadRequest, description: "Bad Request: " + description}
}

// invalid is a refusal that also fails the test.
func (s *Server) invalid(description string) *refusal {
	s.Violation("Telegram: %s", description)
	return badRequest(description)
}

func tooMany(wait time.Duration) *refusal {
	seconds := int(math.Ceil(wait.Seconds()))
	return &refusal{http.StatusTooManyRequests, fmt.Sprint("Too Many Requests: retry after ", seconds), object{"retry_after": seconds}}
}

var conflict = &refusal{code: http.StatusConflict, description: "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"}

// form is a request's fields. A file's contents are under its field's name.
type form map[string]string

func (f form) number(name string) int64 {
	n, _ := strconv.ParseInt(f[name], 10, 64)
	return n
}

func readForm(r *http.Request) (form, error) {
	f := form{}
	if r.ContentLength == 0 {
		return f, nil
	}
	parts, err := r.MultipartReader()
	for err == nil {
		part, end := parts.NextPart()
		if end == io.EOF {
			return f, nil
		} else if end != nil {
			return nil, end
		}
		var data []byte
		data, err = io.ReadAll(part)
		f[part.FormName()] = string(data)
	}
	return nil, err
}

type method struct {
	op       stage.Op
	optional bool
	run      func(*Server, form) (any, *refusal)
}

var methods = map[string]method{
	"getMe":               {stage.Other, false, (*Server).getMe},
	"getUpdates":          {stage.Listen, false, nil},
	"sendMessage":         {stage.Send, false, (*Server).sendMessage},
	"sendDocument":        {stage.Attach, false, (*Server).sendDocument},
	"editMessageText":     {stage.Edit, false, (*Server).editMessageText},
	"answerCallbackQuery": {stage.Other, false, (*Server).answerCallbackQuery},
	"createForumTopic":    {stage.Thread, true, (*Server).createForumTopic},
	"getChat":             {stage.Other, true, (*Server).getChat},
	"getChatMember":       {stage.Other, true, (*Server).getChatMember},
	"getWebhookInfo":      {stage.Other, true, (*Server).getWebhookInfo},
	"setMyCommands":       {stage.Other, true, (*Server).setMyCommands},
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	name, authorized := strings.CutPrefix(r.URL.Path, "/bot"+Token+"/")
	m, known := methods[name]
	f, err := readForm(r)
	var result any
	var refused *refusal
	switch {
	case err != nil: // the client went away
		return
	case !authorized:
		refused = &refusal{code: http.StatusUnauthorized, description: "Unauthorized"}
	case !known || m.optional && s.Minimal:
		refused = &refusal{code: http.StatusNotFound, description: "Not Found: method not found"}
	default:
		if err := checkSpec(name, f); err != nil {
			s.Violation("Telegram: %s: %v", name, err)
		}
		run := func() { result, refused = s.run(r.Context(), m, f) }
		failure := s.Begin(m.op)
		if stage.Sever(w, r, failure, run) {
			return
		}
		refused = injected(failure)
		if refused == nil {
			run()
		}
	}
	answer := object{"ok": true, "result": result}
	w.Header().Set("Content-Type", "application/json")
	if refused != nil {
		answer = object{"ok": false, "error_code": refused.code, "description": refused.description, "parameters": refused.parameters}
		w.WriteHeader(refused.code)
	}
	_ = json.MarshalWrite(w, answer)
}

func injected(failure stage.Failure) *refusal {
	switch failure {
	case stage.Busy:
		return tooMany(stage.RetryAfter)
	case stage.Refused:
		return &refusal{code: http.StatusForbidden, description: "Forbidden: bot was kicked from the supergroup chat"}
	case stage.Conflict:
		return conflict
	}
	return nil
}

func (s *Server) run(ctx context.Context, m method, f form) (any, *refusal) {
	if m.op == stage.Listen {
		return s.getUpdates(ctx, f)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return m.run(s, f)
}

func (s *Server) getUpdates(ctx context.Context, f form) (any, *refusal) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timeout := time.After(time.Duration(min(f.number("timeout"), 50)) * time.Second)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.webhook != "" {
		return nil, &refusal{code: http.StatusConflict, description: "Conflict: can't use getUpdates method while webhook is active"}
	}
	for len(s.updates) > 0 && s.updates[0]["update_id"].(int64) < f.number("offset") {
		s.updates = s.updates[1:]
	}
	if len(s.updates) == 0 {
		if s.endPoll != nil {
			s.endPoll()
		}
		s.endPoll = cancel
		arrived := s.arrived
		s.mu.Unlock()
		select {
		case <-arrived:
		case <-timeout:
		case <-ctx.Done():
		}
		s.mu.Lock()
		if ctx.Err() != nil {
			return nil, conflict
		}
	}
	return s.updates[:min(len(s.updates), 100)], nil
}

// push queues an update for the bot. The caller holds the lock.
func (s *Server) push(kind string, body object) {
	s.updateID++
	s.updates = append(s.updates, object{"update_id": s.updateID, kind: body})
	close(s.arrived)
	s.arrived = make(chan struct{})
}

// Unconfirmed counts the updates that the bot has not yet confirmed.
func (s *Server) Unconfirmed() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.updates)
}

// SetWebhook gives the bot a webhook, as another program might have.
func (s *Server) SetWebhook(url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.webhook = url
}
