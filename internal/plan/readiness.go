package plan

import (
	"fmt"
	"slices"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/rules"
)

const (
	// NotReady begins the reason of a member that has yet to be ready.
	NotReady = "not ready: "
	// CheckFailing is the reason of a member whose application status check fails.
	CheckFailing = "its application status check fails"
)

// readinessOf returns the readiness that a rule's members are judged by. A tag
// that only a slip in its key keeps all of them from having is a typo, and
// takes no name away.
func (c *claimant) readinessOf(r *rule) rules.Ready {
	ready := r.Ready
	if ready == (rules.Ready{}) {
		return ready
	}
	tagged, checked, unchecked, meant := false, false, false, ""
	for i := range c.Members {
		m := &c.Members[i]
		if !m.Checkable() {
			continue
		}
		checked, unchecked = checked || m.Check != model.CheckAbsent, unchecked || m.Check == model.CheckAbsent
		tagged = tagged || m.Instance.Tag(ready.Tag) != ""
		for j := 0; j < len(m.Instance.Tags) && !tagged && ready.Tag != ""; j++ {
			if tag := m.Instance.Tags[j]; rules.IsTrue(tag.Value) && rules.NearMiss(tag.Key, ready.Tag) {
				meant = tag.Key
			}
		}
	}
	notice := func(detail, remedy string) {
		c.notices = append(c.notices, model.Problem{Kind: model.ProblemTag, Group: c.Name, Tag: r.Ready.Source.Key, Value: r.Ready.Source.Value, Detail: detail, Remedy: remedy})
	}
	switch {
	case meant != "" && !tagged:
		notice(fmt.Sprintf("no member has the instance tag %q, so %q is taken to be meant", ready.Tag, meant), "Correct one of the two")
		ready.Tag = meant
	case ready.Checks && unchecked && !checked:
		notice("no application status check applies to the members, so no new one is published", "Attach a check whose aggregation is included, or remove this tag")
	}
	return ready
}

// judgeReadiness applies a rule's readiness to a member's claim on a shared name.
func (c *claim) judgeReadiness(ready rules.Ready) {
	switch m := c.member; {
	case c.rank == rankOut:
	case ready.Tag != "" && !rules.IsTrue(m.Instance.Tag(ready.Tag)):
		c.fitness, c.unready = out(NotReady+"its tag "+ready.Tag+" is not true"), true
	case ready.Checks && m.Check == model.CheckFails:
		c.fitness, c.unready = fitness{rankLastResort, CheckFailing}, true
	case ready.Checks && m.Check != model.CheckPasses:
		c.unready = true
	}
}

// keepUnreadyOut lets a member whose check does not pass stay in a name, but not
// join it. So the zone itself says whose check has passed once, and replicas agree.
func (d *decision) keepUnreadyOut() {
	waits := func(c *claim) bool { return c.unready && c.rank != rankOut }
	if !d.anyClaim(waits) {
		return
	}
	d.claims = slices.Clone(d.claims)
	for _, t := range addressTypes {
		published := d.answering(t)
		for i := range d.claims {
			if c := &d.claims[i]; c.kind == t && waits(c) {
				if _, stays := slices.BinarySearch(published, c.value); !stays && c.member.Check == model.CheckFails {
					c.rank = rankOut
				} else if !stays {
					c.fitness = out(NotReady + "its application status check has not passed")
				}
			}
		}
	}
}

// checkDeps returns the application status on which a member's place in a shared name depends, if it does.
func checkDeps(g *group, m *model.Member, own bool, t model.RecordType) []facts.Dep {
	if _, byChecks := g.config.Readiness(); byChecks && !own && t.IsAddress() && m.Checkable() {
		return []facts.Dep{memberDep(facts.OnCheck, g, m)}
	}
	return nil
}
