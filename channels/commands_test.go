package channels_test

import (
	"strings"
	"testing"

	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/testkit/gatetest"
)

func TestOwnerTightensAndPausesOnlyTheirOwnAgent(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		ci := s.AddAgent("ci", settings.Changes{"owner": string(member), "mode": "workspace"})
		s.AddAgent("hidden", settings.Changes{"chats": "telegram:-200"})
		s.is(s.say(member, "/agents"), "ci · mode workspace · owner telegram:3")
		s.has(s.say(guest, "/agents"), "Only an admin")
		s.lacks(s.say(ada, "/agents"), "hidden")
		s.has(s.whisper(ada, "/agents"), "ci", "default", "hidden")

		for _, refused := range []string{"/mode ci riskyOnly", "/mode hidden plan", "/pause", "/pause hidden", "/pause nobody"} {
			s.has(s.say(member, refused), "Only an admin", "owner may")
		}
		s.is(s.say(member, "/mode CI Default"), "The agent ci is now in the mode default.")
		s.has(s.say(ada, "/mode ci fast"), "/mode AGENT plan|")
		s.is(s.say(ada, "/mode nobody plan"), "Not found: nobody")

		s.has(s.say(member, "/pause ci"), "ci is paused")
		ci.Ask(bash("make a"), "deny paused")
		s.Ask(bash("make a"), "pending")
		s.is(s.say(member, "/resume ci"), "Resumed.")
		s.say(ada, "/pause ci")
		s.has(s.say(member, "/resume ci"), "Only an admin")
		s.has(s.say(ada, "/resume"), "ci is paused")
		s.has(s.say(ada, "/pause cj"), "Not found: cj", "Every request is denied")
		s.has(s.say(ada, "/resume ci"), "stays paused")
	})
}

func TestAuditFindsWhoApprovedACall(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		ci := s.AddAgent("ci", settings.Changes{"owner": string(member)})
		id := ci.Open(bash("# tidy  up\nmake Ｘ"))
		s.tap(guest, id, "Allow")
		s.tap(gatetest.Bo, id, "Allow")
		s.ask(bash("make other"))
		for _, search := range []string{"TIDY  UP", "make ｘ", s.code(id), id, "person:telegram:2", "agent:ci session:s1 day:today"} {
			found := s.whisper(ada, "/audit "+search)
			s.has(found, "permission_granted · agent ci · by telegram:2\n"+s.code(id)+` · Bash: # tidy  up\nmake`)
			s.lacks(found, "other")
		}
		s.has(s.say(ada, "/audit event:answer_refused"), "by telegram:4")
		created := s.say(ada, "/audit agent:ci event:agent_created")
		s.has(created, "agent ci · by telegram:1")
		s.lacks(created, "telegram:3")
		if got := s.say(ada, "/audit 2"); strings.Count(got, " UTC") != 2 {
			t.Errorf("two events are:\n%s", got)
		}
		s.has(s.say(ada, "/audit day:someday"), "write a day as")
		s.has(s.say(ada, "/audit %"), "nothing to show")
	})
}

func TestGrantsSayWhatTheyCoverAndWhichRequestMadeThem(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		staging := bash("# first\nmake migrate")
		staging.Workspace = "/srv/staging"
		always, pattern, session := s.ask(staging), s.ask(bash("pytest a.py")), s.ask(bash("make b"))
		s.tap(ada, always, "Always")
		s.tap(ada, pattern, "Pattern")
		s.tap(ada, session, "Allow for session")
		s.has(s.say(ada, "/grants"), "always Bash: # first ⏎ make migrate (in /srv/staging)", "request "+always,
			"the pattern Bash: pytest *\nagent default · in the project /home/dev/shop", "every unflagged Bash command that stays on the machine and in any sandbox\nagent default · in the session s1")
		s.lacks(s.say(ada, "/grants PYTEST"), "migrate", "Not found")
		s.has(s.say(member, "/grants"), "No grants")
	})
}
