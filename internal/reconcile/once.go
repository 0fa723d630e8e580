package reconcile

import (
	"slices"

	"dnsd/internal/hooks"
	"dnsd/internal/model"
)

// expectSync has a sync that waits do so for a change of its own.
func (e *Engine) expectSync(change *hooks.Propagation) {
	if !e.patientUntil.IsZero() {
		e.unsynced = append(e.unsynced, change)
	}
}

// lingering reports whether a sync that has nothing to do should wait on.
func (e *Engine) lingering() bool {
	if !e.patient() {
		return false
	}
	e.due(e.patientUntil)
	e.unsynced = slices.DeleteFunc(e.unsynced, func(change *hooks.Propagation) bool {
		inSync := e.inSync(change)
		return !inSync.IsZero() && e.due(inSync)
	})
	return len(e.unsynced) > 0 || len(e.groupsInTransition()) > 0
}

func (e *Engine) groupsInTransition() []string {
	var names []string
	for _, g := range e.groups {
		if g.inTransition() {
			names = append(names, g.Name)
		}
	}
	return names
}

// unfinished reports what a command that runs once has to leave undone.
func (e *Engine) unfinished(explained bool) []model.Problem {
	var problems []model.Problem
	for _, z := range e.zones {
		if len(z.edits) > 0 && e.mode == modeSync && !explained {
			problems = append(problems, model.Problem{
				Kind: model.ProblemAWS, Zone: z.ID, Detail: model.Count(len(z.edits), "name") + " could not be written", Remedy: "Run the command again",
			})
		}
		for key := range z.doubted {
			problems = append(problems, model.Problem{
				Kind: model.ProblemAWS, Zone: z.ID, Name: key, Remedy: "Run dnsd sync --wait 2m",
				Detail: "a value matches no member, but stays because not every member could be read",
			})
		}
	}
	if e.patientUntil.IsZero() {
		for _, g := range e.groups {
			if g.addressed && g.view.Partial && e.describing.err == nil {
				problems = append(problems, model.Problem{
					Kind: model.ProblemAWS, Group: g.Name, Detail: "a member is not yet visible in EC2, so its names are not complete",
					Remedy: "Run dnsd sync --wait 2m",
				})
			}
		}
		return problems
	}
	for _, group := range e.groupsInTransition() {
		problems = append(problems, model.Problem{
			Kind: model.ProblemAWS, Group: group, Detail: "members were still in transition when the wait ended",
			Remedy: "Wait longer, or see what holds them: sync completes no lifecycle hooks",
		})
	}
	if len(e.unsynced) > 0 {
		problems = append(problems, model.Problem{
			Kind: model.ProblemAWS, Detail: "Route 53 had accepted the changes, but they were not in sync when the wait ended", Remedy: "Wait longer",
		})
	}
	return problems
}
