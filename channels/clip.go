package channels

import (
	"strings"

	"github.com/elfbot/elfbot/internal/invisible"
)

// Line escapes text to stay on one line, and cuts it with an ellipsis if it passes limit characters.
func Line(s string, limit int) string { return Clip(invisible.EscapeLine(Clip(s, limit+1)), limit) }

// Ends is Line that cuts out the middle, since two long commands or paths often differ only at the end.
func Ends(s string, limit int) string {
	if line := Line(s, limit+1); Length(line) <= limit {
		return line
	}
	tail := []rune(invisible.EscapeLine(strings.ToValidUTF8(s[max(0, len(s)-limit):], "")))
	for Length(string(tail)) > limit/3 {
		tail = tail[1:]
	}
	return Line(s, limit-Length(string(tail))) + string(tail)
}

// Clip cuts s to at most limit UTF-16 units, of which the last is then an ellipsis.
func Clip(s string, limit int) string {
	units, cut := 0, 0
	for i, c := range s {
		if units < limit {
			cut = i
		}
		units += width(c)
		if units > limit {
			return s[:cut] + "…"
		}
	}
	return s
}

// Length counts UTF-16 units, which is never less than what either platform counts.
func Length(s string) (units int) {
	for _, c := range s {
		units += width(c)
	}
	return units
}

func width(c rune) int {
	if c > 0xffff {
		return 2
	}
	return 1
}
