package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/plan"
)

// Health is the loop's pulse.
type Health struct {
	// Turned is when the loop last turned, to within a second.
	Turned time.Time
	// LastPass is when the fleet was last read whole with every zone in reach.
	LastPass time.Time
	Interval time.Duration
	// Written and Pending count names.
	Written, Pending int
}

// Alive reports whether the loop is turning. AWS has no part in that.
func (h Health) Alive(now time.Time) bool { return now.Sub(h.Turned) < 30*time.Second }

// Ready reports whether a pass has succeeded lately.
func (h Health) Ready(now time.Time) bool {
	return !h.LastPass.IsZero() && now.Sub(h.LastPass) < max(3*h.Interval, 30*time.Second)
}

// Health returns the loop's pulse. It never blocks.
func (e *Engine) Health() Health { return *e.health.Load() }

// Change is a write to one name, without its marker.
type Change struct {
	Name      string            `json:"name"`
	Zone      string            `json:"zone"`
	Old       []model.RecordSet `json:"old"`
	New       []model.RecordSet `json:"new"`
	OldParked bool              `json:"old_parked"`
	NewParked bool              `json:"new_parked"`
	// Slots is set for a write to a slot record, which Cause describes.
	Slots bool   `json:"slots"`
	Cause string `json:"cause"`
}

func changeOf(edit *plan.Edit) Change {
	return Change{
		Name: edit.Name, Zone: edit.Zone, Old: append([]model.RecordSet{}, edit.Before...), New: append([]model.RecordSet{}, edit.After...),
		OldParked: edit.WasParked, NewParked: edit.Parked, Slots: edit.IsTable(), Cause: edit.Cause,
	}
}

// Snapshot is the state of the loop at one moment. Nothing in it is modified later.
type Snapshot struct {
	Taken    time.Time
	LastPass time.Time
	// Owner lacks its account, and Zones is empty, until AWS has first answered.
	Owner    plan.Owner
	Zones    []model.Zone
	Problems []model.Problem
	plan.Report
	// Strangers counts the names that carry another owner's marker.
	Strangers int
	// Pending holds the writes that are due, in order of name.
	Pending []Change
	// Recent holds a daemon's latest writes, newest first.
	Recent []Written
}

// Snapshot asks the running loop for its state.
func (e *Engine) Snapshot(ctx context.Context) (Snapshot, error) {
	// The buffer lets the loop answer a caller who has given up.
	reply := make(chan Snapshot, 1)
	select {
	case e.snapshots <- reply:
		return <-reply, nil
	case <-ctx.Done():
		return Snapshot{}, context.Cause(ctx)
	}
}

func (e *Engine) snapshot() Snapshot {
	s := Snapshot{Taken: e.now, LastPass: e.lastPass, Owner: e.owner, Problems: e.allProblems(), Pending: []Change{}, Recent: slices.Clone(e.recent)}
	slices.Reverse(s.Recent)
	if e.planning() {
		s.Report, s.Strangers = e.planner.Report(), e.planner.Strangers()
	}
	for _, z := range e.zones {
		s.Zones = append(s.Zones, z.Zone)
		for _, p := range z.edits {
			s.Pending = append(s.Pending, changeOf(p.Edit))
		}
	}
	slices.SortFunc(s.Zones, func(a, b model.Zone) int { return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID)) })
	slices.SortFunc(s.Pending, func(a, b Change) int { return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Zone, b.Zone)) })
	return s
}
