package core

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
	"dnsd/internal/fleet"
	"dnsd/internal/model"
)

// byAZ describes instances by id, one availability zone at a time. While one of
// those is down, EC2 fails every call that does not name only instances elsewhere.
// It is not the usual way, as one id that EC2 does not know yet fails such a call.
type byAZ struct {
	budget *rate.Limiter
	queues map[string]*azQueue
}

type azQueue struct {
	wishList
	lane *lane
}

// mayBeZonal reports whether an error from EC2 may come from one availability zone's outage.
func mayBeZonal(err error) bool {
	return err != nil && !awsapi.Throttled(err) && !awsapi.Denied(err) && !awsapi.BadCredentials(err)
}

func (r *instanceReader) wantByID(id string, since time.Time) {
	az := r.store.AZ(id)
	if r.byAZ.queues[az] == nil {
		r.byAZ.queues[az] = &azQueue{lane: r.turn.newLane(lane{most: 1, budget: r.byAZ.budget})}
	}
	r.byAZ.queues[az].add(id, since)
}

func (r *instanceReader) stepByAZ() {
	for _, az := range slices.Sorted(maps.Keys(r.byAZ.queues)) {
		q := r.byAZ.queues[az]
		// The usual calls go on being tried, and take over when one succeeds.
		if !slices.ContainsFunc(r.lanes[:], func(l *lane) bool { return l.err != nil }) {
			q.wishList = wishList{}
		}
		if len(q.order) == 0 {
			q.lane.forgive()
		} else if r.turn.open(q.lane) {
			r.describeByID(q)
		}
	}
}

func (r *instanceReader) describeByID(q *azQueue) {
	began := r.turn.now
	ids := q.take(q.lane.pageSize(fleet.MaxInstanceIDs, began), func(id string, since time.Time) fate {
		if needless(r.store.Instance(id), since) {
			return dropped
		}
		return granted
	})
	if len(ids) == 0 {
		return
	}
	var found []*model.Instance
	var unknown []string
	r.turn.call(q.lane, func(ctx context.Context) (err error) {
		found, unknown, err = r.cfg.Fleet.InstancesByID(ctx, ids)
		return err
	}, func(err error) {
		for _, id := range ids {
			switch i := slices.IndexFunc(found, func(in *model.Instance) bool { return in.ID == id }); {
			case i >= 0:
				r.put(id, found[i], began)
			case err != nil || len(unknown) > 0 && !slices.Contains(unknown, id):
				q.add(id, began)
			default:
				r.put(id, nil, began)
			}
		}
	})
}
