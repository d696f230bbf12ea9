package agents

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
)

var codex = &Agent{
	Name: "codex", Title: "Codex",
	ToDo: "Open Codex, type /hooks and trust the elfbot hooks. Until you do, Codex skips them without a warning, and it does so again after each change.",
	Events: []*Event{
		{Name: "PreToolUse", Kind: BeforeTool, Answer: answerCodexTool, Rewrites: true, Tells: true},
		{Name: "PermissionRequest", Kind: Dialog, Answer: answerDialog},
		{Name: "PostToolUse", Kind: AfterTool, Tell: addContext},
		{Name: "UserPromptSubmit", Kind: Instruction},
		{Name: "Stop", Kind: TurnEnd, Tell: keepGoing},
		{Name: "Interrupt", Kind: Interruption},
		{Name: "SessionStart", Kind: SessionStart, Tell: addContext},
		{Name: "SessionEnd", Kind: SessionEnd},
	},
	Settings: SettingsFormat{
		dir: ".codex", file: "hooks.json", DirVariable: "CODEX_HOME",
		TimeoutUnit: time.Second, FailClosed: FailClosed{OnFailure: "block"},
	},
	Deadline: 330 * time.Second,
	bookkeeping: `update_plan request_user_input_async tool_search list_agent_models
		collaborationwait_agent collaborationlist_agents clocksleep`,
	questionTool: "request_user_input",
	RuleAsks:     codexRuleAsks,
	Yields:       true,
	CanWait:      codexCanWait,
	LookUpResult: codexResult,
	translate:    translateCodex,
	Sandbox: &SandboxSupport{
		Leave: "send the command with sandbox_permissions set to require_escalated", EntryFile: codexEntryFile, NeedsEntry: codexNeedsEntry,
		hooks: codexHooks, Prepare: prepareCodexProject, StaysInside: codexAsksAboutRemoving,
	},
}

func translateCodex(p Payload, r *call.Request) {
	if r.Tool == "view_image" {
		r.Tool = "Read"
	}
	// Codex hides an escalation from PreToolUse, and its dialog does not say what a yes
	// would lift. So every dialog counts as leaving, but for MCP tools, which were never inside.
	inDialog := p.Event == "PermissionRequest" && !strings.HasPrefix(r.Tool, "mcp__")
	if inDialog || r.Tool == "request_permissions" {
		r.Sandbox = call.SandboxLeaving
	}
}

// answerCodexTool says allow only beside a new input. Codex counts any other allow as a failed hook.
func answerCodexTool(v Answer) Reply {
	if v.Outcome != Denied && v.Input == nil {
		return addContext("PreToolUse", v.News)
	}
	return answerClaudeTool(v)
}

// codexRuleAsks knows an escalation by its description. Any other dialog may come from a rule, if the user has one that prompts.
func codexRuleAsks(a *Agent, r call.Request) bool {
	if r.Command() == "" || r.Input.Text("description") != "" {
		return false
	}
	return slices.ContainsFunc(codexLayers(a.UserDir(), r.Workspace), func(layer string) bool {
		return slices.ContainsFunc(append(files.Matching(layer, "rules/*.rules"), filepath.Join(layer, "requirements.toml")), func(path string) bool {
			rules, _ := os.ReadFile(path)
			return strings.Contains(string(rules), "prompt")
		})
	})
}
