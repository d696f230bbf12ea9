package gate_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestBadInputNamesItsCauseAndCostsNobodyARow(t *testing.T) {
	eachServer(t, roomy.With(testenv.Env{"ELFBOT_MODE": "bypassPermissions"}), func(t *testing.T, s *testenv.Server) {
		bad := []struct {
			body   string
			status int
			cause  string
		}{
			{`{"tool":`, 400, "invalid JSON"},
			{``, 400, "body"},
			{`{"tool":"Bash","input":{}}`, 400, "command"},
			{`{"tool":"Read","input":{"path":"a"},"requestor":"telegram:9"}`, 400, "requestor"},
			{`{"tool":"Bash","input":{"command":"ls\u0000"}}`, 400, "NUL"},
			{`{"tool":"Bash","input":{"command":"ls"},"chat":"telegram:-5"}`, 403, "telegram:-5"},
			{testenv.JSON(testenv.Bash(strings.Repeat("x", call.MaxCommand+1))), 413, "256 KiB"},
			{`{"tool":"X","input":{"a":` + strings.Repeat("[", 100_000), 413, "64"},
		}
		whole := testenv.Call("Write", "path", "a", "content", "a\x00b 🧝 '); DROP TABLE audit_log; --")
		replies := together(t, 4*len(bad), func(i int) (testenv.Reply, error) {
			if i < len(bad) {
				return s.Try(t.Context(), http.MethodPost, "/v1/requests", s.AgentToken, bad[i].body)
			}
			return post(t, s, whole)
		})
		for i, r := range replies {
			if i < len(bad) {
				expectProblem(t, bad[i].cause, r, bad[i].status, bad[i].cause)
			} else if events := s.Audit("request=" + r.ID); !r.Allowed() || len(events) != 1 || events[0].Call.Input.Text("content") != whole.Input.Text("content") {
				t.Errorf("%s was logged as %+v", r, events)
			}
		}
		for path, status := range map[string]int{"/v1/requests/%00": 404, "/v1/requests/x?wait=56": 422, "/v1/requests/x?wiat=1": 422, "/v1/nothing": 404} {
			expectProblem(t, path, s.Do(http.MethodGet, path, s.AgentToken, ""), status, "")
		}
		expectProblem(t, "NUL in a session", s.Do(http.MethodDelete, "/v1/sessions/%00", s.AgentToken, ""), 400, "session")
		expectProblem(t, "bad UTF-8 in a session", s.Do(http.MethodDelete, "/v1/sessions/%ff", s.AgentToken, ""), 400, "session")
		expectProblem(t, "NUL in a filter", s.Do(http.MethodGet, "/v1/audit?request=%00", s.AdminToken, ""), 400, "NUL")
		expectProblem(t, "a misspelt event", s.Do(http.MethodGet, "/v1/audit?event=firewal", s.AdminToken, ""), 400, "firewall_block")
	})
}

func TestABodyIsTakenUpToItsLimit(t *testing.T) {
	eachServer(t, nil, func(t *testing.T, s *testenv.Server) {
		body := func(size int) string {
			const head, tail = `{"tool":"Notify","input":{"text":"`, `"}}`
			return head + strings.Repeat("x", size-len(head)-len(tail)) + tail
		}
		expect(t, "at the limit", s.Do(http.MethodPost, "/v1/requests", s.AgentToken, body(call.MaxBody)), "allow mode")
		// Wrapping the reader hides its length, so the limit is met while reading.
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/v1/requests", io.MultiReader(strings.NewReader(body(call.MaxBody+1))))
		req.Header.Set("Authorization", "Bearer "+s.AgentToken)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		if text, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusRequestEntityTooLarge || !bytes.Contains(text, []byte("4 MiB")) {
			t.Errorf("past the limit: %s %s", resp.Status, text)
		}
	})
}

// The routes come from the generated document, so a new one cannot be left unguarded.
func TestEveryRouteTakesOnlyItsOwnToken(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	var document struct {
		Paths map[string]map[string]struct {
			Security []map[string][]string `json:"security"`
		} `json:"paths"`
	}
	if err := json.Unmarshal([]byte(s.Do(http.MethodGet, "/openapi.json", "", "").Body), &document); err != nil || len(document.Paths) < 15 {
		t.Fatalf("%d paths, %v", len(document.Paths), err)
	}
	docs, _ := os.ReadFile(filepath.Join(testenv.Root(), "docs", "api.md"))
	for pattern, methods := range document.Paths {
		if !bytes.Contains(docs, []byte(pattern)) {
			t.Errorf("docs/api.md lacks %s", pattern)
		}
		for method, op := range methods {
			method, path := strings.ToUpper(method), strings.NewReplacer("{", "", "}", "").Replace(pattern)
			if pattern == "/healthz" || pattern == "/readyz" {
				if r := s.Do(method, path, "", ""); r.Status != http.StatusOK {
					t.Errorf("%s: %s", path, r)
				}
				continue
			}
			wrong := s.AgentToken
			if _, forAgents := op.Security[0]["agent"]; forAgents {
				wrong = s.AdminToken
			}
			expectProblem(t, method+" "+path, s.Do(method, path, "", "{}"), http.StatusUnauthorized, "Bearer")
			expectProblem(t, method+" "+path, s.Do(method, path, wrong, "{}"), http.StatusForbidden, "wrong_token")
		}
	}
}

func TestAnAgentSeesOnlyItsOwnRequests(t *testing.T) {
	eachServer(t, nil, func(t *testing.T, s *testenv.Server) {
		stranger := asAgent(t, s, "stranger")
		open := s.Open(testenv.Bash("make"))
		for _, id := range []string{open, s.Ask(testenv.Call("Read", "path", "a")).ID} {
			expectProblem(t, "reading", stranger.Peek(id), http.StatusNotFound, "no such request")
			expectProblem(t, "withdrawing", s.Do(http.MethodDelete, "/v1/requests/"+id, stranger.AgentToken, ""), http.StatusNotFound, "no such request")
		}
		expect(t, "the request", s.Peek(open), "ask")
	})
}

func TestBadTokensAreThrottledWithoutLockingOutGoodOnes(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	expectProblem(t, "the first bad token", s.Do(http.MethodGet, "/v1/agent", "wrong", ""), http.StatusUnauthorized, "bad_token")
	testenv.Eventually(t, "throttling", func() bool {
		return s.Do(http.MethodGet, "/v1/agent", "wrong", "").Status == http.StatusTooManyRequests
	})
	expect(t, "a good token", s.Ask(testenv.Call("Read", "path", "a")), "allow mode")
}

// The corpus belongs to someone else, so it is read where it is present. The project's own cases always run.
func TestRealCommandsGoThroughCheckAndTheServer(t *testing.T) {
	var lines []string
	for _, command := range []string{"ls -la", "cat <<'EOF' > a.py\nprint('é')\nEOF", "for f in *; do", "sed -i '1d' a && git diff", "cat .env"} {
		lines = append(lines, testenv.JSON(testenv.Bash(command)))
	}
	if corpus, err := os.ReadFile(filepath.Join(testenv.Root(), "..", "shared", "cases", "agent-commands.jsonl")); err == nil {
		lines = append(lines, strings.Split(strings.TrimSpace(string(corpus)), "\n")...)
	}
	eachServer(t, roomy.With(testenv.Env{"ELFBOT_MODE": "bypassPermissions"}), func(t *testing.T, s *testenv.Server) {
		checked := strings.Split(strings.TrimSpace(testenv.Run(t, s.Env, strings.Join(lines, "\n"), "check", "--modes").Stdout), "\n")
		if len(checked) != len(lines) {
			t.Fatalf("check gave %d lines for %d", len(checked), len(lines))
		}
		const workers = 16
		together(t, workers, func(worker int) (r testenv.Reply, err error) {
			for i := worker; i < len(lines) && err == nil; i += workers {
				r, err = s.Try(t.Context(), http.MethodPost, "/v1/requests?wait=0", s.AgentToken, lines[i])
				if r.Status != http.StatusOK || r.Allowed() != strings.Contains(checked[i], `"bypassPermissions":"allow"`) {
					t.Errorf("line %d: check says %s, the server %s", i+1, checked[i], r)
				}
			}
			return r, err
		})
		if got := len(s.Audit("agent=default")) - 1; got != len(lines) {
			t.Errorf("%d rows for %d requests", got, len(lines))
		}
	})
}
