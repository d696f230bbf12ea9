// Package shell works out what a command would do, without running it. It
// follows the shell's syntax, and knows what common programs do with their
// arguments from the tables in the programs_*.go files.
package shell

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// Dialect is a shell's language.
type Dialect int

// The dialects.
const (
	Bash Dialect = iota
	PowerShell
	Cmd
)

// The limits that keep the cost linear in a command's length.
const (
	baseFuel     = 512 << 10 // bytes of expansion that any command may take
	fuelPerByte  = 20
	stepFuel     = 32 // what a statement or a path costs beside its bytes
	maxNesting   = 64 // substitutions, blocks, wrappers and scripts within each other
	maxCallStack = 2000
)

// A reader walks one command. Its methods return what the part that they read
// would print, with markers for what cannot be told.
type reader struct {
	*effect.Effects
	scope
	dialect   Dialect
	source    string // the text being read
	functions map[string]*function
	defined   []*function
	aliases   map[string][]string
	made      map[string]string // what the command itself put in files, by path
	choices   choices

	codeGetsHidden bool // the inline code being read has downloaded or decoded input

	parent       int  // the command that starts the ones being read
	boxed        bool // inside a container
	parallel     int  // pipelines and background jobs that enclose this point
	substituting int  // substitutions that enclose this point
	coded        bool // text has been printed from character codes
	depth        int
	fuel         int
}

// Read adds the effects of a command that starts in the clean directory dir.
func Read(e *effect.Effects, dialect Dialect, command, dir string) {
	r := &reader{Effects: e, parent: -1, fuel: baseFuel + fuelPerByte*len(command)}
	r.dirs = []directory{{path: dir}}
	r.script(dialect, strings.TrimPrefix(command, "\ufeff"), "")
	r.readUncalledFunctions()
	r.reopenInputs()
}

// reopenInputs allows for Linux, where writing to /dev/stdin or /dev/fd/3 opens
// anew, for writing, a file that was redirected only to be read.
func (r *reader) reopenInputs() {
	if !slices.ContainsFunc(r.Accesses, func(a effect.Access) bool {
		return a.Op >= effect.Name && (strings.HasPrefix(a.Path, "/dev/std") || strings.Contains(a.Path, "/fd/"))
	}) {
		return
	}
	for _, a := range r.Accesses {
		if a.Redirect && a.Op == effect.Read && !strings.HasPrefix(a.Path, "/dev/") {
			a.Op = effect.Name
			r.Accesses = append(r.Accesses, a)
		}
	}
}

// spend reports whether there is fuel left for work that the command's length does not bound.
func (r *reader) spend(n int) bool {
	if r.fuel -= n; r.fuel < 0 {
		r.tooComplex()
	}
	return r.fuel >= 0
}

func (r *reader) tooComplex() { r.Flag("too-complex", "nests or expands too far to be checked") }

func (r *reader) unreadable() { r.Flag("unreadable", "runs a program that its text does not name") }

func (r *reader) unparsable() {
	r.Flag("unparsable", "cannot be parsed, so what it would do is not known")
}

func (r *reader) remoteCode() { r.Flag("remote-code", "runs text that is downloaded or decoded first") }

// enter goes one level down. If it reports true, leave must follow.
func (r *reader) enter() bool {
	if r.depth == maxNesting {
		r.tooComplex()
		return false
	}
	r.depth++
	return true
}

func (r *reader) leave() { r.depth-- }

// construct records syntax that could run code in ways that are not followed.
// It counts as a command, so that neither a rule nor a mode passes over it.
func (r *reader) construct(name string) {
	r.Commands = append(r.Commands, effect.Command{Words: []string{name}, Program: name, Parent: r.parent, Open: true})
}

// unknownInScript carries the unknown marker through a parser, which would drop a NUL.
const unknownInScript = "\x02"

// script reads text that a shell would run.
func (r *reader) script(dialect Dialect, text, stdin string) string {
	if !r.spend(4*len(text)) || !r.enter() {
		return unknown
	}
	defer r.leave()
	if r.coded {
		r.remoteCode()
	}
	if hasControl(text) {
		switch {
		case strings.Contains(text, hidden):
			r.remoteCode()
		case strings.ContainsAny(text, unknownInScript+braceOpen+braceComma+braceClose+fieldBreak):
			r.unreadable()
		}
		r.construct("eval")
		text = strings.ReplaceAll(text, unknown, unknownInScript)
	}
	defer func(dialect Dialect, source string) { r.dialect, r.source = dialect, source }(r.dialect, r.source)
	r.dialect = dialect
	if dialect != Bash {
		return r.windowsScript(text, stdin)
	}
	if strings.Contains(text, "\r") && strings.Count(text, "\r") == strings.Count(text, "\n") && !returnsMatter(text) {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	stmts, source, err := parse(text)
	if errors.Is(err, errTooDeep) {
		r.tooComplex()
	} else if err != nil {
		r.unparsable()
	}
	for _, reading := range otherReadings(text) {
		var asBashDoes []*syntax.Stmt
		asBashDoes, r.source, _ = parse(reading)
		r.isolated(func() { r.stmts(asBashDoes, stdin) })
	}
	r.source = source
	return r.stmts(stmts, stdin)
}

func hasControl(s string) bool {
	for i := range len(s) {
		if s[i] <= fieldBreak[0] {
			return true
		}
	}
	return false
}

// touch records an access in each directory that the shell may be in.
func (r *reader) touch(op effect.Op, written string, tree bool) {
	r.access(effect.Access{Op: op, Written: written, Tree: tree})
}

func (r *reader) access(a effect.Access) {
	if a.Written == "" || a.Written == "-" || r.dialect != Bash && (strings.EqualFold(a.Written, "nul") || strings.EqualFold(a.Written, "con")) {
		return
	}
	if drive, _, ok := strings.Cut(a.Written, ":"); ok && r.dialect == PowerShell && len(drive) > 1 && !strings.ContainsAny(drive, `/\.`) {
		r.construct("provider") // such as env: or function:, which hold no files
	}
	a.Written, a.Boxed = r.expandHome(a.Written), r.boxed
	for i, dir := range r.dirs {
		if !r.spend(stepFuel+len(dir.path)) && len(dir.path) > 1 && place.IsRelative(a.Written) {
			return
		}
		if i == 0 || !place.IsAbs(a.Written) {
			a.Doubtful = dir.doubtful && !place.IsAbs(a.Written)
			r.Touch(a, dir.path)
		}
	}
}

func (r *reader) expandHome(p string) string {
	if !strings.HasPrefix(p, "~") {
		return p
	}
	switch name, _, _ := strings.Cut(p, "/"); name {
	case "~+":
		return "." + p[2:]
	case "~-":
		return r.lookup("OLDPWD") + p[2:]
	case "~":
		return r.lookup("HOME") + p[1:]
	}
	return r.Site.ExpandHome(p)
}

// resolve gives the path that a name has in the likeliest directory.
func (r *reader) resolve(written string) string {
	return r.Site.Abs(r.Site.Join(r.dirs[0].path, r.expandHome(written)))
}

// remember notes what a file now holds, in case the command goes on to run it.
func (r *reader) remember(written, text string, appended bool) {
	if written == "" || written == "/dev/null" {
		return
	}
	if r.made == nil {
		r.made = map[string]string{}
	}
	key := r.resolve(written)
	if before := r.made[key]; appended && r.spend(len(before)) {
		text = before + text
	}
	r.made[key] = text
}

// fileText stands for the contents of a file that was there before. Running it
// is no worse than running the file by name.
const fileText = unknown + unknown

// contents is what a file holds, as far as the command shows.
func (r *reader) contents(written string) string {
	if len(r.made) > 0 {
		if text, ok := r.made[r.resolve(written)]; ok && r.spend(len(text)) {
			return text
		}
	}
	return fileText
}
