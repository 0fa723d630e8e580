package awssim

import (
	"context"
	"math"
	"time"
)

// Forever is how long a call that hangs sleeps.
const Forever = time.Duration(math.MaxInt64)

// Sleeper lets time pass in a call. An error ends the call there.
type Sleeper func(time.Duration) error

type sleeperKey struct{}

// WithSleeper has a request pass all of its latency, delays and hangs in sleep,
// so that a test can decide the order in which calls take effect. It does not
// cover the wait of a long poll.
func WithSleeper(ctx context.Context, sleep Sleeper) context.Context {
	return context.WithValue(ctx, sleeperKey{}, sleep)
}
