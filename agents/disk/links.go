package disk

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
)

// findLinks resolves the symbolic links among the paths that the call names. A path to which a store
// of credentials leads, as in a folder of dotfiles, gets that store's name instead, since the rules know no other.
func (l *look) findLinks(ctx context.Context) map[string]string {
	links, stores := map[string]string{}, l.linkedStores()
	for _, path := range append(firewall.Paths(l.Effects), l.req.Workspace) {
		native := filepath.FromSlash(path)
		if ctx.Err() != nil || !filepath.IsAbs(native) {
			continue
		}
		target := files.Resolve(native)
		for _, store := range stores {
			if actual := filepath.ToSlash(target); files.Within(actual, store.target) {
				if name := store.name + actual[len(store.target):]; firewall.Protection(l.Machine, effect.Read, l.Machine.Clean(name)) == firewall.Block {
					target = filepath.FromSlash(name)
				}
			}
		}
		if target != filepath.Clean(native) {
			links[path] = target
		}
	}
	return links
}

// linkedStore is a secret of the home's that lies elsewhere.
type linkedStore struct{ name, target string }

func (l *look) linkedStores() (stores []linkedStore) {
	home := files.Real(l.Machine.Home)
	if !filepath.IsAbs(home) {
		return nil
	}
	for _, protected := range firewall.ProtectedPaths() {
		rest, inHome := strings.CutPrefix(protected.Pattern, "~/")
		if name := home + "/" + rest; inHome && !protected.Readable && files.Exists(name) && files.Real(name) != name {
			stores = append(stores, linkedStore{name, files.Real(name)})
		}
	}
	return stores
}
