package faults

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/awssim"
)

// noteTables takes in a write's slot records and homes, and reports whether it had any.
func (w *world) noteTables(b batch) (changed bool) {
	for r := range b.deleted {
		delete(w.tables, r.dnsName)
		delete(w.homes, r.dnsName)
		changed = changed || isTable(r.dnsName)
	}
	for r, set := range b.created {
		if isHomes(r.dnsName) {
			w.homes[r.dnsName] = readMarker(set)
		} else if isTable(r.dnsName) {
			w.tables[r.dnsName] = readMarker(set)
		}
		changed = changed || isTable(r.dnsName)
	}
	return changed
}

// judgeSlots checks that no live member lost or changed its number.
func (w *world) judgeSlots(b batch) {
	if !w.noteTables(b) {
		return
	}
	seats := map[string]int{}
	for _, name := range slices.SortedFunc(maps.Keys(w.tables), byName) {
		for slot, holder := range w.tables[name].slots {
			if other, ok := seats[holder]; ok && other != slot && (w.twiceSeated[holder] != nil || w.laggedBehindTags(b.Caller, holder)) {
				w.twiceSeated[holder] = append(w.twiceSeated[holder], other, slot)
			} else if ok && other != slot {
				w.fail("slots: the holder %s has both %d and %d", holder, other, slot)
			}
			seats[holder] = slot
		}
	}
	for id, entitled := range w.numbered {
		holder := holderHash(id)
		had, seated := w.seats[holder]
		if slot, ok := seats[holder]; seated && (!ok || slot != had.is && w.twiceSeated[holder] == nil) &&
			entitled.throughout(w.mayRestOn(b.Caller, lasting[string]{w.seaters[holder], had.since})) {
			w.fail("slots: %s took slot %d from %s (%s), a live member", b.Caller, had.is, id, holder)
		}
	}
	for _, in := range w.sim.Instances() {
		holder := holderHash(in.ID)
		slot, seated := seats[holder]
		if had, ok := w.seats[holder]; seated && (!ok || had.is != slot) {
			w.seaters[holder] = b.Caller
			w.judgeSeating(b, in, slot)
		}
	}
	w.seats = carry(w.seats, seats)
	w.reckon()
}

// laggedBehindTags reports whether a writer can have been shown the tags that a holder's group had before its last edit.
//
// Allowance: those lead it to the earlier slot record, and nothing leads it to the new one.
func (w *world) laggedBehindTags(caller, holder string) bool {
	return slices.ContainsFunc(w.sim.Instances(), func(in awssim.Instance) bool {
		edited := w.governed[in.Group].since
		spansEdit := func(lag span) bool { return lag.from.Before(edited) && lag.to.After(edited) }
		return holderHash(in.ID) == holder && slices.ContainsFunc(w.replicas[caller].lags, spansEdit)
	})
}

// judgeSeating checks that a member does not take the number of another group
// that has wanted exactly one member ever since it was given that number.
func (w *world) judgeSeating(b batch, in awssim.Instance, slot int) {
	for _, g := range w.fleet.groups {
		held := w.held[g.Name]
		if g.Name == in.Group || in.Group == "" || serviceOf(g.Name) != serviceOf(in.Group) || len(held) != 1 || held[0].is != slot {
			continue
		}
		if w.single[g.Name].throughout(w.replicas[b.Caller].oldestView(held[0].since)) {
			w.fail("slots: %s gave %s the slot %d, which %s wants back", b.Caller, in.ID, slot, g.Name)
		}
	}
	if !slices.ContainsFunc(w.held[in.Group], func(l lasting[int]) bool { return l.is == slot }) {
		w.held[in.Group] = append(w.held[in.Group], lasting[int]{slot, time.Now()})
	}
}
