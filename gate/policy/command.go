package policy

import (
	"errors"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/firewall/shell"
)

// certainty is how surely an ask or deny rule matches.
type certainty int

const (
	no    certainty = iota
	maybe           // it depends on text that only running the call would tell
	yes
)

// A commandPattern is the inside of Bash(...).
type commandPattern struct {
	text  string
	words []string // without quotes, and without a closing *
	more  bool     // any arguments may follow
	colon bool     // it ends in ":*", so the last word may also go on, as test does in test:unit

	parts []commandPattern // the commands of a pattern that holds |, && or ;
	piped bool             // as a part, it follows a |
}

func parseCommandPattern(text string) (commandPattern, error) {
	p := commandPattern{text: text}
	if prefix, ok := strings.CutSuffix(text, ":*"); ok {
		text, p.colon = prefix+" *", true
	}
	words, ok := shell.Split(text)
	if !ok || len(words) == 0 {
		return p, errors.New("a quote in the command is not closed")
	}
	if last := len(words) - 1; words[last] == "*" {
		words, p.more = words[:last], true
	}
	p.words = words
	return p, p.parseParts()
}

// parseParts cuts a pattern such as "curl * | sh" at its operators.
func (p *commandPattern) parseParts() error {
	var quote byte
	start, piped := 0, false
	for i := 0; i <= len(p.text); i++ {
		switch c := (p.text + ";")[i]; {
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		case quote != 0 || c != '|' && c != ';' && !strings.HasPrefix(p.text[i:], "&&") || i == len(p.text) && start == 0:
		default:
			if text := strings.Trim(p.text[start:i], "& "); text != "" {
				part, err := parseCommandPattern(text)
				if err != nil {
					return err
				}
				part.piped = piped
				p.parts = append(p.parts, part)
			}
			start, piped = i+1, c == '|' && !strings.HasSuffix(p.text[:i], "|")
		}
	}
	return nil
}

// inWord stands for a space within a word, so that one quoted argument cannot pass for two.
const inWord = "\x02"

func joinWords(words []string) string {
	var b strings.Builder
	for i, word := range words {
		if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(strings.ReplaceAll(word, " ", inWord))
	}
	return b.String()
}

// covers is the strict match, for what allows.
func (p commandPattern) covers(words []string, foldCase bool) bool {
	pattern, text := joinWords(p.words), joinWords(words)
	if foldCase {
		pattern, text = strings.ToLower(pattern), strings.ToLower(text)
	}
	return wildcard(pattern, text) || p.more && wildcard(pattern+" *", text) || p.colon && wildcard(pattern+":*", text)
}

// spellsOut reports whether the pattern gives the word at that index, and all before it, with no wildcard.
func (p commandPattern) spellsOut(index int) bool {
	return index < len(p.words) && !slices.ContainsFunc(p.words[:index+1], func(w string) bool { return strings.Contains(w, "*") })
}

// touchesAny matches loosely against a call's commands. Each part of the pattern needs one.
func (p commandPattern) touchesAny(commands []effect.Command) (surest certainty) {
	if len(p.parts) > 0 {
		surest = yes
		for _, part := range p.parts {
			surest = min(surest, part.touchesAny(commands))
		}
		return surest
	}
	for _, c := range commands {
		if c.Piped || !p.piped {
			surest = max(surest, p.touches(c))
		}
	}
	return surest
}

// touches is the loose match, for what asks or refuses. The program may have any
// path and case, options may stand anywhere, and others may come between.
func (p commandPattern) touches(c effect.Command) certainty {
	if len(c.Words) == 0 || len(p.words) == 0 {
		return no
	}
	if p.covers(c.Words, true) || p.covers(slices.Concat(c.Env, c.Words), true) {
		return yes
	}
	if !wildcard(shell.ProgramName(p.words[0]), c.Program) {
		return no
	}
	args, more := c.Words[1:], p.more || strings.HasSuffix(p.words[len(p.words)-1], "*")
	if p.covers(slices.Concat(p.words[:1], args), true) || shell.HasArguments(args, p.words[1:], more) {
		return yes
	}
	// An unknown word could be any words, so only those before it can rule a match out.
	known := slices.IndexFunc(args, func(arg string) bool {
		return !place.Known(arg) || place.Wild(arg) && slices.ContainsFunc(p.words[1:], func(w string) bool { return place.Match(arg, w) })
	})
	if known < 0 {
		return no
	}
	verbs := slices.DeleteFunc(slices.Clone(p.words[1:]), func(w string) bool { return strings.HasPrefix(w, "-") })
	given := shell.CountOperands(args[:known])
	if shell.HasArguments(args[:known], verbs[:min(given, len(verbs))], true) {
		return maybe
	}
	return no
}
