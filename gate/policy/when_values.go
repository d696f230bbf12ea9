package policy

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/redact"
)

// These bound the cost of a condition's values. Past them, it cannot tell.
const (
	maxStructure  = 256 << 10 // bytes of a list or an object
	maxDigits     = 400       // of a number as it is written, and the size of its exponent
	maxNumberBits = 4096      // of a result of arithmetic
)

// A kind is a value's type, or a set of types.
type kind uint8

const (
	isTruth kind = 1 << iota
	isNumber
	isText
	isList
	isObject

	unknown  kind = 0
	isScalar      = isTruth | isNumber | isText
	isAny         = isScalar | isList | isObject
)

func (k kind) String() string {
	var names []string
	for i, name := range []string{"true or false", "a number", "text", "a list", "an object"} {
		if k&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// A value is what a part of a condition gives. The zero value means that it cannot tell.
type value struct {
	kind    kind
	truth   bool
	written bool // the list is the condition's own, not the input's
	number  *big.Rat
	text    string
	items   []value
	members call.Input
}

func truth(b bool) value       { return value{kind: isTruth, truth: b} }
func textValue(s string) value { return value{kind: isText, text: s} }
func whole(n int) value        { return number(big.NewRat(int64(n), 1)) }

func number(n *big.Rat) value {
	if n.Num().BitLen()+n.Denom().BitLen() > maxNumberBits {
		return value{}
	}
	return value{kind: isNumber, number: n}
}

// parseNumber reads a decimal number exactly.
func parseNumber(written string) value {
	digits, exponent, scaled := strings.Cut(strings.ToLower(written), "e")
	if e, err := strconv.Atoi(exponent); len(digits) > maxDigits || scaled && (err != nil || e > maxDigits || e < -maxDigits) {
		return value{}
	}
	n, ok := new(big.Rat).SetString(written)
	if !ok {
		return value{}
	}
	return number(n)
}

// equals compares two scalars of one kind.
func (v value) equals(w value) bool {
	if v.kind == isNumber {
		return v.number.Cmp(w.number) == 0
	}
	return v.truth == w.truth && v.text == w.text
}

// position is the value as an index into a list; negative if it can be none.
func (v value) position() int {
	if v.kind != isNumber || !v.number.IsInt() || !v.number.Num().IsInt64() {
		return -1
	}
	return int(min(v.number.Num().Int64(), math.MaxInt32))
}

// itemKinds is the kinds of a list's items. An empty list fits any.
func (v value) itemKinds() (kinds kind) {
	if len(v.items) == 0 {
		return isAny
	}
	for _, item := range v.items {
		kinds |= item.kind
	}
	return kinds
}

// member finds an object's field. Many programs read names in any letter case, so a second spelling leaves it in doubt.
func (v value) member(name string) (raw jsontext.Value, certain bool) {
	for key := range v.members {
		if key != name && strings.EqualFold(key, name) {
			return nil, false
		}
	}
	return v.members[name], true
}

// has tells whether a list holds a scalar, or an object a field of that name. Only the condition's own lists may mix types.
func (v value) has(sought value) value {
	if v.kind == isObject {
		if raw, certain := v.member(sought.text); certain && sought.kind == isText {
			return truth(raw != nil)
		}
		return value{}
	}
	if v.itemKinds()&sought.kind == 0 {
		return value{}
	}
	for _, item := range v.items {
		switch {
		case item.kind != sought.kind && !v.written:
			return value{}
		case item.kind == sought.kind && item.equals(sought):
			return truth(true)
		}
	}
	return truth(false)
}

// A reading turns JSON into values, as far as a condition looks.
type reading struct {
	asFloats     bool // a number with a point or an exponent is read as the nearest float
	floatDiffers bool // one was read that a float does not hold
}

func (r *reading) read(raw jsontext.Value) value {
	switch kind := raw.Kind(); {
	case kind == 't' || kind == 'f':
		return truth(kind == 't')
	case kind == '"':
		// A logged call's masked value is not known.
		if s := (call.Input{"": raw}).Text(""); !strings.Contains(s, redact.Mask) {
			return textValue(s)
		}
	case kind == '0':
		return r.readNumber(strings.TrimSpace(string(raw)))
	case len(raw) > maxStructure:
	case kind == '{':
		if object := (value{kind: isObject}); json.Unmarshal(raw, &object.members) == nil {
			return object
		}
	case kind == '[':
		return r.readList(raw)
	}
	return value{}
}

func (r *reading) readList(raw jsontext.Value) value {
	var items []jsontext.Value
	if json.Unmarshal(raw, &items) != nil {
		return value{}
	}
	list := value{kind: isList, items: make([]value, len(items))}
	for i, item := range items {
		if list.items[i] = r.read(item); list.items[i].kind == unknown {
			return value{}
		}
	}
	return list
}

func (r *reading) readNumber(written string) value {
	exact := parseNumber(written)
	if exact.kind == unknown || !strings.ContainsAny(written, ".eE") {
		return exact
	}
	float, err := strconv.ParseFloat(written, 64)
	if err != nil {
		return value{}
	}
	nearest := parseNumber(strconv.FormatFloat(float, 'e', -1, 64))
	if r.asFloats {
		return nearest
	}
	r.floatDiffers = r.floatDiffers || !nearest.equals(exact)
	return exact
}
