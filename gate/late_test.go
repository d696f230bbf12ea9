package gate_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/testkit/testenv"
)

var brief = options{Agent: settings.Changes{"timeout": "1s"}}

func lapse(w *world, req call.Request) string {
	w.T.Helper()
	id := w.Open(req)
	pass(time.Second)
	w.Expect(id, "deny timeout")
	return id
}

func tap(w *world, id string, who call.Person, kind call.Answer) error {
	return errorOf(w.Gate.Answer(w.T.Context(), gate.Answer{Request: id, From: who, Kind: kind, Pointed: true}))
}

func TestALateYesCoversThatExactCallOnce(t *testing.T) {
	run(t, brief, func(t *testing.T, w *world) {
		push, write := in("s", bash("git push --force")), in("s", testenv.Call("Write", "path", "a", "content", "1"))
		pushed, written := lapse(w, push), lapse(w, write)
		expectError(t, "a bare word", w.Answer(pushed, ada, call.AnswerAllow), gate.ErrEnded)
		expectError(t, "someone who could not have answered", tap(w, pushed, member, call.AnswerAllow), gate.ErrEnded)
		w.Check(tap(w, pushed, ada, call.AnswerAlways))
		w.Check(tap(w, written, ada, call.AnswerAllow))
		w.Expect(pushed, "deny timeout")

		leaving := push
		leaving.Sandbox = call.SandboxLeaving
		for _, other := range []call.Request{in("t", push), in("s", bash("git push --force origin")), leaving, in("s", testenv.Call("Write", "path", "a", "content", "2"))} {
			lapse(w, other)
		}
		var allowed atomic.Int32
		together(4, func(int) {
			if d, _ := w.Try(in("s", testenv.Call("Bash", "command", "git push --force", "description", "again")), ""); d.Allowed() {
				allowed.Add(1)
			}
		})
		if allowed.Load() != 1 {
			t.Errorf("%d calls used one yes", allowed.Load())
		}
		expectError(t, "a second yes", tap(w, pushed, ada, call.AnswerAllow), gate.ErrEnded)
		w.Ask(write, "allow grant")
	})
}

func TestALateYesIsVoided(t *testing.T) {
	for name, void := range map[string]func(w *world, id string){
		"by a no": func(w *world, id string) { w.Check(w.Answer(id, bo, call.AnswerDeny)) },
		"by a pause": func(w *world, _ string) {
			w.Check(w.Admin.SetPaused(w.T.Context(), ada, true))
			w.Check(w.Admin.SetPaused(w.T.Context(), ada, false))
		},
		"by the agent's pause": func(w *world, _ string) {
			w.Check(w.Admin.SetAgentPaused(w.T.Context(), ada, "default", true))
			w.Check(w.Admin.SetAgentPaused(w.T.Context(), ada, "default", false))
		},
		"by an hour": func(w *world, _ string) { skip(w, time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, brief, func(_ *testing.T, w *world) {
				id := lapse(w, in("s", bash("make")))
				w.Check(tap(w, id, ada, call.AnswerAllow))
				void(w, id)
				w.Open(in("s", bash("make")))
			})
		})
	}
}

func TestALateYesIsRuledOut(t *testing.T) {
	once := bash("make")
	once.Once = true
	run(t, options{Agent: brief.Agent, Rules: "rules: {ask: [{rule: Bash(make a), quorum: 2}]}"}, func(t *testing.T, w *world) {
		for what, req := range map[string]call.Request{
			"a quorum": bash("make a"), "once": once, "a secret": bash("make API_TOKEN=Zq8madeUpValue4Tests77xYz"),
			"a question": call.Question{Question: "Which?"}.Request(),
		} {
			expectError(t, what, tap(w, lapse(w, req), ada, call.AnswerAllow), gate.ErrEnded)
		}
	})
}

func TestALateYesAnswersTheSameCallIfItIsOpenAgain(t *testing.T) {
	run(t, brief, func(_ *testing.T, w *world) {
		req := in("s", bash("make"))
		old := lapse(w, req)
		again := w.Open(req)
		w.Check(tap(w, old, ada, call.AnswerAllow))
		w.Expect(again, "allow human")
		w.Open(req)
	})
}
