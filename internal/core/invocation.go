package core

import (
	"slices"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/pace"
)

const (
	// longestLag is how long after an event the reads are given to show what it told.
	longestLag = 8 * time.Second
	// memberPause is how often a group is read whose members are waited for.
	memberPause = 2 * time.Second
	// confirmAfter is how long after a stack has changed a group a listing is trusted to show that.
	confirmAfter = 4 * time.Second
	freshFor     = 5 * time.Second
)

// Event is a hint, and when it was sent.
type Event struct {
	model.Hint
	Sent time.Time
}

// Invocation is what a core with the goal Invoked is to do before it is frozen again.
type Invocation struct {
	Events []Event
	// Pass has all groups, addresses and zones read. Otherwise only what the events concern is.
	Pass bool
	// Confirm has it stay for Route 53 to call the changes in sync, and for the
	// members of Group, if any. It then does not stay for hooks.
	Confirm bool
	Group   string
	// With nothing else to do, it stays until StayUntil at most. At LeaveBy it
	// is idle whatever is left.
	StayUntil, LeaveBy time.Time
}

// Invoke begins an invocation. Every call of the last one must have been finished.
func (c *Core) Invoke(now time.Time, invocation Invocation) {
	c.turn.advance(now)
	// The monotonic clock may stand still while the process is frozen.
	frozen := now.Round(0).Sub(c.leftAt.Round(0))
	now, c.invocation, c.settledAll = c.turn.now, invocation, false
	c.invokedAt = now
	c.store.PutThaw(now)
	for _, l := range c.turn.lanes {
		l.forgive()
	}
	c.changes.resume(invocation.Confirm)
	c.zones.resume(invocation.Pass)
	c.hooks.resume(frozen, invocation.Pass && c.planner != nil)
	if invocation.Pass || c.store.Listed.IsZero() {
		c.groups.wantListing(now)
	}
	if invocation.Pass {
		c.setup.searchNow()
		c.audit()
	} else if c.instances.followsSpot() {
		// Asked for only once a description shows the need, they would delay the write.
		c.instances.wantMarks(now)
	}
	for _, e := range invocation.Events {
		c.groups.hint(e.Hint, e.Sent)
	}
}

// groupsOf returns the owner's groups that a hint concerns. One without tags can still have hooks.
func (c *Core) groupsOf(hint model.Hint) []*facts.Group {
	groups := slices.Clone(c.store.Instance(hint.Instance).Groups)
	if hint.Group != "" {
		groups = []*facts.Group{c.store.Group(hint.Group)}
	}
	return slices.DeleteFunc(groups, func(g *facts.Group) bool {
		return g == nil || !c.store.Follows(g) && c.hooks.groups[g.View.Name] == nil
	})
}

// readAhead has the names read that the events concern, without waiting for the
// members' addresses. A pass reads whole zones anyway.
func (c *Core) readAhead() {
	if c.invocation.Pass || c.planner == nil {
		return
	}
	named := map[*facts.Group][]string{}
	for _, e := range c.invocation.Events {
		for _, g := range c.groupsOf(e.Hint) {
			named[g] = append(named[g], e.Instance)
		}
	}
	for g, instances := range named {
		c.zones.readAhead(c.planner, g, slices.DeleteFunc(instances, func(id string) bool { return id == "" }), c.invokedAt)
	}
}

// HeldIn returns a group that a hint concerns and in which one of dnsd's hooks may be holding a member, if any.
func (c *Core) HeldIn(hint model.Hint) (group string) {
	for _, g := range c.groupsOf(hint) {
		if c.hooks.holds(g.View.Name, "") {
			return g.View.Name
		}
	}
	return ""
}

// Lags reports whether the reads have yet to show what a recent event told.
func (c *Core) Lags(e Event) bool { return c.lagsIn(e) != "" }

// lagsIn returns the group whose last read does not show yet what a recent event told, if any.
func (c *Core) lagsIn(e Event) (group string) {
	described := c.store.Instance(e.Instance).Description
	if e.Instance == "" || c.turn.now.Sub(e.Sent) >= longestLag || described != nil && described.Power.Final() {
		return ""
	}
	if c.store.Group(e.Group) == nil && e.Expects == model.Arrival {
		return e.Group
	}
	for _, g := range c.groupsOf(e.Hint) {
		if !e.ShownBy(g.View) {
			return g.View.Name
		}
	}
	return ""
}

// stay keeps an invocation from being idle while it has something to wait for.
func (c *Core) stay() {
	now, invocation := c.turn.now, c.invocation
	if !now.Before(invocation.StayUntil) {
		return
	}
	stays := invocation.Pass && c.hooks.holdsAny()
	if invocation.Confirm {
		stays = c.confirms()
	}
	for _, e := range invocation.Events {
		if group := c.lagsIn(e); group != "" {
			c.turn.wake(c.groups.lookBy(group, now.Add(facts.SecondLook)).lookAt)
			stays = true
		}
		stays = stays || slices.ContainsFunc(c.groupsOf(e.Hint), func(g *facts.Group) bool { return c.hooks.holds(g.View.Name, e.Instance) })
	}
	if stays {
		c.turn.await(invocation.StayUntil)
	}
}

// confirms reports whether members or changes are still to be waited for.
func (c *Core) confirms() bool {
	if again := c.invokedAt.Add(confirmAfter); c.store.Listed.Before(again) && c.planner != nil && !c.groups.listing.failing() {
		c.ask([]facts.Need{{Dep: facts.Dep{Kind: facts.OnListing}, Since: again}}, nil)
		return true
	}
	g := c.store.Group(c.invocation.Group)
	if g == nil || c.planner == nil || !c.store.Follows(g) {
		return c.changes.awaited()
	}
	if !g.Config.Paused && (g.View.Filling() || !g.Described) {
		c.turn.wake(c.groups.lookBy(g.View.Name, c.turn.now.Add(memberPause)).lookAt)
		// A mistake in the tags is not cured by waiting.
		return len(c.problemsOf(g.View.Name)) == 0
	}
	// Another invocation may have written the group's names a moment ago.
	inSync := time.Time{}
	for _, key := range c.planner.Names(g.View.Name) {
		if n := c.store.Name(key); n.Marker != nil && n.Change.InSync.IsZero() {
			c.changes.expect(n.Change)
		} else if n.Marker != nil {
			inSync = pace.Latest(inSync, n.Change.InSync)
		}
	}
	c.turn.wake(inSync)
	return (c.changes.awaited() || inSync.After(c.turn.now)) && len(c.problemsOf(g.View.Name)) == 0
}

// leave ends an invocation whose time is up.
func (c *Core) leave(out Output) Output {
	c.leftAt, c.settledAll = c.turn.now, out.Idle
	// An invocation that stays does not poll, so what it has read soon stops counting.
	reading := len(c.groups.reading)+len(c.instances.asked)+c.instances.marking.busy > 0
	if !reading && c.turn.now.Sub(c.store.Thawed) > freshFor {
		c.store.PutThaw(c.turn.now)
	}
	if c.turn.now.Before(c.invocation.LeaveBy) {
		out.Wake = pace.Sooner(out.Wake, c.invocation.LeaveBy)
	} else {
		out.Idle = true
	}
	return out
}

// CutShort reports whether the last invocation left work that it had no time
// for, or that AWS kept failing at.
func (c *Core) CutShort() bool { return !c.settledAll || c.Troubled() }

// Troubled reports whether some kind of call keeps failing. Such a core should
// not be kept through a freeze, after which its backoff would mean nothing.
func (c *Core) Troubled() bool {
	return c.planner == nil || slices.ContainsFunc(c.turn.lanes, (*lane).failing) || slices.ContainsFunc(c.zones.zones, (*zone).Unanswered)
}
