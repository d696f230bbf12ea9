// Package tomledit sets keys in a TOML file so that the change can be undone, byte for
// byte, after other programs have edited the file too. Every line that it adds ends in a
// comment that says so, and every line that it replaces stays as a comment. Anyone can write such
// comments, so a line is undone only if the caller also has a [Mark] for it.
package tomledit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"
)

const (
	added    = " # elfbot"
	replaced = "# replaced by elfbot: "
	// lineEndAdded marks a file that did not end in a line break.
	lineEndAdded = "# elfbot ended the line above"
)

// File is a TOML file with the earlier changes undone.
type File struct {
	statements    []statement
	lineEnd       string
	byteOrderMark string
	// Marks list the changes since Parse. Keep them, to undo those later.
	Marks []Mark
}

// A Mark names a key or a table that was added, or a key that was replaced.
type Mark struct {
	Path     []string `json:"path"`
	Replaced bool     `json:"replaced,omitzero"`
}

// Among returns a test, for Parse, of whether a mark is one of these.
func Among(marks []Mark) func(Mark) bool {
	return func(m Mark) bool {
		return slices.ContainsFunc(marks, func(kept Mark) bool { return kept.Replaced == m.Replaced && slices.Equal(kept.Path, m.Path) })
	}
}

// A statement is a header, a key with its value, or a line with neither.
type statement struct {
	text   string   // with its line break
	table  []string // the one that it opens or lies in
	key    []string // from the root; nil unless it sets a key
	header bool
}

// path is the table that a header opens, or the key that is set.
func (s statement) path() []string {
	if s.header {
		return s.table
	}
	return s.key
}

// Parse reads a file, and undoes the earlier changes that ours accepts.
func Parse(text string, ours func(Mark) bool) (*File, error) {
	f := &File{lineEnd: "\n"}
	if strings.Contains(text, "\r\n") {
		f.lineEnd = "\r\n"
	}
	text, marked := strings.CutPrefix(text, "\ufeff")
	if marked {
		f.byteOrderMark = "\ufeff"
	}
	statements, err := split(text, nil)
	if err == nil {
		f.statements, err = split(undo(statements, ours), nil)
	}
	return f, err
}

// split cuts a text into statements. It starts inside a table.
func split(text string, table []string) (statements []statement, err error) {
	var pending string
	for line := range strings.Lines(text) {
		pending += line
		var value map[string]any
		if toml.Unmarshal([]byte(pending), &value) != nil {
			continue // the value goes on in the next line
		}
		s := statement{text: pending, header: isHeader(pending)}
		if s.header {
			table = onlyPath(value)
		} else if len(value) > 0 {
			s.key = slices.Concat(table, onlyPath(value))
		}
		s.table = table
		statements, pending = append(statements, s), ""
	}
	if pending != "" {
		err = fmt.Errorf("line %d is not valid TOML", 1+strings.Count(text[:len(text)-len(pending)], "\n"))
	}
	return statements, err
}

// undo writes the statements without those that were added, and with those that were replaced.
func undo(statements []statement, ours func(Mark) bool) string {
	isAdded := func(s statement) bool {
		return s.path() != nil && strings.HasSuffix(strings.TrimRight(s.text, "\r\n"), added) && ours(Mark{Path: s.path()})
	}
	var out, header string // an added header stays if someone has put a key of their own under it
	unended := -1
	for i := 0; i < len(statements); i++ {
		s := statements[i]
		original, lines := uncomment(statements[i:])
		// A key that someone has set again since stays a comment, since TOML allows it only once.
		setAgain := func(other statement) bool { return slices.Equal(other.key, original.key) && !isAdded(other) }
		switch content := strings.TrimRight(s.text, "\r\n"); {
		case original.key != nil && ours(Mark{Path: original.key, Replaced: true}) && !slices.ContainsFunc(statements, setAgain):
			out, i = out+original.text, i+lines-1
		case content == lineEndAdded:
			unended = len(out)
		case isAdded(s) && s.header:
			header = strings.TrimSuffix(content, added) + s.text[len(content):]
		case isAdded(s):
		case s.header:
			out, header = out+s.text, ""
		case s.key == nil:
			out += s.text
		default:
			out, header = out+header+s.text, ""
		}
	}
	if unended == len(out) {
		return strings.TrimSuffix(strings.TrimSuffix(out, "\n"), "\r")
	}
	return out
}

// uncomment returns the replaced statement that the first comments hold, and their number.
func uncomment(comments []statement) (original statement, lines int) {
	var text string
	for _, s := range comments {
		line, wasReplaced := strings.CutPrefix(s.text, replaced)
		if !wasReplaced {
			break
		}
		text, lines = text+line, lines+1
		if found, err := split(text, s.table); err == nil && len(found) == 1 {
			return found[0], lines
		}
	}
	return statement{}, 0
}

func isHeader(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " \t"), "[") }

// onlyPath follows tables for as long as each has one member.
func onlyPath(table map[string]any) (path []string) {
	for len(table) == 1 {
		for name, value := range table {
			path = append(path, name)
			table, _ = value.(map[string]any)
		}
	}
	return path
}

// Decode reads the file's values into v.
func (f *File) Decode(v any) error {
	err := toml.Unmarshal([]byte(f.String()[len(f.byteOrderMark):]), v)
	if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := decode.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

// Unset comments a key out.
func (f *File) Unset(key ...string) {
	for i, s := range f.statements {
		if s.key == nil || len(s.key) < len(key) || !slices.Equal(s.key[:len(key)], key) {
			continue
		}
		var text string
		for line := range strings.Lines(s.text) {
			text += replaced + line
		}
		f.statements[i], f.Marks = statement{text: text, table: s.table}, append(f.Marks, Mark{Path: s.key, Replaced: true})
	}
}

// Set gives a key a string, a bool, a number or a list of strings. The last name is the key's, and those before it are its table's.
func Set[T string | bool | int | []string](f *File, value T, key ...string) {
	f.Unset(key...)
	table := key[:len(key)-1]
	inTable := func(s statement) bool { return slices.Equal(s.table, table) && (s.header || s.key != nil) }
	if len(table) > 0 && !slices.ContainsFunc(f.statements, inTable) {
		f.insert(len(f.statements), statement{text: "[" + spell(table) + "]", table: table, header: true})
	}
	at := 0
	for i, s := range f.statements {
		if inTable(s) {
			at = i + 1
		}
	}
	written, _ := json.Marshal(value) // JSON writes these as TOML does
	f.insert(at, statement{text: spell(key[len(table):]) + " = " + string(written), table: table, key: key})
}

func (f *File) insert(at int, s statement) {
	s.text += added + f.lineEnd
	f.Marks = append(f.Marks, Mark{Path: slices.Clone(s.path())})
	if at > 0 && !strings.HasSuffix(f.statements[at-1].text, "\n") {
		f.statements[at-1].text += f.lineEnd
		f.statements, at = slices.Insert(f.statements, at, statement{text: lineEndAdded + f.lineEnd, table: f.statements[at-1].table}), at+1
	}
	f.statements = slices.Insert(f.statements, at, s)
}

func spell(key []string) string {
	names := slices.Clone(key)
	for i, name := range names {
		if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_-") != "" {
			quoted, _ := json.Marshal(name)
			names[i] = string(quoted)
		}
	}
	return strings.Join(names, ".")
}

func (f *File) String() string {
	var out strings.Builder
	out.WriteString(f.byteOrderMark)
	for _, s := range f.statements {
		out.WriteString(s.text)
	}
	return out.String()
}
