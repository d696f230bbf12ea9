package admin_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestTheAdminTokenIsReplacedAsTheManualSays(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "operations.md"))
	printed := regexp.MustCompile("(?s)## Replacing the admin token.*?```sh\n(.*?)```").FindSubmatch(page)
	if err != nil || printed == nil {
		t.Fatalf("the procedure is missing: %v", err)
	}
	s := testenv.Start(t, testenv.Env{"ELFBOT_ADMIN_TOKEN": ""})
	open := s.Open(testenv.Bash("make"))
	for i, replace := range []func(){
		func() {
			script := exec.Command("sh", "-ec", string(printed[1]))
			script.Env = s.Env.List()
			if out, err := script.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
		},
		func() { s.Env["ELFBOT_ADMIN_TOKEN"] = strings.Repeat("5e", 32) },
	} {
		old := s.AdminToken
		replace()
		s.Restart()
		if r := testenv.Run(t, s.Env.With(testenv.Env{"ELFBOT_ADMIN_TOKEN": old}), "", "roles"); r.Status == 0 {
			t.Errorf("way %d: the old token still works", i)
		}
		if log := s.MustRun("audit"); strings.Count(log, "token_rotated") != i+1 {
			t.Errorf("way %d: the log has\n%s", i, log)
		}
	}
	if s.Answer(open, call.AnswerAllow); !s.Await(open).Is(call.Allow, call.ByHuman) {
		t.Error("the open request, or its agent's token, was lost")
	}
}
