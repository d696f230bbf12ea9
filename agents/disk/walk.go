package disk

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// An entry is a file, link or directory that a program comes to.
type entry struct {
	path    string
	spelled string // as the program would print it
	kind    fs.FileMode
	root    string // where the program started

	direct  bool // the path or its wildcard means it, not just a directory above it
	within  bool // it lies in a directory that is taken whole
	asked   bool // one of the program's globs asks for it
	hidden  bool // it, or a directory on the way from the root, starts with a dot
	watched bool // a name in its path is part of a protected one
}

func (e entry) isLink() bool { return e.kind&fs.ModeSymlink != 0 }

// A sweep goes through what one path stands for, as the program would.
type sweep struct {
	*look
	filter *effect.Filter // nil for the shell's own wildcards
	tree   bool
	visit  func(entry) (enter bool)
}

func (s sweep) over(clean, written string) {
	abs := s.Machine.Abs(clean)
	if !place.Known(abs) || !place.IsAbs(abs) {
		s.partial = true
		return
	}
	top, names, deep := strings.Cut(abs, "/**")
	spelled, _, _ := strings.Cut(written, "/**")
	if s.picker() != nil && !deep {
		top, spelled = path.Dir(top)+"/*", parentAsSpelled(spelled)+"/*"
	}
	for _, root := range s.expand(top) {
		info, err := os.Lstat(root)
		if err != nil || s.ctx.Err() != nil {
			continue
		}
		e := entry{path: root, spelled: strings.TrimSuffix(spelled, "/"), kind: info.Mode().Type(), root: root, direct: !deep, asked: true}
		e.watched = slices.ContainsFunc(strings.Split(root, "/"), firewall.MayBeProtected)
		if root != top {
			e.spelled = parentAsSpelled(spelled) + "/" + path.Base(root)
			if taken, _ := s.takes(e); !taken && (s.filter.Listing || s.filter.AlsoNamed) || e.isLink() && s.listing() && s.filter.SkipsLinks {
				continue
			}
		}
		if s.picker() != nil {
			e.direct, _ = s.picker().Picks(e.spelled, e.kind)
		}
		enter := deep
		if e.direct {
			enter = s.visit(e) && (deep || s.tree)
		}
		// A whole home or root is refused for what its text says.
		if enter && !s.Machine.Vital(root) && isDir(root) {
			s.walk(e, strings.ToLower(strings.TrimPrefix("*"+names, "*/")))
		}
	}
}

// parentAsSpelled keeps a leading "./", which path.Dir would drop.
func parentAsSpelled(p string) string {
	if end := strings.LastIndexByte(p, '/'); end >= 0 {
		return p[:end]
	}
	return "."
}

func (s sweep) picker() effect.Picker {
	if s.filter == nil {
		return nil
	}
	return s.filter.Picker
}

func (s sweep) listing() bool { return s.filter != nil && s.filter.Listing }

// filterFor is the filter that decides about an entry; nil if none does.
func (s sweep) filterFor(e entry) *effect.Filter {
	if e.within && s.listing() {
		return nil
	}
	return s.filter
}

func (s sweep) takes(e entry) (taken, asked bool) {
	if s.filterFor(e) == nil {
		return true, false
	}
	return s.filter.Takes(e.spelled, e.kind.IsDir())
}

// walk goes through a directory, the upper levels first. It visits what fits the pattern, and with tree all below that.
func (s sweep) walk(top entry, pattern string) {
	for queue := []entry{top}; len(queue) > 0 && s.ctx.Err() == nil; queue = queue[1:] {
		dir := queue[0]
		for _, child := range s.read(dir.path) {
			name := child.Name()
			e := entry{path: dir.path + "/" + name, spelled: dir.spelled + "/" + name, kind: child.Type(), root: top.root}
			e.hidden, e.watched = dir.hidden || name[0] == '.', dir.watched || firewall.MayBeProtected(name)
			e.within = s.tree && (dir.direct || dir.within)
			taken, asked := s.takes(e)
			f := s.filterFor(e)
			if !taken || e.isLink() && f != nil && f.SkipsLinks || s.filter == nil && !e.within && name[0] == '.' && pattern[0] != '.' {
				continue
			}
			e.asked, e.direct = asked, !e.within && fits(pattern, e)
			pruned := false
			if f != nil && f.Picker != nil {
				e.direct, pruned = f.Picker.Picks(e.spelled, e.kind)
			}
			// A link to a directory is visited too if the program would go through it.
			through := e.isLink() && f != nil && f.FollowsLinks && !pruned && isDir(e.path)
			if (e.within || e.direct || through) && !s.visit(e) || pruned && (!e.direct || !s.tree) || installedCode[name] {
				continue
			}
			if e.kind.IsDir() {
				queue = append(queue, e)
			}
		}
	}
}

// fits matches a name, or the end of a path, in any letter case.
func fits(pattern string, e entry) bool {
	switch {
	case pattern == "*" || pattern == place.SomeName:
		return true
	case strings.Contains(pattern, "/"):
		return place.MatchAcross("*"+pattern, strings.ToLower(e.spelled))
	}
	return place.Match(pattern, strings.ToLower(path.Base(e.path)))
}

// installedCode names the directories that hold nothing of the user's own.
var installedCode = map[string]bool{"node_modules": true, "site-packages": true, "dist-packages": true, "__pycache__": true, ".venv": true}

// read lists a directory, in no order.
func (l *look) read(dir string) []os.DirEntry {
	if !isDir(dir) { // opening a pipe would wait for ever
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		l.partial = l.partial || !errors.Is(err, fs.ErrPermission)
		return nil
	}
	defer f.Close()
	entries, err := f.ReadDir(-1)
	l.partial = l.partial || err != nil
	return entries
}

// expand lists the paths that a pattern may mean. A name such as [id] also means itself.
func (s sweep) expand(pattern string) []string {
	if !place.Wild(pattern) || s.ctx.Err() != nil {
		return []string{pattern}
	}
	name := path.Base(pattern)
	var matches []string
	for _, dir := range s.expand(path.Dir(pattern)) {
		dir = strings.TrimSuffix(dir, "/")
		if !place.Wild(name) {
			matches = append(matches, dir+"/"+name)
			continue
		}
		if _, known := s.folders[dir]; !known && s.ctx.Err() == nil {
			s.folders[dir] = s.read(dir + "/")
		}
		for _, child := range s.folders[dir] {
			// The shell's wildcards skip hidden files. Those of find do not.
			shown := child.Name()[0] != '.' || name[0] == '.' || s.listing()
			if shown && (name == place.SomeName || place.Match(name, child.Name())) {
				matches = append(matches, dir+"/"+child.Name())
			}
		}
	}
	return matches
}
