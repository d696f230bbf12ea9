package settings

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/roles"
)

type (
	hidden = secret.Value
	prefix = netip.Prefix
)

func choice(choices ...string) func(string) (string, error) {
	return func(s string) (string, error) { return call.OneOf(s, choices...) }
}

func list[T comparable](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(s string) ([]T, error) {
		var items []T
		for field := range strings.FieldsFuncSeq(s, func(c rune) bool { return c == ',' || c == '\n' }) {
			if field = strings.TrimSpace(field); field == "" {
				continue
			}
			item, err := parse(field)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
		return items, nil
	}
}

func count(most int) func(string) (int, error) {
	return func(s string) (int, error) {
		n, err := strconv.Atoi(s)
		if err != nil || n < 1 || n > most {
			return 0, fmt.Errorf("%q is not a whole number from 1 to %d", s, most)
		}
		return n, nil
	}
}

// ParseBool reads a yes or a no.
func ParseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "y", "on", "1":
		return true, nil
	case "false", "no", "n", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", s)
}

// ParseDuration reads "90s", "5m", "1h 30m" or "30d". A bare number is refused: its unit would be a guess.
func ParseDuration(s string) (time.Duration, error) {
	text, scale := strings.ToLower(strings.Join(strings.Fields(s), "")), time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok && strings.Trim(days, "0123456789.") == "" {
		text, scale = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 || d*scale/scale != d {
		return 0, fmt.Errorf("%.40q is not a length of time with a unit, such as 90s, 5m, 2h or 30d", s)
	}
	return d * scale, nil
}

func span(least, most time.Duration) func(string) (time.Duration, error) {
	return func(s string) (time.Duration, error) {
		d, err := ParseDuration(s)
		if err == nil && (d < least || d > most) {
			err = fmt.Errorf("%q is not between %s and %s", s, least, most)
		}
		return d, err
	}
}

// Languages are those that prompts and replies come in.
var Languages = []string{"en", "ru", "zh", "ja"}

// ParseLanguage reads a prompt language, also in forms such as "ja-JP" and "en_US.UTF-8".
func ParseLanguage(s string) (string, error) {
	base, _, _ := strings.Cut(strings.ReplaceAll(s, "_", "-"), "-")
	return call.OneOf(base, Languages...)
}

func address(s string) (string, error) {
	_, port, err := net.SplitHostPort(s)
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
		return "", fmt.Errorf("%q is not HOST:PORT", s)
	}
	return s, nil
}

func network(s string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(s); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	p, err := netip.ParsePrefix(s)
	if err != nil {
		return p, fmt.Errorf("%q is neither an IP address nor a network", s)
	}
	return p, nil
}

// WebURL checks an http or https URL and drops its closing slash. Its error
// does not repeat the value, which may be a token pasted in the wrong place.
func WebURL(s string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(s))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.User != nil {
		return "", errors.New("not an http:// or https:// URL without a query or password")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

func origin(s string) (string, error) {
	u, err := WebURL(s)
	if err == nil && strings.Count(u, "/") > 2 {
		err = errors.New("the URL must have no path")
	}
	return strings.ToLower(u), err
}

func secretURL(schemes ...string) func(string) (hidden, error) {
	return func(s string) (hidden, error) {
		if u, err := url.Parse(s); err != nil || !slices.Contains(schemes, u.Scheme) {
			return hidden{}, fmt.Errorf("not a %s:// URL (special characters in a password need %%-escapes)", schemes[0])
		}
		return secret.New(s), nil
	}
}

func token(s string) (hidden, error) {
	if strings.ContainsFunc(s, func(c rune) bool { return c <= ' ' || c >= unicode.MaxASCII }) {
		return hidden{}, errors.New("the value holds a space, a line break or a character outside ASCII")
	}
	return secret.New(s), nil
}

func roleMap(s string) (map[string]roles.Role, error) {
	pairs, _ := list(func(s string) (string, error) { return s, nil })(s)
	mapped := map[string]roles.Role{}
	for _, pair := range pairs {
		id, name, _ := strings.Cut(strings.Replace(pair, ":", "=", 1), "=")
		id = strings.TrimSpace(id)
		role, err := call.OneOf(name, roles.Admin, roles.Member)
		if _, bad := strconv.ParseUint(id, 10, 64); err != nil || bad != nil {
			return nil, fmt.Errorf("%q is not ROLE_ID=admin or ROLE_ID=member", pair)
		}
		mapped[id] = role
	}
	return mapped, nil
}

func webhook(s string) (Webhook, error) {
	u, err := url.Parse(s)
	if err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "https" && u.Scheme != "http" {
		return "", errors.New("not an https:// URL without a password")
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "http" && !ip.IsLoopback() && !strings.EqualFold(u.Hostname(), "localhost") {
		return "", errors.New("plain http:// is for this machine only (localhost); use https://")
	}
	return Webhook(u.String()), nil
}
