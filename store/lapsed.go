package store

import (
	"context"
	"slices"
	"time"
)

// Lapsed lists up to limit requests that lapsed after since, and still take a late yes or hold an unused one. The latest comes first.
func (db *DB) Lapsed(ctx context.Context, since time.Time, limit int) (found []Request, err error) {
	// The texts only spare reading most other requests.
	states, err := all(ctx, db.scans(), requestFields, `SELECT `+requestColumns+withoutCall+` FROM requests r
		WHERE ended_at > 0 AND ended_at > $1 AND (outcome LIKE '%"by":"timeout"%' OR outcome LIKE '%"gave_up":%') AND terms LIKE '%"exact":%' ORDER BY ended_at DESC`, micros(since))
	if err != nil || len(states) == 0 {
		return nil, err
	}
	holding, err := all(ctx, db.reader, single[string], `SELECT request FROM grants WHERE kind = 'allow' AND expires_at > $1`, time.Now().UnixMicro())
	for _, r := range states {
		if err == nil && len(found) < limit && (r.OffersLateYes() || slices.Contains(holding, r.ID)) {
			r, err = db.Request(ctx, r.ID)
			found = append(found, r)
		}
	}
	return found, err
}
