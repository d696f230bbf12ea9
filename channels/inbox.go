package channels

import (
	"cmp"
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/elfbot/elfbot/internal/ctxtime"
)

const (
	// ackWithin leaves time to acknowledge: Discord gives up on a tap or a command after 3 s.
	ackWithin = 1500 * time.Millisecond
	// orderFor is how long an event waits for those before it while none of them ends, since they may be stuck.
	orderFor = 2500 * time.Millisecond
	// eventLimit ends the handling of one event.
	eventLimit = 30 * time.Second
	// replyLimit outlasts a rate limit of a minute. A later response is no use.
	replyLimit = 70 * time.Second
)

// Inbox handles the events of each chat in order, and different chats at once.
// An event that is stuck or panics harms no other.
type Inbox struct {
	ctx context.Context // ends when the channel stops listening
	log *slog.Logger

	mu     sync.Mutex
	queues map[string]*queue
	wg     sync.WaitGroup
}

// A queue is the unfinished work under one key.
type queue struct {
	last  chan struct{} // closes when the newest has run
	moved time.Time     // when one last ended
}

// NewInbox returns an Inbox whose work is cancelled when ctx ends.
func NewInbox(ctx context.Context, log *slog.Logger) *Inbox {
	return &Inbox{ctx: ctx, log: log, queues: map[string]*queue{}}
}

// Go runs work after earlier work under the same key. The channel closes when it has run.
func (in *Inbox) Go(key string, work func(context.Context)) <-chan struct{} {
	return in.enqueue(key, eventLimit, work)
}

// Tell sends a response to a chat after earlier ones, without holding up the chat's events.
func (in *Inbox) Tell(key string, send func(context.Context)) {
	in.enqueue("tell:"+key, replyLimit, send)
}

// After calls do after a pause, unless the channel has stopped listening by then.
func (in *Inbox) After(pause time.Duration, do func()) {
	in.wg.Go(func() {
		if ctxtime.Sleep(in.ctx, pause) {
			do()
		}
	})
}

func (in *Inbox) enqueue(key string, limit time.Duration, work func(context.Context)) <-chan struct{} {
	done := make(chan struct{})
	in.mu.Lock()
	defer in.mu.Unlock()
	q := cmp.Or(in.queues[key], &queue{})
	before := q.last
	in.queues[key], q.last = q, done
	in.wg.Go(func() {
		if before != nil {
			in.awaitTurn(q, before)
		}
		in.run(limit, work)
		close(done)
		in.mu.Lock()
		defer in.mu.Unlock()
		q.moved = time.Now()
		if q.last == done {
			delete(in.queues, key)
		}
	})
	return done
}

// awaitTurn waits for the work before, for as long as the queue keeps moving.
func (in *Inbox) awaitTurn(q *queue, before <-chan struct{}) {
	for wait := orderFor; wait > 0; {
		select {
		case <-before:
			return
		case <-time.After(wait):
		}
		in.mu.Lock()
		wait = orderFor - time.Since(q.moved)
		in.mu.Unlock()
	}
}

func (in *Inbox) run(limit time.Duration, work func(context.Context)) {
	ctx, cancel := context.WithTimeout(in.ctx, limit)
	defer cancel()
	defer in.Recover()
	work(ctx)
}

// Recover logs a panic and drops the event that caused it. It must be deferred.
func (in *Inbox) Recover() {
	if cause := recover(); cause != nil {
		in.log.Error("a chat event caused a panic, and was dropped", "cause", cause, "stack", string(debug.Stack()))
	}
}

// Acknowledger responds to an event that the platform wants acknowledged quickly.
type Acknowledger struct {
	Now   func(context.Context, Response) // the response was ready in time
	Stall func(context.Context)           // it was not
	Later func(context.Context, Response) // follows Stall
}

// Ask is Go for an event that must be acknowledged however slow the work is.
func (in *Inbox) Ask(key string, work func(context.Context) Response, ack Acknowledger) <-chan struct{} {
	var response Response
	done := in.Go(key, func(ctx context.Context) { response = work(ctx) })
	in.wg.Go(func() {
		select {
		case <-done:
			in.run(eventLimit, func(ctx context.Context) { ack.Now(ctx, response) })
		case <-time.After(ackWithin):
			in.run(eventLimit, ack.Stall)
			<-done
			in.run(eventLimit, func(ctx context.Context) { ack.Later(ctx, response) })
		}
	})
	return done
}

// Wait returns once all work has run.
func (in *Inbox) Wait() { in.wg.Wait() }
