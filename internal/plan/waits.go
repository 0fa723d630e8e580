package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
)

// claimsOf returns the claims of one member, by key. The member need not be known.
func (p *Planner) claimsOf(g *group, instance string) (map[Key][]claim, []unnamed) {
	m := g.member(instance)
	if m == nil {
		m = &model.Member{ID: instance}
	}
	claims := map[Key][]claim{}
	c := claimant{group: g, planner: p, emit: func(key Key, c claim) { claims[key] = append(claims[key], c) }}
	for _, r := range g.rules {
		c.memberClaims(r, m)
	}
	return claims, c.unnamed
}

// Concerned returns the keys that a change in a group may concern, in no order:
// its shared names, its slot record and the names of the given instances.
func (p *Planner) Concerned(group string, instances []string) []Key {
	g := p.groups[group]
	if g == nil {
		return nil
	}
	keys := slices.Clone(g.sharedKeys)
	if len(g.slotRecords) > 0 {
		keys = append(keys, g.numbering.record, g.numbering.record.Homes())
	}
	for _, instance := range instances {
		claims, _ := p.claimsOf(g, instance)
		keys = slices.AppendSeq(keys, maps.Keys(claims))
	}
	return keys
}

// Names returns the keys that a group's tags ask for, with its slot record.
func (p *Planner) Names(group string) []Key {
	if g := p.groups[group]; g != nil {
		return append(p.Concerned(group, nil), g.keys...)
	}
	return nil
}

// Around returns the keys that tell all about a name and its members, as far as
// is known yet, and whether reading those is enough.
func (p *Planner) Around(name string) (keys []Key, enough bool) {
	keys = p.keysOf(name)
	needsWhole := p.groups[name] != nil
	for _, key := range p.keysOf(name) {
		d := p.begin(key)
		enough = enough || len(d.claims) > 0 || d.Marker != nil
		for _, g := range d.groups {
			var instances []string
			for _, c := range d.claims {
				if c.group == g && c.member != nil {
					instances = append(instances, c.member.ID)
				}
			}
			for _, u := range g.unnamed {
				instances = append(instances, u.member.ID)
			}
			keys, needsWhole = append(keys, p.Concerned(g.Name, instances)...), needsWhole || p.NeedsWholeZones(g.Name)
		}
	}
	return keys, enough && !needsWhole
}

// NeedsWholeZones reports whether a group's numbers or drains rest on records that its tags do not name.
func (p *Planner) NeedsWholeZones(group string) bool {
	g := p.groups[group]
	return g != nil && g.known.Described && (g.mistyped() || g.numbering.recovering)
}

// OwnName is a name that a member has to itself, or the slot record that is to give it some.
type OwnName struct {
	Key
	// Published is set when the name is as wanted, and Denied when the member cannot have it.
	Published, Denied bool
	// Rivals are the groups that it may be denied for.
	Rivals []string
}

// OwnNames returns the own names that a member can have now. It is not certain
// while more may be on their way.
func (p *Planner) OwnNames(group, instance string) (names []OwnName, certain bool) {
	g := p.groups[group]
	if g == nil || g.member(instance) == nil {
		return nil, false
	}
	m := g.member(instance)
	if g.outOfReach && !g.config.Paused {
		return nil, false
	}
	hasOwn := slices.ContainsFunc(g.rules, func(r *rule) bool { return slices.ContainsFunc(r.templates, (*template).Own) })
	if !hasOwn || g.config.Paused || g.Deleting || m.Left() {
		return nil, true
	}
	// A read that lacks the member may be from before its launch, and so have no slot for it.
	if m.Instance == nil || m.Missing {
		return nil, false
	}
	claims, unnamed := p.claimsOf(g, instance)
	// An instance that has not started yet may still be given its address, and
	// one from the warm pool looks stopped until EC2 has been heard again.
	starting := m.Instance.Power != model.PowerRunning
	certain = !starting || len(unnamed) == 0
	if slot, tentative := g.numbering.of(m); len(g.slotRecords) > 0 && (slot < 0 || tentative) {
		names = append(names, OwnName{Key: g.numbering.record, Denied: !g.numbering.unsettled && !g.numbering.unknown, Rivals: g.numbering.keepers})
	}
	for key, ofName := range claims {
		i := slices.IndexFunc(ofName, func(c claim) bool { return c.own && c.member != nil && !c.tentative })
		switch {
		case i < 0:
		case ofName[i].rank == rankOut:
			certain = certain && !starting
		default:
			d := p.decide(key)
			names = append(names, OwnName{Key: key, Published: d.decided && d.Marker != nil && d.edit == nil, Denied: d.conflict != ""})
		}
	}
	return names, certain
}

// DrainedName is a name under which resolvers may know a group's members.
type DrainedName struct {
	Key
	// TTL is the one that is published. Without any trace of that, it is the one that would be.
	TTL    time.Duration
	Cached facts.Cached
	// Serves holds the members that are in the published records.
	Serves map[string]bool
	// Unclear is set while the records may hold any member: they have not been
	// read, or hold a value that matches none of the known addresses.
	Unclear bool
	// Idle is set when there is nothing to drain as far as is known, as in a name
	// that is someone else's. It is only read once more.
	Idle bool
}

// SharedNames returns a group's shared names, and those that were its lately. It
// is not certain while a zone that is still being read may hold more. A paused
// group has none, as nobody will ever leave them.
func (p *Planner) SharedNames(group string) (names []DrainedName, certain bool) {
	g := p.groups[group]
	if g == nil || g.config.Paused {
		return nil, g != nil
	}
	remembered := p.store.Remembered(g.known)
	keys := slices.Concat(g.sharedKeys, remembered)
	for key := range p.store.Marked(g.known) {
		if !p.store.Name(key).Marker.Own && !key.IsSlotRecord() {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, Key.Compare)
	for _, key := range slices.Compact(keys) {
		name := p.drainedName(key)
		// Resolvers remember a name that was the group's, whoever has it now.
		name.Idle = name.Idle && !slices.Contains(remembered, key)
		names = append(names, name)
	}
	// Only markers show the names that a mistake hides.
	return names, !g.outOfReach && (!g.mistyped() || p.zonesWhole())
}

// HidesSharedNames reports whether a member may have had shared names that only its description would tell.
func (p *Planner) HidesSharedNames(group, instance string) bool {
	g := p.groups[group]
	return g != nil && !g.config.Paused && slices.ContainsFunc(g.unnamed, func(u unnamed) bool {
		return u.member.ID == instance && u.member.Instance == nil && !u.template.Own()
	})
}

// SlotNames returns a leaving member's numbered names whose TTL is to be cut, or
// has been. For a drain, such a name serves the member until then.
func (p *Planner) SlotNames(group, instance string) (names []DrainedName, certain bool) {
	g := p.groups[group]
	if g == nil || len(g.slotRecords) == 0 || g.config.Paused {
		return nil, true
	}
	// Another replica may have just given the member a slot.
	names = append(names, DrainedName{Key: g.numbering.record, Idle: true})
	claims, _ := p.claimsOf(g, instance)
	for _, key := range slices.SortedFunc(maps.Keys(claims), Key.Compare) {
		if !slices.ContainsFunc(claims[key], func(c claim) bool {
			return c.own && c.aboutToGo() && (c.rank == rankServing || c.member.Instance == nil)
		}) {
			continue
		}
		name, n := p.drainedName(key), p.store.Name(key)
		uncut := n.TTL() > shortTTL*time.Second
		if p.store.Past(key).Withdrawal(instance).Change != nil {
			// Route 53 says when this process's cut is in sync, which the marker only assumes.
			name.Cached = p.store.Past(key).Cached
		} else if n.Known() && !uncut && !n.Cached().Until.After(p.now) {
			name.Idle = true
		}
		name.Serves[instance] = name.Serves[instance] && uncut
		name.TTL = n.TTL()
		names = append(names, name)
	}
	return names, !g.numbering.unknown
}

func (p *Planner) drainedName(key Key) DrainedName {
	d, past := p.decide(key), p.store.Past(key)
	name := DrainedName{Key: key, TTL: d.TTL(), Cached: past.Cached.With(d.Cached()), Serves: map[string]bool{}}
	name.Unclear = !d.decided || len(d.doubts) > 0 || len(d.dismissed) > 0 && d.edit != nil
	name.Idle = d.Marker == nil && (d.conflict != "" || len(d.MarkerSets) > 0)
	// During a freeze, the name may have been served, deleted and made again.
	traceless := past.Expires.IsZero() || !p.store.Thawed.IsZero()
	if (d.Marker == nil || d.Marker.Parked || len(d.Marker.Types) == 0) && traceless && len(p.claims[key]) > 0 {
		lowest := slices.MinFunc(p.claims[key], func(a, b claim) int { return cmp.Compare(a.rule.TTL, b.rule.TTL) })
		name.TTL = time.Duration(lowest.rule.TTL) * time.Second
	}
	for _, set := range d.owned {
		for _, value := range set.Values {
			// An SRV value whose slot is passing on stands for both holders.
			_, meant := d.source(set.Type, value)
			_, reached := d.leadsTo(set.Type, value)
			for _, m := range []*model.Member{meant.member, reached.member} {
				if m != nil {
					name.Serves[m.ID] = true
				}
			}
		}
	}
	return name
}

// zonesWhole reports whether every zone that can be read has been read whole.
func (p *Planner) zonesWhole() bool {
	return !slices.ContainsFunc(p.store.Zones, func(z *facts.Zone) bool { return !z.Whole() && !z.Unreadable })
}
