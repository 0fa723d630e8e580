package plan

import (
	"slices"
	"time"

	"dnsd/internal/model"
)

// AssumedPropagation is how long a change is taken to need to reach all of
// Route 53's servers when it cannot be asked.
const AssumedPropagation = time.Minute

// Outcome is the decision on one key.
type Outcome struct {
	Key
	Edit *Edit // nil if nothing is to be written
	// Doubts are what the fleet does not account for, each kept until confirmed.
	Doubts []string
	Basis  Basis
}

// Basis is the part of the fleet that an outcome rests on.
type Basis struct {
	Groups []string
	// Strangers is set when the marker lists a group that is not known to exist.
	Strangers bool
	// Instances are those whose values the edit adds or removes.
	Instances []string
	// Names are the other records by which the edit may be removing a value or giving
	// a number: slot records, and the targets of SRV and PTR values.
	Names []Key
}

// Edit brings one name to its wanted state.
type Edit struct {
	Key
	// Before and After are the owner's sets at the name, without the marker.
	Before, After []model.RecordSet
	// Changes swap the marker and the sets that differ, and fit in one request.
	// If all the sets would not, the rest follows in the name's next edit.
	Changes []model.Change
	Cause   string
	// WasParked and Parked tell whether Before and After are parked.
	WasParked, Parked bool
	Shared            bool
	// Removes is set when a published value goes.
	Removes bool
	// Withdrawn lists the members that the edit takes out of a shared name.
	Withdrawn []string
	// Tentative is set while the edit rests on a slot record that is not written yet.
	Tentative bool
	// EmptyHanded is set when the marker owns a set that was not found, or was
	// not found itself. No swap guards an absence, so the records must have been
	// read after the marker.
	EmptyHanded bool
	// Lesser, if not nil, is the edit without the record types that it adds. It
	// lets addresses leave a name while Route 53 will not take a new set there.
	Lesser *Edit

	// next is the marker that the last of the changes creates, if it does.
	next    *marker
	planned time.Time
}

// At returns the edit as it is sent at a time. Its marker then tells that time.
func (e *Edit) At(now time.Time) *Edit {
	if e.next == nil {
		return e
	}
	sent, next := *e, *e.next
	next.serial = max(next.serial, uint64(now.UnixMilli()))
	if next.cachedUntil > 0 {
		next.cachedUntil += now.Unix() - e.planned.Unix()
	}
	sent.Changes = append(slices.Clone(e.Changes[:len(e.Changes)-1]), model.Change{Set: next.record(e.Key)})
	return &sent
}

// DeletesAddresses reports whether the edit would leave no set of an address
// type that the name has now.
func (e *Edit) DeletesAddresses() bool {
	return slices.ContainsFunc(e.Before, func(set model.RecordSet) bool {
		return set.Type.IsAddress() && model.FindSet(e.After, set.Type).Type == ""
	})
}

// Written returns the sets that Changes delete and create, without the marker.
func (e *Edit) Written() (deleted, created []model.RecordSet) {
	for _, c := range e.Changes {
		switch {
		case c.Set.Type == model.TXT:
		case c.Delete:
			deleted = append(deleted, c.Set)
		default:
			created = append(created, c.Set)
		}
	}
	return deleted, created
}

// plan makes the edit that leads to the wanted sets under the next marker.
func (d *decision) plan(next *marker) {
	next.types = typesOf(d.wanted)
	markerWanted := len(d.wanted) > 0 || len(next.holders) > 0
	markerRight := len(d.markerSets) == 0 && !markerWanted ||
		len(d.markerSets) > 0 && markerWanted && d.marker != nil && d.marker.says(next)
	if markerRight && model.EqualSets(d.owned, d.wanted) {
		return
	}
	edit := &Edit{
		Key: d.key, Before: d.owned, After: d.wanted, Parked: d.parked, Shared: !next.own, planned: d.p.now,
		Tentative: d.anyClaim(func(c *claim) bool { return c.tentative }),
	}
	// A name that is deleted and made again must not get its old marker back, or
	// a write that was planned on that one would still go through.
	next.serial = uint64(d.p.now.UnixMilli())
	if d.prior != nil {
		edit.WasParked = d.prior.parked
		edit.EmptyHanded = len(typesOf(d.owned)) < len(d.prior.types) || len(d.markerSets) == 0
		next.serial = max(next.serial, d.prior.serial+1)
	}
	next.cachedUntil = d.cachedUntil(next)
	edit.Changes, edit.next = d.changesThatFit(managedTypes[:], *next)
	d.explainEdit(edit)
	existing := slices.DeleteFunc(slices.Clone(d.wanted), func(s model.RecordSet) bool { return model.FindSet(d.owned, s.Type).Type == "" })
	if len(existing) < len(d.wanted) && !model.EqualSets(existing, d.owned) {
		edit.Lesser = new(*edit)
		edit.Lesser.After = existing
		edit.Lesser.Changes, edit.Lesser.next = d.changesThatFit(typesOf(d.owned), *next)
	}
	d.edit = edit
}

func typesOf(sets []model.RecordSet) []model.RecordType {
	types := make([]model.RecordType, len(sets))
	for i, set := range sets {
		types[i] = set.Type
	}
	return types
}

// changes swaps the sets of some types for the wanted ones, and the marker with them.
func (d *decision) changes(types []model.RecordType, next marker) ([]model.Change, *marker) {
	var deletions, creations []model.Change
	next.types = nil
	for _, t := range managedTypes {
		before, after := model.FindSet(d.owned, t), model.FindSet(d.wanted, t)
		switch {
		case !slices.Contains(types, t) && d.marker != nil && slices.Contains(d.marker.types, t):
			after = before
		case !slices.Contains(types, t):
			continue
		case before.Equal(after) && d.unmarked(t):
			// A marker may go only on the set that was read, and only a swap makes sure
			// of that. Route 53 may refuse one that changes nothing, so the TTL is off
			// by a second until the next edit.
			after.TTL = max(after.TTL-1, 1-after.TTL)
		}
		if before.Type != "" && !before.Equal(after) {
			// A deletion repeats the values as the zone spells and orders them.
			deletions = append(deletions, model.Change{Delete: true, Set: model.FindSet(d.sets, t)})
		}
		if after.Type != "" && !before.Equal(after) {
			creations = append(creations, model.Change{Set: after})
		}
		if after.Type != "" {
			next.types = append(next.types, t)
		}
	}
	for _, set := range d.markerSets {
		deletions = append(deletions, model.Change{Delete: true, Set: set})
	}
	// With no marker to delete, creating one is what fails if another replica has been first.
	if len(next.types) == 0 && len(next.holders) == 0 && len(d.markerSets) > 0 {
		return deletions, nil
	}
	return append(append(deletions, creations...), model.Change{Set: next.record(d.key)}), &next
}

// unmarked reports whether the owner has a set of a type that no marker of its own covers yet.
func (d *decision) unmarked(t model.RecordType) bool {
	return len(d.published(t)) > 0 && (d.marker == nil || len(d.markerSets) == 0 || !slices.Contains(d.marker.types, t))
}

// changesThatFit is changes, unless that is too much for one request. Then it
// changes one type alone: the one that differs most, so that under steady
// churn each gets its turn.
func (d *decision) changesThatFit(types []model.RecordType, next marker) ([]model.Change, *marker) {
	if all, made := d.changes(types, next); (model.Size{}).Plus(all).Fits() {
		return all, made
	}
	var chosen model.RecordType
	most := -1
	for _, t := range types {
		before, after := d.published(t), d.wantedValues(t)
		due := !model.FindSet(d.owned, t).Equal(model.FindSet(d.wanted, t)) || d.unmarked(t)
		if n := len(missing(before, after)) + len(missing(after, before)); due && n > most {
			chosen, most = t, n
		}
	}
	// The other type still holds what the old marker vouched for.
	next.parked = false
	if d.marker != nil {
		next.groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.groups, d.marker.groups))))
	}
	return d.changes([]model.RecordType{chosen}, next)
}

func (d *decision) wantedValues(t model.RecordType) []string {
	return model.FindSet(d.wanted, t).Values
}

// missing returns the values that are not among the sorted others.
func missing(values, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		_, found := slices.BinarySearch(sorted, value)
		return found
	})
}

// cachedUntil carries the memory of a longer TTL across restarts and replicas,
// for the sake of terminate hooks.
func (d *decision) cachedUntil(next *marker) int64 {
	var until int64
	if d.prior != nil {
		until = d.prior.cachedUntil
	}
	for _, set := range d.owned {
		if after := model.FindSet(d.wanted, set.Type); !next.own && !d.parked && after.Type != "" && after.TTL < set.TTL {
			until = max(until, d.p.now.Add(AssumedPropagation).Unix()+set.TTL)
		}
	}
	if until <= d.p.now.Unix() {
		return 0
	}
	return until
}

// explainEdit fills in why the edit is made and whom it concerns.
func (d *decision) explainEdit(edit *Edit) {
	for _, t := range managedTypes {
		published := d.published(t)
		edit.Removes = edit.Removes || !edit.WasParked && len(missing(published, d.wantedValues(t))) > 0
		added := missing(d.wantedValues(t), published)
		for i := range d.claims {
			if c := &d.claims[i]; c.kind == t && c.member != nil && d.wins(c) {
				if _, isNew := slices.BinarySearch(added, c.value); isNew {
					d.cite(c.member, string(c.member.State))
				}
			}
		}
	}
	slices.Sort(d.causes)
	d.causes = slices.Compact(d.causes)
	switch {
	case d.adopted:
		d.causes = slices.Insert(d.causes, 0, "adopted")
	case len(d.causes) > 0:
	case d.parked && !edit.WasParked:
		d.causes = []string{"no member to serve it"}
	case len(d.wanted) == 0:
		d.causes = []string{"nothing to publish"}
	case !model.EqualSets(d.owned, d.wanted):
		d.causes = []string{"differs from what the tags ask for"}
	case len(d.markerSets) == 0:
		d.causes = []string{"its marker was deleted"}
	default:
		d.causes = []string{"the groups or rules behind it changed"}
	}
	edit.Cause = model.Abridge(d.causes, 2)
	edit.Withdrawn = d.withdrawn
}

func (d *decision) basis() Basis {
	basis := Basis{Strangers: len(d.strangers) > 0 || len(d.groups) == 0, Instances: slices.Compact(slices.Sorted(slices.Values(d.instances)))}
	basis.Names = d.targets
	for _, g := range d.groups {
		basis.Groups = append(basis.Groups, g.Name)
		if table := g.numbering.table; table != (Key{}) && !d.key.IsTable() && d.edit != nil && d.edit.Removes && d.byNumber && !g.numbering.unknown &&
			(d.prior == nil || d.prior.own || slices.Contains(d.prior.types, model.SRV)) {
			basis.Names = append(basis.Names, table)
		}
	}
	return basis
}
