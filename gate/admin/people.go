package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// SetRole gives someone a role, which outranks any that a platform maps them to.
// A guest's agents are paused, and it returns their names.
func (a *Admin) SetRole(ctx context.Context, actor, who call.Person, role roles.Role, conditions ...Condition) (paused []string, err error) {
	if who.Platform() == "" {
		return nil, gate.Errorf(gate.ErrInvalid, "only a person on a chat platform, such as telegram:42, can hold a role")
	}
	err = a.Do(ctx, actor, fmt.Sprintf("make %s %s", who, role), func(tx *store.Tx) error {
		if err := check(tx.Roster(), conditions); err != nil {
			return err
		}
		if err := a.keepAnAdmin(tx.Roster(), who); err != nil && role != roles.Admin {
			return err
		}
		paused = a.PutRole(tx, actor, store.Member{Person: who, Role: role})
		return nil
	})
	return paused, err
}

// RemovePerson makes someone unknown again. Their agents are paused, and it returns their names.
func (a *Admin) RemovePerson(ctx context.Context, actor, who call.Person, conditions ...Condition) (paused []string, err error) {
	err = a.Do(ctx, actor, fmt.Sprintf("remove %s", who), func(tx *store.Tx) error {
		if err := check(tx.Roster(), conditions); err != nil {
			return err
		}
		if _, known := tx.Roster().Member(who); !known && len(tx.Roster().AgentsOf(who)) == 0 {
			return gate.Errorf(gate.ErrNotFound, "%s has no role", who)
		}
		if err := a.keepAnAdmin(tx.Roster(), who); err != nil {
			return err
		}
		paused = a.dropRole(tx, actor, who, "")
		return nil
	})
	return paused, err
}

// keepAnAdmin refuses to lose the last admin, or the last whom a bot can reach.
// It does not count on mapped admins to replace a named one, since the platform can take their role away.
func (a *Admin) keepAnAdmin(roster *store.Roster, who call.Person) error {
	self, _ := roster.Member(who)
	others := slices.DeleteFunc(slices.Clone(roster.People), func(m store.Member) bool {
		return m.Role != roles.Admin || m.Person == who || m.Mapped && !self.Mapped
	})
	reached := func(m store.Member) bool { return a.Gate.Reaches(m.Person.Platform()) }
	switch {
	case self.Role != roles.Admin:
	case len(others) == 0:
		return gate.ErrLastAdmin
	case reached(self) && !slices.ContainsFunc(others, reached):
		return gate.Errorf(gate.ErrLastAdmin, "%s is the last admin who can be reached, since there is no bot on %s; make another admin on %s first",
			who, others[0].Person.Platform().Title(), who.Platform().Title())
	}
	return nil
}

// PutRole stores a role with no check of the actor, and returns the agents that it paused.
func (a *Admin) PutRole(tx *store.Tx, actor call.Person, m store.Member) (paused []string) {
	before, known := tx.Roster().Member(m.Person)
	tx.PutMember(m)
	a.Gate.RoleDecided(tx, m.Person)
	detail := audit.Detail{Person: m.Person, Role: m.Role}
	if m.Mapped {
		detail.Reason = "follows a server role on " + m.Person.Platform().Title()
	}
	if !known {
		tx.Audit(audit.Change(audit.UserCreated, audit.Info, actor, detail))
	}
	tx.Audit(audit.Change(audit.RoleChanged, audit.Warn, actor, detail))
	if before.Role != m.Role {
		tx.EndSignIns(m.Person)
	}
	if m.Role == roles.Guest || !m.Role.AtLeast(before.Role) {
		return a.afterDemotion(tx, actor, m.Person)
	}
	return nil
}

// MakeMember gives the role member to someone who has none.
func (a *Admin) MakeMember(tx *store.Tx, actor, who call.Person) {
	if _, known := tx.Roster().Member(who); !known {
		a.PutRole(tx, actor, store.Member{Person: who, Role: roles.Member})
	}
}

func (a *Admin) dropRole(tx *store.Tx, actor, who call.Person, reason string) (paused []string) {
	tx.DeleteMember(who)
	a.Gate.RoleDecided(tx, who)
	tx.EndSignIns(who)
	tx.Audit(audit.Change(audit.UserDeleted, audit.Warn, actor, audit.Detail{Person: who, Reason: reason}))
	return a.afterDemotion(tx, actor, who)
}

// afterDemotion takes back what rested on the old role: grants and votes, and for a guest their open requests and their agents.
func (a *Admin) afterDemotion(tx *store.Tx, actor, who call.Person) (paused []string) {
	gate.RecordRevoked(tx, tx.DeleteGrantsBy(who), actor, "its giver lost their role")
	if tx.Roster().RoleOf(who) == roles.Guest {
		for _, agent := range tx.Roster().AgentsOf(who) {
			a.pauseAgent(tx, actor, agent, "its owner lost their role")
			paused = append(paused, agent.Name)
		}
	}
	a.Gate.Recheck(tx, tx.OpenRequests(""))
	return paused
}
