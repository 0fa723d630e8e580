package reconcile

import (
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

// describeLater has an instance looked at in the background, unless nothing
// more can happen to it.
func (e *Engine) describeLater(in *instance) {
	if in.value == nil || !in.value.Power.Final() {
		e.auditInstances[in] = struct{}{}
	}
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
