package store

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

// Tally is a kind of decision, or of prompt, in one stretch of time.
type Tally struct {
	Bucket   int // how many widths after the start
	Event    audit.Kind
	Severity audit.Severity
	Agent    string
	By       call.Cause // for a prompt, the step that needed a person
	Rule     string     // for a prompt, the rule that did
	Tool     string     // for a prompt
}

// Activity is how many decisions and prompts there were of each kind.
type Activity struct {
	Counts  map[Tally]int
	Partial bool // a search matched more than MostCounted rows, and the latest were counted
}

// MostCounted bounds the cost of counting a search, which must read each row that matches.
const MostCounted = 10_000

// tallyCache keeps what has been counted. The log only grows at its end, so each row needs counting once.
type tallyCache struct {
	mu      sync.Mutex
	byWidth map[time.Duration]counted
}

// counted is the tallies of some rows, in buckets from origin on.
type counted struct {
	extent
	origin time.Time
	counts map[Tally]int
}

func (c counted) add(bucket int, e audit.Event, rows int) {
	t := Tally{Bucket: bucket, Event: e.Event, Severity: e.Severity, Agent: e.Agent, By: e.By}
	if e.Event == audit.PermissionRequested {
		t.By, t.Rule, t.Tool = e.Why, e.Rule, e.Tool
	} else if e.By == "" {
		return
	}
	c.counts[t] += rows * max(e.Count, 1)
}

// Activity counts what matches the filter, in buckets of the given width from f.Since on.
func (db *DB) Activity(ctx context.Context, f audit.Filter, width time.Duration) (a Activity, err error) {
	f.After, f.Before, f.Forward = 0, 0, false
	if f.Searches() || f.Request != "" {
		return db.countSearch(ctx, f, width)
	}
	now, err := db.count(ctx, f, width)
	a.Counts = maps.Clone(now.counts)
	maps.DeleteFunc(a.Counts, func(t Tally, _ int) bool {
		return cmp.Or(f.Event, t.Event) != t.Event || cmp.Or(f.Severity, t.Severity) != t.Severity || cmp.Or(f.Agent, t.Agent) != t.Agent
	})
	return a, err
}

// ActivityOf counts events that have been read already.
func ActivityOf(events []audit.Event, since time.Time, width time.Duration) Activity {
	c := counted{counts: map[Tally]int{}}
	for _, e := range events {
		c.add(int(e.Time.Sub(since)/width), e, 1)
	}
	return Activity{Counts: c.counts}
}

func (db *DB) countSearch(ctx context.Context, f audit.Filter, width time.Duration) (Activity, error) {
	c, rows := counted{counts: map[Tally]int{}}, 0
	for e, err := range db.Search(ctx, f) {
		if err != nil || rows == MostCounted {
			return Activity{Counts: c.counts, Partial: true}, err
		}
		c.add(int(e.Time.Sub(f.Since)/width), e, 1)
		rows++
	}
	return Activity{Counts: c.counts}, nil
}

// count counts all rows in the filter's stretch of time.
func (db *DB) count(ctx context.Context, f audit.Filter, width time.Duration) (counted, error) {
	after, before, err := db.span(ctx, f)
	if err != nil {
		return counted{}, err
	}
	ends, err := db.ends(ctx)
	if err != nil {
		return counted{}, err
	}
	now := counted{origin: f.Since, extent: extent{first: ends.first, last: after}, counts: map[Tally]int{}}
	if !f.Until.IsZero() {
		err := db.countOn(ctx, &now, min(before-1, ends.last), width)
		return now, err
	}
	known := db.tallies.get(width)
	// Retention matters only once it reaches into the period.
	pruned := ends.first != known.first && after < ends.first
	if moved := f.Since.Sub(known.origin); known.counts != nil && !pruned && moved >= 0 && moved%width == 0 {
		now.last = max(after, known.last)
		for tally, count := range known.counts {
			tally.Bucket -= int(moved / width)
			if tally.Bucket >= 0 {
				now.counts[tally] = count
			}
		}
	}
	if err := db.countOn(ctx, &now, ends.last, width); err != nil {
		return counted{}, err
	}
	db.tallies.put(width, now)
	return now, nil
}

// countOn adds the rows up to last. Only prompts and 429s need their detail read, and those rows are few and small.
func (db *DB) countOn(ctx context.Context, c *counted, last int64, width time.Duration) error {
	type group struct {
		audit.Event
		bucket, rows int
	}
	fields := func(g *group) []any {
		return []any{&g.bucket, &g.Event.Event, &g.Severity, &g.Agent, &g.By, asJSON(&g.Detail), &g.rows}
	}
	const atOnce = 10 * searchWindow
	for ; c.last < last; c.last = min(last, c.last+atOnce) {
		groups, err := all(ctx, db.scans(), fields, `SELECT (at - $1) / $2, event, severity, agent, cause,
			CASE WHEN event IN ($5, $6) THEN detail ELSE '' END, count(*) FROM audit_log WHERE seq > $3 AND seq <= $4 GROUP BY 1, 2, 3, 4, 5, 6`,
			c.origin.UnixMicro(), width.Microseconds(), c.last, min(last, c.last+atOnce), string(audit.PermissionRequested), string(audit.RateLimited))
		if err != nil {
			return err
		}
		for _, g := range groups {
			c.add(g.bucket, g.Event, g.rows)
		}
	}
	return nil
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
