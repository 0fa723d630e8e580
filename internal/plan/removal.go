package plan

import (
	"net/netip"
	"slices"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

// keeps decides the fate of a published value that no winning claim asks for.
// It goes only if the fleet explains why, or a second look has confirmed that
// nothing does.
func (d *decision) keeps(t model.RecordType, value string) bool {
	if d.adopted && d.marker == nil {
		return false
	}
	if t.IsAddress() && (value == defaultPark(t) || d.prior != nil && d.prior.parked) {
		switch mistyped := d.anyGroup(func(g *group) bool { return g.mistyped() && !g.Deleting && d.lists(g) }); {
		case mistyped && d.best[family(t)] < rankParkChosen:
			// The mistyped key may be the one that parked the name, or chose where.
			return d.freeze()
		case len(d.claims) > 0 && !d.anyGroup(func(g *group) bool { return g.numbering.unknown }):
			return false
		case d.markedPaused() || d.anyGroup(func(g *group) bool { return g.held() && !g.Deleting }):
			return d.freeze()
		}
		return d.doubt(value, "nothing asks for the name")
	}
	// An SRV value names a slot, which may have passed from a member that left to one that serves.
	d.byNumber = d.byNumber || t == model.SRV
	taken := d.anyClaim(func(c *claim) bool { return c.value == value && c.reason == targetTaken })
	if taken || !t.IsAddress() && d.anyGroup((*group).held) {
		d.targets = append(d.targets, d.p.keysOf(targetOf(value))...)
	}
	if taken {
		d.causes = append(d.causes, targetOf(value)+" is in conflict")
		return false
	}
	if g, use := d.source(t, value); g != nil {
		return d.keepsFor(g, use, t, value)
	}
	switch {
	case d.markedPaused():
		return d.freeze()
	case d.anyClaim(func(c *claim) bool { return c.own && c.rank == rankServing && family(c.kind) == family(t) }):
		// The name is one member's, and that member is here to say what it holds.
		d.byNumber = true
		for i := range d.claims {
			if m := d.claims[i].member; m != nil {
				d.instances = append(d.instances, m.ID)
			}
		}
		return false
	}
	return d.doubt(value, value+" belongs to no member")
}

// keepsFor decides the fate of a value that stands for a known member.
func (d *decision) keepsFor(g *group, use addressUse, t model.RecordType, value string) bool {
	m := use.member
	own := d.prior != nil && d.prior.own
	claimed := d.anyClaim(func(c *claim) bool { return c.group == g && c.kind == t })
	reason := ownStanding(m).reason
	switch {
	case g.config.Paused:
		return d.freeze()
	case m.Instance == nil && !m.Left() && m.State.Phase() != model.PhaseLeaving && d.doubt(value, ""):
		// That EC2 has not described the member says nothing against it.
		return true
	case m.State == model.Departed && m.Instance != nil && m.Instance.Power.On() && m.Instance.Group() == g.Name && d.doubt(value, ""):
		// EC2 still has it in the group, and the reads that missed it may be older than the record.
		return true
	case reason != "":
	case use.former:
		reason = "changed address"
	case g.Deleting:
		reason = "its group is being deleted"
	case g.mistyped() && d.mayHaveAskedFor(m, t, value):
		for _, c := range d.claims {
			if c.member == m && c.kind == t {
				d.displaced = append(d.displaced, c.value)
			}
		}
		return d.freeze()
	case !own && (claimed || m.State.Phase() == model.PhaseLeaving || m.State.Phase() == model.PhaseRefreshing):
		reason = sharedStanding(m, t == model.SRV).reason
	case claimed && !g.numbering.unknown:
	case g.held():
		return d.freeze()
	case d.doubt(value, ""):
		return true
	}
	if reason == "" {
		reason, d.byNumber = "no tag asks for this record", true
	}
	d.cite(m, reason)
	if !own {
		d.withdrawn = append(d.withdrawn, m.ID)
	}
	return false
}

// mayHaveAskedFor reports whether a member would still have a value in the name,
// if it is only a typo that has changed its address or its own name.
func (d *decision) mayHaveAskedFor(m *model.Member, t model.RecordType, value string) bool {
	if d.anyClaim(func(c *claim) bool { return c.member == m && c.value == value }) {
		return false
	}
	if d.prior != nil && d.prior.own {
		return d.anyClaim(func(c *claim) bool { return c.member == m && c.kind == t })
	}
	return sharedStanding(m, t == model.SRV).rank >= max(rankLastResort, d.best[family(t)])
}

func (d *decision) freeze() bool {
	d.frozen = true
	return true
}

// doubt keeps a value unless its absence from the fleet has been confirmed.
func (d *decision) doubt(value, cause string) (kept bool) {
	if !d.confirmed[value] {
		d.doubts = append(d.doubts, value)
		return true
	}
	d.dismissed, d.byNumber = append(d.dismissed, value), true
	if cause != "" {
		d.causes = append(d.causes, cause)
	}
	return false
}

// cite names a member as a cause of the edit.
func (d *decision) cite(m *model.Member, what string) {
	d.instances = append(d.instances, m.ID)
	d.causes = append(d.causes, m.ID+": "+what)
}

// source finds the member that a published value stands for, among the groups
// behind the name. A member that is still there wins over one that left.
func (d *decision) source(t model.RecordType, value string) (*group, addressUse) {
	addresses := []string{value}
	if !t.IsAddress() {
		if i := slices.IndexFunc(d.claims, func(c claim) bool { return c.value == value }); i >= 0 {
			return d.claims[i].group, addressUse{member: d.claims[i].member}
		}
		// A slot's name may have passed to a member that the PTR is not about.
		addresses = slices.DeleteFunc(d.p.addressesOf(targetOf(value)), func(address string) bool {
			parsed, err := netip.ParseAddr(address)
			return t == model.PTR && (err != nil || reverseName(parsed) != d.key.Name)
		})
	}
	var found *group
	var best addressUse
	for _, address := range addresses {
		for _, g := range d.groups {
			if use := g.userOf(address); use.member != nil && !best.current() {
				found, best = g, use
			}
		}
	}
	return found, best
}

// targetOf returns the name that an SRV or PTR value points at.
func targetOf(value string) string {
	return strings.TrimSuffix(value[strings.LastIndexByte(value, ' ')+1:], ".")
}

// keysOf returns a name's key in each zone that could hold it.
func (p *Planner) keysOf(name string) []Key {
	var keys []Key
	for _, z := range p.opts.Zones {
		if rules.Within(name, z.Name) {
			keys = append(keys, Key{z.ID, name})
		}
	}
	return keys
}

// addressesOf returns the addresses published at a name, in any zone.
func (p *Planner) addressesOf(name string) []string {
	var addresses []string
	for _, key := range p.keysOf(name) {
		if e := p.entries[key]; e != nil {
			for _, t := range addressTypes {
				addresses = append(addresses, canonicalSet(model.FindSet(e.sets, t)).Values...)
			}
		}
	}
	return addresses
}
