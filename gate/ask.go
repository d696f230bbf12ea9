package gate

import (
	"context"
	"errors"
	"reflect"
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
	key     store.Key    // zero without an Idempotency-Key

	policy     *policy.Policy
	assessment *policy.Assessment
	review     *review // nil until the guardian has been asked

	standing
	named call.Chat // the chat that the request names, located; zero if it names none
}

// standing is all that a decision takes from the roster. The commit checks that it still holds.
type standing struct {
	agent  store.Agent
	role   roles.Role // empty without a requester
	paused bool
}

// Ask runs a cleaned request down the pipeline. The decision is in the audit
// log by the time it is returned; a pending one is finished by Wait.
func (g *Gate) Ask(ctx context.Context, caller Caller, req call.Request, idempotencyKey string) (call.Decision, error) {
	a := &asking{id: newID(), caller: caller, call: req, key: keyFor(caller, idempotencyKey, req), policy: g.cfg.Policy()}
	if wait := g.cfg.Coordinator.Allow(ctx, "agent:"+caller.Agent, g.agentLimit()); wait > 0 {
		if d, rejoined, err := g.rejoin(ctx, a); rejoined || err != nil {
			return d, err
		}
		return g.turnAway(ctx, a.overLimit(call.ByRateLimit, g.agentLimitText()), wait)
	}
	a.masked, a.secrets = redact.Request(req)
	a.masked.Session = sessionName(req.Session)
	a.assessment = a.policy.Assess(caller.Agent, req)
	if err := g.lookUp(ctx, lookupMaxAge, req.Requester); err != nil {
		return call.Decision{}, err
	}

	roster := g.db.Roster()
	if g.cfg.AuditAsync {
		roster = g.rosterOrLast(ctx)
	}
	for range 10 {
		d, err := g.decide(ctx, a, roster)
		if !TurnedDown(err) && !errors.Is(err, errStale) {
			return d, err
		}
		// A refusal may rest on a stale roster too.
		fresh, refreshErr := g.db.Refresh(ctx)
		if refreshErr != nil {
			return call.Decision{}, refreshErr
		}
		if fresh.Epoch == roster.Epoch && !errors.Is(err, errStale) {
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
	facts := policy.Facts{Mode: a.mode(), Role: a.role, Paused: a.paused}
	ruling := a.assessment.Decide(facts) // role, firewall, pause, deny rules, plan mode
	if ruling.Outcome == call.Deny {
		return g.conclude(ctx, a, a.ruled(ruling), nil)
	}

	if a.review == nil && (g.cfg.GuardianMode.Reviews(a.assessment.Tool) || a.flagged()) {
		if d, rejoined, err := g.rejoin(ctx, a); rejoined || err != nil {
			return d, err
		}
		if err := g.consultGuardian(ctx, a); err != nil {
			return call.Decision{}, err
		}
	}
	if a.review != nil && a.review.action == guardian.Block {
		return g.conclude(ctx, a, a.blockedByGuardian(), nil)
	}
	if a.review != nil && a.review.action == guardian.NeedPerson {
		facts.GuardianAsks = true
		ruling = a.assessment.Decide(facts)
	}
	if ruling.Outcome != call.Pending {
		return g.conclude(ctx, a, a.ruled(ruling), nil)
	}

	chat := g.route(ctx, a)
	terms := a.terms(ruling)
	grant, granted, err := g.findGrant(ctx, a, chat, terms, ruling)
	if err != nil {
		return call.Decision{}, err
	}
	if granted {
		return g.conclude(ctx, a, a.granted(grant), func(tx *store.Tx) bool { return grantHolds(tx, grant, terms.Panel) })
	}
	return g.putToPerson(ctx, a, chat, terms)
}

// accept refuses a request that its agent may not make at all.
func (g *Gate) accept(ctx context.Context, a *asking, roster *store.Roster) (err error) {
	var known bool
	if a.standing, known = standingOf(roster, a); !known {
		return ErrBadToken
	}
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
	s := standing{agent: withChats(roster, *agent), paused: roster.Paused}
	if a.call.Requester != "" {
		s.role = roster.RoleOf(a.call.Requester)
	}
	return s, true
}

func (a *asking) stillStands(tx *store.Tx) bool {
	now, known := standingOf(tx.Roster(), a)
	return known && reflect.DeepEqual(&now, &a.standing)
}

func (a *asking) mode() call.Mode {
	if a.call.Mode != "" {
		return a.call.Mode
	}
	return a.agent.Mode
}

func (a *asking) timeout() time.Duration {
	seconds := a.agent.Timeout
	if a.call.Timeout > 0 {
		seconds = min(seconds, a.call.Timeout)
	}
	return time.Duration(seconds) * time.Second
}

func (a *asking) flagged() bool { return a.assessment.Firewall.Verdict == firewall.Flag }

// conclude commits a decision that needed no person, provided that what it rests on still holds.
func (g *Gate) conclude(ctx context.Context, a *asking, event audit.Event, holds func(*store.Tx) bool) (call.Decision, error) {
	row, err := event.Row()
	if err != nil {
		return call.Decision{}, err
	}
	d := decisionOf(event)
	if g.cfg.AuditAsync {
		return g.concludeLater(ctx, a, row, d)
	}
	earlier, err := g.commitFirstUse(ctx, a, func(tx *store.Tx) error {
		if holds != nil && !holds(tx) {
			return errStale
		}
		tx.AuditRow(row)
		return nil
	})
	if err != nil {
		return call.Decision{}, err
	}
	if earlier != "" {
		return g.lookUpDecision(ctx, a.caller, earlier)
	}
	g.announce(ctx, a.caller.Agent, d, 0)
	return d, nil
}

// concludeLater is conclude for those who put availability before a complete log.
func (g *Gate) concludeLater(ctx context.Context, a *asking, row audit.Row, d call.Decision) (call.Decision, error) {
	brief, cancel := context.WithTimeout(ctx, asyncPatience)
	defer cancel()
	if earlier, rejoined, err := g.rejoin(brief, a); rejoined {
		return earlier, err
	}
	g.db.WriteLater(func(tx *store.Tx) error {
		tx.AuditRow(row)
		a.useKey(tx)
		return nil
	}, func(err error) {
		g.cfg.Observer.AuditLost()
		g.log.Error("an audit row was lost", "request", d.ID, "decision", d.Decision, "by", d.By, "error", err)
	})
	g.announce(ctx, a.caller.Agent, d, 0)
	return d, nil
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
