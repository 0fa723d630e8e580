package core

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/pace"
)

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
		t.readNextPages(l)
	}
	out := t.out
	out.Idle = !t.awaiting && !slices.ContainsFunc(t.lanes, func(l *lane) bool { return l.busy > 0 && !l.failing() })
	t.out, t.awaiting = Output{}, false
	return out
}

func (t *turn) jitter(pause time.Duration) time.Duration {
	return pause/2 + time.Duration(t.random.Int64N(int64(pause/2)))
}

// sortNeeds puts needs in an order that does not depend on how they were found.
func sortNeeds(needs []facts.Need) []facts.Need {
	slices.SortFunc(needs, func(a, b facts.Need) int { return cmp.Or(a.Compare(b.Dep), a.Since.Compare(b.Since)) })
	return needs
}
