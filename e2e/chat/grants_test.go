package chat_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func withSharedStores(s *scene) { s.server.Env = s.server.Env.With(testenv.Shared(s.T)) }

func (s *scene) grantFrom(a asked) string {
	s.Helper()
	s.allowed(a)
	return s.server.Audit("event=grant_created&request=" + a.id)[0].Grant
}

func TestRevokedGrantAsksAgainOnEveryReplica(t *testing.T) {
	play(t, setup{before: withSharedStores}, func(s *scene) {
		other, a := s.replica(), s.bash("make a")
		s.tap(s.admin, a, "Always")
		grant := s.grantFrom(a)
		if r := other.Ask(testenv.Bash("make a")); !r.Is(call.Allow, call.ByGrant) {
			s.Errorf("the other replica says %s", r)
		}
		s.told(s.Command(s.admin, s.room, "grants"), grant, "make a")
		s.told(s.Command(s.NewPerson(), s.room, "revoke", grant), "Only an admin")
		s.told(s.Command(s.admin, s.room, "revoke", grant), "revoked")
		s.told(s.Command(s.admin, s.room, "revoke", grant), "Not found")
		b := s.bash("make b")
		s.tap(s.admin, b, "Always")
		s.allowed(b)
		s.bash("make a")

		// The replica that does not listen posts this one.
		id := other.Open(testenv.Bash("make a"))
		s.Reply(s.admin, s.Prompt(s.T, id), "y")
		s.allowed(asked{id: id})
	})
}

func TestTimedGrantLapses(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		a, start := s.bash("make a"), time.Now()
		s.Reply(s.admin, a.Message, "always 15m")
		s.allowed(a)
		s.decidedAtOnce(testenv.Bash("make a"), call.Allow, call.ByGrant)
		created := s.server.Audit("event=grant_created")[0]
		until, err := time.Parse("until "+time.RFC3339, created.Reason)
		if err != nil || until.Before(start.Add(15*time.Minute-time.Second)) || until.After(time.Now().Add(15*time.Minute)) {
			s.Errorf("the grant lasts %s", created.Reason)
		}

		b := s.bash("make b")
		s.Reply(s.admin, b.Message, "always 1s")
		s.allowed(b)
		testenv.Eventually(s.T, "the grant to lapse", func() bool { return s.server.Ask(testenv.Bash("make b")).Pending() })
	})
}

func TestGrantDiesWithItsGiversRole(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		giver, a := s.person("admin"), s.bash("make a")
		s.say(giver, s.room, "всегда")
		s.allowed(a)
		s.told(s.Command(s.admin, s.room, "remove", giver.ID()), "removed")
		s.bash("make a")
	})
}

func TestSessionIsGivenByAdminsAndNeverAsABareWord(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		member := s.person("member")
		in := func(command, session string) call.Request {
			req := inSession(command, session)
			req.Requester = member
			return req
		}
		a := s.ask(in("make a", "s1"))
		if got := chat.Labels(a.Message); len(got) < 4 || !slices.Equal(got[:4], []string{"Allow", "Deny", "Always: this command, here", "Allow for session: all commands"}) {
			s.Errorf("the buttons are %q", got)
		}
		s.told(s.say(s.admin, a.Chat, "session"), "Which request")
		s.told(s.tap(member, a, "Allow for session"), "may not")
		s.stillOpen(a)
		s.Reply(s.admin, a.Message, "session")
		s.allowed(a)
		s.has(s.Closed(s.T, a.Message).Text, "for the session")
		s.decidedAtOnce(in("make b", "s1"), call.Allow, call.ByGrant)
		s.ask(in("make b", "s2"))
		s.server.Do(http.MethodDelete, "/v1/sessions/s1", s.server.AgentToken, "")
		s.ask(in("make b", "s1"))
	})
}

func TestPromptSaysWhenACallLeavesTheSandboxInEveryLanguage(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		s.lacks(s.bash("make inside").Text, "sandbox")
		req := inSession("touch marker", "")
		req.Sandbox, req.Disk = call.SandboxLeaving, &call.Disk{RunsChecked: true, Runs: []string{".git/hooks/pre-push"}}
		for language, word := range map[string]string{"en": "sandbox", "ru": "песочниц", "zh": "沙箱", "ja": "サンドボックス"} {
			s.Response(s.T, s.Command(s.admin, s.room, "language", language))
			// Once for the call, and once for the code that it would run.
			if a := s.ask(req); strings.Count(a.Text, word) < 2 || !strings.Contains(a.Text, "hooks/pre") {
				s.Errorf("in %s:\n%s", language, a.Text)
			}
		}
	})
}

func TestPatternButtonCoversLikeCommands(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		a := s.ask(inSession("pytest tests/a.py", "s1"))
		s.tap(s.admin, a, "Pattern: pytest *")
		s.allowed(a)
		s.decidedAtOnce(inSession("pytest tests/b.py", "s1"), call.Allow, call.ByGrant)
		s.ask(inSession("make b", "s1"))
	})
}
