package channels

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/store"
)

const (
	// lockLife is how long a replica that crashed holds up the work that it had claimed.
	lockLife = 5 * time.Second
	poll     = 50 * time.Millisecond
)

// locks lets one replica do what must be done once.
type locks struct {
	db    *store.DB
	notes *Notes
}

// once returns the note stored under key. If there is none, one caller among
// all replicas runs do, whose result is stored for ttl, and the rest wait for
// it. If do fails or its replica dies, nothing is stored and the next caller runs it.
func (l *locks) once(ctx context.Context, key string, ttl time.Duration, do func() (string, error)) (string, error) {
	claim := "claim:" + key
	for won := false; ; {
		value, err := l.db.Note(ctx, key)
		if err != nil || value != "" {
			return value, err
		}
		if won {
			break
		}
		won, err = l.db.Claim(ctx, claim, lockLife)
		if err != nil {
			return "", err
		}
		if !won && !ctxtime.Sleep(ctx, poll) {
			return "", ctx.Err()
		}
	}
	value, err := do()
	if err == nil {
		l.notes.Remember(ctx, key, value, ttl)
	}
	// A claim that cannot be dropped lapses by itself.
	_ = l.db.DropNote(ctx, claim)
	return value, err
}
