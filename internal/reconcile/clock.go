package reconcile

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
	"dnsd/internal/route53"
)

const (
	// heartbeat is the longest that the loop sleeps.
	heartbeat = time.Second
	// After an outage, dnsd is back at work within longestBackoff.
	shortestBackoff = 100 * time.Millisecond
	longestBackoff  = 4 * time.Second
	// A command that runs once gives a call so many tries.
	triesOnce          = 4
	triesOnceThrottled = 30
)

// clock is the loop's sense of time and of unfinished work.
type clock struct {
	ctx   context.Context
	calls sync.WaitGroup

	now  time.Time
	tick tick
	// wake is the earliest time that this turn was asked to wait for.
	wake time.Time
	// working is set when this turn left work undone, as opposed to routine.
	working  bool
	inFlight int
}

// moment is when a call began.
type moment struct {
	tick tick
	time time.Time
}

func (c *clock) advance() {
	c.now, c.working = time.Now(), false
	c.wake = c.now.Add(heartbeat)
	c.tick++
}

func (c *clock) moment() moment { return moment{c.tick, c.now} }

// due reports whether a time has come, and otherwise has the loop wake by then.
func (c *clock) due(t time.Time) bool {
	if t.After(c.now) && t.Before(c.wake) {
		c.wake = t
	}
	return !t.After(c.now)
}

// await is due for work that must be done before the loop counts as idle.
func (c *clock) await(t time.Time) bool {
	c.working = c.working || t.After(c.now)
	return c.due(t)
}

// take takes a token from a limiter, or awaits one.
func (c *clock) take(l *rate.Limiter) bool {
	return c.await(route53.Available(l, c.now, 1)) && l.AllowN(c.now, 1)
}

func (c *clock) idle() bool { return c.inFlight == 0 && !c.working }

// lane is a kind of call, with its own backoff.
type lane struct {
	busy     int
	failures int
	err      error
	retryAt  time.Time
}

func (l *lane) record(err error, now time.Time) {
	if err == nil {
		l.failures, l.err, l.retryAt = 0, nil, time.Time{}
		return
	}
	l.err = err
	// Calls that fail side by side are one failure.
	if now.Before(l.retryAt) {
		return
	}
	pause := min(shortestBackoff<<min(l.failures, 8), longestBackoff)
	l.failures++
	l.retryAt = now.Add(pause/2 + rand.N(pause/2))
}

// rest forgets the failures of a lane that has no work left to fail at.
func (l *lane) rest(idle bool) {
	if idle && l.busy == 0 {
		*l = lane{}
	}
}

// failing reports whether the lane's trouble is more than a blip.
func (l *lane) failing() bool {
	if awsapi.Throttled(l.err) {
		return l.failures >= triesOnceThrottled
	}
	return l.failures >= triesOnce || awsapi.Denied(l.err)
}

// givenUp reports whether a command that runs once is through with a lane.
func (e *Engine) givenUp(l *lane) bool { return e.mode != modeRun && l.failing() && !e.patient() }

func (e *Engine) patient() bool { return e.now.Before(e.patientUntil) }

// ready reports whether a lane that has work can start a call, with at most
// limit under way.
func (e *Engine) ready(l *lane, limit int) bool {
	return l.busy < limit && !e.givenUp(l) && e.await(l.retryAt)
}

// call runs work on a goroutine of its own, where it must touch none of the
// loop's state, and then finish in the loop.
func (e *Engine) call(l *lane, work func(context.Context) error, finish func(error)) {
	l.busy++
	e.inFlight++
	ctx := e.ctx
	e.calls.Go(func() {
		err := work(ctx)
		if ctx.Err() != nil {
			return
		}
		select {
		case <-ctx.Done():
		case e.results <- func() {
			l.busy--
			e.inFlight--
			l.record(err, e.now)
			finish(err)
		}:
		}
	})
}
