package call

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// LimitError reports input past one of the stated limits.
type LimitError struct{ What, Limit string }

func (e *LimitError) Error() string { return e.What + " is over the limit of " + e.Limit }

func size(n int) string {
	switch {
	case n >= 1<<20:
		return fmt.Sprintf("%d MiB", n>>20)
	case n >= 1<<10:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}

// Decode reads one JSON object into the struct that v points to. Unknown,
// repeated and differently cased names are refused, so that no other reader
// of the same bytes can find another meaning in them.
func Decode[T any](data []byte, v *T) error {
	if len(data) > MaxBody {
		return &LimitError{What: "the body", Limit: size(MaxBody)}
	}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if len(data) == 0 {
		return errors.New("the body is empty; send a JSON object")
	}
	if err := checkShape(data); err != nil {
		return err
	}
	return explain(json.Unmarshal(data, v, strict()))
}

// strict also takes 30.0 for 30, as JSON Schema does, since some languages write every number so.
var strict = sync.OnceValue(func() json.Options {
	return json.JoinOptions(json.RejectUnknownMembers(true), json.WithUnmarshalers(json.UnmarshalFunc(func(data []byte, n *int) error {
		var f float64
		if err := json.Unmarshal(data, &f); err != nil || f != math.Trunc(f) || math.Abs(f) >= 1<<53 {
			return errors.New("not a whole number")
		}
		*n = int(f)
		return nil
	})))
})

// checkShape bounds what reading the JSON will cost. Bad syntax is left to the reading.
func checkShape(data []byte) error {
	count := func(s string) int { return bytes.Count(data, []byte(s)) }
	if count("{")+count("[") <= MaxDepth && count(":") <= maxFields {
		return nil
	}
	var open [MaxDepth + 1]int // at each depth, the fields so far of that object and of those around it
	for dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true)); ; {
		if _, err := dec.ReadToken(); err != nil || dec.StackDepth() == 0 {
			return nil
		}
		depth := dec.StackDepth()
		if depth > MaxDepth {
			return &LimitError{What: "the JSON's nesting depth", Limit: fmt.Sprint(MaxDepth)}
		}
		open[depth] = open[depth-1]
		if kind, namesAndValues := dec.StackIndex(depth); kind == '{' {
			open[depth] += int(namesAndValues+1) / 2
		}
		if open[depth] > maxFields {
			return &LimitError{What: "an object in the JSON, with those around it,", Limit: fmt.Sprintf("%d fields", maxFields)}
		}
	}
}

// explain words a decoding error without Go's type names or the values, which may be secret.
func explain(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("the JSON has a duplicate field %.80q", fieldName(syntax.JSONPointer))
		}
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("unknown field %.80q", fieldName(semantic.JSONPointer))
	case semantic.JSONPointer == "":
		return errors.New("the body must be a JSON object")
	}
	return fmt.Errorf("%.80q must be %s", fieldName(semantic.JSONPointer), jsonType(semantic.GoType))
}

func fieldName(p jsontext.Pointer) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(p), "/"), "/", ".")
}

func jsonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return jsonType(t.Elem())
	case reflect.String:
		return "a string"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}
