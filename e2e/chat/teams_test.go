package chat_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestQuorumPromptShowsWhoHasAgreed(t *testing.T) {
	play(t, setup{env: testenv.Env{"ELFBOT_QUORUM": "2"}}, func(s *scene) {
		second, a := s.person("admin"), s.bash("make deploy")
		if s.has(a.Text, "Agreed: 0 of 2"); !slices.Equal(chat.Labels(a.Message), []string{"Allow", "Deny"}) {
			s.Errorf("the buttons are %q", chat.Labels(a.Message))
		}
		s.tap(s.admin, a, "Allow")
		voted := s.Message(s.T, "the vote", func(m stage.Message) bool { return m.ID == a.ID && len(m.Buttons) > 0 && m.Edits > 0 })
		_, voters, _ := strings.Cut(voted.Text, "Agreed: 1 of 2")
		s.has(voters, s.admin.ID())
		s.lacks(voters, second.ID())
		s.told(s.Reply(s.admin, a.Message, "y"), "already agreed")
		s.stillOpen(a)
		s.say(second, s.room, "yes")
		s.allowed(a)
		s.has(s.Closed(s.T, a.Message).Text, "Agreed: 2 of 2")
	})
}

func TestEscalatedCopyOnTheOtherPlatformClosesBoth(t *testing.T) {
	play(t, setup{before: func(s *scene) {
		s.far = chat.New(s.T, chat.Platforms[1-slices.Index(chat.Platforms, s.room.Platform)], stage.Options{})
		s.second = s.far.NewChannel(stage.Plain)
		s.server.Env = s.server.Env.And(s.far.Env()...).With(testenv.Env{"ELFBOT_ESCALATE_TO": s.second.String(), "ELFBOT_ESCALATE_AFTER": "1s"})
	}}, func(s *scene) {
		s.far.Ready(s.T)
		onCall := s.far.NewPerson()
		s.server.SetRole(onCall, "admin")
		a := s.bash("make deploy")
		copied := s.far.Prompt(s.T, a.id)
		if s.has(copied.Text, "Escalated", a.code()); !slices.Equal(copied.Pings, []call.Person{onCall}) {
			s.Errorf("the copy pings %v", copied.Pings)
		}
		s.far.Reply(onCall, copied, "y")
		s.allowed(a)
		s.has(s.Closed(s.T, a.Message).Text, string(onCall))
		s.far.Closed(s.T, copied)
	})
}

func TestServerRoleMakesAnAdminUntilThePersonLeaves(t *testing.T) {
	var role string
	play(t, setup{only: call.Discord, before: func(s *scene) {
		role = s.Discord.NewRole()
		s.server.Env["ELFBOT_DISCORD_ROLES"] = role + "=admin"
	}}, func(s *scene) {
		holder, a, b := s.NewPerson(), s.bash("make a"), s.bash("make b")
		s.told(s.tap(s.NewPerson(), a, "Allow"), "may not")
		s.Discord.SetRoles(holder, role)
		s.tap(holder, a, "Allow")
		s.allowed(a)
		s.told(s.Command(s.admin, s.room, "role", holder.ID(), "guest"), "guest")
		s.told(s.Command(s.admin, s.room, "remove", holder.ID()), "gives them a role again", "/role "+holder.ID()+" guest")
		s.Discord.Leave(holder)
		s.told(s.tap(holder, b, "Allow"), "may not")
		s.stillOpen(b)
	})
}
