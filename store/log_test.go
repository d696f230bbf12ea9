package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

// fill writes ten rows, each in a later microsecond, and returns them oldest first.
func fill(t *testing.T, db *DB) []audit.Event {
	t.Helper()
	for i := 1; i <= 10; i++ {
		e := event(fmt.Sprint("row ", i))
		if e.Request, e.Agent, e.By = fmt.Sprint("r", i%5), fmt.Sprint("a", i%2), call.ByMode; i%3 == 0 {
			e.Event, e.Severity, e.By = audit.FirewallBlock, audit.Critical, call.ByFirewall
		}
		write(t, db, func(tx *Tx) { tx.Audit(e) })
	}
	events, _, err := db.Events(t.Context(), audit.Filter{Forward: true})
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func TestVerifyFindsTampering(t *testing.T) {
	t.Parallel()
	const rewind = `UPDATE head SET seq = 8, hash = (SELECT hash FROM audit_log WHERE seq = 8)`
	for name, c := range map[string]struct {
		sql  []string
		want string
	}{
		"a changed detail":   {[]string{`UPDATE audit_log SET detail = '{}' WHERE seq = 4`}, "row 4 was changed"},
		"a changed severity": {[]string{`UPDATE audit_log SET severity = 'info' WHERE seq = 3`}, "row 3 was changed"},
		"a changed time":     {[]string{`UPDATE audit_log SET at = at - 1 WHERE seq = 10`}, "row 10 was changed"},
		"a removed row":      {[]string{`DELETE FROM audit_log WHERE seq = 5`}, "row 5 is missing"},
		"a removed start":    {[]string{`DELETE FROM audit_log WHERE seq < 3`}, "row 1 is missing"},
		"two rows swapped": {[]string{
			`UPDATE audit_log SET seq = 99 WHERE seq = 4`, `UPDATE audit_log SET seq = 4 WHERE seq = 5`, `UPDATE audit_log SET seq = 5 WHERE seq = 99`,
		}, "row 4 was changed or moved"},
		"a row put in front":      {[]string{`INSERT INTO audit_log VALUES (0, 0, '', '', '', '', '', '{}', '')`}, "row 0 stands there"},
		"a row put behind":        {[]string{`INSERT INTO audit_log VALUES (12, 0, '', '', '', '', '', '{}', '')`}, "row 12 lies past"},
		"a cut tail, and rewound": {[]string{`DELETE FROM audit_log WHERE seq > 8`, rewind}, "cut off"},
	} {
		t.Run(name, func(t *testing.T) {
			eachDB(t, func(t *testing.T, open opener) {
				db := open.must(t)
				fill(t, db)
				head, err := audit.ParseHead(verify(t, db, audit.Head{}).Head)
				if err != nil || !verify(t, db, head).Intact {
					t.Fatalf("the untouched log fails: %v", err)
				}
				write(t, db, func(tx *Tx) {
					for _, statement := range c.sql {
						tx.exec(statement)
					}
				})
				if report := verify(t, db, head); report.Intact || !strings.Contains(report.Problem, c.want) {
					t.Errorf("got %+v, want %s", report, c.want)
				}
			})
		})
	}
}

func TestARewrittenTailIsFoundOnlyWithAnEarlierHead(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db := open.must(t)
		events := fill(t, db)
		write(t, db, func(tx *Tx) {
			tx.exec(`DELETE FROM audit_log WHERE seq > 8`)
			tx.exec(`UPDATE head SET seq = 8, hash = $1`, events[7].Hash)
		})
		fill(t, db)
		if !verify(t, db, audit.Head{}).Intact {
			t.Error("the forged chain should be sound in itself")
		}
		if report := verify(t, db, audit.Head{Seq: 10, Hash: events[9].Hash}); !strings.Contains(report.Problem, "rewritten") {
			t.Errorf("got %+v", report)
		}
	})
}

func TestRetentionKeepsTheChainVerifiable(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db := open.must(t)
		events := fill(t, db)
		for _, cut := range []int{3, 6} {
			if err := db.Prune(t.Context(), events[cut].Time); err != nil {
				t.Fatal(err)
			}
		}
		if report := verify(t, db, audit.Head{Seq: 10, Hash: events[9].Hash}); !report.Intact || report.Rows != 6 {
			t.Errorf("want rows 7 to 10 and two pruning events: %+v", report)
		}
		if verify(t, db, audit.Head{Seq: 2, Hash: events[1].Hash}).Intact {
			t.Error("a head that was dropped passed as checked")
		}
		write(t, db, func(tx *Tx) { tx.exec(`DELETE FROM audit_log WHERE seq = 7`) })
		if verify(t, db, audit.Head{}).Intact {
			t.Error("removing the oldest row passed for retention")
		}
	})
}

func TestFiltersAndPages(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db := open.must(t)
		events := fill(t, db)
		for want, f := range map[string]audit.Filter{
			"[10 9] true":    {Limit: 2},
			"[2 1] false":    {Limit: 2, Before: 3},
			"[8 9] true":     {Limit: 2, After: 7, Forward: true},
			"[7 2] false":    {Request: "r2"},
			"[9 6 3] false":  {Severity: audit.Critical},
			"[9 3] false":    {Event: audit.FirewallBlock, Agent: "a1"},
			"[6 5 4] false":  {Since: events[3].Time, Until: events[6].Time},
			"[] false":       {Since: time.Now().Add(time.Hour)},
			"[10 8 7] true":  {Severity: audit.Info, Limit: 3},
			"[1 2 3 4] true": {Since: time.Unix(1, 0), Forward: true, Limit: 4},
		} {
			page, more, err := db.Events(t.Context(), f)
			seqs := []int64{}
			for _, e := range page {
				seqs = append(seqs, e.Seq)
			}
			if got := fmt.Sprint(seqs, more); got != want || err != nil {
				t.Errorf("%+v: got %s, %v; want %s", f, got, err, want)
			}
		}
	})
}

func TestAClockSetBackMovesNeitherTheLogNorDeadlines(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db, tomorrow := open.must(t), time.Now().Add(24*time.Hour).Truncate(time.Second)
		write(t, db, func(tx *Tx) { tx.exec(`UPDATE head SET at = $1`, tomorrow.UnixMicro()) })
		write(t, db, func(tx *Tx) {
			if tx.Now.After(time.Now()) {
				t.Errorf("deadlines would count from %s", tx.Now)
			}
		})
		if first := fill(t, db)[0]; !first.Time.Equal(tomorrow) {
			t.Errorf("the log's time fell to %s", first.Time)
		}
	})
}
