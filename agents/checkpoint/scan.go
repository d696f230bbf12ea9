package checkpoint

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/elfbot/elfbot/agents/built"
	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/internal/files"
)

const (
	mostFiles = 500_000
	mostDepth = 200
)

// ErrTooMany means that a folder is too large to be a project.
var ErrTooMany = fmt.Errorf("it holds over %d files", mostFiles)

// sighting is what a scan saw of one name.
type sighting struct {
	name string
	version
}

// listing is a folder that is not as the latest checkpoint has it.
type listing struct {
	path   string
	digest uint64 // zero if it must be compared again
	seen   []sighting
}

// scan is one pass over the project's metadata. It keeps only the folders whose digest has changed.
type scan struct {
	*Store
	ctx   context.Context
	began int64
	data  string // elfbot's own directory, which may lie in the project

	unseen     map[string]uint64 // the known folders that have not been met, with their digests
	differing  []listing
	unreadable []string
	count      int

	wasRebuilt []string
	rebuilt    []string        // the folders that were skipped, since a tool can make them again
	indexes    uint64          // digests the stamps of git's index files
	wanted     map[string]bool // tracked files in those, and the folders on their way; nil outside them
	fresh      map[string]bool // such files that no earlier scan looked for
	buffer     []byte
}

func (s *Store) scan(ctx context.Context) (*scan, error) {
	sc := &scan{Store: s, ctx: ctx, began: time.Now().UnixNano(), data: files.Real(s.shelf.Data), unseen: map[string]uint64{}}
	var folder string
	var digest int64
	s.each("SELECT path, digest FROM folders", nil, []any{&folder, &digest}, func() { sc.unseen[folder] = uint64(digest) })
	sc.wasRebuilt = splitList(s.fact("rebuilt"))
	for _, top := range s.tops() {
		if err := sc.top(top, top); err != nil {
			return nil, err
		}
	}
	if err := sc.trackedInRebuilt(); err != nil {
		return nil, err
	}
	return sc, s.err
}

// splitList splits paths that are joined by NUL, which no path holds.
func splitList(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == 0 })
}

// openTop opens one of the directories that a checkpoint covers, unless a link has taken its place.
func openTop(top string) (*os.Root, error) {
	if files.Real(top) != top {
		return nil, fmt.Errorf("%s has become a link", top)
	}
	return os.OpenRoot(top)
}

// top scans a folder at or below a top. One that is missing holds nothing.
func (sc *scan) top(top, dir string) error {
	root, err := openTop(top)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer root.Close()
	_, err = sc.folder(root, "."+dir[len(top):], dir, top != sc.Root, 0)
	return err
}

// folder scans a folder and all below it. It reports false for one that belongs in no checkpoint.
func (sc *scan) folder(parent *os.Root, name, dir string, inGit bool, depth int) (bool, error) {
	root, infos, err := list(parent, name)
	if err == nil {
		defer root.Close()
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil || depth > mostDepth:
		sc.unreadable = append(sc.unreadable, dir)
		maps.DeleteFunc(sc.unseen, func(known string, _ uint64) bool { return files.Within(known, dir) }) // they stay as they were
		return true, nil
	case sc.count > mostFiles:
		return false, ErrTooMany
	case sc.ctx.Err() != nil:
		return false, context.Cause(sc.ctx)
	}
	// A tag counts only in a new folder, so that planting one hides nothing.
	was, known := sc.unseen[dir]
	if depth > 0 && !inGit && sc.wanted == nil && (!known || slices.Contains(sc.wasRebuilt, dir)) &&
		slices.ContainsFunc(infos, func(info fs.FileInfo) bool { return built.Tags(name, info.Name()) }) {
		sc.rebuilt = append(sc.rebuilt, dir)
		return false, nil
	}
	delete(sc.unseen, dir)

	digest, settled, kept := uint64(1), true, infos[:0]
	for _, info := range infos {
		taken := sc.takes(root, dir, info, inGit)
		if taken && info.IsDir() {
			taken, err = sc.folder(root, info.Name(), dir+"/"+info.Name(), inGit || info.Name() == ".git", depth+1)
		}
		if err != nil {
			return false, err
		}
		if taken {
			stamp, sure := sc.stamp(info)
			digest, settled, kept = digest+stamp, settled && sure, append(kept, info)
			if inGit && info.Name() == "index" {
				sc.indexes += stamp
			}
		}
	}
	sc.count += len(kept)
	if !settled {
		digest = 0
	}
	if digest == 0 || digest != was {
		sc.differing = append(sc.differing, listing{dir, digest, sc.sightings(kept)})
	}
	return true, nil
}

// list opens a folder and reads its metadata. The folder cannot lie outside parent.
func list(parent *os.Root, name string) (*os.Root, []fs.FileInfo, error) {
	root, err := parent.OpenRoot(name)
	if err != nil {
		return nil, nil, err
	}
	var infos []fs.FileInfo
	f, err := root.Open(".")
	if err == nil {
		infos, err = f.Readdir(-1)
		_ = f.Close()
	}
	if err != nil {
		_ = root.Close()
	}
	return root, infos, err
}

// takes reports whether a name belongs in a checkpoint.
func (sc *scan) takes(root *os.Root, dir string, info fs.FileInfo, inGit bool) bool {
	name, mode := info.Name(), info.Mode()
	switch {
	case sc.wanted != nil:
		return sc.wanted[dir+"/"+name] && mode.Type()&^(fs.ModeDir|fs.ModeSymlink) == 0
	case strings.HasPrefix(name, tempPrefix):
		_ = root.Remove(name) // an undo was killed while it wrote this
		return false
	case mode.IsRegular():
		// git's locks are not its data, and a sandbox's stand-ins are not the project's.
		standIn := info.Size() < 2 && files.IsStandIn(dir+"/"+name, info) && (name == "lefthook.yml" || strings.Contains(strings.TrimPrefix(dir, sc.Root)+"/"+name, "/."))
		return !standIn && (!inGit || !strings.HasSuffix(name, ".lock"))
	case !mode.IsDir():
		return mode&fs.ModeSymlink != 0
	}
	child := dir + "/" + name
	if !inGit && built.Folder(name) == built.Certain {
		sc.rebuilt = append(sc.rebuilt, child)
		return false
	}
	anotherWorktree := sc.worktree != "" && dir == path.Dir(sc.worktree) && child != sc.worktree
	return child != sc.data && !anotherWorktree && name != ".claude-sandbox-noreplace" && name != ".cc-writes"
}

// stamp digests what changes whenever a file does. It is not sure of one that changed within
// the file system's last tick, since a second change in that tick would leave the same times.
func (sc *scan) stamp(info fs.FileInfo) (stamp uint64, sure bool) {
	sc.buffer = binary.LittleEndian.AppendUint32(append(sc.buffer[:0], info.Name()...), uint32(info.Mode()))
	if info.IsDir() {
		return xxhash.Sum64(sc.buffer), true
	}
	inode, _, changed := identity(info)
	for _, n := range [...]int64{info.Size(), info.ModTime().UnixNano(), changed, int64(inode)} {
		sc.buffer = binary.LittleEndian.AppendUint64(sc.buffer, uint64(n))
	}
	tick := 15 * time.Millisecond
	if changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return xxhash.Sum64(sc.buffer), changed < sc.began-int64(tick)
}

func (sc *scan) sightings(infos []fs.FileInfo) []sighting {
	seen := make([]sighting, len(infos))
	for i, info := range infos {
		v := version{State: State{Exists: true, Mode: info.Mode()}}
		if !info.IsDir() {
			v.Size, v.modified = info.Size(), info.ModTime().UnixNano()
		}
		if stamp, sure := sc.stamp(info); sure {
			v.stamp = stamp
		}
		seen[i] = sighting{info.Name(), v}
	}
	return seen
}

// trackedInRebuilt scans the files that git tracks in the skipped folders. git is asked only after an index or
// that list of folders has changed. A file that was tracked stays watched, or deleting .git would seem to delete it.
func (sc *scan) trackedInRebuilt() error {
	slices.Sort(sc.rebuilt)
	folders := strings.Join(sc.rebuilt, "\x00")
	if folders != strings.Join(sc.wasRebuilt, "\x00") {
		sc.setFact("rebuilt", folders)
	}
	if len(sc.rebuilt) == 0 {
		return nil
	}
	tracked := splitList(sc.fact("tracked"))
	if key := fmt.Sprint(sc.indexes, xxhash.Sum64String(folders)); key != sc.fact("tracked_at") {
		sc.fresh = map[string]bool{}
		tracked = sc.askTracked(tracked)
		sc.setFact("tracked", strings.Join(tracked, "\x00"))
		sc.setFact("tracked_at", key)
	}
	sc.wanted = map[string]bool{}
	for _, file := range tracked {
		for ; files.Within(file, sc.Root); file = path.Dir(file) {
			sc.wanted[file] = true
		}
	}
	for _, dir := range sc.rebuilt {
		if sc.wanted[dir] {
			if err := sc.top(sc.Root, dir); err != nil {
				return err
			}
		}
	}
	return context.Cause(sc.ctx)
}

// askTracked adds to a sorted list the files that git now tracks in the skipped folders.
func (sc *scan) askTracked(known []string) []string {
	names := map[repo.Repo][]string{}
	for _, dir := range sc.rebuilt {
		if checkout := repo.Find(path.Dir(dir)); checkout.Root != "" {
			names[checkout] = append(names[checkout], dir[len(checkout.Root)+1:])
		}
	}
	tracked := slices.Clone(known)
	for checkout, dirs := range names {
		for file := range checkout.Blobs(sc.ctx, "", dirs) {
			_, was := slices.BinarySearch(known, file)
			for dir := path.Dir(file); !was && files.Within(dir, sc.Root); dir = path.Dir(dir) {
				if _, skipped := slices.BinarySearch(sc.rebuilt, dir); skipped {
					tracked, sc.fresh[file] = append(tracked, file), true
				}
			}
		}
	}
	slices.Sort(tracked)
	return tracked
}
