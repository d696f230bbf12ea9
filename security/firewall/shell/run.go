package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/redact"
)

// launch is how a command is started.
type launch struct {
	env      []string
	offset   int  // of its words among its parent's
	external bool // by another program, which knows no functions or aliases
}

// run reads one command whose words are expanded.
func (r *reader) run(words []string, stdin string, how launch) string {
	if len(words) == 0 {
		return ""
	}
	r.Spend(effect.Step)
	r.enter()
	defer r.leave()
	var out string
	if !how.external {
		if f := r.functions[words[0]]; f != nil {
			// The definition may not have run, so a program of that name is read as well.
			out = r.callFunction(f, words[1:], stdin)
			if programs()[words[0]] == nil {
				return out
			}
		}
		if alias := r.aliases[words[0]]; alias != nil {
			r.Spend((len(alias) + len(words)) * effect.Step)
			out += r.run(slices.Concat(alias, words[1:]), stdin, launch{external: true})
		}
	}
	name := ProgramName(strings.TrimPrefix(words[0], "="))
	c := &invocation{args: words[1:], offset: 1, stdin: stdin, index: len(r.Commands)}
	c.name, c.program = lookupProgram(r.unalias(name))
	r.Commands = append(r.Commands, effect.Command{Env: how.env, Words: words, Program: name, Parent: r.parent, Offset: how.offset, Piped: r.piped})
	if name != "[" && place.Wild(c.name) {
		r.unreadable()
		r.guessProgram(name, words, stdin)
	}
	parent := r.parent
	r.parent = c.index
	if printsVersion(words) {
		r.Commands[c.index].FilesOnly, r.parent = true, parent
		return unknown
	}
	r.Commands[c.index].Carried = r.carries(c.index)
	out += r.invoke(c)
	r.parent = parent
	if !Standard(words[0]) {
		r.ownProgram(c, words)
	}
	r.findHazards(c, words[1:])
	if cmd := &r.Commands[c.index]; cmd.Carried {
		cmd.Act, cmd.Verb = effect.RunsCode, 0
	} else if c.is(byVerb) {
		r.placeByVerb(c, words)
	}
	return out
}

// printsVersion knows the tools that load none of the project's code to print their version.
// The launchers of Rust, Java's build tools, yarn and pnpm all do.
func printsVersion(words []string) bool {
	if len(words) != 2 {
		return false
	}
	switch words[1] {
	case "--version":
		return inList(`node npm npx deno bun python python2 python3 pip pip3 uv ruby gem perl php java javac gcc g++ cc clang make cmake
			git gh docker psql sqlite3 curl jq rg bash tsc`, words[0])
	case "-v":
		return inList("node npm ruby php", words[0])
	case "-V":
		return inList("python python3 pip pip3", words[0])
	}
	return words[0] == "go" && words[1] == "version" || words[0] == "java" && words[1] == "-version"
}

// guessProgram reads a wildcard such as /bin/r? as each dangerous program that it fits.
func (r *reader) guessProgram(name string, words []string, stdin string) {
	for _, known := range []string{"rm", "cat", "sh", "bash", "dd", "shutdown"} {
		if place.Known(name) && name != "*" && place.Match(name, known) {
			r.Spend(len(words) * effect.Step)
			r.run(slices.Concat([]string{known}, words[1:]), stdin, launch{external: true})
		}
	}
}

// Standard reports whether a word names the usual program of that name, not one that the agent could have written.
func Standard(word string) bool {
	dir, _ := path.Split(word)
	return !strings.Contains(word, `\`) && (dir == "" || dir == "/bin/" || dir == "/usr/bin/" || dir == "/usr/local/bin/" || dir == "/opt/homebrew/bin/")
}

// ownProgram reads a program that is named by its path: it may be anything, whatever it is called.
func (r *reader) ownProgram(c *invocation, words []string) {
	r.impure(c)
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
	c.filter = r.filterOf(c)
	cmd := &r.Commands[c.index]
	cmd.FilesOnly, cmd.Open, cmd.Wrapping = c.is(filesOnly) && c.confinable(), c.is(open), c.wrapping
	if c.is(privileged) {
		r.Flag("privilege", "runs with raised privileges")
	}
	if c.is(network) && strings.Contains(c.stdin, place.Secret) {
		r.Flag("secret-in-url", "sends secrets from the environment over the network")
	}
	if c.is(network) && !c.is(remote) && !cmd.Carried && c.sendsSecret() {
		r.Flag("secret-sent", "sends a secret to another machine")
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

// sendsSecret looks for a secret in what a network client is given to send. Its URLs are judged apart, and signing in is what a secret is for.
func (c *invocation) sendsSecret() bool {
	if len(c.operands) > 0 && !slices.ContainsFunc(c.operands, func(arg string) bool { return !place.IsLocalHost(place.Host(arg)) }) {
		return false
	}
	return slices.ContainsFunc(c.given, func(o option) bool {
		name, _, _ := strings.Cut(strings.ToLower(o.value), ":")
		signsIn := inList("-u --user --password --oauth2-bearer", o.name) || inList("authorization cookie x-api-key api-key private-token", name)
		return !signsIn && o.role != address && redact.Leaks(o.value)
	})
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

// impure records that this use of a program does more than read and write files.
func (r *reader) impure(c *invocation) {
	cmd := &r.Commands[c.index]
	cmd.FilesOnly = false
	if cmd.Wrapping == effect.Transparent {
		cmd.Wrapping = effect.Plain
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
	sub.program = programs()[sub.name]
	if sub.program == nil || strings.ContainsAny(c.args[c.rest], "* ") {
		sub.args, sub.offset = c.args[c.rest:], sub.offset-1
		sub.program = programs()[c.name+" *"]
		if sub.program == nil {
			sub.program = &unknownProgram
		}
	}
	r.enter()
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
