package reconcile

import (
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/model"
)

// publishGroups hands the planner each group whose read is complete.
func (e *Engine) publishGroups() {
	unknownToPlanner := false
	for g := range e.unpublished {
		// EC2's half of a hint, without Auto Scaling's, would be planned and undone.
		if len(g.awaiting) > 0 || g.reading && e.naming.err == nil {
			unknownToPlanner = unknownToPlanner || g.published.tick == 0
			continue
		}
		delete(e.unpublished, g)
		e.publish(g)
	}
	if !unknownToPlanner {
		e.listed = e.lastListing
	}
}

func (e *Engine) publish(g *group) {
	partial := false
	g.addressesRead = g.read.time
	for _, m := range g.members {
		in := m.instance
		if e.settleAbsence(g, m); m.Instance != in.value || m.Interrupted != e.interrupted[m.ID] {
			m.Instance, m.Interrupted, g.changed = in.value, e.interrupted[m.ID], true
		}
		if m.missingSince.IsZero() {
			m.published = g.read.tick
		}
		if m.Left() {
			continue
		}
		// A member in standby is too old to be late, and stays listed when its instance is gone.
		late := m.State.Phase() != model.PhaseStandby && in.described.time.Sub(in.missingSince) < invisibleGrace
		partial = partial || in.value == nil && (in.missingSince.IsZero() || late)
		if in.described.time.Before(g.addressesRead) {
			g.addressesRead = in.described.time
		}
	}
	g.published, g.publishedAt = g.read, e.tick
	if g.changed || partial != g.view.Partial {
		g.changed, g.view, g.viewConfig = false, g.Group, g.config
		g.view.Partial, g.view.Members = partial, make([]model.Member, 0, len(g.members))
		for m := range maps.Values(g.members) {
			g.view.Members = append(g.view.Members, m.Member)
		}
		slices.SortFunc(g.view.Members, func(a, b model.Member) int { return strings.Compare(a.ID, b.ID) })
		if e.planner != nil {
			e.planner.SetGroup(g.view, g.viewConfig)
		}
		e.trackWaits(g)
	}
	if _, looking := e.looks[g]; !looking && g.inTransition() {
		e.lookAgain(g)
	}
	if g.news.since != 0 && g.news.since <= g.published.tick {
		e.toVerify = append(e.toVerify, groupNews{g, g.news})
		g.news = news{}
	}
}

// settleAbsence decides whether a member that its group no longer lists has
// left: at once if EC2 says so, and otherwise when a second read agrees.
func (e *Engine) settleAbsence(g *group, m *member) {
	if m.missingSince.IsZero() {
		return
	}
	value := m.instance.value
	if !g.addressed || m.State.Phase() == model.PhaseGone || value != nil && value.Power.Final() || !g.read.time.Before(m.missingSince.Add(secondLook)) {
		m.State, m.missingSince, m.departedAt, g.changed = model.Departed, time.Time{}, e.now, true
		return
	}
	e.lookBy(g, m.missingSince.Add(secondLook))
}
