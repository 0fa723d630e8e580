// Package plan decides what DNS should hold: facts go in, and edits and problems
// come out. It has no clock and does no I/O.
//
// Each member makes a claim on each name that its group's templates give it. A
// name's best claims are its wanted values. A published value that is not
// wanted is removed if the fleet explains it: it is the address of a member
// that left, say. Otherwise it is a doubt, and stays until the facts say that
// nothing explains it.
//
// A Planner keeps an index of the claims, so that it only decides the names that
// a change touches. A new one makes the same decisions from the same facts.
package plan

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

// Key identifies a name in a zone.
type Key = stored.Key

// Options are the settings of a Planner.
type Options struct {
	// Adopt names unmarked records that may be taken, whatever they hold.
	Adopt []string
	// TakeOver extends Adopt to names that another owner has marked.
	TakeOver  bool
	Meltwater bool
	// Purge plans the removal of all of the owner's records.
	Purge bool
}

// Outcome is the decision on one name. It replaces the earlier one.
type Outcome struct {
	Key
	Edit *Edit // nil if nothing is to be written
	// Doubts are the values that the fleet does not explain, and Suspects the facts that could.
	Doubts   []string
	Suspects []facts.Dep
	// Unread is set when a name that is wanted has not been read.
	Unread bool
	// Awaited are the groups that keep another group's name from being decided.
	Awaited []facts.Dep
}

// Planner decides from one store's facts. It is not safe for concurrent use.
type Planner struct {
	opts  Options
	store *facts.Store
	zones []model.Zone
	now   time.Time

	groups map[string]*group
	claims map[Key][]claim
	// slotRecords are those that exist or are wanted.
	slotRecords map[Key]struct{}

	// What the latest decisions found.
	problems map[Key][]model.Problem
	unserved map[Key]unserved
	taken    map[Key]bool
	targets  map[Key][]string // the names that an SRV or PTR name's decision has looked at
	// unlisted holds the names that wait for a group which neither a claim nor a marker ties to them.
	unlisted map[Key]struct{}

	// What Update has yet to do.
	dirtyGroups map[string]struct{}
	dirty       map[Key]struct{}
	renumber    bool
}

// New returns a Planner for a store that has its zones.
func New(store *facts.Store, opts Options) *Planner {
	p := &Planner{
		opts: opts, store: store, groups: map[string]*group{}, claims: map[Key][]claim{}, slotRecords: map[Key]struct{}{},
		problems: map[Key][]model.Problem{}, unserved: map[Key]unserved{}, taken: map[Key]bool{}, targets: map[Key][]string{},
		unlisted: map[Key]struct{}{}, dirtyGroups: map[string]struct{}{}, dirty: map[Key]struct{}{},
	}
	store.TakeChanges()
	for _, z := range store.Zones {
		p.zones = append(p.zones, z.Zone)
		p.touchDomain(Key{Zone: z.ID, Name: z.Name})
	}
	p.zones = append(p.zones, store.MissingZones...)
	for _, g := range store.Groups() {
		p.readGroup(g.View.Name)
	}
	return p
}

// Update decides every name that the facts since the last call have touched.
func (p *Planner) Update(now time.Time) (outcomes []Outcome) {
	p.now = now
	p.takeChanges(p.store.TakeChanges())
	if p.renumber {
		outcomes = p.assignSlots()
		p.renumber = false
	}
	// A second round is for the records that point at names which the first found taken or free.
	for len(p.dirty)+len(p.dirtyGroups) > 0 {
		for _, name := range slices.Sorted(maps.Keys(p.dirtyGroups)) {
			p.withdrawClaims(p.groups[name])
			p.fileClaims(p.groups[name])
		}
		dirty := p.dirty
		// Fresh maps, as a cleared one costs as much to walk as it ever held.
		p.dirty, p.dirtyGroups = map[Key]struct{}{}, map[string]struct{}{}
		for key := range dirty {
			outcomes = append(outcomes, p.conclude(p.decide(key)))
		}
	}
	return outcomes
}

func (p *Planner) takeChanges(changes facts.Changes) {
	for name := range changes.Groups {
		p.readGroup(name)
	}
	if len(changes.Groups) > 0 {
		maps.Copy(p.dirty, p.unlisted)
	}
	for key := range changes.Names {
		p.touch(key)
	}
	for _, domain := range changes.Domains {
		p.touchDomain(domain)
	}
	if len(changes.Names)+len(changes.Domains) == 0 {
		return
	}
	for key, targets := range p.targets {
		changed := func(target Key) bool { _, ok := changes.Names[target]; return ok }
		if len(changes.Domains) > 0 || slices.ContainsFunc(targets, func(name string) bool { return slices.ContainsFunc(p.keysOf(name), changed) }) {
			p.touch(key)
		}
	}
}

// readGroup takes a group's view from the store, or forgets a group that is gone.
func (p *Planner) readGroup(name string) {
	g, known := p.groups[name], p.store.Group(name)
	if g != nil {
		p.touchMarked(g)
		// A mistyped group can have homes without a template.
		p.renumber = p.renumber || len(g.slotRecords) > 0 || g.mistyped()
	}
	switch {
	case known == nil && g != nil:
		p.withdrawClaims(g)
		delete(p.groups, name)
		delete(p.dirtyGroups, name)
	case known != nil:
		if g == nil {
			g = &group{}
			p.groups[name] = g
		}
		g.bind(known, p.store.Owner, p.zones)
		p.touchMarked(g)
		p.renumber = p.renumber || len(g.slotRecords) > 0
		p.dirtyGroups[name] = struct{}{}
	}
}

func (p *Planner) touch(key Key) {
	if key.IsSlotRecord() {
		p.slotRecords[key.SlotRecord()] = struct{}{}
		p.renumber = true
	} else {
		p.dirty[key] = struct{}{}
	}
}

func (p *Planner) touchMarked(g *group) {
	for key := range p.store.Marked(g.known) {
		p.touch(key)
	}
}

func (p *Planner) touchDomain(domain Key) {
	p.renumber = true
	for name, n := range p.store.Zone(domain.Zone).Names() {
		if (n.Marker != nil || len(n.Beside) > 0 || len(n.Sets) > 0 && n.Sets[0].Routed) && rules.Within(name, domain.Name) {
			p.touch(Key{Zone: domain.Zone, Name: name})
		}
	}
	for key := range p.claims {
		if key.Zone == domain.Zone && rules.Within(key.Name, domain.Name) {
			p.touch(key)
		}
	}
}

// conclude keeps what must be remembered of a decision, and returns the rest.
func (p *Planner) conclude(d *decision) Outcome {
	setOrDelete(p.problems, d.key, d.problems)
	setOrDelete(p.targets, d.key, d.targets)
	p.noteUnserved(d)
	if delete(p.unlisted, d.key); len(d.unlisted) > 0 && !d.described() {
		p.unlisted[d.key] = struct{}{}
	}
	if taken := d.taken(); taken != p.taken[d.key] {
		delete(p.taken, d.key)
		if taken {
			p.taken[d.key] = true
		}
		for _, c := range d.claims {
			if len(c.rule.services) > 0 || c.rule.PTR {
				p.dirtyGroups[c.group.Name] = struct{}{}
			}
		}
	}
	outcome := Outcome{Key: d.key, Edit: d.edit, Doubts: append(d.doubts, d.dismissed...), Unread: !d.Known() && len(d.groups) > 0}
	if !d.described() && d.anyGroup(func(g *group) bool { return g.known.Described }) {
		outcome.Awaited = d.groupDeps()
	}
	if len(outcome.Doubts) > 0 {
		outcome.Suspects = d.groupDeps()
	}
	return outcome
}

func setOrDelete[T any](all map[Key][]T, key Key, items []T) {
	if len(items) > 0 {
		all[key] = items
	} else {
		delete(all, key)
	}
}

// keysOf returns a name's key in each zone that could hold it.
func (p *Planner) keysOf(name string) (keys []Key) {
	for _, z := range p.zones {
		if !z.Missing && rules.Within(name, z.Name) {
			keys = append(keys, Key{Zone: z.ID, Name: name})
		}
	}
	return keys
}

// Problems returns the problems of all groups and names, in no order.
func (p *Planner) Problems() (problems []model.Problem) {
	for _, g := range p.groups {
		switch marked := p.store.Marks(g.known); {
		case g.ours && (g.config.Tagged || marked):
			// In any other group, what looks like a mistyped key may be another tool's.
			problems = append(problems, slices.Concat(g.problems, g.memberProblems, g.notices)...)
		case marked:
			problems = append(problems, model.Problem{
				Kind: model.ProblemConflict, Group: g.Name, Tag: "dnsd:owner", Value: g.config.Owner,
				Detail: "the group now names another owner, so its records are held",
				Remedy: "Run dnsd sync --adopt NAME as that owner, or set the tag back to " + p.store.Owner.Name,
			})
		}
	}
	for _, name := range p.opts.Adopt {
		if p.opts.TakeOver && !slices.ContainsFunc(p.keysOf(name), func(key Key) bool { return len(p.claims[key]) > 0 }) {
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
