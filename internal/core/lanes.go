package core

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
	"dnsd/internal/fleet"
	"dnsd/internal/pace"
)

const (
	// So many failures in a row are more than a blip.
	failuresToReport  = 5
	throttlesToReport = 30
	// pageTries is how often a later page is asked for before its listing starts over.
	pageTries = 3
	mostCuts  = 2
)

// After an outage, dnsd is back at work within the longest of these pauses.
var callBackoff = pace.Backoff{Shortest: 100 * time.Millisecond, Longest: 4 * time.Second}

// lane is a kind of call, with its own backoff.
type lane struct {
	// most is how many reads can be under way.
	most int
	// Each request takes a token from budget, and leaves it a reserve. Each read
	// takes one from starts. Either can be nil.
	budget, starts *rate.Limiter
	reserve        float64
	// scaling is set on calls to Auto Scaling, and share on those that give way to hooks.
	scaling *scalingBudget
	share   *rate.Limiter
	zone    string // that its calls are about, if any

	busy      int
	nextPages []func()
	// pageDue is when the last page came that has another after it.
	pageDue  time.Time
	failures int
	err      error
	retryAt  time.Time
	// owedSince is when the first call was made that no answer has come after, or zero.
	owedSince time.Time
	// Pages have been cut to a quarter so many times, the last at cutAt.
	cuts  int
	cutAt time.Time
}

// pageSize returns how many items to ask for, of the most that a page can hold.
// A page that timed out may have been too large, so later ones are smaller for a while.
func (l *lane) pageSize(most int, now time.Time) int {
	return max(1, most>>(2*l.cutsAt(now)))
}

func (l *lane) cutsAt(now time.Time) int {
	return max(0, l.cuts-int(now.Sub(l.cutAt)/time.Minute))
}

func (t *turn) newLane(l lane) *lane {
	if l.scaling != nil {
		l.budget = l.scaling.calls
	}
	t.lanes = append(t.lanes, &l)
	return &l
}

func (l *lane) full() bool { return l.busy+len(l.nextPages) >= l.most }

// pageAt returns when the lane can make another request.
func (l *lane) pageAt(now time.Time) time.Time {
	return pace.Latest(l.retryAt, l.tokenAt(now))
}

// tokenAt is pageAt without the backoff.
func (l *lane) tokenAt(now time.Time) (at time.Time) {
	if l.budget != nil {
		at = pace.Available(l.budget, now, 1+l.reserve)
	}
	if l.share != nil {
		at = pace.Latest(at, pace.Available(l.share, now, 1))
	}
	return at
}

// readAt returns when it can begin another read, unless it is full.
func (l *lane) readAt(now time.Time) time.Time {
	if l.starts == nil {
		return l.pageAt(now)
	}
	return pace.Latest(l.pageAt(now), pace.Available(l.starts, now, 1))
}

// failing reports whether the lane's trouble is more than a blip.
func (l *lane) failing() bool {
	if awsapi.Throttled(l.err) {
		return l.failures >= throttlesToReport
	}
	return l.failures >= failuresToReport || awsapi.Denied(l.err)
}

// forgive forgets the failures of a lane that has no work left to fail at.
func (l *lane) forgive() {
	if l.busy+len(l.nextPages) == 0 {
		l.failures, l.err, l.retryAt, l.owedSince = 0, nil, time.Time{}, time.Time{}
	}
}

// admit lets a lane's work go ahead if its time has come, and otherwise books a
// step for then. Nobody waits for a lane that keeps failing.
func (t *turn) admit(l *lane, at time.Time) (admitted bool) {
	if l.failing() {
		t.wake(at)
	} else {
		t.await(at)
	}
	return !at.After(t.now)
}

// open is admit for a new read.
func (t *turn) open(l *lane) (admitted bool) { return !l.full() && t.admit(l, l.readAt(t.now)) }

func (t *turn) readNextPages(l *lane) {
	for len(l.nextPages) > 0 && t.admit(l, l.pageAt(t.now)) {
		l.nextPages[0]()
		l.nextPages = l.nextPages[1:]
	}
}

// record counts the outcome of a lane's call towards its backoff.
func (t *turn) record(l *lane, err error) {
	l.err = err
	switch {
	case err == nil:
		l.failures, l.retryAt = 0, time.Time{}
		l.answered(t.now)
	case !t.now.Before(l.retryAt):
		// Calls that fail side by side are one failure.
		l.failures++
		l.retryAt = t.now.Add(t.jitter(callBackoff.After(l.failures)))
		if errors.Is(err, context.DeadlineExceeded) {
			l.cuts, l.cutAt = min(l.cutsAt(t.now)+1, mostCuts), t.now
		}
	}
}

func (l *lane) answered(now time.Time) {
	if l.owedSince = (time.Time{}); l.busy > 0 {
		l.owedSince = now
	}
}

// send hands out a call. The request runs outside the core, and finish inside.
func (t *turn) send(l *lane, request func(context.Context) error, finish func(error)) {
	l.busy++
	l.owedSince = pace.Sooner(l.owedSince, t.now)
	for _, limiter := range []*rate.Limiter{l.budget, l.share} {
		if limiter != nil {
			limiter.ReserveN(t.now, 1)
		}
	}
	t.out.Calls = append(t.out.Calls, &Call{request: request, lane: l, finish: finish})
}

// call is send for a call whose outcome is the lane's.
func (t *turn) call(l *lane, request func(context.Context) error, finish func(error)) {
	t.send(l, request, func(err error) {
		t.record(l, err)
		finish(err)
	})
}

// readAll reads a listing, with a call for each page. It gives all items or none.
func readAll[T any](t *turn, l *lane, pages fleet.Pages[T], finish func(items []T, began time.Time, err error)) {
	began := t.now
	if l.starts != nil {
		l.starts.ReserveN(t.now, 1)
	}
	var all []T
	var read func(token *string, try int)
	read = func(token *string, try int) {
		var items []T
		var next *string
		t.send(l, func(ctx context.Context) (err error) {
			items, next, err = pages(ctx, token)
			return err
		}, func(err error) {
			all = append(all, items...)
			if err == nil && next != nil && *next != "" {
				l.answered(t.now)
				l.pageDue = t.now
				l.nextPages = append(l.nextPages, func() { read(next, 1) })
				return
			}
			t.record(l, err)
			switch {
			case err == nil:
				finish(all, began, nil)
			case token != nil && (try < pageTries || awsapi.Throttled(err)):
				l.nextPages = append(l.nextPages, func() { read(token, try+1) })
			default:
				finish(nil, began, err)
			}
		})
	}
	read(nil, 1)
}
