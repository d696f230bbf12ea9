package faults_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func eachPlatform(t *testing.T, test func(*testing.T, *cluster, platform)) {
	t.Parallel()
	for _, name := range chat.Platforms {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 2, 1, nil, name)
			test(t, c, c.platforms[0])
		})
	}
}

func TestAnotherReplicaTakesOverFromAKilledListener(t *testing.T) {
	eachPlatform(t, func(t *testing.T, c *cluster, p platform) {
		leader := c.listener(t, p.Name)
		other := c.otherThan(leader)
		id := other.Open(testenv.Bash("make one"))
		tap := p.Tap(p.admins[0], p.Prompt(t, id), "Allow")
		if r := other.Await(id); r.Approver != p.admins[0] {
			t.Fatalf("across replicas: %s", r)
		}
		p.Repeat(tap)

		id = leader.Open(testenv.Bash("make two"))
		prompt := p.Prompt(t, id)
		p.Settle(t, prompt.Chat)
		leader.Kill()
		killed := time.Now()
		p.Reply(p.admins[1], prompt, "yes") // while nobody listens
		c.listener(t, p.Name)
		t.Logf("took over after %s", time.Since(killed).Round(100*time.Millisecond))
		if r := other.Await(id); r.Approver != p.admins[1] || len(other.Audit("event=permission_granted")) != 2 {
			t.Errorf("after the takeover: %s", r)
		}
		p.Closed(t, prompt)
	})
}

func TestACrashLeavesNoPromptUnpostedOrUnclosed(t *testing.T) {
	eachPlatform(t, func(t *testing.T, c *cluster, p platform) {
		s := c.replicas[0]
		c.replicas[1].Stop()
		short := testenv.Bash("make soon")
		short.Timeout = 8
		lapsing := s.Open(short)
		prompt := p.Prompt(t, lapsing)

		sends := len(p.Calls(stage.Send))
		p.Fail(stage.Send, slices.Repeat([]stage.Failure{stage.Broken}, 4)...)
		unposted := s.Open(testenv.Bash("make later"))
		p.Until(t, "a failed send", func() bool { return len(p.Calls(stage.Send)) > sends })
		deadline := s.Peek(lapsing).ExpiresAt
		s.Kill()
		time.Sleep(time.Until(deadline))
		s.Restart()

		if closed := p.Closed(t, prompt); !strings.Contains(closed.Text, "expired") {
			t.Errorf("the lapsed prompt shows %q", closed.Text)
		}
		c.listener(t, p.Name)
		p.Tap(p.admins[0], p.Prompt(t, unposted), "Allow")
		if r := s.Await(unposted); !r.Allowed() {
			t.Errorf("got %s", r)
		}
	})
}

func TestAChangeHoldsOnEveryReplicaOnceAcknowledged(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, 0, nil)
	one, two := c.replicas[0], c.replicas[1]
	c.redis.Crash() // so that no hint can help
	read := testenv.Call("Read", "path", "a")
	expect := func(after string, req call.Request, outcome call.Outcome, by call.Cause) {
		t.Helper()
		if r := two.Ask(req); !r.Is(outcome, by) {
			t.Errorf("after %s: %s", after, r)
		}
	}
	one.MustRun("pause")
	expect("pausing", read, call.Deny, call.ByPause)
	one.MustRun("resume")
	read.Requester = "telegram:2"
	one.SetRole("telegram:1", "admin")
	one.SetRole("telegram:2", "admin")
	expect("a promotion", read, call.Allow, call.ByMode)
	one.SetRole("telegram:2", "guest")
	expect("a demotion", read, call.Deny, call.ByRole)

	two.AgentToken = one.MustRun("agents", "add", "ci")
	id := two.Open(testenv.Bash("make"))
	go func() {
		_, _ = one.Try(t.Context(), http.MethodPost, "/v1/requests/"+id+"/answer", one.AdminToken, `{"answer":"always"}`)
	}()
	if r := two.Do(http.MethodGet, "/v1/requests/"+id+"?wait=55", two.AgentToken, ""); !r.Allowed() {
		t.Errorf("with the wake-up lost: %s", r)
	}
	expect("a grant", testenv.Bash("make"), call.Allow, call.ByGrant)
	one.MustRun("grants", "revoke", one.Audit("event=grant_created")[0].Grant)
	for range 5 {
		expect("a revocation", testenv.Bash("make"), call.Pending, "")
	}
	expect("filling the channel without Redis", testenv.Bash("make"), call.Deny, call.ByCapacity)
	one.MustRun("agents", "rotate", "ci")
	if r := two.Ask(testenv.Call("Read", "path", "a")); r.Status != http.StatusUnauthorized {
		t.Errorf("after a rotation: %s", r)
	}
	if r := two.Do(http.MethodGet, "/readyz", "", ""); r.Status != http.StatusOK || !strings.Contains(r.Body, "Redis") {
		t.Errorf("readiness without Redis: %s", r)
	}
}

func TestTwoAdminsCannotRemoveEachOtherAtOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, 0, nil)
	people := []call.Person{"telegram:1", "telegram:2"}
	for range 20 {
		statuses := make(chan int)
		for _, who := range people {
			c.replicas[0].SetRole(who, "admin")
		}
		for i, s := range c.replicas {
			go func() {
				r, _ := s.Try(t.Context(), http.MethodDelete, "/v1/admin/people/"+string(people[i]), s.AdminToken, "")
				statuses <- r.Status
			}()
		}
		if got := <-statuses + <-statuses; got != http.StatusNoContent+http.StatusConflict {
			t.Fatalf("want one removal and one refusal; the statuses add up to %d", got)
		}
	}
}

func TestNothingIsAllowedWhileTheLogCannotBeWritten(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 0, nil)
	s, read := c.replicas[0], testenv.Call("Read", "path", "a")
	available := testenv.Start(t, testenv.Env{"ELFBOT_AUDIT_ASYNC": "true"}.And(
		"ELFBOT_DATABASE_URL="+s.Env["ELFBOT_DATABASE_URL"], "ELFBOT_REDIS_URL="+s.Env["ELFBOT_REDIS_URL"]))
	id, logged := s.Open(testenv.Bash("make")), available.Ask(read).ID
	testenv.Eventually(t, "a fire-and-forget row", func() bool { return len(s.Audit("request="+logged)) == 1 })

	c.postgres.Crash()
	for what, r := range map[string]testenv.Reply{
		"a safe call": s.Ask(read), "an answer": s.Answer(id, call.AnswerAllow), "a wait": s.Peek(id),
		"readiness": s.Do(http.MethodGet, "/readyz", "", ""), "a person's call, fire-and-forget": available.Ask(testenv.Bash("make")),
	} {
		if r.Status != http.StatusServiceUnavailable || strings.Contains(r.Body, "127.0.0.1") {
			t.Errorf("%s: %s", what, r)
		}
	}
	if r := available.Ask(read); !r.Allowed() {
		t.Errorf("a safe call, fire-and-forget: %s", r)
	}
	available.AwaitOutput("an audit row was lost")

	must(t, c.postgres.Start())
	testenv.Eventually(t, "recovery", func() bool { return s.Peek(id).Pending() && s.Ask(read).Allowed() })
}

func TestPauseGetsThroughWhenPostgresGoesSilentUnderATap(t *testing.T) {
	eachPlatform(t, func(t *testing.T, c *cluster, p platform) {
		prompt := p.Prompt(t, c.replicas[0].Open(testenv.Bash("make one")))
		c.proxies[0].Silence()
		start := time.Now()
		p.Tap(p.admins[0], prompt, "Deny")
		p.Command(p.admins[0], prompt.Chat, "pause")
		p.Message(t, "word of the pause", func(m stage.Message) bool { return strings.Contains(m.Text, "Paused") })
		t.Logf("paused after %s", time.Since(start).Round(100*time.Millisecond))
	})
}
