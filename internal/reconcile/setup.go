package reconcile

import (
	"context"
	"errors"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"dnsd/internal/awsapi"
	"dnsd/internal/plan"
	"dnsd/internal/route53"
)

// lookUp finds the account and the zones, which a planner needs. It runs outside the loop.
func (e *Engine) lookUp(ctx context.Context, owner plan.Owner) (plan.Options, error) {
	opts := plan.Options{Owner: owner, Adopt: e.opts.Adopt, TakeOver: e.opts.TakeOver, Meltwater: e.opts.Meltwater, Purge: e.opts.Purge}
	var both errgroup.Group
	both.Go(func() error {
		identity, err := e.fleet.Identity(ctx)
		opts.Owner.Account = identity.Account
		return err
	})
	both.Go(func() (err error) {
		opts.Zones, err = e.dns.Zones(ctx, e.opts.Zones, e.budget.Pace)
		return err
	})
	err := both.Wait()
	return opts, err
}

// setUp makes the planner. The fleet is read meanwhile, so that hooks are kept
// alive even if Route 53 is down at the start.
func (e *Engine) setUp() {
	if e.planner != nil || !e.ready(&e.setup, 1) {
		return
	}
	owner := e.owner
	var opts plan.Options
	e.call(&e.setup, func(ctx context.Context) (err error) {
		opts, err = e.lookUp(ctx, owner)
		return err
	}, func(err error) {
		if _, wrongZone := errors.AsType[route53.ZoneError](err); wrongZone || awsapi.Denied(err) || awsapi.BadCredentials(err) {
			e.fatal = explained(err)
		}
		if err != nil {
			return
		}
		e.owner, e.planner = opts.Owner, plan.New(opts)
		e.addZones(opts.Zones)
		for _, g := range e.groups {
			if g.published.tick > 0 {
				e.planner.SetGroup(g.view, g.viewConfig)
			}
		}
		if e.mode == modeRun {
			e.log.Info("started", zap.String("account", e.owner.Account), zap.String("region", e.owner.Region),
				zap.String("owner", e.owner.Name), zap.Stringers("zones", opts.Zones), zap.Bool("queue", e.queue != nil))
		}
	})
}
