package store

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/audit"
)

// chunk is how many rows one write deletes, so that decisions never wait long behind it.
const chunk = 2000

// DropLapsed deletes lapsed keys, notes, grants and ratings, and requests
// that ended before endedBefore. The audit log keeps their story.
func (db *DB) DropLapsed(ctx context.Context, endedBefore time.Time) error {
	for more := true; more; {
		err := db.Write(ctx, func(tx *Tx) error {
			keys := tx.exec(`DELETE FROM request_keys WHERE hash IN (SELECT hash FROM request_keys WHERE expires_at <= $1 LIMIT $2)`, micros(tx.Now), chunk)
			requests := tx.exec(`DELETE FROM requests WHERE id IN (SELECT id FROM requests WHERE ended_at > 0 AND ended_at < $1 LIMIT $2)`, micros(endedBefore), chunk)
			more = keys == chunk || requests == chunk
			if !more {
				for _, table := range []string{"notes", "grants", "verdicts"} {
					tx.exec(`DELETE FROM `+table+` WHERE expires_at <= $1`, micros(tx.Now))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Prune drops the audit rows older than before, records in the chain where it now starts, and gives the space back.
func (db *DB) Prune(ctx context.Context, before time.Time) error {
	last, err := db.lastBefore(ctx, before)
	for more := true; more && err == nil; {
		err = db.Write(ctx, func(tx *Tx) error {
			more = tx.pruneSome(last)
			return nil
		})
	}
	if err != nil {
		return err
	}
	return db.shrink(ctx)
}

func (tx *Tx) pruneSome(last int64) (more bool) {
	old, more := fitPage(list(tx, sizeFields, selectSizes+`WHERE seq <= $1 ORDER BY seq LIMIT $2`, last, chunk+1), chunk)
	if len(old) == 0 {
		return false
	}
	row, _ := get(tx, func() (audit.Row, error) {
		return first(all(tx.ctx, tx.read, rowFields, selectRows+`WHERE seq = $1`, old[len(old)-1].seq))
	})
	// An idle log would otherwise replace its one pruning event for ever.
	if !more && len(old) == 1 && row.Event == string(audit.Pruned) {
		return false
	}
	anchor := audit.Head{Seq: row.Seq, Hash: row.Hash}
	tx.exec(`DELETE FROM audit_log WHERE seq <= $1`, anchor.Seq)
	tx.Audit(audit.Event{Event: audit.Pruned, Severity: audit.Info, Detail: audit.Detail{Anchor: anchor.String(), Count: len(old)}})
	return more
}
