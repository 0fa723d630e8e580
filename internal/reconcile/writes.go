package reconcile

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"dnsd/internal/hooks"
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

// pendingEdit is the latest edit of a name that is not as it should be.
type pendingEdit struct {
	*plan.Edit
	basis   plan.Basis
	trigger trigger
	since   tick
	// turn is its place among the edits of its group, while a batch is formed.
	turn int
}

func (p *pendingEdit) group() string {
	if len(p.basis.Groups) == 0 {
		return ""
	}
	return p.basis.Groups[0]
}

// urgency puts first what other edits wait for, then what many clients share,
// then removals.
func (p *pendingEdit) urgency() int {
	switch {
	case p.IsTable():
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

// writable returns the edits that can be sent now, and asks for what the others lack.
func (e *Engine) writable(z *zone) []*pendingEdit {
	var edits []*pendingEdit
	for key, p := range z.edits {
		n := z.history(key)
		since := n.changed
		if p.IsTable() && len(p.basis.Names) > 0 {
			// No swap guards the numbers that a new slot record takes over.
			since = max(since, p.since)
		}
		switch {
		case p.Tentative || z.rereads.has(p.Key) || z.underInquest[key]:
		case p.EmptyHanded && n.recordsRead < n.markerChanged:
			z.rereads.add(p.Key)
		// Without the Spot marks a member could be put back into a name for ever,
		// but that must not keep others from leaving, or a first write from being made.
		case !e.opts.Purge && !e.fresh(p.basis, since, p.Removes || n.seenChange == nil):
		case p.Lesser != nil && e.stuck(p.Key):
			lesser := *p
			lesser.Edit = p.Lesser
			edits = append(edits, &lesser)
		default:
			edits = append(edits, p)
		}
	}
	return edits
}

// startWrite sends the next batch of a zone, if one can go.
func (e *Engine) startWrite(z *zone) bool {
	if len(z.edits) == 0 || e.mode == modeSurvey {
		return false
	}
	enough := worthwhileBatch
	if z.arrivals > 0 && z.arrivals <= hurriedBatch {
		enough = hurriedBatch
	}
	// Going through a large backlog is worth it only when a batch can follow.
	if len(z.edits) >= enough && !e.await(e.budget.ChangesAt(e.now, enough)) {
		return false
	}
	edits, cohort := e.nextCohort(z, e.writable(z))
	if len(edits) == 0 || !e.canCall(z) {
		return false
	}
	takeTurns(edits)
	batch := route53.Batch{MaxChanges: e.budget.Changes(e.now), MaxGrowth: math.MaxInt}
	if z.full {
		batch.MaxGrowth = z.room
	}
	var sent []pendingEdit
	wanted := 0
	for _, p := range edits {
		wanted += len(p.Changes)
		if batch.Size.Changes >= batch.MaxChanges {
			continue
		}
		if stamped := p.At(e.now); batch.Add(stamped.Changes) {
			sent = append(sent, *p)
			sent[len(sent)-1].Edit = stamped
		}
	}
	if !e.await(e.budget.ChangesAt(e.now, min(wanted, enough))) || len(sent) == 0 {
		return false
	}
	z.wroteLast, z.suspectsWentLast, z.arrivals = true, cohort != 0, 0
	began := e.now
	var id string
	e.request(&z.lane, batch.Size.Changes, func(ctx context.Context) (err error) {
		id, err = e.dns.Write(ctx, z.ID, batch.Changes)
		return err
	}, func(err error) {
		if err != nil {
			e.refused(z, inquest{edits: sent, cohort: cohort, refusal: route53.Judge(err), size: batch.Size})
		} else {
			e.accepted(z, sent, id, began)
			z.room -= batch.Size.Growth
		}
	})
	return true
}

// takeTurns orders edits so that groups alternate: one group's thousand
// launches do not stand in front of another's one.
func takeTurns(edits []*pendingEdit) {
	slices.SortFunc(edits, func(a, b *pendingEdit) int {
		if order := cmp.Or(cmp.Compare(a.urgency(), b.urgency()), cmp.Compare(a.since, b.since)); order != 0 {
			return order
		}
		// Neighbours in a batch are cheap to read back together.
		return strings.Compare(a.Name, b.Name)
	})
	turns := map[string]int{}
	for _, p := range edits {
		p.turn = turns[p.group()]
		turns[p.group()]++
	}
	slices.SortStableFunc(edits, func(a, b *pendingEdit) int {
		// Within a round, the group with the least to wait for goes first.
		return cmp.Or(cmp.Compare(a.turn, b.turn), cmp.Compare(turns[a.group()], turns[b.group()]))
	})
}

func (e *Engine) accepted(z *zone, sent []pendingEdit, id string, began time.Time) {
	change := &hooks.Propagation{ID: id}
	e.expectSync(change)
	for i := range sent {
		p := &sent[i]
		if before, shared := e.planner.Serving(p.Key); shared {
			e.ledger.Wrote(p.Key, before, p.Withdrawn, change, e.now)
		}
		e.planner.Apply(p.Edit)
		n := z.track(p.Name)
		n.change, n.recordsAsOf, n.markerAsOf = change, began, began
		if z.scan != nil {
			delete(z.scan.unseen, p.Name)
			delete(z.scan.unseen, p.MarkerName())
		}
		delete(z.edits, p.Name)
		e.acquit(z, p)
		e.record(p)
	}
}

func growth(p *pendingEdit) int { return model.Size{}.Plus(p.Changes).Growth }
