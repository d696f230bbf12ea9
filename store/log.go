package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
)

const selectRows = `SELECT seq, at, event, severity, request, agent, cause, detail, hash FROM audit_log `

func rowFields(r *audit.Row) []any {
	return []any{&r.Seq, &r.At, &r.Event, &r.Severity, &r.Request, &r.Agent, &r.Cause, &r.Detail, &r.Hash}
}

// pageBytes bounds one page's memory, since a single row can hold a 4 MiB call.
const pageBytes = 8 << 20

// A rowSize is what is known of a row before it is read. Both databases give a text's length without reading it.
type rowSize struct {
	seq   int64
	bytes int
}

const selectSizes = `SELECT seq, octet_length(detail) FROM audit_log `

func sizeFields(s *rowSize) []any { return []any{&s.seq, &s.bytes} }

// fitPage keeps as many of the rows as fit one page, and at least one.
func fitPage(rows []rowSize, limit int) (page []rowSize, more bool) {
	bytes := 0
	for i, row := range rows {
		bytes += row.bytes
		if i == limit || i > 0 && bytes > pageBytes {
			return rows[:i], true
		}
	}
	return rows, false
}

// Events reads one page of the log, and reports whether more rows match.
func (db *DB) Events(ctx context.Context, f audit.Filter) (events []audit.Event, more bool, err error) {
	f.Limit = cmp.Or(f.Limit, 100)
	if f.After, f.Before, err = db.span(ctx, f); err != nil {
		return nil, false, err
	}
	if f.Searches() {
		return db.searchPage(ctx, f)
	}
	found, err := db.find(ctx, f)
	if err != nil {
		return nil, false, err
	}
	page, more := fitPage(found, f.Limit)
	rows, err := db.rows(ctx, page, f)
	events = make([]audit.Event, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		events[i], err = rows[i].Decode()
	}
	return events, more && len(events) > 0, err
}

// rows reads a page's rows, in the filter's order.
func (db *DB) rows(ctx context.Context, page []rowSize, f audit.Filter) ([]audit.Row, error) {
	seqs := make([]int64, len(page))
	for i, row := range page {
		seqs[i] = row.seq
	}
	return all(ctx, db.scans(), rowFields, selectRows+`WHERE seq `+db.among("$1", "bigint")+` ORDER BY seq`+direction(f), jsonText(seqs))
}

func direction(f audit.Filter) string {
	if f.Forward {
		return ""
	}
	return " DESC"
}

// find lists the first f.Limit+1 rows that match, in the filter's order.
func (db *DB) find(ctx context.Context, f audit.Filter) ([]rowSize, error) {
	const within = `WHERE seq > $1 AND seq < $2 `
	order := ` ORDER BY seq` + direction(f) + ` LIMIT $3`
	switch {
	case f.Request != "" && f.Story:
		return db.findStory(ctx, f)
	case f.Request != "":
		// A request has few rows, so its own index is enough for the other filters too.
		return all(ctx, db.reader, sizeFields, selectSizes+`WHERE request = $4 AND seq + 0 > $1 AND seq + 0 < $2
			AND $5 IN ('', event) AND $6 IN ('', severity) AND $7 IN ('', agent) ORDER BY seq + 0`+direction(f)+` LIMIT $3`,
			f.After, f.Before, f.Limit+1, f.Request, string(f.Event), string(f.Severity), f.Agent)
	case f.Event == "" && f.Severity == "" && f.Agent == "":
		return all(ctx, db.reader, sizeFields, selectSizes+within+order, f.After, f.Before, f.Limit+1)
	}
	classes, err := db.classes(ctx)
	if err != nil {
		return nil, err
	}
	var found []rowSize
	for _, c := range classes {
		if !c.matches(f) {
			continue
		}
		rows, err := all(ctx, db.reader, sizeFields, selectSizes+db.inClass(`TRUE`, f)+` LIMIT $4`, string(c), f.After, f.Before, f.Limit+1)
		if err != nil {
			return nil, err
		}
		found = firstInOrder(append(found, rows...), f)
	}
	return found, nil
}

// firstInOrder keeps the first f.Limit+1 of the rows in the filter's order, each once.
func firstInOrder(rows []rowSize, f audit.Filter) []rowSize {
	slices.SortFunc(rows, func(a, b rowSize) int { return cmp.Compare(a.seq, b.seq) })
	if rows = slices.Compact(rows); !f.Forward {
		slices.Reverse(rows)
	}
	return rows[:min(len(rows), f.Limit+1)]
}

// A class is the rows that have one event, severity and agent. Each class is a
// run of one index, so a filter costs the same however many rows it passes over.
type class string

const classOfRow = `(event || ' ' || severity || ' ' || agent)`

func (c class) matches(f audit.Filter) bool {
	parts := strings.SplitN(string(c), " ", 3)
	for i, want := range []string{string(f.Event), string(f.Severity), f.Agent} {
		if want != "" && want != parts[i] {
			return false
		}
	}
	return true
}

// classes lists the classes in the log, by jumping from each to the next.
func (db *DB) classes(ctx context.Context) ([]class, error) {
	const lowest = `SELECT ` + classOfRow + ` FROM audit_log WHERE ` + classOfRow + ` > `
	const only = ` ORDER BY ` + classOfRow + ` LIMIT 1`
	return all(ctx, db.reader, single[class], `WITH RECURSIVE classes(name) AS (
			SELECT (`+lowest+`''`+only+`) UNION ALL SELECT (`+lowest+`name`+only+`) FROM classes WHERE name IS NOT NULL
		) SELECT name FROM classes WHERE name IS NOT NULL`)
}

// LoggedAgents lists the agents that the log has rows about, removed ones too.
func (db *DB) LoggedAgents(ctx context.Context) (names []string, err error) {
	classes, err := db.classes(ctx)
	for _, c := range classes {
		if name := strings.SplitN(string(c), " ", 3)[2]; name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// inClass is the SQL that selects, in the filter's order, the rows of class $1 between positions $2 and $3 that meet a condition.
func (db *DB) inClass(condition string, f audit.Filter) string {
	if db.postgres {
		// Given a plain equality, the planner may walk the whole log in the hope of meeting such rows soon.
		const place = `(` + classOfRow + `, seq)`
		return `WHERE ` + condition + ` AND ` + place + ` > ($1, $2) AND ` + place + ` < ($1, $3) ORDER BY ` + classOfRow + direction(f) + `, seq` + direction(f)
	}
	return `WHERE ` + condition + ` AND ` + classOfRow + ` = $1 AND seq > $2 AND seq < $3 ORDER BY seq` + direction(f)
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

// extent is the first and the last row that the log holds.
type extent struct{ first, last int64 }

func (db *DB) ends(ctx context.Context) (extent, error) {
	return first(all(ctx, db.reader, func(e *extent) []any { return []any{&e.first, &e.last} },
		`SELECT coalesce((SELECT min(seq) FROM audit_log), 0), seq FROM head`))
}

// Head is the end of the chain.
func (db *DB) Head(ctx context.Context) (audit.Head, error) {
	return first(all(ctx, db.reader, func(h *audit.Head) []any { return []any{&h.Seq, &h.Hash} }, `SELECT seq, hash FROM head`))
}

// Ending finds the event that decided a request.
func (r reader) Ending(ctx context.Context, request string) (audit.Event, error) {
	row, err := first(all(ctx, r, rowFields, selectRows+`WHERE request = $1 AND cause <> ''`, asID(request)))
	if err != nil {
		return audit.Event{}, err
	}
	return row.Decode()
}

// Ending finds the event that decided a request.
func (tx *Tx) Ending(request string) (audit.Event, bool) {
	tx.flush()
	return get(tx, func() (audit.Event, error) { return tx.read.Ending(tx.ctx, request) })
}

// EventsOf lists a request's events of one kind, oldest first.
func (tx *Tx) EventsOf(request string, kind audit.Kind) (events []audit.Event) {
	tx.flush()
	for _, row := range list(tx, rowFields, selectRows+`WHERE request = $1 AND event || '' = $2 ORDER BY seq + 0`, asID(request), string(kind)) {
		e, err := row.Decode()
		tx.fail(err)
		events = append(events, e)
	}
	return events
}

// Record commits events that come with no other change.
func (db *DB) Record(ctx context.Context, events ...audit.Event) error {
	if len(events) == 0 {
		return nil
	}
	return db.Write(ctx, func(tx *Tx) error {
		for _, event := range events {
			tx.Audit(event)
		}
		return nil
	})
}
