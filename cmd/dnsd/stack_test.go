package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"dnsd/internal/templatelint/cfn"
)

// stack is a CloudFormation stack in an account. It makes, changes and deletes
// its resources one at a time, in the least helpful order that they allow.
type stack struct {
	account   *account
	name      string
	resources map[string]*resource
	outputs   map[string]string
	// leftovers are deleted when the outermost stack has been updated.
	leftovers []*resource
}

type resource struct {
	id, kind   string
	properties *cfn.Node // with all functions evaluated
	// ref is what Ref gives, and attributes what Fn::GetAtt does.
	ref        string
	attributes map[string]string
	waitsFor   []string
	nested     *stack
}

func (r *resource) text(keys ...string) string { return r.properties.Get(keys...).String() }

func (r *resource) number(keys ...string) int {
	n, _ := strconv.Atoi(r.text(keys...)) // 0 if it is absent
	return n
}

// eagerness puts first what needs others to be there, and last what it needs.
func eagerness(kind string) int {
	switch kind {
	case groupKind, customKind:
		return 0
	case "AWS::Events::Rule", "AWS::Lambda::Permission", "AWS::SQS::QueuePolicy", "AWS::Lambda::EventSourceMapping", policyKind, stackKind, zoneKind:
		return 2
	}
	return 1
}

// deploy creates or updates the stack, and cleans up. It does not roll back.
func (s *stack) deploy(source string, parameters map[string]string) error {
	if err := s.update(source, parameters); err != nil {
		return err
	}
	return s.cleanUp()
}

func (s *stack) update(source string, parameters map[string]string) error {
	template, err := cfn.Read(strings.NewReader(source))
	if err != nil {
		return err
	}
	values := map[string]string{
		"AWS::Region": s.account.Region(), "AWS::AccountId": s.account.Account(), "AWS::Partition": "aws", "AWS::URLSuffix": "amazonaws.com", "AWS::StackName": s.name,
	}
	for name, value := range parameters {
		if values[name] = value; template.Root.Get("Parameters", name) == nil {
			return fmt.Errorf("%s has no parameter %s", s.name, name)
		}
	}
	scenario, earlier := template.With(values), maps.Clone(s.resources)
	var pending []*cfn.Resource
	for id := range template.Root.Get("Resources").Fields() {
		if scenario.Creates(template.Resource(id)) {
			pending = append(pending, template.Resource(id))
		}
	}
	slices.SortStableFunc(pending, func(a, b *cfn.Resource) int { return eagerness(a.Type) - eagerness(b.Type) })
	for all := slices.Clone(pending); len(pending) > 0; {
		i := slices.IndexFunc(pending, func(r *cfn.Resource) bool {
			return !slices.ContainsFunc(pending, func(other *cfn.Resource) bool { return scenario.WaitsFor(r, other) })
		})
		next := pending[i]
		r := &resource{id: next.ID, kind: next.Type, properties: evaluate(template.With(values), next.Get("Properties"))}
		for _, other := range all {
			if scenario.WaitsFor(next, other) {
				r.waitsFor = append(r.waitsFor, other.ID)
			}
		}
		if err := s.put(r, earlier[r.id]); err != nil {
			return fmt.Errorf("%s: %w", r.id, err)
		}
		values[r.id] = r.ref
		for name, value := range r.attributes {
			values[r.id+"."+name] = value
		}
		delete(earlier, r.id)
		pending = slices.Delete(pending, i, i+1)
	}
	for id, r := range earlier {
		s.leftovers = append(s.leftovers, r)
		delete(s.resources, id)
	}
	s.outputs = map[string]string{}
	for name, output := range template.Root.Get("Outputs").Fields() {
		s.outputs["Outputs."+name] = template.With(values).Get(output, "Value").String()
	}
	return nil
}

// put makes a resource, or changes one whose properties differ.
func (s *stack) put(r, before *resource) error {
	if s.resources == nil {
		s.resources = map[string]*resource{}
	}
	s.resources[r.id] = r
	if before != nil {
		r.ref, r.attributes, r.nested = before.ref, maps.Clone(before.attributes), before.nested
		if asJSON(r.properties) == asJSON(before.properties) {
			s.account.register(r)
			return nil
		}
	}
	err := s.account.put(s, r, before)
	if before != nil && before.ref != r.ref {
		s.leftovers = append(s.leftovers, before)
	}
	return err
}

func (s *stack) cleanUp() error {
	for _, r := range s.resources {
		if r.nested != nil {
			if err := r.nested.cleanUp(); err != nil {
				return err
			}
		}
	}
	leftovers := s.leftovers
	s.leftovers = nil
	return s.remove(leftovers)
}

func (s *stack) delete() error {
	return s.remove(append(slices.Collect(maps.Values(s.resources)), s.leftovers...))
}

// remove deletes first what others need, as far as the dependencies allow.
func (s *stack) remove(resources []*resource) error {
	slices.SortFunc(resources, func(a, b *resource) int {
		return 2*(eagerness(b.kind)-eagerness(a.kind)) + strings.Compare(a.id, b.id)
	})
	for len(resources) > 0 {
		i := slices.IndexFunc(resources, func(r *resource) bool {
			return !slices.ContainsFunc(resources, func(other *resource) bool { return slices.Contains(other.waitsFor, r.id) })
		})
		if err := s.account.remove(resources[i]); err != nil {
			return fmt.Errorf("%s: %w", resources[i].id, err)
		}
		resources = slices.Delete(resources, i, i+1)
	}
	return nil
}

// evaluate returns a copy of a value without functions and AWS::NoValue.
func evaluate(s *cfn.Scenario, n *cfn.Node) *cfn.Node {
	var spell func(n *cfn.Node) string
	spell = func(n *cfn.Node) string {
		var parts []string
		for i, item := range n.Items {
			if item = s.Get(item); item != nil && n.Kind == cfn.Map {
				parts = append(parts, quote(n.Keys[i])+":"+spell(item))
			} else if item != nil {
				parts = append(parts, spell(item))
			}
		}
		return enclose(n, parts)
	}
	if n == nil {
		return nil
	}
	// Its argument is all that tells one user data from another.
	n.Walk(func(n *cfn.Node) {
		if function, _ := n.Function(); function == "Fn::Base64" {
			n.Keys[0] = "Base64"
		}
	})
	evaluated, _ := cfn.ParseJSON([]byte(spell(s.Get(n)))) // spell writes JSON
	return evaluated
}

func asJSON(n *cfn.Node) string {
	if n == nil {
		return "null"
	}
	var parts []string
	for i, item := range n.Items {
		if parts = append(parts, asJSON(item)); n.Kind == cfn.Map {
			parts[i] = quote(n.Keys[i]) + ":" + parts[i]
		}
	}
	return enclose(n, parts)
}

func enclose(n *cfn.Node, parts []string) string {
	switch n.Kind {
	case cfn.Map:
		return "{" + strings.Join(parts, ",") + "}"
	case cfn.List:
		return "[" + strings.Join(parts, ",") + "]"
	default:
		return quote(n.Text)
	}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // any text can be
	return string(quoted)
}
