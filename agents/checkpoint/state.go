package checkpoint

import (
	"io/fs"
	"path"
	"strings"

	"github.com/elfbot/elfbot/internal/files"
)

// State is what a path holds at one moment. The zero value is nothing.
type State struct {
	Exists bool
	Mode   fs.FileMode
	Size   int64
	// Blob is git's name for a file's content or a link's target. It is empty for a folder, and for a file that was left out.
	Blob string
	// gist stands for the content where equal bytes are the wrong test: in git's index, and in a file that was left out.
	gist string
}

// IsFile reports whether it is a regular file.
func (s State) IsFile() bool { return s.Exists && s.Mode.IsRegular() }

// LeftOut reports whether it is a file whose content the store does not have.
func (s State) LeftOut() bool { return s.Exists && !s.Mode.IsDir() && s.Blob == "" }

// Same reports whether two states mean the same.
func (s State) Same(other State) bool {
	return s == other || s.gist != "" && s.gist == other.gist && s.Mode == other.Mode
}

// A Change is one path going from one state to another.
type Change struct {
	Path          string
	Before, After State
	Checkpoint    int64 // the one that saw it
}

// Minor reports whether a change is a by-product of running anything at all: git refreshing its index,
// or a sandbox making empty places for its mounts, which all lie in .git or have a name that starts with a dot.
func (s *Store) Minor(c Change) bool {
	gitDir, _ := s.GitDir(c.Path)
	state := c.Before
	if c.After.Exists {
		state = c.After
	}
	switch {
	case c.Before.Exists && c.After.Exists:
		return c.Before.Same(c.After)
	case gitDir != "":
		return state.Size == 0
	}
	return state.Mode.IsDir() && strings.Contains(strings.TrimPrefix(c.Path, s.Root), "/.")
}

// version is a state with what a scan saw of the file, which spares reading it again.
type version struct {
	State
	stamp    uint64 // zero if the file must be read again
	modified int64
}

const versionColumns = "mode, size, blob, gist, stamp, modified"

// versions returns the versions that a condition picks, by path.
func (s *Store) versions(where string, args ...any) map[string]version {
	found, v := map[string]version{}, version{State: State{Exists: true}}
	var dir, name string
	var stamp int64
	s.each("SELECT dir, name, "+versionColumns+" FROM versions WHERE "+where, args, []any{&dir, &name, &v.Mode, &v.Size, &v.Blob, &v.gist, &stamp, &v.modified}, func() {
		v.stamp = uint64(stamp)
		found[dir+"/"+name] = v
	})
	return found
}

// at returns a path's version at a checkpoint.
func (s *Store) at(file string, checkpoint int64) version {
	return s.versions("dir = ?1 AND name = ?2 AND until > ?3 AND since <= ?3", path.Dir(file), path.Base(file), checkpoint)[file]
}

// Latest stands for the latest checkpoint.
const Latest = current - 1

// At returns a path's state at a checkpoint.
func (s *Store) At(file string, checkpoint int64) State { return s.at(file, checkpoint).State }

// Below returns the state of all that lay below a folder at a checkpoint.
func (s *Store) Below(dir string, checkpoint int64) map[string]State {
	states := map[string]State{}
	for file, v := range s.versions("dir >= ?1 AND dir < ?1 || '0' AND until > ?2 AND since <= ?2", dir, checkpoint) {
		if files.Within(file, dir) {
			states[file] = v.State
		}
	}
	return states
}

// Holders lists the paths that have held a content at any kept checkpoint before the given one.
func (s *Store) Holders(blob string, before int64) []string {
	return column[string](s, "SELECT DISTINCT dir || '/' || name FROM versions WHERE blob = ? AND since < ? LIMIT 100", blob, before)
}

// LeftOut lists the files whose content the latest checkpoint lacks.
func (s *Store) LeftOut() []string {
	return column[string](s, "SELECT dir || '/' || name FROM versions WHERE blob = '' AND gist != '' AND until = ? ORDER BY size DESC", current)
}
