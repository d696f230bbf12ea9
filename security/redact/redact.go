// Package redact masks secrets in what people, logs and the guardian see.
//
// A person approves what is shown, so a mask hides only literal token
// characters. Where text could be either a secret or something that runs, a
// host or a path, it stays visible.
package redact

import (
	"cmp"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
)

// Mask stands in place of a secret.
const Mask = "[masked]"

// Text masks the secrets in s, in time linear in its length.
func Text(s string) string {
	sc := scanner{text: s}
	sc.words()
	sc.privateKeys()
	if len(sc.spans) == 0 {
		return s
	}
	slices.SortFunc(sc.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	out.Grow(len(s))
	copied := 0
	for i, sp := range sc.spans {
		if i == 0 || sp.start > copied {
			out.WriteString(s[copied:sp.start])
			out.WriteString(Mask)
		}
		copied = max(copied, sp.end)
	}
	out.WriteString(s[copied:])
	return out.String()
}

// Request returns a masked copy of r, and whether r held a secret. The tool's
// name and the session stay as they are: they are identifiers, and two masked
// sessions would share their grants.
func Request(r call.Request) (masked call.Request, held bool) {
	mask := func(key, value string) string {
		changed := member(key, value)
		held = held || changed != value
		return changed
	}
	r.Input = r.Input.Rewrite(mask)
	r.Reason = mask("", r.Reason)
	r.Workspace, r.Cwd, r.Home = mask("path", r.Workspace), mask("path", r.Cwd), mask("path", r.Home)
	return r, held
}

// member masks a JSON string, with the help of its member's name.
func member(key, value string) string {
	switch name := classify(key); {
	case name == authorization || name == cookie:
		return strings.TrimPrefix(Text(key+": "+value), key+": ")
	case name == password && passphrase(value):
		return Mask
	case name != plain && literalEnd(value, 0) == len(value) && maskable(value):
		if start, end := shape(value); end == len(value) {
			return value[:start] + Mask
		}
		return Mask
	case namesPath(key) && !strings.ContainsAny(value, ":?= "):
		return value
	}
	return Text(value)
}

func namesPath(key string) bool {
	return hasSuffixFold(key, "path") || hasSuffixFold(key, "file") || hasSuffixFold(key, "dir")
}

// passphrase reports whether s is several plain words, none an option or a path.
func passphrase(s string) bool {
	count := 0
	for word := range strings.SplitSeq(s, " ") {
		if word == "" || !is(word[0], alnum) || literalEnd(word, 0) != len(word) || strings.Contains(word, "/") {
			return false
		}
		count++
	}
	return count > 1
}
