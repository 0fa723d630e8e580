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

// Past is how a shared name was served before its latest changes, which resolvers remember.
type Past struct {
	// TTL is that of the answers which last longest, until Expires.
	TTL     time.Duration
	Expires time.Time
	// CachedUntil is from the markers that the name had.
	CachedUntil time.Time

	groups []string // hashes
	// withdrawn holds this process's removals, by instance. Anyone else's change
	// empties it, as that may have put a member back and taken it out again.
	withdrawn map[string]*Change
}

// TTL returns the longest TTL of the sets that the name's marker owns.
func (n *Name) TTL() (ttl time.Duration) {
	if n.Marker != nil {
		for _, t := range n.Marker.Types {
			ttl = max(ttl, time.Duration(model.FindSet(n.Sets, t).TTL)*time.Second)
		}
	}
	return ttl
}

// remember notes how a name is served just before it changes. It returns nil
// unless that is one of the owner's shared names.
func (z *Zone) remember(key stored.Key, now time.Time) *Past {
	n, past := z.name(key.Name), z.remembered[key.Name]
	if n.Marker == nil || n.Marker.Own || key.IsSlotRecord() {
		return past
	}
	if past == nil {
		past = &Past{withdrawn: map[string]*Change{}}
		z.remembered[key.Name] = past
	}
	past.groups = slices.Compact(slices.Sorted(slices.Values(append(past.groups, n.Marker.Groups...))))
	past.CachedUntil = pace.Latest(past.CachedUntil, time.Unix(n.Marker.CachedUntil, 0))
	if expires := now.Add(AssumedPropagation + n.TTL()); expires.After(past.Expires) {
		past.TTL, past.Expires = n.TTL(), expires
	}
	return past
}

func (p *Past) withdraw(instances []string, change *Change) {
	for _, id := range instances {
		if p != nil {
			p.withdrawn[id] = change
		}
	}
}

func (p *Past) clearWithdrawals() {
	if p != nil {
		clear(p.withdrawn)
	}
}

// Withdrawal returns this process's removal of a member, if nobody else has changed the name since.
func (p Past) Withdrawal(instance string) *Change { return p.withdrawn[instance] }

func (z *Zone) forgetPast(now time.Time) {
	maps.DeleteFunc(z.remembered, func(_ string, p *Past) bool {
		maps.DeleteFunc(p.withdrawn, func(_ string, c *Change) bool { return now.Sub(c.began) > p.TTL+2*pastMemory })
		return now.Sub(pace.Latest(p.Expires, p.CachedUntil)) > pastMemory
	})
}

// Past returns what resolvers may remember of a shared name.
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
