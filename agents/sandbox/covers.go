package sandbox

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// Covers returns a test of whether a sandbox may cover a path of a project's with a mount, to hide it or to
// keep it from being written. Deny is the user's list. It errs towards yes, since an agent may start in any folder.
func Covers(home, root string, deny []string) func(path string) bool {
	m, denied := place.NewMachine(root, "", home, false), parsePatterns(deny, home)
	anywhere := slices.Concat(denied.names, denied.fromRoot)
	for i, pattern := range anywhere {
		anywhere[i] = "**/" + pattern
	}
	return func(path string) bool {
		names := strings.Split(strings.TrimPrefix(path, root), "/")
		if i := slices.Index(names, ".git"); i >= 0 {
			// A mount over a whole folder stays, whatever happens in it.
			last := names[len(names)-1]
			return slices.Contains(GitRuns, last) || last == "alternates" || last == ".git"
		}
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(SelfRun, name) }) ||
			denied.match(path) || matchAny(anywhere, strings.TrimPrefix(path, "/")) ||
			firewall.Protection(m, effect.Read, m.Clean(path)) != firewall.Pass || firewall.Protection(m, effect.Write, m.Clean(path)) == firewall.Block
	}
}
