//go:build unix

package agents_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestSomeoneAwayIsToldTheFactsOfARealRepository(t *testing.T) {
	t.Parallel()
	for _, platform := range chat.Platforms {
		t.Run(string(platform), func(t *testing.T) {
			t.Parallel()
			room := chat.New(t, platform, stage.Options{Unlimited: true})
			admin, channel := room.NewPerson(), room.NewChannel(stage.Plain)
			m := newMachine(t, testenv.Env{"ELFBOT_MODE": "riskyOnly", "ELFBOT_ADMINS": string(admin), "ELFBOT_CHATS": chat.Address(channel)}.And(room.Env()...))
			room.Ready(t)
			event := func(name, rest string) *job {
				return m.elfbot(`{"hook_event_name":"`+name+`","session_id":"s1","cwd":`+testenv.JSON(m.project)+`,`+rest+`}`, "hook", "claude")
			}
			// play runs a call whose command has some effect, and taps the buttons of the prompts before and after it.
			play := func(command, effect, before, after string) {
				t.Helper()
				tool := `"tool_name":"Bash","tool_input":{"command":` + testenv.JSON(command) + `}`
				answered := func(j *job, label string) testenv.Result {
					if label != "" {
						room.Tap(admin, room.Prompt(t, m.prompt().ID), label)
					}
					return j.result()
				}
				if strings.Contains(answered(event("PreToolUse", tool), before).Stdout, `"deny"`) {
					return
				}
				name, outcome := "PostToolUse", `,"tool_response":{"stdout":""}`
				if m.start("", "sh", "-c", effect).result().Status != 0 {
					name, outcome = "PostToolUseFailure", `,"error":"Exit code 1"`
				}
				answered(event(name, tool+outcome), after)
			}
			told := func(message stage.Message, wanted []string, unwanted ...string) {
				t.Helper()
				t.Log(message.Text)
				message.Text = strings.NewReplacer("`", "", "**:", ":").Replace(message.Text)
				for _, text := range wanted {
					if !strings.Contains(message.Text, text) {
						t.Errorf("no %q", text)
					}
				}
				for _, text := range unwanted {
					if strings.Contains(message.Text, text) {
						t.Errorf("it has %q", text)
					}
				}
			}
			closing := func(words string) stage.Message {
				m.expect(event("Stop", `"last_assistant_message":`+testenv.JSON(words)), 0)
				return room.Message(t, "the closing message", func(sent stage.Message) bool { return len(sent.Blocks) == 1 && sent.Blocks[0] == words })
			}
			m.expect(m.start("", "sh", "-ec", `git config --global user.name Dev; git config --global user.email dev@example.com; git init -qb main; echo 1 >app.py
				git add .; git commit -qm first; git clone -q --bare . ~/origin.git; git remote add origin ~/origin.git; git fetch -q; echo 'private words' >notes.md`), 0)
			room.Response(t, room.Command(admin, channel, "away"))

			play("make fix", "git switch -qc fix && echo 2 >>app.py && git commit -qam 'Fix @everyone **now**' && echo id >.git/hooks/post-merge", "", "")
			play("git push origin fix", "git push -q origin fix", "Allow", "")
			play("git push origin nothing", "git push -q origin nothing", "Allow", "")
			play("git push --force origin main", "", "Deny", "")
			play("make clean", "rm notes.md", "", "Put it back")
			all := []string{
				"runs later (1): .git/hooks/post-merge", "Pushed (1): origin/fix\n", "Commits (1): ", "Fix @everyone **now**", "Files changed (2): A .git/hooks/post-merge, M app.py",
				"Put back (1): notes.md", "failed (1): git push origin nothing", "Refused (1): git push --force origin main",
			}
			told(closing("📋 Facts on record:\nNothing happened."), all, "private words", "Push allowed")
			play("make more", "echo 1 >new.py", "", "")
			told(closing("More."), []string{"Files changed (1): A new.py"}, "Pushed", "Refused")
			told(closing("Idle."), []string{"No change is recorded"})

			plain := testenv.Call("Write", "path", "/srv/site/index.html", "content", "private words")
			plain.Session, plain.Workspace = "over-http", "/srv/site"
			if r := m.Ask(plain); !r.Is(call.Allow, call.ByMode) {
				t.Fatal(r)
			}
			if r := m.Do(http.MethodPost, "/v1/changes", m.AgentToken, `{"files":[{"name":"a","content":"b"}]}`); r.Status != http.StatusBadRequest {
				t.Errorf("a report with a file's contents: %s", r)
			}
			all[4] = "Files changed (3)"
			told(room.Response(t, room.Command(admin, channel, "back")), append(all, "over-http", "no change recorded (1): index.html"), "private words")
			told(room.Response(t, room.Command(admin, channel, "back")), []string{"Welcome back"}, "Facts")
			m.MustRun("audit", "verify")
		})
	}
}
