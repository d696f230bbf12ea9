package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

// Tally counts the decisions of one cause in one stretch of time.
type Tally struct {
	Bucket int // how many widths after the start
	By     call.Cause
	Event  audit.Kind
	Count  int
}

// tallyCache keeps what has been counted. The log only grows at its end, so each row needs counting once.
type tallyCache struct {
	mu      sync.Mutex
	byWidth map[time.Duration]counted
}

// counted is the tallies of the rows from first to last, in buckets from origin on.
type counted struct {
	origin      time.Time
	first, last int64
	counts      map[Tally]int // the keys have no Count
}

// Tallies counts the decisions since a time, in buckets of the given width.
func (db *DB) Tallies(ctx context.Context, since time.Time, width time.Duration) ([]Tally, error) {
	after, err := db.lastBefore(ctx, since)
	if err != nil {
		return nil, err
	}
	ends, err := first(all(ctx, db.reader, func(c *counted) []any { return []any{&c.first, &c.last} },
		`SELECT coalesce((SELECT min(seq) FROM audit_log), 0), seq FROM head`))
	if err != nil {
		return nil, err
	}
	now := counted{origin: since, first: ends.first, last: after, counts: map[Tally]int{}}
	known := db.tallies.get(width)
	// Retention matters only once it reaches into the period.
	pruned := ends.first != known.first && after < ends.first
	if moved := since.Sub(known.origin); known.counts != nil && !pruned && moved >= 0 && moved%width == 0 {
		now.last = max(after, known.last)
		for tally, count := range known.counts {
			tally.Bucket -= int(moved / width)
			if tally.Bucket >= 0 {
				now.counts[tally] = count
			}
		}
	}
	added, err := all(ctx, db.scans(), func(t *Tally) []any { return []any{&t.Bucket, &t.By, &t.Event, &t.Count} },
		`SELECT (at - $1) / $2, cause, event, count(*) FROM audit_log WHERE seq > $3 AND seq <= $4 AND cause <> '' GROUP BY 1, 2, 3`,
		since.UnixMicro(), width.Microseconds(), now.last, ends.last)
	if err != nil {
		return nil, err
	}
	for _, t := range added {
		now.counts[Tally{Bucket: t.Bucket, By: t.By, Event: t.Event}] += t.Count
	}
	now.last = max(now.last, ends.last)
	db.tallies.put(width, now)

	tallies := slices.SortedFunc(maps.Keys(now.counts), func(a, b Tally) int {
		return cmp.Or(cmp.Compare(a.Bucket, b.Bucket), cmp.Compare(a.By, b.By), cmp.Compare(a.Event, b.Event))
	})
	for i, tally := range tallies {
		tallies[i].Count = now.counts[tally]
	}
	return tallies, nil
}

func (c *tallyCache) get(width time.Duration) counted {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byWidth[width]
}

func (c *tallyCache) put(width time.Duration, now counted) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byWidth == nil {
		c.byWidth = map[time.Duration]counted{}
	}
	c.byWidth[width] = now
}
