package cfn

// edge says that a resource waits for another while the guard holds.
type edge struct {
	to    *Resource
	guard *guard
}

// guard is the chain of Fn::If branches around a reference; nil always holds.
type guard struct {
	condition string
	want      bool
	outer     *guard
}

// link records what r waits for. A reference anywhere in a resource counts,
// Metadata included, which is how a dependency is made conditional.
func (t *Template) link(r *Resource) {
	seen := map[edge]bool{}
	add := func(name string, g *guard) {
		e := edge{t.resources[name], g}
		if e.to != nil && !seen[e] {
			seen[e] = true
			r.needs = append(r.needs, e)
			e.to.dependents = append(e.to.dependents, r)
		}
	}
	for _, name := range r.Get("DependsOn").Elements() {
		add(name.Text, nil)
	}
	t.references(r.Node, nil, add)
}

func (t *Template) references(n *Node, g *guard, found func(name string, g *guard)) {
	if n == nil {
		return
	}
	t.Spend(1)
	if function, arg := n.Function(); function == "Fn::If" {
		condition := arg.item(0).String()
		t.references(arg.item(1), &guard{condition, true, g}, found)
		t.references(arg.item(2), &guard{condition, false, g}, found)
		return
	}
	for name := range referencedNames(n) {
		found(name, g)
	}
	for _, item := range n.Items {
		t.references(item, g, found)
	}
}

// Dependents returns the resources that name r under some condition. One that
// does so under several is repeated.
func (r *Resource) Dependents() []*Resource { return r.dependents }

// downstreamOf returns all that could wait for r, were every guard to hold.
func (t *Template) downstreamOf(r *Resource) map[*Resource]bool {
	if r.downstream == nil {
		r.downstream = map[*Resource]bool{}
		for queue := []*Resource{r}; len(queue) > 0 && t.Spend(1+len(queue[0].dependents)); queue = queue[1:] {
			for _, next := range queue[0].dependents {
				if !r.downstream[next] {
					r.downstream[next] = true
					queue = append(queue, next)
				}
			}
		}
	}
	return r.downstream
}

// WaitsFor reports whether CloudFormation creates later only after earlier,
// directly or through other resources. One that waits for itself is in a cycle.
func (s *Scenario) WaitsFor(later, earlier *Resource) bool {
	// Edges that cannot lead to earlier are not looked at, so that their
	// conditions do not multiply the scenarios to explore.
	leads := s.template.downstreamOf(earlier)
	seen := map[*Resource]bool{}
	for queue := []*Resource{later}; len(queue) > 0 && s.template.Spend(1+len(queue[0].needs)); queue = queue[1:] {
		for _, e := range queue[0].needs {
			if seen[e.to] || (e.to != earlier && !leads[e.to]) || !s.passes(e.guard) || !s.Creates(e.to) {
				continue
			}
			if e.to == earlier {
				return true
			}
			seen[e.to] = true
			queue = append(queue, e.to)
		}
	}
	return false
}

func (s *Scenario) passes(g *guard) bool {
	for ; g != nil && s.template.Spend(1); g = g.outer {
		if s.Holds(g.condition) != g.want {
			return false
		}
	}
	return true
}
