package gate_test

import (
	"strings"
	"sync/atomic"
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

func TestAnswersWithdrawalsAndTheDeadlineRaceToOneDecision(t *testing.T) {
	run(t, options{Agent: settings.Changes{"timeout": "1s"}}, func(t *testing.T, w *world) {
		replicas := []*world{w, w.Another()}
		for _, delay := range []time.Duration{0, 0, 0, time.Second - time.Microsecond, time.Second, time.Second} {
			id := w.Open(bash("make"))
			var won atomic.Int32
			together(6, func(i int) {
				time.Sleep(delay)
				if r := replicas[i%2]; i < 2 {
					_, _ = r.Gate.Withdraw(t.Context(), r.Caller, id)
				} else if r.Answer(id, ada, []call.Answer{call.AnswerAllow, call.AnswerDeny}[i/4]) == nil {
					won.Add(1)
				}
			})
			var endings []audit.Event
			for _, e := range w.Events(audit.Filter{Request: id}) {
				if e.Decision != "" {
					endings = append(endings, e)
				}
			}
			if len(endings) != 1 || (won.Load() == 1) != (endings[0].By == call.ByHuman) || won.Load() > 1 || (delay == time.Second) != (endings[0].By == call.ByTimeout) {
				t.Fatalf("after %s, %d answers won, and the log has %+v", delay, won.Load(), endings)
			}
			w.Expect(id, gatetest.Spell(endings[0].AsDecision()))
		}
	})
}

func TestSilenceDeniesAndALateAnswerChangesNothing(t *testing.T) {
	run(t, options{Agent: settings.Changes{"timeout": "30s"}}, func(t *testing.T, w *world) {
		req := bash("make")
		req.Timeout = 3600 // it can only shorten
		unwatched, watched, started := w.Open(req), w.Open(req), time.Now()
		d, err := w.Gate.Wait(t.Context(), w.Caller, watched, time.Minute)
		if gatetest.Spell(d) != "deny timeout" || time.Since(started) != 30*time.Second {
			t.Errorf("after %s: %+v, %v", time.Since(started), d, err)
		}
		expectError(t, "a late answer", w.Answer(watched, ada, call.AnswerAllow), gate.ErrEnded)
		pass(time.Second)
		if story := w.Story(unwatched); story != "permission_requested permission_timeout" || w.Chat.Shown(unwatched)[0].Request.Open() {
			t.Errorf("the request that nobody waited on: %s", story)
		}
	})
}

func TestAWaitEndsWithAnAnswerOnAnyReplicaOrWithADrain(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		wait := func(id string, meanwhile func()) (string, time.Duration) {
			started := time.Now()
			time.AfterFunc(3200*time.Millisecond, meanwhile)
			d, _ := w.Gate.Wait(t.Context(), w.Caller, id, 10*time.Second)
			return gatetest.Spell(d), time.Since(started) - 3200*time.Millisecond
		}
		for replica, most := range map[*world]time.Duration{w: 0, w.Another(): time.Second} {
			id := w.Open(bash("make"))
			if got, late := wait(id, func() { _ = replica.Answer(id, ada, call.AnswerAllow) }); got != "allow human" || late > most {
				t.Errorf("got %s, %s after the answer", got, late)
			}
		}
		id := w.Open(bash("make"))
		if got, late := wait(id, func() {}); got != "pending" || late != 6800*time.Millisecond {
			t.Errorf("with no answer: %s after %s", got, late)
		}
		if got, late := wait(id, w.Gate.Drain); got != "pending" || late != 0 {
			t.Errorf("on draining: %s after %s", got, late)
		}
		<-w.Gate.Draining()
	})
}

func TestOnlyTheEntitledAnswerAndOnlyWithWhatWasOffered(t *testing.T) {
	run(t, options{Rules: "rules: {ask: [Bash(npm ci)]}"}, func(t *testing.T, w *world) {
		own := w.Open(from(member, in("s", bash("make"))))
		expectError(t, "a guest", w.Answer(own, guest, call.AnswerDeny), gate.ErrNotEntitled)
		expectError(t, "a member, for a session", w.Answer(own, member, call.AnswerSession), gate.ErrNotEntitled)
		expectError(t, "no request", w.Answer("a\x00", ada, call.AnswerAllow), gate.ErrNotFound)
		w.Check(w.Answer(own, member, call.AnswerAllow))
		if story := w.Story(own); story != "permission_requested answer_refused answer_refused permission_granted" {
			t.Errorf("logged as %s", story)
		}
		for cause, c := range map[string]struct {
			req  call.Request
			kind call.Answer
		}{
			"flagged":        {bash("git push --force"), call.AnswerAlways},
			"ask rule":       {bash("npm ci"), call.AnswerAlways},
			"no session":     {bash("make"), call.AnswerSession},
			"holds a secret": {bash("make API_TOKEN=Zq8madeUpValue4Tests77xYz"), call.AnswerAlways},
			"no narrow":      {testenv.Call("mcp__db__query"), call.AnswerPattern},
		} {
			id := w.Open(c.req)
			if err := w.Answer(id, ada, c.kind); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s: got %v", cause, err)
			}
			expectError(t, "another member", w.Answer(id, member, call.AnswerAllow), gate.ErrNotEntitled)
			w.Expect(id, "pending")
		}
	})
}

func TestTheAgentGetsAReasonAsTypedThoughTheRecordIsMasked(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		typed := "Use API_KEY=dummy123abcXYZ " + strings.Repeat("and more ", 400) + "please"
		id := w.Open(bash("make"))
		deny := gate.Answer{Request: id, From: ada, Kind: call.AnswerDeny, Reason: strings.Repeat(typed, 20)}
		expectError(t, "a reason past the limit", errorOf(w.Gate.Answer(t.Context(), deny)), gate.ErrInvalid)
		deny.Reason = typed
		w.Must(w.Gate.Answer(t.Context(), deny))
		if got := w.Another().Expect(id, "deny human").Reason; got != typed {
			t.Errorf("the agent is told %.60q", got)
		}
		stored, _ := w.DB.Request(t.Context(), id)
		if record := testenv.JSON(stored) + testenv.JSON(w.Events(audit.Filter{})) + string(stored.End.Sealed); strings.Contains(record, "dummy123") {
			t.Error("the record holds the secret")
		}
		token, _ := w.Admin.RotateAgent(t.Context(), ada, "default")
		if got := w.As(token).Expect(id, "deny human").Reason; !strings.HasPrefix(got, "Use API_KEY=[masked]") {
			t.Errorf("a later token is told %.60q", got)
		}
	})
}

func TestAQuorumCountsOnlyOthersWhoAreStillEntitled(t *testing.T) {
	run(t, options{Agent: settings.Changes{"quorum": "2", "approvers": "members"}}, func(t *testing.T, w *world) {
		w.Must(w.Admin.SetRole(t.Context(), ada, guest, roles.Member))
		id := w.Open(from(ada, bash("make")))
		expectError(t, "the requester", w.Answer(id, ada, call.AnswerAllow), gate.ErrNotEntitled)
		expectError(t, "the admin token", w.Answer(id, call.AdminToken, call.AnswerAllow), gate.ErrNotEntitled)
		expectError(t, "always", w.Answer(id, bo, call.AnswerAlways), gate.ErrNotOffered)
		w.Check(w.Answer(id, member, call.AnswerAllow))
		expectError(t, "a second vote", w.Answer(id, member, call.AnswerAllow), gate.ErrVoted)
		w.Must(w.Admin.RemovePerson(t.Context(), ada, member))
		w.Check(w.Answer(id, bo, call.AnswerAllow))
		w.Expect(id, "pending")
		w.Check(w.Answer(id, guest, call.AnswerAllow))
		w.Expect(id, "allow human")

		w.Must(w.Admin.RemovePerson(t.Context(), ada, guest))
		w.Ask(from(ada, bash("make")), "deny undeliverable")
	})
}

func TestAnOwnerHasNoVoteOnWhatTheirAgentAsksForNobody(t *testing.T) {
	for name, rule := range map[string]string{"any approver": "", "admins only": ", approvers: admins"} {
		t.Run(name, func(t *testing.T) {
			rules := "rules: {ask: [{rule: Bash(make), quorum: 2" + rule + "}]}"
			run(t, options{Agent: settings.Changes{"owner": string(ada)}, Rules: rules}, func(t *testing.T, w *world) {
				w.Ask(bash("make"), "deny undeliverable")
				w.Must(w.Admin.SetRole(t.Context(), ada, member, roles.Admin))
				id := w.Open(bash("make"))
				expectError(t, "the owner", w.Answer(id, ada, call.AnswerAllow), gate.ErrNotEntitled)
				w.Check(w.Answer(id, bo, call.AnswerAllow))
				w.Expect(id, "pending")
				w.Check(w.Answer(id, ada, call.AnswerDeny))
			})
		})
	}
}
