// Package templatelint finds the faults in a CloudFormation template that lose
// an Auto Scaling group's events or fail its updates, and that cfn-lint passes.
// What it cannot evaluate is no finding.
package templatelint

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"dnsd/internal/templatelint/cfn"
)

const groupType = "AWS::AutoScaling::AutoScalingGroup"

// Severity says whether a finding fails the run.
type Severity string

// An Error is something that will happen. A Note matters only after a later change, or when the stack is deleted.
const (
	Note  Severity = "note"
	Error Severity = "error"
)

// The names of the checks.
const (
	ruleOrder         = "rule-order"
	subscriptionOrder = "subscription-order"
	permissionOrder   = "permission-order"
	launchHook        = "launch-hook"
	terminateHook     = "terminate-hook"
	hookDefault       = "hook-default"
	minInService      = "min-in-service"
	cdkUpdatePolicy   = "cdk-update-policy"
	targetGroup       = "target-group"
	tag               = "tag"
	tagBraces         = "tag-braces"
	routing           = "routing"
	metadata          = "metadata"
)

// Checks lists the names of all checks.
var Checks = []string{
	ruleOrder, subscriptionOrder, permissionOrder, launchHook, terminateHook, hookDefault, minInService, cdkUpdatePolicy, targetGroup, tag, tagBraces, routing, metadata,
}

// Finding is one fault. Its texts can quote the template, so they need escaping
// before they reach a terminal.
type Finding struct {
	Line     int      `json:"line"`
	Severity Severity `json:"severity"`
	// Check names the kind of fault, such as "rule-order".
	Check string `json:"check"`
	// Resource is the logical id of the resource to change.
	Resource string `json:"resource"`
	// Construct is its path, in a template that CDK made.
	Construct string `json:"construct,omitempty"`
	// Problem says what will happen.
	Problem string `json:"problem"`
	// When lists the parameter values it takes, if the defaults are not enough.
	When string `json:"when,omitempty"`
	Fix  string `json:"fix"`
}

// Lint reads one template and returns its findings, by line.
func Lint(r io.Reader) ([]Finding, error) {
	t, err := cfn.Read(r)
	if err != nil {
		return nil, err
	}
	findings := slices.Concat(
		checkEventOrder(t),
		checkTopicOrder(t),
		checkSeparateHooks(t),
		checkHookDefaults(t),
		checkMinInService(t),
		checkPolicyShape(t),
		checkTargetGroups(t),
		checkTags(t),
		checkBraces(t),
		checkRouting(t),
	)
	if err := t.Err(); err != nil {
		return nil, err
	}
	findings = slices.DeleteFunc(findings, func(f Finding) bool { return accepts(t, f) })
	for i, f := range findings {
		findings[i].Construct = constructOf(t.Resource(f.Resource))
	}
	findings = append(findings, checkIgnored(t)...)
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
	return findings, nil
}

// when spells the parameter values that set a scenario apart from the defaults.
func when(s *cfn.Scenario) string { return strings.Join(s.Settings(), " and ") }
