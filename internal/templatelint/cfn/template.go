package cfn

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// Template is a parsed template. It is not safe for concurrent use.
type Template struct {
	// Root is the whole document.
	Root *Node

	resources  map[string]*Resource
	byType     map[string][]*Resource
	candidates map[string][]string
	work       int
}

// Resource is one entry of the Resources section.
type Resource struct {
	*Node
	ID   string
	Type string

	needs      []edge
	dependents []*Resource
	downstream map[*Resource]bool
}

func newTemplate(root *Node) *Template {
	t := &Template{Root: root, resources: map[string]*Resource{}, byType: map[string][]*Resource{}}
	for id, body := range root.Get("Resources").Fields() {
		r := &Resource{Node: body, ID: id, Type: body.Get("Type").String()}
		t.resources[id] = r
		t.byType[r.Type] = append(t.byType[r.Type], r)
	}
	for id := range root.Get("Resources").Fields() {
		t.link(t.resources[id])
	}
	t.findCandidates()
	return t
}

// Resource returns the resource with a logical id, or nil.
func (t *Template) Resource(id string) *Resource { return t.resources[id] }

// OfType returns the resources of a type, in the order written.
func (t *Template) OfType(resourceType string) []*Resource { return t.byType[resourceType] }

// Property returns one of the resource's properties as written.
func (r *Resource) Property(name string) *Node { return r.Get("Properties", name) }

// Mentioned returns the resources that n refers to, under any condition.
func (t *Template) Mentioned(n *Node) []*Resource {
	var found []*Resource
	seen := map[*Resource]bool{}
	t.references(n, nil, func(name string, _ *guard) {
		if r := t.resources[name]; r != nil && !seen[r] {
			seen[r] = true
			found = append(found, r)
		}
	})
	return found
}

// Inputs returns the sorted parameters whose value can change what the nodes
// evaluate to, directly or through a condition. A node of the form
// {Condition: name}, such as a resource, counts that condition too.
func (t *Template) Inputs(nodes ...*Node) []string {
	var inputs []string
	seen := map[string]bool{}
	for len(nodes) > 0 && t.Spend(1) {
		n := nodes[0]
		nodes = nodes[1:]
		n.Walk(func(n *Node) {
			t.Spend(1)
			for name := range referencedNames(n) {
				if p := t.Root.Get("Parameters", name); p != nil && len(p.Get("AllowedValues").Elements()) != 1 {
					inputs = append(inputs, name)
				}
			}
			condition := n.Get("Condition").String()
			if function, arg := n.Function(); function == "Fn::If" {
				condition = arg.item(0).String()
			}
			if condition != "" && !seen[condition] {
				seen[condition] = true
				nodes = append(nodes, t.Root.Get("Conditions", condition))
			}
		})
	}
	slices.Sort(inputs)
	return slices.Compact(inputs)
}

// subVariable matches ${Name} in Fn::Sub, and the escape ${!Name}.
var subVariable = regexp.MustCompile(`\$\{[^}]*\}`)

func variableName(match string) string { return strings.TrimSpace(match[2 : len(match)-1]) }

// subArguments returns the text and the variables of either form of Fn::Sub.
func subArguments(arg *Node) (text string, variables *Node) {
	if arg.Kind == List {
		return arg.item(0).String(), arg.item(1)
	}
	return arg.Text, nil
}

// attributeName spells either form of Fn::GetAtt as Resource.Attribute.
func attributeName(arg *Node) string {
	if arg.Kind == List {
		return arg.item(0).String() + "." + arg.item(1).String()
	}
	return arg.Text
}

// referencedNames yields the parameters and resources that n itself names,
// without looking into its arguments.
func referencedNames(n *Node) iter.Seq[string] {
	return func(yield func(string) bool) {
		var names []string
		switch function, arg := n.Function(); function {
		case "Ref":
			names = []string{arg.Text}
		case "Fn::GetAtt":
			names = []string{attributeName(arg)}
		case "Fn::Sub":
			text, variables := subArguments(arg)
			for _, match := range subVariable.FindAllString(text, -1) {
				if name := variableName(match); variables.Get(name) == nil {
					names = append(names, name)
				}
			}
		}
		for _, name := range names {
			if name, _, _ = strings.Cut(name, "."); !yield(name) {
				return
			}
		}
	}
}
