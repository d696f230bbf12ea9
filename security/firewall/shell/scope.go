package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

const (
	maxDirs     = 8   // that the shell may be in at one point
	maxVariants = 256 // readings of one command
	maxDir      = 1024
)

// scope is the shell's state. Where the path taken through the command is not
// known, a variable or the directory has several possible values.
type scope struct {
	dirs []directory // the likeliest first
	vars map[string][]string
	log  []assignment // to undo a subshell, and to merge a branch

	locals []assignment // to undo when the function being read returns; nil outside one
	jumped bool         // after a break or return, what follows may not run
}

type directory struct {
	path     string
	doubtful bool // the shell is here only if something failed
}

type assignment struct {
	name   string
	before []string // nil: it came from the environment
}

func (r *reader) set(name string, values ...string) {
	if r.vars == nil {
		r.vars = map[string][]string{}
	}
	r.Spend(len(values))
	r.log = append(r.log, assignment{name, r.vars[name]})
	r.vars[name] = values
}

func (r *reader) restore(changes []assignment) {
	for _, old := range slices.Backward(changes) {
		r.set(old.name, old.before...)
	}
}

// isolated reads a part whose changes to the state do not last, such as a subshell.
func (r *reader) isolated(read func()) {
	dirs, mark := r.dirs, len(r.log)
	read()
	r.undo(mark)
	r.dirs = dirs
}

func (r *reader) undo(mark int) {
	for _, change := range slices.Backward(r.log[mark:]) {
		r.vars[change.name] = change.before
	}
	r.log = r.log[:mark]
}

// branch reads a part that may not run, and keeps both outcomes. If it is
// expected to run, the directory from before it is only a doubtful one.
func (r *reader) branch(expected bool, read func()) {
	dirs, mark := r.dirs, len(r.log)
	read()
	r.dirs = r.mergeDirs(r.dirs, dirs, expected)
	if len(r.log) == mark {
		return
	}
	after := map[string][]string{}
	for _, change := range r.log[mark:] {
		after[change.name] = r.vars[change.name]
	}
	r.undo(mark)
	for name, values := range after {
		before := r.vars[name]
		if before == nil {
			before = []string{r.inherited(name)}
		}
		values = slices.Clone(values)
		for _, value := range before {
			r.Spend(len(values) / 8)
			if !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		r.set(name, values...)
	}
}

func (r *reader) mergeDirs(likely, others []directory, doubtful bool) []directory {
	if slices.Equal(likely, others) {
		return likely
	}
	merged := slices.Clone(likely)
	for _, dir := range others {
		dir.doubtful = dir.doubtful || doubtful
		switch i := slices.IndexFunc(merged, func(d directory) bool { return d.path == dir.path }); {
		case i >= 0:
			merged[i].doubtful = merged[i].doubtful && dir.doubtful
		case len(merged) < maxDirs:
			merged = append(merged, dir)
		case dir.doubtful:
			r.Outward = true
		default:
			effect.Exceed("%d directories that it may be in", maxDirs)
		}
	}
	return merged
}

// changeDir moves the shell as if the change succeeds.
func (r *reader) changeDir(written string) {
	r.touch(effect.Enter, written, false)
	written = r.expandHome(written)
	var moved []directory
	for _, dir := range r.dirs {
		dir.path = r.Machine.Join(dir.path, written)
		if len(dir.path) > maxDir {
			effect.Exceed("%d bytes for a directory's path", maxDir)
		}
		moved = r.mergeDirs(moved, []directory{dir}, false)
	}
	if r.jumped {
		moved = r.mergeDirs(moved, r.dirs, true)
	}
	r.dirs = moved
}

// lookup gives one of a variable's possible values.
func (r *reader) lookup(name string) string {
	values := r.vars[name]
	if len(values) == 0 {
		return r.inherited(name)
	}
	value := values[r.choices.pick(name, len(values))]
	r.Spend(len(value))
	return value
}

func (r *reader) inherited(name string) string {
	if name == "PWD" {
		return r.Machine.Abs(r.dirs[0].path)
	}
	r.Outward = r.Outward || name != "HOME" && name != "?"
	if value, ok := wellKnown(r.Machine, name); ok {
		return value
	}
	r.productionVariable = r.productionVariable || strings.Contains(name, "PROD_") || strings.Contains(name, "PRODUCTION") || strings.Contains(name, "STAGING")
	if secretVariable(name) {
		return place.Secret
	}
	return unknown
}

// setArguments gives $1, $2 and $@ their values.
func (r *reader) setArguments(args []string) {
	r.set("@", strings.Join(args, fieldBreak))
}

func (r *reader) argument(name string) string {
	n, _ := strconv.Atoi(name)
	if r.vars["@"] == nil {
		return r.inherited(name)
	}
	if args := strings.Split(r.lookup("@"), fieldBreak); n >= 1 && n <= len(args) {
		return args[n-1]
	}
	return ""
}

// choices counts through the combinations of possible values that one command meets.
type choices []choice

type choice struct {
	name     string
	at, size int
}

func (c *choices) pick(name string, size int) int {
	if size < 2 {
		return 0
	}
	if i := slices.IndexFunc(*c, func(made choice) bool { return made.name == name }); i >= 0 {
		return (*c)[i].at % size
	}
	if len(*c) == maxVariants {
		tooManyVariants()
	}
	*c = append(*c, choice{name: name, size: size})
	return 0
}

// next moves to another combination, and reports whether there is one.
func (c *choices) next() bool {
	for last := len(*c) - 1; last >= 0; last-- {
		(*c)[last].at++
		if (*c)[last].at < (*c)[last].size {
			return true
		}
		*c = (*c)[:last]
	}
	return false
}

func tooManyVariants() { effect.Exceed("%d possible readings of one command", maxVariants) }

// variants calls read once for each combination of the values that it looks up.
// Each reading starts from the same directory, and their outcomes are merged.
func (r *reader) variants(node syntax.Node, read func()) {
	outer, start := r.choices, r.dirs
	r.choices = nil
	read()
	for n := 1; r.choices.next(); n++ {
		if n == maxVariants {
			tooManyVariants()
		}
		r.Spend(effect.Step + int(node.End().Offset()-node.Pos().Offset()))
		reached := r.dirs
		r.branch(false, func() {
			r.dirs = start
			read()
		})
		r.dirs = r.mergeDirs(reached, r.dirs, false)
	}
	r.choices = outer
}

// assign sets a variable, and reads what its value would make other programs do.
func (r *reader) assign(name, value string) {
	if before := r.vars[name]; r.jumped && !slices.Contains(before, value) {
		r.set(name, append([]string{value}, before...)...)
	} else {
		r.set(name, value)
	}
	switch name {
	case "PAGER", "GIT_PAGER", "MANPAGER", "EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_SSH_COMMAND", "GIT_EXTERNAL_DIFF", "PROMPT_COMMAND":
		r.isolated(func() { r.script(Bash, value, "") })
	case "BASH_ENV", "ENV_FILE":
		r.touch(effect.Read, value, false)
	case "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT":
		r.Flag("git-internals", "overrides git's settings")
	case "HUSKY", "LEFTHOOK":
		if value != "1" {
			r.Flag("skip-checks", "turns off the repository's hooks")
		}
	case "HUSKY_SKIP_HOOKS", "PRE_COMMIT_ALLOW_NO_CONFIG":
		r.Flag("skip-checks", "turns off the repository's hooks")
	}
}

// export assigns a variable for a program, which may open a path that it holds.
// Most such paths in system directories are search paths and tools.
func (r *reader) export(name, value string) {
	r.assign(name, value)
	if !strings.HasSuffix(name, "PATH") && !strings.HasSuffix(name, "FLAGS") && !installed(value) {
		r.mention(value)
	}
}

// installed reports whether a path lies where software is installed.
func installed(p string) bool {
	p = strings.ToLower(strings.ReplaceAll(p, `\`, "/"))
	return !strings.Contains(p, "..") && (p == "/usr" || strings.HasPrefix(p, "/usr/") || strings.HasPrefix(p, "c:/program files"))
}
