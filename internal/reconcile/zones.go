package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
	"dnsd/internal/hooks"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/route53"
)

// longestYield is how long a check or an audit gives way to writes.
const longestYield = 5 * time.Second

// zoneView is what the loop knows of Route 53.
type zoneView struct {
	zones    []*zone
	zoneByID map[string]*zone
	budget   *route53.Budget
	// pagePace keeps audits under a tenth of the account's request rate, and
	// pollPace keeps asking after changes from crowding out writes.
	pagePace, pollPace *rate.Limiter
	polls              map[*hooks.Propagation]*poll
	polling            lane
	// unsynced holds a waiting sync's own changes.
	unsynced []*hooks.Propagation
}

func newZoneView(requestRate float64) zoneView {
	return zoneView{
		zoneByID: map[string]*zone{}, budget: route53.NewBudget(requestRate),
		pagePace: rate.NewLimiter(rate.Limit(min(requestRate, DefaultRate)*0.18), 4),
		pollPace: rate.NewLimiter(rate.Limit(requestRate*0.4), max(1, int(requestRate))),
		polls:    map[*hooks.Propagation]*poll{},
	}
}

// zone has one request under way at a time, so that what a read finds is never
// older than what a write has put into the planner.
type zone struct {
	model.Zone
	lane
	served    tick // when it last had a request
	wroteLast bool
	loaded    bool
	loadedAt  time.Time
	names     map[string]*name
	// floor stands for the names that have no entry: those that have not
	// changed since the zone was loaded, and those that are gone.
	floor name

	scan     *scan
	auditDue bool
	// rereads must be read before they are written; checks can wait.
	rereads, checks readQueue
	nextChecks      map[string]time.Time
	checkAt         time.Time
	checksUrgent    bool

	edits map[string]*pendingEdit
	// tableEdits holds since when each slot record has had an edit.
	tableEdits map[string]time.Time
	// arrivals counts the edits that are new since the last write.
	arrivals int
	doubted  map[string]*doubted
	refusals
}

// name is the history of one key.
type name struct {
	// changed is when a read last found the records or the marker changed.
	changed, markerChanged, recordsRead tick
	// recordsAsOf and markerAsOf are when the last request that covered each began.
	recordsAsOf, markerAsOf time.Time
	change, seenChange      *hooks.Propagation
}

func (e *Engine) addZones(zones []model.Zone) {
	for _, found := range zones {
		z := &zone{
			Zone: found, names: map[string]*name{}, scan: &scan{},
			rereads: readQueue{}, checks: readQueue{}, nextChecks: map[string]time.Time{},
			edits: map[string]*pendingEdit{}, tableEdits: map[string]time.Time{},
			doubted: map[string]*doubted{}, refusals: newRefusals(),
		}
		e.zones, e.zoneByID[z.ID] = append(e.zones, z), z
	}
}

// history returns what is known of a name, for reading.
func (z *zone) history(key string) *name {
	if n := z.names[key]; n != nil {
		return n
	}
	return &z.floor
}

// track returns what is known of a name, for changing.
func (z *zone) track(key string) *name {
	if z.names[key] == nil {
		z.names[key] = new(z.floor)
	}
	return z.names[key]
}

func (z *zone) key(name string) plan.Key { return plan.Key{Zone: z.ID, Name: name} }

// callRoute53 shares the request budget out: the zone that has waited longest
// goes first, and what nobody is waiting for goes last.
func (e *Engine) callRoute53() {
	e.pollChanges()
	slices.SortStableFunc(e.zones, func(a, b *zone) int { return cmp.Compare(a.served, b.served) })
	for _, start := range []func(*zone) bool{e.startUrgent, e.startCheck, e.startAuditPage} {
		for _, z := range e.zones {
			if z.busy == 0 && !e.givenUp(&z.lane) && start(z) {
				z.served = e.tick
			}
		}
	}
}

// canCall reports whether a zone that has work can make a request now.
func (e *Engine) canCall(z *zone) bool {
	return e.ready(&z.lane, 1) && e.await(e.budget.RequestAt(e.now))
}

// hasSpare reports whether a request that has been due since a time can go
// without taking a token that a write may need.
func (e *Engine) hasSpare(since time.Time) bool {
	return e.due(e.budget.SpareAt(e.now)) || e.due(since.Add(longestYield))
}

func (e *Engine) startUrgent(z *zone) bool {
	if !z.loaded {
		return e.canCall(z) && e.startScanPage(z)
	}
	reread := func() bool { return len(z.rereads) > 0 && e.canCall(z) && e.startRange(z, z.rereads) }
	// Reads and writes take turns, so that neither can starve the other.
	return z.wroteLast && reread() || e.startRoomCheck(z) || e.startWrite(z) || reread()
}

// request makes one request to Route 53 out of the budget.
func (e *Engine) request(l *lane, changes int, work func(context.Context) error, finish func(error)) {
	e.budget.Spend(e.now, changes)
	e.call(l, work, func(err error) {
		switch {
		case err == nil:
			e.budget.Succeeded(e.now)
		case awsapi.Code(err) == "PriorRequestNotComplete":
			e.budget.Refund(e.now, changes)
		case awsapi.Throttled(err):
			// The budget's slower pace is the backoff.
			e.budget.Throttled(e.now, changes)
			l.retryAt = time.Time{}
		}
		finish(err)
	})
}

// poll is the asking after one change.
type poll struct {
	at, began time.Time
	busy      bool
}

// inSync returns when a change was in sync, or zero, and then has it asked after.
func (e *Engine) inSync(change *hooks.Propagation) time.Time {
	if change.InSync.IsZero() && e.polls[change] == nil {
		e.polls[change] = &poll{at: e.now.Add(time.Second), began: e.now}
	}
	return change.InSync
}

// pollChanges asks after each change that someone is waiting for, however many
// members share it.
func (e *Engine) pollChanges() {
	const parallel, longestPause = 4, 5 * time.Second
	var due []*hooks.Propagation
	for change, p := range e.polls {
		if e.now.Sub(p.began) > hooks.Patience {
			delete(e.polls, change)
		} else if !p.busy && e.due(p.at) {
			due = append(due, change)
		}
	}
	slices.SortFunc(due, func(a, b *hooks.Propagation) int { return e.polls[a].at.Compare(e.polls[b].at) })
	for _, change := range due {
		if e.polling.busy >= parallel || !e.due(e.polling.retryAt) || !e.due(e.budget.RequestAt(e.now)) ||
			!e.due(route53.Available(e.pollPace, e.now, 1)) || !e.pollPace.AllowN(e.now, 1) {
			return
		}
		p, inSync := e.polls[change], false
		p.busy = true
		e.request(&e.polling, 0, func(ctx context.Context) (err error) {
			inSync, err = e.dns.InSync(ctx, change.ID)
			return err
		}, func(err error) {
			p.busy, p.at = false, e.now.Add(min(time.Second+e.now.Sub(p.began)/4, longestPause))
			switch {
			case inSync:
				change.InSync = e.now
			case awsapi.Denied(err) || awsapi.Code(err) == "NoSuchChange":
				change.InSync = hooks.Assumed(p.began).InSync
			default:
				return
			}
			delete(e.polls, change)
		})
	}
}
