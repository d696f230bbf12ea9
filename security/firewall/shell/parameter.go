package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/elfbot/elfbot/security/firewall/place"
)

// maxEdited is the longest value whose trimming or replacing is worked out.
const maxEdited = 256

// parameter expands $name and the forms of ${name...}.
func (r *reader) parameter(p *syntax.ParamExp) string {
	if p.Param == nil {
		r.unreadable()
		return unknown
	}
	name, value := p.Param.Value, ""
	switch {
	case name == "*":
		value = r.lookup("@")
	case name != "0" && name[0] >= '0' && name[0] <= '9':
		value = r.argument(name)
	default:
		value = r.lookup(name)
	}
	if p.Index != nil {
		value = r.item(name, value, p.Index)
	}
	if p.Excl {
		r.evaluated(value)
		value = strings.TrimSpace(value)
		if syntax.ValidName(value) && p.Names == 0 {
			value = r.lookup(value)
		} else {
			value = unknown
		}
	}
	switch {
	case p.Length:
		return someNumber
	case p.Slice != nil:
		return r.slice(value, p.Slice)
	case p.Repl != nil:
		return r.replace(value, p.Repl)
	case p.Exp != nil:
		return r.operate(name, value, p.Exp)
	}
	return value
}

// item takes an array's items one at a time, since their order is not followed.
func (r *reader) item(name, value string, index syntax.ArithmExpr) string {
	if word, ok := index.(*syntax.Word); ok && (word.Lit() == "@" || word.Lit() == "*") {
		return value
	}
	r.expression(index)
	items := strings.Split(value, fieldBreak)
	if word, ok := index.(*syntax.Word); ok {
		if n, err := strconv.Atoi(word.Lit()); err == nil && n >= 0 && n < len(items) && items[0] != "" {
			r.Outward = true
			return items[n]
		}
	}
	return items[r.choices.pick(name+"[]", len(items))]
}

func (r *reader) operate(name, value string, exp *syntax.Expansion) string {
	word := r.text(exp.Word)
	if holdsSubstitution(word) {
		// Within double quotes, bash does not take single quotes here for quotes, though the parser does.
		r.unreadable()
	}
	switch exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if value == "" || (r.vars[name] == nil || !place.Known(value)) && r.choices.pick(name+":-", 2) == 1 {
			value = word
		}
		if exp.Op == syntax.AssignUnset || exp.Op == syntax.AssignUnsetOrNull {
			r.assignLocal(name, value)
		}
		return value
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		return []string{word, ""}[r.choices.pick(name+":+", 2)]
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return value
	case syntax.UpperFirst, syntax.UpperAll:
		return r.edited(value, strings.ToUpper(value))
	case syntax.LowerFirst, syntax.LowerAll:
		return r.edited(value, strings.ToLower(value))
	case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		return r.edited(value, r.trim(value, word, exp.Op))
	}
	if word == "P" {
		r.unreadable()
	}
	return r.edited(value, hidden)
}

// edited gives up on a value that is only a sketch, whose real text could come out otherwise.
func (r *reader) edited(value, result string) string {
	r.Outward = r.Outward || place.Wild(value)
	switch {
	case strings.Contains(value, hidden):
		return hidden
	case !place.Known(value):
		return unknown
	}
	return result
}

// fits matches as the shell does within a value, where * crosses slashes.
func fits(pattern, s string) bool {
	return place.MatchAcross(pattern, s)
}

func (r *reader) trim(value, pattern string, op syntax.ParExpOperator) string {
	if len(value) > maxEdited || !place.Known(pattern) {
		return hidden
	}
	r.Spend(len(value) * len(pattern))
	for n := range len(value) + 1 {
		if op == syntax.RemLargePrefix || op == syntax.RemLargeSuffix {
			n = len(value) - n
		}
		if op == syntax.RemSmallPrefix || op == syntax.RemLargePrefix {
			if fits(pattern, value[:n]) {
				return value[n:]
			}
		} else if fits(pattern, value[len(value)-n:]) {
			return value[:len(value)-n]
		}
	}
	return value
}

func (r *reader) replace(value string, repl *syntax.Replace) string {
	old, with := r.text(repl.Orig), r.text(repl.With)
	switch {
	case old == "" || place.Wild(old) || old[0] == '#' || old[0] == '%' || strings.Contains(with, "&"):
		return r.edited(value, hidden)
	case !repl.All:
		return r.edited(value, strings.Replace(value, old, with, 1))
	}
	r.Spend(strings.Count(value, old) * len(with))
	return r.edited(value, strings.ReplaceAll(value, old, with))
}

func (r *reader) slice(value string, s *syntax.Slice) string {
	bounds, sure := [2]int{0, len(value)}, !strings.Contains(value, fieldBreak)
	for i, expr := range []syntax.ArithmExpr{s.Offset, s.Length} {
		if expr == nil {
			continue
		}
		r.expression(expr)
		word, ok := expr.(*syntax.Word)
		if !ok {
			sure = false
			continue
		}
		n, err := strconv.Atoi(word.Lit())
		bounds[i], sure = min(n, len(value)), sure && err == nil && n >= 0
	}
	if !sure {
		return r.edited(value, hidden)
	}
	return r.edited(value, value[bounds[0]:min(len(value), bounds[0]+bounds[1])])
}
