package admin_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
	"github.com/elfbot/elfbot/testkit/gatetest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func set(w *gatetest.World, actor call.Person, name string, changes settings.Changes) (admin.ChangedAgent, error) {
	return w.Admin.ChangeAgent(w.T.Context(), actor, name, admin.AgentChange{Settings: changes})
}

func TestAChangedAgentKeepsItsTokenAndGrants(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		ci := w.AddAgent("ci", settings.Changes{"timeout": "1m"})
		w.Check(w.Answer(ci.Open(testenv.Bash("make")), ada, call.AnswerAlways))
		changed, err := set(w, ada, " CI ", settings.Changes{"mode": "AcceptEdits"})
		if changed.Mode != call.ModeAcceptEdits || changed.Timeout != 60 || err != nil {
			t.Fatalf("got %+v, %v", changed, err)
		}
		ci.Ask(testenv.Bash("make"), "allow grant")
		ci.Ask(testenv.Call("Write", "path", "a.go"), "allow mode")
		if rows := w.Events(audit.Filter{Event: audit.AgentChanged}); len(rows) != 1 || rows[0].Actor != ada || rows[0].Reason != "mode acceptEdits (was default)" {
			t.Errorf("the log has %+v", rows)
		}
		_, err = w.Admin.ChangeAgent(t.Context(), ada, "ci", admin.AgentChange{Paused: new(true), Settings: settings.Changes{"quorum": "many"}})
		if !errors.Is(err, gate.ErrInvalid) || w.DB.Roster().Agent("ci").Paused {
			t.Errorf("half of a bad change was made: %v", err)
		}
	})
}

func TestAnOwnerOnlyTightensAndLiftsOnlyTheirOwnPause(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		w.AddAgent("laptop", settings.Changes{"owner": string(member), "mode": "workspace"})
		pause := func(who call.Person, paused bool) error {
			return w.Admin.SetAgentPaused(t.Context(), who, "laptop", paused)
		}
		refused := func(what string, err error) {
			t.Helper()
			if !errors.Is(err, gate.ErrNotEntitled) {
				t.Errorf("%s: %v", what, err)
			}
		}
		w.Must(set(w, member, "laptop", settings.Changes{"mode": "plan"}))
		for _, changes := range []settings.Changes{{"mode": "workspace"}, {"mode": ""}, {"mode": "plan", "approvers": "members"}} {
			_, err := set(w, member, "laptop", changes)
			refused("loosening", err)
		}
		refused("another's agent", w.Admin.SetAgentPaused(t.Context(), member, "default", true))
		w.Check(errors.Join(pause(member, true), pause(member, false)))

		w.Check(errors.Join(pause(ada, true), pause(member, true)))
		refused("an admin's pause", pause(member, false))
		w.Check(errors.Join(pause(ada, false), pause(member, true), pause(ada, true)))
		refused("an admin's pause over their own", pause(member, false))

		w.Check(errors.Join(pause(ada, false), pause(member, true)))
		w.Must(w.Admin.RemovePerson(t.Context(), ada, member))
		w.Must(w.Admin.SetRole(t.Context(), ada, member, roles.Member))
		refused("the pause that followed their removal", pause(member, false))
	})
}

func TestOpenRequestsDoNotOutliveStricterTerms(t *testing.T) {
	const cancelled = "deny cancelled"
	for name, c := range map[string]struct {
		from, to settings.Changes
		want     string
	}{
		"plan":                    {nil, settings.Changes{"mode": "plan"}, cancelled},
		"out of bypass":           {settings.Changes{"mode": "bypassPermissions"}, settings.Changes{"mode": "default"}, cancelled},
		"a mode that asks anyway": {settings.Changes{"mode": "workspace"}, settings.Changes{"mode": "default"}, "pending"},
		"no keyboard":             {settings.Changes{"keyboard": "true"}, settings.Changes{"keyboard": "false"}, cancelled},
		"a quorum":                {nil, settings.Changes{"quorum": "2"}, cancelled},
		"only admins":             {nil, settings.Changes{"approvers": "admins"}, cancelled},
		"another owner":           {settings.Changes{"owner": string(member)}, settings.Changes{"owner": ""}, cancelled},
		"an owner with no vote":   {settings.Changes{"quorum": "2"}, settings.Changes{"owner": string(ada)}, cancelled},
		"a requester":             {nil, settings.Changes{"require_requester": "true"}, cancelled},
		"looser":                  {nil, settings.Changes{"approvers": "members", "timeout": "1h", "owner": string(member)}, "pending"},
	} {
		t.Run(name, func(t *testing.T) {
			gatetest.Run(t, gatetest.Options{Rules: "rules: {ask: [Bash(make)]}"}, func(_ *testing.T, w *gatetest.World) {
				ci, req := w.AddAgent("ci", c.from), testenv.Bash("make")
				req.Keyboard = true
				id := ci.Open(req)
				w.Must(set(w, ada, "ci", c.to))
				ci.Expect(id, c.want)
			})
		})
	}
}

func TestAChangeToDefaultSurvivesARestartOrIsRefused(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		restart := func(given settings.Changes, want string) {
			t.Helper()
			setup := w.Setup(nil)
			setup.Given = given
			w.Check(w.Admin.Start(t.Context(), setup))
			if agent := w.DB.Roster().Agent(store.DefaultAgent); string(agent.Mode)+" "+agent.Timeout.String() != want {
				t.Errorf("with %v: got %s; want %s", given, agent.Describe(), want)
			}
		}
		w.Must(set(w, ada, "default", settings.Changes{"mode": "workspace", "timeout": "1h"}))
		restart(nil, "workspace 1h")
		restart(settings.Changes{"mode": "plan"}, "plan 1h")
		if _, err := set(w, ada, "default", settings.Changes{"mode": "workspace"}); !errors.Is(err, gate.ErrConflict) || !strings.Contains(err.Error(), "ELFBOT_MODE") {
			t.Errorf("changing what a variable gives: %v", err)
		}
		w.Must(set(w, ada, "default", settings.Changes{"mode": "plan", "timeout": "2h"}))
		restart(nil, "default 2h")
	})
}

func TestANewWebhooksSecretIsReturnedOnce(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		w.AddAgent("shop", nil)
		hook := settings.Changes{"webhook": "https://shop.example.com/private-path"}
		first, _ := set(w, ada, "shop", hook)
		again, err := set(w, ada, "shop", hook)
		if first.NewSecret == "" || first.NewSecret != w.DB.Roster().Agent("shop").WebhookSecret || again.NewSecret != "" || err != nil {
			t.Errorf("%q, then %q, %v", first.NewSecret, again.NewSecret, err)
		}
		if log := testenv.JSON(w.Events(audit.Filter{})); strings.Contains(log, "private-path") || strings.Contains(log, first.NewSecret) {
			t.Errorf("the log has %s", log)
		}
	})
}

func TestAnAdminWhomNoBotReachesCannotReplaceTheLastOneWhoCanBeReached(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		w.Must(w.Admin.SetRole(t.Context(), ada, "discord:9", roles.Admin))
		w.Must(w.Admin.RemovePerson(t.Context(), ada, bo))
		if _, err := w.Admin.RemovePerson(t.Context(), ada, ada); !errors.Is(err, gate.ErrLastAdmin) {
			t.Errorf("got %v", err)
		}
		w.Must(w.Admin.RemovePerson(t.Context(), ada, "discord:9"))
	})
}
