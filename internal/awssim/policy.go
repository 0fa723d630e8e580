package awssim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Asker is where a lookup comes from. Either field may be empty.
type Asker struct {
	Region string
	Zone   string // an availability zone's name
}

// AZID returns the id of an availability zone: use1-az2 for us-east-1b.
func AZID(zone string) string {
	parts := strings.Split(zone, "-")
	if len(parts) != 3 {
		return ""
	}
	last := len(parts[2]) - 1
	return fmt.Sprintf("%s%c%s-az%d", parts[0], parts[1][0], parts[2][:last], parts[2][last]-'a'+1)
}

var (
	azLocation     = regexp.MustCompile(`^[a-z0-9]+-az\d$`)
	regionLocation = regexp.MustCompile(`^[a-z]{2}(-[a-z]+)+-\d$`)
)

func locationType(id string) string {
	switch {
	case id == "global":
		return "Global"
	case azLocation.MatchString(id):
		return "AvailabilityZone"
	case regionLocation.MatchString(id):
		return "Region"
	}
	return ""
}

// SetHealthCheck creates a health check, or has it pass or fail.
func (s *Sim) SetHealthCheck(id string, passes bool) {
	s.lock()
	defer s.unlock()
	s.healthChecks[id] = passes
}

// Resolve returns the sorted values that one lookup of a name gets.
func (s *Sim) Resolve(zoneID, name, recordType string, asker Asker) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	z := s.zone(zoneID)
	sets, _ := s.match(z, canonical(name))
	return sorted(s.choose(z, ofType(sets, recordType), asker).Values)
}

// choose returns what answers one lookup among the sets of a name and type,
// following an alias one step within the zone.
func (s *Sim) choose(z *zone, sets []RecordSet, asker Asker) (set RecordSet) {
	if len(sets) == 0 {
		return set
	}
	healthy := slices.DeleteFunc(slices.Clone(sets), func(r RecordSet) bool { return r.HealthCheck != "" && !s.healthChecks[r.HealthCheck] })
	if len(healthy) > 0 {
		sets = healthy
	}
	shuffle(s, sets)
	switch set = sets[0]; set.policy() {
	case "weighted":
		set = s.byWeight(sets)
	case "latency":
		// All other regions are equally far.
		set = sets[max(0, slices.IndexFunc(sets, func(r RecordSet) bool { return r.Region == asker.Region }))]
	case "AZ-affinity":
		set = nearest(sets, AZID(asker.Zone), cmp.Or(asker.Region, strings.TrimRight(asker.Zone, "abcdef")), "global")
	case "multivalue":
		const mostAnswers = 8
		for _, other := range sets[1:min(len(sets), mostAnswers)] {
			set.Values = append(set.Values, other.Values...)
		}
	}
	if target := ofType(z.get(s.sortKey(set.Alias)), set.Type); target != nil {
		set = target[0]
	}
	shuffle(s, set.Values)
	return set
}

func (s *Sim) byWeight(sets []RecordSet) RecordSet {
	total := 0
	for _, set := range sets {
		total += set.Weight
	}
	if total == 0 {
		return sets[0]
	}
	i := 0
	for lot := s.replies.IntN(total); lot >= sets[i].Weight; i++ {
		lot -= sets[i].Weight
	}
	return sets[i]
}

func nearest(sets []RecordSet, locations ...string) RecordSet {
	for _, location := range locations {
		if i := slices.IndexFunc(sets, func(r RecordSet) bool { return r.Location == location }); i >= 0 {
			return sets[i]
		}
	}
	return RecordSet{}
}
