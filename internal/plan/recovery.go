package plan

import (
	"maps"
	"slices"
	"strconv"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

// predecessors returns the other slot records that the pool's numbers may be in.
func (a *assignment) predecessors() []Key {
	var keys []Key
	for _, g := range a.pool {
		keys = append(keys, g.families...)
		for key := range a.p.tables {
			if _, listed := a.p.zones[key.Zone].marked[g.hashes[key.Zone]][key]; listed {
				keys = append(keys, key)
			}
		}
	}
	return slices.DeleteFunc(keys, func(key Key) bool { return key == a.key })
}

// earlierNumbers recovers numbers that this record lacks: from the published
// names, if it was deleted or they were made by hand, and from other records,
// if the templates changed.
func (a *assignment) earlierNumbers() map[string]int {
	numbers := map[string]int{}
	a.eachFreeName(func(g *group, slot int, e *entry) {
		for _, set := range e.sets {
			for _, value := range set.Values {
				if use := g.userOf(canonical(set.Type, value)); use.current() {
					numbers[use.member.ID] = slot
				}
			}
		}
	})
	if a.marker == nil {
		for _, g := range a.pool {
			a.numbersInNames(g, numbers)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(a.p.tables), Key.Compare) {
		e := a.p.entries[key]
		if key == a.key || e == nil || e.marker == nil {
			continue
		}
		for _, g := range a.pool {
			if !slices.Contains(e.marker.groups, g.hashes[key.Zone]) {
				continue
			}
			for slot, holder := range e.marker.holders {
				if m := g.holder(holder); m != nil {
					numbers[m.ID] = slot
				}
			}
		}
	}
	return numbers
}

// numbersInNames reads numbers out of the group's marked names, for templates
// whose names cannot be told without the member.
func (a *assignment) numbersInNames(g *group, numbers map[string]int) {
	for id, z := range a.p.zones {
		for key := range z.marked[g.hashes[id]] {
			for _, set := range a.p.entries[key].sets {
				if len(set.Values) != 1 {
					continue
				}
				if use := g.userOf(canonical(set.Type, set.Values[0])); use.current() {
					if slot, ok := g.slotIn(key.Name, use.member); ok {
						numbers[use.member.ID] = slot
					}
				}
			}
		}
	}
}

// slotIn returns the number with which one of the group's templates gives a member a name.
func (g *group) slotIn(name string, m *model.Member) (int, bool) {
	const digits = len("999")
	for start := range name {
		for end := start + 1; end <= min(start+digits, len(name)); end++ {
			slot, err := strconv.Atoi(name[start:end])
			gives := func(r *rule) bool {
				return slices.ContainsFunc(r.templates, func(t *template) bool {
					if !t.Numbered() || t.Standing() {
						return false
					}
					filled, _, _ := t.place(r, rules.Values{Member: m, Slot: slot})
					return filled == name
				})
			}
			if err == nil && slot >= 0 && slices.ContainsFunc(g.rules, gives) {
				return slot, true
			}
		}
	}
	return 0, false
}

func (a *assignment) anyPublished() (published bool) {
	a.eachFreeName(func(_ *group, _ int, e *entry) { published = published || e.marker == nil || !e.marker.parked })
	return published
}

// eachFreeName visits the published names of the slots that have no holder.
func (a *assignment) eachFreeName(visit func(g *group, slot int, e *entry)) {
	for _, g := range a.groups {
		for _, r := range g.rules {
			for _, t := range r.templates {
				if a.tables[g] != a.key || !t.Numbered() || !t.Standing() {
					continue
				}
				// Numbers are dense, so a long run of absent names is the end of them.
				const longestGap = 64
				for slot, last := 0, 0; slot < maxSlots && slot <= last+longestGap; slot++ {
					if !a.free(slot) {
						last = slot
					} else if name, zone, err := t.place(r, rules.Values{Slot: slot}); err == nil {
						if e := a.p.entries[Key{zone.ID, name}]; e != nil && len(e.sets) > 0 {
							last = slot
							visit(g, slot, e)
						}
					}
				}
			}
		}
	}
}
