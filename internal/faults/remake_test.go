package faults

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/route53"
)

// searchTime is the longest pause before a missing zone is looked for again.
const searchTime = 30 * time.Second

// giveByName has the replicas know one zone by its name, so that it can be made
// again. It returns that zone, or "" if two zones share a name.
func (s *story) giveByName() string {
	if s.zones[twinZone] != "" {
		return ""
	}
	zone := pick(s.dice, slices.Sorted(maps.Keys(s.zones))...)
	s.options.Zones[slices.Index(s.options.Zones, route53.ZoneRef{ID: s.zones[zone]})] = route53.ZoneRef{Name: zone}
	return zone
}

// remake empties and deletes a zone, and makes a new one with the records of others.
// A zone with refusals or with the shares of others is left alone.
func (w *world) remake(zone string) {
	old := w.zones[zone]
	inZone := func(n dnsName) bool { return n.zone == zone }
	if slices.ContainsFunc(slices.Collect(maps.Keys(w.refusals)), inZone) || slices.ContainsFunc(slices.Collect(maps.Keys(w.neighboured)), inZone) {
		return
	}
	id := w.sim.AddZone(zone, !isPublic(zone))
	for _, r := range sortedRecords(w.published()) {
		switch set, theirs := w.foreign[r]; {
		case r.zone != zone || r.kind == "NS" || r.kind == "SOA":
		case theirs:
			w.sim.Put(id, set)
		default:
			w.putByHand(r, 0)
		}
	}
	for _, set := range w.sim.Records(old) {
		if set.Type != "NS" && set.Type != "SOA" {
			w.sim.Remove(old, set.Name, set.Type)
		}
	}
	if err := w.sim.DeleteZone(old); err != nil {
		w.t.Fatal(err)
	}
	w.locked(func() {
		w.fire("remade zone", "%s is deleted and made again", zone)
		w.forgetSlots(zone)
		w.zones[zone], w.formerZones[old] = id, lasting[string]{zone, time.Now()}
		// Allowance: the markers that remembered longer TTLs have gone with the zone.
		maps.DeleteFunc(w.cachedUntil, func(f fact, _ time.Time) bool { return f.zone == zone })
		// Only an audit finds that an idle zone has gone, and its groups are held until the new one is found.
		w.disturb(trouble{span: span{time.Now(), time.Now().Add(auditTime + searchTime)}})
		w.fleetChanged()
	})
}

// forgetSlots takes in that a zone's slot records have gone with all its names.
func (w *world) forgetSlots(zone string) {
	// Past moments share the old map.
	w.seats = maps.Clone(w.seats)
	for n, table := range w.tables {
		for _, holder := range table.slots {
			if n.zone == zone {
				delete(w.seats, holder)
			}
		}
	}
	maps.DeleteFunc(w.held, func(group string, _ []lasting[int]) bool { return w.stakeIn(slotsOf(zone, group)).written.by != "" })
	gone := func(n dnsName, _ marker) bool { return n.zone == zone }
	maps.DeleteFunc(w.tables, gone)
	maps.DeleteFunc(w.homes, gone)
}

// remadeSince reports whether a zone has been made again since a time.
func (w *world) remadeSince(zone string, from time.Time) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(w.formerZones)), func(l lasting[string]) bool { return l.is == zone && !l.since.Before(from) })
}
