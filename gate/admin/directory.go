package admin

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// RoleSource asks a platform which role its own groups give someone. One with no mapped group, or who has left, is a guest.
type RoleSource func(ctx context.Context, who call.Person) (roles.Role, error)

// directory is the platforms that give roles, and when each person was last checked with theirs.
type directory struct {
	sources map[call.Platform]RoleSource
	mu      sync.Mutex
	checked *simplelru.LRU[call.Person, time.Time]
}

// MapRoles lets a platform give people their roles. It must come before any other use.
func (a *Admin) MapRoles(platform call.Platform, source RoleSource) {
	if a.sources == nil {
		a.sources = map[call.Platform]RoleSource{}
		a.checked, _ = simplelru.NewLRU[call.Person, time.Time](10_000, nil) // fails only for a size below one
		a.Gate.UseDirectory(a)
	}
	a.sources[platform] = source
}

// Maps reports whether the platform gives roles.
func (a *Admin) Maps(platform call.Platform) bool { return a.sources[platform] != nil }

// SyncRoles copies people's mapped roles into the record, where transactions check
// them like any other. If the platform does not answer, nothing goes ahead.
func (a *Admin) SyncRoles(ctx context.Context, maxAge time.Duration, people ...call.Person) error {
	for _, who := range people {
		if !a.Maps(who.Platform()) || a.checkedWithin(who, maxAge) {
			continue
		}
		roster, err := a.DB.Refresh(ctx)
		if err != nil {
			return err
		}
		if m, known := roster.Member(who); known && !m.Mapped {
			continue
		}
		asked := time.Now()
		role, err := a.sources[who.Platform()](ctx, who)
		if err != nil {
			return fmt.Errorf("looking up the roles of %s: %w", who, err)
		}
		if role != roster.RoleOf(who) {
			if err := a.DB.Do(ctx, func(tx *store.Tx) { a.followMapping(tx, who, role) }); err != nil {
				return err
			}
		}
		a.mu.Lock()
		a.checked.Add(who, asked)
		a.mu.Unlock()
	}
	return nil
}

func (d *directory) checkedWithin(who call.Person, maxAge time.Duration) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	at, _ := d.checked.Get(who)
	return time.Since(at) < maxAge
}

func (a *Admin) followMapping(tx *store.Tx, who call.Person, role roles.Role) {
	switch m, known := tx.Roster().Member(who); {
	case known && !m.Mapped, role == tx.Roster().RoleOf(who):
	case role == roles.Guest:
		a.dropRole(tx, "", who, "left the server, or lost the mapped role there")
	default:
		a.PutRole(tx, "", store.Member{Person: who, Role: role, Mapped: true})
	}
}

// RoleOf is a person's role as of now.
func (a *Admin) RoleOf(ctx context.Context, who call.Person) (roles.Role, error) {
	if err := a.SyncRoles(ctx, 0, who); err != nil {
		return roles.Guest, err
	}
	roster, err := a.DB.Refresh(ctx)
	if err != nil {
		return roles.Guest, err
	}
	return roster.RoleOf(who), nil
}
