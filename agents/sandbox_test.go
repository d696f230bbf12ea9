//go:build unix

package agents_test

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/internal/settings"
)

// sandboxHome is an empty home with a project, on a machine that seems to have what a sandbox needs, but no agent.
func sandboxHome(t *testing.T, outcome call.Outcome, by call.Cause) (*gate, string) {
	g := useGate(t, outcome, by)
	home := os.Getenv("HOME")
	bin := t.TempDir()
	for _, program := range []string{"bwrap", "socat"} {
		if err := os.WriteFile(filepath.Join(bin, program), nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	write(t, filepath.Join(home, "project", "notes.txt"), "")
	t.Chdir(filepath.Join(home, "project"))
	return g, home
}

func planSandbox(t *testing.T, name string) (agents.Change, error) {
	path, _ := lookup(t, name).SettingsPath("")
	self, _ := os.Executable()
	return lookup(t, name).Install(path, agents.Setup{Program: self, Deadline: setup.Deadline, HookOptions: agents.HookOptions{Sandbox: true}})
}

func sandboxedHook(t *testing.T, agent, input string, trusted ...string) string {
	t.Helper()
	var out strings.Builder
	h := agents.Hook{Agent: lookup(t, agent), HookOptions: agents.HookOptions{Sandbox: true, TrustHook: trusted}}
	if err := h.Run(t.Context(), strings.NewReader(input), &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// rewritten is the input that an answer gives the tool instead.
func rewritten(answer string) call.Input {
	var reply struct {
		Output struct {
			Input call.Input `json:"updatedInput"`
		} `json:"hookSpecificOutput"`
	}
	_ = json.Unmarshal([]byte(answer), &reply)
	return reply.Output.Input
}

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = read(t, path)
		}
		return nil
	})
	return files
}

func TestUninstallingTheSandboxGivesEveryFileBack(t *testing.T) {
	for _, row := range []struct{ agent, file, text string }{
		{"claude", "", ""}, {"codex", "", ""}, {"claude", "settings.json", "{}\n"},
		{"claude", "settings.json", "{\r\n\t\"sandbox\": {\"enabled\": false, \"network\": null},\r\n\t\"permissions\": {\"deny\": [\"Read(**/.env)\"], \"allow\": [\"WebFetch(domain:go.dev)\"]}\r\n}"},
		{"codex", "config.toml", "model = 'x'"},
		{"codex", "config.toml", "\ufeff# mine\r\nsandbox_mode = \"danger-full-access\" # why\r\n\"approval_policy\"='never'\r\n\r\n[features]\r\nnetwork_proxy = false\r\n"},
		{"codex", "config.toml", "notes = '''\n[features]\nsandbox_mode = 1\n'''\n[shell_environment_policy]\nexclude = [\n  \"AWS_*\",\n]\n[[skills.config]]\npath = 'a'\n"},
	} {
		_, home := sandboxHome(t, call.Allow, call.ByMode)
		dir, agent, save := filepath.Join(home, "."+row.agent), lookup(t, row.agent), saver(t)
		if row.file != "" {
			write(t, filepath.Join(dir, row.file), row.text)
		}
		before := filesIn(t, dir)
		path := save(planSandbox(t, row.agent)).Path
		if install(t, row.agent, ""); !save(planSandbox(t, row.agent)).Empty() || !strings.Contains(read(t, path), "--sandbox") {
			t.Errorf("%q: installing again, with or without --sandbox, changed something", row.text)
		}
		if row.agent == "codex" {
			var config map[string]any
			err := toml.Unmarshal([]byte(strings.TrimPrefix(read(t, filepath.Join(dir, "config.toml")), "\ufeff")), &config)
			if err != nil || config["sandbox_mode"] != nil || config["default_permissions"] != "elfbot" || config["approval_policy"] != "on-request" {
				t.Errorf("%q became %v, %v", row.text, config, err)
			}
		}
		if save(agent.Uninstall(path)); !maps.Equal(filesIn(t, dir), before) {
			t.Errorf("%q came back as %q", before, filesIn(t, dir))
		}
	}
}

func TestUninstallingKeepsWhatWasAddedSince(t *testing.T) {
	for _, row := range []struct{ agent, file, old, edited, want string }{
		{"claude", "settings.json", `"deny": [`, `"deny": ["Bash(mine)",`, `{"permissions":{"deny":["Bash(mine)"]}}`},
		{"codex", "config.toml", "[shell_environment_policy] # elfbot\n", "[shell_environment_policy] # elfbot\ninherit = 'core'\n", `[shell_environment_policy]inherit='core'`},
	} {
		_, home := sandboxHome(t, call.Allow, call.ByMode)
		path, file := saver(t)(planSandbox(t, row.agent)).Path, filepath.Join(home, "."+row.agent, row.file)
		write(t, file, strings.Replace(read(t, file), row.old, row.edited, 1))
		saver(t)(lookup(t, row.agent).Uninstall(path))
		if got := strings.Join(strings.Fields(read(t, file)), ""); got != row.want {
			t.Errorf("%s: got %s", row.agent, got)
		}
	}
}

func TestSandboxThatCannotBeSetUpIsRefused(t *testing.T) {
	for _, row := range []struct{ agent, file, text, cause string }{
		{"gemini", "x", "", "no sandbox"},
		{"claude", ".claude/settings.json", `{"sandbox":[]}`, "wrong type"},
		{"codex", ".codex/config.toml", "a = 1\nb = [", "line 2"},
		{"codex", ".codex/config.toml", "features = {a = true, b = true}", "inline"},
		{"claude", "data/elfbot.yaml", "sandbox: {hosts: [localhost]}", "elfbot's server"},
		{"codex", "data/elfbot.yaml", "sandbox: {hosts: ['127.0.0.1:1']}", "elfbot's server"},
	} {
		_, home := sandboxHome(t, call.Allow, call.ByMode)
		write(t, filepath.Join(home, row.file), row.text)
		if change, err := planSandbox(t, row.agent); err == nil || !change.Empty() || !strings.Contains(err.Error(), row.cause) {
			t.Errorf("%s, %q: got %v", row.agent, row.text, err)
		}
	}
}

func TestDoctorNoticesAProfileThatIsOutOfDate(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		_, home := sandboxHome(t, call.Allow, call.ByMode)
		stale := func() bool {
			var report strings.Builder
			doctor.Print(&report, agents.Doctor(t.Context()))
			return strings.Contains(report.String(), "out of date")
		}
		write(t, filepath.Join(home, "data", "elfbot.yaml"), "")
		for _, yaml := range []string{"sandbox: {hosts: [example.com]}", "", "firewall: {deny: ['*.pem']}"} {
			if saver(t)(planSandbox(t, agent)); stale() {
				t.Errorf("%s: stale at once", agent)
			}
			if write(t, filepath.Join(home, "data", "elfbot.yaml"), yaml); !stale() {
				t.Errorf("%s: not stale after %q", agent, yaml)
			}
		}
	}
}

func TestACommandIsInsideOnlyIfItCarriesTheProof(t *testing.T) {
	const other = `{"hooks":{"PreToolUse":[{"matcher":"MATCHER","hooks":[{"type":"command","command":"mine.sh"}]}]}}`
	rival := strings.Replace(other, "MATCHER", "Edit|Bash", 1)
	for name, row := range map[string]struct {
		payload, old, edited, file, text string
		want                             call.Sandbox
	}{
		"Claude Code's":            {payload: "claude-shell", want: call.SandboxInside},
		"Codex's":                  {payload: "codex-shell", want: call.SandboxInside},
		"a hook for other tools":   {payload: "claude-shell", file: "project/.claude/settings.json", text: strings.Replace(other, "MATCHER", "Write", 1), want: call.SandboxInside},
		"a trusted hook":           {payload: "claude-shell", file: "project/.claude/settings.json", text: strings.Replace(rival, "mine", "logger", 1), want: call.SandboxInside},
		"a project's hook":         {payload: "claude-shell", file: "project/.claude/settings.local.json", text: rival},
		"a hook after a mistake":   {payload: "claude-shell", file: "project/.claude/settings.json", text: strings.Replace(rival, `[{"matcher"`, `[{"hooks":7},{"matcher"`, 1)},
		"a plugin's hook":          {payload: "claude-shell", file: ".claude/plugins/cache/shop/tool/1.0/hooks/hooks.json", text: rival},
		"a hook in TOML":           {payload: "codex-shell", file: "project/.codex/config.toml", text: "[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ncommand = 'mine.sh'"},
		"a skill's":                {payload: "claude-skill"},
		"an edit":                  {payload: "claude-write"},
		"in plan mode":             {payload: "claude-shell", old: `"default"`, edited: `"plan"`},
		"in another shell":         {payload: "claude-shell", old: `"Bash"`, edited: `"PowerShell"`},
		"asking to leave":          {payload: "claude-shell", old: `"command"`, edited: `"dangerouslyDisableSandbox":true,"command"`, want: call.SandboxLeaving},
		"marked as outside":        {payload: "codex-shell", old: "touch marker", edited: `#  Elfbot: outside\r\ntouch marker`, want: call.SandboxLeaving},
		"with the canary missing":  {payload: "codex-shell", file: ".codex/hooks/elfbot/hidden/canary"},
		"Cursor, by Claude's hook": {payload: "cursor-shell"},
	} {
		t.Run(name, func(t *testing.T) {
			input := strings.Replace(captured(t, row.payload), row.old, row.edited, 1)
			agent, _, _ := strings.Cut(strings.Replace(row.payload, "cursor", "claude", 1), "-")
			g, home := sandboxHome(t, call.Allow, call.ByMode)
			saver(t)(planSandbox(t, agent))
			if row.text != "" {
				write(t, filepath.Join(home, row.file), row.text)
			} else if row.file != "" {
				_ = os.Remove(filepath.Join(home, row.file))
			}
			answer := sandboxedHook(t, agent, input, "logger")
			command := rewritten(answer).Text("command")
			if sent := g.last(); sent.Sandbox != row.want || strings.Contains(sent.Command(), "prove.sh") ||
				strings.HasSuffix(command, "prove.sh' || exit 77\ntouch marker") != (row.want == call.SandboxInside) {
				t.Errorf("sent %+v, and answered %s", sent, answer)
			}
		})
	}
}

func TestOnlyAYesToLeavingGivesAPass(t *testing.T) {
	shell := captured(t, "codex-shell")
	g, home := sandboxHome(t, call.Allow, call.ByMode)
	saver(t)(planSandbox(t, "codex"))
	for _, row := range []struct {
		name, command, description, rules string
		tamper                            string // goes after the proof's first word
		outcome                           call.Outcome
		sent                              call.Sandbox
		passes                            int
	}{
		{name: "refused", command: "make", outcome: call.Deny, sent: call.SandboxLeaving},
		{name: "a forced rm", command: "rm -rf build", outcome: call.Allow, sent: call.SandboxInside},
		{name: "not quite the proof", command: "make", tamper: "; touch x;", outcome: call.Allow, sent: call.SandboxLeaving},
		{name: "approved", command: "make", outcome: call.Allow, sent: call.SandboxLeaving, passes: 1},
		{name: "an escalated rm", command: "rm -rf ../build", description: "it is outside", outcome: call.Allow, sent: call.SandboxLeaving, passes: 2},
		{name: "an rm that a rule may ask about", command: "rm -rf build", rules: `decision="prompt"`, outcome: call.Deny, sent: call.SandboxLeaving, passes: 2},
	} {
		write(t, filepath.Join(home, ".codex", "rules", "default.rules"), row.rules)
		g.decision.Decision, g.decision.By = call.Allow, call.ByMode
		command := rewritten(sandboxedHook(t, "codex", strings.Replace(shell, "touch marker", row.command, 1))).Text("command")
		command = regexp.MustCompile(`^set -- \w+`).ReplaceAllString(command, "$0"+row.tamper)
		dialog, _ := json.Marshal(map[string]any{"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": call.TextInput("command", command, "description", row.description)})
		g.decision.Decision, g.decision.By = row.outcome, call.ByRule
		answer := sandboxedHook(t, "codex", string(dialog))
		passes, _ := os.ReadDir(filepath.Join(home, ".codex", "hooks", "elfbot", "passes"))
		if sent := g.last(); sent.Sandbox != row.sent || (sent.Command() == row.command) != (row.tamper == "") ||
			len(passes) != row.passes || !strings.Contains(answer, `"behavior":"`+string(row.outcome)) {
			t.Errorf("%s: sent %+v, answered %s, with %d passes", row.name, sent, answer, len(passes))
		}
	}
}

func TestEverySecretSettingIsKeptFromScripts(t *testing.T) {
	kept := strings.ReplaceAll(strings.Join(sandbox.SecretVariables, " ")+" ", "_", "")
	for _, field := range reflect.VisibleFields(reflect.TypeFor[settings.Settings]()) {
		if field.Type == reflect.TypeFor[secret.Value]() && !strings.Contains(kept, "ELFBOT"+strings.ToUpper(field.Name)+" ") {
			t.Errorf("%s is missing", field.Name)
		}
	}
}
