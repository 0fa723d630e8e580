// Package hooks decides when a lifecycle action is done. It has no clock and
// does no I/O: the caller brings the time and makes the calls.
//
// AWS has no call that lists open actions, so a Wait follows a member's state,
// and a heartbeat finds out which of the hooks really hold it.
package hooks

import (
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/pace"
)

// The hook that dnsd:drain keeps on a group.
const (
	DrainName    = "dnsd-drain"
	DrainTimeout = 5 * time.Minute
)

// Patience is how long a member is held for DNS at most, on top of any TTL.
const Patience = 5 * time.Minute

// A call is tried again within the shortest timeout that a hook can have, 30 s.
var backoff = pace.Backoff{Shortest: time.Second, Longest: 15 * time.Second}

// Ours reports whether a hook is dnsd's to complete, given the --hook patterns.
func Ours(name string, globs []string) bool {
	// Hook names can hold slashes, which a * in a path pattern would not match.
	flat := strings.NewReplacer("/", "\x00")
	return strings.HasPrefix(name, "dnsd") || slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(flat.Replace(glob), flat.Replace(name))
		return matched
	})
}

// Call is a call to make for an action.
type Call int

// The calls.
const (
	Heartbeat Call = iota
	Complete
	// CompleteOverdue ends the action although DNS is not as it should be.
	CompleteOverdue
	// CompleteEarly does so before the deadline, as heartbeats cannot keep up.
	CompleteEarly
)

// Action is one hook's possible hold on a waiting member.
type Action struct {
	Hook model.Hook
	// Busy is set by the caller while a call for the action is under way.
	Busy bool
	// Sent is set by the caller too. A slow reply does not make the hook's timeout begin later.
	Sent time.Time

	// alive is when the hook's timeout last began, as far as is known.
	alive, beatAt, completeAt time.Time
	// In a row: heartbeats and completions that failed, and calls that found no hold.
	failedBeats, failedCompletions, misses int
	completed                              bool
}

// Open reports whether the hook is thought to be holding the member.
func (a *Action) Open() bool { return a.misses == 0 }

// Expires returns when the hook times out without another heartbeat.
func (a *Action) Expires() time.Time { return a.alive.Add(a.Hook.Timeout) }

// Endangers reports whether the hook would have its member terminated if it timed out.
func (a *Action) Endangers() bool { return a.Open() && a.Hook.Abandons }

// BeatsAnHour returns the fewest heartbeats that keep the hook from timing out.
func (a *Action) BeatsAnHour() int { return int(time.Hour/max(a.Hook.Timeout, time.Second)) + 1 }

// Next returns the action's next call and when it is due.
func (a *Action) Next(done bool, deadline, now time.Time) (Call, time.Time) {
	overdue := !now.Before(deadline)
	completion, completeAt := CompleteOverdue, pace.Latest(deadline, a.completeAt)
	if done {
		completion, completeAt = Complete, a.completeAt
	}
	// Keep sending heartbeats, but stop at the deadline unless the hook defaults to ABANDON.
	beatFirst := completeAt.After(now) && a.beatAt.Before(completeAt) && (!overdue || a.Hook.Abandons)
	if !a.Open() || beatFirst {
		return Heartbeat, a.beatAt
	}
	return completion, completeAt
}

func (a *Action) record(call Call, open bool, err error, now time.Time) (anew bool) {
	switch {
	case err != nil && call == Heartbeat:
		a.failedBeats++
		a.beatAt = now.Add(min(backoff.After(a.failedBeats), a.Hook.Timeout/6))
	case err != nil:
		a.failedCompletions++
		a.completeAt = now.Add(backoff.After(a.failedCompletions))
	case open && call == Heartbeat:
		anew = a.completed
		a.misses, a.failedBeats, a.completed = 0, 0, false
		a.alive, a.beatAt = a.Sent, a.Sent.Add(a.Hook.Timeout/3)
	case open:
		// Another hook may hold the member for long, and this one open again unseen.
		a.completed = true
		a.misses = math.MaxInt32
		a.beatAt = now.Add(backoff.Longest)
	default:
		a.misses++
		a.beatAt = now.Add(backoff.After(a.misses))
	}
	return anew
}
