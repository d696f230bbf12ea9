//go:build realagents

package agents_test

import (
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// newAwayRig has an agent in its sandbox and in a terminal, and an admin who is away.
func newAwayRig(t *testing.T, agent string, settings testenv.Env) *rig {
	r := newRig(t, agent, settings.And("ELFBOT_MODE=sandboxed"))
	r.install("--sandbox")
	r.inTerminal()
	r.tell("away")
	t.Cleanup(func() { t.Log("the chat at the end:" + r.transcript()) })
	return r
}

// shows waits for a text on the agent's screen.
func (r *rig) shows(text string) {
	r.t.Helper()
	screen := ""
	defer func() { r.t.Log("the screen:\n" + strings.TrimSpace(screen)) }()
	testenv.Eventually(r.t, text+" on the screen", func() bool {
		time.Sleep(200 * time.Millisecond)
		screen = r.tmux("capture-pane", "-p")
		return strings.Contains(screen, text)
	})
}

// quit ends the agent as its user would, and checks that it has played its script.
func (r *rig) quit(j *job) {
	r.t.Helper()
	r.tmux("send-keys", "/exit")
	r.shows("/exit")
	time.Sleep(time.Second) // or the key would count as pasted
	r.tmux("send-keys", "Enter")
	r.finish(j)
}

// testSlowAnswers has the phone answer a push after the agent has stopped waiting for the command,
// and a closing message after the minute at which Claude Code calls itself idle.
func testSlowAnswers(t *testing.T, agent string) {
	r, f := newForgeRig(t, agent, false)
	r.inTerminal()
	r.tell("away")
	t.Cleanup(func() { t.Log("the chat at the end:" + r.transcript()) })
	const push = "git push origin main:work"
	impatient := map[string]step{
		"claude": {Name: "Bash", Input: map[string]any{"command": push, "timeout": 5000}},
		"codex":  {Name: "exec_command", Input: map[string]any{"cmd": push, "yield_time_ms": 5000}},
	}[agent]
	j := r.begin([]step{impatient, {Command: "sleep 20"}, {Command: push}, {Say: "It is pushed."}, touch})
	prompt := r.chat.Prompt(t, r.prompt().ID)
	time.Sleep(12 * time.Second)
	r.chat.Tap(r.admin, prompt, "Allow")
	closing := r.hears("next instruction")
	time.Sleep(70 * time.Second)
	r.chat.Reply(r.admin, closing, "Leave a marker")
	told := r.finish(j)
	t.Logf("the model was told %q", told)
	if !strings.Contains(told[0], "waiting for a person") || f.Git("branch", "--list", "work") == "" || !r.marked() || r.heard("at its keyboard") > 0 {
		t.Error("the agent was not told why it waited, did not go on, or was taken for idle")
	}
}

func TestRealStops(t *testing.T) {
	tidied := step{Say: "All is tidy."}
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent+"/escape", func(t *testing.T) {
			r := newAwayRig(t, agent, nil)
			j := r.begin([]step{touch, tidied})
			closing := r.hears("next instruction")
			r.shows("esc to interrupt")
			r.tmux("send-keys", "Escape")
			if text := r.chat.Closed(t, closing).Text; !strings.Contains(text, "no longer waits") {
				t.Errorf("the closing message became %s", text)
			}
			r.chat.Reply(r.admin, closing, "Now push it")
			r.hears("too late")
			r.quit(j)
		})
		t.Run(agent+"/escape-a-prompt", func(t *testing.T) {
			r := newAwayRig(t, agent, nil)
			j := r.begin([]step{{Command: "touch marker", Leave: true}})
			prompt := r.chat.Prompt(t, r.prompt().ID)
			time.Sleep(2 * time.Second) // a new dialog ignores keys for a moment
			r.tmux("send-keys", "Escape")
			if r.chat.Closed(t, prompt); r.marked() {
				t.Error("the call ran")
			}
			_ = j.Cancel()
			j.result()
		})
		t.Run(agent+"/slow-answers", func(t *testing.T) { testSlowAnswers(t, agent) })
		t.Run(agent+"/headless", func(t *testing.T) {
			r := newAwayRig(t, agent, nil)
			delete(r.env, "RIG_TERMINAL")
			r.play([]step{touch, tidied})
			if closing := r.hears(tidied.Say); len(closing.Buttons) > 0 || closing.Edits > 0 {
				t.Errorf("it waited: %+v", closing)
			}
		})
	}

	t.Run("claude/billing", func(t *testing.T) {
		r := newAwayRig(t, "claude", nil)
		j := r.begin([]step{touch, {Fail: true}})
		if text := r.hears("error from its model").Text; !strings.Contains(text, "balance") {
			t.Errorf("the chat does not say which error: %s", text)
		}
		r.quit(j)
		r.hears("session has ended")
	})
	t.Run("codex/quiet", func(t *testing.T) {
		const quietAfter = 5 * time.Second
		r := newAwayRig(t, "codex", testenv.Env{"ELFBOT_QUIET_AFTER": quietAfter.String()})
		j := r.begin([]step{touch, {Fail: true}})
		r.shows("uota")
		if text := r.hears("gone quiet").Text; !strings.Contains(text, touch.Command) {
			t.Errorf("the chat does not name the last call: %s", text)
		}
		if time.Sleep(5 * quietAfter); r.heard("gone quiet") != 1 {
			t.Error("the chat must hear it once")
		}
		r.quit(j)
	})
	// In plan mode with auto mode on, Claude Code opens a dialog of its own for a command that a person has allowed.
	t.Run("claude/plan", func(t *testing.T) {
		r := newAwayRig(t, "claude", nil)
		r.write("~/.claude/settings.json", `{"permissions":{"defaultMode":"auto"},"skipAutoPermissionPrompt":true}`)
		r.write("look.sh", "echo looked")
		r.install("--sandbox")
		r.args = []string{"--permission-mode", "plan"}
		j := r.begin([]step{{Command: "sh look.sh"}, tidied})
		prompt := r.hears("look.sh")
		r.chat.Tap(r.admin, r.chat.Prompt(t, chat.RequestOf(prompt)), "Allow")
		r.shows("Do you want to proceed?")
		r.hears("waits at its keyboard")
		_ = j.Cancel()
		j.result()
	})
}
