package reply

import (
	"slices"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// Quiet is how long bare words stay ambiguous after a prompt ends with no answer.
const Quiet = 30 * time.Second

// overtaking is how long a word may still have been on its way to a prompt that someone else answered first.
const overtaking = 10 * time.Second

// Typed says who wrote a message, and where and when.
type Typed struct {
	From   call.Person
	Thread string
	At     time.Time     // by the platform's clock
	Step   time.Duration // how far the platform may have rounded At down
	Seen   time.Time     // when it reached elfbot
	Glance time.Duration // how long a prompt must have been showing for a bare word to mean it
}

// latest is the last moment at which the message can have been written.
func (t Typed) latest() time.Time {
	return t.At.Add(min(t.Step, max(t.Seen.Sub(t.At), 0)))
}

// Lookback is the time since which ended prompts bear on the message.
func (t Typed) Lookback() time.Time {
	if t.Seen.Before(t.At) {
		return t.Seen.Add(-Quiet)
	}
	return t.At.Add(-Quiet)
}

// Match says whether a message found its prompt.
type Match int

// The matches.
const (
	Nothing Match = iota // no prompt was open there: stay silent
	Unclear              // ask which
	Found
)

// Bare finds the prompt that a word with no code and no reply means. It judges
// by what was open when the word was typed, so that a late or repeated event
// cannot land on another prompt. The prompt found may have ended since.
// A closing message that waits takes no answer word, so it counts here as a notice does.
func Bare(prompts []store.Prompt, t Typed) (store.Prompt, Match) {
	var open []store.Prompt
	var overtaken time.Time // when a colleague last answered here, if only just
	lapsed := false
	for _, p := range prompts {
		switch end := p.Request.End; {
		case !mayShow(p, t) || p.Request.Terms.TakesInstruction():
		case openAt(p, t):
			open = append(open, p)
		case end.By != call.ByHuman && !end.At.Before(t.Lookback()):
			lapsed = true
		case end.Approver.Platform() != "" && end.Approver != t.From && t.At.Sub(end.At) < overtaking && end.At.After(overtaken):
			overtaken = end.At
		}
	}
	if len(open) == 0 {
		return store.Prompt{}, Nothing
	}
	// An escalated request can have both its copies in one place; the first is the older.
	first := open[0]
	for _, p := range open[1:] {
		if p.Request.ID != first.Request.ID {
			return store.Prompt{}, Unclear
		}
	}
	// Two people who reach for the same one of two prompts must not decide both.
	if lapsed || first.Delivery.PostedAt.Before(overtaken) || first.Delivery.Message == "" || t.At.Sub(first.Delivery.PostedAt) < t.Glance {
		return store.Prompt{}, Unclear
	}
	return first, Found
}

// Showing lists the prompts that stood open before the writer, oldest first.
func Showing(prompts []store.Prompt, t Typed) []store.Prompt {
	return slices.DeleteFunc(slices.Clone(prompts), func(p store.Prompt) bool {
		return !mayShow(p, t) || !openAt(p, t) || p.Request.Terms.TakesInstruction()
	})
}

func openAt(p store.Prompt, t Typed) bool {
	return p.Request.Open() || p.Request.End.At.After(t.latest())
}

// Rivalled reports whether a bare word could be meant for something else that nobody has answered: a notice,
// which may well end in a question, a lapsed prompt or one that takes only a tap. That is so if it came only just before the word, or stands below the prompt.
func Rivalled(found store.Prompt, messages []store.Prompt, t Typed) bool {
	return slices.ContainsFunc(messages, func(m store.Prompt) bool {
		at := m.Delivery.PostedAt
		return m.Request.ID != found.Request.ID && (m.Request.IsNotice() || m.Request.Terms.TakesInstruction() || m.Request.End.Lapsed() || m.Request.Terms.ByButtonOnly()) && mayShow(m, t) &&
			(!at.Before(found.Delivery.PostedAt) || !at.Before(t.Lookback()))
	})
}

// mayShow reports whether the writer can have had the prompt before them. One
// not yet recorded as posted may be showing already, in a thread made for it.
func mayShow(p store.Prompt, t Typed) bool {
	if p.Delivery.Message != "" {
		return p.Delivery.Chat.Thread == t.Thread && !p.Delivery.PostedAt.After(t.latest())
	}
	here := p.Delivery.Chat.Thread == t.Thread || p.Delivery.Chat.Thread == "" && p.Request.Call.Session != ""
	return here && p.Request.End.By != call.ByUndeliverable && !p.Request.CreatedAt.After(t.latest())
}

// ByCode finds the prompt that had this code when the message was typed. Codes
// are used again, so one that appeared only later is another request's.
func ByCode(prompts []store.Prompt, code string, t Typed) (store.Prompt, Match) {
	var found store.Prompt
	match := Nothing
	for _, p := range prompts {
		named := p.Request.Code == code && p.Request.CreatedAt.Before(t.At.Add(Quiet))
		if named && (match != Found || p.Request.CreatedAt.After(found.Request.CreatedAt)) {
			found, match = p, Found
		} else if match == Nothing && p.Request.Open() {
			match = Unclear
		}
	}
	return found, match
}
