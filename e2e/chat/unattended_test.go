package chat_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func (s *scene) saying(words string) stage.Message {
	s.Helper()
	return s.Message(s.T, words, func(m stage.Message) bool { return strings.Contains(m.Text, words) })
}

func TestSessionsThreadTakesQuestionsNoticesAndOneHint(t *testing.T) {
	play(t, setup{kind: stage.Threaded}, func(s *scene) {
		session := call.Context{Session: "s1"}
		options := strings.Fields("a b c d e f g h i " + strings.Repeat("long", 30))
		a := s.ask(call.Question{Question: "Which one, @everyone?", Options: options, Context: session}.Request())
		if len(a.Buttons) != 11 || !slices.Equal(a.Pings, []call.Person{s.admin}) {
			s.Errorf("the question is %+v", a.Message)
		}
		s.told(s.say(s.admin, a.Chat, "the second"), "is a question")
		s.tap(s.admin, a, "2. b")
		if r := s.ends(a, call.Allow, call.ByHuman); r.Answer != "b" {
			s.Errorf("got %s", r)
		}

		s.server.Do(http.MethodPost, "/v1/notices", s.server.AgentToken, testenv.JSON(call.Notice{Text: "Done, @everyone ```", Context: session}))
		notice := s.saying("Done")
		if notice.Chat != a.Chat || len(notice.Buttons) > 0 || slices.Contains(notice.Pings, "everyone") {
			s.Errorf("the notice is %+v", notice)
		}
		s.ignored(a.Chat, s.say(s.NewPerson(), a.Chat, "a guest's remark"))
		s.told(s.say(s.admin, a.Chat, "now update the docs"), "/pause")
		s.ignored(a.Chat, s.say(s.admin, a.Chat, "hello?"), s.Reply(s.admin, notice, "yes"))
		other := s.NewThread(s.room)
		s.ignored(other, s.say(s.admin, other, "lunch?"))
	})
}

func TestAdminsAreCalledUnderThePromptOnceItHasWaited(t *testing.T) {
	play(t, setup{kind: stage.Threaded}, func(s *scene) {
		req := inSession("make a", "s1")
		req.Requester, req.Timeout = s.person("member"), 8
		a := s.ask(req)
		called := s.saying("Nobody has answered")
		if called.Chat != a.Chat || called.Answers != a.ID || !slices.Equal(called.Pings, []call.Person{s.admin}) {
			s.Errorf("the call is %+v", called)
		}
		s.Reply(s.admin, called, "y")
		s.allowed(a)
	})
}

func TestDiscordCompletesOnlyWhatThePersonMaySee(t *testing.T) {
	play(t, setup{only: call.Discord}, func(s *scene) {
		owner, a := s.person("member"), s.bash("make "+strings.Repeat("long ", 50))
		s.server.Admin(http.MethodPost, "/v1/admin/agents", `{"name":"ci","owner":"`+string(owner)+`"}`)
		s.tap(s.admin, a, "Always")
		grant := s.grantFrom(a)
		suggested := func(who call.Person, command, option, typed string) (values []string) {
			for _, b := range s.Response(s.T, s.Discord.Complete(who, s.room, command, option, typed)).Buttons {
				values = append(values, b.Data)
			}
			return values
		}
		for _, row := range []struct {
			who                          call.Person
			command, option, typed, want string
		}{
			{s.admin, "pause", "agent", "", "ci default"}, {s.admin, "mode", "agent", "DEF", "default"}, {owner, "resume", "agent", "", "ci"},
			{s.NewPerson(), "pause", "agent", "", ""}, {s.admin, "revoke", "grant", "make", grant}, {owner, "revoke", "grant", "", ""},
		} {
			if got := suggested(row.who, row.command, row.option, row.typed); strings.Join(slices.Sorted(slices.Values(got)), " ") != row.want {
				s.Errorf("%+v gives %q", row, got)
			}
		}
		s.told(s.Command(owner, s.room, "mode", "ci", "plan"), "now in the mode plan")
	})
}
