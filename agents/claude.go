package agents

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
)

var claude = &Agent{
	Name: "claude", Title: "Claude Code", ToDo: "Restart any running Claude Code session.",
	events: []*event{
		{name: "PreToolUse", kind: beforeTool, answer: answerClaudeTool, rewrites: true, asks: true},
		{name: "PreSkillShellCommand", kind: beforeTool, answer: answerClaudeSkill},
		{name: "PermissionRequest", kind: dialog, answer: answerDialog},
		{name: "PostToolUse", kind: afterTool},
		{name: "PostToolUseFailure", kind: afterTool},
		{name: "UserPromptSubmit", kind: instruction},
		{name: "Notification", kind: notification},
		{name: "Stop", kind: turnEnd},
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
		EnterPlanMode ExitPlanMode ToolSearch ListAgents ReportFindings StructuredOutput
		CronList ScheduleWakeup WaitForMcpServers ReadNotifications SubagentHandback`,
	questionTool: "AskUserQuestion", planTool: "ExitPlanMode", answersInDialog: true,
	ruleAsks: claudeRuleAsks,
	attended: func(p payload) bool {
		return env("CLAUDE_CODE_SESSION_ATTENDED") == "1" && (p.Event == "PermissionRequest" || p.Mode != "dontAsk" && !p.planning())
	},
	waitsAtKeyboard: func(p payload) bool {
		return strings.HasPrefix(p.NotificationType, "elicitation") && strings.HasSuffix(p.NotificationType, "dialog")
	},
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

func claudeRuleAsks(a *Agent, r call.Request) bool {
	for _, path := range append(a.settingsPaths(r.Workspace), claudeManagedSettings()...) {
		f, err := a.readSettings(path)
		if err != nil {
			continue
		}
		for _, rule := range f.root.At("permissions", "ask").Items() {
			if claudeRuleMayMatch(rule.Scalar(), r) {
				return true
			}
		}
	}
	return false
}

// claudeRuleMayMatch errs towards yes: the plain words of a rule need only appear somewhere in the call.
func claudeRuleMayMatch(rule string, r call.Request) bool {
	family := func(name string) string {
		switch tool := call.LookupTool(name); tool.Kind {
		case call.EditFile:
			return "Edit"
		case call.ReadFile, call.Search, call.ListDir:
			return "Read"
		default:
			return tool.Name
		}
	}
	name, pattern, _ := strings.Cut(strings.TrimSuffix(rule, ")"), "(")
	if !strings.HasPrefix(family(r.Tool), strings.TrimSuffix(family(name), "*")) {
		return false
	}
	subject := strings.ToLower(strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(r.Subject()))
	words := strings.FieldsFunc(strings.ToLower(strings.TrimPrefix(pattern, "domain:")), func(c rune) bool { return strings.ContainsRune(`*?:~/. "'\`, c) })
	return strings.ContainsAny(pattern, "[{") || !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(subject, word) })
}

func claudeManagedSettings() (paths []string) {
	for _, dir := range []string{"/etc/claude-code", "/Library/Application Support/ClaudeCode"} {
		paths = append(append(paths, filepath.Join(dir, "managed-settings.json")), filesMatching(dir, "managed-settings.d/*.json")...)
	}
	return paths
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
	Input    call.Input   `json:"updatedInput,omitzero"`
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
	permission := v.allowOrDeny()
	if v.outcome == atKeyboard {
		permission = "ask"
	}
	return claudeReply{Event: "PreToolUse", Permission: permission, Reason: v.reason, Input: v.input}.reply()
}

// answerClaudeSkill only ever denies, because an allow means nothing there.
func answerClaudeSkill(v verdict) reply {
	if v.outcome != denied {
		return emptyReply
	}
	return claudeReply{Event: "PreSkillShellCommand", Permission: call.Deny, Reason: v.reason}.reply()
}

func answerDialog(v verdict) reply {
	if v.outcome == noOpinion {
		return emptyReply
	}
	return claudeReply{Event: "PermissionRequest", Dialog: &dialogAnswer{v.allowOrDeny(), v.denial(), v.input}}.reply()
}
