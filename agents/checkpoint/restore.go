package checkpoint

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/internal/files"
)

// tempPrefix starts the name under which a file is written before it takes its place.
const tempPrefix = ".elfbot-undo-"

// A refusal is a reason to leave one path as it is, and go on with the others.
type refusal string

func (r refusal) Error() string { return string(r) }

// restoring is one plan being carried out.
type restoring struct {
	*Plan
	dir    string // the folder that is open
	folder *os.Root
	modes  map[string]fs.FileMode // those that folders get at the end, since a read-only one could not be filled
}

// Apply carries the plan out, each file in one step. A path that has changed since the plan was made moves from
// Steps to Kept. After an error or a kill the repository is sound, and planning the same changes again finishes the job.
func (p *Plan) Apply() error {
	r := &restoring{Plan: p, modes: map[string]fs.FileMode{}}
	defer r.close()
	stages := map[string]int{}
	for file, step := range p.Steps {
		stages[file] = p.stage(step)
	}
	steps := slices.SortedFunc(maps.Values(p.Steps), func(a, b Change) int {
		if stage := cmp.Compare(stages[a.Path], stages[b.Path]); stage != 0 || a.After.Exists {
			return cmp.Or(stage, strings.Compare(a.Path, b.Path))
		}
		return strings.Compare(b.Path, a.Path) // a folder goes after what it holds
	})
	var err error
	for _, step := range steps {
		err = r.apply(step)
		if why, refused := errors.AsType[refusal](err); refused {
			delete(p.Steps, step.Path)
			p.Kept[step.Path], err = string(why), nil
		}
		if err != nil {
			err = fmt.Errorf("restoring %s: %w", step.Path, err)
			break
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(r.modes))) {
		if folder, gone := r.open(path.Dir(dir), false); gone == nil {
			if info, gone := folder.Lstat(path.Base(dir)); gone == nil && info.IsDir() {
				err = errors.Join(err, folder.Chmod(path.Base(dir), r.modes[dir]))
			}
		}
	}
	return err
}

// stage orders the steps. In the project, what goes makes way for what comes. In a repository,
// objects come before the refs that need them, and a ref goes only once HEAD has left it.
func (p *Plan) stage(step Change) int {
	gitDir, rest := p.store.GitDir(step.Path)
	switch {
	case !step.After.Exists && (gitDir == "" && !p.holdsGit(step.Path) || p.inTheWay(step.Path)):
		return 0
	case !step.After.Exists:
		return 4
	case gitDir == "" || repo.PartOf(rest) != repo.Position:
		return 1
	case path.Base(rest) != "HEAD":
		return 2
	}
	return 3
}

// inTheWay reports whether a folder above a path is to become a file.
func (p *Plan) inTheWay(file string) bool {
	for dir := path.Dir(file); p.Steps[dir].Before.Mode.IsDir(); dir = path.Dir(dir) {
		if after := p.Steps[dir].After; after.Exists {
			return !after.Mode.IsDir()
		}
	}
	return false
}

// holdsGit reports whether a folder that is to go has a repository in it.
func (p *Plan) holdsGit(dir string) bool {
	return slices.ContainsFunc(p.gitDirs, func(gitDir string) bool { return files.Within(gitDir, dir) })
}

func (r *restoring) close() {
	if r.folder != nil {
		_ = r.folder.Close()
	}
	r.dir, r.folder = "", nil
}

// open opens a folder by way of real folders alone. With prepare it makes those that are missing, and lets their owner write them.
func (r *restoring) open(dir string, prepare bool) (*os.Root, error) {
	if dir == r.dir {
		return r.folder, nil
	}
	r.close()
	top := r.store.topOf(dir + "/x")
	if prepare && files.Real(top) == top {
		if err := os.MkdirAll(top, 0o755); err != nil {
			return nil, err
		}
	}
	folder, err := openTop(top)
	for name := range strings.FieldsFuncSeq(dir[len(top):], func(c rune) bool { return c == '/' }) {
		if err != nil {
			return nil, err
		}
		top += "/" + name
		parent := folder
		folder, err = r.enter(parent, top, prepare)
		_ = parent.Close()
	}
	if err == nil {
		r.dir, r.folder = dir, folder
	}
	return folder, err
}

func (r *restoring) enter(parent *os.Root, dir string, prepare bool) (*os.Root, error) {
	name := path.Base(dir)
	info, err := parent.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && prepare:
		err = parent.Mkdir(name, 0o755)
	case err != nil:
	case !info.IsDir():
		err = refusal(blocked)
	case prepare && info.Mode()&0o700 != 0o700:
		r.modes[dir] = cmp.Or(r.modes[dir], info.Mode())
		err = parent.Chmod(name, info.Mode()|0o700)
	}
	if err != nil {
		return nil, err
	}
	return parent.OpenRoot(name)
}

// apply takes one path to its earlier state.
func (r *restoring) apply(step Change) error {
	folder, err := r.open(path.Dir(step.Path), true)
	if err != nil {
		return err
	}
	name, from, to := path.Base(step.Path), step.Before, step.After
	info, err := folder.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !from.Exists:
	case errors.Is(err, fs.ErrNotExist):
		return refusal(changedLater)
	case err != nil:
		return err
	case info.IsDir() && to.Mode.IsDir():
		r.modes[step.Path] = to.Mode
		return nil
	case !from.Exists || info.Mode().Type() != from.Mode.Type(),
		from.IsFile() && (info.Size() != from.Size || info.ModTime().UnixNano() != r.store.at(step.Path, Latest).modified):
		return refusal(changedLater)
	case !to.Exists || to.Mode.IsDir():
		if err := remove(folder, name, info.IsDir()); err != nil {
			return err
		}
	case from.IsFile() && to.IsFile() && r.guard.Covers(step.Path):
		// A file with a second name is replaced after all, since that name may lie anywhere.
		if _, names, _ := identity(info); names == 1 {
			return r.rewrite(folder, name, step)
		} else if r.guard.Running {
			return refusal(inUse)
		}
	}
	switch {
	case to.Mode.IsDir():
		r.modes[step.Path] = to.Mode
		return folder.Mkdir(name, to.Mode.Perm()|0o700)
	case to.Exists:
		return r.replace(folder, name, step)
	}
	return nil
}

func remove(folder *os.Root, name string, isDir bool) error {
	err := folder.Remove(name)
	if err != nil && isDir && !errors.Is(err, fs.ErrPermission) {
		return refusal(notEmpty)
	}
	return err
}

// replace writes a file or a link beside its place, and then moves it there.
func (r *restoring) replace(folder *os.Root, name string, step Change) (err error) {
	temp := tempPrefix + rand.Text()
	defer func() {
		if err != nil {
			_ = folder.Remove(temp)
		}
	}()
	if step.After.IsFile() {
		var f *os.File
		if f, err = folder.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
		err = errors.Join(r.store.Copy(f, step.After), f.Chmod(step.After.Mode), f.Close())
	} else {
		var target strings.Builder
		if err = r.store.Copy(&target, step.After); err == nil {
			err = folder.Symlink(target.String(), temp)
		}
	}
	if err == nil && step.Before.Mode.IsDir() {
		err = remove(folder, name, true)
	}
	if err != nil {
		return err
	}
	return folder.Rename(temp, name)
}

// rewrite changes a file in place, so that a mount over it stays. It grows the file first, so a full disk leaves it as it was.
func (r *restoring) rewrite(folder *os.Root, name string, step Change) error {
	var content bytes.Buffer
	if err := errors.Join(r.store.Copy(&content, step.After), folder.Chmod(name, step.Before.Mode|0o200)); err != nil {
		return err
	}
	f, err := folder.OpenFile(name, os.O_WRONLY|noWait, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	shared := min(step.Before.Size, step.After.Size)
	if _, err := f.WriteAt(content.Bytes()[shared:], shared); err != nil {
		return errors.Join(err, f.Truncate(step.Before.Size), f.Chmod(step.Before.Mode))
	}
	_, err = f.WriteAt(content.Bytes()[:shared], 0)
	return errors.Join(err, f.Truncate(step.After.Size), f.Chmod(step.After.Mode))
}
