package core

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
	"dnsd/internal/facts"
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

// Call is one request to AWS.
type Call struct {
	request func(context.Context) error
	err     error
	lane    *lane
	finish  func(error)
}

// Make makes the request. It touches none of the core's state, so it can run on any goroutine.
func (c *Call) Make(ctx context.Context) { c.err = c.request(ctx) }

// turn is the time and the output that all parts of the core share.
type turn struct {
	// now rises with every input, so any two things that it stamps are in order.
	now, started time.Time
	random       *rand.Rand
	lanes        []*lane
	out          Output
	awaiting     bool
}

func newTurn(seed uint64, now time.Time) *turn {
	return &turn{now: now, started: now, random: rand.New(rand.NewPCG(seed, 0))}
}

func (t *turn) advance(now time.Time) { t.now = pace.Latest(now, t.now.Add(time.Nanosecond)) }

// wake has the core stepped again by a time, if that is still to come.
func (t *turn) wake(at time.Time) {
	if at.After(t.now) {
		t.out.Wake = pace.Sooner(t.out.Wake, at)
	}
}

// await is wake for work that must be done before the core counts as idle.
func (t *turn) await(at time.Time) {
	t.wake(at)
	t.awaiting = t.awaiting || at.After(t.now)
}

func (t *turn) end() Output {
	for _, l := range t.lanes {
		for len(l.nextPages) > 0 && t.admit(l, l.pageAt(t.now)) {
			l.nextPages[0]()
			l.nextPages = l.nextPages[1:]
		}
	}
	out := t.out
	out.Idle = !t.awaiting && !slices.ContainsFunc(t.lanes, func(l *lane) bool { return l.busy > 0 && !l.failing() })
	t.out, t.awaiting = Output{}, false
	return out
}

func (t *turn) jitter(pause time.Duration) time.Duration {
	return pause/2 + time.Duration(t.random.Int64N(int64(pause/2)))
}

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
	failures  int
	err       error
	retryAt   time.Time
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
		l.failures, l.err, l.retryAt = 0, nil, time.Time{}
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

// record counts the outcome of a lane's call towards its backoff.
func (t *turn) record(l *lane, err error) {
	l.err = err
	switch {
	case err == nil:
		l.failures, l.retryAt = 0, time.Time{}
	case !t.now.Before(l.retryAt):
		// Calls that fail side by side are one failure.
		l.failures++
		l.retryAt = t.now.Add(t.jitter(callBackoff.After(l.failures)))
		if errors.Is(err, context.DeadlineExceeded) {
			l.cuts, l.cutAt = min(l.cutsAt(t.now)+1, mostCuts), t.now
		}
	}
}

// send hands out a call. The request runs outside the core, and finish inside.
func (t *turn) send(l *lane, request func(context.Context) error, finish func(error)) {
	l.busy++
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

// sortNeeds puts needs in an order that does not depend on how they were found.
func sortNeeds(needs []facts.Need) []facts.Need {
	slices.SortFunc(needs, func(a, b facts.Need) int { return cmp.Or(a.Compare(b.Dep), a.Since.Compare(b.Since)) })
	return needs
}

// wishList holds what is to be read, in order of asking, each since a time.
type wishList struct {
	order []string
	since map[string]time.Time
}

func (w *wishList) add(key string, since time.Time) {
	if w.since == nil {
		w.since = map[string]time.Time{}
	}
	if _, listed := w.since[key]; !listed {
		w.order = append(w.order, key)
	}
	w.since[key] = pace.Latest(w.since[key], since)
}

// fate is what becomes of a wish.
type fate int

const (
	granted fate = iota
	dropped
	deferred
)

// take removes and returns up to n of the wishes that can be granted.
func (w *wishList) take(n int, judge func(key string, since time.Time) fate) (taken []string) {
	var kept []string
	i := 0
	for ; i < len(w.order) && len(taken) < n; i++ {
		key := w.order[i]
		switch judge(key, w.since[key]) {
		case deferred:
			kept = append(kept, key)
			continue
		case granted:
			taken = append(taken, key)
		default:
		}
		delete(w.since, key)
	}
	w.order = w.order[i-len(kept):]
	copy(w.order, kept)
	if len(w.order) == 0 {
		*w = wishList{}
	}
	return taken
}
