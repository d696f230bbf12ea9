package gate_test

import (
	"database/sql"
	"encoding/csv"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func expectFailure(t *testing.T, r testenv.Result, cause string) {
	t.Helper()
	if r.Status == 0 || !strings.Contains(r.Stderr, cause) {
		t.Errorf("got %+v, want a failure with %q", r, cause)
	}
}

func TestRolesFromTheCommandLine(t *testing.T) {
	eachServer(t, testenv.Env{"ELFBOT_ADMINS": "telegram:1"}, func(t *testing.T, s *testenv.Server) {
		s.MustRun("roles", "set", " Discord:2 ", "MEMBER")
		open := s.Open(by(testenv.Call("Read", "path", "a"), "discord:2"))
		expectFailure(t, s.Run("roles", "set", "telegram:1", "member"), "last admin")
		expectFailure(t, s.Run("roles", "remove", "telegram:1"), "last admin")
		expectFailure(t, s.Run("roles", "set", "alice", "admin"), "telegram:ID")
		expectFailure(t, testenv.Run(t, s.Env.With(testenv.Env{"ELFBOT_ADMIN_TOKEN": "", "ELFBOT_TOKEN": s.AdminToken}), "", "roles"), "ELFBOT_ADMIN_TOKEN")

		s.Stop()
		s.MustRun("roles", "remove", "discord:2")
		if got := strings.Fields(s.MustRun("roles")); strings.Join(got, " ") != "PERSON ROLE NAME telegram:1 admin" {
			t.Errorf("with the server stopped: %q", got)
		}
		s.Restart()
		expect(t, "the removed member's open request", s.Peek(open), "deny role")
		for query, want := range map[string]int{"event=user_created": 2, "event=role_changed&severity=warn": 2, "event=user_deleted": 1} {
			if got := len(s.Audit(query)); got != want {
				t.Errorf("%s: %d events", query, got)
			}
		}
	})
}

func TestPauseDeniesOpenAndNewRequests(t *testing.T) {
	eachServer(t, roomy, func(t *testing.T, s *testenv.Server) {
		read, open := testenv.Call("Read", "path", "a"), s.Open(testenv.Bash("make"))
		s.MustRun("pause")
		s.Restart()
		expect(t, "a safe call", s.Ask(read), "deny paused")
		s.MustRun("resume")
		expect(t, "the open request", s.Peek(open), "deny paused")
		expect(t, "after resuming", s.Ask(read), "allow mode")
	})
}

func TestRotatingOrRemovingAnAgentEndsWhatItsTokenHeld(t *testing.T) {
	eachServer(t, nil, func(t *testing.T, s *testenv.Server) {
		ci := asAgent(t, s, "CI", "--timeout", "1h")
		s.Answer(ci.Open(testenv.Bash("make")), call.AnswerAlways)
		open := ci.Open(testenv.Bash("npm test"))
		expectFailure(t, s.Run("agents", "add", "ci"), "already")
		expectFailure(t, s.Run("agents", "add", "x", "--mode", "yolo"), "acceptEdits")
		expectFailure(t, s.Run("agents", "rotate", "default"), "ELFBOT_AGENT_TOKEN")

		rotated := s.MustRun("agents", "rotate", "ci")
		expectProblem(t, "the old token", ci.Ask(testenv.Bash("make")), http.StatusUnauthorized, "bad_token")
		ci.AgentToken = rotated
		expect(t, "its open request", ci.Peek(open), "deny cancelled")
		if listed := s.MustRun("agents", "--json"); strings.Contains(listed, rotated) || !strings.Contains(listed, `"timeout":3600`) {
			t.Errorf("listed: %s", listed)
		}
		s.MustRun("agents", "remove", "ci")
		expect(t, "a new agent of that name", asAgent(t, s, "ci").Ask(testenv.Bash("make")), "ask")
	})
}

func TestGeneratedTokensArePrivateAndOutliveRestarts(t *testing.T) {
	eachServer(t, testenv.Env{"ELFBOT_AGENT_TOKEN": "", "ELFBOT_ADMIN_TOKEN": ""}, func(t *testing.T, s *testenv.Server) {
		first, read := s.AgentToken, testenv.Call("Read", "path", "a")
		files, _ := filepath.Glob(filepath.Join(s.Data, "*"))
		for _, path := range append(files, s.Data) {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s is open to others: %v", path, err)
			}
		}
		if s.Restart(); s.AgentToken != first || strings.Contains(s.Output(), first) || strings.Contains(s.Output(), s.AdminToken) {
			t.Error("a token changed or was printed")
		}
		if rotated := s.MustRun("agents", "rotate", "default"); func() bool { s.Restart(); return s.AgentToken != rotated }() {
			t.Error("the data directory does not hold the rotated token")
		}
		expect(t, "the rotated token", s.Ask(read), "allow mode")

		// An old copy of the file must not bring its token back.
		if err := os.WriteFile(filepath.Join(s.Data, "agent.token"), []byte(first), 0o600); err != nil {
			t.Fatal(err)
		}
		s.Restart()
		s.AgentToken = first
		expectProblem(t, "the first token", s.Ask(read), http.StatusUnauthorized, "bad_token")
	})
}

func TestABadSettingStopsTheStart(t *testing.T) {
	t.Parallel()
	s, closed := testenv.New(t, nil), testenv.FreeAddress()
	for cause, env := range map[string]testenv.Env{
		"ELFBOT_TIMEOUT=5m":   {"ELFBOT_TIMEOUT": "soon"},
		"without ELFBOT_DATA": {"ELFBOT_REDIS_URL": "redis://:hunter2@" + closed},
		"ELFBOT_DATABASE_URL": {"ELFBOT_DATABASE_URL": "postgres://u:hunter2@" + closed + "/x", "ELFBOT_REDIS_URL": "redis://" + closed},
		"sslmode=require":     {"ELFBOT_DATABASE_URL": "postgres://u:hunter2@" + closed + "/x?sslmode=maybe", "ELFBOT_REDIS_URL": "redis://" + closed},
		"settings file":       {"ELFBOT_CONFIG": filepath.Join(s.Data, "absent.yaml")},
	} {
		r := testenv.Run(t, s.Env.With(env), "", "serve")
		if expectFailure(t, r, cause); strings.Contains(r.Stderr+r.Stdout, "hunter2") {
			t.Errorf("the password was printed: %+v", r)
		}
	}
	expectFailure(t, s.Run("serve", "--max-pending", "0"), "--max-pending")
}

func TestTheAuditCommandFiltersExportsFollowsAndVerifies(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	s.Ask(testenv.Call("Read", "path", "=cmd|calc"))
	s.Ask(testenv.Bash("cat .env"))
	if out := s.MustRun("audit", "--severity", "Critical", "--since", "1h"); strings.Contains(out, "\n") || !strings.Contains(out, "firewall_block") {
		t.Errorf("filtered: %s", out)
	}
	rows, err := csv.NewReader(strings.NewReader(s.MustRun("audit", "--format", "csv", "-n", "2"))).ReadAll()
	if err != nil || len(rows) != 3 || !strings.Contains(strings.Join(rows[1], ","), ",'=cmd|calc,") {
		t.Errorf("CSV: %q, %v", rows, err)
	}

	var followed testenv.Buffer
	follow := exec.CommandContext(t.Context(), testenv.Binary(t), "audit", "--follow", "--format", "jsonl")
	follow.Env, follow.Stdout = s.Env.List(), &followed
	if err := follow.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = follow.Wait() })
	testenv.Eventually(t, "the old events", func() bool { return strings.Count(followed.String(), "\n") == 3 })
	s.Restart()
	id := s.Ask(testenv.Call("Read", "path", "later")).ID
	testenv.Eventually(t, "the new event, once", func() bool {
		return strings.Contains(followed.String(), id) && strings.Count(followed.String(), "\n") == 4
	})

	_, head, _ := strings.Cut(s.MustRun("audit", "verify"), "Head: ")
	s.Stop()
	db, _ := sql.Open("sqlite", filepath.Join(s.Data, "elfbot.db"))
	defer db.Close()
	if _, err := db.Exec(`DELETE FROM audit_log WHERE seq > 2; UPDATE head SET seq = 2, hash = (SELECT hash FROM audit_log WHERE seq = 2)`); err != nil {
		t.Fatal(err)
	}
	expectFailure(t, s.Run("audit", "verify", "--head", head), "cut off")
}

func TestMetricsCountDecisionsAndNeedNoTokenOnTheirOwnPort(t *testing.T) {
	t.Parallel()
	address := testenv.FreeAddress()
	s := testenv.Start(t, testenv.Env{"ELFBOT_METRICS_LISTEN": address, "ELFBOT_LOG_FORMAT": "json"})
	blocked := s.Ask(testenv.Bash("cat .env")).ID
	s.Open(testenv.Bash("make"))
	s.Answer(s.Open(testenv.Bash("make")), call.AnswerAllow)
	s.AwaitOutput(`"request":"` + blocked + `"`)
	testenv.Eventually(t, "the metrics", func() bool {
		resp, err := http.Get("http://" + address + "/metrics")
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		text, _ := io.ReadAll(resp.Body)
		has := func(line string) bool { return strings.Contains(string(text), line+"\n") }
		return has(`elfbot_decisions_total{by="firewall",decision="deny"} 1`) && has("elfbot_open_requests 1") && has("elfbot_time_to_answer_seconds_count 1")
	})
}

func TestDoctorNamesWhatIsWrongAndHowToFixIt(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	s.MustRun("pause")
	s.WriteConfig("agents:\n  lpatop:\n    rules: {deny: [Bash]}\n")
	r := testenv.Run(t, s.Env.With(testenv.Env{"ELFBOT_AGENT_TOKEN": "another-token"}), "", "doctor")
	for _, want := range []string{"SQLite answers", "elfbot resume", `"lpatop"`, "ELFBOT_AGENT_TOKEN is not the one in force"} {
		if !strings.Contains(r.Stdout, want) || r.Status != 0 {
			t.Errorf("want %q in %+v", want, r)
		}
	}
	closed := testenv.FreeAddress()
	r = testenv.Run(t, s.Env.And("ELFBOT_DATABASE_URL=postgres://u:hunter2@"+closed+"/x", "ELFBOT_REDIS_URL=redis://:hunter2@"+closed), "", "doctor")
	if r.Status != 1 || !strings.Contains(r.Stdout, "Start Postgres") || !strings.Contains(r.Stdout, "Start Redis") || strings.Contains(r.Stdout, "hunter2") {
		t.Errorf("with both stores down: %+v", r)
	}
}

func TestRemovingAnOwnerNamesTheAgentsThatItPauses(t *testing.T) {
	t.Parallel()
	s, read := testenv.Start(t, nil), testenv.Call("Read", "path", "a")
	s.SetRole("telegram:7", "member")
	laptop := asAgent(t, s, "laptop", "--owner", "telegram:7")
	if said := s.MustRun("roles", "remove", "telegram:7"); !strings.HasSuffix(said, ": laptop.") {
		t.Errorf("the reply is %q", said)
	}
	expect(t, "the owner's agent", laptop.Ask(read), "deny paused")
	s.MustRun("resume", "laptop")
	expect(t, "after resuming", laptop.Ask(read), "allow mode")
}
