package core

import (
	"slices"
	"sync"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/hooks"
	"dnsd/internal/plan"
)

// judge gives the verdicts on one group's actions in one step.
type judge struct {
	store   *facts.Store
	planner *plan.Planner
	stuck   func(plan.Key) bool
	shared  func() ([]plan.DrainedName, bool)
	now     time.Time
}

func newJudge(store *facts.Store, planner *plan.Planner, stuck func(plan.Key) bool, group string, now time.Time) judge {
	return judge{store, planner, stuck, sync.OnceValues(func() ([]plan.DrainedName, bool) { return planner.SharedNames(group) }), now}
}

func (j judge) of(w *hooks.Wait, a *hooks.Action) (verdict hooks.Verdict) {
	// A hook that is not holding the member yet needs no reads on its behalf.
	if j.planner == nil || !a.Open() {
		return verdict
	}
	certain := false
	if a.Hook.Launch {
		var names []plan.OwnName
		names, certain = j.planner.OwnNames(w.Group, w.Instance)
		verdict = w.Launched(j.store, slices.DeleteFunc(names, func(name plan.OwnName) bool { return j.stuck(name.Key) }), j.now)
	} else {
		shared, allShared := j.shared()
		numbered, allNumbered := j.planner.SlotNames(w.Group, w.Instance)
		names := slices.Concat(numbered, shared)
		certain = allShared && allNumbered && !j.planner.HidesSharedNames(w.Group, w.Instance)
		w.Follow(j.store, names, certain, j.now)
		verdict = w.Drained(j.store, names, j.now)
	}
	verdict.Done = verdict.Done && certain
	return verdict
}
