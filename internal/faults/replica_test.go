package faults

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"dnsd/internal/reconcile"
)

// replica is one life of a daemon. It is also the daemon's HTTP transport, which
// is where it is paused and killed. The world's lock guards its fields.
type replica struct {
	w    *world
	name string
	born time.Time
	life context.Context
	stop context.CancelFunc

	// trap is sprung just before or just after one of the calls to come.
	trap *trap
	// pauses and lags are what can make the replica's knowledge older than its calls.
	pauses, lags []span
}

type span struct{ from, to time.Time }

type trap struct {
	skip          int // calls to let by first
	writes, after bool
	// pause is how long the replica stands still. Zero kills it, and another
	// starts after the downtime.
	pause, downtime time.Duration
}

// start runs a new replica.
func (w *world) start() *replica {
	r := &replica{w: w, born: time.Now()}
	r.life, r.stop = context.WithCancel(context.Background())
	w.locked(func() {
		r.name = fmt.Sprintf("replica%d", len(w.replicas)+1)
		w.replicas[r.name] = r
		w.disturbed = latest(w.disturbed, time.Now())
		w.note("%s starts", r.name)
	})
	cfg := w.sim.AWSConfig(r.name)
	cfg.HTTPClient = &http.Client{Transport: r}
	w.running.Go(func() {
		if err := reconcile.New(cfg, w.options).Run(r.life); err != nil {
			w.locked(func() { w.fail("exit: %s gave up: %v", r.name, err) })
		}
	})
	return r
}

// live returns the replicas that have not been killed, in order of name.
func (w *world) live() (live []*replica) {
	w.locked(func() {
		for _, name := range slices.Sorted(maps.Keys(w.replicas)) {
			if r := w.replicas[name]; r.life.Err() == nil {
				live = append(live, r)
			}
		}
	})
	return live
}

func (r *replica) set(t trap) { r.w.locked(func() { r.trap = &t }) }

// RoundTrip carries a call to the simulator. A paused replica's request is sent
// when the pause ends, even if that is past its deadline: a process that is
// stopped between checking the clock and writing to the socket does the same.
func (r *replica) RoundTrip(req *http.Request) (*http.Response, error) {
	write := req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/rrset")
	if r.checkpoint(write, false) {
		ctx, cancel := context.WithTimeout(r.life, time.Second)
		defer cancel()
		req = req.WithContext(ctx)
	}
	resp, err := r.w.sim.RoundTrip(req)
	if r.checkpoint(write, true); r.life.Err() != nil {
		return nil, r.life.Err()
	}
	return resp, err
}

// checkpoint springs the trap if its turn has come, and sits out any pause.
func (r *replica) checkpoint(write, after bool) (paused bool) {
	var pause time.Duration
	r.w.locked(func() {
		if t := r.trap; t != nil && t.after == after && (write || !t.writes) && r.life.Err() == nil {
			if t.skip--; t.skip < 0 {
				r.trap = nil
				r.spring(*t)
			}
		}
		if len(r.pauses) > 0 {
			pause = time.Until(r.pauses[len(r.pauses)-1].to)
		}
	})
	if pause <= 0 {
		return false
	}
	select {
	case <-time.After(pause):
	case <-r.life.Done():
	}
	return true
}

func (r *replica) spring(t trap) {
	w, now := r.w, time.Now()
	w.disturbed = latest(w.disturbed, now.Add(t.pause+t.downtime))
	if t.pause > 0 {
		w.fire("pause", "%s pauses for %s (write %t, after %t)", r.name, t.pause, t.writes, t.after)
		r.pauses = append(r.pauses, span{now, now.Add(t.pause)})
		return
	}
	w.fire("kill", "%s is killed (write %t, after %t)", r.name, t.writes, t.after)
	r.stop()
	w.running.Go(func() {
		select {
		case <-time.After(t.downtime):
			w.start()
		case <-w.closing:
		}
	})
}

// oldestView returns the earliest state of the fleet that can have reached the
// replica through a read that was answered at the given time or later.
func (r *replica) oldestView(since time.Time) time.Time {
	oldest := since
	if r != nil {
		for _, lag := range r.lags {
			if !lag.to.Before(since) && lag.from.Before(oldest) {
				oldest = lag.from
			}
		}
	}
	return oldest
}

// beforeCall returns the earliest time at which the replica can have made a call
// that took effect at the given time.
func (r *replica) beforeCall(effect time.Time) time.Time {
	began := effect.Add(-callDeadline)
	if r != nil {
		for _, pause := range slices.Backward(r.pauses) {
			if pause.from.Before(effect) && pause.to.After(began) {
				began = pause.from.Add(-callDeadline)
			}
		}
	}
	return began
}
