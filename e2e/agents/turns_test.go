package agents_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// awayMachine has an admin who is away.
func awayMachine(t *testing.T) *machine {
	bot := chat.New(t, call.Telegram, stage.Options{})
	admin := bot.NewPerson()
	m := newMachine(t, testenv.Env{"ELFBOT_ADMINS": string(admin), "ELFBOT_CHATS": chat.Address(bot.Direct(admin)), "ELFBOT_PROMPT_LIMIT": "1000"}.And(bot.Env()...))
	bot.Ready(t)
	bot.Response(t, bot.Command(admin, bot.Direct(admin), "away"))
	return m
}

func (m *machine) event(agent, name, more string) *job {
	return m.elfbot(`{"session_id":"s","hook_event_name":"`+name+`","last_assistant_message":"done"`+more+`}`, "hook", agent, "--deadline", "1h")
}

func (m *machine) instruct(text string) (id string) {
	id = m.prompt().ID
	m.Admin(http.MethodPost, "/v1/requests/"+id+"/answer", testenv.JSON(map[string]string{"answer": text}))
	return id
}

func TestOnlyASessionInATerminalWaitsForItsNextInstruction(t *testing.T) {
	t.Parallel()
	m := awayMachine(t)
	goesOn := func(j *job) {
		t.Helper()
		if r := j.result(); r.Status != 0 || r.Stdout+r.Stderr != "" {
			t.Errorf("got %+v", r)
		}
	}
	goesOn(m.event("claude", "Stop", ""))
	m.env["CLAUDE_CODE_SESSION_ATTENDED"] = "1"
	goesOn(m.event("claude", "Stop", `,"background_tasks":[{"id":"b1"}]`))
	goesOn(m.event("claude", "Stop", `,"session_crons":[{"id":"c1"}]`))
	goesOn(m.elfbot(`{"session_id":"s","hook_event_name":"Stop"}`, "hook", "claude")) // an entry with a few seconds to run

	esc := m.event("claude", "Stop", "")
	id := m.prompt().ID
	_ = esc.Process.Signal(syscall.SIGTERM)
	if r := esc.result(); r.Stdout != "" || !m.Await(id).Is(call.Deny, call.ByCancelled) {
		t.Errorf("after Esc: %+v", r)
	}

	// Claude Code takes eight in a row, and more after a call.
	for range 8 {
		j := m.event("claude", "Stop", `,"stop_hook_active":true`)
		id = m.instruct("Now write the release notes")
		m.expect(j, 0, `"decision":"block"`, "your next instruction", "Now write the release notes")
	}
	if !slices.ContainsFunc(m.Audit("request="+id), func(e audit.Event) bool { return e.Result != nil && e.Result.OK }) {
		t.Error("the hook did not say that it arrived")
	}
	goesOn(m.event("claude", "Stop", `,"stop_hook_active":true`))
	next := m.event("claude", "PreToolUse", `,"tool_name":"Bash","tool_input":{"command":"make release"}`)
	if asked := m.prompt(); asked.Call.Origin.Task != "Now write the release notes" {
		t.Errorf("the next call is %+v", asked.Call)
	}
	m.Answer(m.prompt().ID, call.AnswerDeny)
	m.expect(next, 0, `"deny"`)
	j := m.event("claude", "Stop", `,"stop_hook_active":true`)
	m.prompt()
	m.Kill()
	m.Restart()
	m.instruct("Carry on after the restart")
	m.expect(j, 0, "Carry on after the restart")

	for turns, waits := range map[string]bool{"cli user": true, "exec exec": false, "cli user exec": false, "exec exec user": true, "vscode user": false} {
		words := strings.Fields(turns)
		transcript := `{"type":"session_meta","payload":{"source":"` + words[0] + `"}}` + "\n"
		for _, trigger := range words[1:] {
			transcript += `{"type":"event_msg","payload":{"type":"task_started","turn_attribution":{"turn_trigger":"` + trigger + `"}}}` + "\n"
		}
		if err := os.WriteFile(m.path("~/rollout.jsonl"), []byte(transcript), 0o600); err != nil {
			t.Fatal(err)
		}
		if j = m.event("codex", "Stop", `,"transcript_path":`+testenv.JSON(m.path("~/rollout.jsonl"))); !waits {
			goesOn(j)
			continue
		}
		m.instruct("Tag it")
		m.expect(j, 0, `"decision":"block"`, "Tag it")
	}
}

func TestEscInCodexWithdrawsWhatItsKilledHooksWaitedFor(t *testing.T) {
	t.Parallel()
	m := awayMachine(t)
	if err := os.WriteFile(m.path("~/rollout.jsonl"), []byte(`{"type":"session_meta","payload":{"source":"cli"}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	const command = `,"tool_name":"Bash","tool_input":{"command":"make release"}`
	for event, more := range map[string]string{"Stop": `,"transcript_path":` + testenv.JSON(m.path("~/rollout.jsonl")), "PreToolUse": command, "PermissionRequest": command} {
		j := m.event("codex", event, more)
		id := m.prompt().ID
		testenv.Eventually(t, "the hook to wait", func() bool { return len(session.Open(m.Data, "s").List("awaited")) == 1 })
		m.expect(m.event("codex", "Interrupt", ""), 0)
		m.prompt() // its hook lives, as a subagent's may
		_ = j.Process.Kill()
		j.result()
		if m.expect(m.event("codex", "Interrupt", ""), 0); !m.Await(id).Is(call.Deny, call.ByCancelled) {
			t.Errorf("at %s, the request was not withdrawn", event)
		}
	}
}

func TestEveryStopOfClaudeCodeReachesSomeoneAway(t *testing.T) {
	t.Parallel()
	m := awayMachine(t)
	m.expect(m.event("claude", "Notification", `,"notification_type":"auth_success","message":"Signed in"`), 0)
	m.expect(m.event("claude", "Notification", `,"notification_type":"permission_prompt","message":"Claude needs your permission"`), 0)
	m.expect(m.event("claude", "StopFailure", `,"error":"billing_error"`), 0)
	m.expect(m.event("claude", "Notification", `,"notification_type":"idle_prompt","message":"Claude is waiting"`), 0)
	m.expect(m.event("claude", "SessionEnd", `,"reason":"logout"`), 0)
	var told []string
	for _, e := range m.Audit("event=notice_sent") {
		told = append(told, string(e.Notice)+" "+e.Call.Input.Text("text"))
	}
	if slices.Sort(told); !slices.Equal(told, []string{"ended /logout", "failed billing_error\ndone", "idle Claude needs your permission"}) {
		t.Errorf("got %q", told)
	}
}
