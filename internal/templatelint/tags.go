package templatelint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/templatelint/cfn"
)

const (
	// unknownName stands in for the part of a name that only a deployment would
	// tell. It gives the name all that a rule can demand: a domain and an {id}.
	unknownName = "{id}.unknown"
	// unknownShown is how such a part appears in a finding.
	unknownShown = "${...}"
)

var unknownPlaceholder = regexp.MustCompile(`\{[^}]*` + regexp.QuoteMeta(unknownName))

// checkTags finds the dnsd: tags that the daemon would report as problems.
func checkTags(t *cfn.Template) []Finding {
	var findings []Finding
	for _, group := range t.OfType(groupType) {
		reported := map[[2]string]bool{}
		for s := range t.Scenarios() {
			if !s.Creates(group) {
				continue
			}
			tags, lines := readTags(s, group)
			for _, p := range rules.Parse(group.ID, tags, rules.Options{}).Problems {
				key := [2]string{p.Tag, p.Detail}
				if reported[key] {
					continue
				}
				reported[key] = true
				findings = append(findings, Finding{
					Line: lines[p.Tag], Severity: Error, Check: "tag", Resource: group.ID, When: when(s),
					Problem: fmt.Sprintf("dnsd will report the tag %s of %s: %s", p.Tag, group.ID, strings.ReplaceAll(p.Detail, unknownName, unknownShown)),
					Fix:     strings.ToLower(p.Remedy[:1]) + p.Remedy[1:],
				})
			}
		}
	}
	return findings
}

// readTags returns a group's dnsd: tags and the line of each key, with harmless
// stand-ins for what is unknown. It returns none if a key could be any of them.
func readTags(s *cfn.Scenario, group *cfn.Resource) (tags []model.Tag, lines map[string]int) {
	lines = map[string]int{}
	unknownRouting := false
	for _, entry := range s.Elements(group.Property("Tags")) {
		key := s.Get(entry, "Key").String()
		forDnsd := rules.Parse("", []model.Tag{{Key: cfn.ReplaceUnknown(key, "dnsd:")}}, rules.Options{}).Tagged
		if !forDnsd {
			continue
		}
		if !cfn.Known(key) {
			return nil, nil
		}
		value := s.Get(entry, "Value").String()
		if !cfn.Known(value) {
			value = standIn(key, value)
			unknownRouting = unknownRouting || hasSetting(key, "weight") || hasSetting(key, "routing")
		}
		tags = append(tags, model.Tag{Key: key, Value: value})
		lines[key] = entry.Line
	}
	if unknownRouting {
		// Whether a health check has any effect depends on it.
		tags = slices.DeleteFunc(tags, func(tag model.Tag) bool { return hasSetting(tag.Key, "health-check") })
	}
	return tags, lines
}

func hasSetting(key, setting string) bool {
	return strings.HasSuffix(strings.ToLower(strings.TrimSpace(key)), setting)
}

func standIn(key, value string) string {
	if !hasSetting(key, "name") {
		return "" // the default
	}
	if value = cfn.ReplaceUnknown(value, unknownName); unknownPlaceholder.MatchString(value) {
		return unknownName
	}
	return value
}
