//go:build unix

package install_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"github.com/elfbot/elfbot/agents/hook"
	"github.com/elfbot/elfbot/agents/install"
	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/testkit/agenttest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// macProfile is what an agent's settings for macOS deny, with each pattern made absolute, and whether they allow ports.
type macProfile struct {
	denied []string
	ports  bool
}

func readMacProfile(t *testing.T, agent, home string) (m macProfile) {
	if agent == "claude" {
		var settings struct {
			Sandbox struct {
				Network struct {
					AllowLocalBinding bool `json:"allowLocalBinding"`
				} `json:"network"`
				Filesystem map[string][]string `json:"filesystem"`
			} `json:"sandbox"`
			Permissions map[string][]string `json:"permissions"`
		}
		if err := json.Unmarshal([]byte(agenttest.Read(t, home+"/.claude/settings.json")), &settings); err != nil {
			t.Fatal(err)
		}
		s := settings.Sandbox
		return macProfile{slices.Concat(s.Filesystem["denyRead"], s.Filesystem["denyWrite"], settings.Permissions["deny"]), s.Network.AllowLocalBinding}
	}
	var config struct {
		Permissions map[string]struct{ Filesystem, Network map[string]any }
	}
	if err := toml.Unmarshal([]byte(agenttest.Read(t, home+"/.codex/config.toml")), &config); err != nil {
		t.Fatal(err)
	}
	for _, profile := range config.Permissions {
		m.ports = m.ports || profile.Network["allow_local_binding"] == true
		roots, _ := profile.Filesystem[":workspace_roots"].(map[string]any)
		for from, entries := range map[string]map[string]any{"": profile.Filesystem, home + "/project/": roots} {
			for place, access := range entries {
				if access == "deny" {
					m.denied = append(m.denied, from+place)
				}
			}
		}
	}
	return m
}

// hides is Seatbelt's rule in both agents: an entry holds for whatever it matches when that is touched, and for all below.
func (m macProfile) hides(file string) bool {
	return slices.ContainsFunc(m.denied, func(entry string) bool {
		return doublestar.MatchUnvalidated(entry, file) || doublestar.MatchUnvalidated(entry+"/**", file)
	})
}

// pins is Codex's rule: no folder can be removed or renamed that matches one of the folders above a denied entry.
func (m macProfile) pins(dir string) bool {
	return slices.ContainsFunc(m.denied, func(entry string) bool {
		for above := path.Dir(entry); len(above) > 1; above = path.Dir(above) {
			if doublestar.MatchUnvalidated(above, dir) {
				return true
			}
		}
		return false
	})
}

func TestProfilesForMacOSFollowSeatbeltsRules(t *testing.T) {
	for _, name := range []string{"claude", "codex"} {
		_, home := agenttest.SandboxHome(t, call.Allow, call.ByMode)
		home = files.Real(home)
		secrets := []string{".aws/credentials", ".npmrc", "project/.env", "project/app/[id]/.env.local", "Documents/shop/a/b/c/d/.env"}
		for i := range 40 {
			secrets = append(secrets, fmt.Sprintf("code/p%d/.env", i))
		}
		for _, secret := range secrets {
			agenttest.Write(t, filepath.Join(home, secret), "KEY=1")
		}
		agent := agenttest.Lookup(t, name)
		installFor := func(yaml string) macProfile {
			agenttest.Write(t, home+"/data/elfbot.yaml", yaml)
			settings, _ := agent.SettingsPath("")
			self, _ := os.Executable()
			agenttest.Saver(t)(install.For(agent).Install(settings, install.Setup{Program: self, OS: "darwin", Hook: hook.Options{Sandbox: true}}))
			return readMacProfile(t, name, home)
		}
		proof := func() string { return agenttest.Read(t, filepath.Join(string(agent.Kit()), "prove.sh")) }
		if m := installFor("sandbox: {local_ports: true}"); !m.ports || strings.Contains(proof(), "/dev/tcp/127") {
			t.Errorf("%s: with local ports, they are allowed: %v; the proof is %s", name, m.ports, proof())
		}
		m := installFor("")
		if m.ports || !strings.Contains(proof(), "/dev/tcp/127") || name == "claude" && len(m.denied) > 100 {
			t.Errorf("%s: by default, ports are allowed: %v; there are %d entries, and Claude Code 2.1.220 fails at about 128", name, m.ports, len(m.denied))
		}
		for _, secret := range secrets {
			if !m.hides(filepath.Join(home, secret)) {
				t.Errorf("%s: %s is not hidden", name, secret)
			}
		}
		if m.hides(home+"/project/node_modules/new/.env") || m.pins(home+"/project/build") || m.pins(home+"/project/src/old") || !m.pins(home+"/project/app") {
			t.Errorf("%s: a package cannot be unpacked, a folder cannot be removed, or one with a secret can: %q", name, m.denied)
		}

		// The hook lists a secret that appears later, and leaves the user's own changes alone.
		agenttest.Write(t, home+"/project/deep/er/.env", "KEY=1")
		file := map[string]string{"claude": home + "/.claude/settings.json", "codex": home + "/.codex/config.toml"}[name]
		agenttest.Write(t, file, strings.NewReplacer(`"failIfUnavailable": true`, `"failIfUnavailable": false`, `"on-request" # elfbot`, `"untrusted"`).Replace(agenttest.Read(t, file)))
		h := hook.Hook{Agent: agent, Options: hook.Options{Sandbox: true, NoUndo: true}, Relist: install.Relist}
		var told strings.Builder
		if err := h.Run(t.Context(), strings.NewReader(`{"hook_event_name":"SessionStart","session_id":"s"}`), &told, io.Discard); err != nil {
			t.Fatal(err)
		}
		if !readMacProfile(t, name, home).hides(home+"/project/deep/er/.env") || !regexp.MustCompile(`Unavailable": false|"untrusted"`).MatchString(agenttest.Read(t, file)) {
			t.Errorf("%s: got %s", name, agenttest.Read(t, file))
		}
		if !strings.Contains(told.String(), "sandbox.local_ports") {
			t.Errorf("%s: the model was told %s", name, &told)
		}
	}
}

func TestOnMacOSAWorktreesEntryOpensOnlyItsRepository(t *testing.T) {
	testenv.Slow(t)
	path := os.Getenv("PATH")
	_, home := agenttest.SandboxHome(t, call.Allow, call.ByMode)
	home = files.Real(home)
	t.Setenv("PATH", path)
	if out, err := exec.Command("sh", "-c", "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a && git worktree add -q ../linked").CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	agent, save := agenttest.Lookup(t, "codex"), agenttest.Saver(t)
	settings, _ := agent.SettingsPath("")
	self, _ := os.Executable()
	save(install.For(agent).Install(settings, install.Setup{Program: self, OS: "darwin", Hook: hook.Options{Sandbox: true}}))
	needs := func() string {
		p, _ := agent.Kit().Profile()
		return agent.Sandbox.NeedsEntry(p, sandbox.FindProject(home, home+"/linked"))
	}
	before := needs()
	save(install.For(agent).InstallProject(t.Context(), home+"/linked"))
	var entry struct {
		Permissions map[string]struct {
			Extends    string
			Filesystem map[string]string
		}
	}
	if err := toml.Unmarshal([]byte(agenttest.Read(t, home+"/linked/.codex/config.toml")), &entry); err != nil || before == "" || needs() != "" {
		t.Fatalf("%v; it needed %q, and needs %q", err, before, needs())
	}
	own := entry.Permissions["elfbot-project"]
	for name, want := range map[string]string{"": "write", "/worktrees/linked": "write", "/hooks": "read", "/config": "read", "/worktrees": "read", "/worktrees/linked/commondir": "read", "/worktrees/linked/modules": "read"} {
		if got := own.Filesystem[home+"/project/.git"+name]; got != want {
			t.Errorf(".git%s: got %q", name, got)
		}
	}
	user := agenttest.Read(t, home+"/.codex/config.toml")
	if !strings.Contains(user, "[permissions."+own.Extends+"]") || strings.Contains(user, "project/.git") || files.Exists(home+"/.codex/.env") {
		t.Errorf("the entry extends %s, and the user's settings are %s", own.Extends, user)
	}
}

func TestNoCharacterClassEndsInADash(t *testing.T) {
	_, home := agenttest.SandboxHome(t, call.Allow, call.ByMode)
	agenttest.Saver(t)(agenttest.PlanSandbox(t, "codex"))
	if config := agenttest.Read(t, home+"/.codex/config.toml"); strings.Contains(config, "-]") {
		t.Error(config)
	}
}
