package core

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awsapi"
	"dnsd/internal/model"
	"dnsd/internal/pace"
	"dnsd/internal/plan"
	"dnsd/internal/stored"
)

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
		OldParked: edit.WasParked, NewParked: edit.Parked, Slots: edit.IsSlotRecord(), Cause: edit.Cause,
	}
}

// Tally is the figures that health and metrics are made of.
type Tally struct {
	// LastPass is when the fleet was last read whole with every zone in reach.
	LastPass time.Time
	// These count names.
	Written, Pending, Managed, Unserved int
	OpenHooks                           int
}

// Tally returns the figures.
func (c *Core) Tally() Tally {
	t := Tally{LastPass: c.lastPass, Written: c.journal.written, OpenHooks: c.hooks.open()}
	for _, z := range c.zones.zones {
		t.Pending += z.Len()
		t.Managed += z.Facts.Managed
	}
	if c.planner != nil {
		t.Unserved, _ = c.planner.Unserved(c.turn.now)
	}
	return t
}

// Scope returns the owner and its zones. The owner lacks its account, and there
// are no zones, until AWS has first answered.
func (c *Core) Scope() (stored.Owner, []model.Zone) {
	var zones []model.Zone
	for _, z := range c.store.Zones {
		zones = append(zones, z.Zone)
	}
	slices.SortFunc(zones, func(a, b model.Zone) int { return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID)) })
	return c.store.Owner, zones
}

// usualDelay is how long a call or a write can take before it is worth telling of.
const usualDelay = 4 * time.Second

// Snapshot is the state of a core at one moment. Nothing in it is modified later.
type Snapshot struct {
	Taken    time.Time
	LastPass time.Time
	// UnknownSince is since when some call that is due has had no answer, or zero.
	UnknownSince time.Time
	// Behind is set when a write has been due, or a doubt open, for longer than is usual.
	Behind   bool
	Owner    stored.Owner
	Zones    []model.Zone
	Problems []model.Problem
	plan.Report
	// Pending holds the writes that are due, in order of name.
	Pending []Change
	// Recent is for a daemon to fill with its writes since RecentSince, newest first.
	Recent      []Written
	RecentSince time.Time
}

// Snapshot returns all that the core knows, as of its last step.
func (c *Core) Snapshot(now time.Time) Snapshot {
	s := Snapshot{Taken: now, LastPass: c.lastPass, UnknownSince: c.unknownSince(now), RecentSince: c.turn.started, Problems: c.Problems(now), Pending: []Change{}}
	s.Owner, s.Zones = c.Scope()
	if c.planner != nil {
		s.Report = c.planner.Report()
	}
	s.Behind = c.store.DoubtedBefore(now.Add(-usualDelay))
	for _, z := range c.zones.zones {
		for p := range z.Edits() {
			s.Behind = s.Behind || now.Sub(p.Planned) > usualDelay
			s.Pending = append(s.Pending, changeOf(p.Edit))
		}
	}
	slices.SortFunc(s.Pending, func(a, b Change) int { return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Zone, b.Zone)) })
	return s
}

// unknownSince returns when the first of the calls was made that have now been owed an answer for too long.
func (c *Core) unknownSince(now time.Time) (since time.Time) {
	lanes := slices.Concat([]*lane{c.groups.listing, c.groups.naming}, c.instances.lanes[:])
	for _, l := range []*lane{c.instances.marking, c.instances.checks.lane} {
		// These are not tried again once no group needs them, and dnsd does without them if they are denied.
		if (l.busy > 0 || now.Sub(l.retryAt) < 2*c.cfg.Interval) && !awsapi.Denied(l.err) {
			lanes = append(lanes, l)
		}
	}
	overdue := func(owed time.Time) {
		if !owed.IsZero() && now.Sub(owed) > usualDelay {
			since = pace.Sooner(since, owed)
		}
	}
	for _, z := range c.zones.zones {
		lanes = append(lanes, z.lane)
		overdue(z.writeOwedSince)
	}
	if !c.setup.started {
		lanes = append(lanes, c.setup.lanes()...)
	}
	for _, l := range lanes {
		overdue(l.owedSince)
	}
	if !c.groups.listing.owedSince.IsZero() && !since.IsZero() {
		// Nothing has been heard of the fleet since the listing before.
		since = pace.Sooner(since, c.store.Listed)
	}
	return since
}
