package reconcile

import (
	"cmp"
	"slices"
	"time"

	"dnsd/internal/metrics"
	"dnsd/internal/model"
	"dnsd/internal/plan"
)

const (
	// longestDoubtOnce is how long a command that runs once tries to settle a doubt.
	longestDoubtOnce = 5 * time.Second
	// longestTableWait is how long names wait for their slot record to be written.
	longestTableWait = 5 * time.Second
)

// doubted is a name with values that the fleet does not account for.
type doubted struct {
	basis plan.Basis
	since time.Time
	// firstLook holds, for each doubt, when a complete read first failed to explain it.
	firstLook map[string]time.Time
}

// plan takes the planner's latest outcomes, and settles the doubts that it can.
func (e *Engine) plan() {
	e.takeOutcomes()
	for _, z := range e.zones {
		e.retryUndeletable(z)
		for key, since := range z.tableEdits {
			if z.edits[key] == nil {
				delete(z.tableEdits, key)
			} else if e.mode != modeSurvey && (e.due(since.Add(longestTableWait)) || e.stuck(z.key(key)) || e.givenUp(&z.lane)) {
				e.planner.SetUnwritable(z.key(key))
			}
		}
		for key, d := range z.doubted {
			e.settleDoubts(z, key, d)
		}
	}
	e.takeOutcomes()
	for _, news := range e.toVerify {
		for _, key := range e.planner.Concerned(news.group.Name, news.instances) {
			// A swap that succeeds says as much as a read.
			if e.zoneByID[key.Zone].edits[key.Name] == nil {
				e.readSince(key, news.at)
			}
		}
	}
	e.toVerify = nil
}

func (e *Engine) takeOutcomes() {
	for _, outcome := range e.planner.Update(e.now) {
		z, key := e.zoneByID[outcome.Zone], outcome.Name
		z.noteDoubts(outcome, e.now)
		if outcome.Edit == nil {
			delete(z.edits, key)
			delete(z.suspects, key)
			continue
		}
		pending := z.edits[key]
		if pending == nil {
			pending = &pendingEdit{trigger: e.triggerOf(z, outcome), since: e.tick}
			z.edits[key] = pending
			if z.arrivals++; outcome.IsTable() {
				z.tableEdits[key] = e.now
			}
		}
		pending.Edit, pending.basis = outcome.Edit, outcome.Basis
	}
}

// triggerOf says what brought an edit to light.
func (e *Engine) triggerOf(z *zone, outcome plan.Outcome) trigger {
	found := trigger{kind: metrics.Poll, at: e.now}
	if n := z.history(outcome.Name); n.seenChange != nil && n.seenChange == n.change {
		found.kind = metrics.Audit
	} else if e.mode != modeRun || e.now.Sub(z.loadedAt) < 3*secondLook {
		found.kind = metrics.Start
	}
	for _, name := range outcome.Basis.Groups {
		switch t := e.groups[name].trigger; {
		case t.recent(metrics.Event, e.now):
			return t
		case t.recent(metrics.Poll, e.now), t.recent(metrics.Start, e.now):
			found = t
		}
	}
	return found
}

func (z *zone) noteDoubts(outcome plan.Outcome, now time.Time) {
	if len(outcome.Doubts) == 0 {
		delete(z.doubted, outcome.Name)
		return
	}
	next := &doubted{basis: outcome.Basis, since: now, firstLook: make(map[string]time.Time, len(outcome.Doubts))}
	earlier := cmp.Or(z.doubted[outcome.Name], next)
	for _, doubt := range outcome.Doubts {
		next.firstLook[doubt] = earlier.firstLook[doubt]
	}
	next.since, z.doubted[outcome.Name] = earlier.since, next
}

// settleDoubts confirms the doubts that two complete reads of the fleet, both
// after the record was seen and a second apart, have not explained.
func (e *Engine) settleDoubts(z *zone, key string, d *doubted) {
	if e.mode != modeRun && !e.patient() && e.now.Sub(d.since) > longestDoubtOnce && e.fleetInTrouble(d.basis) {
		return
	}
	for doubt, first := range d.firstLook {
		switch second := first.Add(secondLook); {
		case first.IsZero():
			if e.fresh(plan.Basis{Groups: d.basis.Groups, Strangers: d.basis.Strangers}, z.history(key).changed, true) && e.complete(d.basis, time.Time{}) {
				d.firstLook[doubt] = e.now
				e.await(e.now.Add(secondLook))
			}
		case e.await(second) && e.complete(d.basis, second):
			e.planner.Confirm(z.key(key), doubt)
		}
	}
	e.working = true
}

func (e *Engine) fleetInTrouble(basis plan.Basis) bool {
	return e.listing.failing() || e.naming.failing() || e.describing.failing() ||
		slices.ContainsFunc(basis.Groups, func(name string) bool { return e.groups[name].view.Partial })
}

// fresh reports whether all that an outcome rests on was read after the name
// last changed under this process, and asks for what was not. Whoever changed
// the name may have known more, and must not be overruled from an older view.
func (e *Engine) fresh(basis plan.Basis, since tick, spotOptional bool) bool {
	fresh := true
	if basis.Strangers && e.listed.tick < since {
		fresh = false
		e.wantListing = e.wantListing || e.lastListing.tick < since && e.listing.busy == 0
	}
	for _, name := range basis.Groups {
		if g := e.groups[name]; g.published.tick < since {
			fresh = false
			e.reread(g, since)
		}
	}
	for _, key := range basis.Names {
		if z := e.zoneByID[key.Zone]; z.history(key.Name).recordsRead < since {
			fresh = false
			z.rereads.add(key)
		} else if z.rereads.has(key) {
			fresh = false
		}
	}
	for _, id := range basis.Instances {
		in := e.instances[id]
		if in == nil || in.value == nil || in.value.Power.Final() {
			continue
		}
		if in.described.tick < since {
			fresh = false
			e.describe(in, since)
		}
		if in.value.Spot && e.spotRead < since {
			fresh = fresh && spotOptional && e.spot.failing()
			e.wantSpot = e.wantSpot || e.spot.busy == 0
		}
		for _, g := range in.groups {
			// A read that left the member out has not renewed its state.
			fresh = fresh && (g.members[id].published >= since || !slices.Contains(basis.Groups, g.Name))
			// Nor does EC2's silence renew a description, which matters until the member leaves.
			phase := g.members[id].State.Phase()
			fresh = fresh && (in.shown >= since || phase != model.PhaseLaunching && phase != model.PhaseInService)
			// The description is fresh, but the plan has not seen it.
			fresh = fresh && (in.changed <= g.publishedAt || in.changed < since)
		}
	}
	return fresh
}

// complete reports whether the groups behind a name, with every member's
// addresses, have been read since a time, and asks for those that have not.
func (e *Engine) complete(basis plan.Basis, since time.Time) bool {
	complete := true
	if basis.Strangers && e.listed.time.Before(since) {
		complete = false
		e.wantListing = e.wantListing || e.lastListing.time.Before(since) && e.listing.busy == 0
	}
	for _, name := range basis.Groups {
		g := e.groups[name]
		if !g.view.Partial && !g.addressesRead.Before(since) && g.missingSince.IsZero() {
			continue
		}
		complete = false
		if !e.await(g.refreshAt) {
			continue
		}
		g.refreshAt = e.now.Add(secondLook)
		e.address(g)
		e.reread(g, e.tick)
		for _, m := range g.members {
			if !m.Left() && (m.instance.value == nil || m.instance.described.time.Before(since) && !g.view.Partial) {
				e.describe(m.instance, e.tick)
			}
		}
	}
	return complete
}
