package terminal

import (
	"fmt"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/view"
)

// listedGroups is where a folded overview stops listing calm groups.
const listedGroups = 20

// Status prints each group with its names. The problems come last, where a
// terminal still shows them.
func (p Printer) Status(status view.Status) {
	p.scope(status.Scope)
	for _, zone := range status.Zones {
		p.text(plain, "Zone "+zone.String())
	}
	if status.ByPart {
		p.text(yellow, "Nothing is exactly what was asked for. These only contain it.")
	}
	folded, afterDetail := false, true
	sections := status.Sections()
	for i, section := range sections {
		// A long list of calm groups would push the others off the screen.
		if i >= listedGroups && section.Calm && section.MoreNames > 0 && len(section.Names) == 0 {
			p.text(plain, "and "+model.Count(len(sections)-i, "more group")+", all ok")
			folded = true
			break
		}
		detailed := len(section.Names)+len(section.Unnamed) > 0
		if detailed || afterDetail {
			p.line()
		}
		p.section(section, status.Selected())
		folded, afterDetail = folded || section.MoreNames > 0, detailed
	}
	p.line()
	problems, more := status.FirstProblems()
	p.Problems(problems)
	p.text(bold, status.Total()+".")
	switch {
	case folded || more > 0:
		p.text(plain, "Not all are shown: dnsd status GROUP shows one group whole, and --json everything.")
	case len(status.Groups) == 0 && !status.Selected():
		p.text(plain, "No group of this owner has a dnsd:name tag. Add one, or check the region and --owner.")
	}
}

func (p Printer) section(s view.Section, withMembers bool) {
	title := "Group " + s.Group
	if s.Group == "" {
		title = "No group"
	}
	p.line(span{bold, title}, span{text: ": " + s.Summary})
	for _, tag := range s.Tags {
		p.text(plain, "  "+tag.Tag+" = "+tag.Value)
	}
	if len(s.Names) > 0 {
		rows := [][]span{headings("STATE", "NAME", "TYPE", "TTL", "WANTED", "ACTUAL")}
		for _, name := range s.Names {
			rows = append(rows, nameRows(name)...)
		}
		if s.MoreNames > 0 {
			rows = append(rows, []span{{}, {faint, fmt.Sprintf("and %d more", s.MoreNames)}})
		}
		p.table("  ", rows)
	}
	for _, line := range s.Unnamed {
		p.text(yellow, "  "+line)
	}
	if withMembers && len(s.Members) > 0 {
		rows := [][]span{headings("MEMBER", "STATE", "SLOT", "ADDRESSES")}
		for _, m := range s.Members {
			rows = append(rows, memberRow(m))
		}
		p.line()
		p.table("  ", rows)
	}
}

func nameRows(n view.Name) [][]span {
	var rows [][]span
	for _, r := range n.Rows {
		actual, wanted := sides(r)
		if r.Same {
			actual = span{faint, "same"}
		}
		rows = append(rows, []span{{}, {}, {text: string(r.Type)}, {text: r.TTL}, wanted, actual})
	}
	if len(rows) == 0 {
		rows = [][]span{{{}, {}, {faint, "no record"}}}
	}
	state := span{yellow, string(n.State)}
	switch n.State {
	case plan.StateOK:
		state.style = green
	case plan.StateConflict, plan.StateUnserved:
		state.style = red
	}
	rows[0][0], rows[0][1] = state, span{text: n.Name}
	if n.Zone != "" {
		rows = append(rows, []span{{}, {faint, "  in zone " + n.Zone}})
	}
	for _, share := range n.Shares {
		rows = append(rows, []span{{}, {text: "  " + share}})
	}
	for _, note := range n.Notes {
		rows = append(rows, []span{{}, {yellow, "  " + note}})
	}
	return rows
}

func memberRow(m plan.MemberReport) []span {
	state, slot := string(m.State), "-"
	if !m.Healthy {
		state += ", unhealthy"
	}
	if m.Slot != nil {
		slot = fmt.Sprint(*m.Slot)
	}
	return []span{{text: m.ID}, {text: state}, {text: slot}, {text: strings.Join(m.Addresses, " ")}}
}

// Synced prints the result of a command that writes: the problems, and a total.
func (p Printer) Synced(names int, verb string, problems []model.Problem) {
	p.Problems(problems)
	p.text(bold, fmt.Sprintf("%s %s, %s.", model.Count(names, "name"), verb, model.Count(len(problems), "problem")))
}
