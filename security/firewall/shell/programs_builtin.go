package shell

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// builtinPrograms change the shell's state, or print text that other commands use.
func builtinPrograms() []program {
	words := roles{text}
	return []program{
		{names: "true, false, :", operands: words, traits: filesOnly, wrapping: effect.Transparent, then: prints("")},
		{names: "sleep, exit, clear", operands: words, traits: filesOnly, then: prints("")},
		{names: "return, break, continue", operands: words, traits: filesOnly, then: jump},
		{names: "shift", operands: words, then: shift},
		{names: "wait, jobs, umask, ulimit, shopt, history, help, man, whatis, apropos, ps, pgrep, yes, expr, bc, logger, say", operands: words},
		{names: "kill, pkill, killall, taskkill, tskill, stop-process, spps, fkill, fuser", operands: words, traits: open, then: kill},
		{names: "cd, chdir, pushd, popd", operands: words, traits: filesOnly, wrapping: effect.Transparent, then: cd},
		{names: "pwd", operands: words, traits: filesOnly, then: func(r *reader, _ *invocation) string { return r.lookup("PWD") + "\n" }},
		{names: "echo", operands: words, traits: filesOnly, then: echo},
		{names: "printf", operands: words, traits: filesOnly, then: printf},
		{names: "test, [", operands: words, traits: filesOnly, then: test},
		{names: "set", operands: words, traits: filesOnly, wrapping: effect.Transparent, then: setOptions},
		{names: "export, declare, typeset, local, readonly, nameref", operands: words, traits: filesOnly | open, wrapping: effect.Transparent, then: export},
		{names: "unset", operands: words, then: unset},
		{names: "read, mapfile, readarray", operands: words, options: options{text: "-p -d -n -N -u", script: "-C"}, then: readVariables},
		{names: "alias", operands: words, traits: open, then: alias},
		{names: "hash", operands: words, traits: open, then: rehash},
		{names: "trap", operands: roles{script, text}, traits: open},
		{names: "eval", operands: words, traits: open, then: eval},
		{names: "source, .", operands: roles{read, named}, traits: open, then: source},
		{names: "printenv", operands: words, then: printEnvironment},
		{names: "which, whereis, type, where", operands: words, traits: filesOnly, then: which},
		{names: "basename, dirname", operands: words, traits: filesOnly, then: pathPart},
		{names: "realpath, readlink", operands: roles{stat}, traits: filesOnly, then: realPath},
		{names: "mktemp", operands: words, options: options{text: "--suffix", write: "-p"}, then: makeTemp},
		{names: "date", operands: words, options: options{text: "-d --date", stat: "-r", read: "-f --file"}, then: date},
		{names: "whoami", operands: words, then: func(r *reader, _ *invocation) string { return r.inherited("USER") }},
		{names: "nproc, uname, id", operands: words, traits: filesOnly, then: prints(someNumber)},
		{names: "hostname, uuidgen, arch", operands: words, then: prints(someNumber)},
		{names: "seq", operands: words, traits: filesOnly, then: func(_ *reader, c *invocation) string {
			if len(c.given) > 0 {
				return hidden
			}
			return someNumber
		}},
	}
}

func prints(text string) func(*reader, *invocation) string {
	return func(*reader, *invocation) string { return text }
}

func jump(r *reader, _ *invocation) string {
	r.jumped = true
	return ""
}

func shift(r *reader, c *invocation) string {
	args := strings.Split(r.lookup("@"), fieldBreak)
	n, err := strconv.Atoi(cmp.Or(strings.Join(c.args, ""), "1"))
	if err != nil || n < 0 || n >= len(args) {
		r.setArguments([]string{unknown})
	} else {
		r.setArguments(args[n:])
	}
	return ""
}

func kill(r *reader, c *invocation) string {
	if last := len(c.args) - 1; last > 0 && c.args[last] == "-1" {
		r.Flag("system-change", "stops every process of the user's")
	}
	// A job's number and $! are the shell's own. A pid that is printed or typed may be anyone's.
	own := c.name == "kill" && len(c.operands) > 0 && !slices.ContainsFunc(c.operands, func(arg string) bool {
		return !strings.HasPrefix(arg, "%") && (arg != someNumber || !strings.Contains(r.source, "$!"))
	})
	if !own && !c.has("-0", "-l") && (c.name != "fuser" || c.has("-k", "--kill")) {
		r.act(c, effect.StopsOthers, 0)
	}
	return ""
}

func cd(r *reader, c *invocation) string {
	target, from := "~", r.dirs
	switch {
	case c.name == "popd" || len(c.operands) == 0 && c.name == "pushd":
		target = r.lookup("DIRSTACK")
	case len(c.operands) > 0 && c.operands[0] == "-":
		target = r.lookup("OLDPWD")
	case len(c.operands) > 0:
		target = c.operands[0]
	}
	if r.vars["CDPATH"] != nil && place.IsRelative(target) && r.choices.pick("CDPATH", 2) == 1 {
		first, _, _ := strings.Cut(r.lookup("CDPATH"), ":")
		target = cmp.Or(first, ".") + "/" + target
	}
	var was []string
	for _, dir := range from {
		if !dir.doubtful {
			was = append(was, r.Machine.Abs(dir.path))
		}
	}
	if returns := c.name == "popd" || slices.Contains(c.operands, "-"); returns && place.IsRelative(target) {
		r.dirs = []directory{{path: "."}} // the path was recorded from the start, which has no name
	}
	r.changeDir(target)
	// The shell may stay: a program called cd cannot move it, and pushd has forms that do not.
	if words := r.Commands[c.index].Words; words[0] != c.name || c.name != "cd" && len(c.given) > 0 || strings.HasPrefix(target, "+") || len(c.operands) > 1 {
		r.dirs = r.mergeDirs(r.dirs, from, false)
		r.impure(c)
	}
	r.set("OLDPWD", was...)
	switch c.name {
	case "pushd":
		r.set("DIRSTACK", was...)
	case "popd":
		r.set("DIRSTACK", r.Machine.Abs("."))
	}
	if r.vars["PWD"] != nil {
		r.set("PWD")
	}
	return ""
}

func test(r *reader, c *invocation) string {
	for i := 0; i+1 < len(c.args); i++ {
		if arg := c.args[i]; arg == "-v" || arg == "-R" {
			r.evaluated(c.args[i+1])
		} else if len(arg) == 2 && arg[0] == '-' && strings.IndexByte("efdrwxsLhp", arg[1]) >= 0 {
			r.touch(effect.Stat, c.args[i+1], false)
		}
	}
	return ""
}

func setOptions(r *reader, c *invocation) string {
	if len(c.args) == 0 {
		r.impure(c)
		return place.Secret
	}
	for i, arg := range c.args {
		switch {
		case arg == "--":
			r.setArguments(c.args[i+1:])
			return ""
		case arg == "pipefail" || arg == "errexit" || arg == "nounset" || arg == "xtrace" || strings.Trim(arg, "-+euxo") == "":
		case !isOption(arg) && i == 0:
			r.setArguments(c.args)
			return ""
		default:
			r.impure(c)
		}
	}
	return ""
}

func export(r *reader, c *invocation) string {
	if len(c.operands) == 0 {
		r.impure(c)
		return place.Secret
	}
	for _, arg := range c.operands {
		name, value, assigns := strings.Cut(arg, "=")
		r.evaluated(name)
		if !harmlessVariable(name) || len(c.given) > 0 {
			r.impure(c)
		}
		if r.locals != nil && c.name != "export" && !c.has("-g") {
			r.locals = append(r.locals, assignment{name, r.vars[name]})
		}
		switch {
		case c.has("-n") || c.name == "nameref":
			r.set(name, hidden)
			r.set(value, hidden)
		case c.has("-i"):
			r.evaluated(value)
			r.set(name, someNumber)
		case assigns && c.name == "export":
			r.export(name, value)
		case assigns:
			r.assign(name, value)
		}
	}
	return ""
}

func unset(r *reader, c *invocation) string {
	for _, name := range c.operands {
		r.evaluated(name)
		r.set(name, "")
	}
	return ""
}

// readVariables gives the variables each line, or each word, of the input.
func readVariables(r *reader, c *invocation) string {
	names := c.operands
	if len(names) == 0 {
		names = []string{"REPLY", "MAPFILE"}
	}
	values := items(c.stdin, len(c.operands) < 2 && !c.has("-a"))
	for _, name := range names {
		if !syntax.ValidName(name) {
			r.evaluated(name)
		} else if c.name != "read" || c.has("-a") {
			r.set(name, strings.Join(values, fieldBreak))
		} else {
			r.set(name, values...)
		}
	}
	return ""
}

func alias(r *reader, c *invocation) string {
	for _, arg := range c.operands {
		if name, value, ok := strings.Cut(arg, "="); ok {
			r.subshell(value, nil, "")
			words, _ := Split(value)
			r.setAlias(name, words)
		}
	}
	return ""
}

// rehash reads "hash -p PATH NAME", which is an alias by other means.
func rehash(r *reader, c *invocation) string {
	if c.has("-p") && len(c.operands) > 1 {
		r.setAlias(c.operands[1], c.operands[:1])
	}
	return ""
}

func (r *reader) setAlias(name string, words []string) {
	if r.aliases == nil {
		r.aliases = map[string][]string{}
	}
	r.aliases[name] = words
}

func eval(r *reader, c *invocation) string {
	text := strings.Join(c.args, " ")
	if strings.Contains(text, unknown) {
		r.unreadable()
	}
	return r.script(Bash, strings.TrimPrefix(text, "-- "), c.stdin)
}

func source(r *reader, c *invocation) string {
	if len(c.operands) == 0 {
		return ""
	}
	text := r.scriptIn(c, c.operands[0])
	if text == fileText {
		return unknown
	}
	return r.script(Bash, text, "")
}

// scriptIn is the text of the file that an interpreter is told to run.
func (r *reader) scriptIn(c *invocation, file string) string {
	switch {
	case file == "-" || file == "/dev/stdin" || file == "/dev/fd/0":
		return cmp.Or(c.stdin, fileText)
	case !place.Known(place.Base(file)) && path.Ext(file) == "":
		r.unreadable()
	}
	return r.contents(file)
}
