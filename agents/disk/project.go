package disk

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// mostDirs bounds the project's directories that one call is said to reach.
const mostDirs = 64

// findProject finds the repository that the workspace belongs to, and the project's other directories that the call reaches.
func (l *look) findProject(result firewall.Result) {
	m, own := l.Machine, l.repoOf(l.realWorkspace)
	main, ok := strings.CutSuffix(own.Common, "/.git")
	// A worktree's project decides its rules. A folder's matters only to the grants that a prompt may offer.
	mayAsk := call.LookupTool(l.req.Tool).Kind == call.Shell && !result.Confined || l.req.Dialog != "" || call.ToolOf(l.req).Kind == call.Other
	if ok && m.MayBeProject(m.Clean(main)) && (main != own.Root || main != l.realWorkspace && mayAsk) {
		l.disk.Project = main
	}
	reached := append(firewall.Paths(l.Effects), m.Cwd)
	for _, target := range l.req.Links {
		reached = append(reached, m.Clean(target))
	}
	for _, p := range reached {
		if _, inside := m.InProject(p); inside || !place.IsAbs(p) || m.Under(p, l.realWorkspace) || len(l.disk.Dirs) == mostDirs {
			continue
		}
		dir := ""
		if i := slices.IndexFunc(l.options.Added, func(added string) bool { return m.Under(p, m.Clean(m.ExpandHome(added))) }); i >= 0 {
			dir = l.options.Added[i]
		} else if own.Root != "" && l.repoOf(p).Common == own.Common {
			dir = l.repoOf(p).Root
		}
		if added := m.AddDir(dir); added != "" {
			l.disk.Dirs = append(l.disk.Dirs, added)
		}
	}
}

// repoOf finds the checkout that holds a directory, and remembers it for the rest of the look.
func (l *look) repoOf(dir string) repo.Repo {
	found, known := l.repos[dir]
	if known || dir == "" {
		return found
	}
	if found = repo.At(dir); found.Root == "" && parent(dir) != dir {
		found = l.repoOf(parent(dir))
	}
	l.repos[dir] = found
	return found
}
