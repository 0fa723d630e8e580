package facts

import (
	"time"

	"dnsd/internal/pace"
	"dnsd/internal/stored"
)

const (
	// longestWrite is how long after its marker's time a write can take effect: the deadline of a call.
	longestWrite = 10 * time.Second
	clockError   = time.Second
)

// PutThaw takes in that the process has been frozen, or did not exist, for a
// time in which others have done its work.
//
// Such a process finds most names changed by someone else, and may not live
// through a long wait. So it dates a change by its marker, and not by when it
// found it. All processes of a function have AWS's clock.
func (s *Store) PutThaw(now time.Time) { s.Thawed = now }

// date notes when a read has found a name changed, or found it for the first time.
func (s *Store) date(n *Name, changed bool, now time.Time) {
	n.Change = Assumed(now)
	if s.Thawed.IsZero() || changed {
		n.Barrier = now
	} else {
		// Nothing is there. A name that was deleted a moment ago would look the same to an older read.
		n.Barrier = pace.Latest(n.Barrier, now.Add(-SecondLook))
	}
}

// dateByMarker follows date when a read has found a new marker.
func (s *Store) dateByMarker(n *Name, now time.Time) {
	if !s.Thawed.IsZero() && n.Marker != nil && !n.Marker.Written().IsZero() {
		// Its writer knew nothing that came after its time, but a hand edit has no time.
		n.Barrier = pace.Latest(now.Add(-SecondLook), pace.Sooner(now, n.Marker.Written().Add(clockError)))
		n.Change = Assumed(pace.Sooner(now, n.Marker.Written().Add(longestWrite)))
	}
}

// Absent returns the change since which a name has lacked a value that a read has just not found in it.
func (s *Store) Absent(key stored.Key, now time.Time) *Change {
	if n := s.Name(key); !s.Thawed.IsZero() && len(n.MarkerSets) > 0 {
		return n.Change
	}
	return Assumed(now)
}
