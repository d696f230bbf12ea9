package shell

import (
	"errors"
	"runtime"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

var (
	parsers    = sync.Pool{New: func() any { return syntax.NewParser() }}
	errTooDeep = errors.New("nested too deeply")
)

// parse returns the statements before an error too, since a shell would run
// them, and the text that their positions refer to.
func parse(text string) ([]*syntax.Stmt, string, error) {
	for range 4 {
		stmts, err := parseOnce(text)
		mended := mendComments(text, stmts)
		if mended == text || errors.Is(err, errTooDeep) {
			return stmts, text, err
		}
		text = mended
	}
	stmts, _ := parseOnce(text)
	return stmts, text, errTooDeep
}

func parseOnce(text string) (stmts []*syntax.Stmt, err error) {
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	source := &shallowReader{}
	source.Reset(text)
	for stmt, failure := range parser.StmtsSeq(source) {
		if err == nil && failure == nil {
			stmts = append(stmts, stmt)
		} else if err == nil {
			err = failure
		}
	}
	return stmts, err
}

// mendComments respells the two places where the parser sees more of a comment
// than a shell does: a # in the middle of a word, and the line after a comment
// that ends in a backslash.
func mendComments(text string, stmts []*syntax.Stmt) string {
	if !hasOddHash(text) {
		return text
	}
	literal := literalBytes(text, stmts)
	var mended strings.Builder
	copied := 0
	for i := 0; i < len(text); i++ {
		if text[i] != '#' || literal[i] || i > 0 && text[i-1] == '\\' {
			continue
		}
		if i > 0 && strings.IndexByte(beforeComment, text[i-1]) < 0 {
			mended.WriteString(text[copied:i] + `\`)
			copied = i
			continue
		}
		comment, _, _ := strings.Cut(text[i:], "\n")
		i += len(comment)
		if strings.HasSuffix(strings.TrimSuffix(comment, "\r"), `\`) {
			mended.WriteString(text[copied:i] + " ")
			copied = i
		}
	}
	if copied == 0 {
		return text
	}
	return mended.String() + text[copied:]
}

// beforeComment is what may stand before the # that starts a comment.
const beforeComment = " \t\r\n;&|("

// hasOddHash is the quick test for whether mendComments could find anything.
func hasOddHash(text string) bool {
	for rest := text; ; {
		before, after, found := strings.Cut(rest, "#")
		if !found {
			return len(rest) < len(text) && (strings.Contains(text, "\\\n") || strings.Contains(text, "\\\r"))
		}
		rest = after
		if before != "" && strings.IndexByte(beforeComment, before[len(before)-1]) < 0 {
			return true
		}
	}
}

// literalBytes marks where the parser took a # for part of a word.
func literalBytes(text string, stmts []*syntax.Stmt) []bool {
	literal := make([]bool, len(text))
	mark := func(node syntax.Node, is bool) {
		for i, end := int(node.Pos().Offset()), min(len(text), int(node.End().Offset())); i < end; i++ {
			literal[i] = is
		}
	}
	for _, stmt := range stmts {
		syntax.Walk(stmt, func(node syntax.Node) bool {
			switch node.(type) {
			case *syntax.Lit, *syntax.SglQuoted, *syntax.ParamExp:
				mark(node, true)
			case *syntax.CmdSubst:
				mark(node, false)
			}
			return true
		})
	}
	return literal
}

// otherReadings respells the text where the parser is known to read it otherwise than bash does.
func otherReadings(text string) (readings []string) {
	if returnsMatter(text) {
		readings = append(readings, strings.ReplaceAll(text, "\r", "␍"))
	}
	// Bash joins continued lines first, even in the middle of an operator such as $(.
	for rest := text; ; {
		before, after, found := strings.Cut(rest, "\\\n")
		if !found {
			return readings
		}
		rest = after
		if before != "" && strings.IndexByte("$<>(", before[len(before)-1]) >= 0 {
			return append(readings, strings.ReplaceAll(text, "\\\n", ""))
		}
	}
}

// endsAsInBash reports whether bash would end a here-document where the parser
// did. Bash looks for the closing line before it reads any substitution, and
// joins continued lines only if no part of the delimiter is quoted. Within a
// substitution, a line that starts with the delimiter and holds a ) closes it too.
func endsAsInBash(source string, redirect *syntax.Redirect, substituted bool) bool {
	if _, single := redirect.Word.Parts[0].(*syntax.SglQuoted); single && len(redirect.Word.Parts) == 1 && !substituted {
		return true
	}
	at, end := min(len(source), int(redirect.Hdoc.Pos().Offset())), int(redirect.Hdoc.End().Offset())
	written := source[min(len(source), int(redirect.Word.Pos().Offset())):min(len(source), int(redirect.Word.End().Offset()))]
	delimiter := strings.Map(func(c rune) rune {
		if c == '"' || c == '\'' || c == '\\' {
			return -1
		}
		return c
	}, written)
	joined := ""
	for line := range strings.Lines(source[at:]) {
		start := at
		at += len(line)
		line = strings.TrimRight(line, "\r\n")
		if redirect.Op == syntax.DashHdoc && joined == "" {
			line = strings.TrimLeft(line, "\t")
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); delimiter == written && backslashes%2 == 1 {
			joined += line[:len(line)-1]
			joined = joined[:min(len(joined), len(delimiter)+2)]
			continue
		}
		line, joined = joined+line, ""
		if line == delimiter || substituted && strings.HasPrefix(line, delimiter) && strings.Contains(line, ")") {
			return start-1 <= end && end <= at
		}
		if start > end {
			break
		}
	}
	return false
}

// closesAsInBash reports whether bash would close a backquote where the parser
// did. Bash takes the next one that is not escaped, even within quotes.
func closesAsInBash(source string, subst *syntax.CmdSubst) bool {
	for i, end := int(subst.Left.Offset())+1, min(len(source), int(subst.Right.Offset())); i < end; i++ {
		if source[i] == '`' && source[i-1] != '\\' || strings.HasPrefix(source[i:end], "\\\\`") && source[i-1] != '\\' {
			return false
		}
	}
	return true
}

// returnsMatter reports whether a carriage return could move the end of a word,
// line or here-document. The parser reads one as space; bash reads it as a letter.
func returnsMatter(text string) bool {
	returns := strings.Count(text, "\r")
	if returns == 0 {
		return false
	}
	pairs := strings.Count(text, "\r\n")
	return returns > pairs || strings.Contains(text, "\\\r") || strings.Contains(text, "<<") && pairs < strings.Count(text, "\n")
}

// shallowReader stops the parser, which has no limit of its own, once it has
// recursed too far. The call stack shows every kind of nesting, and quoted text adds none.
type shallowReader struct{ strings.Reader }

func (s *shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if s.Size()-int64(s.Len()) >= 4096 && s.Len() > 0 && runtime.Callers(maxCallStack, frame[:]) > 0 {
		return 0, errTooDeep
	}
	return s.Reader.Read(p)
}
