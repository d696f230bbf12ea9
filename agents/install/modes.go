package install

import (
	"fmt"
	"strings"

	"github.com/elfbot/elfbot/call"
)

var spared = map[call.Mode]string{
	call.ModePlan:        "refuses all but reading",
	call.ModeDefault:     "asks about every edit and command",
	call.ModeAcceptEdits: "spares you edits in the project",
	call.ModeWorkspace:   "also spares you commands that only read and write its files (ls, grep, sed, git status)",
	call.ModeSandboxed:   "also spares you every unflagged command that runs in the agent's sandbox (install --sandbox)",
	call.ModeRiskyOnly:   "also spares you unflagged commands outside a sandbox, unless they act on another machine",
	call.ModeBypass:      "never asks; only the firewall's blocks remain",
}

// DescribeModes lists what each mode would spare a person, and marks the current one, which may be empty.
func DescribeModes(current call.Mode) string {
	var out strings.Builder
	for _, mode := range call.Modes {
		mark := " "
		if mode == current {
			mark = "*"
		}
		fmt.Fprintf(&out, "%s %-18s %s\n", mark, mode, spared[mode])
	}
	return out.String()
}
