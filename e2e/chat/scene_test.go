// Package chat_test drives the built binary through both chat adapters, against the fake platforms.
package chat_test

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/model"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestMain(m *testing.M) {
	// The scenarios mostly wait, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "5")
	testenv.Main(m)
}

// setup is what a scenario needs besides a bot, an admin and a channel.
type setup struct {
	stage.Options
	limited    bool // the platform's rate limits apply
	kind       stage.Kind
	env        testenv.Env
	bothStores bool
	only       call.Platform
	before     func(*scene) // runs before the server starts
}

// scene is one server with one fake platform.
type scene struct {
	*testing.T
	*chat.Driver
	server *testenv.Server
	admin  call.Person
	room   call.Chat

	// Set by the setups that need them.
	second   call.Chat
	model    *model.Server
	far      *chat.Driver // the other platform
	postgres *testenv.Postgres
}

func withSecondRoom(s *scene) {
	s.second = s.NewChannel(stage.Plain)
	s.server.Env["ELFBOT_CHATS"] += "," + s.second.String()
}

func play(t *testing.T, with setup, scenario func(*scene)) {
	t.Parallel()
	for _, platform := range chat.Platforms {
		if with.only != "" && with.only != platform {
			continue
		}
		t.Run(string(platform), func(t *testing.T) {
			t.Parallel()
			if with.bothStores {
				testenv.EachStore(t, func(t *testing.T, stores testenv.Env) { scenario(open(t, platform, with, stores)) })
			} else {
				scenario(open(t, platform, with, nil))
			}
		})
	}
}

func open(t *testing.T, platform call.Platform, with setup, stores testenv.Env) *scene {
	with.Unlimited = !with.limited
	d := chat.New(t, platform, with.Options)
	s := &scene{T: t, Driver: d, admin: d.NewPerson(), room: d.NewChannel(with.kind)}
	env := testenv.Env{"ELFBOT_ADMINS": string(s.admin), "ELFBOT_CHATS": s.room.String(), "ELFBOT_PROMPT_LIMIT": "1000"}
	s.server = testenv.New(t, env.And(d.Env()...).With(stores).With(with.env))
	if with.before != nil {
		with.before(s)
	}
	s.server.Restart()
	d.Ready(t)
	return s
}

// replica starts another server on the same stores.
func (s *scene) replica() *testenv.Server {
	env := s.server.Env.With(nil)
	for _, own := range []string{"HOME", "ELFBOT_DATA", "ELFBOT_LISTEN"} {
		delete(env, own)
	}
	return testenv.Start(s.T, env)
}

// asked is a request and its prompt.
type asked struct {
	id string
	stage.Message
}

var codeLine = regexp.MustCompile("Code `?((?:[0-9][a-z])+)")

func (a asked) code() string { return codeLine.FindStringSubmatch(a.Text)[1] }

func (s *scene) ask(req call.Request) asked {
	s.Helper()
	id := s.server.Open(req)
	return asked{id, s.Prompt(s.T, id)}
}

func (s *scene) bash(command string) asked {
	s.Helper()
	return s.ask(testenv.Bash(command))
}

func inSession(command, session string) call.Request {
	req := testenv.Bash(command)
	req.Session = session
	return req
}

func (s *scene) person(role string) call.Person {
	who := s.NewPerson()
	s.server.SetRole(who, role)
	return who
}

// later stamps a message as typed after a glance at the prompt, so that no test sleeps for it.
const later = 2 * time.Second

func (s *scene) say(who call.Person, in call.Chat, text string) string {
	return s.Type(stage.Typed{From: who, Chat: in, Text: text, Shift: later})
}

func (s *scene) tap(who call.Person, a asked, label string) string {
	s.Helper()
	event := s.Tap(who, a.Message, label)
	if event == "" {
		s.Fatalf("the prompt has no %s button, only %q", label, chat.Labels(a.Message))
	}
	return event
}

func (s *scene) ends(a asked, outcome call.Outcome, by call.Cause) testenv.Reply {
	s.Helper()
	r := s.server.Await(a.id)
	if !r.Is(outcome, by) {
		s.Fatalf("got %s, want %s by %s", r, outcome, by)
	}
	return r
}

func (s *scene) allowed(a asked) { s.Helper(); s.ends(a, call.Allow, call.ByHuman) }

func (s *scene) denied(a asked) { s.Helper(); s.ends(a, call.Deny, call.ByHuman) }

// stillOpen checks the requests after the bot has handled all that was typed under them.
func (s *scene) stillOpen(requests ...asked) {
	s.Helper()
	for _, a := range requests {
		s.Settle(s.T, a.Chat)
		if r := s.server.Peek(a.id); !r.Pending() {
			s.Fatalf("the request should be open: %s", r)
		}
	}
}

// decidedAtOnce checks a request that needs no person.
func (s *scene) decidedAtOnce(req call.Request, outcome call.Outcome, by call.Cause) testenv.Reply {
	s.Helper()
	r := s.server.Ask(req)
	if !r.Is(outcome, by) {
		s.Fatalf("%s: got %s, want %s by %s", req.Subject(), r, outcome, by)
	}
	return r
}

// told waits for the response to an event, and checks its words.
func (s *scene) told(event string, words ...string) stage.Message {
	s.Helper()
	m := s.Response(s.T, event)
	s.has(m.Text, words...)
	return m
}

func (s *scene) ignored(in call.Chat, events ...string) {
	s.Helper()
	s.Settle(s.T, in)
	for _, m := range s.Messages() {
		if slices.Contains(events, m.Answers) {
			s.Errorf("the bot should have stayed silent, but said %q", m.Text)
		}
	}
}

func (s *scene) has(text string, words ...string) {
	s.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			s.Errorf("%.200q is missing from:\n%.3000s", word, text)
		}
	}
}

func (s *scene) lacks(text string, words ...string) {
	s.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			s.Errorf("%q should not be in:\n%.3000s", word, text)
		}
	}
}

// attachment is the file that came with a prompt, or before it.
func (s *scene) attachment(a asked) string {
	s.Helper()
	for _, m := range s.In(a.Chat) {
		if m.File != "" && m.Chat == a.Chat && (m.ID == a.ID || m.ID == a.Answers) {
			return m.File
		}
		if m.ID == a.ID {
			break
		}
	}
	s.Fatalf("no file came before the buttons of:\n%s", a.Text)
	return ""
}
