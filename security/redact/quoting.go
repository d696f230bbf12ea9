package redact

import (
	"strings"
	"unicode"
)

// Quoting masks a text that quotes from a source, given that source whole and masked. A secret that was cut
// short, or lifted out of what marked it, is known by being in the one and not in the other.
func Quoting(text, whole, masked string) string {
	text = Text(text)
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		if len(word) >= 4 && strings.Contains(whole, word) && !strings.Contains(masked, word) {
			text = strings.ReplaceAll(text, word, "…")
		}
	}
	return text
}
