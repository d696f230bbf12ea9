package gate_test

import (
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/guardian"
)

func TestRacingRetriesAreOneRequest(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		for key, req := range map[string]call.Request{"asks": bash("make"), "passes": read, "blocked": bash("cat .env")} {
			ids := make([]string, 4)
			together(len(ids), func(i int) {
				d, _ := w.Try(req, key)
				ids[i] = d.ID
			})
			if story := w.Story(ids[0]); ids[0] != ids[1] || ids[1] != ids[2] || ids[2] != ids[3] || story == "" {
				t.Errorf("%s: got %v, logged as %q", key, ids, story)
			}
			expectError(t, key+" with another body", errorOf(w.Try(bash("ls"), key)), gate.ErrKeyReused)
		}
	})
}

func TestARetryCostsNoSecondReviewAndNoPlaceInTheLimit(t *testing.T) {
	run(t, options{Tune: guarded(guardian.Ask)}, func(t *testing.T, w *world) {
		w.Limits.CallsPerSecond = 1
		first := w.Retry(bash("make rate-high"), "k", "pending")
		for range 8 {
			if again := w.Retry(bash("make rate-high"), "k", "pending"); again.ID != first.ID {
				t.Fatalf("got %s for %s", again.ID, first.ID)
			}
		}
		w.Retry(read, "new", "deny rate_limit")
		if reviews := w.Guardian.Reviews.Load(); reviews != 1 {
			t.Errorf("%d reviews", reviews)
		}
	})
}

func TestARetryDoesNotReviveAnAllowThatNoLongerHolds(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*world) error
		want   string
	}{
		"nothing":          {func(*world) error { return nil }, "allow grant"},
		"a pause":          {func(w *world) error { return w.Admin.SetPaused(w.T.Context(), ada, true) }, "deny paused"},
		"its own pause":    {func(w *world) error { return w.Admin.SetAgentPaused(w.T.Context(), ada, "default", true) }, "deny paused"},
		"a demoted giver":  {func(w *world) error { return errorOf(w.Admin.SetRole(w.T.Context(), ada, bo, roles.Member)) }, "pending"},
		"a new deny rule":  {func(w *world) error { w.SetRules("rules: {deny: [Bash(make)]}"); return nil }, "deny rule"},
		"a revoked grant":  {revokeAll, "pending"},
		"a mode now tight": {func(w *world) error { return w.Admin.Start(w.T.Context(), w.Setup(settings.Changes{"mode": "plan"})) }, "deny mode"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, options{}, func(t *testing.T, w *world) {
				w.Check(w.Answer(w.Open(bash("make")), bo, call.AnswerAlways))
				first := w.Retry(bash("make"), "k", "allow grant")
				w.Check(c.change(w.Another()))
				w.Check(c.change(w))
				again := w.Retry(bash("make"), "k", c.want)
				if (again.ID == first.ID) != again.Allowed() || w.Story(again.ID) == "" || w.Retry(bash("make"), "k", c.want).ID != again.ID {
					t.Errorf("%s became %s, logged as %q", first.ID, again.ID, w.Story(again.ID))
				}
			})
		})
	}
}

func revokeAll(w *world) error {
	grants, err := w.DB.Grants(w.T.Context())
	for _, grant := range grants {
		w.Check(w.Admin.Revoke(w.T.Context(), ada, grant.ID))
	}
	return err
}

func TestAPersonsYesIsHeldBackDuringAPause(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		id := w.Retry(bash("make"), "k", "pending").ID
		w.Check(w.Answer(id, ada, call.AnswerAllow))
		w.Retry(bash("make"), "k", "allow human")
		w.Check(w.Another().Admin.SetPaused(t.Context(), ada, true))
		expectError(t, "waiting", errorOf(w.Gate.Wait(t.Context(), w.Caller, id, time.Second)), gate.ErrPaused)
		expectError(t, "withdrawing", errorOf(w.Gate.Withdraw(t.Context(), w.Caller, id)), gate.ErrPaused)
		w.Retry(bash("make"), "k", "deny paused")
	})
}

func TestAKeyLapsesAMinuteAfterItsDeadline(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		w.Stop()
		first := w.Retry(read, "k", "allow mode")
		pass(6*time.Minute - time.Second)
		early := w.Retry(read, "k", "allow mode")
		pass(time.Second)
		if late := w.Retry(read, "k", "allow mode"); early.ID != first.ID || late.ID == first.ID {
			t.Errorf("got %s, %s, %s", first.ID, early.ID, late.ID)
		}
	})
}
