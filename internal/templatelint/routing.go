package templatelint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/templatelint/cfn"
)

// checkRouting finds groups that share a name and disagree on its policy.
func checkRouting(t *cfn.Template) []Finding {
	groups := t.OfType(groupType)
	routed := false
	for _, group := range groups {
		group.Property("Tags").Walk(func(n *cfn.Node) { routed = routed || hasSetting(n.Text, ":routing") })
	}
	if !routed {
		return nil
	}
	type sharedName struct {
		owner, template string
		zone            rules.ZoneChoice
	}
	type wish struct {
		group  *cfn.Resource
		policy model.Policy
		line   int
	}
	var findings []Finding
	reported := map[*cfn.Resource]bool{}
	for s := range t.Scenarios() {
		first := map[sharedName]wish{}
		for _, group := range groups {
			if !s.Creates(group) {
				continue
			}
			tags, lines, ok := comparableTags(s, group)
			config := rules.Parse(group.ID, tags, rules.Options{})
			for _, rule := range config.Rules {
				// Under weights, a group without the tag has one too.
				policy := cmp.Or(rule.Routing.Policy, model.Weighted)
				this := wish{group, policy, lines[strings.TrimSuffix(rule.Source.Key, "name")+"routing"]}
				for _, template := range rule.Templates {
					name := sharedName{config.Owner, template.Bind(group.ID, "region").String(), rule.Zone}
					switch other, known := first[name]; {
					case !ok || template.Own() || rule.Routing.KeepPolicy:
					case !known:
						first[name] = this
					case other.policy != policy && !reported[group] && !s.Refused():
						reported[group] = true
						findings = append(findings, Finding{
							Line: cmp.Or(this.line, other.line, group.Line), Severity: Error, Check: routing, Resource: group.ID, When: when(s),
							Problem: fmt.Sprintf("%s and %s share a name and disagree on its routing, so dnsd will report that and leave one of them out", nameOf(other.group), nameOf(group)),
							Fix:     "give both the same dnsd:routing, or only weights",
						})
					}
				}
			}
		}
	}
	return findings
}

// comparableTags returns a group's tags with a stand-in of its own for each
// unknown, so that equal values stay equal. It fails if the policy is unknown.
func comparableTags(s *cfn.Scenario, group *cfn.Resource) (tags []model.Tag, lines map[string]int, ok bool) {
	lines, ok = map[string]int{}, true
	for _, entry := range s.Elements(group.Property("Tags")) {
		key, value := s.Get(entry, "Key").String(), s.Get(entry, "Value").String()
		switch {
		case cfn.Known(value):
		case slices.ContainsFunc([]string{":name", ":zone", ":owner"}, func(setting string) bool { return hasSetting(key, setting) }):
			value = cfn.DigestUnknown(value)
		default:
			ok, value = ok && !hasSetting(key, ":routing"), ""
		}
		tags, lines[key] = append(tags, model.Tag{Key: key, Value: value}), entry.Line
	}
	return tags, lines, ok
}
