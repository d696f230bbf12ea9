package agents_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
)

func TestPromptsNameTheProgramBranchAndTask(t *testing.T) {
	g := useGate(t, call.Allow, call.ByMode)
	home := os.Getenv("HOME")
	write(t, filepath.Join(home, "main", ".git", "worktrees", "w", "HEAD"), "ref: refs/heads/fix/login\n")
	write(t, filepath.Join(home, "w", ".git"), "gitdir: ../main/.git/worktrees/w\n")
	t.Setenv("CLAUDE_PROJECT_DIR", filepath.Join(home, "w", "api"))
	for _, prompt := range []string{`\n Log in with password=hunter2abc\nand then more`, "yes", "<task-notification>it has ended"} {
		if got := hook(t, "claude", `{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"`+prompt+`"}`); got != "" {
			t.Errorf("the model would read %s", got)
		}
	}
	const shell = `{"session_id":"s","tool_name":"Bash","tool_input":{"command":"ls","description":"Look around"}}`
	hook(t, "claude", shell)
	if r := g.last(); r.Origin != (call.Origin{Program: "Claude Code", Branch: "fix/login", Task: "Log in with password=[masked]"}) || r.Reason != "Look around" {
		t.Errorf("got %+v", r)
	}
	_ = agents.Hook{Agent: lookup(t, "claude"), HookOptions: agents.HookOptions{NoTask: true}}.Run(t.Context(), strings.NewReader(shell), io.Discard, io.Discard)
	if task := g.last().Origin.Task; task != "" {
		t.Errorf("with --no-task: %q", task)
	}
}

func TestDialogFromTheUsersOwnRuleIsMarked(t *testing.T) {
	g := useGate(t, call.Allow, call.ByMode)
	write(t, filepath.Join(os.Getenv("HOME"), ".claude", "settings.json"), `{"permissions":{"ask":["Bash(git push:*)","WebFetch(domain:*.example.com)","Edit(./docs/**)","mcp__demo"]}}`)
	for input, want := range map[string]call.Dialog{
		`"Bash","tool_input":{"command":"make && git  pu''sh"}`:         call.DialogByRule,
		`"Bash","tool_input":{"command":"git status"}`:                  call.DialogPermission,
		`"WebFetch","tool_input":{"url":"https://www.Example.com/a"}`:   call.DialogByRule,
		`"WebFetch","tool_input":{"url":"https://go.dev/doc"}`:          call.DialogPermission,
		`"Write","tool_input":{"file_path":"/home/dev/project/docs/a"}`: call.DialogByRule,
		`"mcp__demo__send","tool_input":{}`:                             call.DialogByRule,
	} {
		if hook(t, "claude", `{"hook_event_name":"PermissionRequest","tool_name":`+input+`}`); g.last().Dialog != want {
			t.Errorf("%s: got %q", input, g.last().Dialog)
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
		g := useGate(t, call.Deny, row.by)
		if row.by == call.ByHuman {
			g.decision.Decision, g.decision.Answer = call.Allow, "B"
		}
		got := hook(t, row.agent, row.call+input)
		if r := g.last(); !strings.Contains(got, row.want) || r.Subject() != "Which?\nA: the first" || !slices.Equal(r.Options(), []string{"A", "B"}) {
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
		g := useGate(t, call.Allow, call.ByMode)
		got := hook(t, row.agent, `{"session_id":"s","hook_event_name":`+row.input+`}`)
		if sent := len(g.notices) == 1 && g.notices[0].Kind == row.want && g.notices[0].Text == "hi"; got != "" || sent != (row.want != "") {
			t.Errorf("%s: sent %+v and answered %s", row.input, g.notices, got)
		}
	}
}

func TestOnlyAServerThatWasJustAliveIsWaitedFor(t *testing.T) {
	data := settings.Local(filepath.Join(isolate(t), "data"))
	stopped := newGate(t, call.Allow, call.ByMode)
	stopped.Close()
	write(t, data.Path(settings.URLFile), stopped.URL)
	write(t, data.Path(settings.AgentTokenFile), "token")
	for age, waits := range map[time.Duration]bool{time.Second: true, time.Minute: false} {
		_ = os.Chtimes(data.Path(settings.URLFile), time.Time{}, time.Now().Add(-age))
		got := hookFrom(t, "claude", strings.NewReader(captured(t, "claude-shell")), 500*time.Millisecond)
		if !strings.Contains(got, "elfbot serve") || strings.Contains(got, "deadline") != waits {
			t.Errorf("last alive %s ago: %s", age, got)
		}
	}
}
