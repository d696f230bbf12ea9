// Package admin changes people, agents, grants and the pause switch. Each change
// checks its actor, and commits with its audit row and its effect on open requests.
package admin

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// Admin makes those changes. Use New.
type Admin struct {
	DB   *store.DB
	Gate *gate.Gate
	Log  *slog.Logger
	// KeepToken stores the default agent's new token where local commands find it.
	KeepToken func(token string) error

	directory
}

// New makes an Admin, which becomes the gate's directory.
func New(db *store.DB, g *gate.Gate, log *slog.Logger, keepToken func(token string) error) *Admin {
	a := &Admin{DB: db, Gate: g, Log: log, KeepToken: keepToken}
	a.sources, a.holds = map[call.Platform]RoleSource{}, map[call.Platform]HoldsSource{}
	a.checked, _ = simplelru.NewLRU[lookup, time.Time](10_000, nil) // fails only for a size below one
	g.UseDirectory(a)
	return a
}

// A Condition is what the actor saw when they chose a change. Its error stops the change.
type Condition func(*store.Roster) error

func check(roster *store.Roster, conditions []Condition) error {
	for _, holds := range conditions {
		if err := holds(roster); err != nil {
			return err
		}
	}
	return nil
}

// Do checks that the actor is an admin and does the work, in one transaction. A refusal is audited.
func (a *Admin) Do(ctx context.Context, actor call.Person, action string, work func(*store.Tx) error) error {
	return a.doIf(ctx, actor, action, func(*store.Tx) bool { return false }, work)
}

// doIf is Do that also admits anyone for whom may is true.
func (a *Admin) doIf(ctx context.Context, actor call.Person, action string, may func(*store.Tx) bool, work func(*store.Tx) error) error {
	if err := a.SyncRoles(ctx, 0, actor); err != nil {
		return err
	}
	var entitled bool
	err := a.DB.Write(ctx, func(tx *store.Tx) error {
		role := tx.Roster().RoleOf(actor)
		entitled = role == roles.Admin || may(tx)
		if entitled {
			return work(tx)
		}
		tx.Audit(audit.Change(audit.ActionRefused, audit.Warn, actor, audit.Detail{Role: role, Reason: "only an admin may: " + audit.Summarize(redact.Text(action))}))
		return nil
	})
	if err == nil && !entitled {
		return gate.Errorf(gate.ErrNotEntitled, "only an admin may do that")
	}
	return err
}

// Authorize gives gate.ErrNotEntitled, and audits it, unless the actor is an admin.
func (a *Admin) Authorize(ctx context.Context, actor call.Person, action string) error {
	return a.Do(ctx, actor, action, func(*store.Tx) error { return nil })
}

// SetPaused throws the pause switch. By the time that a pause returns, every open request is denied.
func (a *Admin) SetPaused(ctx context.Context, actor call.Person, paused bool) error {
	// Each commit stays small, so that thousands of open requests cannot make the pause itself time out.
	const atOnce = 50
	more := paused
	denySome := func(tx *store.Tx) {
		open := tx.SomeOpenRequests(atOnce)
		a.Gate.Recheck(tx, open)
		more = len(open) == atOnce && tx.Roster().Paused
	}
	err := a.Do(ctx, actor, "pause or resume the gate", func(tx *store.Tx) error {
		kind := audit.GateResumed
		if paused {
			kind = audit.GatePaused
		}
		if tx.Roster().Paused != paused {
			tx.SetPaused(paused)
			gate.RecordRevoked(tx, tx.DeleteOneUseGrants(""), actor, "the gate was paused")
			tx.Audit(audit.Change(kind, audit.Warn, actor, audit.Detail{}))
		}
		denySome(tx)
		return nil
	})
	for err == nil && more {
		err = a.DB.Do(context.WithoutCancel(ctx), denySome)
	}
	return err
}

// Revoke ends a grant, for an admin or its giver.
func (a *Admin) Revoke(ctx context.Context, actor call.Person, id string) error {
	id = strings.ToLower(strings.TrimSpace(id))
	gave := func(tx *store.Tx) bool {
		grant, found := tx.Grant(id)
		return found && grant.Giver == actor
	}
	return a.doIf(ctx, actor, "revoke a grant", gave, func(tx *store.Tx) error {
		if _, found := tx.Grant(id); !found {
			return gate.Errorf(gate.ErrNotFound, "there is no such grant in force; `elfbot grants` lists them")
		}
		gate.RecordRevoked(tx, tx.DeleteGrant(id), actor, "")
		return nil
	})
}
