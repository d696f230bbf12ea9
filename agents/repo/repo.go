// Package repo is the one reader of .git on the agent's machine. A script in the sandbox can
// write there, so it runs nothing that a repository names. Its paths have forward slashes.
package repo

import (
	"context" //nolint:gosec // git names a file's content with it
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/internal/files"
)

// Repo is one checkout. The zero value is none.
type Repo struct {
	Root string
	// GitDir holds the checkout's HEAD and index, by the word of its .git.
	GitDir string
	// Common is the git directory that all of its worktrees share.
	Common string
}

// Find returns the checkout that holds a directory.
func Find(dir string) Repo {
	for {
		if found := At(filepath.ToSlash(dir)); found.Root != "" || dir == filepath.Dir(dir) {
			return found
		}
		dir = filepath.Dir(dir)
	}
}

// At returns the checkout whose root is dir.
func At(dir string) Repo {
	info, err := os.Lstat(dir + "/.git")
	if err != nil {
		return Repo{}
	}
	own := files.Real(dir) + "/.git"
	r := Repo{Root: dir, GitDir: own, Common: own}
	if info.Mode().IsRegular() {
		r.GitDir = linkedFrom(own, "gitdir:")
		// It is another repository's worktree only if that one links back, since a script can write this file.
		if path.Base(path.Dir(r.GitDir)) == "worktrees" && linkedFrom(r.GitDir+"/gitdir", "") == own {
			r.Common = path.Dir(path.Dir(r.GitDir))
		}
	}
	return r
}

// Worktrees lists the linked checkouts of a repository.
func (r Repo) Worktrees() (linked []Repo) {
	if r.Root == "" {
		return nil
	}
	for _, record := range files.Matching(r.Common, "worktrees/*/gitdir") {
		if found := At(path.Dir(linkedFrom(record, ""))); found.Common == r.Common && found.GitDir != r.Common {
			linked = append(linked, found)
		}
	}
	return linked
}

// linkedFrom reads the path that one of git's small files holds.
func linkedFrom(file, label string) string {
	target := strings.TrimSpace(strings.TrimPrefix(firstLine(file), label))
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return files.Real(filepath.ToSlash(target))
}

func firstLine(file string) string {
	line, _, _ := strings.Cut(string(files.Start(file, 4096)), "\n")
	return strings.TrimSpace(line)
}

// Branch names the branch that is checked out; empty if none is. It reads HEAD, since starting git would cost more than the rest of the hook.
func (r Repo) Branch() string {
	if r.Root == "" {
		return ""
	}
	if name, onBranch := strings.CutPrefix(firstLine(r.GitDir+"/HEAD"), "ref: refs/heads/"); onBranch {
		return name
	}
	return ""
}

// Git runs a git command that only reads, in a checkout, and returns its output. Status 1, by which git says "none", is no error.
func Git(ctx context.Context, root, stdin string, args ...string) (string, error) {
	cmd := command(ctx, root, args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		err = nil
	}
	return string(out), err
}

// command prepares git so that it writes nothing, fetches nothing and starts no helper.
func command(ctx context.Context, root string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false", "-C", root}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "GIT_") })
	cmd.Env = append(cmd.Env, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	cmd.WaitDelay = time.Second
	home, _ := os.UserHomeDir()
	if top := Find(files.Real(root)).Root; top != "" && top != files.Real(home) && strings.HasPrefix(files.Real(filepath.ToSlash(cmd.Path)), top+"/") {
		cmd.Err = errors.New(cmd.Path + " lies in the checkout, where a script could have written it")
	}
	return cmd
}
