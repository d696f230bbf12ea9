package place

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// Wild reports whether a name holds a wildcard or a marker.
func Wild(name string) bool {
	for i := range len(name) {
		if c := name[i]; c == '*' || c == '?' || c == '[' || c <= Hidden[0] {
			return true
		}
	}
	return false
}

// maxWild bounds matching, whose cost is the product of the two lengths.
const maxWild = 256

// Match reports whether a name with wildcards or markers could be the given plain name.
func Match(wild, name string) bool {
	if !Wild(wild) || wild == name {
		return wild == name
	}
	if len(wild) > maxWild {
		return true
	}
	wild = strings.ReplaceAll(strings.ReplaceAll(wild, Unknown, "*"), Hidden, "*")
	for {
		// path.Match lacks classes such as [:alpha:], so each stands for any character.
		before, rest, _ := strings.Cut(wild, "[:")
		_, after, ok := strings.Cut(rest, ":]")
		if !ok {
			break
		}
		wild = before + " -~" + after
	}
	ok, _ := path.Match(strings.ReplaceAll(wild, "[!", "[^"), name)
	return ok
}

// MatchAcross is Match for a whole path, where * also stands for slashes.
func MatchAcross(wild, p string) bool {
	return Match(strings.ReplaceAll(wild, "/", "\x7f"), strings.ReplaceAll(p, "/", "\x7f"))
}

// MayOverlap reports whether two names, each perhaps with wildcards, could be the same in any letter case.
func MayOverlap(a, b string) bool {
	a, b = fold(a), fold(b)
	if !Wild(a) || !Wild(b) {
		return Match(a, b) || Match(b, a) || strings.Contains(a+b, "{")
	}
	ending := func(name string) string { return name[strings.LastIndexAny(name, "*?]}"+Unknown+Hidden)+1:] }
	return strings.HasSuffix(ending(a), ending(b)) || strings.HasSuffix(ending(b), ending(a))
}

// fold gives a path one spelling in every letter case and Unicode form.
func fold(p string) string { return strings.ToLower(norm.NFC.String(p)) }

// SomeName stands for the names that a search finds: not all of them, and none in particular.
const SomeName = "*[a-z]*"

// Pattern is a path pattern from the settings, with *, ** and {a,b}.
type Pattern struct {
	text string // with forward slashes, and no "./" or closing slash
	bare bool   // a name alone, which matches at any depth

	base   string // a project's root, from which it is read as well as from the workspace
	starts []start

	literal bool // one absolute path, which needs no matching
}

// ParsePattern reads a pattern. "//x" is absolute and "~/x" lies in the home.
// "/x" is absolute or starts at the workspace, as "x/y" does.
func ParsePattern(text string) (Pattern, error) {
	text = strings.ReplaceAll(norm.NFC.String(strings.TrimSpace(text)), `\`, "/")
	if rest, ok := strings.CutPrefix(text, "$HOME/"); ok {
		text = "~/" + rest
	}
	switch {
	case text == "":
		return Pattern{}, errors.New("the path is empty")
	case !doublestar.ValidatePattern(text):
		return Pattern{}, errors.New("a bracket or brace in the path is not closed")
	case slices.Contains(strings.Split(text, "/"), ".."):
		return Pattern{}, errors.New(`the path holds ".."; write it from the root, or from the home as ~/name`)
	}
	p := Pattern{text: path.Clean(text), bare: !strings.Contains(strings.TrimRight(text, "/"), "/") && text != "~" && text != "."}
	switch {
	case IsAbs(text) && text[0] != '~':
		p.text = new(Machine).Clean(p.text)
		if strings.HasPrefix(text, "//") && !hasDrive(p.text) {
			p.text = "/" + p.text
		}
	case p.text == ".":
		p.text = "**"
	}
	return p.findStarts(), nil
}

// Literal is a pattern for one absolute path and what lies below it.
func Literal(p string) Pattern {
	p = new(Machine).Clean(norm.NFC.String(p))
	starts := []start{{path: p}}
	if !hasDrive(p) {
		p = "/" + p
	}
	return Pattern{text: asPattern(p), literal: !strings.ContainsAny(p, "[]{}"), starts: starts}
}

// Tree is a pattern for a directory, which is absolute or starts at the home, and all that it holds.
func Tree(dir string) Pattern {
	text := asPattern(norm.NFC.String(strings.TrimSuffix(dir, "/"))) + "/**"
	if text[0] == '/' {
		text = "/" + text
	}
	return Pattern{text: text, starts: []start{{dir, "**"}}}
}

// From returns the pattern as a project's own, which also starts at that project's root.
func (p Pattern) From(root string) Pattern {
	p.base = root
	return p.findStarts()
}

// String spells the pattern for other programs. A project's own starts at its root.
func (p Pattern) String() string {
	switch {
	case strings.HasPrefix(p.text, "//"):
		return p.text[1:]
	case IsAbs(p.text) || p.base == "" && p.bare:
		return p.text
	case p.bare:
		return p.base + "/**/" + p.text
	}
	return cmp.Or(p.base, ".") + "/" + p.text
}

// FileName is the pattern's last name if that is plainly a file's, and otherwise empty.
func (p Pattern) FileName() string {
	name := path.Base(p.text)
	if strings.LastIndexByte(name, '.') > 0 && !strings.HasSuffix(name, ".d") || strings.HasPrefix(name, ".env") {
		return name
	}
	return ""
}

// AnyDepth reports whether the pattern starts in no directory in particular.
func (p Pattern) AnyDepth() bool { return p.bare || strings.HasPrefix(p.text, "**") }

// anchors yields the pattern with each spelling of the path that it may be compared with.
func (p Pattern) anchors(m *Machine, clean string, try func(pattern, name string) bool) bool {
	return m.spellings(clean, func(abs string) bool { return p.anchorsAs(m, clean, abs, try) })
}

func (p Pattern) anchorsAs(m *Machine, clean, abs string, try func(pattern, name string) bool) bool {
	switch {
	case p.text == "~" || strings.HasPrefix(p.text, "~/"):
		rest, ok := m.Below(abs, m.Home)
		return ok && try(p.text, strings.TrimSuffix("~/"+rest, "/"))
	case strings.HasPrefix(p.text, "//"):
		return try(p.text[1:], abs)
	case IsAbs(p.text) && try(p.text, abs):
		return true
	}
	relative := strings.TrimPrefix(p.text, "/")
	if p.bare {
		relative = "**/" + p.text
	}
	if rest, ok := m.InProject(clean); ok && try(relative, rest) {
		return true
	}
	return slices.ContainsFunc(m.Names(p.base), func(root string) bool {
		rest, ok := m.Below(abs, root)
		return ok && try(relative, rest)
	})
}

// Covers reports whether every file that a clean path can mean matches the
// pattern or lies below a directory that the pattern names. It is for what allows.
func (p Pattern) Covers(m *Machine, clean string) bool {
	return Known(clean) && p.anchors(m, clean, func(pattern, name string) bool {
		name = norm.NFC.String(name)
		if m.foldCase {
			pattern, name = strings.ToLower(pattern), strings.ToLower(name)
		}
		if strings.Contains(name, "**") && !strings.Contains(pattern, "**") {
			return false
		}
		return doublestar.MatchUnvalidated(pattern, name) || !Wild(Base(pattern)) && doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}

// Touches reports whether a clean path may mean a file that matches the pattern
// or lies below one that does, in any letter case. It is for what refuses.
func (p Pattern) Touches(m *Machine, clean string) bool {
	if p.literal && !Wild(clean) && len(m.links) == 0 {
		dir, abs := p.text[strings.Count(p.text[:2], "//"):], norm.NFC.String(m.Abs(clean))
		_, ok := cutFold(abs, dir)
		return ok && (len(abs) == len(dir) || abs[len(dir)] == '/')
	}
	try := func(pattern, name string) bool {
		return overlap(strings.Split(strings.ToLower(pattern), "/"), strings.Split(fold(name), "/"), false)
	}
	// A wildcard for a directory on the way, as in */*.csv, may mean the one that the pattern starts in.
	through := !p.bare && Wild(path.Dir(clean)) && !strings.Contains(clean, "**")
	return p.anchors(m, clean, try) || p.fromStarts(m, clean, through, try) || !IsAbs(p.text) && try("**/"+p.text, p.anywhere(m, clean))
}

// anywhere leaves out the workspace's own name, which no pattern is aimed at.
func (Pattern) anywhere(m *Machine, clean string) string {
	if rest, ok := m.InProject(clean); ok {
		return rest
	}
	return m.Abs(clean)
}

// LiesBelow reports whether the directory that the pattern starts in lies below a clean path.
func (p Pattern) LiesBelow(m *Machine, clean string) bool {
	try := func(pattern, name string) bool {
		name = fold(strings.TrimSuffix(name, "/"))
		return name == "" && !IsAbs(p.text) || overlap(strings.Split(strings.ToLower(pattern), "/"), strings.Split(name, "/"), true)
	}
	return !p.AnyDepth() && (p.anchors(m, clean, try) || p.fromStarts(m, clean, true, try))
}

// overlap matches names against a pattern, one set of positions at a time.
// With above, it is enough that the names run out before the pattern does.
func overlap(pattern, names []string, above bool) bool {
	at, next := make([]bool, len(pattern)+1), make([]bool, len(pattern)+1)
	at[0] = true
	for i := 0; ; i++ {
		for j, part := range pattern {
			at[j+1] = at[j+1] || at[j] && part == "**"
		}
		if at[len(pattern)] || i == len(names) {
			return at[len(pattern)] || above && slices.Contains(at, true)
		}
		clear(next)
		for j, part := range pattern {
			switch {
			case !at[j]:
			case part == "**":
				next[j] = true
			case names[i] == "**":
				next[j] = true
			case doublestar.MatchUnvalidated(part, names[i]) || aims(names[i], part, j > 0 && pattern[j-1] != "**"):
				next[j+1] = true
			}
		}
		at, next = next, at
	}
}

// aims reports whether a wildcard could mean the name. Where the name may lie
// in any directory, a bare * is not taken to be aimed at it.
func aims(wild, name string, placed bool) bool {
	if name == "" || name[0] == '.' && strings.HasPrefix(wild, "*") {
		return false
	}
	return (placed || wild != SomeName && strings.Trim(wild, "*"+Unknown+Hidden) != "") && Match(wild, name)
}
