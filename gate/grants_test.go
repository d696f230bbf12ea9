package gate_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestEachGrantLastsItsTime(t *testing.T) {
	const day = 24 * time.Hour
	for name, c := range map[string]struct {
		kind        call.Answer
		asked, life time.Duration
	}{
		"always":               {call.AnswerAlways, 0, 30 * day},
		"always, for a time":   {call.AnswerAlways, time.Hour, time.Hour},
		"always, for too long": {call.AnswerAlways, 900 * day, 365 * day},
		"a pattern":            {call.AnswerPattern, 0, 30 * day},
		"a session":            {call.AnswerSession, day, 12 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, options{}, func(t *testing.T, w *world) {
				w.Stop()
				req := in("s", bash("pytest -x"))
				w.Must(w.Gate.Answer(t.Context(), gate.Answer{Request: w.Open(req), From: ada, Kind: c.kind, For: c.asked}))
				pass(c.life - time.Second)
				w.Ask(req, "allow grant")
				pass(time.Second)
				w.Open(req)
			})
		})
	}
}

func TestOnlyAGrantGivenForLeavingCoversLeaving(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		inside := in("s", bash("touch marker"))
		leaving := inside
		leaving.Sandbox, leaving.Disk = call.SandboxLeaving, &call.Disk{RunsChecked: true}
		for _, kind := range []call.Answer{call.AnswerAlways, call.AnswerPattern, call.AnswerSession} {
			w.Check(revokeAll(w))
			w.Check(w.Answer(w.Open(inside), ada, kind))
			w.Ask(inside, "allow grant")
			w.Check(w.Answer(w.Open(leaving), ada, call.AnswerDeny))
		}
		expectError(t, "a session grant for leaving", w.Answer(w.Open(leaving), ada, call.AnswerSession), gate.ErrNotOffered)
		w.Check(w.Answer(w.Open(leaving), ada, call.AnswerAlways))
		w.Ask(leaving, "allow grant")

		leaving.Disk = &call.Disk{RunsChecked: true, Runs: []string{"bin/touch"}}
		id := w.Open(leaving)
		if err := w.Answer(id, ada, call.AnswerAlways); !errors.Is(err, gate.ErrNotOffered) || !strings.Contains(err.Error(), "bin/touch") {
			t.Errorf("always for the project's code: %v", err)
		}
		if r, err := w.DB.Request(t.Context(), id); err != nil || r.Terms.Exact != "" {
			t.Errorf("it would take a late yes: %v", err)
		}
	})
}

func TestEndingASessionEndsItsGrantsAndRequestsButNoPattern(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		const session = "ghp_Zq8madeUpValue4Tests77xYz0123456789a" // it is stored masked, and must still be found
		write := in(session, testenv.Call("Write", "path", "a"))
		w.Check(w.Answer(w.Open(write), ada, call.AnswerSession))
		w.Check(w.Answer(w.Open(in(session, bash("pytest a.py"))), ada, call.AnswerPattern))
		own, other := w.Open(in(session, bash("make"))), w.Open(in("other", bash("make")))
		expectError(t, "no name", w.Gate.EndSession(t.Context(), w.Caller, " "), gate.ErrInvalid)
		w.Check(w.Gate.EndSession(t.Context(), w.Caller, session))
		w.Expect(own, "deny cancelled")
		w.Expect(other, "pending")
		w.Open(write)
		w.Ask(in("later", bash("pytest b.py")), "allow grant")
		elsewhere := bash("pytest b.py")
		elsewhere.Workspace = "/home/dev/other"
		w.Open(elsewhere)
	})
}

func TestAGrantCountsOnlyWhileItsGiverCouldAnswer(t *testing.T) {
	run(t, options{Agent: settings.Changes{"approvers": "members"}}, func(t *testing.T, w *world) {
		w.Check(w.Answer(w.Open(bash("make")), member, call.AnswerAlways))
		if d := w.Ask(bash("make"), "allow grant"); d.Approver != member {
			t.Errorf("the approver is %s", d.Approver)
		}
		w.Check(w.Admin.Start(t.Context(), w.Setup(settings.Changes{"approvers": "admins"})))
		w.Open(bash("make"))
	})
}

func TestRetentionDropsOldRowsAndTheChainStillVerifies(t *testing.T) {
	run(t, options{Tune: func(c *gate.Config) { c.AuditRetention = 20 * time.Second }}, func(t *testing.T, w *world) {
		old := w.Ask(read, "allow mode").ID
		pass(30 * time.Second)
		recent := w.Ask(read, "allow mode").ID
		pass(11 * time.Second)
		if report, err := w.DB.Verify(t.Context(), audit.Head{}); w.Story(old) != "" || w.Story(recent) == "" || !report.Intact {
			t.Errorf("old: %q, recent: %q; %+v, %v", w.Story(old), w.Story(recent), report, err)
		}
	})
}

func TestOnceRulesOutEveryGrant(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		refund := in("s", testenv.Call("refund", "amount", "5"))
		w.Check(w.Answer(w.Open(refund), ada, call.AnswerSession))
		refund.Once = true
		id := w.Open(refund)
		for _, kind := range []call.Answer{call.AnswerAlways, call.AnswerSession} {
			expectError(t, string(kind), w.Answer(id, ada, kind), gate.ErrNotOffered)
		}
	})
}
