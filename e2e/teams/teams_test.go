// Package teams_test drives quorums, escalation and mapped roles through the
// built binary, with both platforms connected at once.
package teams_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// side is one platform, with a channel and three admins.
type side struct {
	*chat.Driver
	channel call.Chat
	admins  [3]call.Person
}

func newSide(t *testing.T, platform call.Platform) side {
	d := chat.New(t, platform, stage.Options{Unlimited: true})
	return side{d, d.NewChannel(stage.Plain), [3]call.Person{d.NewPerson(), d.NewPerson(), d.NewPerson()}}
}

// team is a server whose prompts go to home, and which also knows away.
type team struct {
	*testenv.Server
	t          *testing.T
	home, away side
}

// eachTeam runs on both store pairs, with the platforms swapped between them.
func eachTeam(t *testing.T, test func(*testing.T, team)) {
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, stores testenv.Env) {
		home, away := newSide(t, call.Telegram), newSide(t, call.Discord)
		if len(stores) > 0 {
			home, away = away, home
		}
		var admins []string
		for _, admin := range append(home.admins[:], away.admins[:]...) {
			admins = append(admins, string(admin))
		}
		env := stores.And(home.Env()...).And(away.Env()...).With(testenv.Env{
			"ELFBOT_ADMINS": strings.Join(admins, ","), "ELFBOT_CHATS": chat.Address(home.channel),
		})
		test(t, team{testenv.New(t, env), t, home, away})
	})
}

func (tm team) start(env testenv.Env) {
	tm.Env = tm.Env.With(env)
	tm.Restart()
	tm.home.Ready(tm.t)
	tm.away.Ready(tm.t)
}

// tap waits until the tap has left a row in the log, which a refused one does too.
func (tm team) tap(on side, who call.Person, id, label string) {
	tm.t.Helper()
	prompt, before := on.Prompt(tm.t, id), len(tm.Audit("request="+id))
	if on.Tap(who, prompt, label) == "" {
		tm.t.Fatalf("there is no %s button: %v", label, chat.Labels(prompt))
	}
	testenv.Eventually(tm.t, "the tap to be logged", func() bool { return len(tm.Audit("request="+id)) > before })
}

func (tm team) stillOpen(id, after string) {
	tm.t.Helper()
	if r := tm.Peek(id); !r.Pending() {
		tm.t.Fatalf("after %s: %s", after, r)
	}
}

func from(requester call.Person, command string) call.Request {
	req := testenv.Bash(command)
	req.Requester = requester
	return req
}

func TestAQuorumNeedsOtherNamedPeopleAndSurvivesARestart(t *testing.T) {
	eachTeam(t, func(t *testing.T, tm team) {
		home := tm.home
		tm.start(testenv.Env{"ELFBOT_QUORUM": "2"})
		req := from(home.admins[0], "make deploy")
		req.Session = "s1"
		id := tm.Open(req)
		prompt := home.Prompt(t, id)
		if labels := strings.Join(chat.Labels(prompt), ","); labels != "Allow,Deny" {
			t.Errorf("buttons: %s", labels)
		}
		if r := tm.Answer(id, call.AnswerAllow); r.Status != http.StatusForbidden {
			t.Errorf("the admin token: %s", r)
		}
		tm.tap(home, home.admins[0], id, "Allow")
		tm.tap(home, home.admins[1], id, "Allow")
		tm.tap(home, home.admins[1], id, "Allow")
		tm.stillOpen(id, "the admin token, the requester, and one admin twice")
		home.Message(t, "the vote to show", func(m stage.Message) bool { return m.ID == prompt.ID && strings.Contains(m.Text, "1 of 2") })

		tm.Stop()
		testenv.Eventually(t, "the bot to be gone", func() bool { return home.Discord == nil || !home.Listening() })
		tm.start(nil)
		tm.tap(home, home.admins[2], id, "Allow")
		if r := tm.Peek(id); !r.Is(call.Allow, call.ByHuman) || len(tm.Audit("event=vote_cast")) != 2 {
			t.Errorf("after the second admin: %s", r)
		}

		id = tm.Open(testenv.Bash("make deploy"))
		tm.tap(home, home.admins[0], id, "Allow")
		tm.tap(home, home.admins[1], id, "Deny")
		if r := tm.Peek(id); !r.Is(call.Deny, call.ByHuman) {
			t.Errorf("after one refusal: %s", r)
		}
	})
}

func TestARulesQuorumOutranksAGrantAndTheOwner(t *testing.T) {
	eachTeam(t, func(t *testing.T, tm team) {
		home, owner := tm.home, tm.home.NewPerson()
		tm.WriteConfig("rules:\n  ask:\n    - Bash(make *)\n    - rule: Bash(make release *)\n      approvers: admins\n      quorum: 2\n")
		tm.start(testenv.Env{"ELFBOT_OWNER": string(owner)})
		tm.SetRole(owner, "member")
		ask := func(command string) testenv.Reply {
			req := testenv.Bash(command)
			req.Session = "s1"
			return tm.Ask(req)
		}
		tm.tap(home, owner, ask("npm test").ID, "Allow for session")
		if r := ask("npm ci"); !r.Is(call.Allow, call.ByGrant) || r.Approver != owner {
			t.Errorf("under the owner's grant: %s", r)
		}
		id := ask("npm test && env X=1 make release v2").ID
		tm.tap(home, owner, id, "Allow")
		tm.tap(home, home.admins[0], id, "Allow")
		tm.stillOpen(id, "the owner and one admin")
		tm.tap(home, home.admins[1], id, "Allow")
		if r := tm.Peek(id); !r.Allowed() {
			t.Errorf("after two admins: %s", r)
		}
		tm.SetRole(owner, "guest")
		tm.MustRun("resume", "default")
		if !ask("npm ci").Pending() {
			t.Error("a grant outlived its giver's role")
		}
	})
}

func TestApproversSayWhichMembersMayAnswer(t *testing.T) {
	eachTeam(t, func(t *testing.T, tm team) {
		home, requester, colleague := tm.home, tm.home.NewPerson(), tm.home.NewPerson()
		tm.start(nil)
		tm.SetRole(requester, "member")
		tm.SetRole(colleague, "member")
		for approvers, want := range map[string][2]bool{"admins": {false, false}, "requester": {true, false}, "members": {true, true}} {
			agent := tm
			agent.Server = tm.For(t)
			agent.AgentToken = tm.MustRun("agents", "add", approvers, "--approvers", approvers)
			for i, who := range []call.Person{requester, colleague} {
				id := agent.Open(from(requester, "make"))
				if agent.tap(home, who, id, "Allow"); agent.Peek(id).Allowed() != want[i] {
					t.Errorf("%s: person %d: %s", approvers, i, agent.Peek(id))
				}
			}
		}
	})
}

func TestAnUnansweredRequestIsEscalatedAndOneDecisionClosesEveryCopy(t *testing.T) {
	eachTeam(t, func(t *testing.T, tm team) {
		home, away := tm.home, tm.away
		tm.start(testenv.Env{"ELFBOT_ESCALATE_TO": chat.Address(away.channel), "ELFBOT_ESCALATE_AFTER": "1s"})
		id := tm.Open(testenv.Bash("make"))
		first, second := home.Prompt(t, id), away.Prompt(t, id)
		away.Reply(away.admins[0], second, "yes")
		if r := tm.Await(id); r.Approver != away.admins[0] || !r.Allowed() || len(tm.Audit("event=request_escalated")) != 1 {
			t.Errorf("got %s", r)
		}
		home.Closed(t, first)
		away.Closed(t, second)

		tm.Env["ELFBOT_QUORUM"] = "2"
		tm.Stop()
		tm.start(nil)
		id = tm.Open(testenv.Bash("make"))
		away.Prompt(t, id)
		tm.tap(home, home.admins[0], id, "Allow")
		tm.tap(away, away.admins[0], id, "Allow")
		tm.stillOpen(id, "one id on each platform")
		if tm.tap(away, away.admins[1], id, "Allow"); !tm.Peek(id).Allowed() {
			t.Error("two people on one platform did not meet the quorum")
		}
	})
}

func TestDiscordRolesGiveAndTakeAwayOurs(t *testing.T) {
	eachTeam(t, func(t *testing.T, tm team) {
		d := tm.home
		if d.Discord == nil {
			d = tm.away
		}
		leads, staff, lead, worker := d.Discord.NewRole(), d.Discord.NewRole(), d.NewPerson(), d.NewPerson()
		d.Discord.SetRoles(lead, staff, leads)
		d.Discord.SetRoles(worker, staff)
		tm.start(testenv.Env{"ELFBOT_CHATS": chat.Address(d.channel), "ELFBOT_DISCORD_ROLES": leads + "=admin," + staff + "=member"})

		id := tm.Open(testenv.Bash("make"))
		tm.tap(d, worker, id, "Allow")
		tm.stillOpen(id, "a mapped member's tap on a request that is not theirs")
		tm.tap(d, lead, id, "Always")
		if r := tm.Ask(testenv.Bash("make")); !r.Is(call.Allow, call.ByGrant) {
			t.Errorf("under a mapped admin's grant: %s", r)
		}
		open := tm.Open(from(worker, "make test"))
		d.Discord.Leave(lead)
		tm.tap(d, lead, open, "Allow")
		tm.stillOpen(open, "a tap by someone who left")
		tm.Open(testenv.Bash("make"))

		tm.SetRole(worker, "guest")
		if r := tm.Ask(from(worker, "make")); !r.Is(call.Deny, call.ByRole) {
			t.Errorf("a role set by an admin must outrank the mapping: %s", r)
		}
	})
}
