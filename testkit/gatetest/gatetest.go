// Package gatetest runs the gate in the test's own process: on SQLite, with a fake chat and a
// scripted guardian, under testing/synctest's clock. time.Sleep then moves that clock at once.
package gatetest

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/gate/screening"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/store"
)

// The people and the chat that every World starts with.
const (
	Ada    call.Person = "telegram:1" // an admin
	Bo     call.Person = "telegram:2" // an admin
	Member call.Person = "telegram:3"
	Guest  call.Person = "telegram:4"
)

// Home is the default agent's chat.
var Home = call.Chat{Platform: call.Telegram, ID: "-100"}

const agentToken = "default-agent-token"

// Options changes a World from the server's defaults.
type Options struct {
	Agent settings.Changes // the default agent's settings
	Rules string           // elfbot.yaml
	Tune  func(*gate.Config)
}

// World is one replica, as one agent sees it.
type World struct {
	*Replica
	T      *testing.T
	Caller gate.Caller
}

// Replica is a gate with its own connection to the database.
type Replica struct {
	DB       *store.DB
	Gate     *gate.Gate
	Admin    *admin.Admin
	Limits   *limits.Limits
	Buckets  *store.Local
	Chat     *Channel // Telegram, which all replicas share
	Guardian *Guardian
	Metrics  Observer
	Behind   atomic.Bool // the chat has a backlog

	options Options
	dir     string
	policy  atomic.Pointer[policy.InForce]
	stop    func()
}

// Run gives a test a running World.
func Run(t *testing.T, options Options, test func(*testing.T, *World)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, &Replica{options: options, dir: t.TempDir(), Chat: &Channel{}, Guardian: &Guardian{}})
		w.Must(w.Admin.SetRole(t.Context(), Ada, Member, roles.Member))
		test(t, w)
	})
}

// Another starts a second replica on the same database. No wake-ups pass between the two.
func (w *World) Another() *World {
	return newWorld(w.T, &Replica{options: w.options, dir: w.dir, Chat: w.Chat, Guardian: w.Guardian})
}

func newWorld(t *testing.T, r *Replica) *World {
	t.Helper()
	w := &World{Replica: r, T: t}
	var err error
	r.DB, err = store.OpenSQLite(t.Context(), filepath.Join(r.dir, "elfbot.db"))
	w.Check(err)
	t.Cleanup(func() {
		w.Stop()
		_ = r.DB.Close()
	})
	w.SetRules(r.options.Rules)
	r.Buckets = store.NewLocal()
	r.Limits = &limits.Limits{Buckets: r.Buckets, DB: r.DB, CallsPerSecond: 50, PromptsPerMinute: 20}
	config := gate.Config{
		DB: r.DB, Coordinator: r.Buckets, Limits: r.Limits, Observer: &r.Metrics, Log: slog.New(slog.DiscardHandler),
		Rules: r.policy.Load, Guardian: r.Guardian, MaxPending: 5, QuietAfter: 10 * time.Minute,
	}
	if r.options.Tune != nil {
		r.options.Tune(&config)
	}
	r.Gate = gate.New(config)
	r.Gate.Attach(call.Telegram, r.Chat, r.Behind.Load)
	r.Admin = admin.New(r.DB, r.Gate, config.Log, func(string) error { return nil })
	words, err := reply.Load(nil)
	w.Check(err)
	r.Gate.UseScreener(&screening.Screener{DB: r.DB, Admin: r.Admin, Words: func() *reply.Words { return words }, GuardianMode: guardian.Off})
	w.Check(r.Admin.Start(t.Context(), w.Setup(r.options.Agent)))
	w.Start()
	return w.As(agentToken)
}

// Setup is what a server with these settings for its default agent would start with.
func (w *World) Setup(changes settings.Changes) admin.Setup {
	agent := store.Agent{Name: store.DefaultAgent}
	agent.Chats = []call.Chat{Home}
	var err error
	agent.AgentSettings, err = agent.With(changes)
	w.Check(err)
	return admin.Setup{
		Agent: agent, Admins: []call.Person{Ada, Bo},
		AgentToken: admin.StartToken{Hash: gate.HashToken(agentToken)}, AdminToken: admin.StartToken{Hash: gate.HashToken("admin-token")},
	}
}

// Start runs the gate's background work, again after Stop.
func (w *World) Start() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.Gate.Run(ctx) })
	w.stop = func() {
		cancel()
		running.Wait()
	}
	synctest.Wait()
}

// Stop ends the gate's background work. Days then pass with no chore running every half second.
func (w *World) Stop() {
	if w.stop != nil {
		w.stop()
	}
}

// SetRules replaces elfbot.yaml, as a reload would.
func (w *World) SetRules(yaml string) {
	w.T.Helper()
	path := filepath.Join(w.dir, "elfbot.yaml")
	w.Check(os.WriteFile(path, []byte(yaml), 0o600))
	file, err := settings.ReadFile(path)
	w.Check(err)
	p, err := policy.Load(&settings.Settings{File: file})
	w.Check(err)
	w.policy.Store(p.Alone())
}

// Check ends the test on an error.
func (w *World) Check(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// Must is Check for a call that also returns something.
func (w *World) Must(_ any, err error) {
	w.T.Helper()
	w.Check(err)
}

// As returns the world as the holder of a token sees it.
func (w *World) As(token string) *World {
	w.T.Helper()
	caller, err := w.Gate.Identify(w.T.Context(), token)
	w.Check(err)
	return &World{Replica: w.Replica, T: w.T, Caller: caller}
}

// AddAgent adds an agent, and returns the world as it sees it.
func (w *World) AddAgent(name string, changes settings.Changes) *World {
	w.T.Helper()
	secrets, err := w.Admin.AddAgent(w.T.Context(), Ada, name, changes)
	w.Check(err)
	return w.As(secrets.Token)
}

// Try asks, with an idempotency key unless that is empty. It may be used from any goroutine.
func (w *World) Try(req call.Request, key string) (call.Decision, error) {
	return w.Gate.Ask(w.T.Context(), w.Caller, key, func() (call.Request, error) {
		err := req.Clean()
		return req, err
	})
}

// Ask asks, checks the outcome as Expect does, and lets any prompt be posted.
func (w *World) Ask(req call.Request, want string) call.Decision {
	w.T.Helper()
	return w.Retry(req, "", want)
}

// Retry is Ask with an idempotency key.
func (w *World) Retry(req call.Request, key, want string) call.Decision {
	w.T.Helper()
	d, err := w.Try(req, key)
	w.compare(req.Subject(), d, err, want)
	synctest.Wait()
	return d
}

// Open asks for a call that must be put to a person, and returns its id.
func (w *World) Open(req call.Request) string {
	w.T.Helper()
	return w.Ask(req, "pending").ID
}

// Expect checks where a request stands: "pending", or an outcome and its cause, such as "deny timeout".
func (w *World) Expect(id, want string) call.Decision {
	w.T.Helper()
	synctest.Wait()
	d, err := w.Gate.Wait(w.T.Context(), w.Caller, id, 0)
	w.compare("request "+id, d, err, want)
	return d
}

func (w *World) compare(what string, d call.Decision, err error, want string) {
	w.T.Helper()
	if got := Spell(d); err != nil || got != want {
		w.T.Fatalf("%s: got %q (%s), %v; want %q", what, got, d.Reason, err, want)
	}
}

// Spell writes a decision as Expect takes it.
func Spell(d call.Decision) string { return strings.TrimSpace(string(d.Decision) + " " + string(d.By)) }

// Answer gives an answer, and returns the gate's refusal of it, if any.
func (w *World) Answer(id string, from call.Person, kind call.Answer) error {
	_, err := w.Gate.Answer(w.T.Context(), gate.Answer{Request: id, From: from, Kind: kind})
	return err
}

// Events reads the matching events, oldest first.
func (w *World) Events(f audit.Filter) []audit.Event {
	w.T.Helper()
	f.Forward, f.Limit = true, 10_000
	events, _, err := w.DB.Events(w.T.Context(), f)
	w.Check(err)
	return events
}

// Story lists the kinds of a request's events, in order.
func (w *World) Story(id string) string {
	var kinds []string
	for _, e := range w.Events(audit.Filter{Request: id}) {
		kinds = append(kinds, string(e.Event))
	}
	return strings.Join(kinds, " ")
}

// Pass moves the clock, and lets all that is then due finish.
func Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}
