package redact

import (
	"cmp"
	"slices"
	"strings"
)

// Classes of bytes.
const (
	lower = 1 << iota
	upper
	digit
	joiner // _ and -
	symbol // other punctuation that a shell takes literally inside a word
	base64Mark

	letter   = lower | upper
	alnum    = letter | digit
	wordByte = alnum | joiner
	literal  = wordByte | symbol
)

var classes = func() (table [256]uint8) {
	for class, members := range map[uint8]string{
		lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", digit: "0123456789",
		joiner: "_-", symbol: "!#%+./:=@^~", base64Mark: "+/=",
	} {
		for i := range len(members) {
			table[members[i]] |= class
		}
	}
	return table
}()

func is(c byte, class uint8) bool { return classes[c]&class != 0 }

func runEnd(s string, i int, class uint8) int {
	for i < len(s) && is(s[i], class) {
		i++
	}
	return i
}

func literalEnd(s string, i int) int { return runEnd(s, i, literal) }

func count(s string, class uint8) (n int) {
	for i := range len(s) {
		if is(s[i], class) {
			n++
		}
	}
	return n
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}

type span struct {
	start, end int
	certain    bool // its own form, or its place in a URL, marks it as a secret
}

// scanner collects the spans to mask in one text.
type scanner struct {
	text  string
	spans []span
	// everywhere finds known tokens in the names of hosts and files too.
	everywhere bool

	host     span // of the latest URL
	urlEnd   int
	labelEnd int // of the latest telling name
	// Values and tokens are judged once each, which keeps the scan linear.
	valueEnd, shapeEnd int
	reread             int            // bytes of commands that were split into words
	expansions         map[string]use // nil until an assignment needs it
}

func (s *scanner) mask(start, end int) {
	if start < end {
		s.spans = append(s.spans, span{start: start, end: end})
	}
}

func (s *scanner) maskCertain(start, end int) {
	if start < end {
		s.spans = append(s.spans, span{start, end, true})
	}
}

// secrets lists the spans to mask, in order, with none touching the next.
func (s *scanner) secrets() []span {
	s.words()
	s.privateKeys()
	slices.SortFunc(s.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := s.spans[:0]
	for _, next := range s.spans {
		if len(merged) == 0 || next.start > merged[len(merged)-1].end {
			merged = append(merged, next)
			continue
		}
		last := &merged[len(merged)-1]
		last.end, last.certain = max(last.end, next.end), last.certain || next.certain
	}
	return merged
}

// at returns zero outside the text.
func (s *scanner) at(i int) byte {
	if i < 0 || i >= len(s.text) {
		return 0
	}
	return s.text[i]
}

func (s *scanner) skipBlanks(i int) int { return s.skip(i, " \t") }

// skip passes over any of the bytes in set.
func (s *scanner) skip(i int, set string) int {
	for i < len(s.text) && strings.IndexByte(set, s.text[i]) >= 0 {
		i++
	}
	return i
}

// before returns the index of the last byte before i that is no blank or quote, or -1.
func (s *scanner) before(i int) int {
	return len(strings.TrimRight(s.text[:i], " \t\"'")) - 1
}

// words visits each run of letters, digits, _ and -.
func (s *scanner) words() {
	text := s.text
	for i := 0; i < len(text); i++ {
		if !is(text[i], wordByte) {
			continue
		}
		start := i
		i = runEnd(text, i, wordByte)
		inHost := start < s.host.end && i > s.host.start
		if !inHost && strings.HasPrefix(text[i:], "://") {
			s.url(text[start:i], i+len("://"))
			continue
		}
		if (!inHost || s.everywhere) && start >= s.shapeEnd && (i-start >= shortestShape || s.at(i) == '.' || s.at(i) == ':') {
			s.tokens(start, i)
		}
		if !inHost && start >= s.valueEnd {
			s.word(start, i)
		}
	}
}

// word masks a value that the word at [start, end) marks as secret.
func (s *scanner) word(start, end int) {
	word := s.text[start:end]
	k := classify(word)
	switch {
	case start < s.urlEnd && s.at(end) == '=' && strings.IndexByte("?&#", s.at(start-1)) >= 0:
		s.parameter(word, end+1)
	case k != plain:
		s.labelEnd = end
		s.named(k, start, end)
	case word[0] == '-' && s.at(start-1) == ' ':
		s.option(start, end)
	default:
		s.keyword(start, end)
	}
}

// parameter masks the value at from, in a URL's query. More names tell there than in code.
func (s *scanner) parameter(name string, from int) {
	name = strings.ToLower(name)
	telling := classify(name) != plain || name == "pwd" || strings.HasSuffix(strings.TrimSuffix(name, "s"), "credential")
	if !telling && !slices.Contains([]string{"key", "auth", "sig", "signature", "x-amz-signature", "x-goog-signature"}, name) {
		return
	}
	v, at, _ := s.value(from)
	if telling || len(v) >= 20 && mixed(v) && !slug(v) {
		s.maskCertain(at, at+len(v))
	}
}

// url masks the password in the authority that begins at start, and records where the host is.
func (s *scanner) url(scheme string, start int) {
	if strings.EqualFold(scheme, "file") {
		return
	}
	end := start
	for c := s.at(end); c != '/' && c != '#' && (is(c, literal) || c == '$' || c == '{' || c == '}' || c == '*'); c = s.at(end) {
		end++
	}
	s.host = span{start: start + strings.LastIndexByte(s.text[start:end], '@') + 1, end: end}
	if end > s.urlEnd {
		s.urlEnd = len(s.text)
		if n := strings.IndexAny(s.text[end:], " \t\r\n\"'`<>|;()"); n >= 0 {
			s.urlEnd = end + n
		}
	}
	s.webhook(s.text[s.host.start:end], end)
	if s.host.start == start {
		return
	}
	s.valueEnd = max(s.valueEnd, end)
	user, secret, _ := strings.Cut(s.text[start:s.host.start-1], ":")
	if runEnd(user, 0, alnum) == len(user) && len(user) >= 32 && mixed(user) {
		s.maskCertain(start, start+len(user))
	}
	secret = secret[:literalEnd(secret, 0)]
	// Parsers disagree about which @ ends the password, so a part that could be the host stays.
	if first, rest, ok := strings.Cut(secret, "@"); ok && strings.Contains(rest, ".") {
		secret = first
	}
	from := start + len(user) + 1
	if secret == user { // as in every manual's postgres:postgres
		s.mask(from, from+len(secret))
	} else {
		s.maskCertain(from, from+len(secret))
	}
}

// webhook masks the last part of a path that is itself a credential.
func (s *scanner) webhook(host string, pathStart int) {
	path := s.text[pathStart:]
	slack := host == "hooks.slack.com" && strings.HasPrefix(path, "/services/")
	discord := (host == "discord.com" || host == "discordapp.com") && strings.HasPrefix(path, "/api/webhooks/")
	if !slack && !discord {
		return
	}
	end := pathStart
	for s.at(end) == '/' {
		start := end + 1
		end = runEnd(s.text, start, wordByte)
		if end-start >= 24 {
			s.maskCertain(start, end)
		}
	}
}

// privateKeys masks the lines of key material after each BEGIN line. Any
// other line there stays, since anyone can type a BEGIN line around a command.
func (s *scanner) privateKeys() {
	for i := 0; ; {
		n := strings.Index(s.text[i:], "PRIVATE KEY")
		if n < 0 {
			return
		}
		i += n + len("PRIVATE KEY")
		rest := strings.TrimPrefix(s.text[i:], " BLOCK")
		if strings.HasPrefix(rest, "-----") && strings.Contains(s.text[max(0, i-40):i], "-----BEGIN ") {
			i = s.keyLines(len(s.text) - len(rest) + len("-----"))
		}
	}
}

func (s *scanner) keyLines(i int) int {
	for afterKey := false; i < len(s.text) && !strings.HasPrefix(s.text[i:], "-----END"); {
		c := s.text[i]
		if c == '\\' && (s.at(i+1) == 'n' || s.at(i+1) == 'r') {
			i += 2
			continue
		}
		if strings.IndexByte(" \t\r\n\"'\\,+", c) >= 0 || c == '-' && s.at(i-1) == '\n' { // a patch starts lines with + and -
			i++
			continue
		}
		end := runEnd(s.text, i, alnum|base64Mark)
		line := s.text[i:end]
		lastLine := afterKey && len(line) >= 8 && count(line, upper) > 1 && count(line, lower) > 1 &&
			strings.HasPrefix(strings.TrimLeft(strings.TrimPrefix(s.text[end:], `\n`), " \t\r\n+-"), "END ") &&
			(!strings.Contains(line, "/") || strings.HasSuffix(line, "="))
		afterKey = (random(line) || lastLine) && !continues(s.text[end:])
		if afterKey {
			s.maskCertain(i, end)
			i = end
			continue
		}
		for i++; i < len(s.text) && s.text[i] != '\n' && !strings.HasPrefix(s.text[i:], `\n`) && !strings.HasPrefix(s.text[i:], "-----END"); {
			i++
		}
	}
	return i
}

// continues reports whether rest goes on with the word before it, as a file's extension does.
func continues(rest string) bool {
	return rest != "" && is(rest[0], literal) && !strings.HasPrefix(rest, "-----END")
}
