package templatelint

import (
	"slices"
	"strings"

	"dnsd/internal/templatelint/cfn"
)

// filter is the list of alternatives that an event pattern gives for one
// field. A nil filter is a field that the pattern leaves open.
type filter []alternative

// alternative is an exact value, or one of EventBridge's operators.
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
				a.operator == "exists" && a.text == "true",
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
	// launches and terminations are for the events that every group sends, and the others for those of hooks.
	launches, terminations, launchActions, terminateActions bool
	hookNames                                               filter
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
	transitions, hookNames := readFilter(s, pattern, "detail", "LifecycleTransition"), readFilter(s, pattern, "detail", "LifecycleHookName")
	// Only the events of hooks have these fields.
	hooksOnly := transitions != nil || hookNames != nil || s.Get(pattern, "detail", "NotificationMetadata") != nil
	sub = subscription{
		launches:         !hooksOnly && types.admits("EC2 Instance Launch Successful"),
		terminations:     !hooksOnly && types.admits("EC2 Instance Terminate Successful"),
		launchActions:    types.admits("EC2 Instance-launch Lifecycle Action") && transitions.admits(launching),
		terminateActions: types.admits("EC2 Instance-terminate Lifecycle Action") && transitions.admits(terminating),
		hookNames:        hookNames,
		names:            readFilter(s, pattern, "detail", "AutoScalingGroupName"),
		arns:             readFilter(s, pattern, "resources"),
	}
	hears := sub.launches || sub.terminations || sub.launchActions || sub.terminateActions
	return sub, hears && s.Get(rule.Node, "Properties", "State").String() != "DISABLED"
}

// hears reports which of a group's first and last events the subscription gets.
// A hook that is a resource of its own is not there for those.
func (sub subscription) hears(s *cfn.Scenario, group *cfn.Resource) (launches, terminations bool) {
	hooked := func(transition string) bool {
		return slices.ContainsFunc(inlineHooks(s, group), func(hook *cfn.Node) bool {
			return s.Get(hook, "LifecycleTransition").String() == transition && sub.hookNames.admits(s.Get(hook, "LifecycleHookName").String())
		})
	}
	return sub.launches || sub.launchActions && hooked(launching), sub.terminations || sub.terminateActions && hooked(terminating)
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
