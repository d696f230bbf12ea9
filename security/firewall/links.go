package firewall

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// Paths lists the paths in a call's effects, resolved against its directory and
// home, for the agent's side to look up symbolic links and fill Request.Links.
// A path with wildcards is listed by the directory in which they start, and a
// path that climbs also by the directory that it climbs out of.
func Paths(e *effect.Effects) []string {
	var paths []string
	add := func(clean string) {
		abs := e.Machine.Abs(clean)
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
			add(e.Machine.Clean(before))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// maxTargets bounds the spellings of one link that lead to different places.
const maxTargets = 4

// followLinks adds an access for wherever a link leads. The access as written
// stays, so a link can only tighten a verdict.
func followLinks(e *effect.Effects, given map[string]string) {
	if len(given)+len(e.Links) == 0 {
		return
	}
	machine := e.Machine
	targets := map[string][]string{}
	for from, to := range given {
		key := machine.Abs(machine.Clean(machine.ExpandHome(from)))
		targets[key] = append(targets[key], machine.Clean(machine.ExpandHome(to)))
	}
	for _, link := range e.Links {
		targets[machine.Abs(link.From)] = []string{link.To}
	}
	lengths := map[int]bool{} // spares hashing every prefix of a long path
	for key, all := range targets {
		slices.Sort(all)
		targets[key], lengths[len(key)] = slices.Compact(all), true
		if len(targets[key]) > maxTargets {
			effect.Exceed("%d targets for one link", maxTargets)
		}
	}
	// A workspace that is itself reached through a link is still the workspace.
	actual := targets[machine.Workspace]
	for _, a := range e.Accesses {
		add := func(target string) {
			e.Spend(len(target))
			if len(actual) == 1 && !machine.Vital(actual[0]) {
				if rest, ok := machine.Below(target, actual[0]); ok && Protection(machine, a.Op, target) != Block {
					target = machine.Join(machine.Workspace, rest)
				}
			}
			if linked := a; target != machine.Abs(a.Path) {
				linked.Path = target
				e.Add(linked)
			}
		}
		if to, ok := given[a.Written]; ok {
			add(machine.Clean(machine.ExpandHome(to)))
		}
		if before, after, climbs := strings.Cut(a.Written, "/../"); climbs {
			for _, to := range targets[machine.Abs(machine.Clean(before))] {
				add(machine.Join(to, "../"+after))
			}
		}
		abs := machine.Abs(a.Path)
		for end := len(abs); end > 0; end = strings.LastIndexByte(abs[:end], '/') {
			if !lengths[end] {
				continue
			}
			e.Spend(end / 16)
			for _, to := range targets[abs[:end]] {
				add(machine.Join(to, "."+abs[end:]))
			}
		}
	}
}
