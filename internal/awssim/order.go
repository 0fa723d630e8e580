package awssim

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"
)

// longestStagger is small beside any latency, and has room for many distinct delays.
const longestStagger = 200 * time.Microsecond

// arrivals counts the requests that are alike among those of one moment.
type arrivals struct {
	at    time.Time
	alike map[string]int
}

// stagger lets a time pass that follows from a request's text and [Config.Order].
// On a fake clock, requests that are sent, woken or given up together would
// otherwise go on in whichever order the runtime picks.
func (s *Sim) stagger(req *request) {
	if s.cfg.Order == 0 {
		return
	}
	s.mu.Lock()
	if now := time.Now(); !now.Equal(s.arrivals.at) {
		s.arrivals = arrivals{at: now, alike: map[string]int{}}
	}
	s.arrivals.alike[req.text]++
	sum := sha256.Sum256(fmt.Append(nil, s.cfg.Order, s.arrivals.at.UnixNano(), s.arrivals.alike[req.text], req.text))
	s.mu.Unlock()
	time.Sleep(time.Duration(1 + binary.BigEndian.Uint64(sum[:])%uint64(longestStagger)))
}
