package shell

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// While a word is expanded, these stand for the unquoted characters that shape it.
const (
	braceOpen  = "\x03"
	braceComma = "\x04"
	braceClose = "\x05"
	fieldBreak = "\x06"
)

// fields appends the arguments that the words expand to.
func (r *reader) fields(out []string, words ...*syntax.Word) []string {
	for _, word := range words {
		if word == nil {
			continue
		}
		start := len(out)
		out = r.wordFields(out, word)
		if !slices.ContainsFunc(word.Parts, isLiteral) {
			continue
		}
		for _, field := range out[start:] {
			r.recordTyped(field)
		}
	}
	return out
}

func isLiteral(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.DblQuoted:
		return slices.ContainsFunc(part.Parts, isLiteral)
	case *syntax.CmdSubst, *syntax.ParamExp:
		return false
	}
	return true
}

// recordTyped keeps a wildcard that the command spells out from passing for one that stands for find's files.
func (r *reader) recordTyped(field string) {
	if !place.Wild(field) {
		return
	}
	if r.typed == nil {
		r.typed = map[string]bool{}
	}
	r.typed[field] = true
}

func (r *reader) wordFields(out []string, word *syntax.Word) []string {
	if plain, ok := plainWord(word); ok {
		return append(out, plain)
	}
	text, quoted := r.expand(word, true)
	if !strings.ContainsAny(text, braceOpen+braceComma+braceClose+fieldBreak) {
		if text != "" || quoted {
			out = append(out, text)
		}
		return out
	}
	for _, one := range braces(r.Effects, text, braceOpen[0], braceComma[0], braceClose[0]) {
		r.Spend(8 * strings.Count(one, fieldBreak))
		for field := range strings.SplitSeq(plainBraces(one), fieldBreak) {
			if field != "" {
				out = append(out, field)
			}
		}
	}
	return out
}

// plainWord is the fast path, for a word that expands to itself.
func plainWord(word *syntax.Word) (string, bool) {
	if len(word.Parts) != 1 {
		return "", false
	}
	switch part := word.Parts[0].(type) {
	case *syntax.Lit:
		return part.Value, !strings.ContainsAny(part.Value, "\\{"+unknownInScript)
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar && !strings.Contains(part.Value, unknownInScript)
	}
	return "", false
}

func plainBraces(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(s, braceOpen, "{"), braceComma, ","), braceClose, "}")
}

// text expands a word that is not split, such as an assignment's value.
func (r *reader) text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	text, _ := r.expand(word, false)
	return plainBraces(text)
}

func (r *reader) expand(word *syntax.Word, split bool) (text string, quoted bool) {
	r.enter()
	defer r.leave()
	var b strings.Builder
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			r.unquoted(&b, part.Value)
		case *syntax.SglQuoted:
			quoted = true
			if part.Dollar {
				b.WriteString(unescape(part.Value))
			} else {
				b.WriteString(part.Value)
			}
		case *syntax.DblQuoted:
			quoted = true
			r.quoted(&b, part.Parts, "$`\"\\\n")
		default:
			value := r.substitution(part)
			if _, glob := part.(*syntax.ExtGlob); split && !glob {
				value = r.split(value)
			}
			b.WriteString(value)
		}
	}
	return strings.ReplaceAll(b.String(), unknownInScript, unknown), quoted
}

// unquoted drops backslashes. Where they may be a Windows path's, both readings count.
func (r *reader) unquoted(b *strings.Builder, s string) {
	keep := strings.Contains(s, `\`) && (r.Machine.Windows || strings.Contains(s, `:\`)) && r.choices.pick(`\`, 2) == 1
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && i+1 < len(s) && (!keep || strings.IndexByte(" ;()\"'", s[i+1]) >= 0):
			i++
			b.WriteByte(s[i])
		case c == '{':
			b.WriteString(braceOpen)
		case c == ',':
			b.WriteString(braceComma)
		case c == '}':
			b.WriteString(braceClose)
		default:
			b.WriteByte(c)
		}
	}
}

func (r *reader) quoted(b *strings.Builder, parts []syntax.WordPart, escapable string) {
	for _, part := range parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			b.WriteString(r.substitution(part))
			continue
		}
		for rest := lit.Value; rest != ""; {
			before, after, found := strings.Cut(rest, `\`)
			b.WriteString(before)
			rest = after
			if found && (after == "" || strings.IndexByte(escapable, after[0]) < 0) {
				b.WriteByte('\\')
			} else if found {
				b.WriteString(strings.TrimPrefix(after[:1], "\n"))
				rest = after[1:]
			}
		}
	}
}

func (r *reader) hereDocument(redirect *syntax.Redirect) string {
	if redirect.Hdoc == nil {
		return "\n"
	}
	if !endsAsInBash(r.source, redirect, r.substituting > 0) {
		r.unparsable()
	}
	delimiter := redirect.Word.Lit()
	if literal := delimiter == "" || strings.Contains(delimiter, `\`); literal && redirect.Hdoc.Lit() != "" {
		return strings.ReplaceAll(redirect.Hdoc.Lit(), unknownInScript, unknown)
	}
	var b strings.Builder
	r.quoted(&b, redirect.Hdoc.Parts, "$`\\\n")
	return strings.ReplaceAll(b.String(), unknownInScript, unknown)
}

// split marks where an unquoted value falls apart.
func (r *reader) split(value string) string {
	separators := " \t\n"
	// A file's name may hold spaces, and so stand for other paths.
	r.Outward = r.Outward || strings.ContainsAny(value, "*?")
	for _, ifs := range r.vars["IFS"] {
		separators += ifs
		r.Spend(len(value) * len(ifs) / 16)
		r.Outward = true
	}
	return strings.Map(func(c rune) rune {
		if c > rune(fieldBreak[0]) && strings.ContainsRune(separators, c) {
			return rune(fieldBreak[0])
		}
		return c
	}, value)
}

func (r *reader) substitution(part syntax.WordPart) (out string) {
	r.substituting++
	defer func() { r.substituting-- }()
	switch part := part.(type) {
	case *syntax.ParamExp:
		return r.parameter(part)
	case *syntax.CmdSubst:
		if part.Backquotes && !closesAsInBash(r.source, part) {
			r.unparsable()
		}
		r.isolated(func() { out = strings.TrimRight(r.stmts(part.Stmts, ""), "\n") })
		r.Outward = r.Outward || place.Wild(out)
		if !printsExactly(part.Stmts) && (out == "" || strings.Trim(out, unknown) != "") {
			// The text is a good guess: enough to refuse on, but not to allow on.
			r.construct("$(")
		}
		if part.TempFile || part.ReplyVar {
			r.construct("${")
			return unknown
		}
		return out
	case *syntax.ProcSubst:
		stdin := ""
		if part.Op == syntax.CmdOut {
			stdin = unknown
		}
		r.isolated(func() { out = r.stmts(part.Stmts, stdin) })
		pipe := "/dev/fd/" + strconv.Itoa(100+len(r.made))
		r.remember(pipe, out, false)
		return pipe
	case *syntax.ArithmExp:
		r.expression(part)
		return someNumber
	case *syntax.ExtGlob:
		// The same syntax gives zsh a command to run for each match.
		r.construct("glob")
		if strings.ContainsAny(part.Pattern.Value, "$`") {
			r.unreadable()
		}
		if part.Op == syntax.GlobExcept {
			return "*"
		}
		choices := strings.ReplaceAll(part.Pattern.Value, "|", braceComma)
		if part.Op == syntax.GlobZeroOrOne || part.Op == syntax.GlobZeroOrMore {
			choices += braceComma
		} else {
			choices += braceComma + choices
		}
		return braceOpen + choices + braceClose
	}
	r.unreadable()
	return unknown
}

// printsExactly knows the substitutions whose output is all in their text.
func printsExactly(stmts []*syntax.Stmt) bool {
	if len(stmts) != 1 {
		return false
	}
	call, ok := stmts[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || slices.ContainsFunc(stmts[0].Redirs, func(r *syntax.Redirect) bool { return r.Hdoc == nil || r.N != nil }) {
		return false
	}
	name := call.Args[0].Lit()
	return name == "echo" || name == "pwd" || name == "cat" && len(call.Args) == 1
}

// expression reads arithmetic and [[ ]]. Bash evaluates a variable there as
// arithmetic in turn, which runs any substitution in an array's index.
func (r *reader) expression(node syntax.Node) {
	_, isTest := node.(*syntax.TestClause)
	evaluates, steps := !isTest, 0
	syntax.Walk(node, func(node syntax.Node) bool {
		steps++
		if steps > maxCallStack {
			effect.Exceed("%d parts in one expression", maxCallStack)
		}
		switch node := node.(type) {
		case *syntax.BinaryTest:
			evaluates = evaluates || strings.HasPrefix(node.Op.String(), "-")
		case *syntax.UnaryTest:
			word, _ := node.X.(*syntax.Word)
			evaluates = evaluates || node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar
			if word != nil && !evaluates &&
				node.Op != syntax.TsEmpStr && node.Op != syntax.TsNempStr && node.Op != syntax.TsNot {
				r.touch(effect.Stat, r.text(word), false)
				return false
			}
		case *syntax.BinaryArithm:
			if name, ok := node.X.(*syntax.Word); ok && node.Op == syntax.Assgn {
				r.assignLocal(name.Lit(), someNumber)
			}
		case *syntax.Word:
			if text := r.text(node); evaluates {
				r.evaluated(text)
				for _, value := range r.vars[text] {
					r.evaluated(value)
				}
			}
			return false
		}
		return true
	})
}

// evaluated checks text that the shell may take for a variable's name or a sum.
func (r *reader) evaluated(text string) {
	if holdsSubstitution(text) {
		r.unreadable()
	} else if !place.Known(text) || !syntax.ValidName(text) && strings.Trim(text, "0123456789-+ []*") != "" {
		r.construct("((")
	} else if values := r.vars[text]; len(values) > 0 && strings.Trim(strings.Join(values, ""), "0123456789-[]*") != "" {
		r.construct("((")
	}
}

func holdsSubstitution(text string) bool {
	return strings.Contains(text, "$(") || strings.Contains(text, "`") || strings.Contains(text, "<(") || strings.Contains(text, ">(")
}

// unescape reads the escapes of $'...', printf and echo -e.
func unescape(s string) string {
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(s, `\`)
		b.WriteString(before)
		if !found || rest == "" {
			return b.String()
		}
		base, width, digits := 16, 0, rest[1:]
		switch c := rest[0]; {
		case c == 'x':
			width = 2
		case c == 'u':
			width = 4
		case c == 'U':
			width = 8
		case c == '0' && len(rest) > 3 && strings.Trim(rest[:4], "01234567") == "":
			// Three digits to some programs and four to others.
			b.WriteString(hidden)
			s = rest[4:]
			continue
		case '0' <= c && c <= '7':
			base, width, digits = 8, 3, rest
		case c == 'c':
			b.WriteString(hidden)
		case strings.IndexByte(`ntr\'"`, c) >= 0:
			b.WriteByte("\n\t\r\\'\""[strings.IndexByte(`ntr\'"`, c)])
		default:
			b.WriteString(`\` + rest[:1])
		}
		n, value := 0, uint64(0)
		for ; n < min(width, len(digits)); n++ {
			digit, err := strconv.ParseUint(digits[n:n+1], base, 8)
			if err != nil {
				break
			}
			value = value*uint64(base) + digit
		}
		if base == 8 {
			value &= 0xff
		}
		s = digits[n:]
		switch {
		case n == 0:
		case value == 0:
			b.WriteString(fieldBreak)
		case value <= uint64(fieldBreak[0]) || value > utf8.MaxRune:
			b.WriteString(hidden)
		default:
			b.WriteRune(rune(value))
		}
	}
}
