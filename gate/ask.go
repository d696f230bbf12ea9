package gate

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"sync"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// asking is one request on its way down the pipeline.
type asking struct {
	id      string
	caller  Caller
	call    call.Request
	masked  call.Request // what is stored, shown and reviewed
	secrets bool         // the two differ

	key      store.Key     // zero without an Idempotency-Key
	replaces string        // the key's earlier request, if its allow no longer stands
	retry    bool          // the key is known to be in use
	overRate time.Duration // how long the agent must wait, if it is over its rate limit

	policy     *policy.Policy
	assessment *policy.Assessment
	review     *review // nil until the guardian has been asked

	standing
	roster *store.Roster // where the standing came from
	named  call.Chat     // the chat that the request names, located; zero if it names none
}

// standing is all that a decision takes from the roster. The commit checks that it still holds.
type standing struct {
	agent store.Agent
	role  roles.Role // empty without a requester
	pause string     // why the agent's calls are denied; empty unless it or the gate is paused
}

// Ask runs a call down the pipeline. It calls read for the cleaned request only once
// the agent is within its rate limit. The decision is in the audit log by the time
// that it is returned; a pending one is finished by Wait.
func (g *Gate) Ask(ctx context.Context, caller Caller, idempotencyKey string, read func() (call.Request, error)) (call.Decision, error) {
	a := &asking{id: newID(), caller: caller, policy: g.cfg.Policy()}
	a.overRate = g.cfg.Coordinator.Allow(ctx, "agent:"+caller.Agent, g.agentLimit())
	if a.overRate > 0 && !g.keyInUse(ctx, caller, idempotencyKey) {
		return g.turnAway(ctx, a.overLimit(call.ByRateLimit, g.agentLimitText()), a.overRate)
	}
	var err error
	if a.call, err = read(); err != nil {
		return call.Decision{}, err
	}
	a.key = keyFor(caller, idempotencyKey, &a.call)
	if a.overRate > 0 {
		return g.rejoinOverRate(ctx, a)
	}
	if err := g.examine(ctx, a); err != nil {
		return call.Decision{}, err
	}
	if err := g.lookUp(ctx, lookupMaxAge, a.call.Requester); err != nil {
		return call.Decision{}, err
	}
	return g.decideOnCurrentRoster(ctx, a)
}

// rejoinOverRate lets a retry find its request while its agent is over the limit. An allow has to wait until it can be checked again.
func (g *Gate) rejoinOverRate(ctx context.Context, a *asking) (call.Decision, error) {
	a.standing, _ = standingOf(g.db.Roster(), a)
	d, rejoined, err := g.rejoin(ctx, a, call.Deny)
	if rejoined || errors.Is(err, ErrKeyReused) {
		return d, err
	}
	return g.turnAway(ctx, a.overLimit(call.ByRateLimit, g.agentLimitText()), a.overRate)
}

// examine masks and assesses the call. That can take much memory, so each agent has only a few calls here at once.
func (g *Gate) examine(ctx context.Context, a *asking) (err error) {
	turns := g.examining.of(a.caller.Agent)
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if a.assessment, err = a.policy.AssessContext(ctx, a.caller.Agent, a.call); err != nil {
		return err
	}
	a.masked, a.secrets = redact.Request(a.call)
	a.masked.Session = sessionName(a.call.Session)
	return nil
}

// turns holds a channel for each agent, with room for as many calls as it may have examined at once.
type turns struct{ byAgent sync.Map }

func (t *turns) of(agent string) chan struct{} {
	stored, known := t.byAgent.Load(agent)
	if !known {
		stored, _ = t.byAgent.LoadOrStore(agent, make(chan struct{}, max(2, runtime.GOMAXPROCS(0)/2)))
	}
	return stored.(chan struct{})
}

// decideOnCurrentRoster decides on this replica's roster, and again if that turns out to be stale.
func (g *Gate) decideOnCurrentRoster(ctx context.Context, a *asking) (call.Decision, error) {
	roster := g.db.Roster()
	if g.cfg.AuditAsync {
		roster = g.rosterOrLast(ctx)
	}
	for range 10 {
		d, err := g.decide(ctx, a, roster)
		a.retry = a.retry || errors.Is(err, errKeyTaken)
		again := errors.Is(err, errStale) || errors.Is(err, errKeyTaken)
		if !again && !TurnedDown(err) {
			return d, err
		}
		// A refusal may rest on a stale roster too.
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

// decide is the pipeline after the rate limit. The first refusal ends it.
func (g *Gate) decide(ctx context.Context, a *asking, roster *store.Roster) (call.Decision, error) {
	if err := g.accept(ctx, a, roster); err != nil {
		return call.Decision{}, err
	}
	ruling := a.assessment.Decide(a.facts()) // role, firewall, pause, deny rules, plan mode, allow rules, mode
	if ruling.Outcome == call.Deny || ruling.Outcome == call.Allow && !g.needsReview(a) {
		return g.conclude(ctx, a, a.ruled(ruling), nil)
	}

	// A retry must not cost a second review or a second prompt.
	if d, rejoined, err := g.rejoinBriefly(ctx, a, ruling.Outcome); rejoined || err != nil {
		return d, err
	}
	if a.review == nil && g.needsReview(a) {
		if err := g.consultGuardian(ctx, a); err != nil {
			return call.Decision{}, err
		}
	}
	if a.review != nil && a.review.action == guardian.Block {
		return g.conclude(ctx, a, a.blockedByGuardian(), nil)
	}
	ruling = a.assessment.Decide(a.facts())
	if ruling.Outcome != call.Pending {
		return g.conclude(ctx, a, a.ruled(ruling), nil)
	}

	chat, terms := g.route(ctx, a), a.terms()
	held, used, err := g.findGrants(ctx, a, chat, terms.Panel)
	if err != nil {
		return call.Decision{}, err
	}
	if len(used) > 0 {
		return g.conclude(ctx, a, a.granted(used), func(tx *store.Tx) bool { return grantsHold(tx, used, terms.Panel) })
	}
	return g.putToPerson(ctx, a, chat, a.withOffer(terms, held))
}

func (g *Gate) needsReview(a *asking) bool {
	return g.cfg.GuardianMode.Reviews(a.assessment.Tool) || a.flagged()
}

func (a *asking) facts() policy.Facts {
	return policy.Facts{Mode: a.mode(), Role: a.role, Paused: a.pause != "", GuardianAsks: a.review != nil && a.review.action == guardian.NeedPerson}
}

// accept refuses a request that its agent may not make at all.
func (g *Gate) accept(ctx context.Context, a *asking, roster *store.Roster) (err error) {
	standing, known := standingOf(roster, a)
	if !known {
		return ErrBadToken
	}
	a.standing, a.roster = standing, roster
	if !a.agent.Mode.AtLeast(a.mode()) {
		return refuse(ErrForbidden, `"mode" %s is looser than this agent's mode, %s; a request may only name a stricter one`, a.call.Mode, a.agent.Mode)
	}
	if err := needRequester(a.agent, a.call.Requester); err != nil {
		return err
	}
	a.named, err = g.namedChat(ctx, a, roster)
	return err
}

func needRequester(agent store.Agent, requester call.Person) error {
	if agent.RequireRequester && requester == "" {
		return refuse(ErrInvalid, `"requester" is required for this agent, such as "telegram:42"`)
	}
	return nil
}

func standingOf(roster *store.Roster, a *asking) (standing, bool) {
	agent := roster.AgentByToken(a.caller.hash)
	if agent == nil || agent.Name != a.caller.Agent {
		return standing{}, false
	}
	s := standing{agent: withChats(roster, *agent), pause: pauseOf(roster, agent.Name)}
	if a.call.Requester != "" {
		s.role = roster.RoleOf(a.call.Requester)
	}
	return s, true
}

func (a *asking) unchangedIn(roster *store.Roster) bool {
	if roster == a.roster {
		return true
	}
	now, known := standingOf(roster, a)
	return known && reflect.DeepEqual(&now, &a.standing)
}

// pauseOf says why an agent's calls are denied, if it or the whole gate is paused.
func pauseOf(roster *store.Roster, name string) string {
	switch agent := roster.Agent(name); {
	case roster.Paused:
		return "An admin has paused the gate. Every call is denied until it is resumed."
	case agent != nil && agent.Paused:
		return "This agent is paused. Its calls are denied until it is resumed."
	}
	return ""
}

func (a *asking) mode() call.Mode {
	if a.call.Mode != "" {
		return a.call.Mode
	}
	return a.agent.Mode
}

func (a *asking) timeout() time.Duration {
	seconds := int(a.agent.Timeout)
	if a.call.Timeout > 0 {
		seconds = min(seconds, a.call.Timeout)
	}
	return time.Duration(seconds) * time.Second
}

func (a *asking) flagged() bool { return a.assessment.Firewall.Verdict == firewall.Flag }

// conclude commits a decision that needed no person, provided that what it rests on still holds.
func (g *Gate) conclude(ctx context.Context, a *asking, event audit.Event, holds func(*store.Tx) bool) (call.Decision, error) {
	if a.retry || g.cfg.AuditAsync {
		d, rejoined, err := g.rejoinBriefly(ctx, a, event.Decision)
		if rejoined || err != nil {
			return d, err
		}
	}
	row, err := event.Row()
	if err != nil {
		return call.Decision{}, err
	}
	d := decisionOf(event)
	if g.cfg.AuditAsync {
		g.recordLater(a, row)
	} else {
		err = g.commit(ctx, a, func(tx *store.Tx) error {
			if holds != nil && !holds(tx) {
				return errStale
			}
			tx.AuditRow(row)
			return nil
		})
	}
	if err != nil {
		return call.Decision{}, err
	}
	g.announce(ctx, a.caller.Agent, d, 0)
	return d, nil
}

// rejoinBriefly is rejoin, except that with AuditAsync a database that does not answer is no failure.
func (g *Gate) rejoinBriefly(ctx context.Context, a *asking, now call.Outcome) (call.Decision, bool, error) {
	if !g.cfg.AuditAsync {
		return g.rejoin(ctx, a, now)
	}
	ctx, cancel := context.WithTimeout(ctx, asyncPatience)
	defer cancel()
	d, rejoined, err := g.rejoin(ctx, a, now)
	if !TurnedDown(err) && !errors.Is(err, errStale) {
		err = nil
	}
	return d, rejoined, err
}

// recordLater is for those who put availability before a complete log.
func (g *Gate) recordLater(a *asking, row audit.Row) {
	g.db.WriteLater(func(tx *store.Tx) error {
		tx.AuditRow(row)
		a.useKey(tx)
		return nil
	}, func(err error) {
		g.cfg.Observer.AuditLost()
		g.log.Error("an audit row was lost", "request", row.Request, "event", row.Event, "by", row.Cause, "error", err)
	})
}

// asyncPatience is how long a fire-and-forget decision waits for a read.
const asyncPatience = time.Second

func (g *Gate) rosterOrLast(ctx context.Context) *store.Roster {
	ctx, cancel := context.WithTimeout(ctx, asyncPatience)
	defer cancel()
	if roster, err := g.db.Refresh(ctx); err == nil {
		return roster
	}
	return g.db.Roster()
}
