// Package insidegit stands in front of git inside the sandbox, so that a command does all its work or none.
// It keeps the sandbox's stand-ins out of commits, refuses what would stop at a file that cannot be written,
// and notes the upstreams that git cannot save. It confines nothing: only [SaveSettings] runs outside, and trusts nothing.
package insidegit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/internal/files"
)

// The variables by which the proof describes the sandbox. The two lists have a full path on each line, and are set only where there are no mounts to read.
const (
	AgentVariable    = "ELFBOT_SANDBOX_AGENT"
	ProjectVariable  = "ELFBOT_SANDBOX_PROJECT"
	HiddenVariable   = "ELFBOT_SANDBOX_HIDDEN"
	ReadOnlyVariable = "ELFBOT_SANDBOX_READ_ONLY"
)

// Runner starts a program with the caller's input and output and more variables, and returns its status.
type Runner func(program string, args []string, variables ...string) int

// command is one run of git.
type command struct {
	program string
	start   Runner
	globals []string // the options before the verb
	verb    string
	args    []string
	more    []string // variables
	scratch []string // files to remove at the end

	root, gitDir, common string
}

// onlyReads are the verbs that neither look at the checkout's files nor change settings.
var onlyReads = strings.Fields(`log show blame rev-list cat-file ls-tree ls-remote for-each-ref show-ref symbolic-ref merge-base rev-parse
	shortlog reflog hash-object version help var clone fetch tag`)

// Run runs git, which is the program, with a command line's arguments, and returns its status.
func Run(program string, args []string, start Runner) int {
	c := &command{program: program, start: start}
	c.parse(args)
	if c.verb == "" || slices.Contains(c.args, "--help") || slices.Contains(c.args, "-h") {
		return start(program, args)
	}
	if c.verb == "init" {
		return c.init()
	}
	if !c.locate() {
		return start(program, args)
	}
	c.expandAlias()
	if _, err := os.Stat(c.pending()); err == nil {
		c.set("include.path", c.pending())
	}
	if slices.Contains(onlyReads, c.verb) {
		return c.run(c.args...)
	}
	status, err := c.work()
	switch {
	case err != nil:
		fmt.Fprintf(os.Stderr, "elfbot: git changed nothing. %v\n", err)
		return 1
	case status != 0 && !writable(c.gitDir):
		fmt.Fprintf(os.Stderr, "elfbot: the sandbox cannot write %s. %s\n", c.gitDir, c.entryAdvice())
	}
	return status
}

func (c *command) work() (int, error) {
	guards := findGuards(c.root)
	restore, err := c.overlook(guards)
	defer func() {
		restore()
		for _, file := range c.scratch {
			_ = os.Remove(file)
		}
	}()
	if err == nil && (len(guards.readOnly)+len(guards.covered) > 0 || !writable(c.root)) {
		err = c.check(guards)
	}
	if err != nil {
		return 0, err
	}
	if c.verb == "commit" {
		c.unstage(guards)
	}
	if c.verb == "add" {
		defer c.unstage(guards)
	}
	if writable(c.common+"/config") || !writable(c.gitDir) {
		return c.run(c.args...), nil
	}
	return c.withFixedSettings()
}

const leave = "To do this, ask to run the command outside the sandbox."

// entryAdvice names the project's entry only where that would help. It opens the repository of the session's own checkout, and no other worktree's part.
func (c *command) entryAdvice() string {
	if !files.Within(os.Getenv(ProjectVariable), c.root) {
		return leave
	}
	return "Ask the user to run `elfbot install " + os.Getenv(AgentVariable) + " --project` in this project and to start the session again, or ask to run the command outside the sandbox."
}

func (c *command) parse(args []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}, arg) && i+1 < len(args):
			c.globals, i = append(c.globals, arg, args[i+1]), i+1
		case strings.HasPrefix(arg, "-"):
			c.globals = append(c.globals, arg)
		default:
			c.verb, c.args = arg, slices.Clone(args[i+1:])
			return
		}
	}
}

// expandAlias replaces an alias of plain words, so that the verb is known. git lets none stand for one of its own commands.
func (c *command) expandAlias() {
	if slices.Contains(onlyReads, c.verb) || slices.Contains([]string{"status", "diff", "add", "commit"}, c.verb) {
		return
	}
	alias := c.line("config", "alias."+c.verb)
	if alias != "" && !strings.ContainsAny(alias, `!"'\`) && !slices.Contains(strings.Fields(c.output("--list-cmds=main")), c.verb) {
		c.parse(append(strings.Fields(alias), c.args...))
	}
}

// locate finds the checkout. Where the agent started in a subfolder, a stand-in named .git may lie in the way.
func (c *command) locate() bool {
	ask := func() bool {
		paths := strings.Split(c.line("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"), "\n")
		if len(paths) == 3 {
			c.root, c.gitDir, c.common = paths[0], paths[1], paths[2]
		}
		return len(paths) == 3
	}
	if ask() {
		return true
	}
	if root := checkoutAboveStandIn(c.dir()); root != "" {
		c.more = []string{"GIT_DIR=" + root + "/.git", "GIT_WORK_TREE=" + root}
		return ask()
	}
	return false
}

// dir is where git runs.
func (c *command) dir() string {
	dir, _ := os.Getwd()
	for i, option := range c.globals {
		if option == "-C" && i+1 < len(c.globals) {
			dir = resolve(dir, c.globals[i+1])
		}
	}
	return dir
}

func (c *command) set(key, value string) { c.globals = append(c.globals, "-c", key+"="+value) }

// run runs the command with these arguments.
func (c *command) run(args ...string) int { return c.runVerb(append([]string{c.verb}, args...)...) }

func (c *command) runVerb(args ...string) int {
	return c.start(c.program, slices.Concat(c.globals, args), c.more...)
}

// try runs git quietly, and returns its output.
func (c *command) try(args ...string) (string, error) {
	cmd := exec.Command(c.program, slices.Concat(c.globals, args)...) //nolint:noctx // it ends with the command that it is part of
	cmd.Env = append(os.Environ(), c.more...)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(string(exit.Stderr)))
	}
	return string(out), err
}

// output is empty if git fails.
func (c *command) output(args ...string) string {
	if out, err := c.try(args...); err == nil {
		return out
	}
	return ""
}

func (c *command) line(args ...string) string { return strings.TrimSpace(c.output(args...)) }

// names runs git with -z after its verb, and returns the names that it lists.
func (c *command) names(args ...string) []string {
	verb := 0
	if args[0] == "-C" {
		verb = 2
	}
	return strings.FieldsFunc(c.output(slices.Insert(args, verb+1, "-z")...), func(r rune) bool { return r == 0 })
}

// has reports whether one of the options is given. A short one may stand among others, and a long one may have a value.
func (c *command) has(options ...string) bool {
	for _, arg := range c.args {
		name, _, _ := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return false
		case slices.Contains(options, name):
			return true
		case len(arg) > 2 && len(arg) < 5 && arg[0] == '-' && arg[1] != '-':
			if slices.ContainsFunc(options, func(o string) bool { return len(o) == 2 && strings.Contains(arg[1:], o[1:]) }) {
				return true
			}
		}
	}
	return false
}

// operands returns the arguments that are no options, before and after "--". Valued are the options whose value follows them.
func (c *command) operands(valued ...string) (before, after []string) {
	for i := 0; i < len(c.args); i++ {
		switch arg := c.args[i]; {
		case arg == "--":
			return before, c.args[i+1:]
		case arg == "-":
			before = append(before, "@{-1}")
		case !strings.HasPrefix(arg, "-"):
			before = append(before, arg)
		case slices.Contains(valued, arg) || len(arg) == 3 && arg[1] != '-' && slices.Contains(valued, "-"+arg[2:]):
			i++
		}
	}
	return before, nil
}

// value returns the value of the last of these options that is given.
func (c *command) value(options ...string) (value string) {
	for i, arg := range c.args {
		name, joined, isJoined := strings.Cut(arg, "=")
		switch {
		case isJoined && slices.Contains(options, name):
			value = joined
		case i+1 < len(c.args) && (slices.Contains(options, arg) || len(arg) == 3 && arg[0] == '-' && arg[1] != '-' && slices.Contains(options, "-"+arg[2:])):
			value = c.args[i+1]
		}
	}
	return value
}
