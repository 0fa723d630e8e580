package faults

import (
	"context"
	"time"

	"dnsd/internal/core"
	"dnsd/internal/reconcile"
)

// invocationTime is short, so that no invocation lives through a drain, and some are cut short.
const invocationTime = 25 * time.Second

// sandboxes make a replica a function: its calls come from any number of cores,
// each frozen between invocations. The schedule is the daemon's interval, so that
// the same deadlines apply.
type sandboxes struct {
	cfg    core.Config
	frozen []*core.Core
	// cold is the share of invocations that get a new core although one is frozen.
	cold float64
	// batches wait until one of the two that are served at a time is done, as in function.yaml.
	batches [][]core.Event
	serving int
}

func (r *replica) serveBatches() {
	for s := r.function; s.serving < 2 && len(s.batches) > 0; s.batches = s.batches[1:] {
		s.serving++
		r.invoke(core.Invocation{Events: s.batches[0]}, func() {
			s.serving--
			r.after(0, r.serveBatches)
		})
	}
}

func (r *replica) schedule() {
	r.invoke(core.Invocation{Pass: true}, func() {})
	r.after(reconcile.DefaultInterval, r.schedule)
}

// invoke drives one core until it is idle, as the engine does.
func (r *replica) invoke(invocation core.Invocation, done func()) {
	s, order := r.function, r.w.order
	c := core.New(s.cfg, order.Uint64(), time.Now())
	if len(s.frozen) > 0 {
		i := order.IntN(len(s.frozen))
		if order.Float64() >= s.cold {
			c = s.frozen[i]
		}
		s.frozen = append(s.frozen[:i], s.frozen[i+1:]...)
	}
	invocation.LeaveBy = time.Now().Add(invocationTime)
	if invocation.Pass || order.IntN(4) == 0 {
		invocation.StayUntil = time.Now().Add(invocationTime / 2)
	}
	c.Invoke(time.Now(), invocation)

	ctx, cancel := context.WithCancel(context.Background())
	var wake time.Time
	var step func()
	underWay := 0
	leave := func() {
		if underWay == 0 && !c.Troubled() {
			s.frozen = append(s.frozen, c)
		}
	}
	step = func() {
		out := c.Step(time.Now())
		for _, call := range out.Calls {
			underWay++
			r.make(ctx, call, func() {
				underWay--
				if c.Finish(time.Now(), call); ctx.Err() == nil {
					step()
				} else {
					leave()
				}
			})
		}
		if at := out.Wake; out.Idle || out.Fatal != nil {
			cancel()
			done()
			leave()
		} else if !at.Equal(wake) {
			wake = at
			r.after(time.Until(at), func() {
				if wake.Equal(at) && ctx.Err() == nil {
					step()
				}
			})
		}
	}
	step()
}
