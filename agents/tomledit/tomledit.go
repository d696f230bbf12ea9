// Package tomledit sets keys in a TOML file so that the change can be undone, byte for
// byte, after other programs have edited the file too. Every line that it adds ends in a
// mark, and every line that it replaces stays as a comment.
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

// File is a TOML file with none of this package's earlier changes.
type File struct {
	statements    []statement
	lineEnd       string
	byteOrderMark string
}

// A statement is a header, a key with its value, or a line with neither.
type statement struct {
	text   string   // with its line break
	table  []string // the one that it opens or lies in
	key    []string // from the root; nil unless it sets a key
	header bool
}

// Parse reads a file and undoes earlier changes.
func Parse(text string) (*File, error) {
	f := &File{lineEnd: "\n"}
	if strings.Contains(text, "\r\n") {
		f.lineEnd = "\r\n"
	}
	text, marked := strings.CutPrefix(text, "\ufeff")
	if marked {
		f.byteOrderMark = "\ufeff"
	}
	var table []string
	var pending string
	for line := range strings.Lines(undo(text)) {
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
		f.statements, pending = append(f.statements, s), ""
	}
	if pending != "" {
		return nil, fmt.Errorf("line %d is not valid TOML", 1+strings.Count(f.String(), "\n"))
	}
	return f, nil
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

func undo(text string) string {
	var out, header string // an added header stays if someone has put a key of their own under it
	unended := -1
	for line := range strings.Lines(text) {
		content := strings.TrimRight(line, "\r\n")
		ours, isOurs := strings.CutSuffix(content, added)
		original, wasReplaced := strings.CutPrefix(line, replaced)
		switch trimmed := strings.TrimSpace(line); {
		case wasReplaced:
			out += original
		case content == lineEndAdded:
			unended = len(out)
		case isOurs && isHeader(line):
			header = ours + line[len(content):]
		case isOurs:
		case isHeader(line):
			out, header = out+line, ""
		case trimmed == "" || trimmed[0] == '#':
			out += line
		default:
			out, header = out+header+line, ""
		}
	}
	if unended == len(out) {
		return strings.TrimSuffix(strings.TrimSuffix(out, "\n"), "\r")
	}
	return out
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
		f.statements[i] = statement{text: text, table: s.table}
	}
}

// Set gives a key a string, a bool or a list of strings. The last name is the key's, and those before it are its table's.
func Set[T string | bool | []string](f *File, value T, key ...string) {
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
	if at > 0 && !strings.HasSuffix(f.statements[at-1].text, "\n") {
		f.statements[at-1].text += f.lineEnd + lineEndAdded + f.lineEnd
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
