package gate_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/testkit/gatetest"
)

func down(context.Context) error { return errors.New("502 Bad Gateway") }

func slow(d time.Duration, err error) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func TestAPromptIsPostedOnceAndClosedThroughOutages(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		w.Another()
		w.Chat.Fail(down)
		id := w.Open(bash("make"))
		pass(10 * time.Second)
		w.Chat.Fail(slow(20*time.Second, nil)) // longer than a claim lasts unless it is renewed
		pass(30 * time.Second)
		if shown := w.Chat.Shown(id); len(shown) != 1 || len(shown[0].Ping) != 2 {
			t.Fatalf("posted as %+v", shown)
		}
		w.Chat.Fail(down)
		w.Check(w.Answer(id, ada, call.AnswerAllow))
		w.Expect(id, "allow human")
		pass(20 * time.Second)
		w.Chat.Fail(nil)
		pass(20 * time.Second)
		if shown := w.Chat.Shown(id); len(shown) != 1 || shown[0].Request.Open() || shown[0].Request.Call.Command() != "make" {
			t.Errorf("closed as %+v", shown)
		}
	})
}

func TestAPromptThatCannotBePostedIsGivenUpByTheClock(t *testing.T) {
	for name, c := range map[string]struct {
		fault func(context.Context) error
		after time.Duration
		cause string
	}{
		"quick failures": {down, 15 * time.Second, "502"},
		"slow failures":  {slow(10*time.Second, errors.New("no answer")), 21 * time.Second, "no answer"},
		"a final no":     {func(context.Context) error { return &gate.PermanentError{Cause: "the bot was removed"} }, 0, "was removed"},
		"a panic":        {func(context.Context) error { panic("oops") }, 15 * time.Second, "oops"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, options{}, func(t *testing.T, w *world) {
				w.Chat.Fail(c.fault)
				started := time.Now()
				d, err := w.Try(bash("make"), "")
				w.Check(err)
				d, _ = w.Gate.Wait(t.Context(), w.Caller, d.ID, time.Minute)
				if took := time.Since(started); d.By != call.ByUndeliverable || !strings.Contains(d.Reason, c.cause) || (took-c.after).Abs() > time.Second {
					t.Errorf("after %s: %+v", took, d)
				}
			})
		})
	}
}

func TestWhatFellDueWhileStoppedIsDoneAtTheNextStart(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		brief := bash("make")
		brief.Timeout = 10
		posted := w.Open(brief)
		w.Stop()
		unposted, lapsed := w.Open(bash("make")), w.Open(brief)
		pass(time.Minute)
		w.Start()
		pass(time.Second)
		w.Expect(posted, "deny timeout")
		w.Expect(lapsed, "deny undeliverable")
		if w.Chat.Shown(posted)[0].Request.Open() || len(w.Chat.Shown(unposted)) != 1 || len(w.Chat.Shown(lapsed)) != 0 {
			t.Error("a prompt was left open, left unposted, or posted after its end")
		}
	})
}

func TestAnUnansweredRequestIsEscalatedAndOneAnswerClosesBoth(t *testing.T) {
	run(t, options{Agent: settings.Changes{"escalate_to": "telegram:-200", "escalate_after": "20s"}}, func(t *testing.T, w *world) {
		id, quick := w.Open(bash("make")), w.Open(bash("make"))
		pass(19 * time.Second)
		w.Check(w.Answer(quick, ada, call.AnswerDeny))
		early := len(w.Chat.Shown(id))
		pass(2 * time.Second)
		w.Check(w.Answer(id, ada, call.AnswerAllow))
		pass(0)
		shown := w.Chat.Shown(id)
		if early != 1 || len(shown) != 2 || shown[1].Delivery.Chat.ID != "-200" || shown[0].Request.Open() || shown[1].Request.Open() || len(w.Chat.Shown(quick)) != 1 {
			t.Errorf("%d prompts early on, then %+v", early, shown)
		}
	})
}

func TestPromptsAndGrantsFollowAChatToItsNewID(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		w.Check(w.Answer(w.Open(bash("make all")), ada, call.AnswerAlways))
		id, moved := w.Open(bash("make")), call.Chat{Platform: call.Telegram, ID: "-1001"}
		w.Check(w.Gate.MoveChat(t.Context(), call.Chat{Platform: call.Telegram, ID: "-555"}, moved))
		if served, _ := w.Gate.Serves(t.Context(), moved); served {
			t.Fatal("a stranger's chat was followed")
		}
		w.Check(w.Gate.MoveChat(t.Context(), gatetest.Home, moved))
		pass(time.Second)
		if shown := w.Chat.Shown(id); len(shown) != 2 || shown[1].Delivery.Chat != moved {
			t.Errorf("got %+v", shown)
		}
		w.Ask(bash("make all"), "allow grant")
	})
}

func TestAChatWithNoBotNamesTheMissingToken(t *testing.T) {
	run(t, options{Agent: settings.Changes{"chats": "discord:5", "timeout": "1s"}}, func(t *testing.T, w *world) {
		named := bash("make")
		named.Chat = "discord:5"
		onThePage := w.Open(bash("make"))
		pass(time.Second)
		for _, d := range []call.Decision{w.Ask(named, "deny undeliverable"), w.Expect(onThePage, "deny timeout")} {
			if !strings.Contains(d.Reason, "ELFBOT_DISCORD_TOKEN") {
				t.Errorf("the agent is told %q", d.Reason)
			}
		}
	})
}
