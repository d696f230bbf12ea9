package chat_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/discord"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/fake/telegram"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestWordsAreUnderstoodAsPeopleTypeThem(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		mentions := []string{"@" + telegram.Username + ", yes", "да @ELF_BOT", "@elf_bot允许"}
		if s.Discord != nil {
			mentions = []string{"<@!" + discord.BotID + ">, yes", "да <@" + discord.BotID + ">", "<@&" + discord.BotRole + ">允许"}
		}
		for _, word := range append(mentions, " ＹＥＳ！ ", "Allow.", "确认。") {
			a := s.bash("npm test")
			s.say(s.admin, s.room, word)
			s.allowed(a)
		}
		for word, reason := range map[string]string{"Нет": "", "不允许": "", "No, use Yarn": "use Yarn"} {
			a := s.bash("npm test")
			s.say(s.admin, s.room, word)
			if r := s.ends(a, call.Deny, call.ByHuman); !strings.Contains(r.Reason, reason) {
				s.Errorf("%q gave %s", word, r)
			}
		}
	})
}

func TestAnythingButAWholeConsentDecidesNothing(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		a := s.bash("npm test")
		var events []string
		for _, text := range []string{"yes but wait", "ok?", "@alice ok", "<@123> ok", "<@&456> ok", "@elf_bot2 ok", "disallow", "don't approve", "do not allow", "/yes@other_bot"} {
			events = append(events, s.say(s.admin, s.room, text))
		}
		s.ignored(s.room, events...)
		s.told(s.Reply(s.admin, a.Message, "yes but wait"), "decided nothing")
		s.stillOpen(a)
	})
}

func TestForwardsEditsBotsAndAnonymousSendersAnswerNothing(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		a := s.bash("npm test")
		for _, guise := range []stage.Guise{stage.Forwarded, stage.Edited, stage.FromBot, stage.Anonymous} {
			s.ignored(s.room,
				s.Type(stage.Typed{From: s.admin, Chat: s.room, Text: "y " + a.code(), Shift: later, Guise: guise}),
				s.Type(stage.Typed{From: s.admin, Chat: s.room, Text: "y", ReplyTo: a.ID, Guise: guise}))
		}
		s.stillOpen(a)
	})
}

func TestQuotedWordAnswersNothing(t *testing.T) {
	play(t, setup{only: call.Telegram}, func(s *scene) {
		a := s.bash("npm test")
		for _, guise := range []stage.Guise{stage.Quoted, stage.Collapsed} {
			s.ignored(s.room, s.Type(stage.Typed{From: s.admin, Chat: s.room, Text: "yes", Shift: later, Guise: guise}))
		}
		s.stillOpen(a)
	})
}

func TestReplyToThePromptsFileAnswersThePrompt(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		a, other := s.bash(strings.Repeat("make a; ", 1000)), s.bash("make b")
		s.Reply(s.admin, s.Message(s.T, "the file", func(m stage.Message) bool { return m.File != "" }), "y")
		s.allowed(a)
		s.stillOpen(other)
	})
}

func TestPairingInAPrivateChatsTopicPairsTheChat(t *testing.T) {
	play(t, setup{only: call.Telegram, env: testenv.Env{"ELFBOT_ADMINS": "", "ELFBOT_CHATS": ""}}, func(s *scene) {
		s.server.AwaitOutput("/pair ")
		code := regexp.MustCompile(`/pair (\w{10})`).FindStringSubmatch(s.server.Output())[1]
		private := s.Direct(s.admin)
		topic := s.NewThread(private)
		s.told(s.Command(s.admin, topic, "pair", code), "Paired")
		a := s.bash("make a")
		if a.Chat != private {
			s.Errorf("the prompt went to %s", a.Chat)
		}
		s.told(s.say(s.admin, s.NewThread(private), "y"), "Which request", a.code())

		// An earlier pairing may have stored the topic.
		s.DeleteThread(topic)
		req := testenv.Bash("make b")
		req.Chat = topic.String()
		s.tap(s.admin, s.ask(req), "Allow")
	})
}

func TestAnswerFindsItsRequestByButtonReplyOrCode(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		a, b, c, d := s.bash("make a"), s.bash("make b"), s.bash("make c"), s.bash("make d")
		which := s.told(s.say(s.admin, s.room, "y"), "Which request", a.code(), d.code())
		s.told(s.Reply(s.admin, a.Message, "y "+b.code()), "Which request")
		s.told(s.say(s.admin, s.room, "y 1l1l"), "Which request")
		s.stillOpen(a, b, c, d)

		s.tap(s.admin, b, "Allow")
		s.allowed(b)
		s.Reply(s.admin, c.Message, "y")
		s.allowed(c)
		s.Reply(s.admin, which, "N "+strings.ToUpper(d.code())+" not today")
		s.has(s.ends(d, call.Deny, call.ByHuman).Reason, "not today")
		s.told(s.say(s.admin, s.room, "n "+b.code()), "already ended", "Allowed")
		s.stillOpen(a)
	})
}

func TestBareWordMustBeASecondNewerThanThePrompt(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		a := s.bash("npm test")
		s.recorded(a)
		if s.Telegram != nil {
			a.At = a.At.Truncate(time.Second) // its clock has whole seconds
		}
		typedAfter := func(d time.Duration) string {
			return s.Type(stage.Typed{From: s.admin, Chat: s.room, Text: "y", Shift: time.Until(a.At.Add(d))})
		}
		s.told(typedAfter(500*time.Millisecond), "Which request")
		s.ignored(s.room, typedAfter(-time.Minute))
		s.stillOpen(a)
		typedAfter(1100 * time.Millisecond)
		s.allowed(a)
	})
}

func TestBareWordAfterAWithdrawalAsksWhich(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		a := s.bash("make a")
		s.server.Do(http.MethodDelete, "/v1/requests/"+a.id, s.server.AgentToken, "")
		s.has(s.Closed(s.T, a.Message).Text, "withdrawn")
		b := s.bash("make b")
		s.told(s.say(s.admin, s.room, "y"), "Which request", b.code())
		s.stillOpen(b)
	})
}

func TestBotIsSilentWithNothingOpenOrInAnotherConversation(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		s.ignored(s.room, s.say(s.admin, s.room, "yes"), s.say(s.admin, s.room, "no 4f2k"))
		a := s.bash("npm test")
		lunch := s.say(s.NewPerson(), s.room, "lunch?")
		s.ignored(s.room, s.Type(stage.Typed{From: s.admin, Chat: s.room, Text: "yes", ReplyTo: lunch, Shift: later}))
		s.stillOpen(a)
	})
}

func TestRepeatedEventDoesNotLandOnTheNextPrompt(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		a := s.bash("make a")
		word := s.Type(stage.Typed{From: s.admin, Chat: s.room, Text: "y", Shift: 20 * time.Second})
		s.allowed(a)
		b := s.bash("make b")
		s.Repeat(word)

		guest := s.NewPerson()
		refused := s.tap(guest, b, "Allow")
		s.told(refused, "may not")
		s.server.SetRole(guest, "admin")
		s.Repeat(refused)
		s.stillOpen(b)
	})
}

func TestRepeatedTapsAreToldTheDecision(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		a := s.bash("npm test")
		first, second, third := s.tap(s.admin, a, "Allow"), s.tap(s.admin, a, "Allow"), s.tap(s.admin, a, "Deny")
		s.told(second, "already ended", "Allowed", s.admin.ID())
		s.told(third, "already ended", "Allowed")
		s.Until(s.T, "the first tap's acknowledgement", func() bool { return s.Acknowledged(first) })
		if events := s.server.Audit("event=permission_granted"); len(events) != 1 {
			s.Errorf("the log has %+v", events)
		}
	})
}

func TestCodeOrButtonAnswersOnlyInItsOwnChannel(t *testing.T) {
	play(t, setup{before: withSecondRoom}, func(s *scene) {
		req := testenv.Bash("make b")
		req.Chat = s.second.String()
		a, b, c := s.bash("make a"), s.ask(req), s.bash("make c")
		s.say(s.admin, s.second, "y "+a.code())
		s.told(s.Press(s.admin, b.Message, a.Buttons[0].Data), "no longer open here")
		s.told(s.Press(s.admin, c.Message, a.Buttons[0].Data), "no longer open here")
		s.told(s.Press(s.admin, a.Message, "nonsense"), "no longer open here")
		s.told(s.Press(s.admin, a.Message, "session:"+a.id), "not offered")
		s.stillOpen(b, a, c)
	})
}

func TestOneAdminIsSilentAndAnotherAnswers(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		second, a := s.person("admin"), s.bash("npm test")
		s.Reply(second, a.Message, "approve")
		if r := s.ends(a, call.Allow, call.ByHuman); r.Approver != second {
			s.Errorf("got %s", r)
		}
	})
}

func TestDeafBotAsksOnlyForWhatItCanHear(t *testing.T) {
	play(t, setup{Options: stage.Options{Deaf: true}}, func(s *scene) {
		s.server.AwaitOutput(map[call.Platform]string{call.Telegram: "privacy mode", call.Discord: "Message Content"}[s.room.Platform])
		s.Settle(s.T, s.room)
		a, b := s.bash("make a"), s.bash("make b")
		s.has(a.Text, "reply to this message")
		s.Reply(s.admin, a.Message, "y")
		s.allowed(a)
		s.tap(s.admin, b, "Deny")
		s.denied(b)
	})
}

func TestSmallTalkApprovesNothing(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		colleague, a := s.person("member"), s.ask(testenv.Call("refund", "amount", "900"))
		s.recorded(a)
		s.say(colleague, s.room, "lunch at 1?")
		s.told(s.say(s.admin, s.room, "ok"), "decided nothing")
		s.ignored(s.room, s.say(s.admin, s.room, "no idea who broke it"), s.say(s.admin, s.room, "yes"))
		s.stillOpen(a)
		s.Type(stage.Typed{From: s.admin, Chat: s.room, Text: "ok", Mention: true, Shift: later})
		s.allowed(a)
	})
}
