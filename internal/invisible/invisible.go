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
	return ZeroWidth(c) || c >= utf8.RuneSelf && (!unicode.IsGraphic(c) && !inEmojiBlocks(c) || c == brailleBlank)
}

// Escape spells out invisible characters, and spaces that only look like the ASCII one, so that a command or a path
// reads as it runs. It keeps line feeds, tabs, and the joiners and selectors that emoji and words are spelt with.
func Escape(s string) string { return escape(s, nil) }

// Prose is Escape for text that is written for people. It also keeps the spaces and line ends of ordinary typesetting.
func Prose(s string) string {
	return escape(s, &prose{accented: strings.ContainsFunc(s, func(c rune) bool { return c >= utf8.RuneSelf && unicode.IsLetter(c) })})
}

func escape(s string, p *prose) string {
	var out strings.Builder
	copied, marks, flagEnd := 0, 0, 0
	for i, c := range s {
		marks++
		if c < utf8.RuneSelf || !unicode.In(c, unicode.Mn, unicode.Me) {
			marks = 0
		}
		if p != nil {
			p.assigns = c == '=' || p.assigns && c != ' ' && c != '\n'
		}
		if ' ' <= c && c <= '~' || c == '\n' || c == '\t' || i < flagEnd {
			continue
		}
		flagEnd = i + FlagSize(s[i:])
		_, size := utf8.DecodeRuneInString(s[i:])
		visible := size > 1 && !Is(c) && !unicode.Is(unicode.Zs, c) && marks <= maxMarks
		if visible || Spells(s[:i], c, s[i+size:]) || p != nil && p.keeps(s[:i], c, s[i+size:]) {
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
func EscapeLine(s string) string { return oneLine.Replace(Escape(s)) }

// ProseLine is Prose for text that must stay on one line.
func ProseLine(s string) string { return oneLine.Replace(Prose(s)) }

var oneLine = strings.NewReplacer("\n", `\n`, "\t", `\t`, "\r", `\r`)
