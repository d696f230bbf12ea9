package reply

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/elfbot/elfbot/call"
)

func load(t testing.TB, section string) (*Words, error) {
	t.Helper()
	if section == "" {
		return Load(nil)
	}
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(section), &doc); err != nil {
		t.Fatal(err)
	}
	return Load(doc.Content[0])
}

func standard(t testing.TB) *Words {
	t.Helper()
	w, err := load(t, "")
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestAnswersAreReadAsPeopleTypeThem(t *testing.T) {
	w := standard(t)
	for want, texts := range map[Reply][]string{
		{Kind: call.AnswerAllow}: {"y", "yes", "approve", "确认", "允许", "はい", "да", " YES\r\n", "Ｙｅｓ！", "はい。", "ДА!!", "oui !", "Si\u0301", "\u3000y\u00a0",
			"同意", "承認します。", "Approved", "одобряю", "確認"},
		{Kind: call.AnswerAllow, Casual: true}: {"ok", "Okay.", "ОК", "хорошо", "好的", "可以！", "どうぞ", "LGTM", "go ahead"},
		{Kind: call.AnswerDeny}: {"n", "no", "deny", "cancel", "拒绝", "不允许", "いいえ", "нет", "No.", "no...",
			"不行", "不同意", "却下", "承認しません", "ﾀﾞﾒ", "не разрешаю", "Rejected", "not approved"},
		{Kind: call.AnswerAlways}:                                    {"always", "Always  allow", "始终允许", "常に許可", "всегда", "allow always"},
		{Kind: call.AnswerSession}:                                   {"session", "Allow for session"},
		{Kind: call.AnswerAllow, Code: "4f2k"}:                       {"y 4f2k", "Y 4F2K.", "はい　４ｆ２ｋ"},
		{Kind: call.AnswerAllow, Code: "4f2k9x"}:                     {"y 4f2k9x"},
		{Kind: call.AnswerAlways, For: time.Hour}:                    {"always 1h", "always allow for 1 hour", "always 60 min", "всегда на 1 час", "常に許可 1時間"},
		{Kind: call.AnswerAlways, For: 90 * time.Minute}:             {"always 1h30m", "always 1.5h"},
		{Kind: call.AnswerAlways, For: 242 * time.Minute}:            {"always 4h2m"},
		{Kind: call.AnswerAlways, Code: "4f2k", For: 48 * time.Hour}: {"always 4f2k 2d", "always 2d 4f2k"},
		{Kind: call.AnswerDeny, Reason: "Use Yarn."}:                 {"no Use Yarn.", "No, Use Yarn.", "deny: Use Yarn.", "n - Use Yarn.", "no\nUse Yarn."},
		{Kind: call.AnswerDeny, Reason: "太危险"}:                       {"拒绝，太危险"},
		{Kind: call.AnswerDeny, Reason: ".env is private"}:           {"no, .env is private"},
		{Kind: call.AnswerDeny, Reason: "utf8 only"}:                 {"no utf8 only"},
		{Kind: call.AnswerDeny, Code: "4f2k", Reason: "yes, really"}: {"n 4F2K yes, really", "no, 4f2k: yes, really"},
	} {
		for _, text := range texts {
			if got, ok := w.Parse(text); !ok || got != want {
				t.Errorf("%q is read as %+v (%v), want %+v", text, got, ok, want)
			}
		}
	}
}

func TestAnythingElseDecidesNothing(t *testing.T) {
	w := standard(t)
	for _, text := range []string{
		"", ".", "yes but wait", "yes wait", "ok?", "ok？", "yes...", "ok…", "@alice ok", "disallow", "don't approve", "do not allow", "not ok",
		"yes no", "y\nn", "yes 1h", "y 4f2k 5g3n", "y 4f2k later", "always ask", "always 0m", "always -1h", "always 1", "always for", "always 1e10s",
		"always 99999999999d", "always 1 5m", "session 1h", "у", "уes", "ye\u200bs", "ʸ", "~~yes~~", "> yes", "\"yes\"", "👍", "允许吗", "はい？", "да нет",
		"nothing", "n/a", "no?", "не уверен", "同意吗", "不同意吗", "承認しますか", "approved?", "оk", "了解", "许可しない", "yes\x00",
	} {
		if got, ok := w.Parse(text); ok {
			t.Errorf("%q is read as %+v", text, got)
		}
	}
}

func TestNoConsentIsARefusalOrAnEverydayWordElsewhere(t *testing.T) {
	w := standard(t) // loading refuses a word with two meanings
	falseFriends := map[string]string{
		"ja": "Polish for I; laughter in Spanish", "si": "Spanish and French for if", "tak": "Danish for thanks", "так": "Russian for so",
		"da": "German for there", "sim": "a phone's card", "ano": "Portuguese for year", "ne": "Czech for no", "nai": "Japanese for not",
		"hai": "Italian for you have", "oo": "an exclamation", "jo": "Catalan for I", "ya": "Spanish for already", "ia": "Portuguese for went",
		"s": "a slip of the finger", "o": "Spanish for or", "j": "a slip of the finger", "д": "a slip of the finger", "네": "Korean for your",
		"好": "Chinese for good", "是": "Chinese for is", "行": "Japanese for line", "はあ": "a sigh", "いい": "Japanese for no thanks", "結構": "Japanese for no thanks",
		"toujours": "French for still", "immer": "German for still, in immer noch",
	}
	for word, meaning := range falseFriends {
		if got, ok := w.Parse(word); ok && got.Kind != call.AnswerDeny {
			t.Errorf("%q consents, but is also %s", word, meaning)
		}
	}
	for phrase, kind := range w.kinds {
		if _, refuses := w.refusal(phrase); refuses != (kind == call.AnswerDeny) {
			t.Errorf("%q means %s, but refusing is %v", phrase, kind, refuses)
		}
	}
	if len(builtin) < 10 {
		t.Errorf("there are only %d languages", len(builtin))
	}
}

func TestWordsCanBeAdded(t *testing.T) {
	w, err := load(t, "Allow: [Ship It, ja]\ndeny: hold on\nsession:\n")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]Reply{
		"ship it!": {Kind: call.AnswerAllow}, "JA": {Kind: call.AnswerAllow}, "y": {Kind: call.AnswerAllow},
		"Hold on, wrong branch": {Kind: call.AnswerDeny, Reason: "wrong branch"},
	} {
		if got, _ := w.Parse(text); got != want {
			t.Errorf("%q is read as %+v", text, got)
		}
	}
}

func TestBadWordsAreRefusedWithTheirLine(t *testing.T) {
	for section, want := range map[string]string{
		"deny: [stop]\nallow: [No]": `line 2: words: "No" already means deny`,
		"allow: ['']":               "cannot be an answer",
		"allow: [/pause]":           "cannot be an answer",
		"allow: [go 4f2k]":          "cannot be an answer",
		"permit: [go]":              `line 1: words: "permit" is not one of`,
		"allow: {en: go}":           "takes a list of words",
		"[go]":                      "words takes lists",
	} {
		if _, err := load(t, section); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", section, err, want)
		}
	}
}

func FuzzOnlyListedWordsConsent(f *testing.F) {
	w := standard(f)
	var consents []string
	for phrase, kind := range w.kinds {
		if f.Add(phrase + " 4f2k 1h!"); kind != call.AnswerDeny {
			consents = append(consents, regexp.QuoteMeta(phrase))
		}
	}
	const code, span = `( (\d[a-z]){2,})?`, `( (for |на )?([\d.]+ ?\pL+ ?)+)?`
	grammar := regexp.MustCompile(`^(` + strings.Join(consents, "|") + `)` + code + span + code + ` ?(\.|。|!*)$`)
	f.Add("always for 1.5 hours 4f2k.")
	f.Fuzz(func(t *testing.T, text string) {
		r, ok := w.Parse(text)
		if !ok || r.Kind == call.AnswerDeny {
			return
		}
		if !grammar.MatchString(strings.Join(strings.Fields(fold(text)), " ")) || r.Reason != "" || r.For < 0 || r.For > 0 && r.Kind != call.AnswerAlways {
			t.Errorf("%q consents as %+v", text, r)
		}
	})
}

func TestLengthsAreReadAsPeopleTypeThem(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"8h": 8 * time.Hour, " ８Ｈ ": 8 * time.Hour, "8": 8 * time.Hour, "for 2 days.": 2 * day, "an hour": time.Hour, "1w": 7 * day,
		"1,5h": 90 * time.Minute, "1h 30m": 90 * time.Minute, "1 hour and 30 minutes": 90 * time.Minute,
		"на неделю": 7 * day, "8 часов": 8 * time.Hour, "3个小时": 3 * time.Hour, "2日間": 2 * day,
		"": 0, "0": 0, "-1h": 0, "until 9": 0, "9:30": 0, "9pm": 0, "half a day": 0, "1e9": 0,
	} {
		if got := Length(text); got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
}
