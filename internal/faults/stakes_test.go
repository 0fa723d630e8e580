package faults

import (
	"hash/maphash"
	"slices"
	"strconv"
	"time"
)

// stake is the oracle's memory of who has had to do with a name.
type stake struct {
	// digest sums up the claims on the name, and changed is when it last changed.
	digest  uint64
	changed time.Time
	// groups and members are all that have ever had a claim on it.
	groups, members []string
	// reliesOn holds the names that its values follow: targets and slot records.
	reliesOn   []dnsName
	written    lastWrite
	longestTTL time.Duration
}

// lastWrite is the latest write to a name.
type lastWrite struct {
	by string
	at time.Time
	// digest is that of the claims at the time, and steady is how long they lasted.
	digest uint64
	steady span
	// fleetChanged is the last change to the fleet before it.
	fleetChanged time.Time
}

var digestSeed = maphash.MakeSeed()

// slotsOf returns the name under which the oracle keeps a pool's slot records,
// which move as templates change. The tests give each service one pool, and name
// its groups after it.
func slotsOf(zone, group string) dnsName { return dnsName{zone, tablePrefix + serviceOf(group)} }

func include[T comparable](list []T, item T) []T {
	var zero T
	if item == zero || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (w *world) stakeIn(n dnsName) *stake {
	if w.stakes[n] == nil {
		w.stakes[n] = &stake{}
	}
	return w.stakes[n]
}

// updateStakes notes which names the latest change of the fleet concerns.
func (w *world) updateStakes() {
	digests := make(map[dnsName]uint64, len(w.claimed))
	lowestTTL := make(map[dnsName]int64, len(w.claimed))
	for _, c := range w.claims {
		if ttl, ok := lowestTTL[c.dnsName]; !ok || c.ttl < ttl {
			lowestTTL[c.dnsName] = c.ttl
		}
		s := w.stakeIn(c.dnsName)
		s.groups = include(s.groups, c.group)
		s.members = include(s.members, c.member)
		s.longestTTL = max(s.longestTTL, time.Duration(c.ttl)*time.Second)
		if c.numbered {
			s.reliesOn = include(s.reliesOn, slotsOf(c.home, c.group))
		}
		if c.points() {
			s.reliesOn = include(s.reliesOn, c.target())
		}
		if c.rank != unpublished || c.staying != unpublished || c.drains {
			digests[c.dnsName] += maphash.Comparable(digestSeed, c)
		}
	}
	// A claim that is not published still has a say in the TTL.
	for n := range digests {
		digests[n] += maphash.Comparable(digestSeed, lowestTTL[n])
	}
	pools := w.fleet.pools()
	for _, g := range w.fleet.groups {
		if template := g.numbered(); template.name != "" {
			n := slotsOf(template.zone, g.Name)
			digests[n] += w.stakeIn(n).addPool(g.Name, pools[template], w.fleet.numbers) + maphash.Comparable(digestSeed, g.Name+" "+strconv.Itoa(g.Desired))
		}
	}
	for n := range w.claimed {
		w.stakes[n].setDigest(digests[n])
	}
	for n, digest := range digests {
		w.stakes[n].setDigest(digest)
	}
	w.claimed = digests
}

// addPool notes a group's pool, and returns a digest of all that decides its slots.
func (s *stake) addPool(group string, p pool, numbers map[string]int) uint64 {
	type candidate struct {
		id, state, power string
		slot             int
		seated           bool
	}
	s.groups = include(s.groups, group)
	digest := maphash.Comparable(digestSeed, [2]int{p.first, p.count})
	for _, m := range p.members {
		s.members = include(s.members, m.ID)
		slot, seated := numbers[m.ID]
		digest += maphash.Comparable(digestSeed, candidate{m.ID, m.LifecycleState, m.State, slot, seated})
	}
	return digest
}

func (s *stake) setDigest(digest uint64) {
	if digest == s.digest {
		return
	}
	s.digest = digest
	s.changed = time.Now()
	if s.written.steady.to.IsZero() {
		s.written.steady.to = s.changed
	}
}

func (s *stake) noteWrite(caller string, fleetChanged time.Time) {
	s.written = lastWrite{by: caller, at: time.Now(), digest: s.digest, steady: span{from: s.changed}, fleetChanged: fleetChanged}
}

// concernOf returns all that a name's values depend on.
func (w *world) concernOf(n dnsName) concern {
	s := w.stakeIn(n)
	c := concern{names: append([]dnsName{n}, s.reliesOn...), groups: s.groups}
	if len(c.groups) == 0 {
		// Only a mixed view of the fleet asked for the name, so it can be any group's.
		c.groups = w.groupNames
	}
	return c
}
