// Package place gives the paths of an agent's machine one spelling and says
// where they lie. It works on text alone and never touches a disk.
//
// A clean path has forward slashes and starts with "/", a drive ("c:/"), "~"
// (a home that the request did not name), a marker, or none of these if it is
// relative. Wildcards always count as wildcards, since many programs expand
// the ones that a shell would not.
package place

import (
	"cmp"
	"slices"
	"strings"
)

// Markers stand for text that only running the command would tell.
const (
	Unknown = "\x00"
	Hidden  = "\x01" // decoded, downloaded or otherwise disguised

	// Secret is unknown text that holds a secret, such as the value of $API_TOKEN.
	Secret = Unknown + Unknown + Unknown
)

// Known reports whether s holds no marker.
func Known(s string) bool { return !strings.Contains(s, Unknown) && !strings.Contains(s, Hidden) }

// Site is the machine on which a call would run.
type Site struct {
	Workspace string // empty if the request's counts as none
	Cwd       string // empty if unknown
	Home      string // "~" if unknown
	Windows   bool
	foldCase  bool
}

// NewSite reads a request's directories. Windows is for a call that only
// Windows would run, and is otherwise told from the directories.
func NewSite(workspace, cwd, home string, windows bool) *Site {
	s := &Site{Home: "~", Windows: windows}
	if first := cmp.Or(workspace, cwd, home); first != "" {
		s.Windows = hasDrive(first) || strings.HasPrefix(first, `\\`)
	}
	if home = s.Clean(home); IsAbs(home) && !IsRoot(home) {
		s.Home = home
	} else if home = homeOf(s.Clean(cmp.Or(workspace, cwd))); home != "" {
		s.Home = home
	}
	s.foldCase = s.Windows || strings.HasPrefix(s.Home, "/Users/")
	workspace = s.Clean(s.ExpandHome(workspace))
	if s.Cwd = s.Join(workspace, s.ExpandHome(cwd)); !IsAbs(s.Cwd) {
		s.Cwd = ""
	}
	if IsAbs(workspace) && !s.Vital(workspace) && !s.Under(s.Home, workspace) {
		s.Workspace = workspace
	}
	return s
}

// ExpandHome replaces a leading ~ or ~name.
func (s *Site) ExpandHome(p string) string {
	if !strings.HasPrefix(p, "~") {
		return p
	}
	end := strings.IndexAny(p, `/\`)
	if end < 0 {
		end = len(p)
	}
	switch user := p[1:end]; {
	case user == "" || user == Base(s.Home):
		return s.Home + p[end:]
	case user == "root":
		return "/root" + p[end:]
	case strings.ContainsAny(user, "$.~ "):
		return "./" + p
	default:
		return "/home/" + user + p[end:]
	}
}

// Abs resolves a clean path against the call's directory, if that is known.
func (s *Site) Abs(p string) string {
	switch {
	case s.Cwd == "" || !IsRelative(p):
		return p
	case p == ".":
		return s.Cwd
	case Climbs(p) || IsRoot(s.Cwd):
		return s.Join(s.Cwd, p)
	}
	return s.Cwd + "/" + p
}

// Under reports whether p is dir or lies below it. Both are clean.
func (s *Site) Under(p, dir string) bool {
	_, ok := s.Below(p, dir)
	return ok
}

// Below returns the part of p below dir, which is empty for dir itself.
func (s *Site) Below(p, dir string) (string, bool) {
	if dir == "" || len(p) < len(dir) {
		return "", false
	}
	head, rest := p[:len(dir)], p[len(dir):]
	if head != dir && (!s.foldCase || !strings.EqualFold(head, dir)) {
		return "", false
	}
	if rest == "" || IsRoot(dir) {
		return rest, true
	}
	return strings.CutPrefix(rest, "/")
}

// InWorkspace returns the part of a clean path below the workspace. With no
// workspace, only a relative path that does not climb is inside.
func (s *Site) InWorkspace(p string) (string, bool) {
	if strings.Contains(p, "/../") && !Climbs(p) || strings.HasSuffix(p, "/..") && !Known(p) {
		return "", false
	}
	if s.Workspace != "" && (s.Workspace != s.Cwd || !IsRelative(p) || Climbs(p)) {
		return s.Below(s.Abs(p), s.Workspace)
	}
	if p == "." {
		return "", true
	}
	return p, IsRelative(p) && !Climbs(p)
}

// IsHome reports whether an absolute path is anyone's home.
func (s *Site) IsHome(p string) bool {
	rest, ok := s.InHome(p)
	return ok && rest == ""
}

// InHome returns the part of an absolute path below anyone's home.
func (s *Site) InHome(p string) (string, bool) {
	if rest, ok := s.Below(p, s.Home); ok {
		return rest, true
	}
	return s.Below(p, homeOf(p))
}

var topLevel = []string{
	"bin", "boot", "dev", "etc", "home", "lib", "lib32", "lib64", "media", "mnt", "opt", "proc", "root", "run", "sbin",
	"srv", "sys", "tmp", "usr", "var", "applications", "library", "private", "system", "users", "volumes",
}

var topLevelOnDrive = []string{"users", "windows", "program files", "program files (x86)", "programdata", "recovery"}

// Vital reports whether an absolute path is a root, a home or a top-level system directory.
func (s *Site) Vital(p string) bool {
	if IsRoot(p) || s.IsHome(p) {
		return true
	}
	names, rest := topLevel, strings.TrimPrefix(p, "/")
	if hasDrive(p) {
		names, rest = topLevelOnDrive, p[3:]
	}
	if !IsAbs(p) || strings.Contains(rest, "/") {
		return false
	}
	rest = strings.ToLower(rest)
	return slices.Contains(names, rest) || Wild(rest) && slices.ContainsFunc(names, func(name string) bool { return Match(rest, name) })
}

// InTemp returns the part of an absolute path below a temporary directory.
func (s *Site) InTemp(p string) (string, bool) {
	if rest, ok := s.InHome(p); ok {
		return s.Below(strings.ToLower(rest), "appdata/local/temp")
	}
	for _, dir := range []string{"/tmp", "/var/tmp", "/var/folders", "/dev/shm", "c:/temp", "c:/tmp"} {
		if rest, ok := s.Below(p, dir); ok {
			return rest, !strings.Contains(rest, "../")
		}
	}
	return "", false
}

// homeOf finds the home that holds p by its usual place.
func homeOf(p string) string {
	start := 0
	if hasDrive(p) {
		start = 2
	}
	for _, parent := range []string{"/home/", "/users/", "/var/home/"} {
		if end := start + len(parent); len(p) > end && strings.EqualFold(p[start:end], parent) {
			name, _, _ := strings.Cut(p[end:], "/")
			return p[:end+len(name)]
		}
	}
	if p == "/root" || strings.HasPrefix(p, "/root/") {
		return "/root"
	}
	return ""
}
