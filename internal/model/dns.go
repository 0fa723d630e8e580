package model

import (
	"cmp"
	"slices"
)

// Zone is a Route 53 hosted zone.
type Zone struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Private bool   `json:"private"`
	// Missing is set on a zone that dnsd was given and cannot find or use. Its
	// id or its name may be unknown. Deleted is set if it is known not to exist.
	Missing bool `json:"-"`
	Deleted bool `json:"-"`
}

// String names the zone for people.
func (z Zone) String() string {
	if z.Private {
		return z.Name + " (" + z.ID + ", private)"
	}
	return z.Name + " (" + z.ID + ", public)"
}

// RecordType is a DNS record type.
type RecordType string

// The record types that dnsd writes or has to respect.
const (
	A     RecordType = "A"
	AAAA  RecordType = "AAAA"
	SRV   RecordType = "SRV"
	PTR   RecordType = "PTR"
	TXT   RecordType = "TXT"
	CNAME RecordType = "CNAME"
	NS    RecordType = "NS"
)

// IsAddress reports whether the type's values are IP addresses.
func (t RecordType) IsAddress() bool { return t == A || t == AAAA }

// RecordSet is all values of one name and type. Here and everywhere in dnsd a
// name is in lower case, has no final dot, and spells a wildcard "*".
type RecordSet struct {
	Name   string     `json:"-"`
	Type   RecordType `json:"type"`
	TTL    int64      `json:"ttl"`
	Values []string   `json:"values"`
	// Routed is set for an alias or a set with a routing policy or health check, and Routing then says which.
	Routed  bool     `json:"routed,omitempty"`
	Routing *Routing `json:"-"`
	// Shares is set where the set stands for all of one owner's routed sets of a
	// name and type. Values then holds the values of all of them.
	Shares []Share `json:"shares,omitempty"`
}

// ID returns the set's identifier, which only a set with a routing policy has.
func (r RecordSet) ID() string {
	if r.Routing == nil {
		return ""
	}
	return r.Routing.ID
}

// Is reports whether Route 53 takes two sets for the same one, whatever they hold.
func (r RecordSet) Is(other RecordSet) bool {
	return r.Type == other.Type && r.Name == other.Name && r.ID() == other.ID()
}

// Equal reports whether two sets answer alike; the order of values is ignored.
func (r RecordSet) Equal(other RecordSet) bool {
	if r.Type != other.Type || r.TTL != other.TTL || r.Routed != other.Routed || len(r.Values) != len(other.Values) {
		return false
	}
	sameRouting := r.Routing == other.Routing || r.Routing != nil && other.Routing != nil && *r.Routing == *other.Routing
	if !sameRouting || !slices.EqualFunc(r.Shares, other.Shares, Share.equal) {
		return false
	}
	return slices.Equal(r.Values, other.Values) ||
		slices.Equal(slices.Sorted(slices.Values(r.Values)), slices.Sorted(slices.Values(other.Values)))
}

// EqualSets reports whether two lists, each in order of type, answer alike.
func EqualSets(a, b []RecordSet) bool { return slices.EqualFunc(a, b, RecordSet.Equal) }

// SortSets puts sets in order of type, and then of name and identifier.
func SortSets(sets []RecordSet) {
	slices.SortStableFunc(sets, func(a, b RecordSet) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID(), b.ID()))
	})
}

// FindSet returns the first set of a type, or the zero set.
func FindSet(sets []RecordSet, t RecordType) RecordSet {
	for _, set := range sets {
		if set.Type == t {
			return set
		}
	}
	return RecordSet{}
}

// Change deletes or creates one record set. There is no upsert: deleting what
// was read and creating its successor in one batch is a compare-and-swap.
type Change struct {
	Delete bool
	Set    RecordSet
}

// Route 53's limits on one ChangeResourceRecordSets request.
const (
	MaxBatchValues     = 1000
	MaxBatchCharacters = 32000
)

// Size is what changes count against Route 53's limits.
type Size struct {
	Changes, Values, Characters int
	// Growth is the number of record sets added to the zone, less those removed.
	Growth int
}

// Plus returns the size with the changes added.
func (s Size) Plus(changes []Change) Size {
	for _, c := range changes {
		s.Changes++
		s.Values += max(1, len(c.Set.Values))
		for _, v := range c.Set.Values {
			s.Characters += len(v)
		}
		if c.Delete {
			s.Growth--
		} else {
			s.Growth++
		}
	}
	return s
}

// Fits reports whether one request can carry that much.
func (s Size) Fits() bool { return s.Values <= MaxBatchValues && s.Characters <= MaxBatchCharacters }
