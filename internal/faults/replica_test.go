package faults

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/core"
	"dnsd/internal/reconcile"
)

// replica is one life of a daemon: a core that the scheduler drives. It is also
// the core's HTTP client, which is where it is paused and killed.
type replica struct {
	w    *world
	name string
	born time.Time
	life context.Context
	stop context.CancelFunc

	core      *core.Core
	function  *sandboxes // in place of core
	wake      time.Time
	hasQueue  bool
	deafUntil time.Time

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

func (w *world) addReplica() *replica {
	r := &replica{w: w, born: time.Now()}
	r.life, r.stop = context.WithCancel(context.Background())
	w.locked(func() {
		r.name = fmt.Sprintf("replica%d", len(w.replicas)+1)
		w.replicas[r.name] = r
		w.disturbed = latest(w.disturbed, time.Now())
		w.note("%s starts", r.name)
	})
	return r
}

// start runs a new replica.
func (w *world) start() *replica {
	r := w.addReplica()
	cfg := w.sim.AWSConfig(r.name)
	cfg.HTTPClient = r
	if r.hasQueue = w.options.Queue != ""; w.asFunction {
		r.function = &sandboxes{cfg: w.options.CoreConfig(cfg), cold: []float64{0, 0.2, 1}[w.order.IntN(3)]}
		r.function.cfg.Goal = core.Invoked
		r.after(0, r.schedule)
		return r
	}
	r.core = core.New(w.options.CoreConfig(cfg), w.order.Uint64(), time.Now())
	r.after(0, r.step)
	return r
}

// startEngine runs the real daemon, with its goroutines and its queue consumer.
func (w *world) startEngine() *replica {
	r := w.addReplica()
	engine := reconcile.New(w.sim.AWSConfig(r.name), w.options)
	w.engines.Go(func() {
		if err := engine.Run(r.life); err != nil {
			w.locked(func() { w.fail("exit: %s gave up: %v", r.name, err) })
		}
	})
	return r
}

// after has the replica do something after a while, once any pause is over, if it still lives.
func (r *replica) after(d time.Duration, run func()) {
	r.w.at(time.Now().Add(d), func() {
		if pause := time.Until(r.pausedUntil()); pause > 0 {
			r.after(pause, run)
		} else if r.life.Err() == nil {
			run()
		}
	})
}

func (r *replica) step() {
	out := r.core.Step(time.Now())
	if out.Fatal != nil {
		r.w.locked(func() { r.w.fail("exit: %s gave up: %v", r.name, out.Fatal) })
		r.stop()
	}
	for _, call := range out.Calls {
		r.make(context.Background(), call, func() {
			r.core.Finish(time.Now(), call)
			r.step()
		})
	}
	if wake := out.Wake; !wake.Equal(r.wake) {
		r.wake = wake
		r.after(time.Until(wake), func() {
			if r.wake.Equal(wake) {
				r.step()
			}
		})
	}
}

func (r *replica) make(ctx context.Context, call *core.Call, then func()) {
	r.after(0, func() {
		r.w.launchJob(func() {
			call.Make(ctx)
			r.after(0, then)
		})
	})
}

func (r *replica) trace(parts ...string) {
	fmt.Fprintln(r.w.traffic, time.Now().UnixNano(), r.name, parts)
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

// Do carries a request to the simulator. A paused replica's request is sent when
// the pause ends, even if that is past its deadline: a process that is stopped
// between checking the clock and writing to the socket does the same.
func (r *replica) Do(req *http.Request) (*http.Response, error) {
	write := req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/rrset")
	deadline := time.Now().Add(callDeadline)
	if err := r.checkpoint(write, false); err != nil {
		return nil, err
	}
	deadline = latest(deadline, time.Now().Add(time.Second))
	req = req.WithContext(awssim.WithSleeper(req.Context(), func(d time.Duration) error { return r.sleep(d, deadline) }))
	r.trace(req.Method, req.URL.String(), readBody(&req.Body))
	resp, err := r.w.sim.RoundTrip(req)
	if err != nil {
		r.trace(err.Error())
	} else {
		r.trace(strconv.Itoa(resp.StatusCode), readBody(&resp.Body))
	}
	return resp, cmp.Or(r.checkpoint(write, true), err)
}

// readBody returns a body's text, and leaves it to be read again.
func readBody(body *io.ReadCloser) string {
	if *body == nil {
		return ""
	}
	var text strings.Builder
	_, _ = io.Copy(&text, *body) // it is in memory
	*body = io.NopCloser(strings.NewReader(text.String()))
	return text.String()
}

// sleep lets up to a quarter less time pass than the simulator asks for, so that calls overtake one another.
func (r *replica) sleep(d time.Duration, deadline time.Time) error {
	d -= time.Duration(r.w.order.Int64N(int64(min(d, latencySpread)/4) + 1))
	late := d >= time.Until(deadline)
	if !r.w.sleepUntil(time.Now().Add(min(d, time.Until(deadline)))) {
		return context.Canceled
	}
	if late {
		return context.DeadlineExceeded
	}
	return r.life.Err()
}

// latencySpread is the part of a delay that varies.
const latencySpread = 100 * time.Millisecond

func (r *replica) pausedUntil() time.Time {
	if len(r.pauses) == 0 {
		return time.Time{}
	}
	return r.pauses[len(r.pauses)-1].to
}

// checkpoint springs the trap if its turn has come, and sits out any pause.
func (r *replica) checkpoint(write, after bool) error {
	r.w.locked(func() {
		if t := r.trap; t != nil && t.after == after && (write || !t.writes) && r.life.Err() == nil {
			if t.skip--; t.skip < 0 {
				r.trap = nil
				r.spring(*t)
			}
		}
	})
	if until := r.pausedUntil(); until.After(time.Now()) && !r.w.sleepUntil(until) {
		return context.Canceled
	}
	return r.life.Err()
}

func (r *replica) spring(t trap) {
	w, now := r.w, time.Now()
	if r.function != nil {
		// Lambda freezes a process only between invocations, when it has no call under way.
		t.pause = min(t.pause, callDeadline/2)
	}
	w.disturbed = latest(w.disturbed, now.Add(t.pause+t.downtime))
	if t.pause > 0 {
		w.fire("pause", "%s pauses for %s (write %t, after %t)", r.name, t.pause, t.writes, t.after)
		r.pauses = append(r.pauses, span{now, now.Add(t.pause)})
		return
	}
	w.fire("kill", "%s is killed (write %t, after %t)", r.name, t.writes, t.after)
	r.stop()
	w.findings.current = false
	w.at(now.Add(t.downtime), func() { w.start() })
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
