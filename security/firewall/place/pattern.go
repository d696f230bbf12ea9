package place

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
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

// Pattern is a path pattern from the settings, with *, ** and {a,b}.
type Pattern struct {
	text string // with forward slashes, and no "./" or closing slash
	bare bool   // a name alone, which matches at any depth

	literal bool // one absolute path, which needs no matching
}

// ParsePattern reads a pattern. "//x" is absolute and "~/x" lies in the home.
// "/x" is absolute or starts at the workspace, as "x/y" does.
func ParsePattern(text string) (Pattern, error) {
	text = strings.ReplaceAll(strings.TrimSpace(text), `\`, "/")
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
		p.text = new(Site).Clean(p.text)
		if strings.HasPrefix(text, "//") && !hasDrive(p.text) {
			p.text = "/" + p.text
		}
	case p.text == ".":
		p.text = "**"
	}
	return p, nil
}

// Literal is a pattern for one absolute path and what lies below it.
func Literal(p string) Pattern {
	p = new(Site).Clean(p)
	if !hasDrive(p) {
		p = "/" + p
	}
	return Pattern{text: strings.NewReplacer("[", "?", "]", "?", "{", "?", "}", "?").Replace(p), literal: !strings.ContainsAny(p, "[]{}")}
}

// anchors yields the pattern with each spelling of the path that it may be compared with.
func (p Pattern) anchors(s *Site, clean string, try func(pattern, name string) bool) bool {
	abs := s.Abs(clean)
	switch {
	case p.text == "~" || strings.HasPrefix(p.text, "~/"):
		rest, ok := s.Below(abs, s.Home)
		return ok && try(p.text, strings.TrimSuffix("~/"+rest, "/"))
	case strings.HasPrefix(p.text, "//"):
		return try(p.text[1:], abs)
	case IsAbs(p.text) && try(p.text, abs):
		return true
	}
	rest, ok := s.InWorkspace(clean)
	if p.bare {
		return ok && try("**/"+p.text, rest)
	}
	return ok && try(strings.TrimPrefix(p.text, "/"), rest)
}

// Covers reports whether every file that a clean path can mean matches the
// pattern or lies below a directory that the pattern names. It is for what allows.
func (p Pattern) Covers(s *Site, clean string) bool {
	return Known(clean) && p.anchors(s, clean, func(pattern, name string) bool {
		if s.foldCase {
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
func (p Pattern) Touches(s *Site, clean string) bool {
	if p.literal && !Wild(clean) {
		dir, abs := p.text[strings.Count(p.text[:2], "//"):], s.Abs(clean)
		_, ok := cutFold(abs, dir)
		return ok && (len(abs) == len(dir) || abs[len(dir)] == '/')
	}
	try := func(pattern, name string) bool {
		return overlap(strings.Split(strings.ToLower(pattern), "/"), strings.Split(strings.ToLower(name), "/"), false)
	}
	return p.anchors(s, clean, try) || !IsAbs(p.text) && try("**/"+p.text, p.anywhere(s, clean))
}

// anywhere leaves out the workspace's own name, which no pattern is aimed at.
func (Pattern) anywhere(s *Site, clean string) string {
	if rest, ok := s.InWorkspace(clean); ok {
		return rest
	}
	return s.Abs(clean)
}

// LiesBelow reports whether the directory that the pattern starts in lies below a clean path.
func (p Pattern) LiesBelow(s *Site, clean string) bool {
	return !p.bare && !strings.HasPrefix(p.text, "**") && p.anchors(s, clean, func(pattern, name string) bool {
		name = strings.ToLower(strings.TrimSuffix(name, "/"))
		return name == "" && !IsAbs(p.text) || overlap(strings.Split(strings.ToLower(pattern), "/"), strings.Split(name, "/"), true)
	})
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
	return (placed || strings.Trim(wild, "*"+Unknown+Hidden) != "") && Match(wild, name)
}
