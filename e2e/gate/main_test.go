// Package gate_test drives the built binary over HTTP, on both store pairs,
// with the admin token in place of a chat.
package gate_test

import (
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// roomy keeps the limits out of tests that are about something else.
var roomy = testenv.Env{"ELFBOT_MAX_PENDING": "1000", "ELFBOT_PROMPT_LIMIT": "100000", "ELFBOT_RATE_LIMIT": "100000"}

// eachServer runs a test against a server on each store pair.
func eachServer(t *testing.T, env testenv.Env, test func(*testing.T, *testenv.Server)) {
	t.Helper()
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, stores testenv.Env) { test(t, testenv.Start(t, stores.With(env))) })
}

// outcome spells a reply as the tables in these tests do: "ask", "allow mode" or "deny firewall".
func outcome(r testenv.Reply) string {
	switch r.Decision.Decision {
	case call.Pending:
		return "ask"
	case "":
		return r.String()
	}
	return string(r.Decision.Decision) + " " + string(r.By)
}

func expect(t *testing.T, what string, r testenv.Reply, want string) {
	t.Helper()
	if got := outcome(r); got != want {
		t.Errorf("%s: got %s, want %s (%s)", what, got, want, r.Reason)
	}
}

func expectProblem(t *testing.T, what string, r testenv.Reply, status int, cause string) {
	t.Helper()
	if r.Status != status || !strings.Contains(r.Body, cause) || r.Header.Get("Content-Type") != "application/problem+json" || r.Allowed() {
		t.Errorf("%s: got %s, want a %d problem with %q", what, r, status, cause)
	}
}

func inSession(req call.Request, session string) call.Request {
	req.Session = session
	return req
}

func by(req call.Request, requester call.Person) call.Request {
	req.Requester = requester
	return req
}

// asAgent adds an agent with the given flags, and returns the server as that agent sees it.
func asAgent(t *testing.T, s *testenv.Server, name string, flags ...string) *testenv.Server {
	t.Helper()
	view := s.For(t)
	view.AgentToken = s.MustRun(append([]string{"agents", "add", name}, flags...)...)
	return view
}
