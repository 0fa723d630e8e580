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
		set := canonicalSet(model.FindSet(d.Sets, t))
		exists := set.Type == t
		if exists && !set.Routed && d.prior != nil && slices.Contains(d.prior.Types, t) {
			d.owned = append(d.owned, set)
			continue
		}
		switch asked := d.anyClaim(func(c *claim) bool { return c.kind == t && d.wins(c) }); {
		case delegation != "":
			d.blocked = append(d.blocked, t)
		case exists && !set.Routed && d.mayAdopt(set, named):
			if !named && d.anyClaim(func(c *claim) bool { return !c.own && c.group.Partial }) {
				// The members that are not known yet may belong in the record too.
				d.blocked = append(d.blocked, t)
				continue
			}
			d.owned, d.adopted = append(d.owned, set), true
		case !asked:
		case model.FindSet(d.Sets, model.CNAME).Type != "":
			d.block(t, "a CNAME has the name", "Delete the CNAME or choose another name")
		case set.Routed:
			d.block(t, fmt.Sprintf("an alias or a routing policy has the name's %s record", t), "Give dnsd a name of its own and point the alias at that")
		case exists:
			d.block(t, fmt.Sprintf("an %s record that dnsd did not make has the name", t),
				"Delete that record, or let dnsd take it with --adopt "+d.key.Name)
		}
	}
	// Records that are already the owner's go on following the fleet.
	return d.conflict == "" && len(d.blocked) == 0 || d.Marker != nil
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
	default:
		d.reportConflict("another dnsd owner (another account, region or --owner) has the name",
			"Choose another name, or take it with dnsd sync --adopt "+d.key.Name)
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
