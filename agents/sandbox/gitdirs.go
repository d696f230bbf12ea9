package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/internal/files"
)

// GitRuns are the parts of .git that can make git run a program, or read its settings from elsewhere.
var GitRuns = []string{"hooks", "config", "config.worktree", "commondir", "modules", "worktrees"}

// GitAccess is what git needs to write in one project, and what must stay read-only within that. It leaves out the checkout's own submodules.
type GitAccess struct {
	// Write holds the shared git directory, and then a linked worktree's own.
	Write    []string
	ReadOnly []string
}

// GitAccess fails unless the git directory is truly the project's, since a script may have written a .git file.
func (p Project) GitAccess(ctx context.Context) (a GitAccess, err error) {
	r, shared := p.Repo, p.SharedGitDir()
	if r.Root == "" {
		return a, errors.New("this folder is in no git repository")
	}
	// A worktree's repository links back, and a submodule's must too.
	isOwn := files.Exists(shared + "/objects")
	if isOwn && shared != r.Common {
		back, _ := repo.Git(ctx, shared, "", "config", "--file", shared+"/config", "core.worktree")
		isOwn = files.Real(filepath.Join(shared, strings.TrimSpace(back))) == r.Root
	}
	if !isOwn {
		return a, fmt.Errorf("%s/.git names %s, which is not this checkout's repository", r.Root, shared)
	}
	a.Write = []string{shared}
	for _, name := range GitRuns {
		if name != "modules" || r.GitDir != shared {
			a.ReadOnly = append(a.ReadOnly, shared+"/"+name)
		}
	}
	if r.GitDir != shared {
		a.Write = append(a.Write, r.GitDir)
		a.ReadOnly = append(a.ReadOnly, r.GitDir+"/commondir", r.GitDir+"/gitdir", r.GitDir+"/config.worktree")
	}
	return a, nil
}

// innerWorktrees lists the repository's linked worktrees that lie in the workspace.
func (p Project) innerWorktrees() (inner []Project) {
	for _, r := range p.Repo.Worktrees() {
		if files.Within(path.Dir(r.Root), p.Workspace) {
			inner = append(inner, Project{Workspace: r.Root, Root: r.Root, Repo: r})
		}
	}
	return inner
}

// ReserveGitRuns makes those of [GitRuns] that a repository lacks.
func ReserveGitRuns(gitDir string) {
	if files.Exists(gitDir + "/objects") {
		for _, name := range GitRuns {
			reserveInGitDir(gitDir + "/" + name)
		}
	}
}

// reserveInGitDir makes a missing one of [GitRuns] for good, in a form that changes nothing for git. Only what exists can be protected.
// An agent would put an empty file there, on which git fails. Where this may not write, no command may.
func reserveInGitDir(place string) {
	text, isFile := map[string]string{"commondir": "./\n", "config.worktree": "", "config": ""}[path.Base(place)]
	info, missing := os.Lstat(place)
	switch {
	case !isFile:
		_ = os.Mkdir(place, 0o755)
	case missing != nil || text != "" && info.Mode().IsRegular() && info.Size() == 0:
		if dir, err := os.OpenRoot(path.Dir(place)); err == nil { // a script could put a link there meanwhile
			_ = dir.WriteFile(path.Base(place), []byte(text), 0o644)
			_ = dir.Close()
		}
	}
}
