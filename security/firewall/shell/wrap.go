package shell

import (
	"strings"

	"github.com/elfbot/elfbot/security/firewall/place"
)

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
		r.boxed = boxed || c.is(boxes)
		if c.is(remote) {
			r.dirs = []directory{{path: r.Machine.Home}}
		}
		if c.rest == len(c.args) {
			r.runInput(c.stdin, nil)
		} else {
			out = r.start(c, c.rest)
		}
	})
	r.boxed = boxed
	if c.is(remote) {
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
	r.Spend(4 * (len(c.args) - first))
	return r.runWith(c.args[from:first], c.args[first:], c.stdin, c.offset+first)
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
