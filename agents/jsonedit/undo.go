package jsonedit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An Edit is one change that an [Editor] made. With neither Item nor Before, it added the member.
type Edit struct {
	Path   []string       `json:"path"`
	Item   jsontext.Value `json:"item,omitzero"`    // added to the list
	Before string         `json:"before,omitempty"` // the member's earlier text
}

// Editor changes a document only where it differs, and records how, so that [Undo] leaves the user's own values.
type Editor struct {
	Root  *Node
	Edits []Edit
	Err   error // the first
}

// container returns the object or list at a path, which it makes if need be. It is nil after an error.
func container[T any](e *Editor, empty T, path []string) *Node {
	if len(path) == 0 {
		return e.Root
	}
	parent, name := container(e, struct{}{}, path[:len(path)-1]), path[len(path)-1]
	if parent == nil || e.Err != nil {
		return nil
	}
	n := parent.Get(name)
	switch {
	case n == nil:
		n, e.Err = Add(parent, name, empty)
		e.Edits = append(e.Edits, Edit{Path: path})
	case n.text == "null":
		e.Err = Set(n, empty)
		e.Edits = append(e.Edits, Edit{Path: path, Before: "null"})
	}
	if want, _ := json.Marshal(empty); e.Err == nil && n.text != string(want[:1]) {
		e.Err = fmt.Errorf("%q has the wrong type", strings.Join(path, "."))
	}
	if e.Err != nil {
		return nil
	}
	return n
}

// TurnOn sets a member to true.
func (e *Editor) TurnOn(path ...string) {
	parent, name := container(e, struct{}{}, path[:len(path)-1]), path[len(path)-1]
	switch n := parent.Get(name); {
	case parent == nil || n != nil && n.text == "true":
	case n == nil:
		_, e.Err = Add(parent, name, true)
		e.Edits = append(e.Edits, Edit{Path: path})
	default:
		e.Edits = append(e.Edits, Edit{Path: path, Before: n.value()})
		e.Err = Set(n, true)
	}
}

// Include adds to a list the items that it lacks.
func Include[T any](e *Editor, items []T, path ...string) {
	for _, item := range items {
		list := container(e, []T{}, path)
		if list == nil {
			return
		}
		var written jsontext.Value
		written, e.Err = json.Marshal(item)
		if e.Err == nil && list.find(written) == nil {
			_, e.Err = Add(list, "", item)
			e.Edits = append(e.Edits, Edit{Path: path, Item: written})
		}
	}
}

// Undo takes edits back. What has been added beside them since stays.
func Undo(root *Node, edits []Edit) {
	for _, edit := range slices.Backward(edits) {
		n := root.At(edit.Path...)
		switch {
		case n == nil || n == root:
		case edit.Item != nil:
			if item := n.find(edit.Item); item != nil {
				n.Remove(item)
			}
		case len(n.Children) > 0:
		case edit.Before != "":
			_ = Set(n, jsontext.Value(edit.Before))
		default:
			root.At(edit.Path[:len(edit.Path)-1]...).Remove(n)
		}
	}
}

func (n *Node) find(value jsontext.Value) *Node {
	canonical := func(v jsontext.Value) string {
		v = v.Clone()
		_ = v.Canonicalize()
		return string(v)
	}
	want := canonical(value)
	for _, child := range n.Children {
		if canonical(jsontext.Value(child.value())) == want {
			return child
		}
	}
	return nil
}

// value is the node's text without what lies around it.
func (n *Node) value() string {
	bare := *n
	bare.lead, bare.trail = "", ""
	return bare.String()
}
