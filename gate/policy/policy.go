// Package policy decides whether a call is refused, allowed or put to a person.
// It does no I/O, so the gate, check and replay all reach the same ruling.
package policy

import (
	"context"
	"maps"
	"slices"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall"
)

// Policy is the firewall and the rules of one elfbot.yaml. It is immutable.
type Policy struct {
	firewall     *firewall.Firewall
	shared       ruleSet
	agents       map[string]ruleSet // each holds the shared rules too
	instructions string
}

type ruleSet struct{ allow, ask, deny []rule }

// GuardianInstructions is the operator's extra text for the guardian.
func (p *Policy) GuardianInstructions() string { return p.instructions }

// Agents lists the agents that have rules of their own.
func (p *Policy) Agents() []string { return slices.Sorted(maps.Keys(p.agents)) }

// Assessment is all that can be said about a call from its text.
type Assessment struct {
	Tool     call.Tool
	Firewall firewall.Result
	AskRule  string // the first ask rule that matches, as written; empty if none

	req      call.Request
	denyRule string
	asks     []rule
	allow    []rule
}

// AssessContext is Assess for a caller who may leave. Its only error is the context's.
func (p *Policy) AssessContext(ctx context.Context, agent string, req call.Request) (*Assessment, error) {
	a := p.Assess(agent, req)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return a, nil
}

// Assess does the costly work for a cleaned, unmasked request.
func (p *Policy) Assess(agent string, req call.Request) *Assessment {
	rules, ok := p.agents[call.Fold(agent)]
	if !ok {
		rules = p.shared
	}
	a := &Assessment{Tool: call.LookupTool(req.Tool), Firewall: p.firewall.Check(req), req: req, allow: rules.allow}
	for _, r := range rules.ask {
		if a.touches(r) != no {
			a.asks = append(a.asks, r)
		}
	}
	for _, r := range rules.deny {
		switch match := a.touches(r); {
		case match == yes && a.denyRule == "":
			a.denyRule = r.text
		case match == maybe:
			// Only running the call would tell, so a person looks.
			a.asks = append(a.asks, r)
		}
	}
	if len(a.asks) > 0 {
		a.AskRule = a.asks[0].text
	}
	return a
}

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
	if r, refused := a.refusal(f); refused {
		return r
	}
	flagged := a.Firewall.Verdict == firewall.Flag
	switch {
	case a.AskRule != "":
		return Ruling{Outcome: call.Pending, By: call.ByRule, Rule: a.AskRule, Reason: "The rule " + a.AskRule + " needs a person."}
	case flagged && f.Mode != call.ModeBypass:
		return Ruling{Outcome: call.Pending, By: call.ByFirewall, Rule: a.Firewall.Rule, Reason: a.Firewall.Reason}
	case f.GuardianAsks:
		return Ruling{Outcome: call.Pending, By: call.ByGuardian, Reason: "The guardian wants a person to look."}
	}
	if a.req.Leaving() && f.Mode != call.ModeBypass {
		return Ruling{Outcome: call.Pending, By: call.ByMode, Reason: "Leaving the sandbox needs approval.", Grantable: true}
	}
	rules := a.allow
	if f.Role == roles.Member {
		rules = slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return !r.members })
	}
	if text, ok := a.allowedBy(rules, f.Role != roles.Member && f.Mode.AtLeast(call.ModeAcceptEdits)); ok {
		return Ruling{Outcome: call.Allow, By: call.ByRule, Rule: text, Reason: "Allowed by the rule " + text + "."}
	}
	switch {
	case f.Role == roles.Member:
		return Ruling{Outcome: call.Pending, By: call.ByRole, Reason: "A member's calls need approval.", Grantable: !flagged}
	case a.passesIn(f.Mode):
		return Ruling{Outcome: call.Allow, By: call.ByMode, Reason: "Allowed in " + string(f.Mode) + " mode."}
	}
	return Ruling{Outcome: call.Pending, By: call.ByMode, Reason: "This call needs approval in " + string(f.Mode) + " mode.", Grantable: true}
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
	case f.Mode == call.ModePlan && !a.Tool.ReadOnly():
		r.By, r.Reason = call.ByMode, "Plan mode allows read-only tools only. Describe the step instead of taking it."
	case f.Mode == call.ModePlan && a.Firewall.Verdict == firewall.Flag:
		r.By, r.Rule, r.Reason = call.ByMode, a.Firewall.Rule, "Plan mode refuses flagged calls. "+a.Firewall.Reason
	default:
		return Ruling{}, false
	}
	return r, true
}

// passesIn is the table of modes.
func (a *Assessment) passesIn(mode call.Mode) bool {
	switch {
	case a.Tool.Safe():
		return true
	case a.Tool.Kind == call.EditFile:
		return mode.AtLeast(call.ModeAcceptEdits)
	case a.Tool.Kind == call.Shell && a.Firewall.Confined:
		return mode.AtLeast(call.ModeWorkspace)
	case a.Tool.Kind == call.Shell && a.req.Sandbox == call.SandboxInside:
		return mode.AtLeast(call.ModeSandboxed)
	case a.Tool.Kind == call.Shell:
		return mode.AtLeast(call.ModeRiskyOnly)
	}
	return mode == call.ModeBypass
}

// Panel applies the matching ask rules to the agent's own panel. The strictest
// quorum and approvers win. Rules widen the approvers only if all of them agree,
// they cover the whole unflagged call, and the agent is not kept to admins.
func (a *Assessment) Panel(base roles.Panel) roles.Panel {
	panel, widen := base, len(a.asks) > 0 && base.Approvers != roles.Admins
	for _, r := range a.asks {
		panel.Quorum = max(panel.Quorum, r.quorum)
		widen = widen && r.approvers == roles.Members
		if r.approvers != "" && r.approvers.StricterThan(panel.Approvers) {
			panel.Approvers = r.approvers
		}
		if r.approvers == roles.Admins {
			panel.Owner = ""
		}
	}
	if _, whole := a.allowedBy(a.asks, false); widen && whole {
		panel.Approvers = roles.Members
	}
	return panel
}
