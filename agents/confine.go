package agents

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/call"
)

// sandboxSupport describes an agent's own sandbox. Only prepare, tidy and staysInside may be nil.
type sandboxSupport struct {
	// file holds the profile, beside the user's settings.
	file string
	// toDo is what the user must know after installing.
	toDo string
	// needs lists the programs without which it cannot start on Linux.
	needs []string
	// portsCount says that listing one port of a host leaves the others shut.
	portsCount bool
	// apply adds a profile to the file's text, and remove takes it out again. The record is theirs to use.
	apply  func(text string, p *sandbox.Profile, r *record) (string, error)
	remove func(text string, r record) (string, error)
	// try runs a command in the sandbox, as start prepares a program, and returns its output.
	try func(ctx context.Context, start func(args ...string) *exec.Cmd, command string) (string, error)

	// hooks lists the hooks before a tool call that the agent would run, by its own directory and the project's.
	hooks func(dir, workspace string) []hookGroup
	// prepare readies a project for a command.
	prepare func(workspace string)
	// tidy clears a project up when a session ends.
	tidy func(workspace string)
	// staysInside reports whether a dialog that may be about leaving is more likely about something else.
	staysInside func(*Agent, call.Request) bool
}

// userDir holds the user's settings.
func (a *Agent) userDir() string {
	path, _ := a.SettingsPath("")
	return filepath.Dir(path)
}

// kit lies among the agent's hooks, which the firewall keeps its file tools from writing.
func (a *Agent) kit() sandbox.Kit { return sandbox.Kit(filepath.Join(a.userDir(), "hooks", "elfbot")) }

// confinement is what must be done about the sandbox if a call is allowed.
type confinement struct {
	input  call.Input // replaces the call's, with the proof in it
	passID string     // of a call that carries the proof, and asks to leave
}

// confine marks a command as inside only where the proof is sure to go with it.
// It leaves the command in the request as the agent wrote it.
func (r *run) confine(request *call.Request) (c confinement) {
	sender, e, p := r.sender, r.event, r.payload
	command := request.Command()
	if !r.Sandbox || sender.sandbox == nil || command == "" {
		return c
	}
	kit := sender.kit()
	if e.kind == dialog {
		if original, id, found := kit.CutProof(command); found {
			request.Input = withCommand(request.Input, original)
			staysInside := sender.sandbox.staysInside
			if request.Leaving() && (staysInside == nil || !staysInside(sender, *request)) {
				return confinement{passID: id}
			}
			// With no pass, it runs confined or not at all, whatever the dialog is about.
			if request.Leaving() {
				request.Dialog = "" // it is the agent's caution about a command that stays inside, which the mode may answer
			}
			request.Sandbox = call.SandboxInside
			return c
		}
	} else if sender.sandbox.prepare != nil {
		sender.sandbox.prepare(request.Workspace)
	}
	if sandbox.AsksOutside(command) {
		request.Sandbox = call.SandboxLeaving
	}
	// In plan mode the agent passes only commands that it knows to be harmless, and it would not know the proof.
	if !e.rewrites || request.Leaving() || p.planning() || call.LookupTool(request.Tool).Name != "Bash" {
		return c
	}
	home, _ := os.UserHomeDir()
	if len(sender.rivalHooks(request.Workspace, r.TrustHook)) == 0 && kit.Prepare(home) == nil {
		request.Sandbox, c.input = call.SandboxInside, withCommand(request.Input, kit.WithProof(command))
	}
	return c
}

func withCommand(input call.Input, command string) call.Input {
	input = maps.Clone(input)
	maps.Copy(input, call.TextInput("command", command))
	return input
}

// hookFile is any file of hooks, elfbot's or not.
type hookFile struct {
	Hooks struct {
		BeforeTool []hookGroup `json:"PreToolUse" toml:"PreToolUse"`
	} `json:"hooks" toml:"hooks"`
}

type hookGroup struct {
	Matcher string `json:"matcher"`
	Hooks   []struct {
		Type    string `json:"type"`
		Command string `json:"command"`
		URL     string `json:"url"`
		Tool    string `json:"tool"`
		Async   bool   `json:"async"`
	} `json:"hooks"`
}

// rivalHooks lists the other hooks that could rewrite a shell command. Agents run
// hooks side by side and keep the last rewrite to arrive, which would drop the proof.
func (a *Agent) rivalHooks(workspace string, trusted []string) (rivals []string) {
	for _, group := range a.sandbox.hooks(a.userDir(), workspace) {
		matcher, err := regexp.Compile(strings.ReplaceAll(group.Matcher, ",", "|"))
		if err == nil && !matcher.MatchString("Bash") && !matcher.MatchString("Monitor") {
			continue
		}
		for _, hook := range group.Hooks {
			name := strings.TrimSpace(hook.Command + " " + hook.URL + " " + hook.Tool)
			isTrusted := slices.ContainsFunc(trusted, func(part string) bool { return part != "" && strings.Contains(name, part) })
			if name != "" && !hook.Async && !isTrusted && a.hookArgs(hook.Command) == nil {
				rivals = append(rivals, name)
			}
		}
	}
	return rivals
}

// readHooks reads those of the files that exist.
func readHooks(paths ...string) (groups []hookGroup) {
	for _, path := range paths {
		text, _ := readFileText(path)
		var file hookFile
		_ = json.Unmarshal(text, &file, lenient) // an agent skips what it cannot read, too
		groups = append(groups, file.Hooks.BeforeTool...)
	}
	return groups
}

// filesMatching is filepath.Glob for a directory whose own name may hold wildcards.
func filesMatching(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// lenient reads on past a repeated name or a value of the wrong type.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsonv1.ReportErrorsWithLegacySemantics(true))
