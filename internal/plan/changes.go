package plan

import (
	"cmp"
	"slices"

	"dnsd/internal/model"
	"dnsd/internal/stored"
)

// records returns the sets that Route 53 is to hold for a wanted one, targets first.
func (d *decision) records(t model.RecordType, set model.RecordSet) (records []model.RecordSet) {
	switch {
	case len(set.Shares) > 0:
		records = stored.Records(d.key, set)
	case set.Type != "":
		records = []model.RecordSet{set}
	}
	if !d.fallback && !d.Undeletable {
		return records
	}
	// A guardrail may refuse to delete a target that has just been in use. Without its alias, it answers nobody.
	for _, old := range d.listed {
		if old.Type == t && stored.IsTarget(old) && stored.OwnerOf(old) == d.zone.Owner && !slices.ContainsFunc(records, old.Is) {
			records = append(records, parkedSet(old))
		}
	}
	return records
}

// swap returns the changes that turn the owner's sets of a type into others. A
// deletion repeats a set as the zone spells and orders it.
func (d *decision) swap(t model.RecordType, after []model.RecordSet) (deletions, creations []model.Change) {
	same := func(listed, wanted model.RecordSet) bool {
		return listed.Is(wanted) && canonicalSet(listed).Equal(wanted)
	}
	for _, old := range d.listed {
		if old.Type == t && !slices.ContainsFunc(after, func(set model.RecordSet) bool { return same(old, set) }) {
			deletions = append(deletions, model.Change{Delete: true, Set: old})
		}
	}
	for _, set := range after {
		if !slices.ContainsFunc(d.listed, func(old model.RecordSet) bool { return same(old, set) }) {
			creations = append(creations, model.Change{Set: set})
		}
	}
	return deletions, creations
}

// differs reports whether the owner's sets of a type are not the wanted ones.
func (d *decision) differs(t model.RecordType) bool {
	wanted := model.FindSet(d.wanted, t)
	if d.routing == nil {
		return !model.FindSet(d.owned, t).Equal(wanted)
	}
	deletions, creations := d.swap(t, d.records(t, wanted))
	return len(deletions)+len(creations) > 0
}

// changes swaps the sets of some types for the wanted ones, and the marker with
// them. All deletions come first, as a change of policy needs.
func (d *decision) changes(types []model.RecordType, next stored.Marker) ([]model.Change, *stored.Marker) {
	var deletions, creations []model.Change
	next.Types = nil
	for _, t := range stored.Types {
		after := model.FindSet(d.wanted, t)
		switch {
		case !slices.Contains(types, t):
			if d.Marker != nil && slices.Contains(d.Marker.Types, t) && model.FindSet(d.listed, t).Type != "" {
				next.Types = append(next.Types, t)
			}
			continue
		case d.unmarked(t) && !d.differs(t):
			// A marker may go only on the set that was read, and only a swap makes sure
			// of that. Route 53 may refuse one that changes nothing, so the TTL is off
			// by a second until the next edit.
			after.TTL = max(after.TTL-1, 1-after.TTL)
		}
		records := d.records(t, after)
		gone, made := d.swap(t, records)
		deletions, creations = append(deletions, gone...), append(creations, made...)
		if len(records) > 0 {
			next.Types = append(next.Types, t)
		}
	}
	for _, set := range slices.Concat(d.MarkerSets, d.seizedMarkers()) {
		deletions = append(deletions, model.Change{Delete: true, Set: set})
	}
	// With no marker to delete, creating one is what fails if another replica has been first.
	if next.Empty() && len(d.MarkerSets) > 0 {
		return deletions, nil
	}
	return append(append(deletions, creations...), model.Change{Set: next.Record(d.key)}), &next
}

// unmarked reports whether the owner has a set of a type that no marker of its own covers yet.
func (d *decision) unmarked(t model.RecordType) bool {
	return len(d.published(t)) > 0 && (d.Marker == nil || len(d.MarkerSets) == 0 || !slices.Contains(d.Marker.Types, t))
}

// changesThatFit changes all types, unless that is too much for one request. Then
// it changes the one that differs most, so that under steady churn each gets its turn.
func (d *decision) changesThatFit(next stored.Marker) ([]model.Change, *stored.Marker) {
	if all, made := d.changes(stored.Types[:], next); (model.Size{}).Plus(all).Fits() {
		return all, made
	}
	var chosen model.RecordType
	most := -1
	for _, t := range stored.Types {
		before, after := d.published(t), d.wantedValues(t)
		if n := len(missing(before, after)) + len(missing(after, before)); (d.differs(t) || d.unmarked(t)) && n > most {
			chosen, most = t, n
		}
	}
	// The other type still holds what the old marker stood for.
	next.Parked = false
	if d.Marker != nil {
		next.Groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.Groups, d.Marker.Groups))))
		next.Routed, next.Policy = next.Routed || d.Marker.Routed, cmp.Or(next.Policy, d.Marker.Policy)
	}
	return d.changes([]model.RecordType{chosen}, next)
}
