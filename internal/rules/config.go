// Package rules turns a group's tags into rules, and a template and a member
// into a name. It is pure: no clock and no I/O.
package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"dnsd/internal/model"
)

// Defaults and limits of the tags.
const (
	DefaultOwner = "default"
	DefaultTTL   = 60
	// MaxSlots keeps a slot record small enough to be swapped in one request.
	MaxSlots = 1000
)

// Options are the settings of the process that change how tags are read.
type Options struct {
	Meltwater bool
}

// Config is what a group's tags ask for.
type Config struct {
	// Tagged is set when the group has any tag that is meant for dnsd.
	Tagged bool
	Owner  string
	Drain  bool
	Paused bool
	// Rules holds the usable rules, in order of label.
	Rules []Rule
	// Held is set when a mistake may be hiding a name: records that no rule
	// accounts for then stay, less the addresses of members that left.
	Held     bool
	Problems []model.Problem
}

// Rule is one set of templates with its settings.
type Rule struct {
	// Source is the tag that holds the templates, as it was typed.
	Source    model.Tag
	Templates []Template
	// LostTemplate and LostService are set when an item of the name tag or the
	// SRV tag is unusable. A stray space may then have cut the others short.
	LostTemplate, LostService bool

	TTL int64
	// KeepTTL is set when the TTL is unusable or its key may be mistyped, so the published one stands.
	KeepTTL   bool
	Address   Address
	Zone      ZoneChoice
	Empty     Empty
	Slots     Slots
	Services  []Service
	PTR       bool
	Routing   Routing
	Ready     Ready
	Meltwater bool
}

// Slots are the numbers from First up to, but without, End. The zero value
// stands for as many as the desired capacity.
type Slots struct {
	First, End int
	// Ranged is set for a range, which is one group's. A count is for all groups that share the slots.
	Ranged bool
}

// Has reports whether a number is one of the slots.
func (s Slots) Has(slot int) bool { return s.First <= slot && slot < s.End }

// Address says which of a member's addresses a rule publishes. With nothing
// set, that is the private one in a private zone and the public one in a public zone.
type Address struct {
	Private, Public, IPv6 bool
}

// In fills in the default for a zone.
func (a Address) In(zone model.Zone) Address {
	if a == (Address{}) {
		return Address{Private: zone.Private, Public: !zone.Private}
	}
	return a
}

// Empty says what becomes of a name without an address. With nothing set it is
// parked while a member is expected.
type Empty struct {
	Park, Delete bool
	At           netip.Addr // where to park, if not at the default address
}

// Service is an SRV name and the port that it announces.
type Service struct {
	Name Template
	Port uint16
}

const tagPrefix = "dnsd:"

var (
	ruleSettings  = []string{"name", "ttl", "address", "zone", "empty", "slots", "srv", "ptr", "weight", "routing", "health-check", "ready"}
	groupSettings = []string{"drain", "pause", "owner"}
)

// settings are the tags of one rule, by the last part of their key.
type settings map[string]model.Tag

type parser struct {
	Config
	group  string
	labels map[string]settings
	// keysInDoubt are the folded keys of the tags that belong to no rule.
	keysInDoubt []string
}

// Parse reads a group's tags. It never fails: what cannot be used is a problem.
func Parse(group string, tags []model.Tag, opts Options) Config {
	labels := map[string]settings{}
	p := parser{Config: Config{Owner: DefaultOwner}, group: group, labels: labels}
	tags = slices.SortedFunc(slices.Values(tags), func(a, b model.Tag) int { return cmp.Compare(a.Key, b.Key) })
	for _, tag := range tags {
		key := foldKey(tag)
		if rest, ok := strings.CutPrefix(key, tagPrefix); ok {
			p.Tagged = true
			p.file(rest, tag)
		} else if opts.Meltwater && key == meltwaterTag {
			p.Tagged = true
			p.meltwaterRule(tag)
		} else if meant := intendedKey(key, opts); meant != "" && !slices.ContainsFunc(tags, func(t model.Tag) bool { return foldKey(t) == meant }) {
			p.Tagged = p.Tagged || strings.HasPrefix(key, "dnsd")
			p.holdKey(tag, fault{"it looks like a mistyped " + meant + ", and is ignored", "Correct or remove it"})
		}
	}
	p.groupTags(labels[""])
	sorted := slices.Sorted(maps.Keys(labels))
	for _, label := range sorted {
		if _, named := labels[label]["name"]; !named {
			p.reportNameless(label, labels[label])
		}
	}
	keyInDoubt := p.Held
	for _, label := range sorted {
		if _, named := labels[label]["name"]; named {
			p.rule(label, keyInDoubt)
		}
	}
	return p.Config
}

func foldKey(tag model.Tag) string { return strings.Join(strings.Fields(fold(tag.Key)), "") }

// file puts a tag among the settings of its label.
func (p *parser) file(key string, tag model.Tag) {
	labels := p.labels
	label, setting, labelled := strings.Cut(key, ":")
	if !labelled {
		label, setting = "", key
	}
	switch {
	case slices.Contains(groupSettings, setting) && label != "":
		p.hold(tag, fault{"this setting belongs to the group, not to a rule", "Rename the tag to " + tagPrefix + setting})
		return
	case !slices.Contains(ruleSettings, setting) && !slices.Contains(groupSettings, setting):
		p.holdKey(tag, fault{"dnsd knows no such tag and ignores it",
			"Correct or remove it; the settings are " + strings.Join(slices.Concat(ruleSettings, groupSettings), ", ")})
		p.Problems[len(p.Problems)-1].Ignored = true
		return
	}
	if labels[label] == nil {
		labels[label] = settings{}
	}
	if twin, ok := labels[label][setting]; ok && fold(twin.Value) != fold(tag.Value) {
		p.holdKey(twin, fault{fmt.Sprintf("it is ignored, as the tag %q is the same setting", tag.Key), "Remove one of the two"})
	}
	// Tags arrive sorted, so the lower-case spelling is the one that stays.
	labels[label][setting] = tag
}

func (p *parser) groupTags(s settings) {
	p.Owner = NormalizeOwner(s["owner"].Value)
	read(s["drain"], parseBool, &p.Drain, p.report)
	read(s["pause"], parseBool, &p.Paused, p.report)
}

func (p *parser) rule(label string, keyInDoubt bool) {
	s := p.labels[label]
	source := s["name"]
	r := Rule{Source: source, TTL: DefaultTTL}
	r.Templates, r.LostTemplate = each(p, source, ParseTemplate)
	if len(splitList(source.Value)) == 0 {
		p.hold(source, fault{"it holds no name", "Give a name such as web.example.com, or remove the tag to remove the records"})
	}
	r.KeepTTL = !read(s["ttl"], parseTTL, &r.TTL, p.report) || keyInDoubt && s["ttl"].Key == ""
	// Of the choices for an empty name, only parking cannot take it away.
	if !read(s["empty"], parseEmpty, &r.Empty, p.report) {
		r.Empty.Park = true
	}
	read(s["slots"], parseSlots, &r.Slots, p.hold)
	read(s["ptr"], parseBool, &r.PTR, p.hold)
	r.Services, r.LostService = each(p, s["srv"], parseService)
	if _, ok := r.Target(); !ok && len(r.Templates) > 0 {
		noTarget := fault{"there is no name for it to point at", "Add a template with {id}, {ip} or {n} to " + source.Key}
		if len(r.Services) > 0 {
			p.hold(s["srv"], noTarget)
		}
		if r.PTR {
			p.hold(s["ptr"], noTarget)
		}
		r.Services, r.PTR = nil, false
	}
	r.Routing, r.Ready = p.routing(label, s, keyInDoubt), p.ready(s["ready"])
	if len(r.Templates) > 0 && !r.LostTemplate && !slices.ContainsFunc(r.Templates, func(t Template) bool { return !t.Own() }) {
		p.reportUnshared(s)
	}
	addressOK := read(s["address"], parseAddress, &r.Address, p.hold)
	zoneOK := read(s["zone"], parseZoneChoice, &r.Zone, p.hold)
	if addressOK && zoneOK && len(r.Templates) > 0 {
		p.Rules = append(p.Rules, r)
	}
}

// Unshared is the detail of a problem with a setting for shared names.
const Unshared = "it acts on shared names, and the rule has none"

// reportUnshared reports the settings that do nothing in a rule that has only own names.
func (p *parser) reportUnshared(s settings) {
	for _, setting := range []string{"weight", "routing", "ready"} {
		if fold(s[setting].Value) != "" {
			p.report(s[setting], fault{Unshared, "Add a template without {id}, {ip} and {n} to " + s["name"].Key + ", or remove this tag"})
		}
	}
}

func (p *parser) reportNameless(label string, s settings) {
	nameKey := tagPrefix + "name"
	if label != "" {
		nameKey = tagPrefix + label + ":name"
	}
	for _, tag := range s {
		p.keysInDoubt = append(p.keysInDoubt, foldKey(tag))
	}
	for _, setting := range ruleSettings {
		if tag, ok := s[setting]; ok {
			p.hold(tag, fault{"it has no effect without " + nameKey, "Add " + nameKey + " or remove this tag"})
			return
		}
	}
}

// Target returns the index of the template that SRV and PTR records point at:
// the first that gives each member a name of its own.
func (r *Rule) Target() (int, bool) {
	i := slices.IndexFunc(r.Templates, func(t Template) bool { return t.Own() && !t.wildcard })
	return i, i >= 0
}

// read parses a tag into dst. An absent or blank tag leaves the default.
func read[T any](tag model.Tag, parse func(string) (T, error), dst *T, failed func(model.Tag, error)) bool {
	text := fold(tag.Value)
	if text == "" {
		return true
	}
	value, err := parse(text)
	if err != nil {
		failed(tag, err)
		return false
	}
	*dst = value
	return true
}

// each parses the items of a list, and returns those that can be used.
func each[T any](p *parser, tag model.Tag, parse func(string) (T, error)) (values []T, lost bool) {
	for _, item := range splitList(tag.Value) {
		if value, err := parse(item); err != nil {
			p.hold(tag, err)
			lost = true
		} else {
			values = append(values, value)
		}
	}
	return values, lost
}

func (p *parser) holdKey(tag model.Tag, err error) {
	p.keysInDoubt = append(p.keysInDoubt, foldKey(tag))
	p.hold(tag, err)
}

func (p *parser) hold(tag model.Tag, err error) {
	p.Held = true
	p.report(tag, err)
}

func (p *parser) report(tag model.Tag, err error) {
	p.Problems = append(p.Problems, TagProblem(p.group, tag, err))
}

// fault is an error that knows its remedy.
type fault struct{ detail, remedy string }

func (f fault) Error() string { return f.detail }

// TagProblem reports an error of this package against the tag that caused it.
func TagProblem(group string, tag model.Tag, err error) model.Problem {
	f := fault{remedy: "Correct the tag"}
	errors.As(err, &f)
	return model.Problem{Kind: model.ProblemTag, Group: group, Tag: tag.Key, Value: tag.Value, Detail: err.Error(), Remedy: f.remedy}
}
