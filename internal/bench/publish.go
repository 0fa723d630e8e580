package main

import (
	"net/netip"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

// publish fills empty zones as dnsd would, without the minutes that Route 53's
// limits would make that take.
func (r *rig) publish() {
	now := time.Now()
	store := facts.New(stored.Owner{Region: r.Region(), Name: rules.DefaultOwner}, rules.Options{})
	var zones []model.Zone
	for i, id := range r.zones {
		zones = append(zones, model.Zone{ID: id, Name: domain(i), Private: true})
	}
	store.PutZones(r.Account(), zones)
	for _, z := range store.Zones {
		store.PutWhole(z, now, now)
	}
	for _, g := range r.Groups() {
		group := model.Group{Name: g.Name, Desired: g.Desired, Tags: []model.Tag{{Key: "dnsd:name", Value: g.Tags["dnsd:name"]}}}
		for _, in := range g.Instances {
			group.Members = append(group.Members, model.Member{ID: in.ID, State: model.Lifecycle(in.LifecycleState), Healthy: in.Healthy})
		}
		store.PutGroup(group, false, now, now)
		for _, in := range g.Instances {
			store.PutInstance(in.ID, &model.Instance{ID: in.ID, Power: model.Power(in.State), Private: netip.MustParseAddr(in.PrivateIP)}, now, now)
		}
		store.Settle(store.Group(g.Name))
	}
	for _, outcome := range plan.New(store, plan.Options{}).Update(now) {
		if outcome.Edit == nil {
			continue
		}
		for _, c := range outcome.Edit.Changes {
			r.Put(outcome.Zone, awssim.RecordSet{Name: c.Set.Name, Type: string(c.Set.Type), TTL: c.Set.TTL, Values: c.Set.Values})
		}
	}
}
