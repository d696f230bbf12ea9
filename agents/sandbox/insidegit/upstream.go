package insidegit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/internal/files"
)

// withFixedSettings runs a command in a repository whose settings cannot be written. What it would save about a branch
// or a submodule is noted for [SaveSettings], and any other change of settings is refused.
func (c *command) withFixedSettings() (int, error) {
	before, _ := c.operands()
	action := append(before, "")[0]
	switch c.verb {
	case "switch", "checkout":
		return c.newBranch("-b", "-B", "-c", "-C", "--create", "--force-create"), nil
	case "branch":
		return c.branch()
	case "push":
		return c.push(), nil
	case "submodule":
		return c.submodule(action)
	case "worktree":
		return c.worktree(action)
	case "remote":
		if slices.Contains([]string{"add", "rename", "remove", "rm", "set-url", "set-branches"}, action) {
			return 0, refusal("The sandbox does not let it change the repository's remotes. " + leave)
		}
	case "sparse-checkout", "maintenance":
		if !slices.Contains([]string{"list", "run"}, action) {
			return 0, errSettings
		}
	case "config":
		writes := c.has("--add", "--unset", "--unset-all", "--replace-all", "--rename-section", "--remove-section") || slices.Contains([]string{"set", "unset"}, action) ||
			len(before) > 1 && action != "get" && !slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "--get") || arg == "--type" || arg == "--default" })
		if writes && !c.has("-f", "--file", "--global", "--system") {
			return 0, errSettings
		}
	}
	return c.run(c.args...), nil
}

const errSettings = refusal("The sandbox does not let it change the repository's settings. `git -c NAME=VALUE` sets one for one command. " + leave)

func (c *command) pending() string { return c.common + "/" + pendingFile }

// save notes one change for [SaveSettings]. The pairs of keys and values show it to git until then.
func (c *command) save(change []string, pairs ...string) int {
	f, err := os.OpenFile(c.pending(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = f.WriteString(changeMark + strings.Join(change, "\t") + "\n")
		err = errors.Join(err, f.Close())
	}
	for pair := range slices.Chunk(pairs, 2) {
		if err == nil {
			_, err = c.try("config", "--file", c.pending(), pair[0], pair[1])
		}
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "elfbot: git's settings could not be noted: %v\n", err)
		return 1
	}
	return 0
}

// upstream returns the remote and its ref that a name stands for. For a local branch the remote is ".".
func (c *command) upstream(name string) (remote, merge string) {
	ref := c.line("rev-parse", "--symbolic-full-name", name)
	if strings.HasPrefix(ref, "refs/heads/") {
		return ".", ref
	}
	for _, remote := range strings.Fields(c.output("remote")) {
		if branch, ok := strings.CutPrefix(ref, "refs/remotes/"+remote+"/"); ok {
			return remote, "refs/heads/" + branch
		}
	}
	return "", ""
}

func (c *command) track(branch, remote, merge string) int {
	if !c.has("-q", "--quiet") {
		fmt.Printf("branch '%s' set up to track '%s'.\n", branch, strings.TrimPrefix(remote+"/"+strings.TrimPrefix(merge, "refs/heads/"), "./"))
	}
	return c.save([]string{"track", branch, remote, merge}, "branch."+branch+".remote", remote, "branch."+branch+".merge", merge)
}

// drop takes options without a value out of the command.
func (c *command) drop(options ...string) {
	c.args = slices.DeleteFunc(c.args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(options, name)
	})
	for i, arg := range c.args {
		for _, option := range options {
			if len(option) == 2 && len(arg) > 2 && len(arg) < 5 && arg[0] == '-' && arg[1] != '-' {
				c.args[i] = "-" + strings.ReplaceAll(c.args[i][1:], option[1:], "")
			}
		}
	}
}

// newBranch runs a command that may make a branch, which one of the options names, and notes its upstream as git would have saved it.
func (c *command) newBranch(naming ...string) int {
	asked := c.has("-t", "--track")
	c.drop("-t", "--track")
	before, paths := c.operands(naming...)
	if c.verb == "worktree" {
		before = before[min(2, len(before)):]
	}
	name, start := c.value(naming...), append(before, "")[0]
	switch {
	case c.verb == "branch":
		name, start = start, append(before, "", "")[1]
	case name != "" || start == "" || len(paths) > 0:
	case asked:
		_, merge := c.upstream(start)
		name = strings.TrimPrefix(merge, "refs/heads/")
		c.args = append([]string{map[string]string{"switch": "-c"}[c.verb], name}, c.args...)
		c.args[0] = cmp.Or(c.args[0], "-b")
	case c.line("rev-parse", "-q", "--verify", start+"^{commit}") == "":
		// git makes a branch of that name from the one remote that has it.
		refs := strings.Fields(c.output("for-each-ref", "--format=%(refname)", "refs/remotes/*/"+start))
		if preferred := "refs/remotes/" + c.line("config", "checkout.defaultRemote") + "/" + start; slices.Contains(refs, preferred) {
			refs = []string{preferred}
		}
		name, start = start, append(refs, "")[0]
	}
	remote, merge := c.upstream(cmp.Or(start, "HEAD"))
	usual := cmp.Or(c.line("config", "branch.autoSetupMerge"), "true")
	wanted := asked || usual == "always" || remote != "." && (usual == "true" || usual == "simple" && merge == "refs/heads/"+name)
	c.set("branch.autoSetupMerge", "false")
	status := c.run(c.args...)
	if status != 0 || name == "" || remote == "" || !wanted || c.has("--no-track", "--detach") || c.line("rev-parse", "-q", "--verify", "refs/heads/"+name) == "" {
		return status
	}
	return c.track(name, remote, merge)
}

func (c *command) branch() (int, error) {
	names, _ := c.operands("-u", "--set-upstream-to")
	current := c.line("symbolic-ref", "-q", "--short", "HEAD")
	switch {
	case c.has("-u", "--set-upstream-to"):
		branch := append(names, current)[0]
		if remote, merge := c.upstream(c.value("-u", "--set-upstream-to")); remote != "" && c.line("rev-parse", "-q", "--verify", "refs/heads/"+branch) != "" {
			return c.track(branch, remote, merge), nil
		}
	case c.has("--unset-upstream"):
		return c.save([]string{"untrack", append(names, current)[0]}), nil
	case c.has("--edit-description"):
		return 0, errSettings
	case c.has("-m", "-M", "--move", "-c", "-C", "--copy") && len(names) > 0:
		return c.rename(append([]string{current}, names...)[len(names)-1], names[len(names)-1]), nil
	case c.has("-d", "-D", "--delete") && !c.has("-r", "--remotes"):
		status := c.quietAboutSettings()
		for _, name := range names {
			if c.line("rev-parse", "-q", "--verify", "refs/heads/"+name) == "" {
				status = max(status, c.save([]string{"delete", name}))
			}
		}
		return status, nil
	case len(names) > 0 && !slices.ContainsFunc(c.args, func(arg string) bool {
		return arg[:min(1, len(arg))] == "-" && !slices.Contains([]string{"-f", "--force", "-t", "--track", "--track=direct", "--no-track", "-q", "--quiet"}, arg)
	}):
		return c.newBranch(), nil
	}
	return c.run(c.args...), nil
}

// rename lets git move or copy a branch, which it does before it fails to do the same with its settings.
func (c *command) rename(from, to string) int {
	remote, merge := c.line("config", "branch."+from+".remote"), c.line("config", "branch."+from+".merge")
	status := c.quietAboutSettings()
	if status != 0 || from == to {
		return status
	}
	if !c.has("-c", "-C", "--copy") {
		status = c.save([]string{"rename", from, to})
	}
	if c.args = []string{"-q"}; remote != "" && merge != "" {
		return max(status, c.track(to, remote, merge))
	}
	return status
}

// quietAboutSettings runs `git branch`, and counts it as done if all that went wrong is that it could not write the settings.
func (c *command) quietAboutSettings() int {
	cmd := exec.Command(c.program, slices.Concat(c.globals, []string{c.verb}, c.args)...) //nolint:noctx // it ends with the command that it is part of
	var errorText strings.Builder
	cmd.Env, cmd.Stdout, cmd.Stderr = slices.Concat(os.Environ(), c.more, []string{"LC_ALL=C"}), os.Stdout, &errorText
	_ = cmd.Run()
	others := ""
	for line := range strings.Lines(errorText.String()) {
		if !strings.Contains(line, "config file") && !strings.Contains(line, "config-file") && !strings.Contains(line, "/config") {
			others += line
		}
	}
	fmt.Fprint(os.Stderr, others)
	if errorText.Len() > len(others) && !strings.Contains(others, "error:") && !strings.Contains(others, "fatal:") {
		return 0
	}
	return cmd.ProcessState.ExitCode()
}

// push notes the upstream of each branch that -u names.
func (c *command) push() int {
	if !c.has("-u", "--set-upstream") || c.has("-n", "--dry-run", "-d", "--delete") {
		return c.run(c.args...)
	}
	c.drop("-u", "--set-upstream")
	status := c.run(c.args...)
	before, _ := c.operands("-o", "--push-option", "--repo")
	if len(before) < 2 {
		before = []string{append(before, "origin")[0], "HEAD"}
	}
	for _, refspec := range before[1:] {
		from, to, _ := strings.Cut(strings.TrimPrefix(refspec, "+"), ":")
		if branch, isBranch := strings.CutPrefix(c.line("rev-parse", "--symbolic-full-name", from), "refs/heads/"); isBranch && status == 0 {
			status = c.track(branch, before[0], "refs/heads/"+strings.TrimPrefix(cmp.Or(to, branch), "refs/heads/"))
		}
	}
	return status
}

// worktree refuses what would make a branch or delete a checkout, and then fail to record it.
func (c *command) worktree(action string) (int, error) {
	prunesNothing := action == "prune" && len(files.Matching(c.common, "worktrees/*")) == 0
	if action == "list" || action == "" || prunesNothing {
		return c.run(c.args...), nil
	}
	naming := []string{"-b", "-B", "--reason"}
	before, _ := c.operands(naming...)
	_, noRecords := os.Lstat(c.common + "/worktrees")
	outside := slices.ContainsFunc(before[1:], func(path string) bool { return guards{}.stops("", resolve(c.dir(), path)) })
	if noRecords == nil && !writable(c.common+"/worktrees") || outside {
		return 0, refusal("The sandbox does not let it add, move or remove this worktree. " + leave)
	}
	return c.newBranch(naming[:2]...), nil
}
