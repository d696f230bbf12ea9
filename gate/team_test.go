package gate_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
	"github.com/elfbot/elfbot/testkit/testenv"
)

const (
	fin, fay = call.Person("telegram:7"), call.Person("telegram:8")
	finance  = "groups: {finance: [telegram:7, telegram:8, telegram:4]}\n"
)

var refund = testenv.Call("refund", "order", "A-17")

func makeMembers(w *world, people ...call.Person) {
	for _, who := range people {
		w.Must(w.Admin.SetRole(w.T.Context(), ada, who, roles.Member))
	}
}

func TestAGroupAnswersWithoutBeingAdmins(t *testing.T) {
	const rules = finance + "rules: {ask: [{rule: refund, approvers: Finance}, {rule: Bash(terraform apply *), approvers: finance}]}"
	run(t, options{Rules: rules, Agent: settings.Changes{"owner": string(member)}}, func(t *testing.T, w *world) {
		makeMembers(w, fin)
		id := w.Open(from(member, refund))
		if pinged := w.Chat.Shown(id)[0].Ping; !slices.Equal(pinged, []call.Person{fin}) {
			t.Errorf("it pings %v", pinged)
		}
		expectError(t, "the requester, who owns the agent", w.Answer(id, member, call.AnswerAllow), gate.ErrNotEntitled)
		expectError(t, "a guest in the group", w.Answer(id, guest, call.AnswerAllow), gate.ErrNotEntitled)
		w.Check(w.Answer(id, fin, call.AnswerAllow))
		w.Check(w.Answer(w.Open(refund), ada, call.AnswerAllow))
		w.Check(w.Answer(w.Open(from(member, refund)), member, call.AnswerDeny))
		w.Check(w.Answer(w.Open(bash("terraform apply")), fin, call.AnswerAllow))
		for _, other := range []string{"make", "terraform apply; make", "terraform apply $(make)"} {
			expectError(t, other, w.Answer(w.Open(bash(other)), fin, call.AnswerAllow), gate.ErrNotEntitled)
		}

		id = w.Open(refund)
		w.SetRules(strings.Replace(rules, "telegram:7, ", "", 1))
		expectError(t, "someone who has left the group", w.Answer(id, fin, call.AnswerAllow), gate.ErrNotEntitled)
	})
}

func TestAnAgentsGroupMustExistAndBindsItsGrants(t *testing.T) {
	run(t, options{Rules: finance}, func(t *testing.T, w *world) {
		makeMembers(w, fin)
		expectError(t, "a misspelt group", errorOf(w.Admin.AddAgent(t.Context(), ada, "shop", settings.Changes{"approvers": "finanse"})), gate.ErrInvalid)
		shop := w.AddAgent("shop", settings.Changes{"approvers": "finance"})
		id := shop.Open(from(member, refund))
		expectError(t, "the requester", w.Answer(id, member, call.AnswerAllow), gate.ErrNotEntitled)
		w.Check(w.Answer(id, fin, call.AnswerAlways))
		shop.Ask(from(member, refund), "allow grant")
		w.SetRules("groups: {finance: []}")
		shop.Open(from(member, refund))
	})
}

func TestWithoutSelfApprovalOnlyAnotherNamedPersonAllows(t *testing.T) {
	run(t, options{Agent: settings.Changes{"timeout": "1s", "keyboard": "true", "owner": string(bo)}}, func(t *testing.T, w *world) {
		makeMembers(w, fin)
		w.Must(w.Admin.SetRole(t.Context(), ada, "discord:9", roles.Admin))
		req := in("s", from(ada, refund))
		req.Keyboard = true
		w.Check(w.Answer(w.Open(req), ada, call.AnswerSession))
		w.Must(w.Admin.ChangeAgent(t.Context(), ada, "default", admin.AgentChange{Settings: settings.Changes{"self_approval": "false"}}))
		w.Ask(req, "deny undeliverable")

		w.Must(w.Admin.SetRole(t.Context(), ada, fay, roles.Admin))
		d := w.Ask(req, "pending")
		for _, who := range []call.Person{ada, bo, fin, call.AdminToken, call.AtConsole, "discord:9"} {
			expectError(t, string(who), w.Answer(d.ID, who, call.AnswerAllow), gate.ErrNotEntitled)
		}
		expectError(t, "always", w.Answer(d.ID, fay, call.AnswerAlways), gate.ErrNotOffered)
		w.Check(w.Answer(d.ID, fay, call.AnswerAllow))
		expectError(t, "a late yes", tap(w, lapse(w, req), fay, call.AnswerAllow), gate.ErrEnded)
		w.Check(w.Answer(w.Open(req), ada, call.AnswerDeny))
		if d.Keyboard {
			t.Error("the keyboard was offered")
		}
	})
}

func TestAnApprovalNamesEveryoneWhoGaveIt(t *testing.T) {
	run(t, options{Rules: finance + "rules: {ask: [{rule: refund, approvers: finance}, {rule: refund, quorum: 2}]}"}, func(t *testing.T, w *world) {
		makeMembers(w, fin, fay)
		id := w.Open(from(member, refund))
		w.Check(w.Answer(id, fay, call.AnswerAllow))
		pass(time.Second)
		w.Check(w.Answer(id, fin, call.AnswerAllow))
		d, found := w.Expect(id, "allow human"), w.Events(audit.Filter{Person: fay, Event: audit.PermissionGranted})
		if want := []call.Person{fay, fin}; !slices.Equal(d.Approvers, want) || len(found) != 1 || !slices.Equal(found[0].Approvers, want) {
			t.Errorf("the agent got %v, and a search by the first voter finds %+v", d.Approvers, found)
		}
	})
}

func TestAPromptOffersOnlyWhatSomeoneThereCanDo(t *testing.T) {
	run(t, options{Agent: settings.Changes{"chats": "telegram:-100,telegram:3"}, Rules: "rules: {ask: [{rule: refund, approvers: admins}]}"}, func(t *testing.T, w *world) {
		offers := func(req call.Request, chat string) (answers []call.Answer) {
			req.Chat = chat
			p := w.Chat.Shown(w.Open(in("s", from(member, req))))[0]
			return slices.DeleteFunc([]call.Answer{"allow", "deny", "always", "session"}, func(a call.Answer) bool { return !p.Offers(a) })
		}
		shared, own, notHers := offers(bash("make"), "telegram:-100"), offers(bash("make"), "telegram:3"), offers(refund, "telegram:3")
		if len(shared) != 4 || !slices.Equal(own, []call.Answer{"allow", "deny", "always"}) || !slices.Equal(notHers, []call.Answer{"deny"}) {
			t.Errorf("with the admins: %v; in her own chat: %v, and for the admins alone: %v", shared, own, notHers)
		}
	})
}

func guestsProposed(w *world) (open []store.Request) {
	pass(time.Second)
	w.Check(w.DB.Do(w.T.Context(), func(tx *store.Tx) { open = tx.OpenProposals(store.ProposeMember) }))
	return open
}

func TestARefusedGuestIsPutToTheAdminsOnce(t *testing.T) {
	run(t, options{Tune: func(c *gate.Config) { c.MaxPending = 1 }}, func(t *testing.T, w *world) {
		const stranger, removed, demoted, second = "telegram:20", "telegram:21", "telegram:22", "telegram:23"
		w.Chat.Leave(stranger)
		makeMembers(w, removed, demoted)
		w.Must(w.Admin.RemovePerson(t.Context(), ada, removed))
		w.Must(w.Admin.SetRole(t.Context(), ada, demoted, roles.Guest))
		refuse := func(people ...call.Person) []store.Request {
			for _, who := range people {
				w.Ask(from(who, refund), "deny role")
			}
			return guestsProposed(w)
		}
		if open := refuse(stranger, removed, demoted, "discord:24"); len(open) > 0 {
			t.Fatalf("proposed %s", open[0].Call.Requester)
		}
		open := refuse(guest, guest, second)
		if len(open) != 1 || open[0].Call.Requester != guest {
			t.Fatalf("proposed %+v", open)
		}
		w.Open(bash("make")) // the channel's one place is still free
		expectError(t, "a member", w.Answer(open[0].ID, member, call.AnswerAllow), gate.ErrNotEntitled)
		w.Check(w.Answer(open[0].ID, ada, call.AnswerDeny))

		if open = refuse(guest, second); len(open) != 1 || open[0].Call.Requester != second {
			t.Fatalf("after a no, proposed %+v", open)
		}
		w.Check(w.Answer(open[0].ID, bo, call.AnswerAllow))
		if roster := w.DB.Roster(); roster.RoleOf(second) != roles.Member || roster.RoleOf(guest) != roles.Guest {
			t.Errorf("the roles are %v", roster.People)
		}

		open = refuse("telegram:25")
		w.Must(w.Admin.SetRole(t.Context(), ada, "telegram:25", roles.Guest))
		expectError(t, "a yes after they were made a guest", w.Answer(open[0].ID, bo, call.AnswerAllow), gate.ErrEnded)
	})
}

func TestSomeoneWhoLeavesTheChatLosesTheirGrants(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		w.Chat.Leave(bo) // he answers on the page, and never was in the chat
		w.Check(w.Answer(w.Open(from(member, refund)), member, call.AnswerAlways))
		w.Check(w.Answer(w.Open(bash("make a")), ada, call.AnswerAlways))
		w.Check(w.Answer(w.Open(bash("make b")), bo, call.AnswerAlways))
		w.Ask(from(member, refund), "allow grant")
		w.Chat.Leave(member)
		w.Chat.Leave(ada)
		pass(gate.RoleMaxAge)
		w.Open(from(member, refund))
		pass(2 * time.Minute)
		if grants, _ := w.DB.Grants(t.Context()); len(grants) != 1 || grants[0].Giver != bo {
			t.Errorf("in force: %+v", grants)
		}
	})
}

func TestTheLastPlaceIsKeptOnlyIfAnotherHasAskedLately(t *testing.T) {
	for name, pair := range map[string]func(*world) (one, other func(string) string){
		"agents": func(w *world) (one, other func(string) string) {
			shop := w.AddAgent("shop", nil)
			return func(want string) string { return shop.Ask(refund, want).ID }, func(want string) string { return w.Ask(refund, want).ID }
		},
		"requesters": func(w *world) (one, other func(string) string) {
			return func(want string) string { return w.Ask(from(member, refund), want).ID }, func(want string) string { return w.Ask(from(ada, refund), want).ID }
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, options{Agent: settings.Changes{"timeout": "2h"}}, func(_ *testing.T, w *world) {
				one, other := pair(w)
				fill := func(n int) (last string) {
					for range n {
						last = one("pending")
					}
					return last
				}
				fifth := fill(5)
				other("deny capacity")
				w.Check(w.Answer(fifth, ada, call.AnswerDeny))
				one("deny capacity")
				w.Check(w.Answer(other("pending"), ada, call.AnswerDeny))
				skip(w, 2*time.Hour)
				fill(5)
			})
		})
	}
}

func TestAnAgentReportsOnceHowAnAllowedCallWent(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		report := func(by *world, id string) error {
			return w.Gate.ReportResult(t.Context(), by.Caller, id, call.Result{Text: "card declined; password=Zq8madeUpValue4Tests77xYz"})
		}
		id, denied := w.Open(refund), w.Open(bash("make"))
		expectError(t, "while it is open", report(w, id), gate.ErrConflict)
		w.Check(w.Answer(denied, ada, call.AnswerDeny))
		expectError(t, "a denied call", report(w, denied), gate.ErrConflict)
		w.Check(w.Answer(id, ada, call.AnswerAllow))
		expectError(t, "another agent", report(w.AddAgent("other", nil), id), gate.ErrNotFound)
		w.Check(report(w, id))
		expectError(t, "a second report", report(w, id), gate.ErrConflict)
		pass(time.Second)
		want := call.Result{Text: "card declined; password=[masked]"}
		if shown, logged := w.Chat.Shown(id)[0].Request.End.Result, w.Events(audit.Filter{Text: "declined"}); *shown != want || len(logged) != 1 || *logged[0].Result != want {
			t.Errorf("shown as %+v, and logged as %+v", shown, logged)
		}
	})
}
