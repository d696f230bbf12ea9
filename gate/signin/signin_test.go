package signin_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/gate/signin"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/testkit/gatetest"
)

type page struct {
	*gatetest.World
	signin.SignIns
}

func (p page) code(who call.Person) string {
	link, err := p.NewLink(p.T.Context(), who)
	p.Check(err)
	_, code, _ := strings.Cut(link, "code=")
	return code
}

func (p page) signIn(who call.Person, previous string) string {
	token, err := p.SignIns.Start(p.T.Context(), p.code(who), previous)
	p.Check(err)
	return token
}

func TestAnEndedSignInStaysEnded(t *testing.T) {
	const bo = gatetest.Bo
	replaceToken := func(p page, hash string) {
		setup := p.Setup(nil)
		setup.AdminToken = admin.StartToken{Hash: hash, Replace: true}
		p.Check(p.World.Admin.Start(p.T.Context(), setup))
	}
	for name, c := range map[string]struct {
		who call.Person
		end func(p page, token string)
	}{
		"demoted and promoted again": {bo, func(p page, _ string) {
			p.Must(p.World.Admin.SetRole(p.T.Context(), gatetest.Ada, bo, roles.Member))
			p.Must(p.World.Admin.SetRole(p.T.Context(), gatetest.Ada, bo, roles.Admin))
		}},
		"signed in again and out":         {bo, func(p page, _ string) { p.Check(p.End(p.T.Context(), p.signIn(bo, ""))) }},
		"out under the other shared name": {call.AtConsole, func(p page, _ string) { p.Check(p.End(p.T.Context(), p.signIn(call.AdminToken, ""))) }},
		"replaced in its browser":         {bo, func(p page, token string) { p.signIn(gatetest.Ada, token) }},
		"the admin token replaced":        {call.AdminToken, func(p page, _ string) { replaceToken(p, "another") }},
		"out of time":                     {bo, func(page, string) { gatetest.Pass(signin.Life) }},
	} {
		t.Run(name, func(t *testing.T) {
			gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
				w.Stop()
				p := page{w, signin.SignIns{DB: w.DB, Admin: w.Admin}}
				token := p.signIn(c.who, "")
				if who, err := p.Holder(t.Context(), token); who != c.who {
					t.Fatalf("signed in as %q, %v", who, err)
				}
				c.end(p, token)
				if who, err := p.Holder(t.Context(), token); !errors.Is(err, gate.ErrBadToken) {
					t.Errorf("still signed in as %q, %v", who, err)
				}
			})
		})
	}
}

func TestALinkWorksOnceAndNotForLong(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		w.Stop()
		p := page{w, signin.SignIns{DB: w.DB, Admin: w.Admin}}
		used, late := p.code(gatetest.Ada), p.code(gatetest.Ada)
		w.Must(p.SignIns.Start(t.Context(), used, ""))
		_, usedErr := p.SignIns.Start(t.Context(), used, "")
		gatetest.Pass(signin.LinkLife)
		if _, lateErr := p.SignIns.Start(t.Context(), late, ""); !errors.Is(usedErr, gate.ErrBadCode) || !errors.Is(lateErr, gate.ErrBadCode) {
			t.Errorf("a used link: %v; a late one: %v", usedErr, lateErr)
		}
	})
}
