package gate_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// together runs n requests at once.
func together(t *testing.T, n int, send func(i int) (testenv.Reply, error)) []testenv.Reply {
	replies := make([]testenv.Reply, n)
	var sending sync.WaitGroup
	for i := range replies {
		sending.Go(func() {
			var err error
			if replies[i], err = send(i); err != nil {
				t.Error(err)
			}
		})
	}
	sending.Wait()
	return replies
}

func post(t *testing.T, s *testenv.Server, req call.Request, headers ...string) (testenv.Reply, error) {
	return s.Try(t.Context(), http.MethodPost, "/v1/requests?wait=0", s.AgentToken, testenv.JSON(req), headers...)
}

func TestTheSixthOpenRequestIsRefusedUntilOneEnds(t *testing.T) {
	eachServer(t, nil, func(t *testing.T, s *testenv.Server) {
		var open []string
		for _, r := range together(t, 9, func(i int) (testenv.Reply, error) { return post(t, s, testenv.Bash(fmt.Sprint("make ", i))) }) {
			if r.Pending() {
				open = append(open, r.ID)
			} else if !r.Is(call.Deny, call.ByCapacity) || r.Status != http.StatusTooManyRequests || r.Header.Get("Retry-After") == "" {
				t.Errorf("got %s", r)
			}
		}
		if len(open) != 5 {
			t.Fatalf("%d are open", len(open))
		}
		expect(t, "a safe call while full", s.Ask(testenv.Call("Read", "path", "a")), "allow mode")
		sixth := func() testenv.Reply { r, _ := post(t, s, testenv.Bash("make"), "Idempotency-Key", "k"); return r }
		expect(t, "a keyed call while full", sixth(), "deny capacity")
		expect(t, "withdrawing", s.Do(http.MethodDelete, "/v1/requests/"+open[0], s.AgentToken, ""), "deny cancelled")
		id := sixth().ID
		if again := sixth(); !again.Pending() || again.ID != id {
			t.Errorf("rejoining in a full channel: %s, want %s", again, id)
		}
	})
}

func TestSilenceDeniesAndALateAnswerChangesNothing(t *testing.T) {
	eachServer(t, testenv.Env{"ELFBOT_TIMEOUT": "1s"}, func(t *testing.T, s *testenv.Server) {
		req := testenv.Bash("npm test")
		req.Timeout = 3600 // it can only shorten
		unwatched := s.Open(req)
		r := s.Do(http.MethodPost, "/v1/requests?wait=55", s.AgentToken, testenv.JSON(req))
		if !r.Is(call.Deny, call.ByTimeout) || r.Approver != "" || r.Status != http.StatusOK {
			t.Errorf("got %s", r)
		}
		expectProblem(t, "a late answer", s.Answer(r.ID, call.AnswerAllow), http.StatusConflict, "timeout")
		testenv.Eventually(t, "a request that nobody waits on to lapse", func() bool { return len(s.Audit("event=permission_timeout&request="+unwatched)) == 1 })
	})
}

func TestRacingAnswersAndWithdrawalsHaveOneWinner(t *testing.T) {
	eachServer(t, roomy, func(t *testing.T, s *testenv.Server) {
		for range 10 {
			id := s.Open(testenv.Bash("npm test"))
			replies := together(t, 6, func(i int) (testenv.Reply, error) {
				if i%3 == 2 {
					return s.Try(t.Context(), http.MethodDelete, "/v1/requests/"+id, s.AgentToken, "")
				}
				return s.Try(t.Context(), http.MethodPost, "/v1/requests/"+id+"/answer", s.AdminToken, `{"answer":"`+[]string{"allow", "deny"}[i%3]+`"}`)
			})
			final, endings := s.Peek(id), 0
			for _, r := range replies {
				if r.Status != http.StatusConflict && outcome(r) != outcome(final) {
					t.Errorf("one was told %s, and the agent %s", r, final)
				}
			}
			for _, e := range s.Audit("request=" + id) {
				if e.Decision != "" {
					endings++
				}
			}
			if endings != 1 {
				t.Errorf("%d decisions in the log", endings)
			}
		}
	})
}

func TestAKeyRejoinsItsOwnRequest(t *testing.T) {
	eachServer(t, roomy, func(t *testing.T, s *testenv.Server) {
		for key, req := range map[string]call.Request{"asks": testenv.Bash("npm test"), "passes": testenv.Call("Read", "path", "a")} {
			replies := together(t, 8, func(int) (testenv.Reply, error) { return post(t, s, req, "Idempotency-Key", key) })
			for _, r := range replies {
				if r.ID != replies[0].ID || outcome(r) != outcome(replies[0]) {
					t.Errorf("%s: %s, but also %s", key, replies[0], r)
				}
			}
			if events := s.Audit("request=" + replies[0].ID); len(events) != 1 {
				t.Errorf("%s: logged %+v", key, events)
			}
			for _, another := range []call.Request{testenv.Bash("make"), testenv.Call("Read", "path", "b")} {
				r, _ := post(t, s, another, "Idempotency-Key", key)
				expectProblem(t, key+" with another body", r, http.StatusUnprocessableEntity, "another body")
			}
			if r, _ := post(t, asAgent(t, s, key), req, "Idempotency-Key", key); r.ID == replies[0].ID || r.ID == "" {
				t.Errorf("%s: another agent got %s", key, r)
			}
		}
	})
}

func TestRateLimitsAreLoggedAsCounts(t *testing.T) {
	eachServer(t, testenv.Env{"ELFBOT_RATE_LIMIT": "1", "ELFBOT_PROMPT_LIMIT": "1"}, func(t *testing.T, s *testenv.Server) {
		s.Open(testenv.Bash("make"))
		expect(t, "a second prompt in a minute", s.Ask(testenv.Bash("make")), "deny rate_limit")
		refused := 1
		for _, r := range together(t, 100, func(int) (testenv.Reply, error) { return post(t, s, testenv.Call("Read", "path", "a")) }) {
			if r.Is(call.Deny, call.ByRateLimit) && r.Status == http.StatusTooManyRequests && r.Header.Get("Retry-After") == "1" {
				refused++
			} else if !r.Allowed() {
				t.Errorf("got %s", r)
			}
		}
		expect(t, "another agent", asAgent(t, s, "calm").Ask(testenv.Call("Read", "path", "a")), "allow mode")
		var rows []audit.Event
		testenv.Eventually(t, "the counts to add up", func() bool {
			counted := 0
			rows = s.Audit("event=rate_limited")
			for _, e := range rows {
				counted += e.Count
			}
			return counted == refused
		})
		if refused < 50 || len(rows) > refused/4 {
			t.Errorf("%d refusals made %d rows", refused, len(rows))
		}
	})
}

func TestARestartLosesNothing(t *testing.T) {
	eachServer(t, testenv.Env{"ELFBOT_ADMINS": "telegram:1"}, func(t *testing.T, s *testenv.Server) {
		s.Answer(s.Open(testenv.Bash("make")), call.AnswerAlways)
		s.SetRole("telegram:2", "admin")
		s.SetRole("telegram:1", "guest")
		keyed := func() testenv.Reply { r, _ := post(t, s, testenv.Bash("npm test"), "Idempotency-Key", "k"); return r }
		id := keyed().ID
		for range 4 {
			s.Open(testenv.Bash("npm ci"))
		}
		waited := make(chan testenv.Reply)
		go func() {
			r, _ := s.Try(t.Context(), http.MethodGet, "/v1/requests/"+id+"?wait=55", s.AgentToken, "")
			waited <- r
		}()
		s.Peek(id)
		// A wait that had not connected yet gets no response at all; none may get a denial.
		if status, r := s.Stop(), <-waited; status != 0 || r.Status != 0 && !r.Pending() {
			t.Errorf("SIGTERM: exit status %d, and the waiting agent got %s", status, r)
		}
		s.Restart()
		s.Restart() // after kill -9
		if r := keyed(); r.ID != id || !r.Pending() {
			t.Errorf("the key gives %s, want %s", r, id)
		}
		expect(t, "the cap", s.Ask(testenv.Bash("npm ci")), "deny capacity")
		expect(t, "the grant", s.Ask(testenv.Bash("make")), "allow grant")
		expect(t, "the first admin, demoted", s.Ask(by(testenv.Bash("make"), "telegram:1")), "deny role")
		s.Answer(id, call.AnswerAllow)
		expect(t, "the open request", s.Await(id), "allow human")
	})
}

func TestEachEndingIsLoggedWithItsKindAndSeverity(t *testing.T) {
	eachServer(t, nil, func(t *testing.T, s *testenv.Server) {
		refused := s.Open(testenv.Bash("make"))
		s.Admin(http.MethodPost, "/v1/requests/"+refused+"/answer", `{"answer":" Deny ","reason":"use npm ci"}`)
		for want, r := range map[string]testenv.Reply{
			"permission_granted info mode":      s.Ask(testenv.Call("Read", "path", "a")),
			"permission_granted info human":     s.Answer(s.Open(testenv.Bash("make")), call.AnswerAllow),
			"permission_denied warn human":      s.Peek(refused),
			"permission_denied warn role":       s.Ask(by(testenv.Bash("make"), "telegram:9")),
			"firewall_block critical firewall":  s.Ask(testenv.Bash("cat .env")),
			"command_blocked critical firewall": s.Ask(testenv.Bash("rm -rf /")),
		} {
			events := s.Audit("request=" + r.ID)
			e := events[len(events)-1]
			if got := fmt.Sprint(e.Event, " ", e.Severity, " ", e.By); got != want || e.Reason != r.Reason || e.Approver != r.Approver || e.Call == nil {
				t.Errorf("%s was logged as %+v, want %s", r, e, want)
			}
			if again := s.Peek(r.ID); again.Decision != r.Decision {
				t.Errorf("%s reads back as %s", r, again)
			}
		}
		if r := s.Peek(refused); r.Reason != "use npm ci" {
			t.Errorf("the agent is told %q", r.Reason)
		}
	})
}
