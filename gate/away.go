package gate

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// AwayByDefault is how long someone is away who does not say.
const AwayByDefault = 8 * time.Hour

// SetAway makes the requests that someone may answer wait for them, open ones too,
// and returns until when. A zero length means that they are back.
func (g *Gate) SetAway(ctx context.Context, who call.Person, length time.Duration) (until time.Time, err error) {
	if length < 0 || length > settings.MaxTimeout {
		return until, Errorf(ErrInvalid, "one can be away for at most 7 days")
	}
	if err := g.directory.SyncRoles(ctx, 0, who); err != nil {
		return until, err
	}
	err = g.db.Write(ctx, func(tx *store.Tx) error {
		role := tx.Roster().RoleOf(who)
		if !role.AtLeast(roles.Member) {
			return Errorf(ErrNotEntitled, "only a member or an admin answers requests")
		}
		event := audit.Change(audit.AwayEnded, audit.Info, who, audit.Detail{})
		if length > 0 {
			until = tx.Now.Add(length)
			event.Event, event.Reason = audit.AwayStarted, "until "+until.Format(time.RFC3339)
		}
		tx.SetAway(who, until)
		tx.Audit(event)
		for _, r := range tx.OpenRequests("") {
			g.bringUpToDate(tx, &r)
			if r.Open() && !r.IsOwn() && r.Terms.Panel.Seats(tx.Roster().Someone(who)) {
				g.reschedule(tx, r)
			}
		}
		return nil
	})
	return until, err
}

// reschedule gives an open request the deadline that follows from who is away now.
// Someone who comes back gets the usual time to answer.
func (g *Gate) reschedule(tx *store.Tx, r store.Request) {
	if r.Terms.TakesInstruction() {
		deadline := withinOwnTimeout(r, waitsUntil(tx.Roster(), *tx.Roster().Agent(r.Agent), tx.Now))
		tx.MoveDeadline(&r, deadline, deadline)
		g.changed(tx, r)
		return
	}
	usual := tx.Roster().Agent(r.Agent).Timeout.Duration()
	back := awayUntil(tx.Roster(), r.Terms.Panel, tx.Now)
	if !back.IsZero() {
		tx.ScheduleDelivery(r, store.First, tx.Now)
	}
	deadline := withinOwnTimeout(r, latest(back, earliest(r.ExpiresAt, tx.Now.Add(usual))))
	if !deadline.Equal(r.ExpiresAt) {
		tx.MoveDeadline(&r, deadline, deadline.Add(keyGrace))
		scheduleReminder(tx, r)
	}
	g.changed(tx, r)
}

// withinOwnTimeout keeps a deadline within what the request itself allows, since its caller will not wait longer.
func withinOwnTimeout(r store.Request, deadline time.Time) time.Time {
	if r.Call.Timeout == 0 {
		return deadline
	}
	seconds := min(r.Call.Timeout, 2*int(settings.MaxTimeout.Seconds())) // a larger number could overflow
	return earliest(deadline, r.CreatedAt.Add(time.Duration(seconds)*time.Second))
}

// awayUntil is when the last of those who may answer comes back; zero if none is away.
func awayUntil(roster *store.Roster, panel roles.Panel, now time.Time) (last time.Time) {
	for who, until := range roster.Away {
		if until.After(now) && panel.Seats(roster.Someone(who)) {
			last = latest(last, until)
		}
	}
	return last
}
