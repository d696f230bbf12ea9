package gate

import (
	"context"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// A proposal is a request that elfbot itself puts to the admins. No agent waits for it, so it
// takes none of a channel's places, outlasts a pause, and stays open for as long as any request can.

var adminsOnly = roles.Panel{Approvers: roles.Admins}

// AdminsChat is where elfbot's own requests and notices go: where the default agent's would.
func (g *Gate) AdminsChat(ctx context.Context) call.Chat {
	roster := g.db.Roster()
	return g.route(ctx, &asking{rights: rights{agent: withChats(roster, *roster.Agent(store.DefaultAgent))}})
}

// Propose opens a proposal. What it shows must hold no secret.
func (g *Gate) Propose(tx *store.Tx, chat call.Chat, kind store.Proposal, shown call.Request) store.Request {
	r := store.Request{
		ID: NewID(), Code: newCode(tx), Channel: chat.Channel(), Call: shown, Terms: store.Terms{Panel: adminsOnly, Proposal: kind},
		CreatedAt: tx.Now, ExpiresAt: tx.Now.Add(settings.MaxTimeout),
	}
	tx.InsertRequest(r, time.Time{})
	schedule(tx, r, chat)
	tx.Audit(aboutRequest(r, audit.PermissionRequested, audit.Info))
	g.changed(tx, r)
	return r
}

// WithdrawProposals cancels the open proposals of a kind, but for the one with the id keep.
func (g *Gate) WithdrawProposals(tx *store.Tx, kind store.Proposal, keep, reason string) {
	g.Cancel(tx, slices.DeleteFunc(tx.OpenProposals(kind), func(r store.Request) bool { return r.ID == keep }), reason)
}
