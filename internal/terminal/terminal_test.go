package terminal

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"dnsd/internal/core"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/view"
)

func wantLines(t *testing.T, out *strings.Builder, most int, parts ...string) {
	t.Helper()
	if lines := strings.Count(out.String(), "\n"); lines > most {
		t.Errorf("%d lines, want %d at most", lines, most)
	}
	for _, part := range parts {
		if !strings.Contains(out.String(), part) {
			t.Errorf("%q is missing from:\n%s", part, out)
		}
	}
}

func TestStatusOf4000NamesFitsAScreen(t *testing.T) {
	var snapshot core.Snapshot
	for g := range 200 {
		group := fmt.Sprint("g", g)
		snapshot.Groups = append(snapshot.Groups, plan.GroupReport{Name: group})
		for n := range 20 {
			snapshot.Names = append(snapshot.Names, plan.NameReport{Name: fmt.Sprintf("%s-%d.example.com", group, n), State: plan.StateOK, Groups: []string{group}})
		}
	}
	snapshot.Names[3999].State = plan.StateUnknown
	var out strings.Builder
	NewPrinter(&out).Status(view.StatusOf(snapshot))
	wantLines(t, &out, 40, "unknown  g199-19.example.com", "it has not been read", "and 180 more groups, all ok",
		"4000 names (3999 ok, 1 unknown) in 200 groups", "dnsd status GROUP")
}

func TestPlanCountsBookkeepingBeyondAFewLines(t *testing.T) {
	snapshot := core.Snapshot{Zones: []model.Zone{{ID: "Z1"}}}
	for range 180 {
		snapshot.Pending = append(snapshot.Pending, core.Change{Zone: "Z1", Slots: true})
	}
	var out strings.Builder
	NewPrinter(&out).Plan(view.PlanOf(snapshot))
	wantLines(t, &out, 20, "and 170 more bookkeeping writes", "0 to remove, 180 bookkeeping writes.")
}

func TestColumnsIgnoreColourAndEscapesStayText(t *testing.T) {
	var out strings.Builder
	Printer{&out, true}.table("", [][]span{{{red, "é"}, {text: "x"}}, {{text: "\x1b\n"}, {text: "y"}}})
	if want := "\x1b[31mé\x1b[0m       x\n" + `\x1b\n  y` + "\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestJSONEscapesControlsAndLosesNothing(t *testing.T) {
	const text = "é\x1b\x7f\u009b\u202e\U000e0041"
	var out strings.Builder
	if err := JSON(&out, text); err != nil {
		t.Fatal(err)
	}
	var back string
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != text {
		t.Errorf("%s reads back as %q (%v)", &out, back, err)
	}
	if strings.ContainsFunc(strings.TrimSuffix(out.String(), "\n"), func(r rune) bool { return !strconv.IsPrint(r) }) {
		t.Errorf("%q holds a control", &out)
	}
}
