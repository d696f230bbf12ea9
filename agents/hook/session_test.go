package hook_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/agents/hook"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/testkit/agenttest"
)

func TestPromptsNameTheProgramBranchAndTask(t *testing.T) {
	g := agenttest.UseGate(t, call.Allow, call.ByMode)
	home := os.Getenv("HOME")
	agenttest.Write(t, filepath.Join(home, "main", ".git", "worktrees", "w", "HEAD"), "ref: refs/heads/fix/login\n")
	agenttest.Write(t, filepath.Join(home, "w", ".git"), "gitdir: ../main/.git/worktrees/w\n")
	t.Setenv("CLAUDE_PROJECT_DIR", filepath.Join(home, "w", "api"))
	for _, prompt := range []string{`\n Log in with password=hunter2abc\nand then more`, "yes", "<task-notification>it has ended"} {
		if got := agenttest.Hook(t, "claude", `{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"`+prompt+`"}`); got != "" {
			t.Errorf("the model would read %s", got)
		}
	}
	const shell = `{"session_id":"s","tool_name":"Bash","tool_input":{"command":"ls","description":"Look around"}}`
	agenttest.Hook(t, "claude", shell)
	if r := g.Last(); r.Origin != (call.Origin{Program: "Claude Code", Branch: "fix/login", Task: "Log in with password=[masked]"}) || r.Reason != "Look around" {
		t.Errorf("got %+v", r)
	}
	_ = hook.Hook{Agent: agenttest.Lookup(t, "claude"), Options: hook.Options{NoTask: true, NoUndo: true}}.Run(t.Context(), strings.NewReader(shell), io.Discard, io.Discard)
	if task := g.Last().Origin.Task; task != "" {
		t.Errorf("with --no-task: %q", task)
	}
}

func TestDialogFromTheUsersOwnRuleIsMarked(t *testing.T) {
	g := agenttest.UseGate(t, call.Allow, call.ByMode)
	agenttest.Write(t, filepath.Join(os.Getenv("HOME"), ".claude", "settings.json"), `{"permissions":{"ask":["Bash(git push:*)","WebFetch(domain:*.example.com)","Edit(./docs/**)","mcp__demo"]}}`)
	for input, want := range map[string]call.Dialog{
		`"Bash","tool_input":{"command":"make && git  pu''sh"}`:         call.DialogByRule,
		`"Bash","tool_input":{"command":"git status"}`:                  call.DialogPermission,
		`"WebFetch","tool_input":{"url":"https://www.Example.com/a"}`:   call.DialogByRule,
		`"WebFetch","tool_input":{"url":"https://go.dev/doc"}`:          call.DialogPermission,
		`"Write","tool_input":{"file_path":"/home/dev/project/docs/a"}`: call.DialogByRule,
		`"mcp__demo__send","tool_input":{}`:                             call.DialogByRule,
	} {
		if agenttest.Hook(t, "claude", `{"hook_event_name":"PermissionRequest","tool_name":`+input+`}`); g.Last().Dialog != want {
			t.Errorf("%s: got %q", input, g.Last().Dialog)
		}
	}
}

func TestQuestionsAreAnsweredAsEachAgentAllows(t *testing.T) {
	const input = `"tool_input":{"questions":[{"question":"Which?","options":[{"label":"A","description":"the first"},{"label":"B"}]}]}}`
	for _, row := range []struct {
		agent, call string
		by          call.Cause
		want        string
	}{
		{"claude", `{"hook_event_name":"PermissionRequest","tool_name":"AskUserQuestion",`, call.ByHuman, `"answers":{"Which?":"B"}`},
		{"codex", `{"tool_name":"request_user_input",`, call.ByHuman, `Which?\nAnswer: B`},
		{"gemini", `{"tool_name":"ask_user",`, call.ByHuman, `Which?\nAnswer: B`},
		{"gemini", `{"tool_name":"ask_user",`, call.ByTimeout, `(timeout)`},
		{"gemini", `{"tool_name":"ask_user",`, call.ByUndeliverable, `{}`},
	} {
		g := agenttest.UseGate(t, call.Deny, row.by)
		if row.by == call.ByHuman {
			g.Decision.Decision, g.Decision.Answer, g.Decision.Reason = call.Allow, "B", ""
		}
		got := agenttest.Hook(t, row.agent, row.call+input)
		if r := g.Last(); !strings.Contains(got, row.want) || r.Subject() != "Which?\nA: the first" || !slices.Equal(r.Options(), []string{"A", "B"}) {
			t.Errorf("%s, by %s: asked %+v and answered %s", row.agent, row.by, r, got)
		}
	}
}

func TestChatHearsOfWaitingAndOfATurnsEnd(t *testing.T) {
	for _, row := range []struct {
		agent, input string
		want         call.NoticeKind
	}{
		{"claude", `"Stop","last_assistant_message":"hi"`, call.NoticeClosing},
		{"codex", `"Stop","last_assistant_message":"hi"`, call.NoticeClosing},
		{"gemini", `"AfterAgent","prompt_response":"hi"`, call.NoticeClosing},
		{"gemini", `"Notification","notification_type":"ToolPermission","message":"hi"`, call.NoticeWaiting},
		{"claude", `"Notification","notification_type":"elicitation_dialog","message":"hi"`, call.NoticeWaiting},
		{"claude", `"Notification","notification_type":"idle_prompt","message":"hi"`, ""},
		{"claude", `"stop","cursor_version":"2"`, ""},
	} {
		g := agenttest.UseGate(t, call.Allow, call.ByMode)
		got := agenttest.Hook(t, row.agent, `{"session_id":"s","hook_event_name":`+row.input+`}`)
		if sent := len(g.Notices) == 1 && g.Notices[0].Kind == row.want && g.Notices[0].Text == "hi"; got != "" || sent != (row.want != "") {
			t.Errorf("%s: sent %+v and answered %s", row.input, g.Notices, got)
		}
	}
}

func TestOnlyAServerThatWasJustAliveIsWaitedFor(t *testing.T) {
	data := settings.Local(filepath.Join(agenttest.Isolate(t), "data"))
	stopped := agenttest.NewGate(t, call.Allow, call.ByMode)
	stopped.Close()
	agenttest.Write(t, data.Path(settings.URLFile), stopped.URL)
	agenttest.Write(t, data.Path(settings.AgentTokenFile), "token")
	for age, waits := range map[time.Duration]bool{time.Second: true, time.Minute: false} {
		_ = os.Chtimes(data.Path(settings.URLFile), time.Time{}, time.Now().Add(-age))
		got := agenttest.HookFrom(t, "claude", strings.NewReader(agenttest.Captured(t, "claude-shell")), 500*time.Millisecond)
		if !strings.Contains(got, "elfbot serve") || strings.Contains(got, "deadline") != waits {
			t.Errorf("last alive %s ago: %s", age, got)
		}
	}
}

func TestAnEarlierInstallsEntriesStillHearOfAYesAtTheKeyboard(t *testing.T) {
	agenttest.UseGate(t, call.Allow, call.ByMode)
	t.Setenv("CLAUDE_CODE_SESSION_ATTENDED", "1")
	dir := filepath.Join(os.Getenv("HOME"), ".claude")
	const guard = `[ -d \"${CLAUDE_CONFIG_DIR:-$HOME/.claude}/hooks/elfbot-dialogs\" ] || exec cat >/dev/null; `
	for _, start := range []string{"", guard} {
		agenttest.Write(t, filepath.Join(dir, "settings.json"), `{"hooks":{"PostToolUse":[{"hooks":[{"command":"`+start+`elfbot hook claude"}]}]}}`)
		agenttest.Play(t, "claude-shell")
		if _, err := os.Stat(filepath.Join(dir, "hooks", "elfbot-dialogs")); (err == nil) != (start == guard) {
			t.Errorf("with an entry that starts %q: %v", start, err)
		}
	}
}

func TestAMultiSelectQuestionTakesSeveralOptionsAndWordsBesideThem(t *testing.T) {
	g := agenttest.UseGate(t, call.Allow, call.ByHuman)
	g.Decision.Answer, g.Decision.Reason = "A, B", "B first"
	got := agenttest.Hook(t, "claude", `{"hook_event_name":"PermissionRequest","tool_name":"AskUserQuestion",
		"tool_input":{"questions":[{"question":"Which?","multiSelect":true,"options":[{"label":"A"},{"label":"B"}]}]}}`)
	if !g.Last().TakesSeveral() || !strings.Contains(got, `"answers":{"Which?":"A, B\nB first"}`) {
		t.Errorf("asked %+v and answered %s", g.Last(), got)
	}
}
