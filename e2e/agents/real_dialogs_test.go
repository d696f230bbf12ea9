//go:build realagents

package agents_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

var (
	lookUp  = step{Name: "WebFetch", Input: map[string]string{"url": "https://docs.example.test/", "prompt": "Sum it up"}}
	askUser = step{Name: "AskUserQuestion", Input: map[string]any{"questions": []map[string]any{{
		"question": "Which store?", "header": "Store", "multiSelect": false,
		"options": []map[string]string{{"label": "SQLite", "description": "one file"}, {"label": "Postgres", "description": "a server"}},
	}}}}
)

func (r *rig) inTerminal() { r.env["RIG_TERMINAL"] = r.path("~/tmux") }

func (r *rig) tmux(args ...string) string {
	output, _ := exec.Command("tmux", append([]string{"-S", r.env["RIG_TERMINAL"]}, args...)...).Output()
	return string(output)
}

// press waits for the agent's dialog, and for its request, and then presses a key.
func (r *rig) press(key string) (id string) {
	r.t.Helper()
	id = r.prompt().ID
	testenv.Eventually(r.t, "the dialog", func() bool { return strings.Contains(r.tmux("capture-pane", "-p"), "1. Yes") })
	time.Sleep(time.Second) // a new dialog ignores keys for a moment
	r.tmux("send-keys", key)
	return id
}

func (r *rig) awaitRow(what string, match func(audit.Event) bool) {
	r.t.Helper()
	testenv.Eventually(r.t, what, func() bool { return slices.ContainsFunc(r.Audit(""), match) })
}

func TestRealDialogs(t *testing.T) {
	t.Run("headless", func(t *testing.T) {
		r := newRig(t, "claude", testenv.Env{"ELFBOT_MODE": "workspace", "ELFBOT_KEYBOARD": "true"})
		r.write("~/.claude/settings.json", `{"permissions":{"ask":["Bash(touch *)"]}}`)
		r.install()
		r.try(lookUp, false, "not that site", "n not that site")
		r.try(touch, true, "", "y")
	})
	t.Run("keyboard", func(t *testing.T) {
		r := newRig(t, "claude", testenv.Env{"ELFBOT_KEYBOARD": "true"})
		r.install("--sandbox")
		r.inTerminal()
		j := r.begin([]step{{Command: "touch first"}, touch, {Command: "touch third"}})
		first := r.prompt()
		if first.Call.Origin.Task != "Tidy the notes" || first.Call.Reason != "Try a command" {
			t.Errorf("the prompt is about %+v", first.Call)
		}
		yes := r.press("1")
		r.awaitRow("the keyboard's yes", func(e audit.Event) bool {
			return e.Request == yes && e.By == call.ByKeyboard && e.Decision == call.Allow
		})
		r.chat.Reply(r.admin, r.chat.Prompt(t, r.prompt().ID), "y")
		testenv.Eventually(t, "the chat's yes to close the dialog", r.marked)
		no := r.press("Escape")
		r.awaitRow("the keyboard's no", func(e audit.Event) bool { return e.Request == no && e.By == call.ByKeyboard && e.Decision == call.Deny })
		_ = j.Cancel()
		j.result()
	})
	t.Run("plan", func(t *testing.T) {
		r := newRig(t, "claude", testenv.Env{"ELFBOT_MODE": "workspace"})
		r.install()
		r.inTerminal()
		r.args = []string{"--permission-mode", "plan"}
		const plan = "First tidy, then test."
		write := step{Name: "Write", Input: map[string]string{"file_path": "{plan}", "content": plan}}
		told := r.play([]step{askUser, write, {Name: "ExitPlanMode", Input: struct{}{}}, touch}, "Neither, use files", "y")
		r.awaitRow("the plan", func(e audit.Event) bool { return e.Call != nil && e.Call.Input.Text("plan") == plan })
		if !strings.Contains(told[0], "Neither, use files") || !r.marked() {
			t.Errorf("the model was told %q", told)
		}
	})
	// A day's kinds of call, with nobody at the keyboard.
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent+"/day", func(t *testing.T) {
			r := newSandboxRig(t, agent, "", map[string]string{"test.sh": "echo ok", "save.sh": "touch ~/saved marker"})
			r.chat.Type(stage.Typed{From: r.admin, Chat: r.chat.Direct(r.admin), Text: "/away 8h"})
			steps := []step{{Command: "git status"}, {Command: "cat .env"}, {Command: "sh test.sh"}, {Command: "git add -A && git commit -m tidy"}}
			var answers []string
			if agent == "claude" {
				r.inTerminal()
				steps, answers = append(steps, lookUp, askUser), []string{"y", "SQLite"}
			}
			told := r.play(append(steps, step{Command: "sh save.sh", Leave: true}), append(answers, "leaving y")...)
			r.awaitRow("the closing message", func(e audit.Event) bool {
				return e.Notice == call.NoticeClosing && e.Call.Input.Text("text") == "done" && strings.Contains(string(e.Call.Input["facts"]), `"refused"`)
			})
			if !r.marked() {
				t.Errorf("the model was told %q", told)
			}
		})
	}
}

func TestRealMultiSelect(t *testing.T) {
	r := newRig(t, "claude", nil)
	r.install()
	r.inTerminal()
	r.try(step{Name: "AskUserQuestion", Input: map[string]any{"questions": []map[string]any{{
		"question": "Which stores?", "header": "Stores", "multiSelect": true,
		"options": []map[string]string{{"label": "SQLite", "description": "a file"}, {"label": "Postgres", "description": "a server"}, {"label": "Redis", "description": "a cache"}},
	}}}}, false, "SQLite, Redis", "1, 3")
}
