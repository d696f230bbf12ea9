package gate_test

import (
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
)

func TestAQuestionIsAnsweredByAnOptionOrInWords(t *testing.T) {
	run(t, options{Agent: settings.Changes{"quorum": "2"}}, func(t *testing.T, w *world) {
		question := call.Question{Question: "Which database?", Options: []string{"SQLite", "Postgres"}}.Request()
		for want, answer := range map[string]gate.Answer{"Postgres": {Options: []int{2}}, "neither; use API_KEY=dummy123abcXYZ": {Reason: "neither; use API_KEY=dummy123abcXYZ"}} {
			answer.Request, answer.From, answer.Kind = w.Open(question), ada, call.AnswerAllow
			expectError(t, "a bare yes", w.Answer(answer.Request, ada, call.AnswerAllow), gate.ErrNotOffered)
			expectError(t, "always", w.Answer(answer.Request, ada, call.AnswerAlways), gate.ErrNotOffered)
			w.Must(w.Gate.Answer(t.Context(), answer))
			if d := w.Expect(answer.Request, "allow human"); d.Answer != want {
				t.Errorf("got %+v, want %s", d, want)
			}
		}
	})
}

func notify(w *world, n call.Notice) (call.Noticed, call.Input) {
	w.T.Helper()
	result, err := w.Gate.Notify(w.T.Context(), w.Caller, n)
	w.Check(err)
	pass(0)
	if shown := w.Chat.Shown(result.ID); len(shown) > 0 {
		return result, shown[0].Request.Call.Input
	}
	return result, nil
}

func TestANoticeIsMaskedLoggedAndLimitedAsARequestIs(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		w.Limits.PromptsPerMinute = 1
		n, shown := notify(w, call.Notice{Text: "done, with API_TOKEN=Zq8madeUpValue4Tests77xYz"})
		if !n.Sent || shown.Text("text") != "done, with API_TOKEN=[masked]" || w.Story(n.ID) != "notice_sent" {
			t.Errorf("got %+v, shown as %s", n, shown.Canonical())
		}
		expectError(t, "answering it", w.Answer(n.ID, ada, call.AnswerAllow), gate.ErrNotFound)
		expectError(t, "waiting on it", errorOf(w.Gate.Wait(t.Context(), w.Caller, n.ID, 0)), gate.ErrNotFound)
		if n, shown = notify(w, call.Notice{Text: "again"}); n.RetryAfter == 0 || shown != nil {
			t.Errorf("over the limit: %+v", n)
		}
		if n, shown = notify(w, call.Notice{Text: "hello", Context: call.Context{Requester: guest}}); n.Sent || shown != nil {
			t.Errorf("for a guest: %+v", n)
		}
	})
}

func TestAClosingMessageGoesOutOnlyToSomeoneAwayWithWhatWasBlocked(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		closing := call.Notice{Text: "All done.", Kind: call.NoticeClosing, Context: call.Context{Session: "s"}}
		if n, shown := notify(w, closing); n.Sent || shown != nil || w.Story(n.ID) != "" {
			t.Errorf("with nobody away: %+v", n)
		}
		w.Must(w.Gate.SetAway(t.Context(), ada, time.Hour))
		w.Ask(in("s", bash("cat .env")), "deny firewall")
		w.Ask(in("s", bash("cat .env")), "deny firewall")
		w.Ask(in("other", bash("rm -rf /")), "deny firewall")
		if _, shown := notify(w, closing); spellShown(shown) != "refused 1: cat .env ×2" {
			t.Errorf("shown as %s", shown.Canonical())
		}
		if _, shown := notify(w, closing); spellShown(shown) != "" || shown.Text("text") != "All done." {
			t.Errorf("the next one is shown as %s", shown.Canonical())
		}
	})
}
