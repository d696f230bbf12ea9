package place

import (
	"net/url"
	"slices"
	"strings"
)

func hasDrive(p string) bool {
	return len(p) >= 2 && p[1] == ':' && 'a' <= p[0]|0x20 && p[0]|0x20 <= 'z' && (len(p) == 2 || p[2] == '/' || p[2] == '\\')
}

// IsAbs reports whether a clean path starts at a root or a home.
func IsAbs(p string) bool {
	return strings.HasPrefix(p, "/") || hasDrive(p) || p == "~" || strings.HasPrefix(p, "~/")
}

// IsRelative reports whether a clean path surely starts at the current directory.
func IsRelative(p string) bool { return !IsAbs(p) && (p == "" || Known(p[:1])) }

// IsRoot reports whether a clean path is / or a drive.
func IsRoot(p string) bool { return p == "/" || len(p) == 3 && hasDrive(p) }

// Climbs reports whether a clean relative path leaves its directory.
func Climbs(p string) bool { return p == ".." || strings.HasPrefix(p, "../") }

// Base is a path's last name.
func Base(p string) string {
	p = strings.TrimRight(p, `/\`)
	return p[strings.LastIndexAny(p, `/\`)+1:]
}

// IsTemplate knows .env.example and its kin, which hold names and no values.
func IsTemplate(name string) bool {
	name = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".bak"), ".orig")
	name = strings.TrimSuffix(strings.TrimSuffix(name, ".json"), ".env")
	return strings.HasSuffix(name, ".d.ts") || slices.Contains(templateWords, name[strings.LastIndexAny(name, "._-")+1:])
}

// templateWords end the name of a template.
var templateWords = []string{"example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"}

// Join resolves p, as written, against a clean directory.
func (m *Machine) Join(dir, p string) string {
	p = m.Clean(p)
	if dir == "." || dir == "" || !IsRelative(p) {
		return p
	}
	return m.Clean(strings.TrimSuffix(dir, "/") + "/" + p)
}

// Clean gives a path its one spelling. A relative path stays relative.
func (m *Machine) Clean(p string) string {
	if p == "" || p == "." {
		return "."
	}
	windows := m.Windows || hasDrive(p) || strings.HasPrefix(p, `\\`)
	if windows {
		p = m.unwrapWindows(strings.ReplaceAll(p, `\`, "/"))
	} else if tidy(p) {
		return m.unalias(p)
	}
	root := ""
	switch {
	case hasDrive(p):
		root, p = strings.ToLower(p[:1])+":/", p[2:]
	case strings.HasPrefix(p, "/"):
		root = "/"
	case p == "~" || strings.HasPrefix(p, "~/"):
		root, p = "~/", p[1:]
	}
	names := make([]string, 0, 16)
	for name := range strings.SplitSeq(p, "/") {
		if windows {
			name = windowsName(name)
		}
		last := len(names) - 1
		switch {
		case name == "" || name == ".":
		case !isParent(name):
			names = append(names, name)
		case last >= 0 && names[last] != ".." && Known(names[last]):
			names = names[:last]
		case last < 0 && root == "~/":
			root, names = "/", append(names, "home")
		case last >= 0 || root == "":
			names = append(names, "..")
		}
	}
	p = root + strings.Join(names, "/")
	switch {
	case p == "":
		return "."
	case p == "~/":
		return "~"
	case root == "" && IsAbs(p):
		return "./" + p
	}
	return m.unalias(p)
}

// tidy is the fast path: most paths need no cleaning.
func tidy(p string) bool {
	return p != "" && p[0] != '.' && p[len(p)-1] != '/' && !strings.Contains(p, "/.") && !strings.Contains(p, "//")
}

// isParent also knows the wildcards that older shells expand to "..".
func isParent(name string) bool {
	return name == ".." || name[0] == '.' && !strings.Contains(name, "*") && Known(name) && Match(name, "..")
}

// unwrapWindows removes the device and loopback prefixes under which a drive can be reached.
func (m *Machine) unwrapWindows(p string) string {
	for _, prefix := range []string{"//?/", "//./", "/??/"} {
		rest, ok := strings.CutPrefix(p, prefix)
		switch {
		case !ok:
		case hasDrive(rest):
			return rest
		case len(rest) > 4 && strings.EqualFold(rest[:4], "unc/"):
			p = "//" + rest[4:]
		default:
			return "/dev/" + rest
		}
	}
	if share, ok := strings.CutPrefix(p, "//"); ok {
		_, rest, _ := strings.Cut(share, "/")
		if len(rest) >= 2 && rest[1] == '$' {
			return rest[:1] + ":" + rest[2:]
		}
		if name, below, _ := strings.Cut(rest, "/"); strings.EqualFold(name, "admin$") {
			return "c:/Windows/" + below
		}
	}
	if len(p) > 2 && hasDrive(p[:2]) && !hasDrive(p) {
		// "C:name" starts at that drive's current directory.
		if strings.EqualFold(p[:2], m.Cwd[:min(2, len(m.Cwd))]) {
			return p[2:]
		}
		return p[:2] + "/" + p[2:]
	}
	return p
}

// windowsName drops what Windows ignores: a stream's name, and closing dots and spaces.
func windowsName(name string) string {
	name, _, _ = strings.Cut(name, ":")
	if trimmed := strings.TrimRight(name, ". "); trimmed != "" {
		return trimmed
	}
	return strings.TrimRight(name, " ")
}

// unalias maps the second names that macOS, WSL and Git Bash give to directories.
func (m *Machine) unalias(p string) string {
	if p[0] != '/' {
		return p
	}
	if rest, ok := cutFold(p, "/system/volumes/data/"); ok {
		p = "/" + rest
	}
	if rest, ok := cutFold(p, "/private/"); ok {
		if top, _, _ := strings.Cut(strings.ToLower(rest), "/"); top == "etc" || top == "tmp" || top == "var" {
			return "/" + rest
		}
	}
	for _, mount := range []string{"/mnt/", "/cygdrive/", "/"} {
		rest, ok := strings.CutPrefix(p, mount)
		if !ok || rest == "" || len(rest) > 1 && rest[1] != '/' || !hasDrive(rest[:1]+":") {
			continue
		}
		if mount != "/" || m.Windows || rest[0]|0x20 == 'c' {
			return strings.ToLower(rest[:1]) + ":/" + rest[min(2, len(rest)):]
		}
	}
	return p
}

func cutFold(s, prefix string) (string, bool) {
	if len(s) < len(prefix) || !strings.EqualFold(s[:len(prefix)], prefix) {
		return s, false
	}
	return s[len(prefix):], true
}

// FromURL returns the path that a file: URL names.
func FromURL(s string) (string, bool) {
	s, _ = cutFold(strings.TrimSpace(s), "view-source:")
	p, ok := cutFold(s, "file:")
	if !ok {
		return "", false
	}
	// URL parsers drop tabs and line breaks, and read a backslash as a slash.
	p = strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/").Replace(p)
	if end := strings.IndexAny(p, "?#"); end >= 0 {
		p = p[:end]
	}
	if rest, ok := strings.CutPrefix(p, "//"); ok {
		host, _, _ := strings.Cut(rest, "/")
		p = rest
		if host == "127.0.0.1" || strings.EqualFold(host, "localhost") {
			p = rest[len(host):]
		} else if host != "" && host[0] != '.' && host != "~" && !hasDrive(host) && Known(host) {
			p = "/" + rest
		}
	}
	if decoded, err := url.PathUnescape(p); err == nil {
		p = decoded
	}
	if rest := strings.TrimLeft(p, "/"); hasDrive(rest) {
		return rest, true
	}
	return p, true
}

// Show writes a path or a word for people, with a mark for what is unknown.
func Show(s string) string {
	if Known(s) {
		return s
	}
	return strings.NewReplacer(Secret, "$…", Unknown+Unknown, "$…", Unknown, "$…", Hidden, "$…").Replace(s)
}
