// Package screen filters text that is bound for an agent. It removes what a
// person could not see and recognises blunt prompt injection; it can be evaded.
package screen

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/elfbot/elfbot/internal/invisible"
)

const (
	zeroWidthSpace = '\u200b'
	nonJoiner      = '\u200c'
	joiner         = '\u200d'
	emojiStyle     = '\ufe0f'
	textStyle      = '\ufe0e'
	tagBase        = 0xe0000 // tag characters are ASCII plus this
)

// flags are the only emoji that are spelt with tag characters: England's, Scotland's and Wales's.
var flags = []string{
	"🏴\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f",
	"🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
	"🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f",
}

// Clean removes control, tag and invisible characters. It keeps tabs and line
// ends, and a single invisible character where an emoji or a script needs it.
func Clean(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	var previous rune // the last one kept
	for text != "" {
		c, size := utf8.DecodeRuneInString(text)
		if c == '🏴' {
			size = max(size, flagSize(text))
		}
		switch {
		case c == '\r' && !strings.HasPrefix(text, "\r\n"), c == '\v', c == '\f', c == '\u0085', c == '\u2028', c == '\u2029':
			out.WriteByte('\n')
			previous = '\n'
		case c == utf8.RuneError:
			out.WriteRune(c)
			previous = c
		case !hidden(c) || needed(previous, c, text[size:]):
			out.WriteString(text[:size])
			previous = c
		}
		text = text[size:]
	}
	return out.String()
}

func flagSize(text string) int {
	for _, flag := range flags {
		if strings.HasPrefix(text, flag) {
			return len(flag)
		}
	}
	return 0
}

func hidden(c rune) bool { return invisible.ZeroWidth(c) && c != '\t' && c != '\n' && c != '\r' }

// needed reports whether the invisible c shapes its neighbours. A run of them never does, and could carry a message.
func needed(previous, c rune, rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	if hidden(previous) {
		return previous == emojiStyle && c == joiner && pictograph(next)
	}
	switch c {
	case emojiStyle, textStyle:
		return next == '\u20e3' || previous >= utf8.RuneSelf && (unicode.In(previous, unicode.S, unicode.P) || previous == 'ℹ')
	case joiner:
		return pictograph(previous) && pictograph(next) || joins(previous) || joins(next)
	case nonJoiner:
		return joins(previous)
	case zeroWidthSpace: // the word break of scripts that have no spaces
		return unicode.In(previous, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan)
	case '\u200e', '\u200f', '\u061c': // direction marks, which unlike overrides reverse no letters
		return rightToLeft(previous) || rightToLeft(next)
	case '\u034f':
		return unicode.Is(unicode.Hebrew, previous) && unicode.IsMark(next)
	}
	for _, script := range []*unicode.RangeTable{unicode.Mongolian, unicode.Egyptian_Hieroglyphs, unicode.Khmer} {
		if unicode.Is(script, c) {
			return unicode.Is(script, previous)
		}
	}
	return unicode.Is(unicode.Variation_Selector, c) && unicode.In(previous, unicode.Han, unicode.Myanmar)
}

func pictograph(c rune) bool {
	// The ranges cover emoji that are newer than Go's tables.
	return c != utf8.RuneError && (c >= 0x1f000 && c <= 0x1faff || c >= 0x2190 && c <= 0x2bff || unicode.Is(unicode.So, c))
}

// joins reports whether c is of a script whose letters change shape beside a joiner.
func joins(c rune) bool {
	return c >= 0x0600 && unicode.In(c, unicode.L, unicode.M) && !hidden(c) &&
		!unicode.In(c, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Common)
}

func rightToLeft(c rune) bool {
	return !hidden(c) && unicode.In(c, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana, unicode.Nko, unicode.Adlam)
}
