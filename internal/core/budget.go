package core

import (
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
)

// These are in calls a second.
const (
	firstScalingRate = 30
	leastScalingRate = 4
	mostScalingRate  = 400
)

const (
	// Calls that are throttled within this time of each other are one sign.
	throttleEcho = 300 * time.Millisecond
	// throttleMemory is how long the rate is taken to be close to Auto Scaling's own.
	throttleMemory = 30 * time.Second
)

// scalingBudget paces all calls to Auto Scaling. They share one bucket, whose
// size AWS does not publish, so the budget speeds up until it is throttled.
type scalingBudget struct {
	calls *rate.Limiter
	// reads is the part of it that reads of groups may have.
	reads     *rate.Limiter
	throttled time.Time
}

func newScalingBudget() *scalingBudget {
	return &scalingBudget{calls: rate.NewLimiter(firstScalingRate, 140), reads: rate.NewLimiter(mostScalingRate, 10)}
}

func (b *scalingBudget) rate() float64 { return float64(b.calls.Limit()) }

// atLimit reports whether the rate is all that Auto Scaling allows.
func (b *scalingBudget) atLimit(now time.Time) bool { return now.Sub(b.throttled) < throttleMemory }

// record takes in the outcome of a call.
func (b *scalingBudget) record(err error, now time.Time) {
	const spare = 10
	next := b.rate()
	switch tokens := b.calls.TokensAt(now); {
	case awsapi.Throttled(err) && now.Sub(b.throttled) >= throttleEcho:
		b.throttled = now
		b.calls.ReserveN(now, max(0, int(tokens)))
		next *= 0.75
	case err != nil:
	case !b.atLimit(now) && (tokens < spare || next < firstScalingRate):
		next++
	case tokens < spare:
		// A throttled call costs little and an unused one may cost a hook, so it probes briskly.
		next += 0.25
	}
	b.calls.SetLimitAt(now, rate.Limit(min(max(next, leastScalingRate), mostScalingRate)))
}

// favourHooks leaves reads a tenth of the rate while hooks are short of calls.
func (b *scalingBudget) favourHooks(short bool, now time.Time) {
	limit := rate.Limit(mostScalingRate)
	if short && b.atLimit(now) {
		limit = max(1, b.calls.Limit()/10)
	}
	b.reads.SetLimitAt(now, limit)
}
