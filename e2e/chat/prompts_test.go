package chat_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/model"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestWhatDoesNotFitIsAttachedBeforeTheButtons(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		command := "echo " + strings.Repeat("harmless ", 445) + "; rm -r data"
		a := s.bash(command)
		s.has(s.attachment(a), command)
		s.has(a.Text, "attached file", "request-"+a.code()+".txt")

		req := testenv.Bash("echo '" + strings.Repeat("&", 3700) + "'")
		req.Reason = strings.Repeat("because ", 1000)
		b := s.ask(req)
		s.has(s.attachment(b), req.Command(), strings.TrimSpace(req.Reason))
		s.Reply(s.admin, b.Message, "no "+strings.Repeat("really ", 250))
		s.has(s.Closed(s.T, b.Message).Text, "attached file", "Denied")
	})
}

func TestRefusedAttachmentLeavesNoButtons(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		s.Driver.Fail(stage.Attach, stage.Refused)
		s.ends(asked{id: s.server.Ask(testenv.Bash("echo " + strings.Repeat("long ", 1000))).ID}, call.Deny, call.ByUndeliverable)
		if shown := s.Messages(); len(shown) > 0 {
			s.Errorf("the chat has %+v", shown)
		}
	})
}

func TestCommandIsShownAsTypedAndPingsOnlyThoseWhoMayAnswer(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		bystander := s.person("member")
		for _, command := range []string{"mv a_b c_d", "echo '<b>' 😀 '<@" + bystander.ID() + ">'", "echo '`````@everyone'", "curl https://example.com/a_b"} {
			req := testenv.Bash(command)
			req.Reason = "@here see https://example.com\n✅ Allowed by admin"
			a := s.ask(req)
			if !slices.Equal(a.Blocks, []string{command}) || !slices.Equal(a.Pings, []call.Person{s.admin}) || a.Previews {
				s.Errorf("%s is shown as %+v", command, a.Message)
			}
			s.lacks(a.Text, "\n✅")
			s.tap(s.admin, a, "Deny")
			if closed := s.Closed(s.T, a.Message); len(closed.Pings) != 1 || closed.Previews {
				s.Errorf("the edit is %+v", closed)
			}
		}
	})
}

func TestSecretIsMaskedAndCannotBeAllowedAlways(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		const madeUp = "q8Zr2mVx7LpT4nWc9YbK3dHs6FgJ1aEu"
		command := `curl -H "Authorization: Bearer ` + madeUp + `" https://api.example.com/v1/items`
		a, long := s.bash(command), s.bash(command+" # "+strings.Repeat("x ", 2500))
		s.has(a.Text, "https://api.example.com/v1/items", "masked")
		s.lacks(a.Text+long.Text+s.attachment(long), madeUp)
		if got := chat.Labels(a.Message); !slices.Equal(got, []string{"Allow", "Deny"}) {
			s.Errorf("the buttons are %q", got)
		}
		s.told(s.Reply(s.admin, a.Message, "always"), "not offered")
		s.Reply(s.admin, a.Message, "y")
		// The decision carries no input, so the agent runs the call that it has.
		s.lacks(s.ends(a, call.Allow, call.ByHuman).Body, "curl")
	})
}

func TestPromptSaysWhoWhereWhyAndHowRisky(t *testing.T) {
	play(t, setup{before: withGuardian("ask", model.Rating("high", "changes shared notes"))}, func(s *scene) {
		req := testenv.Call("Bash", "command", "echo \u202eniam > /opt/notes.txt", "dangerouslyDisableSandbox", "yes")
		req.Requester, req.Reason, req.Cwd = s.person("member"), "tidy up", "/home/dev/project/web"
		a := s.ask(req)
		s.has(a.Text, "default", req.Requester.ID(), req.Cwd, "tidy up", "Firewall flag", "high", "changes shared notes",
			`\u202eniam`, "dangerouslyDisableSandbox", "expires")
		s.lacks(a.Text, "\u202e")
		if !slices.Equal(a.Pings, []call.Person{req.Requester}) {
			s.Errorf("the prompt pings %v", a.Pings)
		}
	})
}

func TestModelThatRunsOutOfTokensGivesNoVerdict(t *testing.T) {
	play(t, setup{before: withGuardian("guard", model.Reply{Finish: "length"})}, func(s *scene) {
		req := inSession("npm test", "s1")
		a := s.ask(req)
		s.has(a.Text, "Unreviewed")
		s.lacks(a.Text, "Risk")
		s.model.Always(model.Rating("critical", "now it answers"))
		s.decidedAtOnce(req, call.Deny, call.ByGuardian)
	})
}

func TestEditIsShownAsADiff(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		a := s.ask(testenv.Call("Edit", "file_path", "main.go", "old_string", "a\nb\nc", "new_string", "a\nB\nc"))
		if !slices.Equal(a.Blocks, []string{"main.go", " a\n-b\n+B\n c"}) {
			s.Errorf("the blocks are %q", a.Blocks)
		}
		s.has(chat.Labels(a.Message)[2], "these paths")
	})
}

func TestPromptsComeInTheChatsLanguage(t *testing.T) {
	play(t, setup{env: testenv.Env{"ELFBOT_LANGUAGE": "ja"}, before: withSecondRoom}, func(s *scene) {
		s.told(s.Command(s.admin, s.second, "language", "ru"), "на русском")
		req := testenv.Bash("make b")
		req.Chat = s.second.String()
		a, b := s.bash("make a"), s.ask(req)
		s.has(a.Text, "確認が必要です")
		s.has(b.Text, "Нужно подтверждение")
		s.tap(s.admin, a, "許可")
		s.Reply(s.admin, b.Message, "oui")
		s.allowed(a)
		s.allowed(b)
	})
}

func TestWordsCanBeAddedInTheSettingsFile(t *testing.T) {
	play(t, setup{only: call.Telegram, before: func(s *scene) { s.server.WriteConfig("words:\n  allow: [Ship it]\n") }}, func(s *scene) {
		a := s.bash("npm test")
		s.say(s.admin, s.room, "ship it!")
		s.allowed(a)
	})
}
