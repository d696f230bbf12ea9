package channels

import (
	"context"
	"slices"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// OpenPrompts lists the open prompts on a platform, oldest first.
func (s *Services) OpenPrompts(ctx context.Context, platform call.Platform) ([]store.Prompt, error) {
	all, err := s.DB.OpenPrompts(ctx)
	return slices.DeleteFunc(all, func(p store.Prompt) bool { return p.Delivery.Chat.Platform != platform }), err
}

// MoveChat follows a chat to its new id. It does nothing for a chat that elfbot does not serve.
func (s *Services) MoveChat(ctx context.Context, from, to call.Chat) error {
	if served, err := s.Gate.Serves(ctx, from); err != nil || !served {
		return err
	}
	if chosen := store.Language(from).Recall(ctx, s.DB); chosen != "" {
		store.Language(to).Remember(ctx, s.DB, chosen, 0)
	}
	s.Log.Info("following a chat to its new id", "from", from, "to", to)
	return s.Gate.MoveChat(ctx, from, to)
}

// Left ends someone's grants in a channel that they have left. It does nothing for a chat that elfbot does not serve.
func (s *Services) Left(ctx context.Context, channel call.Chat, who call.Person) error {
	if served, err := s.Gate.Serves(ctx, channel); err != nil || !served || who == "" {
		return err
	}
	return s.Gate.Left(ctx, channel, who)
}

// RememberFile records that a message of its own holds the prompt's file, so that a reply to it answers the prompt.
// The record outlasts the deadline, which can move.
func (s *Services) RememberFile(ctx context.Context, p store.Prompt, message string) {
	store.FileRequest(p.Delivery.Chat, message).Remember(ctx, s.DB, p.Request.ID, time.Until(p.Request.ExpiresAt)+settings.MaxTimeout)
}
