package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/store"
)

const (
	// fullChannelRetry is the Retry-After of a capacity refusal; nobody knows when a person will answer.
	fullChannelRetry = 2 * time.Second
	// claimFor is how long after asking in a channel someone has its last place kept for them.
	claimFor = time.Hour
)

var errFull = errors.New("the channel is full")

// admit takes a slot in the channel from the coordinator, or says why there is none.
// The coordinator's refusal stands only if SQL agrees, since a release can be lost.
func (g *Gate) admit(ctx context.Context, a *asking, channel call.Chat) (*limits.Excess, error) {
	slot := store.Slot{Request: a.id, Deadline: time.Now().Add(a.timeout())}
	// Who holds the slots matters only for the last one.
	if g.cfg.Coordinator.Admit(ctx, channel, slot, g.cfg.MaxPending-1) {
		return nil, nil
	}
	slots, err := g.db.Slots(ctx, channel)
	if err != nil {
		return nil, err
	}
	excess := g.excessIn(a, channel, slots, time.Now(), func() (askers []store.Asker) {
		askers, err = g.db.Askers(ctx, channel)
		return askers
	})
	if excess == nil {
		g.cfg.Coordinator.Reset(ctx, channel, append(slots, slot))
	}
	return excess, err
}

// refuseForCapacity answers with a 429, and records that the caller wanted a place.
func (g *Gate) refuseForCapacity(ctx context.Context, a *asking, channel call.Chat, full *limits.Excess) (call.Decision, error) {
	if asked := store.AskedIn(channel, a.party()); !asked.Recall(ctx, g.db) {
		asked.Remember(ctx, g.db, true, claimFor)
	}
	return g.throttle(ctx, a, full)
}

func (a *asking) party() store.Asker {
	return store.Asker{Agent: a.caller.Agent, Requester: a.call.Requester}
}

// excessIn is nil if the call may take a place in a channel with these slots. An agent or a requester
// who holds all but the last does not get that one, if another has asked there lately.
func (g *Gate) excessIn(a *asking, channel call.Chat, slots []store.Slot, now time.Time, lately func() []store.Asker) *limits.Excess {
	own := a.party()
	var all, byAgent, byRequester int
	for _, slot := range slots {
		if !now.Before(slot.Deadline) {
			continue
		}
		all++
		if slot.Agent == own.Agent {
			byAgent++
		}
		if own.Requester != "" && slot.Requester == own.Requester {
			byRequester++
		}
	}
	excess := &limits.Excess{By: call.ByCapacity, Wait: fullChannelRetry, Channel: channel.String()}
	kept := func(holder, others string) string {
		return fmt.Sprintf("%s has %d open requests in %s, and the last place is kept for %s there. Ask again once one is answered.", holder, all, channel, others)
	}
	switch last := all > 0 && all == g.cfg.MaxPending-1; {
	case all >= g.cfg.MaxPending:
		excess.Reason = fmt.Sprintf("%s already has %d open requests (ELFBOT_MAX_PENDING). Ask again once one is answered.", channel, all)
	case last && byAgent == all && slices.ContainsFunc(lately(), func(other store.Asker) bool { return other.Agent != own.Agent }):
		excess.Reason = kept("This agent", "the other agents")
	case last && byRequester == all && slices.ContainsFunc(lately(), func(other store.Asker) bool { return other.Requester != own.Requester }):
		excess.Reason = kept(string(own.Requester), "the others who ask")
	default:
		return nil
	}
	return excess
}
