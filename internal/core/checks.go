package core

import (
	"slices"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/fleet"
	"dnsd/internal/model"
)

// checkReader reads EC2's application status checks, for the groups whose tags ask for them.
type checkReader struct {
	turn    *turn
	store   *facts.Store
	fleet   *fleet.Client
	journal *journal

	lane   *lane
	wishes wishList
	asked  map[string]bool
}

func (r *checkReader) want(id string, since time.Time) {
	if r.lane.failing() {
		// No write is to wait for a status that cannot be read.
		r.put(id, model.CheckUnknown, since)
	}
	r.wishes.add(id, since)
}

// poll has the status read of each member of a group that can have one.
func (r *checkReader) poll(g *facts.Group, since time.Time) {
	if _, byChecks := g.Config.Readiness(); !byChecks {
		return
	}
	for i := range g.View.Members {
		if m := &g.View.Members[i]; m.Checkable() && !r.readSince(m.ID, since) {
			r.want(m.ID, since)
		}
	}
}

func (r *checkReader) readSince(id string, since time.Time) bool {
	checked := r.store.Checked(id)
	return !checked.IsZero() && !checked.Before(since)
}

func (r *checkReader) step() {
	for len(r.wishes.order) > 0 && r.turn.open(r.lane) {
		ids := r.wishes.take(fleet.MaxCheckIDs, func(id string, since time.Time) fate {
			switch {
			case len(r.store.Instance(id).Groups) == 0, r.readSince(id, since) && !r.lane.failing():
				return dropped
			case r.asked[id]:
				return deferred
			}
			return granted
		})
		if len(ids) == 0 {
			return
		}
		r.read(ids)
	}
}

func (r *checkReader) read(ids []string) {
	for _, id := range ids {
		r.asked[id] = true
	}
	readAll(r.turn, r.lane, r.fleet.Checks(ids), func(found []fleet.Checked, began time.Time, err error) {
		unknown := fleet.Unknown(err, ids)
		if len(unknown) > 0 {
			r.turn.record(r.lane, nil)
		}
		for _, id := range ids {
			delete(r.asked, id)
			switch i := slices.IndexFunc(found, func(c fleet.Checked) bool { return c.Instance == id }); {
			case i >= 0:
				r.put(id, found[i].Check, began)
			case err == nil || r.lane.failing() || slices.Contains(unknown, id):
				r.put(id, model.CheckUnknown, began)
			default:
				r.want(id, began)
			}
		}
	})
}

func (r *checkReader) put(id string, found model.Check, began time.Time) {
	if r.store.PutCheck(id, found, began) {
		for _, g := range r.store.Instance(id).Groups {
			r.journal.note(g.View.Name, model.TriggerPoll, time.Time{})
		}
	}
}
