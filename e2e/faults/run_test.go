package faults_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

const shortRun = 300

var (
	requests = flag.Int("requests", shortRun, "the least number of requests in the fault run")
	seed     = flag.Uint64("seed", 1, "the fault run's seed")
)

var roomy = testenv.Env{"ELFBOT_RATE_LIMIT": "10000", "ELFBOT_PROMPT_LIMIT": "1000000"}

// mostPrompted is the size of run beyond which only calls that need no person
// are added, since the platforms take no more than 25 messages a second.
const mostPrompted = 3500

// recoveryLimit is how soon after a fault all service must be back.
const recoveryLimit = 45 * time.Second

type fault struct {
	name   string
	inject func()
}

// faults lists restarts first, since a later one would cure a replica that another fault had wedged.
func (c *cluster) faults(t *testing.T, dice *rand.Rand) []fault {
	someReplica := func() *testenv.Server { return c.replicas[dice.IntN(len(c.replicas))] }
	somePlatform := func() platform { return c.platforms[dice.IntN(len(c.platforms))] }
	down := func() { time.Sleep(time.Duration(200+dice.IntN(1000)) * time.Millisecond) }
	return []fault{
		{"a killed replica", func() { s := someReplica(); s.Kill(); down(); s.Restart() }},
		{"a killed listener", func() { s := c.listener(t, somePlatform().Name); s.Kill(); down(); s.Restart() }},
		{"a shutdown", func() {
			s := someReplica()
			if status := s.Stop(); status != 0 {
				t.Errorf("SIGTERM gave exit status %d", status)
			}
			s.Restart()
		}},
		{"a hanging platform", func() {
			p := somePlatform()
			p.SetOutage(stage.Hang)
			down()
			p.SetOutage(0)
		}},
		{"a stopped process", func() {
			resume := testenv.Freeze(t, c.listener(t, somePlatform().Name))
			time.Sleep(6 * time.Second) // past its leases and claims
			resume()
		}},
		{"a flushed Redis", func() { must(t, c.redis.Flush()) }},
		{"a crashed Redis", func() { c.redis.Crash(); down(); must(t, c.redis.Start()) }},
		{"a crashed Postgres", func() { c.postgres.Crash(); down(); must(t, c.postgres.Start()) }},
		{"silent connections to Postgres", c.proxies[0].Silence},
		{"silent connections to Redis", c.proxies[1].Silence},
		{"cut connections to the stores", func() {
			for range 10 {
				c.proxies[dice.IntN(len(c.proxies))].Cut()
				time.Sleep(100 * time.Millisecond)
			}
		}},
		{"cut connections to a platform", func() { somePlatform().Drop() }},
	}
}

// run keeps agents asking while meanwhile runs, lets everything settle, and returns the history.
func (l *load) run(agents int, meanwhile func()) history {
	var stopping atomic.Bool
	var asking sync.WaitGroup
	defer asking.Wait()
	defer stopping.Store(true)
	for _, p := range l.platforms {
		go p.Watch(l.t.Context(), l.notePrompt)
	}
	for range agents {
		asking.Go(func() {
			for !stopping.Load() {
				l.runJob()
			}
		})
	}
	meanwhile()
	stopping.Store(true)
	asking.Wait()

	h := history{jobs: l.jobs, stalls: l.stalls}
	conn := l.connect()
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		// A guest who was put to the admins stays open for days, and no agent waits for that.
		must(l.t, conn.QueryRow(l.t.Context(), `SELECT (SELECT count(*) FROM requests WHERE ended_at = 0 AND agent <> ''),
			(SELECT count(*) FROM copies JOIN requests ON id = request WHERE due = 1 AND agent <> '')`).Scan(&h.open, &h.due))
		if h.open+h.due == 0 || time.Now().After(deadline) {
			break
		}
	}
	h.events = l.replicas[0].Audit("")
	return h
}

func (l *load) connect() *pgx.Conn {
	conn, err := pgx.Connect(l.t.Context(), l.databaseURL)
	must(l.t, err)
	l.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func TestThePromisesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	size := min(*requests, mostPrompted)
	// More channels for a longer run, since each platform's pace is kept per channel.
	c := newCluster(t, 3, max(4, size/100), roomy, chat.Platforms...)
	for _, p := range c.platforms {
		p.SetChaos(stage.Chaos{Seed: *seed, Busy: .03, Broken: .05, Cut: .02, Lost: .01, Duplicate: .1})
	}
	l := &load{cluster: c, t: t, seed: *seed, plain: 1 - float64(size)/float64(*requests)}
	dice, injected, slowest := rand.New(rand.NewPCG(*seed, 0)), 0, map[string]time.Duration{}
	h := l.run(max(48, size/28), func() {
		faults := c.faults(t, dice)
		await := func(name string) {
			slowest[name] = max(slowest[name], l.awaitService(name, recoveryLimit).Round(100*time.Millisecond))
		}
		// In the first round the faults overlap, which is all of a short run. Later ones come singly, in the seed's order.
		for _, f := range faults {
			time.Sleep(time.Duration(200+dice.IntN(800)) * time.Millisecond)
			f.inject()
			injected++
		}
		await("all faults together")
		for *requests > shortRun && l.count() < *requests && len(l.stalls) == 0 {
			if injected%len(faults) == 0 {
				dice.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
			}
			time.Sleep(time.Duration(500+dice.IntN(2000)) * time.Millisecond)
			f := faults[injected%len(faults)]
			f.inject()
			injected++
			await(f.name)
		}
		for _, p := range c.platforms {
			p.SetChaos(stage.Chaos{})
		}
	})
	tally := h.tally()
	t.Logf("seed %d: %d requests, %d faults, %d audit rows: %v", *seed, len(h.jobs), injected, len(h.events), tally)
	for _, name := range slices.Sorted(maps.Keys(slowest)) {
		t.Logf("service was back within %s of %s", slowest[name], name)
	}
	for _, promise := range h.check() {
		t.Error(promise)
	}
	for _, kind := range []string{"allow mode", "allow human", "deny firewall", "deny role", "deny timeout", "deny capacity"} {
		if tally[kind] == 0 {
			t.Errorf("the run never saw %s, so it shows too little", kind)
		}
	}
	if r := c.replicas[1].Admin(http.MethodGet, "/v1/admin/audit/verify", ""); !strings.Contains(r.Body, `"intact":true`) {
		t.Errorf("the chain: %s", r)
	}
}

func expectBroken(t *testing.T, broken []string, promises ...string) {
	t.Helper()
	for _, promise := range promises {
		if !slices.ContainsFunc(broken, func(s string) bool { return strings.HasPrefix(s, promise) }) {
			t.Errorf("the checker missed %q, and found %q", promise, broken)
		}
	}
}

// Here the replicas really misbehave: their cap is too high, a trigger turns each denial into an unlogged allow, and one stalls.
func TestTheCheckerCatchesASabotagedCluster(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, 1, roomy.With(testenv.Env{"ELFBOT_MAX_PENDING": "50"}), call.Discord)
	l := &load{cluster: c, t: t, seed: 1}
	// The forged yes names an admin, since the gate releases none from anyone else.
	_, err := l.connect().Exec(t.Context(), `
		CREATE FUNCTION sabotage() RETURNS trigger AS $$ BEGIN
			NEW.outcome := regexp_replace(NEW.outcome, '"deny","by":"[a-z]+"(,"approver":"[^"]+")?',
				'"allow","by":"human","approver":"`+string(c.platforms[0].admins[0])+`"'); RETURN NEW;
		END $$ LANGUAGE plpgsql;
		CREATE TRIGGER sabotage BEFORE UPDATE ON requests FOR EACH ROW EXECUTE FUNCTION sabotage()`)
	must(t, err)
	h := l.run(20, func() {
		testenv.Eventually(t, "a hundred requests", func() bool { return l.count() >= 100 })
		defer testenv.Freeze(t, c.replicas[1])()
		l.awaitService("a stall", time.Second)
	})
	expectBroken(t, h.check(), "allowed without cause", "not in the log", "over the cap", "no service: "+c.replicas[1].URL)
}

func TestTheCheckerLetsALateYesAllowOneCall(t *testing.T) {
	var h history
	for i, by := range []call.Cause{call.ByTimeout, call.ByGrant, call.ByGrant} {
		d := call.Decision{ID: fmt.Sprint(i), Decision: call.Allow, By: by, Approver: "telegram:1"}
		j := &job{call: call.Request{Reason: d.ID}}
		if by == call.ByTimeout {
			d.Decision, d.Approver = call.Deny, ""
			j.consent("telegram:1", false)
		}
		j.told = []call.Decision{d}
		h.jobs = append(h.jobs, j)
		h.events = append(h.events, audit.Event{Request: d.ID, Detail: audit.Detail{Decision: d.Decision, By: by, Approver: d.Approver, Call: &j.call}})
		if broken := h.check(); (broken != nil) != (i == 2) {
			t.Errorf("after %d calls: %q", i+1, broken)
		}
	}
}

func TestTheCheckerCatchesSecondAndMissingDecisions(t *testing.T) {
	j := &job{call: call.Request{Reason: "0"}, told: []call.Decision{{ID: "a", Decision: call.Deny, By: call.ByTimeout}}}
	opened := audit.Event{Event: audit.PermissionRequested, Request: "a"}
	ended := audit.Event{Request: "a", Detail: audit.Detail{Decision: call.Deny, By: call.ByTimeout, Call: &j.call}}
	if broken := (history{jobs: []*job{j}, events: []audit.Event{opened, ended}}).check(); broken != nil {
		t.Errorf("a sound history: %q", broken)
	}
	expectBroken(t, history{jobs: []*job{j}, events: []audit.Event{opened, ended, ended}}.check(), "decided twice")
	expectBroken(t, history{jobs: []*job{j}, events: []audit.Event{opened}}.check(), "left pending", "not in the log")
}
