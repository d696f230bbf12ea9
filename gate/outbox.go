package gate

import (
	"context"
	"crypto/rand"
	"fmt"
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

// outbox brings prompts in line with their requests. What is due is in SQL;
// the queues here only order this replica's share of it.
type outbox struct {
	gate    *Gate
	name    string
	started time.Time
	turns   map[bool]chan struct{} // by lane.edits

	mu      sync.Mutex
	ctx     context.Context // nil unless running
	lanes   map[lane][]store.Delivery
	queued  map[deliveryID]bool
	failing map[lane]time.Time // since when every attempt has failed
	workers sync.WaitGroup
}

// A lane is worked in order. Edits have their own, so that no new prompt waits behind one.
type lane struct {
	channel call.Chat
	edits   bool
}

func laneOf(d store.Delivery) lane { return lane{channel: d.Chat.Channel(), edits: d.Message != ""} }

type deliveryID struct {
	request string
	purpose store.Purpose
}

func newOutbox(g *Gate) *outbox {
	return &outbox{
		gate: g, name: rand.Text(), started: time.Now(), lanes: map[lane][]store.Delivery{}, queued: map[deliveryID]bool{}, failing: map[lane]time.Time{},
		turns: map[bool]chan struct{}{false: make(chan struct{}, mostAtOnce), true: make(chan struct{}, mostAtOnce)},
	}
}

func (o *outbox) run(ctx context.Context) {
	sending, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	o.mu.Lock()
	o.ctx = sending
	o.mu.Unlock()
	<-ctx.Done()
	o.mu.Lock()
	o.ctx = nil
	o.mu.Unlock()
	defer time.AfterFunc(stopGrace, stop).Stop()
	o.workers.Wait()
}

// send queues deliveries without blocking. One that it drops is still due, and a sweep finds it.
func (o *outbox) send(deliveries ...store.Delivery) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, d := range deliveries {
		key, l := deliveryID{d.Request, d.Purpose}, laneOf(d)
		if o.ctx == nil || o.queued[key] || o.gate.channels[d.Chat.Platform] == nil {
			continue
		}
		queue, busy := o.lanes[l]
		o.lanes[l], o.queued[key] = append(queue, d), true
		if !busy {
			o.workers.Go(func() { o.work(l) })
		}
	}
}

func (o *outbox) work(l lane) {
	for more := true; more; {
		o.turns[l.edits] <- struct{}{}
		more = o.deliverNext(l)
		<-o.turns[l.edits]
	}
}

func (o *outbox) deliverNext(l lane) (more bool) {
	o.mu.Lock()
	ctx, queue := o.ctx, o.lanes[l]
	if ctx == nil || len(queue) == 0 {
		delete(o.lanes, l)
		o.mu.Unlock()
		return false
	}
	o.lanes[l] = queue[1:]
	delete(o.queued, deliveryID{queue[0].Request, queue[0].Purpose})
	o.mu.Unlock()
	if err := o.deliver(ctx, queue[0]); err != nil && ctx.Err() == nil {
		o.gate.log.Error("delivering a prompt", "request", queue[0].Request, "error", err)
	}
	return true
}

// deliver posts or redraws one delivery, unless another worker has it or it is no longer due.
func (o *outbox) deliver(ctx context.Context, d store.Delivery) error {
	var p store.Prompt
	var claimed bool
	reader := o.gate.channels[d.Chat.Platform].Reader(ctx, d.Chat)
	err := o.gate.db.Write(ctx, func(tx *store.Tx) error {
		p, claimed = tx.ClaimDelivery(d, o.name, tx.Now.Add(claimLife))
		if claimed && (p.Delivery.Message == "") != (d.Message == "") {
			// It was posted, or sent back for posting, while it waited, so it belongs on the other lane.
			claimed = false
			tx.HoldDelivery(d, o.name, tx.Now)
			tx.AfterCommit(func() { o.send(p.Delivery) })
		}
		p.Ping, p.PingRoles = pings(tx, p.Request, d), pingedRoles(p.Request, d.Chat)
		p.Withheld = o.gate.withheld(tx.Roster(), p.Request.Terms.Panel, d.Chat, reader)
		return nil
	})
	if err != nil || !claimed {
		return err
	}
	release, started := o.hold(ctx, d), time.Now()
	shown, failure := o.show(ctx, p)
	release()
	failingSince := o.trackAttempt(laneOf(d), started, failure)
	record := func(tx *store.Tx) error {
		o.record(tx, p.Request, shown, failure, failingSince, ctx.Err() != nil)
		return nil
	}
	// A message that went out but is not recorded would be posted again, so this outlasts a store's outage.
	for {
		err = o.gate.db.Write(context.WithoutCancel(ctx), record)
		if err == nil || failure != nil || !ctxtime.Sleep(ctx, 500*time.Millisecond) {
			return err
		}
	}
}

// trackAttempt records an attempt's result, and returns since when the lane's attempts have all failed.
func (o *outbox) trackAttempt(l lane, started time.Time, failure error) time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	if failure == nil {
		delete(o.failing, l)
	} else if o.failing[l].IsZero() {
		// A long attempt may have spent most of its time waiting for its turn.
		o.failing[l] = latest(started, time.Now().Add(-postPatience*2/3))
	}
	return o.failing[l]
}

// hold renews the claim until the function that it returns is called.
func (o *outbox) hold(ctx context.Context, d store.Delivery) (release func()) {
	ctx, release = context.WithCancel(ctx)
	var renew func()
	renew = func() {
		_ = o.gate.db.Write(ctx, func(tx *store.Tx) error {
			tx.HoldDelivery(d, o.name, tx.Now.Add(claimLife))
			return nil
		})
		if ctx.Err() == nil {
			time.AfterFunc(claimLife/3, renew)
		}
	}
	time.AfterFunc(claimLife/3, renew)
	return release
}

// show calls the channel, and returns the delivery as it then stands.
func (o *outbox) show(ctx context.Context, p store.Prompt) (d store.Delivery, err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("panic while showing a prompt: %v", panicked)
		}
	}()
	channel := o.gate.channels[p.Delivery.Chat.Platform]
	d = p.Delivery
	d.Shown = p.Request.Rev
	ctx, stop := context.WithTimeout(ctx, attemptLimit)
	defer stop()
	switch {
	case d.Message != "":
		return d, channel.Update(ctx, p)
	case p.Request.IsNotice() || d.Purpose.FollowsEnd():
	case !p.Request.Open() || !d.Purpose.IsPrompt() && !time.Now().Before(p.Request.ExpiresAt):
		return d, nil
	default:
		// The slack lets a send that began in time be recorded, and so have its buttons removed.
		ctx, stop = context.WithDeadline(ctx, p.Request.ExpiresAt.Add(10*time.Second))
		defer stop()
	}
	o.gate.learnName(ctx, p.Request)
	posted, err := channel.Post(ctx, p)
	if err == nil {
		d.Chat, d.Message, d.PostedAt = posted.Chat, posted.Message, posted.At
	}
	return d, err
}

// record stores the result of an attempt, and arranges what follows from it.
func (o *outbox) record(tx *store.Tx, r store.Request, d store.Delivery, failure error, failingSince time.Time, stopping bool) {
	if moved := tx.Roster().Current(d.Chat); moved != d.Chat && r.Open() {
		// The chat changed its id meanwhile, and the delivery is due again there.
		tx.HoldDelivery(d, o.name, tx.Now)
		return
	}
	if failure != nil {
		if stopping {
			tx.HoldDelivery(d, o.name, tx.Now)
			return
		}
		posting := d.Message == ""
		// No agent waits for an edit or a notice, so those are tried for much longer.
		giveUpAt := latest(r.CreatedAt, r.End.At, o.started).Add(editPatience)
		if posting && r.Open() {
			giveUpAt = latest(r.CreatedAt, failingSince).Add(postPatience)
		}
		failures, cause := tx.FailDelivery(d), redact.Text(failure.Error())
		tx.AfterCommit(func() {
			o.gate.log.Warn("the platform did not take a prompt", "request", r.ID, "chat", d.Chat.String(), "attempt", failures, "error", cause)
		})
		if !IsPermanent(failure) && tx.Now.Before(giveUpAt) {
			pause := min(250*time.Millisecond<<min(failures-1, 8), time.Minute, giveUpAt.Sub(tx.Now))
			tx.HoldDelivery(d, o.name, tx.Now.Add(pause))
			tx.AfterCommit(func() { time.AfterFunc(pause, func() { o.send(d) }) })
			return
		}
		// A lost escalation leaves the first prompt standing.
		if now, found := o.gate.load(tx, r.ID); posting && d.Purpose == store.First && found && now.Open() {
			o.gate.end(tx, &now, denial(call.ByUndeliverable, fmt.Sprintf("The prompt could not be posted to %s: %s", d.Chat, cause)))
		}
	}
	if tx.SettleDelivery(d) {
		tx.AfterCommit(func() { o.send(d) })
	}
}
