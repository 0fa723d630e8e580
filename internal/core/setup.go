package core

import (
	"context"
	"errors"
	"fmt"

	"dnsd/internal/awsapi"
	"dnsd/internal/facts"
	"dnsd/internal/fleet"
	"dnsd/internal/model"
	"dnsd/internal/route53"
)

// setup finds the account and the zones. The fleet is read meanwhile, so that
// hooks are kept alive even if Route 53 is down at the start.
type setup struct {
	turn   *turn
	store  *facts.Store
	cfg    Config
	budget *route53.Budget

	identifying, finding *lane
	account              string
	zones                []model.Zone
}

func newSetup(t *turn, store *facts.Store, cfg Config, budget *route53.Budget) *setup {
	return &setup{turn: t, store: store, cfg: cfg, budget: budget, identifying: t.newLane(lane{most: 1}), finding: t.newLane(lane{most: 1})}
}

func (s *setup) step() {
	if s.account == "" && s.turn.open(s.identifying) {
		var identity fleet.Identity
		s.turn.call(s.identifying, func(ctx context.Context) (err error) {
			identity, err = s.cfg.Fleet.Identity(ctx)
			return err
		}, func(err error) {
			s.account = identity.Account
			s.finish(err)
		})
	}
	if s.zones == nil && s.turn.open(s.finding) {
		var zones []model.Zone
		s.turn.call(s.finding, func(ctx context.Context) (err error) {
			zones, err = s.cfg.DNS.Zones(ctx, s.cfg.Zones, s.budget.Pace)
			return err
		}, func(err error) {
			s.zones = zones
			s.finish(err)
		})
	}
}

func (s *setup) finish(err error) {
	if _, wrongZone := errors.AsType[route53.ZoneError](err); wrongZone || awsapi.Denied(err) || awsapi.BadCredentials(err) {
		s.turn.out.Fatal = explained(err)
	}
	if err == nil && s.account != "" && s.zones != nil {
		s.store.PutZones(s.account, s.zones)
		s.turn.out.Started = true
	}
}

// explained turns an error from AWS into a line with a remedy.
func explained(err error) error {
	if _, ok := errors.AsType[route53.ZoneError](err); ok {
		return err
	}
	problem := awsapi.Problem(err)
	return fmt.Errorf("%s. %s", problem.Detail, problem.Remedy)
}
