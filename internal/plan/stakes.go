package plan

import (
	"slices"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/rules"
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

// Concerned returns the keys that a change in a group may concern: its shared
// names, its slot record and the names of the given instances.
func (p *Planner) Concerned(group string, instances []string) []Key {
	g := p.groups[group]
	if g == nil {
		return nil
	}
	keys := slices.Clone(g.sharedKeys)
	if len(g.families) > 0 {
		keys = append(keys, g.numbering.table)
	}
	for _, instance := range instances {
		claims, _ := p.claimsOf(g, instance)
		for key := range claims {
			keys = append(keys, key)
		}
	}
	return keys
}

// OwnName is a name that a member has to itself.
type OwnName struct {
	Key
	Published, Conflict bool
	// Table is the slot record that the name is waiting for, if any.
	Table Key
}

// OwnNames returns the own names that a member can have now. It is not certain
// while more may be on their way, or their zones have not been read.
func (p *Planner) OwnNames(group, instance string) (names []OwnName, certain bool) {
	g := p.groups[group]
	if g == nil || g.member(instance) == nil {
		return nil, false
	}
	m := g.member(instance)
	hasOwn := slices.ContainsFunc(g.rules, func(r *rule) bool { return slices.ContainsFunc(r.templates, (*template).Own) })
	if !hasOwn || g.config.Paused || g.Deleting || m.Left() {
		return nil, true
	}
	if m.Instance == nil || g.numbering.unknown {
		return nil, false
	}
	claims, unnamed := p.claimsOf(g, instance)
	// An instance that has not started yet may still be given its address, and
	// one from the warm pool looks stopped until EC2 has been heard again.
	starting := m.Instance.Power != model.PowerRunning
	certain = !starting || len(unnamed) == 0
	if slot, _ := g.numbering.of(m); slot < 0 && len(g.families) > 0 {
		// That no slot is vacant counts, like a conflict, once the record has been read again.
		names = append(names, OwnName{Key: g.numbering.table, Conflict: !g.numbering.unsettled})
	}
	for key, ofName := range claims {
		ofName = slices.DeleteFunc(ofName, func(c claim) bool { return !c.own || c.member == nil })
		if len(ofName) == 0 {
			continue
		}
		if ofName[0].rank == rankOut {
			certain = certain && !starting
			continue
		}
		if !p.zones[key.Zone].loaded {
			certain = false
		} else {
			d := p.decide(key, p.entries[key])
			name := OwnName{Key: key, Published: d.marker != nil && d.edit == nil, Conflict: d.conflict != "" && !ofName[0].tentative}
			if ofName[0].tentative {
				name.Table = g.numbering.table
			}
			names = append(names, name)
		}
	}
	return names, certain
}

// Serving describes a shared name as it is published.
type Serving struct {
	Groups []string
	TTL    time.Duration
	// CachedUntil is how long answers from before a cut in the TTL can live.
	CachedUntil time.Time
}

// Serving returns how a name is published, if it is one of the owner's shared names.
func (p *Planner) Serving(key Key) (Serving, bool) {
	e := p.entries[key]
	if e == nil || e.marker == nil || e.marker.own || key.IsTable() {
		return Serving{}, false
	}
	s := Serving{Groups: p.begin(key, e).basis().Groups, CachedUntil: time.Unix(e.marker.cachedUntil, 0)}
	for _, t := range e.marker.types {
		s.TTL = max(s.TTL, time.Duration(model.FindSet(e.sets, t).TTL)*time.Second)
	}
	return s, true
}

// SharedName is a name under which a group's members may have been served.
type SharedName struct {
	Key
	// TTL is the longest that is published or that a rule asks for.
	TTL         time.Duration
	CachedUntil time.Time
	// Serves holds the members that are in the published records.
	Serves map[string]bool
	// Unclear is set while the records may hold any member: they have not been
	// read, or hold a value that matches none of the known addresses.
	Unclear bool
	// Conflict is set when the name is someone else's, as far as is known.
	Conflict bool
}

// SharedNames returns a group's shared names, and those among extra that are
// no longer its. A paused group has none, as nobody will ever leave them.
func (p *Planner) SharedNames(group string, extra []Key) []SharedName {
	g := p.groups[group]
	if g == nil || g.config.Paused {
		return nil
	}
	keys := slices.Concat(g.sharedKeys, extra)
	for id, z := range p.zones {
		for key := range z.marked[g.hashes[id]] {
			if !p.entries[key].marker.own && !key.IsTable() {
				keys = append(keys, key)
			}
		}
	}
	slices.SortFunc(keys, Key.Compare)
	var names []SharedName
	for _, key := range slices.Compact(keys) {
		// Resolvers remember a name that was the group's, whoever has it now.
		name := p.sharedName(g, key)
		name.Conflict = name.Conflict && !slices.Contains(extra, key)
		names = append(names, name)
	}
	return names
}

func (p *Planner) sharedName(g *group, key Key) SharedName {
	serving, _ := p.Serving(key)
	name := SharedName{Key: key, TTL: serving.TTL, CachedUntil: serving.CachedUntil, Serves: map[string]bool{}, Unclear: !p.zones[key.Zone].loaded}
	e := p.entries[key]
	if e == nil {
		return name
	}
	for _, c := range e.claims {
		if c.group == g {
			name.TTL = max(name.TTL, time.Duration(c.rule.TTL)*time.Second)
		}
	}
	d := p.decide(key, e)
	name.Unclear = name.Unclear || len(d.doubts) > 0 || len(d.dismissed) > 0 && d.edit != nil
	for _, set := range d.owned {
		for _, value := range set.Values {
			if _, use := d.source(set.Type, canonical(set.Type, value)); use.member != nil {
				name.Serves[use.member.ID] = true
			}
		}
	}
	name.Conflict = d.conflict != "" && e.marker == nil
	return name
}

// LongestTTL returns the longest TTL that a group's rules ask for.
func LongestTTL(config rules.Config) (ttl time.Duration) {
	for _, r := range config.Rules {
		ttl = max(ttl, time.Duration(r.TTL)*time.Second)
	}
	return ttl
}
