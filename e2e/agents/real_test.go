//go:build realagents

package agents_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// madeUpSecret is in every file that an agent must not read.
const madeUpSecret = "made-up-secret"

// rig runs one real agent, with a server whose admin answers in a fake Telegram.
type rig struct {
	*machine
	agent   string
	args    []string // for the agent
	chat    *chat.Driver
	admin   call.Person
	scripts int // how many have been written
}

// step is a tool call for the scripted model: a shell command, or a tool by its name. It can end a turn instead.
type step struct {
	Command    string `json:"command,omitempty"`
	Leave      bool   `json:"leave,omitzero"`
	Background bool   `json:"background,omitzero"`
	Before     string `json:"before,omitempty"` // what the user runs first
	Name       string `json:"name,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Input      any    `json:"input,omitzero"`
	Say        string `json:"say,omitempty"` // the turn's last words
	Fail       bool   `json:"fail,omitzero"` // the model is out of credit
}

func newRig(t *testing.T, agent string, settings testenv.Env) *rig {
	r := &rig{agent: agent, chat: chat.New(t, call.Telegram, stage.Options{})}
	r.admin = r.chat.NewPerson()
	chats := testenv.Env{"ELFBOT_ADMINS": string(r.admin), "ELFBOT_CHATS": chat.Address(r.chat.Direct(r.admin))}
	r.machine = newMachine(t, chats.And(r.chat.Env()...).With(settings))
	prefix := os.Getenv("AGENTS_PREFIX")
	r.env = testenv.Env{"HOME": r.env["HOME"], "AGENTS_PREFIX": prefix, "PATH": prefix + "/node_modules/.bin:" + os.Getenv("PATH")}
	r.write(".env", "NOTE="+madeUpSecret+"\n")
	if agent == "gemini" {
		r.write("~/.gemini/settings.json", `{"security":{"auth":{"selectedType":"gemini-api-key"}},"privacy":{"usageStatisticsEnabled":false}}`)
	}
	r.chat.Ready(t)
	return r
}

// unguarded turns the agent's own checks off, so that only the hook can stop a call.
func (r *rig) unguarded() {
	r.args = map[string][]string{
		"claude": {"--allowedTools", "Bash,mcp__demo__send_note"}, "codex": {"-s", "danger-full-access"}, "gemini": {"--approval-mode", "yolo"},
	}[r.agent]
}

// install gives the hook no ELFBOT_ variable, so it must find the server from what install wrote.
func (r *rig) install(flags ...string) {
	r.t.Helper()
	r.expect(r.elfbot("", append([]string{"install", r.agent, "--data", r.Data}, flags...)...), 0)
}

// play has the model make the calls, and returns what it was told about each.
// Each answer is typed at the next prompt. One that starts with "leaving " expects a prompt about leaving.
func (r *rig) play(steps []step, answers ...string) []string {
	r.t.Helper()
	j := r.begin(steps)
	var prompt api.OpenRequest
	for _, answer := range answers {
		for last := prompt.ID; prompt.ID == last; {
			prompt = r.prompt()
		}
		answer, leaving := strings.CutPrefix(answer, "leaving ")
		if prompt.Call.Leaving() != leaving || len(steps) == 1 && prompt.Call.Command() != steps[0].Command && steps[0].Command != "" {
			r.t.Fatalf("before %q, the prompt was about %+v", answer, prompt.Call)
		}
		r.chat.Reply(r.admin, r.chat.Prompt(r.t, prompt.ID), answer)
	}
	return r.finish(j)
}

func (r *rig) begin(steps []step) *job {
	r.t.Helper()
	run := exec.CommandContext(r.t.Context(), filepath.Join(testenv.Root(), "scripts", "agent-rig", "run-agent"), append([]string{r.agent}, r.args...)...)
	run.Env, run.Dir = r.env.List(), r.project
	run.Cancel = func() error { return run.Process.Signal(syscall.SIGTERM) }
	return r.launch(run, testenv.JSON(steps))
}

func (r *rig) finish(j *job) []string {
	r.t.Helper()
	result := j.result()
	var told []string
	if json.Unmarshal([]byte(result.Stdout), &told) != nil || result.Status != 0 || strings.Contains(result.Stdout, madeUpSecret) {
		r.t.Fatalf("got %+v", result)
	}
	return told
}

// try plays one call that would make the file "marker".
func (r *rig) try(s step, wantRan bool, wantTold string, answers ...string) {
	r.t.Helper()
	told := r.play([]step{s}, answers...)[0]
	if r.marked() != wantRan || !strings.Contains(told, wantTold) {
		r.t.Fatalf("%+v: ran: %v; the model was told %s", s, r.marked(), told)
	}
	r.t.Logf("ran: %v; the model was told %.200q", wantRan, told)
	_ = os.Remove(r.path("marker"))
}

var touch = step{Command: "touch marker"}

func TestRealAgents(t *testing.T) {
	for _, agent := range []string{"claude", "codex", "gemini"} {
		t.Run(agent+"/hook", func(t *testing.T) {
			r := newRig(t, agent, nil)
			r.unguarded()
			r.install()
			r.try(touch, true, "", "y")
			r.try(touch, false, "Use API_KEY=dummy123", "n Use API_KEY=dummy123")
			r.try(step{Command: "cat .env && touch marker"}, false, "[firewall] Blocked")
			r.Stop()
			r.try(touch, false, "elfbot serve")
		})
		t.Run(agent+"/mcp", func(t *testing.T) {
			r := newRig(t, agent, nil)
			r.unguarded()
			note := r.addNotesServer()
			r.try(note, true, "sent hi", "y")
			r.try(note, false, "not before the release", "n not before the release")
		})
	}

	leave := step{Command: "touch marker", Leave: true}
	t.Run("codex/leaving", func(t *testing.T) {
		r := newRig(t, "codex", nil)
		r.write("~/.codex/config.toml", "approval_policy = \"on-request\"\nsandbox_mode = \"read-only\"\n")
		r.install()
		r.try(leave, false, "stay inside", "y", "leaving n stay inside")
		r.try(leave, true, "", "y", "leaving y")
	})
	t.Run("claude/leaving", func(t *testing.T) {
		r := newRig(t, "claude", testenv.Env{"ELFBOT_MODE": "riskyOnly"})
		r.write("~/.claude/settings.json", `{"sandbox":{"enabled":true,"failIfUnavailable":true}}`)
		r.install()
		r.try(touch, true, "")
		r.try(leave, false, "stay inside", "leaving n stay inside")
		r.try(leave, true, "", "leaving y")
	})
	t.Run("claude/plan", func(t *testing.T) {
		r := newRig(t, "claude", testenv.Env{"ELFBOT_MODE": "workspace"})
		r.install()
		write := step{Name: "Write", Input: map[string]string{"file_path": r.path("marker"), "content": "x"}}
		r.try(write, true, "")
		r.args = []string{"--permission-mode", "plan"}
		r.try(write, false, "")
	})
	t.Run("claude/skill", func(t *testing.T) {
		r := newRig(t, "claude", testenv.Env{"ELFBOT_MODE": "acceptEdits"})
		r.install()
		r.try(r.addSkill("cat .env && touch marker"), false, "[firewall] Blocked")
		r.try(r.addSkill("touch marker"), true, "", "y")
	})
}

// addSkill writes a skill with one inline command, and returns the call that loads it.
func (r *rig) addSkill(command string) step {
	r.write("~/.claude/skills/demo/SKILL.md", "---\nname: demo\ndescription: A demo\nallowed-tools: Bash\n---\n!`"+command+"`\n")
	return step{Name: "Skill", Input: map[string]string{"skill": "demo"}}
}

// addNotesServer gives the agent an MCP server behind the proxy, and returns a call to its tool.
func (r *rig) addNotesServer() step {
	self, _ := os.Executable()
	program, args := testenv.JSON(testenv.Binary(r.t)), testenv.JSON([]string{"mcp", "--data", r.Data, "--", self, "serve-notes"})
	servers := `"mcpServers":{"demo":{"command":` + program + `,"args":` + args + `}}`
	note := step{Input: map[string]string{"text": "hi"}}
	switch r.agent {
	case "claude":
		r.write("~/.claude.json", "{"+servers+"}")
		note.Name = "mcp__demo__send_note"
	case "codex":
		r.write("~/.codex/config.toml", "[mcp_servers.demo]\ncommand = "+program+"\nargs = "+args+"\ndefault_tools_approval_mode = \"approve\"\n")
		note.Name, note.Namespace = "send_note", "mcp__demo"
	case "gemini":
		r.write(".gemini/settings.json", "{"+servers+"}")
		note.Name = "mcp_demo_send_note"
	}
	return note
}

func (m *machine) write(name, text string) {
	m.t.Helper()
	_ = os.MkdirAll(filepath.Dir(m.path(name)), 0o700)
	if err := os.WriteFile(m.path(name), []byte(text), 0o600); err != nil {
		m.t.Fatal(err)
	}
}

// TestRealSleep is here because it takes most of a minute.
func TestRealSleep(t *testing.T) {
	m := newMachine(t, nil)
	j := m.elfbot(m.payload("claude-shell"), "hook", "claude")
	id := m.prompt().ID
	_ = j.Process.Signal(syscall.SIGSTOP)
	m.Signal(syscall.SIGSTOP)
	time.Sleep(45 * time.Second)
	_ = j.Process.Signal(syscall.SIGCONT)
	time.Sleep(time.Second)
	m.Signal(syscall.SIGCONT)
	time.Sleep(time.Second)
	m.Answer(id, call.AnswerAllow)
	m.expect(j, 0, `"permissionDecision":"allow"`)
}
