package disk

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/built"
	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/agents/work"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall/effect"
)

// A victim is a file that the call would delete or write anew.
type victim struct {
	path     string
	root     string // the path that was named for it
	reverted bool   // by git, which touches only the files that it tracks, and drops their staged changes too
}

// mayLose records a file whose content would go. It reports false for build output, which need not be looked into.
func (l *look) mayLose(e entry, a effect.Access) bool {
	rest, inside := l.Machine.InProject(l.Machine.Clean(e.path))
	if _, temp := l.Machine.InTemp(l.Machine.Clean(e.path)); temp && !inside {
		return true
	}
	if e.kind.IsDir() && a.Loss == effect.Discarded && !a.Tree {
		l.partial = true // another revision may hold any file there
	}
	if e.kind.IsDir() && (rest != "" || !inside) && l.isOutput(e.path) {
		return false
	}
	if !e.within {
		for dir, above := parent(e.path), strings.Count(rest, "/"); above > 0; dir, above = parent(dir), above-1 {
			if l.isOutput(dir) {
				return false
			}
		}
	}
	if e.kind.IsRegular() && !strings.Contains(e.path, "/.git/") {
		l.victims = append(l.victims, victim{e.path, e.root, a.Filter != nil && a.Filter.TrackedOnly})
	}
	return true
}

// isOutput reports whether a directory holds only build output, which goes freely.
func (l *look) isOutput(dir string) bool {
	name := path.Base(dir)
	odds := built.Folder(name)
	if odds == built.Certain || odds == built.No {
		return odds == built.Certain
	}
	output, known := l.output[dir]
	if !known {
		rest, _ := l.Machine.InProject(l.Machine.Clean(dir))
		output = (l.ignored([]string{dir})[dir] || odds == built.Likely && rest == name) && len(l.index([]string{dir})) == 0
		l.output[dir] = output
	}
	return output
}

// mostLosses is how many lost files are named. One is enough to decide.
const mostLosses = 8

// reportLosses finds the victims that neither git nor a build could bring back, and that are not the session's own work.
func (l *look) reportLosses() {
	var roots, reverted []string
	for _, v := range l.victims {
		roots = append(roots, v.root)
		if v.reverted {
			reverted = append(reverted, v.root)
		}
	}
	if len(roots) == 0 {
		return
	}
	index, staged, ledger := l.index(roots), l.staged(reverted), work.Read(l.options.Session)
	for _, v := range l.victims {
		if len(l.disk.Loses) == mostLosses || l.ctx.Err() != nil {
			break
		}
		kept, tracked := index[v.path]
		info, err := os.Lstat(v.path)
		if tracked && kept.unmerged { // the index holds both sides, and only what was resolved by hand can be lost
			kept, staged[v.path] = indexed{blob: l.asMerged(v.path)}, false
		}
		switch {
		case err != nil || slices.Contains(l.disk.Loses, v.path):
			continue
		case v.reverted && staged[v.path]:
		case info.Size() == 0, !tracked && (v.reverted || built.File(v.path, info.Mode(), func() []byte { return files.Start(v.path, 4) })):
			continue
		case tracked && kept.size == info.Size() && kept.changed.Equal(info.ModTime()):
			continue
		case tracked || ledger[files.Real(v.path)] != nil:
			if blob := blobOf(v.path, info); blob != "" && (blob == kept.blob || ledger.Owns(files.Real(v.path), blob, kept.blob)) {
				continue
			}
		}
		l.disk.Loses = append(l.disk.Loses, v.path)
	}
}

// mostHashed is the size of the largest file whose content is compared with git's or the session's.
const mostHashed = 32 << 20

// blobOf returns git's name for a file's content; nothing if it is too large.
func blobOf(file string, info os.FileInfo) string {
	if info.Size() > mostHashed {
		return ""
	}
	return repo.Blob(files.Start(file, mostHashed))
}
