// Package files reads files and follows links in the ways that the agent's side needs.
package files

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxHops is Linux's limit on a chain of links.
const maxHops = 40

// Resolve follows a path's links, even where the file does not exist yet, since a write would create it there.
func Resolve(path string) string { return resolve(path, maxHops) }

func resolve(path string, hops int) string {
	if found, err := filepath.EvalSymlinks(path); err == nil {
		return found
	}
	dir, name := filepath.Split(strings.TrimRight(path, string(filepath.Separator)))
	if dir == "" || name == "" {
		return path
	}
	dir = resolve(dir, hops)
	path = filepath.Join(dir, name)
	target, err := os.Readlink(path)
	if err != nil || hops == 0 {
		return path
	}
	if !filepath.IsAbs(target) {
		target = dir + string(filepath.Separator) + target // Join would cancel ".." against a link
	}
	return resolve(target, hops-1)
}

// Start reads the start of a regular file. It returns nothing for anything else, since a script may have left a pipe there.
func Start(file string, most int64) []byte {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(file)
	if err != nil {
		return nil
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, most))
	return data
}

// Matching is filepath.Glob for a directory whose own name may hold wildcards.
func Matching(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// Text reads all of r, and honours a byte-order mark, which Windows shells and editors add.
func Text(r io.Reader) ([]byte, error) {
	return io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
}

// ReadText reads a whole file as [Text] does.
func ReadText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Text(f)
}

// Real is Resolve for a path with forward slashes, as the firewall spells them. An empty path stays empty.
func Real(path string) string {
	if path == "" {
		return ""
	}
	return filepath.ToSlash(Resolve(filepath.FromSlash(path)))
}

// Exists reports whether a name is taken, even by a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Within reports whether a path is a folder, or lies below it. Both have forward slashes, and no link is followed.
func Within(path, dir string) bool {
	return strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/')
}

// IsStandIn reports whether a file is of the kind that a sandbox puts where it must protect a missing name: read-only, and empty but for a line end.
func IsStandIn(path string, info fs.FileInfo) bool {
	return info.Mode().IsRegular() && info.Mode()&0o222 == 0 && (info.Size() == 0 || info.Size() == 1 && string(Start(path, 1)) == "\n")
}
