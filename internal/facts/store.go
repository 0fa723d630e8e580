// Package facts holds what AWS has said, each fact with the time at which its
// request began. It alone decides whether a fact is fresh enough to act on
// (evidence.go) and whether something is gone (absence.go).
//
// It has no clock and does no I/O. The methods whose names begin with Put take
// replies in. Those that return something and take no reply change nothing.
package facts

import (
	"time"

	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

// Store is one process's facts. It is not safe for concurrent use, and its
// exported fields and those of its parts are only to be read.
type Store struct {
	// Owner lacks its account until PutZones.
	Owner stored.Owner
	// Zones are in the order in which they were given.
	Zones []*Zone
	// MissingZones are the others that were given, as far as their names are known.
	MissingZones []model.Zone
	// Listed is when the last complete listing of the groups began.
	Listed time.Time
	// Thawed is when the process last woke from a freeze, if it is one that is frozen.
	Thawed time.Time

	tagOptions rules.Options
	zoneByID   map[string]*Zone
	groups     []*Group // by name
	instances  map[string]*instance
	strays     int // instances that are in no group
	marks      spotMarks
	doubts     map[stored.Key]*doubts

	unsettled map[*Group]struct{}
	changes   Changes
}

// Changes is what decisions have to be made again for.
type Changes struct {
	Groups map[string]struct{}
	Names  map[stored.Key]struct{}
	// Domains are the names at and beneath which everything may have changed.
	Domains []stored.Key
}

// New returns a Store that knows nothing.
func New(owner stored.Owner, tagOptions rules.Options) *Store {
	s := &Store{
		Owner: owner, tagOptions: tagOptions, zoneByID: map[string]*Zone{}, instances: map[string]*instance{},
		doubts: map[stored.Key]*doubts{}, unsettled: map[*Group]struct{}{}, marks: spotMarks{lapsed: map[string]lapse{}},
	}
	s.TakeChanges()
	return s
}

// TakeChanges returns what has changed since it was last called.
func (s *Store) TakeChanges() Changes {
	taken := s.changes
	if taken.Names != nil && len(taken.Groups)+len(taken.Names)+len(taken.Domains) == 0 {
		return Changes{}
	}
	s.changes = Changes{Groups: map[string]struct{}{}, Names: map[stored.Key]struct{}{}}
	return taken
}

// PutZones takes in the account and all the zones.
// What is known of a zone stays for as long as it does.
func (s *Store) PutZones(account string, zones []model.Zone) {
	s.Owner.Account = account
	known := s.zoneByID
	clear(s.doubts)
	s.Zones, s.zoneByID, s.MissingZones = nil, map[string]*Zone{}, nil
	for _, found := range zones {
		switch {
		case found.Missing:
			s.MissingZones = append(s.MissingZones, found)
		case s.zoneByID[found.ID] == nil:
			if s.zoneByID[found.ID] = known[found.ID]; known[found.ID] == nil {
				s.zoneByID[found.ID] = s.newZone(found)
			}
			s.Zones = append(s.Zones, s.zoneByID[found.ID])
		}
	}
}

func (s *Store) newZone(found model.Zone) *Zone {
	z := &Zone{
		Zone: found, Owner: s.Owner.Hash(found.ID), names: map[string]*Name{}, groups: map[string]*Group{},
		marked: map[string]map[string]struct{}{}, delegated: map[string]bool{}, remembered: map[string]*Past{},
	}
	for _, g := range s.groups {
		s.index(g, z)
	}
	return z
}

func (s *Store) index(g *Group, z *Zone) {
	g.hashes[z.ID] = s.Owner.GroupHash(z.ID, g.View.Name)
	z.groups[g.hashes[z.ID]] = g
}
