package settings

import (
	"errors"
	"fmt"
	"math"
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

// durationUnits are in lower case.
var durationUnits = map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "min": time.Minute, "h": time.Hour, "d": day}

const day = 24 * time.Hour

// ParseDuration reads "90s", "5m", "1h 30m" or "30d". It refuses what would be a guess: a number
// without a unit, and a capital M, which may be months unless hours come before it or seconds after.
func ParseDuration(s string) (time.Duration, error) {
	const digits = "0123456789."
	bad := fmt.Errorf("%.40q is not a length of time with a unit, such as 90s, 5m, 2h or 30d", s)
	var total time.Duration
	var units []string
	for text := strings.TrimSpace(s); text != ""; {
		rest := strings.TrimLeft(text, digits)
		count, err := strconv.ParseFloat(text[:len(text)-len(rest)], 64)
		end := strings.IndexAny(rest+"0", digits)
		unit := strings.TrimSpace(rest[:end])
		size, known := durationUnits[strings.ToLower(unit)]
		length := math.Round(count * float64(size))
		if err != nil || !known || length >= float64(math.MaxInt64-total) {
			return 0, bad
		}
		total, units, text = total+time.Duration(length), append(units, unit), rest[end:]
	}
	if i := slices.Index(units, "M"); i >= 0 && (i == 0 || !strings.EqualFold(units[i-1], "h")) && !strings.EqualFold(units[min(i+1, len(units)-1)], "s") {
		return 0, fmt.Errorf("the M in %.40q could mean minutes or months; write minutes as 5m, and a month as 30d", s)
	}
	if total <= 0 {
		return 0, bad
	}
	return total, nil
}

func span(least, most time.Duration) func(string) (time.Duration, error) {
	return func(s string) (time.Duration, error) {
		d, err := ParseDuration(s)
		if err == nil && (d < least || d > most) {
			err = fmt.Errorf("%q is not between %s and %s (m is minutes, and d is days)", s, spellSpan(least), spellSpan(most))
		}
		return d, err
	}
}

func spellSpan(d time.Duration) string {
	if d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return Seconds(d.Seconds()).String()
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
