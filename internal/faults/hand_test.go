package faults

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/awssim"
)

const strangersAddress = "203.0.113.7"

// putForeign adds records that are somebody else's.
func (w *world) putForeign(zone string, sets ...awssim.RecordSet) {
	for _, set := range sets {
		w.sim.Put(w.zones[zone], set)
		w.locked(func() {
			r := recordOf(zone, set)
			w.foreign[r], _ = w.lookUp(r)
			w.note("somebody creates %s in %s", describeSet(set), zone)
			if r.kind != "TXT" || subjectOf(r) != r.dnsName {
				w.noteHandEdit(r)
			}
		})
	}
}

func (w *world) noteHandEdit(r record) {
	w.meddled[subjectOf(r)] = time.Now()
	w.noteVersion(r, "somebody")
	for _, kind := range w.unmarkedAt(subjectOf(r)) {
		set := record{subjectOf(r), kind}
		w.unmarked[set] = unmarkedSet{markerLost: w.unmarked[set].markerLost}
	}
	w.findings.current = false
}

// putByHand overwrites one of dnsd's records, or deletes it if there are no values.
func (w *world) putByHand(r record, ttl int64, values ...string) {
	old, _ := w.lookUp(r)
	if w.sim.Remove(w.zones[r.zone], r.name, r.kind); len(values) > 0 {
		w.sim.Put(w.zones[r.zone], awssim.RecordSet{Name: r.name, Type: r.kind, TTL: ttl, Values: values})
	}
	w.locked(func() {
		w.note("somebody sets %v to %v with TTL %d", r, values, ttl)
		written := w.stakeIn(subjectOf(r)).written
		if w.meddled[subjectOf(r)].After(written.at) || !w.lastStaleWrite(subjectOf(r)).IsZero() {
			written.by = ""
		}
		w.noteHandEdit(r)
		switch {
		case r.kind == "TXT":
			for _, kind := range readMarker(old).kinds {
				owned := record{subjectOf(r), kind}
				if _, exists := w.lookUp(owned); exists {
					w.unmarked[owned] = unmarkedSet{markerLost: time.Now(), markedBy: written.by}
				}
			}
		case len(values) == 0:
			w.emptied[r] = time.Now()
			delete(w.unmarked, r)
		case len(old.Values) == 0:
			w.unmarked[r] = unmarkedSet{}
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
	name := pick(s.dice, v.pool(), "all."+v.domain(), v.name+"-"+pick(s.dice, "0", "2", "3", "4")+"."+v.domain())
	n := dnsName{v.zone, name}
	plain := awssim.RecordSet{Name: name, Type: "A", TTL: 300, Values: []string{strangersAddress}}
	marker := func(text string) awssim.RecordSet {
		return awssim.RecordSet{Name: markerOf(n).name, Type: "TXT", TTL: 300, Values: []string{`"` + text + `"`}}
	}
	sets := pick(s.dice, [][]awssim.RecordSet{
		{plain},
		{{Name: name, Type: "CNAME", TTL: 300, Values: []string{"www.elsewhere.test."}}},
		{{Name: name, Type: "A", Alias: "balancer.elsewhere.test.", AliasZoneID: "Z2"}},
		{{Name: name, Type: "A", TTL: 300, Values: []string{strangersAddress}, SetIdentifier: "blue", Weight: 1}},
		{plain, marker("dnsd1 o=aaaaaaaaaa s=4 t=A g=bbbbbbbb")},
		{plain, marker("dnsd3 from the future")},
	}...)
	if s.routing.drawn && sets[0].SetIdentifier != "" {
		// Under weights, that would be a neighbour and no conflict.
		sets = []awssim.RecordSet{plain}
	}
	occupied := s.neighboured[n]
	for r := range s.published() {
		occupied = occupied || subjectOf(r) == n
	}
	if occupied {
		// Other types at one of dnsd's names are nobody's business.
		if _, cname := s.lookUp(record{n, "CNAME"}); !cname {
			s.putForeign(v.zone, awssim.RecordSet{Name: name, Type: "TXT", TTL: 300, Values: []string{`"v=spf1 -all"`}})
		}
		return
	}
	s.putForeign(v.zone, sets...)
	if s.chance(0.4) {
		s.later(s.upTo(time.Minute), func() {
			for _, set := range sets {
				s.locked(func() { delete(s.foreign, recordOf(v.zone, set)) })
				s.putByHand(recordOf(v.zone, set), 0)
			}
		})
	}
}

// publishByHand makes one of the sets that the fleet calls for, or nearly so, without
// a marker, as it would be in a zone from before dnsd.
func (s *story) publishByHand() {
	var wanted map[record]wantedSet
	s.locked(func() {
		wanted = resolve(s.claims)
		maps.DeleteFunc(wanted, func(r record, set wantedSet) bool {
			return r.kind != "A" || set.parked || s.taken(r.dnsName) || s.neighboured[r.dnsName]
		})
	})
	if len(wanted) > 0 {
		r := pick(s.dice, slices.SortedFunc(maps.Keys(wanted), byRecord)...)
		exact := wanted[r].values
		// A value too many or too few makes it a conflict.
		s.putByHand(r, 30, pick(s.dice, exact, exact, append(exact, "10.99.0.1"), exact[:1])...)
	}
}

// editByHand changes or deletes one of dnsd's records, its marker, or both.
func (s *story) editByHand() {
	published := s.published()
	var ours []record
	s.locked(func() {
		ours = slices.DeleteFunc(slices.Collect(maps.Keys(published)), func(r record) bool { return r.kind != "A" || s.contested(r.dnsName) || s.neighboured[r.dnsName] })
	})
	if len(ours) == 0 {
		return
	}
	slices.SortFunc(ours, byRecord)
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
		s.putByHand(markerOf(r.dnsName), 0)
	default:
		s.putByHand(r, 0)
		s.putByHand(markerOf(r.dnsName), 0)
	}
}
