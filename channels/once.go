package channels

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/ctxtime"
)

const (
	// seenFor outlasts the 24 hours for which Telegram keeps a message and a request can stay open.
	seenFor = 25 * time.Hour
	// turn is how long a replica that crashed holds up the work that it had claimed.
	turn = 5 * time.Second
	poll = 50 * time.Millisecond
)

func seenKey(chat call.Chat, event string) string {
	return "seen:" + chat.Channel().String() + ":" + event
}

// Once returns the fact stored under key. If there is none, one caller among
// all replicas runs do, whose result is stored for ttl, and the rest wait for
// it. If do fails or its replica dies, nothing is stored and the next caller runs it.
func (d *Desk) Once(ctx context.Context, key string, ttl time.Duration, do func() (string, error)) (string, error) {
	claim := "claim:" + key
	for won := false; ; {
		if value, err := d.db.Note(ctx, key); err != nil || value != "" {
			return value, err
		}
		if won {
			break
		}
		var err error
		if won, err = d.db.Claim(ctx, claim, turn); err != nil {
			return "", err
		}
		if !won && !ctxtime.Sleep(ctx, poll) {
			return "", ctx.Err()
		}
	}
	value, err := do()
	if err == nil {
		d.Remember(ctx, key, value, ttl)
	}
	// A claim that cannot be dropped lapses by itself.
	_ = d.db.DropNote(ctx, claim)
	return value, err
}
