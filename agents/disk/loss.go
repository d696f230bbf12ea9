package disk

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall/effect"
)

// A victim is a file that the call would delete or write anew.
type victim struct {
	path     string
	root     string // the path that was named for it
	reverted bool   // by git, which touches only the files that it tracks, and drops their staged changes too
}

// Build output goes freely. It is known by its name.
var (
	caches = strings.Fields(`node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .venv .eggs .hypothesis .next .nuxt
		.svelte-kit .turbo .parcel-cache .angular .vite .astro .gradle .dart_tool .nyc_output .terraform .zig-cache DerivedData`)
	// These count if git ignores them, or if they lie at the top and git tracks nothing in them.
	outputDirs = strings.Fields("dist build target coverage htmlcov _build venv test-results playwright-report storybook-static")
	// These count only if git ignores them.
	ignoredDirs = strings.Fields("out .output bin obj lib tmp temp .tmp .cache cache vendor gen generated deps Pods _site public logs log")
	outputFiles = strings.Fields(".pyc .pyo .o .obj .a .so .class .log .tmp .tsbuildinfo .DS_Store .coverage .eslintcache .test .prof .swp .rej")
)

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

func (l *look) isOutput(dir string) bool {
	name := path.Base(dir)
	if slices.Contains(caches, name) || strings.HasSuffix(name, ".egg-info") {
		return true
	}
	likely := slices.Contains(outputDirs, name)
	if !likely && !slices.Contains(ignoredDirs, name) {
		return false
	}
	output, known := l.output[dir]
	if !known {
		rest, _ := l.Machine.InProject(l.Machine.Clean(dir))
		output = (l.ignored([]string{dir})[dir] || likely && rest == name) && len(l.index([]string{dir})) == 0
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
	index, staged, history := l.index(roots), l.staged(reverted), l.readHistory()
	for _, v := range l.victims {
		if len(l.disk.Loses) == mostLosses || l.ctx.Err() != nil {
			break
		}
		kept, tracked := index[v.path]
		info, err := os.Lstat(v.path)
		switch {
		case err != nil || slices.Contains(l.disk.Loses, v.path):
			continue
		case v.reverted && staged[v.path]:
		case info.Size() == 0, !tracked && (v.reverted || isBuilt(v.path, info)):
			continue
		case tracked && kept.size == info.Size() && kept.changed.Equal(info.ModTime()):
			continue
		case tracked && stateOf(v.path).Blob == kept.blob, history.isOwn(v.path, kept.blob):
			continue
		}
		l.disk.Loses = append(l.disk.Loses, v.path)
	}
}

// isBuilt knows a compiler's or a test's output by its extension, and a compiled program by how it starts.
func isBuilt(file string, info os.FileInfo) bool {
	if slices.Contains(outputFiles, path.Ext(file)) || path.Base(file) == "coverage.out" {
		return true
	}
	start := files.Start(file, 4)
	return info.Mode()&0o100 != 0 && (bytes.Equal(start, []byte("\x7fELF")) || bytes.Equal(start, []byte("\xcf\xfa\xed\xfe")))
}
