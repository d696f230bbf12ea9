package shell

import (
	"path"
	"strconv"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

func echo(r *reader, c *invocation) string {
	args, end, escapes := c.args, "\n", false
	for len(args) > 0 && isOption(args[0]) && strings.Trim(args[0][1:], "neE") == "" {
		escapes = escapes || strings.Contains(args[0], "e")
		if strings.Contains(args[0], "n") {
			end = ""
		}
		args = args[1:]
	}
	line := strings.Join(args, " ")
	// Some shells read escapes without being asked.
	if escapes || r.dialect == Bash && strings.Contains(line, `\`) && r.choices.pick("echo", 2) == 1 {
		r.recordCodes(line)
		line = unescape(line)
	}
	return line + end
}

// recordCodes records text that is spelled in character codes, which no person approving it could read.
func (r *reader) recordCodes(text string) {
	r.coded = r.coded || strings.Count(text, `\x`)+strings.Count(text, `\1`)+strings.Count(text, `\01`)+strings.Count(text, `\u00`) > 1
}

func printf(r *reader, c *invocation) string {
	args, variable := c.args, ""
	if len(args) > 0 && strings.HasPrefix(args[0], "-v") {
		variable, args = args[0][2:], args[1:]
		if variable == "" && len(args) > 0 {
			variable, args = args[0], args[1:]
		}
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return ""
	}
	r.recordCodes(strings.Join(args, " "))
	if strings.Contains(args[0], "%n") {
		r.impure(c)
	}
	var out strings.Builder
	format, args := unescape(args[0]), args[1:]
	for left := -1; left != 0 && left != len(args); {
		r.Spend(len(format))
		left = len(args)
		args = expandFormat(&out, format, args)
		if len(args) == 0 {
			break
		}
	}
	if variable == "" {
		return out.String()
	}
	r.evaluated(variable)
	r.assignLocal(variable, out.String())
	return ""
}

// expandFormat prints the format once, and returns the arguments that are left.
func expandFormat(out *strings.Builder, format string, args []string) []string {
	for {
		before, spec, found := strings.Cut(format, "%")
		out.WriteString(before)
		rest := strings.TrimLeft(spec, "-+ #0123456789.*")
		if !found || rest == "" {
			return args
		}
		arg := ""
		format = rest[1:]
		if rest[0] != '%' && len(args) > 0 {
			arg, args = args[0], args[1:]
		}
		switch width := spec[:len(spec)-len(rest)]; {
		case rest[0] == '%':
			out.WriteByte('%')
		case strings.IndexByte("diuf", rest[0]) >= 0:
			out.WriteString(someNumber)
		case rest[0] == 'b' && width == "":
			out.WriteString(unescape(arg))
		case (rest[0] == 's' || rest[0] == 'q') && !strings.ContainsAny(width, ".*"):
			out.WriteString(arg)
		default:
			out.WriteString(hidden)
		}
	}
}

func printEnvironment(r *reader, c *invocation) string {
	if len(c.operands) == 1 {
		return r.lookup(c.operands[0]) + "\n"
	}
	return place.Secret
}

func which(r *reader, c *invocation) string {
	if c.name == "type" && r.Machine.Windows {
		for _, file := range c.operands {
			r.touch(effect.Read, file, false)
		}
	}
	if len(c.operands) != 1 {
		return unknown
	}
	if strings.Contains(c.operands[0], "/") {
		return c.operands[0] + "\n"
	}
	return "/bin/" + c.operands[0] + "\n"
}

func pathPart(_ *reader, c *invocation) string {
	switch {
	case len(c.operands) == 0:
		return unknown
	case len(c.given) > 0:
		return hidden
	case c.name == "dirname" && !place.Known(place.Base(c.operands[0])):
		return unknown
	case c.name == "dirname":
		return path.Dir(path.Clean(c.operands[0])) + "\n"
	case !place.Known(place.Base(c.operands[0])):
		return place.SomeName + "\n"
	case len(c.operands) == 2:
		return strings.TrimSuffix(path.Base(c.operands[0]), c.operands[1]) + "\n"
	}
	return path.Base(c.operands[0]) + "\n"
}

func realPath(r *reader, c *invocation) string {
	if len(c.operands) != 1 {
		return unknown
	}
	return r.resolve(c.operands[0]) + "\n"
}

func makeTemp(r *reader, c *invocation) string {
	name := "/tmp/tmp." + strconv.Itoa(c.index)
	if dir, ok := c.value("-p", "--tmpdir"); ok && dir != "" {
		name = dir + name[4:]
	} else if len(c.operands) > 0 && !c.has("-t", "--tmpdir") {
		name = c.operands[0]
	}
	r.touch(effect.Write, name, false)
	return name + "\n"
}

func date(_ *reader, c *invocation) string {
	for _, arg := range c.operands {
		if format, ok := strings.CutPrefix(arg, "+"); ok {
			parts := strings.Split(format, "%")
			for i := 1; i < len(parts); i++ {
				parts[i] = parts[i][min(1, len(parts[i])):]
			}
			return strings.Join(parts, "0") + "\n"
		}
	}
	return someNumber
}
