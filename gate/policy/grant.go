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
	Pattern string      // pattern: such as "pytest *"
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
	offer := Offer{Always: Grant{Kind: call.AnswerAlways, Digest: a.Digest(), Leaving: a.leaving}}
	if a.req.Session != "" && !a.leaving && !a.actsRemotely() {
		offer.Session = Grant{Kind: call.AnswerSession}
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
	digest := a.Digest()
	if i := slices.IndexFunc(held, func(g Grant) bool {
		return g.Kind == call.AnswerAlways && g.Digest == digest && (g.Leaving || !a.leaving)
	}); i >= 0 {
		return []int{i}, true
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

func isSession(g Grant) bool { return g.Kind == call.AnswerSession }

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
