package reconcile

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/route53"
)

type suspect struct {
	cohort int
	// refused is the edit that was refused with no other to blame, so many times.
	refused *plan.Edit
	times   int
	reason  string
	retryAt time.Time
}

func retryPause(times int) time.Duration { return min(shortestRetry<<min(times, 8), longestRetry) }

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
