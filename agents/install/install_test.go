package install_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/agents/install"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/testkit/agenttest"
)

var setup = install.Setup{Program: "/opt/my tools/elfbot", Deadline: 6 * time.Minute}

func TestEntriesFailClosedAndOutlastTheDeadline(t *testing.T) {
	const plain = `'/opt/my tools/elfbot' hook AGENT`
	const guarded = plain + ` --deadline 360s || { echo 'elfbot could not check this call; run: elfbot doctor' >&2; exit 2; }`
	grouped := func(command, rest string) string {
		return `[{"hooks":[{"type":"command","command":"` + command + `","timeout":` + rest + `}]}]`
	}
	const waiting = plain + " --deadline 360s"
	for agent, entries := range map[string]map[string]string{
		"claude": {
			"PreToolUse PreSkillShellCommand PermissionRequest":               grouped("{ "+guarded+"; }", `390,"onFailure":"block"`),
			"PostToolUse PostToolUseFailure Stop":                             grouped(waiting, "390"),
			"UserPromptSubmit":                                                grouped(plain, "30"),
			"Notification StopFailure DirectoryAdded SessionStart SessionEnd": grouped(plain, "3"),
		},
		"codex": {
			"PreToolUse PermissionRequest": grouped(guarded, `390,"onFailure":"block"`), "PostToolUse Stop": grouped(waiting, "390"),
			"UserPromptSubmit": grouped(plain, "30"), "Interrupt SessionStart SessionEnd": grouped(plain, "3"),
		},
		"gemini": {
			"BeforeTool": grouped(guarded, "390000"), "AfterTool AfterAgent": grouped(waiting, "390000"),
			"BeforeAgent": grouped(plain, "30000"), "Notification SessionStart SessionEnd": grouped(plain, "3000"),
		},
		"cursor": {
			"preToolUse beforeMCPExecution":       `[{"command":"{ ` + guarded + `; }","timeout":390,"failClosed":true}]`,
			"postToolUse postToolUseFailure stop": `[{"command":"` + waiting + `","timeout":390}]`,
			"sessionStart sessionEnd":             `[{"command":"` + plain + `","timeout":3}]`,
		},
	} {
		path := filepath.Join(t.TempDir(), "new", "settings.json")
		agenttest.Saver(t)(install.For(agenttest.Lookup(t, agent)).Install(path, setup))
		var file struct {
			Hooks map[string]jsontext.Value `json:"hooks"`
		}
		_ = json.Unmarshal([]byte(agenttest.Read(t, path)), &file)
		for events, want := range entries {
			for event := range strings.FieldsSeq(events) {
				got := file.Hooks[event]
				if err := got.Compact(); err != nil || string(got) != strings.ReplaceAll(want, "AGENT", agent) {
					t.Errorf("%s, %s:\ngot  %s\nwant %s", agent, event, got, want)
				}
				delete(file.Hooks, event)
			}
		}
		if len(file.Hooks) > 0 {
			t.Errorf("%s also has %s", agent, file.Hooks)
		}
	}
}

func TestInstallingTwiceIsOnceAndUninstallingRestoresEveryByte(t *testing.T) {
	const own = "{\n\t\"z\": 1.50, \"a\": [1, \"\\u00e9<\"],\n\t\"hooks\": {\n\t\t\"PreToolUse\": [{\"matcher\": \"Bash\", \"hooks\": [{\"command\": \"other hook claude\"}]}]\n\t}\n}\n"
	for _, row := range []struct{ agent, text string }{
		{"claude", own}, {"codex", strings.ReplaceAll(own, "\n", "\r\n")}, {"claude", `{"model":"x"}`}, {"claude", "{}\n"},
		{"gemini", "// mine\n{\n  \"theme\": \"dark\" // why\n}\n"},
		{"cursor", `{"version":1,"hooks":{"stop":[{"command":"say done"}]}}`},
	} {
		agent, path, save := agenttest.Lookup(t, row.agent), filepath.Join(t.TempDir(), "settings.json"), agenttest.Saver(t)
		agenttest.Write(t, path, row.text)
		save(install.For(agent).Install(path, setup))
		installed := agenttest.Read(t, path)
		if !strings.Contains(installed, "--deadline") || strings.Contains(row.text, "\r") && strings.Count(installed, "\r\n") != strings.Count(installed, "\n") {
			t.Errorf("%q became %q", row.text, installed)
		}
		if !save(install.For(agent).Install(path, setup)).Empty() {
			t.Errorf("installing again changed %q to %q", installed, agenttest.Read(t, path))
		}
		if save(install.For(agent).Uninstall(path)); agenttest.Read(t, path) != row.text || !save(install.For(agent).Uninstall(path)).Empty() {
			t.Errorf("%q came back as %q", row.text, agenttest.Read(t, path))
		}
	}
}

func TestOlderEntryIsReplacedAndKeepsItsRestrictions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings.json")
	agenttest.Write(t, path, "\ufeff"+`{"hooks":{"SessionEnd":null,"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"elfbot hook claude --mode=plan"},{"command":"mine"}]}]}}`)
	agenttest.Saver(t)(install.For(agenttest.Lookup(t, "claude")).Install(path, setup))
	got := agenttest.Read(t, path)
	if !jsontext.Value(got).IsValid() || strings.Contains(got, "--mode=plan") || !strings.Contains(got, `"Bash","hooks":[{"command":"mine"}]`) ||
		!strings.Contains(got, "360s --mode plan") {
		t.Errorf("got %s", got)
	}
}

func TestSettingsThatCannotBeEditedSafelyAreRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"{\n\"a\": 1,\n}": "line", "// comment\n{}": "line 1", "[]": "not an object", `{"hooks":[]}`: `"hooks"`, `{"hooks":{"PreToolUse":{}}}`: "not a list",
		`{"hooks":{"PreToolUse":[{"hooks":[{"command":"log.sh && elfbot hook claude"}]}]}}`: "by hand",
	} {
		path := filepath.Join(t.TempDir(), "settings.json")
		agenttest.Write(t, path, text)
		if change, err := install.For(agenttest.Lookup(t, "claude")).Install(path, setup); err == nil || !change.Empty() || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestLinkedSettingsStayLinkedAndPrivate(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "dotfiles", "claude.json"), filepath.Join(dir, "settings.json")
	agenttest.Write(t, target, "{\n  \"env\": {\"KEY\": \"hunter2\"},\n  \"model\": \"x\"\n}\n")
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	diff, err := agenttest.Saver(t)(install.For(agenttest.Lookup(t, "claude")).Install(link, setup)).Diff()
	if info, _ := os.Stat(target); info.Mode().Perm() != 0o600 || !strings.Contains(agenttest.Read(t, target), "hook claude") {
		t.Errorf("the target has mode %v and holds %s", info.Mode(), agenttest.Read(t, target))
	}
	if err != nil || !strings.Contains(diff, `+  "hooks"`) || strings.Contains(diff, "hunter2") {
		t.Errorf("the diff is %s, %v", diff, err)
	}
}

func TestDoctorNoticesCodexHooksThatChangedAfterTheyWereTrusted(t *testing.T) {
	agenttest.UseGate(t, call.Allow, call.ByMode)
	t.Chdir(t.TempDir())
	config := filepath.Join(filepath.Dir(agenttest.Install(t, "codex", "")), "config.toml")
	agenttest.Write(t, config, "[hooks.state.first]\ntrusted_hash = \"sha256:0\"\n")
	for after, warns := range map[time.Duration]bool{time.Minute: false, -time.Hour: true} {
		if err := os.Chtimes(config, time.Time{}, time.Now().Add(after)); err != nil {
			t.Fatal(err)
		}
		var report strings.Builder
		doctor.Print(&report, install.Doctor(t.Context()))
		if strings.Contains(report.String(), "changed since they were trusted") != warns {
			t.Errorf("trusted %s after installing:\n%s", after, &report)
		}
	}
}

func TestDoctorFindsEachWayAHookFailsOpen(t *testing.T) {
	for name, row := range map[string]struct {
		agent, old, edited string
		level              doctor.Level
		says               string
	}{
		"as installed":           {"claude", "", "", doctor.OK, "fails closed"},
		"seconds given for ms":   {"gemini", "390000", "390", doctor.Fail, "time out"},
		"no timeout":             {"gemini", `"timeout": 390000`, `"name": "x"`, doctor.Fail, "time out"},
		"no fallback":            {"gemini", "exit 2", "true", doctor.Fail, "crashes"},
		"the binary has gone":    {"cursor", " hook cursor", "-gone hook cursor", doctor.Fail, "missing"},
		"hooks are switched off": {"claude", "{", `{"disableAllHooks": true,`, doctor.Fail, "switches the hook off"},
		"this hook is disabled":  {"gemini", "{", `{"hooksConfig": {"disabled": ["elfbot hook gemini"]},`, doctor.Fail, "switches the hook off"},
		"a matcher":              {"claude", `"hooks": [`, `"matcher": "Bash", "hooks": [`, doctor.Warn, "matcher"},
		"an event is missing":    {"claude", "PreSkillShellCommand", "Setup", doctor.Warn, "PreSkillShellCommand, which installing again would add"},
		"no event after a call":  {"codex", "PostToolUse", "Other", doctor.Warn, "no checkpoints are taken"},
		"no sandbox":             {"claude", "", "", doctor.Warn, "elfbot install claude --sandbox"},
		"not trusted":            {"codex", "", "", doctor.Warn, "trusted"},
	} {
		t.Run(name, func(t *testing.T) {
			agenttest.UseGate(t, call.Allow, call.ByMode)
			t.Chdir(t.TempDir())
			path := agenttest.Install(t, row.agent, "")
			agenttest.Write(t, path, strings.Replace(agenttest.Read(t, path), row.old, row.edited, 1))
			var report strings.Builder
			healthy := doctor.Print(&report, install.Doctor(t.Context()))
			if healthy == (row.level == doctor.Fail) || !strings.Contains(report.String(), row.says) || !strings.Contains(report.String(), `as "default"`) {
				t.Error(&report)
			}
		})
	}
}

func TestDoctorFailsWhileTheServerIsOlderThanTheHooks(t *testing.T) {
	g := agenttest.UseGate(t, call.Allow, call.ByMode)
	t.Chdir(t.TempDir())
	agenttest.Install(t, "claude", "")
	agenttest.Write(t, filepath.Join(os.Getenv("ELFBOT_DATA"), "server.url"), g.URL)
	g.Description = `{"components":{"schemas":{"Request":{"properties":{"tool":{"type":"string"},"input":{}}}}}}`
	var report strings.Builder
	if doctor.Print(&report, install.Doctor(t.Context())) || !strings.Contains(report.String(), "older than this elfbot, so upgrade the server by restarting it") {
		t.Error(&report)
	}
}
