package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/client"
)

// step is one scripted answer. Status zero is a refused connection.
type step struct {
	status int
	body   string
	delay  time.Duration
	reused bool // it goes over a connection that was used before
}

var (
	down    = step{}
	silent  = step{delay: time.Hour}
	pending = step{status: 202, body: `{"id":"r1","decision":"pending"}`}
	allowed = step{status: 200, body: `{"id":"r1","decision":"allow","by":"human","later_field":1}`}
	full    = step{status: 429, body: `{"id":"","decision":"deny","by":"capacity","reason":"full"}`}
	noStore = step{status: 503, body: `{"status":503,"code":"store","detail":"no audit log"}`}
	npmTest = call.Request{Tool: "Bash", Input: call.TextInput("command", "npm test")}
)

// script plays its steps in order, and then repeats the last.
type script struct {
	mu                 sync.Mutex
	steps              []step
	seen, keys, bodies []string
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	next := s.steps[min(len(s.seen), len(s.steps)-1)]
	s.seen = append(s.seen, r.Method+" "+r.URL.EscapedPath())
	if r.Method == http.MethodPost {
		body, _ := io.ReadAll(r.Body)
		s.keys, s.bodies = append(s.keys, r.Header.Get("Idempotency-Key")), append(s.bodies, string(body))
	}
	s.mu.Unlock()
	if trace := httptrace.ContextClientTrace(r.Context()); trace != nil {
		trace.GotConn(httptrace.GotConnInfo{Reused: next.reused})
	}
	select {
	case <-r.Context().Done():
		return nil, r.Context().Err()
	case <-time.After(next.delay):
	}
	if next.status == 0 {
		return nil, errors.New("connection refused")
	}
	w := httptest.NewRecorder()
	if strings.Contains(next.body, `"code"`) {
		w.Header().Set("Content-Type", "application/problem+json")
	}
	w.Header().Set("Retry-After", "5")
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(next.status)
	_, _ = w.WriteString(next.body)
	return w.Result(), nil
}

func play(steps ...step) (*client.Client, *script) {
	s := &script{steps: steps}
	c := client.New(" http://gate.test/ ", "token\n")
	c.Transport = s
	return c, s
}

func TestRestartsAndAFullChannelMakeOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := play(down, step{status: 502}, full, down, pending, pending, down, noStore, full, allowed)
		prompts := 0
		c.OnPending = func(call.Decision) { prompts++ }
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if d, err := c.Ask(ctx, npmTest); err != nil || !d.Allowed() || prompts != 1 {
			t.Fatalf("got %v, %v after %d prompts", d, err, prompts)
		}
		if len(s.keys) != 5 || len(slices.Compact(s.keys)) != 1 || s.keys[0] == "" {
			t.Errorf("keys %q", s.keys)
		}
		if s.bodies[0] != s.bodies[2] || s.bodies[3] != s.bodies[4] || !strings.Contains(s.bodies[4], `"timeout":57`) {
			t.Errorf("a repeat must have the same body, with the time that is left: %q", s.bodies)
		}
	})
}

func TestUnreachableServerIsGivenThirtySeconds(t *testing.T) {
	for _, steps := range [][]step{{down}, {silent}, {pending, down}} {
		synctest.Test(t, func(t *testing.T) {
			c, _ := play(steps...)
			began := time.Now()
			if _, err := c.Ask(t.Context(), npmTest); !errors.Is(err, client.ErrUnreachable) || time.Since(began) != 30*time.Second {
				t.Errorf("%v: got %v after %s", steps, err, time.Since(began))
			}
		})
	}
}

func TestChannelThatStaysFullEndsInItsDenial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := play(full)
		if d, err := c.Ask(t.Context(), npmTest); err != nil || d.By != call.ByCapacity {
			t.Errorf("got %v, %v", d, err)
		}
	})
}

func TestInterruptionWithdraws(t *testing.T) {
	slowPending := pending
	slowPending.delay = 2 * time.Second
	for name, steps := range map[string][]step{
		"while waiting":          {pending, silent, allowed},
		"before the id is known": {slowPending, allowed},
	} {
		synctest.Test(t, func(t *testing.T) {
			c, s := play(steps...)
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Second, cancel)
			d, err := c.Ask(ctx, npmTest)
			if d.Allowed() || !errors.Is(err, context.Canceled) || s.seen[len(s.seen)-1] != "DELETE /v1/requests/r1" {
				t.Errorf("%s: got %v, %v after %q", name, d, err, s.seen)
			}
		})
	}
}

func TestOnlyAProperAllowAllows(t *testing.T) {
	for name, steps := range map[string][]step{
		"the log cannot be written": {noStore, allowed},
		"a page":                    {{status: 200, body: "<html>"}},
		"an empty object":           {{status: 200, body: "{}"}},
		"allow with a 202":          {{status: 202, body: allowed.body}},
		"allow with a 429":          {{status: 429, body: allowed.body}},
		"allow with a 500":          {{status: 500, body: allowed.body}},
		"a redirect":                {{status: 307}, allowed},
		"two decisions":             {{status: 200, body: `{"decision":"deny","decision":"allow"}`}},
		"another request's allow":   {pending, {status: 200, body: `{"id":"r2","decision":"allow"}`}},
	} {
		c, _ := play(steps...)
		if d, err := c.Ask(t.Context(), npmTest); err == nil || d.Allowed() {
			t.Errorf("%s: got %v, %v", name, d, err)
		}
	}
}

func TestProblemKeepsItsCodeAndTheClientHidesItsToken(t *testing.T) {
	c, _ := play(noStore)
	_, err := c.Profile(t.Context())
	if p, ok := errors.AsType[*client.Problem](err); !ok || p.Code != "store" || !strings.Contains(p.Error(), "no audit log") {
		t.Errorf("got %v", err)
	}
	if printed := fmt.Sprintf("%+v", client.New("http://gate.test", "hunter2")); strings.Contains(printed, "hunter2") {
		t.Error(printed)
	}
}

func TestBadSettingsFailAtOnce(t *testing.T) {
	for _, c := range []*client.Client{client.New("localhost:8420", "t"), client.New("", "t"), client.New("http://gate.test", "a\nb")} {
		c.Transport = &script{steps: []step{allowed}}
		if _, err := c.Ask(t.Context(), npmTest); err == nil || errors.Is(err, client.ErrUnreachable) {
			t.Errorf("%q: got %v", c.URL(), err)
		}
	}
}

func TestSessionNameStaysOnePathSegment(t *testing.T) {
	c, s := play(step{status: 204})
	if err := c.EndSession(t.Context(), "../a b?"); err != nil || s.seen[0] != "DELETE /v1/sessions/%2E%2E%2Fa%20b%3F" {
		t.Errorf("got %v after %q", err, s.seen)
	}
}

func TestBusyServerIsWaitedOutWithinTheDeadline(t *testing.T) {
	busy := step{status: 429, body: `{"status":429,"code":"busy","detail":"too much at once"}`}
	synctest.Test(t, func(t *testing.T) {
		c, s := play(busy, busy, pending, busy, allowed)
		began := time.Now()
		if d, err := c.Ask(t.Context(), npmTest); err != nil || !d.Allowed() || len(slices.Compact(s.keys)) != 1 || time.Since(began) < 15*time.Second {
			t.Errorf("got %v, %v after %s", d, err, time.Since(began))
		}
		c, _ = play(busy)
		ctx, cancel := context.WithTimeout(t.Context(), 12*time.Second)
		defer cancel()
		began = time.Now()
		if _, err := c.Ask(ctx, npmTest); err == nil || !strings.Contains(err.Error(), "too much at once") || time.Since(began) > 15*time.Second {
			t.Errorf("got %v after %s", err, time.Since(began))
		}
	})
}

func TestQuietAttemptIsNoOutageWhileTheServerAnswersOthers(t *testing.T) {
	alive := step{status: 200, body: `{"name":"default"}`}
	slowReview := allowed
	slowReview.delay = 4 * time.Minute
	for name, steps := range map[string][]step{
		"a long review":     {slowReview, alive},
		"a dead connection": {pending, silent, alive, allowed},
	} {
		synctest.Test(t, func(t *testing.T) {
			c, s := play(steps...)
			if d, err := c.Ask(t.Context(), npmTest); err != nil || !d.Allowed() || len(s.keys) != 1 {
				t.Errorf("%s: got %v, %v after %q", name, d, err, s.seen)
			}
		})
	}
}

func TestCallOnAnOldConnectionThatDiedIsSentAgainOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		alive, slowReview := step{status: 200, body: `{"name":"default"}`}, allowed
		slowReview.delay, slowReview.reused = time.Minute, true
		c, s := play(step{delay: time.Hour, reused: true}, alive, slowReview, alive)
		began := time.Now()
		d, err := c.Ask(t.Context(), npmTest)
		if lost := time.Since(began) - slowReview.delay; err != nil || !d.Allowed() || len(s.keys) != 2 || s.keys[0] != s.keys[1] || lost > 30*time.Second {
			t.Errorf("got %v, %v after %q, and lost %s", d, err, s.seen, lost)
		}
	})
}
