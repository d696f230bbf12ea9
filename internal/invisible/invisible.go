// Package invisible says which characters a reader cannot see, and spells them out.
package invisible

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	brailleBlank = '\u2800'
	// maxMarks is more combining marks than any script stacks on one letter. A taller pile can cover other lines.
	maxMarks = 4
)

// ZeroWidth reports whether c takes no room: a control, format or
// default-ignorable character, or a variation selector.
func ZeroWidth(c rune) bool {
	if c < utf8.RuneSelf {
		return c < ' ' || c == 0x7f
	}
	return unicode.In(c, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) &&
		!unicode.Is(unicode.Prepended_Concatenation_Mark, c)
}

// Is reports whether c is zero-width, or has no shape that every screen agrees on. Tabs and line ends count.
func Is(c rune) bool {
	return ZeroWidth(c) || c >= utf8.RuneSelf && (!unicode.IsGraphic(c) || c == brailleBlank)
}

// Escape spells out invisible characters, and spaces that only look like the
// ASCII one. It keeps line feeds and tabs.
func Escape(s string) string {
	var out strings.Builder
	copied, marks := 0, 0
	for i, c := range s {
		marks++
		if c < utf8.RuneSelf || !unicode.IsMark(c) {
			marks = 0
		}
		if ' ' <= c && c <= '~' || c == '\n' || c == '\t' {
			continue
		}
		_, size := utf8.DecodeRuneInString(s[i:])
		if size > 1 && !Is(c) && !unicode.Is(unicode.Zs, c) && marks <= maxMarks {
			continue
		}
		out.WriteString(s[copied:i])
		copied = i + size
		switch {
		case c == '\r':
			out.WriteString(`\r`)
		case size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[i])
		case c <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, c)
		default:
			fmt.Fprintf(&out, `\U%08x`, c)
		}
	}
	if copied == 0 {
		return s
	}
	out.WriteString(s[copied:])
	return out.String()
}

// EscapeLine is Escape for text that must stay on one line.
func EscapeLine(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(Escape(s), "\n", `\n`), "\t", `\t`)
}
