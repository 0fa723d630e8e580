package cfn

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
)

const (
	// maxScenarios bounds one exploration. Scenarios come defaults first.
	maxScenarios = 1024
	// maxWork bounds all evaluation of one template, in steps. A template at
	// CloudFormation's own limits needs a small fraction of it.
	maxWork = 10_000_000
)

// Scenario is one way to deploy a template: a value for each parameter, chosen
// only when something asks for it.
type Scenario struct {
	template   *Template
	values     map[string]string
	conditions map[string]bool
	guesses    map[[2]string]bool
	choices    []choice
	chosen     int
	settings   []string
	depth      int
}

// choice is one fork that a scenario passed.
type choice struct{ taken, of int }

// With returns the scenario in which the named parameters, pseudo parameters,
// resources and attributes ("Queue.Arn") have these values, and the other
// parameters their defaults.
func (t *Template) With(values map[string]string) *Scenario {
	s := &Scenario{template: t, values: map[string]string{}, conditions: map[string]bool{}, guesses: map[[2]string]bool{}}
	maps.Copy(s.values, values)
	return s
}

// Scenarios runs the loop's body once for each combination of the parameter
// values that the body comes to depend on, starting with the defaults. The body
// must ask the same questions whenever it gets the same answers.
func (t *Template) Scenarios() iter.Seq[*Scenario] {
	return func(yield func(*Scenario) bool) {
		// Breadth first, so that a fault that takes one changed parameter is
		// met before the limit, and is reported with that parameter alone.
		queue := [][]choice{nil}
		for i := 0; i < len(queue) && t.Spend(10); i++ {
			s := t.With(nil)
			s.choices = queue[i]
			if !yield(s) {
				return
			}
			for fork := len(queue[i]); fork < len(s.choices); fork++ {
				for other := 1; other < s.choices[fork].of && len(queue) < maxScenarios && t.Spend(fork); other++ {
					queue = append(queue, append(slices.Clone(s.choices[:fork]), choice{other, s.choices[fork].of}))
				}
			}
		}
	}
}

// Settings lists the parameter values so far that are not defaults, such as
// "Market=Spot".
func (s *Scenario) Settings() []string { return s.settings }

// Err reports that evaluation was cut short, so that no answer can be trusted.
func (t *Template) Err() error {
	if t.work > maxWork {
		return errors.New("too intricate to evaluate; split it into nested stacks")
	}
	return nil
}

// Spend charges work to the budget that Err watches, and reports whether it may go on.
func (t *Template) Spend(steps int) bool {
	t.work += steps
	return t.work <= maxWork
}

// choose replays the choices that lead to this scenario, then takes the first
// way at each new fork.
func (s *Scenario) choose(ways int) int {
	if s.chosen == len(s.choices) {
		s.choices = append(s.choices, choice{0, ways})
	}
	s.chosen++
	return min(s.choices[s.chosen-1].taken, ways-1)
}

// value returns what Ref gives for a name.
func (s *Scenario) value(name string) string {
	if value, ok := s.values[name]; ok {
		return value
	}
	candidates := s.template.candidates[name]
	if len(candidates) == 0 {
		return Unknown(name)
	}
	taken := s.choose(len(candidates))
	value := candidates[taken]
	s.values[name] = value
	switch {
	case Known(value) && (taken > 0 || s.template.Root.Get("Parameters", name, "Default") == nil):
		s.settings = append(s.settings, name+"="+cmp.Or(value, `""`))
	case taken > 0 && candidates[0] == "":
		s.settings = append(s.settings, name+" is set")
	case taken > 0:
		s.settings = append(s.settings, name+" is changed")
	}
	return value
}

// findCandidates lists the values worth trying for each parameter: its default,
// and its allowed values or those that steer a condition or a mapping differently.
func (t *Template) findCandidates() {
	steering := map[string][]string{}
	t.Root.Get("Conditions").Walk(func(n *Node) {
		for name := range referencedNames(n) {
			steering[name] = append(steering[name], Unknown(name))
		}
		if function, arg := n.Function(); function == "Fn::Equals" {
			for side := range 2 {
				if name, other := arg.item(side).Get("Ref").String(), arg.item(1-side); other != nil && other.Kind == Scalar {
					steering[name] = append(steering[name], other.Text)
				}
			}
		}
	})
	seen := map[[2]string]bool{}
	t.Root.Walk(func(n *Node) {
		if function, arg := n.Function(); function == "Fn::FindInMap" {
			level := t.Root.Get("Mappings", arg.item(0).String())
			for i := 1; i <= 2 && level != nil && len(level.Keys) > 0; i++ {
				name := arg.item(i).Get("Ref").String()
				if use := [2]string{name, arg.item(0).String()}; !seen[use] && t.Spend(len(level.Keys)) {
					seen[use] = true
					steering[name] = append(steering[name], level.Keys...)
				}
				level = level.Items[0]
			}
		}
	})

	t.candidates = map[string][]string{}
	for name, values := range steering {
		if strings.HasPrefix(name, "AWS::") {
			t.candidates[name] = Distinct(append([]string{Unknown(name)}, values...))
		}
	}
	for name, parameter := range t.Root.Get("Parameters").Fields() {
		// The default and the allowed values of such a type are the names of
		// SSM parameters, not values.
		if strings.HasPrefix(parameter.Get("Type").String(), "AWS::SSM::Parameter::Value") {
			t.candidates[name] = Distinct(append([]string{Unknown(name)}, steering[name]...))
			continue
		}
		first, others := Unknown(name), steering[name]
		if allowed := parameter.Get("AllowedValues").Elements(); len(allowed) > 0 {
			first, others = allowed[0].Text, nil
			for _, value := range allowed {
				others = append(others, value.Text)
			}
		}
		if value := parameter.Get("Default"); value != nil {
			first = value.Text
		}
		t.candidates[name] = Distinct(append([]string{first}, others...))
	}
}

// Distinct drops repeats and keeps the order.
func Distinct[T comparable](values []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(values, func(value T) bool {
		repeated := seen[value]
		seen[value] = true
		return repeated
	})
}
