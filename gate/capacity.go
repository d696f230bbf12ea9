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

// fullChannelRetry is the Retry-After of a capacity refusal; nobody knows when a person will answer.
const fullChannelRetry = 2 * time.Second

var errFull = errors.New("the channel is full")

// admit takes a slot in the channel from the coordinator, or says why there is none.
// The coordinator's refusal stands only if SQL agrees, since a release can be lost.
func (g *Gate) admit(ctx context.Context, a *asking, roster *store.Roster, channel call.Chat) (*limits.Excess, error) {
	slot := store.Slot{Request: a.id, Deadline: time.Now().Add(a.timeout())}
	// Who holds the slots matters only for the last one.
	if g.cfg.Coordinator.Admit(ctx, channel, slot, g.cfg.MaxPending-1) {
		return nil, nil
	}
	slots, err := g.db.Slots(ctx, channel)
	if err != nil {
		return nil, err
	}
	excess := g.excessIn(roster, channel, a.caller.Agent, slots, time.Now())
	if excess == nil {
		g.cfg.Coordinator.Reset(ctx, channel, append(slots, slot))
	}
	return excess, nil
}

// excessIn is nil if the agent may open one more request in a channel with these slots.
// One agent cannot hold every slot of a channel that others use.
func (g *Gate) excessIn(roster *store.Roster, channel call.Chat, agent string, slots []store.Slot, now time.Time) *limits.Excess {
	var all, own int
	for _, slot := range slots {
		if now.Before(slot.Deadline) {
			all++
			if slot.Agent == agent {
				own++
			}
		}
	}
	excess := &limits.Excess{By: call.ByCapacity, Wait: fullChannelRetry, Channel: channel.String()}
	switch {
	case all >= g.cfg.MaxPending:
		excess.Reason = fmt.Sprintf("%s already has %d open requests (ELFBOT_MAX_PENDING). Ask again once one is answered.", channel, all)
	case own > 0 && own == g.cfg.MaxPending-1 && g.usedByOthers(roster, channel, agent):
		excess.Reason = fmt.Sprintf("This agent has %d open requests in %s, and the last place is kept for the other agents there. Ask again once one is answered.", own, channel)
	default:
		return nil
	}
	return excess
}

func (g *Gate) usedByOthers(roster *store.Roster, channel call.Chat, agent string) bool {
	return slices.ContainsFunc(roster.Agents, func(other store.Agent) bool {
		chats := slices.DeleteFunc(withChats(roster, other).Chats, func(chat call.Chat) bool { return !g.Reaches(chat.Platform) })
		uses := slices.ContainsFunc(chats, func(chat call.Chat) bool { return chat.Channel() == channel }) || len(chats) == 0 && channel.Platform.Local()
		return uses && other.Name != agent && !other.Paused
	})
}
