// Package core schedules dnsd's work: what to read, write and complete, and when.
//
// It has no clock, no goroutine and no I/O. A driver brings the time and the
// hints, makes the calls that Step hands out, and brings each back to Finish.
// The same inputs and seed give the same calls.
package core

import (
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/fleet"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/route53"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

// Goal is what a Core works towards.
type Goal int

// The goals.
const (
	Follow   Goal = iota // keep DNS right, with polls, audits and hooks
	Sync                 // make DNS right once
	Survey               // work out what Sync would write
	Identify             // find one instance's names
	Invoked              // do what each Invocation asks, and be frozen in between
)

// lasts reports whether the core outlives its first piece of work, and so sees to hooks.
func (g Goal) lasts() bool { return g == Follow || g == Invoked }

// Config is the settings of a Core.
type Config struct {
	plan.Options
	Goal Goal
	// PatientUntil is how long Sync and Identify wait for members, names and propagation.
	PatientUntil time.Time
	// Instance is the one to identify.
	Instance string
	// Focus is the one name that a survey is about, if any.
	Focus string

	Region, Owner           string
	Zones                   []route53.ZoneRef
	Rate                    float64 // Route 53 requests a second
	Hooks                   []string
	Interval, AuditInterval time.Duration

	// The clients are used only by the calls.
	Fleet *fleet.Client
	DNS   *route53.Client
}

// Output is what one Step has for the driver.
type Output struct {
	Calls []*Call
	// Wake is when to step again if nothing else happens, or zero.
	Wake time.Time
	// Idle is set when nothing is left but routine, and work that keeps failing.
	Idle bool
	// Fatal is set when the credentials, the zones or the question are wrong.
	Fatal error

	// What has happened since the last Step.
	Started     bool
	Written     []Written
	Hooks       []HookEvent
	Unannounced int
}

// Core is one replica of dnsd. It is not safe for concurrent use.
type Core struct {
	cfg     Config
	turn    *turn
	store   *facts.Store
	planner *plan.Planner // nil until the account, the zones and the groups are known

	setup     *setup
	groups    *groupReader
	instances *instanceReader
	zones     *zoneWorker
	changes   *changeTracker
	hooks     *hookKeeper
	journal   *journal
	self      *identifier

	pollAt, auditAt, lastPass time.Time
	writtenAtPoll             int

	// For the goal Invoked: the present invocation, and how its last step ended.
	invocation        Invocation
	invokedAt, leftAt time.Time
	settledAll        bool
}

// New returns a Core that has made no call yet.
func New(cfg Config, seed uint64, now time.Time) *Core {
	t := newTurn(seed, now)
	store := facts.New(stored.Owner{Region: cfg.Region, Name: cfg.Owner}, rules.Options{Meltwater: cfg.Meltwater})
	budget, scaling := route53.NewBudget(cfg.Rate), newScalingBudget()
	c := &Core{cfg: cfg, turn: t, store: store, auditAt: now.Add(cfg.AuditInterval)}
	c.journal = newJournal(t, store)
	c.setup = newSetup(t, store, cfg, budget)
	c.instances = newInstanceReader(t, store, cfg, c.journal)
	c.groups = newGroupReader(t, store, cfg, scaling, c.instances, c.journal)
	c.changes = newChangeTracker(t, cfg, budget)
	c.zones = newZoneWorker(t, store, cfg, budget, c.changes, c.journal, c.setup.lose)
	c.hooks = newHookKeeper(t, store, cfg, scaling, c.groups, c.changes)
	c.self = &identifier{turn: t, store: store, id: cfg.Instance, deadline: cfg.PatientUntil}
	return c
}

// Hint has the core look where an event points, and reports whether there is
// anything to look at. Sent is when the event entered the queue.
func (c *Core) Hint(now time.Time, hint model.Hint, sent time.Time) bool {
	c.turn.advance(now)
	return c.groups.hint(hint, sent)
}

// Finish takes back a call that has been made.
func (c *Core) Finish(now time.Time, call *Call) {
	c.turn.advance(now)
	call.lane.busy--
	if call.lane.scaling != nil {
		call.lane.scaling.record(call.err, c.turn.now)
	}
	call.finish(call.err)
}

// Step does all that is due. Each part may ask the later ones for work.
func (c *Core) Step(now time.Time) Output {
	c.turn.advance(now)
	if c.setup.step() {
		c.zones.takeZones()
		c.planner = nil
	}
	if c.cfg.Goal != Invoked {
		c.keepTime()
	}
	c.groups.settle(c.hooks.track)
	// With only some of the groups behind a name, it would be written wrong and then again.
	if c.planner == nil && c.setup.started && (c.cfg.Purge || !c.store.Listed.IsZero()) {
		c.planner = plan.New(c.store, c.cfg.Options)
	}
	var needs []facts.Need
	if c.cfg.Goal == Identify {
		needs = c.self.step(c.planner)
	} else if c.planner != nil {
		needs = append(c.zones.plan(c.planner, c.groups.takeNews()), c.focus()...)
	}
	c.ask(needs, c.zones.wantUrgently)
	c.readAhead()
	c.ask(c.hooks.step(c.planner, c.zones.stuck), c.zones.wantForHook)
	c.changes.forgetSynced()
	c.stay()
	c.changes.step()
	c.zones.step()
	c.groups.step()
	c.instances.step()
	c.journal.step()
	if c.planner != nil && c.setup.allFound() && c.zones.inReach() && !c.groups.listing.failing() && !c.instances.failing() {
		c.lastPass = c.store.Listed
	}
	if c.lingers() {
		c.turn.await(c.cfg.PatientUntil)
	}
	if c.cfg.Goal == Identify {
		c.self.heed(c.turn.lanes)
	}
	if c.cfg.Goal == Invoked {
		return c.leave(c.turn.end())
	}
	return c.turn.end()
}

// ask hands each need that is due to the reader for its kind.
func (c *Core) ask(needs []facts.Need, wantName func(facts.Need)) {
	for _, need := range sortNeeds(needs) {
		switch {
		case need.Since.After(c.turn.now):
			c.turn.wake(need.Since)
		case need.Kind == facts.OnListing:
			c.groups.wantListing(need.Since)
		case need.Kind == facts.OnGroup:
			c.groups.want(need.Group, need.Since)
		case need.Kind == facts.OnInstance:
			c.instances.want(need.Instance, need.Since, urgent)
		case need.Kind == facts.OnMarks:
			c.instances.wantMarks(need.Since)
		case need.Kind == facts.OnCheck:
			c.instances.checks.want(need.Instance, need.Since)
		default:
			wantName(need)
		}
	}
}

// keepTime starts the polls and audits that are due.
func (c *Core) keepTime() {
	now := c.turn.now
	// A command that runs once polls only while it gets somewhere, or slow calls would never let it end.
	polls := c.cfg.follows(now) || c.pollAt.IsZero() || c.journal.written > c.writtenAtPoll
	if polls && !c.cfg.Purge && c.cfg.Goal != Identify {
		if !now.Before(c.pollAt) {
			c.pollAt, c.writtenAtPoll = now.Add(c.cfg.Interval), c.journal.written
			c.groups.wantListing(now)
		}
		c.turn.wake(c.pollAt)
	}
	if c.cfg.Goal == Follow {
		if !now.Before(c.auditAt) {
			c.auditAt = now.Add(c.cfg.AuditInterval)
			c.audit()
		}
		c.turn.wake(c.auditAt)
	}
}

func (c *Core) audit() {
	c.instances.audit()
	c.zones.audit()
	c.hooks.audit()
}

// follows reports whether the fleet is to be watched, and not only read once.
func (cfg Config) follows(now time.Time) bool {
	return cfg.Goal.lasts() || cfg.Goal == Sync && now.Before(cfg.PatientUntil)
}

// lingers reports whether a sync that has nothing to do should wait on.
func (c *Core) lingers() bool {
	return c.cfg.Goal == Sync && c.cfg.follows(c.turn.now) && (c.changes.awaited() || len(c.groups.inTransition()) > 0)
}
