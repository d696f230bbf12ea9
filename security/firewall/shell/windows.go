package shell

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// A scanner reads PowerShell or cmd, and records effects as it goes. It knows
// their quoting, pipelines and variables. Of expressions it follows only text,
// and marks them as constructs, so that no rule or mode passes over one.
type scanner struct {
	*reader
	src string
	at  int
}

func (r *reader) windowsScript(text, stdin string) string {
	if r.dialect == PowerShell {
		// PowerShell takes typographic quotes and dashes for plain ones.
		text = strings.NewReplacer("‘", "'", "’", "'", "‚", "'", "‛", "'", "“", `"`, "”", `"`, "„", `"`, "–", "-", "—", "-", "―", "-", "\u00a0", " ").Replace(text)
	} else if strings.Contains(strings.ReplaceAll(text, " ", ""), "%0|%0") {
		r.Blacklist("fork-bomb", "is a fork bomb")
	}
	// cmd looks for every program in the current directory first, where the agent can write one.
	r.Outward = r.Outward || r.dialect == Cmd
	s := scanner{reader: r, src: strings.NewReplacer("\r\n", "\n", "\r", "\n", unknownInScript, unknown).Replace(text)}
	return s.statements(0, stdin)
}

func (s *scanner) peek() byte {
	if s.at < len(s.src) {
		return s.src[s.at]
	}
	return '\n'
}

func (s *scanner) take(prefix string) bool {
	ok := strings.HasPrefix(s.src[s.at:], prefix)
	if ok {
		s.at += len(prefix)
	}
	return ok
}

// until skips past the text that closes something, and returns what came before it.
func (s *scanner) until(closing string) string {
	inner, _, closed := strings.Cut(s.src[s.at:], closing)
	s.at = min(len(s.src), s.at+len(inner)+len(closing))
	if !closed && closing != "\n" {
		s.unparsable()
	}
	return inner
}

// statements reads up to a closing bracket, or to the end if that is 0.
func (s *scanner) statements(closing byte, stdin string) string {
	s.enter()
	defer s.leave()
	var printed []string
	for flow := stdin; s.at < len(s.src); {
		before, start := s.dirs, s.at
		out := s.statement(flow)
		s.dirs, flow = s.mergeDirs(s.dirs, before, true), stdin
		switch {
		case s.take("||") || s.take("&&"):
		case s.take("|"):
			s.piped = true
			flow = out
			if out == "" {
				flow = unknown
			}
			s.at = len(s.src) - len(strings.TrimLeft(s.src[s.at:], " \t\n"))
			continue
		case closing != 0 && s.peek() == closing:
			s.at++
			return strings.Join(append(printed, out), "\n")
		case s.take(";") || s.take("\n") || s.take("&"):
		case s.at == start || s.at < len(s.src):
			s.at++
			s.unparsable()
		}
		if out != "" {
			s.Spend(len(out) / 2)
			printed = append(printed, out)
		}
	}
	if closing != 0 {
		s.unparsable()
	}
	return strings.Join(printed, "\n")
}

func (s *scanner) skipSpace() {
	for {
		switch {
		case s.take(" ") || s.take("\t") || s.take("\f") || s.take("\v"):
		case s.dialect == Cmd && (s.take("^\n") || s.take(",") || s.take(";")):
		case s.dialect == Cmd:
			return
		case s.take("`\n"):
		case s.take("<#"):
			s.until("#>")
		case s.peek() == '#':
			comment, _, _ := strings.Cut(s.src[s.at:], "\n")
			s.at += len(comment)
		default:
			return
		}
	}
}

// statement reads one command, assignment or expression.
func (s *scanner) statement(stdin string) string {
	s.Spend(effect.Step)
	s.skipSpace()
	outer := s.choices
	defer func() {
		if len(s.choices) > len(outer) {
			s.unreadable()
		}
		s.choices = outer
	}()
	if name, ok := s.assignment(); ok {
		s.enter()
		defer s.leave()
		value := s.statement(stdin)
		if variable, isEnv := strings.CutPrefix(name, "ENV:"); isEnv || strings.Contains(name, ":") || strings.HasPrefix(name, "PS") {
			s.Commands = append(s.Commands, effect.Command{Env: []string{variable + "=" + value}, Parent: s.parent})
		}
		s.set(strings.TrimPrefix(name, "ENV:"), value)
		return ""
	}
	called := s.dialect == PowerShell && !strings.HasPrefix(s.src[s.at:], "&&") && (s.take("&") || s.take(". "))
	s.skipSpace()
	first := s.peek()
	isExpression := s.dialect == PowerShell && !called && strings.IndexByte(`$'"([{@!-+0123456789`, first) >= 0 && !strings.HasPrefix(s.src[s.at:], "7z")
	words, sinks := s.words(stdin)
	var out string
	switch {
	case len(words) == 0 || first == '{' || first == '(' && s.dialect == Cmd:
	case isExpression:
		if len(words) > 1 {
			s.construct("expression")
		}
		out = joinExpression(words)
	case s.dialect == Cmd:
		out = s.cmdCommand(words, stdin)
	case slices.Contains([]string{"if", "elseif", "else", "while", "for", "do", "try", "catch", "finally", "switch", "function", "param"}, strings.ToLower(words[0])):
	default:
		out = s.run(words, stdin, launch{})
	}
	for _, file := range sinks {
		s.remember(file, out, true)
	}
	return out
}

// joinExpression follows text that is joined with + or listed with commas.
func joinExpression(words []string) string {
	var out strings.Builder
	for i, word := range words {
		switch {
		case isOption(word):
			return hidden
		case word == "+":
		case i > 0 && words[i-1] != "+":
			out.WriteString("\n" + word)
		default:
			out.WriteString(word)
		}
	}
	return out.String()
}

// assignment reads "$name =" and the "$name in" of a loop.
func (s *scanner) assignment() (string, bool) {
	if s.dialect != PowerShell || s.peek() != '$' {
		return "", false
	}
	start := s.at
	s.at++
	name := s.variableName()
	s.skipSpace()
	if s.take("=") || s.take("in ") {
		return name, true
	}
	s.at = start
	return "", false
}

func (s *scanner) variableName() string {
	if s.take("{") {
		return strings.ToUpper(s.until("}"))
	}
	start := s.at
	for s.at < len(s.src) && (isNameByte(s.peek()) && s.peek() != '$' || s.peek() == ':' && s.at+1 < len(s.src) && isNameByte(s.src[s.at+1])) {
		s.at++
	}
	return strings.ToUpper(s.src[start:s.at])
}

func (s *scanner) variable(name string) string {
	name = strings.TrimPrefix(name, "ENV:")
	switch name {
	case "":
		return "$"
	case "NULL":
		return "/dev/null"
	case "TRUE", "FALSE":
		return name
	case "PSITEM":
		name = "_"
	case "CD", "PSSCRIPTROOT":
		name = "PWD"
	case "PROFILE":
		return s.Machine.Home + "/Documents/PowerShell/Microsoft.PowerShell_profile.ps1"
	}
	if strings.Contains(name, `:\`) {
		s.touch(effect.Read, name, false) // ${C:\file} is the file's text
	}
	if values := s.vars[name]; len(values) > 1 {
		return strings.Join(values, "\n")
	}
	return s.lookup(name)
}

// words reads a command's arguments and redirects, up to the end of the statement.
func (s *scanner) words(stdin string) (words, sinks []string) {
	for {
		s.skipSpace()
		if strings.IndexByte("\n;|&)}", s.peek()) >= 0 && (s.peek() != '}' || s.dialect == PowerShell) {
			return words, sinks
		}
		if rest := strings.TrimLeft(s.src[s.at:min(len(s.src), s.at+2)], "123456*"); strings.HasPrefix(rest, ">") || s.peek() == '<' {
			sinks = append(sinks, s.redirectTarget()...)
			continue
		}
		if s.take(",") {
			// Each item of a list belongs to the option before the list.
			if n := len(words); n > 1 && isOption(words[n-2]) {
				words = append(words, words[n-2])
			}
			continue
		}
		word, listed := s.word(stdin)
		if listed && strings.ContainsAny(word, "\n"+fieldBreak) {
			words = append(words, items(word, true)...)
		} else {
			words = append(words, word)
		}
	}
}

func (s *scanner) redirectTarget() []string {
	a := effect.Access{Op: effect.Write, Redirect: true}
	if s.take("<") {
		a.Op = effect.Read
	} else {
		s.until(">")
		if !s.take(">") {
			a.Loss = effect.Erased
		}
	}
	if s.take("&1") || s.take("&2") {
		return nil
	}
	s.skipSpace()
	a.Written, _ = s.word("")
	s.access(a)
	if a.Op == effect.Read {
		return nil
	}
	return []string{a.Written}
}

// word reads one argument. It is listed if it may stand for several.
func (s *scanner) word(stdin string) (word string, listed bool) {
	var b strings.Builder
	for start := s.at; s.at < len(s.src); {
		c := s.peek()
		switch {
		case strings.IndexByte(" \t\n;|&),><", c) >= 0:
			return b.String(), listed
		case c == '"':
			s.at++
			s.doubleQuoted(&b, `"`)
		case s.dialect == Cmd:
			s.cmdCharacter(&b, s.at == start)
		case c == '}':
			return b.String(), listed
		case s.take("@'\n"):
			b.WriteString(s.until("\n'@"))
		case s.take("@\"\n"):
			s.doubleQuoted(&b, "\n\"@")
		case s.take("'"):
			for b.WriteString(s.until("'")); s.take("'"); {
				b.WriteString("'" + s.until("'"))
			}
		case c == '(' && strings.ContainsAny(s.src[start:s.at], ".:"):
			s.at++
			value := s.method(b.String(), s.src[start:s.at-1])
			b.Reset()
			b.WriteString(value)
		case s.take("$(") || s.take("@(") || s.take("("):
			s.construct("(")
			b.WriteString(s.statements(')', ""))
			listed = true
		case s.take("@{") || s.take("{"):
			s.construct("{")
			s.set("_", strings.TrimPrefix(stdin, fieldBreak)+unknown[:max(0, 1-len(stdin))])
			s.statements('}', "")
		case s.take("$"):
			b.WriteString(s.variable(s.variableName()))
			listed = true
			for _, property := range []string{".FullName", ".Path"} {
				s.take(property)
			}
		case c == '+' && s.at > start && strings.IndexByte(`'")`, s.src[s.at-1]) >= 0:
			s.at++
		default:
			if c == '[' && s.at == start {
				s.construct("[")
			}
			s.take("`")
			if s.at < len(s.src) {
				b.WriteByte(s.src[s.at])
				s.at++
			}
		}
	}
	return b.String(), listed
}

func (s *scanner) doubleQuoted(b *strings.Builder, closing string) {
	for s.at < len(s.src) {
		switch {
		case s.dialect == PowerShell && s.take(`""`):
			b.WriteByte('"')
		case s.take(closing):
			// PowerShell has no \" escape, so the program gets other words than the writer meant.
			if s.dialect == PowerShell && strings.HasSuffix(s.src[:s.at], `\"`) && strings.IndexByte(" \t\n;|),}+", s.peek()) < 0 {
				s.Flag("unreadable", "escapes a quote with a backslash, which in PowerShell ends the string")
			}
			return
		case s.dialect == Cmd && s.peek() == '\n':
			return
		case s.dialect == Cmd && s.peek() != '^':
			s.cmdCharacter(b, false)
		case s.dialect == PowerShell && s.take("$("):
			s.construct("(")
			b.WriteString(s.statements(')', ""))
		case s.dialect == PowerShell && s.take("$"):
			b.WriteString(s.variable(s.variableName()))
		case s.dialect == PowerShell && s.take("`n"):
			b.WriteByte('\n')
		default:
			if s.dialect == PowerShell && s.at+1 < len(s.src) {
				s.take("`")
			}
			b.WriteByte(s.src[s.at])
			s.at++
		}
	}
	if s.dialect == PowerShell {
		s.unparsable()
	}
}

// method reads a .NET call such as [IO.File]::ReadAllText(...), after its opening parenthesis.
func (s *scanner) method(before, source string) string {
	s.construct("(")
	name := strings.ToLower(source[strings.LastIndexAny(source, ".:")+1:])
	args := items(s.statements(')', ""), true)
	receiver := before[:max(0, strings.LastIndexAny(before, ".:"))]
	switch {
	case strings.HasPrefix(name, "download") || strings.HasPrefix(name, "frombase64") || strings.Contains(before+args[0], hidden):
		if name == "downloadfile" && len(args) > 1 {
			s.touch(effect.Write, args[1], false)
			s.remember(args[1], hidden, false)
		}
		return hidden
	case name == "combine":
		return strings.Join(args, "/")
	case name == "getfolderpath" && strings.EqualFold(args[0], "userprofile"):
		return s.Machine.Home
	case name == "delete" && !strings.HasPrefix(source, "["):
		s.touch(effect.Delete, receiver, true)
	case name == "delete":
		s.touch(effect.Delete, args[0], true)
	case strings.HasPrefix(name, "writeall") || strings.HasPrefix(name, "appendall"):
		s.touch(effect.Write, args[0], false)
	case strings.HasPrefix(name, "invoke") || name == "start" || name == "create" && strings.Contains(strings.ToLower(source), "scriptblock"):
		s.unreadable()
	case strings.HasPrefix(source, "["):
		for _, arg := range args {
			s.mention(arg)
		}
	case place.Known(receiver):
		return hidden // known text, changed in a way that is not followed
	}
	return unknown
}
