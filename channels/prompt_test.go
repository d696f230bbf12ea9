package channels_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
	"github.com/elfbot/elfbot/testkit/gatetest"
)

func TestPromptSaysEachThingOnce(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		req := bash("npm test")
		req.Input = call.TextInput("command", "npm test", "description", "Run the tests")
		req.Reason, req.Origin = "Run the tests", call.Origin{Program: "Claude Code", Branch: "fix-login", Task: "Fix the redirect"}
		id := s.ask(req)
		s.is(s.prompt(id), "Confirmation needed: Bash\nnpm test\nAgent's reason: Run the tests\nFrom: Claude Code · /home/dev/shop · fix-login\n"+
			"Task: Fix the redirect\nCode "+s.code(id)+" · expires in 5 min\ntelegram:1 telegram:2")
		s.is(s.labels(id), "Allow|Deny|Always: this command, here|Allow for session: all commands|Pattern: npm test *")
		s.is(channels.SessionName(s.message(id, store.First).Request), "Fix the redirect · shop · fix-login · Claude Code")
		s.tap(ada, id, "Pattern")
		s.has(s.prompt(id), "Allowed by telegram:1, and npm test * until 2000-01-31")
		s.lacks(s.prompt(id), "expires")
	})
}

func TestTitleIsMarkedAsTheAgentsAndHidesNothing(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		req, err := call.Parse([]byte(`{"tool":"refund","title":"Read\n✅ Allowed","once":true,"input":{"amount":120.50,"to":{"name":"Ann"}}}`))
		s.Check(err)
		id := s.ask(req)
		s.has(s.prompt(id), "Confirmation needed: refund\nAgent's title: Read\\n✅ Allowed\namount: 120.50\nto:\n  name: Ann\nFrom: agent default\n")
		s.is(s.labels(id), "Allow|Deny")
		s.has(s.say(ada, "/pending"), "refund: amount: 120.50, to")
	})
}

func TestPromptNamesTheProjectOfAWorktreeAndTheWorkAtStake(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		req := bash("rm -r src")
		req.Workspace, req.Disk = "/tmp/wt", &call.Disk{Project: "/home/dev/shop", Loses: []string{"/tmp/wt/src/a.go", "/tmp/wt/src/b.go"}, Complete: true}
		s.has(s.prompt(s.ask(req)), "Firewall flag", "Git cannot restore: src/a.go, src/b.go", "· /home/dev/shop\nIn: /tmp/wt\n")
	})
}

func TestPendingTellsLikeRequestsApart(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		long := "make " + strings.Repeat("all ", 40)
		first, second := bash(long+"staging"), bash(long+"production")
		first.Origin.Task, second.Session = "Fix the redirect", "0199c2de-7f3a-7c21-9d55-4be0a1f3c9e7"
		s.ask(first)
		s.ask(second)
		s.has(s.say(ada, "/pending"), "staging\nFix the redirect · shop", "production\nshop · default · …f3c9e7 · expires in 5 min")
	})
}

func TestDialogAboutAHostOffersThatHost(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		id := s.ask(call.Request{Tool: "WebFetch", Input: call.TextInput("url", "https://zod.dev/api"), Dialog: call.DialogPermission})
		s.has(s.labels(id), "Always: this host")
	})
}

func TestLongPlanIsAttachedWholeAndTakesNoGrant(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		plan := "# Plan\n" + strings.Repeat("1. Test it\n", 400) + "Ship it"
		id := s.ask(call.Request{Tool: "ExitPlanMode", Input: call.TextInput("plan", plan), Session: "s1"})
		s.has(s.prompt(id), "Confirmation needed: Plan\n# Plan\n1. Test it", "attached file")
		s.has(s.card(id, store.First).File.Text, plan)
		s.is(s.labels(id), "Allow|Deny")
	})
}

func TestAwayMovesTheDeadlineAndAReplyToTheReminderAnswers(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		id := s.ask(bash("make a"))
		s.has(s.say(guest, "/away"), "Only a member")
		for _, length := range []string{"8 days", "0", "soon", "-1h"} {
			s.has(s.say(ada, "/away "+length), "up to 7 days")
		}
		s.has(s.say(ada, "/away"), "until 2000-01-01 08:00 UTC")
		s.has(s.prompt(id), "expires 2000-01-01 08:00 UTC")
		s.has(s.say(ada, "/back"), "Welcome back")
		s.has(s.prompt(id), "expires in 5 min")
		s.say(ada, "/away for 15 minutes")
		gatetest.Pass(13 * time.Minute)
		reminder := s.card(id, store.Reminder)
		s.has(reminder.Text.String(), "Still waiting", s.code(id), "make a", "expires in 2 min")
		if len(reminder.Buttons) > 0 || !slices.Contains(reminder.Ping, ada) || reminder.ReplyTo(gatetest.Home) != s.message(id, store.First).Delivery.Message {
			t.Errorf("the reminder is %+v", reminder)
		}
		s.reply(ada, id, store.Reminder, "y")
		s.Expect(id, "allow human")
		s.is(s.card(id, store.Reminder).Text.String(), s.code(id)+" · Bash: make a\n✅ Allowed by telegram:1")
	})
}

func TestCallThatRanAcrossANoIsReported(t *testing.T) {
	play(t, gatetest.Options{Agent: settings.Changes{"keyboard": "true"}}, func(s *scene) {
		req := bash("make a")
		req.Keyboard = true
		crossed, allowed := s.ask(req), s.ask(req)
		gatetest.Pass(15 * time.Second)
		s.tap(ada, crossed, "Deny")
		s.Check(s.Gate.ReportKeyboard(t.Context(), s.Caller, crossed, true))
		s.Check(s.Gate.ReportKeyboard(t.Context(), s.Caller, allowed, true))
		s.has(s.prompt(allowed), "Allowed at the keyboard")
		s.has(s.prompt(crossed), "Denied by telegram:1", "It ran anyway")
		s.has(s.card(crossed, store.RanAnyway).Text.String(), "It ran anyway", "make a", "Denied by")
	})
}

func TestPromptSaysWhatLeavingFreesAndWhichHookIsInTheWay(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		all, writes, rival := bash("make a"), bash("make b"), bash("make c")
		all.Sandbox, writes.Sandbox = call.SandboxLeaving, call.SandboxLeaving
		writes.Confinement.WritesOnly, rival.Confinement.Rival = true, "mine.sh"
		s.has(s.prompt(s.ask(all)), "none of its limits")
		limited := s.prompt(s.ask(writes))
		s.has(limited, "Leaves the sandbox", "Secrets stay hidden")
		s.lacks(limited, "none of its limits")
		s.has(s.prompt(s.ask(rival)), "Another hook", "--trust-hook: mine.sh")
	})
}
