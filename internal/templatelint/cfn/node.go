// Package cfn reads CloudFormation templates and evaluates as much of them as
// can be known without an account: functions, conditions and the order in
// which resources are created.
package cfn

import (
	"iter"
	"strings"
)

// Kind is the shape of a Node.
type Kind int

// The shapes of a Node. Numbers and booleans are scalars like any string, as
// they are to CloudFormation.
const (
	Scalar Kind = iota
	List
	Map
)

// Node is one value of a template, the same whether it was written as JSON or
// as YAML: a short tag such as !Ref becomes its long form. A nil Node is an
// absent value, and its methods may be called.
type Node struct {
	Kind Kind
	// Line is where the value starts or, in a map, where its key stands.
	Line int
	// Text is a scalar's value.
	Text string
	// Keys are a map's keys, in the order written.
	Keys []string
	// Items are a list's elements, or a map's values in the order of Keys.
	Items []*Node

	index map[string]int
}

// Get follows map keys, evaluating nothing.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil {
			return nil
		}
		i, ok := n.index[key]
		if !ok {
			return nil
		}
		n = n.Items[i]
	}
	return n
}

// String returns a scalar's text, and "" for anything else.
func (n *Node) String() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// LineOr returns the node's line, or another if it is absent.
func (n *Node) LineOr(other int) int {
	if n == nil {
		return other
	}
	return n.Line
}

// Fields iterates over a map.
func (n *Node) Fields() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		if n == nil {
			return
		}
		for i, key := range n.Keys {
			if !yield(key, n.Items[i]) {
				return
			}
		}
	}
}

// Elements returns a list's elements. Any other value is a list of one, as
// DependsOn and IAM policies allow.
func (n *Node) Elements() []*Node {
	switch {
	case n == nil:
		return nil
	case n.Kind == List:
		return n.Items
	default:
		return []*Node{n}
	}
}

// Function returns the name and argument of the intrinsic function that n
// calls, or "" if it calls none.
func (n *Node) Function() (name string, arg *Node) {
	if n == nil || len(n.Keys) != 1 {
		return "", nil
	}
	if key := n.Keys[0]; key == "Ref" || strings.HasPrefix(key, "Fn::") {
		return key, n.Items[0]
	}
	return "", nil
}

// Walk visits n and everything beneath it, in all branches of every Fn::If.
func (n *Node) Walk(visit func(*Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, item := range n.Items {
		item.Walk(visit)
	}
}

// item returns a list's i-th element, or nil.
func (n *Node) item(i int) *Node {
	if n == nil || n.Kind != List || i < 0 || i >= len(n.Items) {
		return nil
	}
	return n.Items[i]
}

// set adds a field to a map. Of two with one key, the later counts.
func (n *Node) set(key string, value *Node) {
	if i, ok := n.index[key]; ok {
		n.Items[i] = value
		return
	}
	if n.index == nil {
		n.index = map[string]int{}
	}
	n.index[key] = len(n.Keys)
	n.Keys = append(n.Keys, key)
	n.Items = append(n.Items, value)
}

// movedTo returns a copy of n on another line, since aliases share nodes.
func (n *Node) movedTo(line int) *Node {
	moved := *n
	moved.Line = line
	return &moved
}
