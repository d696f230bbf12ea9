package store

import (
	"context"
	"sync"
	"time"

	"github.com/go-redis/redis_rate/v10"
)

// redisLimits asks Redis once for all the callers who arrive for a key while
// the previous question about it is still under way.
type redisLimits struct {
	redis   *Redis
	limiter *redis_rate.Limiter
	mu      sync.Mutex
	next    map[string]*limitRound // a key is present while a round for it runs; nil if nobody waits
}

type limitRound struct {
	callers int
	done    chan struct{}
	result  *redis_rate.Result // nil if Redis did not answer
}

func newRedisLimits(r *Redis) *redisLimits {
	return &redisLimits{redis: r, limiter: redis_rate.NewLimiter(r.client), next: map[string]*limitRound{}}
}

func (l *redisLimits) allow(ctx context.Context, key string, limit Limit) (wait time.Duration, answered bool) {
	l.mu.Lock()
	round, running := l.next[key]
	if round == nil {
		round = &limitRound{done: make(chan struct{})}
		l.next[key] = round
	}
	place := round.callers
	round.callers++
	l.mu.Unlock()
	if !running {
		go l.run(ctx, key, limit)
	}
	<-round.done
	switch {
	case round.result == nil:
		return 0, false
	case place < round.result.Allowed:
		return 0, true
	case round.result.RetryAfter > 0:
		return round.result.RetryAfter, true
	}
	return max(limit.Per/time.Duration(limit.Rate), time.Microsecond), true
}

func (l *redisLimits) run(ctx context.Context, key string, limit Limit) {
	for {
		l.mu.Lock()
		round := l.next[key]
		if l.next[key] = nil; round == nil {
			delete(l.next, key)
			l.mu.Unlock()
			return
		}
		l.mu.Unlock()
		take := l.limiter.AllowAtMost
		if round.callers == 1 {
			take = l.limiter.AllowN // AllowAtMost can round a bucket of one down to nothing
		}
		l.redis.try(ctx, func(ctx context.Context) (err error) {
			round.result, err = take(ctx, key, redis_rate.Limit{Rate: limit.Rate, Burst: limit.Burst, Period: limit.Per}, round.callers)
			return err
		})
		close(round.done)
	}
}
