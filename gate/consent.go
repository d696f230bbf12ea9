package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// A demand is what the rules and the roster in force ask of any yes to one call.
type demand struct {
	refusal store.End // zero unless no yes can allow the call
	panel   roles.Panel
	flag    string    // the firewall's rule, which whoever says yes must have been shown
	lasting bool      // Always, a pattern or a session's grant may stand for a person
	lastNo  time.Time // when someone last refused this very call; zero if that does not matter
}

// A yes is consent as it was given: an answer, a quorum's votes, a grant or a late yes.
type yes struct {
	kind     call.Answer
	from     []call.Person
	flag     string    // the firewall's rule that they were shown
	standing bool      // it was given on another request, as a grant or a late yes
	since    time.Time // a no after this outranks it
}

// yesTo is the yes that allowed a request. A lasting answer counts here as the plain yes that it includes.
func yesTo(r store.Request) yes {
	return yes{kind: call.AnswerAllow, from: r.Approvers(), flag: r.Terms.FlagRule, since: r.End.At, standing: r.End.GivenOn != ""}
}

// yesOf is a grant as a yes to the call. Only a late yes can cover a flagged call, and its digest binds the flag.
func (a *asking) yesOf(grant store.Grant) yes {
	return yes{kind: grant.Kind, from: []call.Person{grant.Giver}, flag: a.flagRule(), standing: true}
}

// admits says why a yes does not hold now, and is nil if it does. Every allow that rests
// on a person passes through here as it is released, however long ago they spoke.
func (d demand) admits(roster *store.Roster, y yes) error {
	entitled := slices.DeleteFunc(slices.Clone(y.from), func(who call.Person) bool { return !d.panel.MayGive(y.kind, roster.Someone(who)) })
	switch {
	case d.refusal.By == call.ByPause:
		return Errorf(ErrPaused, "%s", d.refusal.Reason)
	case d.refusal.By != "":
		return voidYes(d.refusal.Reason)
	case d.flag != "" && d.flag != y.flag:
		return voidYes(newFlag)
	case y.kind != call.AnswerAllow && !d.lasting, y.standing && d.panel.NamedOnly():
		return voidYes("The call now takes no grant.")
	case !d.panel.Met(entitled):
		return voidYes("Those who gave it can no longer allow this call by themselves. Ask again.")
	case d.lastNo.After(y.since):
		return voidYes("Someone has refused this call since.")
	}
	return nil
}

const newFlag = "The firewall now flags this call, which the prompt did not say. Ask again."

func voidYes(cause string) error { return Errorf(ErrVoid, "the yes no longer holds. %s", cause) }

// demand is what a yes to the call must meet.
func (a *asking) demand() demand {
	d := demand{panel: a.panel(), lasting: a.grantable(), flag: a.flagRule()}
	if ruling := a.ruling(); ruling.Outcome == call.Deny {
		e := a.ruled(ruling)
		d.refusal = denial(e.By, e.Reason)
		d.refusal.Rule = e.Rule
	}
	return d
}

// basisOf names the rules and the agent's settings that a request's terms follow from.
func basisOf(rules *policy.InForce, agent store.Agent) string {
	return fmt.Sprintln(rules.Fingerprint(), agent.Mode, agent.Approvers, agent.Quorum, agent.Owner, agent.SelfApproval)
}

// demandOn is what a yes to a stored request must meet: its own terms, and what has become stricter
// since. The call is judged again only if its basis has changed, so only then must r hold it.
func (g *Gate) demandOn(roster *store.Roster, r store.Request) demand {
	d := demand{panel: r.Terms.Panel, flag: r.Terms.FlagRule, lasting: true}
	switch requester := r.Terms.Panel.Requester; {
	case r.IsOwn():
	case pauseOf(roster, r.Agent) != "":
		d.refusal = denial(call.ByPause, pauseOf(roster, r.Agent))
	case roster.Agent(r.Agent) == nil:
		d.refusal = denial(call.ByCancelled, "The agent was removed.")
	case requester != "" && roster.RoleOf(requester) == roles.Guest:
		d.refusal = denial(call.ByRole, fmt.Sprintf("%s is now a guest, and guests may use no tools.", requester))
	case r.Terms.TakesInstruction():
		d = demandOnWait(roster, r)
	case g.basisChanged(roster, r):
		a := g.recall(roster, r)
		d = a.demand()
		d.panel = d.panel.And(r.Terms.Panel)
		if r.Terms.Masked && r.Terms.Basis != "" && !strings.HasPrefix(r.Terms.Basis, a.rules.Fingerprint()) && d.refusal.By == "" {
			d.refusal = denial(call.ByCancelled, "The rules changed, and the call cannot be judged again, since its secret was not kept. Ask again.")
		}
	}
	return d
}

func (g *Gate) basisChanged(roster *store.Roster, r store.Request) bool {
	rules, agent := g.cfg.Rules(), roster.Agent(r.Agent)
	return agent != nil && r.Terms.Basis != basisOf(rules, agentInForce(roster, rules, *agent))
}

// Void reports whether a person allowed the request, and that yes no longer holds.
func (g *Gate) Void(tx *store.Tx, id string) bool {
	r, _ := tx.Request(id)
	return r.Approvers() != nil && g.demandOn(tx.Roster(), r).admits(tx.Roster(), yesTo(r)) != nil
}

// recall assesses a stored request's call as if its agent, who must exist, asked now.
func (g *Gate) recall(roster *store.Roster, r store.Request) *asking {
	a := &asking{id: r.ID, caller: Caller{Agent: r.Agent}, call: r.Call, masked: r.Call, rules: g.cfg.Rules()}
	a.rights = rightsOf(roster, a.rules, *roster.Agent(r.Agent), r.Call.Requester)
	a.assessment = a.rules.Assess(r.Agent, r.Call)
	return a
}

// sameCall names a call whoever asks it and wherever, so that a no to it can be found again.
func sameCall(agent string, masked call.Request) string {
	what := strings.TrimSpace(masked.Command())
	if what == "" {
		what = masked.Input.Canonical()
	}
	return HashToken(fmt.Sprintf("%q", []string{agent, call.Fold(call.ToolOf(masked).Name), masked.Dir(), what}))
}
