package awssim

import "time"

// Bucket is the size and refill rate of a token bucket.
type Bucket struct {
	Burst     float64
	PerSecond float64
}

type bucket struct {
	Bucket
	off       bool
	neighbour float64 // tokens a second that others in the account take
	tokens    float64
	at        time.Time
}

func newBucket(b Bucket, off bool) bucket {
	return bucket{Bucket: b, off: off, tokens: b.Burst, at: time.Now()}
}

func (b *bucket) refill(now time.Time) {
	gained := now.Sub(b.at).Seconds() * (b.PerSecond - b.neighbour)
	b.tokens, b.at = max(0, min(b.Burst, b.tokens+gained)), now
}

func (b *bucket) has(now time.Time, n int) bool {
	const rounding = 1e-6 // a client that keeps exactly to the rate must pass
	b.refill(now)
	return b.off || b.tokens+rounding >= float64(n)
}

func (b *bucket) spend(now time.Time, n int) {
	b.refill(now)
	b.tokens = max(0, b.tokens-float64(n))
}

// SetNeighbour has another tool in the account take so many of Route 53's
// request and change tokens every second, ahead of all callers.
func (s *Sim) SetNeighbour(requests, changes float64) {
	s.lock()
	defer s.unlock()
	s.requests.refill(s.now)
	s.changes.refill(s.now)
	s.requests.neighbour, s.changes.neighbour = requests, changes
}

// SpendTokens has another tool in the account take up to so many tokens now.
func (s *Sim) SpendTokens(requests, changes int) {
	s.lock()
	defer s.unlock()
	s.requests.spend(s.now, requests)
	s.changes.spend(s.now, changes)
}
