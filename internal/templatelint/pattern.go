package templatelint

import (
	"slices"
	"strings"

	"dnsd/internal/templatelint/cfn"
)

// filter is the list of alternatives that an event pattern gives for one
// field. A nil filter is a field that the pattern leaves open.
type filter []alternative

// alternative is an exact value, or EventBridge's prefix or suffix operator.
type alternative struct{ operator, text string }

func readFilter(s *cfn.Scenario, pattern *cfn.Node, keys ...string) filter {
	if s.Get(pattern, keys...) == nil {
		return nil
	}
	f := filter{}
	for _, element := range s.Elements(pattern, keys...) {
		if element.Kind == cfn.Scalar {
			f = append(f, alternative{text: element.Text})
		}
		for operator, operand := range element.Fields() {
			if operand = s.Get(operand); operand != nil && operand.Kind == cfn.Scalar {
				f = append(f, alternative{operator, operand.Text})
			}
		}
	}
	return f
}

// admits reports whether one of the values surely passes the filter.
func (f filter) admits(values ...string) bool {
	if f == nil {
		return true
	}
	for _, a := range f {
		for _, value := range values {
			switch {
			case a.operator == "" && value == a.text,
				a.operator == "prefix" && strings.HasPrefix(value, a.text),
				a.operator == "suffix" && strings.HasSuffix(value, a.text):
				return true
			}
		}
	}
	return false
}

// subscription is what a rule hears of Auto Scaling.
type subscription struct {
	launches, terminations bool
	// names filters on the group's name, and arns on the event's resources.
	names, arns filter
}

// readSubscription evaluates a rule's pattern; ok is false if the rule hears of
// no launch or termination.
func readSubscription(s *cfn.Scenario, rule *cfn.Resource) (sub subscription, ok bool) {
	pattern := s.Get(rule.Node, "Properties", "EventPattern")
	if pattern != nil && pattern.Kind == cfn.Scalar {
		pattern, _ = cfn.ParseJSON([]byte(pattern.Text)) // nil if it is not JSON
	}
	if pattern.Get("source") == nil && pattern.Get("detail-type") == nil {
		return sub, false
	}
	// Auto Scaling sends to the default bus only.
	bus := s.Get(rule.Node, "Properties", "EventBusName")
	if !readFilter(s, pattern, "source").admits("aws.autoscaling") || pattern.Get("$or") != nil ||
		(bus != nil && bus.Text != "default" && !strings.HasSuffix(bus.Text, ":event-bus/default")) {
		return sub, false
	}
	types := readFilter(s, pattern, "detail-type")
	sub = subscription{
		launches:     types.admits("EC2 Instance Launch Successful", "EC2 Instance Launch Unsuccessful", "EC2 Instance-launch Lifecycle Action"),
		terminations: types.admits("EC2 Instance Terminate Successful", "EC2 Instance Terminate Unsuccessful", "EC2 Instance-terminate Lifecycle Action"),
		names:        readFilter(s, pattern, "detail", "AutoScalingGroupName"),
		arns:         readFilter(s, pattern, "resources"),
	}
	return sub, (sub.launches || sub.terminations) && s.Get(rule.Node, "Properties", "State").String() != "DISABLED"
}

// covers reports whether the subscription includes a group with these names.
func (sub subscription) covers(group *cfn.Resource, names []string) bool {
	return sub.names.admits(names...) && (sub.arns == nil || slices.ContainsFunc(sub.arns, func(a alternative) bool {
		return a.text == cfn.Unknown(group.ID+".AutoScalingGroupARN")
	}))
}

// groupNames returns the ways in which a template can spell a group's name.
func groupNames(s *cfn.Scenario, group *cfn.Resource) []string {
	name := s.Get(group.Node, "Properties", "AutoScalingGroupName").String()
	if name == "" {
		name = cfn.Unknown("AWS::StackName") + "-" + group.ID + "-" + cfn.Unknown("random")
	}
	return []string{cfn.Unknown(group.ID), name}
}

// possibleNames returns the groupNames of each group, in all scenarios together.
func possibleNames(t *cfn.Template, groups []*cfn.Resource) [][]string {
	names := make([][]string, len(groups))
	for i, group := range groups {
		for s := range t.Scenarios() {
			names[i] = append(names[i], groupNames(s, group)...)
		}
		slices.Sort(names[i])
		names[i] = slices.Compact(names[i])
	}
	return names
}
