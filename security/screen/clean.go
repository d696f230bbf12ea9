// Package screen filters text that is bound for an agent. It removes what a
// person could not see and recognises blunt prompt injection; it can be evaded.
package screen

import (
	"strings"
	"unicode/utf8"

	"github.com/elfbot/elfbot/internal/invisible"
)

const tagBase = 0xe0000 // tag characters are ASCII plus this

// Clean removes control, tag and invisible characters. It keeps tabs and line
// ends, and a single invisible character where an emoji or a script needs it.
func Clean(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		c, size := utf8.DecodeRuneInString(text)
		size = max(size, invisible.FlagSize(text))
		switch {
		case c == '\r' && !strings.HasPrefix(text, "\r\n"), c == '\v', c == '\f', c == '\u0085', c == '\u2028', c == '\u2029':
			out.WriteByte('\n')
		case c == utf8.RuneError:
			out.WriteRune(c)
		case !hidden(c) || needed(out.String(), c, text[size:]):
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

func hidden(c rune) bool { return invisible.ZeroWidth(c) && c != '\t' && c != '\n' && c != '\r' }

// needed reports whether the invisible c shapes its neighbours. A run of them never does, and could carry a message.
func needed(kept string, c rune, rest string) bool {
	previous, _ := utf8.DecodeLastRuneInString(kept)
	next, _ := utf8.DecodeRuneInString(rest)
	switch {
	case invisible.Spells(kept, c, rest):
		return true
	case hidden(previous):
		return false
	case c == '\u200e' || c == '\u200f' || c == '\u061c': // direction marks, which unlike overrides reverse no letters
		return invisible.RightToLeft(previous) || invisible.RightToLeft(next)
	}
	return c == '\ufe0f' && next == '\u20e3' // a keycap
}
