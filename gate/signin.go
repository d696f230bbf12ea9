package gate

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// How long a sign-in link works, and how long a sign-in lasts.
const (
	SignInLinkLife = 10 * time.Minute
	SignInLife     = 12 * time.Hour
)

// SignInPath is the page that takes a link's code, as its "code" parameter.
const SignInPath = "/signin"

// SignInLink makes a one-time link that signs an admin in to the approvals page under their own name.
func (g *Gate) SignInLink(ctx context.Context, actor call.Person) (string, error) {
	code := strings.TrimPrefix(NewToken(), "elfbot_")
	err := g.asAdmin(ctx, actor, "sign in to the approvals page", func(tx *store.Tx) error {
		tx.SetNote("link:"+HashToken(code), credential(tx.Roster(), actor), SignInLinkLife)
		tx.Audit(change(audit.SignInOffered, audit.Info, actor, audit.Detail{}))
		return nil
	})
	if err != nil {
		return "", err
	}
	return g.cfg.BaseURL + SignInPath + "?code=" + code, nil
}

// credential ties the operator's sign-ins to the admin token, so that replacing it ends them.
func credential(roster *store.Roster, who call.Person) string {
	if who.Operator() {
		return string(who) + " " + roster.AdminTokenHash
	}
	return string(who)
}

func credentialHolder(roster *store.Roster, stored string) (call.Person, bool) {
	name, _, _ := strings.Cut(stored, " ")
	who := call.Person(name)
	return who, roster.RoleOf(who) == roles.Admin && credential(roster, who) == stored
}

// SignIn trades a link's code for a session token, once. A bad code gives ErrBadCode.
func (g *Gate) SignIn(ctx context.Context, code string) (token string, err error) {
	// Anyone can send a code, so a wrong one must not reach the writer.
	link := "link:" + HashToken(code)
	if stored, err := g.db.Note(ctx, link); stored == "" {
		return "", cmp.Or(err, ErrBadCode)
	}
	token = NewToken()
	return token, g.db.Write(ctx, func(tx *store.Tx) error {
		stored := tx.Note(link)
		who, valid := credentialHolder(tx.Roster(), stored)
		if !valid {
			return ErrBadCode
		}
		tx.DropNote(link)
		tx.SetNote("signin:"+HashToken(token), stored, SignInLife)
		tx.Audit(change(audit.SignedIn, audit.Info, who, audit.Detail{}))
		return nil
	})
}

// SignedIn finds who holds a session token. It gives ErrBadToken unless they are still an admin.
func (g *Gate) SignedIn(ctx context.Context, token string) (call.Person, error) {
	stored, err := g.db.Note(ctx, "signin:"+HashToken(token))
	if err != nil {
		return "", err
	}
	if err := g.lookUp(ctx, lookupMaxAge, call.Person(stored)); err != nil {
		return "", err
	}
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return "", err
	}
	if who, valid := credentialHolder(roster, stored); valid {
		return who, nil
	}
	return "", ErrBadToken
}

// SignOut ends every sign-in of the token's holder, so that no earlier cookie outlives it.
func (g *Gate) SignOut(ctx context.Context, token string) error {
	return g.db.Write(ctx, func(tx *store.Tx) error {
		if who, valid := credentialHolder(tx.Roster(), tx.Note("signin:"+HashToken(token))); valid {
			endSignIns(tx, who)
			tx.Audit(change(audit.SignedOut, audit.Info, who, audit.Detail{}))
		}
		return nil
	})
}

// endSignIns ends a person's sign-ins and unused links for good. The operator's names are one person.
func endSignIns(tx *store.Tx, who call.Person) {
	names := []call.Person{who}
	if who.Operator() {
		names = []call.Person{call.AtConsole, call.AdminToken}
	}
	for _, name := range names {
		tx.DropNotesOf("signin:", credential(tx.Roster(), name))
		tx.DropNotesOf("link:", credential(tx.Roster(), name))
	}
}
