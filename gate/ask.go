package gate

import (
	"context"
	"errors"
	"slices"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// Ask runs a call down the pipeline. It calls read for the cleaned request only if the agent
// is within its rate limit, or is retrying. The decision is in the audit log by the time
// that it is returned; a pending one is finished by Wait.
func (g *Gate) Ask(ctx context.Context, caller Caller, idempotencyKey string, read func() (call.Request, error)) (d call.Decision, err error) {
	a := &asking{id: NewID(), caller: caller, excess: g.cfg.Limits.Call(ctx, caller.Agent)}
	if a.excess != nil && !g.keyInUse(ctx, caller, idempotencyKey) {
		return g.throttle(ctx, a, a.excess)
	}
	if a.call, err = read(); err != nil {
		return d, err
	}
	a.key = keyFor(caller, idempotencyKey, &a.call)
	if err := g.directory.SyncRoles(ctx, RoleMaxAge, a.call.Requester); err != nil {
		return d, err
	}
	d, err = g.decideUntilCurrent(ctx, a)
	if d.By == call.ByRole && d.ID == a.id {
		// The refusal is final either way, so the agent does not wait for the platform.
		go func() {
			if err := g.proposeGuest(context.WithoutCancel(ctx), a); err != nil {
				g.log.Error("putting a guest to the admins", "request", a.id, "error", err)
			}
		}()
	}
	return d, err
}

// decide is the pipeline. The first refusal ends it.
func (g *Gate) decide(ctx context.Context, a *asking, roster *store.Roster) (call.Decision, error) {
	if err := g.examine(ctx, a); err != nil {
		return call.Decision{}, err
	}
	if err := g.checkAgentMayAsk(ctx, a, roster); err != nil {
		return call.Decision{}, err
	}
	// A retry gets its earlier answer, and so costs no second review or prompt. A call that needs
	// neither is spared the look-up: its commit finds a key that is taken, and sends it back here.
	if a.excess != nil || a.keyTaken || !g.ruledAtOnce(a) {
		if d, rejoined, err := g.rejoin(ctx, a); rejoined || err != nil {
			return d, err
		}
	}
	if a.excess != nil {
		return g.throttle(ctx, a, a.excess)
	}
	if g.ruledAtOnce(a) { // role, firewall, pause, rules and mode
		return g.conclude(ctx, a, a.ruled(a.ruling()), nil)
	}

	if err := g.consultGuardian(ctx, a); err != nil {
		return call.Decision{}, err
	}
	if a.review.action == guardian.Block {
		return g.conclude(ctx, a, a.blockedByGuardian(), nil)
	}
	if ruling := a.ruling(); ruling.Outcome == call.Allow {
		return g.conclude(ctx, a, a.ruled(ruling), nil)
	}

	chat := g.route(ctx, a)
	held, used, err := g.findGrants(ctx, a, chat)
	if err == nil && used == nil {
		used, err = g.findLateYes(ctx, a, chat)
	}
	if err != nil {
		return call.Decision{}, err
	}
	if len(used) > 0 {
		return g.conclude(ctx, a, a.granted(used), used)
	}
	if futile := a.call.Confinement.Futile; futile != "" {
		return g.conclude(ctx, a, a.ending(call.Deny, call.ByUndeliverable, "nobody was asked, since a yes could not work: "+redact.Text(futile)), nil)
	}
	return g.putToPerson(ctx, a, chat, a.terms(held))
}

// ruledAtOnce reports whether the policy decides the call with no guardian, grant or person.
func (g *Gate) ruledAtOnce(a *asking) bool {
	outcome := a.ruling().Outcome
	return outcome == call.Deny || outcome == call.Allow && !g.needsReview(a)
}

// decideUntilCurrent decides on this replica's roster and rules, and again if either turns out to be stale.
func (g *Gate) decideUntilCurrent(ctx context.Context, a *asking) (call.Decision, error) {
	roster := g.db.Roster()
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

// checkAgentMayAsk reads the call's rights from the roster, and refuses a request that its agent may not make at all.
func (g *Gate) checkAgentMayAsk(ctx context.Context, a *asking, roster *store.Roster) (err error) {
	if a.rights, err = a.rightsIn(roster); err != nil {
		return err
	}
	a.roster = roster
	if a.call.Mode != "" && !a.agent.Mode.AtLeast(a.call.Mode) {
		return Errorf(ErrForbidden, `"mode" %s is looser than this agent's mode, %s; a request may only name a stricter one`, a.call.Mode, a.agent.Mode)
	}
	a.named, err = g.namedChat(ctx, a, roster)
	return err
}

// conclude logs a decision that needed no person, provided that all that it rests on still holds.
func (g *Gate) conclude(ctx context.Context, a *asking, event audit.Event, grants []store.Grant) (call.Decision, error) {
	row, err := event.Row()
	if err != nil {
		return call.Decision{}, err
	}
	write := g.db.Log
	if slices.ContainsFunc(grants, store.Grant.OneUse) {
		write = g.db.WriteChecked // only a commit can tell that this call is the one that uses it
	}
	err = write(ctx, a.key.Hash, func(now store.View) error { return g.checkCurrent(now, a, grants) }, func(tx *store.Tx) {
		tx.AuditRow(row)
		useUpLateYes(tx, grants, a.id)
		a.useKey(tx)
	})
	if err != nil {
		return call.Decision{}, err
	}
	d := event.AsDecision()
	g.announce(ctx, a.caller.Agent, d, 0)
	return d, nil
}

// checkCurrent gives errStale unless the rules, the roster, the key and the grants are still as the decision found them.
func (g *Gate) checkCurrent(now store.View, a *asking, grants []store.Grant) error {
	if !a.keyIsFree(now) {
		a.keyTaken = true
		return errStale
	}
	lapsed := func(grant store.Grant) bool {
		return !now.HasGrant(grant.ID) || a.demand().admits(now.Roster(), a.yesOf(grant)) != nil
	}
	if !g.restsOn(a, now.Roster()) || slices.ContainsFunc(grants, lapsed) {
		return errStale
	}
	return nil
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
