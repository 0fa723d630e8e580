package faults

import (
	"slices"
	"strings"
	"time"

	"dnsd/internal/awssim"
)

const chosenParking = "203.0.113.99"

var (
	ttls      = []string{"5", "20", "30s", "1m"}
	addresses = []string{"", "private", "public", "private, ipv6", "public ipv6"}
	empties   = []string{"", "auto", "park", "delete", chosenParking}
)

// service is a set of tags and hooks that successive groups carry.
type service struct {
	name, zone string
	tags       map[string]string
	hooks      []awssim.Hook
	// undo corrects the service's typo. While it has one, its tags get no other edit.
	undo func()
}

func (v *service) pool() string { return v.name + "." + v.domain() }

func (v *service) domain() string { return domainOf(v.zone) }

func (s *story) newService(name string) *service {
	v := &service{name: name, zone: privateZone, tags: map[string]string{"team": name}}
	if s.zones[publicZone] != "" && s.chance(0.5) {
		v.zone = publicZone
	}
	if s.zones[twinZone] != "" {
		s.splitHorizon(v)
	}
	if s.chance(0.2) {
		v.tags[meltwaterTag] = s.meltwaterPattern(v)
	}
	for range 3 {
		if key, value := s.anyTag(v); value != "" {
			v.tags[key] = value
		}
	}
	v.tags["dnsd:name"] = s.templates(v)
	timeout := pick(s.dice, 30*time.Second, 2*time.Minute, time.Hour)
	for _, hook := range []awssim.Hook{
		{Name: "dnsd-launch", Transition: awssim.Launching, Timeout: timeout},
		{Name: "dnsd-stop", Transition: awssim.Terminating, Timeout: timeout},
		{Name: "lifecycle-dns", Transition: pick(s.dice, awssim.Launching, awssim.Terminating), Timeout: time.Minute},
		{Name: "backup", Transition: pick(s.dice, awssim.Launching, awssim.Terminating), Timeout: 30 * time.Second},
	} {
		if hook.DefaultResult = pick(s.dice, awssim.Continue, awssim.Abandon); s.chance(0.25) {
			v.hooks = append(v.hooks, hook)
		}
	}
	return v
}

// splitHorizon puts a service into one of two zones of the same name, and mostly
// gives it a second rule for the other.
func (s *story) splitHorizon(v *service) {
	other := twinZone
	if s.chance(0.5) {
		v.zone, other = other, v.zone
	}
	v.tags["dnsd:zone"] = pick(s.dice, visibilityOf(v.zone), s.zones[v.zone])
	if s.chance(0.8) {
		v.tags["dnsd:other:name"] = pick(s.dice, v.pool(), v.pool()+" {id}."+v.pool())
		v.tags["dnsd:other:zone"] = visibilityOf(other)
	}
}

func (s *story) meltwaterPattern(v *service) string {
	return v.name + "-#instanceid." + v.domain() + "@" + s.zones[v.zone]
}

// templates draws a value for dnsd:name, typed more or less tidily.
func (s *story) templates(v *service) string {
	var templates []string
	for _, t := range []struct {
		share    float64
		template string
	}{
		{0.8, v.pool()},
		{0.6, v.name + "-{n}." + v.domain()},
		{0.4, "{id}." + v.pool()},
		{0.15, "ip-{ip}." + v.pool()},
		{0.15, "{az}." + v.pool()},
		{0.2, "{tag:" + roleTag + "}." + v.pool()},
		{0.1, "*." + v.pool()},
		{0.1, "{group}." + v.domain()},
		{0.15, "all." + v.domain()},
	} {
		if s.chance(t.share) {
			templates = append(templates, t.template)
		}
	}
	if slices.ContainsFunc(templates, isNumbered) && s.chance(0.25) {
		// A second numbered template can move the numbers to another slot record.
		templates = append(templates, "n{n}."+v.pool())
	}
	// With no own name, dnsd:srv and dnsd:ptr would be mistakes.
	if !slices.ContainsFunc(templates, isOwn) {
		templates = append(templates, "{id}."+v.pool())
	}
	text := strings.Join(templates, pick(s.dice, " ", ", ", ". "))
	return pick(s.dice, text, text, " "+strings.ToUpper(text))
}

// anyTag draws a valid tag. An empty value stands for its removal.
func (s *story) anyTag(v *service) (key, value string) {
	choices := [][]string{
		append([]string{"dnsd:ttl", ""}, ttls...),
		append([]string{"dnsd:address"}, addresses...),
		append([]string{"dnsd:empty"}, empties...),
		{"dnsd:slots", "", "2", "4", "1-3"},
		{"dnsd:srv", "", "_peer._tcp." + v.pool() + ":2380"},
		{"dnsd:drain", "", "true"},
		{meltwaterTag, "", s.meltwaterPattern(v)},
	}
	if s.zones[twinZone] == "" {
		choices = append(choices, []string{"dnsd:admin:name", "", "admin." + v.name + "." + privateZone})
	}
	if s.zones[reverseZone] != "" {
		choices = append(choices, []string{"dnsd:ptr", "", "yes", "true"})
	}
	choice := pick(s.dice, choices...)
	return choice[0], pick(s.dice, choice[1:]...)
}

func (s *story) setTag(v *service, key, value string) {
	s.say("tag %s: %s=%q", v.name, key, value)
	if v.tags[key] = value; value == "" {
		delete(v.tags, key)
	}
	for _, name := range s.groupsOf(v) {
		if value == "" {
			s.sim.DeleteTag(name, key)
		} else {
			s.sim.SetTag(name, key, value)
		}
	}
}

func (s *story) editTags() {
	v := pick(s.dice, s.services...)
	key, value := s.anyTag(v)
	if s.chance(0.4) {
		key, value = "dnsd:name", pick(s.dice, s.templates(v), s.templates(v), s.templates(v), "")
	}
	if v.undo == nil {
		s.setTag(v, key, value)
	}
}

// mistype makes a mistake in a service's tags, pauses it or gives it to another owner.
func (s *story) mistype() {
	v := pick(s.dice, s.services...)
	names := strings.ToLower(v.tags["dnsd:name"])
	edits := pick(s.dice, [][][2]string{
		{{"dnsd:tll", "30"}},
		{{"dnsd:names", names}, {"dnsd:name", ""}},
		{{"dnsd:name", strings.ReplaceAll(names, ".test", ".tset")}},
		{{"dnsd:name", strings.NewReplacer("{id}", "{typo}", "{n}", "{typo}").Replace(names)}},
		{{"dnsd:ttl", "soon"}},
		{{"dnsd:address", "pubic"}},
		{{"dnsd:zone", "ZNOSUCHZONE"}},
		{{"dnsd:empty", "prak"}},
		{{"dnsd:slots", "many"}},
		{{"dnsd:owner", "others"}},
		{{"dnsd:pause", "true"}},
	}...)
	if v.undo != nil || names == "" {
		return
	}
	var undo [][2]string
	for _, edit := range edits {
		undo = append(undo, [2]string{edit[0], v.tags[edit[0]]})
		s.setTag(v, edit[0], edit[1])
	}
	v.undo = func() {
		for _, edit := range slices.Backward(undo) {
			s.setTag(v, edit[0], edit[1])
		}
		v.undo = nil
	}
	if s.chance(0.6) {
		s.later(s.upTo(time.Minute), v.undo)
	}
}
