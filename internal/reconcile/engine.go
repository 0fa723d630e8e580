// Package reconcile drives the core: it brings the clock, the goroutines, the
// queue, the logs and the metrics. The daemon, the function and the commands
// all use it, and differ in the core's goal and in when they stop.
package reconcile

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"go.uber.org/zap"

	"dnsd/internal/awsapi"
	"dnsd/internal/core"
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
	OnWrite func(core.Written)
}

// CoreConfig returns the settings of a core that calls AWS with a configuration.
func (o Options) CoreConfig(cfg aws.Config) core.Config {
	// The core paces every request, so the SDK must add none of its own.
	once := cfg.Copy()
	once.Retryer = awsapi.OneAttempt
	return core.Config{
		Options: plan.Options{Adopt: o.Adopt, TakeOver: o.TakeOver, Meltwater: o.Meltwater, Purge: o.Purge},
		Region:  cfg.Region, Owner: rules.NormalizeOwner(o.Owner), Zones: o.Zones, Hooks: o.Hooks,
		Rate: cmp.Or(o.Rate, DefaultRate), Interval: cmp.Or(o.Interval, DefaultInterval), AuditInterval: cmp.Or(o.AuditInterval, DefaultAuditInterval),
		Fleet: fleet.New(once), DNS: route53.New(cfg, o.Role),
	}
}

// Engine is one replica of dnsd. Each of its methods that take a context runs a
// core of its own, one at a time. Health, Snapshot and Metrics may be used alongside.
type Engine struct {
	cfg     core.Config
	log     *zap.Logger
	metrics *metrics.Set
	onWrite func(core.Written)
	queue   *events.Consumer // nil without a queue

	snapshots chan chan core.Snapshot
	health    atomic.Pointer[Health]
	// frozen is the core that the last invocation left for the next.
	frozen *reporter
}

// New returns an Engine that has not called AWS yet.
func New(cfg aws.Config, opts Options) *Engine {
	m := metrics.New()
	cfg = awsapi.Prepare(cfg, m.Call)
	e := &Engine{cfg: opts.CoreConfig(cfg), log: cmp.Or(opts.Log, zap.NewNop()), metrics: m, onWrite: opts.OnWrite, snapshots: make(chan chan core.Snapshot)}
	if opts.Queue != "" {
		e.queue = events.NewConsumer(cfg, opts.Queue, e.log, m)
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
	// The buffer lets one step take in a whole burst of messages.
	notices := make(chan []events.Notice, 32)
	if e.queue != nil {
		consumer.Go(func() { e.queue.Run(ctx, notices) })
	}
	if err := drive(ctx, e.newRun(e.cfg), notices); ctx.Err() == nil {
		return err
	}
	return nil
}

// Sync makes DNS right once. For up to wait, it also waits for members in
// transition and for its changes to be in sync. What it could not do is among
// the snapshot's problems.
func (e *Engine) Sync(ctx context.Context, wait time.Duration) (core.Snapshot, error) {
	return e.once(ctx, e.towards(core.Sync, wait))
}

// Survey works out what Sync would do, and writes nothing.
func (e *Engine) Survey(ctx context.Context) (core.Snapshot, error) {
	return e.SurveyName(ctx, "")
}

// SurveyName is Survey for one name, unless that is empty. Other names may be left unread, if it is the owner's.
func (e *Engine) SurveyName(ctx context.Context, name string) (core.Snapshot, error) {
	cfg := e.towards(core.Survey, 0)
	cfg.Focus = name
	return e.once(ctx, cfg)
}

// Identify returns an instance's slot and names once they are published and,
// if it may wait, in sync.
func (e *Engine) Identify(ctx context.Context, id string, wait time.Duration) (plan.Self, error) {
	cfg := e.towards(core.Identify, wait)
	cfg.Instance = id
	run := e.newRun(cfg)
	if err := drive(ctx, run, nil); err != nil {
		return plan.Self{}, err
	}
	return run.core.Self()
}

func (e *Engine) towards(goal core.Goal, wait time.Duration) core.Config {
	cfg := e.cfg
	cfg.Goal = goal
	if wait > 0 {
		cfg.PatientUntil = time.Now().Add(wait)
	}
	return cfg
}

func (e *Engine) once(ctx context.Context, cfg core.Config) (core.Snapshot, error) {
	run := e.newRun(cfg)
	if err := cmp.Or(drive(ctx, run, nil), run.core.Failure()); err != nil {
		return core.Snapshot{}, err
	}
	return run.core.Snapshot(time.Now()), nil
}

// Snapshot asks the running loop for its state.
func (e *Engine) Snapshot(ctx context.Context) (core.Snapshot, error) {
	// The buffer lets the loop answer a caller who has given up.
	reply := make(chan core.Snapshot, 1)
	select {
	case e.snapshots <- reply:
		return <-reply, nil
	case <-ctx.Done():
		return core.Snapshot{}, context.Cause(ctx)
	}
}

// Health is the loop's pulse.
type Health struct {
	// Turned is when the loop last turned, to within a second.
	Turned   time.Time
	Interval time.Duration
	core.Tally
}

// Alive reports whether the loop is turning. AWS has no part in that.
func (h Health) Alive(now time.Time) bool { return now.Sub(h.Turned) < 30*time.Second }

// Ready reports whether a pass has succeeded lately.
func (h Health) Ready(now time.Time) bool {
	return !h.LastPass.IsZero() && now.Sub(h.LastPass) < max(3*h.Interval, 30*time.Second)
}

// Health returns the loop's pulse. It never blocks.
func (e *Engine) Health() Health { return *e.health.Load() }
