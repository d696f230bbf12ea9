package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/call"
)

// Fallback ends a hook's command. It makes a missing or killed hook block the call in every agent.
const Fallback = ` || { echo 'elfbot could not check this call; run: elfbot doctor' >&2; exit 2; }`

// CommandLine writes arguments as the POSIX shell command that would run them.
func CommandLine(args []string) (string, error) {
	words := slices.Clone(args)
	for i, arg := range args {
		// After the program, = and shell keywords mean nothing, and read better bare.
		if i > 0 && arg != "" && strings.Trim(call.Fold(arg), "abcdefghijklmnopqrstuvwxyz0123456789_-=./:,@%+") == "" {
			continue
		}
		quoted, err := syntax.Quote(arg, syntax.LangBash)
		if err != nil {
			return "", err
		}
		words[i] = quoted
	}
	return strings.Join(words, " "), nil
}

// HookArgs returns the arguments of a command that does nothing but run this agent's elfbot hook, and otherwise nil.
func (a *Agent) HookArgs(command string) []string {
	command, _ = a.cutGuard(command)
	if inner, braced := strings.CutPrefix(command, "{ "); braced {
		command = strings.TrimSuffix(inner, "; }")
	}
	first, ours := strings.CutSuffix(command, Fallback)
	if !ours {
		first, _, _ = strings.Cut(command, " || ")
	}
	args, err := shell.Fields(first, nil)
	if err != nil || len(args) < 3 || args[1] != "hook" || !strings.EqualFold(args[2], a.Name) {
		return nil
	}
	if !strings.Contains(filepath.Base(args[0]), "elfbot") && !ours && args[0] != ownPath() {
		return nil
	}
	return args
}

func ownPath() string {
	self, _ := os.Executable()
	return filepath.ToSlash(self)
}

// DialogsDir lies among the user's settings. Entries that an earlier elfbot installed
// start the hook after a call only while it exists.
const DialogsDir = "hooks/elfbot-dialogs"

// cutGuard takes the test for [DialogsDir] off the start of such an entry's command.
func (a *Agent) cutGuard(command string) (rest string, guarded bool) {
	return strings.CutPrefix(command, fmt.Sprintf(`[ -d "${%s:-$HOME/%s}/%s" ] || exec cat >/dev/null; `, a.Settings.DirVariable, a.Settings.dir, DialogsDir))
}
