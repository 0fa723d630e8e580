package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/route53"
)

const (
	// Narrowing pauses after so many refusals in a row: few while IAM may be
	// denying the whole zone, more once some write has gone through.
	refusalsWhileDenied = 4
	refusalsInARow      = 20
	// A refused name or zone is tried again at doubling pauses between these.
	shortestRetry = time.Second
	longestRetry  = 30 * time.Second
	// retryPace spaces the retries of names that have been refused alone.
	retryPace = time.Second
	// A name that was parked because it could not be deleted is tried again after this long.
	undeletableRetry = 5 * time.Minute
)

// refusals is a zone's record of the writes that Route 53 would not take.
type refusals struct {
	inquests     []inquest
	underInquest map[string]bool
	// suspects are the names from refused batches. Each is written only with
	// its cohort, which is split at each refusal until the guilty stand alone.
	suspects         map[string]*suspect
	cohorts          int
	suspectsWentLast bool
	streak           int
	// writable is set once a write has gone through since IAM last refused a new batch.
	writable           bool
	lastRefusal        route53.Refusal
	narrowAt, singleAt time.Time
	undeletable        map[string]undeletable
	// writeFailures counts the writes in a row that neither landed nor were refused.
	writeFailures int
	writeAt       time.Time

	full   bool
	room   int
	roomAt time.Time
}

func newRefusals() refusals {
	return refusals{underInquest: map[string]bool{}, suspects: map[string]*suspect{}, undeletable: map[string]undeletable{}}
}

// inquest is a failed batch whose names are being read again.
type inquest struct {
	edits   []pendingEdit
	cohort  int
	size    model.Size
	refusal route53.Refusal
	since   tick
}

type suspect struct {
	cohort int
	// refused is the edit that was refused with no other to blame, so many times.
	refused *plan.Edit
	times   int
	reason  string
	retryAt time.Time
}

type undeletable struct {
	reason  string
	retryAt time.Time
}

func retryPause(times int) time.Duration { return min(shortestRetry<<min(times, 8), longestRetry) }

func (e *Engine) refused(z *zone, q inquest) {
	verdict := q.refusal.Verdict
	if verdict == route53.Throttled || verdict == route53.Busy {
		return
	}
	if verdict != route53.Unknown {
		// Route 53 has answered: the zone is not failing, and other names need not wait.
		z.record(nil, e.now)
	}
	switch {
	case verdict == route53.Full && slices.ContainsFunc(q.edits, func(p pendingEdit) bool { return growth(&p) > 0 }):
		z.full, z.room = true, 0
	case verdict == route53.Denied, verdict == route53.Invalid && q.cohort != 0 && !q.refusal.Stale && len(q.edits) > 1:
		e.blame(z, q)
	default:
		q.since = e.tick
		z.inquests = append(z.inquests, q)
		for i := range q.edits {
			z.underInquest[q.edits[i].Name] = true
			z.rereads.add(q.edits[i].Key)
		}
	}
}

// closeInquests concludes the inquests whose names have all been read again.
func (e *Engine) closeInquests(z *zone) {
	z.inquests = slices.DeleteFunc(z.inquests, func(q inquest) bool {
		if slices.ContainsFunc(q.edits, func(p pendingEdit) bool { return z.rereads.has(p.Key) }) {
			return false
		}
		overtaken := false
		for i := range q.edits {
			p := &q.edits[i]
			delete(z.underInquest, p.Name)
			changed := z.history(p.Name).changed > q.since
			overtaken = overtaken || changed
			if q.refusal.Verdict == route53.Unknown && changed && e.planner.Shows(p.Edit) {
				// Only the reply was lost.
				e.record(p)
				e.expectSync(z.history(p.Name).change)
			}
		}
		if !overtaken && q.refusal.Verdict != route53.Unknown {
			e.blame(z, q)
		} else if !overtaken {
			// The read succeeded, but it is the write that has to be backed off from.
			z.writeFailures++
			z.writeAt = e.now.Add(min(shortestBackoff<<min(z.writeFailures, 8), longestBackoff))
			z.lastRefusal = q.refusal
		}
		return true
	})
}

// blame narrows a refused batch down to the names at fault.
func (e *Engine) blame(z *zone, q inquest) {
	edits := slices.DeleteFunc(q.edits, func(p pendingEdit) bool { return z.edits[p.Name] == nil })
	z.lastRefusal = q.refusal
	denied := q.refusal.Verdict == route53.Denied
	if q.cohort == 0 {
		z.writable = !denied
	}
	named := func(p pendingEdit) bool { return q.refusal.Names[p.Name] || q.refusal.Names[p.MarkerName()] }
	retried := len(edits) == 1 && z.suspects[edits[0].Name] != nil && z.suspects[edits[0].Name].times > 0
	switch {
	case len(q.edits) == 1 || slices.ContainsFunc(edits, named):
		for _, p := range edits {
			if len(q.edits) == 1 || named(p) {
				e.convict(z, p, q.refusal)
			}
		}
	case len(edits) > 0:
		for _, part := range split(edits, z.writable) {
			z.cohorts++
			for _, p := range part {
				z.suspects[p.Name] = &suspect{cohort: z.cohorts}
			}
		}
	}
	if retried {
		z.singleAt = e.now.Add(retryPace)
		return
	}
	if z.streak++; z.stalled() {
		z.narrowAt = e.now.Add(retryPause(z.streak - z.patience() + 1))
	}
	if z.stalled() && !denied {
		// So many deletions are refused that finding each would leave addresses dangling.
		for key := range z.suspects {
			if p := z.edits[key]; p != nil && p.DeletesAddresses() {
				e.parkInstead(z, key, q.refusal.Reason)
			}
		}
	}
}

func (r *refusals) patience() int {
	if r.writable {
		return refusalsInARow
	}
	return refusalsWhileDenied
}

func (r *refusals) stalled() bool { return r.streak >= r.patience() }

// split parts a refused batch along the lines that refusals tend to follow. If
// the whole zone may be denied, it only sets two names apart to find that out.
func split(edits []pendingEdit, writable bool) [][]pendingEdit {
	side := func(p pendingEdit) string {
		if p.DeletesAddresses() {
			return "-"
		}
		return "+" + p.group()
	}
	slices.SortFunc(edits, func(a, b pendingEdit) int {
		return cmp.Or(strings.Compare(side(a), side(b)), strings.Compare(a.Name, b.Name))
	})
	n := len(edits)
	if !writable && n > 2 {
		return [][]pendingEdit{edits[:1], edits[n-1:], edits[1 : n-1]}
	}
	cut := n / 2
	for distance := range n / 2 {
		if i := n/2 - distance; side(edits[i-1]) != side(edits[i]) {
			return [][]pendingEdit{edits[:i], edits[i:]}
		} else if j := n/2 + distance + 1; j < n && side(edits[j-1]) != side(edits[j]) {
			return [][]pendingEdit{edits[:j], edits[j:]}
		}
	}
	return [][]pendingEdit{edits[:cut], edits[cut:]}
}

// convict sets a name apart, to be retried alone.
func (e *Engine) convict(z *zone, p pendingEdit, refusal route53.Refusal) {
	s := cmp.Or(z.suspects[p.Name], &suspect{})
	z.cohorts++
	s.cohort, s.refused, s.reason, s.retryAt = z.cohorts, p.Edit, refusal.Reason, e.now.Add(retryPause(s.times))
	s.times++
	z.suspects[p.Name] = s
	if s.times > 1 && refusal.Verdict == route53.Invalid && !refusal.Stale && p.DeletesAddresses() {
		e.parkInstead(z, p.Name, refusal.Reason)
	}
}

func (e *Engine) parkInstead(z *zone, key, reason string) {
	if !e.opts.Purge {
		z.undeletable[key] = undeletable{reason, e.now.Add(undeletableRetry)}
		delete(z.suspects, key)
		e.planner.SetUndeletable(z.key(key), true)
	}
}

func (e *Engine) retryUndeletable(z *zone) {
	for key, u := range z.undeletable {
		if e.due(u.retryAt) {
			delete(z.undeletable, key)
			e.planner.SetUndeletable(z.key(key), false)
		}
	}
}

// acquit clears a name whose write has gone through.
func (e *Engine) acquit(z *zone, p *pendingEdit) {
	z.streak, z.writeFailures, z.writable, z.narrowAt, z.singleAt = 0, 0, true, time.Time{}, time.Time{}
	delete(z.suspects, p.Name)
	if _, was := z.undeletable[p.Name]; was && !p.Parked && !p.Removes {
		delete(z.undeletable, p.Name)
		e.planner.SetUndeletable(p.Key, false)
	}
}

// nextCohort chooses, of the edits that can be sent, those that go together next.
func (e *Engine) nextCohort(z *zone, edits []*pendingEdit) ([]*pendingEdit, int) {
	if z.writeFailures >= triesOnce && e.mode != modeRun && !e.patient() || len(edits) == 0 || !e.await(z.writeAt) {
		return nil, 0
	}
	cohorts := map[int][]*pendingEdit{}
	for _, p := range edits {
		switch s := z.suspects[p.Name]; {
		case z.full && growth(p) > z.room:
		case s == nil:
			cohorts[0] = append(cohorts[0], p)
		case e.mayRetry(z, s, p):
			cohorts[s.cohort] = append(cohorts[s.cohort], p)
		}
	}
	if len(cohorts) == 0 || len(cohorts[0]) > 0 && (len(cohorts) == 1 || z.suspectsWentLast) {
		return cohorts[0], 0
	}
	delete(cohorts, 0)
	// The largest cohort holds the most innocents; the smallest best shows
	// whether anything can be written at all.
	best := slices.MaxFunc(slices.Collect(maps.Keys(cohorts)), func(a, b int) int {
		order := cmp.Compare(len(cohorts[a]), len(cohorts[b]))
		if !z.writable {
			order = -order
		}
		tried := func(cohort int) int { return z.suspects[cohorts[cohort][0].Name].times }
		return cmp.Or(cmp.Compare(tried(b), tried(a)), order, cmp.Compare(b, a))
	})
	return cohorts[best], best
}

func (e *Engine) mayRetry(z *zone, s *suspect, p *pendingEdit) bool {
	switch {
	case !e.due(z.narrowAt):
		return false
	case s.times == 0 || !model.EqualSets(s.refused.After, p.After):
		return true
	case s.times == 1:
		// One refusal may be chance, so even a command that runs once tries again.
		return e.await(s.retryAt)
	}
	return e.due(s.retryAt) && e.due(z.singleAt)
}

// stuck reports whether a name's write is not going to succeed soon.
func (e *Engine) stuck(key plan.Key) bool {
	z := e.zoneByID[key.Zone]
	if z == nil || z.edits[key.Name] == nil {
		return false
	}
	s := z.suspects[key.Name]
	return s != nil && (s.times > 1 || z.stalled()) || z.full && growth(z.edits[key.Name]) > z.room
}

// startRoomCheck asks how much room a full zone has, which is cheaper than
// finding out by being refused.
func (e *Engine) startRoomCheck(z *zone) bool {
	if !z.full || !e.due(z.roomAt) || !e.canCall(z) {
		return false
	}
	z.roomAt = e.now.Add(longestRetry)
	var used, limit int
	e.request(&z.lane, 0, func(ctx context.Context) (err error) {
		used, limit, err = e.dns.Room(ctx, z.ID)
		return err
	}, func(err error) {
		needed := 0
		for _, p := range z.edits {
			needed += max(0, growth(p))
		}
		// Without an answer, the next write finds out.
		z.record(nil, e.now)
		z.room, z.full = max(0, limit-used), err == nil && limit-used < needed
	})
	return true
}

// problems reports the zone's refused writes.
func (z *zone) problems() []model.Problem {
	var problems []model.Problem
	add := func(kind model.ProblemKind, name, detail, remedy string) {
		problem := model.Problem{Kind: kind, Zone: z.ID, Name: name, Detail: detail, Remedy: remedy}
		if p := z.edits[name]; p != nil {
			problem.Group = p.group()
		}
		problems = append(problems, problem)
	}
	const remedy = "Check dnsd's IAM policy, and the zone's record protections and guardrails"
	wholeZone := z.stalled() && len(z.suspects) > 0
	if wholeZone {
		add(model.ProblemRefused, "", "Route 53 refuses write after write: "+z.lastRefusal.Reason, remedy)
	}
	if z.writeFailures >= triesOnce && len(z.edits) > 0 {
		add(model.ProblemAWS, "", z.lastRefusal.Reason, "Check the network, the credentials and AWS's health")
	}
	for key, s := range z.suspects {
		if s.times > 1 && !wholeZone {
			add(model.ProblemRefused, key, "Route 53 refuses the write: "+s.reason, remedy)
		}
	}
	for key, u := range z.undeletable {
		add(model.ProblemRefused, key, "Route 53 refuses to delete the record, so it is parked: "+u.reason, remedy)
	}
	if z.full && slices.ContainsFunc(slices.Collect(maps.Values(z.edits)), func(p *pendingEdit) bool { return growth(p) > z.room }) {
		add(model.ProblemLimit, "", "the zone is full, so new names wait", "Delete records or have the zone's limit raised; each name needs two record sets")
	}
	return problems
}
