package channels

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// patience leaves time to acknowledge: Discord gives up on a tap or a command after 3 s.
const patience = 1500 * time.Millisecond

// Inbox handles the events of each chat in order, and different chats at once. The zero Inbox is ready.
type Inbox struct {
	mu   sync.Mutex
	last map[string]chan struct{}
	wg   sync.WaitGroup
}

// Go runs work after all earlier work under the same key. The channel closes when it has run.
func (in *Inbox) Go(key string, work func()) <-chan struct{} {
	done := make(chan struct{})
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.last == nil {
		in.last = map[string]chan struct{}{}
	}
	before := in.last[key]
	in.last[key] = done
	in.wg.Go(func() {
		if before != nil {
			<-before
		}
		work()
		close(done)
		in.mu.Lock()
		defer in.mu.Unlock()
		if in.last[key] == done {
			delete(in.last, key)
		}
	})
	return done
}

// Acknowledger responds to an event that the platform wants acknowledged quickly.
type Acknowledger struct {
	Now   func(Response) // the response was ready in time
	Stall func()         // it was not
	Later func(Response) // follows Stall
}

// Ask is Go for an event that must be acknowledged however slow the work is.
func (in *Inbox) Ask(key string, work func() Response, ack Acknowledger) <-chan struct{} {
	var response Response
	done := in.Go(key, func() { response = work() })
	in.wg.Go(func() {
		select {
		case <-done:
			ack.Now(response)
		case <-time.After(patience):
			ack.Stall()
			<-done
			ack.Later(response)
		}
	})
	return done
}

// Tell sends a response to a chat after earlier ones, without holding up the
// chat's events. One that has waited long is no use, so its context then ends.
func (in *Inbox) Tell(ctx context.Context, key string, send func(context.Context)) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	in.Go("tell:"+key, func() {
		defer cancel()
		send(ctx)
	})
}

// Wait returns once all work has run.
func (in *Inbox) Wait() { in.wg.Wait() }

// Health holds why a listener is not connected. The zero Health has no trouble.
type Health struct{ cause atomic.Pointer[string] }

// Trouble is empty while the channel is connected or is not listening, and otherwise says why it is not.
func (h *Health) Trouble() string {
	if cause := h.cause.Load(); cause != nil {
		return *cause
	}
	return ""
}

// Set reports whether the trouble is new, and so worth a line in the log.
func (h *Health) Set(cause string) bool {
	old := h.cause.Swap(&cause)
	return old == nil && cause != "" || old != nil && *old != cause
}

// Backoff is the pause after that many failures in a row.
func Backoff(failures int) time.Duration {
	return min(125*time.Millisecond<<min(failures, 8), 15*time.Second)
}

// Memo keeps what a platform said about its chats for a while. The zero Memo is ready.
type Memo[V any] struct {
	mu      sync.Mutex
	entries map[string]memoEntry[V]
}

type memoEntry[V any] struct {
	value V
	until time.Time
}

// Get reports false if there is no value or it has lapsed.
func (m *Memo[V]) Get(key string) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.entries[key]
	return e.value, time.Now().Before(e.until)
}

// Put keeps a value for ttl. A Memo that has grown large starts afresh.
func (m *Memo[V]) Put(key string, value V, ttl time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil || len(m.entries) >= 50_000 {
		m.entries = map[string]memoEntry[V]{}
	}
	m.entries[key] = memoEntry[V]{value, time.Now().Add(ttl)}
}
