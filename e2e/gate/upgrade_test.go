package gate_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// openReleased starts today's server on what a release stored, and verifies the chain up to that release's last row.
// It also returns the dump, and a function that finds a request's id by an SQL condition.
func openReleased(t *testing.T, stores testenv.Env, release, yaml string) (s *testenv.Server, dump []byte, requestOf func(string) string) {
	t.Helper()
	s = testenv.New(t, stores)
	s.WriteConfig(yaml)
	kind, driver, source := "postgres", "pgx", stores["ELFBOT_DATABASE_URL"]
	if source == "" {
		kind, driver, source = "sqlite", "sqlite", filepath.Join(s.Data, "elfbot.db")
	}
	dump, err := os.ReadFile("testdata/" + release + "." + kind + ".sql")
	if err != nil {
		t.Fatal(err)
	}
	db := connect(t, driver, source)
	run(t, db, string(dump))
	// The dump's deadlines have passed since it was made, and its requests would be cleared away. Those times are not part of the chain.
	run(t, db, fmt.Sprintf(`UPDATE grants SET expires_at = %d; UPDATE requests SET expires_at = %[1]d WHERE ended_at = 0;
		UPDATE requests SET ended_at = %d WHERE ended_at > 0`, time.Now().Add(time.Hour).UnixMicro(), time.Now().UnixMicro()))
	s.Restart()
	s.MustRun("audit", "verify", "--head", string(regexp.MustCompile(`-- head (\S+)`).FindSubmatch(dump)[1]))
	return s, dump, func(condition string) (id string) {
		t.Helper()
		if err := db.QueryRow(`SELECT id FROM requests WHERE ` + condition).Scan(&id); err != nil {
			t.Fatal(condition, err)
		}
		return id
	}
}

func TestTheDataOfA560b22OpensWhole(t *testing.T) {
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, stores testenv.Env) {
		s, _, requestOf := openReleased(t, stores, "a560b22", "")
		open := requestOf("ended_at = 0")
		for command, want := range map[string]string{
			"roles": `discord:2 +member\s+telegram:1 +admin`, "agents": `ci +workspace +10m +requester +1 +discord:2`,
			"audit --severity critical": `firewall_block .*cat \.env`, "audit --agent default": `naïve 🧝\.txt`,
		} {
			if got := s.MustRun(strings.Fields(command)...); !regexp.MustCompile(want).MatchString(got) {
				t.Errorf("elfbot %s: got\n%s", command, got)
			}
		}
		expect(t, "the always", s.Ask(testenv.Bash("make check")), "allow grant")
		expect(t, "the pattern in its session", s.Ask(inSession(testenv.Bash("pytest -x"), "s1")), "allow grant")
		expect(t, "the pattern in another session", s.Ask(inSession(testenv.Bash("pytest -x"), "s2")), "ask")
		expect(t, "the open request", s.Peek(open), "ask")
		s.Answer(open, call.AnswerAllow)
		expect(t, "the open request, answered", s.Peek(open), "allow human")
	})
}

// signedIn returns a function that reads one of the approvals page's addresses as an admin.
func signedIn(t *testing.T, s *testenv.Server) func(path string) string {
	t.Helper()
	jar, _ := cookiejar.New(nil)
	browser := http.Client{Jar: jar}
	read := func(response *http.Response, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		page, _ := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK {
			t.Errorf("%s: %s", response.Request.URL, response.Status)
		}
		return html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(string(page), ""))
	}
	link, _ := url.Parse(s.MustRun("open"))
	read(browser.PostForm(link.String(), nil)) //nolint:bodyclose,noctx // read closes it

	return func(path string) string { return read(browser.Get(s.URL + path)) } //nolint:bodyclose,noctx // as above
}

func TestTheDataOf6078fccOpensWholeUnderTheSameRules(t *testing.T) {
	t.Parallel()
	yaml, err := os.ReadFile("testdata/6078fcc.yaml")
	if err != nil {
		t.Fatal(err)
	}
	testenv.EachStore(t, func(t *testing.T, stores testenv.Env) {
		room := chat.New(t, call.Telegram, stage.Options{Unlimited: true})
		for range 3 { // the fake gives out the same ids as when the dump was made
			room.NewPerson()
		}
		room.NewChannel(stage.Plain)
		s, dump, requestOf := openReleased(t, stores.With(testenv.Env{"ELFBOT_CHATS": "telegram:-1001000001004"}).And(room.Env()...), "6078fcc", string(yaml))
		matches := func(what, got, want string) {
			t.Helper()
			if !regexp.MustCompile("(?s)" + want).MatchString(got) {
				t.Errorf("%s: no %s in\n%s", what, want, got)
			}
		}
		rows, _ := strconv.ParseInt(string(regexp.MustCompile(`-- head (\d+)`).FindSubmatch(dump)[1]), 10, 64)
		for command, want := range map[string]string{
			"roles":                     `discord:9 +guest.*6000001001 +admin.*6000001002 +member.*6000001003 +admin`,
			"agents":                    `ci .*workspace .*6000001002.*default +default +20m.*pay +default +10m +members +2`,
			"grants":                    `make check`,
			"audit --event notice_sent": `All done.*Halfway there|Halfway there.*All done`,
			"audit --event vote_cast":   `refund`,
			"audit --session s1":        `naïve 🧝\.txt`,
		} {
			matches("elfbot "+command, s.MustRun(strings.Fields(command)...), want)
		}
		var open api.OpenRequests
		if err := json.Unmarshal([]byte(s.Admin(http.MethodGet, "/v1/admin/requests", "").Body), &open); err != nil || len(open.Requests) != 2 {
			t.Fatalf("open are %+v, %v", open, err)
		}
		for _, r := range open.Requests {
			if want := map[string]string{"pay": "[telegram:6000001002]", "default": "[]"}[r.Agent]; fmt.Sprint(r.Votes) != want {
				t.Errorf("%s has the votes %v", r.Agent, r.Votes)
			}
		}

		page, stories := signedIn(t, s), ""
		told := map[string]bool{"": true}
		for _, e := range s.Audit("") {
			if !told[e.Request] {
				told[e.Request], stories = true, stories+page("/log/"+e.Request)
			}
			if strings.HasPrefix(string(e.Event), "rules_") || e.Seq > rows && strings.HasPrefix(string(e.Event), "agent_") {
				t.Errorf("the upgrade changed the rules or an agent: %+v", e)
			}
		}
		for _, want := range []string{
			`“always” grant from[^.]*is in force.*?It allowed 1 later call`, `Allowed by the “always” grant`, `Firewall flag:`, `Postgres`, `Nobody answered in time`,
			`6000001002, ✓ telegram:6000001003`, `Refused \(2\)\s+Bash: cat \.env.*?The agent says:\s+All done`,
		} {
			matches("the stories", stories, want)
		}
		matches("the session", page("/log?session=s1"), `Refused \(3\)\s+git push --force.*Lapsed unanswered \(1\)\s+make slow`)
		matches("the open requests", page("/"), `make docs`)
		page("/access")

		inShop := func(r call.Request) call.Request {
			r.Workspace = "/home/dev/shop"
			return inSession(r, "s1")
		}
		for command, want := range map[string]string{
			"make check": "allow grant", "pytest -x": "allow grant", "go vet ./...": "allow rule", "cat .env.test": "ask",
			"terraform apply": "deny rule", "cat customers/list.csv": "deny firewall",
		} {
			expect(t, command, s.Ask(inShop(testenv.Bash(command))), want)
		}
		expect(t, "the session's grant", s.Ask(inShop(testenv.Call("Write", "path", "b.txt", "content", "b"))), "allow grant")
		docs := requestOf("ended_at = 0 AND agent = 'default' ORDER BY created_at LIMIT 1")
		s.Answer(docs, call.AnswerAllow)
		expect(t, "the open request, answered", s.Peek(docs), "allow human")
		pay := s.For(t)
		pay.AgentToken = string(regexp.MustCompile(`-- pay's token (\S+)`).FindSubmatch(dump)[1])
		expect(t, "the request that two had allowed", pay.Peek(requestOf("ended_at > 0 AND agent = 'pay'")), "allow human")
		expect(t, "the request with one vote", pay.Peek(requestOf("ended_at = 0 AND agent = 'pay'")), "ask")
		s.Restart()
		s.MustRun("audit", "verify")
		matches("the paused agent", s.Admin(http.MethodGet, "/v1/admin/agents", "").Body, `"name":"ci"[^}]*"paused":true`)
		if asked := s.Admin(http.MethodGet, "/v1/admin/requests", "").Body; strings.Contains(asked, "difference") {
			t.Errorf("the admins are asked about the rules: %s", asked)
		}
	})
}
