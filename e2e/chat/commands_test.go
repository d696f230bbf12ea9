package chat_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestPairingNeedsOnlyTheToken(t *testing.T) {
	play(t, setup{env: testenv.Env{"ELFBOT_ADMINS": "", "ELFBOT_CHATS": ""}}, func(s *scene) {
		s.server.AwaitOutput("makes its sender an admin")
		if s.Discord != nil {
			s.has(s.server.Output(), "permissions=309237746688")
		}
		code := regexp.MustCompile(`/pair (\w+)`).FindStringSubmatch(s.server.Output())[1]
		s.told(s.Command(s.admin, s.room, "pair", "WRONG"), "wrong")
		s.told(s.Command(s.admin, s.room, "start", strings.ToLower(code)), "Paired")
		s.told(s.Command(s.NewPerson(), s.room, "pair", code), "wrong")
		a := s.bash("npm test")
		s.tap(s.admin, a, "Allow")
		s.allowed(a)
	})
}

func TestCommandsAreRegisteredAndExplained(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		help := s.told(s.Command(s.NewPerson(), s.room, "help"))
		for _, name := range strings.Fields("pair role roles whoami pending grants revoke audit pause resume help remove language open away back agents mode") {
			if s.has(help.Text, "/"+name); !slices.Contains(s.Menu(), name) {
				s.Errorf("/%s is not registered", name)
			}
		}
		if s.Discord != nil && !help.Private {
			s.Error("the response is not ephemeral")
		}
	})
}

func TestOnlyAdminsManageAndTheLastOneStays(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		member := s.person("member")
		for _, command := range [][]string{{"role", member.ID(), "admin"}, {"remove", s.admin.ID()}, {"roles"}, {"audit"}, {"pause"}, {"resume"}, {"open"}, {"language", "ru"}} {
			s.told(s.Command(member, s.room, command[0], command[1:]...), "Only an admin")
		}
		s.told(s.Command(member, s.room, "whoami"), string(member), "member", s.room.String())
		s.told(s.Command(s.admin, s.room, "role", s.admin.ID(), "guest"), "last admin")
		s.told(s.Command(s.admin, s.room, "role", "@alice", "member"), "/role ID")
		s.told(s.Command(s.admin, s.room, "remove", "777"), "Not found")
		if listed := s.told(s.Command(s.admin, s.room, "roles"), s.admin.ID(), member.ID()); len(listed.Pings) > 0 {
			s.Errorf("the listing pings %v", listed.Pings)
		}
	})
}

func TestRoleCanBeGivenInReplyToThePerson(t *testing.T) {
	play(t, setup{kind: stage.Threaded}, func(s *scene) {
		topic, newcomer := s.NewThread(s.room), s.NewPerson()
		s.told(s.say(s.admin, topic, "/role member"), "/role ID")
		forward := s.Type(stage.Typed{From: newcomer, Chat: topic, Text: "look", Guise: stage.Forwarded})
		s.told(s.Type(stage.Typed{From: s.admin, Chat: topic, Text: "/role member", ReplyTo: forward}), "/role ID")
		s.told(s.Type(stage.Typed{From: s.admin, Chat: topic, Text: "/Role Member", ReplyTo: s.say(newcomer, topic, "hello")}), newcomer.ID())
		s.told(s.Command(newcomer, topic, "whoami"), "member")
	})
}

func TestPauseDeniesOpenAndNewRequests(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		a := s.bash("npm test")
		s.told(s.Command(s.admin, s.room, "pending"), a.code(), "npm test")
		s.told(s.Command(s.admin, s.room, "pause"), "Paused")
		s.ends(a, call.Deny, call.ByPause)
		s.has(s.Closed(s.T, a.Message).Text, "paused")
		s.decidedAtOnce(testenv.Call("Read", "file_path", "README.md"), call.Deny, call.ByPause)
		s.told(s.Command(s.admin, s.room, "resume"), "Resumed")
		s.told(s.Command(s.admin, s.room, "pending"), "No requests")
		s.told(s.Command(s.admin, s.room, "audit"), "gate_resumed", "npm test")
		s.bash("npm test")
	})
}

func TestListingsDoNotLeakIntoOtherChats(t *testing.T) {
	play(t, setup{before: withSecondRoom}, func(s *scene) {
		granted := s.bash("make hidden")
		s.tap(s.admin, granted, "Always")
		s.allowed(granted)
		s.bash("make hidden too")
		strangers := s.NewChannel(stage.Plain)
		for _, command := range []string{"/roles", "/grants", "/audit", "/pending"} {
			s.lacks(s.told(s.say(s.admin, strangers, command)).Text, "hidden", s.admin.ID())
			s.lacks(s.told(s.say(s.admin, s.second, command)).Text, "hidden")
		}
		private := s.Direct(s.admin)
		for _, command := range []string{"/grants", "/audit", "/pending"} {
			s.told(s.say(s.admin, private, command), "make hidden")
		}
	})
}

func TestSignInLinkIsNeverShownToAGroup(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		if s.Telegram != nil {
			s.told(s.Command(s.admin, s.room, "open"), "cannot write to you")
		} else {
			s.told(s.Command(s.admin, s.room, "open"), "/signin?code=")
		}
		private := s.Direct(s.admin)
		s.told(s.say(s.admin, s.room, "/open"), "private chat")
		s.Message(s.T, "the link", func(m stage.Message) bool { return m.Chat == private && strings.Contains(m.Text, "/signin?code=") })
		for _, m := range s.Messages() {
			if strings.Contains(m.Text, "code=") && (m.Previews || !m.Private && m.Chat != private) {
				s.Errorf("the link is exposed: %+v", m)
			}
		}
	})
}

func TestGuestCannotFloodTheChatOrTheLog(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		guest, a := s.NewPerson(), s.bash("npm test")
		for range 100 {
			s.Reply(guest, a.Message, "y")
			s.say(guest, s.room, "/roles")
		}
		s.stillOpen(a)
		s.tap(s.admin, a, "Allow")
		s.allowed(a)
		if said, logged := len(s.Messages()), len(s.server.Audit("")); said < 20 || said > 30 || logged > 35 {
			s.Errorf("200 messages made %d responses and %d events", said, logged)
		}
	})
}
