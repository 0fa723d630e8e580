package plan

import (
	"fmt"
	"slices"

	"dnsd/internal/model"
	"dnsd/internal/stored"
)

// establishOwnership finds the sets that are the owner's to change, adopting
// where it may, and reports whether anything can be done with the name.
func (d *decision) establishOwnership() bool {
	named := slices.Contains(d.p.opts.Adopt, d.key.Name)
	if named && d.Marker == nil && d.anyGroup(func(g *group) bool { return g.Partial }) && len(d.Sets) > 0 {
		// Whether the record is right cannot be told until every member is known.
		return false
	}
	if d.Marker == nil && len(d.MarkerSets) > 0 && !d.takeOver(named) {
		return false
	}
	delegation := d.zone.Delegation(d.key.Name)
	if delegation != "" && d.anyClaim(d.wins) {
		d.reportConflict("the NS record at "+delegation+" hands the name to other servers, so resolvers never ask this zone for it",
			"Give dnsd the zone "+delegation+" as --zone, choose another name, or delete the NS record")
	}
	for _, t := range stored.Types {
		listed := model.FindSet(d.Sets, t)
		set := canonicalSet(listed)
		exists := set.Type == t
		if exists && !set.Routed && d.prior != nil && slices.Contains(d.prior.Types, t) {
			d.own(set, listed)
			d.ownShares(t)
			continue
		}
		if d.ownShares(t) {
			continue
		}
		// A member that lacks an address of this type is still not the host that a stranger's record leads to.
		asks := func(c *claim) bool { return c.kind == t && (d.wins(c) || exists && c.own && c.rank != rankOut) }
		switch asked := d.anyClaim(asks); {
		case delegation != "":
			d.blocked = append(d.blocked, t)
		case exists && !set.Routed && d.mayAdopt(set, named):
			if !named && d.anyClaim(func(c *claim) bool { return !c.own && c.group.Partial }) {
				// The members that are not known yet may belong in the record too.
				d.blocked = append(d.blocked, t)
				continue
			}
			d.own(set, listed)
			d.adopted = true
		case !asked:
		case model.FindSet(d.Sets, model.CNAME).Type != "":
			d.block(t, "a CNAME has the name", "Delete the CNAME or choose another name")
		case exists && !set.Routed && d.policy() != model.Plain:
			d.block(t, fmt.Sprintf("a plain %s record that dnsd did not make has the name, and the tags ask for %s", t, describe(d.policy())),
				"Make that record a share with the same policy, delete it, or let dnsd take it with dnsd sync --adopt "+d.key.Name)
		case exists && !set.Routed:
			d.block(t, fmt.Sprintf("an %s record that dnsd did not make has the name", t),
				"Delete that record, or let dnsd take it with dnsd sync --adopt "+d.key.Name)
		default:
			d.checkOthers(t)
		}
	}
	// Records that are already the owner's go on following the fleet.
	return d.conflict == "" && len(d.blocked) == 0 || d.Marker != nil
}

func (d *decision) own(set model.RecordSet, listed ...model.RecordSet) {
	if set.Type != "" {
		d.owned = append(d.owned, set)
	}
	d.listed = append(d.listed, listed...)
}

// ownShares takes the owner's shares of a type, and reports whether it has any.
// Their identifiers say whose they are, so they are its own without a marker too.
func (d *decision) ownShares(t model.RecordType) (has bool) {
	if d.routing == nil {
		return false
	}
	ofType := func(set model.RecordSet) bool { return set.Type == t }
	mine := slices.DeleteFunc(slices.Clone(d.routing.mine), func(set model.RecordSet) bool { return !ofType(set) })
	has = slices.ContainsFunc(mine, func(set model.RecordSet) bool { return set.Routed })
	if slices.ContainsFunc(d.routing.seized, ofType) {
		if d.checkOthers(t); slices.Contains(d.blocked, t) {
			d.routing.seizedMarkers = nil
			return true
		}
		d.adopted = true
	}
	d.own(d.folded(t), mine...)
	return has
}

// heldSharers returns the held groups that have a member in the owner's shares.
// With the marker gone and the tags mistyped, nothing else ties them to the name.
// Any group may be one until its members are described.
func (d *decision) heldSharers() (groups []*group) {
	for _, set := range slices.Concat(d.Sets, d.Beside) {
		if !set.Type.IsAddress() || stored.OwnerOf(set) != d.zone.Owner {
			continue
		}
		for _, g := range d.p.groups {
			unseen := !g.known.Described && d.p.store.Follows(g.known)
			if unseen || g.held() && !g.Deleting && slices.ContainsFunc(canonicalSet(set).Values, func(v string) bool { return g.userOf(v).current() }) {
				groups = append(groups, g)
			}
		}
	}
	return groups
}

// checkOthers blocks a type whose wanted sets cannot stand beside those of others.
func (d *decision) checkOthers(t model.RecordType) {
	others := d.Sets
	if d.routing != nil {
		others = d.routing.others
	}
	switch set := model.FindSet(others, t); {
	case set.Routed && (set.Routing.Policy != d.policy() || !t.IsAddress()):
		theirs := set.Routing.Policy
		if !t.IsAddress() {
			theirs = model.OtherPolicy
		}
		detail, remedy := clash(theirs, d.policy())
		d.block(t, detail, remedy)
	case t.IsAddress() && d.crowded() && d.policy() == model.Plain:
		d.block(t, "another dnsd owner has a share in the name, and the tags ask for a plain record", "Give the groups here the other owner's dnsd:routing or a dnsd:weight, or choose another name")
	}
}

func (d *decision) policy() model.Policy {
	if d.routing == nil {
		return model.Plain
	}
	return d.routing.policy
}

// taken reports whether a member's own name leads to somebody else's host, or nowhere.
func (d *decision) taken() bool {
	foreign := d.Marker == nil && len(d.MarkerSets) > 0 || slices.ContainsFunc(d.blocked, model.RecordType.IsAddress)
	return d.conflict != "" && foreign && d.anyClaim(func(c *claim) bool { return c.own && c.kind.IsAddress() && d.wins(c) })
}

// takeOver deals with a marker that is not the owner's.
func (d *decision) takeOver(named bool) bool {
	other := stored.Parse(d.MarkerSets)
	switch {
	case other != nil && other.Version <= stored.Version && named && d.p.opts.TakeOver && !d.key.IsSlotRecord():
		d.prior, d.adopted = other, true
		return true
	case !d.key.IsSlotRecord() && !d.anyClaim(d.wins):
	case other == nil:
		d.reportConflict("a record that is not a marker stands at "+d.key.MarkerName(), "Delete that record")
	case other.Version > stored.Version:
		d.reportConflict("a newer version of dnsd manages the name", "Upgrade this dnsd")
	case d.policy() != model.Plain:
		d.reportConflict("another dnsd owner (another account, region or --owner) has the name as a plain record, and the tags ask for "+describe(d.policy()),
			"Give that owner's groups "+tagFor(d.policy())+" too, and this one joins at its next audit; or take the name with dnsd sync --adopt "+d.key.Name)
	default:
		d.reportConflict("another dnsd owner (another account, region or --owner) has the name",
			"Choose another name, share it by giving both owners' groups a dnsd:weight or dnsd:routing, or take it with dnsd sync --adopt "+d.key.Name)
	}
	return false
}

// mayAdopt reports whether an unmarked plain set can become the owner's.
func (d *decision) mayAdopt(set model.RecordSet, named bool) bool {
	if named {
		return d.anyClaim(func(c *claim) bool { return c.kind == set.Type && !c.group.config.Paused && !c.group.Deleting })
	}
	// An address from dnsd:empty proves nothing: whoever tags a group can choose it.
	chosen := set.Type.IsAddress() && d.best[family(set.Type)] == rankParkChosen
	return !chosen && slices.Equal(set.Values, d.claimedValues(set.Type))
}

func (d *decision) block(t model.RecordType, detail, remedy string) {
	d.blocked = append(d.blocked, t)
	d.reportConflict(detail, remedy)
}

func (d *decision) reportConflict(detail, remedy string) {
	if d.conflict == "" {
		d.conflict = detail
		d.problem(model.ProblemConflict, detail, remedy)
	}
}
