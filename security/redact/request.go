package redact

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/elfbot/elfbot/call"
)

// Request returns a masked copy of r, and whether r held a secret. The tool's
// name and the session stay as they are: they are identifiers, and two masked
// sessions would share their grants.
//
// Where an edit holds different secrets, each has a number after its mask, so
// that a changed secret shows as a change. The numbers only count them.
func Request(r call.Request) (masked call.Request, held bool) {
	m := &masker{}
	input := m.input(r.Input)
	if m.held && (m.compares || call.LookupTool(r.Tool).Patch) {
		if numbered := m.numbered(r.Input); m.last > 1 || m.taken != nil {
			input = numbered
		}
	}
	r.Input = input
	r.Reason, r.Title = m.text(r.Reason), m.text(r.Title)
	// A secret in the user's instruction is no part of the call, so it does not count as held.
	r.Confinement.Rival, r.Confinement.Futile = Text(r.Confinement.Rival), Text(r.Confinement.Futile)
	r.Origin = call.Origin{Program: Text(r.Origin.Program), Branch: Text(r.Origin.Branch), Task: Text(r.Origin.Task)}
	r.Workspace, r.Cwd, r.Home = m.member("path", r.Workspace), m.member("path", r.Cwd), m.member("path", r.Home)
	r.Links = maskMap(r.Links, m.found, func(_, to string) string { return m.found(to) })
	if r.Disk != nil {
		disk := *r.Disk
		disk.Project = m.found(disk.Project)
		for _, paths := range []*[]string{&disk.Dirs, &disk.Lists, &disk.Reads, &disk.Writes, &disk.Deletes, &disk.Loses, &disk.Runs, &disk.Missing, &disk.Plain} {
			*paths = slices.Clone(*paths)
			for i, path := range *paths {
				(*paths)[i] = m.found(path)
			}
		}
		disk.Links = maskMap(disk.Links, m.found, func(_, to string) string { return m.found(to) })
		r.Disk = &disk
	}
	return r, m.held
}

// masker masks one request.
type masker struct {
	held     bool
	program  string // what would run the input's arrays of arguments
	compares bool   // the input has an old text beside a new one

	numbers map[string]int // by secret; nil while masks have no numbers
	taken   map[int]bool   // numbers that the input itself has after a mask; nil if it has no mask
	last    int
}

// mostNumbers bounds the memory that numbers take. Further secrets all count as different.
const mostNumbers = 10_000

func (m *masker) mask(secret string) string {
	m.held = true
	if m.numbers == nil {
		return Mask
	}
	n, known := m.numbers[secret]
	if !known {
		m.last++
		for m.taken[m.last] {
			m.last++
		}
		n = m.last
	}
	if !known && len(m.numbers) < mostNumbers {
		m.numbers[secret] = n
	}
	return Mask + "#" + strconv.Itoa(n)
}

// numbered masks with numbers, the old text's first. A mask that the agent typed must not pass for the secret that it overwrites.
func (m *masker) numbered(in call.Input) call.Input {
	in.Walk(func(_, value string) {
		for _, rest, found := strings.Cut(value, Mask); found; _, rest, found = strings.Cut(rest, Mask) {
			if m.taken == nil {
				m.taken = map[int]bool{}
			}
			digits := strings.TrimPrefix(rest, "#")
			n, _ := strconv.Atoi(digits[:runEnd(digits, 0, digit)])
			m.taken[n] = true
		}
	})
	m.numbers = map[string]int{}
	defer func() { m.numbers = nil }()
	in.Walk(func(key, value string) {
		if isOld(key) {
			m.member(key, value)
		}
	})
	return m.input(in)
}

func isOld(key string) bool { return strings.HasPrefix(key, "old") }

func (m *masker) text(s string) string {
	sc := scanner{text: s}
	return replace(s, sc.secrets(), m.mask)
}

// found masks a path that was found on the disk. It is no part of what runs, so a token in it need not stay readable.
func (m *masker) found(path string) string {
	sc := scanner{text: path, everywhere: true}
	return replace(path, sc.secrets(), m.mask)
}

// after masks value, which the text before it only explains.
func (m *masker) after(before, value string) string {
	sc := scanner{text: before + value}
	var own []span
	for _, sp := range sc.secrets() {
		if sp.end > len(before) {
			own = append(own, span{start: max(0, sp.start-len(before)), end: sp.end - len(before)})
		}
	}
	return replace(value, own, m.mask)
}

// maskMap masks names and values. Names that become alike are kept apart, so that no entry is lost.
func maskMap[M ~map[string]V, V any](in M, name func(string) string, value func(name string, v V) V) M {
	if in == nil {
		return nil
	}
	out := make(M, len(in))
	used := func(key string) bool {
		_, before := in[key]
		_, after := out[key]
		return before || after
	}
	for i, key := range slices.Sorted(maps.Keys(in)) {
		masked := name(key)
		for masked != key && used(masked) {
			masked += "#" + strconv.Itoa(i+1)
		}
		out[masked] = value(key, in[key])
	}
	return out
}

// member masks a JSON string, with the help of its member's name.
func (m *masker) member(key, value string) string {
	m.compares = m.compares || isOld(key) || key == "patch" || key == "diff"
	switch name := classify(key); {
	case name == authorization || name == cookie:
		return m.after(key+": ", value)
	case name == password && passphrase(value):
		return m.mask(value)
	case name != plain && literalEnd(value, 0) == len(value) && maskable(value):
		if start, end := shape(value); end == len(value) {
			return value[:start] + m.mask(value[start:])
		}
		return m.mask(value)
	case namesPath(key) && !strings.ContainsAny(value, ":?= "):
		return value
	}
	return m.text(value)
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
