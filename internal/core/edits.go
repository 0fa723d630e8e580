package core

import (
	"slices"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/writer"
)

const (
	// longestUnproven is how long an edit waits for evidence before those of its
	// steps that have theirs go ahead alone.
	longestUnproven = 2 * time.Second
	// longestDoubt is how long after its second look was due a doubt is still waited for.
	longestDoubt = 4 * time.Second
)

// plan takes the planner's latest outcomes, and finds the edits that have their
// evidence. It returns the reads that the others, and the doubts, need.
func (w *zoneWorker) plan(planner *plan.Planner, heard []news) []facts.Need {
	for _, z := range w.zones {
		z.RetryDeletions(w.turn.now)
	}
	w.takeOutcomes(planner)
	needs, lastLook := w.store.ReviewDoubts(w.turn.now)
	w.takeOutcomes(planner)
	if len(w.store.Doubted()) > 0 && !lastLook.IsZero() {
		w.turn.await(lastLook.Add(longestDoubt))
	}
	for _, deps := range w.awaited {
		needs = append(needs, w.store.Check(deps, time.Time{}).Needs...)
	}
	w.unchecked = slices.DeleteFunc(append(w.unchecked, heard...), func(n news) bool { return w.check(planner, n) })
	for _, z := range w.zones {
		needs = w.prove(planner, z, needs)
	}
	return needs
}

func (w *zoneWorker) takeOutcomes(planner *plan.Planner) {
	for _, outcome := range planner.Update(w.turn.now) {
		z := w.byID[outcome.Zone]
		w.store.SetDoubts(outcome.Key, outcome.Doubts, outcome.Suspects)
		delete(w.awaited, outcome.Key)
		if len(outcome.Awaited) > 0 {
			w.awaited[outcome.Key] = outcome.Awaited
		}
		// A command that runs once needs the whole zone anyway, and an invocation only its events' names.
		if outcome.Unread && w.cfg.Goal == Follow {
			z.Want(outcome.Key, time.Time{}, writer.Unread)
		}
		switch {
		case outcome.Edit == nil:
			z.Drop(outcome.Name)
		case z.Has(outcome.Name):
			z.Set(outcome.Edit, writer.Trigger{}, w.turn.now)
		default:
			z.Set(outcome.Edit, w.journal.triggerOf(outcome.Edit, w.cfg.Goal.lasts()), w.turn.now)
		}
	}
}

// check has the names read that some news concerns. One that seems to need no
// change may have been written by another replica. It reports whether all are
// known: a slot record that is read can lead to more.
func (w *zoneWorker) check(planner *plan.Planner, n news) (done bool) {
	done = true
	urgency := writer.Check
	if w.cfg.Goal == Invoked {
		// That another process has written the name is then the rule.
		urgency = writer.Urgent
	}
	for _, key := range planner.Concerned(n.group, n.instances) {
		switch z := w.byID[key.Zone]; {
		case !w.store.Name(key).Known():
			z.Want(key, time.Time{}, writer.Urgent)
			done = done && (!key.IsSlotRecord() || z.Facts.Unreadable)
		case !z.Has(key.Name):
			// Otherwise a swap that succeeds says as much as a read.
			z.Want(key, n.last, urgency)
		}
	}
	return done
}

// prove finds a zone's edits that can be sent now, and adds to needs what the others lack.
func (w *zoneWorker) prove(planner *plan.Planner, z *zone, needs []facts.Need) []facts.Need {
	now := w.turn.now
	if z.Len() == 0 || z.lane.full() || w.cfg.Goal == Survey {
		return needs
	}
	// Going through a large backlog is worth it only when a batch can follow.
	if z.Len() >= z.Enough() && !w.turn.admit(z.lane, w.budget.ChangesAt(now, z.Enough())) {
		return needs
	}
	for p := range z.Edits() {
		if z.Reviewing(p.Name) {
			continue
		}
		fresh := func(deps []facts.Dep) bool { return w.store.CheckWrite(p.Key, deps, p.Planned).Fresh }
		verdict := w.store.CheckWrite(p.Key, p.Deps, p.Planned)
		needs = append(needs, verdict.Needs...)
		var reduced *plan.Edit
		switch {
		case verdict.Fresh && (!p.Tentative || w.mayNumberAhead(p.Edit)):
			p.Unproven = time.Time{}
			if z.Stuck(p.Name) && p.Reroutes {
				reduced = planner.Fallback(p.Key)
			}
			if z.Stuck(p.Name) && reduced == nil && addsType(p.Edit) {
				reduced = planner.Reduced(p.Key, func(step plan.Step) bool { return !step.NewType })
			}
			if reduced == nil {
				z.proven = append(z.proven, p)
			}
		case p.Unproven.IsZero():
			p.Unproven = now
		case now.Sub(p.Unproven) >= longestUnproven:
			reduced = planner.Reduced(p.Key, func(step plan.Step) bool { return step.Alone && fresh(step.Deps) })
		}
		if !p.Unproven.IsZero() {
			w.turn.await(p.Unproven.Add(longestUnproven))
		}
		if reduced != nil && fresh(reduced.Deps) {
			part := *p
			part.Edit = reduced
			z.proven = append(z.proven, &part)
		}
	}
	return needs
}

// mayNumberAhead reports whether a numbered name need not wait for its slot record,
// because another zone keeps refusing that. The name then holds the number meanwhile.
func (w *zoneWorker) mayNumberAhead(edit *plan.Edit) bool {
	pointer := slices.ContainsFunc(edit.After, func(set model.RecordSet) bool { return !set.Type.IsAddress() })
	return !pointer && slices.ContainsFunc(edit.Deps, func(dep facts.Dep) bool {
		return dep.Key.IsSlotRecord() && dep.Key.Zone != edit.Zone && w.stuck(dep.Key)
	})
}

func addsType(edit *plan.Edit) bool {
	return slices.ContainsFunc(edit.After, func(set model.RecordSet) bool { return model.FindSet(edit.Before, set.Type).Type == "" })
}
