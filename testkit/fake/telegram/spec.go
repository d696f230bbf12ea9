package telegram

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/testkit/fake/stage"
)

type field struct {
	Name     string   `json:"name"`
	Types    []string `json:"types"`
	Required bool     `json:"required"`
}

type shapes map[string]struct {
	Fields   []field  `json:"fields"`
	Subtypes []string `json:"subtypes"` // of a type that is one of several
}

type specification struct {
	Methods shapes `json:"methods"`
	Types   shapes `json:"types"`
}

var spec = sync.OnceValue(func() *specification {
	var s specification
	if json.Unmarshal(stage.Spec("telegram-bot-api.json"), &s) != nil {
		return nil
	}
	return &s
})

// checkSpec refuses a field that is unknown, missing or of the wrong type, at any depth.
func checkSpec(method string, f form) error {
	if spec() == nil {
		return nil
	}
	values := object{}
	for name, raw := range f {
		values[name] = formValue(raw)
	}
	return checkFields(spec().Methods[method].Fields, values)
}

// formValue is a field of a form, which is text whatever its type.
type formValue string

func checkFields(fields []field, values object) error {
	for name, value := range values {
		i := slices.IndexFunc(fields, func(f field) bool { return f.Name == name })
		if i < 0 {
			return fmt.Errorf("unknown field %s", name)
		}
		var problems []error
		for _, kind := range fields[i].Types {
			problems = append(problems, checkValue(kind, value))
		}
		if !slices.Contains(problems, nil) {
			return fmt.Errorf("%s: %w", name, errors.Join(problems...))
		}
	}
	for _, f := range fields {
		if _, given := values[f.Name]; f.Required && !given {
			return fmt.Errorf("%s is required", f.Name)
		}
	}
	return nil
}

func checkValue(kind string, value any) error {
	if raw, ok := value.(formValue); ok {
		if kind == "String" || kind == "InputFile" {
			return nil
		}
		value = nil
		if err := json.Unmarshal([]byte(raw), &value); err != nil {
			return fmt.Errorf("%s is not %s", strconv.Quote(string(raw)), kind)
		}
	}
	element, isArray := strings.CutPrefix(kind, "Array of ")
	matches := false
	switch value := value.(type) {
	case string:
		matches = kind == "String"
	case float64:
		matches = kind == "Integer" || kind == "Float"
	case bool:
		matches = kind == "Boolean"
	case object:
		shape, known := spec().Types[kind]
		if known && len(shape.Subtypes) == 0 {
			return checkFields(shape.Fields, value)
		}
		matches = slices.ContainsFunc(shape.Subtypes, func(subtype string) bool { return checkValue(subtype, value) == nil })
	case []any:
		for _, item := range value {
			if err := checkValue(element, item); err != nil {
				return err
			}
		}
		matches = isArray
	}
	if !matches {
		return fmt.Errorf("%v is not %s", value, kind)
	}
	return nil
}
