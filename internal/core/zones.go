package core

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
	"dnsd/internal/facts"
	"dnsd/internal/pace"
	"dnsd/internal/plan"
	"dnsd/internal/route53"
	"dnsd/internal/writer"
)

const (
	// longestYield is how long a read that nobody waits for gives way to writes.
	longestYield = 5 * time.Second
	// quietTime is how long after a write a zone may use the larger burst again.
	quietTime = 5 * time.Second
	// auditRate keeps audits under a tenth of the account's request rate.
	auditRate = 0.9
)

// zoneWorker shares Route 53's request budget out among the zones.
type zoneWorker struct {
	turn    *turn
	store   *facts.Store
	cfg     Config
	budget  *route53.Budget
	changes *changeTracker
	journal *journal
	// lose is told of a zone that Route 53 no longer has.
	lose func(id string)

	zones     []*zone
	byID      map[string]*zone
	auditPace *rate.Limiter
	// scans is set if whole zones are to be read.
	scans bool
	// unchecked is the news whose names are not all read yet.
	unchecked []news
	// awaited holds what keeps each name from being decided, other than the name itself.
	awaited map[plan.Key][]facts.Dep
}

// zone has one request under way at a time, so that what a read finds is never
// older than what a write has put into the store.
type zone struct {
	*writer.Zone
	lane *lane
	// proven are the edits that can be sent in this step.
	proven []*writer.Pending
	// served is when it last had a request, and yielding since when a read has given way.
	served, yielding, wrote time.Time
	wroteLast, answered     bool
	// writeOwedSince is the lane's owedSince for writes alone, as reads may be answered between them.
	writeOwedSince time.Time
}

func newZoneWorker(t *turn, store *facts.Store, cfg Config, budget *route53.Budget, changes *changeTracker, j *journal, lose func(string)) *zoneWorker {
	const usualRate = 5
	return &zoneWorker{
		turn: t, store: store, cfg: cfg, budget: budget, changes: changes, journal: j, lose: lose, byID: map[string]*zone{}, awaited: map[plan.Key][]facts.Dep{},
		auditPace: rate.NewLimiter(rate.Limit(auditRate*min(1, cfg.Rate/usualRate)), 4), scans: cfg.Goal != Identify && cfg.Focus == "",
	}
}

// takeZones turns to the zones that the store has now. Their edits are all planned anew.
func (w *zoneWorker) takeZones() {
	earlier := w.byID
	w.zones, w.byID = nil, map[string]*zone{}
	clear(w.awaited)
	for _, found := range w.store.Zones {
		z := earlier[found.ID]
		delete(earlier, found.ID)
		if z == nil {
			z = &zone{Zone: writer.New(w.store, found), lane: w.turn.newLane(lane{most: 1, zone: found.ID})}
			if w.scans {
				z.StartScan()
			}
		}
		for p := range z.Edits() {
			z.Drop(p.Name)
		}
		w.zones = append(w.zones, z)
		w.byID[found.ID] = z
	}
	w.turn.lanes = slices.DeleteFunc(w.turn.lanes, func(l *lane) bool { return earlier[l.zone] != nil && earlier[l.zone].lane == l })
}

// request makes one request about a zone, with so many changes.
func (w *zoneWorker) request(z *zone, changes int, request func(context.Context) error, finish func(error)) {
	requestRoute53(w.turn, w.budget, z.lane, changes, request, func(err error) {
		finish(err)
		if awsapi.Code(err) == "NoSuchHostedZone" {
			w.lose(z.Facts.ID)
		}
	})
}

func (w *zoneWorker) wantUrgently(need facts.Need) {
	w.byID[need.Key.Zone].Want(need.Key, need.Since, writer.Urgent)
}

func (w *zoneWorker) wantForHook(need facts.Need) {
	w.byID[need.Key.Zone].Want(need.Key, need.Since, writer.ForHook)
}

func (w *zoneWorker) stuck(key plan.Key) bool { return w.byID[key.Zone].Stuck(key.Name) }

func (w *zoneWorker) inReach() bool {
	return !slices.ContainsFunc(w.zones, func(z *zone) bool { return !z.answered || z.lane.failing() || z.Denied() })
}

func (w *zoneWorker) audit() {
	for _, z := range w.zones {
		z.StartScan()
	}
}

// resume gives up the scans of an earlier invocation.
func (w *zoneWorker) resume(scans bool) {
	w.scans = scans
	for _, z := range w.zones {
		z.StopScan()
	}
}

// readAhead has a group's names read that never were, those of some instances first.
func (w *zoneWorker) readAhead(planner *plan.Planner, g *facts.Group, instances []string, invoked time.Time) {
	group := g.View.Name
	for _, key := range planner.Concerned(group, instances) {
		for _, need := range w.store.Check([]facts.Dep{{Kind: facts.OnName, Key: key}}, time.Time{}).Needs {
			w.wantUrgently(need)
		}
	}
	if g.AsOf().Before(invoked) {
		// Another read would stand in the way of the first write.
		return
	}
	// The events of its other members are likely to follow, and can then share a batch.
	for _, key := range planner.Names(group) {
		w.byID[key.Zone].Want(key, time.Time{}, writer.Unread)
	}
	for _, z := range w.zones {
		if !z.Facts.Whole() && planner.NeedsWholeZones(group) {
			z.StartScan()
		}
	}
}

// step starts each zone's next request. The zone that has waited longest goes
// first, and what nobody is waiting for goes last.
func (w *zoneWorker) step() {
	slices.SortStableFunc(w.zones, func(a, b *zone) int { return a.served.Compare(b.served) })
	for _, start := range []func(*zone) bool{w.startUrgent, w.startCheck, w.startPage} {
		for _, z := range w.zones {
			if !z.lane.full() && start(z) {
				z.served = w.turn.now
			}
		}
	}
	for _, z := range w.zones {
		z.proven = nil
	}
}

// requestAt returns when a zone can make a request.
func (w *zoneWorker) requestAt(z *zone) time.Time {
	return pace.Latest(z.lane.retryAt, w.budget.RequestAt(w.turn.now))
}

// spareAt returns when it can do so without taking a token that a write may need.
func (w *zoneWorker) spareAt(z *zone) time.Time {
	if w.cfg.Goal != Follow {
		return w.requestAt(z)
	}
	return pace.Latest(w.requestAt(z), pace.Sooner(w.budget.SpareAt(w.turn.now), z.yielding.Add(longestYield)))
}

// giveWay starts the time for which a zone's next read yields.
func (w *zoneWorker) giveWay(z *zone) { z.yielding = pace.Sooner(z.yielding, w.turn.now) }

func (w *zoneWorker) startUrgent(z *zone) bool {
	// Reads and writes take turns, so that neither can starve the other.
	return z.wroteLast && w.startRange(z, writer.Urgent) || w.startRoomCheck(z) || w.startWrite(z) || w.startRange(z, writer.Urgent)
}

func (w *zoneWorker) startCheck(z *zone) bool {
	return w.startRange(z, writer.ForHook) || w.startRange(z, writer.Unread) || w.startRange(z, writer.Check)
}

func (w *zoneWorker) startRange(z *zone, urgency writer.Urgency) bool {
	read, ok := z.Next(urgency)
	if !ok {
		return false
	}
	at := w.requestAt(z)
	if urgency >= writer.Check {
		w.giveWay(z)
		at = w.spareAt(z)
	}
	if !w.turn.admit(z.lane, pace.Latest(at, read.At)) {
		return false
	}
	if urgency >= writer.Check {
		z.yielding = time.Time{}
	}
	w.read(z, read, func(page route53.Page, began time.Time) { z.PutRange(read, page, began, w.turn.now) })
	return true
}

// startPage goes on with the read of a whole zone.
func (w *zoneWorker) startPage(z *zone) bool {
	if !z.Scanning() {
		return false
	}
	w.giveWay(z)
	// An invocation is paid for by its length, so its audit is not drawn out.
	at, audit := w.spareAt(z), z.Facts.Whole() && w.cfg.Goal != Invoked
	if !z.answered {
		at = w.requestAt(z)
	}
	if audit {
		at = pace.Latest(at, pace.Available(w.auditPace, w.turn.now, 1))
		if w.turn.wake(at); at.After(w.turn.now) {
			return false
		}
		w.auditPace.ReserveN(w.turn.now, 1)
	} else if !w.turn.admit(z.lane, at) {
		return false
	}
	z.yielding = time.Time{}
	w.read(z, z.NextPage(), func(page route53.Page, began time.Time) { z.PutPage(page, began, w.turn.now) })
	return true
}

func (w *zoneWorker) read(z *zone, read writer.Range, put func(page route53.Page, began time.Time)) {
	z.wroteLast = false
	began := w.turn.now
	limit := min(read.Limit, z.lane.pageSize(route53.MaxPage, began))
	var page route53.Page
	w.request(z, 0, func(ctx context.Context) (err error) {
		page, err = w.cfg.DNS.Read(ctx, z.Facts.ID, read.From, limit)
		return err
	}, func(err error) {
		w.store.PutTrouble(z.Facts, z.lane.failing(), errors.Is(err, context.DeadlineExceeded))
		if err != nil {
			return
		}
		z.answered = true
		put(page, began)
		for _, p := range z.Review(w.turn.now) {
			w.journal.wrote(p)
			w.changes.expect(w.store.Name(p.Key).Change)
		}
	})
}

func (w *zoneWorker) startRoomCheck(z *zone) bool {
	if !z.WantsRoom(w.turn.now) || !w.turn.admit(z.lane, w.requestAt(z)) {
		return false
	}
	var used, limit int
	w.request(z, 0, func(ctx context.Context) (err error) {
		used, limit, err = w.cfg.DNS.Room(ctx, z.Facts.ID)
		return err
	}, func(err error) {
		w.turn.record(z.lane, nil)
		z.PutRoom(limit-used, err == nil, w.turn.now)
	})
	return true
}

// startWrite sends the next batch of a zone, if one can go.
func (w *zoneWorker) startWrite(z *zone) bool {
	now := w.turn.now
	if z.Len() == 0 {
		z.writeOwedSince = time.Time{}
	}
	choice := z.Choose(z.proven, now)
	if w.turn.wake(choice.Retry); choice.Hopeful {
		w.turn.await(choice.Retry)
	}
	at := w.requestAt(z)
	if now.Sub(z.wrote) >= quietTime {
		at = pace.Latest(z.lane.retryAt, w.budget.FirstWriteAt(now))
	}
	if len(choice.Edits) == 0 || !w.turn.admit(z.lane, at) {
		return false
	}
	batch, wanted := z.Fill(choice, w.budget.Changes(now), now)
	if !w.turn.admit(z.lane, w.budget.ChangesAt(now, wanted)) || len(batch.Edits) == 0 {
		return false
	}
	z.Sent(batch)
	z.wroteLast, z.wrote, z.writeOwedSince = true, now, pace.Sooner(z.writeOwedSince, now)
	var id string
	w.request(z, batch.Size.Changes, func(ctx context.Context) (err error) {
		id, err = w.cfg.DNS.Write(ctx, z.Facts.ID, batch.Changes)
		return err
	}, func(err error) {
		if err != nil {
			w.refused(z, batch, route53.Judge(err))
			return
		}
		z.writeOwedSince = time.Time{}
		change := facts.Sent(id, now)
		w.changes.expect(change)
		z.Accepted(batch, change, w.turn.now)
		for _, p := range batch.Edits {
			w.journal.wrote(p)
		}
	})
	return true
}

func (w *zoneWorker) refused(z *zone, batch writer.Batch, refusal route53.Refusal) {
	if v := refusal.Verdict; v == route53.Full || v == route53.Denied || v == route53.Invalid {
		// Route 53 has answered: the zone is not failing, and other names need not wait.
		w.turn.record(z.lane, nil)
	}
	if refusal.Verdict != route53.Unknown {
		z.writeOwedSince = time.Time{}
	}
	z.Failed(batch, refusal, w.turn.now)
}

// requestRoute53 makes one request, with so many changes, out of the budget.
func requestRoute53(t *turn, budget *route53.Budget, l *lane, changes int, request func(context.Context) error, finish func(error)) {
	budget.Spend(t.now, changes)
	t.call(l, request, func(err error) {
		switch {
		case err == nil:
			budget.Succeeded(t.now)
		case awsapi.Code(err) == "PriorRequestNotComplete":
			budget.Refund(t.now, changes)
		case awsapi.Throttled(err):
			// The budget's slower pace is the backoff.
			budget.Throttled(t.now, changes)
			l.retryAt = time.Time{}
		}
		finish(err)
	})
}
