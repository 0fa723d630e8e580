package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/core"
	"dnsd/internal/model"
	"dnsd/internal/plan"
)

func addresses(ttl int64, values ...string) []model.RecordSet {
	return []model.RecordSet{{Type: model.A, TTL: ttl, Values: values}}
}

// fleetOf has groups g0, g1…, whose members each have one name, as published.
func fleetOf(groups, members int) core.Snapshot {
	var s core.Snapshot
	for g := range groups {
		group := plan.GroupReport{Name: fmt.Sprint("g", g), Desired: members}
		for m := range members {
			name, address := fmt.Sprintf("g%d-%d.example.com", g, m), fmt.Sprintf("10.%d.%d.%d", g, m/256, m%256)
			group.Members = append(group.Members, plan.MemberReport{ID: fmt.Sprintf("i-%dx%d", g, m), Addresses: []string{address}, Names: []string{name}})
			s.Names = append(s.Names, plan.NameReport{
				Name: name, Zone: "Z1", State: plan.StateOK, Groups: []string{group.Name}, Wanted: addresses(60, address), Actual: addresses(60, address),
			})
		}
		s.Groups = append(s.Groups, group)
	}
	return s
}

func TestChangeRowsShowEveryDifferenceAndCountTheRest(t *testing.T) {
	var pool []string
	for i := range 400 {
		pool = append(pool, fmt.Sprintf("a%03d", i))
	}
	got := ChangeRows(core.Change{Old: addresses(300, pool[:398]...), New: addresses(60, pool[1:]...)})
	want := []Row{
		{Type: model.A, TTL: "300s -> 60s", Old: "a000", New: "a398"}, {New: "a399"},
	}
	for _, same := range []string{"a001", "a002", "a003", "and 394 more"} {
		want = append(want, Row{Old: same, New: same, Same: true})
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFoldedDifferencesDoNotPassForSame(t *testing.T) {
	name := plan.NameReport{State: plan.StatePending, Actual: addresses(60, "a", "b", "c", "d"), Wanted: addresses(60, "e", "f", "g", "h")}
	if rows := nameRows(name, 2); len(rows) != 2 || slices.ContainsFunc(rows, func(r Row) bool { return r.Same }) {
		t.Errorf("got %+v", rows)
	}
}

func TestConflictShowsWhatIsInTheWay(t *testing.T) {
	name := plan.NameReport{State: plan.StateConflict, Wanted: addresses(60, "10.0.0.1"), Actual: []model.RecordSet{
		{Type: model.A, Routed: true}, {Type: model.A, Routed: true, Values: []string{"10.9.9.9"}},
	}}
	want := []Row{{Type: model.A, TTL: "60s", Old: "(alias)", New: "10.0.0.1"}, {Old: "10.9.9.9 (routing policy)"}}
	if diff := cmp.Diff(want, nameRows(name, unlimited)); diff != "" {
		t.Error(diff)
	}
}

func TestOverviewOf4000NamesLeadsWithWhatIsWrong(t *testing.T) {
	snapshot := fleetOf(200, 20)
	snapshot.Names[3999].State = plan.StatePending
	snapshot.Names[2000].State = plan.StateConflict
	snapshot.Names = append(snapshot.Names, plan.NameReport{Name: "orphan.example.com", State: plan.StatePending})
	sections := StatusOf(snapshot).Sections()

	var shown []string
	counted := 0
	for _, s := range sections {
		counted += len(s.Names) + s.MoreNames
		for _, n := range s.Names {
			shown = append(shown, n.Name)
		}
	}
	if want := []string{"g100-0.example.com", "g199-19.example.com", "orphan.example.com"}; !slices.Equal(shown, want) {
		t.Errorf("it shows %v, want %v", shown, want)
	}
	if len(sections) != 201 || counted != 4001 {
		t.Errorf("%d sections account for %d names", len(sections), counted)
	}

	for i := range snapshot.Names {
		snapshot.Names[i].State = plan.StatePending
	}
	total := 0
	for _, s := range StatusOf(snapshot).Sections() {
		total += len(s.Names)
	}
	if total != overviewNames {
		t.Errorf("with every name wrong it shows %d", total)
	}
}

func TestManyProblemsOfOneKindHideNoOther(t *testing.T) {
	status := Status{Problems: append(slices.Repeat([]model.Problem{{Kind: model.ProblemConflict}}, 1000), model.Problem{Kind: model.ProblemTag})}
	first, more := status.FirstProblems()
	if len(first) != overviewProblems || more != 1001-overviewProblems || first[len(first)-1].Kind != model.ProblemTag {
		t.Errorf("got %v and %d more", first, more)
	}
}

func TestSelect(t *testing.T) {
	snapshot := fleetOf(11, 2)
	snapshot.Names[0].Name, snapshot.Groups[0].Members[0].Names[0] = "xn--bcher-kva.example.com", "xn--bcher-kva.example.com"
	snapshot.Problems = []model.Problem{
		{Detail: "outage", Kind: model.ProblemAWS}, {Detail: "zone", Zone: "Z1"}, {Detail: "other zone", Zone: "Z2"},
		{Detail: "tag", Group: "g1"}, {Detail: "name", Group: "g1", Name: "g1-0.example.com"},
	}
	for query, want := range map[string]string{
		"g1":                  "g1-0 g1-1 | i-1x0 i-1x1 | outage zone tag name", // and not g10
		"G1":                  "g1-0 g1-1 | i-1x0 i-1x1 | outage zone tag name",
		"G1-1.Example.com.":   "g1-1 | i-1x1 | outage zone tag",
		"i-2x0":               "g2-0 | i-2x0 | outage zone",
		"10.3.0.1":            "g3-1 | i-3x1 | outage zone",
		"g10-":                "g10-0 g10-1 | i-10x0 i-10x1 | outage zone",
		"Bücher.example.com":  "xn--bcher-kva | i-0x0 | outage zone",
		"nothing.example.com": " |  | outage zone other zone tag name",
	} {
		part, found := StatusOf(snapshot).Select(" " + query + "\n")
		var names, members, problems []string
		for _, s := range part.Sections() {
			for _, n := range s.Names {
				names = append(names, strings.TrimSuffix(n.Name, ".example.com"))
			}
			for _, m := range s.Members {
				members = append(members, m.ID)
			}
		}
		for _, p := range part.Problems {
			problems = append(problems, p.Detail)
		}
		got := strings.Join([]string{strings.Join(names, " "), strings.Join(members, " "), strings.Join(problems, " ")}, " | ")
		if got != want || found != (len(names) > 0) {
			t.Errorf("%q selects %q (found: %t), want %q", query, got, found, want)
		}
	}
}

func BenchmarkSections4000Names(b *testing.B) {
	status := StatusOf(fleetOf(1, 4000))
	for b.Loop() {
		part, _ := status.Select("g0")
		part.Sections()
	}
}
