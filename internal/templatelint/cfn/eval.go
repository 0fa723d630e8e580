package cfn

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// Private-use characters enclose the name of a value that only a deployment
	// would tell. Two strings built from the same unknowns thus compare equal.
	unknownStart, unknownEnd = "\ue000", "\ue001"

	// maxDepth stops functions that reach themselves through a mapping.
	maxDepth = 100
	// bytesPerStep prices the building of strings.
	bytesPerStep = 16
)

// Unknown returns the text that stands for a value known only at deployment:
// that of a parameter, a resource or an attribute ("Queue.Arn").
func Unknown(name string) string { return unknownStart + name + unknownEnd }

// Known reports whether evaluated text holds no Unknown and no dynamic reference.
func Known(text string) bool {
	return !strings.Contains(text, unknownStart) && !strings.Contains(text, "{{resolve:")
}

var unknownPart = regexp.MustCompile(`\{\{resolve:.*?\}\}|` + unknownStart + `.*?` + unknownEnd)

// ReplaceUnknown puts a stand-in for each part of text that is not Known.
func ReplaceUnknown(text, standIn string) string {
	return unknownPart.ReplaceAllLiteralString(text, standIn)
}

// DigestUnknown puts a label in place of each part of text that is not Known. Equal parts get equal labels.
func DigestUnknown(text string) string {
	return unknownPart.ReplaceAllStringFunc(text, func(part string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(part))) })
}

// Creates reports whether the conditions of all the resources hold.
func (s *Scenario) Creates(resources ...*Resource) bool {
	return !slices.ContainsFunc(resources, func(r *Resource) bool {
		condition := r.Get("Condition")
		return condition != nil && !s.Holds(condition.Text)
	})
}

// Holds evaluates a named condition.
func (s *Scenario) Holds(condition string) bool {
	if _, done := s.conditions[condition]; !done {
		s.conditions[condition] = false // ends a cycle
		s.conditions[condition] = s.test(s.template.Root.Get("Conditions", condition))
	}
	return s.conditions[condition]
}

func (s *Scenario) test(n *Node) bool {
	if n == nil || !s.template.Spend(1) {
		return false
	}
	if condition := n.Get("Condition"); condition != nil {
		return s.Holds(condition.Text)
	}
	switch function, arg := n.Function(); function {
	case "Fn::Not":
		return !s.test(arg.item(0))
	case "Fn::Or":
		return slices.ContainsFunc(arg.Items, s.test)
	case "Fn::And":
		return !slices.ContainsFunc(arg.Items, func(n *Node) bool { return !s.test(n) })
	case "Fn::Equals":
		return s.equal(s.Get(arg.item(0)).String(), s.Get(arg.item(1)).String())
	case "Fn::Contains":
		return slices.Contains(s.Strings(arg.item(0)), s.Get(arg.item(1)).String())
	default:
		return s.equal(s.Get(n).String(), "true")
	}
}

func (s *Scenario) equal(a, b string) bool {
	if !Known(b) {
		a, b = b, a
	}
	if a == b || Known(a) {
		return a == b
	}
	// A parameter left unknown stands for the values that no condition names.
	name := strings.TrimSuffix(strings.TrimPrefix(a, unknownStart), unknownEnd)
	if Known(b) && s.template.candidates[name] != nil {
		return false
	}
	pair := [2]string{min(a, b), max(a, b)}
	if _, guessed := s.guesses[pair]; !guessed {
		s.guesses[pair] = s.choose(2) == 1
	}
	return s.guesses[pair]
}

// Get follows map keys from n, evaluating the functions on the way and at the
// end, but none beneath. AWS::NoValue is nil, and a function that cannot be
// evaluated is a scalar that is not Known.
func (s *Scenario) Get(n *Node, keys ...string) *Node {
	n = s.eval(n)
	for _, key := range keys {
		if !Known(n.String()) {
			break
		}
		n = s.eval(n.Get(key))
	}
	return n
}

// Elements is Get for a list: it evaluates each element, less AWS::NoValue.
func (s *Scenario) Elements(n *Node, keys ...string) []*Node {
	var elements []*Node
	for _, item := range s.Get(n, keys...).Elements() {
		if item = s.eval(item); item != nil {
			elements = append(elements, item)
		}
	}
	return elements
}

// Strings is Elements for a list of scalars.
func (s *Scenario) Strings(n *Node, keys ...string) []string {
	var texts []string
	for _, item := range s.Elements(n, keys...) {
		texts = append(texts, item.Text)
	}
	return texts
}

func (s *Scenario) eval(n *Node) *Node {
	affordable := s.template.Spend(1 + len(n.String())/bytesPerStep)
	function, arg := n.Function()
	if function == "" {
		return n
	}
	s.depth++
	defer func() { s.depth-- }()
	if affordable && s.depth <= maxDepth {
		if result, ok := s.call(function, arg); ok {
			return result
		}
	}
	return scalar(n, Unknown(fmt.Sprintf("%s at %p", function, n)))
}

// call evaluates one function; ok is false if it cannot.
func (s *Scenario) call(function string, arg *Node) (result *Node, ok bool) {
	switch function {
	case "Ref":
		return s.ref(arg), arg.Kind == Scalar
	case "Fn::GetAtt":
		return scalar(arg, s.value(attributeName(arg))), true
	case "Fn::If":
		condition := arg.item(0).String()
		if s.template.Root.Get("Conditions", condition) == nil {
			return nil, false
		}
		if s.Holds(condition) {
			return s.eval(arg.item(1)), true
		}
		return s.eval(arg.item(2)), true
	case "Fn::FindInMap":
		return s.findInMap(arg)
	case "Fn::Sub":
		return s.sub(arg), arg.Kind != Map
	case "Fn::Join":
		parts, separator := s.Strings(arg.item(1)), arg.item(0).String()
		size := 0
		for _, part := range parts {
			size += len(part) + len(separator)
		}
		if !s.template.Spend(size / bytesPerStep) {
			return nil, false
		}
		return scalar(arg, strings.Join(parts, separator)), true
	case "Fn::Split":
		text := s.Get(arg.item(1)).String()
		return s.split(arg, text, arg.item(0).String()), Known(text)
	case "Fn::Select":
		i, err := strconv.Atoi(s.Get(arg.item(0)).String())
		result = s.Get(arg.item(1)).item(i)
		return s.eval(result), err == nil && result != nil
	case "Fn::ImportValue":
		return scalar(arg, Unknown(fmt.Sprintf("import %x", sha256.Sum256([]byte(s.Get(arg).String()))))), true
	}
	return nil, false
}

func (s *Scenario) ref(name *Node) *Node {
	if name.Text == "AWS::NoValue" {
		return nil
	}
	value := s.value(name.Text)
	kind := s.template.Root.Get("Parameters", name.Text, "Type").String()
	if !Known(value) || (kind != "CommaDelimitedList" && !strings.HasPrefix(kind, "List<")) {
		return scalar(name, value)
	}
	list := s.split(name, value, ",")
	for _, item := range list.Items {
		item.Text = strings.TrimSpace(item.Text)
	}
	return list
}

func (s *Scenario) findInMap(arg *Node) (*Node, bool) {
	found := s.template.Root.Get("Mappings")
	for i := range 3 {
		key := s.Get(arg.item(i)).String()
		if !Known(key) {
			return nil, false
		}
		found = found.Get(key)
	}
	if found == nil {
		found = arg.item(3).Get("DefaultValue")
	}
	return s.eval(found), found != nil
}

func (s *Scenario) sub(arg *Node) *Node {
	text, variables := subArguments(arg)
	s.template.Spend(len(text) / bytesPerStep)
	return scalar(arg, subVariable.ReplaceAllStringFunc(text, func(match string) string {
		if literal, ok := strings.CutPrefix(match, "${!"); ok {
			return "${" + literal
		}
		var value string
		if name := variableName(match); variables.Get(name) != nil {
			value = s.Get(variables.Get(name)).String()
		} else {
			value = s.value(name)
		}
		if !s.template.Spend(1 + len(value)/bytesPerStep) {
			return ""
		}
		return value
	}))
}

func (s *Scenario) split(at *Node, text, separator string) *Node {
	list := &Node{Kind: List, Line: at.Line}
	for part := range strings.SplitSeq(text, separator) {
		if !s.template.Spend(10 + len(part)/bytesPerStep) {
			break
		}
		list.Items = append(list.Items, scalar(at, part))
	}
	return list
}

func scalar(at *Node, text string) *Node { return &Node{Line: at.Line, Text: text} }
