package gate

import (
	"cmp"
	"context"
	"reflect"
	"runtime"
	"sync"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// asking is one call on its way down the pipeline.
type asking struct {
	id      string
	caller  Caller
	call    call.Request
	masked  call.Request // what is stored, shown and reviewed
	secrets bool         // masking changed it

	key      store.Key // zero without an Idempotency-Key
	retry    bool      // another request is known to hold the key
	keyUntil time.Time // the deadline that the key must outlive, if it is not the usual one
	replaces string    // that request, if its allow no longer stands

	policy     *policy.Policy
	assessment *policy.Assessment
	review     review

	rights
	roster *store.Roster // where the rights were read
	named  call.Chat     // the chat that the request names, located; zero if it names none
}

// rights is what the roster says about a call's agent and requester. The commit checks that it still does.
type rights struct {
	agent store.Agent
	role  roles.Role // empty without a requester
	pause string     // why the agent's calls are denied; empty unless it or the gate is paused
}

func rightsOf(roster *store.Roster, a *asking) (rights, error) {
	agent, err := a.caller.AgentFor(roster, a.call.Requester)
	if err != nil {
		return rights{}, err
	}
	r := rights{agent: withChats(roster, *agent), pause: pauseOf(roster, agent.Name)}
	if a.call.Requester != "" {
		r.role = roster.RoleOf(a.call.Requester)
	}
	return r, nil
}

func (a *asking) rightsHoldIn(roster *store.Roster) bool {
	if roster == a.roster {
		return true
	}
	now, err := rightsOf(roster, a)
	return err == nil && reflect.DeepEqual(&now, &a.rights)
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

// examine assesses and masks the call. That can take much memory, so each agent has only a few calls here at once.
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
	a.masked = a.assessment.Firewall.ForLog(a.masked)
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

func (a *asking) facts() policy.Facts {
	return policy.Facts{Mode: a.mode(), Role: a.role, Paused: a.pause != "", GuardianAsks: a.review.action == guardian.NeedPerson}
}

func (a *asking) ruling() policy.Ruling { return a.assessment.Decide(a.facts()) }

func (a *asking) mode() call.Mode { return a.assessment.Mode(cmp.Or(a.call.Mode, a.agent.Mode)) }

func (a *asking) flagged() bool { return a.assessment.Firewall.Verdict == firewall.Flag }

func (a *asking) timeout() time.Duration {
	seconds := int(a.agent.Timeout)
	if a.call.Timeout > 0 {
		seconds = min(seconds, a.call.Timeout)
	}
	return time.Duration(seconds) * time.Second
}

// panel is who may answer the call, and how many must agree.
func (a *asking) panel() roles.Panel {
	panel := a.assessment.Panel(a.agentsPanel())
	if a.call.IsQuestion() {
		panel.Quorum = 1 // it allows nothing, and two people's answers could differ
	}
	return panel
}

// agentsPanel is the panel before any rule applies.
func (a *asking) agentsPanel() roles.Panel {
	return roles.Panel{
		Approvers: a.agent.Approvers, Quorum: int(a.agent.Quorum), Owner: a.agent.Owner, Requester: a.call.Requester,
		Asker: cmp.Or(a.call.Requester, a.agent.Owner),
	}
}

// asker is whose limit a prompt counts toward.
func (a *asking) asker() string { return cmp.Or(string(a.call.Requester), "agent:"+a.caller.Agent) }
