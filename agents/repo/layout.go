package repo

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"path"
	"slices"
	"strings"
)

// A Part is what a path inside a git directory holds.
type Part int

// The parts.
const (
	// Aside is what stands by itself: settings, hooks, remote branches, the last commit's message.
	Aside Part = iota
	// Objects are named by their content. Whatever comes later may need any of them.
	Objects
	// Position is where the work stands: HEAD, the index, refs, their logs, and a merge or rebase under way.
	// Its files make sense only together.
	Position
)

// PartOf classifies a path that is given from its git directory. Submodules and worktrees count with their repository.
func PartOf(rest string) Part {
	names := strings.Split(rest, "/")
	for i, name := range names {
		switch {
		case name == "refs" && i+1 < len(names) && names[i+1] == "remotes", name == "hooks", name == "alternates":
			return Aside
		case name == "objects" && path.Base(rest) != "alternates":
			return Objects
		case slices.Contains([]string{"refs", "reftable", "rebase-merge", "rebase-apply", "sequencer"}, name):
			return Position
		}
	}
	name := path.Base(rest)
	if slices.Contains([]string{"HEAD", "index", "packed-refs", "shallow", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"}, name) ||
		strings.HasPrefix(name, "MERGE_") || strings.HasPrefix(name, "sharedindex.") {
		return Position
	}
	return Aside
}

// IndexGist digests what an index stages, without the files' times, which even `git status` rewrites.
// It returns nothing for an index that it cannot read, such as one with SHA-256 names.
func IndexGist(index []byte) string {
	const header, times, modeEnd, idStart, fixed = 12, 24, 28, 40, 62
	if len(index) < header || string(index[:4]) != "DIRC" {
		return ""
	}
	version, rest, sum := binary.BigEndian.Uint32(index[4:]), index[header:], sha256.New()
	for range binary.BigEndian.Uint32(index[8:]) {
		name := fixed
		if len(rest) > fixed && rest[fixed-2]&0x40 != 0 {
			name += 2 // extended flags
		}
		if version == 4 { // a number first says how much of the previous name is dropped
			for name < len(rest) && rest[name]&0x80 != 0 {
				name++
			}
			name++
		}
		if name >= len(rest) {
			return ""
		}
		length := bytes.IndexByte(rest[name:], 0)
		next := name + length + 1
		if version < 4 {
			next = (next + 7) &^ 7
		}
		if length < 0 || next > len(rest) || version < 4 && min(length, 0xfff) != int(binary.BigEndian.Uint16(rest[fixed-2:])&0xfff) {
			return ""
		}
		sum.Write(rest[times:modeEnd])
		sum.Write(rest[idStart:next])
		rest = rest[next:]
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
