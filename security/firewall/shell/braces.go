package shell

import (
	"strconv"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
)

// Braces expands {a,b} and {a..c} in a file pattern.
func Braces(e *effect.Effects, s string) []string { return braces(e, s, '{', ',', '}') }

// braces takes the three characters, since in a shell word only the unquoted ones count.
func braces(e *effect.Effects, s string, open, comma, closing byte) (out []string) {
	for todo := []string{s}; len(todo) > 0; {
		s, todo = todo[len(todo)-1], todo[:len(todo)-1]
		start, end, choices := firstBrace(s, open, comma, closing)
		if choices == nil {
			out = append(out, s)
			continue
		}
		for i := len(choices) - 1; i >= 0; i-- {
			e.Spend(16 + start + len(choices[i]) + len(s) - end)
			todo = append(todo, s[:start]+choices[i]+s[end+1:])
		}
	}
	return out
}

// firstBrace finds the first group to close that offers a choice.
func firstBrace(s string, open, comma, closing byte) (start, end int, choices []string) {
	start = -1
	for i := range len(s) {
		switch {
		case s[i] == open:
			start = i
		case s[i] == closing && start >= 0:
			body := s[start+1 : i]
			if strings.IndexByte(body, comma) >= 0 {
				return start, i, strings.Split(body, string([]byte{comma}))
			}
			choices = sequence(body)
			if choices != nil {
				return start, i, choices
			}
			start = -1
		}
	}
	return 0, 0, nil
}

// sequence expands a..c. Of a long run of numbers, the two ends stand for all.
func sequence(body string) (items []string) {
	from, rest, ok := strings.Cut(body, "..")
	to, _, _ := strings.Cut(rest, "..")
	first, errFirst := strconv.ParseInt(from, 10, 32)
	last, errLast := strconv.ParseInt(to, 10, 32)
	switch {
	case !ok:
	case errFirst == nil && errLast == nil && max(first, last)-min(first, last) > 8:
		return []string{from, to}
	case errFirst == nil && errLast == nil:
		for n := min(first, last); n <= max(first, last); n++ {
			items = append(items, strconv.FormatInt(n, 10))
		}
	case len(from) == 1 && len(to) == 1:
		for c := int(min(from[0], to[0])); c <= int(max(from[0], to[0])); c++ {
			items = append(items, string(rune(c)))
		}
	}
	return items
}
