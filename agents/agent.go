// Package agents is elfbot's side on the agent's machine: it finds the
// server, speaks each coding agent's hook format, and installs the hooks.
package agents

import (
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
)

// Agent is one coding agent's hook contract.
type Agent struct {
	Name  string // as typed on the command line
	Title string
	// ToDo is what the user must still do after installing; may be empty.
	ToDo string

	// events maps each event that the hook answers to its kind; install lists those that are installed.
	events  map[string]eventKind
	install []string
	answer  func(eventKind, verdict) reply
	// bookkeeping lists the tools that touch nothing but the agent's own state.
	bookkeeping string
	// rootVariable names the project's root in the hook's environment.
	rootVariable string
	// deadline is for a hook that was given none, and is under the agent's default timeout.
	deadline time.Duration

	dir, file   string        // of the settings, below the home or the project
	dirVariable string        // moves the user's settings
	timeoutUnit time.Duration // of an entry's timeout
	failClosed  string        // the entry's member that blocks when the hook fails
	flat        bool          // entries are not grouped under matchers
	comments    bool          // the settings may hold comments
}

type eventKind int

const (
	beforeTool eventKind = iota + 1
	// ownPrompt is where the agent would ask at its terminal, after beforeTool let the call pass.
	ownPrompt
	sessionEnd
)

var (
	claude = &Agent{
		Name: "claude", Title: "Claude Code", ToDo: "Restart any running Claude Code session.",
		events:  map[string]eventKind{"PreToolUse": beforeTool, "PermissionRequest": ownPrompt, "SessionEnd": sessionEnd},
		install: []string{"PreToolUse", "SessionEnd"}, answer: answerClaude,
		bookkeeping: "TodoWrite TodoRead TaskCreate TaskUpdate TaskList TaskGet TaskOutput BashOutput AskUserQuestion " +
			"EnterPlanMode ExitPlanMode ToolSearch ListAgents ReportFindings StructuredOutput",
		rootVariable: "CLAUDE_PROJECT_DIR", deadline: 330 * time.Second,
		dir: ".claude", file: "settings.json", dirVariable: "CLAUDE_CONFIG_DIR", timeoutUnit: time.Second, failClosed: "onFailure",
	}
	codex = &Agent{
		Name: "codex", Title: "Codex",
		ToDo:    "Open Codex, type /hooks and trust the elfbot hooks. Until you do, Codex skips them without a warning, and it does so again after each change.",
		events:  claude.events,
		install: []string{"PreToolUse", "PermissionRequest", "SessionEnd"}, answer: answerCodex,
		bookkeeping: "update_plan request_user_input tool_search list_agent_models", deadline: 330 * time.Second,
		dir: ".codex", file: "hooks.json", dirVariable: "CODEX_HOME", timeoutUnit: time.Second, failClosed: "onFailure",
	}
	gemini = &Agent{
		Name: "gemini", Title: "Gemini CLI",
		ToDo:    "Trust the project's folder in Gemini CLI. No hook can skip its own confirmation, so run it unattended with --approval-mode yolo.",
		events:  map[string]eventKind{"BeforeTool": beforeTool, "SessionEnd": sessionEnd},
		install: []string{"BeforeTool", "SessionEnd"}, answer: answerGemini,
		bookkeeping: "write_todos ask_user enter_plan_mode exit_plan_mode update_topic complete_task get_internal_docs " +
			"list_background_processes read_background_output tracker_create_task tracker_update_task tracker_get_task " +
			"tracker_list_tasks tracker_add_dependency tracker_visualize",
		rootVariable: "GEMINI_PROJECT_DIR", deadline: 50 * time.Second,
		dir: ".gemini", file: "settings.json", timeoutUnit: time.Millisecond, comments: true,
	}
	cursor = &Agent{
		Name: "cursor", Title: "Cursor",
		ToDo: "Restart Cursor, and check that a command is put to you: this hook follows Cursor's documentation and has not been run against it.",
		events: map[string]eventKind{"preToolUse": beforeTool, "beforeShellExecution": beforeTool, "beforeReadFile": beforeTool,
			"beforeMCPExecution": beforeTool, "sessionEnd": sessionEnd},
		install: []string{"preToolUse", "sessionEnd"}, answer: answerCursor,
		bookkeeping: "TodoWrite AskQuestion CreatePlan", rootVariable: "CURSOR_PROJECT_DIR", deadline: 50 * time.Second,
		dir: ".cursor", file: "hooks.json", timeoutUnit: time.Second, failClosed: "failClosed", flat: true,
	}

	all = []*Agent{claude, codex, gemini, cursor}
)

// Lookup finds an agent by its name, in any letter case.
func Lookup(name string) (*Agent, error) {
	names := make([]string, len(all))
	for i, a := range all {
		names[i] = a.Name
	}
	name, err := call.OneOf(name, names...)
	if err != nil {
		return nil, err
	}
	return all[slices.Index(names, name)], nil
}

func (a *Agent) isBookkeeping(tool string) bool {
	return slices.Contains(strings.Fields(a.bookkeeping), tool)
}
