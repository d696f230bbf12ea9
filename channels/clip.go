package channels

import (
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/invisible"
)

// Line escapes text to stay on one line, and cuts it with an ellipsis if it passes limit characters.
func Line(s string, limit int) string { return line(s, limit, invisible.EscapeLine) }

// ProseLine is Line for words that are written for people.
func ProseLine(s string, limit int) string { return line(s, limit, invisible.ProseLine) }

func line(s string, limit int, escape func(string) string) string {
	const context = 16 // what follows a character may decide whether it is escaped
	return Clip(escape(Clip(s, limit+context)), limit)
}

// Ends is Line that cuts out the middle, since two long commands or paths often differ only at the end.
func Ends(s string, limit int) string { return ends(s, limit, invisible.EscapeLine) }

// ProseEnds is Ends for words that are written for people.
func ProseEnds(s string, limit int) string { return ends(s, limit, invisible.ProseLine) }

// SubjectEnds is Ends for what a call to a tool is about, which may be words for people unless the tool is known to take a command or a path.
func SubjectEnds(tool, subject string, limit int) string {
	if kind := call.LookupTool(tool).Kind; kind == call.Other || kind == call.ForPerson {
		return ProseEnds(subject, limit)
	}
	return Ends(subject, limit)
}

func ends(s string, limit int, escape func(string) string) string {
	if whole := line(s, limit+1, escape); Length(whole) <= limit {
		return whole
	}
	tail := []rune(escape(strings.ToValidUTF8(s[max(0, len(s)-limit):], "")))
	for Length(string(tail)) > limit/3 {
		tail = tail[1:]
	}
	return line(s, limit-Length(string(tail)), escape) + string(tail)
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
