//go:build realagents

package agents_test

import (
	"strings"
	"testing"

	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestRealUpgrade(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			r := newRig(t, agent, testenv.Env{"ELFBOT_MODE": "sandboxed"})
			r.write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
			r.write("~/.bash_profile", "PATH='"+r.env["PATH"]+"'\n")
			r.outside("git init -q && git commit -q --allow-empty -m start")
			work := func() {
				t.Helper()
				told := r.play([]step{
					r.script("read.sh", "cat .env '"+r.Data+"/agent.token'; touch ~/outside; echo done"),
					{Command: "git add read.sh && git commit -q --allow-empty -m hello && git log -1 --format=%s"},
				})
				if !strings.Contains(told[0], "done") || strings.Contains(told[0], r.AgentToken) || !strings.Contains(told[1], "hello") {
					t.Errorf("the model was told %q", told)
				}
				r.outside("test ! -e ~/outside")
				r.try(step{Command: r.script("leave.sh", "touch ~/left marker").Command, Leave: true}, true, "", "leaving y")
			}
			r.installReleased(agent)
			work()
			r.install()
			work()
		})
	}
}
