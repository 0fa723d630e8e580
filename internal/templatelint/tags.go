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
				if p.Detail == rules.Unshared && slices.ContainsFunc(tags, func(t model.Tag) bool { return strings.Contains(t.Value, unknownName) }) {
					continue // only the stand-in makes it an own name
				}
				key := [2]string{p.Tag, p.Detail}
				if reported[key] || s.Refused() {
					continue
				}
				reported[key] = true
				findings = append(findings, Finding{
					Line: lines[p.Tag], Severity: Error, Check: tag, Resource: group.ID, When: when(s),
					Problem: fmt.Sprintf("dnsd will report the tag %s of %s: %s", p.Tag, nameOf(group), strings.ReplaceAll(p.Detail, unknownName, unknownShown)),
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
		tags = slices.DeleteFunc(tags, func(t model.Tag) bool { return hasSetting(t.Key, "health-check") })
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

// strictServices are those whose tag values may hold only letters, digits, spaces and _.:/=+-@.
var strictServices = []string{"IAM", "ElasticLoadBalancing", "ElasticLoadBalancingV2", "ECS", "Lambda", "Logs", "RDS", "S3", "SSM", "Serverless"}

// checkBraces finds dnsd: tags with placeholders on resources that refuse them.
func checkBraces(t *cfn.Template) []Finding {
	var findings []Finding
	for id := range t.Root.Get("Resources").Fields() {
		r := t.Resource(id)
		if parts := strings.Split(r.Type, "::"); len(parts) != 3 || parts[0] != "AWS" || !slices.Contains(strictServices, parts[1]) || r.Property("Tags") == nil {
			continue
		}
		for s := range t.Scenarios() {
			key, line := bracedTag(s, r)
			if key == "" || !s.Creates(r) || s.Refused() {
				continue
			}
			findings = append(findings, Finding{
				Line: line, Severity: Error, Check: tagBraces, Resource: id, When: when(s),
				Problem: fmt.Sprintf("the tag %s of %s has braces, which %s refuses, so the deployment fails", key, nameOf(r), r.Type),
				Fix: fixFor(r, "put dnsd's tags only on the Auto Scaling group",
					"pass {includeResourceTypes: ['"+groupType+"']} to Tags.of(group).add"),
			})
			break
		}
	}
	return findings
}

// bracedTag returns a resource's first dnsd: tag that has a brace. Tags are a list, or for some types a map.
func bracedTag(s *cfn.Scenario, r *cfn.Resource) (key string, line int) {
	braced := func(key string, value *cfn.Node) bool {
		return strings.HasPrefix(strings.ToLower(key), "dnsd:") && strings.ContainsAny(cfn.ReplaceUnknown(s.Get(value).String(), ""), "{}")
	}
	for _, entry := range s.Elements(r.Property("Tags")) {
		if key := s.Get(entry, "Key").String(); braced(key, entry.Get("Value")) {
			return cfn.ReplaceUnknown(key, unknownShown), entry.Line
		}
		for key, value := range entry.Fields() {
			if braced(key, value) {
				return key, value.Line
			}
		}
	}
	return "", 0
}
