//go:build unix

package agents_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents/jsonedit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// installReleased gives an agent the files that release 6078fcc's `elfbot install` wrote, with --sandbox where it has one.
// Only their paths are changed, so that they name this machine's folders and today's binary. Never edit them.
func (m *machine) installReleased(agent string) {
	m.t.Helper()
	moved := strings.NewReplacer("/home/dev/project", m.project, "/home/dev", m.env["HOME"], "/srv/elfbot", m.Data, "/usr/local/bin/elfbot", testenv.Binary(m.t))
	written := os.DirFS(filepath.Join(testenv.Root(), "e2e", "agents", "testdata", "6078fcc", agent))
	err := fs.WalkDir(written, ".", func(name string, entry fs.DirEntry, err error) error {
		to := m.path("~/." + agent + "/" + name)
		if err != nil || entry.IsDir() {
			return os.MkdirAll(to, 0o700)
		}
		text, _ := fs.ReadFile(written, name)
		info, _ := entry.Info()
		return os.WriteFile(to, []byte(moved.Replace(string(text))), info.Mode())
	})
	if err != nil {
		m.t.Fatal(err)
	}
}

// entries maps each event in an agent's settings to its first hook's command.
func (m *machine) entries(file string) map[string]string {
	m.t.Helper()
	data, _ := os.ReadFile(m.path(file))
	root, err := jsonedit.Parse(data, false)
	if err != nil {
		m.t.Fatal(err)
	}
	commands := map[string]string{}
	for event := range strings.FieldsSeq("PreToolUse BeforeTool preToolUse beforeShellExecution PostToolUse UserPromptSubmit BeforeAgent Stop AfterAgent SessionEnd sessionEnd") {
		if list := root.Get("hooks").Get(event); list != nil {
			entry := list.Items()[0]
			if group := entry.Get("hooks"); group != nil {
				entry = group.Items()[0]
			}
			commands[event] = entry.Get("command").Scalar()
		}
	}
	return commands
}

func TestTheReleasedVersionsHooksWorkUntilTheyAreInstalledAgain(t *testing.T) {
	t.Parallel()
	for agent, row := range map[string]struct{ file, before, allow string }{
		"claude": {"settings.json", "PreToolUse", `"allow"`}, "codex": {"hooks.json", "PreToolUse", "{"},
		"gemini": {"settings.json", "BeforeTool", `"allow"`}, "cursor": {"hooks.json", "preToolUse", `"allow"`},
	} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, nil)
			m.installReleased(agent)
			delete(m.env, "ELFBOT_DATA")
			file := "~/." + agent + "/" + row.file
			entries := m.entries(file)
			hook := func(event, command string) *job {
				return m.start(m.payload(agent+"-shell", row.before, event, "touch marker", command), "sh", "-c", entries[event])
			}
			j := hook(row.before, "npm test")
			m.Answer(m.prompt().ID, call.AnswerSession)
			if m.expect(j, 0, row.allow); strings.Contains(j.stdout.String(), "deny") {
				t.Fatal(j.stdout.String())
			}
			m.expect(hook(row.before, "cat .env"), 0, `"deny"`, "[firewall] Blocked")
			for _, event := range strings.Fields("PostToolUse UserPromptSubmit BeforeAgent Stop AfterAgent SessionEnd sessionEnd") {
				if r := hook(event, "npm test").result(); r.Status != 0 || r.Stderr != "" {
					t.Errorf("%s: %+v", event, r)
				}
			}
			if len(m.Audit("event=grant_revoked")) != 1 {
				t.Error("the session's end did not end its grant")
			}
			if _, err := os.Stat(filepath.Join(m.Data, "checkpoints")); err == nil && agent != "cursor" {
				t.Error("entries that report no call's end took checkpoints")
			}

			m.env["ELFBOT_DATA"] = m.Data
			if r := m.elfbot("", "doctor").result(); !strings.Contains(r.Stdout, "elfbot install "+agent) {
				t.Errorf("doctor does not say to install again: %+v", r)
			}
			m.expect(m.elfbot("", "install", agent), 0)
			if now := m.entries(file)[row.before]; strings.Contains(now, "--sandbox") != strings.Contains(entries[row.before], "--sandbox") {
				t.Errorf("%s became %s", entries[row.before], now)
			}
			m.expect(m.elfbot("", "uninstall", agent), 0)
			m.expect(m.start("", "sh", "-c", "! grep -ri 'elfbot\\|deny' ~/."+agent), 0)
		})
	}
}

func TestTheReleasedVersionsSandboxStillProvesItself(t *testing.T) {
	t.Parallel()
	if exec.Command("bwrap", "--dev-bind", "/", "/", "--unshare-net", "true").Run() != nil {
		testenv.Missing(t, "bubblewrap")
	}
	for _, agent := range []string{"claude", "codex"} {
		m := newMachine(t, testenv.Env{"ELFBOT_MODE": "sandboxed"})
		m.expect(m.start("", "sh", "-c", "git init -q && git config --global user.name Dev && git config --global user.email dev@example.com"), 0)
		m.installReleased(agent)
		entries := m.entries("~/." + agent + "/" + map[string]string{"claude": "settings.json", "codex": "hooks.json"}[agent])
		r := m.start(m.payload(agent+"-shell", "touch marker", "sh -c 'touch marker' && git add -A && git commit -qm one"), "sh", "-c", entries["PreToolUse"]).result()
		var answer struct {
			Output struct {
				Input call.Input `json:"updatedInput"`
			} `json:"hookSpecificOutput"`
		}
		if json.Unmarshal([]byte(r.Stdout), &answer) != nil || !strings.Contains(answer.Output.Input.Text("command"), "prove.sh") {
			t.Fatalf("%s: %+v", agent, r)
		}
		proved := answer.Output.Input.Text("command")
		if m.expect(m.start("", "bash", "-c", proved), 77, "did not run"); m.marked() {
			t.Errorf("%s: it ran unconfined", agent)
		}
		// This stands in for the agent's sandbox under that profile. scripts/real-agents.sh tries the real ones.
		confined := []string{"--ro-bind", "/", "/", "--dev", "/dev", "--bind", m.project, m.project, "--tmpfs", m.Data, "--tmpfs", m.path("~/." + agent + "/hooks/elfbot/hidden")}
		for _, secret := range files.Matching("/etc", "*shadow") {
			confined = append(confined, "--ro-bind", os.DevNull, secret)
		}
		m.expect(m.start("", "bwrap", append(confined, "--unshare-net", "bash", "-c", proved)...), 0)
		m.expect(m.start(m.payload(agent+"-shell", "PreToolUse", "SessionEnd"), "sh", "-c", entries["SessionEnd"]), 0)
		m.expect(m.start("", "git", "show", "--name-only"), 0, "marker")
	}
}
