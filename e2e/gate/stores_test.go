package gate_test

import (
	"crypto/rand"
	"database/sql"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

var generatedTokens = testenv.Env{"ELFBOT_AGENT_TOKEN": "", "ELFBOT_ADMIN_TOKEN": ""}

func dataFile(t *testing.T, s *testenv.Server, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(s.Data, name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(data))
}

func TestASecondServerOnTheSameFolderChangesNothing(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	rows := len(s.Audit(""))
	expectFailure(t, s.Run("serve", "--listen", testenv.FreeAddress(), "--mode", "bypassPermissions"), "already running")
	if url := dataFile(t, s, "server.url"); url != s.URL || len(s.Audit("")) != rows {
		t.Errorf("hooks now point at %s, and the log has %d rows for %d", url, len(s.Audit("")), rows)
	}
	expect(t, "a flagged call", s.Ask(testenv.Bash("git push --force")), "ask")
}

func TestChangingStoresIsRefusedUntilEverythingHasMoved(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, generatedTokens)
	sqlite, postgres, token := s.Env, s.Env.With(testenv.Shared(t)), s.AgentToken
	s.Answer(s.Open(testenv.Bash("make")), call.AnswerAlways)
	ci := asAgent(t, s, "ci")
	open := ci.Open(testenv.Call("Write", "path", "a", "content", "a\x00\\ 🧝"))
	s.MustRun("pause", "default")
	_, head, _ := strings.Cut(s.MustRun("audit", "verify"), "Head: ")
	expectFailure(t, testenv.Run(t, postgres, "", "migrate", "--from-sqlite"), "already running")
	s.Stop()

	s.Env = postgres
	expectFailure(t, s.Run("serve"), "elfbot migrate --from-sqlite")
	expectFailure(t, s.Run("roles", "set", "telegram:1", "admin"), "elfbot migrate --from-sqlite")
	s.MustRun("migrate", "--from-sqlite")
	expectFailure(t, s.Run("migrate", "--from-sqlite"), "already holds")
	s.Restart()
	if s.AgentToken != token {
		t.Error("agent.token was replaced")
	}
	s.MustRun("audit", "verify", "--head", head)
	expect(t, "the pause", s.Ask(testenv.Bash("make")), "deny paused")
	s.MustRun("resume", "default")
	expect(t, "the grant", s.Ask(testenv.Bash("make")), "allow grant")
	s.Answer(open, call.AnswerAllow)
	expect(t, "the open request", ci.Peek(open), "allow human")
	s.Stop()

	expectFailure(t, testenv.Run(t, sqlite, "", "serve"), "records are in Postgres")
	expectFailure(t, testenv.Run(t, sqlite.With(testenv.Shared(t)), "", "serve"), "empty database")
	fresh := sqlite.With(testenv.Shared(t))
	expectFailure(t, testenv.Run(t, fresh, "", "migrate", "--from-sqlite"), "out of date")
	expectFailure(t, testenv.Run(t, fresh, "", "serve"), "empty database")
}

func TestNothingIsAllowedIntoADeletedDatabase(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	if err := os.RemoveAll(s.Data); err != nil {
		t.Fatal(err)
	}
	expectProblem(t, "readiness", s.Do(http.MethodGet, "/readyz", "", ""), http.StatusServiceUnavailable, "not_ready")
	expectProblem(t, "a safe call", s.Ask(testenv.Call("Read", "path", "a")), http.StatusServiceUnavailable, "unavailable")
	s.AwaitOutput("was deleted or replaced")
}

func TestReadyMeansThatACallCanBeRecorded(t *testing.T) {
	t.Parallel()
	redis := testenv.OwnRedis(t)
	url := testenv.SharedPostgres(t).NewDatabase(t)
	s := testenv.Start(t, testenv.Env{"ELFBOT_DATABASE_URL": url, "ELFBOT_REDIS_URL": redis.URL})
	read := testenv.Call("Read", "path", "a")

	redis.Crash()
	expect(t, "without Redis", s.Ask(read), "allow mode")
	if r := s.Do(http.MethodGet, "/readyz", "", ""); r.Status != http.StatusOK || !strings.Contains(r.Body, "degraded") {
		t.Errorf("without Redis: %s", r)
	}

	// As on a full disk, reads go on working.
	db := connect(t, "pgx", url)
	run(t, db, `CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER no_room BEFORE INSERT ON audit_log EXECUTE FUNCTION no_room();
		CREATE TRIGGER no_room BEFORE INSERT ON notes EXECUTE FUNCTION no_room()`)
	expectProblem(t, "a call with no room", s.Ask(read), http.StatusServiceUnavailable, "unavailable")
	expectProblem(t, "readiness with no room", s.Do(http.MethodGet, "/readyz", "", ""), http.StatusServiceUnavailable, "no writes")
	run(t, db, `DROP FUNCTION no_room CASCADE`)
	s.AwaitReady()
}

func connect(t *testing.T, driver, source string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, source)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func run(t *testing.T, db *sql.DB, statements string) {
	t.Helper()
	if _, err := db.Exec(statements); err != nil {
		t.Fatal(err)
	}
}

func TestAPairedChatWithNoBotNamesTheMissingToken(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	s.MustRun("agents", "add", "ci", "--chat", "telegram:-1001")
	s.Restart()
	s.AwaitOutput("telegram:-1001 is paired")
	if r := s.Do(http.MethodGet, "/healthz", "", ""); !strings.Contains(r.Body, "degraded") || !strings.Contains(r.Body, "ELFBOT_TELEGRAM_TOKEN") {
		t.Errorf("health: %s", r)
	}
}

func TestARetiredTokenStaysRetired(t *testing.T) {
	eachServer(t, nil, func(t *testing.T, s *testenv.Server) {
		s.Stop()
		for _, variable := range []string{"ELFBOT_ADMIN_TOKEN", "ELFBOT_AGENT_TOKEN"} {
			old := s.Env
			s.Env = old.With(testenv.Env{variable: rand.Text()})
			s.Restart()
			s.Stop()
			expectFailure(t, testenv.Run(t, old, "", "serve"), variable+" is a retired token")
		}
		s.Restart()
		expect(t, "the new token", s.Ask(testenv.Call("Read", "path", "a")), "allow mode")
		s.AgentToken = testenv.AgentToken
		expectProblem(t, "the old token", s.Ask(testenv.Call("Read", "path", "a")), http.StatusUnauthorized, "bad_token")

		removed := asAgent(t, s, "ci").AgentToken
		s.MustRun("agents", "remove", "ci")
		s.Stop()
		expectFailure(t, testenv.Run(t, s.Env.With(testenv.Env{"ELFBOT_ADMIN_TOKEN": removed}), "", "serve"), "retired token")
	})
}
