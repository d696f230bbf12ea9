// Package effect describes what a call would do: the programs that it runs and
// the paths that it touches. Readers of commands fill it in; the firewall and
// the rules judge it.
package effect

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/place"
)

// Op is what is done to a path.
type Op uint8

// The operations.
const (
	Stat   Op = iota // looks at its size or existence
	Enter            // makes it the current directory
	List             // lists the names in it
	Read             // reads what it holds
	Name             // hands it to a program that may read or write it
	Write            // creates or changes it
	Delete           // removes it, or moves it away
)

// Changes reports whether the operation surely alters the path.
func (op Op) Changes() bool { return op == Write || op == Delete }

// Loss says what becomes of what a file held.
type Loss uint8

// The kinds of loss.
const (
	Kept      Loss = iota // it is edited, added to or moved
	Erased                // it is deleted, or written anew
	Discarded             // the same, in a way that is flagged unless a look at the disk clears it
)

// Access is one thing done to one path.
type Access struct {
	Path     string  // clean; relative to the call's directory unless it is absolute
	Written  string  // as the call spells it
	Filter   *Filter // for a program that goes through a directory itself; nil takes what the shell's wildcards do
	Command  int     // index of the command that does it, or -1
	Op       Op
	Loss     Loss
	Tree     bool // everything below the path too
	Redirect bool // done by the shell, not by a program
	Boxed    bool // done inside a container or on another machine, whose system is its own
	Doubtful bool // happens only if an earlier cd fails
	Unseen   bool // a secret there is used without being shown, so a person may approve it
	Nominal  bool // only the path's text is judged: the disk is not searched for it
	Found    bool // a look at the disk found it
}

// Copy is a copy or a move. Only the disk tells which files it writes.
type Copy struct {
	From, To string // clean; From may hold wildcards
	Written  string // From, as the call spells it
	After    int    // how many accesses come before it
	Filter   *Filter
	Tree     bool
	Merges   bool // what From holds lands in To itself
	Moves    bool
	Spares   bool // files that exist are left alone
}

// Act is the kind of thing that a command does beside its accesses. What destroys is a Hazard.
type Act uint8

// The kinds of act.
const (
	RunsCode     Act = iota // anything that is not known better
	Looks                   // asks another machine, and runs none of the project's code
	StopsOthers             // stops processes that may not be the agent's own
	ActsRemotely            // changes another machine
)

// Wrapping says how a command relates to the ones that it starts.
type Wrapping uint8

// The kinds of wrapping.
const (
	Plain       Wrapping = iota // it and what it starts each need a rule: find -exec
	Transparent                 // it adds nothing to what it starts: timeout
	Runner                      // a rule for it covers what it starts: uv run
)

// Command is one program that is started.
type Command struct {
	Env       []string // NAME=value, for variables that may change what it does
	Words     []string // empty for an assignment alone
	Program   string   // its bare name, in lower case
	Parent    int      // index of the command that starts it, or -1
	Offset    int      // where Words begin among the parent's; 0 if they do not
	Wrapping  Wrapping
	FilesOnly bool // it does nothing but the accesses recorded for it
	Open      bool // its arguments can make it run or destroy anything
	Piped     bool // it reads from a pipe
	Carried   bool // the courier will ask about what it does to the forge
	Act       Act
	Verb      int // index of the last word that tells its act; 0 if none does

	// Confined says that it only reads and writes the project's files, and loses nothing. The firewall sets it.
	Confined bool
}

// Hazard is a danger that is not a matter of paths.
type Hazard struct {
	Rule        string
	Text        string // completes "it ..."
	Name        string // the call's own word, where Text has {name}
	Blacklisted bool
}

// Link is a symbolic link that the call itself makes. Both paths are clean.
type Link struct{ From, To string }

// Effects is all that one call would do.
type Effects struct {
	Machine  *place.Machine
	Accesses []Access
	Commands []Command
	Hazards  []Hazard
	URLs     []string
	Links    []Link
	Copies   []Copy
	GitDirs  []string // clean directories in which git runs
	Budget

	// SpareStash says that the stash which the call's first command drops holds nothing that would be lost.
	SpareStash bool
	// Courier says that the call runs inside the sandbox, with a courier.
	Courier bool
	// Background says that something goes on after the call has ended.
	Background bool
	// Outward says that the call depends on more than files, such as the environment.
	Outward bool
}

// Touch records an access to a.Written, resolved against a clean directory.
func (e *Effects) Touch(a Access, dir string) {
	p := a.Written
	if p == "" {
		return
	}
	if local, ok := place.FromURL(p); ok {
		p = local
	}
	a.Path = e.Machine.Join(dir, p)
	e.Add(a)
	// The machine may be Windows after all, so a backslash is read both ways.
	if !e.Machine.Windows && strings.Contains(p, `\`) && a.Op != Name {
		a.Path = e.Machine.Join(dir, strings.ReplaceAll(p, `\`, "/"))
		e.Add(a)
	}
}

// Add records an access whose path is clean, and pays for judging it.
func (e *Effects) Add(a Access) {
	e.Spend(Step + len(a.Path) + 8*strings.Count(a.Path, "/") + len(e.Machine.Cwd)/4)
	if a.Filter != nil {
		e.Spend(len(a.Filter.Globs))
	}
	e.Accesses = append(e.Accesses, a)
}

// Flag records a hazard that needs a person. Its text is a fixed phrase, since it is translated.
func (e *Effects) Flag(rule, text string) { e.addHazard(Hazard{Rule: rule, Text: text}) }

// FlagWord is Flag for a text that holds {name}, which stands for a word of the call's.
func (e *Effects) FlagWord(rule, text, word string) {
	e.addHazard(Hazard{Rule: rule, Text: text, Name: word})
}

// Blacklist records a hazard that is never allowed.
func (e *Effects) Blacklist(rule, text string) {
	e.addHazard(Hazard{Rule: rule, Text: text, Blacklisted: true})
}

func (e *Effects) addHazard(h Hazard) {
	for _, seen := range e.Hazards {
		if seen.Rule == h.Rule && seen.Blacklisted == h.Blacklisted {
			return
		}
	}
	e.Hazards = append(e.Hazards, h)
}

// Conceals reports whether the hazard means that some of the call's effects are not known.
func (h Hazard) Conceals() bool {
	return h.Rule == "unreadable" || h.Rule == "unparsable" || h.Rule == "remote-code"
}

// Unparsed reports whether some of the call's text could not be read to its end.
func (e *Effects) Unparsed() bool {
	return slices.ContainsFunc(e.Hazards, func(h Hazard) bool { return h.Rule == "unparsable" })
}
