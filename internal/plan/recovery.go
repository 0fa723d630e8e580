package plan

import (
	"maps"
	"slices"
	"strconv"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

// recovering reports whether members may have numbers outside the record, as
// their group is new to it.
func (a *assignment) recovering() bool {
	return slices.ContainsFunc(a.pool, func(g *group) bool {
		return !a.lists(g) && slices.ContainsFunc(g.Members, func(m model.Member) bool { return !m.Left() })
	})
}

// mayRecover reports whether all places are known where such numbers may be. The
// name of an earlier slot record cannot be worked out, so only a whole zone shows
// that there is none.
func (a *assignment) mayRecover() bool {
	unread := func(key Key) bool { return !a.p.store.Zone(key.Zone).Whole() }
	awaited := func(z *facts.Zone) bool { return !z.Whole() && !z.Silent }
	return !slices.ContainsFunc(a.p.store.Zones, awaited) && (a.Marker != nil || !slices.ContainsFunc(a.pool, func(g *group) bool { return slices.ContainsFunc(g.slotRecords, unread) }))
}

// recoveryDeps returns the other records that the pool's numbers may be in.
func (a *assignment) recoveryDeps() (deps []facts.Dep) {
	if !a.recovering() {
		return nil
	}
	var keys []Key
	for _, g := range a.pool {
		keys = append(keys, g.slotRecords...)
		for key := range a.p.slotRecords {
			if m := a.p.store.Name(key).Marker; m != nil && slices.Contains(m.Groups, g.hash(key.Zone)) {
				keys = append(keys, key)
			}
		}
	}
	for _, key := range keys {
		if key != a.key && !a.p.store.Zone(key.Zone).Silent {
			deps = append(deps, facts.Dep{Kind: facts.OnUnswapped, Key: key})
		}
	}
	return deps
}

// earlierNumbers recovers numbers that this record lacks: from the published
// names, if it was deleted or they were made by hand, and from other records,
// if the templates changed.
func (a *assignment) earlierNumbers() map[string]int {
	numbers := map[string]int{}
	a.eachFreeName(func(g *group, slot int, n *facts.Name) {
		for _, set := range n.Sets {
			for _, value := range set.Values {
				if use := g.userOf(canonical(set.Type, value)); use.current() && !a.wantedBack(slot, g) {
					numbers[use.member.ID] = slot
				}
			}
		}
	})
	if a.Marker == nil {
		for _, g := range a.pool {
			a.numbersInNames(g, numbers)
		}
	}
	for _, other := range a.earlierRecords() {
		for slot, holder := range other.Holders {
			if g, m := a.find(holder); m != nil && a.records[g] == a.key {
				numbers[m.ID] = slot
			}
		}
	}
	return numbers
}

// wantedBack reports whether a vacancy's home is another group than
// the one whose member the name shows, which makes the name the stale one.
func (a *assignment) wantedBack(slot int, shown *group) bool {
	if slot >= len(a.homes) || a.homes[slot].Released {
		return false
	}
	g := a.groupOf(a.homes[slot].Group)
	return g != shown && a.shares[g] != nil && a.shares[g].room > 0
}

// awaitsMove reports whether new numbers have to wait for an earlier record to
// give up the pool's holders. Until that swap, a replica that has not seen the
// new templates can give the same numbers there. The swap waits for one doubt,
// so two in a row outlast it, and they end the wait if it cannot be written.
func (a *assignment) awaitsMove(waiting []candidate) bool {
	moved := func(holder string) bool { return holder != "" && slices.Contains(a.holders, holder) }
	return slices.ContainsFunc(waiting, func(c candidate) bool { return !a.seated(c) }) &&
		slices.ContainsFunc(a.earlierRecords(), func(other *stored.Marker) bool { return slices.ContainsFunc(other.Holders, moved) }) &&
		(a.doubt("start of the move") || a.doubt("end of the move"))
}

// earlierRecords returns the other slot records that list one of the pool's groups.
func (a *assignment) earlierRecords() (records []*stored.Marker) {
	for _, key := range slices.SortedFunc(maps.Keys(a.p.slotRecords), Key.Compare) {
		other := a.p.store.Name(key).Marker
		if key != a.key && other != nil && slices.ContainsFunc(a.pool, func(g *group) bool { return slices.Contains(other.Groups, g.hash(key.Zone)) }) {
			records = append(records, other)
		}
	}
	return records
}

// withoutDoubted leaves out the slots whose holders in an earlier record are
// unknown. One read may have lacked them, and that record drops them if a second does.
func (a *assignment) withoutDoubted(vacant []int) []int {
	for _, other := range a.earlierRecords() {
		vacant = slices.DeleteFunc(vacant, func(slot int) bool {
			if slot >= len(other.Holders) || other.Holders[slot] == "" {
				return false
			}
			_, m := a.find(other.Holders[slot])
			doubted := m == nil && !slices.ContainsFunc(other.Groups, a.isOutsider)
			a.missing = a.missing || doubted
			return doubted
		})
	}
	return vacant
}

// isOutsider reports whether a hash in any zone stands for a known group that is not in the pool.
func (a *assignment) isOutsider(hash string) bool {
	return slices.ContainsFunc(a.p.store.Zones, func(z *facts.Zone) bool {
		g := z.GroupOf(hash)
		return g != nil && a.records[a.p.groups[g.View.Name]] != a.key
	})
}

// numbersInNames reads numbers out of the group's marked names, for templates
// whose names cannot be told without the member.
func (a *assignment) numbersInNames(g *group, numbers map[string]int) {
	for _, key := range slices.SortedFunc(a.p.store.Marked(g.known), Key.Compare) {
		for _, set := range a.p.store.Name(key).Sets {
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
	a.eachFreeName(func(_ *group, _ int, n *facts.Name) { published = published || n.Marker == nil || !n.Marker.Parked })
	return published
}

// eachFreeName visits the published names of the slots that have no holder.
func (a *assignment) eachFreeName(visit func(g *group, slot int, n *facts.Name)) {
	for _, g := range a.groups {
		for _, r := range g.rules {
			for _, t := range r.templates {
				if a.records[g] != a.key || !t.Numbered() || !t.Standing() {
					continue
				}
				// Numbers are dense, so a long run of absent names is the end of them.
				const longestGap = 64
				for slot, last := 0, 0; slot < maxSlots && slot <= max(last, r.Slots.First)+longestGap; slot++ {
					if !a.free(slot) {
						last = slot
					} else if name, zone, err := t.place(r, rules.Values{Slot: slot}); err == nil {
						if n := a.p.store.Name(Key{Zone: zone.ID, Name: name}); len(n.Sets) > 0 {
							last = slot
							visit(g, slot, n)
						}
					}
				}
			}
		}
	}
}
