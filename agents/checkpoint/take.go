package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/internal/files"
)

// Why a file is left out of a checkpoint.
const (
	TooLarge   = "too large"
	NoRoom     = "no room"
	Unreadable = "cannot be read"
)

// Taken is what one checkpoint found.
type Taken struct {
	// Changes lists what differs from the checkpoint before, by path. The first checkpoint has none.
	Changes []Change
	// LeftOut gives the reason for each file or folder that this checkpoint could not store.
	LeftOut map[string]string
}

// taking is one checkpoint on its way into the store.
type taking struct {
	*scan
	Taken
	id    int64 // zero until something has changed
	first bool
	room  int64
	full  bool // dropping old checkpoints has freed all that it can
	roots map[string]*os.Root
}

// unread is a name whose metadata has changed.
type unread struct {
	dir string
	*sighting
	was    version
	object bool // of git's
}

// Take records the project as it is now. Nothing is written if nothing has changed. Call Save to keep it.
func (s *Store) Take(ctx context.Context) (Taken, error) {
	_ = os.Chtimes(filepath.Join(s.dir, lockFile), time.Time{}, time.Now())
	first := s.fact("begun") == ""
	if first {
		s.setFact("begun", "yes")
		s.findWorktree()
	}
	sc, err := s.scan(ctx)
	if err != nil {
		return Taken{}, err
	}
	t := &taking{scan: sc, Taken: Taken{LeftOut: map[string]string{}}, roots: map[string]*os.Root{}}
	for _, dir := range sc.unreadable {
		t.LeftOut[dir] = Unreadable
	}
	if len(sc.differing)+len(sc.unseen) == 0 {
		return t.Taken, nil
	}
	defer func() {
		for _, root := range t.roots {
			_ = root.Close()
		}
	}()
	t.first, t.room = first, s.room()
	// Small files go first, so that what matters most fits if not all does.
	queue := t.compare()
	slices.SortStableFunc(queue, func(a, b unread) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, u := range queue {
		if s.fail(context.Cause(ctx)); s.err != nil {
			return Taken{}, s.err
		}
		t.store(u)
	}
	if t.id != 0 {
		s.expire()
	}
	slices.SortFunc(t.Changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return t.Taken, s.err
}

// rank orders files in three classes: small ones, then git's objects, then large ones.
func (u unread) rank() int64 {
	const large, class = 8 << 20, 1 << 56
	switch {
	case u.object:
		return class + u.Size
	case u.Size > large:
		return 2*class + u.Size
	}
	return 0 // they keep the order of their folders
}

// compare records what has gone, and returns what must be read.
func (t *taking) compare() (queue []unread) {
	for dir := range t.unseen {
		t.differing = append(t.differing, listing{path: dir})
	}
	for _, folder := range t.differing {
		known := t.versions("dir = ? AND until = ?", folder.path, current)
		for i, seen := range folder.seen {
			file := folder.path + "/" + seen.name
			if was := known[file]; seen.stamp == 0 || seen.stamp != was.stamp {
				gitDir, rest := t.GitDir(file)
				queue = append(queue, unread{folder.path, &folder.seen[i], was, gitDir != "" && repo.PartOf(rest) == repo.Objects})
			}
			delete(known, file)
		}
		for file, was := range known {
			t.record(file, was, version{})
		}
		if _, gone := t.unseen[folder.path]; gone {
			t.exec("DELETE FROM folders WHERE path = ?", folder.path)
		} else {
			t.exec("INSERT OR REPLACE INTO folders VALUES (?, ?)", folder.path, int64(folder.digest))
		}
	}
	return queue
}

// store reads one name, and records it.
func (t *taking) store(u unread) {
	file, now := u.dir+"/"+u.name, u.version
	var err error
	why := t.whyNot(file, now.State, u.was.Blob != "")
	if why == "" && !now.Mode.IsDir() {
		now.State, err = t.read(file, now.State)
	}
	switch {
	case errors.Is(err, errTorn) || errors.Is(err, fs.ErrNotExist):
		// It is being changed right now. It stays as it was, and the next checkpoint looks again.
		t.exec("UPDATE folders SET digest = 0 WHERE path = ?", u.dir)
		return
	case errors.Is(err, fs.ErrPermission) && u.was.IsFile() && !u.was.LeftOut() && u.was.Size == now.Size && u.was.modified == now.modified:
		now.Blob, now.gist = u.was.Blob, u.was.gist // only its mode has changed
	case err != nil:
		why = Unreadable
	}
	if why != "" {
		t.LeftOut[file], now.Blob, now.gist = why, "", fmt.Sprint(now.Size, now.modified)
	}
	t.record(file, u.was, now)
}

// whyNot says why a file is to be left out, and otherwise nothing.
func (t *taking) whyNot(file string, state State, known bool) string {
	if gitDir, _ := t.GitDir(file); state.Size > t.shelf.Largest() && gitDir == "" {
		checkout := repo.Find(path.Dir(file))
		if checkout.Root == "" || checkout.Blobs(t.ctx, "", []string{file[len(checkout.Root)+1:]})[file] == "" {
			return TooLarge
		}
	}
	// A flood of new files leaves a twentieth of the room for small ones, and for changes to those that are stored already.
	const small = 16 << 10
	need := state.Size
	if !known && need > small {
		need += t.shelf.Bytes / 20
	}
	if need > t.room && need < t.shelf.Bytes && !t.full {
		t.room = t.makeRoom(need)
		t.full = need > t.room
	}
	if need > max(t.room, 0) {
		return NoRoom
	}
	return ""
}

// read stores a file's content or a link's target.
func (t *taking) read(file string, state State) (State, error) {
	top := t.topOf(file)
	if t.roots[top] == nil {
		root, err := openTop(top)
		if err != nil {
			return state, err
		}
		t.roots[top] = root
	}
	root, name := t.roots[top], file[len(top)+1:]
	var content io.Reader
	if state.Mode.IsRegular() {
		f, err := root.OpenFile(name, os.O_RDONLY|noWait, 0)
		if err != nil {
			return state, err
		}
		defer f.Close()
		if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
			return state, errTorn
		}
		content = f
	} else {
		target, err := root.Readlink(name)
		if err != nil {
			return state, errTorn
		}
		content, state.Size = strings.NewReader(target), int64(len(target))
	}
	var index bytes.Buffer
	if gitDir, _ := t.GitDir(file); gitDir != "" && path.Base(file) == "index" && state.Size < mostIndex {
		index.Grow(int(state.Size))
		content = io.TeeReader(content, &index)
	}
	blob, added, err := t.keep(content, state.Size)
	t.room -= added
	state.Blob, state.gist = blob, repo.IndexGist(index.Bytes())
	return state, err
}

// mostIndex is the size of the largest index of git's that is read for its gist.
const mostIndex = 64 << 20

// topOf returns the top that a path lies below; nothing if it lies below none.
func (s *Store) topOf(file string) string {
	for _, top := range s.tops() {
		if files.Within(file, top) && file != top {
			return top
		}
	}
	return ""
}

// record makes a version the path's current one.
func (t *taking) record(file string, was, now version) {
	dir, name := path.Dir(file), path.Base(file)
	if was.State == now.State {
		t.exec("UPDATE versions SET stamp = ?, modified = ? WHERE dir = ? AND name = ? AND until = ?", int64(now.stamp), now.modified, dir, name, current)
		return
	}
	if t.id == 0 {
		t.id = t.exec("INSERT INTO checkpoints (at) VALUES (?)", t.began)
		t.newest = t.id
	}
	if was.Exists {
		t.exec("UPDATE versions SET until = ? WHERE dir = ? AND name = ? AND until = ?", t.id, dir, name, current)
	}
	if now.Exists {
		t.exec("INSERT INTO versions (dir, name, until, since, "+versionColumns+") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			dir, name, current, t.id, now.Mode, now.Size, now.Blob, now.gist, int64(now.stamp), now.modified)
		t.room -= int64(rowBytes + 3*len(file))
	}
	if !t.first && !t.fresh[file] {
		t.Changes = append(t.Changes, Change{file, was.State, now.State, t.id})
	}
}

// rowBytes is about what a file's rows and their indexes cost, beside its path and its content.
const rowBytes = 400

// findWorktree looks up where a linked worktree's repository lies. That is done only between sessions, since a script can rewrite the link.
func (s *Store) findWorktree() {
	if r := repo.At(s.Root); r.GitDir != r.Common && path.Dir(path.Dir(r.GitDir)) == r.Common && !files.Within(r.Common, s.Root) && r.GitDir != s.worktree {
		s.worktree = r.GitDir
		s.setFact("worktree", s.worktree)
	}
}

// Retry has the next checkpoint look afresh: for a worktree's repository, and at the files that were left out.
func (s *Store) Retry() {
	s.findWorktree()
	for _, file := range s.LeftOut() {
		s.exec("UPDATE versions SET stamp = 0 WHERE dir = ? AND name = ? AND until = ?", path.Dir(file), path.Base(file), current)
		s.exec("UPDATE folders SET digest = 0 WHERE path = ?", path.Dir(file))
	}
}
