package disk

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/work"
	"github.com/elfbot/elfbot/internal/files"
)

// checkStash finds out whether a call that starts by dropping the latest stash would lose anything by that.
// It would not if each of the stash's files is in the work tree as it is there, or is the session's own work.
func (l *look) checkStash() {
	command := l.req.Command()
	if !strings.HasPrefix(command, "git stash drop") || !regexp.MustCompile(`^git stash drop( -q| stash@\{0\}| 2>&1)* *($|&&|;|\n)`).MatchString(command) {
		return
	}
	root := l.repoOf(l.Machine.Cwd).Root
	if root == "" {
		return
	}
	// A stash is a commit of the work tree, whose further parents hold the index and any untracked files.
	commits := strings.Fields(l.git(root, "rev-list", "--parents", "--max-count=1", "--ignore-missing", "refs/stash"))
	if len(commits) < 3 {
		return
	}
	diff := []string{"diff-tree", "-r", "-z", "--root", "--no-commit-id", "--no-renames"}
	changes := l.git(root, append(diff, commits[1], commits[0])...) + l.git(root, append(diff, commits[1], commits[2])...)
	for _, untracked := range commits[3:] {
		changes += l.git(root, append(diff, untracked)...)
	}
	ledger := work.Read(l.options.Session)
	for change := range slices.Chunk(strings.Split(strings.TrimSuffix(changes, "\x00"), "\x00"), 2) {
		fields := strings.Fields(change[0]) // two modes, two blobs and a letter
		if len(fields) != 5 || len(change) != 2 {
			return
		}
		file, before, stashed := root+"/"+change[1], fields[2], fields[3]
		info, err := os.Lstat(file)
		if applied := err == nil && blobOf(file, info) == stashed; !applied && fields[4] != "D" && !ledger.Owns(files.Real(file), stashed, before) {
			return
		}
	}
	l.disk.SpareStash = !l.partial
}
