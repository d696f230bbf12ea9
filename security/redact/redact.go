// Package redact masks secrets in what people, logs and the guardian see.
//
// A person approves what is shown, so a mask hides only literal token
// characters. Where text could be either a secret or something that runs, a
// host or a path, it stays visible.
package redact

import (
	"slices"
	"strconv"
	"strings"
)

// Mask stands in place of a secret.
const Mask = "[masked]"

// Text masks the secrets in s, in time linear in its length.
func Text(s string) string {
	sc := scanner{text: s}
	return replace(s, sc.secrets(), func(string) string { return Mask })
}

func replace(s string, secrets []span, mask func(secret string) string) string {
	if len(secrets) == 0 {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	copied := 0
	for _, sp := range secrets {
		out.WriteString(s[copied:sp.start])
		out.WriteString(mask(s[sp.start:sp.end]))
		copied = sp.end
	}
	out.WriteString(s[copied:])
	return out.String()
}

// Leaks reports whether text that a tool sends out, such as a URL or a search,
// holds a secret. It finds what Text masks, also when it is percent-encoded or
// in a host's name, and passes over the stand-ins that manuals use.
func Leaks(text string) bool {
	const mostEncodings = 3
	for range mostEncodings {
		if leaks(text) {
			return true
		}
		decoded := percentDecode(text)
		if decoded == text {
			break
		}
		text = decoded
	}
	// A query writes a space as a plus.
	return leaks(strings.ReplaceAll(text, "+", " "))
}

func leaks(text string) bool {
	sc := scanner{text: text, everywhere: true}
	return slices.ContainsFunc(sc.secrets(), func(sp span) bool {
		v := text[sp.start:sp.end]
		// What a name marks may be a search such as "POSTGRES_PASSWORD=postgres is ignored".
		return !standIn(v) && (sp.certain && len(v) >= 6 || len(v) >= 8 && mixed(v) && !strings.Contains(v, "+"))
	})
}

// standIn reports whether v is what a manual writes in place of a secret.
func standIn(v string) bool {
	folded := strings.ToLower(v)
	return slices.Contains([]string{"password", "passwd", "secret", "mypassword", "mysecretpassword", "changeme", "example"}, v) ||
		strings.Trim(folded, "x-_.") == "" ||
		count(v, digit) == 0 && (strings.HasPrefix(folded, "your") || count(v, joiner) > 0 && classify(v) != plain)
}

// percentDecode keeps a bad escape as it is. net/url would refuse the whole text.
func percentDecode(s string) string {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '%' && i+2 < len(s) && is(s[i+1], alnum) {
			if n, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c = byte(n)
				i += 2
			}
		}
		out = append(out, c)
	}
	return string(out)
}
