//go:build unix

package install_test

import (
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/elfbot/elfbot/agents/install"
	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/testkit/agenttest"
)

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = agenttest.Read(t, path)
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
		{"codex", ".env", "KEY=1"}, {"codex", ".env", "KEY=1\r\nexport PATH=/bin"}, {"codex", ".env", "PATH=/bin\nKEY=1\n"},
		{"codex", "config.toml", "[shell_environment_policy]\nset = {PATH = '/bin', A = 'b'}\n"},
		{"codex", "config.toml", "[shell_environment_policy.set]\nPATH = '/bin'\nA = 'b'"},
		{"codex", "config.toml", "model = 'x' # elfbot\napproval_policy = 'never' # elfbot\n# replaced by elfbot: a = 1\n# see # elfbot\n[mcp_servers.gate] # elfbot\n"},
		{"codex", "config.toml", "instructions = '''\nask # elfbot\n# replaced by elfbot: b\n'''\n"},
		{"codex", "config.toml", "\ufeff# mine\r\nsandbox_mode = \"danger-full-access\" # why\r\n\"approval_policy\"='never'\r\n\r\n[features]\r\nnetwork_proxy = false\r\n"},
		{"codex", "config.toml", "notes = '''\n[features]\nsandbox_mode = 1\n'''\n[shell_environment_policy]\nexclude = [\n  \"AWS_*\",\n]\n[[skills.config]]\npath = 'a'\n"},
	} {
		_, home := agenttest.SandboxHome(t, call.Allow, call.ByMode)
		dir, agent, save := filepath.Join(home, "."+row.agent), agenttest.Lookup(t, row.agent), agenttest.Saver(t)
		if row.file != "" {
			agenttest.Write(t, filepath.Join(dir, row.file), row.text)
		}
		before := filesIn(t, dir)
		path := save(agenttest.PlanSandbox(t, row.agent)).Path
		if agenttest.Install(t, row.agent, ""); !save(agenttest.PlanSandbox(t, row.agent)).Empty() || !strings.Contains(agenttest.Read(t, path), "--sandbox") {
			t.Errorf("%q: installing again, with or without --sandbox, changed something", row.text)
		}
		if row.agent == "codex" {
			var config map[string]any
			err := toml.Unmarshal([]byte(strings.TrimPrefix(agenttest.Read(t, filepath.Join(dir, "config.toml")), "\ufeff")), &config)
			if err != nil || config["sandbox_mode"] != nil || config["default_permissions"] != "elfbot" || config["approval_policy"] != "on-request" {
				t.Errorf("%q became %v, %v", row.text, config, err)
			}
		}
		if save(install.For(agent).Uninstall(path)); !maps.Equal(filesIn(t, dir), before) {
			t.Errorf("%q came back as %q", before, filesIn(t, dir))
		}
	}
}

func TestUninstallingKeepsWhatWasAddedSince(t *testing.T) {
	for _, row := range []struct{ agent, file, old, edited, want string }{
		{"claude", "settings.json", `"deny": [`, `"deny": ["Bash(mine)",`, `{"permissions":{"deny":["Bash(mine)"]}}`},
		{"codex", "config.toml", "[shell_environment_policy] # elfbot\n", "[shell_environment_policy] # elfbot\ninherit = 'core'\n", `[shell_environment_policy]inherit='core'`},
		{"codex", "config.toml", "[permissions.elfbot] # elfbot\n", "[permissions.elfbot] # elfbot\ndescription = 'mine' # elfbot\n", `[permissions.elfbot]description='mine'#elfbot`},
	} {
		_, home := agenttest.SandboxHome(t, call.Allow, call.ByMode)
		path, file := agenttest.Saver(t)(agenttest.PlanSandbox(t, row.agent)).Path, filepath.Join(home, "."+row.agent, row.file)
		agenttest.Write(t, file, strings.Replace(agenttest.Read(t, file), row.old, row.edited, 1))
		agenttest.Saver(t)(install.For(agenttest.Lookup(t, row.agent)).Uninstall(path))
		if got := strings.Join(strings.Fields(agenttest.Read(t, file)), ""); got != row.want {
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
		_, home := agenttest.SandboxHome(t, call.Allow, call.ByMode)
		agenttest.Write(t, filepath.Join(home, row.file), row.text)
		if change, err := agenttest.PlanSandbox(t, row.agent); err == nil || !change.Empty() || !strings.Contains(err.Error(), row.cause) {
			t.Errorf("%s, %q: got %v", row.agent, row.text, err)
		}
	}
}

func TestDoctorNoticesAProfileThatIsOutOfDate(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		_, home := agenttest.SandboxHome(t, call.Allow, call.ByMode)
		stale := func() bool {
			var report strings.Builder
			doctor.Print(&report, install.Doctor(t.Context()))
			return strings.Contains(report.String(), "out of date")
		}
		agenttest.Write(t, filepath.Join(home, "data", "elfbot.yaml"), "")
		for _, yaml := range []string{"sandbox: {hosts: [example.com]}", "", "firewall: {deny: ['*.pem']}"} {
			if agenttest.Saver(t)(agenttest.PlanSandbox(t, agent)); stale() {
				t.Errorf("%s: stale at once", agent)
			}
			if agenttest.Write(t, filepath.Join(home, "data", "elfbot.yaml"), yaml); !stale() {
				t.Errorf("%s: not stale after %q", agent, yaml)
			}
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

func TestCodexProfileGoesWhenItsRecordListsNoMarks(t *testing.T) {
	_, home := agenttest.SandboxHome(t, call.Allow, call.ByMode)
	const own = "model = 'x' # elfbot\nsandbox_mode = 'read-only'\n"
	config := filepath.Join(home, ".codex", "config.toml")
	agenttest.Write(t, config, own)
	path := agenttest.Saver(t)(agenttest.PlanSandbox(t, "codex")).Path
	agenttest.Write(t, filepath.Join(home, ".codex", "hooks", "elfbot", "installed.json"), "{}")
	agenttest.Saver(t)(install.For(agenttest.Lookup(t, "codex")).Uninstall(path))
	if got := agenttest.Read(t, config); got != own {
		t.Errorf("got %q", got)
	}
}

func TestUninstallingNeverSetsAKeyTwice(t *testing.T) {
	_, home := agenttest.SandboxHome(t, call.Allow, call.ByMode)
	config := filepath.Join(home, ".codex", "config.toml")
	agenttest.Write(t, config, "approval_policy = 'never'\n")
	path := agenttest.Saver(t)(agenttest.PlanSandbox(t, "codex")).Path
	agenttest.Write(t, config, strings.Replace(agenttest.Read(t, config), `"on-request" # elfbot`, `"untrusted"`, 1))
	agenttest.Saver(t)(install.For(agenttest.Lookup(t, "codex")).Uninstall(path))
	var got map[string]string
	if err := toml.Unmarshal([]byte(agenttest.Read(t, config)), &got); err != nil || got["approval_policy"] != "untrusted" {
		t.Errorf("got %v, %v", got, err)
	}
}
