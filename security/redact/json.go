package redact

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
)

// input masks a tool's arguments at any depth, their names included.
func (m *masker) input(in call.Input) call.Input {
	m.program = cmp.Or(tail(in.Text("command")), "program")
	var label string
	for key := range in {
		if holdsName(key) && classify(in.Text(key)) != plain {
			label = max(label, in.Text(key))
		}
	}
	return maskMap(in, m.text, func(key string, raw jsontext.Value) jsontext.Value {
		if label != "" && holdsValue(key) {
			key = label
		}
		edits, renamed := m.edits(key, raw, true)
		masked := apply(raw, edits)
		if renamed && !masked.IsValid() { // two names became alike
			edits, _ = m.edits(key, raw, false)
			masked = apply(raw, edits)
		}
		return masked
	})
}

// edit replaces a range of JSON with a string.
type edit struct {
	start, end int
	text       string
}

// level is what is known of the object or array being read.
type level struct {
	key   string   // the member being read, or the one that holds the array
	label string   // a telling name that the object gives, as in {"name": "DB_PASSWORD"}
	value edit     // the object's value, while its name may still come
	words []string // the array's first and latest strings, which may be a command
}

// edits finds what to mask in raw: its strings and, with names set, its members' names.
func (m *masker) edits(key string, raw jsontext.Value, names bool) (edits []edit, renamed bool) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true))
	levels := []level{{key: tail(key)}}
	for {
		container, index := dec.StackIndex(dec.StackDepth())
		from := int(dec.InputOffset())
		token, err := dec.ReadToken()
		if err != nil {
			return edits, renamed
		}
		here, end := &levels[len(levels)-1], int(dec.InputOffset())
		e := edit{start: end - len(bytes.TrimLeft(raw[from:end], " \t\r\n,:")), end: end}
		kind := token.Kind()
		if kind == '"' || kind == '0' && classify(here.key) == password {
			e.text = token.String()
		}
		masked := e.text
		switch {
		case kind == '{' || kind == '[':
			levels = append(levels, level{key: here.key})
		case kind == '}' || kind == ']':
			e = here.value
			masked = m.member(cmp.Or(here.label, "value"), e.text)
			levels = levels[:len(levels)-1]
		case container == '{' && index%2 == 0:
			here.key = tail(e.text)
			if names {
				masked = m.text(e.text)
				renamed = renamed || masked != e.text
			}
		case e.text == "":
		case container == '{' && holdsValue(here.key) && here.value.end == 0 && !isOld(here.key):
			here.value = e
		case container == '[':
			masked = m.element(here, e.text)
		default:
			masked = m.member(here.key, e.text)
			if holdsName(here.key) && classify(e.text) != plain {
				here.label = tail(e.text)
			}
		}
		if masked != e.text {
			edits = append(edits, edit{e.start, e.end, masked})
		}
	}
}

func apply(raw jsontext.Value, edits []edit) jsontext.Value {
	if len(edits) == 0 {
		return raw
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	out, copied := make([]byte, 0, len(raw)), 0
	for _, e := range edits {
		out, _ = jsontext.AppendQuote(append(out, raw[copied:e.start]...), e.text) // the text came from valid JSON
		copied = e.end
	}
	return append(out, raw[copied:]...)
}

// tail is as much of a name as tells anything. A long one would be read again for each value under it.
func tail(name string) string { return name[max(0, len(name)-64):] }

// element masks a string of an array as it would be masked in a command made of the array's strings.
func (m *masker) element(array *level, value string) string {
	const mostWords = 8
	masked := m.member(array.key, value)
	if n := len(array.words); n > 0 && masked == value && len(value) >= 3 && literalEnd(value, 0) == len(value) {
		if last := array.words[n-1]; last[0] == '-' || value[0] == '-' || classify(last) != plain {
			masked = m.after(m.program+" "+strings.Join(array.words, " ")+" ", value)
		}
	}
	if len(array.words) == mostWords {
		array.words = slices.Delete(array.words, mostWords/2, mostWords/2+1)
	}
	array.words = append(array.words, tail(value))
	return masked
}
