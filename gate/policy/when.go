package policy

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/redact"
)

// These bound a condition's cost: it has few parts, and none goes through the input more than once.
const (
	maxConditionNodes = 500
	maxStructure      = 256 << 10 // bytes of a list or an object that it looks into

	conditionFunctions = "len lower upper trim abs all any none count sum"
	conditionOperators = "and && or || not ! == != < <= > >= + - * / in contains startsWith endsWith matches"
)

// A condition is a rule's "when". The language is lax about missing fields and mixed
// types, so each is made an error here, and an error means that the condition cannot tell.
type condition struct{ program *vm.Program }

func parseCondition(text string) (*condition, error) {
	tree, err := parser.Parse(text)
	if err != nil {
		return nil, firstLine(err)
	}
	var check conditionCheck
	ast.Walk(&tree.Node, &check)
	if root, ok := tree.Node.(*ast.BinaryNode); ok && inList("+ - * /", root.Operator) || !check.readsInput {
		check.refuse("it must test the call's input, as in input.amount > 100")
	}
	if check.err != nil {
		return nil, check.err
	}
	program, err := expr.Compile(text, expr.AsBool(), expr.MaxNodes(maxConditionNodes), expr.Patch(strictness{}),
		expr.Function("field", field), expr.Function("same", same), expr.Function("among", among), expr.Function("number", number))
	if err != nil {
		return nil, firstLine(err)
	}
	return &condition{program}, nil
}

func firstLine(err error) error {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(line)
}

// A conditionCheck keeps a condition to the part of the language that is described, and whose cost is linear.
type conditionCheck struct {
	err        error
	readsInput bool
}

func (c *conditionCheck) refuse(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// Visit checks one node.
func (c *conditionCheck) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IntegerNode, *ast.FloatNode, *ast.StringNode, *ast.BoolNode, *ast.ArrayNode, *ast.MemberNode, *ast.PointerNode, *ast.UnaryNode:
	case *ast.IdentifierNode:
		c.readsInput = true
		if n.Value != "input" {
			c.refuse("unknown name %.40q; write input.NAME for an argument, and put text in quotes", n.Value)
		}
	case *ast.BinaryNode:
		_, literal := n.Right.(*ast.StringNode)
		if !inList(conditionOperators, n.Operator) || n.Operator == "matches" && !literal {
			c.refuse("%s cannot be used so; the operators are %s, the last with a pattern in quotes", n.Operator, conditionOperators)
		}
	case *ast.BuiltinNode:
		if !inList(conditionFunctions, n.Name) {
			c.refuse("%s cannot be used; the functions are %s", n.Name, conditionFunctions)
		}
	case *ast.PredicateNode:
		outside := ast.Find(n.Node, func(inner ast.Node) bool {
			_, name := inner.(*ast.IdentifierNode)
			_, nested := inner.(*ast.PredicateNode)
			return name || nested
		})
		if outside != nil {
			c.refuse("a test of a list's items may look only at the item, as in any(input.items, .price > 100)")
		}
	default:
		c.refuse(`%.40q cannot be used; to test whether an argument is given, write "NAME" in input`, n.String())
	}
}

// strictness replaces the operations that would pass over a missing field or a wrong type.
type strictness struct{}

// Visit replaces one node.
func (strictness) Visit(node *ast.Node) {
	callTo := func(name string, args ...ast.Node) ast.Node {
		return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: args}
	}
	switch n := (*node).(type) {
	case *ast.MemberNode:
		ast.Patch(node, callTo("field", n.Node, n.Property))
	case *ast.BinaryNode:
		switch n.Operator {
		case "==":
			ast.Patch(node, callTo("same", n.Left, n.Right))
		case "!=":
			ast.Patch(node, &ast.UnaryNode{Operator: "!", Node: callTo("same", n.Left, n.Right)})
		case "in":
			ast.Patch(node, callTo("among", n.Left, n.Right))
		case "<", "<=", ">", ">=":
			n.Left, n.Right = callTo("number", n.Left), callTo("number", n.Right)
		}
	}
}

// holds tells whether the condition is true of an input, or that it may be.
func (c *condition) holds(in call.Input) certainty {
	if c == nil {
		return yes
	}
	// A number that a float cannot hold is tried on both sides of its nearest one, and they must agree.
	below := &reading{towards: math.Inf(-1)}
	result := c.run(in, below)
	if below.rounded && c.run(in, &reading{towards: math.Inf(1)}) != result {
		return maybe
	}
	return result
}

func (c *condition) run(in call.Input, r *reading) certainty {
	out, err := expr.Run(c.program, map[string]any{"input": object{in, r}})
	if holds, ok := out.(bool); ok && err == nil {
		return sure(holds)
	}
	return maybe
}

// A reading turns JSON into the language's values, as far as a condition looks.
type reading struct {
	towards float64 // where a number that has to be rounded goes
	rounded bool
}

type object struct {
	members call.Input
	*reading
}

var errCannotTell = errors.New("a field is missing or has the wrong type")

func (r *reading) value(raw jsontext.Value) (any, error) {
	switch kind := raw.Kind(); {
	case kind == 't' || kind == 'f':
		return kind == 't', nil
	case kind == '"':
		text := call.Input{"": raw}.Text("")
		if strings.Contains(text, redact.Mask) { // a logged call, whose value is not known
			return nil, errCannotTell
		}
		return text, nil
	case kind == '0':
		return r.number(strings.TrimSpace(string(raw)))
	case len(raw) > maxStructure:
	case kind == '{':
		o := object{reading: r}
		err := json.Unmarshal(raw, &o.members)
		return o, err
	case kind == '[':
		var items []jsontext.Value
		err := json.Unmarshal(raw, &items)
		list := make([]any, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			list[i], err = r.value(items[i])
		}
		return list, err
	}
	return nil, errCannotTell
}

// exactDigits is how many digits any float holds.
const exactDigits = 15

func (r *reading) number(text string) (any, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, err
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	digits := len(strings.Trim(strings.ReplaceAll(mantissa, ".", ""), "-0"))
	if digits > exactDigits || math.Abs(n) >= 1<<53 || digits > 0 && math.Abs(n) < 1e-300 {
		r.rounded = true
		return math.Nextafter(n, r.towards), nil
	}
	return n, nil
}

// member finds a field. Many programs read names in any letter case, so a second spelling leaves the value in doubt.
func (o object) member(name string) (raw jsontext.Value, err error) {
	for key := range o.members {
		if key != name && strings.EqualFold(key, name) {
			return nil, errCannotTell
		}
	}
	return o.members[name], nil
}

func field(args ...any) (any, error) {
	switch from := args[0].(type) {
	case object:
		if name, ok := args[1].(string); ok {
			raw, err := from.member(name)
			if err != nil {
				return nil, err
			}
			return from.value(raw)
		}
	case []any:
		if i, ok := args[1].(int); ok && 0 <= i && i < len(from) {
			return from[i], nil
		}
	}
	return nil, errCannotTell
}

func number(args ...any) (any, error) {
	switch n := args[0].(type) {
	case int:
		return float64(n), nil
	case float64:
		if !math.IsNaN(n) {
			return n, nil
		}
	}
	return nil, errCannotTell
}

func same(args ...any) (any, error) {
	switch left := args[0].(type) {
	case string:
		if right, ok := args[1].(string); ok {
			return left == right, nil
		}
	case bool:
		if right, ok := args[1].(bool); ok {
			return left == right, nil
		}
	}
	left, leftErr := number(args[0])
	right, rightErr := number(args[1])
	return left == right, errors.Join(leftErr, rightErr)
}

func among(args ...any) (any, error) {
	switch within := args[1].(type) {
	case object:
		if name, ok := args[0].(string); ok {
			raw, err := within.member(name)
			return raw != nil, err
		}
	case []any:
		for _, item := range within {
			if found, err := same(args[0], item); err != nil || found == true {
				return found, err
			}
		}
		return false, nil
	}
	return nil, errCannotTell
}
