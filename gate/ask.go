package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/store"
)

// Ask runs a call down the pipeline. It calls read for the cleaned request only once
// the agent is within its rate limit. The decision is in the audit log by the time
// that it is returned; a pending one is finished by Wait.
func (g *Gate) Ask(ctx context.Context, caller Caller, idempotencyKey string, read func() (call.Request, error)) (d call.Decision, err error) {
	a := &asking{id: NewID(), caller: caller, policy: g.cfg.Policy()}
	excess := g.cfg.Limits.Call(ctx, caller.Agent)
	if excess != nil && !g.keyInUse(ctx, caller, idempotencyKey) {
		return g.throttle(ctx, a, excess)
	}
	if a.call, err = read(); err != nil {
		return d, err
	}
	a.key = keyFor(caller, idempotencyKey, &a.call)
	if excess != nil {
		return g.rejoinOrThrottle(ctx, a, excess)
	}
	if err := g.examine(ctx, a); err != nil {
		return d, err
	}
	if err := g.directory.SyncRoles(ctx, RoleMaxAge, a.call.Requester); err != nil {
		return d, err
	}
	return g.decideOnCurrentRoster(ctx, a)
}

// decide is the pipeline after the rate limit. The first refusal ends it.
func (g *Gate) decide(ctx context.Context, a *asking, roster *store.Roster) (call.Decision, error) {
	if err := g.accept(ctx, a, roster); err != nil {
		return call.Decision{}, err
	}
	ruling := a.ruling() // role, firewall, pause, rules and mode
	if ruling.Outcome == call.Deny || ruling.Outcome == call.Allow && !g.needsReview(a) {
		return g.conclude(ctx, a, a.ruled(ruling), nil)
	}

	// A retry must not cost a second review or a second prompt.
	if d, rejoined, err := g.rejoin(ctx, a, ruling.Outcome); rejoined || err != nil {
		return d, err
	}
	if err := g.consultGuardian(ctx, a); err != nil {
		return call.Decision{}, err
	}
	if a.review.action == guardian.Block {
		return g.conclude(ctx, a, a.blockedByGuardian(), nil)
	}
	if ruling = a.ruling(); ruling.Outcome == call.Allow {
		return g.conclude(ctx, a, a.ruled(ruling), nil)
	}

	chat := g.route(ctx, a)
	held, used, err := g.findGrants(ctx, a, chat)
	if err != nil {
		return call.Decision{}, err
	}
	if len(used) > 0 {
		return g.conclude(ctx, a, a.granted(used), used)
	}
	return g.putToPerson(ctx, a, chat, a.terms(held))
}

// decideOnCurrentRoster decides on this replica's roster, and again if that turns out to be stale.
func (g *Gate) decideOnCurrentRoster(ctx context.Context, a *asking) (call.Decision, error) {
	roster := g.db.Roster()
	if g.cfg.AuditAsync {
		// No commit will check it.
		brief, cancel := g.briefIfAsync(ctx)
		_, _ = g.db.Refresh(brief)
		cancel()
		roster = g.db.Roster()
	}
	for range 10 {
		d, err := g.decide(ctx, a, roster)
		again := errors.Is(err, errStale)
		if !again && !IsCallerError(err) {
			return d, err
		}
		// A caller's error may rest on a stale roster too.
		fresh, refreshErr := g.db.Refresh(ctx)
		if refreshErr != nil {
			return call.Decision{}, refreshErr
		}
		if !again && fresh.Epoch == roster.Epoch {
			return call.Decision{}, err
		}
		roster = fresh
	}
	return call.Decision{}, errStale
}

// accept refuses a request that its agent may not make at all.
func (g *Gate) accept(ctx context.Context, a *asking, roster *store.Roster) (err error) {
	if a.rights, err = rightsOf(roster, a); err != nil {
		return err
	}
	a.roster = roster
	if a.call.Mode != "" && !a.agent.Mode.AtLeast(a.call.Mode) {
		return Errorf(ErrForbidden, `"mode" %s is looser than this agent's mode, %s; a request may only name a stricter one`, a.call.Mode, a.agent.Mode)
	}
	a.named, err = g.namedChat(ctx, a, roster)
	return err
}

// conclude commits a decision that needed no person, provided that the roster and the grants that it rests on still hold.
func (g *Gate) conclude(ctx context.Context, a *asking, event audit.Event, grants []store.Grant) (call.Decision, error) {
	if a.retry || g.cfg.AuditAsync {
		if d, rejoined, err := g.rejoin(ctx, a, event.Decision); rejoined || err != nil {
			return d, err
		}
	}
	row, err := event.Row()
	if err != nil {
		return call.Decision{}, err
	}
	if g.cfg.AuditAsync && !slices.ContainsFunc(grants, store.Grant.OneUse) {
		g.writeLater(a, func(tx *store.Tx) {
			tx.AuditRow(row)
			a.useKey(tx)
		})
	} else {
		err = g.commit(ctx, a, func(tx *store.Tx) error {
			if !useGrants(tx, grants, a) {
				return errStale
			}
			tx.AuditRow(row)
			return nil
		})
	}
	if err != nil {
		return call.Decision{}, err
	}
	d := event.AsDecision()
	g.announce(ctx, a.caller.Agent, d, 0)
	return d, nil
}

// throttle answers with a 429.
func (g *Gate) throttle(ctx context.Context, a *asking, excess *limits.Excess) (call.Decision, error) {
	event := audit.Event{Request: a.id, Agent: a.caller.Agent}
	if a.assessment != nil {
		event = a.event("", "")
	}
	d, err := g.cfg.Limits.Refuse(ctx, event, excess)
	if err == nil {
		g.announce(ctx, a.caller.Agent, d, 0)
	}
	return d, err
}

// writeLater is for those who put availability before a complete log.
func (g *Gate) writeLater(a *asking, work func(*store.Tx)) {
	g.db.WriteLater(work, func(err error) {
		g.cfg.Observer.AuditLost()
		g.log.Error("an audit row was lost", "request", a.id, "error", err)
	})
}

// briefIfAsync bounds a read that a decision under AuditAsync can do without.
func (g *Gate) briefIfAsync(ctx context.Context) (context.Context, context.CancelFunc) {
	if g.cfg.AuditAsync {
		return context.WithTimeout(ctx, time.Second)
	}
	return ctx, func() {}
}
