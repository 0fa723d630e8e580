package view

import (
	"slices"

	"dnsd/internal/core"
	"dnsd/internal/model"
)

// Action is what a change does to a name.
type Action string

// The actions. The last two write only dnsd's own TXT records, so no answer changes.
const (
	Add    Action = "add"
	Update Action = "change"
	Remove Action = "remove"
	Mark   Action = "ownership"
	Number Action = "slots"
)

// ActionOf returns what a change does.
func ActionOf(c core.Change) Action {
	switch {
	case c.Slots:
		return Number
	case model.EqualSets(c.Old, c.New):
		return Mark
	case len(c.Old) == 0:
		return Add
	case len(c.New) == 0:
		return Remove
	}
	return Update
}

// Plan is the writes that are due.
type Plan struct {
	Scope
	Changes  []Change        `json:"changes"`
	Problems []model.Problem `json:"problems"`
}

// Change is one write of a Plan.
type Change struct {
	Action Action `json:"action"`
	core.Change
}

// PlanOf returns a snapshot's pending writes.
func PlanOf(s core.Snapshot) Plan {
	p := Plan{Scope: ScopeOf(s), Changes: make([]Change, len(s.Pending)), Problems: s.Problems}
	for i, c := range s.Pending {
		p.Changes[i] = Change{ActionOf(c), c}
	}
	return p
}

// Partial reports whether a failed read may be hiding changes.
func (p Plan) Partial() bool {
	return slices.ContainsFunc(p.Problems, func(problem model.Problem) bool { return problem.Kind == model.ProblemAWS })
}

// Count returns how many changes have an action.
func (p Plan) Count(action Action) (n int) {
	for _, c := range p.Changes {
		if c.Action == action {
			n++
		}
	}
	return n
}
