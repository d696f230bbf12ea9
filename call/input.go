package call

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Input is a tool's arguments, each kept as the valid JSON that arrived, so
// that numbers and unknown shapes pass through unchanged.
type Input map[string]jsontext.Value

// TextInput builds an Input of strings from alternating names and values.
func TextInput(pairs ...string) Input {
	in := make(Input, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		in[pair[0]] = quote(pair[1])
	}
	return in
}

// quote replaces invalid UTF-8, which is all that AppendQuote's error reports.
func quote(s string) jsontext.Value {
	v, _ := jsontext.AppendQuote(nil, s)
	return v
}

// Text returns a string argument; empty if it is absent or no string.
func (in Input) Text(key string) string {
	v := in[key]
	if v.Kind() != '"' {
		return ""
	}
	s, _ := jsontext.AppendUnquote(make([]byte, 0, len(v)), bytes.TrimSpace(v))
	return string(s)
}

// Keys lists the argument names in order.
func (in Input) Keys() []string { return slices.Sorted(maps.Keys(in)) }

// Without returns a copy that lacks the named arguments.
func (in Input) Without(keys ...string) Input {
	out := maps.Clone(in)
	for _, key := range keys {
		delete(out, key)
	}
	return out
}

// Canonical is compact JSON with sorted names at every depth. Numbers keep
// their digits, so two large ids never collapse into one.
func (in Input) Canonical() string {
	data, _ := json.Marshal(in)
	v := jsontext.Value(data)
	_ = v.Format(jsontext.ReorderRawObjects(true))
	return string(v)
}

// Walk calls visit for every string value at any depth, with the name of the
// nearest object member that holds it.
func (in Input) Walk(visit func(key, value string)) {
	for _, key := range in.Keys() {
		scan(key, in[key], visit)
	}
}

// scan reports each string value in raw.
func scan(key string, raw jsontext.Value, found func(key, value string)) {
	switch raw.Kind() {
	case '"':
		found(key, Input{key: raw}.Text(key))
		return
	case '{', '[':
	default:
		return
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw))
	keys := []string{key}
	for {
		depth := dec.StackDepth()
		container, index := dec.StackIndex(depth)
		token, err := dec.ReadToken()
		if err != nil {
			return
		}
		keys = keys[:depth+1]
		switch kind := token.Kind(); {
		case kind == '{' || kind == '[':
			keys = append(keys, keys[depth])
		case kind == '"' && container == '{' && index%2 == 0:
			keys[depth] = token.String()
		case kind == '"':
			found(keys[depth], token.String())
		}
	}
}

func (in Input) checkText(key string, limit int) error {
	v, ok := in[key]
	if !ok || v.Kind() == 'n' {
		return nil
	}
	if v.Kind() != '"' {
		return fmt.Errorf("%q must be a string", "input."+key)
	}
	return checkText("input."+key, in.Text(key), limit)
}
