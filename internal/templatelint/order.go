package templatelint

import (
	"fmt"
	"slices"

	"dnsd/internal/templatelint/cfn"
)

const ruleType = "AWS::Events::Rule"

// comparisonsPerStep prices the comparing of names against evaluation.
const comparisonsPerStep = 8

// permissionTargets gives, for each type of resource that can let EventBridge
// deliver, the property that names the target.
var permissionTargets = map[string]string{
	"AWS::Lambda::Permission":     "FunctionName",
	"AWS::SNS::TopicInlinePolicy": "TopicArn",
	"AWS::SNS::TopicPolicy":       "Topics",
	"AWS::SQS::QueueInlinePolicy": "Queue",
	"AWS::SQS::QueuePolicy":       "Queues",
}

// checkEventOrder finds groups that can launch before their events have
// somewhere to go.
func checkEventOrder(t *cfn.Template) []Finding {
	groups := t.OfType(groupType)
	names := possibleNames(t, groups)
	var findings []Finding
	for _, rule := range t.OfType(ruleType) {
		// Most pairs of a rule and a group are strangers in every scenario, and
		// are told apart here without exploring each pair.
		var subscriptions []subscription
		for s := range t.Scenarios() {
			if sub, ok := readSubscription(s, rule); ok {
				subscriptions = append(subscriptions, sub)
			}
		}
		if len(subscriptions) == 0 || !t.Spend(len(subscriptions)*len(groups)/comparisonsPerStep) {
			continue
		}
		prerequisites := append([]*cfn.Resource{rule}, permissionsOf(t, rule)...)
		for i, group := range groups {
			if slices.ContainsFunc(subscriptions, func(sub subscription) bool { return sub.covers(group, names[i]) }) {
				for _, prerequisite := range prerequisites {
					findings = append(findings, checkWait(t, group, rule, prerequisite)...)
				}
			}
		}
	}
	return findings
}

// checkWait reports a group that does not wait for a prerequisite of the
// rule's deliveries: the rule itself, or a permission.
func checkWait(t *cfn.Template, group, rule, prerequisite *cfn.Resource) []Finding {
	for s := range t.Scenarios() {
		if !s.Creates(group, rule, prerequisite) {
			continue
		}
		sub, ok := readSubscription(s, rule)
		if !ok || !sub.covers(group, groupNames(s, group)) || s.WaitsFor(group, prerequisite) {
			continue
		}
		loss := "the first launch events can be lost"
		if !sub.launches {
			loss = "the last terminate events can be lost when the stack is deleted"
		}
		f := Finding{Line: group.Line, Severity: Error, Resource: group.ID, When: when(s), Fix: waitAdvice(group, prerequisite)}
		if prerequisite == rule {
			f.Check = "rule-order"
			f.Problem = fmt.Sprintf("%s does not wait for rule %s, so %s", group.ID, rule.ID, loss)
		} else {
			f.Check = "permission-order"
			f.Problem = fmt.Sprintf("%s does not wait for %s, which lets rule %s deliver, so %s: EventBridge does not retry a refused delivery",
				group.ID, prerequisite.ID, rule.ID, loss)
		}
		if s.WaitsFor(prerequisite, group) {
			f.Fix = fmt.Sprintf("%s now waits for the group; set AutoScalingGroupName and use that string in place of references to %s, then %s",
				prerequisite.ID, group.ID, f.Fix)
		}
		return []Finding{f}
	}
	return nil
}

func waitAdvice(group, prerequisite *cfn.Resource) string {
	condition := prerequisite.Get("Condition").String()
	if condition == "" || condition == group.Get("Condition").String() {
		return fmt.Sprintf("add %s to the group's DependsOn", prerequisite.ID)
	}
	return fmt.Sprintf(`add "After%[1]s: !If [%[2]s, !Ref %[1]s, '']" to the group's Metadata, as DependsOn cannot be conditional`,
		prerequisite.ID, condition)
}

// permissionsOf returns the resources that let a rule deliver: those that admit
// EventBridge and name the rule, or name one of its targets and no other rule.
func permissionsOf(t *cfn.Template, rule *cfn.Resource) []*cfn.Resource {
	var permissions []*cfn.Resource
	seen := map[*cfn.Resource]bool{}
	for _, named := range append([]*cfn.Resource{rule}, t.Mentioned(rule.Property("Targets"))...) {
		for _, r := range named.Dependents() {
			property, isPermission := permissionTargets[r.Type]
			if !t.Spend(1) || !isPermission || seen[r] {
				continue
			}
			mentioned := t.Mentioned(r.Get("Properties"))
			forAnyRule := !slices.ContainsFunc(mentioned, func(m *cfn.Resource) bool { return m.Type == ruleType })
			forTarget := slices.Contains(t.Mentioned(r.Property(property)), named)
			if (slices.Contains(mentioned, rule) || forAnyRule && forTarget) && admitsEventBridge(r) {
				seen[r] = true
				permissions = append(permissions, r)
			}
		}
	}
	return permissions
}

func admitsEventBridge(permission *cfn.Resource) (admits bool) {
	permission.Walk(func(statement *cfn.Node) {
		if statement.Get("Effect").String() != "Deny" {
			statement.Get("Principal").Walk(func(n *cfn.Node) {
				admits = admits || n.Text == "*" || n.Text == "events.amazonaws.com" || n.Text == "events.${AWS::URLSuffix}"
			})
		}
	})
	return admits
}

// checkLaunchHooks finds launch hooks that are created after their group.
func checkLaunchHooks(t *cfn.Template) []Finding {
	groups := t.OfType(groupType)
	named := map[string][]*cfn.Resource{}
	for i, names := range possibleNames(t, groups) {
		for _, name := range names {
			named[name] = append(named[name], groups[i])
		}
	}
	var findings []Finding
	for _, hook := range t.OfType("AWS::AutoScaling::LifecycleHook") {
		for s := range t.Scenarios() {
			if !s.Creates(hook) || s.Get(hook.Property("LifecycleTransition")).String() != "autoscaling:EC2_INSTANCE_LAUNCHING" {
				continue
			}
			name := s.Get(hook.Property("AutoScalingGroupName")).String()
			i := slices.IndexFunc(named[name], func(group *cfn.Resource) bool {
				return s.Creates(group) && slices.Contains(groupNames(s, group), name) && !startsEmpty(s, group)
			})
			if i < 0 {
				continue
			}
			group := named[name][i]
			findings = append(findings, Finding{
				Line: hook.Line, Severity: Error, Check: "launch-hook", Resource: hook.ID, When: when(s),
				Problem: fmt.Sprintf("launch hook %s is created after %s, so the group's first instances skip it", hook.ID, group.ID),
				Fix:     fmt.Sprintf("move it into the LifecycleHookSpecificationList of %s", group.ID),
			})
			break
		}
	}
	return findings
}

func startsEmpty(s *cfn.Scenario, group *cfn.Resource) bool {
	size := s.Get(group.Property("DesiredCapacity"))
	if size == nil {
		size = s.Get(group.Property("MinSize"))
	}
	return size.String() == "0"
}
