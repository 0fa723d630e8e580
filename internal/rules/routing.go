package rules

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dnsd/internal/model"
)

// DefaultWeight is that of a group without a weight in a weighted name.
const DefaultWeight = 100

// Routing is how a rule's shared names are to be routed.
type Routing struct {
	model.Route
	// KeepPolicy and KeepCheck are set when a tag is unusable or its key may be
	// mistyped, so what is published stands.
	KeepPolicy, KeepCheck bool
	// Mistyped is set when some routing was plainly meant, and it is not known which.
	Mistyped bool
}

// Ready says when a member may be in a rule's shared names. With nothing set, that is once it is in service.
type Ready struct {
	Tag    string
	Checks bool
	// Source is the tag that says so.
	Source model.Tag
}

// routing reads a rule's routing tags.
func (p *parser) routing(label string, s settings, keyInDoubt bool) (r Routing) {
	weighted := fold(s["weight"].Value) != ""
	weightOK, policyOK := read(s["weight"], parseWeight, &r.Weight, p.report), read(s["routing"], parsePolicy, &r.Policy, p.report)
	switch {
	case weighted && r.Policy != model.Plain && r.Policy != model.Weighted:
		p.report(s["weight"], fault{"a name cannot have both a weight and the policy " + string(r.Policy) + ", so the published routing stays",
			"Remove this tag or " + s["routing"].Key})
		policyOK = false
	case weighted:
		r.Policy = model.Weighted
	case r.Policy == model.Weighted:
		r.Weight = DefaultWeight
	}
	untagged := !weighted && fold(s["routing"].Value) == ""
	r.Mistyped = !weightOK || !policyOK || untagged && p.routingKeyInDoubt(label)
	r.KeepPolicy = r.Mistyped || untagged && keyInDoubt
	check := s["health-check"]
	r.KeepCheck = !read(check, parseHealthCheck, &r.HealthCheck, p.report) || keyInDoubt && check.Key == ""
	if r.HealthCheck != "" && r.Policy != model.Weighted && r.Policy != model.Latency && !r.KeepPolicy {
		p.report(check, fault{"it has no effect without a weight or latency routing", "Add the rule's weight tag, set its routing tag to latency, or remove this tag"})
		r.HealthCheck = ""
	}
	return r
}

// routingKeyInDoubt reports whether a key that cannot be used looks like that of
// a rule's weight or policy. One with another label does if that label has no name, not even a mistyped one.
func (p *parser) routingKeyInDoubt(label string) bool {
	looksLike := func(key string, settings ...string) (label string, ok bool) {
		cut := strings.LastIndexByte(key, ':')
		_, label, _ = strings.Cut(key[:max(cut, 0)], ":")
		return label, slices.ContainsFunc(settings, func(meant string) bool { return strings.HasSuffix(key, meant) || oneEditApart(key[cut+1:], meant) })
	}
	return slices.ContainsFunc(p.keysInDoubt, func(key string) bool {
		its, routes := looksLike(key, "weight", "routing")
		named := p.labels[its]["name"].Key != "" || slices.ContainsFunc(p.keysInDoubt, func(other string) bool {
			otherLabel, names := looksLike(other, "name")
			return names && otherLabel == its
		})
		return routes && (its == label || !named)
	})
}

func parseWeight(s string) (int64, error) {
	weight, err := strconv.ParseUint(s, 10, 8)
	if err != nil {
		return 0, fault{"it is not a weight, so the published routing stays", "Write a whole number from 0 to 255; a group without the tag counts as 100"}
	}
	return int64(weight), nil
}

func parsePolicy(s string) (model.Policy, error) {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(s) {
	case "latency":
		return model.Latency, nil
	case "az", "azaffinity":
		return model.ByAZ, nil
	case "multivalue", "multivalueanswer":
		return model.MultiValue, nil
	case "weight", "weighted":
		return model.Weighted, nil
	case "simple", "plain":
		return model.Plain, nil
	}
	return model.Plain, fault{"it is no routing policy that dnsd knows, so the published routing stays", "Write latency, az or multivalue, or use the rule's weight tag"}
}

var healthCheckID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func parseHealthCheck(s string) (string, error) {
	// The console also shows the id as the end of an ARN.
	if id := s[strings.LastIndexByte(s, '/')+1:]; healthCheckID.MatchString(id) {
		return id, nil
	}
	return "", fault{"it is not the id of a Route 53 health check, so the published one stays", "Write the id, such as abcdef11-2222-3333-4444-555555fedcba"}
}

// ready reads a rule's readiness tag, in which the instance tag's key keeps its letter case.
func (p *parser) ready(tag model.Tag) (r Ready) {
	kind, key, _ := strings.Cut(strings.Trim(trim(tag.Value), "{}"), ":")
	switch kind, key = fold(kind), trim(key); {
	case kind == "" && key == "":
	case kind == "tag" && key != "":
		r = Ready{Tag: key, Source: tag}
	case (kind == "checks" || kind == "check") && key == "":
		r = Ready{Checks: true, Source: tag}
	default:
		p.report(tag, fault{"it is no kind of readiness, so members are published once they are in service", "Write tag:Key or checks"})
	}
	return r
}

// IsTrue reports whether an instance tag's value says yes.
func IsTrue(value string) bool {
	yes, _ := parseBool(fold(value))
	return yes
}

// NearMiss reports whether one slip of the hand turns one key into another.
func NearMiss(key, other string) bool { return oneEditApart(fold(key), fold(other)) }

// Readiness returns whether any rule asks for an instance tag, and whether any asks for status checks.
func (c *Config) Readiness() (byTag, byChecks bool) {
	for i := range c.Rules {
		byTag, byChecks = byTag || c.Rules[i].Ready.Tag != "", byChecks || c.Rules[i].Ready.Checks
	}
	return byTag, byChecks
}
