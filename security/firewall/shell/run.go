package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// launch is how a command is started.
type launch struct {
	env      []string
	offset   int  // of its words among its parent's
	external bool // by another program, which knows no functions or aliases
}

// run reads one command whose words are expanded.
func (r *reader) run(words []string, stdin string, how launch) string {
	if len(words) == 0 || !r.enter() {
		return ""
	}
	defer r.leave()
	var out string
	if !how.external {
		if f := r.functions[words[0]]; f != nil {
			// The definition may not have run, so a program of that name is read as well.
			if out = r.callFunction(f, words[1:], stdin); programs()[words[0]] == nil {
				return out
			}
		}
		if alias := r.aliases[words[0]]; alias != nil && r.spend(len(words)*stepFuel) {
			out += r.run(slices.Concat(alias, words[1:]), stdin, launch{external: true})
		}
	}
	name := ProgramName(strings.TrimPrefix(words[0], "="))
	c := &invocation{args: words[1:], offset: 1, stdin: stdin, index: len(r.Commands)}
	c.name, c.program = lookupProgram(r.unalias(name))
	r.Commands = append(r.Commands, effect.Command{Env: how.env, Words: words, Program: name, Parent: r.parent, Offset: how.offset})
	if name != "[" && place.Wild(c.name) {
		r.unreadable()
		r.guessProgram(name, words, stdin)
	}
	parent := r.parent
	r.parent = c.index
	out += r.invoke(c)
	if r.parent = parent; !standard(words[0]) {
		r.ownProgram(c, words)
	}
	r.findHazards(c, words[1:])
	return out
}

// guessProgram reads a wildcard such as /bin/r? as each dangerous program that it fits.
func (r *reader) guessProgram(name string, words []string, stdin string) {
	for _, known := range []string{"rm", "cat", "sh", "bash", "dd", "shutdown"} {
		if place.Known(name) && name != "*" && place.Match(name, known) && r.spend(len(words)*stepFuel) {
			r.run(slices.Concat([]string{known}, words[1:]), stdin, launch{external: true})
		}
	}
}

// standard reports whether a word names the usual program of that name, not one that the agent could have written.
func standard(word string) bool {
	dir, _ := path.Split(word)
	return !strings.Contains(word, `\`) && (dir == "" || dir == "/bin/" || dir == "/usr/bin/" || dir == "/usr/local/bin/" || dir == "/opt/homebrew/bin/")
}

// ownProgram reads a program that is named by its path: it may be anything, whatever it is called.
func (r *reader) ownProgram(c *invocation, words []string) {
	cmd := &r.Commands[c.index]
	if cmd.FilesOnly = false; cmd.Wrapping == effect.Transparent {
		cmd.Wrapping = effect.Plain
	}
	r.touch(effect.Stat, words[0], false)
	if c.is(filesOnly) {
		for _, arg := range words[1:] {
			r.mention(arg)
		}
	}
	if text := r.contents(words[0]); text != fileText {
		firstLine, _, _ := strings.Cut(text, "\n")
		if strings.HasPrefix(firstLine, "#!") && !strings.Contains(firstLine, "sh") {
			r.code(text, false)
		} else {
			r.subshell(text, words[1:], "")
		}
	}
}

// invoke applies a program's row to its arguments.
func (r *reader) invoke(c *invocation) string {
	dirs, accesses := r.dirs, len(r.Accesses)
	c.parse()
	cmd := &r.Commands[c.index]
	cmd.FilesOnly, cmd.Open, cmd.Wrapping = c.is(filesOnly) && c.confinable(), c.is(open), c.wrapping
	if c.is(privileged) {
		r.Flag("privilege", "runs with raised privileges")
	}
	if c.is(network) && strings.Contains(c.stdin, place.Secret) {
		r.Flag("secret-in-url", "sends secrets from the environment over the network")
	}
	moved := r.applyOptions(c)
	r.applyOperands(c)
	if len(r.Accesses) > accesses && c.rest < len(c.args) && c.wrapping == effect.Transparent {
		r.Commands[c.index].Wrapping = effect.Plain
	}
	var out string
	switch last := c.operandRole(len(c.operands)); {
	case c.then != nil:
		out = c.then(r, c)
	case last == verb:
		out = r.subcommand(c)
	case last == command || last == phrase:
		out = r.wrapped(c)
	default:
		out = r.output(c)
	}
	if moved {
		r.dirs = dirs
	}
	return out
}

// confinable reports whether the arguments are all that they seem. An unknown
// word could be any option, and so could a file's name that a wildcard matches.
func (c *invocation) confinable() bool {
	hasRiskyOptions := c.is(open) || c.options[script] != "" || c.options[write] != "" || c.options[outward] != ""
	for _, arg := range c.args {
		if !place.Known(arg) {
			return false
		}
	}
	for i, arg := range c.operands {
		if hasRiskyOptions && arg != "" && place.Wild(arg[:1]) && c.roleOf(i) != text && !c.dashes {
			return false
		}
	}
	return !c.doubtful && !c.hasRole(outward) && !c.hasRole(script)
}

func (c *invocation) roleOf(operand int) role {
	if c.led {
		operand++
	}
	return c.operandRole(operand)
}

// impure notes that this use of a program does more than read and write files.
func (r *reader) impure(c *invocation) {
	cmd := &r.Commands[c.index]
	if cmd.FilesOnly = false; cmd.Wrapping == effect.Transparent {
		cmd.Wrapping = effect.Plain
	}
}

func (r *reader) applyOptions(c *invocation) (moved bool) {
	for _, o := range c.given {
		switch {
		case o.role == enter:
			r.changeDir(o.value)
			moved = true
		case o.role == named && takesText(o.name, o.value):
		case o.role < recursive:
			r.apply(o.role, o.value, false)
		case o.role == plain && len(c.optionRoles) == 0 && len(o.name) > 2 && strings.IndexByte("/~.", o.name[2]) >= 0 && !takesText(o.name[:2], o.name[2:]):
			r.mention(o.name[2:])
		}
	}
	return moved
}

// takesText knows the options that mean the same to most programs: prose,
// what to leave out, and where to look for installed software.
func takesText(name, value string) bool {
	if installed(value) {
		for _, word := range []string{"prefix", "path", "dir", "root", "home", "with-", "include", "lib", "compiler", "python", "isystem"} {
			if strings.Contains(strings.ToLower(name), word) && !strings.Contains(name, "out") && !strings.Contains(name, "dest") {
				return true
			}
		}
		return name == "-I" || name == "-L" || name == "-B" || name == "-F" || strings.HasPrefix(name, "-D")
	}
	if strings.HasSuffix(name, "file") || strings.HasSuffix(name, "from") || strings.HasSuffix(name, "path") {
		return false
	}
	for _, word := range []string{"exclude", "ignore", "skip", "message", "title", "body", "description", "comment", "grep", "regex", "label", "url", "endpoint", "route"} {
		if len(name) > 3 && strings.Contains(name, word) {
			return true
		}
	}
	return false
}

func (r *reader) applyOperands(c *invocation) {
	paths := 0
	for i, arg := range c.operands {
		role := c.roleOf(i)
		if role == named && c.followsTextOption(arg) {
			continue
		}
		if role == read && c.hasRole(inPlace) {
			r.touch(effect.Write, arg, false)
		}
		if r.apply(role, arg, c.tree); role != text {
			paths++
		}
	}
	if last := c.operandRole(len(c.operands) + 1); paths == 0 && c.is(here) && (last != read || c.tree) && (last != readTree || c.stdin == "") {
		r.apply(last, ".", c.tree)
		c.operands = append(c.operands, ".")
	}
	for _, o := range c.given {
		if o.role != filter || strings.HasPrefix(o.value, "!") {
			continue
		}
		for _, pattern := range Braces(o.value) {
			for _, name := range withDotFiles(pattern) {
				r.touch(effect.Read, name, false)
			}
		}
	}
	if c.program == &unknownProgram {
		r.findWrapped(c)
	}
}

// followsTextOption reports whether an operand is only ever the value of an option that takes text.
func (c *invocation) followsTextOption(arg string) bool {
	if len(c.args) > 256 || !strings.ContainsAny(arg, `./\_`) {
		return false
	}
	for i, other := range c.args {
		if other == arg && (i == 0 || !isOption(c.args[i-1]) || !mayBeValue(c.args, i) || !takesText(c.args[i-1], arg)) {
			return false
		}
	}
	return true
}

func (r *reader) apply(role role, arg string, tree bool) {
	switch role {
	case named:
		r.mention(arg)
	case stat:
		r.touch(effect.Stat, arg, false)
	case list:
		r.touch(effect.List, arg, tree)
	case read, readTree, leadFile:
		r.touch(effect.Read, arg, tree || role == readTree)
	case write:
		r.touch(effect.Write, arg, tree)
	case remove:
		r.touch(effect.Delete, arg, tree)
	case upload:
		if i := strings.IndexAny(arg, "@<"); i >= 0 && !strings.ContainsAny(arg[:i], "{ &") && (i == 0 || arg[i-1] == '=' || !strings.Contains(arg[:i], "=")) {
			file, _, _ := strings.Cut(arg[i+1:], ";")
			r.touch(effect.Read, strings.Trim(file, `"`), false)
		}
	case address:
		if _, local := place.FromURL(arg); local {
			for _, one := range Braces(arg) {
				r.touch(effect.Read, one, false)
			}
		} else {
			r.URLs = append(r.URLs, arg)
		}
	case mount:
		r.mount(arg)
	case query:
		r.query(arg)
	case script:
		r.subshell(arg, nil, "")
	case setting:
		if _, value, ok := strings.Cut(arg, "="); ok && !strings.HasPrefix(value, "/") {
			r.mention(value)
		}
	default:
	}
}

// mention reads an argument whose meaning is not known, for any path that it holds.
func (r *reader) mention(arg string) {
	_, local := place.FromURL(arg)
	switch {
	case arg == "" || len(arg) > 4096 || strings.Contains(arg, "\n"):
	case local:
		r.touch(effect.Name, arg, false)
	case strings.Contains(arg, "://"):
		r.URLs = append(r.URLs, arg)
	case strings.Contains(arg, " ") && !place.IsAbs(arg) && !strings.HasPrefix(arg, "./") && !strings.HasPrefix(arg, "../") && place.Known(arg[:1]):
	case installed(arg) && isTool(arg):
	default:
		if name, value, ok := strings.Cut(arg, "="); ok && takesText(name, value) || ok && installed(value) && name == strings.ToUpper(name) {
			return
		}
		if r.touch(effect.Name, arg, false); place.IsAbs(arg) && arg[0] != '/' || !strings.ContainsAny(arg, "=@:,") {
			return
		}
		for piece := range strings.FieldsFuncSeq(arg, func(c rune) bool { return strings.ContainsRune("=@:,", c) }) {
			r.touch(effect.Name, piece, false)
		}
	}
}

// isTool reports whether a path is that of a known interpreter or compiler, as in "virtualenv -p /usr/bin/python3".
func isTool(p string) bool {
	_, row := lookupProgram(ProgramName(p))
	return row != &unknownProgram && strings.HasPrefix(p, "/usr/") && strings.HasSuffix(path.Dir(p), "/bin") && (row.is(open) || row.options[text] != "")
}

// findWrapped reads a command that an unknown program is plainly given to run.
func (r *reader) findWrapped(c *invocation) {
	for i := 0; i+1 < len(c.args); i++ {
		next := c.args[i+1]
		switch name := ProgramName(c.args[i]); {
		case name == "--" && programs()[ProgramName(next)] != nil:
			r.start(c, i+1)
		case (name == "sh" || name == "bash" || name == "zsh") && isOption(next) && strings.HasSuffix(next, "c"), name == "sudo",
			name == "rm" && i == 0 && (next == "-rf" || next == "-fr"):
			r.start(c, i)
		default:
			continue
		}
		return
	}
}

// output is what a program with no reader of its own prints.
func (r *reader) output(c *invocation) string {
	var fromFiles strings.Builder
	for i, arg := range c.operands {
		if c.roleOf(i) == read && arg != "-" && len(r.made) > 0 {
			r.print(&fromFiles, r.contents(arg))
		} else if c.roleOf(i) == read && arg != "-" {
			return c.transformed(fileText)
		}
	}
	return c.transformed(c.stdin + fromFiles.String())
}

func (c *invocation) transformed(input string) string {
	switch {
	case c.is(network|decodes) || strings.Contains(input, hidden):
		return hidden
	case strings.Contains(input, place.Secret):
		return place.Secret
	case c.is(selects) && place.Known(input) && input != "" && c.keepsLines():
		return fieldBreak + input
	case input != "" && !place.Wild(input) && c.is(filesOnly):
		// Known text that comes out changed is a way to spell something unseen.
		return hidden
	}
	return unknown
}

// keepsLines reports whether a filter's options leave each line as it is.
func (c *invocation) keepsLines() bool {
	harmless := "vEFiuwxeznr0123456789"
	if c.is(here) {
		harmless = "vEFiwxez" // a search's -n and -r add to the lines
	}
	return !slices.ContainsFunc(c.given, func(o option) bool { return len(o.name) != 2 || !strings.Contains(harmless, o.name[1:]) })
}

func (r *reader) subcommand(c *invocation) string {
	if c.rest == len(c.args) {
		return unknown
	}
	sub := &invocation{name: c.name + " " + c.args[c.rest], args: c.args[c.rest+1:], offset: c.offset + c.rest + 1, stdin: c.stdin, index: c.index}
	if sub.program = programs()[sub.name]; sub.program == nil {
		sub.args, sub.offset = c.args[c.rest:], sub.offset-1
		if sub.program = programs()[c.name+" *"]; sub.program == nil {
			sub.program = &unknownProgram
		}
	}
	if !r.enter() {
		return unknown
	}
	defer r.leave()
	confined := r.Commands[c.index].FilesOnly
	out := r.invoke(sub)
	r.Commands[c.index].FilesOnly = r.Commands[c.index].FilesOnly && confined
	for _, o := range sub.given {
		if o.at >= 0 {
			o.at += sub.offset - c.offset
			c.given = append(c.given, o)
		}
	}
	return out
}

// wrapped reads the command that a wrapper starts.
func (r *reader) wrapped(c *invocation) (out string) {
	if c.rest == len(c.args) && !c.is(remote) {
		r.impure(c)
		if c.is(privileged) && c.stdin != "" {
			r.runInput(c.stdin, nil)
		}
		return unknown
	}
	if c.is(inShell) {
		return r.start(c, c.rest)
	}
	boxed := r.boxed
	r.isolated(func() {
		if r.boxed = boxed || c.is(boxes); c.is(remote) {
			r.dirs = []directory{{path: r.Site.Home}}
		}
		if c.rest == len(c.args) {
			r.runInput(c.stdin, nil)
		} else {
			out = r.start(c, c.rest)
		}
	})
	if r.boxed = boxed; c.is(remote) {
		return hidden
	}
	return out
}

// start runs the arguments from an index on, after any NAME=value among them.
func (r *reader) start(c *invocation, from int) string {
	if c.operandRole(len(c.operands)) == phrase {
		return r.subshell(strings.Join(c.args[from:], " "), nil, c.stdin)
	}
	first := from
	for first < len(c.args) && strings.IndexByte(c.args[first], '=') > 0 {
		first++
	}
	if first == len(c.args) {
		r.impure(c)
		return place.Secret
	}
	if !r.spend(len(c.args) - first) {
		return unknown
	}
	return r.runWith(c.args[from:first], c.args[first:], c.stdin, c.offset+first)
}

// subshell reads shell text that another process runs.
func (r *reader) subshell(text string, args []string, stdin string) (out string) {
	r.isolated(func() {
		if len(args) > 0 {
			r.setArguments(args)
		}
		out = r.script(Bash, text, stdin)
	})
	return out
}

// runInput reads a script that comes from a file or a pipe.
func (r *reader) runInput(text string, args []string) string {
	if text == "" || text == fileText {
		return unknown
	}
	return r.subshell(text, args, "")
}

// withDotFiles adds the hidden names that a search's pattern also matches, as *.env does .env.
func withDotFiles(pattern string) []string {
	switch rest := strings.TrimLeft(place.Base(pattern), "*?"); {
	case rest == place.Base(pattern):
	case strings.HasPrefix(strings.ToLower(rest), "env"):
		return []string{pattern, "." + rest}
	case strings.HasPrefix(rest, ".") && len(rest) > 3:
		return []string{pattern, rest}
	}
	return []string{pattern}
}
