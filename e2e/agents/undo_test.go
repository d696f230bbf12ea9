//go:build unix

package agents_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestLostWorkIsPutBackFromTheChatOrByCommand(t *testing.T) {
	t.Parallel()
	for _, platform := range chat.Platforms {
		t.Run(string(platform), func(t *testing.T) {
			t.Parallel()
			room := chat.New(t, platform, stage.Options{Unlimited: true})
			admin := room.NewPerson()
			m := newMachine(t, testenv.Env{"ELFBOT_MODE": "bypassPermissions", "ELFBOT_ADMINS": string(admin), "ELFBOT_CHATS": chat.Address(room.NewChannel(stage.Plain))}.And(room.Env()...))
			room.Ready(t)
			hook := func(event string) *job {
				return m.elfbot(m.payload("claude-shell", "PreToolUse", event, "touch marker", "make distclean"), "hook", "claude")
			}
			destroy := func() (*job, stage.Message) {
				m.expect(hook("PreToolUse"), 0, `"allow"`)
				_ = os.Remove(m.path("marker"))
				after := hook("PostToolUse")
				return after, room.Prompt(t, m.prompt().ID)
			}
			m.expect(m.elfbot("", "undo"), 1, "there are no checkpoints")
			_ = os.WriteFile(m.path("marker"), []byte("the user's words\n"), 0o600)
			m.expect(hook("SessionStart"), 0)
			testenv.Eventually(t, "the first checkpoint to begin", func() bool { return len(files.Matching(m.Data, "checkpoints/*/store.db")) == 1 })

			after, prompt := destroy()
			if !slices.Equal(chat.Labels(prompt), []string{"Put it back", "Leave it"}) || !slices.Equal(prompt.Blocks, []string{"marker", "make distclean", "elfbot undo 1"}) {
				t.Fatalf("got %+v", prompt)
			}
			room.Tap(admin, prompt, "Put it back")
			if m.expect(after, 0, "has put it back"); !m.marked() || !strings.Contains(room.Closed(t, prompt).Text, "chose to put it back") {
				t.Fatal("it is not back, or the prompt does not say so")
			}
			room.Message(t, "word that it is back", func(m stage.Message) bool { return m.ID == prompt.ID && strings.Contains(m.Text, "it worked") })

			after, prompt = destroy()
			room.Reply(admin, prompt, "n")
			if m.expect(after, 0, "so it stays"); m.marked() || strings.Contains(testenv.JSON(m.Audit("")), "the user's words") {
				t.Fatal("it came back, or its content reached the log")
			}
			for _, command := range []string{"elfbot undo", "elfbot changes --diff", "elfbot reload", "elfbot checkpoint ."} {
				m.expect(m.elfbot(m.payload("claude-shell", "touch marker", command), "hook", "claude"), 0, `"deny"`)
			}

			m.Stop()
			m.expect(m.elfbot("", "changes", "--diff"), 0, "make distclean", "deleted   marker  (lost work)", "-the user's words", "put back what 1 destroyed")
			m.expect(m.elfbot("", "undo", "3", "--since", "1h"), 1, "not both")
			m.expect(m.elfbot("", "undo"), 0, "restored  marker")
			m.expect(m.elfbot("", "doctor"), 0, "checkpoints of 1 project")
			if !m.marked() {
				t.Error("it is not back")
			}
		})
	}
}
