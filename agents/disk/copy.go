package disk

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// sweepCopy works out which files a copy or a move would write.
func (l *look) sweepCopy(c effect.Copy) {
	from, to := l.Machine.Abs(c.From), l.Machine.Abs(c.To)
	if place.Wild(to) && !files.Exists(parent(to)) || !place.IsAbs(to) || !place.Known(to) {
		l.partial = true
		return
	}
	if l.ctx.Err() != nil {
		return
	}
	into := isDir(to)
	s := sweep{look: l, filter: c.Filter, tree: c.Tree && !c.Moves}
	s.visit = func(e entry) bool {
		dest := to + e.path[len(e.root):]
		switch {
		case into && e.direct && (!c.Merges || !isDir(e.path)):
			dest = to + "/" + path.Base(e.path)
		case into && !c.Merges:
			dest = to + e.path[len(parent(e.root)):]
		}
		l.copied(e, dest, c, e.path == from)
		if into && c.Merges && strings.HasSuffix(c.Written, "/") && e.within { // GNU's cp takes no notice of a closing slash
			l.copied(e, to+e.path[len(parent(e.root)):], c, false)
		}
		return !installedCode[path.Base(e.path)]
	}
	s.over(c.From, c.Written)
}

// copied judges one file of a copy. A secret keeps its protection under the same name, so copying it is harmless.
func (l *look) copied(e entry, dest string, c effect.Copy, named bool) {
	if e.direct {
		l.checkLaterUse(dest, c)
	}
	there, err := os.Lstat(dest)
	if c.Spares && err == nil {
		return
	}
	if e.isLink() && !c.Moves && !named {
		l.meetLink(e, effect.Read, nil, false)
	}
	written := entry{path: dest, root: dest, direct: true, asked: true}
	if err == nil {
		written.kind = there.Mode().Type()
		l.mayLose(written, effect.Access{Loss: effect.Erased})
	}
	if written.isLink() && !c.Moves {
		l.meetLink(written, effect.Write, nil, false)
	}
	if c.Moves && !named && e.watched {
		l.meet(e, e.path, effect.Delete, c.Filter)
	}
	if named || e.kind.IsDir() || !e.watched && !slices.ContainsFunc(strings.Split(dest, "/"), firewall.MayBeProtected) {
		return
	}
	secret := func(p string) bool {
		return firewall.Protection(l.Machine, effect.Read, l.Machine.Clean(p)) == firewall.Block
	}
	_, inside := l.Machine.InProject(l.Machine.Clean(dest))
	switch {
	case secret(e.path) && !secret(dest):
		l.meet(e, e.path, effect.Read, nil)
	case err == nil || inside && !secret(e.path):
		l.meet(written, dest, effect.Write, nil)
	}
}

// checkLaterUse notices a call that goes on to delete, change in bulk or copy what it has copied, which is not yet there to be seen.
func (l *look) checkLaterUse(dest string, c effect.Copy) {
	reaches := func(clean string) bool {
		p := l.Machine.Abs(clean)
		if i := strings.IndexAny(p, "*?["); i >= 0 {
			p = parent(p[:i] + "x")
		}
		return l.Machine.Under(p, dest) || l.Machine.Under(dest, p)
	}
	deleted := slices.ContainsFunc(l.Accesses[min(c.After, len(l.Accesses)):], func(a effect.Access) bool {
		return !a.Nominal && (c.Moves && a.Loss != effect.Kept || c.Tree && a.Op.Changes() && place.Wild(a.Path)) && reaches(a.Path)
	})
	copied := slices.ContainsFunc(l.Copies, func(later effect.Copy) bool {
		return later.After > c.After && later.Tree && !later.Moves && reaches(later.From)
	})
	l.disk.Unsure = l.disk.Unsure || deleted || copied && c.Tree
}
