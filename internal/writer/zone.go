// Package writer holds one zone's work with Route 53: the edits that are due,
// the batches that they go in, what was refused, and what is to be read. It has
// no clock and does no I/O.
package writer

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/route53"
)

const (
	// worthwhileBatch is how many changes a backlog waits for before it spends a
	// request. At the change budget's rate, that is half of the default request rate.
	worthwhileBatch = 40
	// A few edits that arrive by themselves wait only for this many.
	hurriedBatch = 8
)

// Trigger is what brought an edit to light, and when.
type Trigger struct {
	Kind model.Trigger
	At   time.Time
	Sent time.Time // of an event
}

// Pending is the latest edit of a name that is not as it should be.
type Pending struct {
	*plan.Edit
	Trigger Trigger
	// Planned is when the name first had an edit.
	Planned time.Time
	// Unproven is since when the edit has lacked evidence, or zero.
	Unproven time.Time
}

// Batch is the edits of one request.
type Batch struct {
	Edits   []Pending
	Changes []model.Change
	Size    model.Size
	part    int
}

// Zone is the work on one zone.
type Zone struct {
	Reads
	store *facts.Store
	edits map[string]*Pending
	// arrivals counts the edits that are new since the last write.
	arrivals int
	refusals refusals
	room     room
}

// New returns a Zone that has no work yet.
func New(store *facts.Store, zone *facts.Zone) *Zone {
	return &Zone{Reads: newReads(store, zone), store: store, edits: map[string]*Pending{}, refusals: newRefusals()}
}

// Len returns how many names have an edit.
func (z *Zone) Len() int { return len(z.edits) }

// Edits returns the edits, in no order.
func (z *Zone) Edits() iter.Seq[*Pending] { return maps.Values(z.edits) }

// Has reports whether a name has an edit.
func (z *Zone) Has(name string) bool { return z.edits[name] != nil }

// Set replaces a name's edit. If it had none, the trigger counts.
func (z *Zone) Set(edit *plan.Edit, trigger Trigger, now time.Time) {
	if !z.Has(edit.Name) {
		z.edits[edit.Name] = &Pending{Trigger: trigger, Planned: now}
		z.arrivals++
	}
	z.edits[edit.Name].Edit = edit
}

// Drop says that a name needs no edit.
func (z *Zone) Drop(name string) {
	delete(z.edits, name)
	delete(z.refusals.refused, name)
}

// Enough returns how many changes the budget should allow before a batch is worth a request.
func (z *Zone) Enough() int {
	if z.arrivals > 0 && z.arrivals <= hurriedBatch {
		return hurriedBatch
	}
	return worthwhileBatch
}

// Fill puts as many of the edits into a batch as one request and the budget
// allow. It also returns how many changes the budget should allow before it goes.
func (z *Zone) Fill(choice Choice, maxChanges int, now time.Time) (batch Batch, wanted int) {
	request := route53.Batch{MaxChanges: maxChanges, MaxGrowth: math.MaxInt}
	if z.room.full {
		request.MaxGrowth = z.room.left
	}
	first := 0
	for _, p := range takeTurns(choice.Edits) {
		first = cmp.Or(first, len(p.Changes))
		wanted += len(p.Changes)
		if request.Size.Changes+len(p.Changes) > maxChanges {
			continue
		}
		sent := *p
		sent.Edit = p.At(now)
		if request.Add(sent.Changes) {
			batch.Edits = append(batch.Edits, sent)
		}
	}
	batch.Changes, batch.Size, batch.part = request.Changes, request.Size, choice.part
	// A name with many shares would never get its turn beside smaller edits.
	return batch, max(first, min(wanted, z.Enough()))
}

// Sent notes that a batch is on its way.
func (z *Zone) Sent(batch Batch) {
	z.arrivals = 0
	z.refusals.partWentLast = batch.part != 0
}

// Accepted takes in that Route 53 has applied a batch.
func (z *Zone) Accepted(batch Batch, change *facts.Change, now time.Time) {
	z.room.left -= batch.Size.Growth
	z.refusals.progress = progress{writable: true}
	for _, p := range batch.Edits {
		z.store.PutWrite(p.Key, p.Changes, p.Withdrawn, change, now)
		z.Drop(p.Name)
		if !p.Parked {
			z.deleteAgain(p.Name)
		}
	}
}

// urgency puts first what other edits wait for, then what many clients share,
// then removals.
func urgency(p *Pending) int {
	switch {
	case p.IsSlotRecord():
		return 0
	case p.Shared && p.Removes:
		return 1
	case p.Removes:
		return 2
	case p.Shared:
		return 3
	}
	return 4
}

// takeTurns orders edits so that groups alternate: one group's thousand
// launches do not stand in front of another's one.
func takeTurns(edits []*Pending) []*Pending {
	slices.SortFunc(edits, func(a, b *Pending) int {
		if order := cmp.Or(cmp.Compare(urgency(a), urgency(b)), a.Planned.Compare(b.Planned)); order != 0 {
			return order
		}
		// Neighbours in a batch are cheap to read back together.
		return strings.Compare(a.Name, b.Name)
	})
	type place struct{ index, round, ofGroup int }
	places, counts := make([]place, len(edits)), map[string]int{}
	for i, p := range edits {
		places[i] = place{index: i, round: counts[p.Group()]}
		counts[p.Group()]++
	}
	for i, p := range edits {
		places[i].ofGroup = counts[p.Group()]
	}
	// Within a round, the group with the least to wait for goes first.
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(a.round-b.round, a.ofGroup-b.ofGroup, a.index-b.index) })
	ordered := make([]*Pending, len(edits))
	for i, at := range places {
		ordered[i] = edits[at.index]
	}
	return ordered
}
