package shell

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/place"
)

// Split cuts text into words at unquoted spaces and drops the quotes. It
// expands nothing, and reports whether every quote was closed.
func Split(text string) (words []string, ok bool) {
	var word strings.Builder
	var quote rune
	started := false
	for _, c := range text + " " {
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, started = c, true
		case quote != 0 || !strings.ContainsRune(" \t\r\n", c):
			word.WriteRune(c)
			started = true
		case started:
			words, started = append(words, word.String()), false
			word.Reset()
		}
	}
	return words, quote == 0
}

// ProgramName is a program's bare name: no directory, extension or capitals.
func ProgramName(word string) string {
	name := strings.ToLower(place.Base(word))
	if i := len(name) - 4; i > 0 && name[i] == '.' && slices.Contains([]string{".exe", ".cmd", ".bat", ".com"}, name[i:]) {
		return name[:i]
	}
	return name
}

// inList reports whether a word is among those of a list that spaces separate.
func inList(list, word string) bool {
	if word == "" || strings.ContainsAny(word, " \t\n") {
		return false
	}
	for from := 0; ; {
		at := strings.Index(list[from:], word)
		if at < 0 {
			return false
		}
		start, end := from+at, from+at+len(word)
		if (start == 0 || list[start-1] <= ' ') && (end == len(list) || list[end] <= ' ') {
			return true
		}
		from = end
	}
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// mayBeValue reports whether the argument at i could belong to the option before it.
func mayBeValue(args []string, i int) bool {
	return strings.HasPrefix(args[i], "+") || i > 0 && isOption(args[i-1]) && !strings.Contains(args[i-1], "=")
}

// CountOperands counts the arguments that are surely neither options nor their values.
func CountOperands(args []string) (n int) {
	for i, arg := range args {
		if !isOption(arg) && !mayBeValue(args, i) {
			n++
		}
	}
	return n
}

// HasArguments reports whether args hold the wanted ones, as loosely as programs
// read them: options in any place or bundle, and operands in order with only
// options between. In a wanted word, | separates choices and * is a wildcard;
// "*" alone skips any operands. Without more, no other operand may follow.
func HasArguments(args, want []string, more bool) bool {
	next, skip := 0, false
	for i, w := range want {
		switch {
		case i > 0 && isOption(want[i-1]) && hasValue(args, want[i-1], w):
		case w == "*":
			skip = true
		case isOption(w):
			if !hasOption(args, w) {
				return false
			}
		default:
			for ; next < len(args) && !oneOf(w, args[next]); next++ {
				if !skip && !isOption(args[next]) && !mayBeValue(args, next) {
					return false
				}
			}
			next++
			if next > len(args) {
				return false
			}
			skip = false
		}
	}
	return more || CountOperands(args[next:]) == 0 && (len(want) > 0 || len(args) == 0)
}

func hasValue(args []string, option, value string) bool {
	for i, arg := range args {
		if attached, ok := strings.CutPrefix(arg, option+"="); ok && oneOf(value, attached) || i > 0 && args[i-1] == option && oneOf(value, arg) {
			return true
		}
	}
	return false
}

func oneOf(choices, arg string) bool {
	for choice := range strings.SplitSeq(choices, "|") {
		if strings.EqualFold(choice, arg) || strings.Contains(choice, "*") && fits(choice, strings.ToLower(arg)) {
			return true
		}
	}
	return false
}

// hasOption looks for any of the options separated by |, before a "--".
func hasOption(args []string, choices string) bool {
	for _, arg := range args {
		if arg == "--" {
			return choices == "--"
		}
		if !isOption(arg) {
			continue
		}
		name, _, _ := strings.Cut(arg, "=")
		for choice := range strings.SplitSeq(choices, "|") {
			shortened := len(name) >= 4 && name[1] == '-' && strings.HasPrefix(choice, name)
			if choice == name || choice == arg || shortened || len(choice) > 2 && strings.EqualFold(choice, name) {
				return true
			}
		}
	}
	for choice := range strings.SplitSeq(choices, "|") {
		if isOption(choice) && choice[1] != '-' && len(choice) <= 4 && bundled(args, choice[1:]) {
			return true
		}
	}
	return false
}

// bundled reports whether every letter is among the short options, as -rf is in "-f -r".
func bundled(args []string, letters string) bool {
	for _, letter := range letters {
		if !slices.ContainsFunc(args, func(arg string) bool {
			return isOption(arg) && arg[1] != '-' && len(arg) <= 8 && !strings.ContainsAny(arg, "=/. ") && strings.ContainsRune(arg, letter)
		}) {
			return false
		}
	}
	return true
}

// Join makes a command of arguments that a shell has already split. One alone is the whole command.
func Join(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if len(words) > 1 && (word == "" || strings.ContainsAny(word, " \t\n'\"#\\")) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
