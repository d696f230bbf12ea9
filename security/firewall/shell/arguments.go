package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

func (r *reader) applyOptions(c *invocation) (moved bool) {
	for _, o := range c.given {
		switch {
		case o.role == enter:
			r.changeDir(o.value)
			moved = true
		case o.role == named && takesText(o.name, o.value):
		case o.role == named && takesSecret(o.name):
			r.useSecret(o.value)
		case o.role == write && c.is(filesOnly) && !slices.Contains(c.operands, o.value):
			r.Spend(len(c.operands) / 8)
			r.overwrite(o.value)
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

// takesSecret knows the options with which most programs are given a key or a file of settings.
func takesSecret(name string) bool {
	return inList(`--env-file --envfile --env-file-if-exists --dotenv --key-file --keyfile --private-key --identity-file --ssh-key
		--ssl-keyfile --tls-key --kubeconfig --credentials-file --secret-file`, name)
}

func (r *reader) applyOperands(c *invocation) {
	paths := 0
	for i, arg := range c.operands {
		role := c.roleOf(i)
		if role == named && len(c.args) <= 256 && c.follows(arg, func(option string) bool { return takesText(option, arg) }) {
			continue
		}
		if role == named && len(c.args) <= 256 && c.follows(arg, takesSecret) {
			role = secret
		}
		if role == read && c.hasRole(inPlace) {
			r.touch(effect.Write, arg, false)
		}
		r.applyOperand(c, role, arg)
		if role != text {
			paths++
		}
	}
	if last := c.operandRole(len(c.operands) + 1); paths == 0 && c.is(here) && (last != read || c.tree) && (last != readTree || c.stdin == "") {
		r.applyOperand(c, last, ".")
		c.operands = append(c.operands, ".")
	}
	for _, o := range c.given {
		if o.role != filter || strings.HasPrefix(o.value, "!") {
			continue
		}
		for _, pattern := range Braces(r.Effects, o.value) {
			for _, name := range WithDotFiles(pattern) {
				r.access(effect.Access{Op: effect.Read, Written: name, Filter: c.filter, Nominal: true})
			}
		}
	}
	if c.program == &unknownProgram {
		r.findWrapped(c)
	}
}

func (r *reader) applyOperand(c *invocation, role role, arg string) {
	switch {
	case role == read && c.is(counts) && place.Wild(arg) && r.listings[arg] != nil:
		r.touch(effect.List, arg, false)
	case role == readTree || role == read && c.tree:
		r.access(effect.Access{Op: effect.Read, Written: arg, Tree: true, Filter: c.filter})
	default:
		r.apply(role, arg, c.tree)
	}
}

// follows reports whether an operand is only ever the value of an option that the test accepts.
func (c *invocation) follows(arg string, accepts func(option string) bool) bool {
	if len(c.given) == 0 || !strings.ContainsAny(arg, `./\_`) {
		return false
	}
	for i, other := range c.args {
		if other == arg && (i == 0 || !isOption(c.args[i-1]) || !mayBeValue(c.args, i) || !accepts(c.args[i-1])) {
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
	case replace:
		r.overwrite(arg)
	case secret:
		r.useSecret(arg)
	case remove:
		r.touch(effect.Delete, arg, tree)
	case upload:
		if i := strings.IndexAny(arg, "@<"); i >= 0 && !strings.ContainsAny(arg[:i], "{ &") && (i == 0 || arg[i-1] == '=' || !strings.Contains(arg[:i], "=")) {
			file, _, _ := strings.Cut(arg[i+1:], ";")
			r.touch(effect.Read, strings.Trim(file, `"`), false)
		}
	case address:
		if _, local := place.FromURL(arg); local {
			for _, one := range Braces(r.Effects, arg) {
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
	case arg == "" || strings.Contains(arg, "\n"):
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
		r.touch(effect.Name, arg, false)
		if place.IsAbs(arg) && arg[0] != '/' || !strings.ContainsAny(arg, "=@:,") {
			return
		}
		if name, value, ok := strings.Cut(arg, "="); ok && strings.LastIndexByte(name, '.') > 0 && !strings.Contains(name, "/") {
			arg = value // the name is a setting's, as in app.env=test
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

// WithDotFiles adds the hidden names that a search's pattern also matches, as *.env does .env.
func WithDotFiles(pattern string) []string {
	switch rest := strings.TrimLeft(place.Base(pattern), "*?"); {
	case rest == place.Base(pattern):
	case strings.HasPrefix(strings.ToLower(rest), "env"):
		return []string{pattern, "." + rest}
	case strings.HasPrefix(rest, ".") && len(rest) > 3:
		return []string{pattern, rest}
	}
	return []string{pattern}
}
