// Package view arranges a snapshot for people: what to show, in which order,
// and what to fold away in a large fleet. The commands and the status page
// share it, and differ only in how they draw it. Its text is not escaped.
package view

import (
	"net/netip"
	"slices"
	"strings"

	"dnsd/internal/core"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/rules"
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

	selected bool
	// sizes counts each group's members, including those not selected.
	sizes map[string]int
}

// StatusOf returns all that a snapshot knows.
func StatusOf(s core.Snapshot) Status {
	status := Status{Scope: ScopeOf(s), Problems: s.Problems, Report: s.Report, sizes: map[string]int{}}
	for _, g := range s.Groups {
		status.sizes[g.Name] = len(g.Members)
	}
	return status
}

// Selected reports whether the status is the answer to a query.
func (s Status) Selected() bool { return s.selected }

// Select returns what concerns a name, a group, an instance id or an address.
// If there is no such thing, it looks for those that contain the query.
func (s Status) Select(query string) (part Status, found bool) {
	query = strings.TrimSpace(query)
	name, err := rules.NormalizeName(query)
	if err != nil {
		name = query
	}
	if address, err := netip.ParseAddr(query); err == nil {
		name = address.String()
	}
	lower := strings.ToLower(query)
	for _, matches := range []func(string) bool{
		func(text string) bool { return text == query || text == name },
		func(text string) bool { return strings.EqualFold(text, query) },
		func(text string) bool { return strings.Contains(strings.ToLower(text), lower) },
	} {
		if part = s.matching(matches); len(part.Names)+len(part.Groups) > 0 {
			return part, true
		}
	}
	// A mistyped tag is the likeliest reason for a name that nobody asks for.
	part.Problems = s.Problems
	return part, false
}

func (s Status) matching(matches func(string) bool) Status {
	part := s
	part.selected = true
	members, ofMembers := map[string]bool{}, map[string]bool{}
	for _, g := range s.Groups {
		for _, m := range g.Members {
			if matches(m.ID) || slices.ContainsFunc(m.Addresses, matches) {
				members[m.ID] = true
				for _, name := range namesOf(m) {
					ofMembers[name] = true
				}
			}
		}
	}
	// asked holds the names that match themselves, and so bring all their members.
	names, asked, groups := map[string]bool{}, map[string]bool{}, map[string]bool{}
	part.Names = filter(s.Names, func(n plan.NameReport) bool {
		if matches(n.Name) || !ofMembers[n.Name] && slices.ContainsFunc(n.Actual, func(set model.RecordSet) bool { return slices.ContainsFunc(set.Values, matches) }) {
			asked[n.Name] = true
		} else if !ofMembers[n.Name] && !slices.ContainsFunc(n.Groups, matches) {
			return false
		}
		names[n.Name] = true
		for _, g := range n.Groups {
			groups[g] = groups[g] || asked[n.Name]
		}
		return true
	})
	part.Groups = []plan.GroupReport{}
	for _, g := range s.Groups {
		if !matches(g.Name) {
			// A member without a name may be the one that a parked slot is waiting for.
			g.Members = filter(g.Members, func(m plan.MemberReport) bool {
				return members[m.ID] || slices.ContainsFunc(namesOf(m), func(name string) bool { return asked[name] || groups[g.Name] && isTemplate(name) })
			})
		}
		if _, behind := groups[g.Name]; behind || len(g.Members) > 0 || matches(g.Name) {
			part.Groups, groups[g.Name] = append(part.Groups, g), true
		}
	}
	part.Problems = filter(s.Problems, func(p model.Problem) bool {
		switch {
		case p.Kind == model.ProblemAWS && p.Name == "" && p.Group == "", p.Group != "" && matches(p.Group):
			return true
		case p.Name != "":
			return names[p.Name] || plan.Key{Name: p.Name}.IsSlotRecord() && groups[p.Group]
		case p.Group != "":
			return groups[p.Group]
		}
		return slices.ContainsFunc(part.Names, func(n plan.NameReport) bool { return n.Zone == p.Zone })
	})
	return part
}

// namesOf returns the names that a member is in or is left out of.
func namesOf(m plan.MemberReport) []string {
	names := slices.Clip(m.Names)
	for _, left := range m.LeftOut {
		names = append(names, left.Name)
	}
	return names
}

func isTemplate(name string) bool { return strings.Contains(name, "{") }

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
