// Package built knows by name what a build, a test or an install makes, and can make again.
package built

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"
)

var (
	caches = strings.Fields(`node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .venv .eggs .hypothesis .next .nuxt
		.svelte-kit .turbo .parcel-cache .angular .vite .astro .gradle .dart_tool .nyc_output .terraform .zig-cache DerivedData`)
	likelyDirs   = strings.Fields("dist build target coverage htmlcov _build venv test-results playwright-report storybook-static")
	possibleDirs = strings.Fields("out .output bin obj lib tmp temp .tmp .cache cache vendor gen generated deps Pods _site public logs log")
	extensions   = strings.Fields(".pyc .pyo .o .obj .a .so .class .log .tmp .tsbuildinfo .DS_Store .coverage .eslintcache .test .prof .swp .rej .pid")
)

// Odds say how likely a folder is to hold only build output.
type Odds int

// The odds, from the lowest.
const (
	No       Odds = iota
	Possible      // it does if git ignores it
	Likely        // it does if git ignores it, or if it lies at the project's top
	Certain
)

// Folder judges a folder by its name. What git tracks in it is never output.
func Folder(name string) Odds {
	switch {
	case slices.Contains(caches, name) || strings.HasSuffix(name, ".egg-info"):
		return Certain
	case slices.Contains(likelyDirs, name):
		return Likely
	case slices.Contains(possibleDirs, name):
		return Possible
	}
	return No
}

// Tags reports whether a file is the tag by which a tool says that it made the folder.
func Tags(folder, file string) bool {
	return file == "CACHEDIR.TAG" || file == "pyvenv.cfg" && strings.Contains(folder, "env")
}

// File knows a compiler's or a test's output by its extension, and a compiled program by its first four bytes.
func File(name string, mode fs.FileMode, start func() []byte) bool {
	if slices.Contains(extensions, path.Ext(name)) || path.Base(name) == "coverage.out" {
		return true
	}
	if mode&0o100 == 0 {
		return false
	}
	first := start()
	return bytes.HasPrefix(first, []byte("\x7fELF")) || bytes.HasPrefix(first, []byte("\xcf\xfa\xed\xfe"))
}
