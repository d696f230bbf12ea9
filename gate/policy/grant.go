package policy

import (
	"slices"

	"github.com/elfbot/elfbot/call"
)

// Grant is what an answer allows beyond the call that it was given for. The
// gate binds it to an agent, channel, requester and tool, and says how long it lasts.
type Grant struct {
	Kind    call.Answer // always, session or pattern; empty in an Offer that lacks it
	Digest  string      // always: the SHA-256 of what it binds
	Pattern string      // pattern: such as "pytest *". session: the one file that it is for, if it is
	Project string      // pattern: the project in which it holds; empty if it is bound to a session instead
	Leaving bool        // it was given for leaving the sandbox
}

// Offer is the grant that each lasting answer to a prompt would give.
type Offer struct{ Always, Session, Pattern Grant }

// Offer lists the grants that a prompt for the call may offer, given those that are held already. Each would cover the call.
func (a *Assessment) Offer(f Facts, held []Grant) Offer {
	if !a.Decide(f).Grantable {
		return Offer{}
	}
	switch {
	case a.Firewall.Act != nil:
		return a.offerForAct(held)
	case a.workflow() != "":
		return Offer{Session: Grant{Kind: call.AnswerSession, Pattern: a.workflow()}}
	}
	offer := Offer{Always: Grant{Kind: call.AnswerAlways, Digest: a.Digest(), Leaving: a.leaving}}
	if a.req.Session != "" && !a.leaving && !a.actsRemotely() {
		offer.Session = Grant{Kind: call.AnswerSession}
	}
	if pattern := a.readingPattern(); pattern != "" {
		offer.Pattern = Grant{Kind: call.AnswerPattern, Pattern: pattern, Project: projectOf(a.Firewall.Effects.Machine)}
	}
	c, _ := a.coverWith(f, held)
	if len(c.missing) == 0 {
		return offer
	}
	part := max(0, slices.IndexFunc(c.missing, func(i int) bool { return !c.isFilter(i) }))
	grant := Grant{Kind: call.AnswerPattern, Pattern: patternFor(c.Commands, c.missing[part]), Project: projectOf(c.Machine), Leaving: a.leaving}
	if _, whole := a.coverWith(f, append(slices.Clip(held), grant)); whole {
		offer.Pattern = grant
	}
	return offer
}

// Granted reports whether the held grants, with the mode and the allow rules,
// cover a call that would otherwise be put to a person. It returns the indexes of the grants that it used.
func (a *Assessment) Granted(f Facts, held []Grant) (used []int, ok bool) {
	if len(held) == 0 || !a.Decide(f).Grantable {
		return nil, false
	}
	only := func(i int) ([]int, bool) {
		if i < 0 {
			return nil, false
		}
		return []int{i}, true
	}
	switch always, reading := a.heldAlways(held), a.heldReading(held); {
	case a.workflow() != "":
		return only(slices.IndexFunc(held, func(g Grant) bool { return g.Kind == call.AnswerSession && g.Pattern == a.workflow() }))
	case a.Firewall.Act != nil && a.Firewall.Act.Unfamiliar():
		return nil, false
	case a.Firewall.Act != nil || always >= 0:
		return only(always)
	case reading >= 0:
		return only(reading)
	}
	c, whole := a.coverWith(f, held)
	if !whole {
		return nil, false
	}
	for i := range held {
		if slices.ContainsFunc(c.used, func(r rule) bool { return r.grant == &held[i] }) {
			used = append(used, i)
		}
	}
	if c.usedSession {
		used = append(used, slices.IndexFunc(held, isSession))
	}
	return used, len(used) > 0
}

// heldAlways is the index of the grant of always that binds the call, or -1.
func (a *Assessment) heldAlways(held []Grant) int {
	return slices.IndexFunc(held, func(g Grant) bool {
		return g.Kind == call.AnswerAlways && g.Digest == a.Digest() && (g.Leaving || !a.leaving)
	})
}

// heldReading is the index of the pattern that covers the call as one of an MCP server's reading tools, or -1.
func (a *Assessment) heldReading(held []Grant) int {
	pattern := a.readingPattern()
	return slices.IndexFunc(held, func(g Grant) bool {
		return g.Kind == call.AnswerPattern && pattern != "" && g.Pattern == pattern && a.runsIn(g.Project)
	})
}

// isSession reports whether a grant is for all of a tool's unflagged calls in the session.
func isSession(g Grant) bool { return g.Kind == call.AnswerSession && g.Pattern == "" }

// coverWith adds the held patterns and session grants to the mode and the allow rules.
func (a *Assessment) coverWith(f Facts, held []Grant) (*coverage, bool) {
	mode, rules := a.allowances(f)
	rules = slices.Clip(rules)
	for i, g := range held {
		if g.Kind != call.AnswerPattern || a.Tool.Kind != call.Shell || !a.runsIn(g.Project) {
			continue
		}
		if command, err := parseCommandPattern(g.Pattern); err == nil && len(command.words) > 0 {
			rules = append(rules, rule{text: g.Pattern, tool: a.Tool, command: command, outside: g.Leaving, grant: &held[i]})
		}
	}
	return a.cover(mode, rules, slices.ContainsFunc(held, isSession))
}

// runsIn reports whether the call runs in the project that a pattern was granted for.
func (a *Assessment) runsIn(project string) bool {
	m := a.Firewall.Effects.Machine
	if project == "" || m.Project == "" {
		return project == "" || project == projectOf(m)
	}
	_, inside := m.InProject(".")
	return inside && !m.Vital(project) && m.Under(m.Project, project)
}
