package agents

import (
	"bytes"
	"path/filepath"
	"regexp"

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
	case p.Wraps() || project.Repo.Root == "" || holds(project, codexEntryFile, CodexProjectProfile):
		return ""
	case project.Workspace != project.Root:
		return inSubfolder
	case project.SharedGitDir() != project.Root+"/.git":
		return "no command can run in this worktree, since it could rewrite .git"
	case holds(project, ".gitmodules", "submodule"):
		return "git cannot write this project's submodules"
	}
	return ""
}

// prepareCodexProject is for the profile of an earlier release, which names those paths itself.
func prepareCodexProject(workspace string) { sandbox.ReserveGitRuns(filepath.Join(workspace, ".git")) }

// RemoveStandIns removes those that Codex's commands have had to leave, since they were killed, or another agent's still ran.
func RemoveStandIns(workspace string) { codex.Kit().RemoveStandIns(files.Real(workspace)) }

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
