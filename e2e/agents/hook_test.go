package agents_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/elfbot/elfbot/agents/jsonedit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// installedCommand runs install, and returns the shell line that it wrote.
func (m *machine) installedCommand(agent, file string, flags ...string) string {
	m.t.Helper()
	m.expect(m.elfbot("", append([]string{"install", agent}, flags...)...), 0, "Installed", "* default", "Still to do")
	data, _ := os.ReadFile(filepath.Join(m.env["HOME"], "."+agent, file))
	root, err := jsonedit.Parse(data, false)
	if err != nil {
		m.t.Fatal(err)
	}
	entry := root.Get("hooks").Items()[0].Items()[0]
	if group := entry.Get("hooks"); group != nil {
		entry = group.Items()[0]
	}
	return entry.Get("command").Scalar()
}

func TestInstalledHookCarriesEachAnswerToEachAgent(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	for agent, row := range map[string]struct{ file, allow string }{
		"claude": {"settings.json", `"permissionDecision":"allow"`}, "codex": {"hooks.json", "{}"},
		"gemini": {"settings.json", `{"decision":"allow"}`}, "cursor": {"hooks.json", `{"permission":"allow"}`},
	} {
		m.env["ELFBOT_DATA"] = m.Data
		line := m.installedCommand(agent, row.file)
		delete(m.env, "ELFBOT_DATA")
		hook := func(command string) *job {
			input := m.payload(agent+"-shell", "touch marker", command)
			if agent == "cursor" || agent == "claude" && command == "cat .env" {
				return m.start("", "sh", "-c", line+" <<'CURSOR_HOOK_EOF'\n"+input+"\nCURSOR_HOOK_EOF")
			}
			return m.start(input, "sh", "-c", line)
		}

		j := hook("npm test")
		m.Answer(m.prompt().ID, call.AnswerAllow)
		m.expect(j, 0, row.allow)

		j = hook("npm test")
		m.refuse(m.prompt().ID, "use \"yarn\"")
		m.expect(j, 0, `"deny"`, `use \"yarn\"`)

		m.expect(hook("cat .env"), 0, `"deny"`, "[firewall] Blocked")
		if strings.Contains(line, m.AgentToken) {
			t.Errorf("the entry holds the token: %s", line)
		}
	}
}

func TestMissingProgramBlocks(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.expect(m.start("", "sh", "-c", m.installedCommand("gemini", "settings.json", "--program", filepath.Join(m.project, "elfbot"))), 2, "elfbot doctor")
}

func TestHookNamesTheLinkThatInstallWasRunThrough(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	link := filepath.Join(m.project, "current")
	if err := os.Symlink(testenv.Binary(t), link); err != nil {
		t.Fatal(err)
	}
	m.expect(m.start("", "./current", "install", "gemini", "--dry-run"), 0, link+" hook gemini")
}

func TestHookRidesOutAFullChannelAndRestartsWithOnePrompt(t *testing.T) {
	t.Parallel()
	m := newMachine(t, testenv.Env{"ELFBOT_MAX_PENDING": "1"})
	other := m.Open(testenv.Bash("make"))
	j := m.elfbot(m.payload("claude-shell"), "hook", "claude")
	testenv.Eventually(t, "the hook to be turned away", func() bool { return len(m.Audit("event=rate_limited")) > 0 })
	m.Answer(other, call.AnswerDeny)
	id := m.prompt().ID
	m.Stop()
	m.Restart()
	m.Restart()
	if again := m.prompt().ID; again != id {
		t.Errorf("request %s became %s", id, again)
	}
	m.Answer(id, call.AnswerAllow)
	m.expect(j, 0, `"permissionDecision":"allow"`)
}

func TestInterruptedHookWithdraws(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	input := m.payload("gemini-shell")
	for name, start := range map[string]func() *job{
		"the hook is signalled": func() *job { return m.elfbot(input, "hook", "gemini", "--deadline", "10m") },
		"only its shell is":     func() *job { return m.start(input, "sh", "-c", m.installedCommand("gemini", "settings.json")) },
	} {
		j := start()
		id := m.prompt().ID
		_ = j.Process.Signal(syscall.SIGTERM)
		if r := m.Await(id); !r.Is(call.Deny, call.ByCancelled) || !strings.Contains(j.result().Stdout, `"deny"`) {
			t.Errorf("%s: %s, %+v", name, r, j.result())
		}
	}
}

func TestFailuresDenyAndSayWhatToFix(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	input := m.payload("codex-shell")
	m.expect(m.elfbot(input, "hook", "codex", "--deadline", "1s"), 0, `"deny"`)
	m.expect(m.elfbot(input, "hook", "codex", "--requester", "alice"), 0, `"deny"`, "telegram:ID")
	m.expect(m.elfbot(input, "hook", "codexx"), 2, "claude, codex, gemini, cursor")
	m.env["ELFBOT_TOKEN"] = "not-the-token"
	m.expect(m.elfbot(input, "hook", "codex"), 0, `"deny"`, "401", "ELFBOT_TOKEN")
	m.Stop()
	m.expect(m.elfbot(input, "hook", "codex", "--deadline", "3s"), 0, `"deny"`, "elfbot serve")
}

func TestSessionGrantEndsWithTheAgentsSession(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	j := m.elfbot(m.payload("claude-shell"), "hook", "claude")
	m.Answer(m.prompt().ID, call.AnswerSession)
	m.expect(j, 0, "(human)")
	m.expect(m.elfbot(m.payload("claude-shell"), "hook", "claude"), 0, "(grant)")
	testenv.Eventually(t, "the session to end", func() bool {
		return m.elfbot(m.payload("claude-sessionend"), "hook", "claude").result() == testenv.Result{}
	})
	j = m.elfbot(m.payload("claude-shell"), "hook", "claude")
	m.refuse(m.prompt().ID, "asked again")
	m.expect(j, 0, "asked again")
}

func TestDryRunWritesNothingAndUninstallUndoesAProjectInstall(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.expect(m.elfbot("", "install", "Codex", "--project", "--dry-run"), 0, "--deadline 604860s", `"timeout": 604890`)
	if entries, _ := os.ReadDir(m.project); len(entries) > 0 {
		t.Errorf("a dry run made %v", entries)
	}
	m.expect(m.elfbot("", "install", "codex", "--project"), 0, filepath.Join(".codex", "hooks.json"), "/hooks")
	m.expect(m.elfbot("", "install", "codex", "--project"), 0, "already")
	m.expect(m.elfbot("", "uninstall", "codex"), 0, "no elfbot hooks")
	m.expect(m.elfbot("", "uninstall", "codex", "--project"), 0, "Removed")
}

func TestLoginLetsAnotherMachineAsk(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	delete(m.env, "ELFBOT_DATA")
	read := func() *job { return m.elfbot(m.payload("claude-read"), "hook", "claude") }
	m.expect(m.elfbot("wrong\n", "login", m.URL), 1, "nothing was stored")
	m.expect(read(), 0, `"deny"`, "elfbot login")
	m.expect(m.elfbot("\ufeff "+m.AgentToken+"\r\n", "login", m.URL+"/"), 0, `"default"`)
	m.expect(read(), 0, "{}")
	m.expect(m.elfbot("", "logout"), 0)
	m.expect(read(), 0, `"deny"`)
}

func TestRulesHoldThroughALinkThatOnlyTheAgentsMachineHas(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "elfbot.yaml")
	rules := "firewall: {deny: [~/code/keys]}\nprojects: {~/code: {firewall: {deny: [data/**]}, rules: {allow: [Bash(make)]}}}\n"
	if err := os.WriteFile(config, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	m := newMachine(t, testenv.Env{"ELFBOT_CONFIG": config})
	if err := os.Symlink(m.project, m.path("~/code")); err != nil {
		t.Fatal(err)
	}
	m.expect(m.start("", "sh", "-c", "mkdir data pub && touch data/a && ln -s ../data/a pub/b"), 0)
	for command, want := range map[string]string{"cat keys/a": "denied-path", "cat pub/*": "denied-path", "cat data/a": "denied-path", "make": `"allow"`} {
		m.expect(m.elfbot(m.payload("claude-shell", "touch marker", command), "hook", "claude"), 0, want)
	}
}

func TestAlwaysForLeavingEndsWhenAHookAppears(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.expect(m.start("", "git", "init", "-q"), 0)
	push := func() *job {
		return m.elfbot(m.payload("claude-shell", `touch marker"`, `git push","dangerouslyDisableSandbox":true`), "hook", "claude")
	}
	j := push()
	m.Answer(m.prompt().ID, call.AnswerAlways)
	m.expect(j, 0, `"allow"`)
	m.expect(push(), 0, "(grant)")

	m.expect(m.start("", "sh", "-c", "mkdir -p .git/hooks && echo npm test >.git/hooks/pre-push && chmod +x .git/hooks/pre-push"), 0)
	j = push()
	open := m.prompt()
	if !slices.Equal(open.Call.Disk.Runs, []string{".git/hooks/pre-push"}) {
		t.Errorf("the look found %q", open.Call.Disk.Runs)
	}
	m.Answer(open.ID, call.AnswerAllow)
	m.expect(j, 0, "(human)")
}
