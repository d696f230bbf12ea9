package policy

import (
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
)

const (
	conditionFunctions = "len lower upper trim abs all any none count sum"
	conditionOperators = "and && or || not ! == != < <= > >= + - * / in contains startsWith endsWith matches"
)

var (
	orders     = map[string][]int{"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}} // the results of Cmp that each accepts
	arithmetic = map[string]func(z, x, y *big.Rat) *big.Rat{"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo}
	textTests  = map[string]func(s, part string) bool{"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix}
	textForms  = map[string]func(string) string{"lower": strings.ToLower, "upper": strings.ToUpper, "trim": strings.TrimSpace}
)

// member compiles a field of an object, or an item of a list.
func (c *compiler) member(n *ast.MemberNode) term {
	key, holder, name := c.operand("[]", n.Property, isText|isNumber), isObject|isList, "[]"
	switch key.kinds {
	case isText:
		holder, name = isObject, "a field's name"
	case isNumber:
		holder, name = isList, "a position"
		if key.constant && key.eval(scope{}).position() < 0 {
			return c.refuse("%.40q is no position in a list; the first is 0", n.Property.String())
		}
	default:
	}
	return apply(isAny, func(s scope, v []value) value {
		if v[0].kind == isObject && v[1].kind == isText {
			raw, _ := v[0].member(v[1].text)
			return s.read(raw)
		}
		if i := v[1].position(); 0 <= i && i < len(v[0].items) {
			return v[0].items[i]
		}
		return value{}
	}, c.operand(name, n.Node, holder), key)
}

func (c *compiler) unary(n *ast.UnaryNode) term {
	switch n.Operator {
	case "+":
		return c.operand("+", n.Node, isNumber)
	case "-":
		return apply(isNumber, func(_ scope, v []value) value { return number(new(big.Rat).Neg(v[0].number)) }, c.operand("-", n.Node, isNumber))
	}
	return apply(isTruth, func(_ scope, v []value) value { return truth(!v[0].truth) }, c.operand(n.Operator, n.Node, isTruth))
}

func (c *compiler) binary(n *ast.BinaryNode) term {
	op := n.Operator
	both := func(wanted, gives kind, f func(a, b value) value) term {
		return apply(gives, func(_ scope, v []value) value { return f(v[0], v[1]) }, c.operand(op, n.Left, wanted), c.operand(op, n.Right, wanted))
	}
	pattern, quoted := n.Right.(*ast.StringNode)
	switch {
	case inList("and && or ||", op):
		return c.logic(n, inList("or ||", op))
	case op == "==" || op == "!=":
		return c.equality(n)
	case op == "in":
		return c.membership(n)
	case orders[op] != nil:
		return both(isNumber, isTruth, func(a, b value) value { return truth(slices.Contains(orders[op], a.number.Cmp(b.number))) })
	case arithmetic[op] != nil:
		return c.arithmetic(n)
	case textTests[op] != nil:
		return both(isText, isTruth, func(a, b value) value { return truth(textTests[op](a.text, b.text)) })
	case op == "matches" && quoted:
		re, err := regexp.Compile(pattern.Value)
		if err != nil {
			return c.refuse("%w", err)
		}
		return both(isText, isTruth, func(a, _ value) value { return truth(re.MatchString(a.text)) })
	}
	return c.refuse("%s cannot be used so; the operators are %s, the last with a pattern in quotes", op, conditionOperators)
}

// logic compiles "and" and "or", which look at their right side only if the left does not settle them.
func (c *compiler) logic(n *ast.BinaryNode, settledBy bool) term {
	left, right := c.operand(n.Operator, n.Left, isTruth), c.operand(n.Operator, n.Right, isTruth)
	return term{kinds: isTruth, constant: left.constant && right.constant, eval: func(s scope) value {
		if v := left.eval(s); v.kind == unknown || v.truth == settledBy {
			return v
		}
		return right.eval(s)
	}}
}

func (c *compiler) equality(n *ast.BinaryNode) term {
	left, right := c.operand(n.Operator, n.Left, isScalar), c.operand(n.Operator, n.Right, isScalar)
	if left.kinds&right.kinds == 0 {
		return c.refuse("%.60q is %s, and cannot be compared with %s%s", n.Left.String(), left.kinds, right.kinds, hintAboutNot(n.Left))
	}
	return apply(isTruth, func(_ scope, v []value) value {
		if v[0].kind != v[1].kind {
			return value{}
		}
		return truth(v[0].equals(v[1]) == (n.Operator == "=="))
	}, left, right)
}

// membership compiles "in": an item of a list, or the name of an object's field.
func (c *compiler) membership(n *ast.BinaryNode) term {
	within, wanted := c.operand("in", n.Right, isList|isObject), isScalar
	if within.kinds == isObject {
		wanted = isText
	} else if within.constant {
		wanted &= within.eval(scope{}).itemKinds()
	}
	if wanted == unknown {
		return c.refuse("in takes a list of numbers or texts, and %.60q is none", n.Right.String())
	}
	return apply(isTruth, func(_ scope, v []value) value { return v[1].has(v[0]) }, c.operand("in", n.Left, wanted), within)
}

// arithmetic compiles + - * and /. A + joins texts only if one side is sure to be text, so that "1" and "2" never pass for numbers.
func (c *compiler) arithmetic(n *ast.BinaryNode) term {
	op, wanted := n.Operator, isNumber
	if op == "+" {
		wanted |= isText
	}
	left, right := c.operand(op, n.Left, wanted), c.operand(op, n.Right, wanted)
	gives := left.kinds & right.kinds
	switch {
	case gives == unknown:
		return c.refuse("%.60q adds text to a number", n.String())
	case op == "/" && right.constant && right.eval(scope{}).number.Sign() == 0:
		return c.refuse("%.60q divides by zero", n.String())
	case gives != isText:
		gives = isNumber
	}
	return apply(gives, func(_ scope, v []value) value {
		switch a, b := v[0], v[1]; {
		case a.kind != gives || b.kind != gives || op == "/" && b.number.Sign() == 0:
			return value{}
		case gives == isText:
			return textValue(a.text + b.text)
		default:
			return number(arithmetic[op](new(big.Rat), a.number, b.number))
		}
	}, left, right)
}

func (c *compiler) function(n *ast.BuiltinNode) term {
	name, args := n.Name, n.Arguments
	one := func(wanted, gives kind, f func(value) value) term {
		return apply(gives, func(_ scope, v []value) value { return f(v[0]) }, c.operand(name, args[0], wanted))
	}
	switch {
	case !inList(conditionFunctions, name):
		return c.refuse("%s cannot be used; the functions are %s", name, conditionFunctions)
	case inList("all any none count sum", name):
		return c.overItems(n)
	case name == "trim" && len(args) == 2:
		return apply(isText, func(_ scope, v []value) value { return textValue(strings.Trim(v[0].text, v[1].text)) },
			c.operand(name, args[0], isText), c.operand(name, args[1], isText))
	case len(args) != 1:
		return c.refuse("%s takes one value", name)
	case name == "len":
		return one(isText|isList, isNumber, func(v value) value { return whole(len(v.items) + utf8.RuneCountInString(v.text)) })
	case name == "abs":
		return one(isNumber, isNumber, func(v value) value { return number(new(big.Rat).Abs(v.number)) })
	}
	return one(isText, isText, func(v value) value { return textValue(textForms[name](v.text)) })
}

// overItems compiles the functions that go through a list. The parser has checked their number of arguments.
func (c *compiler) overItems(n *ast.BuiltinNode) term {
	if c.inItem {
		return c.refuse(onlyTheItem)
	}
	name, list := n.Name, c.operand(n.Name, n.Arguments[0], isList)
	var body ast.Node = &ast.PointerNode{}
	if test, ok := n.Arguments[len(n.Arguments)-1].(*ast.PredicateNode); ok {
		body = test.Node
	}
	wanted, start := isTruth, truth(name != "any")
	switch name {
	case "sum":
		wanted, start = isNumber, whole(0)
	case "count":
		start = whole(0)
	}
	c.inItem = true
	each := c.operand(name, body, wanted)
	c.inItem = false
	return apply(start.kind, func(s scope, v []value) value {
		result := start
		for _, s.item = range v[0].items {
			switch got := each.eval(s); {
			case got.kind == unknown || result.kind == unknown:
				return value{}
			case name == "sum":
				result = number(new(big.Rat).Add(result.number, got.number))
			case name == "count" && got.truth:
				result = number(new(big.Rat).Add(result.number, big.NewRat(1, 1)))
			case name != "count" && got.truth == (name != "all"):
				return truth(name == "any")
			}
		}
		return result
	}, list)
}
