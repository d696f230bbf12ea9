package gate

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// A notice is stored as a request that has ended already, so that the outbox delivers it as it does any prompt.

// Notify tells an agent's chat something that needs no answer. Roles, the pause, limits, masking and the log apply as to a request.
func (g *Gate) Notify(ctx context.Context, caller Caller, notice call.Notice) (n call.Noticed, err error) {
	a := &asking{id: NewID(), caller: caller, rules: g.cfg.Rules()}
	if a.call, err = notice.Clean(); err != nil {
		return n, Errorf(ErrInvalid, "%v", err)
	}
	if excess := g.cfg.Limits.Call(ctx, caller.Agent); excess != nil {
		return g.throttleNotice(ctx, a, excess)
	}
	if err := g.directory.SyncRoles(ctx, RoleMaxAge, a.call.Requester); err != nil {
		return n, err
	}
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return n, err
	}
	if err := g.checkAgentMayAsk(ctx, a, roster); err != nil {
		return n, err
	}
	a.masked, _ = redact.Request(a.call)
	a.masked.Session = sessionName(a.call.Session)
	r := a.notice(notice.Kind)

	n = call.Noticed{ID: a.id, Reason: a.pause}
	var lastCall time.Time
	switch {
	case a.role == roles.Guest:
		n.Reason = "The requester is a guest, and guests may not use agents."
	case n.Reason != "" || !notice.Kind.ForAway():
	case awayUntil(roster, r.Terms.Panel, time.Now()).IsZero() && waitsUntil(roster, a.agent, time.Now()).IsZero():
		n.Reason = "Closing messages and stops are sent only while someone is away."
	case notice.Kind == call.NoticeIdle:
		lastCall, err = g.lastCall(ctx, r.Agent, r.Call.Session)
	case notice.Kind.EndsTurn():
		err = g.addFacts(ctx, a, notice.Kind)
		r.Call = a.masked
	}
	if err != nil || n.Reason != "" {
		return n, err
	}
	if excess := g.cfg.Limits.Prompt(ctx, a.asker()); excess != nil {
		return g.throttleNotice(ctx, a, excess)
	}
	chat := g.route(ctx, a)
	err = g.db.Do(ctx, func(tx *store.Tx) {
		n = call.Noticed{ID: a.id}
		if notice.Kind == call.NoticeIdle && stopIsKnown(tx, r.Agent, r.Call.Session, lastCall) {
			n.Reason = "The chat knows already why the session waits."
			return
		}
		if notice.Kind.EndsTurn() {
			g.endWaits(tx, r.Agent, r.Call.Session)
		}
		if n.Sent, n.Waiting = true, g.openWait(tx, a, r, chat); !n.Waiting {
			g.postNotice(tx, r, chat)
		}
	})
	if err != nil {
		return call.Noticed{}, err
	}
	return n, nil
}

// notice is the masked call as a notice, for those who could answer its agent's requests.
func (a *asking) notice(kind call.NoticeKind) store.Request {
	panel := a.rules.Accepted().AgentPanel(panelOf(a.agent, a.call.Requester))
	panel.Quorum, panel.NoSelfApproval = 1, false
	return store.Request{ID: a.id, Agent: a.caller.Agent, Call: a.masked, Terms: store.Terms{Panel: panel, Notice: kind}}
}

func (g *Gate) throttleNotice(ctx context.Context, a *asking, excess *limits.Excess) (call.Noticed, error) {
	d, err := g.throttle(ctx, a, excess)
	return call.Noticed{ID: d.ID, Reason: d.Reason, RetryAfter: d.RetryAfter}, err
}

// TellAdmins sends one of elfbot's own notices to the default agent's chat.
func (g *Gate) TellAdmins(ctx context.Context, kind call.NoticeKind, text string) error {
	chat := g.AdminsChat(ctx)
	r := store.Request{
		ID: NewID(), Call: call.Request{Tool: call.NoticeTool, Input: call.TextInput("text", redact.Text(text))},
		Terms: store.Terms{Panel: adminsOnly, Notice: kind},
	}
	return g.db.Do(ctx, func(tx *store.Tx) { g.postNotice(tx, r, chat) })
}

func (g *Gate) postNotice(tx *store.Tx, r store.Request, chat call.Chat) {
	r.Channel, r.CreatedAt, r.ExpiresAt = chat.Channel(), tx.Now, tx.Now
	insertNotice(tx, r, chat)
	r.End = store.End{Decision: store.Told, At: tx.Now}
	tx.EndRequest(&r)
	if r.Terms.Notice != "" {
		markStopped(tx, r.Agent, r.Call.Session)
	}
	g.redraw(tx, r)
}

// insertNotice stores a notice with its delivery, and logs it.
func insertNotice(tx *store.Tx, r store.Request, chat call.Chat) {
	tx.InsertRequest(r, time.Time{})
	if chat.Platform != call.Web {
		tx.AddDelivery(store.Delivery{Request: r.ID, Chat: chat}, tx.Now)
	}
	event := aboutRequest(r, audit.NoticeSent, audit.Info)
	event.Call, event.Notice = &r.Call, r.Terms.Notice
	tx.Audit(event)
}
