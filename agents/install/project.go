package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/internal/files"
)

// HasSandbox reports whether the sandbox is installed for the user.
func (a Installer) HasSandbox() bool {
	_, found, _ := a.readRecord()
	return a.profile != nil && found
}

// InstallProject plans the entry that lets sandboxed commands in a workspace write its repository. The user's hooks cover the workspace already.
// Where the agent needs no entry, the change has no path.
func (a Installer) InstallProject(ctx context.Context, workspace string) (Change, error) {
	p, err := a.Kit().Profile()
	if errors.Is(err, sandbox.ErrOlderKit) {
		err = fmt.Errorf("%w; run `elfbot install %s` first", err, a.Name)
	}
	if err != nil {
		return Change{}, err
	}
	if p.Wraps() {
		return Change{Sandbox: a.Title + " needs no entry on Linux: git works inside wherever a session starts."}, nil
	}
	project := sandbox.FindProject(p.Options.Home, workspace)
	if err := p.SearchProject(ctx, project); err != nil {
		return Change{}, err
	}
	git, err := project.GitAccess(ctx)
	if err != nil {
		return Change{}, fmt.Errorf("no entry was written: %w", err)
	}
	c := Change{Path: a.entryPath(project.Workspace), Sandbox: "Sessions that start here can now write " + git.Write[0] + ", but not its hooks or settings. " + a.profile.projectToDo}
	if files.Real(c.Path) != c.Path {
		return Change{}, fmt.Errorf("%s is behind a link, so it was left alone", c.Path)
	}
	r, _, err := a.readRecord()
	if err != nil {
		return Change{}, err
	}
	own := r.Projects[project.Workspace]
	err = c.edit(c.Path, 0o644, func(text string) (string, error) {
		if text, err = a.profile.remove(text, own); err != nil {
			return "", err
		}
		return a.profile.applyProject(text, git, &own)
	})
	if err != nil {
		return Change{}, err
	}
	if !c.files[0].existed {
		own.Created = []string{c.Path}
	}
	r.setProject(project.Workspace, &own)
	// The entry names this machine's paths, so git is told to overlook it.
	pattern := strings.TrimPrefix(c.Path, project.Root)
	err = c.edit(filepath.Join(project.SharedGitDir(), "info", "exclude"), 0o644, func(text string) (string, error) {
		if slices.Contains(strings.Split(text, "\n"), pattern) {
			return text, nil
		}
		return text + "\n" + pattern + "\n", nil
	})
	if exclude := c.files[len(c.files)-1].path; files.Real(exclude) != exclude {
		c.files = c.files[:1]
	}
	c.then = func() { sandbox.ReserveGitRuns(project.SharedGitDir()) }
	return c, errors.Join(err, a.relist(&c, p, &r))
}

func (a Installer) entryPath(workspace string) string {
	return filepath.Join(workspace, a.Sandbox.EntryFile)
}

// UninstallProject plans the removal of a workspace's entry. The change is empty if it has none.
func (a Installer) UninstallProject(workspace string) (Change, error) {
	workspace = files.Real(workspace)
	r, _, err := a.readRecord()
	if _, found := r.Projects[workspace]; !found || err != nil {
		return Change{}, err
	}
	c := Change{Path: a.entryPath(workspace)}
	p, err := a.Kit().Profile()
	if err = errors.Join(err, a.removeProject(&c, workspace, r.Projects[workspace])); err != nil {
		return Change{}, err
	}
	r.setProject(workspace, nil)
	return c, a.relist(&c, p, &r)
}

func (a Installer) removeProject(c *Change, workspace string, own record) error {
	path := a.entryPath(workspace)
	if _, missing := os.Lstat(path); missing != nil || files.Real(path) != path {
		return nil //nolint:nilerr // the project has gone
	}
	err := c.edit(path, 0o644, func(text string) (string, error) { return a.profile.remove(text, own) })
	c.removeIfEmpty(own.Created)
	return err
}

func (r *record) setProject(workspace string, own *record) {
	if delete(r.Projects, workspace); own != nil {
		if r.Projects == nil {
			r.Projects = map[string]record{}
		}
		r.Projects[workspace] = *own
	}
}
