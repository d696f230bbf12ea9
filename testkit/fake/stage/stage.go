// Package stage is what the fake chat platforms share: the record of what the
// bot has shown, and the faults to inject. Tests use it through package chat.
package stage

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
)

// Options say how a fake platform behaves. The zero value is the real platform, set up well.
type Options struct {
	Unlimited bool          // no rate limits
	Deaf      bool          // privacy mode is on, or the message-content intent is off
	Minimal   bool          // only connecting, sending, editing and acknowledging exist
	Heartbeat time.Duration // Discord's interval, if not the usual one
}

// Kind is a kind of channel.
type Kind int

// The kinds of channel.
const (
	Plain    Kind = iota // a Telegram group without topics; a Discord text channel
	Threaded             // a Telegram forum that the bot manages; a Discord text channel
	Forum                // the same forum; a Discord forum, which takes messages only in threads
)

// Message is something that the bot has shown, as a person sees it.
type Message struct {
	ID       string
	Chat     call.Chat
	At       time.Time // when it was first shown
	Text     string    // with the markup, on Discord
	Blocks   []string  // the contents of its code blocks
	Buttons  []Button
	Pings    []call.Person // whom it notified; "everyone" for a mass mention
	Previews bool          // links in it would unfurl
	File     string        // the contents of its attachment
	Edits    int
	Answers  string // the id of the message, tap or command that it responds to
	Private  bool   // an ephemeral message or a toast
}

// Button is a button under a Message.
type Button struct{ Label, Data string }

// Typed is a message that a person writes.
type Typed struct {
	From    call.Person
	Chat    call.Chat
	Text    string
	Mention bool          // it starts with a mention of the bot
	ReplyTo string        // a message's id
	Shift   time.Duration // added to its time stamp
	Guise   Guise
}

// Guise is a way in which a message is not a person's own fresh words.
type Guise string

// The guises.
const (
	Forwarded Guise = "forwarded"
	Quoted    Guise = "quoted"
	Collapsed Guise = "in a collapsed quote"
	Edited    Guise = "edited"
	FromBot   Guise = "from a bot"
	Anonymous Guise = "anonymous" // an anonymous admin, or a webhook
)

// Stage is safe for concurrent use.
type Stage struct {
	Options
	t testing.TB

	mu       sync.Mutex
	messages []Message
	index    map[string]int // by channel and id
	changes  []Message
	acks     map[string]bool
	changed  chan struct{}
	faults
}

// New returns a Stage that reports to t.
func New(t testing.TB, o Options) *Stage {
	return &Stage{Options: o, t: t, index: map[string]int{}, acks: map[string]bool{}, changed: make(chan struct{})}
}

func (s *Stage) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// Show records a new message, or a new state of one.
func (s *Stage) Show(m Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := m.Chat.ID + "/" + m.ID
	if i, ok := s.index[key]; ok {
		m.At = s.messages[i].At
		s.messages[i] = m
	} else {
		m.At = time.Now()
		s.index[key] = len(s.messages)
		s.messages = append(s.messages, m)
	}
	s.changes = append(s.changes, m)
	s.wake()
}

// Find returns the present state of one of the bot's messages.
func (s *Stage) Find(chat call.Chat, id string) (Message, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i, ok := s.index[chat.ID+"/"+id]; ok {
		return s.messages[i], true
	}
	return Message{}, false
}

// Messages lists all that the bot has shown, oldest first.
func (s *Stage) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Acknowledge records that the bot responded to a tap or command in time.
func (s *Stage) Acknowledge(event string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.acks[event] = true
	s.wake()
}

// Acknowledged reports whether it has.
func (s *Stage) Acknowledged(event string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.acks[event]
}

// Await reports whether done became true before ctx ended. It asks again after each call that the bot makes.
func (s *Stage) Await(ctx context.Context, done func() bool) bool {
	for {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		if done() {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// Watch calls see for every message and every edit, from the first, until ctx
// ends. An open prompt has Buttons. see may tap and type, and any number may watch.
func (s *Stage) Watch(ctx context.Context, see func(Message)) {
	seen := 0
	s.Await(ctx, func() bool {
		s.mu.Lock()
		fresh := s.changes[seen:]
		s.mu.Unlock()
		for _, m := range fresh {
			see(m)
		}
		seen += len(fresh)
		return false
	})
}

// Violation fails the test for a request that no correct client would send.
func (s *Stage) Violation(format string, args ...any) {
	s.t.Errorf("the bot broke the platform's rules: %s", fmt.Sprintf(format, args...))
}

// Spec reads one of the platforms' API specifications, which are kept beside the repository. It is nil if they are not there.
func Spec(name string) []byte {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			data, _ := os.ReadFile(filepath.Join(dir, "..", "shared", "reference", "specs", name))
			return data
		}
	}
	return nil
}

// Window is a rate limit over a sliding span of time. Its user does the locking.
type Window []time.Time

// Take counts a call, or returns how long it must wait.
func (w *Window) Take(most int, per time.Duration) time.Duration {
	now := time.Now()
	*w = slices.DeleteFunc(*w, func(at time.Time) bool { return now.Sub(at) >= per })
	if len(*w) >= most {
		return per - now.Sub((*w)[0])
	}
	*w = append(*w, now)
	return 0
}
