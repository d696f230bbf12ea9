package bench_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/app/server"
	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func BenchmarkThroughput(b *testing.B) {
	eachStore(b, func(b *testing.B, env testenv.Env) {
		bare, s := startBare(b), testenv.Start(b, env)
		rates := medians(7,
			func() float64 { return throughput(b, bare, false) },
			func() float64 { return throughput(b, s.URL, false) },
			func() float64 { return throughput(b, s.URL, true) },
		)
		s.MustRun("audit", "verify")
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(rates[0], "bare/s")
		b.ReportMetric(rates[1], "decisions/s")
		b.ReportMetric(rates[1]/rates[0], "of-bare")
		b.ReportMetric(rates[2]/rates[0], "of-bare-keyed")
	})
}

// withRows starts a server whose log has n rows already: allows, with a block in every thousand.
func withRows(b *testing.B, env testenv.Env, n int) *testenv.Server {
	s := testenv.New(b, env)
	db, err := server.OpenDB(b.Context(), &settings.Settings{Data: s.Data, DatabaseURL: secret.New(env["ELFBOT_DATABASE_URL"])})
	if err != nil {
		b.Fatal(err)
	}
	req := testenv.Bash("git status --short")
	for done := 0; done < n && err == nil; done += 5000 {
		err = db.Write(b.Context(), func(tx *store.Tx) error {
			for i := done; i < done+5000; i++ {
				e := audit.Event{Event: audit.PermissionGranted, Severity: audit.Info, Request: fmt.Sprintf("%024d", i), Agent: "default"}
				if e.Decision, e.By, e.Call = call.Allow, call.ByMode, &req; i%1000 == 0 {
					e.Event, e.Severity, e.Agent = audit.FirewallBlock, audit.Critical, "rare"
				}
				tx.Audit(e)
			}
			return nil
		})
	}
	if closeErr := db.Close(); err != nil || closeErr != nil {
		b.Fatal(err, closeErr)
	}
	if url := env["ELFBOT_DATABASE_URL"]; url != "" {
		// Autovacuum would do this long before a real log grew so large.
		if _, err := connect(b, url).Exec(b.Context(), "VACUUM ANALYZE audit_log"); err != nil {
			b.Fatal(err)
		}
	}
	s.Restart()
	return s
}

// BenchmarkGrowth reports each cost at 1,000,000 audit rows as a multiple of that at 100,000.
func BenchmarkGrowth(b *testing.B) {
	eachStore(b, func(b *testing.B, env testenv.Env) {
		second := env
		if env["ELFBOT_DATABASE_URL"] != "" {
			second = env.With(ownStores(b))
		}
		small, large := withRows(b, env, 100_000), withRows(b, second, 1_000_000)
		b.ReportMetric(0, "ns/op")
		for name, query := range map[string]string{
			"latest": "", "request": fmt.Sprintf("request=%024d", 50_001), "event": "event=firewall_block",
			"severity": "severity=critical", "agent": "agent=rare", "mixed": "agent=rare&event=firewall_block&severity=critical", "time": "since=2001-01-01T00:00:00Z&order=oldest",
		} {
			read := func(s *testenv.Server) func() float64 {
				return func() float64 {
					return millis(b, func() error {
						return exchange(http.MethodGet, s.URL+"/v1/audit?limit=50&"+query, s.AdminToken, "", "", `"seq"`)
					})
				}
			}
			times := medians(101, read(small), read(large))
			b.ReportMetric(times[1]/times[0], "x-query-"+name)
		}
		rates := medians(5, func() float64 { return throughput(b, small.URL, false) }, func() float64 { return throughput(b, large.URL, false) })
		b.ReportMetric(rates[0]/rates[1], "x-decision")
	})
}

// BenchmarkVerify reports the cost of checking 250 rows of 1 MB as a multiple of that for 25.
func BenchmarkVerify(b *testing.B) {
	body := testenv.JSON(testenv.Call("Notify", "text", strings.Repeat(rand.Text(), 40_000)))
	eachStore(b, func(b *testing.B, env testenv.Env) {
		s := testenv.Start(b, env)
		after := func(more int) float64 {
			for range more {
				millis(b, func() error {
					return exchange(http.MethodPost, s.URL+"/v1/requests", s.AgentToken, "", body, `"allow"`)
				})
			}
			return medians(3, func() float64 {
				return millis(b, func() error {
					return exchange(http.MethodGet, s.URL+"/v1/admin/audit/verify", s.AdminToken, "", "", `"intact":true`)
				})
			})[0]
		}
		few := after(25)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(after(225)/few, "x-verify")
	})
}
