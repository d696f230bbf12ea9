package pairing_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/pairing"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
	"github.com/elfbot/elfbot/testkit/gatetest"
)

func TestACodeIsLoggedWorksOnceAndLapses(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		w.Stop()
		ctx, chat := t.Context(), call.Chat{Platform: call.Telegram, ID: "-7"}
		p := pairing.Pairing{DB: w.DB, Gate: w.Gate, Admin: w.Admin, Buckets: w.Buckets}
		late, _ := p.NewCode(ctx, gatetest.Bo)
		gatetest.Pass(pairing.Life)
		lateErr := p.Pair(ctx, late, gatetest.Guest, chat)

		code, _ := p.NewCode(ctx, gatetest.Bo)
		w.Check(p.Pair(ctx, " "+strings.ToLower(code), gatetest.Guest, chat))
		if usedErr := p.Pair(ctx, code, gatetest.Member, chat); !errors.Is(lateErr, gate.ErrBadCode) || !errors.Is(usedErr, gate.ErrBadCode) {
			t.Errorf("a late code: %v; a used one: %v", lateErr, usedErr)
		}
		if r := w.DB.Roster(); r.RoleOf(gatetest.Guest) != roles.Admin || !slices.Contains(r.Agent(store.DefaultAgent).Chats, chat) {
			t.Errorf("after pairing: %+v", r)
		}
		if offers := w.Events(audit.Filter{Event: audit.PairingOffered}); len(offers) != 2 || offers[0].Actor != gatetest.Bo {
			t.Errorf("issuing is logged as %+v", offers)
		}
	})
}
