package insidegit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/internal/files"
)

// The sandbox protects .git/config before it exists, so `git init` could not write it. The hook therefore
// makes a repository without its HEAD, which git takes for none, and `git init` inside only adds that.

// begunMark lies in a .git that [Begin] has made.
const begunMark = "/.git/elfbot-begun"

// Begin makes all of a repository but its HEAD, in a folder whose .git is missing or a stand-in. It runs outside. git itself works
// in scratch, which the sandbox cannot write, since it would follow a link that a running script had planted.
func Begin(ctx context.Context, dir, scratch string) error {
	if _, missing := os.Lstat(dir + "/.git/objects"); missing == nil || len(files.Start(dir+"/.git", 1)) > 0 {
		return nil
	}
	draft, err := os.MkdirTemp(scratch, "git-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if _, err := repo.Git(ctx, draft, "", "init", "-q"); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err = errors.Join(err, os.Rename(draft+"/.git/HEAD", draft+begunMark)); err != nil {
		return err
	}
	defer root.Close()
	for _, standIn := range []string{".git/config", ".git/hooks", ".git/commondir", ".git/config.worktree", ".git/modules", ".git/worktrees", ".git"} {
		if info, err := root.Lstat(standIn); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
			_ = root.Remove(standIn)
		}
	}
	return fs.WalkDir(os.DirFS(draft), ".git", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return errors.Join(err, root.MkdirAll(name, 0o755))
		}
		data, readErr := os.ReadFile(draft + "/" + name)
		info, err := os.Stat(draft + "/" + name)
		if err = errors.Join(err, readErr); err != nil {
			return err
		}
		return root.WriteFile(name, data, info.Mode().Perm())
	})
}

// Abandon removes what [Begin] has made, if no `git init` has finished it. It runs outside.
func Abandon(dir string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	_, noMark := root.Lstat(begunMark[1:])
	_, noHead := root.Lstat(".git/HEAD")
	// A repository with an object in it is somebody's work, whatever else a script has done to it.
	if noMark == nil && noHead != nil && len(files.Matching(dir, ".git/objects/*/*")) == 0 {
		_ = root.RemoveAll(".git")
	}
}

func (c *command) init() int {
	before, _ := c.operands("-b", "--initial-branch", "--template", "--separate-git-dir")
	dir := resolve(c.dir(), append(before, ".")[0])
	for _, standIn := range []string{dir + "/.git", dir + "/.git/config"} {
		if info, err := os.Lstat(standIn); err == nil && !info.IsDir() && info.Size() == 0 && !writable(standIn) {
			fmt.Fprintln(os.Stderr, "elfbot: git changed nothing. To make a repository here, send `git init` again, as a command of its own. If this folder lies in a repository, ask to run that outside the sandbox.")
			return 1
		}
	}
	if _, missing := os.Stat(dir + "/.git/config"); missing != nil || writable(dir+"/.git/config") || c.has("--bare") {
		return c.run(c.args...)
	}
	what := "Reinitialized existing"
	if os.Rename(dir+begunMark, dir+"/.git/HEAD") == nil {
		what = "Initialized empty"
		if branch := cmp.Or(c.value("-b", "--initial-branch"), c.line("config", "init.defaultBranch")); branch != "" {
			if status := c.runVerb("-C", dir, "symbolic-ref", "HEAD", "refs/heads/"+branch); status != 0 {
				return status
			}
		}
	}
	if !c.has("-q", "--quiet") {
		fmt.Printf("%s Git repository in %s/\n", what, filepath.Join(dir, ".git"))
	}
	return 0
}
