package firewall

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// A contact is one access meeting one protected path.
type contact struct {
	effect.Access
	at    located
	entry *entry
	reach reach
	last  string // the last name of the access's path
}

// guards lists for each level the operations that it stops, and whether a person may approve them.
var guards = [...]struct {
	first, last effect.Op
	asks        bool
}{
	noAccess:   {effect.Stat, effect.Delete, false},
	noWrite:    {effect.Name, effect.Delete, false},
	askToWrite: {effect.Write, effect.Delete, true},
	askToRead:  {effect.Read, effect.Read, true},
}

// An exemption reports whether a contact is harmless. Each class lists its own.
type exemption func(*judge, contact) bool

// ofSecrets are the exemptions of the classes that hold secrets.
var ofSecrets = []exemption{publicKey, nameOnly, template}

// judgeEntry applies a protected path's class to an access that meets it.
func (j *judge) judgeEntry(a effect.Access, p located, e *entry, r reach) {
	c, guard := contact{a, p, e, r, p.names[len(p.names)-1]}, guards[e.level]
	switch {
	case a.Op < guard.first || a.Op > guard.last:
	case e.homeOnly && (p.inHome == "" || strings.Contains(p.inHome, "/")):
	case r == holds && !e.reachedThrough(a, p):
	case slices.ContainsFunc(e.spares, func(spares exemption) bool { return spares(j, c) }):
	case r == mayHit:
		j.flag(e.rule, call.Flag{Form: "{action} {name}, which may match {kind}", Action: verb(a), Name: show(p.abs), Kind: e.what})
	case guard.asks:
		if e.ci && r == hits && a.Op == effect.Write && p.inside && !place.Wild(a.Path) {
			j.result.Workflow = p.abs
		}
		j.flag(e.rule, call.Flag{Form: "{action} {name}, {kind}", Action: verb(a), Name: show(p.abs), Kind: e.what})
	case a.Unseen && !e.rooted && (e.use == anyUse || e.use == useByReading && a.Op == effect.Read):
		j.flag("secret-use", call.Flag{Form: "{action} {name}, which is {kind}", Action: "uses", Name: show(p.abs), Kind: e.what})
	case r == holds:
		j.block(&class{rule: e.rule, what: "a directory that holds " + e.what, instead: e.instead}, a, p)
	default:
		j.block(e.class, a, p)
	}
}

// publicKey spares reading one public key.
func publicKey(_ *judge, c contact) bool {
	return c.Op < effect.Write && strings.HasSuffix(c.last, ".pub") && place.Known(c.last) && !c.Tree && !c.entry.rooted
}

// nameOnly spares what learns no more than a file's name, which is no secret.
func nameOnly(_ *judge, c contact) bool {
	e := c.entry
	switch c.Op {
	case effect.Stat:
		return c.at.inside || e.rooted
	case effect.Enter:
		return !e.dir
	case effect.List:
		return c.at.inside && (!e.dir || place.Wild(c.last) && len(e.names) == 1 && place.Match(c.last, e.names[0]))
	default:
		return false
	}
}

// template spares .env.example and its kin, and the words of code that look like such a file.
func template(_ *judge, c contact) bool {
	return !c.entry.dir && (place.IsTemplate(c.last) || c.last == "process.env" || c.last == "import.meta.env")
}

// unlikelySecret spares a file that only may be secret, where it is not shown, not surely meant, public, part of installed code, or was found to hold none.
func unlikelySecret(j *judge, c contact) bool {
	return c.Unseen || c.reach != hits || isPublic(c.at.names) || isInstalled(c.at) || slices.Contains(j.disk.Plain, c.at.abs)
}

// notTheSystems spares what only lies in a system directory, such as a workspace or a container's files, and what anyone may read there.
func notTheSystems(j *judge, c contact) bool {
	_, temp := j.machine.InTemp(c.at.abs)
	searchesAll := c.Op == effect.List && c.at.names[0] == "**"
	return temp || searchesAll || c.Boxed || c.at.inside && j.machine.Workspace != "" || harmlessInSystem(c.Op, c.at)
}

// onlyNamed spares a path that is merely handed to a program.
func onlyNamed(_ *judge, c contact) bool { return c.Op == effect.Name }

// ignoreList spares git's private list of files to ignore.
func ignoreList(_ *judge, c contact) bool { return strings.HasSuffix(c.at.abs, "/.git/info/exclude") }

// staleLock spares removing the lock that a killed git leaves on its index.
func staleLock(_ *judge, c contact) bool {
	return c.Op == effect.Delete && c.last == "index.lock" && c.at.inside && !place.Wild(c.Path)
}

// scratchRepository spares a repository in a temporary directory, which is not the project's.
func scratchRepository(j *judge, c contact) bool {
	_, temp := j.machine.InTemp(c.at.abs)
	root, _, _ := strings.Cut(fold(c.at.abs), "/"+c.entry.names[0])
	holdsProject := j.machine.Under(fold(j.machine.Workspace), root) || j.machine.Under(fold(j.machine.Project), root)
	return temp && !c.at.inside && j.machine.Workspace != "" && !holdsProject && place.Known(c.Path) && !place.Wild(root)
}

// checkoutInGitDir spares the files of a workspace that itself lies in a .git, as some tools' worktrees do.
func checkoutInGitDir(j *judge, c contact) bool {
	_, below, found := strings.Cut(fold(j.machine.Workspace), "/.git/")
	top, _, _ := strings.Cut(below, "/")
	return found && c.entry.names[0] == ".git" && !slices.Contains(strings.Fields("hooks info modules objects refs worktrees"), top) &&
		j.machine.Under(c.at.abs, j.machine.Workspace) && !slices.ContainsFunc(c.at.names[min(len(c.at.names), strings.Count(j.machine.Workspace, "/")):], func(name string) bool {
		return meetName(name, ".git", true) != misses
	})
}

// emptyFolder spares mkdir, which puts nothing there that could run.
func emptyFolder(j *judge, c contact) bool {
	e := j.result.Effects
	return e != nil && c.Command >= 0 && !c.Redirect && e.Commands[c.Command].Program == "mkdir"
}

// reachedThrough reports whether an access to a directory above the entry reaches it.
func (e *entry) reachedThrough(a effect.Access, p located) bool {
	last := p.names[len(p.names)-1]
	switch {
	case a.Op < effect.Read || e.rooted || !a.Tree && a.Op != effect.Name:
		return false
	case e.level == askToWrite:
		return a.Op.Changes() && a.Tree && last != ".config" && !place.Wild(last)
	case e.rule == ruleAgent:
		// These folders hold much else, so only the agents' own count.
		return a.Op.Changes() && !slices.Contains([]string{".config", ".github", ".vscode"}, last) && !place.Wild(last)
	case a.Op == effect.Write:
		return false
	case a.Op == effect.Name || a.Op == effect.Delete && e.rule != ruleElfbot:
		return len(e.names) == 2 && (last == ".kube" || last == ".docker") && p.loose > 0
	}
	return p.loose > 0 && p.loose > len(p.names)-len(e.names)
}
