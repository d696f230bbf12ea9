package shell

import (
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// scripts lists the programs that sed or awk is given in its arguments.
func (c *invocation) scripts() (all []string) {
	for _, o := range c.given {
		if o.role == lead {
			all = append(all, o.value)
		}
	}
	if !c.led && len(c.operands) > 0 {
		return c.operands[:1]
	}
	return all
}

func sed(r *reader, c *invocation) string {
	suffix, inPlace := c.value("-i", "-I", "--in-place")
	if inPlace && !c.led && len(c.operands) > 2 && c.operands[0] == "" {
		// BSD sed takes the suffix as a word of its own, so the script was taken for a file.
		r.dropAccesses(c.operands[1])
		c.operands = c.operands[1:]
	}
	for i, file := range c.operands {
		if suffix != "" && c.roleOf(i) == read {
			r.touch(effect.Write, file+suffix, false)
		}
	}
	if !r.sedScript(strings.Join(c.scripts(), "\n")) || c.hasRole(leadFile) || strings.ContainsAny(suffix, "/*") {
		r.impure(c)
	}
	return r.output(c)
}

// dropAccesses takes back the latest accesses to a word that turned out to be no path.
func (r *reader) dropAccesses(word string) {
	kept := max(0, len(r.Accesses)-64)
	for _, a := range r.Accesses[kept:] {
		if a.Written != word || a.Redirect || len(word) < 4 || word[0] != 's' && word[0] != '/' || !r.sedScript(word) {
			r.Accesses[kept] = a
			kept++
		}
	}
	r.Accesses = r.Accesses[:kept]
}

// sedScript reads the files and commands that a script names, and reports
// whether it was understood and does nothing else.
func (r *reader) sedScript(s string) (pure bool) {
	pure = true
	for {
		var ok bool
		s, ok = skipAddresses(s)
		if s == "" || !ok {
			return pure && ok
		}
		letter := s[0]
		s = s[1:]
		switch letter {
		case 's', 'y':
			s, ok = skipDelimited(s, letter == 's', 2)
			if !ok {
				return false
			}
			flags := s[:len(s)-len(strings.TrimLeft(s, "gpiImMe0123456789 \t"))]
			s = s[len(flags):]
			if strings.Contains(flags, "e") {
				r.unreadable()
			}
		case 'a', 'i', 'c':
			s = skipText(s)
		case 'r', 'R', 'w', 'W', 'e', '#':
			var rest string
			rest, s, _ = strings.Cut(s, "\n")
			rest = strings.TrimSpace(rest)
			switch {
			case letter == 'e' && rest == "":
				r.unreadable()
			case letter == 'e':
				pure = false
				r.subshell(rest, nil, "")
			case letter|0x20 == 'r':
				r.touch(effect.Read, rest, false)
			case letter|0x20 == 'w':
				r.touch(effect.Write, rest, false)
			}
		case ':', 'b', 't', 'T':
			s = strings.TrimLeft(s, " \t")
			s = strings.TrimLeftFunc(s, func(c rune) bool { return !strings.ContainsRune("; \t\n}", c) })
		default:
			if strings.IndexByte("{}=dDgGhHlnNpPqQxzF", letter) < 0 {
				return false
			}
		}
	}
}

func skipAddresses(s string) (string, bool) {
	for {
		var ok bool
		s = strings.TrimLeft(s, " \t\r\n;,!$+~0123456789")
		switch {
		case strings.HasPrefix(s, "/"):
			s, ok = skipDelimited(s, true, 1)
		case strings.HasPrefix(s, `\`):
			s, ok = skipDelimited(s[1:], true, 1)
		default:
			return s, true
		}
		s = strings.TrimLeft(s, "IM")
		if !ok {
			return "", false
		}
	}
}

// skipDelimited skips /one/ or /one/two/. In a regular expression, brackets hide the delimiter.
func skipDelimited(s string, regex bool, parts int) (string, bool) {
	if s == "" || s[0] >= 0x80 {
		return "", false
	}
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == s[0]:
			regex, parts = false, parts-1
			if parts == 0 {
				return s[i+1:], true
			}
		case s[i] == '\\':
			i++
		case s[i] == '[' && regex:
			i = bracketEnd(s, i)
			if i < 0 {
				return "", false
			}
		}
	}
	return "", false
}

func bracketEnd(s string, start int) int {
	i := len(s) - len(strings.TrimPrefix(strings.TrimPrefix(s[start+1:], "^"), "]"))
	for ; i < len(s); i++ {
		if s[i] == ']' {
			return i
		}
		if s[i] == '[' && i+1 < len(s) && strings.IndexByte(":.=", s[i+1]) >= 0 {
			end := strings.Index(s[i+2:], s[i+1:i+2]+"]")
			if end < 0 {
				return -1
			}
			i += end + 3
		}
	}
	return -1
}

// skipText skips what a, i and c insert: up to a line break that is not escaped.
func skipText(s string) string {
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '\n':
			return s[i:]
		}
	}
	return ""
}

func awk(r *reader, c *invocation) string {
	for _, o := range c.given {
		if o.name != "-F" && o.name != "-v" {
			r.impure(c)
		}
		if o.value == "inplace" {
			for _, file := range c.operands[min(1, len(c.operands)):] {
				r.touch(effect.Write, file, false)
			}
		}
	}
	for _, code := range c.scripts() {
		_, printed, _ := strings.Cut(code, "print")
		reaches := strings.ContainsAny(printed, ">|") || strings.Contains(code, "@") || strings.Contains(code, "\\\n")
		for _, word := range []string{"system", "getline", "ENVIRON", "ARGV", "SYMTAB"} {
			reaches = reaches || strings.Contains(code, word)
		}
		if reaches {
			r.impure(c)
			r.awkRedirects(code)
			r.code(code, false)
		}
	}
	return r.output(c)
}

// awkRedirects reads print > "file", getline < "file", print | "command" and "command" | getline.
func (r *reader) awkRedirects(code string) {
	parts := strings.Split(code, `"`)
	for i := 1; i < len(parts)-1; i += 2 {
		before, after := strings.TrimSpace(parts[i-1]), strings.ReplaceAll(parts[i+1], " ", "")
		switch {
		case strings.HasSuffix(before, "<") && strings.Contains(before, "getline"):
			r.touch(effect.Read, parts[i], false)
		case strings.HasSuffix(before, ">") && strings.ContainsAny(parts[i], "./") && place.Known(parts[i]):
			r.touch(effect.Write, parts[i], false)
		case strings.HasSuffix(before, "|") && !strings.HasSuffix(before, "||"):
			r.subshell(parts[i], nil, unknown)
		case strings.HasPrefix(after, "|getline"):
			r.subshell(parts[i], nil, "")
		}
	}
}
