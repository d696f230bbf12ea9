package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/elfbot/elfbot/call"
)

// maxConditionNodes bounds a condition's cost: it has few parts, and none goes through the input more than once.
const maxConditionNodes = 500

// A condition is a rule's "when". Expr parses it and this package works it out, because Expr
// itself rounds long numbers, and passes over missing fields and wrong types.
type condition struct{ test term }

// A term is a part of a condition, checked and ready to work out.
type term struct {
	kinds    kind // that it may give
	constant bool // it does not depend on the input
	eval     func(scope) value
}

// A scope is what a term can look at: the input, and in a test of a list's items, the item.
type scope struct {
	input, item value
	*reading
}

// holds tells whether the condition is true of an input, or that it may be.
func (c *condition) holds(in call.Input) certainty {
	if c == nil {
		return yes
	}
	// A tool may read a long fraction as the nearest float, so both readings must agree.
	exact := &reading{}
	result := c.run(in, exact)
	if exact.floatDiffers && c.run(in, &reading{asFloats: true}) != result {
		return maybe
	}
	return result
}

func (c *condition) run(in call.Input, r *reading) certainty {
	if out := c.test.eval(scope{input: value{kind: isObject, members: in}, reading: r}); out.kind == isTruth {
		return sure(out.truth)
	}
	return maybe
}

// parseCondition refuses a condition that is outside the described language, or that no input could settle.
func parseCondition(text string) (*condition, error) {
	source := withLongNumbersAsFractions(text)
	tree, err := parser.Parse(string(source))
	if err != nil {
		line, _, _ := strings.Cut(err.Error(), "\n")
		return nil, errors.New(line)
	}
	c := compiler{source: source}
	test := c.term(tree.Node)
	if test.constant || test.kinds&isTruth == 0 {
		c.refuse("it must test the call's input, as in input.amount > 100")
	}
	return &condition{test}, c.err
}

// withLongNumbersAsFractions adds ".0" to each whole number that may not fit in 64 bits, which the parser would refuse.
func withLongNumbersAsFractions(text string) []rune {
	source := []rune(text)
	tokens, _ := lexer.Lex(file.NewSource(text)) // the parser reports the error
	for _, token := range slices.Backward(tokens) {
		if token.Kind == lexer.Number && len(token.Value) > 18 && strings.Trim(token.Value, "0123456789_") == "" {
			source = slices.Insert(source, token.To, '.', '0')
		}
	}
	return source
}

// A compiler turns Expr's tree into terms, and keeps the first mistake.
type compiler struct {
	source []rune
	nodes  int
	inItem bool // within a test of a list's items
	err    error
}

// refuse records a mistake, and returns a term that stands in for the faulty one.
func (c *compiler) refuse(format string, args ...any) term {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
	return term{kinds: isAny, eval: func(scope) value { return value{} }}
}

func literal(v value) term {
	return term{kinds: v.kind, constant: true, eval: func(scope) value { return v }}
}

// term compiles one node. What does not depend on the input is worked out at once.
func (c *compiler) term(node ast.Node) term {
	if c.nodes++; c.nodes > maxConditionNodes {
		return c.refuse("it has over %d parts", maxConditionNodes)
	}
	t := c.compile(node)
	if !t.constant {
		return t
	}
	if v := t.eval(scope{}); v.kind != unknown {
		return literal(v)
	}
	return c.refuse("%.60q has no value", node.String())
}

const onlyTheItem = "a test of a list's items may look only at the item, as in any(input.items, .price > 100)"

func (c *compiler) compile(node ast.Node) term {
	switch n := node.(type) {
	case *ast.IntegerNode:
		return literal(whole(n.Value))
	case *ast.FloatNode:
		return literal(parseNumber(strings.ReplaceAll(string(c.source[n.Location().From:n.Location().To]), "_", "")))
	case *ast.StringNode:
		return literal(textValue(n.Value))
	case *ast.BoolNode:
		return literal(truth(n.Value))
	case *ast.ArrayNode:
		items := make([]term, len(n.Nodes))
		for i, item := range n.Nodes {
			items[i] = c.term(item)
		}
		return apply(isList, func(_ scope, items []value) value { return value{kind: isList, items: items, written: true} }, items...)
	case *ast.IdentifierNode:
		if n.Value != "input" {
			return c.refuse("unknown name %.40q; write input.NAME for an argument, and put text in quotes", n.Value)
		}
		if c.inItem {
			return c.refuse(onlyTheItem)
		}
		return term{kinds: isObject, eval: func(s scope) value { return s.input }}
	case *ast.PointerNode:
		if n.Name == "" {
			return term{kinds: isAny, eval: func(s scope) value { return s.item }}
		}
	case *ast.MemberNode:
		return c.member(n)
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.BuiltinNode:
		return c.function(n)
	}
	return c.refuse(`%.40q cannot be used; to test whether an argument is given, write "NAME" in input`, node.String())
}

// operand compiles what an operator or a function is given, which must be able to be of a wanted kind.
func (c *compiler) operand(of string, node ast.Node, wanted kind) term {
	t := c.term(node)
	if t.kinds&wanted == 0 {
		return c.refuse("%s takes %s, and %.60q is %s%s", of, wanted, node.String(), t.kinds, hintAboutNot(node))
	}
	t.kinds &= wanted
	eval := t.eval
	t.eval = func(s scope) value {
		if v := eval(s); v.kind&wanted != 0 {
			return v
		}
		return value{}
	}
	return t
}

// hintAboutNot explains the usual cause of a wrong type: "not" binds more tightly than a comparison.
func hintAboutNot(node ast.Node) string {
	if n, ok := node.(*ast.UnaryNode); ok && inList("not !", n.Operator) {
		return "; to negate a test, put it in parentheses, as in not (input.a == 5)"
	}
	return ""
}

// apply makes a term of a function of other terms. If one of those has no value, neither has it.
func apply(kinds kind, f func(scope, []value) value, operands ...term) term {
	constant := !slices.ContainsFunc(operands, func(t term) bool { return !t.constant })
	return term{kinds: kinds, constant: constant, eval: func(s scope) value {
		values := make([]value, len(operands))
		for i, operand := range operands {
			if values[i] = operand.eval(s); values[i].kind == unknown {
				return value{}
			}
		}
		return f(s, values)
	}}
}
