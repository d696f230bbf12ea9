package redact

import (
	"slices"
	"strings"
)

// kind is what a name says about the value that follows it.
type kind int

const (
	plain kind = iota
	credential
	password
	authorization
	cookie
	bearer
)

// classify reads the end of a name, so DB_PASSWORD tells and password_file does not.
func classify(name string) kind {
	if len(name) < 4 {
		return plain
	}
	switch name[len(name)-1] | ' ' {
	case 'd':
		if hasSuffixFold(name, "password") || hasSuffixFold(name, "passwd") || hasSuffixFold(name, "_pwd") {
			return password
		}
	case 's':
		if hasSuffixFold(name, "_pass") || name == "--pass" || hasSuffixFold(name, "pass") && qualified(name[:len(name)-len("pass")], secretPasses) {
			return password
		}
	case 'e':
		if hasSuffixFold(name, "passphrase") {
			return password
		} else if strings.EqualFold(name, "cookie") || strings.EqualFold(name, "set-cookie") {
			return cookie
		}
	case 'n':
		if hasSuffixFold(name, "authorization") {
			return authorization
		} else if hasSuffixFold(name, "token") && !qualified(name[:len(name)-len("token")], harmlessTokens) {
			return credential
		}
	case 't':
		if hasSuffixFold(name, "secret") {
			return credential
		}
	case 'y':
		if hasSuffixFold(name, "key") && qualified(name[:len(name)-len("key")], secretKeys) {
			return credential
		}
	case 'r':
		if name == "Bearer" {
			return bearer
		}
	}
	return plain
}

var (
	secretKeys     = []string{"api", "secret", "access", "private", "account", "auth", "encryption", "signing", "master", "license", "guardian", "subscription"}
	secretPasses   = []string{"store", "key", "require", "db"}
	harmlessTokens = []string{"page", "next", "continuation", "progress", "cancellation", "eos", "bos", "pad", "unk", "sep", "cls", "mask"}
	placeholders   = []string{"true", "false", "null", "none", "nil", "undefined", "yes", "required", "string", "bearer", "token", "password",
		"uint32", "uint64", "base64", "sha256", "oauth2"}
)

func qualified(stem string, words []string) bool {
	stem = strings.TrimRight(stem, "_- ")
	return slices.ContainsFunc(words, func(w string) bool { return hasSuffixFold(stem, w) })
}

// mixed reports whether s has letters and digits, as few words and programs do.
func mixed(s string) bool { return count(s, letter) > 0 && count(s, digit) > 0 }

// random reports whether s reads as base64 rather than as a path.
func random(s string) bool {
	longest := 0
	for part := range strings.SplitSeq(s, "/") {
		longest = max(longest, len(part))
	}
	return longest >= 14 && count(s, upper)*6 >= len(s) && strings.Count(s, "/")*7 <= len(s) && !strings.Contains(s, ".")
}

// maskable reports whether a literal value could be a secret and is no option, path or host.
func maskable(v string) bool {
	switch {
	case len(v) < 3 || count(v, alnum) == 0 || strings.IndexByte(".~#%=", v[0]) >= 0:
		return false
	case v[0] == '-' || strings.Contains(v, "/"):
		return random(v)
	case slices.ContainsFunc(placeholders, func(p string) bool { return strings.EqualFold(p, v) }):
		return false
	}
	return !dottedName(v)
}

// dottedName reports whether v ends as a host, an address or a file's name does.
func dottedName(v string) bool {
	v, _, _ = strings.Cut(v, ":")
	dot := strings.LastIndexByte(v, '.')
	if dot < 0 || dot == len(v)-1 {
		return false
	}
	last := v[dot+1:]
	return count(v, letter) == 0 || len(last) <= 12 && (count(last, lower|joiner) == len(last) || count(last, upper) == len(last))
}

// value reads the literal at i, after any opening quote. It is empty unless maskable.
func (s *scanner) value(i int) (v string, start int, quoted bool) {
	// Quotes come escaped, doubled or tripled, and some languages put a letter before them.
	first := i
	if strings.IndexByte("bru@N", s.at(i)) >= 0 {
		first++
	}
	open := s.skip(first, `\"'`)
	quoted = open > first && s.at(open-1) != '\\'
	if quoted {
		i = open
	}
	s.valueEnd = literalEnd(s.text, i)
	v = s.text[i:s.valueEnd]
	if at := strings.LastIndexByte(v, '@'); at >= 0 && dottedName(v[at:]) {
		v = v[:at]
	}
	// A known token is masked by its shape, which keeps the prefix.
	if _, end := shape(v); end == len(v) || !maskable(v) || !quoted && strings.IndexByte("([", s.at(s.valueEnd)) >= 0 {
		v = ""
	}
	return v, i, quoted
}

func (s *scanner) maskValue(i int) {
	v, at, _ := s.value(i)
	s.mask(at, at+len(v))
}

// named masks the value that follows the telling name at [start, end).
func (s *scanner) named(k kind, start, end int) {
	name := s.text[start:end]
	if s.at(start-1) == '$' {
		// PHP and PowerShell assign to $name. A shell's own assignments have no blanks.
		if sign := s.skipBlanks(end); sign > end && strings.HasPrefix(s.text[sign:], "= ") && strings.IndexByte("\x00\n;{+-", s.at(s.before(start-1))) >= 0 {
			s.maskQuoted("$"+name, s.skipBlanks(sign+1), true)
		}
		return
	}
	if strings.HasSuffix(s.text[:start], "${") || (k == credential || k == password) && (s.inCode(name, end) || s.inElement(start, end)) {
		return
	}
	i := end
	for i < end+3 && strings.IndexByte(`\"']`, s.at(i)) >= 0 {
		i++
	}
	sign := s.skipBlanks(i)
	after := sign + 1
	if two := s.text[sign:min(sign+2, len(s.text))]; two == ":=" || two == "=>" && sign > i {
		after++
	}
	from := s.skipBlanks(after)
	switch c := s.at(sign); {
	case k == bearer:
		if v, at, _ := s.value(sign); sign > end && len(v) >= 12 && mixed(v) {
			s.mask(at, at+len(v))
		}
	case c != '=' && c != ':':
		if (strings.HasPrefix(name, "--") || name[0] == '-' && s.at(start-1) == ' ') && sign > end {
			s.flagValue(start, end, sign)
		} else if sign > i && k != cookie {
			s.setting(start, end, sign)
		}
	case c == '=' && sign == i && from > after:
		// To a shell, `PASSWORD= reboot` runs reboot.
	case k == authorization:
		s.credentials(from)
	case k == cookie:
		s.cookies(from)
	default:
		s.assignment(name, c == '=' && from == end+1, s.at(start-1), from)
	}
}

// assignment tells NAME=secret from code such as `token = other` and `f(token=token)`.
func (s *scanner) assignment(name string, tight bool, lead byte, from int) {
	v, at, quoted := s.value(from)
	next := s.at(s.valueEnd)
	var secret bool
	switch {
	case v == "":
	case quoted:
		secret = next != ' ' || classify(name) == password && mixed(v)
	case tight:
		setting := count(name, lower) == 0 || name[0] == '-' || lead == '?' || lead == '&'
		identifier := classify(v) != plain || strings.ContainsAny(v, "._") || next == ',' || next == ')'
		secret = setting || mixed(v) || !identifier
	case s.at(from-1) == ':' && !strings.Contains(name, "-"):
		// An image's tag or a remote path.
	default:
		header := strings.Contains(name, "-") && (next == '"' || next == '\'')
		secret = header || len(v) >= 6 && mixed(v) && (!strings.ContainsAny(v, "._") || len(v) >= 24) || len(v) >= 24 && random(v)
	}
	if secret && s.inert(name, v) {
		s.mask(at, at+len(v))
	}
}

// credentials masks what follows the scheme in an Authorization header.
func (s *scanner) credentials(i int) {
	for n := 0; n < 2 && strings.IndexByte(`\"'`, s.at(i)) >= 0; n++ {
		i++
	}
	end := runEnd(s.text, i, wordByte)
	scheme := s.at(end) == ' ' && slices.Contains([]string{"bearer", "basic", "token", "bot", "apikey", "api-key", "key", "negotiate", "ntlm", "oauth"},
		strings.ToLower(s.text[i:end]))
	if scheme {
		i = s.skipBlanks(end)
	}
	// `env Authorization=Bearer reboot` runs reboot, so a plain word counts only where it ends a quoted string.
	v, at, _ := s.value(i)
	closed := strings.IndexByte(`\"'`, s.at(s.valueEnd)) >= 0 || s.valueEnd == len(s.text)
	shellAssignment := strings.HasSuffix(strings.TrimRight(s.text[:end], "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"), "=")
	if len(v) >= 16 && mixed(v) || scheme && !shellAssignment && (closed || mixed(v)) {
		s.mask(at, at+len(v))
	}
}

// cookies masks the long values in a list of name=value pairs.
func (s *scanner) cookies(i int) {
	if s.at(i) == '"' || s.at(i) == '\'' {
		i++
	}
	for {
		sign := runEnd(s.text, i, wordByte)
		if sign == i || s.at(sign) != '=' {
			return
		}
		if v, at, _ := s.value(sign + 1); len(v) >= 8 && mixed(v) && s.inert(s.text[i:sign], v) {
			s.mask(at, at+len(v))
		}
		if s.at(s.valueEnd) != ';' {
			return
		}
		i = s.skipBlanks(s.valueEnd + 1)
	}
}
