package disk

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/elfbot/elfbot/security/firewall"
)

// maxHops is Linux's limit on a chain of links.
const maxHops = 40

// findLinks resolves the symbolic links among the paths that the call names.
func (l *look) findLinks(ctx context.Context) map[string]string {
	links := map[string]string{}
	for _, path := range append(firewall.Paths(l.Effects), l.req.Workspace) {
		native := filepath.FromSlash(path)
		if ctx.Err() != nil || !filepath.IsAbs(native) {
			continue
		}
		if target := Resolve(native); target != filepath.Clean(native) {
			links[path] = target
		}
	}
	return links
}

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

// realPath is Resolve for the firewall's spelling of a path.
func realPath(path string) string {
	if path == "" {
		return ""
	}
	return filepath.ToSlash(Resolve(filepath.FromSlash(path)))
}
