package core

import (
	"fmt"
	"slices"

	"dnsd/internal/model"
	"dnsd/internal/plan"
)

// problemsOf returns the problems that keep a group's names from being published.
func (c *Core) problemsOf(group string) []model.Problem {
	var keys []plan.Key
	if c.planner != nil {
		keys = c.planner.Names(group)
	}
	return slices.DeleteFunc(c.Problems(c.turn.now), func(p model.Problem) bool {
		switch {
		case p.Kind == model.ProblemPaused || p.Kind == model.ProblemHook || p.Kind == model.ProblemUnserved:
			return true
		case p.Ignored && len(keys) > 0:
			return true
		case group != "" && p.Group == group:
			return false
		case p.Name != "":
			return !slices.Contains(keys, plan.Key{Zone: p.Zone, Name: p.Name})
		case p.Zone != "" && len(keys) > 0:
			return !slices.ContainsFunc(keys, func(key plan.Key) bool { return key.Zone == p.Zone })
		}
		return p.Group != ""
	})
}

// Unpublished returns why an invocation that was to confirm a group's names has
// not. Without such a group, only trouble with AWS or with a whole zone counts.
func (c *Core) Unpublished() []model.Problem {
	group := c.invocation.Group
	if problems := c.problemsOf(group); len(problems) > 0 {
		return problems
	}
	switch g := c.store.Group(group); {
	case g == nil:
	case g.Config.Owner != c.cfg.Owner:
		return []model.Problem{{
			Kind: model.ProblemTag, Group: group, Detail: fmt.Sprintf("the group belongs to the owner %q", g.Config.Owner),
			Remedy: "Set its tag dnsd:owner to " + c.cfg.Owner,
		}}
	case c.store.Follows(g) && !g.Config.Paused && g.View.Filling() && g.View.InService() == 0:
		return []model.Problem{{
			Kind: model.ProblemUnserved, Group: group, Detail: "no member came into service in time",
			Remedy: "See the group's scaling activity",
		}}
	}
	return c.undone(func(owner string, _ bool) bool { return group != "" && owner == group })
}

// Unremoved returns why an invocation has not removed the names of groups that
// are gone, and those that no tag asks for.
func (c *Core) Unremoved() []model.Problem {
	concerns := func(group string, deletes bool) bool {
		g := c.store.Group(group)
		return g == nil || g.View.Deleting || deletes
	}
	deleted := map[plan.Key]bool{}
	for _, z := range c.zones.zones {
		for p := range z.Edits() {
			deleted[p.Key] = len(p.After) == 0
		}
	}
	problems := slices.DeleteFunc(c.Problems(c.turn.now), func(p model.Problem) bool {
		ofAWS := p.Kind == model.ProblemAWS || p.Kind == model.ProblemRefused
		return !ofAWS || !concerns(p.Group, deleted[plan.Key{Zone: p.Zone, Name: p.Name}]) || c.setup.isDeleted(p.Zone)
	})
	if len(problems) > 0 {
		return problems
	}
	return c.undone(concerns)
}

// undone reports the work that the time ran out for, on the names of some groups or on their deletion.
func (c *Core) undone(concerns func(group string, deletes bool) bool) (problems []model.Problem) {
	add := func(zone, name, detail string) {
		problems = append(problems, model.Problem{Kind: model.ProblemAWS, Zone: zone, Name: name, Detail: detail, Remedy: "Try again, and check AWS's health"})
	}
	for _, z := range c.zones.zones {
		if z.Scanning() || !z.Facts.Whole() {
			add(z.Facts.ID, "", "the zone was not read in time")
		}
		for p := range z.Edits() {
			if concerns(p.Group(), len(p.After) == 0) {
				add(p.Zone, p.Name, "the name was not written in time")
			}
		}
	}
	if c.planner == nil || c.store.Listed.Before(c.invokedAt) {
		add("", "", "AWS did not answer in time")
	}
	for _, key := range c.store.Doubted() {
		unasked := func(group string) bool { return concerns(group, !slices.Contains(c.planner.Names(group), key)) }
		if groups := c.store.Suspects(key); len(groups) == 0 && unasked("") || slices.ContainsFunc(groups, unasked) {
			add(key.Zone, key.Name, "a value matches no member, but stays because not every member could be read")
		}
	}
	if len(problems) == 0 && c.changes.awaited() {
		add("", "", "Route 53 has accepted the changes, but did not have them in sync in time")
	}
	slices.SortFunc(problems, model.Problem.Compare)
	return problems
}
