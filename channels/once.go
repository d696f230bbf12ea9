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

// once returns the note. If it is absent, one caller among all replicas runs
// do, whose result is stored for ttl, and the rest wait for it. If do fails or
// its replica dies, nothing is stored and the next caller runs it.
func once[T string | bool](ctx context.Context, db *store.DB, note store.Note[T], ttl time.Duration, do func() (T, error)) (T, error) {
	var absent T
	for won := false; ; {
		value, err := note.Read(ctx, db)
		if err != nil || value != absent {
			return value, err
		}
		if won {
			break
		}
		won, err = db.Claim(ctx, note.Lock(), lockLife)
		if err != nil {
			return absent, err
		}
		if !won && !ctxtime.Sleep(ctx, poll) {
			return absent, ctx.Err()
		}
	}
	value, err := do()
	// If this write fails, the lock lapses by itself.
	_ = db.Do(context.WithoutCancel(ctx), func(tx *store.Tx) {
		if err == nil {
			note.Put(tx, value, ttl)
		}
		note.Lock().Drop(tx)
	})
	return value, err
}
