package admin

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// RoleSource asks a platform which role its own groups give someone. One with no mapped group, or who has left, is a guest.
type RoleSource func(ctx context.Context, who call.Person) (roles.Role, error)

// HoldsSource asks Discord which of these server roles someone holds.
type HoldsSource func(ctx context.Context, who call.Person, among []string) ([]string, error)

// directory is the platforms that give roles, and when each person was last checked with theirs.
type directory struct {
	sources map[call.Platform]RoleSource
	holds   map[call.Platform]HoldsSource
	mu      sync.Mutex
	checked *simplelru.LRU[lookup, time.Time]
}

// A lookup is a question to a platform about one person: their role, or which groups' roles they hold.
type lookup struct {
	who   call.Person
	holds bool
}

// MapRoles lets a platform give people their roles. It must come before any other use.
func (a *Admin) MapRoles(platform call.Platform, source RoleSource) { a.sources[platform] = source }

// MapGroups lets groups name a platform's own roles. It must come before any other use.
func (a *Admin) MapGroups(platform call.Platform, source HoldsSource) { a.holds[platform] = source }

// Maps reports whether the platform gives roles.
func (a *Admin) Maps(platform call.Platform) bool { return a.sources[platform] != nil }

// SyncRoles copies people's mapped roles into the record, where transactions check
// them like any other. If the platform does not answer, nothing goes ahead.
func (a *Admin) SyncRoles(ctx context.Context, maxAge time.Duration, people ...call.Person) error {
	for _, who := range people {
		if !a.Maps(who.Platform()) || a.checkedWithin(lookup{who: who}, maxAge) {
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
		a.markChecked(lookup{who: who}, asked)
	}
	return nil
}

// SyncHolds copies into the record which of these platform roles people hold. If the platform does not answer, nothing goes ahead.
func (a *Admin) SyncHolds(ctx context.Context, maxAge time.Duration, among []string, people ...call.Person) error {
	for _, who := range people {
		source, asked := a.holds[who.Platform()], time.Now()
		if source == nil || a.checkedWithin(lookup{who, true}, maxAge) {
			continue
		}
		held, err := source(ctx, who, among)
		if err != nil {
			return fmt.Errorf("looking up the server roles of %s: %w", who, err)
		}
		if !slices.Equal(held, a.DB.Roster().Someone(who).Holds) {
			if err := a.DB.Do(ctx, func(tx *store.Tx) { tx.SetHolds(who, held) }); err != nil {
				return err
			}
		}
		a.markChecked(lookup{who, true}, asked)
	}
	return nil
}

func (d *directory) markChecked(question lookup, at time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.checked.Add(question, at)
}

func (d *directory) checkedWithin(question lookup, maxAge time.Duration) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	at, _ := d.checked.Get(question)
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
