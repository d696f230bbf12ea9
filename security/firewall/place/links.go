package place

import (
	"slices"
	"strings"
)

// A link says that one path is another name for a second. Both are clean and absolute.
type link struct{ from, to string }

// AddLinks records where paths lead, so that a pattern holds under either name.
// A path may start with "~", or with "./" for the workspace.
func (m *Machine) AddLinks(links map[string]string) {
	for from, to := range links {
		if l := (link{m.named(from), m.named(to)}); IsAbs(l.from) && IsAbs(l.to) {
			m.links, m.names = append(m.links, l), nil
		}
	}
}

// named is the clean form of a path as the settings write it.
func (m *Machine) named(path string) string { return m.Join(m.Workspace, m.ExpandHome(path)) }

// Names lists a path of the settings, made clean, and then the places that links make it lead to.
func (m *Machine) Names(path string) []string {
	names, known := m.names[path]
	if known || path == "" {
		return names
	}
	names = []string{m.named(path)}
	for _, l := range m.links {
		if rest, ok := m.Below(names[0], l.from); ok && !slices.Contains(names, m.Join(l.to, "./"+rest)) {
			names = append(names, m.Join(l.to, "./"+rest))
		}
	}
	if m.names == nil {
		m.names = map[string][]string{}
	}
	m.names[path] = names
	return names
}

// spellings yields a clean path made absolute, and the same file under the workspace's real name if that differs.
func (m *Machine) spellings(clean string, try func(abs string) bool) bool {
	abs := m.Abs(clean)
	if found := try(abs); found || len(m.links) == 0 {
		return found
	}
	rest, inside := m.Below(abs, m.Workspace)
	return inside && slices.ContainsFunc(m.Names(m.Workspace)[1:], func(root string) bool { return try(m.Join(root, "./"+rest)) })
}

// A start is a fixed path at which a pattern may begin, and what the pattern says below it.
type start struct{ path, below string }

// findStarts works out the pattern's starts: at the root, the home, the workspace ("./") and its project's root.
func (p Pattern) findStarts() Pattern {
	text := p.text
	if strings.HasPrefix(text, "//") {
		text = text[1:]
	}
	fixed, below := SplitFixed(text)
	p.starts = nil
	if IsAbs(text) && fixed != "" {
		p.starts = append(p.starts, start{fixed, below})
	}
	if IsAbs(text) && (text != p.text || text[0] != '/') {
		return p
	}
	if fixed = strings.TrimPrefix(fixed, "/"); fixed != "" {
		p.starts = append(p.starts, start{"./" + fixed, below})
	}
	if p.base != "" {
		p.starts = append(p.starts, start{strings.TrimSuffix(p.base+"/"+fixed, "/"), below})
	}
	return p
}

// SplitFixed cuts a pattern before its first name that holds a wildcard or a choice.
func SplitFixed(pattern string) (fixed, below string) {
	wild := strings.IndexAny(pattern, "*?[{")
	if wild < 0 {
		return pattern, ""
	}
	slash := strings.LastIndexByte(pattern[:wild], '/')
	return pattern[:max(slash, 0)], pattern[slash+1:]
}

// Starts lists the fixed paths at which the pattern may begin, for whoever can look up their links.
func (p Pattern) Starts() (paths []string) {
	for _, s := range p.starts {
		paths = append(paths, s.path)
	}
	return paths
}

// fromStarts tries the pattern as an absolute one, from wherever a link leads a start and, with asWritten, from the start itself.
// It is for what refuses.
func (p Pattern) fromStarts(m *Machine, clean string, asWritten bool, try func(pattern, name string) bool) bool {
	for _, s := range p.starts {
		names := m.Names(s.path)
		// A project's own pattern is aimed at another workspace only if that is a worktree or a folder of a repository.
		if !asWritten || p.base != "" && s.path[0] == '.' && m.Project == m.Workspace {
			names = names[1:]
		}
		for _, name := range names {
			pattern := strings.TrimSuffix(asPattern(strings.TrimSuffix(name, "/"))+"/"+s.below, "/")
			if IsAbs(name) && m.spellings(clean, func(abs string) bool { return try(fold(pattern), abs) }) {
				return true
			}
		}
	}
	return false
}

// asPattern spells a path as a pattern that matches it.
var asPattern = strings.NewReplacer("[", "?", "]", "?", "{", "?", "}", "?").Replace
