package reply

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/elfbot/elfbot/call"
)

// Reply is a typed answer.
type Reply struct {
	Kind   call.Answer
	Code   string        // empty if the message names no request
	Reason string        // only with a refusal; as typed
	For    time.Duration // only with "always"; zero means the default
	Casual bool          // the word is also what people say to each other in passing, as "ok" is
}

// Parse reads a message from which mentions of the bot have been removed. A
// consent must be the whole message, apart from a code and a length of time.
func (w *Words) Parse(text string) (Reply, bool) {
	if r, ok := w.whole(tokenize(text)); ok {
		return r, true
	}
	return w.refusal(text)
}

// whole reads "WORD [CODE]", and "always [CODE] [TIME] [CODE]".
func (w *Words) whole(tokens []string) (Reply, bool) {
	for n := min(len(tokens), w.longest); n > 0; n-- {
		phrase := strings.Join(tokens[:n], " ")
		kind, ok := w.kinds[phrase]
		if !ok {
			continue
		}
		r, rest := Reply{Kind: kind, Casual: slices.Contains(casual, phrase)}, tokens[n:]
		switch {
		case len(rest) == 0:
		case IsCode(rest[0]):
			r.Code, rest = rest[0], rest[1:]
		case IsCode(rest[len(rest)-1]):
			r.Code, rest = rest[len(rest)-1], rest[:len(rest)-1]
		}
		if len(rest) == 0 {
			return r, true
		}
		r.For = duration(rest)
		if kind == call.AnswerAlways && r.For > 0 {
			return r, true
		}
	}
	return Reply{}, false
}

// refusal reads "WORD [CODE] REASON".
func (w *Words) refusal(text string) (Reply, bool) {
	var phrase, after string
	found := false
	for rest, n := strings.TrimSpace(text), 0; rest != "" && n < w.longest; n++ {
		var word string
		word, rest = nextWord(rest)
		phrase = strings.TrimSpace(phrase + " " + fold(word))
		if word != "" && w.kinds[phrase] == call.AnswerDeny {
			found, after = true, rest
		}
	}
	if !found {
		return Reply{}, false
	}
	r := Reply{Kind: call.AnswerDeny, Reason: after}
	if word, rest := nextWord(after); IsCode(fold(word)) {
		r.Code, r.Reason = fold(word), rest
	}
	return r, true
}

// nextWord splits at space or punctuation, since Chinese and Japanese put no space before a reason.
func nextWord(s string) (word, rest string) {
	separates := func(c rune) bool {
		return unicode.IsSpace(c) || strings.ContainsRune(",.:;!—，。：；！、．", c)
	}
	end := strings.IndexFunc(s, separates)
	if end < 0 {
		return s, ""
	}
	// Only the punctuation that touches the word goes, so "no, .env is private" keeps its dot.
	rest = strings.TrimLeftFunc(s[end:], func(c rune) bool { return separates(c) && !unicode.IsSpace(c) })
	rest = strings.TrimSpace(rest)
	for _, dash := range []string{"- ", "— ", "– "} {
		rest = strings.TrimPrefix(rest, dash)
	}
	return s[:end], rest
}

// AfterCode reads "CODE TEXT". The code is empty if the message does not start with one.
func AfterCode(text string) (code, rest string) {
	word, rest := nextWord(strings.TrimSpace(text))
	if !IsCode(fold(word)) {
		return "", ""
	}
	return fold(word), rest
}

// IsCode reports whether a lower-case word has the shape of a request's code:
// two or more pairs of a digit and a letter, which spell no length of time.
func IsCode(word string) bool {
	for i, c := range []byte(word) {
		if i%2 == 0 && (c < '0' || c > '9') || i%2 == 1 && (c < 'a' || c > 'z') {
			return false
		}
	}
	return len(word) >= 4 && len(word)%2 == 0 && duration([]string{word}) == 0
}

var units = []struct {
	size  time.Duration
	names string
}{
	{time.Second, "s sec secs second seconds с сек 秒"},
	{time.Minute, "m min mins minute minutes м мин минут минуты минуту 分 分钟 分鐘 分間"},
	{time.Hour, "h hr hrs hour hours ч час часа часов 小时 个小时 小時 時間"},
	{24 * time.Hour, "d day days д дн день дня дней сутки суток 天 日 日間"},
	{7 * 24 * time.Hour, "w week weeks неделя неделю 周 週 週間"},
}

// Length reads a length of time that stands alone, so that more forms are safe than
// after an answer: "8" is hours, and "a day" and "1,5h" count. It is zero for anything else.
func Length(text string) time.Duration {
	tokens := slices.DeleteFunc(tokenize(strings.ReplaceAll(text, ",", ".")), func(word string) bool {
		return slices.Contains([]string{"for", "на", "a", "an", "one", "and", "и"}, word)
	})
	switch {
	case len(tokens) != 1:
	case unit(tokens[0]) >= time.Minute:
		return unit(tokens[0])
	case strings.Trim(tokens[0], "0123456789.") == "":
		tokens = append(tokens, "h")
	}
	return duration(tokens)
}

// duration reads "1h", "for 15 minutes" and "1h30m". Zero means that the tokens are something else.
func duration(tokens []string) time.Duration {
	if len(tokens) > 0 && (tokens[0] == "for" || tokens[0] == "на") {
		tokens = tokens[1:]
	}
	const digits, longest = "0123456789.", 10 * 365 * 24 * time.Hour
	var total time.Duration
	for text := strings.Join(tokens, " "); text != ""; {
		rest := strings.TrimLeft(text, digits)
		count, err := strconv.ParseFloat(text[:len(text)-len(rest)], 64)
		end := strings.IndexAny(rest, digits)
		if end < 0 {
			end = len(rest)
		}
		span := count * float64(unit(strings.TrimSpace(rest[:end])))
		if err != nil || span < float64(time.Second) || span > float64(longest-total) {
			return 0
		}
		total, text = total+time.Duration(span), rest[end:]
	}
	return total
}

func unit(name string) time.Duration {
	for _, u := range units {
		for known := range strings.FieldsSeq(u.names) {
			if known == name {
				return u.size
			}
		}
	}
	return 0
}
