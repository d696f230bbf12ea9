package firewall

import (
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// MachineOf is the layout of the machine that a request comes from.
func MachineOf(req call.Request) *place.Machine {
	tool := call.LookupTool(req.Tool).Name
	m := place.NewMachine(req.Workspace, req.Cwd, req.Home, tool == "PowerShell" || tool == "Cmd")
	m.AddLinks(req.Links)
	if req.Disk == nil {
		return m
	}
	m.AddLinks(req.Disk.Links)
	for _, dir := range req.Disk.Dirs {
		m.AddDir(dir)
	}
	if root := m.AddDir(req.Disk.Project); root != "" {
		m.Project = root
	}
	return m
}

// addFound adds an access for each path that a look at the disk found. One that ends in a slash is a whole directory.
func addFound(e *effect.Effects, d call.Disk) {
	for op, paths := range [...][]string{effect.List: d.Lists, effect.Read: d.Reads, effect.Write: d.Writes, effect.Delete: d.Deletes} {
		for _, p := range paths {
			e.Add(effect.Access{Op: effect.Op(op), Path: e.Machine.Clean(p), Written: p, Tree: strings.HasSuffix(p, "/"), Found: true, Command: -1})
		}
	}
}

// advice tells an agent how to keep a search or a bulk write away from a file that it would meet.
func (j *judge) advice(found effect.Access) string {
	for _, a := range j.result.Effects.Accesses {
		dir, _, _ := strings.Cut(j.machine.Abs(a.Path), "/**")
		if a.Filter != nil && a.Filter.Advice != "" && a.Op >= effect.Read && j.machine.Under(found.Path, dir) {
			return "Add " + strings.Replace(a.Filter.Advice, "%s", show(place.Base(found.Path)), 1) + " to leave it out"
		}
	}
	return "Name only the files that you need"
}

// needsLook reports whether only the disk can tell that an access loses nothing and changes no protected file.
func needsLook(a effect.Access, p located) bool {
	wild := place.Wild(a.Path)
	switch {
	case a.Filter != nil && a.Filter.Split && wild && (a.Op.Changes() || !a.Filter.TrackedOnly):
		return true
	case !a.Op.Changes():
		return false
	case a.Loss != effect.Kept:
		return wild || a.Tree
	case !wild:
		return false
	}
	// The protected directories lie at the top of a project, and the protected files anywhere.
	top, below, _ := strings.Cut(p.rest, "/")
	hidden := a.Filter != nil && !a.Filter.SkipsHidden
	return top == "**" || hidden && below != "" && place.Wild(top) || protectedPaths().hasFile(fold(path.Base(p.rest)), hidden)
}

// hasFile reports whether a wildcard fits the name of a file that may not be written freely.
func (x *index) hasFile(wild string, hidden bool) bool {
	return place.Wild(wild) && slices.ContainsFunc(x.all, func(e *entry) bool {
		name := strings.ReplaceAll(e.names[0], "*", "x")
		return !e.dir && len(e.names) == 1 && e.level != askToRead && (hidden || name[0] != '.' || wild[0] == '.') && place.Match(wild, name)
	})
}

// MayBeProtected is a quick test of one name. If it fails for every name in a path below a project, no built-in rule protects the path.
func MayBeProtected(name string) bool {
	name = fold(name)
	x := protectedPaths()
	fits := func(e *entry) bool { return !e.rooted && e.names[0] == name || e.wild && place.Match(e.names[0], name) }
	return name != "" && (slices.ContainsFunc(x.byFirst[name[0]], fits) || slices.ContainsFunc(x.byExtension[path.Ext(name)], fits))
}

// Protection is what the built-in rules say of doing one thing to one clean path, wherever the path lies.
func Protection(m *place.Machine, op effect.Op, clean string) Verdict {
	j := judge{Firewall: &Firewall{}, machine: m, result: Result{Verdict: Pass}}
	a, p := effect.Access{Op: op, Path: clean}, locate(m, clean, nil)
	protectedPaths().each(p, func(e *entry, r reach) { j.judgeEntry(a, p, e, r) })
	return j.result.Verdict
}
