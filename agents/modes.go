package agents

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
	call.ModeRiskyOnly:   "also spares you every command that the firewall does not flag",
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
