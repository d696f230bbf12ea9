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
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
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

// Machine is the layout of the machine on which a call would run. It is for one goroutine.
type Machine struct {
	Workspace string // empty if the request's counts as none
	Cwd       string // empty if unknown
	Home      string // "~" if unknown
	Windows   bool
	Project   string   // the repository that the workspace belongs to; the workspace itself if none is known
	Others    []string // the project's directories beside the workspace
	foldCase  bool
	links     []link
	names     map[string][]string // what Names has worked out
}

// NewMachine reads a request's directories. Windows is for a call that only
// Windows would run, and is otherwise told from the directories.
func NewMachine(workspace, cwd, home string, windows bool) *Machine {
	m := &Machine{Home: "~", Windows: windows}
	if first := cmp.Or(workspace, cwd, home); first != "" {
		m.Windows = hasDrive(first) || strings.HasPrefix(first, `\\`)
	}
	home = m.Clean(home)
	if IsAbs(home) && !IsRoot(home) {
		m.Home = home
	} else if usual := homeOf(m.Clean(cmp.Or(workspace, cwd))); usual != "" {
		m.Home = usual
	}
	m.foldCase = m.Windows || strings.HasPrefix(m.Home, "/Users/")
	workspace = m.Clean(m.ExpandHome(workspace))
	m.Cwd = m.Join(workspace, m.ExpandHome(cwd))
	if !IsAbs(m.Cwd) {
		m.Cwd = ""
	}
	if IsAbs(workspace) && !m.Vital(workspace) && !m.Under(m.Home, workspace) {
		m.Workspace, m.Project = workspace, workspace
	}
	return m
}

// MayBeProject reports whether a clean path may count as one of a project's directories:
// it is no root, system directory or home, holds no home, and lies in no dot-folder of one.
func (m *Machine) MayBeProject(dir string) bool {
	rest, inHome := m.InHome(dir)
	return IsAbs(dir) && Known(dir) && !m.Vital(dir) && !m.Under(m.Home, dir) && (!inHome || rest[0] != '.')
}

// AddDir makes a directory part of the project, if it may be. It returns the clean path, or else nothing.
func (m *Machine) AddDir(dir string) string {
	dir = m.Clean(m.ExpandHome(dir))
	if !m.MayBeProject(dir) {
		return ""
	}
	m.Others = append(m.Others, dir)
	return dir
}

// ExpandHome replaces a leading ~ or ~name.
func (m *Machine) ExpandHome(p string) string {
	if !strings.HasPrefix(p, "~") {
		return p
	}
	end := strings.IndexAny(p, `/\`)
	if end < 0 {
		end = len(p)
	}
	switch user := p[1:end]; {
	case user == "" || user == Base(m.Home):
		return m.Home + p[end:]
	case user == "root":
		return "/root" + p[end:]
	case strings.ContainsAny(user, "$.~ "):
		return "./" + p
	default:
		return "/home/" + user + p[end:]
	}
}

// Abs resolves a clean path against the call's directory, if that is known.
func (m *Machine) Abs(p string) string {
	switch {
	case m.Cwd == "" || !IsRelative(p):
		return p
	case p == ".":
		return m.Cwd
	case Climbs(p) || IsRoot(m.Cwd):
		return m.Join(m.Cwd, p)
	}
	return m.Cwd + "/" + p
}

// Under reports whether p is dir or lies below it. Both are clean.
func (m *Machine) Under(p, dir string) bool {
	_, ok := m.Below(p, dir)
	return ok
}

// Below returns the part of p below dir, which is empty for dir itself.
// A name is the same in composed and decomposed Unicode.
func (m *Machine) Below(p, dir string) (string, bool) {
	rest, ok := m.below(p, dir)
	if ok || isASCII(dir) {
		return rest, ok
	}
	return m.below(norm.NFC.String(p), norm.NFC.String(dir))
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func (m *Machine) below(p, dir string) (string, bool) {
	if dir == "" || len(p) < len(dir) {
		return "", false
	}
	head, rest := p[:len(dir)], p[len(dir):]
	if head != dir && (!m.foldCase || !strings.EqualFold(head, dir)) {
		return "", false
	}
	if rest == "" || IsRoot(dir) {
		return rest, true
	}
	return strings.CutPrefix(rest, "/")
}

// InProject returns the part of a clean path below the workspace or another of the
// project's directories. With no workspace, a relative path that does not climb is inside.
func (m *Machine) InProject(p string) (string, bool) {
	if strings.Contains(p, "/../") && !Climbs(p) || strings.HasSuffix(p, "/..") && !Known(p) {
		return "", false
	}
	rest, ok := m.inWorkspace(p)
	for i := 0; !ok && i < len(m.Others); i++ {
		rest, ok = m.Below(m.Abs(p), m.Others[i])
	}
	return rest, ok
}

func (m *Machine) inWorkspace(p string) (string, bool) {
	if m.Workspace != "" && (m.Workspace != m.Cwd || !IsRelative(p) || Climbs(p)) {
		return m.Below(m.Abs(p), m.Workspace)
	}
	if p == "." {
		return "", true
	}
	return p, IsRelative(p) && !Climbs(p)
}

// IsHome reports whether an absolute path is anyone's home.
func (m *Machine) IsHome(p string) bool {
	rest, ok := m.InHome(p)
	return ok && rest == ""
}

// InHome returns the part of an absolute path below anyone's home.
func (m *Machine) InHome(p string) (string, bool) {
	if rest, ok := m.Below(p, m.Home); ok {
		return rest, true
	}
	return m.Below(p, homeOf(p))
}

var topLevel = []string{
	"bin", "boot", "dev", "etc", "home", "lib", "lib32", "lib64", "media", "mnt", "opt", "proc", "root", "run", "sbin",
	"srv", "sys", "tmp", "usr", "var", "applications", "library", "private", "system", "users", "volumes",
}

var topLevelOnDrive = []string{"users", "windows", "program files", "program files (x86)", "programdata", "recovery"}

// Vital reports whether an absolute path is a root, a home or a top-level system directory.
func (m *Machine) Vital(p string) bool {
	if IsRoot(p) || m.IsHome(p) {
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
func (m *Machine) InTemp(p string) (string, bool) {
	if rest, ok := m.InHome(p); ok {
		return m.Below(strings.ToLower(rest), "appdata/local/temp")
	}
	for _, dir := range []string{"/tmp", "/var/tmp", "/var/folders", "/dev/shm", "c:/temp", "c:/tmp"} {
		if rest, ok := m.Below(p, dir); ok {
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
