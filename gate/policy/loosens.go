package policy

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall"
)

// A summary is a policy as sorted lists of plain statements, by which two can be compared.
type summary struct {
	limits  []string // losing one loosens the policy
	permits []string // gaining one does, and may change what a person's yes must meet
	spares  []string // gaining one does too, but only spares a person
}

// Loosens reports whether the policy could let through, or let someone approve, anything that the old one would not.
// It compares statements and not their meaning, so an allow rule that is reworded counts as a new one.
func (p *Policy) Loosens(old *Policy) bool {
	is, was := p.summarize(), old.summarize()
	return !within(was.limits, is.limits) || !within(is.permits, was.permits) || !within(is.spares, was.spares)
}

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool {
		_, found := slices.BinarySearch(all, s)
		return !found
	})
}

func (p *Policy) fingerprint() string {
	s := p.summarize()
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q%q", s.limits, s.permits)))
}

func (p *Policy) summarize() (s summary) {
	s.addRules("", p.shared)
	s.addFirewall("", p.options)
	for name, own := range p.agents {
		// An agent's own rules follow the shared ones.
		s.addRules("agent "+name, ruleSet{own.allow[len(p.shared.allow):], own.ask[len(p.shared.ask):], own.deny[len(p.shared.deny):]})
	}
	for _, project := range p.projects {
		scope := "project " + project.path
		s.addRules(scope, project.rules)
		s.addFirewall(scope, project.firewall)
		for _, mode := range call.Modes {
			if project.mode != "" && !project.mode.AtLeast(mode) {
				s.limits = append(s.limits, statement(scope, "not", string(mode)))
			}
		}
	}
	for name, group := range p.groups {
		for _, who := range group.People {
			s.permits = append(s.permits, statement("group", string(name), string(who)))
		}
		for _, id := range group.Roles {
			s.permits = append(s.permits, statement("group", string(name), id))
		}
	}
	for _, host := range p.hosts {
		s.spares = append(s.spares, statement("host", host))
	}
	if p.localPorts {
		s.spares = append(s.spares, statement("local ports"))
	}
	if p.instructions != "" {
		// Nobody can tell which way a change of these words leans.
		s.limits, s.permits = append(s.limits, p.instructions), append(s.permits, p.instructions)
	}
	for _, list := range []*[]string{&s.limits, &s.permits, &s.spares} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return s
}

func statement(parts ...string) string { return fmt.Sprintf("%q", parts) }

func (s *summary) addRules(scope string, rules ruleSet) {
	for _, r := range rules.allow {
		s.spares = append(s.spares, statement(scope, r.text))
		if r.members {
			s.spares = append(s.spares, statement(scope, r.text, "members"))
		}
		if r.outside {
			s.spares = append(s.spares, statement(scope, r.text, "outside"))
		}
	}
	for _, r := range rules.deny {
		s.limits = append(s.limits, statement(scope, r.text, "deny"), statement(scope, r.text, "ask"))
	}
	for _, r := range rules.ask {
		s.limits = append(s.limits, statement(scope, r.text, "ask"))
		for n := 2; n <= r.quorum; n++ {
			s.limits = append(s.limits, statement(scope, r.text, "quorum", fmt.Sprint(n)))
		}
		if r.noSelfApproval {
			s.limits = append(s.limits, statement(scope, r.text, "no self-approval"))
		}
		if r.approvers.IsGroup() {
			group := statement(scope, r.text, "group", string(r.approvers))
			s.limits, s.permits = append(s.limits, group), append(s.permits, group)
		}
		switch r.approvers {
		case roles.Members:
			s.permits = append(s.permits, statement(scope, r.text, "members"))
		case roles.Admins:
			s.limits = append(s.limits, statement(scope, r.text, "admins"))
			fallthrough
		case roles.Requester:
			s.limits = append(s.limits, statement(scope, r.text, "no other members"))
		}
	}
}

func (s *summary) addFirewall(scope string, options firewall.Options) {
	for _, path := range options.Deny {
		s.limits = append(s.limits, statement(scope, "path", path.String()))
	}
	for _, path := range options.Except {
		s.permits = append(s.permits, statement(scope, "except", path.String()))
	}
	for _, dir := range options.Dirs {
		s.permits = append(s.permits, statement(scope, "directory", dir))
	}
}
