package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/internal/secret"
)

// Redis coordinates replicas. While the server cannot be reached, each replica
// applies rate limits by itself and SQL alone keeps the cap.
type Redis struct {
	client *redis.Client
	prefix string
	self   string
	log    *slog.Logger
	limits *redisLimits
	alone  *Local
	down   atomic.Pointer[string] // why Redis is being skipped; nil while it answers
}

// The library's own logger repeats, unstructured, the errors that it returns.
var quietRedis = sync.OnceFunc(logging.Disable)

// OpenRedis connects. Keys start with install, which is DB.Install; self names this replica.
func OpenRedis(ctx context.Context, address secret.Value, install, self string, log *slog.Logger) (*Redis, error) {
	options, err := redis.ParseURL(address.Reveal())
	if err != nil {
		return nil, fmt.Errorf("ELFBOT_REDIS_URL: %w; a valid example is redis://redis:6379/0", address.Scrub(err))
	}
	quietRedis()
	options.ContextTimeoutEnabled = true
	options.DialTimeout, options.ReadTimeout, options.WriteTimeout = 2*time.Second, time.Second, time.Second
	options.ConnMaxIdleTime = 10 * time.Second // so that a pool of dead connections is not tried one by one
	options.DialerRetries, options.MaxRetries = 1, 1
	r := &Redis{client: redis.NewClient(options), prefix: "elfbot:" + install + ":", self: self, log: log, alone: NewLocal()}
	r.limits = &redisLimits{redis: r, next: map[string]*limitRound{}}
	if err := r.client.Ping(ctx).Err(); err != nil {
		return nil, errors.Join(fmt.Errorf("reaching Redis (ELFBOT_REDIS_URL): %w", err), r.client.Close())
	}
	return r, nil
}

// redisPatience is the most that Redis can add to a request.
const redisPatience = 400 * time.Millisecond

// try runs a command, and reports whether it worked. After one failure every caller
// skips Redis, until a check in the background finds that it answers again.
func (r *Redis) try(ctx context.Context, command func(context.Context) error) bool {
	if r.down.Load() != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), redisPatience)
	defer cancel()
	err := command(ctx)
	if err != nil && r.down.CompareAndSwap(nil, new("Redis is unreachable, so rate limits apply to each replica alone")) {
		r.log.Error(r.Trouble(), "error", err)
		go r.awaitReturn()
	}
	return err == nil
}

func (r *Redis) awaitReturn() {
	for ; ; time.Sleep(250 * time.Millisecond) {
		switch err := r.Check(context.Background()); {
		case errors.Is(err, redis.ErrClosed):
			return
		case err == nil:
			r.down.Store(nil)
			r.log.Info("Redis is reachable again")
			return
		}
	}
}

// Check runs a script and publishes, as requests do, so that it fails where an ACL lets only a ping through.
func (r *Redis) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*redisPatience)
	defer cancel()
	if err := takeScript.Run(ctx, r.client, []string{r.prefix + "check"}, 1, 1, 1).Err(); err != nil {
		return err
	}
	return r.client.Publish(ctx, r.prefix+"check", "").Err()
}

// Trouble says why Redis is being skipped, and is empty while it is not.
func (r *Redis) Trouble() string {
	if why := r.down.Load(); why != nil {
		return *why
	}
	return ""
}

// Allow takes a token from the key's bucket and returns zero, or takes none and returns how long until there is one.
func (r *Redis) Allow(ctx context.Context, key string, limit Limit) time.Duration {
	if wait, ok := r.limits.allow(ctx, r.prefix+"rate:"+key, limit); ok {
		return wait
	}
	return r.alone.Allow(ctx, key, limit)
}

// The scripts may run twice when the client retries, so each is idempotent.
const (
	admitScript = `
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', ARGV[1])
if not redis.call('ZSCORE', KEYS[1], ARGV[2]) and redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[4]) then return 0 end
redis.call('ZADD', KEYS[1], ARGV[3], ARGV[2])
redis.call('PEXPIREAT', KEYS[1], redis.call('ZRANGE', KEYS[1], -1, -1, 'WITHSCORES')[2])
return 1`
	leaseScript = `
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
if ARGV[2] == '0' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return 1`
)

func (r *Redis) pending(channel call.Chat) string { return r.prefix + "pending:" + channel.String() }

// Admit gives a request a slot, unless the channel has most that have not lapsed.
func (r *Redis) Admit(ctx context.Context, channel call.Chat, slot Slot, most int) (admitted bool) {
	reached := r.try(ctx, func(ctx context.Context) (err error) {
		admitted, err = r.client.Eval(ctx, admitScript, []string{r.pending(channel)},
			time.Now().UnixMilli(), slot.Request, slot.Deadline.UnixMilli(), most).Bool()
		return err
	})
	return admitted || !reached
}

// Release frees a request's slot.
func (r *Redis) Release(ctx context.Context, channel call.Chat, request string) {
	r.try(ctx, func(ctx context.Context) error { return r.client.ZRem(ctx, r.pending(channel), request).Err() })
}

// Reset replaces a channel's slots with those that SQL holds.
func (r *Redis) Reset(ctx context.Context, channel call.Chat, slots []Slot) {
	r.try(ctx, func(ctx context.Context) error {
		key, last := r.pending(channel), int64(0)
		pipe := r.client.TxPipeline()
		pipe.Del(ctx, key)
		for _, slot := range slots {
			pipe.ZAdd(ctx, key, redis.Z{Score: float64(slot.Deadline.UnixMilli()), Member: slot.Request})
			last = max(last, slot.Deadline.UnixMilli())
		}
		pipe.PExpireAt(ctx, key, time.UnixMilli(last))
		_, err := pipe.Exec(ctx)
		return err
	})
}

// Wake hints to the other replicas that a request has changed.
func (r *Redis) Wake(ctx context.Context, request string) {
	r.try(ctx, func(ctx context.Context) error {
		return r.client.Publish(ctx, r.prefix+"wake", r.self+" "+request).Err()
	})
}

// Listen calls woken for each hint from another replica, until ctx ends. It reconnects by itself.
func (r *Redis) Listen(ctx context.Context, woken func(request string)) {
	for again := true; again; again = ctxtime.Sleep(ctx, 250*time.Millisecond) {
		r.subscribe(ctx, woken)
	}
}

// subscribe holds one subscription until it fails or leaves a ping unanswered. The library's own check never waits for the answer.
func (r *Redis) subscribe(ctx context.Context, woken func(request string)) {
	subscription := r.client.Subscribe(ctx, r.prefix+"wake")
	defer subscription.Close()
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
	for pinged := false; ; {
		got, err := subscription.ReceiveTimeout(ctx, 3*time.Second)
		quiet := errors.Is(err, os.ErrDeadlineExceeded)
		if err != nil && (!quiet || pinged || subscription.Ping(ctx) != nil) {
			return
		}
		pinged = quiet
		if hint, ok := got.(*redis.Message); ok {
			if from, request, _ := strings.Cut(hint.Payload, " "); from != r.self {
				woken(request)
			}
		}
	}
}

// Lease takes or renews the named lease for ttl, unless another holder has it. A zero ttl gives it up.
func (r *Redis) Lease(ctx context.Context, name, holder string, ttl time.Duration) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return r.client.Eval(ctx, leaseScript, []string{r.prefix + "lease:" + name}, holder, ttl.Milliseconds()).Bool()
}

// Close disconnects.
func (r *Redis) Close() error { return r.client.Close() }
