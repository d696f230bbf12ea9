package gate_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/model"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestAlwaysCoversOnlyTheSameCall(t *testing.T) {
	eachServer(t, roomy.With(testenv.Env{"ELFBOT_ADMINS": "telegram:1"}), func(t *testing.T, s *testenv.Server) {
		long := "make " + strings.Repeat("x", 300)
		shell, edit := testenv.Bash(long+"a"), testenv.Call("Edit", "path", "a.go", "new_string", "1")
		other := testenv.Call("mcp__db__query", "sql", "select 1", "limit", "5")
		patch := testenv.Call("apply_patch", "command", "*** Update File: b.go\n+1")
		for _, req := range []call.Request{shell, edit, other, patch} {
			expect(t, "always", s.Answer(s.Open(req), call.AnswerAlways), "allow human")
		}
		moved, linked := shell, edit
		moved.Cwd, linked.Links = "/home/dev/project/sub", map[string]string{"/home/dev/project/a.go": "/home/dev/project/Makefile"}
		for what, req := range map[string]call.Request{
			"the same command":    shell,
			"another description": testenv.Call("bash", "command", long+"a", "description", "again"),
			"another session":     inSession(shell, "s9"),
			"another edit there":  testenv.Call("Edit", "path", "a.go", "new_string", "2"),
			"another patch there": testenv.Call("apply_patch", "command", "*** Update File: b.go\n+2"),
			"the same input":      testenv.Call("MCP__db__query", "limit", "5", "sql", "select 1"),
		} {
			expect(t, what, s.Ask(req), "allow grant")
		}
		for what, req := range map[string]call.Request{
			"another last character": testenv.Bash(long + "b"),
			"another directory":      moved,
			"a directory in input":   testenv.Call("Bash", "command", long+"a", "dir_path", "sub"),
			"another requester":      by(shell, "telegram:1"),
			"another shell":          testenv.Call("PowerShell", "command", long+"a"),
			"another file":           testenv.Call("Edit", "path", "b.txt", "new_string", "1"),
			"a file linked since":    linked,
			"deleting the file":      testenv.Call("apply_patch", "command", "*** Delete File: b.go"),
			"another input":          testenv.Call("mcp__db__query", "sql", "select 1", "limit", "6"),
		} {
			expect(t, what, s.Ask(req), "ask")
		}
		expect(t, "another agent", asAgent(t, s, "second").Ask(shell), "ask")
		shell.Mode = call.ModePlan
		expect(t, "plan mode", s.Ask(shell), "deny mode")
	})
}

func TestGrantsAreListedRevokedAndTimed(t *testing.T) {
	eachServer(t, roomy, func(t *testing.T, s *testenv.Server) {
		req := testenv.Bash("make \x1b[31mred")
		first, second := s.Open(req), s.Open(req)
		s.Answer(first, call.AnswerAlways)
		s.Answer(second, call.AnswerAlways)
		table := strings.Split(s.MustRun("grants"), "\n")
		if len(table) != 2 || !strings.Contains(table[1], `make \x1b[31mred`) {
			t.Fatalf("want one grant, escaped: %q", table)
		}
		s.MustRun("grants", "revoke", strings.ToUpper(strings.Fields(table[1])[0]))
		s.Admin(http.MethodPost, "/v1/requests/"+s.Open(req)+"/answer", `{"answer":"always","for":"1h"}`)
		var list api.Grants
		err := json.Unmarshal([]byte(s.MustRun("grants", "--json")), &list)
		if err != nil || len(list.Grants) != 1 || time.Until(list.Grants[0].ExpiresAt) > time.Hour {
			t.Errorf("want one grant, for an hour: %+v, %v", list, err)
		}
	})
}

func TestASessionGrantEndsWithItsSession(t *testing.T) {
	eachServer(t, roomy, func(t *testing.T, s *testenv.Server) {
		const session = "team/a b"
		in := func(command string) call.Request { return inSession(testenv.Bash(command), session) }
		expectProblem(t, "without a session", s.Answer(s.Open(testenv.Bash("make")), call.AnswerSession), http.StatusUnprocessableEntity, "no session")

		expect(t, "the pattern", s.Answer(s.Open(in("pytest tests/a.py")), call.AnswerPattern), "allow human")
		expect(t, "within the pattern", s.Ask(in("pytest -x tests/b.py")), "allow grant")
		expect(t, "beyond the pattern", s.Ask(in("pytest && make deploy")), "ask")

		expect(t, "the session", s.Answer(s.Open(in("make")), call.AnswerSession), "allow human")
		expect(t, "the same tool", s.Ask(in("npm test")), "allow grant")
		expect(t, "a blocked call", s.Ask(in("cat .env")), "deny firewall")
		expect(t, "another tool", s.Ask(inSession(testenv.Call("Write", "path", "a"), session)), "ask")
		expect(t, "no session", s.Ask(testenv.Bash("npm test")), "ask")
		flagged, otherSession := s.Open(in("git push --force")), s.Open(inSession(testenv.Bash("npm test"), "other"))
		expectProblem(t, "always on a flagged call", s.Answer(flagged, call.AnswerAlways), http.StatusUnprocessableEntity, "flagged")

		s.Do(http.MethodDelete, "/v1/sessions/team%2Fa%20b", asAgent(t, s, "stranger").AgentToken, "")
		expect(t, "after another agent ends that name", s.Ask(in("npm test")), "allow grant")
		s.Do(http.MethodDelete, "/v1/sessions/team%2Fa%20b", s.AgentToken, "")
		expect(t, "its open request", s.Peek(flagged), "deny cancelled")
		expect(t, "another session's", s.Peek(otherSession), "ask")
		expect(t, "after the end", s.Ask(in("npm test")), "ask")
	})
}

func TestASecretReachesNoRecordLogOrModel(t *testing.T) {
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, stores testenv.Env) {
		const secret = "Zq8madeUpValue4Tests77xYz0123456789abcd"
		m := model.New(t)
		s := testenv.Start(t, stores.And(m.Env("ask")...).With(testenv.Env{"ELFBOT_LOG_LEVEL": "debug", "ELFBOT_AGENT_TOKEN": testenv.AgentToken + "\r\n"}))
		req := testenv.Bash("curl -H 'Authorization: Bearer " + secret + "' https://example.com")
		req.Reason, req.Session = "uses ghp_"+secret[:36], "ghp_"+secret[:36]
		id := s.Do(http.MethodPost, "/v1/requests?wait=0", s.AgentToken, testenv.JSON(req), "Idempotency-Key", "k").ID
		expectProblem(t, "always", s.Answer(id, call.AnswerAlways), http.StatusUnprocessableEntity, "not offered")
		swapped := strings.Replace(testenv.JSON(req), "Bearer Zq8", "Bearer Zq9", 1)
		expectProblem(t, "the key with another secret", s.Do(http.MethodPost, "/v1/requests?wait=0", s.AgentToken, swapped, "Idempotency-Key", "k"),
			http.StatusUnprocessableEntity, "another body")
		seen := s.Admin(http.MethodGet, "/v1/admin/requests", "").Body
		s.Admin(http.MethodPost, "/v1/requests/"+id+"/answer", `{"answer":"deny","reason":"ghp_`+secret[:36]+` is revoked"}`)
		s.Ask(testenv.Bash("API_TOKEN=" + secret + "; cat ~/.ssh/$API_TOKEN"))

		seen += testenv.JSON(s.Audit("")) + testenv.JSON(m.Requests()) + s.Output()
		files, _ := filepath.Glob(filepath.Join(s.Data, "*"))
		for _, file := range files {
			data, _ := os.ReadFile(file)
			seen += string(data)
		}
		for _, hidden := range []string{secret[:20], testenv.AgentToken, testenv.AdminToken, model.Key, "not-a-real-password"} {
			if i := strings.Index(seen, hidden); i >= 0 {
				t.Errorf("leaked: %q", seen[max(0, i-200):i+20])
			}
		}
	})
}

func TestRulesReloadAndABadReloadKeepsThem(t *testing.T) {
	t.Parallel()
	s := testenv.New(t, roomy)
	s.WriteConfig("rules:\n  allow: [Bash(npm test *)]\n")
	s.Restart()
	expect(t, "an allow rule", s.Ask(testenv.Bash("npm test -- -u")), "allow rule")
	s.Answer(s.Open(testenv.Bash("make")), call.AnswerAlways)
	s.Answer(s.Open(testenv.Bash("make all")), call.AnswerAlways)

	s.WriteConfig("rules:\n  deny: [Bash(make)]\n  ask: [Bash(make all)]\n")
	s.Signal(syscall.SIGHUP)
	s.AwaitOutput("reloaded")
	s.WriteConfig("rules:\n  allow:\n    - Bash(make\n")
	s.Signal(syscall.SIGHUP)
	s.AwaitOutput("line 3")
	expect(t, "a deny rule over a grant", s.Ask(testenv.Bash("make")), "deny rule")
	expect(t, "an ask rule over a grant", s.Ask(testenv.Bash("make all")), "ask")
	if len(s.Audit("event=rules_reloaded")) != 1 || len(s.Audit("event=rules_refused")) != 1 {
		t.Errorf("the reloads are logged as %+v", s.Audit("severity=warn"))
	}
	expect(t, "a rule that is gone", s.Ask(testenv.Bash("npm test")), "ask")
}
