package agents

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/doctor"
)

var codex = &Agent{
	Name: "codex", Title: "Codex",
	ToDo: "Open Codex, type /hooks and trust the elfbot hooks. Until you do, Codex skips them without a warning, and it does so again after each change.",
	events: []*event{
		{name: "PreToolUse", kind: beforeTool, answer: answerCodexTool, rewrites: true},
		{name: "PermissionRequest", kind: dialog, answer: answerDialog},
		{name: "UserPromptSubmit", kind: instruction},
		{name: "Stop", kind: turnEnd},
		{name: "SessionEnd", kind: sessionEnd},
	},
	settings: settingsFormat{
		dir: ".codex", file: "hooks.json", dirVariable: "CODEX_HOME",
		timeoutUnit: time.Second, failClosed: failClosed{OnFailure: "block"},
	},
	deadline: 330 * time.Second,
	bookkeeping: `update_plan request_user_input_async tool_search list_agent_models
		collaborationwait_agent collaborationlist_agents clocksleep`,
	questionTool: "request_user_input",
	ruleAsks:     codexRuleAsks,
	translate:    translateCodex,
	sandbox:      codexSandbox,
	check:        checkCodexTrust,
}

func translateCodex(p payload, r *call.Request) {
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
func answerCodexTool(v verdict) reply {
	if v.outcome != denied && v.input == nil {
		return emptyReply
	}
	return answerClaudeTool(v)
}

// codexRuleAsks knows an escalation by its description. Any other dialog may come from a rule, if the user has one that prompts.
func codexRuleAsks(a *Agent, r call.Request) bool {
	if r.Command() == "" || r.Input.Text("description") != "" {
		return false
	}
	return slices.ContainsFunc(codexLayers(a.userDir(), r.Workspace), func(layer string) bool {
		return slices.ContainsFunc(append(filesMatching(layer, "rules/*.rules"), filepath.Join(layer, "requirements.toml")), func(path string) bool {
			rules, _ := os.ReadFile(path)
			return strings.Contains(string(rules), "prompt")
		})
	})
}

// checkCodexTrust goes by the files' times, since trusting writes config.toml and Codex does not document the hash in it.
func checkCodexTrust(userSettings string) []doctor.Finding {
	path := filepath.Join(filepath.Dir(userSettings), "config.toml")
	config, _ := os.ReadFile(path)
	what := "no hook seems to be trusted yet"
	if strings.Contains(string(config), "trusted_hash") {
		// Installing writes both files at once.
		if changed(path).Sub(changed(userSettings)) > time.Second {
			return nil
		}
		what = "the hooks have changed since they were trusted"
	}
	return []doctor.Finding{{Level: doctor.Warn, What: what + ", and Codex silently skips untrusted hooks", Fix: "open Codex and type /hooks"}}
}

// changed is when a file was last written; the zero time if it is missing.
func changed(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
