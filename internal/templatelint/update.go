package templatelint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"dnsd/internal/templatelint/cfn"
)

// checkMinInService finds rolling updates that have no room to start.
func checkMinInService(t *cfn.Template) []Finding {
	var findings []Finding
	for _, group := range t.OfType(groupType) {
		for s := range t.Scenarios() {
			if !s.Creates(group) {
				continue
			}
			rolling := s.Get(group.Node, "UpdatePolicy", "AutoScalingRollingUpdate")
			keep, err := number(s.Get(rolling.Get("MinInstancesInService")))
			if err != nil {
				continue
			}
			maxSize, err := number(s.Get(group.Property("MaxSize")))
			// A group that is replaced has no rolling update.
			if err != nil || keep < maxSize || replaced(s, group) || s.Refused() {
				continue
			}
			findings = append(findings, Finding{
				Line: rolling.Get("MinInstancesInService").Line, Severity: Error, Check: minInService, Resource: group.ID, When: when(s),
				Problem: fmt.Sprintf("%s has MinInstancesInService %v and MaxSize %v, so CloudFormation refuses its rolling update", nameOf(group), keep, maxSize),
				Fix: fmt.Sprintf(fixFor(group, "raise MaxSize to %v or more, or keep MinInstancesInService below MaxSize",
					"raise maxCapacity to %v or more, or lower minInstancesInService in UpdatePolicy.rollingUpdate"), keep+1),
			})
			break
		}
	}
	return findings
}

func replaced(s *cfn.Scenario, group *cfn.Resource) bool {
	replace := s.Get(group.Node, "UpdatePolicy", "AutoScalingReplacingUpdate", "WillReplace").String()
	return strings.EqualFold(replace, "true") || !cfn.Known(replace)
}

// number reads a size, which generators may spell as 2.0.
func number(n *cfn.Node) (float64, error) {
	return strconv.ParseFloat(strings.TrimSpace(n.String()), 64)
}

// policySections are the parts of an update policy that CDK reads as plain maps.
var policySections = []string{
	"AutoScalingInstanceRefresh", "AutoScalingReplacingUpdate", "AutoScalingRollingUpdate",
	"AutoScalingScheduledAction", "Preferences", "AlarmSpecification",
}

// checkPolicyShape notes functions in the places where CDK's CfnInclude writes
// its own internals into the template instead of the function.
func checkPolicyShape(t *cfn.Template) []Finding {
	var findings []Finding
	var visit func(group *cfn.Resource, name string, section *cfn.Node)
	visit = func(group *cfn.Resource, name string, section *cfn.Node) {
		if function, _ := section.Function(); function != "" && function != "Fn::Transform" {
			findings = append(findings, Finding{
				Line: section.Line, Severity: Note, Check: cdkUpdatePolicy, Resource: group.ID,
				Problem: fmt.Sprintf("%s has %s around the whole of %s; CloudFormation accepts that, but CDK's CfnInclude silently garbles it", group.ID, function, name),
				Fix:     fmt.Sprintf("if the template passes through CDK, write %s as a plain map and put %s on its single values", name, function),
			})
			return
		}
		for key, value := range section.Fields() {
			if slices.Contains(policySections, key) {
				visit(group, key, value)
			}
		}
	}
	for _, group := range t.OfType(groupType) {
		visit(group, "UpdatePolicy", group.Get("UpdatePolicy"))
	}
	return findings
}

const (
	balancerType     = "AWS::ElasticLoadBalancingV2::LoadBalancer"
	listenerType     = "AWS::ElasticLoadBalancingV2::Listener"
	listenerRuleType = "AWS::ElasticLoadBalancingV2::ListenerRule"
	targetGroupType  = "AWS::ElasticLoadBalancingV2::TargetGroup"
)

// checkTargetGroups finds balancers that a parameter can replace while a target
// group stays, which two balancers would then have to share.
func checkTargetGroups(t *cfn.Template) []Finding {
	var findings []Finding
	for _, balancer := range t.OfType(balancerType) {
		for _, targets := range targetGroupsOf(t, balancer) {
			if slices.Contains(t.Mentioned(targets.Property("Name")), balancer) {
				continue
			}
			// A parameter is harmless if it also replaces the target group, or
			// decides whether it exists.
			replacing := []*cfn.Node{t.Root.Get("Conditions", targets.Get("Condition").String())}
			if targets.Get("Condition").String() == balancer.Get("Condition").String() {
				replacing = nil
			}
			for _, property := range []string{"Name", "Port", "Protocol", "ProtocolVersion", "VpcId", "TargetType", "IpAddressType"} {
				replacing = append(replacing, targets.Property(property))
			}
			harmless := t.Inputs(replacing...)
			harmful := slices.DeleteFunc(t.Inputs(balancer.Property("Name"), balancer.Property("Scheme")), func(parameter string) bool {
				return slices.Contains(harmless, parameter)
			})
			if len(harmful) == 0 {
				continue
			}
			findings = append(findings, Finding{
				Line: targets.Line, Severity: Note, Check: targetGroup, Resource: targets.ID,
				Problem: fmt.Sprintf("changing %s replaces %s but not %s, and the update rolls back: a target group cannot serve two balancers",
					strings.Join(harmful, " or "), nameOf(balancer), nameOf(targets)),
				Fix: fixFor(targets, fmt.Sprintf(`name the target group after the balancer's id, so that both are replaced: "Name: !Sub ['tg-${Id}', {Id: !Select [3, !Split ['/', !Ref %s]]}]"`, balancer.ID),
					"give the target group a new construct id in the same deployment"),
			})
		}
	}
	return findings
}

// targetGroupsOf returns what a balancer's listeners and their rules forward to.
func targetGroupsOf(t *cfn.Template, balancer *cfn.Resource) []*cfn.Resource {
	var mentioned []*cfn.Resource
	for _, listener := range attachedTo(t, balancer, listenerType, "LoadBalancerArn") {
		mentioned = append(mentioned, t.Mentioned(listener.Property("DefaultActions"))...)
		for _, rule := range attachedTo(t, listener, listenerRuleType, "ListenerArn") {
			mentioned = append(mentioned, t.Mentioned(rule.Property("Actions"))...)
		}
	}
	return slices.DeleteFunc(cfn.Distinct(mentioned), func(r *cfn.Resource) bool { return r.Type != targetGroupType })
}

// attachedTo returns the resources of a type whose property refers to parent.
func attachedTo(t *cfn.Template, parent *cfn.Resource, resourceType, property string) []*cfn.Resource {
	return slices.DeleteFunc(slices.Clone(parent.Dependents()), func(r *cfn.Resource) bool {
		return r.Type != resourceType || !slices.Contains(t.Mentioned(r.Property(property)), parent)
	})
}
