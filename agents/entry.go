package agents

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/call"
)

const (
	// margin is how much longer than the hook's deadline the agent waits, which leaves time to withdraw and answer.
	margin = 30 * time.Second
	// fallback makes a missing or killed hook block in every agent.
	fallback = ` || { echo 'elfbot could not check this call; run: elfbot doctor' >&2; exit 2; }`
)

// Setup is what an installed hook is run with. It holds no token, because agents show the command to the model.
type Setup struct {
	Program  string        // empty means this binary
	Deadline time.Duration // zero outlasts the longest that a request can wait
	Options  Options
	HookOptions
	// Config names the elfbot.yaml from which the sandbox's profile is made. Empty means the usual one.
	Config string
}

// entry is one hook in an agent's settings.
type entry struct {
	Type    string `json:"type,omitempty"`
	Command string `json:"command"`
	Timeout int64  `json:"timeout"`
	failClosed
}

type failClosed struct {
	OnFailure  string `json:"onFailure,omitempty"`
	FailClosed bool   `json:"failClosed,omitzero"`
}

func (a *Agent) entry(on *event, s Setup) (entry, error) {
	if s.Deadline < time.Second {
		return entry{}, errors.New("the deadline must be at least 1s")
	}
	probe := call.Request{Tool: "Notify", Input: call.Input{}, Requester: call.Person(s.Options.Requester), Chat: s.Options.Chat, Mode: call.Mode(s.Options.Mode)}
	if err := probe.Clean(); err != nil {
		return entry{}, err
	}
	args := []string{filepath.ToSlash(s.Program), "hook", a.Name}
	flags := []string{"--data", filepath.ToSlash(s.Options.Data)}
	if on.answer != nil {
		flags = append(flags, "--deadline", fmt.Sprintf("%.0fs", s.Deadline.Seconds()), "--mode", string(probe.Mode))
	}
	flags = append(flags, "--requester", string(probe.Requester), "--chat", probe.Chat)
	for flag := range slices.Chunk(flags, 2) {
		if flag[1] != "" {
			args = append(args, flag...)
		}
	}
	if s.NoTask {
		args = append(args, "--no-task")
	}
	if s.Sandbox {
		args = append(args, "--sandbox")
		for _, part := range s.TrustHook {
			args = append(args, "--trust-hook="+part)
		}
	}
	command, err := CommandLine(args)
	if err != nil {
		return entry{}, err
	}
	// On Windows only Claude Code is sure to use a POSIX shell, and the others' shells quote differently.
	posix := runtime.GOOS != "windows" || a.settings.posixOnWindows
	if !posix && command != strings.Join(args, " ") {
		return entry{}, errors.New("on Windows the hook's paths must need no quoting; put elfbot on the PATH and add --program elfbot")
	}
	e := entry{Command: command, Timeout: int64((noticeLimit + time.Second) / a.settings.timeoutUnit)}
	if !a.settings.flat {
		e.Type = "command"
	}
	if on.kind == afterTool && posix {
		e.Command = a.onlyAfterDialogs() + e.Command
	}
	if on.answer == nil {
		return e, nil
	}
	if posix {
		e.Command += fallback
	}
	// Without the braces, a here-document after the command would go to the fallback.
	if posix && a.settings.hereDocument {
		e.Command = "{ " + e.Command + "; }"
	}
	e.failClosed = a.settings.failClosed
	e.Timeout = int64((s.Deadline.Round(time.Second) + margin) / a.settings.timeoutUnit)
	return e, nil
}

// onlyAfterDialogs starts the entry that follows every tool call. It spares starting elfbot unless a dialog is open.
func (a *Agent) onlyAfterDialogs() string {
	return fmt.Sprintf(`[ -d "${%s:-$HOME/%s}/%s" ] || exec cat >/dev/null; `, a.settings.dirVariable, a.settings.dir, openDialogs)
}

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

// hookArgs returns the arguments of a command that does nothing but run this agent's elfbot hook, and otherwise nil.
func (a *Agent) hookArgs(command string) []string {
	command = strings.TrimPrefix(command, a.onlyAfterDialogs())
	if inner, braced := strings.CutPrefix(command, "{ "); braced {
		command = strings.TrimSuffix(inner, "; }")
	}
	first, ours := strings.CutSuffix(command, fallback)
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

// Program is the path by which hooks should run this binary. It prefers the
// name on the PATH, then the one that it was started by: a link outlives an upgrade that moves the file.
func Program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if strings.Contains(filepath.ToSlash(self), "/go-build") {
		return "", errors.New("`go run` makes a temporary binary, which a hook would soon lose; run `go install ./cmd/elfbot` and use that one")
	}
	for _, name := range []string{"elfbot", os.Args[0]} {
		path, err := exec.LookPath(name)
		if err == nil && sameFile(path, self) {
			return filepath.Abs(path)
		}
	}
	return self, nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func flagValue(args []string, flag string) string { return cmp.Or(flagValues(args, flag)...) }

func flagValues(args []string, flag string) (values []string) {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			values = append(values, value)
		} else if arg == flag && i+1 < len(args) {
			values = append(values, args[i+1])
		}
	}
	return values
}
