package channels

import (
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
)

// A value gets lines of its own only within these bounds, since indenting multiplies the size of deep or long input.
const (
	maxIndents  = 3
	maxIndented = 64 << 10
)

// fieldLines lays input out as "name: value", with what is nested indented below its name.
func fieldLines(in call.Input, depth int) (lines []string) {
	for _, key := range in.Keys() {
		name := key
		if !isName(key) {
			name = quote(key)
		}
		nested := nestedLines(in[key], depth+1)
		if nested == nil {
			lines = append(lines, name+": "+valueLine(in[key]))
			continue
		}
		lines = append(lines, name+":")
		for _, line := range nested {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

// nestedLines is nil for a value that stays on its name's line: anything but an object or a list of objects.
func nestedLines(value jsontext.Value, depth int) (lines []string) {
	var object call.Input
	var list []call.Input
	switch {
	case depth > maxIndents || len(value) > maxIndented:
	case value.Kind() == '{' && json.Unmarshal(value, &object) == nil:
		return fieldLines(object, depth)
	case value.Kind() == '[' && json.Unmarshal(value, &list) == nil:
		for _, item := range list {
			if len(item) == 0 {
				return nil
			}
			lead := "- "
			for _, line := range fieldLines(item, depth) {
				lines, lead = append(lines, lead+line), "  "
			}
		}
	}
	return lines
}

// valueLine keeps a text's quotes only if it could otherwise be misread, as "5" could for 5.
func valueLine(value jsontext.Value) string {
	var text string
	if value.Kind() == '"' && json.Unmarshal(value, &text) == nil {
		if text == "" || text != strings.TrimSpace(text) || strings.ContainsAny(text, "\n\t") ||
			strings.ContainsAny(text[:1], `"[{`) || jsontext.Value(text).IsValid() {
			return quote(text)
		}
		return text
	}
	value = value.Clone()
	_ = value.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	return string(value)
}

func quote(s string) string {
	quoted, _ := jsontext.AppendQuote(nil, s)
	return string(quoted)
}

// isName reports whether a field's name can stand without quotes.
func isName(key string) bool {
	const longest = 64
	return key != "" && len(key) <= longest && !strings.ContainsFunc(key, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_-.", c)
	})
}
