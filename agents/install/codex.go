package install

import (
	"context"
	"fmt"
	"maps"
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
	file: "config.toml", projectToDo: "Codex reads a project's settings only if it trusts the project, so it now does. Restart any running session.",
	variablesFile: ".env", apply: applyCodexProfile, remove: removeCodexProfile, relist: relistCodex, applyProject: applyCodexProject,
	bearing: func(string) string { return "" }, try: tryCodexSandbox,
}

// The names of the profiles. The others extend the first, since a profile cannot take an entry of another's away.
const (
	// codexBaseProfile names nothing in .git, so it suits a linked worktree. On Linux the others add nothing to it.
	codexBaseProfile = "elfbot-worktree"
	codexProfile     = "elfbot"
	// codexModulesProfile is for a project whose entry lets git write its submodules. It guards those that exist.
	codexModulesProfile = "elfbot-modules"
)

// codexSearchDepth is deeper than any project. Without a limit, Codex warns of every pattern at each start.
const codexSearchDepth = 1000

// codexConfig is what the profile has to fit in with.
type codexConfig struct {
	Environment struct {
		Exclude []string
		Filters map[string]string
		Set     map[string]string
	} `toml:"shell_environment_policy"`
	Projects map[string]struct {
		Trust string `toml:"trust_level"`
	}
}

// codexHiddenVariables are the patterns that keep the secret variables from commands.
var codexHiddenVariables = append([]string{"ELFBOT_*"}, sandbox.ForgeVariables...)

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
		for _, name := range codexHiddenVariables {
			tomledit.Set(f, "exclude", "shell_environment_policy", "filters", name)
		}
	} else {
		tomledit.Set(f, slices.Concat(config.Environment.Exclude, codexHiddenVariables), "shell_environment_policy", "exclude")
	}
	if own := config.Environment.Set; p.Wraps() && own["PATH"] != "" { // Codex looks for bwrap on the command's
		own["PATH"] = p.Options.Kit.WrapperDir() + ":" + own["PATH"]
		f.Unset("shell_environment_policy", "set") // all of it, since it may be written inline
		for _, name := range slices.Sorted(maps.Keys(own)) {
			tomledit.Set(f, own[name], "shell_environment_policy", "set", name)
		}
	}

	base := []string{"permissions", codexBaseProfile}
	set := func(value string, key ...string) { tomledit.Set(f, value, slices.Concat(base, key)...) }
	set(":workspace", "extends")
	for _, dir := range p.Writable() {
		set("write", "filesystem", dir)
	}
	set("deny", "filesystem", p.Canary)
	tomledit.Set(f, true, slices.Concat(base, []string{"network", "enabled"})...)
	if p.OpensLocalPorts() {
		tomledit.Set(f, true, slices.Concat(base, []string{"network", "allow_local_binding"})...)
	}
	for _, host := range p.Hosts {
		set("allow", "network", "domains", (&url.URL{Host: host}).Hostname())
	}

	for _, name := range []string{codexProfile, codexModulesProfile} {
		tomledit.Set(f, codexBaseProfile, "permissions", name, "extends")
	}
	for _, name := range []string{codexBaseProfile, codexProfile, codexModulesProfile} {
		tomledit.Set(f, codexSearchDepth, "permissions", name, "filesystem", "glob_scan_max_depth")
	}
	if !p.Wraps() {
		for _, name := range p.ReadOnlyInProject {
			set("read", "filesystem", ":workspace_roots", name)
		}
		base = []string{"permissions", codexProfile}
		set("write", "filesystem", ":workspace_roots", ".git")
		for _, name := range sandbox.GitRuns {
			set("read", "filesystem", ":workspace_roots", ".git/"+name)
		}
	}
	stayHidden := p.Visible
	if p.Mounts() {
		stayHidden = slices.Concat(stayHidden, p.ExceptedPlaces())
	}
	for _, path := range stayHidden {
		p.Warnings = append(p.Warnings, path+" stays hidden from scripts, since Codex makes no exception by path; except its name, or its whole folder")
	}
	fixed := len(f.Marks)
	err = listForCodex(f, p, r)
	r.Marks, r.ListMarks = f.Marks[:fixed], f.Marks[fixed:]
	return f.String(), err
}

func relistCodex(text string, p *sandbox.Profile, r *record) (string, error) {
	f, err := tomledit.Parse(text, tomledit.Among(r.ListMarks))
	if err != nil {
		return "", err
	}
	err = listForCodex(f, p, r)
	r.ListMarks = f.Marks
	return f.String(), err
}

// listForCodex adds the entries that depend on the disk.
func listForCodex(f *tomledit.File, p *sandbox.Profile, r *record) error {
	var config codexConfig
	if err := f.Decode(&config); err != nil {
		return fmt.Errorf("the profile clashes with a table that is written inline: %w", err)
	}
	set := func(value string, key ...string) {
		tomledit.Set(f, value, slices.Concat([]string{"permissions", codexBaseProfile, "filesystem"}, key)...)
	}
	present, missing := p.Present()
	secrets := literally(p.Found.Secrets)
	// On macOS a pattern would keep every folder that could hold a match from being removed or renamed, so only paths are listed.
	if p.Mounts() {
		// For an approved exit Codex would put a stand-in at each missing path, or fail. A pattern covers a
		// directory that appears later. A file that appears later stops an exit's proof, until Codex is started again.
		for i := range missing {
			missing[i] += "/**/*"
		}
		for _, pattern := range p.ProjectPatterns() {
			set("deny", ":workspace_roots", pattern)
		}
		for i, path := range secrets {
			if info, err := os.Stat(path); err == nil && !info.IsDir() && sandbox.Fleeting(path) {
				secrets[i] = sandbox.MakeWild(path)
			}
		}
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(present, missing, secrets)))) {
		set("deny", path)
	}
	for _, path := range p.Found.ModuleRuns() {
		if !p.Wraps() && !strings.ContainsAny(path, "*?[]{}") { // Codex would not start
			tomledit.Set(f, "read", "permissions", codexModulesProfile, "filesystem", path)
		}
	}
	for _, workspace := range slices.Sorted(maps.Keys(r.Projects)) {
		if config.Projects[workspace].Trust == "" {
			tomledit.Set(f, "trusted", "projects", workspace, "trust_level")
		}
	}
	if err := f.Decode(&config); err != nil {
		return fmt.Errorf("the profile clashes with a table that is written inline: %w", err)
	}
	return nil
}

func applyCodexProject(text string, git sandbox.GitAccess, r *record) (string, error) {
	f, err := tomledit.Parse(text, tomledit.Among(nil))
	if err != nil {
		return "", err
	}
	base := codexModulesProfile
	if len(git.Write) > 1 {
		base, git.ReadOnly = codexBaseProfile, append(git.ReadOnly, git.Write[1]+"/modules")
	}
	tomledit.Set(f, agents.CodexProjectProfile, "default_permissions")
	tomledit.Set(f, base, "permissions", agents.CodexProjectProfile, "extends")
	for _, path := range git.Write {
		tomledit.Set(f, "write", "permissions", agents.CodexProjectProfile, "filesystem", path)
	}
	for _, path := range git.ReadOnly {
		tomledit.Set(f, "read", "permissions", agents.CodexProjectProfile, "filesystem", path)
	}
	r.Marks = f.Marks
	return f.String(), f.Decode(&codexConfig{})
}

func removeCodexProfile(text string, r record) (string, error) {
	ours := tomledit.Among(slices.Concat(r.Marks, r.ListMarks))
	if r.Marks == nil && strings.Contains(text, "[permissions."+codexBaseProfile+"] # elfbot") {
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
	filtered := func(name string) bool { return strings.HasPrefix(path, "shell_environment_policy.filters."+name+".") }
	return slices.ContainsFunc(sandbox.ForgeVariables, filtered) || slices.ContainsFunc([]string{
		"sandbox_mode.", "default_permissions.", "approval_policy.", "features.network_proxy.", "permissions." + codexProfile + ".",
		"permissions." + codexBaseProfile + ".", "permissions." + codexModulesProfile + ".",
		"shell_environment_policy.exclude.", "shell_environment_policy.filters.ELFBOT_*.",
	}, func(own string) bool { return strings.HasPrefix(path, own) || strings.HasPrefix(own, path) })
}

func tryCodexSandbox(_ context.Context, start func(...string) *exec.Cmd, command string) (string, error) {
	output, err := start("sandbox", "--", "sh", "-c", command).CombinedOutput()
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
