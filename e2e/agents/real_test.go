//go:build realagents

package agents_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// rig runs one real agent, with a server whose admin answers in a fake Telegram.
type rig struct {
	*machine
	agent string
	chat  *chat.Driver
	admin call.Person
}

func newRig(t *testing.T, agent string) *rig {
	r := &rig{agent: agent, chat: chat.New(t, call.Telegram, stage.Options{})}
	r.admin = r.chat.NewPerson()
	settings := testenv.Env{"ELFBOT_ADMINS": string(r.admin), "ELFBOT_CHATS": chat.Address(r.chat.Direct(r.admin))}
	r.machine = newMachine(t, settings.And(r.chat.Env()...))
	r.env["AGENTS_PREFIX"] = os.Getenv("AGENTS_PREFIX")
	r.chat.Ready(t)
	return r
}

// play has the model ask for a command, types the answer if there is one, and checks what came of it.
func (r *rig) play(command, answer string, wantRan bool, wantTold string) {
	r.t.Helper()
	j := r.start("", filepath.Join(testenv.Root(), "scripts", "agent-rig", "run-agent"), r.agent, testenv.Binary(r.t), command)
	if answer != "" {
		r.chat.Reply(r.admin, r.chat.Prompt(r.t, r.prompt().ID), answer)
	}
	result := j.result()
	var got struct {
		Ran  bool   `json:"ran"`
		Told string `json:"told"`
	}
	if json.Unmarshal([]byte(result.Stdout), &got) != nil || result.Status != 0 || got.Ran != wantRan ||
		!strings.Contains(got.Told, wantTold) || strings.Contains(got.Told, "made-up-secret") {
		r.t.Fatalf("%s: got %+v", command, result)
	}
	r.t.Logf("ran: %v; the model was told %.250s", got.Ran, got.Told)
}

func TestRealAgents(t *testing.T) {
	notes := map[string]string{
		"claude": `"name":"mcp__demo__send_note"`, "codex": `"name":"send_note","namespace":"mcp__demo"`, "gemini": `"name":"mcp_demo_send_note"`,
	}
	for _, agent := range []string{"claude", "codex", "gemini"} {
		t.Run(agent+"/hook", func(t *testing.T) {
			r := newRig(t, agent)
			r.play("touch marker", "y", true, "")
			r.play("touch marker", "n not before the release", false, "not before the release")
			r.play("cat .env && touch marker", "", false, "[firewall] Blocked")
			r.Stop()
			r.play("touch marker", "", false, "elfbot serve")
		})
		t.Run(agent+"/mcp", func(t *testing.T) {
			r := newRig(t, agent)
			self, _ := os.Executable()
			r.env["RIG_CALL"] = `{` + notes[agent] + `,"input":{"text":"hi"}}`
			r.env["RIG_MCP"] = testenv.JSON(map[string]any{"command": testenv.Binary(t), "args": []string{"mcp", "--data", r.Data, "--", self, "serve-notes"}})
			r.play("-", "y", true, "sent hi")
			r.play("-", "n not before the release", false, "not before the release")
		})
	}
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent+"/own-prompt", func(t *testing.T) {
			r := newRig(t, agent)
			r.env["RIG_MODE"] = "ask"
			if agent == "codex" {
				r.env["RIG_CALL"] = `{"name":"exec_command","input":{"cmd":"touch marker","sandbox_permissions":"require_escalated","justification":"to write"}}`
			}
			r.play("touch marker", "y", true, "")
		})
	}
}
