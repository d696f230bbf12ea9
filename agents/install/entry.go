package install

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

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/hook"
	"github.com/elfbot/elfbot/call"
)

// margin is how much longer than the hook's deadline the agent waits, which leaves time to withdraw and answer.
const margin = 30 * time.Second

// Setup is what an installed hook is run with. It holds no token, because agents show the command to the model.
type Setup struct {
	Program  string        // empty means this binary
	Deadline time.Duration // zero outlasts the longest that a request can wait
	Options  connection.Options
	Hook     hook.Options
	// Config names the elfbot.yaml from which the sandbox's profile is made. Empty means the usual one.
	Config string
	// LocalPorts opens them even if elfbot.yaml does not yet. OS is the system that the profile is for; empty means this one.
	LocalPorts bool
	OS         string

	keepFound bool // the profile lists what the last search found
}

// entry is one hook in an agent's settings.
type entry struct {
	Type    string `json:"type,omitempty"`
	Command string `json:"command"`
	Timeout int64  `json:"timeout"`
	agents.FailClosed
}

// newEntry makes the entry for one event.
func (a Installer) newEntry(on *agents.Event, s Setup) (entry, error) {
	if s.Deadline < time.Second {
		return entry{}, errors.New("the deadline must be at least 1s")
	}
	probe := call.Request{Tool: "Notify", Input: call.Input{}, Requester: call.Person(s.Options.Requester), Chat: s.Options.Chat, Mode: call.Mode(s.Options.Mode)}
	if err := probe.Clean(); err != nil {
		return entry{}, err
	}
	args := []string{filepath.ToSlash(s.Program), "hook", a.Name}
	flags := []string{"--data", filepath.ToSlash(s.Options.Data)}
	// After a call and at a turn's end, the hook may wait for a person's answer about a loss, or for the next instruction.
	turnEnds := on.Kind == agents.TurnEnd
	waits := on.Answer != nil || !s.Hook.NoUndo && (on.Kind == agents.AfterTool || turnEnds) || turnEnds && a.CanWait != nil
	if waits {
		flags = append(flags, "--deadline", fmt.Sprintf("%.0fs", s.Deadline.Seconds()), "--mode", string(probe.Mode))
	}
	flags = append(flags, "--requester", string(probe.Requester), "--chat", probe.Chat)
	for flag := range slices.Chunk(flags, 2) {
		if flag[1] != "" {
			args = append(args, flag...)
		}
	}
	if s.Hook.NoTask {
		args = append(args, "--no-task")
	}
	if s.Hook.NoUndo {
		args = append(args, "--no-undo")
	}
	if s.Hook.Sandbox {
		args = append(args, "--sandbox")
		for _, part := range s.Hook.TrustHook {
			args = append(args, "--trust-hook="+part)
		}
	}
	command, err := agents.CommandLine(args)
	if err != nil {
		return entry{}, err
	}
	// On Windows only Claude Code is sure to use a POSIX shell, and the others' shells quote differently.
	posix := runtime.GOOS != "windows" || a.Settings.PosixOnWindows
	if !posix && command != strings.Join(args, " ") {
		return entry{}, errors.New("on Windows the hook's paths must need no quoting; put elfbot on the PATH and add --program elfbot")
	}
	timeout := connection.NoticeLimit + time.Second
	if waits {
		timeout = s.Deadline.Round(time.Second) + margin
	} else if on.Kind == agents.Instruction && !s.Hook.NoUndo || s.Hook.Sandbox && (on.Kind == agents.SessionStart || on.Kind == agents.AfterTool) {
		timeout = margin // it may take a checkpoint, or search for secrets
	}
	e := entry{Command: command, Timeout: int64(timeout / a.Settings.TimeoutUnit)}
	if !a.Settings.Flat {
		e.Type = "command"
	}
	if on.Answer == nil {
		return e, nil
	}
	if posix {
		e.Command += agents.Fallback
	}
	// Without the braces, a here-document after the command would go to the fallback.
	if posix && a.Settings.HereDocument {
		e.Command = "{ " + e.Command + "; }"
	}
	e.FailClosed = a.Settings.FailClosed
	return e, nil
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
