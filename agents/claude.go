package agents

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
)

var claude = &Agent{
	Name: "claude", Title: "Claude Code", ToDo: "Restart any running Claude Code session.",
	Events: []*Event{
		{Name: "PreToolUse", Kind: BeforeTool, Answer: answerClaudeTool, Rewrites: true, Asks: true, Tells: true},
		{Name: "PreSkillShellCommand", Kind: BeforeTool, Answer: answerClaudeSkill},
		{Name: "PermissionRequest", Kind: Dialog, Answer: answerDialog},
		{Name: "PostToolUse", Kind: AfterTool, Tell: addContext},
		{Name: "PostToolUseFailure", Kind: AfterTool, Tell: addContext},
		{Name: "UserPromptSubmit", Kind: Instruction, Tell: addContext},
		{Name: "Notification", Kind: Notification},
		{Name: "Stop", Kind: TurnEnd, Tell: keepGoing},
		{Name: "StopFailure", Kind: TurnFailure},
		{Name: "DirectoryAdded", Kind: DirectoryAdded},
		{Name: "SessionStart", Kind: SessionStart, Tell: addContext},
		{Name: "SessionEnd", Kind: SessionEnd},
	},
	Settings: SettingsFormat{
		dir: ".claude", file: "settings.json", localFile: "settings.local.json", DirVariable: "CLAUDE_CONFIG_DIR",
		TimeoutUnit: time.Second, FailClosed: FailClosed{OnFailure: "block"}, PosixOnWindows: true,
		HereDocument: true, // Cursor runs these entries too
		extraDirs:    []string{"permissions", "additionalDirectories"},
		SwitchesOff:  func(f *SettingsFile) bool { return f.Root.Get("disableAllHooks").Scalar() == "true" },
	},
	Deadline:     330 * time.Second,
	rootVariable: "CLAUDE_PROJECT_DIR",
	bookkeeping: `TodoWrite TodoRead TaskCreate TaskUpdate TaskList TaskGet TaskOutput TaskStop BashOutput KillShell
		EnterPlanMode ExitPlanMode ToolSearch ListAgents ReportFindings StructuredOutput
		CronList ScheduleWakeup WaitForMcpServers ReadNotifications SubagentHandback`,
	questionTool: "AskUserQuestion", PlanTool: "ExitPlanMode", AnswersInDialog: true,
	RuleAsks: claudeRuleAsks,
	Attended: func(p Payload) bool {
		return claudeInTerminal() && (p.Event == "PermissionRequest" || p.Mode != "dontAsk" && !p.Planning())
	},
	NoticeOf:  claudeNotice,
	CanWait:   claudeCanWait,
	Result:    claudeResult,
	translate: translateClaude,
	Sandbox: &SandboxSupport{
		Leave: "send the command with dangerouslyDisableSandbox set", LeavingFreesAll: true, EntryFile: claudeEntryFile, NeedsEntry: claudeNeedsEntry, Barred: claudeBarred,
		hooks: claudeHooks,
	},
}

func translateClaude(_ Payload, r *call.Request) {
	if r.Tool == "Monitor" && r.Input.Text("command") != "" {
		r.Tool = "Bash"
	}
	// allowed_domains opens more hosts to one command.
	if asksFor(*r, "dangerouslyDisableSandbox") || asksFor(*r, "allowed_domains") {
		r.Sandbox = call.SandboxLeaving
	}
}

func claudeRuleAsks(a *Agent, r call.Request) bool {
	for _, path := range append(a.SettingsPaths(r.Workspace), claudeManagedSettings()...) {
		f, err := a.ReadSettings(path)
		if err != nil {
			continue
		}
		for _, rule := range f.Root.At("permissions", "ask").Items() {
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
		paths = append(append(paths, filepath.Join(dir, "managed-settings.json")), files.Matching(dir, "managed-settings.d/*.json")...)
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
	Context    string        `json:"additionalContext,omitempty"`
}

type dialogAnswer struct {
	Behavior call.Outcome `json:"behavior"`
	Message  string       `json:"message,omitempty"`
	Input    call.Input   `json:"updatedInput,omitzero"`
}

func (r claudeReply) reply() Reply {
	return encode(struct {
		Output claudeReply `json:"hookSpecificOutput"`
	}{r})
}

// addContext gives the model a text beside a tool's call or result. Codex and Gemini CLI read the same shape.
func addContext(event, text string) Reply {
	if text == "" {
		return emptyReply
	}
	return claudeReply{Event: event, Context: text}.reply()
}

// keepGoing gives the model a text at a turn's end, and so another turn. Codex and Gemini CLI read the same shape.
func keepGoing(_, text string) Reply {
	return encode(struct {
		Decision string `json:"decision"`
		Reason   string `json:"reason"`
	}{"block", text})
}

func answerClaudeTool(v Answer) Reply {
	if v.Outcome == NoOpinion {
		return addContext("PreToolUse", v.News)
	}
	permission := v.allowOrDeny()
	if v.Outcome == AtKeyboard {
		permission = "ask"
	}
	return claudeReply{Event: "PreToolUse", Permission: permission, Reason: v.Reason, Input: v.Input, Context: v.News}.reply()
}

// answerClaudeSkill only ever denies, because an allow means nothing there.
func answerClaudeSkill(v Answer) Reply {
	if v.Outcome != Denied {
		return emptyReply
	}
	return claudeReply{Event: "PreSkillShellCommand", Permission: call.Deny, Reason: v.Reason}.reply()
}

func answerDialog(v Answer) Reply {
	if v.Outcome == NoOpinion {
		return emptyReply
	}
	return claudeReply{Event: "PermissionRequest", Dialog: &dialogAnswer{v.allowOrDeny(), v.denial(), v.Input}}.reply()
}

// claudeHooks reads the hooks of the user, the project, the administrator and the plugins.
func claudeHooks(dir, workspace string) []hookGroup {
	project := filepath.Join(workspace, ".claude")
	paths := []string{filepath.Join(dir, "settings.json"), filepath.Join(project, "settings.json"), filepath.Join(project, "settings.local.json")}
	return readHooks(slices.Concat(paths, claudeManagedSettings(),
		files.Matching(dir, "plugins/cache/*/*/*/hooks/*.json"), files.Matching(dir, "plugins/cache/*/*/*/.claude-plugin/plugin.json"))...)
}
