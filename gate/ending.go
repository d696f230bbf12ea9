package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/webhook"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// loadAndExpire loads a request, and first ends it if it is open but may no longer be allowed.
func (g *Gate) loadAndExpire(tx *store.Tx, id string) (store.Request, bool) {
	r, found := tx.Request(id)
	if found {
		g.endIfLapsed(tx, &r)
	}
	return r, found
}

func (g *Gate) endIfLapsed(tx *store.Tx, r *store.Request) {
	roster := tx.Roster()
	switch requester := r.Call.Requester; {
	case !r.Open():
	case !tx.Now.Before(r.ExpiresAt):
		g.end(tx, r, g.expiry(roster, *r, tx.Deliveries(r.ID)))
	case pauseOf(roster, r.Agent) != "":
		g.end(tx, r, denial(call.ByPause, pauseOf(roster, r.Agent)))
	case roster.Agent(r.Agent) == nil:
		g.end(tx, r, denial(call.ByCancelled, "The agent was removed."))
	case requester != "" && roster.RoleOf(requester) == roles.Guest:
		g.end(tx, r, denial(call.ByRole, fmt.Sprintf("%s is now a guest, and guests may use no tools.", requester)))
	}
}

func (g *Gate) expiry(roster *store.Roster, r store.Request, deliveries []store.Delivery) store.End {
	if len(deliveries) > 0 && !slices.ContainsFunc(deliveries, func(c store.Delivery) bool { return !c.PostedAt.IsZero() || c.Message != "" }) {
		return denial(call.ByUndeliverable, fmt.Sprintf("The prompt could not be posted to %s before its deadline.", r.Channel))
	}
	reason := fmt.Sprintf("Nobody answered within %s. Go on with other work if you can; you may ask again later.", r.ExpiresAt.Sub(r.CreatedAt).Round(time.Second))
	if agent := roster.Agent(r.Agent); agent != nil && r.Channel.Platform.Local() {
		for _, chat := range withChats(roster, *agent).Chats {
			if g.channels[chat.Platform] == nil {
				return denial(call.ByTimeout, reason+" "+NoBot(chat.Platform))
			}
		}
	}
	return denial(call.ByTimeout, reason)
}

func denial(by call.Cause, reason string) store.End {
	return store.End{Decision: call.Deny, By: by, Reason: reason}
}

// end is the one place where an open request is decided.
func (g *Gate) end(tx *store.Tx, r *store.Request, end store.End) {
	end.At = tx.Now
	r.End = end
	event := aboutRequest(*r, "", "")
	event.Decision, event.By, event.Approver, event.Answer, event.Reason = end.Decision, end.By, end.Approver, end.Answer, end.Reason
	event.Call, event.Mode, event.Role, event.Rule = &r.Call, r.Terms.Mode, r.Terms.Role, cmp.Or(r.Terms.AskRule, r.Terms.FlagRule)
	classify(&event)
	tx.Audit(event)
	tx.EndRequest(r)
	webhook.Queue(tx, *r)
	g.changed(tx, *r)
}

// changed tells waiters, other replicas and the request's prompts, once the change is committed.
func (g *Gate) changed(tx *store.Tx, r store.Request) {
	g.redraw(tx, r)
	tx.AfterCommit(func() {
		g.waiters.wake(r.ID)
		go func() {
			ctx := context.Background()
			g.cfg.Coordinator.Wake(ctx, r.ID)
			if !r.Open() {
				g.cfg.Coordinator.Release(ctx, r.Channel, r.ID)
				g.announce(ctx, r.Agent, r.Decision(), r.End.At.Sub(r.CreatedAt))
			}
		}()
	})
}

// redraw hands the request's messages to the outbox, once the change is committed.
func (g *Gate) redraw(tx *store.Tx, r store.Request) {
	deliveries := tx.Deliveries(r.ID)
	tx.AfterCommit(func() { g.outbox.send(deliveries...) })
}

// Recheck ends the requests that may no longer be allowed, and drops the votes that no longer count.
func (g *Gate) Recheck(tx *store.Tx, open []store.Request) {
	for _, r := range open {
		g.endIfLapsed(tx, &r)
		if r.Open() && dropLapsedVotes(tx, &r) {
			g.changed(tx, r)
		}
	}
}

// Cancel ends open requests.
func (g *Gate) Cancel(tx *store.Tx, open []store.Request, reason string) {
	for _, r := range open {
		g.end(tx, &r, denial(call.ByCancelled, reason))
	}
}

// Withdraw cancels an agent's own request. If it was decided first, that decision is returned.
func (g *Gate) Withdraw(ctx context.Context, caller Caller, id string) (call.Decision, error) {
	d, err := g.handOut(ctx, caller, id)
	if err != nil || d.Decision != call.Pending {
		return d, err
	}
	err = g.db.Do(ctx, func(tx *store.Tx) {
		if r, found := g.loadAndExpire(tx, id); found && r.Open() {
			g.end(tx, &r, denial(call.ByCancelled, "The agent withdrew the request."))
		}
	})
	if err != nil {
		return call.Decision{}, err
	}
	return g.handOut(ctx, caller, id)
}
