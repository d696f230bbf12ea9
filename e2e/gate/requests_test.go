package gate_test

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"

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
			if again := s.Peek(r.ID); !reflect.DeepEqual(again.Decision, r.Decision) {
				t.Errorf("%s reads back as %s", r, again)
			}
		}
		if r := s.Peek(refused); r.Reason != "use npm ci" {
			t.Errorf("the agent is told %q", r.Reason)
		}
	})
}

func TestAnAgentOverItsLimitIsToldWhenToRetryWhateverItSent(t *testing.T) {
	eachServer(t, testenv.Env{"ELFBOT_RATE_LIMIT": "1"}, func(t *testing.T, s *testenv.Server) {
		large, refused := testenv.Call("Notify", "text", strings.Repeat("x", 1<<20)), 0
		for _, r := range together(t, 20, func(int) (testenv.Reply, error) { return post(t, s, large) }) {
			if r.Is(call.Deny, call.ByRateLimit) && r.Status == http.StatusTooManyRequests && r.Header.Get("Retry-After") == "1" {
				refused++
			} else if !r.Allowed() {
				t.Errorf("got %s", r)
			}
		}
		if refused == 0 {
			t.Error("none was refused")
		}
	})
}
