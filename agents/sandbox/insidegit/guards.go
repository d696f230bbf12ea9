package insidegit

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/elfbot/elfbot/internal/files"
)

// StandInNames are the names for which an agent's sandbox, or elfbot's profile, puts a stand-in where a project has no such file.
var StandInNames = strings.Fields(`.claude .codex .cursor .gemini .opencode .agents .mcp.json .vscode .idea .zed .devcontainer .envrc .husky .githooks
	.gitmodules .pre-commit-config.yaml lefthook.yml .bashrc .bash_profile .zshrc .zprofile .profile .gitconfig .ripgreprc
	.claude/settings.json .claude/settings.local.json .claude/skills .claude/hooks .claude/launch.json .claude/workflows .claude/routines
	.claude/output-styles .claude/scheduled_tasks.json .claude/loop.md .claude/commands .claude/agents`)

// StandIns lists the stand-ins that lie in a folder as files. They are another command's, which is running or was killed.
func StandIns(dir string) (paths []string) {
	for _, name := range StandInNames {
		if info, err := os.Lstat(dir + "/" + name); err == nil && files.IsStandIn(dir+"/"+name, info) {
			paths = append(paths, dir+"/"+name)
		}
	}
	return paths
}

// guards are the paths in a checkout that the sandbox keeps git from, named from its root.
type guards struct {
	readOnly []string // with all that lies below them
	covered  []string // hidden, or stand-ins
}

func findGuards(root string) (g guards) {
	add := func(list *[]string, paths ...string) {
		for _, path := range paths {
			if name, below := strings.CutPrefix(path, root+"/"); below && !slices.Contains(strings.Split(name, "/"), ".git") {
				*list = append(*list, name)
			}
		}
	}
	add(&g.readOnly, strings.Split(os.Getenv(ReadOnlyVariable), "\n")...)
	add(&g.covered, strings.Split(os.Getenv(HiddenVariable), "\n")...)
	for _, path := range MountPoints("self") {
		info, err := os.Lstat(path)
		switch {
		case err != nil || !strings.HasPrefix(path, root+"/"):
		case info.Mode()&os.ModeDevice != 0 || !writable(path) && info.Mode().IsRegular() && info.Size() == 0:
			add(&g.covered, path)
		case info.IsDir() && isBlank(path, root):
			add(&g.covered, path)
		case !writable(path):
			add(&g.readOnly, path)
		}
	}
	dir, _ := os.Getwd()
	for _, dir := range []string{root, dir, os.Getenv(ProjectVariable)} {
		add(&g.covered, StandIns(dir)...)
	}
	slices.Sort(g.covered)
	g.covered = slices.Compact(g.covered)
	return g
}

// isBlank reports whether a folder is an empty one of another file system, as those that hide a folder are.
func isBlank(dir, root string) bool {
	entries, _ := os.ReadDir(dir)
	return len(entries) == 0 && device(dir) != device(root)
}

// MountPoints lists those of a process, by its name in /proc; none on macOS.
func MountPoints(process string) (paths []string) {
	table, _ := os.ReadFile("/proc/" + process + "/mountinfo")
	escape := regexp.MustCompile(`\\[0-7]{3}`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 4 {
			paths = append(paths, escape.ReplaceAllStringFunc(fields[4], func(code string) string {
				n, _ := strconv.ParseUint(code[1:], 8, 8)
				return string([]byte{byte(n)})
			}))
		}
	}
	return paths
}

// claudeOnMac are the names that Claude Code on macOS lets nothing write, at any depth.
var claudeOnMac = strings.Fields(".gitconfig .gitmodules .bashrc .bash_profile .zshrc .zprofile .profile .ripgreprc .mcp.json .vscode .idea")

// stops reports whether git could not write or delete a file.
func (g guards) stops(root, name string) bool {
	if slices.ContainsFunc(slices.Concat(g.readOnly, g.covered), func(guard string) bool { return name == guard || strings.HasPrefix(name, guard+"/") }) {
		return true
	}
	if os.Getenv(ReadOnlyVariable) != "" && os.Getenv(AgentVariable) == "claude" && slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(claudeOnMac, part) }) {
		return true
	}
	dir := filepath.Dir(root + "/" + name)
	for info, err := os.Stat(dir); err != nil || !info.IsDir(); info, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	return !writable(dir)
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// checkoutAboveStandIn returns the checkout that holds a folder, if git's search for it ends at an empty file named .git.
func checkoutAboveStandIn(dir string) string {
	for passed := false; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		switch info, err := os.Stat(dir + "/.git"); {
		case err != nil:
		case !info.IsDir() && info.Size() == 0:
			passed = true
		case passed:
			return dir
		default:
			return ""
		}
	}
	return ""
}

// emptyBlobs are git's names for a file with nothing in it.
var emptyBlobs = []string{"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"}

func literal(names []string) []string {
	specs := []string{"--"}
	for _, name := range names {
		specs = append(specs, ":(top,literal)"+name)
	}
	return specs
}

// overlook makes git pass over what is covered. Ignoring does nothing for a tracked file, so those are marked until restore is called.
func (c *command) overlook(g guards) (restore func(), err error) {
	// A command that was killed has left its marks, which would hide the user's later edits from git.
	marks := c.gitDir + "/elfbot-marks"
	unmark := func() {
		if left, _ := os.ReadFile(marks); len(left) > 0 && c.mark("--no-skip-worktree", strings.Split(string(left), "\x00")) {
			_ = os.Remove(marks)
		}
	}
	unmark()
	if len(g.covered) == 0 {
		return unmark, nil
	}
	ignore, err := os.CreateTemp("", "elfbot-ignore-")
	if err != nil {
		return unmark, err
	}
	restore = func() {
		unmark()
		_ = os.Remove(ignore.Name())
	}
	home, _ := os.UserHomeDir()
	usual := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config"), "git", "ignore")
	patterns, _ := os.ReadFile(cmp.Or(c.line("config", "--path", "core.excludesFile"), usual))
	for _, name := range g.covered {
		pattern := "/" + regexp.MustCompile(`[][*?\\ ]`).ReplaceAllString(name, `\$0`)
		patterns = append(patterns, "\n"+pattern...)
		if c.verb == "clean" {
			c.args = append([]string{"-e", pattern}, c.args...) // -x would otherwise try to delete it
		}
	}
	_, err = ignore.Write(patterns)
	c.set("core.excludesFile", ignore.Name())

	var tracked []string
	for _, entry := range c.names(append([]string{"ls-files", "-v", "--stage", "--full-name"}, literal(g.covered)...)...) {
		head, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(head); len(fields) == 4 && fields[0] == "H" && !slices.Contains(emptyBlobs, fields[2]) {
			tracked = append(tracked, name)
		}
	}
	if len(tracked) > 0 && os.WriteFile(marks, []byte(strings.Join(tracked, "\x00")), 0o600) == nil && !c.mark("--skip-worktree", tracked) {
		err = refusal("Its index is in use. Run the command again.")
	}
	return restore, errors.Join(err, ignore.Close())
}

// mark sets or clears a flag on those of the files that the index holds.
func (c *command) mark(flag string, names []string) bool {
	held := c.names(append([]string{"ls-files", "--full-name"}, literal(names)...)...)
	_, err := c.try(append([]string{"-C", c.root, "update-index", flag, "--"}, held...)...)
	return err == nil
}

// unstage takes out of the index the stand-ins that got in although they are ignored, as through --force.
func (c *command) unstage(g guards) {
	if len(g.covered) == 0 {
		return
	}
	added := c.names(append([]string{"diff", "--cached", "--name-only", "--no-relative", "--no-renames", "--diff-filter=A", "--ita-visible-in-index"}, literal(g.covered)...)...)
	added = slices.DeleteFunc(added, func(name string) bool {
		size := c.line("cat-file", "-s", ":0:"+name)
		return size != "0" && size != "1"
	})
	if len(added) > 0 {
		c.output(append([]string{"-C", c.root, "update-index", "--force-remove", "--"}, added...)...)
	}
}
