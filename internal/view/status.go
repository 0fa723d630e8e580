// Package view arranges a snapshot for people: what to show, in which order,
// and what to fold away in a large fleet. The commands and the status page
// share it, and differ only in how they draw it. Its text is not escaped.
package view

import (
	"dnsd/internal/core"
	"dnsd/internal/model"
	"dnsd/internal/plan"
)

// Scope is whose records are shown.
type Scope struct {
	Account string       `json:"account"`
	Region  string       `json:"region"`
	Owner   string       `json:"owner"`
	Zones   []model.Zone `json:"zones"`
}

// ScopeOf returns a snapshot's scope.
func ScopeOf(s core.Snapshot) Scope {
	return Scope{Account: s.Owner.Account, Region: s.Owner.Region, Owner: s.Owner.Name, Zones: s.Zones}
}

// Status is all names and groups, or the part that a query selected.
type Status struct {
	Scope
	Problems []model.Problem `json:"problems"`
	plan.Report
	// Recent holds the daemon's latest changes to answers, newest first.
	Recent []core.Written `json:"-"`
	// ByPart is set when nothing is exactly what a query asks for.
	ByPart bool `json:"by_part,omitempty"`

	selected bool
	// sizes counts each group's members, including those not selected.
	sizes map[string]int
}

// StatusOf returns all that a snapshot knows.
func StatusOf(s core.Snapshot) Status {
	status := Status{Scope: ScopeOf(s), Problems: s.Problems, Report: s.Report, sizes: map[string]int{}}
	status.Recent = filter(s.Recent, func(w core.Written) bool { action := ActionOf(w.Change); return action != Mark && action != Number })
	for _, g := range s.Groups {
		status.sizes[g.Name] = len(g.Members)
	}
	return status
}

// Selected reports whether the status is the answer to a query.
func (s Status) Selected() bool { return s.selected }

// filter never returns nil, which JSON would spell null.
func filter[T any](items []T, keep func(T) bool) []T {
	kept := []T{}
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
