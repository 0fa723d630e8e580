package plan

import (
	"slices"

	"dnsd/internal/facts"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

// A slot's home is the group and the availability zone of its last holder. It
// is stored, because a replacement may be the first member that a process sees.

func (a *assignment) readHomes() {
	if m := a.homesRecord.Marker; m != nil {
		a.homes = slices.Clone(m.Homes)
	}
}

func (a *assignment) homeOf(c candidate) stored.Home {
	return stored.Home{Group: c.group.hash(a.key.Zone), AZ: stored.AZHash(c.member.AZ)}
}

func (a *assignment) setHome(c candidate, slot int) {
	a.homes = stored.WithSlot(a.homes, slot, a.homeOf(c))
}

// keepVacancies keeps each vacancy for the group that left it, while that wants
// a member for it. A group that wants all that is left of a range of its own has that kept too.
func (a *assignment) keepVacancies() {
	a.kept, a.unclear = map[int]*group{}, map[int]bool{}
	keeps := map[*group]int{}
	for slot, home := range a.homes {
		if home.Group == "" || home.Released || !a.free(slot) {
			continue
		}
		g := a.groupOf(home.Group)
		if g == nil && a.awaitsStranger(home.Group) {
			a.unclear[slot] = true
		} else if s := a.shares[g]; s != nil && keeps[g] < s.room && (s.elastic || s.slots.Has(slot)) {
			a.kept[slot] = g
			keeps[g]++
		} else if g == nil || s != nil || !g.ours || !g.unusable || g.Deleting {
			a.homes[slot].Released = true
		}
	}
	sharers := map[rules.Slots]int{}
	for _, s := range a.shares {
		sharers[s.slots]++
	}
	for _, g := range a.pool {
		var open []int
		s := a.shares[g]
		if !s.slots.Ranged || sharers[s.slots] > 1 || keeps[g] >= s.room {
			continue
		}
		for slot := s.slots.First; slot < s.slots.End; slot++ {
			if a.free(slot) && a.kept[slot] == nil && !a.unclear[slot] {
				open = append(open, slot)
			}
		}
		if keeps[g]+len(open) <= s.room {
			for _, slot := range open {
				a.kept[slot] = g
			}
		}
	}
}

// awaitsStranger reports whether a group that is known only from a home may still exist.
func (a *assignment) awaitsStranger(hash string) bool {
	if !slices.Contains(a.strangers, hash) {
		a.strangers = append(a.strangers, hash)
		a.homesRecord.strangers = append(a.homesRecord.strangers, hash)
	}
	return a.doubt("home of " + hash)
}

// fit is how well a vacancy suits a member. The best is the least.
type fit int

const (
	keptInAZ fit = iota
	groupsInAZ
	keptForGroup
	sameAZ
	heldBefore
	neverHeld
	misfit
)

func (a *assignment) fitOf(g *group, home stored.Home, slot int) fit {
	var last stored.Home
	if slot < len(a.homes) {
		last = a.homes[slot]
	}
	switch keeper := a.kept[slot]; {
	case a.unclear[slot], keeper != g && (keeper != nil || !a.shares[g].slots.Has(slot)):
		return misfit
	case keeper == g && last == home:
		return keptInAZ
	case last.Group == home.Group && last.AZ == home.AZ:
		return groupsInAZ
	case keeper == g && last.Group == home.Group:
		return keptForGroup
	case last.AZ == home.AZ:
		return sameAZ
	case last.Group != "":
		return heldBefore
	}
	return neverHeld
}

// writeHomes plans the write of the homes, which goes with that of the slots.
func (a *assignment) writeHomes() {
	d := a.homesRecord
	next := &stored.Marker{Owner: a.zone.Owner, Homes: a.homes}
	unwanted := !slices.ContainsFunc(a.pool, func(g *group) bool { return !g.Deleting })
	// This doubt runs beside those of the last holders, so that both records go together.
	doubted := unwanted && (len(a.holders) == 0 || len(a.doubts) > 0) && d.Marker != nil && !a.p.opts.Purge && d.doubt("homes")
	switch {
	case !d.Known() || d.Marker == nil && len(d.MarkerSets) > 0:
		return
	case len(a.holders) == 0 && unwanted:
		if doubted {
			return
		}
		next.Homes = nil
	case d.Marker == nil && a.edit == nil && a.Change.ID == "":
		// Slots from an earlier release get their homes with their next change.
		return
	}
	if d.isRight(next) {
		return
	}
	d.edit = d.newEdit(next, nil)
	if !a.p.opts.Purge {
		d.edit.Cause = "where the slots were last held"
	}
	d.edit.Deps = append(d.edit.Deps, facts.Dep{Kind: facts.OnName, Key: a.key})
	if a.edit != nil {
		d.edit.Deps = append(d.edit.Deps, a.edit.Deps...)
	}
}
