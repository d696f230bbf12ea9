package disk

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents/repo"
)

// git runs a command that only reads. If it fails, the look is partial.
func (l *look) git(root string, args ...string) string {
	out, err := repo.Git(l.ctx, root, "", args...)
	l.partial = l.partial || err != nil
	return out
}

// byRepo groups paths by the root of their checkout, and spells them from there. Those in none are left out.
func (l *look) byRepo(paths []string) map[string][]string {
	groups := map[string][]string{}
	for _, p := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if root := l.repoOf(p).Root; root != "" {
			groups[root] = append(groups[root], "."+p[len(root):])
		}
	}
	return groups
}

// ignored tells which of the paths git's ignore files match.
func (l *look) ignored(paths []string) map[string]bool {
	found := map[string]bool{}
	for root, names := range l.byRepo(paths) {
		names = slices.DeleteFunc(names, func(name string) bool { return name == "." })
		matched, err := repo.Repo{Root: root}.Ignored(l.ctx, names)
		l.partial = l.partial || err != nil
		for name := range matched {
			found[root+name[1:]] = true
		}
	}
	return found
}

// tracked tells which of the files are in git's index.
func (l *look) tracked(paths []string) map[string]bool {
	found := map[string]bool{}
	for file := range l.index(slices.DeleteFunc(slices.Clone(paths), isDir)) {
		found[file] = true
	}
	return found
}

// An indexed file is what git's index says of one.
type indexed struct {
	blob     string
	size     int64
	changed  time.Time
	unmerged bool
}

// index reads git's index for the paths and all below them.
func (l *look) index(paths []string) map[string]indexed {
	files := map[string]indexed{}
	for root, names := range l.byRepo(paths) {
		rest := l.git(root, append([]string{"ls-files", "--stage", "--debug", "-z"}, repo.Pathspecs(names)...)...)
		for rest != "" {
			// "MODE BLOB STAGE\tNAME\x00" is followed by five lines, of which the second has the time and the fifth the size.
			head, after, _ := strings.Cut(rest, "\x00")
			fields, name, _ := strings.Cut(head, "\t")
			lines := strings.SplitN(after, "\n", 6)
			if len(lines) < 6 || len(strings.Fields(fields)) < 2 {
				l.partial = true
				break
			}
			file := indexed{blob: strings.Fields(fields)[1], unmerged: !strings.HasSuffix(fields, " 0")}
			var seconds, nanoseconds int64
			_, _ = fmt.Sscanf(lines[1]+lines[4], " mtime: %d:%d size: %d", &seconds, &nanoseconds, &file.size)
			file.changed = time.Unix(seconds, nanoseconds)
			files[root+"/"+name], rest = file, lines[5]
		}
	}
	return files
}

// asMerged returns the blob of a file in conflict as git wrote it, with its markers; empty if git has not kept that.
func (l *look) asMerged(file string) string {
	root := l.repoOf(file).Root
	return strings.TrimSpace(l.git(root, "rev-parse", "--verify", "--quiet", "AUTO_MERGE:"+file[len(root)+1:]))
}

// staged lists the files at or below the paths whose changes are in the index, and in no commit.
func (l *look) staged(paths []string) map[string]bool {
	found := map[string]bool{}
	for root, names := range l.byRepo(paths) {
		args := append([]string{"diff-index", "--cached", "--name-only", "--no-renames", "--ignore-submodules", "-z", "HEAD"}, repo.Pathspecs(names)...)
		for name := range strings.SplitSeq(l.git(root, args...), "\x00") {
			found[root+"/"+name] = true
		}
	}
	return found
}
