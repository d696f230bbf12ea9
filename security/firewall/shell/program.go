package shell

import (
	"slices"
	"strings"
	"sync"

	"github.com/elfbot/elfbot/security/firewall/effect"
)

// A role is what a program does with one argument.
type role uint8

const (
	named       role = iota // may be a path that is read or written; the role of whatever a row leaves out
	text                    // a pattern, message or number: never a path
	stat                    // a path whose size or existence is looked at
	list                    // a directory that is listed
	read                    // a file that is read
	readTree                // a file or a whole directory that is read
	write                   // a file that is written
	replace                 // a file that is written anew
	remove                  // a path that is deleted
	secret                  // a key or a file of settings that is used, and not shown
	enter                   // the directory in which the rest happens
	filter                  // a pattern for the names of the files that are read; a leading ! leaves them out
	exclude                 // a pattern for files and directories to leave out
	excludeFile             // likewise, for files alone
	excludeDir              // likewise, for directories alone
	upload                  // text, or @file
	address                 // a URL
	mount                   // SOURCE:TARGET, where the source is shared with a container
	query                   // statements for a database
	script                  // shell text that is run
	setting                 // NAME=value for the program that is started
	command                 // this operand and all after it are a command
	phrase                  // this operand and all after it, joined, are shell text
	verb                    // a subcommand, whose row is named "program verb" or "program *"
	lead                    // an option's text that takes the first operand's place, as with grep -e
	leadFile                // likewise, but read from a file

	// These mark options that take no value.
	recursive // paths stand for whole trees
	inPlace   // what is read is written too
	outward   // the program does more than read and write the files that it names
	plain     // nothing; listed so that it is not taken for the start of a longer option
)

type (
	roles   []role
	options map[role]string // the options that have each role, separated by spaces
)

// A trait is a fact about a whole program.
type trait uint16

const (
	filesOnly  trait = 1 << iota // it does nothing but what its row says, so the workspace mode may pass it
	open                         // its arguments can make it run or destroy anything, so no pattern is offered for it
	here                         // with no path, it works on the current directory
	privileged                   // it raises privileges
	network                      // it prints what it downloads, and sends what it is given
	decodes                      // what it prints is in disguise until it runs
	selects                      // it prints some of the lines that it is given
	boxes                        // its command runs in a container
	remote                       // its command runs on another machine
	inShell                      // its command may change the shell's own state
	looseCase                    // its options ignore case and are never bundled, as in PowerShell
	unbundled                    // a word with one dash is one option, as -count is
	slashes                      // its options start with a slash, as in cmd
	byVerb                       // its verbs tell what it does, as an unknown program's do
	counts                       // it prints only a count or a checksum of what it reads
)

// A program is a row of the tables. To teach the firewall a program, add a row.
type program struct {
	names    string // separated by commas
	operands roles  // the last role repeats; none means named
	options  options
	traits   trait
	wrapping effect.Wrapping
	// sweep says which files it takes from a directory; without it, all but those that its options leave out.
	sweep func(*invocation, *effect.Filter)
	// then reads what roles cannot say, and returns what the program prints.
	then func(*reader, *invocation) string

	optionRoles map[string]role
	longOptions []string
}

func (p *program) is(t trait) bool { return p.traits&t != 0 }

func (p *program) operandRole(i int) role {
	if len(p.operands) == 0 {
		return named
	}
	return p.operands[min(i, len(p.operands)-1)]
}

// programs is a function variable set in init, since the rows refer back to the reader that uses them.
var programs func() map[string]*program

func init() {
	programs = sync.OnceValue(func() map[string]*program {
		byName := make(map[string]*program, 1024)
		rows := slices.Concat(filePrograms(), builtinPrograms(), wrapperPrograms(), toolPrograms(), gitPrograms(), windowsPrograms())
		for i := range rows {
			row := &rows[i]
			row.optionRoles = map[string]role{}
			for role, names := range row.options {
				for name := range strings.FieldsSeq(names) {
					row.optionRoles[name] = role
					if strings.HasPrefix(name, "--") || row.is(looseCase) {
						row.longOptions = append(row.longOptions, name)
					}
				}
			}
			slices.Sort(row.longOptions)
			for name := range strings.SplitSeq(row.names, ",") {
				byName[strings.TrimSpace(name)] = row
			}
		}
		return byName
	})
}

var unknownProgram = program{traits: byVerb}

// lookupProgram also finds python3.12 under python, and mkfs.ext4 under mkfs.
func lookupProgram(name string) (string, *program) {
	table := programs()
	if strings.Contains(name, " ") {
		return name, &unknownProgram // a row with a space in its name is a subcommand's
	}
	if row := table[name]; row != nil {
		return name, row
	}
	stem, _, _ := strings.Cut(name, ".")
	if bare := strings.TrimRight(name, "0123456789.-"); table[bare] != nil && !table[bare].is(filesOnly) {
		return bare, table[bare]
	} else if stem == "mkfs" {
		return stem, table[stem]
	}
	return name, &unknownProgram
}

// An invocation is one program's arguments, sorted by role.
type invocation struct {
	*program
	name     string
	args     []string // after the program's name and verb
	offset   int      // of args among the command's words
	stdin    string
	index    int // of the command among the effects
	operands []string
	given    []option
	filter   *effect.Filter // which files it takes from a directory; nil if it goes through none
	rest     int            // where in args a command, phrase or verb starts; len(args) if none does
	tree     bool
	led      bool // an option took the first operand's place
	doubtful bool // an option may have taken an operand as its value
	dashes   bool // "--" ended the options

	lastGiven  map[string]int // for each option, one more than its last index in given
	rolesGiven uint64         // a bit for each role among the options
}

type option struct {
	name, value string
	role        role
	at          int // the index in args of the word that holds the value; -1 if it has none
}

// has reports whether any of the options was given.
func (c *invocation) has(names ...string) bool {
	_, ok := c.value(names...)
	return ok
}

// value is that of the last of the options that was given.
func (c *invocation) value(names ...string) (string, bool) {
	last := -1
	for _, name := range names {
		last = max(last, c.lastGiven[name]-1)
	}
	if last < 0 {
		return "", false
	}
	return c.given[last].value, true
}

func (c *invocation) hasRole(want role) bool { return c.rolesGiven&(1<<want) != 0 }

// parse sorts the arguments into options and operands, as getopt would.
func (c *invocation) parse() {
	c.rest = len(c.args)
	for i := 0; i < len(c.args); i++ {
		arg := c.args[i]
		switch next := c.operandRole(len(c.operands)); {
		case arg == "--" && !c.dashes:
			c.dashes = true
		case c.is(slashes) && isSwitch(arg):
			name, _, _ := strings.Cut(strings.ToLower(arg), ":")
			c.given = append(c.given, option{name: name, role: c.switchRole(name), at: -1})
		case isOption(arg) && !c.dashes:
			i = c.parseOption(i)
		case next == command || next == phrase || next == verb:
			c.rest, i = i, len(c.args)
		default:
			c.operands = append(c.operands, arg)
		}
	}
	if len(c.given) > 0 {
		c.lastGiven = map[string]int{}
	}
	for i, o := range c.given {
		c.lastGiven[o.name], c.rolesGiven = i+1, c.rolesGiven|1<<o.role
	}
	c.tree, c.led = c.hasRole(recursive), c.hasRole(lead) || c.hasRole(leadFile)
}

func isSwitch(arg string) bool {
	name, _, _ := strings.Cut(arg, ":")
	return len(name) > 1 && len(name) <= 8 && name[0] == '/' && !strings.ContainsAny(name[1:], `/\.*`) && (len(name) <= 3 || name != strings.ToLower(name) || name == "/mir" || name == "/purge")
}

// parseOption reads the option at i, and returns the index of the last word that it took.
func (c *invocation) parseOption(i int) int {
	arg := c.args[i]
	name, value, attached := strings.Cut(arg, "=")
	if c.is(looseCase) {
		name, value, attached = strings.Cut(arg, ":")
		name = strings.ToLower(name)
	}
	role, listed := c.optionRoles[name]
	if long := arg[1] == '-' || c.is(looseCase); long && !listed {
		// A long option may be cut short. One that seems to take text may be an
		// unlisted switch instead, and must not swallow a path.
		for _, full := range c.longOptions {
			if strings.HasPrefix(full, name) && (attached || c.optionRoles[full] != text || c.is(looseCase)) {
				name, role, listed = full, c.optionRoles[full], true
				break
			}
			c.doubtful = c.doubtful || strings.HasPrefix(full, name) && len(name) > 2 && name != "--color"
		}
	} else if !long && (!listed || len(name) == 2) && len(c.optionRoles) > 0 && !c.is(unbundled) {
		return c.parseBundle(i)
	}
	switch {
	case attached:
		c.given = append(c.given, option{name, value, role, i})
	case listed && role < recursive && i+1 < len(c.args):
		i++
		c.given = append(c.given, option{name, c.args[i], role, i})
	default:
		c.given = append(c.given, option{name, "", c.switchRole(name), -1})
	}
	return i
}

// switchRole is the role of an option that has no value.
func (c *invocation) switchRole(name string) role {
	if role := c.optionRoles[name]; role >= recursive {
		return role
	}
	return plain
}

// parseBundle reads -abc, where the first letter that takes a value gets the rest.
func (c *invocation) parseBundle(i int) int {
	arg := c.args[i]
	for at := 1; at < len(arg); at++ {
		name := shortOption(arg[at])
		role, listed := c.optionRoles[name]
		switch {
		case role == inPlace:
			c.given = append(c.given, option{name, arg[at+1:], role, -1})
			return i
		case !listed && strings.IndexByte("/~.=@", arg[at]) >= 0:
			c.given = append(c.given, option{arg[:at], strings.TrimPrefix(arg[at:], "="), named, i})
			return i
		case !listed || role >= recursive:
			c.given = append(c.given, option{name, "", c.switchRole(name), -1})
		case at+1 < len(arg):
			c.given = append(c.given, option{name, strings.TrimPrefix(arg[at+1:], "="), role, i})
			return i
		case i+1 < len(c.args):
			c.given = append(c.given, option{name, c.args[i+1], role, i + 1})
			return i + 1
		default:
			c.given = append(c.given, option{name, "", plain, -1})
		}
	}
	return i
}

func shortOption(letter byte) string {
	const all = "-a-b-c-d-e-f-g-h-i-j-k-l-m-n-o-p-q-r-s-t-u-v-w-x-y-z"
	if 'a' <= letter && letter <= 'z' {
		return all[2*(letter-'a'):][:2]
	}
	return string([]byte{'-', letter})
}
