package templatelint

import (
	"fmt"
	"slices"
	"strings"

	"dnsd/internal/templatelint/cfn"
)

// ignored returns the names of the checks whose findings a template or a resource accepts.
func ignored(owner *cfn.Node) []*cfn.Node {
	return owner.Get("Metadata", "dnsd-lint", "config", "ignore_checks").Elements()
}

func accepts(t *cfn.Template, f Finding) bool {
	return slices.ContainsFunc(slices.Concat(ignored(t.Root), ignored(t.Resource(f.Resource).Node)), func(name *cfn.Node) bool {
		return strings.EqualFold(strings.TrimSpace(name.Text), f.Check)
	})
}

// checkIgnored notes the Metadata that is meant to accept a finding and cannot.
func checkIgnored(t *cfn.Template) (findings []Finding) {
	check := func(id string, owner *cfn.Node) {
		note := func(line int, problem, fix string) {
			findings = append(findings, Finding{Line: line, Severity: Note, Check: metadata, Resource: id, Problem: problem, Fix: fix})
		}
		if settings := owner.Get("Metadata", "dnsd-lint"); settings != nil && settings.Get("config", "ignore_checks") == nil {
			note(settings.Line, "dnsd-lint in Metadata has no effect", `write "dnsd-lint: {config: {ignore_checks: [CHECK]}}"`)
		}
		for _, name := range ignored(owner) {
			if !slices.Contains(Checks, strings.ToLower(strings.TrimSpace(name.Text))) {
				note(name.Line, fmt.Sprintf("there is no check %q to ignore", name.Text), "write one of "+strings.Join(Checks, ", "))
			}
		}
	}
	check("", t.Root)
	for id, r := range t.Root.Get("Resources").Fields() {
		check(id, r)
	}
	return findings
}
