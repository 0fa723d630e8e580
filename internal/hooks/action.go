// Package hooks decides when a lifecycle action is done. It has no clock and
// does no I/O: the caller brings the time and makes the calls.
//
// AWS has no call that lists open actions, so a Wait follows a member's state,
// and a heartbeat finds out which of the hooks really hold it.
package hooks

import (
	"path"
	"slices"
	"strings"
	"time"

	"dnsd/internal/model"
)

// The hook that dnsd:drain keeps on a group.
const (
	DrainName    = "dnsd-drain"
	DrainTimeout = 5 * time.Minute
)

const (
	// Patience is how long a member is held for DNS at most, on top of any TTL.
	Patience = 5 * time.Minute
	// A hook that does not hold the member yet is tried again within the
	// shortest timeout that a hook can have, 30 s.
	longestProbe = 15 * time.Second
)

// Ours reports whether a hook is dnsd's to complete, given the --hook patterns.
func Ours(name string, globs []string) bool {
	// Hook names can hold slashes, which a * in a path pattern would not match.
	flat := strings.NewReplacer("/", "\x00")
	return strings.HasPrefix(name, "dnsd") || slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(flat.Replace(glob), flat.Replace(name))
		return matched
	})
}

// Step is a call to make for an action.
type Step int

// The steps.
const (
	Heartbeat Step = iota
	Complete
	// CompleteOverdue ends the action although DNS is not as it should be.
	CompleteOverdue
)

// Action is one hook's possible hold on a waiting member.
type Action struct {
	Hook model.Hook
	// Busy is set by the caller while a call for the action is under way.
	Busy bool

	beatAt, retryAt       time.Time
	beatPause, retryPause time.Duration // after failures
	probe                 time.Duration // not zero while the hook is not holding the member
	completed             bool
}

// Open reports whether the hook is thought to be holding the member.
func (a *Action) Open() bool { return a.probe == 0 }

// Next returns the action's next step and when it is due.
func (a *Action) Next(done bool, deadline, now time.Time) (Step, time.Time) {
	switch {
	case !a.Open():
		return Heartbeat, a.beatAt
	case now.Before(a.retryAt) && (now.Before(deadline) || a.Hook.Abandons):
		// While completing fails, only a timeout that would continue is left to run out.
		return Heartbeat, a.beatAt
	case done:
		return Complete, a.retryAt
	case !now.Before(deadline):
		return CompleteOverdue, a.retryAt
	}
	return Heartbeat, a.beatAt
}

// Record takes the answer to a step. It reports whether the hook is holding the
// member anew, which means that the member has been through other states unseen.
func (a *Action) Record(step Step, open bool, err error, now time.Time) (anew bool) {
	switch {
	case err != nil && step == Heartbeat:
		a.beatPause = doubled(a.beatPause, min(longestProbe, a.Hook.Timeout/6))
		a.beatAt = now.Add(a.beatPause)
	case err != nil:
		a.retryPause = doubled(a.retryPause, longestProbe)
		a.retryAt = now.Add(a.retryPause)
	case open && step == Heartbeat:
		anew = a.completed
		a.probe, a.beatPause, a.completed, a.beatAt = 0, 0, false, now.Add(max(a.Hook.Timeout/3, time.Second))
	case open:
		a.probe, a.completed, a.beatAt = longestProbe, true, now.Add(longestProbe)
	default:
		a.probe = doubled(a.probe, longestProbe)
		a.beatAt = now.Add(a.probe)
	}
	return anew
}

func doubled(pause, longest time.Duration) time.Duration {
	return max(min(2*pause, longest), time.Second)
}
