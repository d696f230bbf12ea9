package agents

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/elfbot/elfbot/agents/disk"
	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/agents/tomledit"
	"github.com/elfbot/elfbot/call"
)

var codexSandbox = &sandboxSupport{
	file:  "config.toml",
	toDo:  "In a linked git worktree, start it as `codex -c default_permissions=" + codexWorktreeProfile + "`.",
	apply: applyCodexProfile, remove: removeCodexProfile, try: tryCodexSandbox,
	hooks: codexHooks, prepare: prepareCodexProject, tidy: tidyCodexProject, staysInside: codexAsksAboutRemoving,
}

// Codex cannot start if a profile names a path below .git where .git is a file, as in a
// linked worktree. So there are two profiles, and only the first lets commands write .git.
const (
	codexProfile         = "elfbot"
	codexWorktreeProfile = "elfbot-worktree"
)

// gitRuns are the parts of .git that can make git run a program, or read its settings from elsewhere.
var gitRuns = []string{"hooks", "config", "config.worktree", "commondir", "modules", "worktrees"}

// codexConfig is what the profile has to fit in with.
type codexConfig struct {
	Environment struct {
		Exclude []string
		Filters map[string]string
	} `toml:"shell_environment_policy"`
}

func applyCodexProfile(text string, p *sandbox.Profile, _ *record) (string, error) {
	f, err := tomledit.Parse(text)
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
	for _, name := range gitRuns {
		set("read", "filesystem", ":workspace_roots", ".git/"+name)
	}
	for _, path := range p.Visible {
		p.Notes = append(p.Notes, path+" stays hidden from scripts, since Codex makes no exception by path; except its name, or its whole folder")
	}
	if err := f.Decode(&config); err != nil {
		return "", fmt.Errorf("the profile clashes with a table that is written inline: %w", err)
	}
	return f.String(), nil
}

func removeCodexProfile(text string, _ record) (string, error) {
	f, err := tomledit.Parse(text)
	if err != nil {
		return "", err
	}
	return f.String(), nil
}

func tryCodexSandbox(_ context.Context, start func(...string) *exec.Cmd, command string) (string, error) {
	cmd := start("sandbox", "--", "sh", "-c", command)
	prepareCodexProject(cmd.Dir)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// prepareCodexProject gives .git a commondir that points to itself, which changes nothing for git.
// Codex would otherwise protect that name with an empty file, and git fails on one.
func prepareCodexProject(workspace string) {
	gitDir := filepath.Join(workspace, ".git")
	commonDir := filepath.Join(gitDir, "commondir")
	_, noRepository := os.Stat(filepath.Join(gitDir, "HEAD"))
	info, missing := os.Lstat(commonDir)
	if noRepository == nil && (missing != nil || info.Size() == 0) {
		// If these fail, git says so.
		_ = os.WriteFile(commonDir, []byte("./\n"), 0o644)
		for _, dir := range []string{"hooks", "modules", "worktrees"} {
			_ = os.Mkdir(filepath.Join(gitDir, dir), 0o755)
		}
	}
}

// tidyCodexProject removes the stand-ins that Codex leaves when it kills a command.
// Removing one that a running sandbox has mounted would open that name to it.
func tidyCodexProject(workspace string) {
	for _, name := range sandbox.SelfRun {
		path := filepath.Join(disk.Resolve(workspace), name)
		info, err := os.Lstat(path)
		if err != nil || info.Size() > 0 || info.Mode() != 0o444 {
			continue
		}
		mounted := slices.ContainsFunc(filesMatching("/proc", "[0-9]*/mountinfo"), func(list string) bool {
			mounts, _ := os.ReadFile(list)
			return bytes.Contains(mounts, []byte(" "+strings.ReplaceAll(path, " ", `\040`)+" "))
		})
		if mounted {
			return
		}
		_ = os.Remove(path)
	}
}

// codexAsksAboutRemoving recognises the dialog that Codex opens for any forced rm, even inside the
// sandbox. An escalation comes with a description. A rule of the user's would look the same, so there must be none.
func codexAsksAboutRemoving(a *Agent, r call.Request) bool {
	return r.Input.Text("description") == "" && regexp.MustCompile(`\brm\s`).MatchString(r.Command()) && !codexRuleAsks(a, r)
}

// codexLayers lists the directories from which Codex may read settings.
func codexLayers(dir, workspace string) []string {
	layers := []string{dir, "/etc/codex"}
	for ; workspace != filepath.Dir(workspace); workspace = filepath.Dir(workspace) {
		if layer := filepath.Join(workspace, ".codex"); layer != dir {
			layers = append(layers, layer)
		}
	}
	return layers
}

func codexHooks(dir, workspace string) []hookGroup {
	groups := readHooks(filesMatching(dir, "plugins/cache/*/*/*/hooks/*.json")...)
	for _, layer := range codexLayers(dir, workspace) {
		groups = append(groups, readHooks(filepath.Join(layer, "hooks.json"))...)
		for _, path := range filesMatching(layer, "*.toml") {
			// This runs before every command, and few of these files hold a hook.
			if text, _ := readFileText(path); bytes.Contains(text, []byte("PreToolUse")) {
				var file hookFile
				_ = toml.Unmarshal(text, &file) // Codex does not start with a file that it cannot read
				groups = append(groups, file.Hooks.BeforeTool...)
			}
		}
	}
	return groups
}
