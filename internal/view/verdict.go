package view

import (
	"slices"
	"strings"
	"time"

	"dnsd/internal/core"
	"dnsd/internal/model"
	"dnsd/internal/plan"
)

// Finding is the first word of a Verdict.
type Finding string

// The findings.
const (
	Right    Finding = "right"
	Wrong    Finding = "wrong"
	NotKnown Finding = "unknown"
)

// Verdict says in one line whether DNS is as it should be.
type Verdict struct {
	Finding
	Headline, Detail string
	// Stale is set when what else is shown may no longer be so.
	Stale bool
}

// VerdictOf judges a whole snapshot.
func VerdictOf(s core.Snapshot) Verdict {
	wrongs, unread := wrongsOf(s), slices.ContainsFunc(s.Names, func(n plan.NameReport) bool { return n.State == plan.StateUnknown })
	switch {
	case !s.UnknownSince.IsZero():
		detail := "Calls to AWS have hung or failed for " + s.Taken.Sub(s.UnknownSince).Round(time.Second).String() + ", so what is below may be out of date."
		if wrongs != "" {
			detail += " " + wrongs
		}
		return Verdict{NotKnown, "Not known since " + s.UnknownSince.UTC().Format(time.TimeOnly) + " UTC", detail, true}
	case wrongs != "":
		return Verdict{Finding: Wrong, Headline: "Something is wrong", Detail: wrongs}
	case s.LastPass.IsZero() || unread:
		return Verdict{Finding: NotKnown, Headline: "Not known yet", Detail: "dnsd is still reading the fleet and the zones."}
	}
	detail := model.Count(len(s.Names), "name") + " in " + model.Count(len(s.Groups), "group") + ", and no problem."
	if changing := len(filter(s.Names, func(n plan.NameReport) bool { return onItsWay(s, n) })); changing > 0 {
		detail += " A change to " + model.Count(changing, "name") + " is on its way."
	}
	return Verdict{Finding: Right, Headline: "DNS is right", Detail: detail}
}

// onItsWay reports whether a name lacks only a write that is not late. A busy fleet nearly always has such names.
func onItsWay(s core.Snapshot, n plan.NameReport) bool {
	return n.State == plan.StatePending && n.Due && !s.Behind
}

// wrongsOf names what is wrong, or returns nothing.
func wrongsOf(s core.Snapshot) string {
	var parts []string
	named := map[string]bool{}
	for _, kind := range []struct {
		state plan.NameState
		lead  string
	}{{plan.StateUnserved, "No healthy member: "}, {plan.StateConflict, "In conflict: "}, {plan.StatePending, "Not written yet: "}, {plan.StateHeld, "Held: "}} {
		var names []string
		for _, n := range s.Names {
			if n.State == kind.state && !onItsWay(s, n) {
				names, named[n.Name] = append(names, n.Name), true
			}
		}
		if len(names) > 0 {
			parts = append(parts, kind.lead+model.Abridge(slices.Compact(names), 2)+".")
		}
	}
	var subjects []string
	for _, p := range s.Problems {
		if !named[p.Name] && !named[p.Subject()] {
			subjects, named[p.Subject()] = append(subjects, p.Subject()), true
		}
	}
	if len(subjects) > 0 {
		parts = append(parts, "Problems with "+model.Abridge(subjects, 2)+".")
	}
	return strings.Join(parts, " ")
}
