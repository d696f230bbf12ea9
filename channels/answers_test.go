package channels_test

import (
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/store"
	"github.com/elfbot/elfbot/testkit/gatetest"
)

func TestReplyToAQuestionIsItsAnswerAsTyped(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		stores, sizes := []string{"SQLite", "Postgres"}, []string{"2", "4", "8"}
		for _, row := range []struct {
			options     []string
			typed, want string
		}{
			{stores, "no", "no"}, {stores, "No, use Redis", "No, use Redis"}, {nil, "y", "y"}, {nil, "always", "always"},
			{stores, " ２. ", "Postgres"}, {stores, "3", "3"}, {sizes, "2", "2"}, {sizes, "3", "3"},
			{nil, "/etc/hosts\nand more", "/etc/hosts\nand more"}, {nil, "1x1x is the size", "1x1x is the size"},
		} {
			id := s.ask(question("Which?", row.options...))
			s.reply(ada, id, store.First, row.typed)
			s.is(s.Expect(id, "allow human").Answer, row.want)
		}
	})
}

func TestQuestionIsAnsweredByAnOptionOrItsCodeOrIsDeclined(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		a, b, c, d := s.ask(question("A?", "Allow", "Never")), s.ask(question("B?")), s.ask(question("C?")), s.ask(question("D?"))
		s.is(s.labels(a), "1. Allow|2. Never|Decline to answer")
		s.has(s.tap(guest, a, "2."), "may not")
		s.has(s.reply(guest, a, store.First, "mine"), "may not")
		s.has(s.reply(ada, a, store.First, s.code(b)+" this one"), "Which request")
		s.has(s.reply(ada, a, store.First, "n "+s.code(b)), "Which request")
		s.tap(ada, a, "2.")
		s.is(s.Expect(a, "allow human").Answer, "Never")
		s.has(s.prompt(a), "Answered by telegram:1 · Never")
		s.has(s.reply(ada, a, store.First, "I meant 1"), "already ended")

		s.say(ada, s.code(b)+": No, Redis")
		s.is(s.Expect(b, "allow human").Answer, "No, Redis")
		s.tap(ada, c, "Decline")
		s.Expect(c, "deny human")
		s.has(s.prompt(c), "Declined by")
		s.say(ada, "n "+s.code(d))
		s.Expect(d, "deny human")
	})
}

func TestBareWordLandsOnNothingWhileAQuestionIsOpen(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		asked := s.ask(question("Shall I push?", "Yes", "No"))
		for _, word := range []string{"y", "no", "no, later", "y " + s.code(asked), s.code(asked)} {
			s.has(s.say(ada, word), "is a question")
		}
		command := s.ask(bash("make a"))
		s.has(s.say(ada, "yes"), "Which request")
		s.is(s.say(ada, s.code(command)+" looks odd"), "")
		s.Expect(asked, "pending")
		s.Expect(command, "pending")
	})
}

func TestBareWordThatMayBeMeantForANoticeOrALapsedPromptAllowsNothing(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		first := s.ask(bash("make a"))
		notice := s.notify(call.Notice{Text: "Shall I commit?"})
		gatetest.Pass(time.Minute)
		s.has(s.say(ada, "yes"), "Which request")
		s.has(s.reply(ada, notice, store.First, "yes"), "does not read this chat")
		s.Expect(first, "pending")
		s.tap(ada, first, "Deny")

		second, brief := s.ask(bash("make b")), bash("make c")
		brief.Timeout = 5
		s.ask(brief)
		gatetest.Pass(time.Minute)
		s.has(s.say(ada, "yes"), "Which request")
		s.tap(ada, second, "Deny")

		third := s.ask(bash("make d"))
		s.say(ada, "yes")
		s.Expect(third, "allow human")
	})
}

func TestLateYesNeedsATapOrAReplyAndCanBeTakenBack(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		lapse := func(req call.Request) string {
			req.Timeout = 5
			id := s.ask(req)
			gatetest.Pass(time.Minute)
			return id
		}
		req := bash("make a")
		id := lapse(req)
		s.is(s.labels(id), "Allow: once, if it asks again")
		s.is(s.say(ada, "y"), "")
		s.has(s.say(ada, "y "+s.code(id)), "already ended")
		s.has(s.tap(guest, id, "Allow"), "already ended")
		s.has(s.tap(ada, id, "Allow"), "telegram:1 allows it once")
		s.has(s.tap(ada, id, "Deny"), "took back")
		s.is(s.labels(id), "")

		id = lapse(req)
		s.has(s.reply(ada, id, store.First, "yes"), "allows it once")
		s.Ask(req, "allow grant")

		id = lapse(req)
		again := s.ask(req)
		s.has(s.tap(ada, id, "Allow"), "used up")
		s.Expect(again, "allow human")
		s.is(s.labels(id), "")

		req.Once = true
		s.is(s.labels(lapse(req)), "")
	})
}

func TestMessageOlderThanItsRecordIsNotActedOnAgain(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		pause := channels.Message{ID: "old", Chat: gatetest.Home, From: ada, Text: "/pause", At: time.Now().Add(-26 * time.Hour)}
		s.is(said(s.services.Receiver.Hear(t.Context(), pause, format)), "")
		s.ask(bash("make a"))
	})
}
