// Package undo follows an agent's calls through a project's checkpoints. It works out which call
// changed what, notices when one has destroyed the user's own work, and takes calls back.
package undo

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// OpenShelf finds the checkpoints, and their limits in this machine's settings.
// While those cannot be read nothing is dropped, since the user may have asked to keep more.
func OpenShelf(dataFlag string) (checkpoint.Shelf, error) {
	if s, err := settings.Load(settings.Given{"data": dataFlag}); err == nil {
		return checkpoint.Shelf{Data: s.Data, Keep: s.UndoKeep, Bytes: s.UndoLimit}, nil
	}
	data, err := settings.DataDir(dataFlag)
	return checkpoint.Shelf{Data: data, Bytes: settings.DefaultUndoLimit}, err
}

// Project is a directory whose changes are recorded.
type Project struct {
	Shelf checkpoint.Shelf
	Root  string
}

// ErrNoProject means that a directory is a home, or some other place that is never recorded.
var ErrNoProject = errors.New("a home, a hidden folder in it or a system folder is never taken for a project")

// Find returns the project that holds a directory: the nearest repository or worktree, with a submodule counting
// as part of its parent, or the nearest folder that has checkpoints. Failing those, it is the directory itself.
func Find(shelf checkpoint.Shelf, dir string) (Project, error) {
	home, _ := os.UserHomeDir()
	dir = files.Real(filepath.ToSlash(dir))
	m := place.NewMachine("", "", files.Real(filepath.ToSlash(home)), false)
	for above := dir; place.IsAbs(above) && !m.Vital(above) && !m.Under(m.Home, above); above = path.Dir(above) {
		found := repo.At(above)
		submodule := found.GitDir != found.Common && strings.Contains(found.GitDir, "/.git/modules/") && repo.Find(path.Dir(above)).Root != ""
		_, standIn := os.Stat(found.GitDir + "/HEAD") // a sandbox puts an empty .git where there is none
		if shelf.Has(above) || found.Root != "" && standIn == nil && !submodule {
			return Project{shelf, above}, nil
		}
	}
	if !m.MayBeProject(dir) || files.Within(dir, files.Real(shelf.Data)) {
		return Project{shelf, dir}, ErrNoProject
	}
	return Project{shelf, dir}, nil
}

// Recorded returns the project that holds a directory, if it has checkpoints.
func Recorded(shelf checkpoint.Shelf, dir string) (Project, error) {
	p, err := Find(shelf, dir)
	for err == nil && !shelf.Has(p.Root) {
		// A repository inside a project is recorded with it.
		p, err = Find(shelf, path.Dir(p.Root))
	}
	if err != nil {
		return p, fmt.Errorf("there are no checkpoints of %s in %s; run this in a project where a hooked agent has worked", dir, shelf.Data)
	}
	return p, nil
}

// Name spells a path from the project's root.
func (p Project) Name(file string) string {
	name, err := filepath.Rel(p.Root, file)
	if err != nil {
		return file
	}
	return filepath.ToSlash(name)
}
