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

func TestEmojiAndEveryScriptsSpellingAreShownAsTheyAre(t *testing.T) {
	for _, text := range []string{
		"❤\ufe0f ⚠\ufe0f ☺\ufe0e ‼\ufe0f ↔\ufe0f ©\ufe0f 🇯🇵 \U0001fae9", "👨\u200d👩\u200d👧 👩🏽\u200d💻 🏳\ufe0f\u200d🌈 🙂\u200d↔\ufe0f", regionFlags[1],
		"می\u200cخواهم", "क्\u200dष ශ්\u200dරී അവന്\u200d", "สวัสดี\u200bครับ", "葛\U000e0100飾区", "လျှော့", "ᠮᠣᠩ\u180bᠭᠣᠯ", "Việt",
	} {
		if Escape(text) != text || Prose(text) != text {
			t.Errorf("%q is shown as %q in a command, and %q in prose", text, Escape(text), Prose(text))
		}
	}
}

func TestTypesettingIsKeptInProseAndEscapedInACommand(t *testing.T) {
	for _, text := range []string{
		"山田\u3000太郎様\r\n\r\n\u3000いつもお世話になっております。\nTEL\u300003-1234\u3000FAX\u3000none", "Bonjour\u202f! «\u00a0Payé\u00a0» 10\u00a0000\u00a0€",
		"в\u00a0доме\u00a0— да", "10:00\u202fAM, Mr.\u00a0Smith", "1\ufe0f\u20e3 *\ufe0f\u20e3", "שלום\u200f!",
	} {
		if Prose(text) != text || Escape(text) == text {
			t.Errorf("%q is shown as %q in prose, and %q in a command", text, Prose(text), Escape(text))
		}
	}
}

func TestWhatHidesReordersOrSmugglesIsEscapedInProseToo(t *testing.T) {
	for text, want := range map[string]string{
		"❤\ufe0f\ufe0f\ufe01":             "❤\ufe0f" + `\ufe0f\ufe01`,
		"😀\U000e0100\U000e0158":           `😀\U000e0100\U000e0158`,
		"😀\u200d\u200d😀 😀\u200da":         `😀\u200d\u200d😀 😀\u200da`,
		"🏴\U000e0068\U000e0069\U000e007f": `🏴\U000e0068\U000e0069\U000e007f`,
		regionFlags[0] + "\U000e0068":     regionFlags[0] + `\U000e0068`,
		"pay\u200cpal a\ufe0f 1\ufe0f":    `pay\u200cpal a\ufe0f 1\ufe0f`,
		"می\u200c\u200cخ":                 "می\u200c" + `\u200c` + "خ",
		"葛\U000e0100\U000e0101":           "葛\U000e0100" + `\U000e0101`,
		"日本\u202e語\u200b\u2028\u2003":     `日本\u202e語\u200b\u2028\u2003`,
		"1\u200f 2 a\rb":                  `1\u200f 2 a\rb`,
		"echo 済\u3000#; rm\u00a0-r x":     `echo 済\u3000#; rm\u00a0-r x`,
		"A=あ\u3000echo rm x \\\u3000\n":   `A=あ\u3000echo rm x \\u3000` + "\n",
		"FROM users u\u00a0WHERE":         `FROM users u\u00a0WHERE`,
	} {
		if got := Prose(text); got != want {
			t.Errorf("Prose(%+q) = %+q", text, got)
		}
	}
	if got := ProseLine("a\r\nb"); got != `a\r\nb` {
		t.Errorf("a line is %q", got)
	}
}
