package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/testkit/testenv"
)

type coordinator interface {
	Allow(ctx context.Context, key string, limit Limit) time.Duration
	Lease(ctx context.Context, name, holder string, ttl time.Duration) (bool, error)
}

func redisPair(t *testing.T, server *testenv.Redis) (one, two *Redis) {
	t.Helper()
	install := rand.Text()
	open := func(self string) *Redis {
		r, err := OpenRedis(t.Context(), secret.New(server.URL), install, self, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = r.Close() })
		return r
	}
	return open("one"), open("two")
}

// eachCoordinator gives a test two handles on the same state.
func eachCoordinator(t *testing.T, test func(*testing.T, [2]coordinator)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) {
		l := NewLocal()
		test(t, [2]coordinator{l, l})
	})
	t.Run("redis", func(t *testing.T) {
		one, two := redisPair(t, testenv.SharedRedis(t))
		test(t, [2]coordinator{one, two})
	})
}

// race counts how many of n concurrent attempts succeed.
func race(n int, attempt func(i int) bool) int {
	var won atomic.Int32
	var racing sync.WaitGroup
	for i := range n {
		racing.Go(func() {
			if attempt(i) {
				won.Add(1)
			}
		})
	}
	racing.Wait()
	return int(won.Load())
}

func TestABucketGivesOutItsBurstAndNoMore(t *testing.T) {
	eachCoordinator(t, func(t *testing.T, c [2]coordinator) {
		for _, burst := range []int{1, 20} {
			key, limit := fmt.Sprint("k", burst), Limit{Rate: 7, Per: 24 * time.Hour, Burst: burst}
			if got := race(100, func(i int) bool { return c[i%2].Allow(t.Context(), key, limit) == 0 }); got != burst {
				t.Errorf("%d passed a burst of %d", got, burst)
			}
			if wait := c[0].Allow(t.Context(), key, limit); wait < 3*time.Hour || wait > 4*time.Hour {
				t.Errorf("told to wait %s for one of 7 a day", wait)
			}
		}
	})
}

func TestAChannelAdmitsUpToItsCap(t *testing.T) {
	t.Parallel()
	one, two := redisPair(t, testenv.SharedRedis(t))
	ctx, channel, later := t.Context(), call.Chat{Platform: call.Telegram, ID: "-1"}, time.Now().Add(time.Hour)
	admit := func(id string) bool { return two.Admit(ctx, channel, Slot{Request: id, Deadline: later}, 2) }
	if got := race(40, func(i int) bool {
		return []*Redis{one, two}[i%2].Admit(ctx, channel, Slot{Request: fmt.Sprint(i), Deadline: later}, 5)
	}); got != 5 {
		t.Errorf("admitted %d", got)
	}
	one.Reset(ctx, channel, []Slot{{Request: "held", Deadline: later}, {Request: "lapsed", Deadline: time.Now().Add(-time.Second)}})
	got := []bool{admit("a"), admit("a"), admit("b")}
	one.Release(ctx, channel, "held")
	if got = append(got, admit("b")); fmt.Sprint(got) != "[true true false true]" {
		t.Errorf("in a lapsed slot, again, when full, after a release: %v", got)
	}
}

func TestALeaseHasOneHolder(t *testing.T) {
	eachCoordinator(t, func(t *testing.T, c [2]coordinator) {
		lease := func(i int, ttl time.Duration) bool {
			held, err := c[i].Lease(t.Context(), "telegram", fmt.Sprint(i), ttl)
			return held && err == nil
		}
		got := []bool{lease(0, time.Hour), lease(1, time.Hour), lease(1, 0), lease(0, time.Hour), lease(0, 0), lease(1, 50*time.Millisecond)}
		if fmt.Sprint(got) != "[true false false true true true]" {
			t.Errorf("take, take a held one, drop another's, renew, drop, take a dropped one: %v", got)
		}
		testenv.Eventually(t, "the lease to lapse", func() bool { return lease(0, time.Hour) })
	})
}

func TestLimitsHoldAndHintsResumeAcrossARedisOutage(t *testing.T) {
	t.Parallel()
	server := testenv.OwnRedis(t)
	one, two := redisPair(t, server)
	var heard sync.Map
	go two.Listen(t.Context(), func(request string) { heard.Store(request, true) })
	hears := func(request string) {
		testenv.Eventually(t, "a hint about "+request, func() bool {
			one.Wake(t.Context(), request)
			_, ok := heard.Load(request)
			return ok
		})
	}
	hears("before")
	server.Crash()
	if got := race(10, func(int) bool { return one.Allow(t.Context(), "k", Limit{1, time.Hour, 3}) == 0 }); got != 3 {
		t.Errorf("%d passed a burst of 3 without Redis", got)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	hears("after")
}

func TestEveryKeyFitsAnACLOfOurPrefix(t *testing.T) {
	t.Parallel()
	server := testenv.OwnRedis(t)
	if err := server.Send("ACL SETUSER default resetkeys resetchannels ~elfbot:* &elfbot:*"); err != nil {
		t.Fatal(err)
	}
	one, two := redisPair(t, server)
	limit, chat := Limit{Rate: 1, Per: time.Hour, Burst: 1}, call.Chat{Platform: call.Web}
	one.Allow(t.Context(), "k", limit)
	one.Admit(t.Context(), chat, Slot{Request: "r", Deadline: time.Now().Add(time.Hour)}, 1)
	one.Wake(t.Context(), "r")
	if wait := two.Allow(t.Context(), "k", limit); wait == 0 || one.Trouble() != "" || one.Check(t.Context()) != nil {
		t.Errorf("the other replica waits %s; trouble: %q", wait, one.Trouble())
	}
}

func TestSilentRedisIsSkippedUntilItAnswersAgain(t *testing.T) {
	t.Parallel()
	proxy := testenv.NewProxy(t, testenv.SharedRedis(t).Address)
	r, _ := redisPair(t, &testenv.Redis{URL: "redis://" + proxy.Address})
	limit := Limit{Rate: 1, Per: time.Hour, Burst: 1}
	proxy.Silence()
	first, second := r.Allow(t.Context(), "k", limit), r.Allow(t.Context(), "k", limit)
	if first != 0 || second == 0 || r.Trouble() == "" {
		t.Errorf("waits of %s and %s; trouble: %q", first, second, r.Trouble())
	}
	testenv.Eventually(t, "Redis to be used again", func() bool { return r.Trouble() == "" })
}
