package install

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/agents/tomledit"
	"github.com/elfbot/elfbot/internal/doctor"
)

var codexProfiles = &profileFormat{
	file:  "config.toml",
	toDo:  "In a linked git worktree, start it as `codex -c default_permissions=" + codexWorktreeProfile + "`.",
	apply: applyCodexProfile, remove: removeCodexProfile, try: tryCodexSandbox,
}

// The names of the two profiles. Codex cannot start if a profile names a path below .git where .git is a file, as in a
// linked worktree. So only the first lets commands write .git.
const (
	codexProfile         = "elfbot"
	codexWorktreeProfile = "elfbot-worktree"
)

// codexConfig is what the profile has to fit in with.
type codexConfig struct {
	Environment struct {
		Exclude []string
		Filters map[string]string
	} `toml:"shell_environment_policy"`
}

func applyCodexProfile(text string, p *sandbox.Profile, r *record) (string, error) {
	f, err := tomledit.Parse(text, tomledit.Among(nil))
	if err != nil {
		return "", err
	}
	var config codexConfig
	if err := f.Decode(&config); err != nil {
		return "", err
	}
	f.Unset("sandbox_mode") // it would win over any profile
	tomledit.Set(f, codexProfile, "default_permissions")
	tomledit.Set(f, "on-request", "approval_policy") // so that the model can ask to leave
	f.Unset("features", "network_proxy")
	tomledit.Set(f, true, "features", "network_proxy", "enabled") // without it, the list of hosts does nothing
	if config.Environment.Filters != nil {
		tomledit.Set(f, "exclude", "shell_environment_policy", "filters", "ELFBOT_*")
	} else {
		tomledit.Set(f, append(config.Environment.Exclude, "ELFBOT_*"), "shell_environment_policy", "exclude")
	}

	base := []string{"permissions", codexWorktreeProfile}
	set := func(value string, key ...string) { tomledit.Set(f, value, slices.Concat(base, key)...) }
	set(":workspace", "extends")
	set("write", "filesystem", p.Cache)
	set("deny", "filesystem", p.Canary)
	for _, path := range p.Hidden {
		// For an approved exit Codex would put a stand-in at each missing path, or fail. A pattern covers a
		// directory that appears later. A file that appears later stops the proof, until the profile is renewed.
		if _, missing := os.Lstat(path); missing != nil && !strings.ContainsAny(path, "*?[") {
			path += "/**/*"
		}
		set("deny", "filesystem", path)
	}
	for _, pattern := range p.HiddenInProject {
		set("deny", "filesystem", ":workspace_roots", pattern)
	}
	for _, name := range p.ReadOnlyInProject {
		set("read", "filesystem", ":workspace_roots", name)
	}
	tomledit.Set(f, true, slices.Concat(base, []string{"network", "enabled"})...)
	for _, host := range p.Hosts {
		set("allow", "network", "domains", (&url.URL{Host: host}).Hostname())
	}

	base = []string{"permissions", codexProfile}
	set(codexWorktreeProfile, "extends")
	set("write", "filesystem", ":workspace_roots", ".git")
	for _, name := range sandbox.GitRuns {
		set("read", "filesystem", ":workspace_roots", ".git/"+name)
	}
	for _, path := range p.Visible {
		p.Warnings = append(p.Warnings, path+" stays hidden from scripts, since Codex makes no exception by path; except its name, or its whole folder")
	}
	if err := f.Decode(&config); err != nil {
		return "", fmt.Errorf("the profile clashes with a table that is written inline: %w", err)
	}
	r.Marks = f.Marks
	return f.String(), nil
}

func removeCodexProfile(text string, r record) (string, error) {
	ours := tomledit.Among(r.Marks)
	if r.Marks == nil && strings.Contains(text, "[permissions."+codexWorktreeProfile+"] # elfbot") {
		ours = inCodexProfile
	}
	f, err := tomledit.Parse(text, ours)
	if err != nil {
		return "", err
	}
	return f.String(), nil
}

// inCodexProfile reports whether a profile can have made a change. It stands in for a record that lists no marks, or is lost.
func inCodexProfile(m tomledit.Mark) bool {
	path := strings.Join(m.Path, ".") + "."
	return slices.ContainsFunc([]string{
		"sandbox_mode.", "default_permissions.", "approval_policy.", "features.network_proxy.", "permissions." + codexProfile + ".", "permissions." + codexWorktreeProfile + ".",
		"shell_environment_policy.exclude.", "shell_environment_policy.filters.ELFBOT_*.",
	}, func(own string) bool { return strings.HasPrefix(path, own) || strings.HasPrefix(own, path) })
}

func tryCodexSandbox(_ context.Context, a *agents.Agent, start func(...string) *exec.Cmd, command string) (string, error) {
	cmd := start("sandbox", "--", "sh", "-c", command)
	a.Sandbox.Prepare(cmd.Dir)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// checkCodexTrust warns of hooks that Codex does not trust. It goes by the files' times, since trusting writes config.toml and Codex does not document the hash in it.
func checkCodexTrust(userSettings string) []doctor.Finding {
	path := filepath.Join(filepath.Dir(userSettings), "config.toml")
	config, _ := os.ReadFile(path)
	what := "no hook seems to be trusted yet"
	if strings.Contains(string(config), "trusted_hash") {
		// Installing writes both files at once.
		if changed(path).Sub(changed(userSettings)) > time.Second {
			return nil
		}
		what = "the hooks have changed since they were trusted"
	}
	return []doctor.Finding{{Level: doctor.Warn, What: what + ", and Codex silently skips untrusted hooks", Fix: "open Codex and type /hooks"}}
}

// changed is when a file was last written; the zero time if it is missing.
func changed(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
