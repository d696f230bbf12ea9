package admin

import (
	"context"
	"errors"
	"maps"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// Setup is what the settings put into the record at each start.
type Setup struct {
	Agent      store.Agent      // the default agent; without chats it keeps those that it has
	Given      settings.Changes // its settings that flags and variables give
	InFile     settings.Changes // and those that the accepted elfbot.yaml gives
	AgentToken StartToken
	AdminToken StartToken
	TokenFixed bool          // the settings give the agent's token, so the next start would undo a rotation
	Admins     []call.Person // made only while there is no admin
}

// StartToken is a token's hash. It is taken if none is stored yet, or if Replace is set.
type StartToken struct {
	Hash    string
	Replace bool
}

func (t StartToken) over(stored string) string {
	if stored == "" || t.Replace {
		return t.Hash
	}
	return stored
}

// Start applies the settings. Replicas may do so at the same time. MapRoles comes first.
func (a *Admin) Start(ctx context.Context, s Setup) error {
	return a.DB.Write(ctx, func(tx *store.Tx) error {
		agent, old := s.Agent, store.Agent{}
		if stored := tx.Roster().Agent(store.DefaultAgent); stored != nil {
			old = *stored
		}
		sources := tx.DefaultSources()
		sources.Given = s.Given
		sources = sources.WithFile(s.InFile)
		if len(agent.Chats) == 0 {
			agent.Chats = old.Chats
		}
		var err error
		if agent.AgentSettings, err = agent.With(sources.All()); err != nil {
			return conflict(err)
		}
		agent.TokenHash, agent.Paused = s.AgentToken.over(old.TokenHash), old.Paused
		oldAdmin := tx.Roster().AdminTokenHash
		adminHash := s.AdminToken.over(oldAdmin)
		if other := tx.Roster().AgentByToken(agent.TokenHash); adminHash == agent.TokenHash || tx.Roster().AgentByToken(adminHash) != nil ||
			other != nil && other.Name != store.DefaultAgent {
			return gate.Errorf(gate.ErrConflict, "ELFBOT_AGENT_TOKEN or ELFBOT_ADMIN_TOKEN is already another token here; make each with `openssl rand -hex 32`")
		}
		if err := errors.Join(refuseRetired(tx, "ELFBOT_AGENT_TOKEN", agent.TokenHash), refuseRetired(tx, "ELFBOT_ADMIN_TOKEN", adminHash)); err != nil {
			return err
		}
		tx.SetDefaultSources(sources)
		a.PutAgent(tx, call.Settings, agent)
		if adminHash != oldAdmin {
			tx.EndSignIns(call.AdminToken)
			tx.SetAdminToken(adminHash)
			if oldAdmin != "" {
				tx.Audit(audit.Change(audit.TokenRotated, audit.Warn, call.Settings, audit.Detail{Person: call.AdminToken}))
				gate.RecordRevoked(tx, tx.DeleteGrantsBy(call.AdminToken), call.Settings, "the admin token was replaced")
			}
		}
		store.DefaultTokenFixed.Put(tx, s.TokenFixed, 0)
		a.settleRoles(tx, s.Admins)
		return nil
	})
}

func conflict(err error) error {
	return gate.Errorf(gate.ErrConflict, "%v; `elfbot agents` shows what was set there, and `elfbot agents set default` changes it", err)
}

// DefaultSettings is what these sources make of the default agent's settings. With no chats among them, it keeps those that it has.
func DefaultSettings(agent settings.Agent, sources store.DefaultSources) (settings.Agent, error) {
	return settings.Agent{Chats: agent.Chats}.With(sources.All())
}

// ApplyFile gives the default agent the settings of an elfbot.yaml that has been accepted.
func (a *Admin) ApplyFile(tx *store.Tx, inFile settings.Changes) (err error) {
	before, stored := tx.DefaultSources(), tx.Roster().Agent(store.DefaultAgent)
	if stored == nil || maps.Equal(before.File, inFile) {
		return nil
	}
	agent, sources := *stored, before.WithFile(inFile)
	if agent.AgentSettings, err = DefaultSettings(agent.AgentSettings, sources); err != nil {
		return conflict(err)
	}
	tx.SetDefaultSources(sources)
	a.PutAgent(tx, call.Settings, agent)
	return nil
}

// refuseRetired stops a start whose settings would bring back a token that has been replaced.
func refuseRetired(tx *store.Tx, variable, hash string) error {
	if !store.RetiredToken(hash).Get(tx) {
		return nil
	}
	return gate.Errorf(gate.ErrConflict, "%s is a retired token: it was replaced here or on another replica, and can never be used again; "+
		"set it to the token now in force, or to a new one from `openssl rand -hex 32`", variable)
}

func (a *Admin) settleRoles(tx *store.Tx, admins []call.Person) {
	for _, m := range tx.Roster().People {
		if m.Mapped && !a.Maps(m.Person.Platform()) {
			a.dropRole(tx, call.Settings, m.Person, "its platform's roles are no longer mapped")
		}
	}
	if !tx.Roster().HasNamedAdmin() {
		for _, who := range admins {
			a.PutRole(tx, call.Settings, store.Member{Person: who, Role: roles.Admin})
		}
	}
}
