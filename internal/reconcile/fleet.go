package reconcile

import (
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

const (
	// secondLook is the least time between two reads that together prove an absence.
	secondLook = time.Second
	// A member that has left is remembered so long, as the explanation of its address.
	departedMemory = 2 * time.Minute
	// A listed member that EC2 does not show is taken to be late for so long, and then gone.
	invisibleGrace = time.Minute
	// Elastic IPs come late, so a member this young is described at every poll.
	youth = 10 * time.Minute
	// After news of a group it is read again at doubling pauses up to this one,
	// and then at this one for as long as a member is in transition.
	longestLookPause = 4 * time.Second
	// Looks are rounded to this grid, so that groups share calls.
	lookGrid = 250 * time.Millisecond
)

// fleetView is what the loop knows of the fleet, and what it wants to know.
type fleetView struct {
	groups    map[string]*group
	instances map[string]*instance
	// unpublished are the groups with news that the planner has not been given.
	unpublished map[*group]struct{}
	// listed is the last listing whose groups are all known to the planner, and
	// lastListing is the last one.
	listed, lastListing moment

	writtenAtPoll                    int
	wantListing                      bool
	pollAt, auditAt, relistAt        time.Time
	wantGroups, looks                map[*group]struct{}
	wantInstances, auditInstances    map[*instance]struct{}
	listing, naming                  lane
	describing, auditing             lane
	listingPace, namingPace, ec2Pace *rate.Limiter
	auditPace                        *rate.Limiter

	interrupted map[string]bool
	spotRead    tick
	wantSpot    bool
	spot        lane
}

func newFleetView() fleetView {
	return fleetView{
		groups: map[string]*group{}, instances: map[string]*instance{}, unpublished: map[*group]struct{}{},
		wantGroups: map[*group]struct{}{}, looks: map[*group]struct{}{},
		wantInstances: map[*instance]struct{}{}, auditInstances: map[*instance]struct{}{},
		// EC2 allows an account 20 describing calls a second and a burst of 100.
		// Auto Scaling publishes no figure.
		listingPace: rate.NewLimiter(1, 3), namingPace: rate.NewLimiter(10, 40),
		ec2Pace: rate.NewLimiter(12, 80), auditPace: rate.NewLimiter(5, 5),
	}
}

type group struct {
	model.Group // as last listed, without members
	config      rules.Config
	members     map[string]*member
	// addressed is set if the members' addresses matter: dnsd manages the
	// group or still holds records for it.
	addressed    bool
	read         moment
	reading      bool
	missingSince time.Time
	warmErr      error
	// awaiting holds the members whose description belongs to the last read.
	awaiting map[*instance]struct{}
	changed  bool

	// What the planner was last given, when that was read, and when it was given.
	view        model.Group
	viewConfig  rules.Config
	published   moment
	publishedAt tick
	// addressesRead is when the oldest of the view's addresses was read.
	addressesRead time.Time
	refreshAt     time.Time

	lookAt    time.Time
	lookPause time.Duration
	// news is what has been heard or seen of the group since it was last planned.
	news    news
	trigger trigger
	hooks   groupHooks
}

type member struct {
	model.Member
	instance     *instance
	published    tick // the last read whose word on it the planner has
	missingSince time.Time
	departedAt   time.Time
}

type instance struct {
	id     string
	value  *model.Instance
	groups []*group // more than one only just after a move
	// A description counts if it was asked for at needed or later.
	needed       tick
	asked        tick
	described    moment
	shown        tick // the last description that was not an absence
	changed      tick
	missingSince time.Time
	heardAt      time.Time // of its latest event
	// stray is set when an event named the instance, but not its group.
	stray bool
	// cameOrWent is set when it has joined or left a group, which AWS announces.
	cameOrWent bool
}

func (e *Engine) ours(g *group) bool { return g.config.Owner == e.opts.Owner }

func (e *Engine) instance(id string) *instance {
	in := e.instances[id]
	if in == nil {
		in = &instance{id: id}
		e.instances[id] = in
	}
	return in
}

// describe asks for a description that is no older than the given tick.
func (e *Engine) describe(in *instance, since tick) {
	if in.described.tick >= since {
		return
	}
	in.needed = max(in.needed, since)
	if in.asked < since {
		e.wantInstances[in] = struct{}{}
	}
}

// awaitDescription is describe for an instance without which its groups must
// not be planned, unless EC2 is failing.
func (e *Engine) awaitDescription(in *instance, since tick) {
	e.describe(in, since)
	for _, g := range in.groups {
		if g.addressed && in.described.tick < since && e.describing.err == nil {
			g.awaiting[in] = struct{}{}
		}
	}
}

// reread asks for a read of a group that is no older than the given tick.
func (e *Engine) reread(g *group, since tick) {
	if g.read.tick < since && !g.reading {
		e.wantGroups[g] = struct{}{}
	}
}

// lookAgain starts the second looks at a group over, as reads can lag events.
func (e *Engine) lookAgain(g *group) {
	if e.mode == modeRun || e.patient() {
		g.lookPause = secondLook
		e.lookBy(g, e.now.Add(secondLook))
	}
}

func (e *Engine) lookBy(g *group, t time.Time) {
	if _, planned := e.looks[g]; !planned || t.Before(g.lookAt) {
		e.looks[g], g.lookAt = struct{}{}, t.Add(lookGrid-1).Truncate(lookGrid)
	}
}

// keepTime starts the polls, audits and second looks that are due.
func (e *Engine) keepTime() {
	// A command that runs once polls only while it gets somewhere, or slow calls would never let it end.
	if (e.mode == modeRun || e.patient() || e.pollAt.IsZero() || e.written > e.writtenAtPoll) && e.due(e.pollAt) {
		e.pollAt, e.wantListing, e.writtenAtPoll = e.now.Add(e.opts.Interval), true, e.written
	}
	if !e.relistAt.IsZero() && e.await(e.relistAt) {
		e.relistAt, e.wantListing = time.Time{}, true
	}
	if e.mode == modeRun && e.due(e.auditAt) {
		if !e.auditAt.IsZero() {
			e.startAudit()
		}
		e.auditAt = e.now.Add(e.opts.AuditInterval)
	}
	for g := range e.looks {
		if !e.due(g.lookAt) {
			e.working = e.working || e.mode != modeRun && g.unsure()
			continue
		}
		delete(e.looks, g)
		e.wantGroups[g] = struct{}{}
		for _, m := range g.members {
			if g.addressed && (m.InTransition() || e.now.Sub(m.instance.heardAt) < 2*longestLookPause) {
				e.describeLater(m.instance)
			}
			e.wantSpot = e.wantSpot || g.addressed && m.instance.value != nil && m.instance.value.Spot
		}
		if g.lookPause > 0 && (g.lookPause < longestLookPause || g.inTransition()) && (e.mode == modeRun || e.patient()) {
			g.lookPause = min(2*g.lookPause, longestLookPause)
			e.lookBy(g, e.now.Add(g.lookPause))
		}
	}
}

// describeLater has an instance looked at in the background, unless nothing
// more can happen to it.
func (e *Engine) describeLater(in *instance) {
	if in.value == nil || !in.value.Power.Final() {
		e.auditInstances[in] = struct{}{}
	}
}

func (e *Engine) startAudit() {
	for _, g := range e.groups {
		g.hooks.stale = true
		for _, m := range g.members {
			if g.addressed && m.State != model.Departed {
				e.describeLater(m.instance)
			}
		}
	}
	for _, z := range e.zones {
		z.auditDue = true
	}
	e.ledger.Forget(e.now, func(id string) bool { return e.instances[id] != nil })
}

func (g *group) anyMember(is func(*member) bool) bool {
	for _, m := range g.members {
		if is(m) {
			return true
		}
	}
	return false
}

// unsure reports whether a member's absence awaits its second look.
func (g *group) unsure() bool {
	return g.anyMember(func(m *member) bool { return !m.missingSince.IsZero() })
}

func (g *group) inTransition() bool {
	return g.addressed && (g.view.Partial || g.anyMember((*member).InTransition))
}

// publishGroups hands the planner each group whose read is complete.
func (e *Engine) publishGroups() {
	unknownToPlanner := false
	for g := range e.unpublished {
		// EC2's half of a hint, without Auto Scaling's, would be planned and undone.
		if len(g.awaiting) > 0 || g.reading && e.naming.err == nil {
			unknownToPlanner = unknownToPlanner || g.published.tick == 0
			continue
		}
		delete(e.unpublished, g)
		e.publish(g)
	}
	if !unknownToPlanner {
		e.listed = e.lastListing
	}
}

func (e *Engine) publish(g *group) {
	partial := false
	g.addressesRead = g.read.time
	for _, m := range g.members {
		in := m.instance
		if e.settleAbsence(g, m); m.Instance != in.value || m.Interrupted != e.interrupted[m.ID] {
			m.Instance, m.Interrupted, g.changed = in.value, e.interrupted[m.ID], true
		}
		if m.missingSince.IsZero() {
			m.published = g.read.tick
		}
		if m.Left() {
			continue
		}
		// A member in standby is too old to be late, and stays listed when its instance is gone.
		late := m.State.Phase() != model.PhaseStandby && in.described.time.Sub(in.missingSince) < invisibleGrace
		partial = partial || in.value == nil && (in.missingSince.IsZero() || late)
		if in.described.time.Before(g.addressesRead) {
			g.addressesRead = in.described.time
		}
	}
	g.published, g.publishedAt = g.read, e.tick
	if g.changed || partial != g.view.Partial {
		g.changed, g.view, g.viewConfig = false, g.Group, g.config
		g.view.Partial, g.view.Members = partial, make([]model.Member, 0, len(g.members))
		for m := range maps.Values(g.members) {
			g.view.Members = append(g.view.Members, m.Member)
		}
		slices.SortFunc(g.view.Members, func(a, b model.Member) int { return strings.Compare(a.ID, b.ID) })
		if e.planner != nil {
			e.planner.SetGroup(g.view, g.viewConfig)
		}
		e.trackWaits(g)
	}
	if _, looking := e.looks[g]; !looking && g.inTransition() {
		e.lookAgain(g)
	}
	if g.news.since != 0 && g.news.since <= g.published.tick {
		e.toVerify = append(e.toVerify, groupNews{g, g.news})
		g.news = news{}
	}
}

// settleAbsence decides whether a member that its group no longer lists has
// left: at once if EC2 says so, and otherwise when a second read agrees.
func (e *Engine) settleAbsence(g *group, m *member) {
	if m.missingSince.IsZero() {
		return
	}
	value := m.instance.value
	if !g.addressed || m.Left() || value != nil && value.Power.Final() || !g.read.time.Before(m.missingSince.Add(secondLook)) {
		m.State, m.missingSince, m.departedAt, g.changed = model.Departed, time.Time{}, e.now, true
		return
	}
	e.lookBy(g, m.missingSince.Add(secondLook))
}
