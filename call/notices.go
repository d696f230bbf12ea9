package call

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// NoticeKind says why a notice is sent. Empty is anything that an agent wants to say.
type NoticeKind string

// The kinds that an agent may send. All but the first go out only while someone is away.
const (
	NoticeWaiting NoticeKind = "waiting" // the agent waits at its keyboard, where chat cannot answer
	NoticeClosing NoticeKind = "closing" // its last message of a turn
	NoticeFailed  NoticeKind = "failed"  // an error from its model has stopped it
	NoticeIdle    NoticeKind = "idle"    // it waits at its keyboard, which is dropped if the chat knows why
	NoticeEnded   NoticeKind = "ended"   // its session is over
)

// The kinds that elfbot itself sends.
const (
	NoticeRulesRefused NoticeKind = "rules_refused" // a changed elfbot.yaml could not be used
	NoticeQuiet        NoticeKind = "quiet"         // a session has made no call for a while, and has not said why
)

// ForAway reports whether the kind is sent only while someone is away.
func (k NoticeKind) ForAway() bool { return k == NoticeIdle || k == NoticeQuiet || k.EndsTurn() }

// EndsTurn reports whether the kind says that the agent's turn is over.
func (k NoticeKind) EndsTurn() bool {
	return k == NoticeClosing || k == NoticeFailed || k == NoticeEnded
}

// Notice is something that an agent tells people, and that needs no answer.
type Notice struct {
	Text string     `json:"text"`
	Kind NoticeKind `json:"kind,omitempty" enum:"waiting,closing,failed,idle,ended" doc:"waiting: it waits at its keyboard. The others are sent only while someone is away. closing: a turn's last message. failed: its model has failed. idle: as waiting, unless the chat knows already. ended: its session is over."`
	Wait int        `json:"wait,omitzero" required:"false" doc:"With closing and a session: the most seconds that it can wait for its next instruction."`
	Context
}

// Clean checks the notice, and returns it as the gate stores it.
func (n *Notice) Clean() (r Request, err error) {
	if n.Kind != "" {
		if n.Kind, err = OneOf(string(n.Kind), NoticeWaiting, NoticeClosing, NoticeFailed, NoticeIdle, NoticeEnded); err != nil {
			return r, fmt.Errorf(`"kind": %w`, err)
		}
	}
	if strings.TrimSpace(n.Text) == "" && !n.Kind.ForAway() {
		return r, errors.New(`"text" is required`)
	}
	if n.Wait < 0 || n.Wait > 0 && n.Kind != NoticeClosing {
		return r, errors.New(`"wait" is a number of seconds, and goes only with "kind": "closing"`)
	}
	r = n.request(NoticeTool, TextInput("text", n.Text))
	err = errors.Join(checkText("text", n.Text, MaxText), r.Clean())
	r.Timeout = n.Wait
	return r, err
}

// Noticed is the gate's answer to a Notice.
type Noticed struct {
	ID      string `json:"id"`
	Sent    bool   `json:"sent" doc:"It is in the log, and on its way to the chat."`
	Waiting bool   `json:"waiting,omitzero" required:"false" doc:"It is open as a question is, and its answer will be the next instruction."`
	Reason  string `json:"reason,omitempty" doc:"Why it was not sent."`

	// RetryAfter travels as the Retry-After header of a 429, and is otherwise zero.
	RetryAfter time.Duration `json:"-"`
}
