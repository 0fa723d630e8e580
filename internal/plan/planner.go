// Package plan decides what DNS should hold: the fleet, its rules and the zones
// go in, and edits and problems come out. It has no clock and does no I/O.
//
// Each member makes a claim on each name that its group's templates give it. A
// name's best claims are its wanted values. A published value that is not
// wanted is removed if the fleet explains it: it is the address of a member
// that left, say. Otherwise it is a doubt, and stays until the caller has
// looked at the fleet again and confirms it.
//
// A Planner remembers its inputs, so that it only decides the names that a new
// input touches.
package plan

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

// managedTypes are the record types that a marker can own, in order.
var managedTypes = [...]model.RecordType{model.A, model.AAAA, model.PTR, model.SRV}

// Options are the settings of a Planner.
type Options struct {
	Owner Owner
	Zones []model.Zone
	// Adopt names unmarked records that may be taken, whatever they hold.
	Adopt []string
	// TakeOver extends Adopt to names that another owner has marked.
	TakeOver  bool
	Meltwater bool
	// Purge plans the removal of all of the owner's records.
	Purge bool
}

// Planner holds the fleet and the zones as last seen. It is not safe for
// concurrent use.
type Planner struct {
	opts    Options
	zones   map[string]*zone
	groups  map[string]*group
	entries map[Key]*entry

	dirtyGroups map[*group]struct{}
	dirty       map[Key]struct{}
	// tables are the slot records that exist or are wanted.
	tables   map[Key]struct{}
	renumber bool
	problems map[Key][]model.Problem
	// unserved holds the problem that each unserved name will be, and since when it has been so.
	unserved map[Key]unserved
	managed  int
	now      time.Time
}

type zone struct {
	model.Zone
	owner  string // the owner's hash in this zone
	loaded bool
	groups map[string]*group           // by hash
	marked map[string]map[Key]struct{} // the keys whose markers list a group's hash
	// delegated holds the names below the zone's own that have an NS record.
	delegated map[string]bool
}

// entry is what is known and what is asked of one name.
type entry struct {
	sets       []model.RecordSet // at the name, in order of type
	markerSets []model.RecordSet // at the marker's name
	// marker is the owner's marker. It outlives markerSets when someone deletes
	// the marker and nothing else, because the records are then still the owner's.
	marker *marker
	// edited is set when the records have changed since the marker was last seen.
	edited bool
	// taken is set when the last decision found that the name does not lead to its members.
	taken       bool
	undeletable bool
	unwritable  bool
	claims      []claim
	confirmed   map[string]bool // doubts that a second look has settled
}

// New returns a Planner that knows no group and no record.
func New(opts Options) *Planner {
	p := &Planner{
		opts: opts, zones: map[string]*zone{}, groups: map[string]*group{}, entries: map[Key]*entry{},
		dirtyGroups: map[*group]struct{}{}, dirty: map[Key]struct{}{}, tables: map[Key]struct{}{},
		problems: map[Key][]model.Problem{}, unserved: map[Key]unserved{},
	}
	for _, z := range opts.Zones {
		p.zones[z.ID] = &zone{Zone: z, owner: opts.Owner.hash(z.ID), groups: map[string]*group{}, marked: map[string]map[Key]struct{}{}, delegated: map[string]bool{}}
	}
	return p
}

// SetGroup records a group as it is now. The Planner keeps the value.
func (p *Planner) SetGroup(state model.Group, config rules.Config) {
	g := p.groups[state.Name]
	if g == nil {
		g = &group{hashes: map[string]string{}}
		p.groups[state.Name] = g
		for id, z := range p.zones {
			g.hashes[id] = p.opts.Owner.groupHash(id, state.Name)
			z.groups[g.hashes[id]] = g
		}
	}
	p.renumber = p.renumber || len(g.families) > 0
	g.set(state, config, p.opts)
	p.renumber = p.renumber || len(g.families) > 0
	p.dirtyGroups[g] = struct{}{}
	p.touchMarked(g)
}

// DropGroup forgets a group that no longer exists.
func (p *Planner) DropGroup(name string) {
	g := p.groups[name]
	if g == nil {
		return
	}
	p.withdrawClaims(g)
	p.touchMarked(g)
	p.renumber = p.renumber || len(g.families) > 0
	for id, z := range p.zones {
		delete(z.groups, g.hashes[id])
	}
	delete(p.groups, name)
	delete(p.dirtyGroups, g)
}

// Marks reports whether any of the owner's markers lists the group.
func (p *Planner) Marks(group string) bool {
	for id, z := range p.zones {
		if len(z.marked) > 0 && len(z.marked[p.opts.Owner.groupHash(id, group)]) > 0 {
			return true
		}
	}
	return false
}

func (p *Planner) touchMarked(g *group) {
	for id, z := range p.zones {
		for key := range z.marked[g.hashes[id]] {
			p.touch(key)
		}
	}
}

func (p *Planner) touch(key Key) {
	if key.IsTable() {
		p.tables[key] = struct{}{}
		p.renumber = true
	} else {
		p.dirty[key] = struct{}{}
	}
}

func (p *Planner) entry(key Key) *entry {
	e := p.entries[key]
	if e == nil {
		e = &entry{}
		p.entries[key] = e
	}
	return e
}

// Confirm settles a doubt: a second look at the fleet did not explain it either.
func (p *Planner) Confirm(key Key, doubt string) {
	e := p.entry(key)
	if e.confirmed == nil {
		e.confirmed = map[string]bool{}
	}
	e.confirmed[doubt] = true
	p.touch(key)
}

// SetUndeletable says whether Route 53 keeps refusing to delete a name's
// address records. While it does, they are parked instead.
func (p *Planner) SetUndeletable(key Key, undeletable bool) {
	p.entry(key).undeletable = undeletable
	p.touch(key)
}

// SetUnwritable says that a slot record's write is not getting through. Until it
// does, a slot that would change hands is planned as vacant, so that the
// address of its last holder does not wait for the record.
func (p *Planner) SetUnwritable(table Key) {
	if e := p.entry(table); !e.unwritable {
		e.unwritable = true
		p.touch(table)
	}
}

// Update decides every name that the inputs since the last call have touched.
// Each outcome replaces the earlier one for its key.
func (p *Planner) Update(now time.Time) []Outcome {
	p.now = now
	var outcomes []Outcome
	if p.renumber {
		outcomes = p.assignSlots()
		p.renumber = false
	}
	// A second round is for the records that point at names which the first found taken or free.
	for len(p.dirty)+len(p.dirtyGroups) > 0 {
		for g := range p.dirtyGroups {
			p.withdrawClaims(g)
			p.fileClaims(g)
		}
		dirty := p.dirty
		// Fresh maps, as a cleared one costs as much to walk as it ever held.
		p.dirty, p.dirtyGroups = map[Key]struct{}{}, map[*group]struct{}{}
		outcomes = slices.Grow(outcomes, len(dirty))
		for key := range dirty {
			if e := p.entries[key]; e != nil && p.zones[key.Zone].loaded {
				outcomes = append(outcomes, p.conclude(p.decide(key, e)))
			}
		}
	}
	return outcomes
}

// conclude keeps what must be remembered of a decision, and returns the rest.
func (p *Planner) conclude(d *decision) Outcome {
	e := d.entry
	if len(d.problems) > 0 {
		p.problems[d.key] = d.problems
	} else {
		delete(p.problems, d.key)
	}
	p.noteUnserved(d)
	if taken := d.taken(); taken != e.taken {
		e.taken = taken
		for _, c := range d.claims {
			if len(c.rule.services) > 0 || c.rule.PTR {
				p.dirtyGroups[c.group] = struct{}{}
			}
		}
	}
	maps.DeleteFunc(e.confirmed, func(doubt string, _ bool) bool { return !slices.Contains(d.dismissed, doubt) })
	e.unwritable = e.unwritable && d.edit != nil
	if len(e.sets) == 0 && len(e.markerSets) == 0 && len(e.claims) == 0 && !e.unwritable {
		delete(p.entries, d.key)
	}
	outcome := Outcome{Key: d.key, Edit: d.edit, Doubts: d.doubts}
	if d.edit != nil || len(d.doubts) > 0 {
		outcome.Basis = d.basis()
	}
	return outcome
}

// Problems returns the problems of all groups and names, in no order.
func (p *Planner) Problems() []model.Problem {
	var problems []model.Problem
	for _, g := range p.groups {
		switch {
		case p.opts.Purge:
		case g.ours && !g.config.Tagged && !p.Marks(g.Name):
			// What looks like a mistyped key may be another tool's.
		case g.ours:
			problems = append(append(problems, g.problems...), g.memberProblems...)
		case p.Marks(g.Name):
			problems = append(problems, model.Problem{
				Kind: model.ProblemConflict, Group: g.Name, Tag: "dnsd:owner", Value: g.config.Owner,
				Detail: "the group now names another owner, so its records are held",
				Remedy: "Run dnsd sync --adopt NAME as that owner, or set the tag back to " + p.opts.Owner.Name,
			})
		}
	}
	for _, name := range p.opts.Adopt {
		asked := func(key Key) bool { return p.entries[key] != nil && len(p.entries[key].claims) > 0 }
		if p.opts.TakeOver && !slices.ContainsFunc(p.keysOf(name), asked) {
			problems = append(problems, model.Problem{
				Kind: model.ProblemTag, Name: name, Detail: "it is given as --adopt, but no group's tags ask for it", Remedy: "Correct the flag or the tag",
			})
		}
	}
	for _, ofName := range p.problems {
		problems = append(problems, ofName...)
	}
	return problems
}
