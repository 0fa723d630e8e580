package writer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/pace"
	"dnsd/internal/route53"
)

// Route 53 refuses a batch whole, and need not say for which name. So the names
// of a refused batch are split into parts, and each part goes in a batch of its
// own and is split again if that is refused, until the names at fault stand alone.

const (
	// Narrowing pauses after so many refusals in a row: few while IAM may be
	// denying the whole zone, more once some write has gone through.
	refusalsWhileDenied = 4
	refusalsInARow      = 20
	// alonePause spaces the retries of names that have been refused alone.
	alonePause = time.Second
)

type refusedName struct {
	part int
	// after is what the name was refused with no other to blame, so many times.
	after   []model.RecordSet
	times   int
	reason  string
	retryAt time.Time
}

// Choice is the edits that go together next.
type Choice struct {
	Edits []*Pending
	// Retry is when an edit that was passed over can go, or zero. Hopeful is set
	// unless all of those have failed so often that nobody should wait for them.
	Retry   time.Time
	Hopeful bool
	part    int
}

func (r *refusals) patience() int {
	if r.writable {
		return refusalsInARow
	}
	return refusalsWhileDenied
}

func (r *refusals) stalled() bool { return r.streak >= r.patience() }

// narrow takes a refused batch a step closer to the names at fault.
func (z *Zone) narrow(batch Batch, refusal route53.Refusal, now time.Time) {
	r := &z.refusals
	edits := slices.DeleteFunc(slices.Clone(batch.Edits), func(p Pending) bool { return !z.Has(p.Name) })
	r.lastReason = refusal.Reason
	denied := refusal.Verdict == route53.Denied
	if batch.part == 0 {
		if r.writable && denied {
			// The search for a name at fault says nothing about the whole zone.
			r.streak = 0
		}
		r.writable = !denied
		// Refusals of names that are no longer waiting say nothing about these.
		r.streak = min(r.streak, len(r.refused))
	}
	atFault := func(p Pending) bool {
		return len(batch.Edits) == 1 || refusal.Names[p.Name] || refusal.Names[p.MarkerName()]
	}
	retried := len(edits) == 1 && r.refused[edits[0].Name] != nil && r.refused[edits[0].Name].times > 0
	if slices.ContainsFunc(edits, atFault) {
		for _, p := range edits {
			if atFault(p) {
				z.setApart(p, refusal, now)
			}
		}
	} else if len(edits) > 0 {
		for _, part := range split(edits, r.writable) {
			r.parts++
			for _, p := range part {
				r.refused[p.Name] = &refusedName{part: r.parts}
			}
		}
	}
	if retried {
		r.aloneAt = now.Add(alonePause)
		return
	}
	r.streak++
	r.invalid++
	if denied {
		r.invalid = 0
	}
	if r.stalled() {
		r.narrowAt = now.Add(refusalBackoff.After(r.streak - r.patience() + 2))
	}
	if r.invalid < refusalsInARow {
		return
	}
	// So many deletions are refused that finding each would leave addresses dangling.
	for name := range r.refused {
		if p := z.edits[name]; p != nil && p.DeletesAddresses() && p.Parkable {
			z.parkInstead(name, refusal.Reason, now)
		}
	}
}

// split parts a refused batch along the lines that refusals tend to follow. If
// the whole zone may be denied, it only sets two names apart to find that out.
func split(edits []Pending, writable bool) [][]Pending {
	side := func(p Pending) string {
		if p.DeletesAddresses() {
			return "-"
		}
		return "+" + p.Group()
	}
	slices.SortFunc(edits, func(a, b Pending) int {
		return cmp.Or(strings.Compare(side(a), side(b)), strings.Compare(a.Name, b.Name))
	})
	n := len(edits)
	if !writable && n > 2 {
		return [][]Pending{edits[:1], edits[n-1:], edits[1 : n-1]}
	}
	for distance := range n / 2 {
		for _, cut := range []int{n/2 - distance, n/2 + distance + 1} {
			if cut < n && side(edits[cut-1]) != side(edits[cut]) {
				return [][]Pending{edits[:cut], edits[cut:]}
			}
		}
	}
	return [][]Pending{edits[:n/2], edits[n/2:]}
}

// setApart has a name retried alone.
func (z *Zone) setApart(p Pending, refusal route53.Refusal, now time.Time) {
	r := &z.refusals
	times := cmp.Or(r.refused[p.Name], &refusedName{}).times + 1
	r.parts++
	r.refused[p.Name] = &refusedName{part: r.parts, after: p.After, times: times, reason: refusal.Reason, retryAt: now.Add(refusalBackoff.After(times))}
	if times > 1 && refusal.Verdict == route53.Invalid && !refusal.Stale && p.DeletesAddresses() && p.Parkable {
		z.parkInstead(p.Name, refusal.Reason, now)
	}
}

// Choose picks, of the edits that have their evidence, those that go together next.
func (z *Zone) Choose(edits []*Pending, now time.Time) (choice Choice) {
	r := &z.refusals
	parts := map[int][]*Pending{}
	for _, p := range edits {
		refused := cmp.Or(r.refused[p.Name], &refusedName{})
		switch at, hopeful := r.retryAt(refused, p); {
		case !z.room.fits(p):
		case at.After(now):
			choice.Retry = pace.Sooner(choice.Retry, at)
			choice.Hopeful = choice.Hopeful || hopeful
		default:
			parts[refused.part] = append(parts[refused.part], p)
		}
	}
	// Names that were never refused take turns with the others.
	if len(parts) > 1 && !r.partWentLast || len(parts[0]) == 0 {
		delete(parts, 0)
	}
	if len(parts) > 0 && len(parts[0]) == 0 {
		// The largest part holds the most names that are not at fault. The smallest
		// best shows whether anything can be written at all.
		choice.part = slices.MaxFunc(slices.Collect(maps.Keys(parts)), func(a, b int) int {
			bySize := cmp.Compare(len(parts[a]), len(parts[b]))
			if !r.writable {
				bySize = -bySize
			}
			tried := func(part int) int { return r.refused[parts[part][0].Name].times }
			return cmp.Or(cmp.Compare(tried(b), tried(a)), bySize, cmp.Compare(b, a))
		})
	}
	choice.Edits = parts[choice.part]
	return choice
}

// retryAt returns when an edit may be sent, and whether that is worth waiting for.
func (r *refusals) retryAt(refused *refusedName, p *Pending) (at time.Time, hopeful bool) {
	hopeful = r.lost < lostInARow
	switch {
	case refused.part == 0:
		return r.writeAt, hopeful
	case refused.times == 0 || !model.EqualSets(refused.after, p.After):
		return pace.Latest(r.writeAt, r.narrowAt), hopeful && !r.stalled()
	case refused.times == 1:
		// One refusal may be chance.
		return pace.Latest(r.writeAt, r.narrowAt, refused.retryAt), hopeful && !r.stalled()
	}
	return pace.Latest(r.writeAt, r.narrowAt, refused.retryAt, r.aloneAt), false
}
