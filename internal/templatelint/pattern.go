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

// field is a field of a message, with the values that it is known to have.
type field struct {
	name   string
	values []string
}

func has(name string, values ...string) field { return field{name, values} }

// passes reports whether a message surely passes a map of filters. Those on the
// fields in elsewhere are for the caller to judge.
func passes(s *cfn.Scenario, filters *cfn.Node, message []field, elsewhere ...string) bool {
	for name := range filters.Fields() {
		i := slices.IndexFunc(message, func(f field) bool { return f.name == name })
		if f := readFilter(s, filters, name); f != nil && !slices.Contains(elsewhere, name) && (i < 0 || !f.admits(message[i].values...)) {
			return false
		}
	}
	return cfn.Known(filters.String())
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
	if !readFilter(s, pattern, "account").admits(cfn.Unknown("AWS::AccountId")) || !readFilter(s, pattern, "region").admits(cfn.Unknown("AWS::Region")) {
		return sub, false
	}
	types, detail := readFilter(s, pattern, "detail-type"), s.Get(pattern, "detail")
	in := []field{has("Origin", "EC2"), has("Destination", "AutoScalingGroup")}
	out := []field{has("Origin", "AutoScalingGroup"), has("Destination", "EC2")}
	success := func(way []field) bool {
		return passes(s, detail, append(way, has("StatusCode", "InProgress")), "AutoScalingGroupName")
	}
	action := func(way []field, transition string) bool {
		return passes(s, detail, append(way, has("LifecycleTransition", transition)), "AutoScalingGroupName", "LifecycleHookName", "NotificationMetadata")
	}
	sub = subscription{
		launches:         types.admits("EC2 Instance Launch Successful") && success(in),
		terminations:     types.admits("EC2 Instance Terminate Successful") && success(out),
		launchActions:    types.admits("EC2 Instance-launch Lifecycle Action") && action(in, launching),
		terminateActions: types.admits("EC2 Instance-terminate Lifecycle Action") && action(out, terminating),
		hookNames:        readFilter(s, detail, "LifecycleHookName"),
		names:            readFilter(s, detail, "AutoScalingGroupName"),
		arns:             readFilter(s, pattern, "resources"),
	}
	hears := sub.launches || sub.terminations || sub.launchActions || sub.terminateActions
	state := s.Get(rule.Node, "Properties", "State").String()
	return sub, hears && cfn.Known(state) && state != "DISABLED"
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
