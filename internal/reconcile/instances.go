package reconcile

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
	"dnsd/internal/fleet"
	"dnsd/internal/metrics"
	"dnsd/internal/model"
)

const (
	// How many descriptions can be under way, for those that a write is waiting
	// for and for the rest. Each holds a large reply in memory.
	urgentReads     = 4
	backgroundReads = 1
	// formerAddresses is how many lost addresses are remembered for an instance.
	formerAddresses = 6
	// powerUnknown stands for an instance that EC2 has stopped showing.
	powerUnknown model.Power = "no longer visible in EC2"
)

// readInstances starts the reads of EC2 that are wanted.
func (e *Engine) readInstances() {
	e.describeFrom(e.wantInstances, &e.describing, urgentReads, e.ec2Pace)
	e.describeFrom(e.auditInstances, &e.auditing, backgroundReads, e.auditPace)
	if e.wantSpot && e.ready(&e.spot, 1) && e.take(e.ec2Pace) {
		e.wantSpot = false
		began := e.tick
		var marked map[string]bool
		e.call(&e.spot, func(ctx context.Context) (err error) {
			marked, err = e.fleet.Interrupted(ctx)
			return err
		}, func(err error) {
			switch {
			case err == nil:
				e.applyInterrupted(marked)
			case !awsapi.Denied(err):
				e.wantSpot = true
				return
			}
			// Without the permission there are no marks, which must not stop all writing.
			e.spotRead = began
		})
	}
}

func (e *Engine) describeFrom(wanted map[*instance]struct{}, l *lane, limit int, pace *rate.Limiter) {
	l.rest(len(wanted) == 0)
	for len(wanted) > 0 && e.ready(l, limit) && e.take(pace) {
		var batch []*instance
		var ids []string
		for in := range wanted {
			batch, ids, in.asked = append(batch, in), append(ids, in.id), e.tick
			delete(e.wantInstances, in)
			if delete(e.auditInstances, in); len(batch) == fleet.MaxInstanceIDs {
				break
			}
		}
		began := e.moment()
		var found map[string]*model.Instance
		e.call(l, func(ctx context.Context) (err error) {
			found, err = e.fleet.Instances(ctx, ids)
			return err
		}, func(err error) {
			for _, in := range batch {
				if err == nil {
					e.applyInstance(in, found[in.id], began)
				} else {
					e.describeFailed(in, wanted)
				}
			}
			// With EC2 failing, what Auto Scaling says is planned without it.
			if e.describing.err != nil {
				for in := range e.wantInstances {
					e.release(in)
				}
			}
		})
	}
}

func (e *Engine) describeFailed(in *instance, wanted map[*instance]struct{}) {
	in.asked = in.described.tick
	if in.needed > in.described.tick {
		wanted = e.wantInstances
	}
	if len(in.groups) > 0 {
		wanted[in] = struct{}{}
	}
	e.release(in)
}

// release stops an instance's groups from waiting for it.
func (e *Engine) release(in *instance) {
	for _, g := range in.groups {
		delete(g.awaiting, in)
		e.unpublished[g] = struct{}{}
	}
}

func (e *Engine) applyInstance(in *instance, found *model.Instance, began moment) {
	if began.tick < in.described.tick {
		return
	}
	in.described = began
	if began.tick >= in.needed {
		e.release(in)
	}
	switch {
	case found != nil:
		in.missingSince = time.Time{}
	case in.missingSince.IsZero():
		in.missingSince = e.now
	case in.value != nil && began.time.Sub(in.missingSince) >= invisibleGrace:
		found = new(*in.value)
		found.Power = powerUnknown
	}
	if found != nil {
		in.shown = began.tick
	}
	// A lagging read cannot bring a terminated instance back.
	if found == nil || in.value != nil && (in.value.Power.Final() || sameInstance(in.value, found)) {
		return
	}
	known := in.value != nil
	if known {
		found.Former = slices.DeleteFunc(append(in.value.Addresses(), in.value.Former...), func(a netip.Addr) bool {
			return slices.Contains(found.Addresses(), a)
		})
		found.Former = found.Former[:min(len(found.Former), formerAddresses)]
	}
	in.value, in.changed = found, e.tick
	e.wantSpot = e.wantSpot || found.Spot && e.spotRead == 0
	for _, g := range in.groups {
		if known && !g.trigger.recent(metrics.Event, e.now) {
			g.trigger = trigger{kind: metrics.Poll, at: e.now}
		}
	}
	if in.stray && len(in.groups) == 0 && found.Group() != "" && found.Power.On() {
		in.stray = false
		e.hint(model.Hint{Group: found.Group(), Instance: in.id}, in.heardAt)
	}
}

func sameInstance(a, b *model.Instance) bool {
	return a.Power == b.Power && a.Private == b.Private && a.Public == b.Public && a.IPv6 == b.IPv6 &&
		a.Launched.Equal(b.Launched) && slices.Equal(a.Tags, b.Tags)
}

func (e *Engine) applyInterrupted(marked map[string]bool) {
	for _, ids := range []map[string]bool{marked, e.interrupted} {
		for id := range ids {
			in := e.instances[id]
			if in == nil || marked[id] == e.interrupted[id] {
				continue
			}
			in.changed = e.tick
			for _, g := range in.groups {
				e.unpublished[g] = struct{}{}
			}
			// A mark usually goes because the instance has, and it must not
			// return to its names on an older description.
			if !marked[id] {
				e.awaitDescription(in, e.tick)
			}
		}
	}
	e.interrupted = marked
}
