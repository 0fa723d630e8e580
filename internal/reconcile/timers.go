package reconcile

import (
	"time"

	"dnsd/internal/model"
)

// keepTime starts the polls, audits and second looks that are due.
func (e *Engine) keepTime() {
	// A command that runs once polls only while it gets somewhere, or slow calls would never let it end.
	if (e.mode == modeRun || e.patient() || e.pollAt.IsZero() || e.written > e.writtenAtPoll) && e.due(e.pollAt) {
		e.pollAt, e.wantListing, e.writtenAtPoll = e.now.Add(e.opts.Interval), true, e.written
	}
	if !e.relistAt.IsZero() && e.await(e.relistAt) {
		e.relistAt, e.wantListing = time.Time{}, true
	}
	if e.mode == modeRun && e.due(e.auditAt) {
		if !e.auditAt.IsZero() {
			e.startAudit()
		}
		e.auditAt = e.now.Add(e.opts.AuditInterval)
	}
	for g := range e.looks {
		if !e.due(g.lookAt) {
			e.working = e.working || e.mode != modeRun && g.unsure()
			continue
		}
		delete(e.looks, g)
		e.wantGroups[g] = struct{}{}
		for _, m := range g.members {
			if g.addressed && (m.InTransition() || e.now.Sub(m.instance.heardAt) < 2*longestLookPause) {
				e.describeLater(m.instance)
			}
			e.wantSpot = e.wantSpot || g.addressed && m.instance.value != nil && m.instance.value.Spot
		}
		if g.lookPause > 0 && (g.lookPause < longestLookPause || g.inTransition()) && (e.mode == modeRun || e.patient()) {
			g.lookPause = min(2*g.lookPause, longestLookPause)
			e.lookBy(g, e.now.Add(g.lookPause))
		}
	}
}

func (e *Engine) startAudit() {
	for _, g := range e.groups {
		g.hooks.stale = true
		for _, m := range g.members {
			if g.addressed && m.State != model.Departed {
				e.describeLater(m.instance)
			}
		}
	}
	for _, z := range e.zones {
		z.auditDue = true
	}
	e.ledger.Forget(e.now, func(id string) bool { return e.instances[id] != nil })
}

// lookAgain starts the second looks at a group over, as reads can lag events.
func (e *Engine) lookAgain(g *group) {
	if e.mode == modeRun || e.patient() {
		g.lookPause = secondLook
		e.lookBy(g, e.now.Add(secondLook))
	}
}

func (e *Engine) lookBy(g *group, t time.Time) {
	if _, planned := e.looks[g]; !planned || t.Before(g.lookAt) {
		e.looks[g], g.lookAt = struct{}{}, t.Add(lookGrid-1).Truncate(lookGrid)
	}
}
