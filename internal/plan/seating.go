package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

// maxSlotRecordSize is how many characters of holders and groups can be swapped in one request.
const maxSlotRecordSize = 15000

// share is one group's part in the slots.
type share struct {
	slots rules.Slots
	// elastic is set when no tag limits the numbers, so that it can have its own back past their end.
	elastic bool
	// room is how many more holders its desired capacity calls for. A holder that
	// is leaving counts, as its replacement is to wait for its number.
	room int
	// lacking is the same without the holders that are leaving.
	lacking int
}

func (s *share) add(holder *model.Member) {
	if holder.State.Phase() != model.PhaseStandby {
		s.room--
	}
	if countsAsCapacity(holder) {
		s.lacking--
	}
}

// vacancy is a slot without a holder.
type vacancy struct {
	slot int
	// expected is set when it is within the desired capacity, and due when that calls a member to it.
	expected, due bool
}

func (g *group) desired() int {
	if g.Deleting {
		return 0
	}
	return g.Desired
}

// divide says which numbers each group may take.
func (a *assignment) divide() {
	a.shares = make(map[*group]*share, len(a.pool))
	desired, count := 0, 0
	for _, g := range a.pool {
		s := &share{room: g.desired(), lacking: g.desired()}
		for _, r := range g.rules {
			switch {
			case g.Deleting:
			case !r.Slots.Ranged:
				count = max(count, r.Slots.End)
			case s.slots.Ranged:
				s.slots.First, s.slots.End = min(s.slots.First, r.Slots.First), max(s.slots.End, r.Slots.End)
			default:
				s.slots = r.Slots
			}
		}
		a.shares[g] = s
		desired += g.desired()
	}
	elastic := false
	for _, s := range a.shares {
		if !s.slots.Ranged {
			s.slots.End, s.elastic = cmp.Or(count, min(desired, maxSlots)), count == 0
			elastic = elastic || s.elastic
		}
	}
	if elastic && desired > maxSlots {
		a.problem(model.ProblemLimit, "there are more members than the "+strconv.Itoa(maxSlots)+" slots that a template can have", "Use {id} or {ip}, or split the group")
	}
}

// waiting returns the members that have no number, in order of launch.
func (a *assignment) waiting() (waiting []candidate) {
	for _, g := range a.pool {
		for i := range g.Members {
			m := &g.Members[i]
			if _, numbered := a.numberings[g].numbers[m.ID]; !numbered && !m.Left() && !g.config.Paused && !g.Deleting {
				waiting = append(waiting, candidate{g, m})
			}
		}
	}
	slices.SortFunc(waiting, func(x, y candidate) int {
		return cmp.Or(cmp.Compare(launched(x.member), launched(y.member)), strings.Compare(x.member.ID, y.member.ID), strings.Compare(x.group.Name, y.group.Name))
	})
	return waiting
}

func launched(m *model.Member) int64 {
	if m.Instance == nil {
		return 0
	}
	return m.Instance.Launched.UnixNano()
}

// seated looks at the holders, as an instance that moves between two of the groups is briefly in both.
func (a *assignment) seated(c candidate) bool {
	return slices.Contains(a.holders, stored.HolderHash(c.member.ID))
}

// seat numbers the members that have no number: first those that had one
// before, then those for whom a vacancy fits best.
func (a *assignment) seat() {
	waiting := a.waiting()
	if len(waiting) > 0 {
		earlier := a.earlierNumbers()
		for _, c := range waiting {
			if slot, ok := earlier[c.member.ID]; ok && a.free(slot) && !a.seated(c) && a.fits(c.group) {
				a.give(c, slot, false)
			}
		}
	}
	a.keepVacancies()
	// A member whose addresses are unknown may be the one behind a published number.
	partial := a.anyGroup(func(g *group) bool { return g.Partial })
	if len(waiting) > 0 && (partial && a.Marker == nil && a.anyPublished() || !partial && a.awaitsMove(waiting)) {
		a.missing = true
		return
	}
	vacant := a.withoutDoubted(a.withoutUnknownHomes(a.freeSlots()))
	for fit := range misfit {
		if fit == groupsInAZ+1 {
			waiting = a.withoutSuccessors(waiting)
		}
		for _, c := range waiting {
			if len(vacant) == 0 || !mayTakeSlot(c.member) || a.shares[c.group].room <= 0 && c.member.State.Phase() != model.PhaseStandby {
				continue
			}
			home := a.homeOf(c)
			i := slices.IndexFunc(vacant, func(slot int) bool { return a.fitOf(c.group, home, slot) <= fit })
			if i >= 0 && !a.seated(c) && a.fits(c.group) {
				a.give(c, vacant[i], false)
				vacant = slices.Delete(vacant, i, i+1)
			}
		}
	}
	a.keepVacancies()
}

// withoutSuccessors leaves out one member for each holder that is leaving its
// group and availability zone. It is to wait for that number.
func (a *assignment) withoutSuccessors(waiting []candidate) []candidate {
	if len(a.leaving) == 0 {
		return waiting
	}
	return slices.DeleteFunc(waiting, func(c candidate) bool {
		home := a.homeOf(c)
		succeeds := a.leaving[home] > 0 && mayTakeSlot(c.member) && !a.seated(c)
		if succeeds {
			a.leaving[home]--
		}
		return succeeds
	})
}

// withoutUnknownHomes leaves out the vacancies that could be mixed up, because
// the record that has their homes may be in a zone that is out of reach.
func (a *assignment) withoutUnknownHomes(vacant []int) []int {
	comesFirst := func(zone string) bool { return zone < a.key.Zone }
	if !slices.ContainsFunc(a.pool, func(g *group) bool { return slices.ContainsFunc(g.unreachedSlotZones, comesFirst) }) {
		return vacant
	}
	unknown := map[int]bool{}
	a.eachFreeName(func(_ *group, slot int, _ *facts.Name) {
		if a.kept[slot] == nil && (slot >= len(a.homes) || a.homes[slot].Group == "") {
			unknown[slot] = true
		}
	})
	return slices.DeleteFunc(vacant, func(slot int) bool { return len(unknown) > 1 && unknown[slot] })
}

// freeSlots returns the free slots that some group may take, in order.
func (a *assignment) freeSlots() (slots []int) {
	end := len(a.homes)
	for _, s := range a.shares {
		end = max(end, s.slots.End)
	}
	for slot := range end {
		if a.free(slot) {
			slots = append(slots, slot)
		}
	}
	return slots
}

// fits reports whether the record has room for one more holder from a group.
func (a *assignment) fits(g *group) bool {
	groups := len(a.listed)
	if !a.listed[g.hash(a.key.Zone)] {
		groups++
	}
	if stored.SlotRecordSize(min(len(a.holders)+1, maxSlots), groups) <= maxSlotRecordSize {
		return true
	}
	if len(a.problems) == 0 {
		a.problem(model.ProblemLimit, "more groups share the slots than one record can hold, so new members get no number", "Give some of the groups another template")
	}
	return false
}

// listVacancies tells each group which of its slots have no holder.
func (a *assignment) listVacancies() {
	type demand struct{ desired, lacking int }
	demands := map[rules.Slots]demand{}
	for g, s := range a.shares {
		demands[s.slots] = demand{demands[s.slots].desired + g.desired(), demands[s.slots].lacking + s.lacking}
	}
	common := map[rules.Slots][]vacancy{}
	for slots, d := range demands {
		for slot, g := range a.kept {
			if a.shares[g].slots == slots && a.free(slot) {
				d.lacking--
			}
		}
		for slot := slots.First; slot < slots.End; slot++ {
			if a.occupied[slot] {
				continue
			}
			v := vacancy{slot: slot, expected: slot < slots.First+d.desired, due: a.kept[slot] != nil}
			if !v.due && d.lacking > 0 {
				v.due = true
				d.lacking--
			}
			common[slots] = append(common[slots], v)
		}
	}
	var keepers []string
	for slot, g := range a.kept {
		if a.free(slot) {
			keepers = append(keepers, g.Name)
		}
	}
	slices.Sort(keepers)
	keepers = slices.Compact(keepers)
	for g, s := range a.shares {
		a.numberings[g].keepers = keepers
		a.numberings[g].vacant = common[s.slots]
		a.numberings[g].expected = rules.Slots{First: s.slots.First, End: s.slots.First + demands[s.slots].desired}
	}
	// A number that is kept past the desired capacity is expected all the same.
	for slot, home := range a.homes {
		if g := a.kept[slot]; g != nil && !home.Released && home.Group == g.hash(a.key.Zone) && slot >= a.numberings[g].expected.End {
			n := a.numberings[g]
			n.vacant = append(slices.Clip(n.vacant), vacancy{slot: slot, expected: true, due: true})
		}
	}
}
