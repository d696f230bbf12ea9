package sandbox

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// patterns are the user's, sorted by where they start.
type patterns struct {
	absolute []string
	fromRoot []string // of a project
	names    []string // at any depth of a project
}

// parsePatterns reads them as the firewall does, so "/x" is both absolute and from a project's root.
func parsePatterns(written []string, home string) patterns {
	var p patterns
	for _, text := range written {
		for _, text := range expandBraces(strings.ReplaceAll(strings.TrimSpace(text), `\`, "/")) {
			text = strings.TrimSuffix(strings.TrimRight(text, "/"), "/**")
			first, rest, nested := strings.Cut(text, "/")
			switch {
			case text == "":
			case first == "~" || first == "$HOME":
				p.absolute = append(p.absolute, path.Join(home, rest))
			case first == "" && strings.HasPrefix(rest, "/"):
				p.absolute = append(p.absolute, path.Clean(text))
			case first == "":
				p.absolute, p.fromRoot = append(p.absolute, path.Clean(text)), append(p.fromRoot, path.Clean(rest))
			case !nested:
				p.names = append(p.names, text)
			case first == "**" && !strings.Contains(rest, "/"):
				p.names = append(p.names, rest)
			default:
				p.fromRoot = append(p.fromRoot, path.Clean(text))
			}
		}
	}
	return p
}

// expandBraces is needed because not every sandbox reads {a,b}.
func expandBraces(text string) (texts []string) {
	end := strings.IndexByte(text, '}')
	start := strings.LastIndexByte(text[:max(end, 0)], '{')
	if start < 0 {
		return []string{text}
	}
	for choice := range strings.SplitSeq(text[start+1:end], ",") {
		texts = append(texts, expandBraces(text[:start]+choice+text[end+1:])...)
	}
	return texts
}

func (p patterns) matchName(name string) bool { return matchName(p.names, name) }

// matchName reports whether a pattern matches a file's name. It looks at the plain ends first, since a search asks about every file.
func matchName(patterns []string, name string) bool {
	for _, pattern := range patterns {
		first, last := pattern[0], pattern[len(pattern)-1]
		plainStart, plainEnd := first != '*' && first != '?' && first != '[', last != '*' && last != '?' && last != ']'
		if name == "" || plainStart && first != name[0] || plainEnd && last != name[len(name)-1] {
			continue
		}
		if doublestar.MatchUnvalidated(pattern, name) {
			return true
		}
	}
	return false
}

func (p patterns) match(absolute string) bool { return matchAny(p.absolute, absolute) }

// matchAny reports whether a pattern matches a path or a directory above it.
func matchAny(patterns []string, place string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, place) || doublestar.MatchUnvalidated(pattern+"/**", place)
	})
}

func isWild(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// MakeWild spells a plain path as a pattern. A sandbox would otherwise put a stand-in for it in every project.
func MakeWild(pattern string) string {
	if isWild(pattern) {
		return pattern
	}
	letters := []rune(pattern)
	last := len(letters) - 1
	return string(letters[:last]) + "[" + string(letters[last]) + "]"
}

// subtract returns patterns for the names that hidden matches and except does not, as no sandbox has a "but not".
// Where that cannot be written, the name stays hidden.
func subtract(hidden, except []string) (left []string) {
	for _, pattern := range hidden {
		// A name that a wider pattern covers needs none of its own.
		covered := slices.ContainsFunc(hidden, func(wider string) bool {
			return strings.HasSuffix(wider, "*") && wider != pattern && matchAny([]string{wider}, pattern)
		})
		if covered || matchAny(except, pattern) {
			continue
		}
		if start, open := strings.CutSuffix(pattern, "*"); open && !isWild(start) {
			for _, rest := range allBut(remainders(except, start)) {
				left = append(left, start+strings.Join(rest, ""))
			}
		} else if end, open := strings.CutPrefix(pattern, "*"); open && !isWild(end) {
			backwards := make([]string, len(except))
			for i, name := range except {
				backwards[i] = reverse(name)
			}
			for _, rest := range allBut(remainders(backwards, reverse(end))) {
				slices.Reverse(rest)
				left = append(left, strings.Join(rest, "")+end)
			}
		} else {
			left = append(left, pattern)
		}
	}
	return left
}

// remainders lists what follows start in the names that begin with it. A closing * is the only wildcard that one may have.
func remainders(names []string, start string) (rests []string) {
	for _, name := range names {
		rest, ok := strings.CutPrefix(name, start)
		if ok && strings.Trim(strings.TrimSuffix(rest, "*"), nameLetters) == "" {
			rests = append(rests, rest)
		}
	}
	return rests
}

const nameLetters = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz._~+-"

// allBut returns patterns, each as its parts, that together match every text but the given ones.
func allBut(texts []string) (patterns [][]string) {
	switch {
	case len(texts) == 0:
		return [][]string{{"*"}}
	case slices.Contains(texts, "*"):
		return nil
	case !slices.Contains(texts, ""):
		patterns = append(patterns, nil)
	}
	byFirst := map[string][]string{}
	for _, text := range texts {
		if text != "" {
			first := strings.ToLower(text[:1])
			byFirst[first] = append(byFirst[first], text[1:])
		}
	}
	firsts := slices.Sorted(maps.Keys(byFirst))
	patterns = append(patterns, []string{anyLetterBut(strings.Join(firsts, "")), "*"})
	for _, first := range firsts {
		for _, rest := range allBut(byFirst[first]) {
			patterns = append(patterns, append([]string{eitherCase(first)}, rest...))
		}
	}
	return patterns
}

func eitherCase(letter string) string {
	if lower, upper := strings.ToLower(letter), strings.ToUpper(letter); lower != upper {
		return "[" + lower + upper + "]"
	}
	return letter
}

// anyLetterBut lists the letters that are left, because one of the sandboxes reads neither [!a] nor [^a].
func anyLetterBut(taken string) string {
	if taken == "" {
		return "?"
	}
	taken = strings.ToLower(taken) + strings.ToUpper(taken)
	free := func(c byte) bool { return strings.IndexByte(nameLetters, c) >= 0 && strings.IndexByte(taken, c) < 0 }
	var class []byte
	if free('-') {
		class = append(class, '-') // first, where no reader takes it for a range
	}
	for _, c := range []byte(strings.TrimSuffix(nameLetters, "-")) {
		inRun := free(c-1) && free(c+1)
		switch {
		case !free(c):
		case !inRun:
			class = append(class, c)
		case class[len(class)-1] != '-':
			class = append(class, '-')
		}
	}
	return "[" + string(class) + "]"
}

func reverse(s string) string {
	letters := []rune(s)
	slices.Reverse(letters)
	return string(letters)
}
