package hooks

import (
	"slices"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/plan"
)

// settleTime is how long after a member starts to wait another replica, whose
// reads lag, may still put it back into a name.
const settleTime = 10 * time.Second

// Zones is what a Wait may ask about the published names.
type Zones struct {
	// ReadSince reports whether a name has been read or written by a request
	// that began at the given time or later. If not, it has the name read.
	ReadSince func(key plan.Key, since time.Time) bool
	// LastChange returns the latest change to a name.
	LastChange func(key plan.Key) *Propagation
	// LastSeenChange returns the latest change that was not this process's own.
	LastSeenChange func(key plan.Key) *Propagation
	// InSync returns when a change was in sync, or zero. If zero, it has Route 53 asked.
	InSync func(change *Propagation) time.Time
	// Stuck reports whether Route 53 refuses the name's write.
	Stuck func(key plan.Key) bool
}

// Wait is one member's stay in a state in which hooks can hold it.
type Wait struct {
	Instance string
	State    model.Lifecycle
	Actions  []*Action

	since time.Time
	ttl   time.Duration
	// out holds, for each shared name, the change since which it lacks the member.
	out     map[plan.Key]*exit
	settled bool
}

type exit struct {
	change *Propagation // nil while the name may hold the member
	ttl    time.Duration
	seen   *Propagation // the name's latest foreign change when last looked at
	// unclear is set if the name held a value that may have been the member's.
	unclear bool
}

// NewWait starts the wait of a member, for a group whose longest TTL is given.
func NewWait(instance string, state model.Lifecycle, ttl time.Duration, now time.Time) *Wait {
	return &Wait{Instance: instance, State: state, since: now, ttl: ttl, out: map[plan.Key]*exit{}}
}

// SetHooks gives the wait an action for each of the hooks that can be holding it.
func (w *Wait) SetHooks(ours []model.Hook) {
	var actions []*Action
	for _, hook := range ours {
		if hook.Launch && !w.State.AwaitsLaunchHook() || !hook.Launch && !w.State.AwaitsTerminateHook() {
			continue
		}
		if i := slices.IndexFunc(w.Actions, func(a *Action) bool { return a.Hook == hook }); i >= 0 {
			actions = append(actions, w.Actions[i])
		} else {
			actions = append(actions, &Action{Hook: hook})
		}
	}
	w.Actions = actions
}

// Deadline returns when an action is completed whatever the state of DNS.
func (w *Wait) Deadline(a *Action) time.Time {
	if a.Hook.Launch {
		return w.since.Add(Patience)
	}
	return w.since.Add(Patience + w.ttl)
}

// Launched reports whether all own names that the member can have are in sync.
func (w *Wait) Launched(names []plan.OwnName, zones Zones, now time.Time) bool {
	done := true
	for _, name := range names {
		switch {
		case zones.Stuck(name.Key) || zones.Stuck(name.Table):
		case name.Conflict:
			done = zones.ReadSince(name.Key, w.since) && done
		case !name.Published:
			done = false
		default:
			inSync := zones.InSync(zones.LastChange(name.Key))
			// Another replica may have written since, so the last word is a read's.
			done = !inSync.IsZero() && !now.Before(inSync) && zones.ReadSince(name.Key, later(inSync, w.since)) && done
		}
	}
	return done
}

// Drained reports whether no resolver that honours TTLs can still hand out the
// member under any of the shared names.
func (w *Wait) Drained(names []plan.SharedName, ledger *Ledger, zones Zones, now time.Time) bool {
	var forgotten time.Time
	known := true
	for _, name := range names {
		at := w.forgottenAt(name, ledger.names[name.Key], zones, now)
		known = known && !at.IsZero()
		forgotten = later(forgotten, at)
	}
	readSince := func(since time.Time) bool {
		read := !now.Before(since)
		for i := 0; i < len(names) && !now.Before(since); i++ {
			read = zones.ReadSince(names[i].Key, since) && read
		}
		return read
	}
	w.settled = w.settled || readSince(w.since.Add(settleTime))
	return known && readSince(forgotten)
}

// forgottenAt returns when the last answer that holds the member under one name
// expires, or zero if that is not known yet.
func (w *Wait) forgottenAt(name plan.SharedName, h *history, zones Zones, now time.Time) time.Time {
	if name.Conflict {
		// The conflict may have ended, and another replica have published the member.
		if zones.ReadSince(name.Key, w.since) {
			return w.since
		}
		return time.Time{}
	}
	x := w.out[name.Key]
	if x == nil {
		x = &exit{}
		w.out[name.Key] = x
	}
	x.ttl = max(x.ttl, name.TTL)
	if h != nil {
		if name.CachedUntil = later(name.CachedUntil, h.cachedUntil); now.Before(h.expires) {
			x.ttl = max(x.ttl, h.ttl)
		}
	}
	w.ttl = max(w.ttl, x.ttl, later(name.CachedUntil, w.since).Sub(w.since)-plan.AssumedPropagation)
	seen := zones.LastSeenChange(name.Key)
	switch {
	case name.Serves[w.Instance]:
		x.change = nil
		return time.Time{}
	case x.change != nil:
		if seen != x.seen && !w.settled {
			x.change = Assumed(now)
		}
	case name.Unclear:
		x.unclear = true
		return time.Time{}
	case !zones.ReadSince(name.Key, w.since):
		return time.Time{}
	default:
		x.change = Assumed(now)
	}
	x.seen = seen
	// A removal by this process, with nobody else's change since, needs no assumption.
	if h != nil && h.withdrawn[w.Instance] != nil && !x.unclear {
		x.change = h.withdrawn[w.Instance]
	}
	inSync := zones.InSync(x.change)
	if inSync.IsZero() {
		return inSync
	}
	return later(inSync.Add(x.ttl), name.CachedUntil)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
