// Package scan finds files by name in a large tree, quickly enough to do so before every command.
// It remembers each folder's listing, and reads a folder again only if its status has changed.
package scan

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// settled is how old a folder's status must be before its listing is kept. A change in the same tick of a coarse clock would not show.
const settled = 2 * time.Second

// Search says what to find.
type Search struct {
	Root string
	// Wants picks files, links and folders by their folder and name. A folder that it picks is not entered.
	Wants func(dir, name string, isDir bool) bool
	// Skips picks the folders that are not entered.
	Skips func(dir, name string) bool
	// Memory names the file that keeps the listings. Another search needs another file.
	Memory string
}

// Result holds full paths, sorted.
type Result struct {
	Found []string
	Shut  []string // folders that could not be listed
}

// listing is what matters of one folder. Names are joined by slashes.
type listing struct {
	changed       int64
	dirs, matches string
}

type walker struct {
	Search
	before  map[string]listing
	workers chan struct{}
	group   sync.WaitGroup

	mu     sync.Mutex
	now    map[string]listing
	result Result
}

// Run searches. It follows no link below the root.
func (s Search) Run(ctx context.Context) (Result, error) {
	w := &walker{Search: s, before: recall(s.Memory), workers: make(chan struct{}, 4)}
	w.now = make(map[string]listing, len(w.before))
	w.visit(ctx, s.Root)
	w.group.Wait()
	if err := context.Cause(ctx); err != nil {
		maps.Copy(w.before, w.now) // the next search goes on from here
		remember(s.Memory, w.before)
		return Result{}, err
	}
	if !maps.Equal(w.before, w.now) {
		remember(s.Memory, w.now)
	}
	slices.Sort(w.result.Found)
	slices.Sort(w.result.Shut)
	return w.result, nil
}

func (w *walker) visit(ctx context.Context, dir string) {
	if ctx.Err() != nil {
		return
	}
	changed, err := changeTime(dir)
	l, known := w.before[dir]
	if err == nil && (!known || l.changed != changed) {
		l, err = w.list(dir, changed)
	}
	w.mu.Lock()
	switch {
	case errors.Is(err, fs.ErrPermission):
		w.result.Shut = append(w.result.Shut, dir)
	case err == nil && l.changed != 0:
		w.now[dir] = l
	}
	for name := range names(l.matches) {
		w.result.Found = append(w.result.Found, dir+"/"+name)
	}
	w.mu.Unlock()
	if err != nil {
		return
	}
	for name := range names(l.dirs) {
		select {
		case w.workers <- struct{}{}:
			w.group.Go(func() {
				w.visit(ctx, dir+"/"+name)
				<-w.workers
			})
		default:
			w.visit(ctx, dir+"/"+name)
		}
	}
}

func names(joined string) func(func(string) bool) {
	return strings.FieldsFuncSeq(joined, func(c rune) bool { return c == '/' })
}

func (w *walker) list(dir string, changed int64) (l listing, err error) {
	if time.Since(time.Unix(0, changed)) > settled {
		l.changed = changed
	}
	f, err := openDir(dir)
	if err != nil {
		return l, err
	}
	defer f.Close()
	entries, err := f.ReadDir(-1)
	var dirs, matches []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case w.Wants(dir, name, entry.IsDir()):
			matches = append(matches, name)
		case entry.IsDir() && !w.Skips(dir, name):
			dirs = append(dirs, name)
		}
	}
	l.dirs, l.matches = strings.Join(dirs, "/"), strings.Join(matches, "/")
	return l, err
}

// recall reads the listings, which are four texts each, ended by a zero byte. A damaged file holds none.
func recall(file string) map[string]listing {
	data, _ := os.ReadFile(file)
	fields := strings.Split(string(data), "\x00")
	if len(fields)%4 != 1 || fields[len(fields)-1] != endMark {
		return map[string]listing{}
	}
	all := make(map[string]listing, len(fields)/4)
	for f := range slices.Chunk(fields[:len(fields)-1], 4) {
		changed, _ := strconv.ParseInt(f[1], 10, 64)
		all[f[0]] = listing{changed, f[2], f[3]}
	}
	return all
}

const endMark = "end"

// remember writes the listings, if the file's folder exists. Losing them costs only time.
func remember(file string, all map[string]listing) {
	f, err := os.CreateTemp(filepath.Dir(file), "new-")
	if err != nil {
		return
	}
	defer os.Remove(f.Name())
	var data []byte
	for dir, l := range all {
		for _, field := range []string{dir, strconv.FormatInt(l.changed, 10), l.dirs, l.matches} {
			data = append(append(data, field...), 0)
		}
	}
	if _, err = f.Write(append(data, endMark...)); errors.Join(err, f.Close()) == nil {
		_ = os.Rename(f.Name(), file)
	}
}
