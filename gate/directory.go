package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// lookupMaxAge is how stale a requester's or a grant giver's mapped role may
// be. Someone who answers or gives a command is always looked up afresh.
const lookupMaxAge = 2 * time.Second

// lookups remembers when each person was last looked up in the directory.
type lookups struct {
	mu sync.Mutex
	at map[call.Person]time.Time
}

func (l *lookups) within(who call.Person, maxAge time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.at[who]) < maxAge
}

func (l *lookups) mark(who call.Person, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.at == nil {
		l.at = map[call.Person]time.Time{}
	}
	l.at[who] = at
}

func (l *lookups) forgetOld() {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.at, func(_ call.Person, at time.Time) bool { return time.Since(at) > lookupMaxAge })
}

// lookUp copies people's mapped roles into the record, where transactions
// check them like any other. If Discord does not answer, nothing goes ahead.
func (g *Gate) lookUp(ctx context.Context, maxAge time.Duration, people ...call.Person) error {
	for _, who := range people {
		if g.directory == nil || who.Platform() != call.Discord || g.looked.within(who, maxAge) {
			continue
		}
		roster, err := g.db.Refresh(ctx)
		if err != nil {
			return err
		}
		if m, known := roster.Member(who); known && !m.Mapped {
			continue
		}
		asked := time.Now()
		role, err := g.directory.RoleOf(ctx, who)
		if err != nil {
			return fmt.Errorf("looking up the Discord roles of %s: %w", who, err)
		}
		if role != roster.RoleOf(who) {
			if err := g.followMapping(ctx, who, role); err != nil {
				return err
			}
		}
		g.looked.mark(who, asked)
	}
	return nil
}

func (g *Gate) followMapping(ctx context.Context, who call.Person, role roles.Role) error {
	return g.db.Write(ctx, func(tx *store.Tx) error {
		switch m, known := tx.Roster().Member(who); {
		case known && !m.Mapped, role == tx.Roster().RoleOf(who):
		case role == roles.Guest:
			g.dropRole(tx, "", who, "left the Discord server, or lost its role")
		default:
			g.putRole(tx, "", store.Member{Person: who, Role: role, Mapped: true})
		}
		return nil
	})
}

// lookUpPanel looks up everyone whose role an answer depends on.
func (g *Gate) lookUpPanel(ctx context.Context, a Answer) error {
	if g.directory == nil {
		return nil
	}
	people := []call.Person{a.From}
	if a.Kind != call.AnswerDeny {
		r, err := g.db.Request(ctx, a.Request)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		people = append(append(people, r.Votes...), r.Call.Requester)
	}
	return g.lookUp(ctx, 0, people...)
}

// checkMappedRoles notices those who left without acting again, so that lists and pings stay true.
func (g *Gate) checkMappedRoles(ctx context.Context) error {
	g.looked.forgetOld()
	var errs []error
	for _, m := range g.db.Roster().People {
		if m.Mapped {
			errs = append(errs, g.lookUp(ctx, lookupMaxAge, m.Person))
		}
	}
	return errors.Join(errs...)
}
