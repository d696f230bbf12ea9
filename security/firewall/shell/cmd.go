package shell

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
)

// cmdCharacter reads one character of a cmd word, or the variable or group that starts there.
func (s *scanner) cmdCharacter(b *strings.Builder, first bool) {
	c := s.peek()
	rest := s.src[s.at+1 : min(len(s.src), s.at+64)]
	name, _, closed := strings.Cut(rest, string(c))
	loop := strings.TrimLeft(rest, "%~")
	switch {
	case c == '(' && first:
		s.at++
		s.construct("(")
		if strings.HasSuffix(strings.ToLower(strings.TrimRight(s.src[max(0, s.at-16):s.at-1], " ")), " in") {
			s.loopItems()
		} else {
			s.statements(')', "")
		}
	case c == '%' && loop != "" && s.vars["%"] != nil && (len(loop) == 1 || !isNameByte(loop[1])):
		s.at += 2 + len(rest) - len(loop)
		b.WriteString(s.lookup("%"))
	case (c == '%' || c == '!') && closed && name != "" && !strings.ContainsAny(name, " \n\""):
		s.at += len(name) + 2
		value := s.variable(strings.ToUpper(name))
		if strings.Contains(name, ":") || strings.ContainsAny(value, "&|<>") {
			// A slice or a replacement spells unseen text, and cmd reads operators in a value.
			s.unreadable()
		}
		b.WriteString(value)
	default:
		s.take("^")
		if s.at < len(s.src) {
			b.WriteByte(s.src[s.at])
			s.at++
		}
	}
}

// loopItems reads the set of a for loop. Its variable stands for each item that a rule could care about.
func (s *scanner) loopItems() {
	set := s.until(")")
	if strings.ContainsAny(set, "'`") {
		s.set("%", s.script(Cmd, strings.Trim(set, "'` "), "")+unknown)
		return
	}
	words, _ := Split(set)
	for _, word := range words {
		s.mention(word)
	}
	if len(words) != 1 {
		words = []string{unknown}
	}
	s.set("%", words...)
}

// cmdCommand reads the commands that belong to cmd's own syntax, and runs the others.
func (s *scanner) cmdCommand(words []string, stdin string) string {
	for len(words) > 0 {
		words[0] = strings.TrimLeft(words[0], "@")
		// A switch needs no space before it, as in "rd/s/q".
		if name, switches, ok := strings.Cut(words[0], "/"); ok && s.unalias(strings.ToLower(name)) != strings.ToLower(name) || ok && strings.EqualFold(name, "cmd") {
			words = slices.Concat([]string{name, "/" + switches}, words[1:])
		}
		switch strings.ToLower(words[0]) {
		case "", "else":
			words = words[1:]
		case "if":
			words = afterCondition(words[1:])
		case "for":
			words = words[1+slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, "do") }):]
			if len(words) > 0 && strings.EqualFold(words[0], "for") {
				s.unparsable()
				return unknown
			}
		case "set":
			name, value, _ := strings.Cut(strings.Join(words[1:], " "), "=")
			s.Commands = append(s.Commands, effect.Command{Words: words, Program: "set", Parent: s.parent, Open: true})
			s.set(strings.ToUpper(name), value)
			return ""
		default:
			return s.run(splitSwitches(words), stdin, launch{})
		}
	}
	return ""
}

func afterCondition(words []string) []string {
	for len(words) > 0 && (strings.EqualFold(words[0], "not") || strings.EqualFold(words[0], "/i")) {
		words = words[1:]
	}
	length := 3 // a == b
	if len(words) > 0 && strings.Contains(words[0], "==") {
		length = 1
	} else if len(words) > 0 && slices.Contains([]string{"exist", "defined", "errorlevel"}, strings.ToLower(words[0])) {
		length = 2
	}
	return words[min(length, len(words)):]
}

// splitSwitches parts "/s/q", and a program that a variable spelled with its arguments.
func splitSwitches(words []string) (parted []string) {
	for i, word := range words {
		switch {
		case i == 0 && strings.Contains(word, " ") && !strings.ContainsAny(word[:strings.IndexByte(word, ' ')], `\/`):
			parted = strings.Fields(word)
		case len(word) >= 4 && len(word) <= 8 && len(word) == 2*strings.Count(word, "/") && word[0] == '/' && word[2] == '/':
			for at := 0; at < len(word); at += 2 {
				parted = append(parted, word[at:at+2])
			}
		default:
			parted = append(parted, word)
		}
	}
	return parted
}
