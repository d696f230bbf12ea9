package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// waiters are the agents that wait on this replica. A wake-up is only a hint to read the record again.
type waiters struct {
	mu       sync.Mutex
	byID     map[string][]chan struct{}
	draining chan struct{}
	drain    func()
}

func newWaiters() *waiters {
	w := &waiters{byID: map[string][]chan struct{}{}, draining: make(chan struct{})}
	w.drain = sync.OnceFunc(func() { close(w.draining) })
	return w
}

func (w *waiters) join(id string) (woken <-chan struct{}, leave func()) {
	signal := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.byID[id] = append(w.byID[id], signal)
	return signal, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.byID[id] = slices.DeleteFunc(w.byID[id], func(c chan struct{}) bool { return c == signal })
		if len(w.byID[id]) == 0 {
			delete(w.byID, id)
		}
	}
}

func (w *waiters) wake(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, signal := range w.byID[id] {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}

func (w *waiters) wakeAll() {
	w.mu.Lock()
	ids := slices.Collect(maps.Keys(w.byID))
	w.mu.Unlock()
	for _, id := range ids {
		w.wake(id)
	}
}

// Drain makes every Wait return where its request stands, now and from now on.
func (g *Gate) Drain() { g.waiters.drain() }

// Draining is closed once Drain has been called.
func (g *Gate) Draining() <-chan struct{} { return g.waiters.draining }

// Wait returns an agent's own request once it is decided, or as pending after
// patience. It holds no database connection meanwhile.
func (g *Gate) Wait(ctx context.Context, caller Caller, id string, patience time.Duration) (call.Decision, error) {
	woken, leave := g.waiters.join(id)
	defer leave()
	until := time.Now().Add(patience)
	for {
		d, err := g.handOutAside(ctx, caller, id)
		if err != nil || d.Decision != call.Pending || !time.Now().Before(until) {
			return d, err
		}
		select {
		case <-woken:
		case <-time.After(min(time.Until(until), time.Until(d.ExpiresAt))):
		case <-g.waiters.draining:
			until = time.Time{}
		case <-ctx.Done():
			return d, ctx.Err()
		}
	}
}

// handOutAside reads on a goroutine of its own: a query grows a stack, which a waiter would keep.
func (g *Gate) handOutAside(ctx context.Context, caller Caller, id string) (d call.Decision, err error) {
	var reading sync.WaitGroup
	reading.Go(func() { d, err = g.handOut(ctx, caller, id) })
	reading.Wait()
	return d, err
}

// handOut is decision, except that an earlier allow is held back during a pause, or if its yes no longer holds.
func (g *Gate) handOut(ctx context.Context, caller Caller, id string) (call.Decision, error) {
	d, r, err := g.decision(ctx, caller, id)
	if err != nil || !d.Allowed() {
		return d, err
	}
	roster, err := g.db.Refresh(ctx)
	switch {
	case err != nil:
	case roster.AgentByToken(caller.hash) == nil:
		err = ErrBadToken
	case pauseOf(roster, caller.Agent) != "":
		err = Errorf(ErrPaused, "%s", pauseOf(roster, caller.Agent))
	case r.ID != "":
		err = g.checkRelease(ctx, roster, r)
	}
	if err != nil {
		return call.Decision{}, err
	}
	return d, nil
}

// checkRelease says why the yes that allowed a request may not reach its agent now. r need not hold its call.
func (g *Gate) checkRelease(ctx context.Context, roster *store.Roster, r store.Request) (err error) {
	if g.basisChanged(roster, r) {
		if r, err = g.db.Request(ctx, r.ID); err != nil {
			return err
		}
	}
	return g.demandOn(roster, r).admits(roster, yesTo(r))
}

// decision finds where a request stands, and returns it without its call if it was put to a person. Another agent's is as good as absent.
func (g *Gate) decision(ctx context.Context, caller Caller, id string) (call.Decision, store.Request, error) {
	r, err := g.db.RequestState(ctx, id)
	if err == nil && r.Open() && !time.Now().Before(r.ExpiresAt) {
		err = g.db.Do(ctx, func(tx *store.Tx) { r, _ = g.load(tx, id) })
	}
	d, agent := r.Decision(), r.Agent
	d.Reason = caller.unseal(r.End.Sealed, r.End.Reason)
	if errors.Is(err, store.ErrNotFound) {
		event, endingErr := g.db.Ending(ctx, id)
		d, agent, err = event.AsDecision(), event.Agent, endingErr
	}
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && (agent != caller.Agent || r.IsNotice()):
		return call.Decision{}, r, errNoRequest
	case err != nil:
		return call.Decision{}, r, err
	case d.By == call.ByKeyboard && d.Allowed():
		// That is the agent's own report, which must not come back to it as an allow.
		return call.Decision{}, r, Errorf(ErrEnded, "the request was answered at the keyboard")
	case r.Terms.Question && d.Allowed():
		d.Answer, d.Options = caller.answerIn(r.End)
		d.Reason = caller.unseal(r.End.SealedRemark, r.End.Remark)
	case d.By == call.ByHuman && d.Decision == call.Deny && d.Reason == "":
		d.Reason = fmt.Sprintf("Denied by %s.", d.Approver)
	}
	return d, r, nil
}
