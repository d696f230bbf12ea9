package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/internal/settings"
)

// Change is an edit to an agent's settings that has not been saved yet.
type Change struct {
	Path string // of the file that holds the hooks
	// Sandbox tells the user about the agent's sandbox, if this sets it up.
	Sandbox string
	// Records says that the hooks take checkpoints.
	Records bool
	// Warnings tell the user what will not work as they may expect.
	Warnings []string

	files     []*fileChange
	removeDir string
	then      func() // follows the saving; it may be nil
}

type fileChange struct {
	path            string
	before, after   string
	mode            os.FileMode // for a new file
	existed, remove bool
}

// edit changes a file's text, as earlier edits have left it.
func (c *Change) edit(path string, mode os.FileMode, change func(text string) (string, error)) error {
	i := slices.IndexFunc(c.files, func(f *fileChange) bool { return f.path == path })
	if i < 0 {
		data, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		i = len(c.files)
		c.files = append(c.files, &fileChange{path: path, before: string(data), after: string(data), mode: mode, existed: err == nil})
	}
	after, err := change(c.files[i].after)
	if err != nil {
		return fmt.Errorf("%s was left alone: %w", path, err)
	}
	c.files[i].after = after
	return nil
}

// Empty reports whether everything is already as it should be.
func (c Change) Empty() bool { return len(c.Files()) == 0 }

// Files lists what Save would write or remove.
func (c Change) Files() (paths []string) {
	for _, f := range c.files {
		if f.before != f.after {
			paths = append(paths, f.path)
		}
	}
	if c.removeDir != "" {
		paths = append(paths, c.removeDir)
	}
	return paths
}

// Diff is the change as a unified diff. It has no context lines, since settings files hold keys.
func (c Change) Diff() (all string, err error) {
	for _, f := range c.files {
		diff, err := udiff.ToUnified(f.path, f.path, f.before, udiff.Lines(f.before, f.after), 0)
		if err != nil {
			return "", err
		}
		all += diff
	}
	return all, nil
}

// Save writes the files. The hooks go last, since they depend on the rest.
func (c Change) Save() error {
	for _, f := range slices.Backward(c.files) {
		if err := f.save(); err != nil {
			return err
		}
	}
	if c.then != nil {
		c.then()
	}
	if c.removeDir == "" {
		return nil
	}
	err := os.RemoveAll(c.removeDir)
	_ = os.Remove(filepath.Dir(c.removeDir)) // only if it is empty
	return err
}

// save replaces the file in one step. It keeps its permissions, and a link to it stays a link.
func (f *fileChange) save() error {
	path := files.Resolve(f.path)
	switch {
	case f.remove && f.existed:
		return os.Remove(path)
	case f.remove || f.before == f.after:
		return nil
	}
	mode := f.mode
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return settings.ReplaceFile(path, f.after, mode)
}
