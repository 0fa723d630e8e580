package facts

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/stored"
)

// SecondLook is the least time between two reads that together prove an absence.
const SecondLook = time.Second

// presence is whether something exists. Nothing is removed for what is unknown.
type presence int

const (
	present presence = iota
	unknown
	gone
)

// absence is the run of complete reads that have lacked something: a group, a
// member, an instance, or any explanation of a published value. It is the zero
// value while the last read had it.
type absence struct {
	// first is when the first of the reads returned, and last is when the last began.
	first, last time.Time
}

func (a *absence) add(began, now time.Time) {
	if a.first.IsZero() {
		a.first = now
	}
	a.last = began
}

// presence is gone once a read that began a gap after the first agrees with it.
func (a absence) presence(gap time.Duration) presence {
	switch {
	case a.first.IsZero():
		return present
	case a.last.Before(a.first.Add(gap)):
		return unknown
	}
	return gone
}

func (a absence) begun() bool { return !a.first.IsZero() }

// nextLook returns when another read is worth making.
func (a absence) nextLook() time.Time {
	if at := a.first.Add(SecondLook); a.last.Before(at) {
		return at
	}
	return a.last.Add(SecondLook)
}

// doubts are the published values of one name that the fleet does not explain.
type doubts struct {
	deps   []Dep
	values map[string]absence
}

// SetDoubts says which of a name's values the fleet does not explain, and which
// groups could.
func (s *Store) SetDoubts(key stored.Key, values []string, deps []Dep) {
	earlier := s.doubts[key]
	delete(s.doubts, key)
	if len(values) == 0 {
		return
	}
	next := &doubts{deps: deps, values: make(map[string]absence, len(values))}
	for _, value := range values {
		next.values[value] = absence{}
		if earlier != nil {
			next.values[value] = earlier.values[value]
		}
	}
	s.doubts[key] = next
}

// Unexplained reports whether two complete reads of the fleet, both after a
// value was seen, have found nothing that it could stand for.
func (s *Store) Unexplained(key stored.Key, value string) bool {
	d := s.doubts[key]
	return d != nil && d.values[value].presence(SecondLook) == gone
}

// Doubted returns the names that have a doubt still open, in order.
func (s *Store) Doubted() []stored.Key {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(s.doubts), stored.Key.Compare), func(key stored.Key) bool {
		return !slices.ContainsFunc(slices.Collect(maps.Values(s.doubts[key].values)), func(a absence) bool { return a.presence(SecondLook) != gone })
	})
}

// DoubtedBefore reports whether a doubt is still open that began before a time.
func (s *Store) DoubtedBefore(t time.Time) bool {
	for _, d := range s.doubts {
		for _, a := range d.values {
			if a.presence(SecondLook) == unknown && a.first.Before(t) {
				return true
			}
		}
	}
	return false
}

// Suspects returns the groups that could explain a name's doubts.
func (s *Store) Suspects(key stored.Key) (groups []string) {
	for _, dep := range s.doubts[key].deps {
		if dep.Kind == OnGroup {
			groups = append(groups, dep.Group)
		}
	}
	return groups
}

// ReviewDoubts counts the reads that have been made towards the open doubts. It
// returns those that are still needed, and when the latest second look is due.
func (s *Store) ReviewDoubts(now time.Time) (needs []Need, latestLook time.Time) {
	// Thousands of doubts can wait for the same read of a large group.
	checked := map[Need]bool{}
	met := func(deps []Dep, barrier time.Time, whole bool) bool {
		all := true
		for _, dep := range deps {
			if whole && dep.Kind == OnGroup {
				dep.Kind = onWholeGroup
			}
			fresh, known := checked[Need{dep, barrier}]
			if !known {
				verdict := s.Check([]Dep{dep}, barrier)
				fresh = verdict.Fresh
				checked[Need{dep, barrier}] = fresh
				needs = append(needs, verdict.Needs...)
			}
			all = all && fresh
		}
		return all
	}
	for key, d := range s.doubts {
		for value, a := range d.values {
			if !a.begun() && met(d.deps, s.Name(key).Barrier, false) {
				a.add(now, now)
			}
			if a.presence(SecondLook) == unknown {
				look := a.nextLook()
				if look.After(latestLook) {
					latestLook = look
				}
				if met(d.deps, look, true) {
					a.add(look, now)
					s.changes.Names[key] = struct{}{}
				}
			}
			d.values[value] = a
		}
	}
	return needs, latestLook
}
