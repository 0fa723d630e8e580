package plan

import (
	"slices"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/stored"
)

// Step is one value that an edit adds or removes.
//
// What a step depends on follows from the value alone, and not from the path by
// which the decision was reached. So a new case in a decision cannot forget a fact.
type Step struct {
	Deps []facts.Dep
	// Alone is set when the step is right whatever becomes of the others.
	Alone bool
	// NewType is set when the name has no set of the step's type yet.
	NewType bool

	kind      model.RecordType
	value     string
	adds      bool
	tentative bool
	member    *model.Member // whose value it is, if that is known
}

// groupDeps returns the groups behind the name, on which every decision depends.
func (d *decision) groupDeps() (deps []facts.Dep) {
	if d.p.opts.Purge {
		return nil
	}
	if len(d.strangers) > 0 || len(d.groups) == 0 {
		deps = append(deps, facts.Dep{Kind: facts.OnListing})
	}
	for _, g := range d.groups {
		deps = append(deps, facts.Dep{Kind: facts.OnGroup, Group: g.Name})
	}
	return deps
}

// steps returns the differences between the published values and the wanted ones.
func (d *decision) steps() (steps []Step) {
	if d.p.opts.Purge {
		return nil
	}
	for _, t := range typesOf(d.owned, d.wanted) {
		published, wanted := d.published(t), d.wantedValues(t)
		added := missing(wanted, published)
		adding := make([]Step, len(added))
		for i, value := range added {
			adding[i] = Step{kind: t, value: value, adds: true, NewType: len(published) == 0}
		}
		for i := range d.claims {
			if c := &d.claims[i]; c.kind == t && c.member != nil && d.wins(c) {
				if at, isNew := slices.BinarySearch(added, c.value); isNew {
					d.restOnClaim(&adding[at], c)
				}
			}
		}
		steps = append(steps, adding...)
		for _, value := range missing(published, wanted) {
			steps = append(steps, d.removal(t, value))
		}
	}
	return steps
}

func (d *decision) restOnClaim(step *Step, c *claim) {
	step.member = c.member
	step.tentative = step.tentative || c.tentative
	// An own name must not get a second address, and a last resort depends on all the others.
	step.Alone = !step.tentative && !c.own && c.rank == rankServing
	step.Deps = append(step.Deps, c.deps()...)
	if c.numbered {
		step.Deps = append(step.Deps, facts.Dep{Kind: facts.OnName, Key: c.group.numbering.record})
	}
	step.Deps = append(step.Deps, d.targetDeps(c.kind, c.value)...)
}

func (d *decision) removal(t model.RecordType, value string) Step {
	step := Step{kind: t, value: value, Alone: slices.Contains(d.dismissed, value), Deps: d.targetDeps(t, value)}
	if g, use := d.source(t, value); g != nil {
		step.member = use.member
		own, kind := d.prior != nil && d.prior.Own, facts.OnInstance
		if outByState(use.member, own, t) {
			kind = facts.OnMember
		}
		step.Deps = append(append(step.Deps, memberDep(kind, g, use.member)), checkDeps(g, use.member, own, t)...)
		step.Alone = step.Alone || use.former || fitnessFor(use.member, own, t).rank == rankOut
	}
	if !t.IsAddress() {
		// The value names a slot, which may have passed from a member that left to one that serves.
		step.Deps = append(step.Deps, d.slotDeps()...)
	}
	return step
}

// wholeDeps returns what some steps depend on besides their own members. To park
// a name or fall back on a last resort, that is every member who might serve it.
// To take a value that is not plainly a leaver's out of an own name, it is who
// has the name and what address.
func (d *decision) wholeDeps(steps []Step) (deps []facts.Dep) {
	fallsBack := slices.ContainsFunc(steps, func(step Step) bool { return step.adds && d.best[family(step.kind)] < rankServing })
	own := d.anyClaim(func(c *claim) bool { return c.own }) || d.prior != nil && d.prior.Own
	if !fallsBack && (!own || !slices.ContainsFunc(steps, func(step Step) bool { return !step.adds && !step.Alone })) {
		return nil
	}
	for _, c := range d.claims {
		if c.member != nil && !outByState(c.member, c.own, c.kind) {
			deps = append(deps, c.deps()...)
		}
	}
	if fallsBack && !own && d.Overwritten {
		// Whoever else wrote the name may have known of a group that this process does not.
		deps = append(deps, facts.Dep{Kind: facts.OnListing})
	}
	if len(d.claims) == 0 || d.anyClaim(func(c *claim) bool { return c.numbered }) {
		deps = append(deps, d.slotDeps()...)
	}
	for _, c := range d.claims {
		if !fallsBack || !c.numbered {
			continue
		}
		// Which vacancies are parked follows from the capacity of all groups that share the slots.
		for _, name := range c.group.numbering.pool {
			deps = append(deps, facts.Dep{Kind: facts.OnGroup, Group: name})
		}
	}
	return deps
}

// ttlDeps returns the Spot members of a shared name whose short TTL is raised,
// as another replica may have cut it for their marks.
func (d *decision) ttlDeps() (deps []facts.Dep) {
	for i := range d.claims {
		c := &d.claims[i]
		if c.own || c.member == nil || !d.wins(c) || !c.member.Instance.Spot {
			continue
		}
		if set := model.FindSet(d.owned, c.kind); set.TTL <= shortTTL && set.TTL < model.FindSet(d.wanted, c.kind).TTL && slices.Contains(set.Values, c.value) {
			deps = append(deps, memberDep(facts.OnInstance, c.group, c.member))
		}
	}
	return deps
}

// adoptionDeps returns the members whose values make an unmarked record the owner's to take.
func (d *decision) adoptionDeps() (deps []facts.Dep) {
	for i := 0; d.adopted && i < len(d.claims); i++ {
		if c := &d.claims[i]; c.member != nil && d.wins(c) {
			deps = append(deps, c.deps()...)
		}
	}
	return deps
}

func (d *decision) slotDeps() (deps []facts.Dep) {
	for _, g := range d.groups {
		if len(g.slotRecords) > 0 && !g.numbering.unknown && g.numbering.record != d.key {
			deps = append(deps, facts.Dep{Kind: facts.OnName, Key: g.numbering.record})
		}
	}
	return deps
}

// targetDeps returns the name that an SRV or PTR value points at. Without
// a claim that says in which zone, that is in those where the name is claimed or
// marked or, without any, in all where a group may have put it.
func (d *decision) targetDeps(t model.RecordType, value string) (deps []facts.Dep) {
	if t.IsAddress() {
		return nil
	}
	if i := slices.IndexFunc(d.claims, func(c claim) bool { return c.value == value }); i >= 0 && d.claims[i].rule.target.deeper == nil {
		return []facts.Dep{{Kind: facts.OnName, Key: Key{Zone: d.claims[i].rule.target.zone.ID, Name: targetOf(value)}}}
	}
	// One rule cannot use both zones of a split horizon.
	holding := slices.DeleteFunc(d.p.keysOf(targetOf(value)), func(key Key) bool { return key.Zone != d.key.Zone && d.p.store.Zone(key.Zone).Name == d.zone.Name })
	keys := slices.DeleteFunc(slices.Clone(holding), func(key Key) bool { return len(d.p.claims[key]) == 0 && d.p.store.Name(key).Marker == nil })
	if len(keys) == 0 {
		keys = slices.DeleteFunc(holding, func(key Key) bool { return !d.anyGroup(func(g *group) bool { return g.mayPointInto(key.Zone) }) })
	}
	for _, key := range keys {
		deps = append(deps, facts.Dep{Kind: facts.OnName, Key: key})
	}
	return deps
}

// deps returns what a member's claim rests on.
func (c *claim) deps() []facts.Dep {
	return append(checkDeps(c.group, c.member, c.own, c.kind), memberDep(facts.OnInstance, c.group, c.member))
}

func memberDep(kind facts.Kind, g *group, m *model.Member) facts.Dep {
	return facts.Dep{Kind: kind, Group: g.Name, Instance: m.ID}
}

// Reduced returns a name's edit with only some of its steps, or nil if that
// leaves none. It lets addresses come and go while the whole edit cannot.
func (p *Planner) Reduced(key Key, include func(Step) bool) *Edit {
	d := p.decide(key)
	if d.edit == nil || d.adopted || key.IsSlotRecord() {
		return nil
	}
	steps := slices.DeleteFunc(d.steps(), func(step Step) bool { return step.tentative || !include(step) })
	if len(steps) == 0 {
		return nil
	}
	whole, next := d.wanted, d.nextMarker()
	d.wanted, d.parked = nil, d.prior != nil && d.prior.Parked
	if slices.ContainsFunc(steps, func(step Step) bool { return step.adds && step.kind.IsAddress() }) {
		d.parked = next.Parked
	}
	var values valuesByType
	for i, t := range stored.Types {
		values[i] = d.valuesAfter(steps, t)
	}
	d.wantValues(&values)
	if !hasAddress(d.wanted) && hasAddress(whole) {
		d.parkMeanwhile()
	}
	if next.Parked = d.parked; d.routing != nil {
		d.markRouting(next)
	}
	if d.Marker != nil {
		// The values that stay may be any of the old groups'.
		next.Groups = slices.Compact(slices.Sorted(slices.Values(append(next.Groups, d.Marker.Groups...))))
	}
	if model.EqualSets(d.owned, d.wanted) {
		return nil
	}
	return d.newEdit(next, steps)
}

func (d *decision) valuesAfter(steps []Step, t model.RecordType) []string {
	values := slices.Clone(d.published(t))
	if t.IsAddress() && d.prior != nil && d.prior.Parked && !d.parked {
		values = nil
	}
	for _, step := range steps {
		if step.kind == t && step.adds {
			values = append(values, step.value)
		} else if step.kind == t {
			values = slices.DeleteFunc(values, func(value string) bool { return value == step.value })
		}
	}
	slices.Sort(values)
	return values
}

// parkMeanwhile treats a name as empty until its next address can be written.
func (d *decision) parkMeanwhile() {
	i := slices.IndexFunc(d.claims, func(c claim) bool { return c.parkable })
	if i < 0 || d.claims[i].rule.Empty.Delete {
		return
	}
	d.parked = true
	if at := d.claims[i].rule.Empty.At; at.IsValid() {
		d.wanted = append(d.wanted, model.RecordSet{Name: d.key.Name, Type: kindOf(at), TTL: d.ttl(model.A), Values: []string{at.String()}})
		return
	}
	for _, set := range d.owned {
		if set.Type.IsAddress() && d.anyClaim(func(c *claim) bool { return c.kind == set.Type }) {
			d.wanted = append(d.wanted, parkedSet(set))
		}
	}
}
