package channels

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/store"
)

// Lane ranks what is sent to a chat. Each has its own allowance, and the others wait while a prompt does.
type Lane string

// The lanes.
const (
	Prompts Lane = "prompts"
	Edits   Lane = "edits"
	Replies Lane = "replies"
	Opening Lane = "threads" // making a thread or topic
)

var (
	perLane = store.Limit{Rate: 1, Per: time.Second, Burst: 20}
	perBot  = store.Limit{Rate: 25, Per: time.Second, Burst: 25}
)

// Busy is a platform's request to wait before trying again.
type Busy struct{ After time.Duration }

func (e *Busy) Error() string { return fmt.Sprintf("rate limited for %s", e.After) }

// Pacer keeps what is sent within the platforms' rate limits, and knows when sending fails.
type Pacer struct {
	limiter limits.Buckets

	mu        sync.Mutex
	chats     map[call.Chat]*traffic
	platforms map[call.Platform]*platform
}

func newPacer(limiter limits.Buckets) *Pacer {
	return &Pacer{limiter: limiter, chats: map[call.Chat]*traffic{}, platforms: map[call.Platform]*platform{}}
}

type platform struct {
	outage        outage
	reservedUntil time.Time // until then its allowance is kept for prompts
}

func (p *Pacer) platform(name call.Platform) *platform {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.platforms[name] == nil {
		p.platforms[name] = &platform{}
	}
	return p.platforms[name]
}

// Trouble says why sends to the platform keep failing, and is empty if they do not.
func (p *Pacer) Trouble(name call.Platform) string { return p.platform(name).outage.trouble() }

// traffic is what this replica knows of a chat that it is sending to.
type traffic struct {
	senders, prompts int
	heldUntil        map[Lane]time.Time
	sent             [8]time.Time // the latest sends that were taken, oldest first
}

// ownLimit is how long a 429 can still be explained by this replica's own
// sends. Telegram takes 20 a minute in a group, and that wait is no outage.
func (t *traffic) ownLimit() time.Duration {
	const window = 65 * time.Second
	latest := t.sent[len(t.sent)-1]
	if t.sent[0].IsZero() || latest.Sub(t.sent[0]) > window {
		return 0
	}
	return window - time.Since(latest)
}

// held is how long a lane must still wait. What holds prompts holds everything.
func (t *traffic) held(lane Lane) time.Duration {
	return max(time.Until(t.heldUntil[lane]), time.Until(t.heldUntil[Prompts]))
}

// Send runs send at the chat's pace, and again after each *Busy that it returns,
// until ctx ends. An agent waits for a prompt, so one that the platform would
// put off for longer than CallLimit fails with the *Busy.
func (p *Pacer) Send(ctx context.Context, chat call.Chat, lane Lane, send func() error) error {
	chat = chat.Channel()
	t, on := p.enter(chat, lane), p.platform(chat.Platform)
	defer p.leave(t, lane)
	for patience := CallLimit; ; {
		held, own := p.heldFor(t)
		if lane == Prompts && held > max(patience, own) {
			return &Busy{After: held.Round(time.Second)}
		}
		patience = max(patience-held, 0)
		err := p.Spend(ctx, "send:"+string(lane)+":"+chat.String(), perLane)
		if err == nil {
			err = waitFor(ctx, func() time.Duration {
				if wait := p.delay(t, lane); wait > 0 {
					return wait
				}
				return p.botTurn(ctx, chat.Platform, lane)
			})
		}
		if err != nil {
			return fmt.Errorf("waiting for a turn to write to %s: %w", chat, err)
		}
		start := time.Now()
		err = send()
		busy, isBusy := errors.AsType[*Busy](err)
		_, own = p.heldFor(t)
		// Threads and edits have limits of their own, which keep no prompt from arriving.
		if lane != Opening && (!isBusy || lane != Edits && busy.After > own) {
			on.outage.record(start, err)
		}
		if err == nil {
			p.count(t)
		}
		if !isBusy {
			return err
		}
		p.hold(t, lane, busy.After)
	}
}

// Spend waits for a token from a limit that replicas share, and fails only when ctx ends.
func (p *Pacer) Spend(ctx context.Context, key string, l store.Limit) error {
	return waitFor(ctx, func() time.Duration { return p.limiter.Allow(ctx, key, l) })
}

// botTurn takes from the allowance that all chats share. While a prompt waits for it, nothing else competes.
func (p *Pacer) botTurn(ctx context.Context, name call.Platform, lane Lane) time.Duration {
	on := p.platform(name)
	p.mu.Lock()
	reserved := time.Until(on.reservedUntil)
	p.mu.Unlock()
	if reserved > 0 && lane != Prompts && lane != Opening {
		return reserved
	}
	wait := p.limiter.Allow(ctx, "send:"+string(name), perBot)
	if wait > 0 && lane == Prompts {
		p.mu.Lock()
		defer p.mu.Unlock()
		on.reservedUntil = time.Now().Add(wait + 50*time.Millisecond)
	}
	return wait
}

// heldFor is how long the platform has put off the chat's prompts, and how much of that would be elfbot's own doing.
func (p *Pacer) heldFor(t *traffic) (held, own time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(t.held(Prompts), 0), t.ownLimit()
}

func (p *Pacer) count(t *traffic) {
	p.mu.Lock()
	defer p.mu.Unlock()
	copy(t.sent[:], t.sent[1:])
	t.sent[len(t.sent)-1] = time.Now()
}

func (p *Pacer) enter(chat call.Chat, lane Lane) *traffic {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.chats[chat]
	if t == nil {
		if len(p.chats)%64 == 63 {
			p.sweep()
		}
		t = &traffic{heldUntil: map[Lane]time.Time{}}
		p.chats[chat] = t
	}
	t.senders++
	if lane == Prompts {
		t.prompts++
	}
	return t
}

func (p *Pacer) sweep() {
	for chat, t := range p.chats {
		if t.senders == 0 && max(t.held(Edits), t.held(Opening), t.ownLimit()) <= 0 {
			delete(p.chats, chat)
		}
	}
}

func (p *Pacer) leave(t *traffic, lane Lane) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t.senders--
	if lane == Prompts {
		t.prompts--
	}
}

// hold spares prompts when an edit or a thread was turned away, since those have limits of their own.
func (p *Pacer) hold(t *traffic, lane Lane, span time.Duration) {
	if lane == Replies {
		lane = Prompts
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(max(span, 50*time.Millisecond)); until.After(t.heldUntil[lane]) {
		t.heldUntil[lane] = until
	}
}

func (p *Pacer) delay(t *traffic, lane Lane) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	wait := t.held(lane)
	if lane != Prompts && t.prompts > 0 {
		return max(wait, 25*time.Millisecond)
	}
	return wait
}

// waitFor sleeps for as long as delay says, until it says not to.
func waitFor(ctx context.Context, delay func() time.Duration) error {
	for wait := delay(); wait > 0; wait = delay() {
		if !ctxtime.Sleep(ctx, wait) {
			break
		}
	}
	return ctx.Err()
}
