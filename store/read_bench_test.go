package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// eachFilledDB gives work logs of each size that hold 10,000 calls a day up to now, each allowed by a grant that allowed 100.
func eachFilledDB(b *testing.B, sizes []int64, work func(*testing.B, []*DB)) {
	detail := testenv.JSON(audit.Detail{
		Decision: call.Allow, By: call.ByGrant, Reason: "Covered by grant NUMBER (always) from telegram:1.", Tool: "Bash", Call: new(testenv.Bash("go test ./...")),
	})
	for name, open := range map[string]func(*testing.B) (*DB, error){
		"sqlite": func(b *testing.B) (*DB, error) {
			return OpenSQLite(b.Context(), filepath.Join(b.TempDir(), "elfbot.db"))
		},
		"postgres": func(b *testing.B) (*DB, error) {
			return OpenPostgres(b.Context(), secret.New(testenv.Shared(b)["ELFBOT_DATABASE_URL"]))
		},
	} {
		b.Run(name, func(b *testing.B) {
			var logs []*DB
			for _, rows := range sizes {
				db, err := open(b)
				if err != nil {
					b.Fatal(err)
				}
				defer db.Close()
				now, step := time.Now().UnixMicro(), (24 * time.Hour / 10_000).Microseconds()
				for _, statement := range []string{
					fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < %d)
						INSERT INTO audit_log SELECT i, %d + i * %d, 'permission_granted', 'info', 'r' || i, 'default', 'grant',
						replace('%s', 'NUMBER', CAST(1000000000 + i / 100 AS TEXT)), '' FROM n`, rows, now-rows*step, step, detail),
					fmt.Sprintf(`UPDATE head SET seq = %d, at = %d`, rows, now), `ANALYZE audit_log`,
				} {
					if _, err := db.writes.ExecContext(b.Context(), statement); err != nil {
						b.Fatal(err)
					}
				}
				logs = append(logs, db)
			}
			work(b, logs)
		})
	}
}

// compare reports the median times of two jobs that take turns, and the second's over the first's.
func compare(b *testing.B, names [2]string, job func(which int) error) {
	var times [2][]time.Duration
	for turn := range 2 * 15 {
		start := time.Now()
		if err := job(turn % 2); err != nil {
			b.Fatal(err)
		}
		times[turn%2] = append(times[turn%2], time.Since(start))
	}
	var medians [2]float64
	for i := range times {
		slices.Sort(times[i])
		medians[i] = times[i][len(times[i])/2].Seconds() * 1000
		b.ReportMetric(medians[i], names[i]+"-ms")
	}
	b.ReportMetric(medians[1]/medians[0], names[1]+"/"+names[0])
	b.ReportMetric(0, "ns/op")
}

// BenchmarkChart counts the last week, with what was counted before and without.
// For 70,000 rows, counting anew takes 139 times as long on SQLite, and 12 times on Postgres.
func BenchmarkChart(b *testing.B) {
	eachFilledDB(b, []int64{100_000}, func(b *testing.B, logs []*DB) {
		db, week := logs[0], audit.Filter{Since: time.Now().AddDate(0, 0, -7)}
		compare(b, [2]string{"cached", "uncached"}, func(which int) error {
			if which == 1 {
				db.tallies.byWidth = nil
			}
			_, err := db.Activity(b.Context(), week, 3*time.Hour)
			return err
		})
	})
}

// BenchmarkGrantFate looks up a grant from the start of the log.
// That takes as long in 1,000,000 rows as in 100,000.
func BenchmarkGrantFate(b *testing.B) {
	eachFilledDB(b, []int64{100_000, 1_000_000}, func(b *testing.B, logs []*DB) {
		created := audit.Event{Agent: "default", Detail: audit.Detail{Grant: "1000000005"}}
		compare(b, [2]string{"100k", "1M"}, func(which int) error {
			fate, err := logs[which].GrantFate(b.Context(), created)
			if err == nil && fate.Uses != 100 {
				err = fmt.Errorf("%d uses", fate.Uses)
			}
			return err
		})
	})
}
