package plan

import (
	"cmp"
	"slices"

	"dnsd/internal/model"
	"dnsd/internal/stored"
)

// sortShares tells the owner's routed sets from those of others. With --adopt,
// it takes the shares that stand for the same members or the same region. Any
// other share is somebody else's even then: it may be another region's.
func (d *decision) sortShares() {
	r := d.routing
	takenOwners, takenSets := d.seizable()
	if d.Marker != nil {
		r.was = d.Marker.Policy
	}
	for _, set := range slices.Concat(d.Sets, d.Beside) {
		owner := stored.OwnerOf(set)
		switch {
		case set.Type == model.TXT && takenOwners[owner]:
			r.seizedMarkers = append(r.seizedMarkers, set)
		case set.Type == model.TXT:
			r.crowded = true
		case !set.Type.IsAddress() || owner == "" && !set.Routed:
		case owner == d.zone.Owner:
			r.mine = append(r.mine, set)
			if set.Routed {
				r.was = set.Routing.Policy
			}
		case takenOwners[owner] || owner == "" && slices.ContainsFunc(takenSets, set.Is):
			r.mine, r.seized = append(r.mine, set), append(r.seized, set)
		case set.Routed:
			r.others = append(r.others, set)
		}
	}
	for _, set := range r.others {
		if set.ID() != "" && (d.asksFor(set.Type) || model.FindSet(r.mine, set.Type).Type != "") {
			r.theirs, r.crowded = cmp.Or(r.theirs, set.Routing.Policy), true
		}
	}
}

func (d *decision) asksFor(t model.RecordType) bool {
	return d.anyClaim(func(c *claim) bool { return c.kind == t })
}

// seizable returns the other owners, and the hand-made sets, that --adopt may take the place of.
func (d *decision) seizable() (owners map[string]bool, sets []model.RecordSet) {
	// Adoption drops every value that no claim asks for, so all members must be known.
	if !slices.Contains(d.p.opts.Adopt, d.key.Name) || d.p.opts.Purge || d.anyGroup(func(g *group) bool { return g.Partial }) {
		return nil, nil
	}
	owners = map[string]bool{}
	for _, set := range d.Sets {
		if set.ID() == "" || set.Routing.Policy == model.OtherPolicy {
			continue
		}
		values := canonicalSet(stored.Answer(set, d.Beside)).Values
		replaced := d.anyClaim(func(c *claim) bool {
			sameRegion := c.rule.Routing.Policy == model.Latency && set.Routing.Policy == model.Latency && set.Routing.Location == d.p.store.Owner.Region
			return c.kind == set.Type && !c.group.config.Paused && !c.group.Deleting && (sameRegion || c.member != nil && slices.Contains(values, c.value))
		})
		switch owner := stored.OwnerOf(set); {
		case !replaced || owner == d.zone.Owner:
		case owner == "":
			sets = append(sets, set)
		case d.p.opts.TakeOver && !d.hasNewerMarker(owner):
			owners[owner] = true
		}
	}
	return owners, sets
}

func (d *decision) hasNewerMarker(owner string) bool {
	return slices.ContainsFunc(d.Beside, func(set model.RecordSet) bool {
		marker := stored.Parse([]model.RecordSet{set})
		return marker != nil && marker.Version > stored.Version && stored.OwnerOf(set) == owner
	})
}

func (d *decision) seizedMarkers() []model.RecordSet {
	if d.routing == nil {
		return nil
	}
	return d.routing.seizedMarkers
}

// seized reports whether a value is in a share that is being taken from somebody else.
func (d *decision) seized(t model.RecordType, value string) bool {
	return d.routing != nil && slices.ContainsFunc(d.routing.seized, func(set model.RecordSet) bool {
		return set.Type == t && slices.Contains(canonicalSet(set).Values, value)
	})
}
