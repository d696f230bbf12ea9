package admin_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/testkit/gatetest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

const ada, bo, member = gatetest.Ada, gatetest.Bo, gatetest.Member

var read = testenv.Call("Read", "path", "a.go")

func TestLosingTheirRolePausesAnOwnersAgentsUntilAnAdminResumesThem(t *testing.T) {
	for name, demote := range map[string]func(*gatetest.World) ([]string, error){
		"removed": func(w *gatetest.World) ([]string, error) { return w.Admin.RemovePerson(w.T.Context(), ada, member) },
		"made a guest": func(w *gatetest.World) ([]string, error) {
			return w.Admin.SetRole(w.T.Context(), ada, member, roles.Guest)
		},
	} {
		t.Run(name, func(t *testing.T) {
			owned := settings.Changes{"owner": string(member)}
			gatetest.Run(t, gatetest.Options{Agent: owned}, func(t *testing.T, w *gatetest.World) {
				laptop, other := w.AddAgent("laptop", owned), w.AddAgent("other", nil)
				open := laptop.Open(testenv.Bash("make"))
				if paused, err := demote(w); fmt.Sprint(paused) != "[default laptop]" {
					t.Errorf("paused %v, %v", paused, err)
				}
				laptop.Expect(open, "deny paused")
				other.Ask(read, "allow mode")
				w.Another().Ask(read, "deny paused") // a restart does not lift it
				w.Check(w.Admin.SetAgentPaused(t.Context(), ada, "Laptop", false))
				laptop.Ask(read, "allow mode")
			})
		})
	}
}

func TestOnlyAdminsAdministerAndOneAlwaysRemains(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		if err := w.Admin.SetPaused(t.Context(), member, true); !errors.Is(err, gate.ErrNotEntitled) || len(w.Events(audit.Filter{Event: audit.ActionRefused})) != 1 {
			t.Errorf("a member's pause: %v", err)
		}
		w.Must(w.Admin.RemovePerson(t.Context(), ada, bo))
		if _, err := w.Admin.SetRole(t.Context(), ada, ada, roles.Member); !errors.Is(err, gate.ErrLastAdmin) {
			t.Errorf("demoting the last admin: %v", err)
		}
	})
}

func TestAPauseDeniesMoreOpenRequestsThanOneCommitHolds(t *testing.T) {
	roomy := func(c *gate.Config) { c.MaxPending, c.Limits.PromptsPerMinute = 100, 100 }
	gatetest.Run(t, gatetest.Options{Tune: roomy}, func(t *testing.T, w *gatetest.World) {
		w.Stop()
		for range 60 {
			w.Open(testenv.Bash("make"))
		}
		w.Check(w.Admin.SetPaused(t.Context(), ada, true))
		if denied := len(w.Events(audit.Filter{Event: audit.PermissionDenied})); denied != 60 {
			t.Errorf("%d of 60 were denied", denied)
		}
	})
}

func TestAMappedRoleIsCheckedBeforeItIsUsed(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		const mapped call.Person = "telegram:70"
		w.Stop()
		role, failure := roles.Admin, error(nil)
		w.Admin.MapRoles(call.Telegram, func(context.Context, call.Person) (roles.Role, error) { return role, failure })
		w.Check(w.Answer(w.Open(testenv.Bash("make")), mapped, call.AnswerAlways))
		w.Ask(testenv.Bash("make"), "allow grant")

		gatetest.Pass(gate.RoleMaxAge + time.Millisecond)
		failure = errors.New("the platform is down")
		if d, err := w.Try(testenv.Bash("make"), ""); err == nil {
			t.Errorf("while its giver cannot be checked, the grant gives %+v", d)
		}
		role, failure = roles.Guest, nil
		if err := w.Answer(w.Open(testenv.Bash("make")), mapped, call.AnswerAllow); !errors.Is(err, gate.ErrNotEntitled) {
			t.Errorf("after leaving: %v", err)
		}
	})
}
