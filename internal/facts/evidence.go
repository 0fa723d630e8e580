package facts

import (
	"cmp"
	"time"

	"dnsd/internal/pace"
	"dnsd/internal/stored"
)

// Kind is a kind of fact.
type Kind uint8

// What a decision can depend on.
const (
	OnListing   Kind = iota // which groups exist
	OnGroup                 // a group's tags, its capacity and who its members are
	OnMember                // a member's state in its group
	OnInstance              // that, and what EC2 says of the member
	OnMarks                 // which Spot instances are being reclaimed; part of OnInstance
	OnCheck                 // a member's application status
	OnName                  // a name's records and marker
	OnUnswapped             // the same, where a write relies on it and no swap guards it

	onWholeGroup // a group, and the addresses of all who may have been in it at the barrier
)

// Dep is one fact that a decision depends on.
type Dep struct {
	Kind            Kind
	Group, Instance string
	Key             stored.Key
}

// Compare orders facts, so that the same needs give the same calls.
func (d Dep) Compare(other Dep) int {
	return cmp.Or(cmp.Compare(d.Kind, other.Kind), cmp.Compare(d.Group, other.Group), cmp.Compare(d.Instance, other.Instance), d.Key.Compare(other.Key))
}

// Need is a read that has to be made, by a request that begins at Since or later.
// Its kind is OnListing, OnGroup, OnInstance, OnMarks, OnCheck or OnName.
type Need struct {
	Dep
	Since time.Time
}

// Verdict says whether some facts are fresh. If they are not and nothing is
// needed, the reads have been made and their group is about to be settled.
type Verdict struct {
	Fresh bool
	Needs []Need
}

// Check tells whether each fact comes from a request that began at the barrier
// or later, and is in the views that decisions are made from. The Spot marks
// matter only to writes.
func (s *Store) Check(deps []Dep, barrier time.Time) Verdict {
	c := check{Store: s, Verdict: Verdict{Fresh: true}, withoutMarks: true}
	for _, dep := range deps {
		c.dep(dep, barrier)
	}
	return c.Verdict
}

// CheckWrite is Check for a write to a name, which was first planned at the given time.
//
// Whoever else changed the name may have known more, so the barrier is when a
// read found that change. The process's own writes move no barrier. These are
// the only departures from that rule:
//
//   - Nothing that was read before a freeze counts.
//   - What no swap guards must have been read after the write was planned.
//   - The names above it need only have been read once, for their NS records.
//   - An instance that EC2 has shut down stays so, however old the news.
//   - While the Spot marks cannot be read, a name that nobody else writes does without them.
func (s *Store) CheckWrite(key stored.Key, deps []Dep, planned time.Time) Verdict {
	n := s.Name(key)
	c := check{Store: s, Verdict: Verdict{Fresh: true}, withoutMarks: s.marks.unreadable && !n.Overwritten}
	c.name(key, time.Time{})
	barrier := pace.Latest(n.Barrier, s.Thawed)
	for _, dep := range deps {
		if dep.Kind == OnUnswapped {
			c.dep(dep, pace.Latest(barrier, planned))
		} else {
			c.dep(dep, barrier)
		}
	}
	return c.Verdict
}

type check struct {
	*Store
	Verdict
	withoutMarks bool
}

// older reports whether a request began before a barrier, or was never made.
func older(began, barrier time.Time) bool { return began.IsZero() || began.Before(barrier) }

func (c *check) need(dep Dep, since time.Time) {
	c.Fresh = false
	c.Needs = append(c.Needs, Need{dep, since})
}

func (c *check) dep(dep Dep, barrier time.Time) {
	switch dep.Kind {
	case OnListing:
		if older(c.Listed, barrier) {
			c.need(dep, barrier)
		}
	case OnName, OnUnswapped:
		c.name(dep.Key, barrier)
	default:
		if g := c.Group(dep.Group); g != nil {
			c.inGroup(g, dep, barrier)
		} else {
			c.Fresh = false
		}
	}
}

func (c *check) name(key stored.Key, barrier time.Time) {
	if n := c.Name(key); older(n.recordsAsOf, barrier) || older(n.markerAsOf, barrier) {
		c.need(Dep{Kind: OnName, Key: key}, barrier)
	}
	if z := c.Zone(key.Zone); !z.Whole() && !key.IsSlotRecord() {
		for above := range z.above(key.Name) {
			if z.name(above).recordsAsOf.IsZero() {
				c.need(Dep{Kind: OnName, Key: z.key(above)}, time.Time{})
			}
		}
	}
}

func (c *check) inGroup(g *Group, dep Dep, barrier time.Time) {
	switch m := g.member(dep.Instance); {
	case dep.Kind == OnGroup:
		c.group(g, barrier)
	case dep.Kind == onWholeGroup:
		c.group(g, barrier)
		for _, m := range g.members {
			// A member that a read after the barrier did not have yet cannot explain an older value.
			if !m.Left() && older(m.joinedAfter, barrier) {
				c.description(m, barrier)
			}
		}
	case m == nil:
		c.Fresh = false
	case m.Instance != nil && m.Instance.Power.Final():
	case dep.Kind == OnMember:
		c.member(g, m, barrier)
	case dep.Kind == OnCheck:
		c.status(m, barrier)
	default:
		listedSince := barrier
		if m.Instance != nil && m.Instance.Group() != g.View.Name {
			// It may have been detached, which only a later read of the group rules out.
			listedSince = pace.Latest(barrier, m.instance.changed)
		}
		c.member(g, m, listedSince)
		// Whoever edited the group's tags may have tagged or readdressed its members first.
		c.description(m, pace.Latest(barrier, g.retagged))
		c.mark(m, barrier)
	}
}

func (c *check) group(g *Group, barrier time.Time) {
	if !older(g.asOf, barrier) {
		return
	}
	c.Fresh = false
	switch {
	case g.absence.begun():
		c.need(Dep{Kind: OnListing}, g.absence.nextLook())
	case older(g.read, barrier):
		c.need(Dep{Kind: OnGroup, Group: g.View.Name}, barrier)
	}
	if !g.Described {
		c.Needs = append(c.Needs, g.Undescribed()...)
	}
}

// member does not count a read that left the member out.
func (c *check) member(g *Group, m *member, barrier time.Time) {
	if !older(m.asOf, barrier) {
		return
	}
	c.Fresh = false
	c.group(g, barrier)
	if m.absence.begun() {
		c.need(Dep{Kind: OnGroup, Group: g.View.Name}, m.absence.nextLook())
	}
}

// description does not count a reply that left the instance out, until it is gone.
func (c *check) description(m *member, barrier time.Time) {
	in := m.instance
	c.Fresh = c.Fresh && m.Instance == in.value
	switch {
	case !older(in.shown, barrier):
	case in.absence.begun():
		c.need(Dep{Kind: OnInstance, Instance: m.ID}, pace.Latest(barrier, in.absence.nextLook()))
	default:
		c.need(Dep{Kind: OnInstance, Instance: m.ID}, barrier)
	}
}

func (c *check) mark(m *member, barrier time.Time) {
	c.Fresh = c.Fresh && m.Interrupted == c.marks.has(m.ID)
	switch l, lapsing := c.marks.lapsed[m.ID]; {
	case c.withoutMarks:
	case lapsing && l.described.IsZero():
		c.need(Dep{Kind: OnInstance, Instance: m.ID}, pace.Latest(l.at, m.instance.absence.nextLook()))
	case lapsing:
		c.need(Dep{Kind: OnMarks}, l.described)
	case m.Instance != nil && m.Instance.Spot && older(c.marks.read, barrier):
		c.need(Dep{Kind: OnMarks}, barrier)
	}
}
