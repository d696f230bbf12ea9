package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

const selectRows = `SELECT seq, at, event, severity, request, agent, cause, detail, hash FROM audit_log `

// pageBytes bounds one page's memory, since a single row can hold a 4 MiB call.
const pageBytes = 16 << 20

func rowFields(r *audit.Row) []any {
	return []any{&r.Seq, &r.At, &r.Event, &r.Severity, &r.Request, &r.Agent, &r.Cause, &r.Detail, &r.Hash}
}

// page reads up to limit rows, and reports whether more follow.
func (db *DB) page(ctx context.Context, limit int, clauses string, args ...any) (page []audit.Row, more bool, err error) {
	rows, err := db.pool.QueryContext(ctx, fmt.Sprintf("%s%s LIMIT %d", selectRows, clauses, limit+1), args...)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	for size := 0; rows.Next(); {
		if len(page) == limit || size > pageBytes {
			return page, true, nil
		}
		var row audit.Row
		if err := rows.Scan(rowFields(&row)...); err != nil {
			return nil, false, err
		}
		page, size = append(page, row), size+len(row.Detail)
	}
	return page, false, rows.Err()
}

// Events reads one page of the log, and reports whether more rows match.
func (db *DB) Events(ctx context.Context, f audit.Filter) (events []audit.Event, more bool, err error) {
	after, before, err := db.span(ctx, f)
	if err != nil {
		return nil, false, err
	}
	terms, args := []string{"seq > $1", "seq < $2"}, []any{after, before}
	for _, match := range [][2]string{{"request", f.Request}, {"event", string(f.Event)}, {"severity", string(f.Severity)}, {"agent", f.Agent}} {
		if match[1] != "" {
			args = append(args, match[1])
			terms = append(terms, fmt.Sprintf("%s = $%d", match[0], len(args)))
		}
	}
	if f.Severity != "" && f.Severity != audit.Info {
		terms = append(terms, "severity <> 'info'") // lets the planner use the partial index
	}
	order := " ORDER BY seq DESC"
	if f.Forward {
		order = " ORDER BY seq"
	}
	rows, more, err := db.page(ctx, cmp.Or(f.Limit, 100), "WHERE "+strings.Join(terms, " AND ")+order, args...)
	events = make([]audit.Event, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		events[i], err = rows[i].Decode()
	}
	return events, more, err
}

// span turns a filter's times into positions, both exclusive.
func (db *DB) span(ctx context.Context, f audit.Filter) (after, before int64, err error) {
	after, before = f.After, cmp.Or(f.Before, never)
	if !f.Since.IsZero() {
		seq, err := db.lastBefore(ctx, f.Since)
		if err != nil {
			return 0, 0, err
		}
		after = max(after, seq)
	}
	if !f.Until.IsZero() {
		seq, err := db.lastBefore(ctx, f.Until)
		if err != nil {
			return 0, 0, err
		}
		before = min(before, seq+1)
	}
	return after, before, nil
}

// lastBefore finds the last row older than t by bisection. Times never fall
// along the log, which spares every write an index on them.
func (db *DB) lastBefore(ctx context.Context, t time.Time) (int64, error) {
	head, err := db.Head(ctx)
	low, high := int64(0), head.Seq
	for err == nil && low < high {
		middle := (low + high + 1) / 2
		var times []int64
		times, err = all(ctx, db.reader, single[int64], `SELECT at FROM audit_log WHERE seq <= $1 ORDER BY seq DESC LIMIT 1`, middle)
		if len(times) == 0 || times[0] < t.UnixMicro() {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return low, err
}

// Head is the end of the chain.
func (db *DB) Head(ctx context.Context) (audit.Head, error) {
	return first(all(ctx, db.reader, func(h *audit.Head) []any { return []any{&h.Seq, &h.Hash} }, `SELECT seq, hash FROM head`))
}

// Ending finds the event that decided a request.
func (db *DB) Ending(ctx context.Context, request string) (audit.Event, error) {
	row, err := first(all(ctx, db.reader, rowFields, selectRows+`WHERE request = $1 AND cause <> ''`, request))
	if err != nil {
		return audit.Event{}, err
	}
	return row.Decode()
}

// Tally counts the decisions of one cause in one stretch of time.
type Tally struct {
	Bucket int // how many widths after the start
	By     call.Cause
	Event  audit.Kind
	Count  int
}

// Tallies counts the decisions since a time, in buckets of the given width.
func (db *DB) Tallies(ctx context.Context, since time.Time, width time.Duration) ([]Tally, error) {
	after, err := db.lastBefore(ctx, since)
	if err != nil {
		return nil, err
	}
	return all(ctx, db.reader, func(t *Tally) []any { return []any{&t.Bucket, &t.By, &t.Event, &t.Count} },
		`SELECT (at - $1) / $2, cause, event, count(*) FROM audit_log WHERE seq > $3 AND cause <> '' GROUP BY 1, 2, 3 ORDER BY 1, 2, 3`,
		since.UnixMicro(), width.Microseconds(), after)
}

// Verify checks the whole chain, and that it passes through earlier unless that is zero.
func (db *DB) Verify(ctx context.Context, earlier audit.Head) (audit.Report, error) {
	for {
		start, err := db.anchor(ctx)
		if err != nil {
			return audit.Report{}, err
		}
		end, err := db.Head(ctx)
		if err != nil {
			return audit.Report{}, err
		}
		report, err := audit.Verify(db.rowsUpTo(ctx, end.Seq), start, end, earlier)
		if err != nil {
			return report, err
		}
		if report.Intact {
			return db.checkNothingFollows(ctx, report)
		}
		// Retention may have dropped rows under the reader's feet.
		if now, err := db.anchor(ctx); err != nil || now == start {
			return report, err
		}
	}
}

func (db *DB) checkNothingFollows(ctx context.Context, report audit.Report) (audit.Report, error) {
	extra, err := all(ctx, db.reader, single[int64], `SELECT seq FROM audit_log WHERE seq > (SELECT seq FROM head) ORDER BY seq LIMIT 1`)
	if len(extra) > 0 {
		report.Intact, report.Problem = false, fmt.Sprintf("row %d lies past the head that the database records", extra[0])
	}
	return report, err
}

// anchor is the last row that retention dropped. The event that names it is itself in the chain.
func (db *DB) anchor(ctx context.Context) (audit.Head, error) {
	row, err := first(all(ctx, db.reader, rowFields, selectRows+`WHERE event = $1 ORDER BY seq DESC LIMIT 1`, string(audit.Pruned)))
	if err != nil && !errors.Is(err, ErrNotFound) {
		return audit.Head{}, err
	}
	// A damaged anchor reads as none, and Verify then reports the first rows as missing.
	event, _ := row.Decode()
	head, _ := audit.ParseHead(event.Anchor)
	return head, nil
}

func (db *DB) rowsUpTo(ctx context.Context, last int64) iter.Seq2[audit.Row, error] {
	return func(yield func(audit.Row, error) bool) {
		for after := -never; ; {
			rows, more, err := db.page(ctx, 2000, `WHERE seq > $1 AND seq <= $2 ORDER BY seq`, after, last)
			if err != nil {
				yield(audit.Row{}, err)
				return
			}
			for _, row := range rows {
				if after = row.Seq; !yield(row, nil) {
					return
				}
			}
			if !more {
				return
			}
		}
	}
}
