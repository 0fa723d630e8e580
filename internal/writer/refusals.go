package writer

import (
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/pace"
	"dnsd/internal/route53"
)

const (
	// A name that was parked because it could not be deleted is tried again after this long.
	undeletableRetry = 5 * time.Minute
	// lostInARow is how many writes without an answer make a problem.
	lostInARow = 4
)

var (
	refusalBackoff = pace.Backoff{Shortest: time.Second, Longest: 30 * time.Second}
	lossBackoff    = pace.Backoff{Shortest: 200 * time.Millisecond, Longest: 4 * time.Second}
)

// refusals is a zone's record of the writes that Route 53 did not take.
type refusals struct {
	progress
	reviews   []review
	reviewing map[string]bool
	// refused holds the names from refused batches; see narrowing.go.
	refused      map[string]*refusedName
	parts        int
	partWentLast bool
	lastReason   string
	undeletable  map[string]undeletable
}

// progress is what an accepted write sets back.
type progress struct {
	// writable is unset while IAM may be denying the whole zone.
	writable bool
	// streak counts refusals, invalid those since the last that was IAM's, and lost
	// the writes that neither landed nor were refused.
	streak, invalid, lost int
	// The earliest times for any write, for one of refused names, and for a name that is refused alone.
	writeAt, narrowAt, aloneAt time.Time
}

// review is a failed batch whose names are being read again.
type review struct {
	Batch
	refusal route53.Refusal
	since   time.Time
}

type undeletable struct {
	reason  string
	retryAt time.Time
}

// room is what is known of a zone's limit on record sets.
type room struct {
	full    bool
	left    int
	checkAt time.Time
}

func newRefusals() refusals {
	return refusals{reviewing: map[string]bool{}, refused: map[string]*refusedName{}, undeletable: map[string]undeletable{}}
}

// Failed takes in that a batch was refused, or got no answer.
func (z *Zone) Failed(batch Batch, refusal route53.Refusal, now time.Time) {
	switch verdict := refusal.Verdict; {
	case verdict == route53.Throttled || verdict == route53.Busy:
	case verdict == route53.Full && slices.ContainsFunc(batch.Edits, func(p Pending) bool { return growth(&p) > 0 }):
		z.room.full, z.room.left = true, 0
	case verdict == route53.Denied, verdict == route53.Invalid && batch.part != 0 && !refusal.Stale && len(batch.Edits) > 1:
		z.narrow(batch, refusal, now)
	default:
		z.refusals.reviews = append(z.refusals.reviews, review{batch, refusal, now})
		for _, p := range batch.Edits {
			z.refusals.reviewing[p.Name] = true
			z.Want(p.Key, now, Urgent)
		}
	}
}

// Reviewing reports whether a name is being read again after a failed write.
func (z *Zone) Reviewing(name string) bool { return z.refusals.reviewing[name] }

// Review concludes on the failed batches whose names have all been read again.
// It returns the edits that turn out to have landed, with only their reply lost.
func (z *Zone) Review(now time.Time) (landed []Pending) {
	r := &z.refusals
	r.reviews = slices.DeleteFunc(r.reviews, func(failed review) bool {
		unread := func(p Pending) bool {
			return !z.store.Check([]facts.Dep{{Kind: facts.OnName, Key: p.Key}}, failed.since).Fresh
		}
		if slices.ContainsFunc(failed.Edits, unread) {
			return false
		}
		unanswered, overtaken := failed.refusal.Verdict == route53.Unknown, false
		for _, p := range failed.Edits {
			delete(r.reviewing, p.Name)
			n := z.store.Name(p.Key)
			changed := n.Barrier.After(failed.since)
			overtaken = overtaken || changed || !unanswered && p.Misquotes(n)
			if unanswered && changed && p.Shows(n) {
				landed = append(landed, p)
			}
			if unanswered {
				z.store.PutUnanswered(p.Key, now)
			}
		}
		switch {
		case overtaken:
		case unanswered:
			// The read succeeded, so it is the write that has to be backed off from.
			r.lost++
			r.writeAt = now.Add(lossBackoff.After(r.lost))
			r.lastReason = failed.refusal.Reason
		default:
			z.narrow(failed.Batch, failed.refusal, now)
		}
		return true
	})
	return landed
}

func (z *Zone) parkInstead(name, reason string, now time.Time) {
	z.refusals.undeletable[name] = undeletable{reason, now.Add(undeletableRetry)}
	delete(z.refusals.refused, name)
	z.store.PutUndeletable(z.key(name), true)
}

func (z *Zone) deleteAgain(name string) {
	delete(z.refusals.undeletable, name)
	z.store.PutUndeletable(z.key(name), false)
}

// RetryDeletions has the names deleted that have been parked instead for long enough.
func (z *Zone) RetryDeletions(now time.Time) {
	for name, u := range z.refusals.undeletable {
		if !now.Before(u.retryAt) {
			z.deleteAgain(name)
		}
	}
}

// Stuck reports whether a name's write is not going to succeed soon.
func (z *Zone) Stuck(name string) bool {
	p, refused := z.edits[name], z.refusals.refused[name]
	return p != nil && (refused != nil && (refused.times > 1 || z.refusals.stalled()) || !z.room.fits(p))
}

// Denied reports whether IAM has denied a write that is still due, and none has gone through since.
func (z *Zone) Denied() bool { return !z.refusals.writable && len(z.refusals.refused) > 0 }

func (r room) fits(p *Pending) bool { return !r.full || growth(p) <= r.left }

func growth(p *Pending) int { return model.Size{}.Plus(p.Changes).Growth }

// WantsRoom reports whether it is time to ask how much room a full zone has,
// which is cheaper than finding out by being refused.
func (z *Zone) WantsRoom(now time.Time) bool { return z.room.full && !now.Before(z.room.checkAt) }

// PutRoom takes in the answer. Without one, the next write finds out.
func (z *Zone) PutRoom(left int, answered bool, now time.Time) {
	needed := 0
	for _, p := range z.edits {
		needed += max(0, growth(p))
	}
	z.room = room{full: answered && left < needed, left: max(0, left), checkAt: now.Add(refusalBackoff.Longest)}
}

// Problems reports the zone's refused writes.
func (z *Zone) Problems() (problems []model.Problem) {
	add := func(kind model.ProblemKind, name, detail, remedy string) {
		problem := model.Problem{Kind: kind, Zone: z.Facts.ID, Name: name, Detail: detail, Remedy: remedy}
		if p := z.edits[name]; p != nil {
			problem.Group = p.Group()
		}
		problems = append(problems, problem)
	}
	const remedy = "Check dnsd's IAM policy, and the zone's record protections and guardrails"
	remedyFor := func(reason string) string {
		if strings.Contains(strings.ToLower(reason), "health check") {
			return "Correct dnsd:health-check; the check must be in the zone's account"
		}
		return remedy
	}
	r := &z.refusals
	wholeZone := r.stalled() && len(r.refused) > 0
	if wholeZone {
		add(model.ProblemRefused, "", "Route 53 refuses write after write: "+r.lastReason, remedy)
	}
	if z.Unanswered() {
		add(model.ProblemAWS, "", r.lastReason, "Check the network, the credentials and AWS's health")
	}
	for name, refused := range r.refused {
		if refused.times > 1 && !wholeZone {
			add(model.ProblemRefused, name, "Route 53 refuses the write: "+refused.reason, remedyFor(refused.reason))
		}
	}
	for name, u := range r.undeletable {
		add(model.ProblemRefused, name, "Route 53 refuses to delete the record, so it is parked: "+u.reason, remedy)
	}
	if z.room.full && slices.ContainsFunc(slices.Collect(maps.Values(z.edits)), func(p *Pending) bool { return !z.room.fits(p) }) {
		add(model.ProblemLimit, "", "the zone is full, so new names wait", "Delete records or have the zone's limit raised; each name needs two record sets")
	}
	return problems
}

// Unanswered reports whether edits wait while write after write gets no answer.
func (z *Zone) Unanswered() bool { return z.refusals.lost >= lostInARow && len(z.edits) > 0 }
