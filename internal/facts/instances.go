package facts

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"dnsd/internal/model"
)

const (
	// A listed member that EC2 does not show is taken to be late for so long, and then gone.
	invisibleGrace = time.Minute
	// maxStrays bounds the instances that are known only from events.
	maxStrays = 5000
	// formerAddresses is how many lost addresses are remembered for an instance.
	formerAddresses = 6
)

type instance struct {
	value  *model.Instance
	groups []*Group // more than one only just after a move
	// read is when the last description began, shown the last that said something
	// of it, and changed the last that said something new.
	read, shown, changed time.Time
	absence              absence
	hinted               time.Time
	// check is its application status, from a read that began at checked.
	check   model.Check
	checked time.Time
}

func (in *instance) final() bool { return in.value != nil && in.value.Power.Final() }

// spotMarks are the instances that EC2 is reclaiming.
type spotMarks struct {
	marked map[string]bool
	// lapsed holds when a mark went. It usually goes because the instance has,
	// so it counts until a later description, and a read of the marks after that.
	lapsed     map[string]lapse
	read       time.Time
	unreadable bool
}

type lapse struct{ at, described time.Time }

func (m *spotMarks) has(id string) bool { return m.marked[id] || !m.lapsed[id].at.IsZero() }

func (s *Store) join(id string, g *Group) *instance {
	in := s.instances[id]
	if in == nil {
		in = &instance{}
		s.instances[id] = in
	}
	in.groups = append(in.groups, g)
	return in
}

func (s *Store) leave(in *instance, g *Group) {
	in.groups = slices.DeleteFunc(in.groups, func(other *Group) bool { return other == g })
}

func (s *Store) forgetStrays(now time.Time) {
	s.strays = 0
	maps.DeleteFunc(s.instances, func(id string, in *instance) bool {
		if len(in.groups) > 0 {
			return false
		}
		if now.Sub(in.hinted) <= invisibleGrace {
			s.strays++
			return false
		}
		delete(s.marks.lapsed, id)
		return true
	})
}

// PutHint takes in that an event has named an instance. It reports false if too
// many unknown ones have been named already.
func (s *Store) PutHint(id string, now time.Time) bool {
	if s.instances[id] == nil {
		if s.strays >= maxStrays {
			return false
		}
		s.strays++
		s.instances[id] = &instance{}
	}
	s.instances[id].hinted = now
	return true
}

// Instance is what is known of an instance, whether or not a view has it yet.
type Instance struct {
	// Description is nil until EC2 shows the instance.
	Description *model.Instance
	Groups      []*Group
	// Read is when EC2 was last asked about it, and Hinted when an event last named it.
	Read, Hinted time.Time
	// Missing is set if EC2's last reply left it out.
	Missing bool
}

// Instance returns what is known of an instance.
func (s *Store) Instance(id string) Instance {
	if in := s.instances[id]; in != nil {
		return Instance{in.value, in.groups, in.read, in.hinted, in.absence.begun()}
	}
	return Instance{}
}

// AZ returns a member's availability zone, or "" for an instance in no known group.
func (s *Store) AZ(id string) string {
	if in := s.instances[id]; in != nil && len(in.groups) > 0 {
		return in.groups[0].member(id).AZ
	}
	return ""
}

// PutInstance takes in EC2's description of an instance, or nil if its reply
// had none. It reports whether an earlier description has changed.
func (s *Store) PutInstance(id string, found *model.Instance, began, now time.Time) (changed bool) {
	in := s.instances[id]
	if in == nil || began.Before(in.read) {
		return false
	}
	in.read = began
	if found != nil {
		in.absence = absence{}
	} else {
		in.absence.add(began, now)
		if found = in.vanished(id); found == nil {
			return false
		}
	}
	in.shown = began
	if l, ok := s.marks.lapsed[id]; ok && !began.Before(l.at) && l.described.IsZero() {
		s.marks.lapsed[id] = lapse{l.at, now}
	}
	// A lagging read cannot bring a terminated instance back.
	if in.final() || in.value != nil && sameInstance(in.value, found) {
		return false
	}
	if changed = in.value != nil; changed {
		found.Former = slices.DeleteFunc(append(in.value.Addresses(), in.value.Former...), func(a netip.Addr) bool {
			return slices.Contains(found.Addresses(), a)
		})
		found.Former = found.Former[:min(len(found.Former), formerAddresses)]
	}
	in.value, in.changed = found, began
	s.unsettle(in)
	return changed
}

// vanished returns what stands for the description of an instance that is gone
// from EC2, or nil while it may only be late.
func (in *instance) vanished(id string) *model.Instance {
	if in.value != nil && in.value.Power == model.PowerUnknown {
		return in.value
	}
	grace := invisibleGrace
	// A member in standby is too old to be late, and stays listed when its instance is gone.
	if in.value == nil && slices.ContainsFunc(in.groups, func(g *Group) bool { return g.member(id).State.Phase() == model.PhaseStandby }) {
		grace = SecondLook
	}
	if in.absence.presence(grace) != gone {
		return nil
	}
	last := model.Instance{ID: id}
	if in.value != nil {
		last = *in.value
	}
	last.Power = model.PowerUnknown
	return &last
}

func (s *Store) unsettle(in *instance) {
	for _, g := range in.groups {
		s.unsettled[g] = struct{}{}
	}
}

func sameInstance(a, b *model.Instance) bool {
	return a.Power == b.Power && a.Private == b.Private && a.Public == b.Public && a.IPv6 == b.IPv6 &&
		a.Launched.Equal(b.Launched) && slices.Equal(a.Tags, b.Tags)
}

// MarksRead returns when the last read of the Spot marks began.
func (s *Store) MarksRead() time.Time { return s.marks.read }

// MarkLapsing reports whether an instance's mark has gone, and only another read of the marks is to confirm that.
func (s *Store) MarkLapsing(id string) bool { return !s.marks.lapsed[id].described.IsZero() }

// PutMarks takes in the Spot marks, and returns the instances that have lost theirs.
func (s *Store) PutMarks(ids []string, began, now time.Time) (lapsed []string) {
	earlier := s.marks.marked
	s.marks.marked = make(map[string]bool, len(ids))
	s.marks.read = began
	s.marks.unreadable = false
	for _, id := range ids {
		s.marks.marked[id] = true
		if in := s.instances[id]; in != nil && !earlier[id] {
			s.unsettle(in)
		}
	}
	for id, l := range s.marks.lapsed {
		if s.marks.marked[id] || !l.described.IsZero() && !began.Before(l.described) {
			delete(s.marks.lapsed, id)
			s.unsettle(s.instances[id])
		}
	}
	for _, id := range slices.Sorted(maps.Keys(earlier)) {
		if in := s.instances[id]; in != nil && !s.marks.marked[id] && !in.final() {
			s.marks.lapsed[id] = lapse{at: now}
			lapsed = append(lapsed, id)
		}
	}
	return lapsed
}

// PutMarksUnreadable takes in that reading the Spot marks keeps failing.
func (s *Store) PutMarksUnreadable() { s.marks.unreadable = true }
