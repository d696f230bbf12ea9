package gate_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// skip moves the clock by hours, with no chore running meanwhile.
func skip(w *world, d time.Duration) {
	w.Stop()
	pass(d)
	w.Start()
	pass(time.Second)
}

func purposes(w *world, id string) (list []store.Purpose) {
	for _, p := range w.Chat.Messages(id) {
		list = append(list, p.Delivery.Purpose)
	}
	return list
}

func TestRequestsWaitForSomeoneWhoIsAwayAndRemindThemOnce(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		hurried := bash("make")
		hurried.Timeout = 3600
		earlier := w.Retry(bash("make"), "k", "pending").ID
		w.Must(w.Gate.SetAway(t.Context(), ada, 8*time.Hour))
		later, bounded := w.Open(bash("make")), w.Open(hurried)

		skip(w, 7*time.Hour)
		w.Expect(bounded, "deny timeout")
		if again := w.Retry(bash("make"), "k", "pending"); again.ID != earlier || len(purposes(w, later)) != 1 {
			t.Errorf("the key gives %s for %s; messages so far: %v", again.ID, earlier, purposes(w, later))
		}
		skip(w, 45*time.Minute)
		skip(w, 10*time.Minute)
		w.Expect(later, "pending")
		skip(w, 5*time.Minute)
		for _, id := range []string{earlier, later} {
			w.Expect(id, "deny timeout")
			if got := fmt.Sprint(purposes(w, id)); got != fmt.Sprint([]store.Purpose{store.First, store.Reminder}) {
				t.Errorf("its messages: %s", got)
			}
		}
		if d := w.Ask(bash("make"), "pending"); time.Until(d.ExpiresAt) != 5*time.Minute {
			t.Errorf("once the time is over, a request waits %s", time.Until(d.ExpiresAt))
		}
	})
}

func TestAwayCoversOnlyWhatThePersonMayAnswerAndEndsWithBack(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		expectError(t, "a guest", errorOf(w.Gate.SetAway(t.Context(), guest, time.Hour)), gate.ErrNotEntitled)
		expectError(t, "too long", errorOf(w.Gate.SetAway(t.Context(), ada, 8*24*time.Hour)), gate.ErrInvalid)
		w.Must(w.Gate.SetAway(t.Context(), member, time.Hour))
		own, others := w.Open(from(member, bash("make"))), w.Open(bash("make"))
		skip(w, 20*time.Minute)
		w.Expect(others, "deny timeout")
		w.Must(w.Gate.SetAway(t.Context(), member, 0))
		if left := time.Until(w.Expect(own, "pending").ExpiresAt); left != 5*time.Minute {
			t.Errorf("back, with %s to answer", left)
		}
	})
}

func TestAPromptPingsItsOwnerFirstAndTheAdminsOnceItHasWaited(t *testing.T) {
	run(t, options{Agent: settings.Changes{"owner": string(member)}}, func(t *testing.T, w *world) {
		ignored, answered := w.Open(bash("make")), w.Open(bash("make"))
		w.Check(w.Answer(answered, member, call.AnswerAllow))
		skip(w, 2*time.Minute)
		var pinged [][]call.Person
		for _, p := range w.Chat.Messages(ignored) {
			pinged = append(pinged, p.Ping)
		}
		if got := fmt.Sprint(pinged); got != "[[telegram:3] [telegram:1 telegram:2]]" || len(w.Chat.Messages(answered)) != 1 {
			t.Errorf("pinged %s; the answered one has %v", got, purposes(w, answered))
		}
	})
}

func atKeyboard(req call.Request) call.Request {
	req.Keyboard = true
	return req
}

func TestTheKeyboardIsOfferedOnlyWhereItDoesNotMatterWhoAnswers(t *testing.T) {
	rules := "rules: {ask: [{rule: Bash(make a), quorum: 2}, {rule: Bash(make b), approvers: admins}]}"
	run(t, options{Agent: settings.Changes{"keyboard": "on"}, Rules: rules, Tune: func(c *gate.Config) { c.MaxPending = 20 }}, func(t *testing.T, w *world) {
		for what, c := range map[string]struct {
			agent *world
			req   call.Request
		}{
			"a headless agent": {w, bash("make")},
			"a quorum":         {w, atKeyboard(bash("make a"))},
			"admins only":      {w, atKeyboard(bash("make b"))},
			"a member":         {w, atKeyboard(from(member, bash("make")))},
			"no setting":       {w.AddAgent("plain", nil), atKeyboard(bash("make"))},
		} {
			d := c.agent.Ask(c.req, "pending")
			if d.Keyboard || len(w.Chat.Shown(d.ID)) != 1 {
				t.Errorf("%s: offered, or not sent to the phone at once", what)
			}
			expectError(t, what, w.Gate.ReportKeyboard(t.Context(), c.agent.Caller, d.ID, true), gate.ErrForbidden)
		}
	})
}

func TestTheKeyboardSparesThePhoneAndIsNeverAnAllow(t *testing.T) {
	run(t, options{Agent: settings.Changes{"keyboard": "on"}}, func(t *testing.T, w *world) {
		req, report := atKeyboard(bash("make")), func(id string, ran bool) { w.Check(w.Gate.ReportKeyboard(t.Context(), w.Caller, id, ran)) }
		quick, refused, crossed := w.Retry(req, "k", "pending"), w.Open(req), w.Open(req)
		pass(14 * time.Second)
		report(quick.ID, true)
		expectError(t, "waiting after the report", errorOf(w.Gate.Wait(t.Context(), w.Caller, quick.ID, 0)), gate.ErrEnded)
		expectError(t, "retrying after the report", errorOf(w.Try(req, "k")), gate.ErrEnded)
		pass(2 * time.Second)
		if e := w.Events(audit.Filter{Request: quick.ID})[1]; !quick.Keyboard || e.By != call.ByKeyboard || e.Decision != call.Allow || len(w.Chat.Shown(quick.ID)) > 0 {
			t.Errorf("got %+v, logged as %+v", quick, e)
		}
		report(refused, false)
		w.Expect(refused, "deny keyboard")

		w.Check(w.Answer(crossed, ada, call.AnswerDeny))
		report(crossed, true)
		report(crossed, true)
		w.Expect(crossed, "deny human")
		if story := w.Story(crossed); story != "permission_requested permission_denied keyboard_crossed" || fmt.Sprint(purposes(w, crossed)) != fmt.Sprint([]store.Purpose{store.First, store.RanAnyway}) {
			t.Errorf("logged as %s, and the chat got %v", story, purposes(w, crossed))
		}

		held := w.Open(req)
		w.Must(w.Gate.SetAway(t.Context(), ada, time.Hour))
		if sent := w.Open(req); len(w.Chat.Shown(held)) != 1 || len(w.Chat.Shown(sent)) != 1 {
			t.Error("someone is away, and the phone still waits")
		}
	})
}
