package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// A project is one entry under "projects" in elfbot.yaml.
type project struct {
	path     string // absolute, or from the home
	rules    ruleSet
	firewall firewall.Options
	mode     call.Mode // the loosest that it allows; empty for any
}

// projectsOf parts the projects into those that hold the call and the others.
func (p *Policy) projectsOf(req call.Request) (own, others []project) {
	if len(p.projects) == 0 {
		return nil, nil
	}
	m := p.firewall.Machine(req)
	for _, project := range p.projects {
		if project.holds(m, cmp.Or(m.Workspace, m.Cwd)) || project.holds(m, m.Project) {
			own = append(own, project)
		} else {
			others = append(others, project)
		}
	}
	return own, others
}

// holds reports whether a directory lies in the project, under any name of either.
func (p project) holds(m *place.Machine, dir string) bool {
	return slices.ContainsFunc(m.Names(p.path), func(root string) bool {
		return slices.ContainsFunc(m.Names(dir), func(name string) bool { return m.Under(name, root) })
	})
}

// reachedBy reports whether a call from elsewhere works in the project, or may come to one of its files:
// by name, by a wildcard, or by going through a directory above it.
func (p project) reachedBy(result firewall.Result) bool {
	m, all := result.Effects.Machine, place.Tree(p.path)
	return p.holds(m, m.Cwd) || slices.ContainsFunc(result.Effects.Accesses, func(a effect.Access) bool {
		return all.Touches(m, a.Path) || a.MayReach(m, all)
	})
}

// Paths lists where the projects and the patterns that refuse or ask begin. Each is absolute, or starts with "~" or "./" (the workspace).
// Only the agent's machine can tell which of them go through a link, so its hook looks them up.
func (p *Policy) Paths() []string { return p.paths }

func (p *Policy) findPaths() (paths []string) {
	patterns := slices.Clone(p.options.Deny)
	sets := append(slices.Collect(maps.Values(p.agents)), p.shared)
	for _, project := range p.projects {
		paths, patterns, sets = append(paths, project.path), append(patterns, project.firewall.Deny...), append(sets, project.rules)
	}
	for _, set := range sets {
		for _, r := range slices.Concat(set.ask, set.deny) {
			patterns = append(patterns, r.path)
		}
	}
	for _, pattern := range patterns {
		paths = append(paths, pattern.Starts()...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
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

// LocalPorts reports whether sandboxed commands on macOS may open local ports, and so reach the machine's own.
func (p *Policy) LocalPorts() bool { return p.localPorts }
