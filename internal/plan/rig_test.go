package plan_test

import (
	"slices"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

var (
	zones = []model.Zone{{ID: "Z1", Name: "example.com", Private: true}, {ID: "Z2", Name: "example.org"}, {ID: "Z3", Name: "in-addr.arpa", Private: true}}
	owner = stored.Owner{Account: "111122223333", Region: "eu-west-1", Name: "default"}
	now   = time.Unix(1800000000, 0)
)

type recordKey struct {
	Zone, Name string
	Type       model.RecordType
}

// records is the content of all zones.
type records map[recordKey]model.RecordSet

// failer is a *testing.T or a *rapid.T.
type failer interface {
	Fatalf(format string, args ...any)
}

// rig is a planner with its store, on a fleet and zones that a test holds.
type rig struct {
	*plan.Planner
	t       failer
	store   *facts.Store
	fleet   []model.Group
	content records
	// clock stamps the facts. The planner's own time stands still, so that equal plans give equal markers.
	clock    time.Time
	outcomes map[plan.Key]plan.Outcome
}

func newRig(t failer, zones []model.Zone, fleet []model.Group, content records) *rig {
	b := &rig{t: t, store: facts.New(owner, rules.Options{}), fleet: fleet, content: content, clock: now, outcomes: map[plan.Key]plan.Outcome{}}
	b.store.PutZones(owner.Account, zones)
	byName := map[plan.Key][]model.RecordSet{}
	for key, set := range content {
		name := plan.Key{Zone: key.Zone, Name: key.Name}
		byName[name] = append(byName[name], set)
	}
	for name, sets := range byName {
		b.store.PutRecords(b.store.Zone(name.Zone), name.Name, sets, b.clock, b.clock)
	}
	for _, z := range b.store.Zones {
		b.store.PutWhole(z, b.clock, b.clock)
	}
	b.readFleet()
	b.Planner = plan.New(b.store, plan.Options{})
	return b
}

// readFleet reads all groups and instances, a second look after the last time.
func (b *rig) readFleet() {
	b.clock = b.clock.Add(facts.SecondLook)
	for _, g := range b.fleet {
		b.store.PutGroup(g, false, b.clock, b.clock)
		for _, m := range g.Members {
			b.store.PutInstance(m.ID, new(*m.Instance), b.clock, b.clock)
		}
	}
	b.store.PutListing(b.clock, b.clock)
	for _, g := range b.store.Unsettled() {
		b.store.Settle(g)
	}
}

// update returns the outcomes that have an edit or a doubt.
func (b *rig) update() map[plan.Key]plan.Outcome {
	for _, o := range b.Update(now) {
		b.store.SetDoubts(o.Key, o.Doubts, o.Suspects)
		if b.outcomes[o.Key] = o; o.Edit == nil && len(o.Doubts) == 0 {
			delete(b.outcomes, o.Key)
		}
	}
	return b.outcomes
}

// converge applies plans as the core does, until one is empty, and returns how many edits that took.
func (b *rig) converge() (edits int) {
	// The members that have left are forgotten first, so that a new rig knows as much as an old one.
	for range 3 {
		b.clock = b.clock.Add(time.Hour)
		b.readFleet()
	}
	for range 12 {
		b.readFleet()
		b.update()
		b.store.ReviewDoubts(b.clock)
		if len(b.update()) == 0 {
			return edits
		}
		for _, o := range b.outcomes {
			if o.Edit != nil && !o.Edit.Tentative {
				b.content.apply(b.t, o.Edit)
				b.store.PutWrite(o.Key, o.Edit.Changes, nil, facts.Sent("", b.clock), b.clock)
				edits++
			}
		}
	}
	b.t.Fatalf("the plan is never empty: %+v", b.outcomes)
	return edits
}

// apply is as strict as Route 53, and checks that the edit swaps its marker.
func (r records) apply(t failer, edit *plan.Edit) {
	for _, c := range edit.Changes {
		key := recordKey{edit.Zone, c.Set.Name, c.Set.Type}
		existing, exists := r[key]
		if exists != c.Delete || exists && !existing.Equal(c.Set) || len(c.Set.Values) == 0 {
			t.Fatalf("%+v does not fit %+v", c, existing)
		}
		if r[key] = c.Set; c.Delete {
			delete(r, key)
		}
	}
	_, marked := r[recordKey{edit.Zone, edit.MarkerName(), model.TXT}]
	swapsMarker := slices.ContainsFunc(edit.Changes, func(c model.Change) bool { return c.Set.Name == edit.MarkerName() })
	if !swapsMarker || !edit.IsSlotRecord() && marked != (len(edit.After) > 0) {
		t.Fatalf("record and marker are parted: %+v", edit)
	}
}
