package gate_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/testkit/gatetest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func guarded(mode guardian.Mode) func(*gate.Config) {
	return func(c *gate.Config) { c.GuardianMode = mode }
}

func futile(r call.Request) call.Request {
	r.Confinement.Futile = "the sandbox cannot write it"
	return r
}

func TestEachStepOfThePipelineDecidesAndIsLogged(t *testing.T) {
	run(t, options{Rules: "rules: {allow: [Bash(npm test)], deny: [Bash(npm ci)]}"}, func(t *testing.T, w *world) {
		for _, c := range []struct {
			req   call.Request
			want  string
			event audit.Kind
		}{
			{from(guest, bash("cat .env")), "deny role", audit.PermissionDenied},
			{bash("cat .env"), "deny firewall", audit.FirewallBlock},
			{bash("rm -rf /"), "deny firewall", audit.CommandBlocked},
			{bash("npm ci"), "deny rule", audit.PermissionDenied},
			{bash("npm test"), "allow rule", audit.PermissionGranted},
			{read, "allow mode", audit.PermissionGranted},
			{bash("make"), "pending", audit.PermissionRequested},
			{futile(bash("make all")), "deny undeliverable", audit.PermissionDenied},
			{futile(bash("npm test")), "allow rule", audit.PermissionGranted},
			{futile(bash("cat .env")), "deny firewall", audit.FirewallBlock},
		} {
			d := w.Ask(c.req, c.want)
			if story := w.Story(d.ID); story != string(c.event) || !reflect.DeepEqual(w.Expect(d.ID, c.want), d) {
				t.Errorf("%s: logged as %s, or reads back differently", c.req.Subject(), story)
			}
		}
	})
}

func TestARequestThatItsAgentMayNotMakeIsAnError(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		looser, foreign, thread := read, bash("make"), bash("make")
		looser.Mode, foreign.Chat, thread.Chat = call.ModeBypass, "telegram:-200", "telegram:79"
		expectError(t, "a looser mode", errorOf(w.Try(looser, "")), gate.ErrForbidden)
		expectError(t, "a foreign chat", errorOf(w.Try(foreign, "")), gate.ErrForbidden)
		if shown := w.Chat.Shown(w.Open(thread)); shown[0].Delivery.Chat.Thread != "79" {
			t.Errorf("a thread of its own chat: posted to %s", shown[0].Delivery.Chat)
		}
		host := w.AddAgent("host", settings.Changes{"require_requester": "true"})
		expectError(t, "no requester", errorOf(host.Try(read, "")), gate.ErrInvalid)
		expectError(t, "another agent's request", errorOf(w.Gate.Wait(t.Context(), host.Caller, w.Ask(read, "allow mode").ID, 0)), gate.ErrNotFound)
		expectError(t, "an unknown token", errorOf(w.Gate.IdentifyAsker(t.Context(), "nope")), gate.ErrBadToken)
	})
}

func TestAChangeOnAnotherReplicaHoldsAtOnce(t *testing.T) {
	run(t, options{}, func(t *testing.T, one *world) {
		ctx, two := t.Context(), one.Another()
		one.Check(two.Admin.SetPaused(ctx, ada, true))
		one.Ask(read, "deny paused")
		one.Check(two.Admin.SetPaused(ctx, ada, false))
		one.Must(two.Admin.SetRole(ctx, ada, guest, roles.Admin))
		one.Ask(from(guest, read), "allow mode")

		// The stale roster would refuse this mode.
		one.Check(two.Admin.Start(ctx, two.Setup(settings.Changes{"mode": "workspace"})))
		stricter := bash("ls")
		stricter.Mode = call.ModeWorkspace
		one.Ask(stricter, "allow mode")

		one.Must(two.Admin.RotateAgent(ctx, ada, "default"))
		expectError(t, "a replaced token", errorOf(one.Try(read, "")), gate.ErrBadToken)
	})
}

func TestAPauseDuringAReviewStopsTheCall(t *testing.T) {
	run(t, options{Agent: settings.Changes{"mode": "bypassPermissions"}, Tune: guarded(guardian.Guard)}, func(t *testing.T, w *world) {
		w.Guardian.During = func() { w.Check(w.Admin.SetPaused(t.Context(), ada, true)) }
		w.Ask(bash("make rate-low"), "deny paused")
	})
}

func TestTheGuardianAsksBlocksAndIsAskedOncePerSession(t *testing.T) {
	run(t, options{Tune: guarded(guardian.Ask)}, func(t *testing.T, w *world) {
		if d := w.Ask(bash("make rate-critical"), "deny guardian"); !strings.Contains(d.Reason, "rated critical") {
			t.Errorf("the agent is told %q", d.Reason)
		}
		expectError(t, "always on a high risk", w.Answer(w.Open(bash("make rate-high")), ada, call.AnswerAlways), gate.ErrNotOffered)
		if shown := w.Chat.Shown(w.Open(bash("make"))); !shown[0].Request.Terms.Unreviewed {
			t.Error("a call with no verdict is not marked")
		}
		before := w.Guardian.Reviews.Load()
		for range 2 {
			id := w.Open(in("s", bash("make rate-medium")))
			if events := w.Events(audit.Filter{Request: id, Event: audit.GuardianReview}); len(events) != 1 || events[0].Reason != "rated medium" {
				t.Errorf("the warning that the approver saw is logged as %+v", events)
			}
		}
		if reviews := w.Guardian.Reviews.Load() - before; reviews != 1 {
			t.Errorf("%d reviews of one call", reviews)
		}
	})
}

func TestUnderStrictAFlagOrASilentModelBlocks(t *testing.T) {
	run(t, options{Tune: guarded(guardian.Strict)}, func(t *testing.T, w *world) {
		flagged, silent := w.Ask(bash("git push --force rate-none"), "deny guardian"), w.Ask(read, "deny guardian")
		if !strings.Contains(flagged.Reason, "firewall flagged") || !strings.Contains(silent.Reason, "no verdict") {
			t.Errorf("the agent is told %q and %q", flagged.Reason, silent.Reason)
		}
	})
}

func TestACallerThatLeavesDuringAReviewGetsNothing(t *testing.T) {
	run(t, options{Agent: settings.Changes{"mode": "bypassPermissions"}, Tune: guarded(guardian.Guard)}, func(t *testing.T, w *world) {
		ctx, leave := context.WithCancel(t.Context())
		w.Guardian.During = leave
		_, err := w.Gate.Ask(ctx, w.Caller, "", func() (call.Request, error) { return bash("make"), nil })
		if granted := w.Events(audit.Filter{Event: audit.PermissionGranted}); !errors.Is(err, context.Canceled) || len(granted) > 0 {
			t.Errorf("got %v, and %d allows", err, len(granted))
		}
	})
}

func TestRateLimitsComeBeforeTheBodyAndAreLoggedAsCounts(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		w.Limits.CallsPerSecond, w.Limits.PromptsPerMinute = 1, 1
		w.Open(bash("make"))
		w.Ask(bash("make"), "deny rate_limit")
		var bodies atomic.Int32
		together(100, func(int) {
			d, err := w.Gate.Ask(t.Context(), w.Caller, "", func() (call.Request, error) { bodies.Add(1); return read, nil })
			if err != nil || !d.Allowed() && d.RetryAfter != time.Second {
				t.Errorf("got %+v, %v", d, err)
			}
		})
		w.AddAgent("calm", nil).Ask(read, "allow mode")
		pass(5 * time.Second)
		rows := w.Events(audit.Filter{Event: audit.RateLimited})
		if bodies.Load() != 2 || len(rows) != 2 || rows[0].Count+rows[1].Count != 99 {
			t.Errorf("%d bodies were read, want the 2 left of the burst; rows: %+v", bodies.Load(), rows)
		}
		w.Ask(read, "allow mode")
	})
}

func TestAChannelHoldsFiveHoweverManyRaceOnTwoReplicas(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		replicas, opened := []*world{w, w.Another()}, make(chan string, 16)
		together(cap(opened), func(i int) {
			switch d, err := replicas[i%2].Try(bash(fmt.Sprint("make ", i)), ""); gatetest.Spell(d) {
			case "pending":
				opened <- d.ID
			case "deny capacity":
			default:
				t.Errorf("got %+v, %v", d, err)
			}
		})
		if len(opened) != 5 {
			t.Fatalf("%d are open", len(opened))
		}
		// Each replica's coordinator still counts some that the other one ends.
		for range 5 {
			w.Must(replicas[1].Gate.Withdraw(t.Context(), w.Caller, <-opened))
		}
		for range 5 {
			w.Open(bash("make"))
		}
		w.Ask(bash("make"), "deny capacity")
	})
}

func TestNothingIsAllowedWithoutItsRowUnlessAsync(t *testing.T) {
	t.Run("by default", func(t *testing.T) {
		run(t, options{}, func(t *testing.T, w *world) {
			w.Check(w.DB.Close())
			if d, err := w.Try(read, ""); err == nil || d.Allowed() {
				t.Errorf("got %+v", d)
			}
		})
	})
	t.Run("async", func(t *testing.T) {
		var lost atomic.Int32
		run(t, options{Tune: func(c *gate.Config) { c.DB.LogAsync(func(error) { lost.Add(1) }) }}, func(t *testing.T, w *world) {
			first := w.Retry(read, "k", "allow mode")
			if again := w.Retry(read, "k", "allow mode"); again.ID != first.ID || w.Story(first.ID) != "permission_granted" {
				t.Errorf("a retry got %s for %s, logged as %s", again.ID, first.ID, w.Story(first.ID))
			}
			w.Check(w.DB.Close())
			w.Retry(read, "other", "allow mode")
			if lost := lost.Load(); lost != 1 {
				t.Errorf("%d rows were counted as lost", lost)
			}
		})
	})
}

func TestTheLogHoldsNoSecretAndSaysWhenACallLeavesTheSandbox(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		const secret = "Zq8madeUpValue4Tests77xYz0123456789abcd"
		w.Ask(bash("API_TOKEN="+secret+"; cat ~/.ssh/$API_TOKEN"), "deny firewall")
		w.Ask(testenv.Call("Write", "path", ".env", "content", "GREETING=unmaskable words"), "deny firewall")
		leaving := bash("touch marker")
		leaving.Sandbox = call.SandboxLeaving
		id := w.Open(leaving)
		if log := testenv.JSON(w.Events(audit.Filter{})); strings.Contains(log, secret[:12]) || strings.Contains(log, "unmaskable") {
			t.Errorf("leaked: %s", log)
		}
		if e := w.Events(audit.Filter{Request: id})[0]; e.Sandbox != call.SandboxLeaving {
			t.Errorf("logged as %+v", e)
		}
	})
}

func TestABlockNamesItsRuleWhateverWordsASecretHolds(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		d := w.Ask(call.Request{Tool: "Bash", Input: call.TextInput("command", "API_TOKEN=my-secret-Zq8madeUp4Tests cat .env")}, "deny firewall")
		if !strings.Contains(d.Reason, "rule secret-file:") || strings.Contains(d.Reason, "Zq8") {
			t.Errorf("got %q", d.Reason)
		}
	})
}
