package firewall

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// Paths lists the paths that a call names, resolved against its directory and
// home, for the agent's side to look up symbolic links and fill Request.Links.
// A path with wildcards is listed by the directory in which they start, and a
// path that climbs also by the directory that it climbs out of.
func Paths(req call.Request) []string {
	req.Links = nil
	e := new(Firewall).Check(req).Effects
	var paths []string
	add := func(clean string) {
		abs := e.Site.Abs(clean)
		if place.Known(abs) && !strings.ContainsAny(abs, "*?") {
			paths = append(paths, abs)
		} else if end := strings.LastIndexByte(abs[:strings.IndexAny(abs, "*?"+place.Unknown+place.Hidden)], '/'); end > 0 {
			paths = append(paths, abs[:end])
		}
	}
	for _, a := range e.Accesses {
		if IsStream(a.Path) {
			continue
		}
		add(a.Path)
		if before, _, climbs := strings.Cut(a.Written, "/../"); climbs && before != "" {
			add(e.Site.Clean(before))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// maxLinkDepth is how far down a path a linked directory is looked for.
const maxLinkDepth = 64

// followLinks adds an access for wherever a link leads. The access as written
// stays, so a link can only tighten a verdict.
func followLinks(e *effect.Effects, given map[string]string) {
	if len(given)+len(e.Links) == 0 {
		return
	}
	site := e.Site
	targets := map[string][]string{}
	for from, to := range given {
		key := site.Abs(site.Clean(site.ExpandHome(from)))
		targets[key] = append(targets[key], site.Clean(site.ExpandHome(to)))
	}
	for _, link := range e.Links {
		targets[site.Abs(link.From)] = []string{link.To}
	}
	for key, all := range targets {
		slices.Sort(all)
		if targets[key] = slices.Compact(all); len(targets[key]) > 4 {
			e.Flag("unreadable", "gives many targets for one link")
			targets[key] = all[:4]
		}
	}
	// A workspace that is itself reached through a link is still the workspace.
	actual := targets[site.Workspace]
	for _, a := range e.Accesses {
		add := func(target string) {
			if len(actual) == 1 && !site.Vital(actual[0]) {
				if rest, ok := site.Below(target, actual[0]); ok && new(Firewall).passes(site, a, target) {
					target = site.Join(site.Workspace, rest)
				}
			}
			if linked := a; target != site.Abs(a.Path) {
				linked.Path = target
				e.Accesses = append(e.Accesses, linked)
			}
		}
		if to, ok := given[a.Written]; ok {
			add(site.Clean(site.ExpandHome(to)))
		}
		if before, after, climbs := strings.Cut(a.Written, "/../"); climbs {
			for _, to := range targets[site.Abs(site.Clean(before))] {
				add(site.Join(to, "../"+after))
			}
		}
		abs := site.Abs(a.Path)
		for end, depth := len(abs), 0; end > 0 && depth < maxLinkDepth; end, depth = strings.LastIndexByte(abs[:end], '/'), depth+1 {
			for _, to := range targets[abs[:end]] {
				add(site.Join(to, "."+abs[end:]))
			}
		}
	}
}

// passes reports whether no rule blocks the access when it is made to another path.
func (f *Firewall) passes(site *place.Site, a effect.Access, target string) bool {
	j := judge{Firewall: f, site: site, result: Result{Verdict: Pass}}
	a.Path = target
	j.judgeAccess(a)
	return j.result.Verdict != Block
}
