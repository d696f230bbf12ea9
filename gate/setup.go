package gate

import (
	"context"
	"slices"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// Setup is what the settings put into the record at each start.
type Setup struct {
	Agent      store.Agent // the default agent; without chats it keeps those that it has
	AgentToken Offer
	AdminToken Offer
	TokenFixed bool          // the settings give the agent's token, so the next start would undo a rotation
	Admins     []call.Person // made only while there is no admin
}

const fixedTokenNote = "default-token-fixed"

// Offer is a token's hash. It is taken if none is stored yet, or if Replace is set.
type Offer struct {
	Hash    string
	Replace bool
}

func (o Offer) over(stored string) string {
	if stored == "" || o.Replace {
		return o.Hash
	}
	return stored
}

// Start applies the settings. Replicas may do so at the same time. Attach the channels first.
func (g *Gate) Start(ctx context.Context, s Setup) error {
	return g.db.Write(ctx, func(tx *store.Tx) error {
		agent, old := s.Agent, store.Agent{}
		if stored := tx.Roster().Agent(store.DefaultAgent); stored != nil {
			old = *stored
		}
		agent.TokenHash, agent.Paused = s.AgentToken.over(old.TokenHash), old.Paused
		if len(agent.Chats) == 0 {
			agent.Chats = old.Chats
		}
		oldAdmin := tx.Roster().AdminTokenHash
		admin := s.AdminToken.over(oldAdmin)
		if other := tx.Roster().AgentByToken(agent.TokenHash); admin == agent.TokenHash || tx.Roster().AgentByToken(admin) != nil ||
			other != nil && other.Name != store.DefaultAgent {
			return refuse(ErrConflict, "ELFBOT_AGENT_TOKEN or ELFBOT_ADMIN_TOKEN is already another token here; make each with `openssl rand -hex 32`")
		}
		g.putAgent(tx, call.Settings, agent)
		if admin != oldAdmin {
			endSignIns(tx, call.AdminToken)
			tx.SetAdminToken(admin)
			if oldAdmin != "" {
				tx.Audit(change(audit.TokenRotated, audit.Warn, call.Settings, audit.Detail{Person: call.AdminToken}))
				auditRevoked(tx, tx.DeleteGrantsBy(call.AdminToken), call.Settings, "the admin token was replaced")
			}
		}
		if tx.DropNote(fixedTokenNote); s.TokenFixed {
			tx.SetNote(fixedTokenNote, "yes", 0)
		}
		g.settleRoles(tx, s.Admins)
		if !g.needsPairing(tx.Roster()) {
			tx.DropNote(pairingNote)
		}
		return nil
	})
}

func (g *Gate) settleRoles(tx *store.Tx, admins []call.Person) {
	for _, m := range tx.Roster().People {
		if m.Mapped && g.directory == nil {
			g.dropRole(tx, call.Settings, m.Person, "Discord roles are no longer mapped")
		}
	}
	if !hasNamedAdmin(tx.Roster()) {
		for _, who := range admins {
			g.putRole(tx, call.Settings, store.Member{Person: who, Role: roles.Admin})
		}
	}
}

func hasNamedAdmin(roster *store.Roster) bool {
	return slices.ContainsFunc(roster.People, func(m store.Member) bool { return m.Role == roles.Admin && !m.Mapped })
}
