package channels

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/elfbot/elfbot/call"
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

// pacer holds what this replica knows of each chat that it is sending to.
type pacer struct {
	mu    sync.Mutex
	chats map[call.Chat]*traffic

	reserved sync.Map // by platform, the time until which its allowance is kept for prompts
}

type traffic struct {
	senders, prompts int
	heldUntil        map[Lane]time.Time
}

// held is how long a lane must still wait. What holds prompts holds everything.
func (t *traffic) held(lane Lane) time.Duration {
	return max(time.Until(t.heldUntil[lane]), time.Until(t.heldUntil[Prompts]))
}

// Send runs send at the chat's pace, and again after each *Busy that it returns, until ctx ends.
func (d *Desk) Send(ctx context.Context, chat call.Chat, lane Lane, send func() error) error {
	chat = chat.Channel()
	t := d.pacer.enter(chat, lane)
	defer d.pacer.leave(t, lane)
	for {
		err := d.Spend(ctx, "send:"+string(lane)+":"+chat.String(), perLane)
		if err == nil {
			err = waitFor(ctx, func() time.Duration {
				if wait := d.pacer.delay(t, lane); wait > 0 {
					return wait
				}
				return d.botTurn(ctx, chat.Platform, lane)
			})
		}
		if err != nil {
			return fmt.Errorf("waiting for a turn to write to %s: %w", chat, err)
		}
		err = send()
		busy, ok := errors.AsType[*Busy](err)
		if !ok {
			return err
		}
		d.pacer.hold(t, lane, busy.After)
	}
}

// botTurn takes from the allowance that all chats share. While a prompt waits for it, nothing else competes.
func (d *Desk) botTurn(ctx context.Context, platform call.Platform, lane Lane) time.Duration {
	if until, ok := d.pacer.reserved.Load(platform); ok && lane != Prompts && lane != Opening {
		if wait := time.Until(until.(time.Time)); wait > 0 {
			return wait
		}
	}
	wait := d.limiter.Allow(ctx, "send:"+string(platform), perBot)
	if wait > 0 && lane == Prompts {
		d.pacer.reserved.Store(platform, time.Now().Add(wait+50*time.Millisecond))
	}
	return wait
}

func (p *pacer) enter(chat call.Chat, lane Lane) *traffic {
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

func (p *pacer) sweep() {
	for chat, t := range p.chats {
		if t.senders == 0 && max(t.held(Edits), t.held(Opening)) <= 0 {
			delete(p.chats, chat)
		}
	}
}

func (p *pacer) leave(t *traffic, lane Lane) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t.senders--
	if lane == Prompts {
		t.prompts--
	}
}

// hold spares prompts when an edit or a thread was turned away, since those have limits of their own.
func (p *pacer) hold(t *traffic, lane Lane, span time.Duration) {
	if lane == Replies {
		lane = Prompts
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(max(span, 50*time.Millisecond)); until.After(t.heldUntil[lane]) {
		t.heldUntil[lane] = until
	}
}

func (p *pacer) delay(t *traffic, lane Lane) time.Duration {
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
