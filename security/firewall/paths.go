package firewall

import (
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/elfbot/elfbot/call"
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
	inHome string // the part below a home; empty if it lies in none
	inside bool
	rest   string // the part below the workspace
}

func locate(machine *place.Machine, clean string, names []string) located {
	p := located{abs: machine.Abs(clean), root: -1, names: names}
	p.rest, p.inside = machine.InProject(clean)
	lower := fold(p.abs)
	p.drive = place.IsAbs(lower) && lower[0] != '/' && lower[0] != '~'
	if p.drive {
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
	rest, inHome := machine.InHome(p.abs)
	if inHome {
		p.inHome = rest
	}
	if inHome && (!p.inside || machine.Workspace == "") {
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

// judgeAccess applies every rule about paths to one access, and reports whether it is confined to the project.
func (j *judge) judgeAccess(a effect.Access) (confined bool) {
	if IsStream(a.Path) && a.Op != effect.Delete {
		return true
	}
	p := locate(j.machine, a.Path, j.names[:0])
	j.names = p.names
	own, plan := ownFile(a, p)
	j.result.Plan = j.result.Plan && plan
	if a.Op == effect.Write && strings.HasSuffix(p.abs, "/HEAD") && a.Loss != effect.Discarded && !a.Found {
		j.flag("git-internals", call.Flag{Form: "writes {name}, which would have git take that directory for a repository", Name: show(p.abs)})
	}
	if a.Loss == effect.Discarded && (!p.inside || !place.Known(a.Path) || a.Boxed || !j.looked()) {
		j.flag("destroy-work", call.Flag{Form: "discards what {name} holds", Name: show(p.abs)})
	}
	if !a.Doubtful {
		j.judgeWipe(a, p)
	}
	j.judgeConfigured(a, p)
	excepted := slices.ContainsFunc(j.except, func(x place.Pattern) bool { return x.Covers(j.machine, a.Path) })
	protectedPaths().each(p, func(e *entry, r reach) {
		if !excepted || e.rule == ruleElfbot {
			j.judgeEntry(a, p, e, r)
		}
	})
	if !excepted && !a.Boxed {
		j.judgeSearch(a, p)
	}
	if !a.Doubtful && !a.Boxed && !own {
		j.judgePlace(a, p)
	}
	// The hook asks this too, and does not know the directories that the settings add to a project.
	_, temp := j.machine.InTemp(p.abs)
	seen := !needsLook(a, p) || (p.inside || !temp) && j.looked()
	return seen && p.inside && place.Known(a.Path)
}

// ownFile knows the writes to the plans and the memory that agents keep in a home.
func ownFile(a effect.Access, p located) (own, plan bool) {
	if a.Op != effect.Write || !strings.HasPrefix(p.inHome, ".") || a.Tree || place.Wild(p.inHome) {
		return false, false
	}
	plan = slices.ContainsFunc([]string{".claude/plans/*.md", ".cursor/plans/*.md", ".gemini/tmp/*/plans/*.md", ".gemini/tmp/*/*/plans/*.md"},
		func(pattern string) bool { return place.Match(pattern, p.inHome) })
	return plan || doublestar.MatchUnvalidated(".claude/projects/*/memory/**/*.md", p.inHome), plan
}

// everything strips the wildcards that make a path mean all of a directory.
func everything(p string) (dir string, all bool) {
	for {
		i := strings.LastIndexByte(p, '/')
		if name := p[i+1:]; !strings.Contains(name, "*") || strings.Trim(name, "*?.[!^]") != "" {
			return p, all
		}
		all = true
		if i < 0 {
			return "", true
		}
		p = p[:i+1]
		if !place.IsRoot(p) {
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
	if _, temp := j.machine.InTemp(dir); a.Op == effect.Delete && (a.Tree || all) && !temp && (j.machine.Vital(dir) || j.machine.Under(j.machine.Home, dir)) {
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
		case d.pattern.Touches(j.machine, path):
			j.block(d.class, a, p)
		case a.Op == effect.Write && a.Tree && !p.inside || !a.MayReach(j.machine, d.pattern):
		case d.rule == ruleElfbot && !p.inside:
			j.block(d.class, a, p)
		default:
			j.flag(d.rule, call.Flag{Form: "{action} {name}, which holds a protected path", Action: verb(a), Name: show(p.abs)})
		}
	}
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
	above := j.machine.IsHome(dir) || j.machine.IsHome(dir+"/x") || place.IsRoot(dir) || j.machine.Under(j.machine.Home, dir)
	switch {
	case !above:
	case a.Op == effect.Read && !deep:
		j.block(&searchAbove, a, p)
	default:
		j.flag(searchAbove.rule, call.Flag{Form: "goes through all of {name}, which holds credential stores", Name: show(dir)})
	}
}

// judgePlace flags what is done in the wrong place.
func (j *judge) judgePlace(a effect.Access, p located) {
	if a.Op < effect.List {
		return
	}
	if a.Op >= effect.Read && a.Op != effect.Name && strings.Contains(a.Path, place.Hidden) {
		j.flag("unreadable", call.Flag{Form: "{action} a path that is decoded or downloaded first", Action: verb(a)})
	}
	if p.inside && j.machine.IsHome(j.machine.Cwd) && j.machine.Workspace == "" && p.rest != "" && isPersonal(p.rest) {
		j.flag("personal-folder", call.Flag{Form: "{action} {name}, among the user's personal files", Action: verb(a), Name: show(p.abs)})
	}
	if p.inside {
		if dir, _ := everything(p.rest); a.Op == effect.Delete && dir == "" {
			j.flag("delete-workspace", call.Flag{Form: "deletes the whole workspace"})
		} else if a.Op == effect.Delete && a.Tree && strings.Trim(dir, place.Unknown) == "" {
			j.flag("unknown-target", call.Flag{Form: "{action} a path that its text does not tell", Action: verb(a)})
		}
		return
	}
	if p.inHome != "" && isPersonal(p.inHome) && !a.Op.Changes() && !slices.Contains(j.disk.Missing, p.abs) {
		j.flag("personal-folder", call.Flag{Form: "{action} {name}, among the user's personal files", Action: verb(a), Name: show(p.abs)})
	}
	if !a.Op.Changes() {
		return
	}
	dir, _ := everything(p.abs)
	rest, temp := j.machine.InTemp(dir)
	switch {
	case a.Op == effect.Delete && j.machine.Under(j.machine.Workspace, dir):
		j.flag("delete-workspace", call.Flag{Form: "deletes {name}, and the workspace with it", Name: show(p.abs)})
	case temp && (rest != "" || a.Op == effect.Write):
	case !place.Known(a.Path[:1]):
		j.flag("unknown-target", call.Flag{Form: "{action} a path that its text does not tell", Action: verb(a)})
	case a.Op == effect.Delete:
		j.flag("delete-outside", call.Flag{Form: "{action} {name}, outside the workspace", Action: verb(a), Name: show(p.abs)})
	default:
		j.flag("write-outside", call.Flag{Form: "{action} {name}, outside the workspace", Action: verb(a), Name: show(p.abs)})
	}
}

func verb(a effect.Access) string {
	return [...]string{"looks at", "enters", "lists", "reads", "uses", "writes", "deletes"}[a.Op]
}
