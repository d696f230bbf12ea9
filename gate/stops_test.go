package gate_test

import (
	"slices"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
	"github.com/elfbot/elfbot/testkit/gatetest"
)

func stop(kind call.NoticeKind, session string) call.Notice {
	return call.Notice{Kind: kind, Text: "words", Context: call.Context{Session: session}}
}

func readIn(w *world, session string) {
	w.Ask(call.Request{Tool: "Read", Input: call.TextInput("file_path", "notes.md"), Session: session}, "allow mode")
}

func goneQuiet(w *world) (sessions []string) {
	for _, e := range w.Events(audit.Filter{Event: audit.NoticeSent}) {
		if e.Notice == call.NoticeQuiet {
			sessions = append(sessions, e.Session)
		}
	}
	return slices.Sorted(slices.Values(sessions))
}

func TestEachStopIsToldOnceAndOnlyToSomeoneAway(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		sent := func(kind call.NoticeKind) bool { n, _ := notify(w, stop(kind, "s")); return n.Sent }
		readIn(w, "s")
		if sent(call.NoticeFailed) || sent(call.NoticeIdle) || sent(call.NoticeEnded) {
			t.Error("nobody is away")
		}
		w.Must(w.Gate.SetAway(t.Context(), ada, time.Hour))
		open := w.Open(call.Request{Tool: "Bash", Input: call.TextInput("command", "make"), Session: "s"})
		if sent(call.NoticeIdle) {
			t.Error("its dialog is open in the chat")
		}
		w.Check(w.Answer(open, ada, call.AnswerAllow))
		pass(time.Second)
		if !sent(call.NoticeIdle) || sent(call.NoticeIdle) {
			t.Error("a dialog after an allowed call must be told once")
		}
		pass(time.Second)
		readIn(w, "s")
		if !sent(call.NoticeFailed) || sent(call.NoticeIdle) || !sent(call.NoticeEnded) {
			t.Error("an error and the end must be told, and not the idling between them")
		}
	})
}

func TestASessionThatTellsNoHookHasGoneQuietOnce(t *testing.T) {
	run(t, options{Tune: func(c *gate.Config) { c.QuietAfter = 20 * time.Second }}, func(t *testing.T, w *world) {
		w.Another()
		readIn(w, "while nobody was away")
		pass(time.Minute)
		w.Must(w.Gate.SetAway(t.Context(), ada, time.Hour))
		for _, session := range []string{"", "quiet", "busy", "closed", "ended", "asking"} {
			readIn(w, session)
		}
		notify(w, stop(call.NoticeClosing, "closed"))
		w.Check(w.Gate.EndSession(t.Context(), w.Caller, "ended"))
		w.Open(call.Request{Tool: "Bash", Input: call.TextInput("command", "make"), Session: "asking"})
		for range 5 {
			pass(15 * time.Second)
			readIn(w, "busy")
		}
		if got := goneQuiet(w); !slices.Equal(got, []string{"quiet"}) {
			t.Errorf("got %q", got)
		}
		readIn(w, "quiet")
		pass(25 * time.Second)
		if got := goneQuiet(w); !slices.Equal(got, []string{"busy", "quiet", "quiet"}) {
			t.Errorf("after more work: %q", got)
		}
	})
}

func TestASessionThatStoppedBetweenTwoAbsencesIsTold(t *testing.T) {
	run(t, options{Tune: func(c *gate.Config) { c.QuietAfter = 10 * time.Minute }}, func(t *testing.T, w *world) {
		w.Must(w.Gate.SetAway(t.Context(), ada, 2*time.Minute))
		readIn(w, "s")
		pass(5 * time.Minute)
		w.Must(w.Gate.SetAway(t.Context(), ada, time.Hour))
		if pass(6 * time.Minute); !slices.Equal(goneQuiet(w), []string{"s"}) {
			t.Errorf("got %q", goneQuiet(w))
		}
	})
}

func TestAnAgentWithAnOwnerWaitsForThemAlone(t *testing.T) {
	run(t, options{Agent: settings.Changes{"owner": string(gatetest.Member), "quorum": "2"}}, func(t *testing.T, w *world) {
		closing := stop(call.NoticeClosing, "s")
		closing.Wait = 7200
		w.Must(w.Gate.SetAway(t.Context(), ada, time.Hour))
		if n, _ := notify(w, closing); !n.Sent || n.Waiting {
			t.Errorf("with only an admin away: %+v", n)
		}
		w.Must(w.Gate.SetAway(t.Context(), gatetest.Member, time.Minute))
		n, _ := notify(w, closing)
		w.Must(w.Gate.SetAway(t.Context(), gatetest.Member, 8*time.Hour))
		if d := w.Expect(n.ID, "pending"); time.Until(d.ExpiresAt) != 2*time.Hour {
			t.Errorf("it waits until %v", d.ExpiresAt)
		}
		w.Must(w.Gate.Answer(t.Context(), gate.Answer{Request: n.ID, From: gatetest.Member, Kind: call.AnswerAllow, Reason: "now run make"}))
		w.Expect(n.ID, "allow human")
		w.Open(call.Request{Tool: "Bash", Input: call.TextInput("command", "make"), Session: "s"})

		// No hook has said that it arrived.
		pass(11 * time.Second)
		if !slices.ContainsFunc(w.Chat.Messages(n.ID), func(p store.Prompt) bool { return p.Delivery.Purpose == store.Arrival && p.Request.End.Result == nil }) {
			t.Error("the chat was not told that nothing picked it up")
		}

		n, _ = notify(w, closing)
		w.Must(w.Gate.SetAway(t.Context(), ada, 0))
		w.Expect(n.ID, "pending")
		w.Must(w.Gate.SetAway(t.Context(), gatetest.Member, 0))
		w.Expect(n.ID, "deny cancelled")
	})
}
