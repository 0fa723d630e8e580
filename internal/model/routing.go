package model

import (
	"regexp"
	"slices"
	"strconv"
)

// Policy is how Route 53 chooses among the sets of one name and type.
type Policy string

// The policies. dnsd writes all but the last.
const (
	Plain      Policy = ""
	Weighted   Policy = "weight"
	Latency    Policy = "latency"
	ByAZ       Policy = "az"
	MultiValue Policy = "multivalue"
	// OtherPolicy is any other, and also a set that is only an alias or has only a health check.
	OtherPolicy Policy = "other"
)

// MaxShares is how many routed sets Route 53 allows for one name and type.
const MaxShares = 100

// Everywhere is the location that askers fall back to under ByAZ.
const Everywhere = "global"

// Route says which lookups a set gets.
type Route struct {
	Policy Policy `json:"policy"`
	Weight int64  `json:"weight"`
	// Location is a region, an availability zone's id or Everywhere.
	Location    string `json:"location,omitempty"`
	HealthCheck string `json:"health_check,omitempty"`
}

// String says to people which lookups the route gets.
func (r Route) String() string {
	text := r.Location
	switch r.Policy {
	case Weighted:
		text = "weight " + strconv.FormatInt(r.Weight, 10)
	case MultiValue:
		text = "multivalue"
	case OtherPolicy:
		text = "another policy"
	default:
	}
	if r.HealthCheck != "" {
		text += ", health check " + r.HealthCheck
	}
	return text
}

// Routing is all that Route 53 holds about a set besides its TTL and values. A
// deletion has to repeat it.
type Routing struct {
	Route
	ID string
	// Alias is the name that answers for the set, in the zone AliasZone.
	Alias, AliasZone string
	EvaluatesTarget  bool
}

// Share is the part of a routed name's addresses that one kind of lookup gets.
type Share struct {
	Route
	ID string `json:"id"`
	// Group is whose members a weighted share holds, if that is known.
	Group  string   `json:"group,omitempty"`
	Values []string `json:"values"`
}

func (s Share) equal(other Share) bool {
	return s.Route == other.Route && s.ID == other.ID && slices.Equal(s.Values, other.Values)
}

var azID = regexp.MustCompile(`^[a-z0-9]{1,9}-az[0-9]$`)

// IsAZID reports whether a location is an availability zone. Route 53 does not take a Local Zone as one.
func IsAZID(location string) bool { return azID.MatchString(location) }
