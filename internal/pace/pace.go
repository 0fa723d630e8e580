// Package pace says when to try again. It has no clock: callers bring the time.
package pace

import (
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// Backoff is a pause that doubles with each try, between two bounds.
type Backoff struct {
	Shortest, Longest time.Duration
}

// After returns the pause after so many tries, counted from 1.
func (b Backoff) After(tries int) time.Duration {
	const mostDoublings = 16
	return min(b.Shortest<<min(max(tries-1, 0), mostDoublings), b.Longest)
}

// Available returns when a limiter will hold so many tokens.
func Available(l *rate.Limiter, now time.Time, tokens float64) time.Time {
	lacking := tokens - l.TokensAt(now)
	if lacking <= 0 {
		return now
	}
	return now.Add(time.Duration(lacking/float64(l.Limit())*float64(time.Second)) + time.Millisecond)
}

// Latest returns the latest of some times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// Sooner returns the earlier of two times, of which the zero time means never.
func Sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
