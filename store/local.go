package store

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/elfbot/elfbot/call"
)

// Local coordinates the goroutines of a single process.
type Local struct {
	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	sweepAt int // the number of buckets at which full ones are dropped
	leases  map[string]lease
}

type lease struct {
	holder string
	until  time.Time
}

// NewLocal returns an empty coordinator.
func NewLocal() *Local {
	return &Local{buckets: map[string]*rate.Limiter{}, leases: map[string]lease{}}
}

// Allow takes a token from the key's bucket and returns zero, or takes none and returns how long until there is one.
func (l *Local) Allow(_ context.Context, key string, limit Limit) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	bucket := l.buckets[key]
	if bucket == nil {
		if len(l.buckets) >= l.sweepAt {
			maps.DeleteFunc(l.buckets, func(_ string, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(b.Burst()) })
			l.sweepAt = 2*len(l.buckets) + 1024
		}
		bucket = rate.NewLimiter(rate.Limit(float64(limit.Rate)/limit.Per.Seconds()), limit.Burst)
		l.buckets[key] = bucket
	}
	reservation := bucket.ReserveN(now, 1)
	wait := reservation.DelayFrom(now)
	if wait > 0 {
		reservation.CancelAt(now)
	}
	return wait
}

// Admit keeps no count, and so leaves the question to SQL.
func (*Local) Admit(context.Context, call.Chat, Slot, int) bool { return false }

// Release has no count to lower.
func (*Local) Release(context.Context, call.Chat, string) {}

// Reset has no count to correct.
func (*Local) Reset(context.Context, call.Chat, []Slot) {}

// Wake has no other replica to tell.
func (*Local) Wake(context.Context, string) {}

// Listen hears from no other replica, and returns when ctx ends.
func (*Local) Listen(ctx context.Context, _ func(request string)) { <-ctx.Done() }

// Lease takes or renews the named lease for ttl, unless another holder has it. A zero ttl gives it up.
func (l *Local) Lease(_ context.Context, name, holder string, ttl time.Duration) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if current := l.leases[name]; current.holder != holder && time.Now().Before(current.until) {
		return false, nil
	}
	l.leases[name] = lease{holder: holder, until: time.Now().Add(ttl)}
	return true, nil
}

// Check always succeeds.
func (*Local) Check(context.Context) error { return nil }

// Trouble is always empty.
func (*Local) Trouble() string { return "" }

// Close has nothing to release.
func (*Local) Close() error { return nil }
