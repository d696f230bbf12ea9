package redact

import "strings"

// shortestShape is the shortest word that can hold a token with no . or : in it.
const shortestShape = 15

// shapes are the tokens that their issuers mark with a prefix.
var shapes = []struct {
	prefix string
	least  int // bytes after the prefix
	body   uint8
	dotted bool // further parts may follow after dots
}{
	{"elfbot_", 40, alnum, false},
	{"ghp_", 20, alnum, false}, {"gho_", 20, alnum, false}, {"ghu_", 20, alnum, false},
	{"ghs_", 20, alnum, false}, {"ghr_", 20, alnum, false}, {"github_pat_", 22, wordByte, false},
	{"glpat-", 20, wordByte, true}, {"glrt-", 20, wordByte, true},
	{"sk-", 20, wordByte, false}, {"xai-", 40, alnum, false}, {"gsk_", 40, alnum, false}, {"hf_", 30, alnum, false},
	{"sk_live_", 16, alnum, false}, {"sk_test_", 16, alnum, false}, {"rk_live_", 16, alnum, false}, {"whsec_", 24, alnum, false},
	{"xoxb-", 10, wordByte, false}, {"xoxp-", 10, wordByte, false}, {"xoxa-", 10, wordByte, false},
	{"xoxr-", 10, wordByte, false}, {"xoxs-", 10, wordByte, false}, {"xapp-", 20, wordByte, false},
	{"AKIA", 16, upper | digit, false}, {"ASIA", 16, upper | digit, false},
	{"AIza", 30, wordByte, false}, {"GOCSPX-", 20, wordByte, false}, {"ya29.", 20, wordByte, true},
	{"npm_", 30, alnum, false}, {"pypi-", 50, wordByte, false}, {"dckr_pat_", 20, wordByte, false},
	{"dop_v1_", 40, alnum, false}, {"shpat_", 32, alnum, false}, {"SG.", 20, wordByte, true},
	{"hvs.", 24, wordByte, false}, {"tskey-", 24, wordByte, false}, {"fo1_", 30, wordByte, false},
	{"AGE-SECRET-KEY-", 50, upper | digit, false},
	{"eyJ", 10, wordByte, true},
}

// shape finds a known token at the start of s, and returns the range of its
// secret part; end is zero if there is none. The prefix stays readable.
func shape(s string) (start, end int) {
	if s == "" {
		return 0, 0
	}
	for i := range shapes {
		sh := &shapes[i]
		if s[0] != sh.prefix[0] || !strings.HasPrefix(s, sh.prefix) {
			continue
		}
		start = len(sh.prefix)
		first := runEnd(s, start, sh.body)
		if body := s[start:first]; len(body) < sh.least || slug(body) {
			continue
		}
		end = first
		if sh.dotted {
			end = dottedEnd(s, first)
		}
		if sh.prefix == "eyJ" && end == first {
			continue // any JSON in base64 starts so; a JWT has more parts
		}
		return start, end
	}
	return botToken(s)
}

// slug reports whether s is hyphenated lower-case words, as in sk-hynix-results-2024.
func slug(s string) bool {
	if count(s, upper) > 0 || count(s, joiner) < 2 {
		return false
	}
	for i := 0; i < len(s); i++ {
		end := runEnd(s, i, alnum)
		if end-i >= 16 && mixed(s[i:end]) {
			return false
		}
		i = end
	}
	return count(s, lower) > 2*count(s, digit)
}

// dottedEnd passes over further parts of a token, but not an extension or a domain.
func dottedEnd(s string, end int) int {
	for end < len(s) && s[end] == '.' {
		next := runEnd(s, end+1, wordByte)
		if count(s[end:next], upper|digit) == 0 && next-end < 12 {
			break
		}
		end = next
	}
	return end
}

// botToken finds Telegram's ID:SECRET and Discord's three dotted parts.
func botToken(s string) (start, end int) {
	id := len(s) - len(strings.TrimPrefix(s, "bot"))
	if colon := runEnd(s, id, digit); colon-id >= 6 && strings.HasPrefix(s[colon:], ":") {
		end = runEnd(s, colon+1, wordByte)
		if end-colon > 30 && count(s[colon:end], upper) > 0 {
			return colon + 1, end
		}
	}
	if s[0] < 'M' || s[0] > 'O' {
		return 0, 0
	}
	dot := runEnd(s, 0, alnum)
	if dot < 23 || dot > 28 || len(s) < dot+35 || s[dot] != '.' || runEnd(s, dot+1, wordByte) != dot+7 || s[dot+7] != '.' {
		return 0, 0
	}
	end = runEnd(s, dot+8, wordByte)
	if end-dot < 35 {
		return 0, 0
	}
	return 0, end
}

// tokens masks a known token that starts the word at [start, end) or, where
// names do not matter, one of the word's first parts.
func (s *scanner) tokens(start, end int) {
	s.token(start)
	const mostParts = 8
	for parts := 0; (s.everywhere || start < s.urlEnd) && parts < mostParts; parts++ {
		start = runEnd(s.text, start, alnum) + 1
		if start >= end || start < s.shapeEnd {
			return
		}
		s.token(start)
	}
}

// token masks a known token in the word at i, unless it is a file's or a host's name.
func (s *scanner) token(i int) {
	word := i
	switch c := s.text[i]; {
	case s.at(i-1) == '\\' && (c == 'n' || c == 't' || c == 'r'), c == '-' && (s.at(i-1) == ':' || s.at(i-1) == '\n'):
		i++ // after an escape, as the default in ${NAME:-...}, or on a line that a patch removes
	case s.at(i-1) == '%' && is(c, digit) && is(s.at(i+1), upper|digit):
		i += 2
	}
	start, end := shape(s.text[i:])
	if end == 0 {
		return
	}
	start, end = i+start, i+end
	s.shapeEnd = end
	next := s.at(end)
	inPath := s.at(word-1) == '/' || next == '/' || word == i && s.at(word-1) == '\\'
	dottedName := next == '.' && is(s.at(end+1), lower)
	arrow := s.before(word)
	redirected := s.at(arrow) == '>' && s.at(arrow-1) != '=' && !strings.HasPrefix(s.text[end:], "</")
	if s.everywhere || word < s.urlEnd || !inPath && !dottedName && !redirected && s.at(word-1) != '$' {
		s.maskCertain(start, end)
	}
}
