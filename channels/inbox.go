package channels

import (
	"context"
	"sync"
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
