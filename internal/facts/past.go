package facts

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/pace"
	"dnsd/internal/stored"
)

// AssumedPropagation is how long a change is taken to need to reach all of
// Route 53's servers when it cannot be asked.
const AssumedPropagation = time.Minute

// pastMemory is how long a past is kept after the last resolver has forgotten it.
const pastMemory = 5 * time.Minute

// Change is a write on its way to all of Route 53's servers.
type Change struct {
	// ID is empty for a change that was only seen.
	ID string
	// InSync is zero until Route 53 says so. Without an id it is an assumption.
	InSync time.Time
	began  time.Time
}

// Sent returns the change of a request that began at a time.
func Sent(id string, began time.Time) *Change { return &Change{ID: id, began: began} }

// Assumed returns a change that was first seen at a time.
func Assumed(seen time.Time) *Change {
	return &Change{InSync: seen.Add(AssumedPropagation), began: seen}
}

// PutInSync takes in Route 53's word that a change is in sync.
func (c *Change) PutInSync(now time.Time) { c.InSync = now }

// PutUntraceable takes in that Route 53 will not say whether a change is in sync.
func (c *Change) PutUntraceable(now time.Time) { c.InSync = now.Add(AssumedPropagation) }

// Cached is how long resolvers can hold answers from before a cut in the TTL.
type Cached struct {
	Until time.Time
	// Span is how long that was when it was written, which no clock's error changes.
	// It is 0 for a marker that does not say when it was written.
	Span time.Duration
}

// With returns the longer of the two.
func (c Cached) With(other Cached) Cached {
	return Cached{pace.Latest(c.Until, other.Until), max(c.Span, other.Span)}
}

// Cached returns what the name's marker says of earlier answers. The marker was
// written before it was seen, however fast its writer's clock.
func (n *Name) Cached() Cached {
	if n.Marker == nil || n.Marker.CachedUntil <= 0 {
		return Cached{}
	}
	c := Cached{Until: time.Unix(n.Marker.CachedUntil, 0)}
	if written := n.Marker.Written(); !written.IsZero() {
		c.Span = max(c.Until.Sub(written), time.Second)
		c.Until = pace.Sooner(c.Until, n.Change.began.Add(c.Span))
	}
	return c
}

// Past is how a name was served before its latest change, which resolvers remember.
type Past struct {
	// TTL is that of the answers before the change, which last until Expires.
	TTL     time.Duration
	Expires time.Time
	// Cached is for the answers before those.
	Cached Cached

	groups []string // hashes; none for an own name
	// withdrawn holds this process's removals, by instance. Anyone else's change
	// empties it, as that may have put a member back and taken it out again.
	withdrawn map[string]Withdrawal
}

// Withdrawal is a write that took a member out of a name, and the TTL that it had been served with.
type Withdrawal struct {
	*Change
	TTL time.Duration
}

// TTL returns the longest TTL of the sets that the name's marker owns.
func (n *Name) TTL() (ttl time.Duration) {
	for _, sets := range [][]model.RecordSet{n.Sets, n.Beside} {
		for _, set := range sets {
			if n.Marker != nil && slices.Contains(n.Marker.Types, set.Type) && !isOthers(set, n.Marker.Owner) {
				ttl = max(ttl, time.Duration(set.TTL)*time.Second)
			}
		}
	}
	return ttl
}

// remember notes how a name is served just before it changes. It returns nil
// unless that is one of the owner's shared names, or keep is set.
func (z *Zone) remember(key stored.Key, keep bool, now time.Time) *Past {
	n, past := z.name(key.Name), z.remembered[key.Name]
	if n.Marker == nil || n.Marker.Own && !keep || key.IsSlotRecord() {
		return past
	}
	if past == nil {
		past = &Past{withdrawn: map[string]Withdrawal{}}
		z.remembered[key.Name] = past
	}
	if !n.Marker.Own {
		past.groups = slices.Compact(slices.Sorted(slices.Values(append(past.groups, n.Marker.Groups...))))
	}
	past.Cached = past.Cached.With(n.Cached())
	if n.TTL() < past.TTL {
		past.Cached = past.Cached.With(Cached{past.Expires, AssumedPropagation + past.TTL})
	}
	past.TTL, past.Expires = n.TTL(), now.Add(AssumedPropagation+n.TTL())
	return past
}

func (p *Past) withdraw(instances []string, change *Change) {
	for _, id := range instances {
		if p != nil {
			p.withdrawn[id] = Withdrawal{change, p.TTL}
		}
	}
}

func (p *Past) clearWithdrawals() {
	if p != nil {
		clear(p.withdrawn)
	}
}

// Withdrawal returns this process's removal of a member, if nobody else has changed the name since.
func (p Past) Withdrawal(instance string) Withdrawal { return p.withdrawn[instance] }

func (z *Zone) forgetPast(now time.Time) {
	maps.DeleteFunc(z.remembered, func(_ string, p *Past) bool {
		maps.DeleteFunc(p.withdrawn, func(_ string, w Withdrawal) bool { return now.Sub(w.began) > w.TTL+2*pastMemory })
		return now.Sub(pace.Latest(p.Expires, p.Cached.Until)) > pastMemory
	})
}

// Past returns what resolvers may remember of a name.
func (s *Store) Past(key stored.Key) Past {
	if past := s.Zone(key.Zone).remembered[key.Name]; past != nil {
		return *past
	}
	return Past{}
}

// Remembered returns the shared names that have changed lately with a group
// behind them, in no order. One that is gone by now may still be in a resolver.
func (s *Store) Remembered(g *Group) (keys []stored.Key) {
	for _, z := range s.Zones {
		for name, past := range z.remembered {
			if slices.Contains(past.groups, g.hashes[z.ID]) {
				keys = append(keys, z.key(name))
			}
		}
	}
	return keys
}
