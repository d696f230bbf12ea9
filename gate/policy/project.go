package policy

import (
	"slices"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// A project is one entry under "projects" in elfbot.yaml.
type project struct {
	path     string // absolute, or from the home
	rules    ruleSet
	firewall firewall.Options
	mode     call.Mode // the loosest that it allows; empty for any
}

// holds reports whether a call's workspace, or the repository that it is a worktree of, lies in the project.
func (p project) holds(m *place.Machine) bool {
	root := m.Clean(m.ExpandHome(p.path))
	return m.Under(m.Workspace, root) || m.Under(m.Project, root) || m.Workspace == "" && m.Under(m.Cwd, root)
}

// reachedBy reports whether a call from elsewhere works in the project, or changes one of its files.
func (p project) reachedBy(result firewall.Result) bool {
	m := result.Effects.Machine
	root := m.Clean(m.ExpandHome(p.path))
	for _, a := range result.Effects.Accesses {
		if m.Under(m.Abs(a.Path), root) {
			return true
		}
	}
	return m.Under(m.Cwd, root)
}

func (s ruleSet) with(more ruleSet) ruleSet {
	return ruleSet{slices.Concat(s.allow, more.allow), slices.Concat(s.ask, more.ask), slices.Concat(s.deny, more.deny)}
}

// stricter returns the stricter of two modes. An empty one sets no bound.
func stricter(a, b call.Mode) call.Mode {
	if a == "" || b != "" && a.AtLeast(b) {
		return b
	}
	return a
}

// Sandbox lists what the settings add to an agent's sandbox: the paths to deny, the paths to except, and the hosts to allow.
// A path starts with "/", "~/" or "./" (the workspace), or is a name at any depth.
func (p *Policy) Sandbox() (deny, except, hosts []string) {
	all := []firewall.Options{p.options}
	for _, project := range p.projects {
		all = append(all, project.firewall)
	}
	for _, options := range all {
		for _, pattern := range options.Deny {
			deny = append(deny, pattern.String())
		}
		for _, pattern := range options.Except {
			except = append(except, pattern.String())
		}
	}
	return deny, except, p.hosts
}
