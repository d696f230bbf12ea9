package gate

import (
	"context"
	"fmt"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// asAdmin checks the actor's role and does the work in one transaction. A refusal is audited.
func (g *Gate) asAdmin(ctx context.Context, actor call.Person, action string, work func(*store.Tx) error) error {
	return g.asAdminOr(ctx, actor, action, func(*store.Tx) bool { return false }, work)
}

func (g *Gate) asAdminOr(ctx context.Context, actor call.Person, action string, may func(*store.Tx) bool, work func(*store.Tx) error) error {
	if err := g.lookUp(ctx, 0, actor); err != nil {
		return err
	}
	var refusal error
	err := g.db.Write(ctx, func(tx *store.Tx) error {
		role := tx.Roster().RoleOf(actor)
		if refusal = nil; role == roles.Admin || may(tx) {
			return work(tx)
		}
		refusal = refuse(ErrNotEntitled, "only an admin may do that")
		tx.Audit(change(audit.ActionRefused, audit.Warn, actor, audit.Detail{Role: role, Reason: "only an admin may: " + oneLine(action, 100)}))
		return nil
	})
	if err != nil {
		return err
	}
	return refusal
}

// Authorize gives ErrNotEntitled, and audits it, unless the actor is an admin.
func (g *Gate) Authorize(ctx context.Context, actor call.Person, action string) error {
	return g.asAdmin(ctx, actor, action, func(*store.Tx) error { return nil })
}

// RoleOf is a person's role as of now.
func (g *Gate) RoleOf(ctx context.Context, who call.Person) (roles.Role, error) {
	if err := g.lookUp(ctx, 0, who); err != nil {
		return roles.Guest, err
	}
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return roles.Guest, err
	}
	return roster.RoleOf(who), nil
}

// People lists everyone who has been given a role.
func (g *Gate) People(ctx context.Context) ([]store.Member, error) {
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	return roster.People, nil
}

// SetRole gives someone a role, which outranks any that Discord maps them to.
func (g *Gate) SetRole(ctx context.Context, actor, who call.Person, role roles.Role) error {
	if who.Platform() == "" {
		return refuse(ErrInvalid, "only telegram:ID and discord:ID can hold a role")
	}
	return g.asAdmin(ctx, actor, fmt.Sprintf("make %s %s", who, role), func(tx *store.Tx) error {
		if role != roles.Admin && isLastAdmin(tx.Roster(), who) {
			return ErrLastAdmin
		}
		g.putRole(tx, actor, store.Member{Person: who, Role: role})
		return nil
	})
}

// RemovePerson makes someone unknown again.
func (g *Gate) RemovePerson(ctx context.Context, actor, who call.Person) error {
	return g.asAdmin(ctx, actor, fmt.Sprintf("remove %s", who), func(tx *store.Tx) error {
		if _, known := tx.Roster().Member(who); !known {
			return refuse(ErrNotFound, "%s has no role", who)
		}
		if isLastAdmin(tx.Roster(), who) {
			return ErrLastAdmin
		}
		g.dropRole(tx, actor, who, "")
		return nil
	})
}

// isLastAdmin does not count on mapped admins to replace a named one, since Discord can take their role away.
func isLastAdmin(roster *store.Roster, who call.Person) bool {
	self, _ := roster.Member(who)
	for _, m := range roster.People {
		if m.Role == roles.Admin && m.Person != who && (!m.Mapped || self.Mapped) {
			return false
		}
	}
	return self.Role == roles.Admin
}

func (g *Gate) putRole(tx *store.Tx, actor call.Person, m store.Member) {
	before, known := tx.Roster().Member(m.Person)
	tx.PutMember(m)
	if before.Role != m.Role {
		endSignIns(tx, m.Person)
	}
	detail := audit.Detail{Person: m.Person, Role: m.Role}
	if m.Mapped {
		detail.Reason = "follows a Discord server role"
	}
	if !known {
		tx.Audit(change(audit.UserCreated, audit.Info, actor, detail))
	}
	tx.Audit(change(audit.RoleChanged, audit.Warn, actor, detail))
	if known && !m.Role.AtLeast(before.Role) {
		g.afterDemotion(tx, actor, m.Person)
	}
}

func (g *Gate) dropRole(tx *store.Tx, actor, who call.Person, reason string) {
	tx.DeleteMember(who)
	endSignIns(tx, who)
	tx.Audit(change(audit.UserDeleted, audit.Warn, actor, audit.Detail{Person: who, Reason: reason}))
	g.afterDemotion(tx, actor, who)
}

// afterDemotion takes back what rested on the old role: grants and votes, and for a guest their open requests and their agents.
func (g *Gate) afterDemotion(tx *store.Tx, actor, who call.Person) {
	auditRevoked(tx, tx.DeleteGrantsBy(who), actor, "its giver lost their role")
	for _, agent := range tx.Roster().Agents {
		if agent.Owner == who && tx.Roster().RoleOf(who) == roles.Guest {
			g.pauseAgent(tx, actor, agent, true, "its owner lost their role")
		}
	}
	for _, r := range tx.OpenRequests("") {
		if g.endIfLapsed(tx, &r); r.Open() && dropLapsedVotes(tx, &r) {
			g.changed(tx, r)
		}
	}
}

// SetPaused throws the pause switch. By the time that a pause returns, every open request is denied.
func (g *Gate) SetPaused(ctx context.Context, actor call.Person, paused bool) error {
	var more bool
	err := g.asAdmin(ctx, actor, "pause or resume the gate", func(tx *store.Tx) error {
		if tx.Roster().Paused != paused {
			tx.SetPaused(paused)
			kind := audit.GateResumed
			if paused {
				kind = audit.GatePaused
			}
			tx.Audit(change(kind, audit.Warn, actor, audit.Detail{}))
		}
		more = g.denySomeIfPaused(tx)
		return nil
	})
	for err == nil && more {
		err = g.db.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error {
			more = g.denySomeIfPaused(tx)
			return nil
		})
	}
	return err
}

// denySomeIfPaused keeps each commit small, so that thousands of open requests cannot make the pause itself time out.
func (g *Gate) denySomeIfPaused(tx *store.Tx) (more bool) {
	const batch = 50
	if !tx.Roster().Paused {
		return false
	}
	open := tx.SomeOpenRequests(batch)
	for _, r := range open {
		g.endIfLapsed(tx, &r)
	}
	return len(open) == batch
}
