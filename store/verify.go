package store

import (
	"context"
	"fmt"
	"iter"

	"github.com/elfbot/elfbot/audit"
)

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
		// Retention may have dropped rows while they were being read.
		now, err := db.anchor(ctx)
		if err != nil || now == start {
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
	found, err := db.find(ctx, audit.Filter{Event: audit.Pruned, Before: never})
	if err != nil || len(found) == 0 {
		return audit.Head{}, err
	}
	rows, err := all(ctx, db.reader, rowFields, selectRows+`WHERE seq = $1`, found[0].seq)
	if err != nil || len(rows) == 0 {
		return audit.Head{}, err
	}
	// A damaged anchor reads as none, and Verify then reports the first rows as missing.
	event, _ := rows[0].Decode()
	head, _ := audit.ParseHead(event.Anchor)
	return head, nil
}

// rowsUpTo reads each row once, a page at a time.
func (db *DB) rowsUpTo(ctx context.Context, last int64) iter.Seq2[audit.Row, error] {
	const between = `WHERE seq > $1 AND seq <= $2 ORDER BY seq`
	return func(yield func(audit.Row, error) bool) {
		var ahead []rowSize
		for after := -never; ; {
			var rows []audit.Row
			var err error
			if len(ahead) == 0 {
				ahead, err = all(ctx, db.scans(), sizeFields, selectSizes+between+` LIMIT 2000`, after, last)
			}
			page, _ := fitPage(ahead, len(ahead))
			if len(page) > 0 {
				rows, err = all(ctx, db.scans(), rowFields, selectRows+between, after, page[len(page)-1].seq)
				after, ahead = page[len(page)-1].seq, ahead[len(page):]
			}
			if err != nil {
				yield(audit.Row{}, err)
			}
			if err != nil || len(page) == 0 {
				return
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
		}
	}
}
