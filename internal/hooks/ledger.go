package hooks

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/plan"
)

// Propagation is a change on its way to all of Route 53's servers.
type Propagation struct {
	// ID is the change's id. It is empty for a change that was only seen.
	ID string
	// InSync is zero until Route 53 says so; without an id it is an assumption.
	InSync time.Time
}

// Assumed returns the propagation of a change that was first seen now.
func Assumed(now time.Time) *Propagation {
	return &Propagation{InSync: now.Add(plan.AssumedPropagation)}
}

// Ledger remembers how shared names were served lately, since resolvers do.
type Ledger struct {
	names map[plan.Key]*history
}

type history struct {
	groups []string
	ttl    time.Duration
	// expires is when no resolver has an answer from before the last change.
	expires time.Time
	// cachedUntil outlives the marker that it was read from.
	cachedUntil time.Time
	// withdrawn holds this process's removals, by instance. Anyone else's change
	// empties it, as that may have put a member back and taken it out again.
	withdrawn map[string]*Propagation
}

// Wrote notes this process's own change to a shared name.
func (l *Ledger) Wrote(key plan.Key, before plan.Serving, withdrawn []string, change *Propagation, now time.Time) {
	h := l.note(key, before, now)
	for _, instance := range withdrawn {
		h.withdrawn[instance] = change
	}
}

// Saw notes that a read found a shared name changed.
func (l *Ledger) Saw(key plan.Key, before plan.Serving, now time.Time) {
	clear(l.note(key, before, now).withdrawn)
}

func (l *Ledger) note(key plan.Key, before plan.Serving, now time.Time) *history {
	if l.names == nil {
		l.names = map[plan.Key]*history{}
	}
	h := l.names[key]
	if h == nil {
		h = &history{withdrawn: map[string]*Propagation{}}
		l.names[key] = h
	}
	h.groups = slices.Compact(slices.Sorted(slices.Values(append(h.groups, before.Groups...))))
	h.cachedUntil = later(h.cachedUntil, before.CachedUntil)
	if expires := now.Add(plan.AssumedPropagation + before.TTL); expires.After(h.expires) {
		h.ttl, h.expires = before.TTL, expires
	}
	return h
}

// Recent returns the names that have changed lately with a group behind them.
// A name that is gone by now may still be in a resolver.
func (l *Ledger) Recent(group string) []plan.Key {
	var keys []plan.Key
	for key, h := range l.names {
		if _, behind := slices.BinarySearch(h.groups, group); behind {
			keys = append(keys, key)
		}
	}
	return keys
}

// Forget drops what no resolver remembers, and the members that are gone.
func (l *Ledger) Forget(now time.Time, known func(instance string) bool) {
	maps.DeleteFunc(l.names, func(_ plan.Key, h *history) bool {
		maps.DeleteFunc(h.withdrawn, func(instance string, _ *Propagation) bool { return !known(instance) })
		return now.After(later(h.expires, h.cachedUntil).Add(Patience))
	})
}
