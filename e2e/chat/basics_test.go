package chat_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/model"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestAdminAllowsWithAMentionAndIsNamedInTheLog(t *testing.T) {
	play(t, setup{bothStores: true}, func(s *scene) {
		a := s.bash("npm test")
		if !strings.HasPrefix(strings.ReplaceAll(a.Text, "**", ""), "Confirmation needed: Bash\n") || strings.Count(a.Text, "npm test") != 1 || !slices.Equal(a.Blocks, []string{"npm test"}) {
			s.Errorf("the prompt is:\n%s", a.Text)
		}
		if got := chat.Labels(a.Message); !slices.Equal(got, []string{"Allow", "Deny", "Always: this command, here", "Pattern: npm test *"}) {
			s.Errorf("the buttons are %q", got)
		}
		s.Type(stage.Typed{From: s.admin, Chat: s.room, Text: "はい", Mention: true, Shift: later})
		s.allowed(a)
		if events := s.server.Audit("event=permission_granted&request=" + a.id); len(events) != 1 || events[0].Approver != s.admin {
			s.Errorf("the log has %+v", events)
		}
		s.has(s.Closed(s.T, a.Message).Text, "npm test", a.code(), "Allowed by")
	})
}

func TestGuestChangesNothingUntilGivenARole(t *testing.T) {
	play(t, setup{bothStores: true}, func(s *scene) {
		guest, a := s.NewPerson(), s.bash("npm test")
		s.told(s.tap(guest, a, "Allow"), "may not")
		s.told(s.say(guest, s.room, "yes"), "may not")
		s.stillOpen(a)
		if events := s.server.Audit("event=answer_refused"); len(events) != 2 || events[0].Actor != guest || events[1].Actor != guest {
			s.Errorf("the log has %+v", events)
		}

		read := testenv.Call("Read", "file_path", "README.md")
		read.Requester = guest
		s.decidedAtOnce(read, call.Deny, call.ByRole)
		s.told(s.Command(s.admin, s.room, "role", guest.ID(), "member"), guest.ID(), "member")
		own := s.ask(read)
		s.told(s.tap(guest, a, "Allow"), "may not")
		s.tap(guest, own, "Allow")
		s.allowed(own)
	})
}

func withGuardian(mode string, reply model.Reply) func(*scene) {
	return func(s *scene) {
		s.model = model.New(s.T)
		s.model.Always(reply)
		s.server.Env = s.server.Env.And(s.model.Env(mode)...)
	}
}

func TestBlockedCallsNeverReachTheChat(t *testing.T) {
	play(t, setup{bothStores: true, before: withGuardian("ask", model.Rating("critical", "sends data away"))}, func(s *scene) {
		s.decidedAtOnce(testenv.Bash("cat .env"), call.Deny, call.ByFirewall)
		s.decidedAtOnce(testenv.Bash("make upload"), call.Deny, call.ByGuardian)
		s.Settle(s.T, s.room)
		if shown := s.Messages(); len(shown) != 1 {
			s.Errorf("the chat has %+v", shown)
		}
	})
}

func TestAlwaysCoversThatCommandAndNoOther(t *testing.T) {
	play(t, setup{bothStores: true}, func(s *scene) {
		long := "npm test -- " + strings.Repeat("a", 120)
		for _, pair := range [][2]string{{long + "1", long + "2"}, {"rm -r build", "rm -r data"}, {"git status && rm -r tmp", "rm notes"}} {
			a := s.bash(pair[0])
			s.tap(s.admin, a, "Always")
			s.allowed(a)
			s.decidedAtOnce(testenv.Bash(pair[0]), call.Allow, call.ByGrant)
			s.bash(pair[1])
		}
	})
}

func TestSixAtOnceGiveFivePromptsAndOneRefusal(t *testing.T) {
	play(t, setup{bothStores: true, limited: true}, func(s *scene) {
		replies := make(chan testenv.Reply)
		for i := range 6 {
			go func() {
				r, _ := s.server.Try(s.Context(), http.MethodPost, "/v1/requests?wait=0", s.server.AgentToken, testenv.JSON(testenv.Bash(fmt.Sprint("make t", i))))
				replies <- r
			}()
		}
		var open []string
		for range 6 {
			if r := <-replies; r.Pending() {
				open = append(open, r.ID)
			} else if !r.Is(call.Deny, call.ByCapacity) || r.Status != http.StatusTooManyRequests {
				s.Errorf("got %s", r)
			}
		}
		for _, id := range open {
			s.Prompt(s.T, id)
		}
		if len(open) != 5 || len(s.Messages()) != 5 {
			s.Errorf("%d requests are open, with %d prompts", len(open), len(s.Messages()))
		}
	})
}

func TestSilenceDeniesAndALateYesLetsTheCallThroughOnce(t *testing.T) {
	play(t, setup{bothStores: true}, func(s *scene) {
		req := testenv.Bash("npm test")
		req.Timeout = 6
		a := s.ask(req)
		if r := s.ends(a, call.Deny, call.ByTimeout); r.Approver != "" {
			s.Errorf("a person is named: %s", r)
		}
		a.Message = s.Closed(s.T, a.Message)
		s.has(a.Text, "npm test", "expired")
		s.told(s.tap(s.admin, a, "Allow"), "expired", "allows it once")
		s.ends(a, call.Deny, call.ByTimeout)
		s.decidedAtOnce(req, call.Allow, call.ByGrant)
		s.ask(req)
	})
}

func TestPlatformWithOnlyTheCommonCallsIsEnough(t *testing.T) {
	play(t, setup{Options: stage.Options{Minimal: true}, kind: stage.Threaded}, func(s *scene) {
		a := s.ask(inSession("npm test", "s1"))
		s.say(s.admin, s.room, "y")
		s.allowed(a)
		s.Closed(s.T, a.Message)
		b := s.ask(inSession("npm run build", "s1"))
		s.tap(s.admin, b, "Deny")
		s.denied(b)
		s.told(s.Command(s.admin, s.room, "whoami"), string(s.admin), "admin")
	})
}
