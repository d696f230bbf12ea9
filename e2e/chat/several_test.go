package chat_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

var stores = call.Question{Question: "Which stores?", Options: []string{"Postgres", "Redis, managed", "API_KEY=dummy123abcXYZ"}, Multiple: true}

func TestEachPersonTicksAndSendsTheirOwnChoice(t *testing.T) {
	play(t, setup{bothStores: true, env: testenv.Env{"ELFBOT_APPROVERS": "members"}}, func(s *scene) {
		ben, q := s.person("member"), s.ask(stores.Request())
		shows := func(text string) {
			s.Helper()
			s.Message(s.T, "the prompt to say "+text, func(m stage.Message) bool { return m.ID == q.ID && strings.Contains(m.Text, text) })
		}
		s.lacks(q.Text, "multiple", "dummy123abcXYZ")
		s.tap(s.admin, q, "3. API_KEY=[masked]")
		s.tap(s.admin, q, "2. Redis, managed")
		shows("has chosen 2, 3")
		s.told(s.tap(ben, q, "Send my choice"), "chosen nothing")
		s.told(s.tap(s.NewPerson(), q, "1. Postgres"), "You may not")
		s.tap(ben, q, "2. Redis, managed")
		s.tap(s.admin, q, "2. Redis, managed")
		s.tap(s.admin, q, "1. Postgres")
		shows("has chosen 1, 3")
		s.stillOpen(q)

		s.tap(s.admin, q, "Send my choice")
		if d := s.ends(q, call.Allow, call.ByHuman); !slices.Equal(d.Options, []string{"Postgres", "API_KEY=dummy123abcXYZ"}) || d.Answer != "Postgres, API_KEY=dummy123abcXYZ" {
			s.Errorf("the agent got %s", d)
		}
		closed := s.Closed(s.T, q.Message).Text
		s.has(closed, "had chosen 2", ben.ID())
		s.lacks(closed, "chosen 1, 3", "dummy123abcXYZ")
		s.told(s.tap(ben, q, "Send my choice"), "already ended")
	})
}

func TestSeveralOptionsCanBeTyped(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		both := stores.Options[:2]
		for typed, want := range map[string][]string{
			"2, 1": both, "１、２。": both, "1 and 2": both, "1 и 2 2": both, "2": both[1:], "Redis, managed": both[1:], "Postgres": both[:1], "neither of them": nil,
		} {
			q := s.ask(stores.Request())
			s.Reply(s.admin, q.Message, typed)
			if d := s.ends(q, call.Allow, call.ByHuman); !slices.Equal(d.Options, want) || want == nil && d.Answer != typed {
				s.Errorf("%q gave %s", typed, d)
			}
		}
		q := s.ask(stores.Request())
		s.told(s.Reply(s.admin, q.Message, "1, 4"), "from 1 to 3")
		s.stillOpen(q)
	})
}

func TestSeveralOptionsAreTypedInTheTerminalOrSentByTheAdminToken(t *testing.T) {
	t.Parallel()
	server := testenv.New(t, nil)
	term := attach(t, server)
	id := server.Open(stores.Request())
	term.shows("Several may be chosen")
	term.enter(regexp.MustCompile(`as in (\w+ 1, 2)`).FindStringSubmatch(term.screen.String())[1])
	if d := server.Await(id); !slices.Equal(d.Options, stores.Options[:2]) {
		t.Errorf("the agent got %s", d)
	}

	server.AdminToken = testenv.AdminToken
	one := stores
	one.Multiple = false
	for _, c := range []struct {
		question call.Question
		options  string
		status   int
	}{{stores, "[3,1]", http.StatusOK}, {stores, "[1,4]", http.StatusUnprocessableEntity}, {one, "[1,2]", http.StatusUnprocessableEntity}} {
		if r := server.Do(http.MethodPost, "/v1/requests/"+server.Open(c.question.Request())+"/answer", server.AdminToken, `{"options":`+c.options+`}`); r.Status != c.status {
			t.Errorf("%s gave %s", c.options, r)
		}
	}
}
