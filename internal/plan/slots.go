package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

const maxSlots = rules.MaxSlots

// numbering is a group's share of the slots.
type numbering struct {
	table   Key
	numbers map[string]number // by instance id
	vacant  []int
	// expected is the desired capacity of all groups that share the slots.
	expected int
	// lacking is how many of the vacancies that capacity calls a member to.
	lacking int
	// unknown is set while the slot record cannot be read.
	unknown bool
	// unsettled is set while the slot record has a doubt or an edit, either of
	// which may yet give a waiting member a number.
	unsettled bool
}

type number struct {
	slot   int
	stored bool
}

// of returns a member's slot, or -1, and whether it has yet to be stored.
func (n *numbering) of(m *model.Member) (slot int, tentative bool) {
	if number, ok := n.numbers[m.ID]; ok {
		return number.slot, !number.stored
	}
	return -1, false
}

func (n *numbering) equal(other *numbering) bool {
	return n.table == other.table && n.expected == other.expected && n.lacking == other.lacking && n.unknown == other.unknown && n.unsettled == other.unsettled &&
		slices.Equal(n.vacant, other.vacant) && maps.Equal(n.numbers, other.numbers)
}

// pools sorts the groups by the slot record that numbers them. Groups that share
// a {n} template, directly or through others, use one record: the first by name.
func (p *Planner) pools() map[Key][]*group {
	parent := map[Key]Key{}
	root := func(key Key) Key {
		for next, ok := parent[key]; ok; next, ok = parent[key] {
			key = next
		}
		return key
	}
	for _, g := range p.groups {
		for _, key := range g.families {
			if a, b := root(key), root(g.families[0]); a.Compare(b) < 0 {
				parent[b] = a
			} else if a != b {
				parent[a] = b
			}
		}
	}
	pools := map[Key][]*group{}
	for _, g := range p.groups {
		if len(g.families) > 0 {
			key := root(g.families[0])
			pools[key] = append(pools[key], g)
			p.tables[key] = struct{}{}
		}
	}
	return pools
}

// assignSlots decides every slot record and hands the groups their numbers.
func (p *Planner) assignSlots() []Outcome {
	pools := p.pools()
	tables := map[*group]Key{}
	for key, pool := range pools {
		for _, g := range pool {
			tables[g] = key
		}
	}
	var outcomes []Outcome
	numberings := map[*group]*numbering{}
	for key := range p.tables {
		a := assignment{decision: p.begin(key, p.entry(key)), pool: pools[key], tables: tables, numberings: numberings}
		a.run()
		outcomes = append(outcomes, p.conclude(a.decision))
	}
	maps.DeleteFunc(p.tables, func(key Key, _ struct{}) bool { return p.entries[key] == nil && pools[key] == nil })
	for _, g := range p.groups {
		if next := cmp.Or(numberings[g], &numbering{}); !g.numbering.equal(next) {
			g.numbering = *next
			p.dirtyGroups[g] = struct{}{}
			p.touchMarked(g)
		}
	}
	return outcomes
}

// assignment is the work on one slot record.
type assignment struct {
	*decision
	pool       []*group
	tables     map[*group]Key
	numberings map[*group]*numbering

	holders []string
	// occupied marks the slots whose holder is known.
	occupied map[int]bool
	listed   []string // hashes of the groups that have holders
	working  int      // the holders that count towards the desired capacity
}

type candidate struct {
	group  *group
	member *model.Member
}

func (a *assignment) run() {
	a.groups = append(a.groups, a.pool...)
	a.sortGroups()
	expected, count := 0, 0
	for _, g := range a.pool {
		a.numberings[g] = &numbering{table: a.key, numbers: map[string]number{}, unknown: true}
		if !g.Deleting {
			expected += g.Desired
			for _, r := range g.rules {
				count = max(count, r.Slots)
			}
		}
	}
	if !a.readable() {
		return
	}
	if a.p.opts.Purge {
		a.causes = []string{"purge"}
		a.plan(&marker{})
		return
	}
	if count == 0 && expected > maxSlots {
		a.problem(model.ProblemLimit, "there are more members than the "+strconv.Itoa(maxSlots)+" slots that a template can have", "Use {id} or {ip}, or split the group")
	}
	count = cmp.Or(count, min(expected, maxSlots))

	if a.marker == nil {
		a.targets = a.predecessors()
	}
	a.occupied = map[int]bool{}
	a.reviewHolders()
	a.seat(count)
	var vacant []int
	for slot := range count {
		if !a.occupied[slot] {
			vacant = append(vacant, slot)
		}
	}
	for _, g := range a.pool {
		n := a.numberings[g]
		n.unknown, n.vacant, n.expected, n.lacking = false, vacant, expected, expected-a.working
	}
	for len(a.holders) > 0 && a.holders[len(a.holders)-1] == "" {
		a.holders = a.holders[:len(a.holders)-1]
	}
	if !a.allPaused() {
		slices.Sort(a.listed)
		a.plan(&marker{owner: a.zone.owner, holders: a.holders, groups: slices.Compact(a.listed)})
	}
	for _, g := range a.pool {
		a.numberings[g].unsettled = a.edit != nil || len(a.doubts) > 0
	}
}

// readable reports whether the numbers in use are known. Without a record they
// are taken from the published names, whose zones must then be known too.
func (a *assignment) readable() bool {
	switch {
	case !a.zone.loaded:
		return false
	case a.marker != nil:
		return true
	case len(a.markerSets) > 0:
		return len(a.pool) > 0 && a.takeOver(false)
	}
	return !a.anyGroup(func(g *group) bool {
		return slices.ContainsFunc(g.families, func(key Key) bool { return !a.p.zones[key.Zone].loaded })
	})
}

// reviewHolders keeps each stored holder unless it is known to need no number here.
func (a *assignment) reviewHolders() {
	if a.marker == nil {
		return
	}
	paused := a.markedPaused()
	for slot, holder := range a.marker.holders {
		if holder == "" {
			continue
		}
		switch g, m := a.find(holder); {
		case m == nil:
			if paused || a.doubt(holder, "slot "+strconv.Itoa(slot)+": its holder is gone") {
				a.holders = withHolder(a.holders, slot, holder)
				a.listed = append(a.listed, a.marker.groups...)
			}
		case a.stillHolds(g, m, holder):
			a.give(candidate{g, m}, slot, true)
		default:
			a.cite(m, "gives up slot "+strconv.Itoa(slot))
		}
	}
}

// find returns the member behind a holder's hash, preferring one that has not left.
func (a *assignment) find(holder string) (found *group, member *model.Member) {
	for _, g := range a.groups {
		if m := g.holder(holder); m != nil && (member == nil || member.Left()) {
			found, member = g, m
		}
	}
	return found, member
}

func (a *assignment) stillHolds(g *group, m *model.Member, holder string) bool {
	table, numbered := a.tables[g]
	switch {
	case g.config.Paused:
		return true
	case m.Left() || g.Deleting:
		return false
	case table == a.key || g.unusable || !g.ours:
		return true
	case numbered:
		// The templates changed: the number stays here until its new record has it.
		e := a.p.entries[table]
		return e == nil || e.marker == nil || !slices.Contains(e.marker.holders, holder)
	}
	return a.doubt(holder, "")
}

func (a *assignment) give(c candidate, slot int, stored bool) {
	a.holders = withHolder(a.holders, slot, holderHash(c.member.ID))
	a.occupied[slot] = true
	if countsAsCapacity(c.member) {
		a.working++
	}
	a.listed = append(a.listed, c.group.hashes[a.key.Zone])
	if a.tables[c.group] == a.key {
		a.numberings[c.group].numbers[c.member.ID] = number{slot, stored}
	}
	if !stored {
		a.cite(c.member, "takes slot "+strconv.Itoa(slot))
	}
}

func (a *assignment) free(slot int) bool { return slot >= len(a.holders) || a.holders[slot] == "" }

// seat numbers the members that have no number: first those that had one
// before, then the others in order of launch.
func (a *assignment) seat(count int) {
	var waiting []candidate
	for _, g := range a.pool {
		for i := range g.Members {
			m := &g.Members[i]
			if _, numbered := a.numberings[g].numbers[m.ID]; !numbered && !m.Left() && !g.config.Paused && !g.Deleting {
				waiting = append(waiting, candidate{g, m})
			}
		}
	}
	if len(waiting) == 0 {
		return
	}
	slices.SortFunc(waiting, func(x, y candidate) int {
		return cmp.Or(cmp.Compare(launched(x.member), launched(y.member)), strings.Compare(x.member.ID, y.member.ID), strings.Compare(x.group.Name, y.group.Name))
	})
	// An instance that moves between two of the groups is briefly in both.
	seated := func(c candidate) bool { return slices.Contains(a.holders, holderHash(c.member.ID)) }
	earlier := a.earlierNumbers()
	for _, c := range waiting {
		if slot, ok := earlier[c.member.ID]; ok && a.free(slot) && !seated(c) {
			a.give(c, slot, false)
		}
	}
	// A member whose addresses are unknown may be the one behind a published number.
	if a.marker == nil && a.anyGroup(func(g *group) bool { return g.Partial }) && a.anyPublished() {
		return
	}
	slot := 0
	for _, c := range waiting {
		for !a.free(slot) {
			slot++
		}
		if slot < count && mayTakeSlot(c.member) && !seated(c) {
			a.give(c, slot, false)
			if a.unwritable {
				delete(a.occupied, slot)
				delete(a.numberings[c.group].numbers, c.member.ID)
			}
		}
	}
}

func launched(m *model.Member) int64 {
	if m.Instance == nil {
		return 0
	}
	return m.Instance.Launched.UnixNano()
}

func withHolder(holders []string, slot int, holder string) []string {
	if slot >= len(holders) {
		holders = append(holders, make([]string, slot+1-len(holders))...)
	}
	holders[slot] = holder
	return holders
}
