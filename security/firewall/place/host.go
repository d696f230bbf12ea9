package place

import (
	"net/netip"
	"net/url"
	"strings"
)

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
	if err != nil || !Known(raw) || strings.ContainsFunc(u.Host, func(c rune) bool { return c > '~' }) {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}

// IsLocalHost reports whether a host's name or address means the agent's own machine.
func IsLocalHost(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}
