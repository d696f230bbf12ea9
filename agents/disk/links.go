package disk

import (
	"context"
	"path/filepath"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall"
)

// findLinks resolves the symbolic links among the paths that the call names.
func (l *look) findLinks(ctx context.Context) map[string]string {
	links := map[string]string{}
	for _, path := range append(firewall.Paths(l.Effects), l.req.Workspace) {
		native := filepath.FromSlash(path)
		if ctx.Err() != nil || !filepath.IsAbs(native) {
			continue
		}
		if target := files.Resolve(native); target != filepath.Clean(native) {
			links[path] = target
		}
	}
	return links
}
