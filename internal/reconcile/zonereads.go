package reconcile

import (
	"context"
	"maps"
	"time"

	"dnsd/internal/hooks"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/route53"
)

// Checks are gathered for this long between rounds, so that they share pages.
const (
	checkPause       = time.Second
	urgentCheckPause = 250 * time.Millisecond
)

// scan is a read of a whole zone, page by page: the first, or an audit.
type scan struct {
	next     string
	dueSince time.Time
	// unseen holds the known records that nothing has shown since the scan began.
	unseen map[string]struct{}
}

// readQueue holds record names to read, each with its place in the listing.
type readQueue map[string]string

// add queues a name with its marker.
func (q readQueue) add(key plan.Key) {
	for _, record := range []string{key.Name, key.MarkerName()} {
		q[record] = route53.Position(record)
	}
}

func (q readQueue) has(key plan.Key) bool {
	return len(q) > 0 && (q[key.Name] != "" || q[key.MarkerName()] != "")
}

func (e *Engine) startAuditPage(z *zone) bool {
	if z.loaded && z.scan == nil && z.auditDue {
		z.auditDue, z.scan = false, &scan{dueSince: e.now, unseen: e.planner.Records(z.ID)}
	}
	return z.loaded && z.scan != nil && e.due(route53.Available(e.pagePace, e.now, 1)) && e.hasSpare(z.scan.dueSince) &&
		e.due(z.retryAt) && e.due(e.budget.RequestAt(e.now)) && e.pagePace.AllowN(e.now, 1) && e.startScanPage(z)
}

func (e *Engine) readPage(z *zone, from string, limit int, apply func(page route53.Page, began time.Time)) bool {
	z.wroteLast = false
	began := e.now
	var page route53.Page
	e.request(&z.lane, 0, func(ctx context.Context) (err error) {
		page, err = e.dns.Read(ctx, z.ID, from, limit)
		return err
	}, func(err error) {
		if err == nil {
			apply(page, began)
		}
	})
	return true
}

func (e *Engine) startScanPage(z *zone) bool {
	return e.readPage(z, z.scan.next, route53.MaxPage, func(page route53.Page, began time.Time) {
		for _, found := range page.Names {
			e.observe(z, found.Name, found.Sets, began)
		}
		if z.scan.next, z.scan.dueSince = page.Next, e.now; page.Next == "" {
			e.finishScan(z)
		}
	})
}

func (e *Engine) finishScan(z *zone) {
	// What an audit missed is read again with its other half, as pages are no snapshot.
	for record := range z.scan.unseen {
		key, _ := plan.KeyOf(z.ID, record)
		z.rereads.add(key)
	}
	z.scan = nil
	if !z.loaded {
		z.loaded, z.loadedAt = true, e.now
		assumed := hooks.Assumed(e.now)
		z.floor = name{changed: e.tick, change: assumed}
		for _, n := range z.names {
			n.changed, n.change = e.tick, assumed
		}
		e.planner.Loaded(z.ID)
	}
	maps.DeleteFunc(z.names, func(key string, n *name) bool {
		gone := !e.planner.Knows(z.key(key)) && e.now.Sub(n.markerAsOf) > hooks.Patience
		if gone {
			z.floor.changed = max(z.floor.changed, n.changed)
		}
		return gone
	})
}

// observe takes in what a read found at a record name.
func (e *Engine) observe(z *zone, record string, sets []model.RecordSet, began time.Time) {
	key, isMarker := plan.KeyOf(z.ID, record)
	if z.scan != nil {
		delete(z.scan.unseen, record)
	}
	var before plan.Serving
	var shared bool
	if z.loaded {
		before, shared = e.planner.Serving(key)
	}
	changed := e.planner.Observe(z.ID, record, sets)
	// Other people's records are not tracked, unless somebody waits for this read.
	if len(sets) > 0 && !e.planner.Knows(key) && !z.checks.has(key) && !z.rereads.has(key) {
		return
	}
	n := z.track(key.Name)
	if isMarker {
		n.markerAsOf = began
	}
	if !isMarker || key.IsTable() {
		n.recordsAsOf, n.recordsRead = began, e.tick
	}
	if !changed {
		return
	}
	if n.changed = e.tick; isMarker {
		n.markerChanged = e.tick
	}
	if z.loaded {
		n.change = hooks.Assumed(e.now)
		n.seenChange = n.change
	}
	if shared {
		e.ledger.Saw(key, before, e.now)
	}
}

// startRange reads from the first queued record on, and so as many others as
// lie near it.
func (e *Engine) startRange(z *zone, queue readQueue) bool {
	from, first := "", ""
	for record, position := range queue {
		if first == "" || position < first {
			from, first = record, position
		}
	}
	// A small page is answered sooner, and is enough for one name.
	limit := route53.MaxPage
	if len(queue) <= 2 {
		limit = 20
	}
	// What is queued while the request is under way needs a later one.
	asked := maps.Clone(queue)
	return e.readPage(z, from, limit, func(page route53.Page, began time.Time) {
		found := make(map[string][]model.RecordSet, len(page.Names))
		for _, named := range page.Names {
			found[named.Name] = named.Sets
		}
		spans := page.Spans()
		// Records come before their markers, as in the listing.
		for _, markers := range []bool{false, true} {
			for record, position := range asked {
				if _, isMarker := plan.KeyOf(z.ID, record); isMarker == markers && (found[record] != nil || spans(record, position)) {
					e.observe(z, record, found[record], began)
					delete(queue, record)
				}
			}
		}
		e.closeInquests(z)
	})
}

// readSince reports whether a request that began at the given time or later has
// covered a name, and otherwise queues a check.
func (e *Engine) readSince(key plan.Key, since time.Time) bool {
	z := e.zoneByID[key.Zone]
	if z.covered(key.Name, since) {
		return true
	}
	if since.After(z.nextChecks[key.Name]) {
		z.nextChecks[key.Name] = since
	}
	return false
}

func (z *zone) covered(key string, since time.Time) bool {
	n := z.history(key)
	return !n.recordsAsOf.Before(since) && !n.markerAsOf.Before(since)
}

// startCheck reads the names that seem to need no change although something
// has happened, since another replica may have written them.
func (e *Engine) startCheck(z *zone) bool {
	if len(z.checks) == 0 {
		if len(z.nextChecks) == 0 {
			z.checksUrgent = false
			return false
		}
		pause := checkPause
		if z.checksUrgent {
			pause = urgentCheckPause
		}
		if !z.loaded || !e.await(z.checkAt.Add(pause)) {
			return false
		}
		for key, since := range z.nextChecks {
			if !z.covered(key, since) {
				z.checks.add(z.key(key))
			}
		}
		z.nextChecks, z.checkAt = map[string]time.Time{}, e.now
	}
	if len(z.checks) == 0 {
		return false
	}
	e.working = true
	if !z.checksUrgent && !e.hasSpare(z.checkAt) || !e.canCall(z) {
		return false
	}
	z.checkAt = e.now
	return e.startRange(z, z.checks)
}
