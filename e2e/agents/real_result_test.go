//go:build realagents

package agents_test

import (
	"strings"
	"testing"

	"github.com/elfbot/elfbot/testkit/fake/stage"
)

func TestRealAgentsReportHowApprovedCallsWent(t *testing.T) {
	steps := []step{{Command: "touch marker"}, {Command: "touch other; exit 3"}}
	expect := func(r *rig, results ...string) {
		r.t.Helper()
		want := map[string]string{}
		for i, e := range r.Audit("event=permission_requested") {
			want[e.Request] = results[i]
		}
		r.expectResults(want)
		r.chat.Message(r.t, "a prompt with the status", func(m stage.Message) bool { return strings.Contains(m.Text, "exit status 3") })
	}
	for agent, success := range map[string]string{"claude": "ok: ", "codex": "ok: exit status 0", "gemini": "ok: exit status 0"} {
		t.Run(agent, func(t *testing.T) {
			r := newRig(t, agent, nil)
			r.unguarded()
			r.install()
			r.play(steps, "y", "y")
			expect(r, success, "failed: exit status 3")
		})
	}
	t.Run("codex/leaving", func(t *testing.T) {
		r := newRig(t, "codex", nil)
		r.write("~/.codex/config.toml", "approval_policy = \"on-request\"\nsandbox_mode = \"read-only\"\n")
		r.install()
		r.play([]step{{Command: steps[1].Command, Leave: true}}, "y", "leaving y")
		expect(r, "failed: exit status 3", "failed: exit status 3")
	})
}
