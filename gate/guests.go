package gate

import (
	"context"
	"slices"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// proposeGuest puts a refused guest to the admins, once in their life, and one guest to a chat at a time. The
// requester is only the agent's word, so the platform must show them in that chat. It is for nobody who has had a role.
func (g *Gate) proposeGuest(ctx context.Context, a *asking) error {
	who := a.call.Requester
	if _, known := a.roster.Member(who); known || a.pause != "" {
		return nil
	}
	if met, err := store.PutToAdmins(who).Read(ctx, g.db); met || err != nil {
		return err
	}
	// The limit keeps an agent that makes up requesters from flooding the platform.
	chat := g.route(ctx, a).Channel()
	if who.Platform() != chat.Platform || g.cfg.Limits.Prompt(ctx, "guests of "+a.caller.Agent) != nil {
		return nil
	}
	if p, _ := g.find(ctx, chat, who, 5*time.Second); !p.Here {
		return nil
	}
	if g.channels[chat.Platform].Reader(ctx, chat) == who {
		chat = g.AdminsChat(ctx).Channel() // no admin reads the guest's own private chat
	}
	shown := call.Request{Tool: "Membership", Requester: who, Input: call.TextInput("agent", a.caller.Agent, "tool", a.assessment.Tool.Name)}
	return g.db.Do(ctx, func(tx *store.Tx) {
		_, known := tx.Roster().Member(who)
		busy := slices.ContainsFunc(tx.OpenProposals(store.ProposeMember), func(r store.Request) bool { return r.Channel == chat })
		if !known && !busy && !store.PutToAdmins(who).Get(tx) {
			store.PutToAdmins(who).Put(tx, true, 0)
			g.Propose(tx, chat, store.ProposeMember, shown)
		}
	})
}

// RoleDecided keeps someone from being put to the admins as a guest, now that they have been given or have lost a role.
func (g *Gate) RoleDecided(tx *store.Tx, who call.Person) {
	store.PutToAdmins(who).Put(tx, true, 0)
	about := slices.DeleteFunc(tx.OpenProposals(store.ProposeMember), func(r store.Request) bool { return r.Call.Requester != who })
	g.Cancel(tx, about, "An admin has set their role.")
}
