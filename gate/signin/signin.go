// Package signin signs admins in to the approvals page, by links that work once.
package signin

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// How long a link works, and how long a sign-in lasts.
const (
	LinkLife = 10 * time.Minute
	Life     = 12 * time.Hour
)

// Path is the page that takes a link's code, as its "code" parameter.
const Path = "/signin"

// SignIns is ready once its fields are set.
type SignIns struct {
	DB      *store.DB
	Admin   *admin.Admin
	BaseURL string // where the page is
}

// NewLink makes a link that signs an admin in under their own name.
func (s *SignIns) NewLink(ctx context.Context, actor call.Person) (string, error) {
	code := strings.TrimPrefix(gate.NewToken(), "elfbot_")
	err := s.Admin.Do(ctx, actor, "sign in to the approvals page", func(tx *store.Tx) error {
		store.SignInLink(gate.HashToken(code)).Put(tx, tx.Roster().Credential(actor), LinkLife)
		tx.Audit(audit.Change(audit.SignInOffered, audit.Info, actor, audit.Detail{}))
		return nil
	})
	if err != nil {
		return "", err
	}
	return s.BaseURL + Path + "?code=" + code, nil
}

func stillAdmin(roster *store.Roster, c store.Credential) bool {
	return roster.RoleOf(c.Person()) == roles.Admin && roster.Credential(c.Person()) == c
}

// Invited finds whom a link would sign in, and leaves it unused. A bad code gives gate.ErrBadCode.
func (s *SignIns) Invited(ctx context.Context, code string) (call.Person, error) {
	credential, err := store.SignInLink(gate.HashToken(code)).Read(ctx, s.DB)
	if credential == "" {
		return "", cmp.Or(err, gate.ErrBadCode)
	}
	return credential.Person(), nil
}

// Start trades a link's code for a sign-in's token, once. It ends the sign-in
// whose token the browser held before. A bad code gives gate.ErrBadCode.
func (s *SignIns) Start(ctx context.Context, code, previous string) (token string, err error) {
	// Anyone can send a code, so a wrong one must not reach the writer.
	if _, err := s.Invited(ctx, code); err != nil {
		return "", err
	}
	link := store.SignInLink(gate.HashToken(code))
	token = gate.NewToken()
	return token, s.DB.Write(ctx, func(tx *store.Tx) error {
		credential := link.Get(tx)
		if !stillAdmin(tx.Roster(), credential) {
			return gate.ErrBadCode
		}
		link.Drop(tx)
		store.SignIn(gate.HashToken(previous)).Drop(tx)
		store.SignIn(gate.HashToken(token)).Put(tx, credential, Life)
		tx.Audit(audit.Change(audit.SignedIn, audit.Info, credential.Person(), audit.Detail{}))
		return nil
	})
}

// Holder finds who holds a token. It gives gate.ErrBadToken unless they are still an admin.
func (s *SignIns) Holder(ctx context.Context, token string) (call.Person, error) {
	credential, err := store.SignIn(gate.HashToken(token)).Read(ctx, s.DB)
	if err != nil {
		return "", err
	}
	if err := s.Admin.SyncRoles(ctx, gate.RoleMaxAge, credential.Person()); err != nil {
		return "", err
	}
	roster, err := s.DB.Refresh(ctx)
	if err != nil {
		return "", err
	}
	if !stillAdmin(roster, credential) {
		return "", gate.ErrBadToken
	}
	return credential.Person(), nil
}

// End ends every sign-in of the token's holder, so that no earlier cookie outlives it.
func (s *SignIns) End(ctx context.Context, token string) error {
	return s.DB.Do(ctx, func(tx *store.Tx) {
		if who := store.SignIn(gate.HashToken(token)).Get(tx).Person(); who != "" {
			tx.EndSignIns(who)
			tx.Audit(audit.Change(audit.SignedOut, audit.Info, who, audit.Detail{}))
		}
	})
}
