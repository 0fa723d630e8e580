package reconcile

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"dnsd/internal/awsapi"
	"dnsd/internal/fleet"
	"dnsd/internal/metrics"
	"dnsd/internal/model"
	"dnsd/internal/rules"
)

// namedReads is how many reads of named groups can be under way.
const namedReads = 3

// listedGroup is one group of a read.
type listedGroup struct {
	model.Group
	config  rules.Config
	warmErr error
}

// readGroups starts the reads of Auto Scaling that are wanted.
func (e *Engine) readGroups() {
	if e.wantListing && e.ready(&e.listing, 1) && e.take(e.listingPace) {
		e.wantListing = false
		e.startGroupRead(&e.listing, nil)
	}
	e.naming.rest(len(e.wantGroups) == 0)
	for {
		var groups []*group
		for g := range e.wantGroups {
			switch {
			case !g.missingSince.IsZero() || e.groups[g.Name] != g:
				// Naming a group that does not exist may fail the whole call.
				delete(e.wantGroups, g)
			case !g.reading && g.published == g.read && len(groups) < fleet.MaxGroupNames:
				groups = append(groups, g)
			}
		}
		if len(groups) == 0 || !e.ready(&e.naming, namedReads) || !e.take(e.namingPace) {
			return
		}
		e.startGroupRead(&e.naming, groups)
	}
}

// startGroupRead reads the given groups, or lists all of them.
func (e *Engine) startGroupRead(l *lane, groups []*group) {
	var names []string
	for _, g := range groups {
		names, g.reading = append(names, g.Name), true
		delete(e.wantGroups, g)
	}
	hooked := map[string]bool{}
	for g := range e.waiting {
		hooked[g.Name] = len(g.hooks.ours) > 0
	}
	began := e.moment()
	var found []listedGroup
	e.call(l, func(ctx context.Context) (err error) {
		found, err = e.fetchGroups(ctx, names, hooked)
		return err
	}, func(err error) {
		for _, listed := range found {
			e.applyGroup(listed, began)
		}
		if err == nil && groups == nil {
			e.applyListing(began)
		}
		// Only a listing can show that a group is gone.
		e.wantListing = e.wantListing || err != nil && groups == nil || awsapi.Code(err) == "ValidationError"
		for _, g := range groups {
			if g.reading = false; err != nil {
				e.reread(g, began.tick)
			} else if g.read.tick < began.tick {
				e.wantListing = true
			}
		}
	})
}

// fetchGroups runs outside the loop. It reads the warm pools of tagged groups,
// and of those whose hooks are holding members, as the tags can go in mid-wait.
func (e *Engine) fetchGroups(ctx context.Context, names []string, hooked map[string]bool) ([]listedGroup, error) {
	groups, err := e.fleet.Groups(ctx, names...)
	found := make([]listedGroup, len(groups))
	var warmReads errgroup.Group
	warmReads.SetLimit(namedReads)
	for i, g := range groups {
		listed := &found[i]
		listed.Group, listed.config = g, rules.Parse(g.Name, g.Tags, rules.Options{Meltwater: e.opts.Meltwater})
		if g.HasWarmPool && (listed.config.Tagged || hooked[g.Name]) && listed.config.Owner == e.opts.Owner {
			warmReads.Go(func() error {
				warm, err := e.fleet.WarmPool(ctx, g.Name)
				listed.Members, listed.warmErr = append(listed.Members, warm...), err
				return nil
			})
		}
	}
	_ = warmReads.Wait() // each group keeps its own error
	return found, err
}

func (e *Engine) applyGroup(listed listedGroup, began moment) {
	g := e.groups[listed.Name]
	if g == nil {
		g = &group{members: map[string]*member{}, awaiting: map[*instance]struct{}{}, changed: true, hooks: groupHooks{stale: true}}
		e.groups[listed.Name] = g
	}
	if began.tick < g.read.tick {
		return
	}
	members := listed.Members
	listed.Members = nil
	retagged := g.Desired != listed.Desired || g.Deleting != listed.Deleting || !slices.Equal(g.Tags, listed.Tags)
	if retagged || g.read.tick == 0 {
		g.Group, g.config = listed.Group, listed.config
	}
	g.read, g.missingSince, g.warmErr = began, time.Time{}, listed.warmErr
	e.unpublished[g] = struct{}{}
	e.address(g)
	if retagged {
		e.noticeChange(g, "")
	}

	present := make(map[string]bool, len(members))
	for _, state := range members {
		// A member that moves between the two reads is in both; the warm pool's is later.
		present[state.ID] = true
		e.applyMember(g, state, began)
	}
	for id, m := range g.members {
		warmUnknown := listed.warmErr != nil && m.State.Phase() == model.PhaseWarm
		switch {
		case present[id] || warmUnknown:
		case m.State == model.Departed:
			if e.now.Sub(m.departedAt) > departedMemory {
				e.removeMember(g, m)
			}
		case m.missingSince.IsZero():
			m.missingSince, m.instance.cameOrWent = e.now, !m.Left() && m.State.Phase() != model.PhaseLeaving
			e.noticeChange(g, id)
			if g.addressed {
				e.awaitDescription(m.instance, began.tick)
			}
		}
	}
}

// address works out whether a group's addresses matter.
func (e *Engine) address(g *group) {
	g.addressed = e.ours(g) && g.config.Tagged || e.planner != nil && e.planner.Marks(g.Name)
}

func (e *Engine) applyMember(g *group, state model.Member, began moment) {
	m := g.members[state.ID]
	if m == nil {
		m = &member{Member: model.Member{ID: state.ID}, instance: e.instance(state.ID)}
		m.instance.groups = append(m.instance.groups, g)
		g.members[state.ID] = m
	}
	m.missingSince = time.Time{}
	changed := m.State != state.State || m.Healthy != state.Healthy
	if changed {
		phase := state.State.Phase()
		m.instance.cameOrWent = m.instance.cameOrWent || e.listed.tick > 0 && (m.State == "" || phase == model.PhaseLeaving || phase == model.PhaseGone)
		m.State, m.Healthy, m.AZ = state.State, state.Healthy, state.AZ
		e.noticeChange(g, m.ID)
	}
	switch in := m.instance; {
	case !g.addressed:
	case changed && (in.value == nil || !in.value.Power.Final()), in.described.tick == 0:
		e.awaitDescription(in, began.tick)
	case in.described.tick < in.needed && in.needed <= began.tick:
		e.awaitDescription(in, in.needed)
	case (in.value == nil || !in.missingSince.IsZero()) && !m.Left():
		e.describeLater(in)
	}
}

func (e *Engine) removeMember(g *group, m *member) {
	delete(g.members, m.ID)
	delete(g.awaiting, m.instance)
	m.instance.groups = slices.DeleteFunc(m.instance.groups, func(other *group) bool { return other == g })
	g.changed = true
}

// noticeChange treats a change that a read found like a hint.
func (e *Engine) noticeChange(g *group, instance string) {
	g.changed = true
	if !g.addressed {
		return
	}
	if e.listed.tick == 0 {
		g.trigger = trigger{kind: metrics.Start, at: e.now}
		return
	}
	if !g.trigger.recent(metrics.Event, e.now) {
		g.trigger = trigger{kind: metrics.Poll, at: e.now}
	}
	if e.mode == modeRun {
		g.news.add(instance, g.read)
	}
	e.lookAgain(g)
}

// applyListing draws the conclusions that need a list of all groups.
func (e *Engine) applyListing(began moment) {
	e.lastListing = began
	for _, g := range e.groups {
		switch {
		case g.read.tick >= began.tick:
			e.pollMembers(g)
		case g.missingSince.IsZero():
			g.missingSince = e.now
			fallthrough
		case began.time.Before(g.missingSince.Add(secondLook)):
			e.relistBy(g.missingSince.Add(secondLook))
		default:
			e.dropGroup(g)
		}
	}
	e.strays = 0
	for id, in := range e.instances {
		if len(in.groups) > 0 {
			continue
		}
		if e.now.Sub(in.heardAt) > invisibleGrace {
			delete(e.instances, id)
		} else {
			e.strays++
		}
	}
}

func (e *Engine) relistBy(t time.Time) {
	if e.relistAt.IsZero() || t.Before(e.relistAt) {
		e.relistAt = t
	}
}

// pollMembers looks at the members whose addresses can change with no sign of
// it in Auto Scaling.
func (e *Engine) pollMembers(g *group) {
	if !g.addressed {
		return
	}
	for _, m := range g.members {
		in := m.instance
		if in.value == nil || m.Left() {
			continue
		}
		e.wantSpot = e.wantSpot || in.value.Spot
		if in.needed < g.read.tick && (in.value.Power != model.PowerRunning || e.now.Sub(in.value.Launched) < youth+e.opts.Interval) {
			e.describeLater(in)
		}
	}
}

func (e *Engine) dropGroup(g *group) {
	for _, m := range g.members {
		e.removeMember(g, m)
	}
	delete(e.groups, g.Name)
	delete(e.unpublished, g)
	delete(e.looks, g)
	delete(e.waiting, g)
	if e.planner != nil {
		e.planner.DropGroup(g.Name)
	}
}
