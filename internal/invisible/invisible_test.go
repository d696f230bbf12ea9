package invisible

import (
	"strings"
	"testing"
	"unicode"
)

func TestHiddenCharactersAreSpeltOut(t *testing.T) {
	for text, want := range map[string]string{
		"ls\t-l\nпривет 你好 😀 é \ufffd":          "ls\t-l\nпривет 你好 😀 é \ufffd",
		"a\x1b[2Kb\rc\x00\x7f\x9b":              `a\x1b[2Kb\rc\x00\x7f\x9b`,
		"\u202eab\u2066\u200b\ufeff\u00ad":      `\u202eab\u2066\u200b\ufeff\u00ad`,
		"rm\u00a0-r\u3000x\u2028\u0085":         `rm\u00a0-r\u3000x\u2028\u0085`,
		"\u3164\u2800\ufe0f\U000e0041\ue000":    `\u3164\u2800\ufe0f\U000e0041\ue000`,
		"a\u0301\u0301\u0301\u0301\u0301\u0301": "a\u0301\u0301\u0301\u0301" + `\u0301\u0301`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q", text, got)
		}
	}
}

func TestAnEscapedLineHoldsNothingInvisible(t *testing.T) {
	for c := rune(0); c <= unicode.MaxRune; c += 1 + c>>12 {
		if line := EscapeLine(string(c)); strings.ContainsFunc(line, Is) {
			t.Fatalf("%U became %q", c, line)
		}
	}
	for text, want := range map[string]bool{"作業\u30001": false, "Bash\u3164": true, "a\tb": true} {
		if strings.ContainsFunc(text, Is) != want {
			t.Errorf("%q: holding an invisible character is not %v", text, want)
		}
	}
}
