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

// A Note is worth knowing; an Error breaks a deployment.
const (
	Note  Severity = "note"
	Error Severity = "error"
)

// Finding is one fault. Its texts can quote the template, so they need escaping
// before they reach a terminal.
type Finding struct {
	Line     int      `json:"line"`
	Severity Severity `json:"severity"`
	// Check names the kind of fault, such as "rule-order".
	Check string `json:"check"`
	// Resource is the logical id of the resource to change.
	Resource string `json:"resource"`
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
		checkLaunchHooks(t),
		checkMinInService(t),
		checkPolicyShape(t),
		checkTargetGroups(t),
		checkTags(t),
	)
	if err := t.Err(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
	return findings, nil
}

// when spells the parameter values that set a scenario apart from the defaults.
func when(s *cfn.Scenario) string { return strings.Join(s.Settings(), " and ") }
