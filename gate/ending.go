package gate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/webhook"
	"github.com/elfbot/elfbot/store"
)

// load loads a request, and brings it up to date.
func (g *Gate) load(tx *store.Tx, id string) (store.Request, bool) {
	r, found := tx.Request(id)
	if found {
		g.bringUpToDate(tx, &r)
	}
	return r, found
}

// bringUpToDate ends an open request that can no longer be allowed, and tightens the terms of one that can.
func (g *Gate) bringUpToDate(tx *store.Tx, r *store.Request) {
	if !r.Open() {
		return
	}
	roster := tx.Roster()
	if !tx.Now.Before(r.ExpiresAt) {
		g.end(tx, r, g.expiry(roster, *r, tx.Deliveries(r.ID)))
		return
	}
	switch d := g.demandOn(roster, *r); {
	case d.refusal.By != "":
		g.end(tx, r, d.refusal)
	case d.flag != "" && d.flag != r.Terms.FlagRule:
		g.end(tx, r, denial(call.ByCancelled, newFlag))
	case g.basisChanged(roster, *r):
		g.tighten(tx, r, d)
	}
}

// tighten gives an open request the stricter terms of a new demand.
func (g *Gate) tighten(tx *store.Tx, r *store.Request, d demand) {
	before, rules := r.Terms, g.cfg.Rules()
	agent := agentInForce(tx.Roster(), rules, *tx.Roster().Agent(r.Agent))
	r.Terms.Panel = d.panel
	if !d.lasting {
		r.Terms.Digest, r.Terms.Session, r.Terms.Pattern, r.Terms.Project = "", false, "", ""
	}
	if d.panel.NamedOnly() {
		r.Terms.Exact = ""
	}
	stricter := !reflect.DeepEqual(before, r.Terms)
	r.Terms.Basis = basisOf(rules, agent)
	tx.AmendTerms(r, stricter)
	if !stricter {
		return
	}
	if cause := g.unanswerable(tx.Roster(), agent.EscalateTo, r.Channel, d.panel); cause != "" {
		g.end(tx, r, denial(call.ByUndeliverable, cause))
		return
	}
	dropLapsedVotes(tx, r)
	g.changed(tx, *r)
}

// RulesChanged brings every open request up to date with the rules in force. An answer would do so too, but an agent should not wait for one.
func (g *Gate) RulesChanged(ctx context.Context) error {
	open, _, err := g.db.OpenRevisions(ctx, math.MaxInt32)
	for i := 0; err == nil && i < len(open); i++ {
		err = g.db.Do(ctx, func(tx *store.Tx) { g.load(tx, open[i].ID) })
	}
	return err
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
	event.Approvers = r.Approvers()
	event.Rule, event.Warnings = cmp.Or(end.Rule, event.Rule), warningsOf(r.Terms)
	if end.Remark != "" {
		event.Reason += "\n" + end.Remark
	}
	if end.GivenOn != "" {
		event.GivenOn = []string{end.GivenOn}
	}
	classify(&event)
	if r.Terms.TakesInstruction() {
		closeWait(tx, *r, &event)
	}
	tx.Audit(event)
	tx.EndRequest(r)
	if !r.Terms.TakesInstruction() { // a receiver could take it for an allow
		webhook.Queue(tx, *r)
	}
	g.changed(tx, *r)
}

func warningsOf(t store.Terms) audit.Warnings {
	return audit.Warnings{FlagRule: t.FlagRule, Flag: t.Flag, AskRule: t.AskRule, RiskReason: t.RiskReason, Unreviewed: t.Unreviewed, Masked: t.Masked}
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
		g.bringUpToDate(tx, &r)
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
		if r, found := g.load(tx, id); found && r.Open() {
			end := denial(call.ByCancelled, "The agent withdrew the request.")
			end.GaveUp = r.Call.IsAct()
			g.end(tx, &r, end)
		}
	})
	if err != nil {
		return call.Decision{}, err
	}
	return g.handOut(ctx, caller, id)
}
