package insidegit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// refusal is a sentence for the model.
type refusal string

func (r refusal) Error() string { return string(r) }

// check refuses a command that would have to write a file that the sandbox keeps from it. git would go on without that file, or stop midway.
func (c *command) check(g guards) error {
	changes, err := c.changes(g)
	slices.Sort(changes)
	stopped := slices.DeleteFunc(slices.Compact(changes), func(name string) bool { return !g.stops(c.root, name) })
	if err != nil || len(stopped) == 0 {
		return err
	}
	list := fmt.Sprintf("%q", stopped[0])
	if len(stopped) > 1 {
		list += fmt.Sprintf(" and %d more", len(stopped)-1)
	}
	return refusal("It would have to change " + list + ", which the sandbox does not let it write. " + leave)
}

// changes lists the files in the checkout that a command may write or delete. It errs towards more.
func (c *command) changes(g guards) ([]string, error) {
	if c.has("--continue", "--quit", "--skip", "--edit-todo", "--dry-run") {
		return nil, nil
	}
	if c.has("--abort") {
		return c.edited("HEAD"), nil
	}
	switch c.verb {
	case "switch", "checkout":
		return c.checkoutChanges(), nil
	case "restore":
		before, after := c.operands("-s", "--source")
		if c.has("-S", "--staged") && !c.has("-W", "--worktree") {
			return nil, nil
		}
		source := c.value("-s", "--source")
		if c.has("-S", "--staged") {
			source = cmp.Or(source, "HEAD")
		}
		return c.edited(source, slices.Concat(before, after)...), nil
	case "reset":
		if before, _ := c.operands(); c.has("--hard", "--merge", "--keep") {
			return append(c.between("HEAD", append(before, "HEAD")[0]), c.edited("HEAD")...), nil
		}
	case "merge":
		before, _ := c.operands("-m", "-F", "-s", "-X", "--file", "--strategy", "--strategy-option")
		return c.mergeChanges(before), nil
	case "rebase":
		before, _ := c.operands("--onto", "-s", "-X", "-x", "--exec", "--strategy", "--strategy-option")
		return c.rebaseChanges(append(before, "@{upstream}")[0], cmp.Or(c.value("--onto"), append(before, "@{upstream}")[0]), append(before, "HEAD", "HEAD")[min(1, len(before))]), nil
	case "pull":
		return c.pullChanges()
	case "cherry-pick", "revert":
		before, _ := c.operands("-m", "-X", "--mainline", "--strategy", "--strategy-option")
		return c.touchedBy(append([]string{"--no-walk"}, before...)...), nil
	case "stash":
		return c.stashChanges(g), nil
	case "bisect":
		if before, _ := c.operands(); len(before) > 0 && slices.Contains([]string{"start", "good", "bad", "old", "new"}, before[0]) {
			return c.bisectChanges(before[1:]), nil
		}
	case "apply", "am":
		return c.patchChanges()
	case "rm", "mv":
		if before, after := c.operands(); !c.has("--cached", "-n") {
			return c.names(slices.Concat([]string{"ls-files", "--full-name", "--"}, before, after)...), nil
		}
	case "clean":
		if before, after := c.operands("-e", "--exclude"); !c.has("-n", "-X") {
			return c.names(slices.Concat([]string{"ls-files", "--full-name", "--others", "--exclude-standard", "--"}, before, after)...), nil
		}
	}
	return nil, nil
}

// commit returns the commit that a name stands for, which may be a branch that only one remote has.
func (c *command) commit(name string) string {
	if id := c.line("rev-parse", "-q", "--verify", "--end-of-options", name+"^{commit}"); id != "" {
		return id
	}
	id, _, _ := strings.Cut(c.line("for-each-ref", "--format=%(objectname)", "refs/remotes/*/"+name), "\n")
	return id
}

// between lists the files that differ between two commits.
func (c *command) between(from, to string) []string {
	from, to = c.commit(from), c.commit(to)
	switch {
	case to == "":
		return nil
	case from == "":
		return c.names("ls-tree", "-r", "--name-only", "--full-tree", to)
	}
	return c.names("diff-tree", "-r", "--name-only", "--no-renames", "--ignore-submodules", from, to)
}

// edited lists the files that differ from a commit, or from the index if none is named.
func (c *command) edited(commit string, pathspecs ...string) []string {
	args := []string{"diff", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules"}
	if commit != "" {
		args = append(args, commit)
	}
	return c.names(slices.Concat(args, []string{"--"}, pathspecs)...)
}

// touchedBy lists the files that any of some commits changes.
func (c *command) touchedBy(revisions ...string) []string {
	return c.names(slices.Concat([]string{"log", "--format=", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules", "--no-show-signature", "-m", "--root"}, revisions, []string{"--"})...)
}

func (c *command) checkoutChanges() (changes []string) {
	before, paths := c.operands("-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan", "--conflict")
	target := ""
	if len(before) > 0 && c.commit(before[0]) != "" {
		target, before = before[0], before[1:]
	}
	if paths = append(before, paths...); len(paths) > 0 && c.verb == "checkout" {
		return c.edited(target, paths...)
	}
	if c.has("-f", "--force", "--discard-changes", "-m", "--merge") {
		changes = c.edited("HEAD")
	}
	if c.verb == "switch" && c.has("--orphan") {
		return c.between("", "HEAD")
	}
	return append(changes, c.between("HEAD", cmp.Or(target, "HEAD"))...)
}

func (c *command) mergeChanges(heads []string) (changes []string) {
	if len(heads) == 0 {
		heads = []string{"@{upstream}"}
	}
	for _, head := range heads {
		differing := c.between("HEAD", head)
		theirs := c.between(c.line("merge-base", "HEAD", c.commit(head)), head)
		slices.Sort(differing)
		changes = append(changes, slices.DeleteFunc(theirs, func(name string) bool {
			_, differs := slices.BinarySearch(differing, name)
			return !differs
		})...)
	}
	return append(changes, c.autoStashed()...)
}

func (c *command) rebaseChanges(upstream, onto, branch string) []string {
	replayed := upstream + ".." + branch
	if c.has("--root") {
		replayed = "HEAD"
	} else if base := c.commit(onto); !c.has("-i", "--interactive", "-f", "--force-rebase", "--autosquash", "-x", "--exec", "--onto") && base == c.line("merge-base", base, branch) {
		return c.between("HEAD", branch) // it is up to date
	}
	return slices.Concat(c.between("HEAD", onto), c.touchedBy("--no-merges", replayed), c.autoStashed())
}

func (c *command) autoStashed() []string {
	if c.has("--autostash") || c.line("config", "--bool", "rebase.autoStash") == "true" && c.verb != "merge" {
		return c.edited("HEAD")
	}
	return nil
}

// pullChanges fetches first, since only that tells what would be merged. If that fails, so will the pull.
func (c *command) pullChanges() ([]string, error) {
	before, _ := c.operands("-s", "-X", "--strategy", "--strategy-option", "--depth", "-j", "--jobs")
	branch := c.line("symbolic-ref", "-q", "--short", "HEAD")
	if _, noted := os.Stat(c.pending()); noted == nil && len(before) < 2 && strings.Contains(c.line("config", "--get-all", "branch."+branch+".merge"), "\n") {
		return nil, refusal("The branch's new upstream is saved when this call ends. Pull in the next one.")
	}
	fetch := []string{"fetch", "-q"}
	if depth := c.value("--depth"); depth != "" {
		fetch = append(fetch, "--depth="+depth)
	}
	if _, err := c.try(append(fetch, before...)...); err != nil {
		return nil, errors.Join(refusal("It could not fetch."), err)
	}
	rebase := cmp.Or(c.line("config", "branch."+branch+".rebase"), c.line("config", "pull.rebase"), "false")
	if !c.has("--no-rebase") && (c.has("-r", "--rebase") || rebase != "false") {
		return c.rebaseChanges("FETCH_HEAD", "FETCH_HEAD", "HEAD"), nil
	}
	return c.mergeChanges([]string{"FETCH_HEAD"}), nil
}

func (c *command) stashChanges(g guards) (changes []string) {
	before, paths := c.operands("-m", "--message")
	switch action := append(before, "push")[0]; action {
	case "push", "save":
		if action == "push" && len(before) > 0 {
			paths = append(before[1:], paths...)
		}
		if c.has("-a", "--all") {
			changes = slices.Clone(g.covered)
		}
		if c.has("-u", "--include-untracked", "-a", "--all") {
			changes = append(changes, c.names(slices.Concat([]string{"-C", c.root, "ls-files", "--others", "--exclude-standard", "--"}, paths)...)...)
		}
		return append(changes, c.edited("HEAD", paths...)...)
	case "pop", "apply", "branch":
		stash := "stash"
		if last := before[len(before)-1]; len(before) > 1 && strings.Trim(last, "0123456789") == "" {
			stash = "stash@{" + last + "}"
		} else if len(before) > 1 && c.commit(last) != "" {
			stash = last
		}
		if action == "branch" {
			changes = c.between("HEAD", stash+"^")
		}
		return slices.Concat(changes, c.between(stash+"^", stash), c.between("", stash+"^3"))
	}
	return nil
}

// bisectChanges lists what any commit that the search may visit changes.
func (c *command) bisectChanges(given []string) (changes []string) {
	for _, end := range append(given, strings.Fields(c.output("for-each-ref", "--format=%(refname)", "refs/bisect/"))...) {
		if id := c.commit(end); id != "" {
			changes = append(changes, c.touchedBy("HEAD..."+id)...)
		}
	}
	return changes
}

// patchChanges lists the files in a patch. One that comes on standard input is kept in a file, to be read twice.
func (c *command) patchChanges() (changes []string, err error) {
	if c.has("--check", "--stat", "--numstat", "--summary", "--cached", "--show-current-patch", "--resolved") {
		return nil, nil
	}
	c.args = slices.DeleteFunc(c.args, func(arg string) bool { return arg == "-" })
	before, after := c.operands("-p", "-C", "--directory", "--exclude", "--include", "--whitespace")
	patches := slices.Concat(before, after)
	if len(patches) == 0 {
		file, err := os.CreateTemp("", "elfbot-patch-")
		if err != nil {
			return nil, err
		}
		c.scratch = append(c.scratch, file.Name())
		if _, err = io.Copy(file, os.Stdin); errors.Join(err, file.Close()) != nil {
			return nil, refusal("It could not read the patch.")
		}
		patches, c.args = []string{file.Name()}, append(c.args, file.Name())
	}
	for _, entry := range c.names(append([]string{"apply", "--numstat"}, patches...)...) {
		changes = append(changes, entry[strings.LastIndexByte(entry, '\t')+1:])
	}
	return changes, nil
}
