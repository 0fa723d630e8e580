// Package reconcile is the loop that keeps DNS equal to the fleet. The daemon
// and the commands that run once all use it, and differ only in when it stops
// and whether it may write.
//
// One goroutine owns all state. In each turn it plans what has changed and
// starts whichever calls to AWS are due; the calls run on their own and hand
// their results back as functions for the next turn. So a slow call, a full
// zone or a long audit delays only what depends on it.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"go.uber.org/zap"

	"dnsd/internal/awsapi"
	"dnsd/internal/events"
	"dnsd/internal/fleet"
	"dnsd/internal/metrics"
	"dnsd/internal/plan"
	"dnsd/internal/route53"
	"dnsd/internal/rules"
)

// The defaults of the options.
const (
	DefaultInterval      = 10 * time.Second
	DefaultAuditInterval = time.Minute
	DefaultRate          = 5
)

// Options are the settings of an Engine. Only Zones is required.
type Options struct {
	Zones     []route53.ZoneRef
	Role      route53.Role
	Rate      float64 // Route 53 requests a second
	Owner     string
	Meltwater bool
	// Adopt holds normalized names; see plan.Options for it and the next two.
	Adopt           []string
	TakeOver, Purge bool

	Queue                   string
	Hooks                   []string
	Interval, AuditInterval time.Duration

	Log *zap.Logger
	// OnWrite, if set, is called by the loop for each name that is written.
	OnWrite func(Written)
}

func (o Options) withDefaults() Options {
	o.Owner = rules.NormalizeOwner(o.Owner)
	o.Rate = cmp.Or(o.Rate, DefaultRate)
	o.Interval = cmp.Or(o.Interval, DefaultInterval)
	o.AuditInterval = cmp.Or(o.AuditInterval, DefaultAuditInterval)
	o.Log = cmp.Or(o.Log, zap.NewNop())
	return o
}

type mode int

const (
	modeRun    mode = iota // for ever, with events, audits and hooks
	modeSync               // until nothing more can be done
	modeSurvey             // the same, without writing
)

// tick counts the turns of the loop. Unlike the clock it orders any two of them.
type tick uint64

// Engine is one replica of dnsd. Its methods that take a context run the loop,
// one at a time; Health, Snapshot and Metrics may be used alongside.
type Engine struct {
	opts    Options
	log     *zap.Logger
	metrics *metrics.Set
	fleet   *fleet.Client
	dns     *route53.Client
	queue   *events.Consumer // nil without a queue

	results   chan func()
	snapshots chan chan Snapshot
	health    atomic.Pointer[Health]

	// All that follows belongs to the loop.
	clock
	mode mode
	// patientUntil is how long a sync waits for members and for propagation.
	patientUntil time.Time
	fatal        error

	owner   plan.Owner
	setup   lane
	known   *plan.Options // Identify's memory of the account and the zones
	planner *plan.Planner // nil until the account and the zones are known

	fleetView
	zoneView
	hookView
	inbox
	journal
}

// New returns an Engine that has not called AWS yet.
func New(cfg aws.Config, opts Options) *Engine {
	opts = opts.withDefaults()
	m := metrics.New()
	cfg = awsapi.Prepare(cfg, m.Call)
	e := &Engine{
		opts: opts, log: opts.Log, metrics: m, fleet: fleet.New(cfg), dns: route53.New(cfg, opts.Role),
		results: make(chan func()), snapshots: make(chan chan Snapshot),
		owner:     plan.Owner{Region: cfg.Region, Name: opts.Owner},
		fleetView: newFleetView(), zoneView: newZoneView(opts.Rate), hookView: newHookView(),
	}
	if opts.Queue != "" {
		e.queue = events.NewConsumer(cfg, opts.Queue, opts.Log, m)
	}
	e.health.Store(&Health{Turned: time.Now()})
	return e
}

// Metrics returns the engine's metrics.
func (e *Engine) Metrics() *metrics.Set { return e.metrics }

// Run keeps DNS right until the context ends, and then returns nil. It returns
// an error only if the credentials or the zones turn out to be wrong.
func (e *Engine) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var consumer sync.WaitGroup
	defer consumer.Wait()
	defer cancel()
	// The buffer lets one turn take in a whole burst of messages.
	notices := make(chan events.Notice, 256)
	if e.queue != nil {
		consumer.Go(func() { e.queue.Run(ctx, notices) })
	}
	if err := e.loop(ctx, modeRun, notices); ctx.Err() == nil {
		return err
	}
	return nil
}

// Sync makes DNS right once. For up to wait, it also waits for members in
// transition and for its changes to be in sync. What it could not do is among
// the snapshot's problems.
func (e *Engine) Sync(ctx context.Context, wait time.Duration) (Snapshot, error) {
	if wait > 0 {
		e.patientUntil = time.Now().Add(wait)
	}
	return e.once(ctx, modeSync)
}

// Survey works out what Sync would do, and writes nothing.
func (e *Engine) Survey(ctx context.Context) (Snapshot, error) { return e.once(ctx, modeSurvey) }

func (e *Engine) once(ctx context.Context, m mode) (Snapshot, error) {
	if err := e.loop(ctx, m, nil); err != nil {
		return Snapshot{}, err
	}
	switch {
	case e.planner == nil:
		return Snapshot{}, explained(e.setup.err)
	case !e.planning():
		return Snapshot{}, explained(e.listing.err)
	}
	return e.snapshot(), nil
}

// explained turns an error from AWS into a line with a remedy.
func explained(err error) error {
	if _, ok := errors.AsType[route53.ZoneError](err); ok {
		return err
	}
	problem := awsapi.Problem(err)
	return fmt.Errorf("%s. %s", problem.Detail, problem.Remedy)
}

func (e *Engine) loop(ctx context.Context, m mode, notices <-chan events.Notice) error {
	ctx, cancel := context.WithCancel(ctx)
	defer e.calls.Wait()
	defer cancel()
	e.ctx, e.mode = ctx, m
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var first func()
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-timer.C:
		case first = <-e.results:
		case notice := <-notices:
			first = func() { e.hear(notice) }
		case reply := <-e.snapshots:
			first = func() { reply <- e.snapshot() }
		}
		e.advance()
		if first != nil {
			first()
		}
		for range len(notices) {
			e.hear(<-notices)
		}
		e.turn()
		if e.fatal != nil {
			return e.fatal
		}
		if m != modeRun && e.idle() && !e.lingering() {
			return nil
		}
		timer.Reset(time.Until(e.wake))
	}
}

// turn does all that is due. Each step may ask the later ones for work.
func (e *Engine) turn() {
	e.setUp()
	if !e.opts.Purge {
		e.keepTime()
		e.publishGroups()
	}
	if e.planning() {
		e.plan()
	}
	if e.mode == modeRun {
		e.tendHooks()
	}
	e.callRoute53()
	if !e.opts.Purge {
		e.readGroups()
		e.readInstances()
	}
	e.settleNotices()
	e.takeStock()
}

// planning reports whether enough is known to plan: with only some of the
// groups behind a name, its records would be written wrong and then again.
func (e *Engine) planning() bool { return e.planner != nil && (e.opts.Purge || e.listed.tick > 0) }
