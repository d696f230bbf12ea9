// Package jsonedit changes part of a JSON file and keeps every other byte:
// order, spacing, line ends and comments. Removing what was added restores the file.
package jsonedit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Node is a JSON value with the text around it.
type Node struct {
	Name     string  // of an object's member
	Children []*Node // of an object or an array

	lead, trail string // space, comments and a member's name, between the commas
	text        string // a scalar, or the opening bracket
	tail        string // between the last child and the closing bracket
	style       *style
	depth       int
}

type style struct{ indent, lineEnd string }

// Parse reads a document. An error names the line.
func Parse(data []byte, allowComments bool) (*Node, error) {
	plain := data
	if allowComments {
		plain = blankComments(data)
	}
	var whole jsontext.Value
	if err := json.Unmarshal(plain, &whole); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			line := 1 + bytes.Count(data[:min(int(syntax.ByteOffset), len(data))], []byte("\n"))
			return nil, fmt.Errorf("line %d: %w", line, syntax.Err)
		}
		return nil, err
	}
	p := parser{source: string(data), plain: plain, decoder: jsontext.NewDecoder(bytes.NewReader(plain)), style: styleOf(plain)}
	root := p.value(0, 0)
	root.trail = p.source[p.offset():]
	return root, nil
}

func styleOf(data []byte) *style {
	s := &style{lineEnd: "\n"}
	if bytes.Contains(data, []byte("\r\n")) {
		s.lineEnd = "\r\n"
	}
	// The indent is that of the first member, if it starts a line.
	head, _, _ := strings.Cut(string(data), `"`)
	if last := head[strings.LastIndexByte(head, '\n')+1:]; strings.Trim(last, " \t") == "" {
		s.indent = last
	}
	s.indent = cmp.Or(s.indent, "  ")
	return s
}

// blankComments overwrites comments with spaces, so that offsets stay the same.
func blankComments(data []byte) []byte {
	out := bytes.Clone(data)
	for i, inString := 0, false; i < len(out); i++ {
		length := 0
		switch rest := out[i:]; {
		case inString && rest[0] == '\\':
			i++
		case rest[0] == '"':
			inString = !inString
		case inString:
		case bytes.HasPrefix(rest, []byte("//")):
			line, _, _ := bytes.Cut(rest, []byte("\n"))
			length = len(line)
		case bytes.HasPrefix(rest, []byte("/*")):
			if body, _, closed := bytes.Cut(rest[2:], []byte("*/")); closed {
				length = len(body) + len("/**/")
			}
		}
		copy(out[min(i, len(out)):], bytes.Repeat([]byte(" "), length))
	}
	return out
}

// parser walks text that is known to be valid.
type parser struct {
	source  string
	plain   []byte
	decoder *jsontext.Decoder
	style   *style
}

func (p *parser) offset() int { return int(p.decoder.InputOffset()) }

// value reads the next value, whose lead begins at from.
func (p *parser) value(from, depth int) *Node {
	start := len(p.plain) - len(bytes.TrimLeft(p.plain[p.offset():], " \t\r\n,:"))
	token, _ := p.decoder.ReadToken()
	kind := token.Kind()
	n := &Node{lead: p.source[from:start], text: p.source[start:p.offset()], style: p.style, depth: depth}
	if kind != '{' && kind != '[' {
		return n
	}
	for from = p.offset(); p.decoder.PeekKind() != '}' && p.decoder.PeekKind() != ']'; from = p.offset() {
		if len(n.Children) > 0 {
			comma := from + bytes.IndexByte(p.plain[from:], ',')
			n.Children[len(n.Children)-1].trail, from = p.source[from:comma], comma+1
		}
		var name string
		if kind == '{' {
			token, _ := p.decoder.ReadToken()
			name = token.String()
		}
		child := p.value(from, depth+1)
		child.Name = name
		n.Children = append(n.Children, child)
	}
	_, _ = p.decoder.ReadToken()
	n.tail = p.source[from : p.offset()-1]
	return n
}

// IsObject reports whether n is an object. A nil Node is none.
func (n *Node) IsObject() bool { return n != nil && n.text == "{" }

// IsArray reports whether n is an array.
func (n *Node) IsArray() bool { return n != nil && n.text == "[" }

// Get returns an object's member, or nil.
func (n *Node) Get(name string) *Node {
	if n.IsObject() {
		for _, child := range n.Children {
			if child.Name == name {
				return child
			}
		}
	}
	return nil
}

// At follows a path of members, and returns nil if one is missing.
func (n *Node) At(path ...string) *Node {
	for _, name := range path {
		n = n.Get(name)
	}
	return n
}

// Items lists the children of an object or an array; none for a nil Node.
func (n *Node) Items() []*Node {
	if n == nil {
		return nil
	}
	return slices.Clone(n.Children)
}

// Scalar is a string's content, or any other scalar as written; empty for a nil Node.
func (n *Node) Scalar() string {
	if n == nil {
		return ""
	}
	if text, err := jsontext.AppendUnquote(nil, n.text); err == nil {
		return string(text)
	}
	return n.text
}

// Add appends a value in the file's style and returns it. An array ignores the name.
func Add[T any](n *Node, name string, value T) (*Node, error) {
	child := &Node{Name: name, style: n.style, depth: n.depth + 1}
	child.lead = n.style.lineEnd + strings.Repeat(n.style.indent, child.depth)
	if n.IsObject() {
		quoted, _ := jsontext.AppendQuote(nil, name)
		child.lead += string(quoted) + ": "
	}
	if err := Set(child, value); err != nil {
		return nil, err
	}
	if len(n.Children) == 0 && strings.TrimSpace(n.tail) == "" {
		n.tail = n.style.lineEnd + strings.Repeat(n.style.indent, n.depth)
	}
	n.Children = append(n.Children, child)
	return child, nil
}

// Set replaces n's value.
func Set[T any](n *Node, value T) error {
	data, err := json.Marshal(value, jsontext.WithIndentPrefix(strings.Repeat(n.style.indent, n.depth)), jsontext.WithIndent(n.style.indent))
	if err != nil {
		return err
	}
	data = bytes.ReplaceAll(data, []byte("\n"), []byte(n.style.lineEnd))
	p := parser{source: string(data), plain: data, decoder: jsontext.NewDecoder(bytes.NewReader(data)), style: n.style}
	fresh := p.value(0, n.depth)
	n.text, n.tail, n.Children = fresh.text, fresh.tail, fresh.Children
	return nil
}

// Remove drops a child. A comment before it may be about its neighbour, and so stays.
func (n *Node) Remove(child *Node) {
	i := slices.Index(n.Children, child)
	n.Children = slices.Delete(n.Children, i, i+1)
	comment := child.lead
	if name := bytes.IndexByte(blankComments([]byte(comment)), '"'); name >= 0 {
		comment = comment[:name]
	}
	if strings.TrimSpace(comment) == "" {
		comment = ""
	}
	if i < len(n.Children) {
		n.Children[i].lead = comment + n.Children[i].lead
	} else if n.tail = comment + n.tail; len(n.Children) == 0 && strings.TrimSpace(n.tail) == "" {
		n.tail = ""
	}
}

// String writes the node with the text around it.
func (n *Node) String() string {
	parts := make([]string, len(n.Children))
	for i, child := range n.Children {
		parts[i] = child.String()
	}
	closing := map[string]string{"{": "}", "[": "]"}[n.text]
	return n.lead + n.text + strings.Join(parts, ",") + n.tail + closing + n.trail
}
