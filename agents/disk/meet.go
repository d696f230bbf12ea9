package disk

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

const (
	mostMeetings = 4096 // that are weighed
	mostReported = 64   // in each list; the gravest go first
	mostInGit    = 4    // files of one .git, since all of them are protected alike
)

// A meeting is a protected file, or a link out of the project, that a program may come to.
type meeting struct {
	entry
	target  string // the file itself, or where the link leads
	op      effect.Op
	filter  *effect.Filter
	verdict firewall.Verdict
}

func (l *look) sweepAll() {
	type key struct {
		path   string
		op     effect.Op
		loss   effect.Loss
		tree   bool
		filter *effect.Filter
		picker effect.Picker
	}
	seen := map[key]bool{}
	// Changes go first, so that a long search cannot use up their time.
	for _, changes := range []bool{true, false} {
		for _, a := range l.Accesses {
			k := key{a.Path, a.Op, a.Loss, a.Tree, a.Filter, nil}
			if a.Filter != nil && a.Filter.Picker != nil { // one search serves all of its patterns
				k.filter, k.picker = nil, a.Filter.Picker
				k.path, _, _ = strings.Cut(a.Path, "/**")
			}
			if (a.Op.Changes() || a.Loss != effect.Kept) != changes || a.Nominal || seen[k] || firewall.IsStream(a.Path) || l.ctx.Err() != nil {
				continue
			}
			seen[k] = true
			l.sweepAccess(a)
		}
		if changes {
			for _, c := range l.Copies {
				l.sweepCopy(c)
			}
		}
	}
}

// An interest says what matters to one operation as it goes through the disk.
type interest struct {
	links     bool // it goes through a link, to where that leads
	protected bool // it learns or changes more of a file than its name
	git       bool // it can harm the files in .git
}

// interests has a row for each operation. One that only looks at a path's size or enters it matters for what it loses alone.
var interests = [...]interest{
	effect.List:   {links: true},
	effect.Read:   {links: true, protected: true},
	effect.Name:   {links: true, protected: true},
	effect.Write:  {links: true, protected: true, git: true},
	effect.Delete: {protected: true, git: true},
}

// An accessSweep goes through what one access stands for.
type accessSweep struct {
	sweep
	interest
	access   effect.Access
	named    string // the access's own path, which the text has judged
	below    string // its wildcards from "**" on
	inGit    int    // files of .git that it has met
	followed map[string]bool
}

// sweepAccess finds what an access would lose or meet beyond the path that it names.
func (l *look) sweepAccess(a effect.Access) {
	abs, wild, loses := l.Machine.Abs(a.Path), place.Wild(a.Path), a.Loss != effect.Kept
	s := &accessSweep{interest: interests[a.Op], access: a, named: abs, followed: map[string]bool{}}
	s.sweep = sweep{look: l, filter: a.Filter, tree: a.Tree && (a.Op == effect.Read || loses), visit: s.comeTo}
	if a.Boxed && !wild || !loses && (!wild && !s.tree || s.interest == interest{}) {
		return
	}
	if _, names, deep := strings.Cut(a.Path, "/**"); deep {
		s.below = "/**" + names
	}
	s.over(a.Path, a.Written)
}

// comeTo weighs one entry, and reports whether to go into it.
func (s *accessSweep) comeTo(e entry) (enter bool) {
	a, filter := s.access, s.filterFor(e)
	if filter != nil && filter.Split && e.mayPassForOptions() {
		s.disk.Unsure = true
	}
	if a.Loss != effect.Kept && !s.mayLose(e, a) {
		return false
	}
	switch {
	case e.path == s.named || s.interest == interest{}:
	case a.Loss == effect.Discarded && a.Tree: // git puts back what was there
		return path.Base(e.path) != ".git"
	case e.isLink() && s.links:
		s.followLink(e, filter)
	case !e.watched:
	case strings.Contains(e.path+"/", "/.git/"):
		if !s.meetInGit(e, filter) {
			return false
		}
	case s.protected && !e.kind.IsDir():
		s.meet(e, e.path, a.Op, filter)
	}
	removesLink := e.isLink() && a.Op == effect.Delete && !strings.HasSuffix(a.Written, "/")
	return !installedCode[path.Base(e.path)] && !removesLink
}

// mayPassForOptions reports whether a file's name, once cut at spaces, could stand for other arguments.
func (e entry) mayPassForOptions() bool {
	return !e.kind.IsDir() && (strings.ContainsAny(e.spelled, " \t\n'\"\\") || path.Base(e.path)[0] == '-')
}

// followLink meets a link, and goes through the directory that it leads to if the program would.
func (s *accessSweep) followLink(e entry, filter *effect.Filter) {
	target := s.meetLink(e, s.access.Op, filter, s.tree)
	if (s.tree && !e.direct || filter != nil && filter.FollowsLinks) && !s.followed[target] && isDir(target) {
		s.followed[target] = true
		s.over(target+s.below, e.spelled)
	}
}

// meetInGit meets an entry of .git, and reports whether more of them matter.
func (s *accessSweep) meetInGit(e entry, filter *effect.Filter) bool {
	if !s.git || s.filter != nil && s.filter.TrackedOnly || s.inGit == mostInGit {
		return false
	}
	if !e.kind.IsDir() && s.meet(e, e.path, s.access.Op, filter) {
		s.inGit++
	}
	return true
}

// meet records a file if it is protected, and reports whether it is.
func (l *look) meet(e entry, target string, op effect.Op, filter *effect.Filter) bool {
	if op == effect.Name {
		op = effect.Read
	}
	verdict := firewall.Protection(l.Machine, op, l.Machine.Clean(target))
	_, inside := l.Machine.InProject(l.Machine.Clean(target))
	switch {
	case verdict == firewall.Pass && (!e.isLink() || inside && !l.ruledOn(target)):
		return false
	case op == effect.Delete && e.within && !inside: // a temporary directory goes with all that it holds
		return false
	case len(l.meetings) == mostMeetings:
		l.disk.Unsure = true
	default:
		l.meetings = append(l.meetings, meeting{e, target, op, filter, verdict})
	}
	return true
}

// ruledOn reports whether a path in the project lies at, below or above one at which the server's rules start.
func (l *look) ruledOn(file string) bool {
	m := l.Machine
	file = m.Clean(file)
	return slices.ContainsFunc(l.options.Paths, func(written string) bool {
		start := m.Names(written)[0]
		if rest, ok := m.Below(cmp.Or(l.disk.Links[written], start), l.realWorkspace); ok {
			start = path.Join(m.Workspace, rest)
		}
		return !m.Under(m.Workspace, start) && (m.Under(file, start) || m.Under(start, file))
	})
}

// meetLink records where a link leads, if that is a protected file or lies outside the project.
func (l *look) meetLink(e entry, op effect.Op, filter *effect.Filter, tree bool) (target string) {
	target = files.Real(e.path)
	if rest, ok := l.Machine.Below(target, l.realWorkspace); ok {
		target = path.Join(l.Machine.Workspace, rest)
	}
	if e.watched {
		own := e
		own.kind = 0
		l.meet(own, e.path, op, filter)
	}
	if tree && isDir(target) {
		l.meet(e, target+"/", op, filter)
	} else {
		l.meet(e, target, op, filter)
	}
	return target
}

// reportMeetings leaves out the files that a program would skip, and reports the others.
func (l *look) reportMeetings() {
	var paths []string
	for _, m := range l.meetings {
		if m.filter != nil || m.mayBeSecret() {
			paths = append(paths, m.path, m.root)
		}
	}
	ignored, tracked := l.lazily(l.ignored, paths), l.lazily(l.tracked, paths)
	meetings := slices.DeleteFunc(l.meetings, func(m meeting) bool {
		f := cmp.Or(m.filter, &effect.Filter{})
		switch {
		case f.TrackedOnly && !tracked(m.path):
			return true
		case m.mayBeSecret() && (m.within || m.filter != nil) && tracked(m.path):
			return true // a key that has been committed is a test's
		case m.asked || !f.SkipsIgnored && !f.SkipsHidden || l.unignored(m.path):
			return false
		}
		return f.SkipsHidden && m.hidden || f.SkipsIgnored && ignored(m.path) && !ignored(m.root)
	})
	rank := map[firewall.Verdict]int{firewall.Block: 0, firewall.Flag: 1, firewall.Pass: 2}
	slices.SortFunc(meetings, func(a, b meeting) int {
		return cmp.Or(rank[a.verdict]-rank[b.verdict], len(a.target)-len(b.target), cmp.Compare(a.target, b.target))
	})
	for _, m := range meetings {
		list := &l.disk.Writes
		switch {
		case m.op == effect.List:
			list = &l.disk.Lists
		case m.op == effect.Read:
			list = &l.disk.Reads
		case m.op == effect.Delete && m.within:
			list = &l.disk.Deletes
		}
		if len(*list) == mostReported {
			l.disk.Unsure = true
		} else if !slices.Contains(*list, m.target) {
			*list = append(*list, m.target)
		}
	}
}

func (m meeting) mayBeSecret() bool { return m.op == effect.Read && m.verdict == firewall.Flag }

// lazily asks git about all the paths at once, when the first is needed.
func (l *look) lazily(ask func([]string) map[string]bool, paths []string) func(string) bool {
	var answers map[string]bool
	return func(p string) bool {
		if answers == nil {
			answers = ask(paths)
		}
		return answers[p]
	}
}

// unignored reports whether an ignore file above a path names part of it with "!", which makes ripgrep read it even if it is hidden.
func (l *look) unignored(file string) bool {
	for dir := parent(file); dir != parent(dir); dir = parent(dir) {
		for _, name := range []string{".gitignore", ".ignore", ".rgignore"} {
			for line := range strings.Lines(string(files.Start(dir+"/"+name, 1<<20))) {
				pattern, negated := strings.CutPrefix(strings.TrimSpace(line), "!")
				if negated && slices.ContainsFunc(strings.Split(file[len(dir)+1:], "/"), func(part string) bool {
					return (part[0] == '.' || part == path.Base(file) || name != ".gitignore") && (strings.ContainsAny(pattern, `{\`) || place.Match(path.Base(pattern), part))
				}) {
					return true
				}
			}
		}
	}
	return false
}
