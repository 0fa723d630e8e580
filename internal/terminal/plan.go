package terminal

import (
	"cmp"
	"fmt"

	"dnsd/internal/model"
	"dnsd/internal/view"
)

// listedBookkeeping is how many writes that change no answer are listed for a zone.
const listedBookkeeping = 10

// Plan prints the changes zone by zone, then the problems and a total.
func (p Printer) Plan(plan view.Plan) {
	p.scope(plan.Scope)
	p.line()
	for _, zone := range plan.Zones {
		rows := [][]span{headings("", "NAME", "TYPE", "TTL", "OLD", "NEW", "CAUSE")}
		var bookkeeping [][]span
		for _, c := range plan.Changes {
			switch {
			case c.Zone != zone.ID:
			case c.Action == view.Mark:
				bookkeeping = append(bookkeeping, []span{{faint, "."}, {text: c.Name}, {faint, "bookkeeping: " + c.Cause}})
			case c.Action == view.Number:
				bookkeeping = append(bookkeeping, []span{{faint, "."}, {text: "(slots)"}, {faint, "bookkeeping: " + c.Cause}})
			default:
				rows = append(rows, changeRows(c)...)
			}
		}
		if more := len(bookkeeping) - listedBookkeeping; more > 0 {
			bookkeeping = append(bookkeeping[:listedBookkeeping], []span{{faint, "."}, {faint, "and " + model.Count(more, "more bookkeeping write")}})
		}
		if rows = append(rows, bookkeeping...); len(rows) > 1 {
			p.text(bold, "Zone "+zone.String())
			p.table("", rows)
			p.line()
		}
	}
	p.Problems(plan.Problems)
	total := "No changes"
	if len(plan.Changes) > 0 || plan.Partial() {
		total = fmt.Sprintf("%d to add, %d to change, %d to remove", plan.Count(view.Add), plan.Count(view.Update), plan.Count(view.Remove))
	}
	if n := plan.Count(view.Mark) + plan.Count(view.Number); n > 0 {
		total += ", " + model.Count(n, "bookkeeping write")
	}
	if len(plan.Problems) > 0 {
		total += "; " + model.Count(len(plan.Problems), "problem")
	}
	if plan.Partial() {
		total += ". Not everything could be read, so there may be more"
	}
	p.text(bold, total+".")
}

func changeRows(c view.Change) [][]span {
	sign := span{yellow, "~"}
	switch c.Action {
	case view.Add:
		sign = span{green, "+"}
	case view.Remove:
		sign = span{red, "-"}
	}
	var rows [][]span
	for _, r := range view.ChangeRows(c.Change) {
		before, after := sides(r)
		rows = append(rows, []span{{}, {}, {text: string(r.Type)}, {text: r.TTL}, before, after, {}})
	}
	first := rows[0]
	first[0], first[1], first[len(first)-1] = sign, span{sign.style, c.Name}, span{text: c.Cause}
	return rows
}

func sides(r view.Row) (before, after span) {
	if r.Same {
		return span{text: r.Old}, span{text: r.New}
	}
	side := func(s style, value string) span {
		if value == "" {
			s = faint
		}
		return span{s, cmp.Or(value, "-")}
	}
	return side(red, r.Old), side(green, r.New)
}
