package core

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
	"dnsd/internal/facts"
	"dnsd/internal/hooks"
	"dnsd/internal/pace"
	"dnsd/internal/route53"
)

// changeTracker asks Route 53 after each change that someone is waiting for,
// however many members share it.
type changeTracker struct {
	turn   *turn
	cfg    Config
	budget *route53.Budget
	lane   *lane

	polls map[*facts.Change]*changePoll
	// own holds the changes that are waited for, if the core is patient.
	own     []*facts.Change
	patient bool
}

type changePoll struct {
	began, at time.Time
	busy      bool
}

func newChangeTracker(t *turn, cfg Config, budget *route53.Budget) *changeTracker {
	// Its own budget keeps asking after changes from crowding out writes.
	l := t.newLane(lane{most: 4, budget: rate.NewLimiter(rate.Limit(cfg.Rate*0.4), max(1, int(cfg.Rate)))})
	return &changeTracker{turn: t, cfg: cfg, budget: budget, lane: l, polls: map[*facts.Change]*changePoll{}, patient: !cfg.PatientUntil.IsZero()}
}

func (c *changeTracker) resume(patient bool) { c.own, c.patient = nil, patient }

func (c *changeTracker) want(change *facts.Change) {
	if change.InSync.IsZero() && c.polls[change] == nil {
		c.polls[change] = &changePoll{began: c.turn.now, at: c.turn.now.Add(time.Second)}
	}
}

// expect has a patient core wait for a change of its own.
func (c *changeTracker) expect(change *facts.Change) {
	if c.patient && !slices.Contains(c.own, change) {
		c.own = append(c.own, change)
	}
}

// awaited reports whether some change that is waited for is not in sync yet.
func (c *changeTracker) awaited() bool { return len(c.own) > 0 }

func (c *changeTracker) forgetSynced() {
	c.own = slices.DeleteFunc(c.own, func(change *facts.Change) bool { return !change.InSync.IsZero() && !c.turn.now.Before(change.InSync) })
}

func (c *changeTracker) step() {
	now := c.turn.now
	for _, change := range c.own {
		c.want(change)
		c.turn.wake(change.InSync)
	}
	var due []*facts.Change
	for change, p := range c.polls {
		switch {
		case now.Sub(p.began) > hooks.Patience:
			delete(c.polls, change)
		case p.at.After(now):
			c.turn.wake(p.at)
		case !p.busy:
			due = append(due, change)
		}
	}
	slices.SortFunc(due, func(a, b *facts.Change) int {
		return cmp.Or(c.polls[a].at.Compare(c.polls[b].at), cmp.Compare(a.ID, b.ID))
	})
	for _, change := range due {
		at := pace.Latest(c.lane.pageAt(now), c.budget.RequestAt(now))
		if c.turn.wake(at); c.lane.full() || at.After(now) {
			return
		}
		c.poll(change, c.polls[change])
	}
}

func (c *changeTracker) poll(change *facts.Change, p *changePoll) {
	const longestPause = 5 * time.Second
	p.busy = true
	inSync := false
	requestRoute53(c.turn, c.budget, c.lane, 0, func(ctx context.Context) (err error) {
		inSync, err = c.cfg.DNS.InSync(ctx, change.ID)
		return err
	}, func(err error) {
		now := c.turn.now
		p.busy = false
		p.at = now.Add(min(time.Second+now.Sub(p.began)/4, longestPause))
		switch {
		case inSync:
			change.PutInSync(now)
		case awsapi.Denied(err) || awsapi.Code(err) == "NoSuchChange":
			change.PutUntraceable(p.began)
		default:
			return
		}
		delete(c.polls, change)
	})
}
