package gate

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

const (
	claimLife    = 6 * time.Second  // how long a crashed replica keeps a prompt from the others
	postPatience = 15 * time.Second // how long posting may keep failing before the request is undeliverable
	editPatience = 30 * time.Minute
	attemptLimit = 2 * time.Minute // a channel may wait this long for its turn in a busy chat
	mostAtOnce   = 200             // posts, and edits: more would only queue for the platform, each holding a claim
	stopGrace    = 2 * time.Second // lets a send in flight be recorded, so that it is not sent twice
)

// courier brings prompts in line with their requests. What is due is in SQL;
// the queues here only order this replica's share of it.
type courier struct {
	gate    *Gate
	name    string
	started time.Time
	turns   map[bool]chan struct{} // by lane.edits

	mu      sync.Mutex
	ctx     context.Context // nil unless running
	lanes   map[lane][]store.Copy
	queued  map[queuedCopy]bool
	failing map[lane]time.Time // since when every attempt has failed
	workers sync.WaitGroup
}

// A lane is worked in order. Edits have their own, so that no new prompt waits behind one.
type lane struct {
	channel call.Chat
	edits   bool
}

func laneOf(cp store.Copy) lane { return lane{channel: cp.Chat.Channel(), edits: cp.Message != ""} }

type queuedCopy struct {
	request string
	number  int
}

func newCourier(g *Gate, name string) *courier {
	return &courier{
		gate: g, name: name, started: time.Now(), lanes: map[lane][]store.Copy{}, queued: map[queuedCopy]bool{}, failing: map[lane]time.Time{},
		turns: map[bool]chan struct{}{false: make(chan struct{}, mostAtOnce), true: make(chan struct{}, mostAtOnce)},
	}
}

func (c *courier) run(ctx context.Context) {
	sending, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	c.mu.Lock()
	c.ctx = sending
	c.mu.Unlock()
	<-ctx.Done()
	c.mu.Lock()
	c.ctx = nil
	c.mu.Unlock()
	defer time.AfterFunc(stopGrace, stop).Stop()
	c.workers.Wait()
}

// send queues copies without blocking. One that it drops is still due, and a sweep finds it.
func (c *courier) send(copies ...store.Copy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cp := range copies {
		key, l := queuedCopy{cp.Request, cp.Number}, laneOf(cp)
		if c.ctx == nil || c.queued[key] || c.gate.channels[cp.Chat.Platform] == nil {
			continue
		}
		queue, busy := c.lanes[l]
		c.lanes[l], c.queued[key] = append(queue, cp), true
		if !busy {
			c.workers.Go(func() { c.work(l) })
		}
	}
}

func (c *courier) work(l lane) {
	for more := true; more; {
		c.turns[l.edits] <- struct{}{}
		more = c.deliverNext(l)
		<-c.turns[l.edits]
	}
}

func (c *courier) deliverNext(l lane) (more bool) {
	c.mu.Lock()
	ctx, queue := c.ctx, c.lanes[l]
	if ctx == nil || len(queue) == 0 {
		delete(c.lanes, l)
		c.mu.Unlock()
		return false
	}
	c.lanes[l] = queue[1:]
	delete(c.queued, queuedCopy{queue[0].Request, queue[0].Number})
	c.mu.Unlock()
	if err := c.deliver(ctx, queue[0]); err != nil && ctx.Err() == nil {
		c.gate.log.Error("delivering a prompt", "request", queue[0].Request, "error", err)
	}
	return true
}

// deliver posts or redraws one copy, unless another worker has it or it is no longer due.
func (c *courier) deliver(ctx context.Context, cp store.Copy) error {
	var placed store.Placed
	var claimed bool
	var ping []call.Person
	err := c.gate.db.Write(ctx, func(tx *store.Tx) error {
		placed, claimed = tx.ClaimCopy(cp, c.name, tx.Now.Add(claimLife))
		if claimed && (placed.Copy.Message == "") != (cp.Message == "") {
			// It was posted, or sent back for posting, while it waited, so it belongs on the other lane.
			claimed = false
			tx.HoldCopy(cp, c.name, tx.Now)
			tx.AfterCommit(func() { c.send(placed.Copy) })
		}
		ping = entitled(tx.Roster(), placed.Request.Terms.Panel, cp.Chat.Platform)
		return nil
	})
	if err != nil || !claimed {
		return err
	}
	release, started := c.hold(ctx, cp), time.Now()
	shown, failure := c.show(ctx, Prompt{Request: placed.Request, Copy: placed.Copy, Ping: ping})
	release()
	failingSince := c.noteAttempt(laneOf(cp), started, failure)
	record := func(tx *store.Tx) error {
		c.record(tx, placed.Request, shown, failure, failingSince, ctx.Err() != nil)
		return nil
	}
	// A message that went out but is not recorded would be posted again, so this outlasts a store's outage.
	for {
		if err = c.gate.db.Write(context.WithoutCancel(ctx), record); err == nil || failure != nil || !ctxtime.Sleep(ctx, 500*time.Millisecond) {
			return err
		}
	}
}

// noteAttempt returns since when the lane's attempts have all failed.
func (c *courier) noteAttempt(l lane, started time.Time, failure error) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if failure == nil {
		delete(c.failing, l)
	} else if c.failing[l].IsZero() {
		c.failing[l] = started
	}
	return c.failing[l]
}

// hold renews the claim until the function that it returns is called.
func (c *courier) hold(ctx context.Context, cp store.Copy) (release func()) {
	ctx, release = context.WithCancel(ctx)
	var renew func()
	renew = func() {
		_ = c.gate.db.Write(ctx, func(tx *store.Tx) error {
			tx.HoldCopy(cp, c.name, tx.Now.Add(claimLife))
			return nil
		})
		if ctx.Err() == nil {
			time.AfterFunc(claimLife/3, renew)
		}
	}
	time.AfterFunc(claimLife/3, renew)
	return release
}

// show calls the channel, and returns the copy as it then stands.
func (c *courier) show(ctx context.Context, p Prompt) (cp store.Copy, err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("panic while showing a prompt: %v", panicked)
		}
	}()
	channel := c.gate.channels[p.Copy.Chat.Platform]
	cp = p.Copy
	cp.Shown = p.Request.Rev
	ctx, stop := context.WithTimeout(ctx, attemptLimit)
	defer stop()
	switch {
	case cp.Message != "":
		return cp, channel.Update(ctx, p)
	case !p.Request.Open():
		return cp, nil
	}
	// The slack lets a send that began in time be recorded, and so have its buttons removed.
	ctx, cancel := context.WithDeadline(ctx, p.Request.ExpiresAt.Add(10*time.Second))
	defer cancel()
	posted, err := channel.Post(ctx, p)
	if err == nil {
		cp.Chat, cp.Message, cp.PostedAt = posted.Chat, posted.Message, posted.At
	}
	return cp, err
}

// record stores the result of an attempt, and arranges what follows from it.
func (c *courier) record(tx *store.Tx, r store.Request, cp store.Copy, failure error, failingSince time.Time, stopping bool) {
	if moved := tx.Roster().Current(cp.Chat); moved != cp.Chat && r.Open() {
		// The chat changed its id meanwhile, and the copy is due again there.
		tx.HoldCopy(cp, c.name, tx.Now)
		return
	}
	if failure != nil {
		if stopping {
			tx.HoldCopy(cp, c.name, tx.Now)
			return
		}
		posting := cp.Message == ""
		// An edit is given up by its own age, since other edits in its chat may be getting through.
		giveUpAt := latest(r.CreatedAt, r.End.At, c.started).Add(editPatience)
		if posting {
			giveUpAt = latest(r.CreatedAt, failingSince).Add(postPatience)
		}
		failures, cause := tx.FailCopy(cp), redact.Text(failure.Error())
		tx.AfterCommit(func() {
			c.gate.log.Warn("the platform did not take a prompt", "request", r.ID, "chat", cp.Chat.String(), "attempt", failures, "error", cause)
		})
		if !IsRefused(failure) && tx.Now.Before(giveUpAt) {
			pause := min(250*time.Millisecond<<min(failures-1, 8), time.Minute, giveUpAt.Sub(tx.Now))
			tx.HoldCopy(cp, c.name, tx.Now.Add(pause))
			tx.AfterCommit(func() { time.AfterFunc(pause, func() { c.send(cp) }) })
			return
		}
		// A lost escalation leaves the first prompt standing.
		if now, found := c.gate.current(tx, r.ID); posting && cp.Number == 0 && found && now.Open() {
			c.gate.end(tx, &now, denial(call.ByUndeliverable, fmt.Sprintf("The prompt could not be posted to %s: %s", cp.Chat, cause)))
		}
	}
	if tx.SettleCopy(cp) {
		tx.AfterCommit(func() { c.send(cp) })
	}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
