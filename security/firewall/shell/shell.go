// Package shell works out what a command would do, without running it. It
// follows the shell's syntax, and knows what common programs do with their
// arguments from the tables in the programs_*.go files.
//
// Most programs need no row: an unknown one is placed by its verbs (verbs.go),
// and a protected path among its arguments is caught. To say more, add a row
// with the role of each operand and option, and cases to ../testdata/cases:
//
//	{names: "shuf", operands: roles{read}, options: options{text: "-n -i", write: "-o --output"}},
//
// Give it the trait filesOnly only if it can do nothing else, since the workspace
// mode then passes it, and add it to the grammar in agents/disk/differential_test.go.
// Commands that are dangerous whatever paths they name are in hazards.go.
package shell

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/call"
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

// Limits beside the budget. A command that goes past one is refused.
const (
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
	made      map[string]string         // what the command itself put in files, by path
	listings  map[string]*effect.Filter // for each pattern that stands for what find or its kin print, which files it picks
	typed     map[string]bool           // the shell's own wildcards
	choices   choices

	productionVariable bool // a variable that is named for production has been used
	inlined            bool // the command holds a program's code
	codeGetsHidden     bool // the inline code being read has downloaded or decoded input

	parent       int  // the command that starts the ones being read
	boxed        bool // inside a container
	parallel     int  // pipelines and background jobs that enclose this point
	substituting int  // substitutions that enclose this point
	piped        bool // a pipe feeds this point
	pipeStart    int  // the first access of the pipeline being read, or -1
	coded        bool // text has been printed from character codes
	depth        int
}

// Read adds the effects of a command that starts in the clean directory dir.
func Read(e *effect.Effects, dialect Dialect, command, dir string) {
	r := &reader{Effects: e, parent: -1, pipeStart: -1}
	r.dirs = []directory{{path: dir}}
	r.script(dialect, strings.TrimPrefix(command, "\ufeff"), "")
	r.readUncalledFunctions()
	r.reopenInputs()
	r.findSourcedSecrets()
}

// findSourcedSecrets takes "source .env && npm start" for a use of the file, unless anything in the command could print a variable.
func (r *reader) findSourcedSecrets() {
	sources := func(c effect.Command) bool { return c.Program == "source" || len(c.Words) > 0 && c.Words[0] == "." }
	if r.Outward || r.inlined || !slices.ContainsFunc(r.Commands, sources) {
		return
	}
	starts := false
	for _, c := range r.Commands {
		switch {
		case inList("env printenv export declare typeset jq awk envsubst", c.Program), c.Program == "set" && !slices.Equal(c.Words[1:], []string{"-a"}) && !slices.Equal(c.Words[1:], []string{"+a"}):
			return
		case !sources(c) && !c.FilesOnly && c.Program != "set" && c.Program != "$(":
			starts = true
		}
	}
	for i, a := range r.Accesses {
		r.Accesses[i].Unseen = a.Unseen || starts && a.Op == effect.Read && a.Command >= 0 && sources(r.Commands[a.Command])
	}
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
			r.Add(a)
		}
	}
}

func tooDeep() { effect.Exceed("%d levels of nesting", maxNesting) }

func (r *reader) unreadable() { r.Flag("unreadable", "runs a program that its text does not name") }

func (r *reader) unparsable() {
	r.Flag("unparsable", "cannot be parsed, so what it would do is not known")
}

func (r *reader) remoteCode() { r.Flag("remote-code", "runs text that is downloaded or decoded first") }

// enter goes one level down, until leave.
func (r *reader) enter() {
	if r.depth == maxNesting {
		tooDeep()
	}
	r.depth++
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
	if len(text) > call.MaxCommand {
		effect.Exceed("%d KB for a command", call.MaxCommand>>10)
	}
	r.Spend(8 * len(text))
	r.enter()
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
		tooDeep()
	} else if err != nil {
		r.unparsable()
	}
	readings := otherReadings(text)
	if err != nil && strings.Contains(text, "((") {
		// What is no arithmetic, shells take for nested subshells.
		readings = append(readings, strings.NewReplacer("$((", "$((", "(", "( ").Replace(text))
	}
	for _, reading := range readings {
		var asBashDoes []*syntax.Stmt
		asBashDoes, r.source, err = parse(reading)
		if errors.Is(err, errTooDeep) {
			tooDeep()
		}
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
	a := effect.Access{Op: op, Written: written, Tree: tree}
	if op == effect.Delete {
		a.Loss = effect.Erased
	}
	r.access(a)
}

// overwrite records a write that leaves nothing of what the file held.
func (r *reader) overwrite(written string) {
	r.access(effect.Access{Op: effect.Write, Written: written, Loss: effect.Erased})
}

// useSecret records that a program is given a key or its settings, and does not show them.
func (r *reader) useSecret(written string) {
	r.access(effect.Access{Op: effect.Read, Written: written, Unseen: true})
}

// listed records which files a printed pattern stands for, and returns the pattern.
func (r *reader) listed(pattern string, filter effect.Filter) string {
	if r.listings == nil {
		r.listings = map[string]*effect.Filter{}
	}
	r.Spend(effect.Step + len(filter.Globs))
	filter.Listing = true
	if earlier := r.listings[pattern]; earlier != nil && !reflect.DeepEqual(*earlier, filter) {
		filter = effect.Filter{Listing: true}
	}
	r.listings[pattern] = &filter
	return pattern
}

func (r *reader) access(a effect.Access) {
	if a.Written == "" || a.Written == "-" || r.dialect != Bash && (strings.EqualFold(a.Written, "nul") || strings.EqualFold(a.Written, "con")) {
		return
	}
	if drive, _, ok := strings.Cut(a.Written, ":"); ok && r.dialect == PowerShell && len(drive) > 1 && !strings.ContainsAny(drive, `/\.`) {
		r.construct("provider") // such as env: or function:, which hold no files
	}
	if listing := r.listings[a.Written]; listing != nil {
		a.Filter = listing
		if r.typed[a.Written] {
			a.Filter = &effect.Filter{Listing: true, Split: listing.Split} // the shell's own wildcard may look the same
		}
	}
	a.Written, a.Boxed, a.Command = r.expandHome(a.Written), r.boxed, r.parent
	for i, dir := range r.dirs {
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
	return r.Machine.ExpandHome(p)
}

// resolve gives the path that a name has in the likeliest directory.
func (r *reader) resolve(written string) string {
	return r.Machine.Abs(r.Machine.Join(r.dirs[0].path, r.expandHome(written)))
}

// remember records what a file now holds, in case the command goes on to run it.
func (r *reader) remember(written, text string, appended bool) {
	if written == "" || written == "/dev/null" {
		return
	}
	if r.made == nil {
		r.made = map[string]string{}
	}
	key := r.resolve(written)
	if before := r.made[key]; appended {
		r.Spend(len(before))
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
		if text, ok := r.made[r.resolve(written)]; ok {
			r.Spend(len(text))
			return text
		}
	}
	return fileText
}
