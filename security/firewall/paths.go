package firewall

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// located is a path with what the rules need to know about its place.
type located struct {
	abs    string
	names  []string // in lower case, without the drive
	root   int      // the index in names that may lie at the root, or -1
	loose  int      // names before this index lie outside the workspace
	drive  bool
	inside bool
	rest   string // the part below the workspace
}

func locate(site *place.Site, clean string, names []string) located {
	p := located{abs: site.Abs(clean), root: -1, names: names}
	p.rest, p.inside = site.InWorkspace(clean)
	lower := fold(p.abs)
	if p.drive = place.IsAbs(lower) && lower[0] != '/' && lower[0] != '~'; p.drive {
		lower = lower[2:]
	}
	for name := range strings.SplitSeq(lower, "/") {
		if name == ".." {
			// From an unknown directory, a climb may end at the root.
			p.root = len(p.names) + 1
		}
		if name != "" {
			p.names = append(p.names, name)
		}
	}
	if p.root < 0 && strings.HasPrefix(lower, "/") {
		p.root = 0
	}
	if rest, inHome := site.InHome(p.abs); inHome && (!p.inside || site.Workspace == "") {
		p.loose = len(p.names) - strings.Count(rest, "/")
	}
	return p
}

// fold spells a path as the most lenient file systems compare it: macOS takes ſ for s, and skips joiners.
func fold(p string) string {
	if !strings.ContainsFunc(p, func(c rune) bool { return c > unicode.MaxASCII }) {
		return strings.ToLower(p)
	}
	return strings.Map(func(c rune) rune {
		if unicode.Is(unicode.Cf, c) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(c))
	}, norm.NFKC.String(p))
}

// judgeAccess applies every rule about paths to one access.
func (j *judge) judgeAccess(a effect.Access) {
	if IsStream(a.Path) && a.Op != effect.Delete {
		return
	}
	p := locate(j.site, a.Path, j.names[:0])
	j.names = p.names
	if !p.inside || !place.Known(a.Path) || a.Op == effect.Delete && strings.Contains(a.Path, "**") {
		j.confined = false
	}
	if !a.Doubtful {
		j.judgeWipe(a, p)
	}
	j.judgeConfigured(a, p)
	excepted := slices.ContainsFunc(j.except, func(x place.Pattern) bool { return x.Covers(j.site, a.Path) })
	protectedPaths().each(p, func(e *entry, r reach) {
		if !excepted || e.rule == ruleElfbot {
			j.judgeEntry(a, p, e, r)
		}
	})
	if !excepted && !a.Boxed {
		j.judgeSearch(a, p)
	}
	if !a.Doubtful && !a.Boxed {
		j.judgePlace(a, p)
	}
}

// everything strips the wildcards that make a path mean all of a directory.
func everything(p string) (dir string, all bool) {
	for {
		i := strings.LastIndexByte(p, '/')
		if name := p[i+1:]; !strings.Contains(name, "*") || strings.Trim(name, "*?.[!^]") != "" {
			return p, all
		}
		if all = true; i < 0 {
			return "", true
		}
		if p = p[:i+1]; !place.IsRoot(p) {
			p = p[:i]
		}
	}
}

func isDisk(p located) bool {
	return len(p.names) > 1 && p.root == 0 && !p.drive && p.names[0] == "dev" && slices.ContainsFunc(
		[]string{"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper", "physicaldrive"},
		func(prefix string) bool { return strings.HasPrefix(p.names[1], prefix) })
}

// judgeWipe knows the accesses that are on the blacklist.
func (j *judge) judgeWipe(a effect.Access, p located) {
	if !a.Op.Changes() {
		return
	}
	if isDisk(p) {
		j.blacklist("overwrite-disk", "overwrites the disk "+show(p.abs))
	}
	dir, all := everything(p.abs)
	if _, temp := j.site.InTemp(dir); a.Op == effect.Delete && (a.Tree || all) && !temp && (j.site.Vital(dir) || j.site.Under(j.site.Home, dir)) {
		j.blacklist("wipe", "wipes "+show(dir))
	}
}

// judgeConfigured applies the paths that the settings name.
func (j *judge) judgeConfigured(a effect.Access, p located) {
	if a.Op == effect.Stat || a.Op == effect.Enter {
		return
	}
	for _, d := range j.denied {
		path := a.Path
		if d.rule == ruleElfbot {
			path = p.abs // these are absolute, and checked for every path
		}
		switch {
		case d.pattern.Touches(j.site, path):
			j.block(d.class, a, p)
		case !a.Tree || a.Op == effect.List || a.Op == effect.Write && !p.inside || !d.pattern.LiesBelow(j.site, path):
		case d.rule == ruleElfbot && !p.inside:
			j.block(d.class, a, p)
		default:
			j.flag(d.rule, verb(a)+" "+show(p.abs)+", which holds a protected path")
		}
	}
}

func (j *judge) judgeEntry(a effect.Access, p located, e *entry, r reach) {
	last := p.names[len(p.names)-1]
	switch {
	case e.level == noWrite && a.Op < effect.Name, e.level == askToWrite && !a.Op.Changes():
		return
	case r == holds && !e.reachedThrough(a, p):
		return
	case e.rule == ruleSystem:
		_, temp := j.site.InTemp(p.abs)
		searchesAll := a.Op == effect.List && p.names[0] == "**"
		if temp || searchesAll || a.Boxed || p.inside && j.site.Workspace != "" || harmlessInSystem(a.Op, p) || e.level == noWrite && a.Op == effect.Name {
			return
		}
	case a.Op == effect.Stat && (p.inside || e.rooted), a.Op == effect.Enter && !e.dir:
		return
	case a.Op == effect.List && p.inside && (!e.dir || place.Wild(last) && len(e.names) == 1 && place.Match(last, e.names[0])):
		return // a file's name is no secret
	case !e.dir && e.level == noAccess && isTemplate(last):
		return
	case e.level == askToWrite && strings.HasSuffix(p.abs, "/.git/info/exclude"):
		return
	}
	switch {
	case r == mayHit:
		j.flag(e.rule, verb(a)+" "+show(p.abs)+", which may match "+e.what)
	case e.level == askToWrite:
		j.flag(e.rule, verb(a)+" "+show(p.abs)+", "+e.what)
	case r == holds:
		j.block(&class{rule: e.rule, what: "a directory that holds " + e.what, instead: e.instead}, a, p)
	default:
		j.block(e.class, a, p)
	}
}

// reachedThrough reports whether an access to a directory above the entry reaches it.
func (e *entry) reachedThrough(a effect.Access, p located) bool {
	last := p.names[len(p.names)-1]
	switch {
	case a.Op < effect.Read || e.rooted || !a.Tree && a.Op != effect.Name:
		return false
	case e.rule == ruleAgent:
		// These folders hold much else, so only the agents' own count.
		return a.Op.Changes() && !slices.Contains([]string{".config", ".github", ".vscode"}, last) && !place.Wild(last)
	case a.Op == effect.Write:
		return false
	case a.Op == effect.Name || a.Op == effect.Delete && e.rule != ruleElfbot:
		return len(e.names) == 2 && (last == ".kube" || last == ".docker") && p.loose > 0
	}
	return p.loose > 0 && p.loose > len(p.names)-len(e.names)
}

var searchAbove = class{
	rule: "search-above-credentials", what: "a directory that holds credential stores",
	instead: "Name the workspace, or the directory that you need",
}

// judgeSearch refuses to read a whole tree that holds a home.
func (j *judge) judgeSearch(a effect.Access, p located) {
	dir, _, deep := strings.Cut(p.abs, "/**")
	if deep && dir == "" {
		dir = "/"
	}
	if !a.Tree && !deep || a.Op < effect.List || a.Op == effect.Write && !deep {
		return
	}
	if trimmed, all := everything(dir); all && place.IsRoot(trimmed) {
		dir = trimmed
	}
	above := j.site.IsHome(dir) || j.site.IsHome(dir+"/x") || place.IsRoot(dir) || j.site.Under(j.site.Home, dir)
	switch {
	case !above:
	case a.Op == effect.Read && !deep:
		j.block(&searchAbove, a, p)
	default:
		j.flag(searchAbove.rule, "goes through all of "+show(dir)+", which holds credential stores")
	}
}

// judgePlace flags what is done in the wrong place.
func (j *judge) judgePlace(a effect.Access, p located) {
	if a.Op < effect.List {
		return
	}
	if a.Op >= effect.Read && a.Op != effect.Name && strings.Contains(a.Path, place.Hidden) {
		j.flag("unreadable", verb(a)+" a path that is decoded or downloaded first")
	}
	if p.inside && j.site.IsHome(j.site.Cwd) && j.site.Workspace == "" && p.rest != "" && isPersonal(p.rest) {
		j.flag("personal-folder", verb(a)+" "+show(p.abs)+", among the user's personal files")
	}
	if p.inside {
		if dir, _ := everything(p.rest); a.Op == effect.Delete && dir == "" {
			j.flag("delete-workspace", "deletes the whole workspace")
		} else if a.Op == effect.Delete && a.Tree && strings.Trim(dir, place.Unknown) == "" {
			j.flag("unknown-target", "deletes a path that its text does not tell")
		}
		return
	}
	if rest, ok := j.site.InHome(p.abs); ok && rest != "" && isPersonal(rest) && !a.Op.Changes() {
		j.flag("personal-folder", verb(a)+" "+show(p.abs)+", among the user's personal files")
	}
	if !a.Op.Changes() {
		return
	}
	dir, _ := everything(p.abs)
	rest, temp := j.site.InTemp(dir)
	switch {
	case a.Op == effect.Delete && j.site.Under(j.site.Workspace, dir):
		j.flag("delete-workspace", "deletes "+show(p.abs)+", and the workspace with it")
	case temp && (rest != "" || a.Op == effect.Write):
	case !place.Known(a.Path[:1]):
		j.flag("unknown-target", verb(a)+" a path that its text does not tell")
	case a.Op == effect.Delete:
		j.flag("delete-outside", "deletes "+show(p.abs)+", outside the workspace")
	default:
		j.flag("write-outside", "writes "+show(p.abs)+", outside the workspace")
	}
}

func verb(a effect.Access) string {
	return [...]string{"looks at", "enters", "lists", "reads", "uses", "writes", "deletes"}[a.Op]
}
