package templatelint

import (
	"fmt"
	"slices"
	"strings"

	"dnsd/internal/hooks"
	"dnsd/internal/templatelint/cfn"
)

const (
	hookType    = "AWS::AutoScaling::LifecycleHook"
	launching   = "autoscaling:EC2_INSTANCE_LAUNCHING"
	terminating = "autoscaling:EC2_INSTANCE_TERMINATING"
)

// checkSeparateHooks finds hooks that are created after their group, and deleted before it.
func checkSeparateHooks(t *cfn.Template) []Finding {
	groups := t.OfType(groupType)
	named := map[string][]*cfn.Resource{}
	for i, names := range possibleNames(t, groups) {
		for _, name := range names {
			named[name] = append(named[name], groups[i])
		}
	}
	var findings []Finding
	for _, hook := range t.OfType(hookType) {
		for s := range t.Scenarios() {
			if !s.Creates(hook) {
				continue
			}
			transition, name := s.Get(hook.Property("LifecycleTransition")).String(), s.Get(hook.Property("AutoScalingGroupName")).String()
			i := slices.IndexFunc(named[name], func(group *cfn.Resource) bool {
				return s.Creates(group) && slices.Contains(groupNames(s, group), name) &&
					(transition == terminating || transition == launching && !startsEmpty(s, group))
			})
			if i < 0 || s.Refused() {
				continue
			}
			group := named[name][i]
			f := Finding{
				Line: hook.Line, Severity: Error, Check: launchHook, Resource: hook.ID, When: when(s),
				Problem: fmt.Sprintf("launch hook %s is created after %s, so the group's first instances skip it", nameOf(hook), nameOf(group)),
				Fix: fixFor(hook, "move it into the LifecycleHookSpecificationList of "+group.ID,
					"in place of addLifecycleHook, set lifecycleHookSpecificationList on the node.defaultChild of "+nameOf(group)),
			}
			if transition == terminating {
				f.Severity, f.Check = Note, terminateHook
				f.Problem = fmt.Sprintf("terminate hook %s is deleted before %s, so the last instances skip it when the stack is deleted", nameOf(hook), nameOf(group))
			}
			findings = append(findings, f)
			break
		}
	}
	return findings
}

// checkHookDefaults finds the launch hooks of dnsd's that cost an instance if they time out.
func checkHookDefaults(t *cfn.Template) []Finding {
	var findings []Finding
	for _, r := range slices.Concat(t.OfType(groupType), t.OfType(hookType)) {
		reported := map[string]bool{}
		for s := range t.Scenarios() {
			if !s.Creates(r) {
				continue
			}
			all := inlineHooks(s, r)
			if r.Type == hookType {
				all = s.Elements(r.Node, "Properties")
			}
			for _, hook := range all {
				name, result := s.Get(hook, "LifecycleHookName").String(), s.Get(hook, "DefaultResult")
				abandons := result == nil || strings.EqualFold(result.Text, "ABANDON")
				if !hooks.Ours(name, nil) || reported[name] || !abandons || s.Get(hook, "LifecycleTransition").String() != launching || s.Refused() {
					continue
				}
				reported[name] = true
				findings = append(findings, Finding{
					Line: hook.Get("LifecycleHookName").LineOr(r.Line), Severity: Error, Check: hookDefault, Resource: r.ID, When: when(s),
					Problem: fmt.Sprintf("launch hook %s defaults to ABANDON, so each instance that launches while dnsd is down is terminated", cfn.ReplaceUnknown(name, unknownShown)),
					Fix:     fixFor(r, "set its DefaultResult to CONTINUE", "set its defaultResult to CONTINUE"),
				})
			}
		}
	}
	return findings
}

// inlineHooks returns the hooks that a group is created with.
func inlineHooks(s *cfn.Scenario, group *cfn.Resource) []*cfn.Node {
	return s.Elements(group.Property("LifecycleHookSpecificationList"))
}

func startsEmpty(s *cfn.Scenario, group *cfn.Resource) bool {
	size := s.Get(group.Property("DesiredCapacity"))
	if size == nil {
		size = s.Get(group.Property("MinSize"))
	}
	n, err := number(size)
	return err == nil && n == 0
}
