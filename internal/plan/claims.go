package plan

import (
	"errors"
	"fmt"
	"slices"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

// Parked names point at addresses that are reserved and never routed.
const (
	parkIPv4 = "192.0.2.1"
	parkIPv6 = "100::1"
	// shortTTL is the longest TTL of a name that is parked, or whose member is about to go.
	shortTTL = 10
)

func defaultPark(t model.RecordType) string {
	if t == model.AAAA {
		return parkIPv6
	}
	return parkIPv4
}

// claim is a group's interest in one value of one name.
type claim struct {
	fitness
	group    *group
	rule     *rule
	template *template     // nil for a service without a member
	member   *model.Member // nil for a claim that stands without a member
	kind     model.RecordType
	value    string // empty if the member has no such address
	own      bool
	// tentative is set when the claim rests on a number that is not stored yet.
	tentative bool
	// numbered is set when it rests on a number at all, and parkable when its template's names can be parked.
	numbered, parkable bool
	// suspect is set on a shared name from a suspect template.
	suspect bool
	// due is set when the desired capacity calls for a healthy member in the name.
	due bool
	// unready is set when the member is in service, but its rule's readiness does not vouch for it.
	unready bool
	// aside is set when its group is kept out of the name for its routing.
	aside bool
}

// isShared reports whether the claim is on a shared name's addresses, which routing and readiness act on.
func (c *claim) isShared() bool { return !c.own && c.kind.IsAddress() }

// unnamed is a member for which a template gives no name.
type unnamed struct {
	member   *model.Member
	template *template
	reason   string
}

// claimant works out the claims of one group.
type claimant struct {
	*group
	planner  *Planner
	emit     func(Key, claim)
	unnamed  []unnamed
	problems []model.Problem
	// notices are the problems that hold no record.
	notices []model.Problem
	// ready is the readiness of the rule at hand.
	ready rules.Ready
}

func (p *Planner) withdrawClaims(g *group) {
	for _, key := range g.keys {
		setOrDelete(p.claims, key, slices.DeleteFunc(p.claims[key], func(c claim) bool { return c.group == g }))
		p.touch(key)
	}
	g.keys, g.sharedKeys = g.keys[:0], nil
}

func (p *Planner) fileClaims(g *group) {
	c := claimant{group: g, planner: p, emit: func(key Key, c claim) {
		claims := p.claims[key]
		if len(claims) == 0 || claims[len(claims)-1].group != g {
			g.keys = append(g.keys, key)
			if !c.own {
				g.sharedKeys = append(g.sharedKeys, key)
			}
			p.touch(key)
		}
		p.claims[key] = append(claims, c)
	}}
	for _, r := range g.rules {
		c.standingClaims(r)
		c.ready = c.readinessOf(r)
		addressless, addressed := false, false
		for i := range g.Members {
			if m := &g.Members[i]; m.State != model.Departed {
				hasAddress := c.memberClaims(r, m)
				addressed = addressed || hasAddress
				addressless = addressless || !hasAddress && sharedFitness(m, false).rank != rankOut
			}
		}
		c.reportUnfilled(r)
		if addressless && !addressed && len(r.templates) > 0 {
			c.problems = append(c.problems, model.Problem{
				Kind: model.ProblemAddress, Group: g.Name, Tag: r.Source.Key, Value: r.Source.Value,
				Detail: "members are in service but have " + lacking(r.Address.In(r.templates[0].zone)),
				Remedy: "Give them one, or choose another with the rule's address tag, such as dnsd:address=private",
			})
		}
	}
	g.unnamed, g.memberProblems, g.notices = c.unnamed, c.problems, c.notices
}

// reportUnfilled reports a template whose instance tag no member in service has,
// which is what a mistyped key looks like.
func (c *claimant) reportUnfilled(r *rule) {
	for _, t := range r.templates {
		for _, key := range t.TagKeys() {
			serving, tagged := false, false
			for i := range c.Members {
				if m := &c.Members[i]; sharedFitness(m, false).rank != rankOut {
					serving, tagged = true, tagged || m.Instance.Tag(key) != ""
				}
			}
			if serving && !tagged {
				c.report(r, fmt.Errorf("no member in service has the instance tag %q", key))
			}
		}
	}
}

func (c *claimant) file(key Key, cl claim) {
	cl.group = c.group
	switch {
	case c.config.Paused:
		cl.fitness, cl.due = out("the group is paused"), false
	case c.Deleting:
		cl.fitness, cl.due = out("the group is being deleted"), false
	}
	c.emit(key, cl)
}

// report keeps the first problem of a rule: its members would all repeat it.
func (c *claimant) report(r *rule, err error) {
	if !slices.ContainsFunc(c.problems, func(p model.Problem) bool { return p.Tag == r.Source.Key }) {
		c.problems = append(c.problems, rules.TagProblem(c.Name, r.Source, err))
	}
}

// standingClaims files the claims that keep a name parked while it has no member.
func (c *claimant) standingClaims(r *rule) {
	for _, t := range r.templates {
		switch {
		case !t.Standing():
		case t.Numbered():
			for _, v := range c.numbering.vacant {
				c.park(r, t, v.slot, v.expected, v.due)
			}
		default:
			c.park(r, t, -1, c.Desired > 0, c.Desired > 0)
		}
	}
	// A service is never parked, but is the group's even while it has no member.
	for _, s := range r.services {
		if !s.Standing() {
			continue
		}
		if name, zone, err := s.place(r, rules.Values{Slot: -1}); err == nil {
			c.file(Key{Zone: zone.ID, Name: name}, claim{rule: r, suspect: s.suspect, due: c.Desired > 0})
		}
	}
}

func (c *claimant) park(r *rule, t *template, slot int, expected, due bool) {
	name, zone, err := t.place(r, rules.Values{Slot: slot})
	if err != nil {
		c.report(r, err)
		return
	}
	base := claim{rule: r, template: t, own: t.Own(), numbered: t.Numbered(), parkable: true, suspect: t.suspect && !t.Own(), due: due}
	for _, kind := range kinds(r.Address.In(zone)) {
		cl := base
		cl.kind, cl.value = kind, defaultPark(kind)
		if !r.Empty.At.IsValid() && (r.Empty.Park || expected && !r.Empty.Delete) {
			cl.rank = rankParkDefault
		}
		c.file(Key{Zone: zone.ID, Name: name}, cl)
	}
	if at := r.Empty.At; at.IsValid() {
		base.rank, base.kind, base.value = rankParkChosen, kindOf(at), at.String()
		c.file(Key{Zone: zone.ID, Name: name}, base)
	}
}

// memberClaims files a member's claims under one rule, and reports whether it
// has an address that the rule can publish.
func (c *claimant) memberClaims(r *rule, m *model.Member) (hasAddress bool) {
	slot, tentative := c.numbering.of(m)
	for _, t := range r.templates {
		hasAddress = hasAddress || firstAddress(m, r.Address.In(t.zone)).IsValid()
		name, zone, ok := c.name(r, t, rules.Values{Member: m, Slot: slot})
		if !ok {
			continue
		}
		base := claim{fitness: sharedFitness(m, false), rule: r, template: t, member: m, own: t.Own(), tentative: tentative && t.Numbered(), numbered: t.Numbered(), parkable: t.Standing()}
		if base.own {
			base.fitness, base.due = ownFitness(m), t.Numbered() && countsAsCapacity(m)
		} else {
			base.suspect, base.due = t.suspect, base.rank == rankLastResort
			base.judgeReadiness(c.ready)
		}
		address := r.Address.In(zone)
		if base.rank != rankOut && !firstAddress(m, address).IsValid() {
			base.fitness = out(lacking(address))
		}
		for _, kind := range kinds(address) {
			cl := base
			if cl.kind = kind; addressOf(m, address, kind).IsValid() {
				cl.value = addressOf(m, address, kind).String()
			}
			c.file(Key{Zone: zone.ID, Name: name}, cl)
		}
		if base.rank == rankOut && t.Numbered() && t.Standing() {
			// A number that is not stored yet is still a vacancy.
			c.park(r, t, slot, c.numbering.expected.Has(slot) || !tentative && c.numbering.expected.End > c.numbering.expected.First, false)
		}
		if t == r.target {
			c.pointerClaims(base, name, zone)
		}
	}
	return hasAddress
}

// name fills in a template for a member, and notes why if it cannot.
func (c *claimant) name(r *rule, t *template, v rules.Values) (string, model.Zone, bool) {
	name, zone, err := t.place(r, v)
	if err == nil {
		return name, zone, true
	}
	reason := err.Error()
	if own := ownFitness(v.Member); own.rank == rankOut {
		reason = own.reason
	} else if errors.Is(err, rules.LackAddress) {
		reason = lacking(r.Address.In(t.zone))
	} else if !errors.As(err, new(rules.Lack)) {
		c.report(r, err)
	}
	c.unnamed = append(c.unnamed, unnamed{v.Member, t, reason})
	return "", zone, false
}

// place returns the name that a template gives, and its zone.
func (t *template) place(r *rule, v rules.Values) (string, model.Zone, error) {
	fill := func(zone model.Zone) (string, error) {
		v.Address = firstAddress(v.Member, r.Address.In(zone))
		return t.Name(v)
	}
	name, err := fill(t.zone)
	if err != nil || t.deeper == nil {
		return name, t.zone, err
	}
	zone, err := t.deeper.For(name)
	if err != nil {
		return "", zone, err
	}
	// The zone decides the address, and so what {ip} shows.
	name, err = fill(zone)
	return name, zone, err
}
