package reconcile

import (
	"context"
	"maps"
	"slices"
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

type undeletable struct {
	reason  string
	retryAt time.Time
}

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
