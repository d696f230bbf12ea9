package invisible

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	zeroWidthSpace = '\u200b'
	nonJoiner      = '\u200c'
	joiner         = '\u200d'
	rightToLeft    = '\u200f'
	asText         = '\ufe0e'
	asEmoji        = '\ufe0f'
	keycap         = '\u20e3'

	// proseSpaces are the spaces that typesetting uses: ideographic, no-break, narrow no-break and thin.
	proseSpaces = "\u3000\u00a0\u202f\u2009"
	// syntax starts a comment, an option, a path or an operator, but only after a real space.
	syntax = "#-/\\|&$`<>~*="
)

var (
	// joining scripts spell words with joiners, and unspaced ones mark where a line may break.
	joining = []*unicode.RangeTable{unicode.Arabic, unicode.Syriac, unicode.Nko, unicode.Adlam, unicode.Mongolian, unicode.Devanagari, unicode.Bengali, unicode.Gurmukhi,
		unicode.Gujarati, unicode.Oriya, unicode.Tamil, unicode.Telugu, unicode.Kannada, unicode.Malayalam, unicode.Sinhala, unicode.Myanmar, unicode.Khmer}
	unspaced = []*unicode.RangeTable{unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan}
	// selfShaping scripts have invisible characters of their own.
	selfShaping = []*unicode.RangeTable{unicode.Mongolian, unicode.Egyptian_Hieroglyphs, unicode.Khmer}

	// regionFlags are the only emoji that are spelt with tags: England's, Scotland's and Wales's. Any other tags are hidden text.
	regionFlags = []string{
		"🏴\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f",
		"🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
		"🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f",
	}
)

// inEmojiBlocks includes the emoji that are newer than Go's tables.
func inEmojiBlocks(c rune) bool { return 0x1f000 <= c && c <= 0x1faff }

func isPictograph(c rune) bool {
	return inEmojiBlocks(c) || c != brailleBlank && c != utf8.RuneError && unicode.Is(unicode.So, c) || strings.ContainsRune("‼⁉ℹ↔⤴⤵◻◼◽◾〰〽", c)
}

// Spells reports whether the invisible character c, between two texts, is part of an emoji or of a word's spelling.
// Each needs a visible character before it, so no run of them, which could carry a message, passes.
func Spells(before string, c rune, after string) bool {
	last, size := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case c == joiner && last == asEmoji:
		last, _ = utf8.DecodeLastRuneInString(before[:len(before)-size])
		return isPictograph(last) && isPictograph(next)
	case c == asText || c == asEmoji:
		return isPictograph(last)
	case c == joiner && isPictograph(last):
		return isPictograph(next)
	case Is(last):
		return false
	case c == joiner || c == nonJoiner:
		return unicode.In(last, joining...) || (c == joiner || unicode.IsMark(last)) && unicode.IsLetter(next) && unicode.In(next, joining...)
	case c == zeroWidthSpace:
		return unicode.In(last, unspaced...) && unicode.In(next, unspaced...)
	case 0xfe00 <= c && c <= 0xfe02, 0xe0100 <= c && c <= 0xe010f: // a variant of a kanji, as in names
		return unicode.In(last, unicode.Han, unicode.Myanmar)
	case c == '\u034f': // it keeps Hebrew's marks in their order
		return unicode.Is(unicode.Hebrew, last) && unicode.IsMark(next)
	}
	return ZeroWidth(c) && slices.ContainsFunc(selfShaping, func(script *unicode.RangeTable) bool { return unicode.Is(script, c) && unicode.Is(script, last) })
}

// FlagSize is the length in bytes of the region's flag that the text starts with, or zero.
func FlagSize(text string) int {
	for _, flag := range regionFlags {
		if strings.HasPrefix(text, flag) {
			return len(flag)
		}
	}
	return 0
}

// prose knows what else is ordinary in a text that is written for people.
type prose struct {
	accented bool // the text has letters beyond ASCII
	assigns  bool // the word so far has an equals sign, after which a false space would hide which program runs
}

// keeps reports whether c, between two texts, is a space or a mark of ordinary typesetting.
func (p *prose) keeps(before string, c rune, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case c == '\r':
		return next == '\n'
	case c == asEmoji:
		return next == keycap && strings.ContainsRune("0123456789#*", last)
	case c == rightToLeft: // it moves nothing when it touches a letter of its own direction
		return !Is(last) && (RightToLeft(last) && !unicode.IsDigit(last) || RightToLeft(next) && !unicode.IsDigit(next))
	case !strings.ContainsRune(proseSpaces, c) || p.assigns || last == '\\' || strings.ContainsRune(syntax, next):
		return false
	}
	return p.accented || !unicode.IsLetter(last) || !unicode.IsLetter(next)
}

// RightToLeft reports whether c is a visible character of a script that is written from the right.
func RightToLeft(c rune) bool {
	return !ZeroWidth(c) && unicode.In(c, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana, unicode.Nko, unicode.Adlam)
}
