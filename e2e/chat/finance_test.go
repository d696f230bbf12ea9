package chat_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func refundFor(requester call.Person) call.Request {
	return call.Request{Tool: "refund", Input: call.TextInput("order", "A-17"), Requester: requester}
}

// The walk-through of docs/teams.md.
func TestAGuestBecomesAMemberAndFinanceApprovesHerRefund(t *testing.T) {
	var financeOf sync.Map // by scene, since they play side by side
	play(t, setup{bothStores: true, before: func(s *scene) {
		finance := s.NewPerson()
		financeOf.Store(s, finance)
		s.Rename(finance, "=Fin <b>@everyone</b>")
		entry := string(finance)
		if s.Discord != nil {
			role := s.Discord.NewRole()
			s.Discord.SetRoles(finance, role)
			entry = "discord-role:" + role
		}
		s.server.WriteConfig("groups:\n  finance: [" + entry + "]\nrules:\n  ask:\n    - rule: refund\n      approvers: finance\n      self_approval: false\n")
	}}, func(s *scene) {
		kept, _ := financeOf.Load(s)
		finance, _ := kept.(call.Person)
		s.has(s.server.MustRun("config", "check"), "Nobody in finance has a role", "when "+string(s.admin)+" asks")
		s.told(s.Command(s.admin, s.room, "role", finance.ID(), "member"), finance.ID())
		clerk := s.NewPerson()
		s.Rename(clerk, "Cleo")
		s.decidedAtOnce(refundFor(clerk), call.Deny, call.ByRole)
		door := s.Message(s.T, "the guest", func(m stage.Message) bool { return slices.Contains(chat.Labels(m), "Make member") })
		s.told(s.Reply(s.admin, door, "yes"), "Only its buttons")
		s.Tap(s.admin, door, "Make member")
		s.has(s.Closed(s.T, door).Text, "Made a member")
		s.lacks(s.server.MustRun("config", "check"), "Nobody")

		a := s.ask(refundFor(clerk))
		if s.has(a.Text, "finance", "may only refuse", clerk.ID()); len(a.Pings) != 1 || slices.Contains(a.Pings, s.admin) {
			s.Errorf("it pings %v", a.Pings)
		}
		s.told(s.tap(clerk, a, "Allow"), "may not")
		s.tap(finance, a, "Allow")
		if r := s.ends(a, call.Allow, call.ByHuman); !slices.Equal(r.Approvers, []call.Person{finance}) {
			s.Errorf("got %s", r)
		}
		s.server.Do(http.MethodPost, "/v1/requests/"+a.id+"/result", s.server.AgentToken, `{"ok": true, "text": "refund re_1 sent"}`)
		done := s.Message(s.T, "the result", func(m stage.Message) bool { return m.ID == a.ID && strings.Contains(m.Text, "it worked") })
		if s.has(done.Text, "re_1"); s.Telegram != nil {
			s.has(done.Text, "Cleo ("+string(clerk)+")", "=Fin <b>@everyone</b> ("+string(finance)+")")
		}
		s.has(s.server.MustRun("audit", "--request", a.id, "--format", "csv"), string(clerk)+` ""Cleo""`, string(finance)+` ""=Fin <b>`)
	})
}

func TestSomeoneWhoLeavesLosesTheirAlways(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		leaver := s.person("member")
		a := s.ask(refundFor(leaver))
		s.tap(leaver, a, "Always")
		s.allowed(a)
		s.told(s.say(leaver, s.room, "no wait, wrong order"), "/revoke ")
		s.decidedAtOnce(refundFor(leaver), call.Allow, call.ByGrant)
		s.Leave(leaver)
		testenv.Eventually(s.T, "the grant to end", func() bool { return s.server.Ask(refundFor(leaver)).Pending() })
		s.has(s.server.Run("doctor").Stdout, string(leaver)+") is in none of the chats")
	})
}
