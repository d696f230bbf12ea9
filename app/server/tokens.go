package server

import (
	"context"
	"fmt"

	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// shortToken is the length below which a chosen token earns a warning.
const shortToken = 24

// ownToken is one of the two tokens that come from the settings or are generated.
type ownToken struct {
	variable string
	file     string
	given    secret.Value
	stored   func(*store.Roster) string // its hash in the record; empty before the first start

	offered string // generated at this start
	onDisk  bool   // the file holds the token in force
}

func newOwnTokens(s *settings.Settings) (agent, operator *ownToken) {
	agent = &ownToken{variable: "ELFBOT_AGENT_TOKEN", file: settings.AgentTokenFile, given: s.AgentToken, stored: func(r *store.Roster) string {
		if a := r.Agent(store.DefaultAgent); a != nil {
			return a.TokenHash
		}
		return ""
	}}
	operator = &ownToken{variable: "ELFBOT_ADMIN_TOKEN", file: settings.AdminTokenFile, given: s.AdminToken, stored: func(r *store.Roster) string {
		return r.AdminTokenHash
	}}
	return agent, operator
}

// offer never revives a token from a stale file: that may be the one that was rotated away.
func (t *ownToken) offer(db *store.DB, local settings.Local) (admin.StartToken, error) {
	if t.given.IsSet() {
		return admin.StartToken{Hash: gate.HashToken(t.given.Reveal()), Replace: true}, nil
	}
	inFile, err := local.Read(t.file)
	stored := t.stored(db.Roster())
	t.onDisk = inFile != "" && gate.HashToken(inFile) == stored
	if err != nil || t.onDisk {
		return admin.StartToken{Hash: stored}, err
	}
	// With Postgres, another replica may hold the token, and its users must not be locked out.
	t.offered = gate.NewToken()
	return admin.StartToken{Hash: gate.HashToken(t.offered), Replace: stored != "" && !db.Shared()}, nil
}

func (t *ownToken) keep(db *store.DB, local settings.Local) error {
	if t.offered == "" || gate.HashToken(t.offered) != t.stored(db.Roster()) {
		return nil
	}
	t.onDisk = true
	return local.Write(t.file, t.offered)
}

// applySettings stores the default agent, the tokens and the first admins.
func (sv *server) applySettings(ctx context.Context) (err error) {
	s, local := sv.settings, settings.Local(sv.settings.Data)
	setup := admin.Setup{Admins: s.Admins, TokenFixed: s.AgentToken.IsSet(), Agent: store.Agent{Name: store.DefaultAgent}, Given: s.AgentGiven, InFile: s.AgentInFile}
	agent, operator := newOwnTokens(s)
	if setup.AgentToken, err = agent.offer(sv.DB, local); err != nil {
		return err
	}
	if setup.AdminToken, err = operator.offer(sv.DB, local); err != nil {
		return err
	}
	if agent.offered != "" || operator.offered != "" {
		// A token that is in force but cannot be written down would be lost.
		if err := local.Make(); err != nil {
			return err
		}
	}
	if err := sv.Admin.Start(ctx, setup); err != nil {
		return fmt.Errorf("applying the settings: %w", err)
	}
	for _, t := range []*ownToken{agent, operator} {
		if err := t.keep(sv.DB, local); err != nil {
			return fmt.Errorf("storing a generated token: %w; set %s or a writable ELFBOT_DATA", err, t.variable)
		}
		if !t.onDisk && !t.given.IsSet() {
			sv.Log.Warn("this token was made elsewhere and stays in force; set the variable on every replica to choose one", "setting", t.variable)
		}
		if t.given.IsSet() && len(t.given.Reveal()) < shortToken {
			sv.Log.Warn("this token is short enough to guess; make one with `openssl rand -hex 32`", "setting", t.variable)
		}
	}
	if secret := sv.DB.Roster().Agent(store.DefaultAgent).WebhookSecret; s.Webhook != "" {
		if err := local.Write(settings.WebhookSecretFile, secret); err != nil {
			sv.Log.Warn("the default agent's webhook secret could not be written down", "error", err)
		}
	}
	sv.agentTokenOnDisk = agent.onDisk
	return sv.Pairing.DropUnneededCode(ctx)
}
