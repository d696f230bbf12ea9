package channels

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxMarks is more combining marks than any script stacks on one letter; a taller pile can cover other lines.
const maxMarks = 4

// Escape spells out control, bidirectional and invisible characters, and keeps line feeds and tabs.
func Escape(s string) string {
	var out strings.Builder
	out.Grow(len(s))
	marks := 0
	for _, c := range s {
		if marks++; c < utf8.RuneSelf || !unicode.IsMark(c) {
			marks = 0
		}
		switch {
		case visible(c) && marks <= maxMarks:
			out.WriteRune(c)
		case c == '\r':
			out.WriteString(`\r`)
		case c < utf8.RuneSelf:
			fmt.Fprintf(&out, `\x%02x`, c)
		case c <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, c)
		default:
			fmt.Fprintf(&out, `\U%08x`, c)
		}
	}
	return out.String()
}

func visible(c rune) bool {
	if c < utf8.RuneSelf {
		return ' ' <= c && c <= '~' || c == '\n' || c == '\t'
	}
	const brailleBlank = 0x2800
	return unicode.IsGraphic(c) && c != brailleBlank &&
		!unicode.In(c, unicode.Zs, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Line is Escape for text that must stay on one line, cut with an ellipsis if it passes limit characters.
func Line(s string, limit int) string {
	s = Escape(Clip(s, limit+1))
	return Clip(strings.ReplaceAll(strings.ReplaceAll(s, "\n", `\n`), "\t", `\t`), limit)
}

// Clip cuts s to at most limit UTF-16 units, of which the last is then an ellipsis.
func Clip(s string, limit int) string {
	units, cut := 0, 0
	for i, c := range s {
		if units < limit {
			cut = i
		}
		if units += width(c); units > limit {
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
