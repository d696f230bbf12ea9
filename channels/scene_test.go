package channels_test

import (
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/store"
	"github.com/elfbot/elfbot/testkit/gatetest"
)

const (
	ada    = gatetest.Ada
	member = gatetest.Member
	guest  = gatetest.Guest
)

var format = channels.Format{Limit: 2000, Measure: func(t channels.Text) int { return channels.Length(t.String()) }}

// scene is a gate under a fake clock, and a chat in which people tap and type.
type scene struct {
	*gatetest.World
	services *channels.Services
	events   int
}

func play(t *testing.T, options gatetest.Options, scenario func(*scene)) {
	gatetest.Run(t, options, func(_ *testing.T, w *gatetest.World) {
		words, err := reply.Load(nil)
		w.Check(err)
		scenario(&scene{World: w, services: channels.NewServices(channels.Config{
			DB: w.DB, Gate: w.Gate, Admin: w.Admin, Buckets: w.Buckets, Words: func() *reply.Words { return words }, Log: slog.Default(),
		})})
	})
}

func bash(command string) call.Request {
	return call.Request{Tool: "Bash", Input: call.TextInput("command", command), Workspace: "/home/dev/shop", Session: "s1"}
}

func question(text string, options ...string) call.Request {
	return call.Question{Question: text, Options: options}.Request()
}

// ask opens a request, and leaves time for a glance at it.
func (s *scene) ask(req call.Request) string {
	s.T.Helper()
	id := s.Open(req)
	gatetest.Pass(2 * time.Second)
	return id
}

func (s *scene) notify(n call.Notice) string {
	s.T.Helper()
	noticed, err := s.Gate.Notify(s.T.Context(), s.Caller, n)
	if err != nil || !noticed.Sent {
		s.T.Fatalf("the notice was not sent: %+v, %v", noticed, err)
	}
	gatetest.Pass(2 * time.Second)
	return noticed.ID
}

// message is one of a request's messages as it is now.
func (s *scene) message(id string, purpose store.Purpose) (p store.Prompt) {
	s.T.Helper()
	gatetest.Pass(0)
	for _, p = range s.Chat.Messages(id) {
		if p.Delivery.Purpose == purpose {
			// The chat kept the message from before it had an id.
			s.Check(s.DB.Do(s.T.Context(), func(tx *store.Tx) {
				for _, d := range tx.Deliveries(id) {
					if d.Purpose == purpose {
						p.Delivery = d
					}
				}
			}))
			return p
		}
	}
	s.T.Fatalf("the request has no message for purpose %d", purpose)
	return p
}

func (s *scene) card(id string, purpose store.Purpose) channels.Card {
	s.T.Helper()
	return s.services.Renderer.Card(s.T.Context(), s.message(id, purpose), format, channels.HearsAll)
}

func (s *scene) prompt(id string) string { return s.card(id, store.First).Text.String() }

func (s *scene) code(id string) string { return s.message(id, store.First).Request.Code }

func (s *scene) labels(id string) string {
	var labels []string
	for _, row := range s.card(id, store.First).Buttons {
		for _, b := range row {
			labels = append(labels, b.Label)
		}
	}
	return strings.Join(labels, "|")
}

// hear returns what elfbot says, or nothing if the answer simply counted.
func (s *scene) hear(m channels.Message) string {
	s.events++
	m.ID, m.At = "event"+strconv.Itoa(s.events), time.Now()
	if m.Chat.Platform == "" {
		m.Chat = gatetest.Home
	}
	return said(s.services.Receiver.Hear(s.T.Context(), m, format))
}

func said(r channels.Response) string {
	if !r.Worth() {
		return ""
	}
	return r.Text.String()
}

func (s *scene) say(who call.Person, text string) string {
	return s.hear(channels.Message{From: who, Text: text})
}

func (s *scene) whisper(who call.Person, text string) string {
	return s.hear(channels.Message{From: who, Text: text, Chat: call.Chat{Platform: call.Telegram, ID: who.ID()}, Private: true})
}

func (s *scene) reply(who call.Person, id string, purpose store.Purpose, text string) string {
	s.T.Helper()
	return s.hear(channels.Message{From: who, Text: text, ReplyTo: s.message(id, purpose).Delivery.Message, ReplyToBot: true})
}

func (s *scene) tap(who call.Person, id, label string) string {
	s.T.Helper()
	for _, row := range s.card(id, store.First).Buttons {
		for _, b := range row {
			if strings.HasPrefix(b.Label, label) {
				s.events++
				return said(s.services.Receiver.Press(s.T.Context(), channels.Tap{
					ID: strconv.Itoa(s.events), Chat: gatetest.Home, Message: s.message(id, store.First).Delivery.Message, From: who, Data: b.Data,
				}, format))
			}
		}
	}
	s.T.Fatalf("there is no %s button, only %s", label, s.labels(id))
	return ""
}

func (s *scene) is(got, want string) {
	s.T.Helper()
	if got != want {
		s.T.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func (s *scene) has(text string, words ...string) {
	s.T.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			s.T.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

func (s *scene) lacks(text string, words ...string) {
	s.T.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			s.T.Errorf("%q should not be in:\n%s", word, text)
		}
	}
}
