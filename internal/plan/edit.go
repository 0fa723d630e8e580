package plan

import (
	"slices"
	"time"

	"dnsd/internal/model"
)

// AssumedPropagation is how long a change is taken to need to reach all of
// Route 53's servers when it cannot be asked.
const AssumedPropagation = time.Minute

// firstSerials is how many values the serial of a new marker can have.
const firstSerials = 1_000_000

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
		Key: d.key, Before: d.owned, After: d.wanted, Parked: d.parked, Shared: !next.own,
		Tentative: d.anyClaim(func(c *claim) bool { return c.tentative }),
	}
	// A name that is deleted and made again must not get its old marker back, or
	// a write that was planned on that one would still go through.
	next.serial = 1 + uint64(d.p.now.UnixMilli())%firstSerials
	if d.prior != nil {
		edit.WasParked = d.prior.parked
		edit.EmptyHanded = len(typesOf(d.owned)) < len(d.prior.types) || len(d.markerSets) == 0
		next.serial = d.prior.serial + 1
	}
	next.cachedUntil = d.cachedUntil(next)
	edit.Changes = d.changesThatFit(d.wanted, *next)
	d.explainEdit(edit)
	existing := slices.DeleteFunc(slices.Clone(d.wanted), func(s model.RecordSet) bool { return model.FindSet(d.owned, s.Type).Type == "" })
	if len(existing) < len(d.wanted) && !model.EqualSets(existing, d.owned) {
		edit.Lesser = new(*edit)
		edit.Lesser.After, edit.Lesser.Changes = existing, d.changesThatFit(existing, *next)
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

// changes swaps the owned sets for others, and the marker with them.
func (d *decision) changes(sets []model.RecordSet, next *marker) []model.Change {
	var changes []model.Change
	for _, set := range d.owned {
		if !set.Equal(model.FindSet(sets, set.Type)) {
			changes = append(changes, model.Change{Delete: true, Set: set})
		}
	}
	for _, set := range d.markerSets {
		changes = append(changes, model.Change{Delete: true, Set: set})
	}
	for _, set := range sets {
		if !set.Equal(model.FindSet(d.owned, set.Type)) {
			changes = append(changes, model.Change{Set: set})
		}
	}
	if next.types = typesOf(sets); len(sets) > 0 || len(next.holders) > 0 {
		changes = append(changes, model.Change{Set: next.record(d.key)})
	}
	return changes
}

// changesThatFit is changes, unless that is too much for one request. Then it
// changes one type alone: the one that differs most, so that under steady
// churn each gets its turn.
func (d *decision) changesThatFit(wanted []model.RecordSet, next marker) []model.Change {
	if all := d.changes(wanted, &next); (model.Size{}).Plus(all).Fits() {
		return all
	}
	var chosen model.RecordType
	most := -1
	for _, t := range managedTypes {
		before, after := model.FindSet(d.owned, t), model.FindSet(wanted, t)
		if n := len(missing(before.Values, after.Values)) + len(missing(after.Values, d.published(t))); !before.Equal(after) && n > most {
			chosen, most = t, n
		}
	}
	sets := slices.DeleteFunc(slices.Clone(d.owned), func(s model.RecordSet) bool { return s.Type == chosen })
	if set := model.FindSet(wanted, chosen); set.Type != "" {
		sets = append(sets, set)
		sortSets(sets)
	}
	// The other type still holds what the old marker vouched for.
	next.parked = false
	if d.marker != nil {
		next.groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.groups, d.marker.groups))))
	}
	return d.changes(sets, &next)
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
