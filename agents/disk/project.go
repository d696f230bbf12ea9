package disk

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// A repository is one checkout. The zero value is none.
type repository struct {
	root   string
	common string // the git directory that all of its worktrees share
}

// repoOf finds the checkout that holds a directory.
func (l *look) repoOf(dir string) repository {
	repo, known := l.repos[dir]
	if known || dir == "" {
		return repo
	}
	switch info, err := os.Lstat(dir + "/.git"); {
	case err == nil && info.Mode().IsRegular():
		repo = repository{dir, commonDir(dir)}
	case err == nil:
		repo = repository{dir, realPath(dir) + "/.git"}
	case parent(dir) != dir:
		repo = l.repoOf(parent(dir))
	}
	l.repos[dir] = repo
	return repo
}

// commonDir follows a worktree's .git file. A script can write that file, so it counts only if the repository links back.
func commonDir(root string) string {
	own := realPath(root) + "/.git"
	gitDir := linkedFrom(own, "gitdir:")
	if path.Base(parent(gitDir)) != "worktrees" || linkedFrom(gitDir+"/gitdir", "") != own {
		return own
	}
	return parent(parent(gitDir))
}

// linkedFrom reads the path that one of git's small files holds.
func linkedFrom(file, label string) string {
	target := strings.TrimSpace(strings.TrimPrefix(string(readSmall(file, 4096)), label))
	if !filepath.IsAbs(target) {
		target = filepath.Join(parent(file), target)
	}
	return realPath(filepath.ToSlash(target))
}

// readSmall reads the start of a regular file; nothing if it is anything else.
func readSmall(file string, most int64) []byte {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(file)
	if err != nil {
		return nil
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, most))
	return data
}

// mostDirs bounds the project's directories that one call is said to reach.
const mostDirs = 64

// findProject finds the repository that the workspace belongs to, and the project's other directories that the call reaches.
func (l *look) findProject(result firewall.Result) {
	m, own := l.Machine, l.repoOf(l.realWorkspace)
	main, ok := strings.CutSuffix(own.common, "/.git")
	// A worktree's project decides its rules. A folder's matters only to the grants that a prompt may offer.
	mayAsk := call.LookupTool(l.req.Tool).Kind == call.Shell && !result.Confined || l.req.Dialog != ""
	if ok && m.MayBeProject(m.Clean(main)) && (main != own.root || main != l.realWorkspace && mayAsk) {
		l.disk.Project = main
	}
	reached := append(firewall.Paths(l.Effects), m.Cwd)
	for _, target := range l.req.Links {
		reached = append(reached, m.Clean(target))
	}
	for _, p := range reached {
		if _, inside := m.InProject(p); inside || !place.IsAbs(p) || m.Under(p, l.realWorkspace) || len(l.disk.Dirs) == mostDirs {
			continue
		}
		dir := ""
		if i := slices.IndexFunc(l.options.Added, func(added string) bool { return m.Under(p, m.Clean(m.ExpandHome(added))) }); i >= 0 {
			dir = l.options.Added[i]
		} else if own.root != "" && l.repoOf(p).common == own.common {
			dir = l.repoOf(p).root
		}
		if added := m.AddDir(dir); added != "" {
			l.disk.Dirs = append(l.disk.Dirs, added)
		}
	}
}
