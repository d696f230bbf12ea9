package channels

import (
	"context"
	"log/slog"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
)

// Chats tells a channel what is open in its chats, and the gate what has become of them.
type Chats struct {
	gate  *gate.Gate
	notes *Notes
	log   *slog.Logger
}

// OpenPrompts lists the open prompts on a platform, oldest first.
func (c *Chats) OpenPrompts(ctx context.Context, platform call.Platform) ([]gate.Prompt, error) {
	all, err := c.gate.OpenPrompts(ctx)
	var here []gate.Prompt
	for _, p := range all {
		if p.Copy.Chat.Platform == platform {
			here = append(here, p)
		}
	}
	return here, err
}

// Move follows a chat to its new id. It does nothing for a chat that elfbot does not serve.
func (c *Chats) Move(ctx context.Context, from, to call.Chat) error {
	if served, err := c.gate.Serves(ctx, from); err != nil || !served {
		return err
	}
	if chosen := c.notes.Recall(ctx, languageKey(from)); chosen != "" {
		c.notes.Remember(ctx, languageKey(to), chosen, 0)
	}
	c.log.Info("following a chat to its new id", "from", from, "to", to)
	return c.gate.MoveChat(ctx, from, to)
}
