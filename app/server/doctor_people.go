package server

import (
	"context"
	"fmt"
	"slices"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/invisible"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// Shortfalls says which of the settings' rules nobody could meet, with the people whom the database has, or before the first start the settings.
func Shortfalls(ctx context.Context, s *settings.Settings) []doctor.Finding {
	e, roster := &examination{settings: s}, &store.Roster{}
	var sources store.DefaultSources
	if HasDB(s) {
		if db, err := OpenDB(ctx, s); err == nil {
			defer db.Close()
			roster = db.Roster()
			sources, _ = db.DefaultSources(ctx)
		}
	}
	p, err := policy.Load(s)
	if err != nil {
		return nil
	}
	people := slices.Clone(roster.People)
	if !roster.HasNamedAdmin() {
		for _, who := range s.Admins {
			people = append(people, store.Member{Person: who, Role: roles.Admin})
		}
	}
	// The default agent is as the next start would make it.
	sources.Given = s.AgentGiven
	next, _ := admin.DefaultSettings(settings.Agent{}, sources.WithFile(s.AgentInFile))
	agents := slices.DeleteFunc(slices.Clone(roster.Agents), func(a store.Agent) bool { return a.Name == store.DefaultAgent })
	agents = append(agents, store.Agent{Name: store.DefaultAgent, AgentSettings: next})
	for _, shortfall := range gate.Shortfalls(p, store.NewRoster(people, agents), len(s.DiscordRoles) > 0) {
		e.add(doctor.Warn, shortfall, "Give more people a role with /role or `elfbot roles set`, or change approvers, quorum or self_approval.")
	}
	return e.findings
}

// absentees lists the people with a role whom a platform shows in none of its shared chats, or cannot tell of though they have grants.
func (e *examination) absentees(ctx context.Context, db *store.DB, platform channels.Platform, chats []call.Chat) {
	chats = slices.DeleteFunc(slices.Clone(chats), func(chat call.Chat) bool { return platform.Channel.Reader(ctx, chat) != "" })
	grants, _ := db.Grants(ctx) // the database has just answered
	for _, m := range db.Roster().People {
		if m.Person.Platform() != platform.Name || m.Role == roles.Guest || len(chats) == 0 {
			continue
		}
		var unknown error
		if slices.ContainsFunc(chats, func(chat call.Chat) bool {
			p, err := platform.Channel.Find(ctx, chat.Channel(), m.Person)
			if err != nil {
				unknown = err
			}
			return p.Here
		}) {
			continue
		}
		who := string(m.Person)
		if name := db.NameOf(ctx, m.Person); name != "" {
			who = fmt.Sprintf("%q (%s)", invisible.EscapeLine(name), m.Person)
		}
		given := len(slices.DeleteFunc(slices.Clone(grants), func(g store.Grant) bool { return g.Giver != m.Person }))
		fix := "If they have left the team, run `elfbot roles remove " + string(m.Person) + "`, which also ends their grants."
		switch {
		case unknown == nil:
			e.add(doctor.Warn, fmt.Sprintf("%s is in none of the chats on %s, and still has the role %s. Their grants in force: %d.", who, platform.Name.Title(), m.Role, given), fix)
		case given > 0:
			e.add(doctor.Warn, fmt.Sprintf("%s does not say whether %s is still in the chat (%v). Their grants in force: %d.", platform.Name.Title(), who, unknown, given), fix)
		}
	}
}
