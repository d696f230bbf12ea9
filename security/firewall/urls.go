package firewall

import (
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/elfbot/elfbot/security/firewall/place"
)

var secretInURL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		// A password before the host.
		`^(?i:https?|ftps?|wss?)://[^/@:?#\s]*:[^/@?#\s]+@`,
		// A parameter that is named as a secret and holds something.
		`(?i)[?&#;]([a-z_-]*(secret|passw(or)?d|api[_-]?key|private[_-]?key|access[_-]?key|credentials?)[a-z_]*|pwd|` +
			`((access|auth|api|id|refresh|private|bearer|session|github|bot)[_-]?)?token)=([^&#]{6,}|[^&#]*\x00)`,
		`(?i)[?&#;](key|auth|sig|signature|x-amz-signature)=[\w%+/=.-]{20,}`,
		// The shapes of well-known tokens.
		`\b(gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|sk-(ant-|proj-)[\w-]{16,}|sk-[A-Za-z0-9]{20,}|[sr]k_live_\w{10,}|` +
			`xox[abprs]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|npm_[A-Za-z0-9]{30,}|hf_[A-Za-z0-9]{30,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.)`,
		`\x00{3}|bot\d{6,}:[\w-]{30,}|BEGIN[ +][A-Z +]*PRIVATE[ +]KEY`,
	}, "|"))
})

// carriesSecret reports whether fetching the URL would hand a secret to another machine.
func carriesSecret(raw string) bool {
	if host := Host(raw); host == "localhost" || host == "127.0.0.1" || host == "::1" {
		return false
	}
	decoded, err := url.PathUnescape(raw)
	return secretInURL().MatchString(raw) || err == nil && decoded != raw && secretInURL().MatchString(decoded)
}

// Host is a URL's host in lower case, as a browser would find it; empty if it cannot be told.
func Host(raw string) string {
	raw = strings.TrimSpace(raw)
	if scheme, rest, ok := strings.Cut(raw, ":"); ok && (strings.HasPrefix(rest, "//") || strings.HasPrefix(strings.ToLower(scheme), "http")) {
		raw = rest
	}
	raw = strings.TrimLeft(raw, `/\`)
	if end := strings.IndexAny(raw, "/?#"); end >= 0 {
		raw = raw[:end]
	}
	// Parsers disagree about backslashes, escapes and characters outside ASCII.
	u, err := url.Parse("//" + raw)
	if err != nil || !place.Known(raw) || strings.ContainsFunc(u.Host, func(c rune) bool { return c > '~' }) {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}
