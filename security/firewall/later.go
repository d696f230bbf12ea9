package firewall

import (
	"slices"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// laterRules name the classes of file that a shell, git, an editor, an agent or CI runs or obeys.
var laterRules = []string{"startup-file", ruleAgent, "git-internals", "editor-settings", "runs-later"}

// RunsLater reports whether a clean path is protected because another program runs it later.
func RunsLater(m *place.Machine, clean string) (later bool) {
	a, p := effect.Access{Op: effect.Write, Path: clean}, locate(m, clean, nil)
	protectedPaths().each(p, func(e *entry, r reach) {
		later = later || r == hits && slices.Contains(laterRules, e.rule) && !ignoreList(nil, contact{Access: a, at: p})
	})
	return later
}
