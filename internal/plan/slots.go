package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

const maxSlots = rules.MaxSlots

// numbering is a group's share of the slots.
type numbering struct {
	record  Key
	numbers map[string]number // by instance id
	vacant  []vacancy
	// pool are the groups that share the record, and keepers those that vacancies are kept for.
	pool, keepers []string
	// expected are the slots within the desired capacity of the groups that share them.
	expected rules.Slots
	// unknown is set while the slot record cannot be read.
	unknown bool
	// recovering is set while that is only because a zone has not been read whole.
	recovering bool
	// unsettled is set while the slot record has an edit, a doubt or a holder that
	// is missing, any of which may yet give a waiting member a number.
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
	return n.record == other.record && n.expected == other.expected && n.unknown == other.unknown && n.recovering == other.recovering && n.unsettled == other.unsettled &&
		slices.Equal(n.vacant, other.vacant) && slices.Equal(n.pool, other.pool) && slices.Equal(n.keepers, other.keepers) && maps.Equal(n.numbers, other.numbers)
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
		for _, key := range g.slotRecords {
			if a, b := root(key), root(g.slotRecords[0]); a.Compare(b) < 0 {
				parent[b] = a
			} else if a != b {
				parent[a] = b
			}
		}
	}
	pools := map[Key][]*group{}
	for _, g := range p.groups {
		if len(g.slotRecords) > 0 {
			key := root(g.slotRecords[0])
			pools[key] = append(pools[key], g)
			p.slotRecords[key] = struct{}{}
		}
	}
	return pools
}

// assignSlots decides every slot record and hands the groups their numbers.
func (p *Planner) assignSlots() []Outcome {
	pools := p.pools()
	records := map[*group]Key{}
	for key, pool := range pools {
		for _, g := range pool {
			records[g] = key
		}
	}
	var outcomes []Outcome
	numberings := map[*group]*numbering{}
	for key := range p.slotRecords {
		a := assignment{decision: p.begin(key), homesRecord: p.begin(key.Homes()), pool: pools[key], records: records, numberings: numberings}
		a.run()
		outcomes = append(outcomes, p.conclude(a.decision), p.conclude(a.homesRecord))
		if len(a.MarkerSets)+len(a.homesRecord.MarkerSets)+len(a.pool) == 0 {
			delete(p.slotRecords, key)
		}
	}
	for _, g := range p.groups {
		if next := cmp.Or(numberings[g], &numbering{}); !g.numbering.equal(next) {
			g.numbering = *next
			p.dirtyGroups[g.Name] = struct{}{}
			p.touchMarked(g)
		}
	}
	return outcomes
}

// assignment is the work on one slot record.
type assignment struct {
	*decision
	pool       []*group
	records    map[*group]Key // each group's slot record
	numberings map[*group]*numbering

	holders []string
	// occupied marks the slots whose holder is known.
	occupied map[int]bool
	listed   map[string]bool // hashes of the groups that have holders
	steps    []Step
	missing  bool // the last read lacked some holder, or the addresses of one who may be

	homesRecord *decision
	homes       []stored.Home
	shares      map[*group]*share
	// kept says which group each vacancy is kept for, if any.
	kept map[int]*group
	// unclear marks the vacancies that may be kept for a group that is not known.
	unclear map[int]bool
	// leaving counts the holders that are about to give their slots up.
	leaving map[stored.Home]int
}

type candidate struct {
	group  *group
	member *model.Member
}

func (a *assignment) run() {
	slices.SortFunc(a.pool, byName)
	a.groups = append(a.groups, a.pool...)
	a.sortGroups()
	a.homesRecord.groups = a.groups
	names := make([]string, len(a.pool))
	for i, g := range a.pool {
		names[i] = g.Name
		a.numberings[g] = &numbering{record: a.key, pool: names, numbers: map[string]number{}, unknown: true}
	}
	if !a.readable() {
		for _, g := range a.pool {
			a.numberings[g].recovering = a.Known() && a.described() && a.recovering()
		}
		a.tellHolders()
		return
	}
	if a.p.opts.Purge {
		a.write(&stored.Marker{})
		a.writeHomes()
		return
	}
	a.occupied, a.listed, a.leaving = map[int]bool{}, map[string]bool{}, map[stored.Home]int{}
	a.readHomes()
	a.divide()
	a.reviewHolders()
	a.seat()
	a.listVacancies()
	for len(a.holders) > 0 && a.holders[len(a.holders)-1] == "" {
		a.holders = a.holders[:len(a.holders)-1]
	}
	if !a.allPaused() {
		a.write(&stored.Marker{Owner: a.zone.Owner, Holders: a.holders, Groups: slices.Sorted(maps.Keys(a.listed))})
		a.writeHomes()
	}
	for _, g := range a.pool {
		a.numberings[g].unknown = false
		a.numberings[g].unsettled = a.edit != nil || len(a.doubts) > 0 || a.missing || !a.homesRecord.Known()
	}
}

// tellHolders gives members the numbers that are stored, while no others can be given.
func (a *assignment) tellHolders() {
	if a.Marker == nil {
		return
	}
	for slot, holder := range a.Marker.Holders {
		if g, m := a.find(holder); m != nil && !m.Left() && !g.Deleting && a.records[g] == a.key {
			a.numberings[g].numbers[m.ID] = number{slot, true}
		}
	}
}

func (a *assignment) write(next *stored.Marker) {
	if !a.isRight(next) {
		a.edit = a.newEdit(next, a.steps)
		a.edit.Deps = append(a.edit.Deps, a.recoveryDeps()...)
		if !a.p.opts.Purge {
			a.edit.Deps = append(a.edit.Deps, facts.Dep{Kind: facts.OnName, Key: a.homesRecord.key})
		}
	}
}

// readable reports whether the numbers in use are known. Without a record they
// are taken from the published names and from other records, wherever those are.
func (a *assignment) readable() bool {
	switch {
	case !a.Known() || !a.described():
		return false
	case a.Marker == nil && len(a.MarkerSets) > 0:
		return len(a.pool) > 0 && a.takeOver(false)
	}
	return !a.recovering() || a.mayRecover()
}

// change notes that a slot changes hands.
func (a *assignment) change(c candidate, kind facts.Kind, what string, slot int) {
	step := Step{value: what + c.member.ID, Alone: true, Deps: []facts.Dep{memberDep(kind, c.group, c.member)}}
	a.remove(step.value, c.member.ID+": "+what+" slot "+strconv.Itoa(slot))
	a.steps = append(a.steps, step)
}

// reviewHolders keeps each stored holder unless it is known to need no number here.
func (a *assignment) reviewHolders() {
	if a.Marker == nil {
		return
	}
	paused := a.markedPaused()
	for slot, holder := range a.Marker.Holders {
		if holder == "" {
			continue
		}
		switch g, m := a.find(holder); {
		case m == nil:
			if paused || a.doubt(holder) {
				a.holders = stored.WithSlot(a.holders, slot, holder)
				for _, hash := range a.Marker.Groups {
					a.listed[hash] = true
				}
			} else {
				a.remove(holder, "slot "+strconv.Itoa(slot)+": its holder is gone")
				a.steps = append(a.steps, Step{value: holder, Alone: true})
			}
		case a.stillHolds(g, m, holder):
			a.give(candidate{g, m}, slot, true)
		default:
			a.setHome(candidate{g, m}, slot)
			a.change(candidate{g, m}, facts.OnMember, "gives up", slot)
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
	record, numbered := a.records[g]
	switch {
	case g.config.Paused:
		return true
	case g.stillHas(m):
		return a.doubt(holder)
	case m.Left() || g.Deleting:
		return false
	case record == a.key || g.unusable || !g.ours:
		return true
	case numbered:
		// The templates changed: the number stays here until its new record has it.
		next := a.p.store.Name(record).Marker
		if next == nil || !slices.Contains(next.Holders, holder) {
			return true
		}
		a.steps = append(a.steps, Step{Alone: true, Deps: []facts.Dep{{Kind: facts.OnUnswapped, Key: record}}})
	}
	return a.doubt(holder)
}

func (a *assignment) give(c candidate, slot int, isStored bool) {
	a.holders = stored.WithSlot(a.holders, slot, stored.HolderHash(c.member.ID))
	a.occupied[slot] = true
	a.missing = a.missing || c.member.Missing
	a.listed[c.group.hash(a.key.Zone)] = true
	a.setHome(c, slot)
	if c.member.State.Phase() == model.PhaseLeaving {
		a.leaving[a.homeOf(c)]++
	}
	if a.records[c.group] == a.key {
		a.shares[c.group].add(c.member)
		a.numberings[c.group].numbers[c.member.ID] = number{slot, isStored}
	}
	if !isStored {
		a.change(c, facts.OnInstance, "takes", slot)
	}
}

func (a *assignment) free(slot int) bool { return slot >= len(a.holders) || a.holders[slot] == "" }
