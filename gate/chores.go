package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/store"
)

// keepEnded is how long an ended request can still tell a late tap what happened.
const keepEnded = 7 * 24 * time.Hour

// A chore is work that every replica repeats. Each is safe to do twice.
type chore struct {
	name  string
	every time.Duration
	do    func(context.Context) error
}

func (g *Gate) chores() []chore {
	tidyEvery := time.Minute
	if keep := g.cfg.AuditRetention; keep > 0 {
		tidyEvery = min(tidyEvery, keep)
	}
	quiet := &quietWatch{gate: g, last: map[[2]string]audit.Event{}}
	return []chore{
		{"looking for sessions that have gone quiet", max(500*time.Millisecond, g.cfg.QuietAfter/40), quiet.look},
		{"enforcing deadlines", 500 * time.Millisecond, g.enforceDeadlines},
		{"finding prompts to deliver", 500 * time.Millisecond, g.findDueDeliveries},
		{"catching missed wake-ups", time.Second, g.wakeUpCatcher()},
		{"recording counts of rate-limited requests", limits.CountEvery, g.cfg.Limits.RecordCounts},
		{"checking mapped roles", time.Minute, g.checkMappedRoles},
		{"checking that grants' givers are still there", time.Minute, g.checkGivers},
		{"dropping old records", tidyEvery, g.tidy},
	}
}

// repeat logs only the first of a run of failures.
func (g *Gate) repeat(ctx context.Context, c chore) {
	for failing := false; ; {
		limited, cancel := context.WithTimeout(ctx, 20*c.every)
		err := c.do(limited)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			g.log.Error(c.name, "error", err)
		}
		failing = err != nil
		if !ctxtime.Sleep(ctx, c.every) {
			return
		}
	}
}

func (g *Gate) enforceDeadlines(ctx context.Context) error {
	ids, err := g.db.Overdue(ctx, time.Now())
	if err != nil || len(ids) == 0 {
		return err
	}
	for some := range slices.Chunk(ids, 50) {
		err := g.db.Write(ctx, func(tx *store.Tx) error {
			for _, id := range some {
				if r, found := g.load(tx, id); found && r.Open() && tx.TakeEscalation(id) {
					g.escalate(tx, r)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// findDueDeliveries picks up what a crash, a restart or a failed attempt left undone.
func (g *Gate) findDueDeliveries(ctx context.Context) error {
	deliveries, err := g.db.DueDeliveries(ctx, time.Now())
	g.outbox.send(deliveries...)
	return err
}

// wakeUpCatcher wakes the waiters of ended requests, whether or not a hint came: one query for them all.
func (g *Gate) wakeUpCatcher() func(context.Context) error {
	seen := int64(-1)
	return func(ctx context.Context) (err error) {
		if seen < 0 {
			head, err := g.db.Head(ctx)
			if err == nil {
				seen = head.Seq
				g.waiters.wakeAll()
			}
			return err
		}
		var ids []string
		ids, seen, err = g.db.EndedAfter(ctx, seen)
		for _, id := range ids {
			g.waiters.wake(id)
		}
		return err
	}
}

// checkMappedRoles notices those who left without acting again, so that lists and pings stay true.
func (g *Gate) checkMappedRoles(ctx context.Context) error {
	var errs []error
	for _, m := range g.db.Roster().People {
		if m.Mapped {
			errs = append(errs, g.directory.SyncRoles(ctx, RoleMaxAge, m.Person))
		}
	}
	return errors.Join(errs...)
}

func (g *Gate) tidy(ctx context.Context) error {
	keep := keepEnded
	if retention := g.cfg.AuditRetention; retention > 0 {
		if err := g.db.Prune(ctx, time.Now().Add(-retention)); err != nil {
			return err
		}
		// Requests hold calls too, so they go no later than their rows, once their prompts have had time to close.
		keep = min(keep, max(retention, time.Hour))
	}
	return g.db.DropLapsed(ctx, time.Now().Add(-keep))
}
