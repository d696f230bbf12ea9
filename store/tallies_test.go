package store

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

func expectActivity(t *testing.T, db *DB, f audit.Filter, want string) {
	t.Helper()
	activity, err := db.Activity(t.Context(), f, time.Hour)
	var counts []string
	for tally, count := range activity.Counts {
		counts = append(counts, fmt.Sprintf("%d:%s%s×%d", tally.Bucket, tally.By, tally.Rule, count))
	}
	slices.Sort(counts)
	if got := strings.Join(counts, " "); got != want || err != nil {
		t.Errorf("%+v: got %s, %v; want %s", f, got, err, want)
	}
}

func TestActivityFollowsNewRowsTheClockAndRetention(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db, start := open.must(t), time.Now().Add(-150*time.Minute)
		decide := func(ago time.Duration) {
			write(t, db, func(tx *Tx) {
				tx.at = time.Now().Add(-ago).UnixMicro()
				tx.Audit(audit.Event{Event: audit.PermissionGranted, Detail: audit.Detail{By: call.ByMode}})
			})
		}
		decide(2 * time.Hour)
		decide(time.Hour)
		expectActivity(t, db, audit.Filter{Since: start}, "0:mode×1 1:mode×1")
		decide(time.Hour)
		decide(0)
		expectActivity(t, db, audit.Filter{Since: start, Until: start.Add(time.Hour)}, "0:mode×1")
		expectActivity(t, db, audit.Filter{Since: start}, "0:mode×1 1:mode×2 2:mode×1")
		expectActivity(t, db, audit.Filter{Since: start.Add(time.Hour)}, "0:mode×2 1:mode×1")
		if err := db.Prune(t.Context(), time.Now().Add(-time.Minute)); err != nil {
			t.Fatal(err)
		}
		expectActivity(t, db, audit.Filter{Since: start.Add(time.Hour)}, "1:mode×1")
	})
}

func TestActivityFollowsFiltersAndCountsWhatARowStandsFor(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db, start := open.must(t), time.Now().Add(-time.Minute)
		write(t, db, func(tx *Tx) {
			for _, count := range []int{1, 19, 19, 1} {
				tx.Audit(audit.Event{Event: audit.RateLimited, Severity: audit.Warn, Agent: "ci", Detail: audit.Detail{By: call.ByCapacity, Count: count}})
			}
			tx.Audit(audit.Event{Event: audit.PermissionRequested, Detail: audit.Detail{Why: call.ByRule, Rule: "(push)", Summary: "git push"}})
			tx.Audit(audit.Event{Event: audit.PermissionGranted, Detail: audit.Detail{By: call.ByHuman, Summary: "git push"}})
			tx.Audit(audit.Event{Event: audit.Pruned, Detail: audit.Detail{Count: 7}})
		})
		expectActivity(t, db, audit.Filter{Since: start}, "0:capacity×40 0:human×1 0:rule(push)×1")
		expectActivity(t, db, audit.Filter{Since: start, Agent: "ci"}, "0:capacity×40")
		expectActivity(t, db, audit.Filter{Since: start, Severity: audit.Critical}, "")
		expectActivity(t, db, audit.Filter{Since: start, Text: "PUSH"}, "0:human×1 0:rule(push)×1")
	})
}
