package chat_test

import (
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/discord"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/fake/telegram"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestPromptAndFollowUpsStayInTheNamedThread(t *testing.T) {
	play(t, setup{kind: stage.Threaded}, func(s *scene) {
		thread, req := s.NewThread(s.room), inSession("npm test", "s1")
		req.Chat = chat.Address(thread)
		a := s.ask(req)
		s.told(s.say(s.NewPerson(), thread, "y"), "may not")
		s.say(s.admin, thread, "y")
		s.allowed(a)
		s.Closed(s.T, a.Message)
		for _, m := range s.Messages() {
			if m.Chat != thread {
				s.Errorf("this went to %s: %s", m.Chat, m.Text)
			}
		}
	})
}

func TestEachSessionGetsAThreadAndAllCountTowardTheCap(t *testing.T) {
	for name, kind := range map[string]stage.Kind{"text channel": stage.Threaded, "forum": stage.Forum} {
		t.Run(name, func(t *testing.T) {
			play(t, setup{kind: kind}, func(s *scene) {
				a, again, b := s.ask(inSession("make a", "s1")), s.ask(inSession("make a2", "s1")), s.ask(inSession("make b", "s2"))
				if a.Chat.Thread == "" || again.Chat != a.Chat || b.Chat == a.Chat || b.Chat.Channel() != s.room {
					s.Fatalf("the prompts are in %s, %s and %s", a.Chat, again.Chat, b.Chat)
				}
				s.bash("make c")
				s.ask(inSession("make d", "s3"))
				s.decidedAtOnce(inSession("make e", "s4"), call.Deny, call.ByCapacity)
				s.say(s.admin, b.Chat, "y")
				s.allowed(b)
				s.stillOpen(a, again)

				s.DeleteThread(b.Chat)
				if next := s.ask(inSession("make b2", "s2")); next.Chat.Thread == "" || next.Chat == b.Chat {
					s.Errorf("after its thread was deleted, a session's prompt is in %s", next.Chat)
				}
			})
		})
	}
}

func TestPromptGoesToTheChannelWhenAThreadIsRefused(t *testing.T) {
	play(t, setup{kind: stage.Threaded}, func(s *scene) {
		s.Driver.Fail(stage.Thread, stage.Refused)
		a, b := s.ask(inSession("make a", "s1")), s.ask(inSession("make b", "s2"))
		if a.Chat != s.room || b.Chat != s.room || len(s.Calls(stage.Thread)) != 1 {
			s.Errorf("the prompts are in %s and %s, after %d tries for a thread", a.Chat, b.Chat, len(s.Calls(stage.Thread)))
		}
	})
}

func TestPromptsWorkInDirectMessagesEvenWhenTheBotIsDeaf(t *testing.T) {
	play(t, setup{Options: stage.Options{Deaf: true}, before: func(s *scene) {
		s.room = s.Direct(s.admin)
		s.server.Env["ELFBOT_CHATS"] = s.room.String()
	}}, func(s *scene) {
		a := s.ask(inSession("make a", "s1"))
		s.lacks(a.Text, "reply to this")
		s.say(s.admin, s.room, "y")
		s.allowed(a)
		b := s.bash("make b")
		s.tap(s.admin, b, "Deny")
		s.denied(b)
	})
}

func TestNobodyEntitledIsDeniedAtOnce(t *testing.T) {
	play(t, setup{env: testenv.Env{"ELFBOT_ADMINS": ""}}, func(s *scene) {
		s.has(s.decidedAtOnce(testenv.Bash("npm test"), call.Deny, call.ByUndeliverable).Reason, "ELFBOT_ADMINS")
	})
}

func TestRefusedSendIsDeniedWithItsCause(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		s.Driver.Fail(stage.Send, stage.Refused)
		r := s.ends(asked{id: s.server.Ask(testenv.Bash("npm test")).ID}, call.Deny, call.ByUndeliverable)
		s.has(r.Reason, map[call.Platform]string{call.Telegram: "kicked", call.Discord: "Missing Permissions"}[s.room.Platform])
	})
}

func TestSendsSurviveRateLimitsAndOutages(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		s.Driver.Fail(stage.Send, stage.Busy, stage.Broken, stage.Cut)
		s.Driver.Fail(stage.Edit, stage.Busy, stage.Lost)
		a := s.bash("npm test")
		if calls := s.Calls(stage.Send); calls[1].At.Sub(calls[0].At) < stage.RetryAfter {
			s.Errorf("the send was retried after %s", calls[1].At.Sub(calls[0].At))
		}
		s.tap(s.admin, a, "Allow")
		s.allowed(a)
		s.Closed(s.T, a.Message)
		s.lacks(s.server.Output(), telegram.Token, discord.Token)
	})
}

func TestPromptWhoseReceiptWasLostStillAnswers(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		s.Driver.Fail(stage.Send, stage.Lost)
		a := s.bash("npm test")
		s.Until(s.T, "the retry", func() bool { return len(s.Calls(stage.Send)) == 2 })
		s.tap(s.admin, a, "Allow")
		s.allowed(a)
		if s.Discord != nil {
			if s.Closed(s.T, a.Message); len(s.Messages()) != 1 {
				s.Errorf("the retry posted again: %+v", s.Messages())
			}
		}
	})
}

func TestAgentDoesNotWaitForTheEdit(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		for range 600 {
			s.Driver.Fail(stage.Edit, stage.Busy)
		}
		a := s.bash("make a")
		s.tap(s.admin, a, "Allow")
		s.allowed(a)
		s.Until(s.T, "the edit", func() bool { return len(s.Calls(stage.Edit)) > 0 })
		s.bash("make b")
	})
}

func TestGroupThatBecameASupergroupIsFollowed(t *testing.T) {
	for name, announced := range map[string]bool{"announced": true, "found on sending": false} {
		t.Run(name, func(t *testing.T) {
			play(t, setup{only: call.Telegram}, func(s *scene) {
				granted := s.bash("make granted")
				s.tap(s.admin, granted, "Always")
				s.Closed(s.T, granted.Message)
				waiting := s.bash("make waiting")
				s.stillOpen(waiting)

				moved := s.Telegram.Upgrade(s.room, announced)
				if fresh := s.bash("make fresh"); fresh.Chat != moved {
					s.Errorf("a new prompt is in %s", fresh.Chat)
				}
				waiting.Message = s.Message(s.T, "the open prompt to follow", func(m stage.Message) bool { return m.Chat == moved && chat.RequestOf(m) == waiting.id })
				s.Reply(s.admin, waiting.Message, "y")
				s.allowed(waiting)
				s.decidedAtOnce(testenv.Bash("make granted"), call.Allow, call.ByGrant)
			})
		})
	}
}

func TestArchivedThreadStillTakesPromptsAndEdits(t *testing.T) {
	play(t, setup{only: call.Discord}, func(s *scene) {
		a := s.ask(inSession("make a", "s1"))
		s.Discord.Archive(a.Chat)
		s.server.Answer(a.id, call.AnswerDeny)
		s.Closed(s.T, a.Message)
		s.Discord.Archive(a.Chat)
		if b := s.ask(inSession("make b", "s1")); b.Chat != a.Chat {
			s.Errorf("the prompt is in %s", b.Chat)
		}
	})
}

func TestAdminWhomTelegramCannotMentionDoesNotBlockThePrompt(t *testing.T) {
	play(t, setup{only: call.Telegram}, func(s *scene) {
		s.server.SetRole("telegram:42", "admin")
		a := s.bash("npm test")
		s.tap("telegram:42", a, "Allow")
		s.has(s.Closed(s.T, a.Message).Text, "Allowed by Person (telegram:42)")
	})
}
