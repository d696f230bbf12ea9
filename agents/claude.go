package agents

import (
	"time"

	"github.com/elfbot/elfbot/call"
)

var claude = &Agent{
	Name: "claude", Title: "Claude Code", ToDo: "Restart any running Claude Code session.",
	events: []event{
		{name: "PreToolUse", kind: beforeTool, answer: answerClaudeTool, rewrites: true},
		{name: "PreSkillShellCommand", kind: beforeTool, answer: answerClaudeSkill},
		{name: "PermissionRequest", kind: dialog, answer: answerClaudeDialog},
		{name: "DirectoryAdded", kind: directoryAdded},
		{name: "SessionEnd", kind: sessionEnd},
	},
	settings: settingsFormat{
		dir: ".claude", file: "settings.json", localFile: "settings.local.json", dirVariable: "CLAUDE_CONFIG_DIR",
		timeoutUnit: time.Second, failClosed: failClosed{OnFailure: "block"}, posixOnWindows: true,
		hereDocument: true, // Cursor runs these entries too
		addedDirs:    []string{"permissions", "additionalDirectories"},
		switchesOff:  func(f *settingsFile) bool { return f.root.Get("disableAllHooks").Scalar() == "true" },
	},
	deadline:     330 * time.Second,
	rootVariable: "CLAUDE_PROJECT_DIR",
	bookkeeping: `TodoWrite TodoRead TaskCreate TaskUpdate TaskList TaskGet TaskOutput TaskStop BashOutput KillShell
		AskUserQuestion EnterPlanMode ExitPlanMode ToolSearch ListAgents ReportFindings StructuredOutput
		CronList ScheduleWakeup WaitForMcpServers ReadNotifications SubagentHandback`,
	translate: translateClaude,
	sandbox:   claudeSandbox,
}

func translateClaude(_ payload, r *call.Request) {
	if r.Tool == "Monitor" && r.Input.Text("command") != "" {
		r.Tool = "Bash"
	}
	// allowed_domains opens more hosts to one command.
	if asksFor(*r, "dangerouslyDisableSandbox") || asksFor(*r, "allowed_domains") {
		r.Sandbox = call.SandboxLeaving
	}
}

// claudeReply is Claude Code's answer to any event. Codex reads the same shape.
type claudeReply struct {
	Event      string        `json:"hookEventName"`
	Permission call.Outcome  `json:"permissionDecision,omitempty"`
	Reason     string        `json:"permissionDecisionReason,omitempty"`
	Input      call.Input    `json:"updatedInput,omitzero"`
	Dialog     *dialogAnswer `json:"decision,omitempty"`
}

type dialogAnswer struct {
	Behavior call.Outcome `json:"behavior"`
	Message  string       `json:"message,omitempty"`
}

func (r claudeReply) reply() reply {
	return encode(struct {
		Output claudeReply `json:"hookSpecificOutput"`
	}{r})
}

func answerClaudeTool(v verdict) reply {
	if v.outcome == noOpinion {
		return emptyReply
	}
	return claudeReply{Event: "PreToolUse", Permission: v.allowOrDeny(), Reason: v.reason, Input: v.input}.reply()
}

// answerClaudeSkill only ever denies, because an allow means nothing there.
func answerClaudeSkill(v verdict) reply {
	if v.outcome != denied {
		return emptyReply
	}
	return claudeReply{Event: "PreSkillShellCommand", Permission: call.Deny, Reason: v.reason}.reply()
}

// answerClaudeDialog leaves a dialog open unless a person approved this very call, or it
// may leave the sandbox: the user's own ask rules lead here, and are meant to reach a person.
func answerClaudeDialog(v verdict) reply {
	return answerDialog(v, v.by == call.ByHuman || v.sandbox == call.SandboxLeaving)
}

func answerDialog(v verdict, mayAllow bool) reply {
	switch {
	case v.outcome == denied:
		return claudeReply{Event: "PermissionRequest", Dialog: &dialogAnswer{call.Deny, v.reason}}.reply()
	case v.outcome == allowed && mayAllow:
		return claudeReply{Event: "PermissionRequest", Dialog: &dialogAnswer{Behavior: call.Allow}}.reply()
	}
	return emptyReply
}
