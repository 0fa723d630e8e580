package route53

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/pace"
)

// Route 53's bucket for changes, less a margin for requests that overtake one
// another on the way. A creation or a deletion costs one.
const (
	changeRate  = 99
	changeBurst = 1490
)

// Budget mirrors Route 53's two token buckets, so that dnsd waits instead of
// being throttled. Apart from Pace it never blocks: callers ask when a request
// can go, and decide only then what it should carry.
type Budget struct {
	full rate.Limit
	// Every request counts against both. Only a write to a zone that has been
	// quiet may go when requests is empty, so reads never use up the larger burst.
	requests, writes *rate.Limiter
	changes          *rate.Limiter
}

// NewBudget allows so many requests a second, and five times that in a burst.
// With one write to each of many zones, the burst is twice as large.
func NewBudget(perSecond float64) *Budget {
	return &Budget{
		full:     rate.Limit(perSecond),
		requests: rate.NewLimiter(rate.Limit(perSecond), max(1, int(5*perSecond))),
		writes:   rate.NewLimiter(rate.Limit(perSecond), max(1, int(10*perSecond))),
		changes:  rate.NewLimiter(changeRate, changeBurst),
	}
}

// Pace waits for a request's token and takes it. It is safe for concurrent use.
func (b *Budget) Pace(ctx context.Context) error {
	return errors.Join(b.writes.Wait(ctx), b.requests.Wait(ctx))
}

// RequestAt returns when a request can go.
func (b *Budget) RequestAt(now time.Time) time.Time {
	return pace.Latest(pace.Available(b.requests, now, 1), b.FirstWriteAt(now))
}

// FirstWriteAt returns when a write can go to a zone that has been quiet.
func (b *Budget) FirstWriteAt(now time.Time) time.Time { return pace.Available(b.writes, now, 1) }

// SpareAt returns when a request can go and leave a reserve for writes.
func (b *Budget) SpareAt(now time.Time) time.Time {
	reserve := max(1, float64(b.requests.Burst())/3)
	return pace.Latest(pace.Available(b.requests, now, reserve), pace.Available(b.writes, now, reserve))
}

// ChangesAt returns when so many changes can go.
func (b *Budget) ChangesAt(now time.Time, changes int) time.Time {
	return pace.Available(b.changes, now, float64(changes))
}

// Changes returns how many changes can go now.
func (b *Budget) Changes(now time.Time) int { return int(b.changes.TokensAt(now)) }

// Spend takes the tokens for a request that carries so many changes.
func (b *Budget) Spend(now time.Time, changes int) {
	b.requests.AllowN(now, 1)
	b.writes.ReserveN(now, 1)
	b.changes.ReserveN(now, changes)
}

// Refund returns the tokens of changes that Route 53 did not look at.
func (b *Budget) Refund(now time.Time, changes int) { b.setChanges(now, b.Changes(now)+changes) }

// Throttled slows down after Route 53 refused a request for its rate. The
// error does not name the bucket, so both are taken to be nearly empty.
func (b *Budget) Throttled(now time.Time, changes int) {
	const slowest = 0.1
	b.setRate(now, max(b.requests.Limit()*0.75, b.full*slowest))
	for _, bucket := range []*rate.Limiter{b.requests, b.writes} {
		bucket.ReserveN(now, max(0, int(bucket.TokensAt(now))))
	}
	// A small batch says little about the change bucket. A large one is left
	// just enough to be sent again, whole but no larger.
	const large = 20
	if changes < large {
		b.Refund(now, changes)
		return
	}
	pause := b.RequestAt(now).Sub(now)
	b.setChanges(now, max(0, changes-int(pause.Seconds()*changeRate)+1))
}

// Succeeded speeds up again after a request that was not throttled.
func (b *Budget) Succeeded(now time.Time) {
	if limit := b.requests.Limit(); limit < b.full {
		b.setRate(now, min(b.full, limit+b.full/5))
	}
}

func (b *Budget) setRate(now time.Time, limit rate.Limit) {
	b.requests.SetLimitAt(now, limit)
	b.writes.SetLimitAt(now, limit)
}

func (b *Budget) setChanges(now time.Time, tokens int) {
	b.changes = rate.NewLimiter(changeRate, changeBurst)
	b.changes.ReserveN(now, changeBurst-min(max(tokens, 0), changeBurst))
}
