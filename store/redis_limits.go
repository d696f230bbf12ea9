package store

import (
	"context"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// takeScript takes up to ARGV[3] tokens from a bucket that holds ARGV[2] and gains one every ARGV[1] microseconds.
// It returns how many it took, and the microseconds until there is another. The key holds the time at which the bucket is full.
var takeScript = redis.NewScript(`
local time = redis.call('TIME')
local now, step, burst = time[1] * 1000000 + time[2], tonumber(ARGV[1]), tonumber(ARGV[2])
local owed = math.max((tonumber(redis.call('GET', KEYS[1])) or 0) - now, 0)
local taken = math.max(math.min(burst - math.ceil(owed / step), tonumber(ARGV[3])), 0)
owed = owed + taken * step
if taken > 0 then redis.call('SET', KEYS[1], string.format('%.0f', now + owed), 'PX', math.ceil(owed / 1000)) end
return {taken, math.ceil(owed - (burst - 1) * step)}`)

// redisLimits asks Redis once for all the callers who arrive for a key while
// the previous question about it is still under way.
// With one question each, the rate under wrk is about a fifth lower.
type redisLimits struct {
	redis *Redis
	mu    sync.Mutex
	next  map[string]*limitRound // a key is present while a round for it runs; nil if nobody waits
}

type limitRound struct {
	callers  int
	done     chan struct{}
	answered bool
	taken    int
	wait     time.Duration // for the callers who got no token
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
	if place < round.taken {
		return 0, true
	}
	return round.wait, round.answered
}

func (l *redisLimits) run(ctx context.Context, key string, limit Limit) {
	for round := l.takeRound(key); round != nil; round = l.takeRound(key) {
		round.answered = l.redis.try(ctx, func(ctx context.Context) error {
			step := limit.Per.Seconds() * 1e6 / float64(limit.Rate)
			result, err := takeScript.Run(ctx, l.redis.client, []string{key}, step, limit.Burst, round.callers).Int64Slice()
			if err == nil {
				round.taken, round.wait = int(result[0]), time.Duration(max(result[1], 1))*time.Microsecond
			}
			return err
		})
		close(round.done)
	}
}

// takeRound closes the waiting round to new callers, and returns it. If there is none, the key's runner must stop.
func (l *redisLimits) takeRound(key string) *limitRound {
	l.mu.Lock()
	defer l.mu.Unlock()
	round := l.next[key]
	l.next[key] = nil
	if round == nil {
		delete(l.next, key)
	}
	return round
}
