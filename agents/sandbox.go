package agents

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
)

// SandboxSupport is what each call needs to know of an agent's own sandbox. The last three funcs may be nil.
type SandboxSupport struct {
	// hooks lists the hooks before a tool call that the agent would run, by its own directory and the project's.
	hooks func(dir, workspace string) []hookGroup
	// Leave says how a model asks to leave, and completes "To leave, ...".
	Leave string
	// LeavingFreesAll says that a command that leaves may also read secrets and reach any host. Otherwise it is freed only to write.
	LeavingFreesAll bool
	// EntryFile holds a project's own part of the profile.
	EntryFile string
	// NeedsEntry says what does not work in a project for want of that part; nothing if all does.
	NeedsEntry func(sandbox.Profile, sandbox.Project) string
	// Barred lists the names at a project's root that the profile lets none of the agent's tools write, even after a yes.
	Barred func(sandbox.Profile) []string
	// Prepare readies a project for a command.
	Prepare func(workspace string)
	// StaysInside reports whether a dialog that may be about leaving is more likely about something else.
	StaysInside func(*Agent, call.Request) bool
}

// Kit names the directory of the proof's files. It lies among the agent's hooks, which the firewall keeps its file tools from writing.
func (a *Agent) Kit() sandbox.Kit { return sandbox.Kit(filepath.Join(a.UserDir(), "hooks", "elfbot")) }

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

// RivalHooks lists the other hooks that could rewrite a shell command. Agents run
// hooks side by side and keep the last rewrite to arrive, which would drop the proof.
func (a *Agent) RivalHooks(workspace string, trusted []string) (rivals []string) {
	for _, group := range a.Sandbox.hooks(a.UserDir(), workspace) {
		matcher, err := regexp.Compile(strings.ReplaceAll(group.Matcher, ",", "|"))
		if err == nil && !matcher.MatchString("Bash") && !matcher.MatchString("Monitor") {
			continue
		}
		for _, hook := range group.Hooks {
			name := strings.TrimSpace(hook.Command + " " + hook.URL + " " + hook.Tool)
			isTrusted := slices.ContainsFunc(trusted, func(part string) bool { return part != "" && strings.Contains(name, part) })
			if name != "" && !hook.Async && !isTrusted && a.HookArgs(hook.Command) == nil {
				rivals = append(rivals, name)
			}
		}
	}
	return rivals
}

// readHooks reads those of the files that exist.
func readHooks(paths ...string) (groups []hookGroup) {
	for _, path := range paths {
		text, _ := files.ReadText(path)
		var file hookFile
		_ = json.Unmarshal(text, &file, lenient) // an agent skips what it cannot read, too
		groups = append(groups, file.Hooks.BeforeTool...)
	}
	return groups
}

// lenient reads on past a repeated name or a value of the wrong type.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsonv1.ReportErrorsWithLegacySemantics(true))

// claudeBarred leaves out the names that Claude Code's sandbox keeps read-only by itself. The others need a rule, which also stops approved edits.
func claudeBarred(p sandbox.Profile) []string {
	return slices.DeleteFunc(slices.Clone(p.ReadOnlyInProject), func(name string) bool {
		return slices.Contains([]string{".claude", ".mcp.json", ".vscode", ".idea", ".gitmodules"}, name)
	})
}

const (
	claudeEntryFile = ".claude/settings.local.json"
	inSubfolder     = "git cannot write the repository from this subfolder"
)

func claudeNeedsEntry(_ sandbox.Profile, project sandbox.Project) string {
	if project.Workspace == project.Root || holds(project, claudeEntryFile, `"`+project.SharedGitDir()+`"`) {
		return ""
	}
	return inSubfolder
}

// holds reports whether one of a workspace's files holds a text.
func holds(project sandbox.Project, file, text string) bool {
	return strings.Contains(string(files.Start(filepath.Join(project.Workspace, file), 1<<20)), text)
}
