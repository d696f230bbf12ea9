package channels

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/store"
)

// In a shared chat, a bare "yes" may be meant for a colleague. So elfbot records who has talked
// below each open prompt, and takes a bare word only where nobody else has.

// several stands for more than one speaker, or for one with no name, such as a bot.
const several call.Person = "several"

// talkFor outlasts any prompt, even one whose deadline /away keeps moving.
const talkFor = 90 * 24 * time.Hour

// isTalk reports whether a message in a shared chat is something other than a command or plainly an answer.
func (r *Receiver) isTalk(m Message) bool {
	if m.Private || m.From == "" || m.Attachment {
		return !m.Private
	}
	_, _, isCommand := findCommand(m.Text)
	answer, isAnswer := r.Words().Parse(m.Text)
	pointed := m.ReplyToBot || m.Mentioned || answer.Code != ""
	return !isCommand && (!isAnswer || !pointed && (answer.Reason != "" || m.ReplyTo != ""))
}

// recordTalk marks the open prompts that a message stands below.
func (a *answers) recordTalk(ctx context.Context, m Message) error {
	prompts, err := a.recorded(ctx, m.Chat, time.Now())
	for _, p := range reply.Showing(prompts, m.typed()) {
		talked := store.TalkedBelow(p.Delivery)
		if known := talked.Recall(ctx, a.DB); err != nil || p.Delivery.Message == "" || known == several || known != "" && known == m.From {
			continue
		}
		err = a.DB.Do(ctx, func(tx *store.Tx) {
			who := m.From
			if known := talked.Get(tx); who == "" || known != "" && known != who {
				who = several
			}
			talked.Put(tx, who, talkFor)
		})
	}
	return err
}

// overheard reports whether prompts are showing, and the bare word could be small talk below every one of them. It returns the latest.
func (a *answers) overheard(ctx context.Context, x exchange, r reply.Reply) (latest store.Prompt, _ bool, _ error) {
	if x.Private || x.Mentioned || r.Code != "" {
		return latest, false, nil
	}
	prompts, err := a.recorded(ctx, x.Chat, x.typed().Lookback())
	showing := reply.Showing(prompts, x.typed())
	for _, latest = range showing {
		who, err := store.TalkedBelow(latest.Delivery).Read(ctx, a.DB)
		quiet := who == "" || who == x.From
		if err != nil || quiet && (!r.Casual || a.inOwnThread(ctx, latest)) {
			return latest, false, err
		}
	}
	return latest, len(showing) > 0, err
}

// inOwnThread reports whether a prompt stands in the thread that elfbot made for its session.
func (a *answers) inOwnThread(ctx context.Context, p store.Prompt) bool {
	at, r := p.Delivery.Chat, p.Request
	return at.Thread != "" && r.Call.Session != "" && sessionThread(at.Channel(), r).Recall(ctx, a.DB) == at.Thread
}

// regretFor is how long after a lasting answer a bare no is taken for second thoughts about it.
const regretFor = 10 * time.Minute

// grantsMeant lists the requests whose yes a refusal that found no prompt may be taking back: the one with its
// code, or else those in this thread that hold a late yes, or on which the sender has just given a grant.
func (a *answers) grantsMeant(ctx context.Context, x exchange, r reply.Reply) ([]store.Prompt, error) {
	if r.Kind != call.AnswerDeny {
		return nil, nil
	}
	prompts, err := a.DB.PromptsHoldingGrants(ctx, x.Chat.Channel(), time.Now().Add(-regretFor))
	smallTalk := r.Reason != "" && !x.Private && !x.Mentioned
	return slices.DeleteFunc(prompts, func(p store.Prompt) bool {
		if r.Code != "" {
			return p.Request.Code != r.Code
		}
		own := x.From == cmp.Or(p.Request.End.LateBy, p.Request.End.Approver)
		return p.Delivery.Chat.Thread != x.Chat.Thread || !own && (smallTalk || p.Request.End.Late == "")
	}), err
}
