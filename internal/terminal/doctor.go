package terminal

import (
	"fmt"

	"dnsd/internal/doctor"
	"dnsd/internal/model"
)

// Findings prints each finding with its remedy, and a total.
func (p Printer) Findings(report doctor.Report) {
	styles := map[doctor.Level]style{doctor.OK: green, doctor.Warning: yellow, doctor.Failure: red}
	var rows [][]span
	for _, f := range report.Findings {
		rows = append(rows, []span{{styles[f.Level], string(f.Level)}, {text: string(f.Check)}, {text: f.Detail}})
		if f.Remedy != "" {
			rows = append(rows, []span{{}, {}, {text: "fix: " + f.Remedy}})
		}
	}
	p.table("", rows)
	if len(report.Untried) > 0 {
		p.line()
		p.text(plain, "doctor changes nothing, so it could not try these permissions:")
		for _, action := range report.Untried {
			p.text(plain, "  "+action)
		}
	}
	p.line()
	p.text(bold, fmt.Sprintf("%s, %s.", model.Count(report.Count(doctor.Failure), "failure"), model.Count(report.Count(doctor.Warning), "warning")))
}
