package store

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/audit"
)

// chunk is how many rows one write deletes, so that decisions never wait long behind it.
const chunk = 5000

// DropLapsed deletes lapsed keys, notes, grants and verdicts, and requests
// that ended before endedBefore. The audit log keeps their story.
func (db *DB) DropLapsed(ctx context.Context, endedBefore time.Time) error {
	for more := true; more; {
		err := db.Write(ctx, func(tx *Tx) error {
			keys := tx.exec(`DELETE FROM request_keys WHERE hash IN (SELECT hash FROM request_keys WHERE expires_at <= $1 LIMIT $2)`, micros(tx.Now), chunk)
			requests := tx.exec(`DELETE FROM requests WHERE id IN (SELECT id FROM requests WHERE ended_at > 0 AND ended_at < $1 LIMIT $2)`, micros(endedBefore), chunk)
			if more = keys == chunk || requests == chunk; !more {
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

// Prune drops the audit rows older than before, and records in the chain where it now starts.
func (db *DB) Prune(ctx context.Context, before time.Time) error {
	last, err := db.lastBefore(ctx, before)
	for more := true; more && err == nil; {
		err = db.Write(ctx, func(tx *Tx) error {
			old := list(tx, func(r *audit.Row) []any { return []any{&r.Seq, &r.Hash, &r.Event} },
				`SELECT seq, hash, event FROM audit_log WHERE seq <= $1 ORDER BY seq LIMIT $2`, last, chunk)
			// An idle log would otherwise replace its one pruning event for ever.
			if more = len(old) == chunk; len(old) == 0 || len(old) == 1 && old[0].Event == string(audit.Pruned) {
				return nil
			}
			anchor := audit.Head{Seq: old[len(old)-1].Seq, Hash: old[len(old)-1].Hash}
			tx.exec(`DELETE FROM audit_log WHERE seq <= $1`, anchor.Seq)
			tx.Audit(audit.Event{Event: audit.Pruned, Severity: audit.Info, Detail: audit.Detail{Anchor: anchor.String(), Count: len(old)}})
			return nil
		})
	}
	return err
}
