package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

const targetTaken = "its own name is in conflict"

// pointerClaims files the SRV and PTR claims that point at a member's own name.
func (c *claimant) pointerClaims(target claim, name string, zone model.Zone) {
	r, m := target.rule, target.member
	target.due = false
	if c.planner.taken[Key{Zone: zone.ID, Name: name}] && target.rank != rankOut {
		target.fitness = out(targetTaken)
	}
	for _, s := range r.services {
		serviceName, serviceZone, ok := c.name(r, s.template, rules.Values{Member: m})
		if ok && !serviceZone.Private && r.keepsPrivate(zone) {
			c.report(r, fmt.Errorf("%s is in a public zone, but would point at names in a private one", serviceName))
		} else if ok {
			cl := target
			cl.own, cl.kind, cl.value = false, model.SRV, "0 0 "+strconv.Itoa(int(s.port))+" "+name+"."
			cl.template, cl.suspect = s.template, s.suspect
			if cl.rank != rankOut {
				cl.fitness = sharedFitness(m, true)
			}
			c.file(Key{Zone: serviceZone.ID, Name: serviceName}, cl)
		}
	}
	if !r.PTR {
		return
	}
	var failure error
	placed := false
	for _, kind := range kinds(r.Address.In(zone)) {
		if address := addressOf(m, r.Address.In(zone), kind); address.IsValid() {
			reverse := reverseName(address)
			reverseZone, err := c.reverseZone(r, reverse, zone)
			if err != nil {
				failure = fmt.Errorf("no reverse record for %s: %w", address, err)
				continue
			}
			cl := target
			cl.kind, cl.value, placed = model.PTR, name+".", true
			c.file(Key{Zone: reverseZone.ID, Name: reverse}, cl)
		}
	}
	if !placed && failure != nil {
		c.report(r, failure)
	}
}

// keepsPrivate reports whether the rule's names in a zone must not show in a
// public one: they can spell a private address that nobody chose to publish.
func (r *rule) keepsPrivate(zone model.Zone) bool {
	return zone.Private && r.Address == rules.Address{}
}

// reverseZone prefers a zone that is as private as the name pointed at.
func (c *claimant) reverseZone(r *rule, reverse string, target model.Zone) (model.Zone, error) {
	zone, err := rules.ZoneChoice{Private: target.Private, Public: !target.Private}.Among(c.planner.zones).For(reverse)
	if err != nil && !r.keepsPrivate(target) {
		return rules.Zones(c.planner.zones).For(reverse)
	}
	return zone, err
}

func reverseName(address netip.Addr) string {
	labels, domain := strings.Split(address.String(), "."), ".in-addr.arpa"
	if address.Is6() {
		labels, domain = strings.Split(strings.ReplaceAll(address.StringExpanded(), ":", ""), ""), ".ip6.arpa"
	}
	slices.Reverse(labels)
	return strings.Join(labels, ".") + domain
}

// mayPointInto reports whether the group's SRV and PTR records can have their targets in a zone.
func (g *group) mayPointInto(zone string) bool {
	return g.mistyped() || !g.ours || slices.ContainsFunc(g.rules, func(r *rule) bool {
		return r.target != nil && (r.PTR || len(r.services) > 0) && (r.target.zone.ID == zone || r.target.deeper != nil)
	})
}

// mayLeadOutOfReach reports whether an SRV or PTR value may be a held group's,
// with its target in a zone that cannot be looked up.
func (d *decision) mayLeadOutOfReach(t model.RecordType, value string) bool {
	hides := func(z model.Zone) bool { return !z.Deleted && (z.Name == "" || rules.Within(targetOf(value), z.Name)) }
	return slices.ContainsFunc(d.p.store.MissingZones, hides) &&
		d.anyGroup(func(g *group) bool { return g.held() && (t == model.SRV || g.hasReverse(d.key.Name)) })
}

// hasReverse reports whether a reverse name may be that of a member that has not left.
func (g *group) hasReverse(name string) bool {
	return g.Partial || slices.ContainsFunc(g.Members, func(m model.Member) bool {
		return !m.Left() && slices.ContainsFunc(m.Instance.Addresses(), func(a netip.Addr) bool { return reverseName(a) == name })
	})
}
