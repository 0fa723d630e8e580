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
// or SNS deliver, the property that names the target.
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
		permissions := permissionsOf(t, rule, t.Mentioned(rule.Property("Targets")), "events")
		for i, group := range groups {
			if !slices.ContainsFunc(subscriptions, func(sub subscription) bool { return sub.covers(group, names[i]) }) {
				continue
			}
			w := wait{group: group, sender: rule, prerequisite: rule, check: ruleOrder, role: "rule " + nameOf(rule)}
			w.hears = func(s *cfn.Scenario) (launches, terminations bool) {
				sub, ok := readSubscription(s, rule)
				if !ok || !sub.covers(group, groupNames(s, group)) {
					return false, false
				}
				return sub.hears(s, group)
			}
			findings = append(findings, checkWait(t, w)...)
			for _, permission := range permissions {
				w.prerequisite, w.check, w.because = permission, permissionOrder, ": EventBridge does not retry a refused delivery"
				w.role = nameOf(permission) + ", which lets rule " + nameOf(rule) + " deliver"
				findings = append(findings, checkWait(t, w)...)
			}
		}
	}
	return findings
}

// wait is a group's need for one prerequisite of a rule's or a topic's deliveries.
type wait struct {
	group, sender, prerequisite *cfn.Resource
	// hears says which of the group's events the sender gets.
	hears func(*cfn.Scenario) (launches, terminations bool)
	// role describes the prerequisite, and because ends the problem's text.
	check, role, because string
}

// checkWait reports a group that does not wait for a prerequisite, in the scenario in which it loses most.
func checkWait(t *cfn.Template, w wait) (worst []Finding) {
	for s := range t.Scenarios() {
		if !s.Creates(w.group, w.sender, w.prerequisite) {
			continue
		}
		launches, terminations := w.hears(s)
		if !launches && !terminations || s.WaitsFor(w.group, w.prerequisite) {
			continue
		}
		finding := func(severity Severity, loss string) []Finding {
			return []Finding{{
				Line: w.group.Line, Severity: severity, Check: w.check, Resource: w.group.ID, When: when(s), Fix: w.advice(s),
				Problem: fmt.Sprintf("%s does not wait for %s, so %s%s", nameOf(w.group), w.role, loss, w.because),
			}}
		}
		if launches && !startsEmpty(s, w.group) && !s.Refused() {
			return finding(Error, "the first launch events can be lost")
		}
		if terminations && worst == nil && !s.Refused() {
			worst = finding(Note, "the last terminate events can be lost when the stack is deleted")
		}
	}
	return worst
}

func (w wait) advice(s *cfn.Scenario) string {
	group, prerequisite := w.group, w.prerequisite
	fix := fmt.Sprintf("add %s to the group's DependsOn", prerequisite.ID)
	if condition := prerequisite.Get("Condition").String(); condition != "" && condition != group.Get("Condition").String() {
		fix = fmt.Sprintf(`add "After%[1]s: !If [%[2]s, !Ref %[1]s, '']" to the group's Metadata, as DependsOn cannot be conditional`, prerequisite.ID, condition)
	}
	fix = fixFor(group, fix, fmt.Sprintf("call node.addDependency on %s with %s", nameOf(group), nameOf(prerequisite)))
	if !s.WaitsFor(prerequisite, group) {
		return fix
	}
	return nameOf(prerequisite) + " now waits for the group; " + fixFor(group,
		"set AutoScalingGroupName and use that string in place of references to "+group.ID,
		"pass the group an autoScalingGroupName, and use that same string in place of its attribute of that name") + ", then " + fix
}

// permissionsOf returns the resources that let a rule or a topic deliver: those
// that admit its service and name it, or name one of its targets and no other sender.
func permissionsOf(t *cfn.Template, sender *cfn.Resource, targets []*cfn.Resource, service string) []*cfn.Resource {
	var permissions []*cfn.Resource
	seen := map[*cfn.Resource]bool{}
	for _, named := range append([]*cfn.Resource{sender}, targets...) {
		for _, r := range named.Dependents() {
			property, isPermission := permissionTargets[r.Type]
			if !t.Spend(1) || !isPermission || seen[r] {
				continue
			}
			mentioned, guarded := t.Mentioned(r.Get("Properties")), t.Mentioned(r.Property(property))
			forAnySender := !slices.ContainsFunc(mentioned, func(m *cfn.Resource) bool { return m.Type == sender.Type })
			// A topic's own policy says who may publish to it, not where it may deliver.
			forSender := slices.Contains(mentioned, sender) && !slices.Contains(guarded, sender)
			if (forSender || forAnySender && slices.Contains(guarded, named)) && admits(r, service) {
				seen[r] = true
				permissions = append(permissions, r)
			}
		}
	}
	return permissions
}

func admits(permission *cfn.Resource, service string) (admits bool) {
	permission.Walk(func(statement *cfn.Node) {
		if statement.Get("Effect").String() != "Deny" {
			statement.Get("Principal").Walk(func(n *cfn.Node) {
				admits = admits || n.Text == "*" || n.Text == service+".amazonaws.com" || n.Text == service+".${AWS::URLSuffix}"
			})
		}
	})
	return admits
}
