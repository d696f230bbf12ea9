// Package policy decides whether a call is refused, allowed or put to a person.
// It does no I/O, so the gate, check and replay all reach the same ruling.
package policy

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/forge"
)

// Policy is the firewall and the rules of one elfbot.yaml. It is immutable.
type Policy struct {
	firewall     *firewall.Firewall
	shared       ruleSet
	agents       map[string]ruleSet // each holds the shared rules too
	options      firewall.Options
	projects     []project
	groups       groups
	paths        []string // see Paths
	hosts        []string // that the sandbox may reach
	localPorts   bool     // the sandbox on macOS may open them
	instructions string
}

type ruleSet struct{ allow, ask, deny []rule }

// GuardianInstructions is the operator's extra text for the guardian.
func (p *Policy) GuardianInstructions() string { return p.instructions }

// Agents lists the agents that have rules of their own.
func (p *Policy) Agents() []string { return slices.Sorted(maps.Keys(p.agents)) }

// Assessment is all that can be said about a call from the request. It is for one goroutine.
type Assessment struct {
	Tool     call.Tool
	Firewall firewall.Result
	// Code is the project's code that a call would run outside the sandbox. No grant covers a call that may run any.
	Code    firewall.ProjectCode
	AskRule string // the first ask rule that matches, as written; empty if none

	req       call.Request
	groups    groups
	denyRule  string
	asks      []rule
	allow     []rule
	leaving   bool
	loosest   call.Mode     // that the call's project allows; empty for any
	withFiles []bool        // see usesFiles
	digest    func() string // worked out once, since it sorts all of a large input
}

// Assess is AssessContext for a caller who stays.
func (p *Policy) Assess(agent string, req call.Request) *Assessment {
	a, _ := p.AssessContext(context.Background(), agent, req)
	return a
}

// AssessContext does the costly work for a cleaned, unmasked request. Its only error is the context's.
func (p *Policy) AssessContext(ctx context.Context, agent string, req call.Request) (*Assessment, error) {
	rules, ok := p.agents[call.Fold(agent)]
	if !ok {
		rules = p.shared
	}
	a := &Assessment{Tool: call.ToolOf(req), req: req, groups: p.groups, leaving: req.Leaving()}
	a.digest = sync.OnceValue(a.hashBinding)
	wall := p.firewall
	own, others := p.projectsOf(req)
	for _, project := range own {
		wall, rules, a.loosest = wall.With(project.firewall), rules.with(project.rules), stricter(a.loosest, project.mode)
	}
	a.Firewall, a.allow = wall.CheckContext(ctx, req), rules.allow
	for _, project := range others {
		// What a project forbids also holds for a call that reaches into it from elsewhere.
		if project.reachedBy(a.Firewall) {
			wall, rules = wall.With(firewall.Options{Deny: project.firewall.Deny}), rules.with(project.rules)
			a.Firewall, a.loosest = wall.CheckContext(ctx, req), stricter(a.loosest, project.mode)
		}
	}
	if a.isRoutine() {
		a.Tool.Kind, rules.ask = call.ReadOnly, nil
	}
	for _, r := range rules.ask {
		if ctx.Err() != nil {
			break
		}
		match := a.matches(r)
		r.unsure = match == maybe && r.when != nil
		if match != no && !a.leftToCourier(r) {
			a.asks = append(a.asks, r)
		}
	}
	for _, r := range rules.deny {
		if ctx.Err() != nil {
			break
		}
		switch match := a.matches(r); {
		case match == yes && a.denyRule == "":
			a.denyRule = r.text
		case match == maybe && !a.leftToCourier(r):
			// Only running the call would tell, so a person looks.
			r.unsure = true
			a.asks = append(a.asks, r)
		}
	}
	if slices.ContainsFunc(a.allow, func(r rule) bool { return r.when != nil }) {
		a.allow = slices.DeleteFunc(slices.Clone(a.allow), func(r rule) bool { return r.when.holds(req.Input) != yes })
	}
	if a.leaving {
		a.Code = a.Firewall.ProjectCode(req)
		a.allow = a.withoutUnsafeStarters(a.allow)
	}
	if len(a.asks) > 0 {
		a.AskRule = a.asks[0].text
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return a, nil
}

// Mode is the mode in which the call is judged: the given one, or its project's if that is stricter.
func (a *Assessment) Mode(given call.Mode) call.Mode { return stricter(given, a.loosest) }

// Facts is what the gate knows beside the call.
type Facts struct {
	Mode         call.Mode
	Role         roles.Role // empty: the request names no requester
	Paused       bool
	GuardianAsks bool
}

// Ruling is what happens to a call unless the guardian, a grant or a person says otherwise.
type Ruling struct {
	Outcome   call.Outcome // Pending: a person is needed
	By        call.Cause   // when Pending, the step that asks
	Rule      string
	Reason    string
	Grantable bool // Pending, and a grant may replace the person
}

// Decide applies the pipeline's order: refusals first, then whether a person is needed.
func (a *Assessment) Decide(f Facts) Ruling {
	f.Mode = a.Mode(f.Mode)
	if r, refused := a.refusal(f); refused {
		return r
	}
	flagged := a.Firewall.Verdict == firewall.Flag
	ask := func(by call.Cause, reason string) Ruling {
		return Ruling{Outcome: call.Pending, By: by, Reason: reason, Grantable: !flagged && !a.req.Once && !a.Code.Possible() && a.takesGrant()}
	}
	switch {
	case a.AskRule != "":
		return Ruling{Outcome: call.Pending, By: call.ByRule, Rule: a.AskRule, Reason: "The rule " + a.AskRule + " needs a person."}
	case flagged && f.Mode != call.ModeBypass:
		return Ruling{Outcome: call.Pending, By: call.ByFirewall, Rule: a.Firewall.Rule, Reason: a.Firewall.Reason, Grantable: a.workflow() != "" && !f.GuardianAsks}
	case f.GuardianAsks:
		return Ruling{Outcome: call.Pending, By: call.ByGuardian, Reason: "The guardian wants a person to look."}
	case a.onlyByPerson(f.Mode) != "":
		return Ruling{Outcome: call.Pending, By: call.ByMode, Reason: a.onlyByPerson(f.Mode)}
	case a.isRoutine():
		return Ruling{Outcome: call.Allow, By: call.ByMode, Reason: "It changes nothing on the forge."}
	case a.Tool.Kind == call.ForPerson:
		return Ruling{Outcome: call.Pending, By: call.ByMode, Reason: "Only a person can answer this."}
	case a.req.Dialog == call.DialogByRule:
		return Ruling{Outcome: call.Pending, By: call.ByMode, Reason: "One of the user's own rules in the agent asks for a person."}
	}
	if mode, rules := a.allowances(f); len(rules) > 0 {
		if c, whole := a.cover(mode, rules, false); whole {
			text := texts(c.used)
			return Ruling{Outcome: call.Allow, By: call.ByRule, Rule: text, Reason: "Allowed by the rule " + text + "."}
		}
	}
	switch {
	case f.Role == roles.Member:
		return ask(call.ByRole, "A member's calls need approval.")
	case a.leaving && f.Mode != call.ModeBypass:
		return ask(call.ByMode, "Leaving the sandbox needs approval.")
	case a.req.Dialog != "":
		return ask(call.ByMode, "The agent itself asks for approval.")
	case a.passesIn(f.Mode):
		return Ruling{Outcome: call.Allow, By: call.ByMode, Reason: "Allowed in " + string(f.Mode) + " mode."}
	}
	return ask(call.ByMode, "This call needs approval in "+string(f.Mode)+" mode.")
}

// allowances are the mode and the allow rules that count for the requester. For a member, no mode does.
func (a *Assessment) allowances(f Facts) (call.Mode, []rule) {
	if f.Role == roles.Member {
		return "", slices.DeleteFunc(slices.Clone(a.allow), func(r rule) bool { return !r.members })
	}
	return a.Mode(f.Mode), a.allow
}

func (a *Assessment) refusal(f Facts) (Ruling, bool) {
	r := Ruling{Outcome: call.Deny}
	switch {
	case f.Role != "" && !f.Role.AtLeast(roles.Member):
		r.By, r.Reason = call.ByRole, "The requester is a guest, and guests cannot use tools. An admin can make them a member with /role."
	case a.Firewall.Verdict == firewall.Block:
		r.By, r.Rule, r.Reason = call.ByFirewall, a.Firewall.Rule, a.Firewall.Reason
	case f.Paused:
		r.By, r.Reason = call.ByPause, "An admin has paused the gate. Wait until it is resumed."
	case a.denyRule != "":
		r.By, r.Rule, r.Reason = call.ByRule, a.denyRule, "Refused by the deny rule "+a.denyRule+". Do without it, or ask an elfbot admin."
	case f.Mode == call.ModeBypass && a.Firewall.Effects.Unparsed():
		// This mode passes flags, and what was not read may hold a block.
		r.By, r.Rule = call.ByFirewall, "unparsable"
		r.Reason = "[firewall] Blocked by rule unparsable: the call cannot be parsed, so what it would do is not known. Fix its syntax, or write it more simply."
	case f.Mode == call.ModePlan && !a.Tool.ReadOnly() && !a.writesPlan() && a.Tool.Kind != call.ForPerson:
		r.By, r.Reason = call.ByMode, "Plan mode allows read-only tools only. Describe the step instead of taking it."
	case f.Mode == call.ModePlan && a.Firewall.Verdict == firewall.Flag:
		r.By, r.Rule, r.Reason = call.ByMode, a.Firewall.Rule, "Plan mode refuses flagged calls. "+a.Firewall.Reason
	default:
		return Ruling{}, false
	}
	return r, true
}

func (a *Assessment) writesPlan() bool { return a.Tool.Kind == call.EditFile && a.Firewall.Plan }

// passesIn is the table of modes.
func (a *Assessment) passesIn(mode call.Mode) bool {
	switch {
	case a.Tool.Safe() || a.writesPlan() || mode == call.ModeBypass:
		return true
	case a.Firewall.Act != nil:
		return a.Firewall.Act.Kind == forge.Look && mode.AtLeast(call.ModeSandboxed)
	case a.Tool.Kind == call.EditFile:
		return mode.AtLeast(call.ModeAcceptEdits)
	case a.Tool.Kind == call.OwnBusiness:
		// A subagent that runs on another machine makes calls that this gate never sees.
		return mode.AtLeast(call.ModeAcceptEdits) && a.req.Input.Text("isolation") != "remote"
	case a.Tool.Kind != call.Shell:
		return false
	case a.Firewall.Confined:
		return mode.AtLeast(call.ModeWorkspace)
	}
	return a.modeCovers(mode, effect.Command{}) &&
		!slices.ContainsFunc(a.Firewall.Effects.Commands, func(c effect.Command) bool { return !a.modeCovers(mode, c) })
}

// modeCovers is the table of modes for one command of a shell call.
func (a *Assessment) modeCovers(mode call.Mode, c effect.Command) bool {
	switch {
	case mode == call.ModeBypass:
		return true
	case c.Confined:
		return mode.AtLeast(call.ModeWorkspace)
	case c.Act == effect.ActsRemotely:
		return false
	case a.req.Sandbox == call.SandboxInside && !a.leaving:
		return mode.AtLeast(call.ModeSandboxed)
	}
	return mode.AtLeast(call.ModeRiskyOnly) && c.Act != effect.StopsOthers
}
