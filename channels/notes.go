package channels

import (
	"context"
	"log/slog"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

// Notes holds small facts that replicas share, such as a chat's language or a session's thread.
type Notes struct {
	db  *store.DB
	log *slog.Logger
}

// Recall reads a fact that a prompt can do without. It is empty if the store fails.
func (n *Notes) Recall(ctx context.Context, key string) string {
	value, err := n.db.Note(ctx, key)
	if err != nil {
		n.log.Debug("reading a note", "key", key, "error", err)
	}
	return value
}

// Remember stores a fact for Recall: for ttl, or for good if ttl is zero.
func (n *Notes) Remember(ctx context.Context, key, value string, ttl time.Duration) {
	// What has been done is recorded even during a shutdown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := n.db.SetNote(ctx, key, value, ttl); err != nil {
		n.log.Warn("storing a note", "key", key, "error", err)
	}
}

func fileKey(chat call.Chat, message string) string {
	return "file-of:" + chat.Channel().String() + ":" + message
}

// RememberFile records that a message of its own holds the prompt's file, so that a reply to it answers the prompt.
func (n *Notes) RememberFile(ctx context.Context, p gate.Prompt, message string) {
	n.Remember(ctx, fileKey(p.Copy.Chat, message), p.Request.ID, time.Until(p.Request.ExpiresAt)+time.Hour)
}
