package plan

import (
	"time"

	"dnsd/internal/model"
)

// unservedGrace is how long a name may lack a member before that is a problem.
// It is time enough for a replacement to launch.
const unservedGrace = 5 * time.Minute

type unserved struct {
	group string
	since time.Time
}

// unserved reports whether a name should have a member and has no healthy one.
func (d *decision) unserved() bool {
	serves := func(c *claim) bool {
		// A member that EC2 has not described may well be serving.
		return c.member != nil && c.member.Healthy && (!c.unready || c.member.Check != model.CheckFails) && (d.wins(c) || c.member.Instance == nil && countsAsCapacity(c.member))
	}
	return d.conflict == "" && d.anyClaim(func(c *claim) bool { return c.due }) && !d.anyClaim(serves) && !d.servedByHeld()
}

// servedByHeld reports whether members that no claim speaks for may be in the name.
func (d *decision) servedByHeld() bool {
	return d.held && !d.parked && len(d.wanted) > 0 || d.anyGroup(func(g *group) bool { return g.numbering.unknown })
}

func (p *Planner) noteUnserved(d *decision) {
	if !d.unserved() {
		delete(p.unserved, d.key)
	} else if _, known := p.unserved[d.key]; !known {
		p.unserved[d.key] = unserved{d.groups[0].Name, p.now}
	}
}

// Unserved returns how many names should have a member and have no healthy one,
// and a problem for each that has been so for long.
func (p *Planner) Unserved(now time.Time) (count int, problems []model.Problem) {
	for key, u := range p.unserved {
		if now.Sub(u.since) >= unservedGrace {
			problems = append(problems, model.Problem{
				Kind: model.ProblemUnserved, Zone: key.Zone, Name: key.Name, Group: u.group,
				Detail: "the name should have a member, and has had no healthy one for five minutes or more",
				Remedy: "See the group's scaling activity, and dnsd status for the members that are left out",
			})
		}
	}
	return len(p.unserved), problems
}
