package gate

import (
	"cmp"
	"context"
	"reflect"
	"runtime"
	"sync"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/limits"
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

	excess   *limits.Excess // the rate limit that its agent is over; only a retry gets this far
	key      store.Key      // zero without an Idempotency-Key
	keyTaken bool           // a commit has found that another request holds the key
	replaces string         // that request, if its allow no longer stands
	keyUntil time.Time      // the deadline that the key must outlive, if it is not the usual one

	rules      *policy.InForce
	assessment *policy.Joint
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

func rightsOf(roster *store.Roster, rules *policy.InForce, agent store.Agent, requester call.Person) rights {
	r := rights{agent: agentInForce(roster, rules, agent), pause: pauseOf(roster, agent.Name)}
	if requester != "" {
		r.role = roster.RoleOf(requester)
	}
	return r
}

// agentInForce gives an agent its chats, and the default agent whatever a waiting elfbot.yaml tightens.
func agentInForce(roster *store.Roster, rules *policy.InForce, agent store.Agent) store.Agent {
	if agent.Name == store.DefaultAgent {
		agent.AgentSettings = rules.DefaultAgent(agent.AgentSettings)
	}
	return withChats(roster, agent)
}

// rightsIn checks the caller's token, and reads the call's rights.
func (a *asking) rightsIn(roster *store.Roster) (rights, error) {
	agent, err := a.caller.AgentFor(roster, a.call.Requester)
	if err != nil {
		return rights{}, err
	}
	r := rightsOf(roster, a.rules, *agent, a.call.Requester)
	return r, checkRequester(r.agent, a.call.Requester)
}

// restsOn reports whether this roster and the rules in force still say what the call was judged by.
func (g *Gate) restsOn(a *asking, roster *store.Roster) bool {
	if a.rules != g.cfg.Rules() {
		return false
	}
	if roster == a.roster {
		return true
	}
	now, err := a.rightsIn(roster)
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

// examine assesses the call under the rules in force and masks it, unless that is done or its agent is
// over the limit. It can take much memory, so each agent has only a few calls here at once.
func (g *Gate) examine(ctx context.Context, a *asking) (err error) {
	before := a.rules
	if a.rules = g.cfg.Rules(); a.rules == before || a.excess != nil {
		return nil
	}
	a.review = review{}
	turns := g.examining.of(a.caller.Agent)
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if a.assessment, err = a.rules.AssessContext(ctx, a.caller.Agent, a.call); err != nil {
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

// mode is the strictest of the agent's, the call's and its project's.
func (a *asking) mode() call.Mode {
	if a.call.Mode != "" && a.agent.Mode.AtLeast(a.call.Mode) {
		return a.assessment.Mode(a.call.Mode)
	}
	return a.assessment.Mode(a.agent.Mode)
}

func (a *asking) flagged() bool { return a.assessment.Firewall.Verdict == firewall.Flag }

// flagRule is empty unless the firewall flagged the call.
func (a *asking) flagRule() string {
	if !a.flagged() {
		return ""
	}
	return a.assessment.Firewall.Rule
}

func (a *asking) timeout() time.Duration {
	seconds := int(a.agent.Timeout)
	if a.call.Timeout > 0 {
		seconds = min(seconds, a.call.Timeout)
	}
	return time.Duration(seconds) * time.Second
}

// panel is who may answer the call, and how many must agree.
func (a *asking) panel() roles.Panel {
	panel := a.assessment.Panel(panelOf(a.agent, a.call.Requester))
	if a.call.IsQuestion() || a.call.IsLoss() {
		panel.Quorum, panel.NoSelfApproval = 1, false // neither lets the agent do anything, so one person's answer is enough
	}
	return panel
}

// asker is whose limit a prompt counts toward.
func (a *asking) asker() string { return cmp.Or(string(a.call.Requester), "agent:"+a.caller.Agent) }
