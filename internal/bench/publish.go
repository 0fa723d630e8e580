package main

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/rules"
)

// publish fills empty zones as dnsd would, without the minutes that Route 53's
// limits would make that take.
func (r *rig) publish() {
	opts := plan.Options{Owner: plan.Owner{Account: r.Account(), Region: r.Region(), Name: rules.DefaultOwner}}
	for i, id := range r.zones {
		opts.Zones = append(opts.Zones, model.Zone{ID: id, Name: domain(i), Private: true})
	}
	planner := plan.New(opts)
	for _, g := range r.Groups() {
		group := model.Group{Name: g.Name, Desired: g.Desired, Tags: []model.Tag{{Key: "dnsd:name", Value: g.Tags["dnsd:name"]}}}
		for _, in := range g.Instances {
			group.Members = append(group.Members, model.Member{
				ID: in.ID, State: model.Lifecycle(in.LifecycleState), Healthy: in.Healthy,
				Instance: &model.Instance{ID: in.ID, Power: model.Power(in.State), Private: netip.MustParseAddr(in.PrivateIP)},
			})
		}
		slices.SortFunc(group.Members, func(a, b model.Member) int { return strings.Compare(a.ID, b.ID) })
		planner.SetGroup(group, rules.Parse(g.Name, group.Tags, rules.Options{}))
	}
	for _, id := range r.zones {
		planner.Loaded(id)
	}
	for _, outcome := range planner.Update(time.Now()) {
		if outcome.Edit == nil {
			continue
		}
		for _, c := range outcome.Edit.Changes {
			r.Put(outcome.Zone, awssim.RecordSet{Name: c.Set.Name, Type: string(c.Set.Type), TTL: c.Set.TTL, Values: c.Set.Values})
		}
	}
}
