package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"dnsd/internal/model"
	"dnsd/internal/stored"
)

// checkRouting takes a name through each policy and back, in the records that
// dnsd would write, with one batch for each change.
func (t *trial) checkRouting(ctx context.Context) {
	const owner = "aaaaaaaaaa"
	key := stored.Key{Zone: t.zone.ID, Name: "routed.probe." + t.domain}
	records := func(route model.Route, values ...string) []model.RecordSet {
		set := model.RecordSet{Name: key.Name, Type: model.A, TTL: 60, Values: values}
		sets := []model.RecordSet{set}
		if route.Policy != model.Plain {
			set.Shares = []model.Share{{Route: route, ID: stored.ShareID(owner, stored.AllLabel), Values: values}}
			sets = stored.Records(key, set)
		}
		// So many groups take several values.
		marker := stored.Marker{Owner: owner, Policy: route.Policy, Routed: route.Policy != model.Plain, Groups: slices.Repeat([]string{"bbbbbbbb"}, 40)}
		return append(sets, marker.Record(key))
	}
	latency := model.Route{Policy: model.Latency, Location: t.cfg.Region}
	for i, step := range []struct {
		claim string
		route model.Route
	}{
		{"a name to be routed is made", model.Route{}},
		{"it becomes a weighted alias to a new target", model.Route{Policy: model.Weighted, Weight: 5}},
		{"it goes to latency routing", latency},
		{"its target is swapped under the alias", latency},
		{"it goes to AZ affinity", model.Route{Policy: model.ByAZ, Location: model.Everywhere}},
		{"it goes to multivalue answers", model.Route{Policy: model.MultiValue}},
		{"it is plain again", model.Route{}},
	} {
		t.check(ctx, step.claim, func() (string, error) {
			wanted := records(step.route, "192.0.2.1", fmt.Sprint("192.0.2.", 2+i))
			before, err := t.records(ctx, key.Name)
			if err == nil {
				err = t.write(ctx, slices.Concat(lacking(before, wanted, true), lacking(wanted, before, false))...)
			}
			if err != nil {
				return "", err
			}
			after, err := t.records(ctx, key.Name)
			if len(lacking(wanted, after, false))+len(lacking(after, wanted, true)) > 0 {
				err = errors.Join(err, fmt.Errorf("it is listed as %v", after))
			}
			return "", err
		})
	}
}

// lacking returns a change for each of the sets that the others do not have.
func lacking(sets, others []model.RecordSet, deletes bool) (changes []model.Change) {
	for _, set := range sets {
		if !slices.ContainsFunc(others, func(other model.RecordSet) bool { return other.Is(set) && other.Equal(set) }) {
			changes = append(changes, model.Change{Delete: deletes, Set: set})
		}
	}
	return changes
}
