package cfn

import (
	"maps"
	"slices"
)

// Refused reports whether the template's Rules forbid the parameter values so far,
// whatever the other parameters are. Nobody can then deploy the scenario.
func (s *Scenario) Refused() bool {
	known := maps.Clone(s.values)
	maps.DeleteFunc(known, func(_, value string) bool { return !Known(value) })
	judge := s.template.With(known)
	is := func(n *Node, want bool) bool { return judge.decides(n) && judge.test(n) == want }
	for _, rule := range s.template.Root.Get("Rules").Fields() {
		if condition := rule.Get("RuleCondition"); condition != nil && !is(condition, true) {
			continue
		}
		if slices.ContainsFunc(rule.Get("Assertions").Elements(), func(n *Node) bool { return is(n.Get("Assert"), false) }) {
			return true
		}
	}
	return false
}

// decides reports whether the values so far are all that a test depends on.
func (s *Scenario) decides(n *Node) bool {
	decided := n != nil
	n.Walk(func(n *Node) {
		switch function, arg := n.Function(); function {
		case "", "Fn::And", "Fn::Or", "Fn::Not", "Fn::Equals", "Fn::Contains":
			decided = decided && s.template.Spend(1)
		case "Ref":
			_, chosen := s.values[arg.Text]
			decided = decided && chosen
		default:
			decided = false
		}
	})
	return decided
}
