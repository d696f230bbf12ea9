package tools

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/elfbot/elfbot/internal/files"
)

// Show fills the sandbox's caches with links to the user's, as [Caches.Plan] says. What the sandbox has of its own stays.
// A file that cannot be shown is left out, and the tool downloads it again.
func Show(plan []string) error {
	if len(plan) < 4 || len(plan)%2 != 0 {
		return errors.New("the hook runs this, with a folder, a round, and pairs of a variable and a cache")
	}
	dir, round := plan[0], plan[1]
	rounds := filepath.Dir(roundFile(dir, "", round))
	if err := os.MkdirAll(rounds, 0o700); err != nil {
		return err
	}
	for pair := range slices.Chunk(plan[2:], 2) {
		i := slices.IndexFunc(caches, func(c cache) bool { return c.variable == pair[0] })
		if i < 0 {
			continue
		}
		c, l := caches[i], layer{theirs: pair[1], own: filepath.Join(dir, caches[i].own)}
		_ = os.MkdirAll(l.own, 0o700)
		if c.variable == anyTool {
			l.showAny()
		}
		for _, pattern := range strings.Fields(c.shown) {
			l.show(pattern, strings.Fields(c.copied))
		}
		_ = os.WriteFile(roundFile(dir, c.variable, round), []byte("shown\n"), 0o600)
	}
	entries, _ := os.ReadDir(rounds)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.Remove(filepath.Join(rounds, entry.Name()))
		}
	}
	return nil
}

// layer is a cache of the sandbox's, over the user's.
type layer struct{ theirs, own string }

// show links what a pattern matches, and removes the links to what the user has deleted.
func (l layer) show(pattern string, copied []string) {
	if dirs, eachFile := strings.CutSuffix(pattern, "**"); eachFile {
		names, _ := fs.Glob(os.DirFS(l.theirs), path.Clean(dirs))
		own, _ := fs.Glob(os.DirFS(l.own), path.Clean(dirs))
		for _, dir := range slices.Compact(slices.Sorted(slices.Values(append(names, own...)))) {
			l.showEachFile(dir, copied)
		}
		return
	}
	_ = doublestar.GlobWalk(os.DirFS(l.own), pattern, func(name string, entry fs.DirEntry) error {
		l.dropIfDangling(name, entry)
		return nil
	}, doublestar.WithNoFollow())
	_ = doublestar.GlobWalk(os.DirFS(l.theirs), pattern, func(name string, entry fs.DirEntry) error {
		l.showOne(name, entry, copied, false)
		return nil
	}, doublestar.WithNoFollow())
}

// showEachFile shows all that lies below a folder. It compares the two listings, so a file that was shown earlier costs nothing more.
func (l layer) showEachFile(dir string, copied []string) {
	own, _ := os.ReadDir(filepath.Join(l.own, dir))
	onlyOwn := make(map[string]fs.DirEntry, len(own))
	for _, entry := range own {
		onlyOwn[entry.Name()] = entry
	}
	theirs, _ := os.ReadDir(filepath.Join(l.theirs, dir))
	for _, entry := range theirs {
		_, present := onlyOwn[entry.Name()]
		delete(onlyOwn, entry.Name())
		if name := path.Join(dir, entry.Name()); entry.IsDir() {
			l.showEachFile(name, copied)
		} else {
			l.showOne(name, entry, copied, present)
		}
	}
	dropped := false
	for name, entry := range onlyOwn {
		if entry.IsDir() {
			l.showEachFile(path.Join(dir, name), copied)
		}
		dropped = l.dropIfDangling(path.Join(dir, name), entry) || dropped || entry.IsDir() && !files.Exists(filepath.Join(l.own, dir, name))
	}
	if dropped { // a tool would take the empty folder for a finished download
		_ = os.Remove(filepath.Join(l.own, dir))
	}
}

// showOne copies a file that its tool changes in place, and links any other unless it is present.
func (l layer) showOne(name string, entry fs.DirEntry, copied []string, present bool) {
	if entry.Type().IsRegular() && slices.ContainsFunc(copied, func(p string) bool { return doublestar.MatchUnvalidated(p, name) }) {
		l.copy(name, entry)
	} else if !present {
		l.link(name)
	}
}

func (l layer) dropIfDangling(name string, entry fs.DirEntry) (dropped bool) {
	if entry.Type() != fs.ModeSymlink {
		return false
	}
	_, err := os.Stat(filepath.Join(l.own, name))
	return errors.Is(err, fs.ErrNotExist) && os.Remove(filepath.Join(l.own, name)) == nil
}

func (l layer) link(name string) {
	from, to := filepath.Join(l.theirs, name), filepath.Join(l.own, name)
	if errors.Is(os.Symlink(from, to), fs.ErrNotExist) && os.MkdirAll(filepath.Dir(to), 0o755) == nil {
		_ = os.Symlink(from, to)
	}
}

// copy copies a file, unless the sandbox's own is as new.
func (l layer) copy(name string, entry fs.DirEntry) {
	to := filepath.Join(l.own, name)
	theirs, err := entry.Info()
	if own, missing := os.Lstat(to); err != nil || missing == nil && !theirs.ModTime().After(own.ModTime()) {
		return
	}
	data, err := os.ReadFile(filepath.Join(l.theirs, name))
	if err == nil && os.MkdirAll(filepath.Dir(to), 0o755) == nil && os.WriteFile(to, data, theirs.Mode().Perm()|0o200) == nil {
		_ = os.Chtimes(to, time.Time{}, theirs.ModTime()) // tools tell by it whether a file is fresh
	}
}

// Bounds on showing a tool that has no entry of its own.
const (
	anyDepth   = 4
	anyEntries = 2000
	anyCopied  = 32 << 10
)

// showAny shows the folder of each tool that has no entry of its own.
func (l layer) showAny() {
	installed, shard := regexp.MustCompile(`\d\.\d|\d{3}|--`), regexp.MustCompile(`^[0-9a-f]{1,2}$`)
	left := 0
	// A folder with a version in its name is something installed, which gets one link. One that is named after the start
	// of a hash holds build results, which are left out. The others are made anew, so that the tool can add to them.
	var visit func(dir string, depth int)
	visit = func(dir string, depth int) {
		own, _ := os.ReadDir(filepath.Join(l.own, dir))
		for _, entry := range own {
			l.dropIfDangling(filepath.Join(dir, entry.Name()), entry)
		}
		entries, _ := os.ReadDir(filepath.Join(l.theirs, dir))
		for _, entry := range entries {
			name := filepath.Join(dir, entry.Name())
			if left--; depth == 0 {
				left = anyEntries
			}
			info, err := entry.Info()
			switch {
			case err != nil || left < 0 || depth == 0 && hasOwnEntry(name) || entry.IsDir() && shard.MatchString(entry.Name()):
			case entry.IsDir() && depth < anyDepth && (depth == 0 || !installed.MatchString(entry.Name()) && left > anyEntries/2):
				visit(name, depth+1)
			case entry.Type().IsRegular() && info.Size() <= anyCopied:
				l.copy(name, entry)
			default:
				l.link(name)
			}
		}
	}
	visit("", 0)
}

// notTools are the folders in the shared cache that a desktop or a browser fills with what the user has looked at.
var notTools = strings.Fields("elfbot-sandbox go-build golangci-lint thumbnails mozilla google-chrome chromium BraveSoftware microsoft-edge")

func hasOwnEntry(name string) bool {
	return slices.Contains(notTools, name) || slices.ContainsFunc(caches, func(c cache) bool { return c.linux == ".cache/"+name })
}
