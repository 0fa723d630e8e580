package faults

import (
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awssim"
)

const strangersAddress = "203.0.113.7"

// putForeign adds records that are somebody else's.
func (w *world) putForeign(sets ...awssim.RecordSet) {
	for _, set := range sets {
		w.sim.Put(w.zoneID(set.Name), set)
		w.locked(func() {
			w.foreign[recordOf(set)], _ = w.lookUp(recordOf(set))
			w.note("somebody creates %s", describeSet(set))
		})
	}
}

// putByHand overwrites one of dnsd's records, or deletes it if there are no values.
func (w *world) putByHand(r record, ttl int64, values ...string) {
	old, _ := w.lookUp(r)
	if w.sim.Remove(w.zoneID(r.name), r.name, r.kind); len(values) > 0 {
		w.sim.Put(w.zoneID(r.name), awssim.RecordSet{Name: r.name, Type: r.kind, TTL: ttl, Values: values})
	}
	w.locked(func() {
		w.note("somebody sets %v to %v with TTL %d", r, values, ttl)
		w.auditOwed, w.handEdited[subjectOf(r)] = true, time.Now()
		switch {
		case r.kind == "TXT":
			for _, kind := range readMarker(old).kinds {
				if _, exists := w.lookUp(record{subjectOf(r), kind}); exists {
					w.unmarked[record{subjectOf(r), kind}] = true
				}
			}
		case len(values) == 0:
			w.emptied[r] = true
			delete(w.unmarked, r)
		case len(old.Values) == 0:
			w.unmarked[r] = true
		}
		for _, value := range values {
			if !slices.Contains(old.Values, value) {
				w.authors[fact{r, value}] = lasting[string]{"somebody", time.Now()}
			}
		}
	})
}

// squat puts somebody else's record at or beside a name that dnsd may come to want.
func (s *story) squat() {
	v := pick(s.dice, s.services...)
	name := pick(s.dice, v.pool(), "all."+v.zone, v.name+"-"+pick(s.dice, "0", "2", "3", "4")+"."+v.zone)
	plain := awssim.RecordSet{Name: name, Type: "A", TTL: 300, Values: []string{strangersAddress}}
	marker := func(text string) awssim.RecordSet {
		return awssim.RecordSet{Name: markerOf(name).name, Type: "TXT", TTL: 300, Values: []string{`"` + text + `"`}}
	}
	sets := pick(s.dice, [][]awssim.RecordSet{
		{plain},
		{{Name: name, Type: "CNAME", TTL: 300, Values: []string{"www.elsewhere.test."}}},
		{{Name: name, Type: "A", Alias: "balancer.elsewhere.test.", AliasZoneID: "Z2"}},
		{{Name: name, Type: "A", TTL: 300, Values: []string{strangersAddress}, SetIdentifier: "blue", Weight: 1}},
		{plain, marker("dnsd1 o=aaaaaaaaaa s=4 t=A g=bbbbbbbb")},
		{plain, marker("dnsd2 from the future")},
	}...)
	occupied := false
	for r := range s.published() {
		occupied = occupied || subjectOf(r) == name
	}
	if occupied {
		// Other types at one of dnsd's names are nobody's business.
		if _, cname := s.lookUp(record{name, "CNAME"}); !cname {
			s.putForeign(awssim.RecordSet{Name: name, Type: "TXT", TTL: 300, Values: []string{`"v=spf1 -all"`}})
		}
		return
	}
	s.putForeign(sets...)
	if s.chance(0.4) {
		s.later(s.upTo(time.Minute), func() {
			for _, set := range sets {
				s.locked(func() { delete(s.foreign, recordOf(set)) })
				s.putByHand(recordOf(set), 0)
			}
		})
	}
}

// publishByHand makes one of the sets that the fleet calls for, without a marker,
// as it would be in a zone from before dnsd.
func (s *story) publishByHand() {
	var wanted map[record]wantedSet
	s.locked(func() {
		wanted = resolve(s.fleet.claims())
		maps.DeleteFunc(wanted, func(r record, set wantedSet) bool { return r.kind != "A" || set.parked || s.taken(r.name) })
	})
	if len(wanted) > 0 {
		r := pick(s.dice, slices.SortedFunc(maps.Keys(wanted), byName)...)
		s.putByHand(r, 30, wanted[r].values...)
	}
}

func byName(a, b record) int { return strings.Compare(a.name, b.name) }

// editByHand changes or deletes one of dnsd's records, its marker, or both.
func (s *story) editByHand() {
	published := s.published()
	var ours []record
	s.locked(func() {
		ours = slices.DeleteFunc(slices.Collect(maps.Keys(published)), func(r record) bool { return r.kind != "A" || s.contested(r.name) })
	})
	if len(ours) == 0 {
		return
	}
	slices.SortFunc(ours, byName)
	r := pick(s.dice, ours...)
	set := published[r]
	switch s.IntN(6) {
	case 0:
		s.putByHand(r, set.TTL, slices.Compact(slices.Sorted(slices.Values(append(set.Values, strangersAddress))))...)
	case 1:
		s.putByHand(r, set.TTL, strangersAddress)
	case 2:
		s.putByHand(r, 3, set.Values...)
	case 3:
		s.putByHand(r, 0)
	case 4:
		s.putByHand(markerOf(r.name), 0)
	default:
		s.putByHand(r, 0)
		s.putByHand(markerOf(r.name), 0)
	}
}
