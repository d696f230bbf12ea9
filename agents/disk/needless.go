package disk

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/redact"
)

// This file finds the flagged reads that need no person, since there is nothing there to protect.

// onlyRead lists some of a call's accesses, or none if it could change a file before it reads it.
func (l *look) onlyRead() []effect.Access {
	const most = 64
	if slices.ContainsFunc(l.Commands, func(c effect.Command) bool { return !c.FilesOnly }) || l.Background ||
		slices.ContainsFunc(l.Accesses, func(a effect.Access) bool { return a.Op.Changes() }) {
		return nil
	}
	return l.Accesses[:min(len(l.Accesses), most)]
}

// findMissing lists the paths outside the project that do not exist.
func (l *look) findMissing() {
	for _, a := range l.onlyRead() {
		file := l.Machine.Abs(a.Path)
		if _, inside := l.Machine.InProject(a.Path); inside || place.Wild(file) || !place.IsAbs(file) {
			continue
		}
		// Agents' tools try other spellings of a name that they do not find, such as a screenshot's with another kind of space.
		plain := !strings.ContainsFunc(file, func(c rune) bool { return c <= ' ' || c > '~' || c == '\'' })
		if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) && (plain || !files.Exists(parent(file))) && !strings.Contains(a.Written, "..") {
			l.disk.Missing = append(l.disk.Missing, file)
		}
	}
}

var (
	// npmCredential matches what may be a credential in an .npmrc: a setting that is named for one, or an address with a user, a query or a long word in its path.
	npmCredential = regexp.MustCompile(`(?i)auth|pass|token|key|otp|secret|://\S*(?:[@?]|/[\w=+.-]{16,})`)
	// npmVariable matches a setting whose whole value comes from the environment.
	npmVariable = regexp.MustCompile(`(?m)^[\w./:@-]+\s*=\s*\$\{\w+\??\}\s*$`)
)

// findPlain lists the project's .npmrc files that hold no credential.
func (l *look) findPlain() {
	const largest = 64 << 10
	for _, a := range l.onlyRead() {
		file := l.Machine.Abs(a.Path)
		_, inside := l.Machine.InProject(a.Path)
		if info, err := os.Lstat(file); !inside || path.Base(file) != ".npmrc" || place.Wild(file) || strings.Contains(a.Written, "..") ||
			err != nil || !info.Mode().IsRegular() || info.Size() > largest {
			continue
		}
		data, err := os.ReadFile(file)
		text := npmVariable.ReplaceAllString(string(data), "")
		if err == nil && !strings.Contains(text, "\x00") && !npmCredential.MatchString(text) && redact.Text(text) == text {
			l.disk.Plain = append(l.disk.Plain, file)
		}
	}
}
