package admin_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

const rowsADay = 10_000

// withLog starts a server whose log already has so many allowed shell calls, up to now. Their hashes are no chain.
func withLog(b *testing.B, env testenv.Env, rows int64) *testenv.Server {
	s := testenv.New(b, env.With(testenv.Env{"ELFBOT_RATE_LIMIT": "1000000"}))
	s.MustRun("migrate")
	driver, source := "pgx", env["ELFBOT_DATABASE_URL"]
	if source == "" {
		driver, source = "sqlite", filepath.Join(s.Data, "elfbot.db")
	}
	db, err := sql.Open(driver, source)
	if err != nil {
		b.Fatal(err)
	}
	defer db.Close()
	req := testenv.Bash("go test ./internal/orders -run TestCaseNUMBER")
	req.Session = "0b6f3c1e-session-NUMBER"
	detail := testenv.JSON(audit.Detail{
		Decision: call.Allow, By: call.ByMode, Reason: "Allowed in sandboxed mode.", Tool: req.Tool, Summary: req.Subject(), Session: req.Session, Call: &req,
	})
	now, step := time.Now().UnixMicro(), (24 * time.Hour / rowsADay).Microseconds()
	for _, statement := range []string{
		fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < %d)
			INSERT INTO audit_log SELECT i, %d + i * %d, 'permission_granted', 'info', 'r' || i, 'default', 'mode',
			replace('%s', 'NUMBER', CAST(i / 200 AS TEXT)), '%s' FROM n`, rows, now-rows*step, step, detail, strings.Repeat("0", 64)),
		fmt.Sprintf(`UPDATE head SET seq = %d, at = %d`, rows, now),
		`ANALYZE audit_log`,
	} {
		if _, err := db.ExecContext(b.Context(), statement); err != nil {
			b.Fatal(err)
		}
	}
	s.Restart()
	return s
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func percentile(times []time.Duration, p int) float64 {
	slices.Sort(times)
	return times[len(times)*p/100].Seconds() * 1000
}

// BenchmarkSearch searches the last three days of two logs, by turns, for what neither holds. That is the worst case: it reads all 30,000 rows.
// It then times decisions on the larger log, alone and beside searches of all of it.
func BenchmarkSearch(b *testing.B) {
	for name, stores := range map[string]func(testing.TB) testenv.Env{"sqlite": func(testing.TB) testenv.Env { return nil }, "postgres": testenv.Shared} {
		b.Run(name, func(b *testing.B) {
			small, large := withLog(b, stores(b), 100_000), withLog(b, stores(b), 1_000_000)
			since := "&since=" + url.QueryEscape(time.Now().Add(-72*time.Hour).Format(time.RFC3339))
			for kind, query := range map[string]string{"text": "q=git+push", "cyrillic": "q=" + url.QueryEscape("привет"), "session": "session=other", "person": "person=telegram:42"} {
				var onSmall, onLarge []time.Duration
				for range 15 {
					onSmall = append(onSmall, timed(func() { small.Audit(query + since) }))
					onLarge = append(onLarge, timed(func() { large.Audit(query + since) }))
				}
				b.ReportMetric(percentile(onLarge, 50), kind+"-ms")
				b.ReportMetric(percentile(onLarge, 50)/percentile(onSmall, 50), kind+"-1M/100k")
			}
			b.ReportMetric(timed(func() { large.Audit("q=git+push") }).Seconds(), "whole-log-s")
			var alone, beside []time.Duration
			for range 5 {
				alone = append(alone, decide(b, large)...)
				stop := keepSearching(b, large)
				beside = append(beside, decide(b, large)...)
				stop()
			}
			for _, p := range []int{50, 99} {
				b.ReportMetric(percentile(beside, p), fmt.Sprintf("decision-p%d-ms", p))
				b.ReportMetric(percentile(beside, p)/percentile(alone, p), fmt.Sprintf("decision-p%d-beside/alone", p))
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func decide(b *testing.B, s *testenv.Server) (times []time.Duration) {
	for range 100 {
		times = append(times, timed(func() {
			if r := s.Ask(testenv.Call("Read", "path", "a.go")); !r.Allowed() {
				b.Fatal(r)
			}
		}))
	}
	return times
}

// keepSearching runs more searches at once than the server has connections for them.
func keepSearching(b *testing.B, s *testenv.Server) (stop func()) {
	ctx, cancel := context.WithCancel(b.Context())
	var running sync.WaitGroup
	for range 4 {
		running.Go(func() {
			for ctx.Err() == nil {
				_, _ = s.Try(ctx, http.MethodGet, "/v1/audit?q=git+push", s.AdminToken, "")
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}
