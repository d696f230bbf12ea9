package agents

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
)

const (
	// maxHops is Linux's limit on a chain of links.
	maxHops = 40
	// maxWildcardLinks bounds the links behind one wildcard that are each judged.
	maxWildcardLinks = 256
)

// findLinks resolves the symbolic links among the paths that a call names. A
// hung file system must not carry the hook past its deadline, so it gives up with ctx.
func findLinks(ctx context.Context, r call.Request) (map[string]string, error) {
	links, err := await(ctx, func() (map[string]string, error) { return resolveAll(r), nil })
	if err != nil {
		return nil, fmt.Errorf("following symbolic links: %w", err)
	}
	return links, nil
}

func resolveAll(r call.Request) map[string]string {
	links := map[string]string{}
	for _, path := range append(firewall.Paths(r), r.Workspace) {
		if native := filepath.FromSlash(path); filepath.IsAbs(native) {
			if target := resolve(native, maxHops); target != filepath.Clean(native) {
				links[path] = target
			}
		}
	}
	if strings.ContainsAny(r.Command(), "*?[") {
		addWildcards(r, links)
	}
	return links
}

// resolve follows links even where the file does not exist yet, since a write would create it there.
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

// addWildcards gives each wildcard the gravest target among the links that it matches, as a path can have only one.
func addWildcards(r call.Request, links map[string]string) {
	wall := firewall.New(firewall.Options{})
	effects := wall.Check(r).Effects
	workspace := resolve(r.Workspace, maxHops)
	for _, access := range effects.Accesses {
		pattern := effects.Site.Abs(access.Path)
		if !strings.ContainsAny(pattern, "*?[") {
			continue
		}
		matches, _ := filepath.Glob(filepath.FromSlash(pattern))
		judged := 0
		for _, match := range matches {
			if filepath.Base(match)[0] == '.' && filepath.Base(pattern)[0] != '.' {
				continue // a shell's wildcard skips hidden files
			}
			target := resolve(match, maxHops)
			if _, inside := below(workspace, target); target == match || inside && filepath.Base(target) == filepath.Base(match) {
				continue
			}
			r.Links = map[string]string{access.Written: target}
			verdict := wall.Check(r).Verdict
			if _, taken := links[access.Written]; !taken || verdict != firewall.Pass {
				links[access.Written] = target
			}
			if judged++; verdict == firewall.Block || judged == maxWildcardLinks {
				break
			}
		}
	}
}
