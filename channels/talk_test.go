package channels_test

import (
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/store"
	"github.com/elfbot/elfbot/testkit/gatetest"
)

func TestABareWordDecidesNothingOnceOthersHaveTalked(t *testing.T) {
	for name, talk := range map[string]channels.Message{
		"small talk":               {From: member, Text: "lunch at 1?"},
		"a guest's":                {From: guest, Text: "no idea, ask Bo"},
		"a picture":                {From: member, Attachment: true},
		"another bot":              {Text: "Deploy to production?"},
		"a word to a colleague":    {From: member, Text: "yes", ReplyTo: "77", ReplyToPerson: ada},
		"a question on the prompt": {From: member, Text: "what is this for?", ReplyTo: "0", ReplyToBot: true},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, gatetest.Options{}, func(s *scene) {
				id := s.ask(bash("make"))
				s.hear(talk)
				s.is(s.say(ada, "no idea who broke it"), "")
				s.is(s.say(guest, "yes"), "")
				s.has(s.say(ada, "yes"), "decided nothing", "yes "+s.code(id))
				s.is(s.say(ada, "always"), "")
				s.Expect(id, "pending")
				s.hear(channels.Message{From: ada, Text: "yes", Mentioned: true})
				s.Expect(id, "allow human")

				next := s.ask(bash("make again"))
				s.say(ada, "no, use yarn")
				s.Expect(next, "deny human")
			})
		})
	}
}

func TestAnswersCommandsAndOnesOwnWordsAreNoTalk(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		id := s.ask(bash("make"))
		s.say(member, "y")
		s.say(member, "/whoami")
		s.say(ada, "let me look")
		s.hear(channels.Message{From: member, Text: "elsewhere", Chat: call.Chat{Platform: call.Telegram, ID: gatetest.Home.ID, Thread: "5"}})
		s.say(ada, "y")
		s.Expect(id, "allow human")
	})
}

func TestABareOKDecidesOnlyInTheSessionsOwnThreadOrInPrivate(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		id := s.ask(bash("make"))
		s.has(s.say(ada, "OK"), "decided nothing")
		s.reply(ada, id, store.First, "ok")
		s.Expect(id, "allow human")

		id = s.ask(bash("make"))
		s.hear(channels.Message{From: ada, Text: "okay", Private: true})
		s.Expect(id, "allow human")

		thread, req := call.Chat{Platform: call.Telegram, ID: gatetest.Home.ID, Thread: "5"}, bash("make")
		req.Chat = thread.String()
		id = s.ask(req)
		s.has(s.hear(channels.Message{From: ada, Text: "ok", Chat: thread}), "decided nothing")
		store.Thread(gatetest.Home, channels.Digest("default", req.Session)).Remember(s.T.Context(), s.DB, thread.Thread, time.Hour)
		s.hear(channels.Message{From: ada, Text: "ok", Chat: thread})
		s.Expect(id, "allow human")
	})
}

func TestABareNoTakesBackALateYes(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		req := bash("make")
		req.Timeout = 5
		id := s.ask(req)
		for _, withCode := range []bool{false, true} {
			gatetest.Pass(time.Minute)
			s.tap(ada, id, "Allow")
			s.Stop()
			gatetest.Pass(20 * time.Minute)
			s.Start()
			s.has(s.say(gatetest.Bo, map[bool]string{false: "no", true: "n " + s.code(id)}[withCode]), "took back")
			id = s.ask(req)
		}
	})
}

func TestAPromptShowsWhatBecameOfItsGrant(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		req := bash("make a")
		req.Timeout = 5
		lapsed := s.ask(req)
		gatetest.Pass(time.Minute)
		s.tap(ada, lapsed, "Allow")
		s.Ask(req, "allow grant")
		gatetest.Pass(time.Second)
		s.has(s.prompt(lapsed), "used up")
		s.is(s.labels(lapsed), "")
		s.lacks(s.reply(ada, lapsed, store.First, "no"), "took back")

		always := s.ask(bash("make b"))
		s.tap(ada, always, "Always")
		grants, err := s.DB.Grants(s.T.Context())
		s.Check(err)
		s.say(gatetest.Bo, "/revoke "+grants[0].ID)
		gatetest.Pass(time.Second)
		s.has(s.prompt(always), "That grant was ended by telegram:2")
	})
}

func TestRepeatsUseUpNobodysLimit(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		old := channels.Message{ID: "old", Chat: gatetest.Home, From: ada, Text: "n", At: time.Now()}
		id := s.ask(bash("make"))
		for range 200 {
			s.services.Receiver.Hear(s.T.Context(), old, format)
		}
		s.say(ada, "y")
		s.Expect(id, "allow human")
	})
}

func TestAQuestionTakesQuotesAndCaptionsAndSaysWhatItCannotTake(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		to := func(id string, m channels.Message) string {
			m.From, m.ReplyTo, m.ReplyToBot = ada, s.message(id, store.First).Delivery.Message, true
			return s.hear(m)
		}
		id := s.ask(question("Which?", "Postgres", "SQLite"))
		s.has(to(id, channels.Message{Attachment: true}), "Only text")
		to(id, channels.Message{Text: "this one", Quote: "SQLite"})
		s.is(s.Expect(id, "allow human").Answer, "> SQLite\nthis one")

		id = s.ask(question("Which colour?"))
		s.has(to(id, channels.Message{Text: "like this", Attachment: true}), "not the attachment")
		s.is(s.Expect(id, "allow human").Answer, "like this")
	})
}
