package plan

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"dnsd/internal/model"
)

// keeps decides the fate of a published value that no winning claim asks for.
// It goes only if the fleet explains why, or two reads agree that nothing does.
func (d *decision) keeps(t model.RecordType, value string) bool {
	switch {
	case d.adopted && (d.Marker == nil || d.seized(t, value)):
		return false
	case t.IsAddress() && (value == defaultPark(t) || d.prior != nil && d.prior.Parked):
		return d.keepsParking(t, value)
	case !t.IsAddress():
		d.targets = append(d.targets, targetOf(value))
		if d.anyClaim(func(c *claim) bool { return c.value == value && c.reason == targetTaken }) {
			return d.remove(value, targetOf(value)+" is in conflict")
		}
	}
	switch g, use := d.source(t, value); {
	case g != nil:
		return d.keepsFor(g, use, t, value)
	case d.markedPaused(), !t.IsAddress() && d.mayLeadOutOfReach(t, value):
		return d.hold()
	case d.anyClaim(func(c *claim) bool { return c.own && c.rank == rankServing && family(c.kind) == family(t) }):
		// The name is one member's, and that member is here to say what it holds.
		return false
	}
	return d.doubt(value) || d.remove(value, value+" belongs to no member")
}

func (d *decision) keepsParking(t model.RecordType, value string) bool {
	switch mistyped := d.anyGroup(func(g *group) bool { return g.mistyped() && !g.Deleting && d.lists(g) }); {
	case d.best[family(t)] >= rankLastResort:
		// Beside a member, it would lead some clients nowhere.
		return false
	case mistyped && d.best[family(t)] < rankParkChosen:
		// The mistyped key may be the one that parked the name, or chose where.
		return d.hold()
	case len(d.claims) > 0 && !d.anyGroup(func(g *group) bool { return g.numbering.unknown }):
		return false
	case d.markedPaused() || d.anyGroup(func(g *group) bool { return g.held() && !g.Deleting }):
		return d.hold()
	}
	return d.doubt(value) || d.remove(value, "nothing asks for the name")
}

// keepsFor decides the fate of a value that stands for a known member.
func (d *decision) keepsFor(g *group, use addressUse, t model.RecordType, value string) bool {
	m, phase := use.member, use.member.State.Phase()
	own := d.prior != nil && d.prior.Own
	claimed := d.anyClaim(func(c *claim) bool { return c.group == g && c.kind == t })
	// That EC2 has not described a member says nothing against it.
	unsure := m.Instance == nil && !m.Left() && phase != model.PhaseLeaving || g.stillHas(m)
	reason := ownFitness(m).reason
	switch {
	case g.config.Paused:
		return d.hold()
	case unsure && d.doubt(value):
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
		return d.hold()
	case !own && (claimed || phase == model.PhaseLeaving || phase == model.PhaseRefreshing):
		reason = sharedFitness(m, t == model.SRV).reason
		if i := slices.IndexFunc(d.claims, func(c claim) bool { return c.member == m && (c.unready || c.aside) }); i >= 0 {
			reason = d.claims[i].reason
		}
	case claimed && !g.numbering.unknown:
	case g.held():
		return d.hold()
	case d.doubt(value):
		return true
	}
	return d.remove(value, m.ID+": "+cmp.Or(reason, "no tag asks for this record"))
}

// mayHaveAskedFor reports whether a member would still have a value in the name,
// if it is only a typo that has changed its address or its own name.
func (d *decision) mayHaveAskedFor(m *model.Member, t model.RecordType, value string) bool {
	if d.anyClaim(func(c *claim) bool { return c.member == m && c.value == value }) {
		return false
	}
	if d.prior != nil && d.prior.Own {
		return d.anyClaim(func(c *claim) bool { return c.member == m && c.kind == t })
	}
	return sharedFitness(m, t == model.SRV).rank >= max(rankLastResort, d.best[family(t)])
}

// hold keeps a value for a group that is held or paused.
func (d *decision) hold() (kept bool) {
	d.held = true
	return true
}

// doubt keeps a value until the facts say that nothing explains it.
func (d *decision) doubt(value string) (kept bool) {
	if d.p.store.Unexplained(d.key, value) {
		d.dismissed = append(d.dismissed, value)
		return false
	}
	d.doubts = append(d.doubts, value)
	return true
}

// remove lets a value go, and notes why.
func (d *decision) remove(value, cause string) (kept bool) {
	if d.causes == nil {
		d.causes = map[string]string{}
	}
	d.causes[value] = cause
	return false
}

// source finds the member that a published value stands for, among the groups
// behind the name. A member that is still there wins over one that left.
func (d *decision) source(t model.RecordType, value string) (*group, addressUse) {
	for i := 0; i < len(d.claims) && !t.IsAddress(); i++ {
		if c := &d.claims[i]; c.value == value {
			return c.group, addressUse{member: c.member}
		}
	}
	g, use := d.leadsTo(t, value)
	if g != nil && t.IsAddress() && d.prior != nil && d.prior.Own && namesAnother(d.key.Name, use.member) {
		// The member has only been given the address of the instance that the name is for.
		return nil, addressUse{}
	}
	return g, use
}

var instanceID = regexp.MustCompile(`i-[0-9a-f]{17}`)

func namesAnother(name string, m *model.Member) bool {
	return !strings.Contains(name, m.ID) && instanceID.MatchString(name)
}

// leadsTo finds the member that a value leads to as the zones are now.
func (d *decision) leadsTo(t model.RecordType, value string) (found *group, best addressUse) {
	addresses := []string{value}
	if !t.IsAddress() {
		// A slot's name may have passed to a member that the PTR is not about.
		addresses = slices.DeleteFunc(d.p.addressesOf(targetOf(value)), func(address string) bool {
			parsed, err := netip.ParseAddr(address)
			return t == model.PTR && (err != nil || reverseName(parsed) != d.key.Name)
		})
	}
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

// addressesOf returns the addresses published at a name, in any zone.
func (p *Planner) addressesOf(name string) (addresses []string) {
	for _, key := range p.keysOf(name) {
		for _, t := range addressTypes {
			addresses = append(addresses, canonicalSet(model.FindSet(p.store.Name(key).Sets, t)).Values...)
		}
	}
	return addresses
}
