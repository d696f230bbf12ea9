package chat_test

import (
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestALooserFileWaitsForAnAdminOrForReload(t *testing.T) {
	play(t, setup{bothStores: true, before: func(s *scene) { s.server.WriteConfig("mode: default\n") }}, func(s *scene) {
		proposal := func(line string) stage.Message {
			return s.Message(s.T, "the request about "+line, func(m stage.Message) bool { return len(m.Buttons) > 0 && strings.Contains(m.Text, line) })
		}
		s.server.WriteConfig("mode: default\nrules:\n  allow:\n    - Bash\n")
		half := proposal("+    - Bash")
		s.server.WriteConfig("mode: default\nrules:\n  allow:\n    - Bash(npm test *)\n")
		whole := proposal("+    - Bash(npm test *)")
		s.told(s.Tap(s.admin, half, "Allow"), "already ended")
		s.server.Open(testenv.Bash("npm test"))
		s.Tap(s.admin, whole, "Allow")
		s.server.AwaitOutput("reloaded the policy")
		s.decidedAtOnce(testenv.Bash("npm test"), call.Allow, call.ByRule)

		s.told(s.Command(s.admin, s.room, "mode", "default", "plan"), "plan")
		s.server.WriteConfig("mode: workspace\n")
		looser := proposal("+mode: workspace")
		s.recorded(asked{Message: looser})
		s.server.Restart()
		s.decidedAtOnce(testenv.Bash("touch a"), call.Deny, call.ByMode)
		s.has(s.server.MustRun("reload"), "accepted")
		s.Closed(s.T, looser)
		s.decidedAtOnce(testenv.Bash("touch a"), call.Allow, call.ByMode)
	})
}
