package view

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/plan"
)

// An overview of more names than overviewNames is folded: it shows that many at
// most, a few for each group, and counts the rest.
const (
	overviewNames    = 60
	overviewProblems = 20
	overviewValues   = 8
	few              = 4
	unlimited        = math.MaxInt
)

// Section is a group with its names and members.
type Section struct {
	// Group is empty for the names that no group asks for any more.
	Group   string
	Summary string
	// Calm is set when nothing about the group needs attention.
	Calm bool
	// Tags are those that the names come from.
	Tags  []plan.Source
	Names []Name
	// Unnamed says which members a template gives no name, and why.
	Unnamed []string
	Members []plan.MemberReport
	// MoreNames and MoreMembers count what is folded away.
	MoreNames, MoreMembers int
}

// Name is a name, with what it should hold beside what it does.
type Name struct {
	Name string
	// Zone is set only for a name that stands in several.
	Zone   string
	State  plan.NameState
	Shared bool
	Rows   []Row
	// Shares describes the shares of a routed name.
	Shares []string
	Notes  []string
}

// Sections returns the groups, those that need attention first. Only an
// overview is folded; the answer to a query is whole.
func (s Status) Sections() []Section {
	room, perGroup, values := unlimited, unlimited, unlimited
	if !s.selected {
		values = overviewValues
		if len(s.Names) > overviewNames {
			room, perGroup = overviewNames, few
		}
	}
	// Where not every group can show a few names, the room goes to those that are amiss.
	crowded := len(s.Groups) > room/few
	zonesOf := map[string]int{}
	for _, n := range s.Names {
		zonesOf[n.Name]++
	}
	var sections []Section
	for _, g := range s.ranked() {
		shown := g.names[:min(len(g.names), perGroup, room)]
		if crowded {
			shown = filter(shown, func(n plan.NameReport) bool { return urgency(n) != calm })
		}
		room -= len(shown)
		section := Section{
			Group: g.Name, Summary: s.summary(g.GroupReport, g.names), Calm: g.urgency == calm,
			MoreNames: len(g.names) - len(shown), Unnamed: g.unnamed,
		}
		for _, n := range shown {
			name := Name{Name: n.Name, State: n.State, Shared: n.Shared, Rows: nameRows(n, values), Shares: shareLines(n, values), Notes: notes(n, g.Name, values)}
			if zonesOf[n.Name] > 1 {
				name.Zone = n.Zone
			}
			section.Names = append(section.Names, name)
		}
		if len(shown) > 0 || len(g.names) == 0 && !crowded {
			section.Tags, section.Members = tags(g.GroupReport, g.names), firstMembers(g.Members, min(perGroup, values))
			section.MoreMembers = len(g.Members) - len(section.Members)
		}
		sections = append(sections, section)
	}
	return sections
}

// SteadySections is Sections in an order that no change of state alters, for a page that is watched.
func (s Status) SteadySections() []Section {
	sections := s.Sections()
	for _, section := range sections {
		slices.SortFunc(section.Names, func(a, b Name) int {
			return cmp.Or(cmp.Compare(place(a.Name, a.Shared), place(b.Name, b.Shared)), strings.Compare(a.Name, b.Name), strings.Compare(a.Zone, b.Zone))
		})
	}
	slices.SortFunc(sections, func(a, b Section) int { return strings.Compare(a.Group, b.Group) })
	return sections
}

// group is a group with its names, the most urgent first.
type group struct {
	plan.GroupReport
	names   []plan.NameReport
	unnamed []string
	urgency int
}

// ranked returns the groups, the most urgent first.
func (s Status) ranked() []group {
	byGroup, troubled := map[string][]plan.NameReport{}, map[string]bool{}
	for _, n := range s.Names {
		for _, g := range n.Groups {
			byGroup[g] = append(byGroup[g], n)
		}
		if len(n.Groups) == 0 {
			byGroup[""] = append(byGroup[""], n)
		}
	}
	for _, p := range s.Problems {
		troubled[p.Group] = p.Group != ""
	}
	reports := slices.Clip(s.Groups)
	if len(byGroup[""]) > 0 {
		reports = append(reports, plan.GroupReport{})
	}
	groups := make([]group, len(reports))
	for i, report := range reports {
		g := group{GroupReport: report, names: byGroup[report.Name], unnamed: unnamed(report), urgency: calm}
		slices.SortStableFunc(g.names, byUrgency)
		if len(g.names) > 0 {
			g.urgency = urgency(g.names[0])
		}
		if len(g.unnamed) > 0 || troubled[g.Name] {
			g.urgency = min(g.urgency, incomplete)
		}
		groups[i] = g
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(a.urgency, b.urgency) })
	return groups
}

// FirstProblems returns the problems to show, and counts the others. It takes
// each kind in turn, so that a thousand conflicts do not hide an outage.
func (s Status) FirstProblems() (first []model.Problem, more int) {
	if s.selected || len(s.Problems) <= overviewProblems {
		return s.Problems, 0
	}
	byKind := map[model.ProblemKind][]model.Problem{}
	for _, p := range s.Problems {
		byKind[p.Kind] = append(byKind[p.Kind], p)
	}
	for i := 0; len(first) < overviewProblems; i++ {
		for _, kind := range slices.Sorted(maps.Keys(byKind)) {
			if i < len(byKind[kind]) {
				first = append(first, byKind[kind][i])
			}
		}
	}
	slices.SortFunc(first, model.Problem.Compare)
	return first, len(s.Problems) - len(first)
}

// Total sums the status up: "7 names (6 ok, 1 conflict) in 3 groups, 2 writes due, 1 problem".
func (s Status) Total() string {
	total := tally(s.Names) + " in " + model.Count(len(s.Groups), "group") + ", "
	if due := len(filter(s.Names, func(n plan.NameReport) bool { return n.Due })); due > 0 {
		total += model.Count(due, "write") + " due, "
	}
	return total + model.Count(len(s.Problems), "problem")
}

// Amiss reports whether there is a problem, or a name without the member that it should have.
func (s Status) Amiss() bool {
	return len(s.Problems) > 0 || slices.ContainsFunc(s.Names, func(n plan.NameReport) bool { return n.State == plan.StateUnserved })
}

// The urgencies of a name.
const (
	blocked = iota
	wrong
	incomplete
	calm
)

func urgency(n plan.NameReport) int {
	switch {
	case n.State == plan.StateConflict, n.State == plan.StateUnserved:
		return blocked
	case n.State != plan.StateOK:
		return wrong
	case n.ActualParked || len(n.LeftOut) > 0:
		return incomplete
	}
	return calm
}

func byUrgency(a, b plan.NameReport) int {
	return cmp.Or(cmp.Compare(urgency(a), urgency(b)), cmp.Compare(place(a.Name, a.Shared), place(b.Name, b.Shared)))
}

// place puts shared names before own ones, and kafka-2 before kafka-10.
func place(name string, shared bool) int {
	if shared {
		return 0
	}
	return len(name)
}

func tally(names []plan.NameReport) string {
	counts := map[plan.NameState]int{}
	for _, n := range names {
		counts[n.State]++
	}
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
	}
	if len(parts) == 0 {
		return "0 names"
	}
	return model.Count(len(names), "name") + " (" + strings.Join(parts, ", ") + ")"
}

func (s Status) summary(g plan.GroupReport, names []plan.NameReport) string {
	if g.Name == "" {
		return tally(names)
	}
	summary := fmt.Sprintf("%s, %d desired", model.Count(s.sizes[g.Name], "member"), g.Desired)
	switch {
	case g.Deleting:
		summary += ", being deleted"
	case g.Paused:
		summary += ", paused"
	case g.Held:
		summary += ", records held"
	}
	return summary + "; " + tally(names)
}

// tags returns those of a group's tags that ask for some names, or all if it has none.
func tags(g plan.GroupReport, names []plan.NameReport) []plan.Source {
	if len(names) == 0 {
		return g.Sources
	}
	var sources []plan.Source
	for _, n := range names {
		for _, source := range n.Sources {
			if source.Group == g.Name && !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	slices.SortFunc(sources, func(a, b plan.Source) int { return strings.Compare(a.Tag, b.Tag) })
	return sources
}

func notes(n plan.NameReport, group string, limit int) []string {
	var notes []string
	switch {
	case n.Reason != "":
		notes = append(notes, "because: "+n.Reason)
	case n.State == plan.StateUnknown:
		notes = append(notes, "because: it has not been read, as its zone is out of reach or dnsd has just started")
	case n.ActualParked:
		notes = append(notes, "parked: no member can serve it")
	}
	if others := filter(n.Groups, func(g string) bool { return g != group }); len(others) > 0 {
		notes = append(notes, "shared with group "+model.Abridge(others, few))
	}
	// The members that a conflict keeps out would only repeat it.
	leftOut := filter(n.LeftOut, func(l plan.LeftOut) bool { return l.Reason != n.Reason })
	return append(notes, byReason(leftOut, limit, func(plan.LeftOut) string { return "left out" })...)
}

func unnamed(g plan.GroupReport) []string {
	var leftOut []plan.LeftOut
	for _, m := range g.Members {
		for _, left := range m.LeftOut {
			if isTemplate(left.Name) {
				leftOut = append(leftOut, left)
			}
		}
	}
	return byReason(leftOut, few, func(l plan.LeftOut) string { return "left out of " + l.Name })
}

// byReason gives each reason one line, with the members that it holds for.
func byReason(leftOut []plan.LeftOut, limit int, lead func(plan.LeftOut) string) []string {
	members := map[string][]string{}
	for _, l := range leftOut {
		line := lead(l) + " (" + l.Reason + "): "
		members[line] = append(members[line], l.Instance)
	}
	lines := slices.Sorted(maps.Keys(members))
	for i, line := range lines {
		lines[i] += model.Abridge(members[line], min(limit, len(members[line])))
	}
	return lines
}

// firstMembers returns up to limit members in order of slot. Those that are left out of a name are the last to be folded away.
func firstMembers(members []plan.MemberReport, limit int) []plan.MemberReport {
	slot := func(m plan.MemberReport) int {
		if m.Slot == nil {
			return unlimited
		}
		return *m.Slot
	}
	bySlot := func(a, b plan.MemberReport) int {
		return cmp.Or(cmp.Compare(slot(a), slot(b)), strings.Compare(a.ID, b.ID))
	}
	members = slices.SortedFunc(slices.Values(members), func(a, b plan.MemberReport) int {
		return cmp.Or(cmp.Compare(len(b.LeftOut), len(a.LeftOut)), bySlot(a, b))
	})
	return slices.SortedFunc(slices.Values(members[:min(limit, len(members))]), bySlot)
}
