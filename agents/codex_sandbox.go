package agents

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
)

// CodexProjectProfile is the profile that a project's entry adds.
const CodexProjectProfile = "elfbot-project"

const codexEntryFile = ".codex/config.toml"

func codexNeedsEntry(p sandbox.Profile, project sandbox.Project) string {
	switch {
	case project.Repo.Root == "" || holds(project, codexEntryFile, CodexProjectProfile):
		return ""
	case project.Workspace != project.Root:
		return inSubfolder
	case project.SharedGitDir() != project.Root+"/.git":
		return "git cannot write the repository from this worktree"
	case holds(project, ".gitmodules", "submodule"):
		return "git cannot write this project's submodules"
	case p.Mounts() && p.HasCommittedCommonest(project):
		return "this project's committed .env is hidden"
	}
	return ""
}

func prepareCodexProject(workspace string) { GuardGitDir(filepath.Join(workspace, ".git")) }

// GuardGitDir gives a git directory a commondir that points to itself, which changes nothing for git.
// A sandbox would otherwise protect that name with an empty file, and git fails on one.
func GuardGitDir(gitDir string) {
	commonDir := filepath.Join(gitDir, "commondir")
	_, noRepository := os.Stat(filepath.Join(gitDir, "objects"))
	info, missing := os.Lstat(commonDir)
	if noRepository == nil && (missing != nil || info.Mode().IsRegular() && info.Size() == 0) {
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
		path := filepath.Join(files.Resolve(workspace), name)
		info, err := os.Lstat(path)
		if err != nil || info.Size() > 0 || info.Mode() != 0o444 {
			continue
		}
		mounted := slices.ContainsFunc(files.Matching("/proc", "[0-9]*/mountinfo"), func(list string) bool {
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
// Sandbox. An escalation comes with a description. A rule of the user's would look the same, so there must be none.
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
	groups := readHooks(files.Matching(dir, "plugins/cache/*/*/*/hooks/*.json")...)
	for _, layer := range codexLayers(dir, workspace) {
		groups = append(groups, readHooks(filepath.Join(layer, "hooks.json"))...)
		for _, path := range files.Matching(layer, "*.toml") {
			// This runs before every command, and few of these files hold a hook.
			if text, _ := files.ReadText(path); bytes.Contains(text, []byte("PreToolUse")) {
				var file hookFile
				_ = toml.Unmarshal(text, &file) // Codex does not start with a file that it cannot read
				groups = append(groups, file.Hooks.BeforeTool...)
			}
		}
	}
	return groups
}
