package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dnsd/internal/awsapi"
	"dnsd/internal/facts"
	"dnsd/internal/fleet"
	"dnsd/internal/model"
	"dnsd/internal/route53"
)

const (
	// For so many zones, one listing is cheaper than a look-up each.
	manyZones = 4
	// longestSearch is how long the start waits for a zone whose look-up fails for no clear reason.
	longestSearch = 10 * time.Second
	// searchPause is how often a missing zone is looked for.
	searchPause = 30 * time.Second
)

// setup finds the account and the zones, and goes on looking for those that are
// missing. The fleet is read meanwhile, so that hooks are kept alive even if
// Route 53 is down at the start.
type setup struct {
	turn   *turn
	store  *facts.Store
	cfg    Config
	budget *route53.Budget

	identifying, listing *lane
	account              string
	listed, started      bool
	searches             []*search
	given                []model.Zone // to the store
}

// search is the look-up of one --zone.
type search struct {
	ref  route53.ZoneRef
	lane *lane
	// zone is missing until it is found, and has what is known of it.
	zone model.Zone
	// refusal is set when Route 53 has said that there is no such zone, or none for dnsd.
	refusal error
	at      time.Time
}

func newSetup(t *turn, store *facts.Store, cfg Config, budget *route53.Budget) *setup {
	s := &setup{
		turn: t, store: store, cfg: cfg, budget: budget, listed: len(cfg.Zones) < manyZones,
		identifying: t.newLane(lane{most: 1}), listing: t.newLane(lane{most: 1}),
	}
	for _, ref := range cfg.Zones {
		s.searches = append(s.searches, &search{ref: ref, lane: t.newLane(lane{most: 1, zone: ref.ID}), zone: model.Zone{ID: ref.ID, Name: ref.Name, Missing: true}})
	}
	return s
}

func (s *setup) lanes() []*lane {
	lanes := []*lane{s.identifying}
	for _, f := range s.searches {
		lanes = append(lanes, f.lane)
	}
	return lanes
}

// step reports whether the zones have changed.
func (s *setup) step() (changed bool) {
	if s.account == "" && s.turn.open(s.identifying) {
		s.identify()
	}
	if !s.listed && s.turn.open(s.listing) {
		s.list()
	}
	for _, f := range s.searches {
		if s.listed && f.zone.Missing && !f.at.After(s.turn.now) && s.turn.open(f.lane) {
			s.find(f)
		}
		s.turn.wake(f.at)
	}
	if !s.started && !s.start() {
		return false
	}
	zones := s.zones()
	if changed = !slices.Equal(zones, s.given); changed {
		s.given = zones
		s.store.PutZones(s.account, zones)
	}
	return changed
}

func (s *setup) zones() (zones []model.Zone) {
	for _, f := range s.searches {
		if f.zone.Name != "" || !f.zone.Deleted {
			zones = append(zones, f.zone)
		}
	}
	return zones
}

// start reports whether work can begin: some zone is found, and none is worth waiting for.
func (s *setup) start() bool {
	patient := s.turn.now.Sub(s.turn.started) < longestSearch
	awaited := func(f *search) bool {
		return f.zone.Missing && f.refusal == nil && (f.lane.err == nil || patient && !f.lane.failing())
	}
	if len(s.searches) > 0 && !slices.ContainsFunc(s.searches, func(f *search) bool { return f.refusal == nil }) {
		// That a zone does not exist is the last thing to tell, as it leaves nothing to clean up.
		first := max(0, slices.IndexFunc(s.searches, func(f *search) bool { return !f.zone.Deleted }))
		s.turn.out.Fatal = explained(s.searches[first].refusal)
	}
	s.started = s.account != "" && !slices.ContainsFunc(s.searches, awaited) && slices.ContainsFunc(s.searches, func(f *search) bool { return !f.zone.Missing })
	s.turn.out.Started = s.started
	return s.started
}

func (s *setup) identify() {
	var identity fleet.Identity
	s.turn.call(s.identifying, func(ctx context.Context) (err error) {
		identity, err = s.cfg.Fleet.Identity(ctx)
		return err
	}, func(err error) {
		s.account = identity.Account
		if awsapi.Denied(err) || awsapi.BadCredentials(err) {
			s.turn.out.Fatal = explained(err)
		}
	})
}

func (s *setup) list() {
	var all []model.Zone
	s.budget.Spend(s.turn.now, 0)
	s.turn.call(s.listing, func(ctx context.Context) error {
		all = s.cfg.DNS.AllZones(ctx)
		return nil
	}, func(error) {
		s.listed = true
		for _, f := range s.searches {
			if found := f.ref.Among(all); len(found) == 1 {
				f.zone = found[0]
			}
		}
	})
}

func (s *setup) find(f *search) {
	var found model.Zone
	var listed []model.Zone
	nameless := f.zone.Name == ""
	s.turn.call(f.lane, func(ctx context.Context) (err error) {
		found, err = s.cfg.DNS.Zone(ctx, f.ref, s.budget.Pace)
		// Its name keeps what belongs in it from falling into another zone.
		if err != nil && nameless && len(s.cfg.Zones) > 1 && s.budget.Pace(ctx) == nil {
			listed = f.ref.Among(s.cfg.DNS.AllZones(ctx))
		}
		return err
	}, func(err error) {
		zoneErr, wrong := errors.AsType[route53.ZoneError](err)
		switch refused := wrong || awsapi.Denied(err) || awsapi.BadCredentials(err); {
		case err == nil:
			f.zone, f.refusal = found, nil
		case refused:
			s.turn.record(f.lane, nil)
			f.refusal, f.at = err, s.turn.now.Add(searchPause)
			f.zone.Deleted = wrong && !zoneErr.Ambiguous
		}
		if len(listed) == 1 {
			s.turn.record(f.lane, nil)
			f.zone = listed[0]
			f.zone.Missing = f.refusal != nil
		}
	})
}

// lose takes in that Route 53 has said that a zone is gone. One of its name may take its place.
func (s *setup) lose(id string) {
	for _, f := range s.searches {
		if f.zone.ID == id && !f.zone.Missing {
			// Until the look-up of a name fails too, launches wait for a zone that may be there.
			f.zone.Missing, f.zone.Deleted = true, f.ref.ID != ""
			f.refusal = route53.ZoneError{Text: fmt.Sprintf("--zone %s: the hosted zone has been deleted", f.ref)}
			f.at = s.turn.now.Add(time.Second)
		}
	}
}

// searchNow has the missing zones looked for without the usual pause.
func (s *setup) searchNow() {
	for _, f := range s.searches {
		f.at = time.Time{}
	}
}

func (s *setup) isDeleted(id string) bool {
	return id != "" && slices.ContainsFunc(s.searches, func(f *search) bool { return f.zone.ID == id && f.zone.Deleted })
}

func (s *setup) allFound() bool {
	return !slices.ContainsFunc(s.searches, func(f *search) bool { return f.zone.Missing })
}

func (s *setup) problems() (problems []model.Problem) {
	for _, f := range s.searches {
		if f.refusal == nil {
			continue
		}
		problem := awsapi.Problem(f.refusal)
		if _, wrong := errors.AsType[route53.ZoneError](f.refusal); wrong {
			problem.Detail, problem.Remedy = f.refusal.Error(), "Make the zone, or correct --zone"
		} else {
			problem.Detail = "--zone " + f.ref.String() + ": " + problem.Detail
		}
		problem.Zone = f.zone.ID
		problems = append(problems, problem)
	}
	return problems
}

// explained turns an error from AWS into a line with a remedy.
func explained(err error) error {
	if _, ok := errors.AsType[route53.ZoneError](err); ok {
		return err
	}
	problem := awsapi.Problem(err)
	return fmt.Errorf("%s. %s", problem.Detail, problem.Remedy)
}
