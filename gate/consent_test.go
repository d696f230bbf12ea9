package gate_test

import (
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestATapMeetsTheRulesInForce(t *testing.T) {
	run(t, options{Rules: "firewall: {except: [server.pem]}"}, func(t *testing.T, w *world) {
		denied, two, path := w.Open(bash("make a")), w.Retry(bash("make b"), "k", "pending").ID, w.Open(bash("sed -i 1d customers/a"))
		flagged, other := w.Open(bash("make < server.pem")), w.Open(bash("make c"))
		w.SetRules("rules: {deny: [Bash(make a)], ask: [{rule: Bash(make b), quorum: 2}]}\nfirewall: {deny: [customers/**]}")
		for id, want := range map[string]string{denied: "deny rule", path: "deny firewall", flagged: "deny cancelled"} {
			expectError(t, want, w.Answer(id, ada, call.AnswerAllow), gate.ErrEnded)
			w.Expect(id, want)
		}
		expectError(t, "always, under the new quorum", w.Answer(two, ada, call.AnswerAlways), gate.ErrNotOffered)
		w.Check(w.Answer(two, ada, call.AnswerAllow))
		w.Retry(bash("make b"), "k", "pending")
		w.Check(w.Answer(two, bo, call.AnswerAllow))
		w.Retry(bash("make b"), "k", "allow human")
		w.Check(w.Answer(other, ada, call.AnswerAllow))
		w.Expect(other, "allow human")
	})
}

func TestAnEarlierYesIsNotReleasedOnceItNoLongerHolds(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*world)
		retry  string
	}{
		"a deny rule": {func(w *world) { w.SetRules("rules: {deny: [Bash(make)]}") }, "deny rule"},
		"a quorum":    {func(w *world) { w.SetRules("rules: {ask: [{rule: Bash(make), quorum: 2}]}") }, "pending"},
		"its agent's quorum": {func(w *world) {
			w.Check(w.Admin.Start(w.T.Context(), w.Setup(settings.Changes{"quorum": "2"})))
		}, "pending"},
		"a demotion": {func(w *world) { w.Must(w.Admin.SetRole(w.T.Context(), ada, bo, roles.Member)) }, "pending"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, options{}, func(t *testing.T, w *world) {
				id := w.Retry(bash("make"), "k", "pending").ID
				w.Check(w.Answer(id, bo, call.AnswerAllow))
				w.SetRules("rules: {deny: [WebSearch]}")
				w.Expect(id, "allow human")
				c.change(w)
				expectError(t, "reading it", errorOf(w.Gate.Wait(t.Context(), w.Caller, id, 0)), gate.ErrVoid)
				if again := w.Retry(bash("make"), "k", c.retry); again.ID == id {
					t.Error("the retry was not judged as a new call")
				}
			})
		})
	}
}

func TestACallThatHoldsASecretIsAskedAgainAfterTheRulesTighten(t *testing.T) {
	run(t, options{}, func(_ *testing.T, w *world) {
		req := testenv.Call("login", "password", "Zq8madeUpValue4Tests77xYz")
		first, second := w.Open(req), w.Open(req)
		w.SetRules("rules: {allow: [Bash(make)]}")
		w.Check(w.Answer(first, ada, call.AnswerAllow))
		w.SetRules(`rules: {deny: [{rule: login, when: 'input.password startsWith "Zq8"'}]}`)
		w.Check(w.Gate.RulesChanged(w.T.Context()))
		w.Expect(second, "deny cancelled")
	})
}

func TestARuleThatComesDuringAReviewCounts(t *testing.T) {
	run(t, options{Agent: settings.Changes{"mode": "riskyOnly"}, Tune: guarded(guardian.Guard)}, func(_ *testing.T, w *world) {
		w.Guardian.During = func() { w.SetRules("rules: {deny: [Bash(make *)]}") }
		w.Ask(bash("make rate-low"), "deny rule")
	})
}

func TestANoOutranksEveryLateYesToItsCall(t *testing.T) {
	req := in("s", bash("make"))
	once := in("other", bash("make"))
	once.Once = true
	for name, history := range map[string]func(w *world, first string){
		"a no on a second lapsed prompt": func(w *world, first string) {
			second := lapse(w, req)
			w.Check(tap(w, first, ada, call.AnswerAllow))
			w.Check(tap(w, second, bo, call.AnswerDeny))
		},
		"a no that was heard first": func(w *world, first string) {
			_ = tap(w, first, bo, call.AnswerDeny)
			expectError(w.T, "the yes", tap(w, first, ada, call.AnswerAllow), gate.ErrEnded)
		},
		"a no to a later prompt, before the yes": func(w *world, first string) {
			w.Check(w.Answer(w.Open(req), bo, call.AnswerDeny))
			expectError(w.T, "the yes", tap(w, first, ada, call.AnswerAllow), gate.ErrEnded)
		},
		"a no in another session, to a prompt that takes no late yes": func(w *world, first string) {
			w.Check(tap(w, first, ada, call.AnswerAllow))
			w.Check(w.Answer(w.Open(once), bo, call.AnswerDeny))
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, brief, func(_ *testing.T, w *world) {
				history(w, lapse(w, req))
				w.Check(tap(w, lapse(w, req), ada, call.AnswerAllow)) // a prompt that comes after the no is a new question
				w.Ask(req, "allow grant")
			})
		})
	}
}

func TestAReportFromTheKeyboardVoidsALateYes(t *testing.T) {
	run(t, options{Agent: settings.Changes{"timeout": "1s", "keyboard": "true"}}, func(_ *testing.T, w *world) {
		req := in("s", bash("make"))
		req.Keyboard = true
		id := lapse(w, req)
		for _, ran := range []bool{true, false} {
			w.Check(tap(w, id, ada, call.AnswerAllow))
			w.Check(w.Gate.ReportKeyboard(w.T.Context(), w.Caller, id, ran))
			id = lapse(w, req)
		}
	})
}

func TestALateYesWaitsForWhatWasTypedDuringARestart(t *testing.T) {
	run(t, brief, func(_ *testing.T, w *world) {
		id := lapse(w, bash("make"))
		w.Check(tap(w, id, ada, call.AnswerAllow))
		w.Behind.Store(true)
		time.AfterFunc(time.Second, func() {
			_ = tap(w, id, bo, call.AnswerDeny)
			w.Behind.Store(false)
		})
		w.Open(bash("make"))
	})
}

func TestARetryGetsItsLateYesBackAndNoOtherCallDoes(t *testing.T) {
	run(t, brief, func(t *testing.T, w *world) {
		id := lapse(w, bash("git push --force"))
		w.Check(tap(w, id, ada, call.AnswerAllow))
		used := w.Retry(bash("git push --force"), "k", "allow grant")
		ending := w.Events(audit.Filter{Request: used.ID})[0]
		if again := w.Retry(bash("git push --force"), "k", "allow grant"); again.ID != used.ID || len(ending.GivenOn) != 1 || ending.GivenOn[0] != id {
			t.Errorf("%s was retried as %s, and rests on %v", used.ID, again.ID, ending.GivenOn)
		}
		pass(time.Millisecond)
		expectError(t, "taking it back", tap(w, id, ada, call.AnswerDeny), gate.ErrEnded)
		w.Retry(bash("git push --force"), "k", "pending")
	})
}

func TestANoEndsAnAlwaysForTheSameCall(t *testing.T) {
	run(t, options{}, func(_ *testing.T, w *world) {
		first, second := w.Open(bash("make")), w.Open(bash("make"))
		w.Check(w.Answer(first, ada, call.AnswerAlways))
		w.Check(w.Answer(second, bo, call.AnswerDeny))
		w.Open(bash("make"))
	})
}

func TestTheAgentGetsItsOwnOptionAndTheWordsBesideIt(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		const own = "Use --password Zq8madeUpValue4Tests77xYz"
		id := w.Open(call.Question{Question: "Which?", Options: []string{"Skip", own}}.Request())
		w.Must(w.Gate.Answer(t.Context(), gate.Answer{Request: id, From: ada, Kind: call.AnswerAllow, Options: []int{2}, Reason: "on staging"}))
		d, ending := w.Expect(id, "allow human"), w.Events(audit.Filter{Request: id})[1]
		if d.Answer != own || d.Reason != "on staging" || ending.Reason != "Use --password [masked]\non staging" {
			t.Errorf("the agent got %q and %q, and the log has %q", d.Answer, d.Reason, ending.Reason)
		}
	})
}

func TestNothingFromBeforeARestoreCanAllow(t *testing.T) {
	run(t, brief, func(t *testing.T, w *world) {
		lapsed := lapse(w, bash("make a"))
		w.Check(w.Answer(w.Open(bash("make b")), ada, call.AnswerAlways))
		open := w.Open(bash("make c"))
		w.Must(w.Admin.AfterRestore(t.Context(), call.AdminToken))
		w.Expect(open, "deny cancelled")
		expectError(t, "a late yes", tap(w, lapsed, ada, call.AnswerAllow), gate.ErrEnded)
		w.Open(bash("make b"))
	})
}
