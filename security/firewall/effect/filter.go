package effect

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/elfbot/elfbot/security/firewall/place"
)

// Filter says which files a program takes as it goes through a directory. The zero value takes all.
type Filter struct {
	Globs  []Glob // the last that matches decides
	Picker Picker // decides in place of the path's own wildcards; nil if they do
	Only   bool   // a file that no glob matches is left out

	SkipsHidden  bool // unless a glob asks for the file
	SkipsIgnored bool // by git, unless a glob asks for the file
	SkipsLinks   bool
	FollowsLinks bool // into directories, whether or not it takes the link itself
	TrackedOnly  bool // by git
	Listing      bool // it picks the paths that another program is then given, and says nothing of what lies below them
	AlsoNamed    bool // its globs also hold for the files that the command names
	Split        bool // the names are cut at spaces, so an odd one could stand for other arguments

	Advice string // how to leave a file out, with %s for its name
}

// Picker is a program's own test of each file, such as find's expression.
type Picker interface {
	// Picks reports whether the program may take the file, and whether it is sure to stay out of it.
	Picks(spelled string, kind fs.FileMode) (picked, pruned bool)
}

// Glob is one of a program's patterns for what to take or leave out.
type Glob struct {
	Pattern     string // for a name; with a slash, for the path as the program spells it
	Excludes    bool
	Files, Dirs bool // what it applies to
	Crosses     bool // it is for the path, and its * crosses directories, as in a pathspec of git
}

func (g Glob) matches(spelled string) bool {
	switch {
	case g.Crosses:
		return place.MatchAcross(g.Pattern, spelled)
	case !g.Excludes:
		// Where programs differ, taking too much is the safe mistake.
		return place.Match(strings.ToLower(path.Base(g.Pattern)), strings.ToLower(path.Base(spelled)))
	case strings.Contains(g.Pattern, "/"):
		return doublestar.MatchUnvalidated(strings.TrimPrefix(g.Pattern, "./"), strings.TrimPrefix(spelled, "./"))
	}
	matched, _ := path.Match(g.Pattern, path.Base(spelled))
	return matched
}

// Takes reports whether the globs let the program take a file or enter a directory, and whether one asked for it.
func (f *Filter) Takes(spelled string, dir bool) (taken, asked bool) {
	for _, g := range slices.Backward(f.Globs) {
		if (dir && g.Dirs || !dir && g.Files) && g.matches(spelled) {
			return !g.Excludes, !g.Excludes
		}
	}
	return dir || !f.Only, false
}

// mayTake reports whether the program may take a file whose name fits the pattern.
func (f *Filter) mayTake(name string) bool {
	for _, g := range slices.Backward(f.Globs) {
		switch {
		case !g.Files || g.Crosses:
		case g.Excludes && (g.Pattern == name || !place.Wild(name) && g.matches(name)):
			return false
		case !g.Excludes && place.MayOverlap(path.Base(g.Pattern), name):
			return true
		}
	}
	return !f.Only
}

// MayReach reports whether an access that goes through a directory may meet a file that matches the pattern.
// A pattern for any depth counts only against a bulk write, since it would otherwise stop every search.
func (a Access) MayReach(m *place.Machine, p place.Pattern) bool {
	dir, below, deep := strings.Cut("/"+a.Path, "/**")
	if !deep && !a.Tree || a.Op <= List {
		return false
	}
	if name := p.FileName(); name != "" && (a.Filter != nil && (!a.Filter.Listing || !a.Tree) && !a.Filter.mayTake(name) || !a.Tree && !place.MayOverlap(path.Base("*"+below), name)) {
		return false
	}
	if dir == "" {
		dir = "/."
	}
	return p.LiesBelow(m, dir[1:]) || deep && a.Op.Changes() && p.AnyDepth()
}
