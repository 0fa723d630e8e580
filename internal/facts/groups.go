package facts

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

// departedMemory is how long a member that has left is remembered, as the
// explanation of its address.
const departedMemory = 2 * time.Minute

// Group is what is known of an Auto Scaling group.
//
// A change to a member is told by two services, and either half alone would be
// written and then undone. So decisions are made from a view, which takes in
// the latest replies only when the group is settled.
type Group struct {
	View   model.Group
	Config rules.Config // of the view
	// Described is set once the view has been settled. Until then it has no addresses.
	Described bool

	latest       model.Group // without members
	latestConfig rules.Config
	members      []*member // by id
	absence      absence
	// read is when the last read of the group began, and asOf the last that is in the view.
	read, asOf time.Time
	// retagged is when a read last returned with other tags than the one before.
	retagged time.Time
	changed  bool
	hashes   map[string]string // by zone id
}

// member has its latest state, but the description and the mark of the view.
type member struct {
	model.Member
	instance *instance
	absence  absence
	// read and asOf are as for the group, but leave out the reads that lacked the member.
	read, asOf time.Time
	// joinedAfter is when the last read began that did not have the member yet.
	joinedAfter time.Time
	// describeSince is how fresh a description must be to go with the latest state.
	describeSince time.Time
}

// News is a change that a read has found in a group. Without an instance, it is
// in the tags or the capacity.
type News struct {
	Instance string
	// CameOrWent is set for a change that AWS announces with an event.
	CameOrWent bool
}

// Groups returns all groups, by name.
func (s *Store) Groups() []*Group { return s.groups }

func (s *Store) findGroup(name string) (int, bool) {
	return slices.BinarySearchFunc(s.groups, name, func(g *Group, name string) int { return strings.Compare(g.View.Name, name) })
}

// Group returns a group, or nil.
func (s *Store) Group(name string) *Group {
	if i, ok := s.findGroup(name); ok {
		return s.groups[i]
	}
	return nil
}

// Follows reports whether the addresses of a group's members matter: its tags
// ask this owner for names, or the owner still has records for it.
func (s *Store) Follows(g *Group) bool {
	return g.latestConfig.Tagged && g.latestConfig.Owner == s.Owner.Name || s.Marks(g)
}

// Hash returns what stands for the group in a zone's markers.
func (g *Group) Hash(zone string) string { return g.hashes[zone] }

// Read returns when the last read that showed the group began.
func (g *Group) Read() time.Time { return g.read }

// AsOf returns when the last read that is in the view began.
func (g *Group) AsOf() time.Time { return g.asOf }

// Missing reports whether the last listing lacked the group.
func (g *Group) Missing() bool { return g.absence.begun() }

func (g *Group) member(id string) *member {
	if i, ok := slices.BinarySearchFunc(g.members, id, func(m *member, id string) int { return strings.Compare(m.ID, id) }); ok {
		return g.members[i]
	}
	return nil
}

// PutGroup takes in a read of one group. With poolUnread, it says nothing of
// the members in the warm pool.
func (s *Store) PutGroup(found model.Group, poolUnread bool, began, now time.Time) (news []News) {
	g := s.Group(found.Name)
	if g == nil {
		g = s.addGroup(found.Name)
	}
	if began.Before(g.read) {
		return nil
	}
	followed := s.Follows(g)
	states := found.Members
	found.Members = nil
	retagged := !g.read.IsZero() && !slices.Equal(g.latest.Tags, found.Tags)
	if retagged {
		g.retagged = now
	}
	if g.read.IsZero() || g.latest.Desired != found.Desired || g.latest.Deleting != found.Deleting || retagged {
		g.latest = found
		g.latestConfig = rules.Parse(found.Name, found.Tags, s.tagOptions)
		news = append(news, News{})
	}
	s.addMembers(g, states)
	// A member that moves to the warm pool between the two reads is in both, and the pool's is later.
	for _, state := range states {
		news = g.member(state.ID).put(state, began, news)
	}
	g.members = slices.DeleteFunc(g.members, func(m *member) bool {
		if m.read.Before(began) && (!poolUnread || m.State.Phase() != model.PhaseWarm) {
			news = m.putAbsent(began, now, news)
		}
		// Nothing renews the descriptions in a group that is not followed.
		if !followed {
			m.describeSince = began
		}
		forgotten := m.State == model.Departed && now.Sub(m.absence.first) > departedMemory
		if forgotten {
			s.leave(m.instance, g)
			g.changed = true
		}
		return forgotten
	})
	g.changed = g.changed || len(news) > 0
	if g.read.IsZero() {
		s.renewView(g)
	}
	g.read = began
	g.absence = absence{}
	s.unsettled[g] = struct{}{}
	return news
}

func (s *Store) addGroup(name string) *Group {
	g := &Group{View: model.Group{Name: name}, hashes: map[string]string{}}
	i, _ := s.findGroup(name)
	s.groups = slices.Insert(s.groups, i, g)
	for _, z := range s.Zones {
		s.index(g, z)
	}
	return g
}

func (s *Store) addMembers(g *Group, states []model.Member) {
	var added []*member
	for _, state := range states {
		if in := s.instances[state.ID]; in == nil || !slices.Contains(in.groups, g) {
			added = append(added, &member{Member: model.Member{ID: state.ID}, instance: s.join(state.ID, g), joinedAfter: g.read})
		}
	}
	if len(added) > 0 {
		g.members = append(g.members, added...)
		slices.SortFunc(g.members, func(a, b *member) int { return strings.Compare(a.ID, b.ID) })
	}
}

func (m *member) put(state model.Member, began time.Time, news []News) []News {
	m.read = began
	if hinted := m.instance.hinted; hinted.After(m.describeSince) && !hinted.After(began) {
		m.describeSince = hinted
	}
	if m.State != state.State || m.Healthy != state.Healthy {
		phase := state.State.Phase()
		news = append(news, News{m.ID, m.State == "" || phase == model.PhaseLeaving || phase == model.PhaseGone})
		m.State, m.Healthy, m.AZ, m.AZID, m.Weight = state.State, state.Healthy, state.AZ, state.AZID, state.Weight
		m.describeSince = began
	}
	m.absence = absence{}
	return news
}

func (m *member) putAbsent(began, now time.Time, news []News) []News {
	if !m.absence.begun() {
		news = append(news, News{m.ID, !m.Left() && m.State.Phase() != model.PhaseLeaving})
		m.describeSince = began
	}
	m.absence.add(began, now)
	return news
}

// PutListing takes in that the groups put with a time were all there were. It
// returns when a second listing is due, if some group's absence calls for one.
func (s *Store) PutListing(began, now time.Time) (secondLook time.Time) {
	s.Listed = began
	s.groups = slices.DeleteFunc(s.groups, func(g *Group) bool {
		if !g.read.Before(began) {
			return false
		}
		g.absence.add(began, now)
		if g.absence.presence(SecondLook) != gone {
			secondLook = g.absence.nextLook()
			return false
		}
		for _, m := range g.members {
			s.leave(m.instance, g)
		}
		for _, z := range s.Zones {
			delete(z.groups, g.hashes[z.ID])
		}
		delete(s.unsettled, g)
		s.changes.Groups[g.View.Name] = struct{}{}
		return true
	})
	s.forgetStrays(now)
	return secondLook
}

// Unsettled returns the groups whose views lack some reply, by name.
func (s *Store) Unsettled() []*Group {
	return slices.SortedFunc(maps.Keys(s.unsettled), func(a, b *Group) int { return strings.Compare(a.View.Name, b.View.Name) })
}

// Undescribed returns the descriptions that go with the last read of the group and are still to come.
func (g *Group) Undescribed() (needs []Need) {
	for m := range g.undescribed() {
		needs = append(needs, Need{Dep{Kind: OnInstance, Instance: m.ID}, m.describeSince})
	}
	return needs
}

// AwaitsDescription reports whether Undescribed would return anything.
func (g *Group) AwaitsDescription() bool {
	for range g.undescribed() {
		return true
	}
	return false
}

func (g *Group) undescribed() iter.Seq[*member] {
	return func(yield func(*member) bool) {
		for _, m := range g.members {
			if !m.instance.final() && older(m.instance.read, m.describeSince) && !yield(m) {
				return
			}
		}
	}
}

// Settle brings a group's view up to date. It returns when a second read is
// due, if some member's absence calls for one.
func (s *Store) Settle(g *Group) (secondLook time.Time) {
	delete(s.unsettled, g)
	for _, m := range g.members {
		before := m.Member
		m.Instance, m.Check = m.instance.value, m.instance.check
		m.Interrupted = s.marks.has(m.ID)
		// That the member was past its hooks, or is shut down, is AWS's own word that it has gone.
		departed := m.absence.presence(SecondLook) == gone || m.absence.begun() && (m.State.Phase() == model.PhaseGone || m.instance.final())
		m.Missing = m.absence.begun() && !departed
		switch {
		case departed:
			m.State = model.Departed
			m.asOf = m.absence.last
		case m.Missing:
			secondLook = m.absence.nextLook()
		default:
			m.asOf = m.read
		}
		g.changed = g.changed || m.Member != before
	}
	g.asOf = g.read
	if g.changed || !g.Described {
		g.Described = true
		s.renewView(g)
	}
	return secondLook
}

func (s *Store) renewView(g *Group) {
	g.changed = false
	g.View, g.Config = g.latest, g.latestConfig
	g.View.Members = make([]model.Member, len(g.members))
	for i, m := range g.members {
		g.View.Members[i] = m.Member
		g.View.Partial = g.View.Partial || m.Instance == nil && !m.Left()
	}
	s.changes.Groups[g.View.Name] = struct{}{}
}
