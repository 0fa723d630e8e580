package faults

import (
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awssim"
)

// truth is the oracle's memory of the fleet: above all, since when each thing
// has been so without a break.
type truth struct {
	fleet  fleet
	claims []claim
	past   []moment
	// changed is when the fleet last changed.
	changed time.Time
	// meant holds each group's rules from before any typo.
	meant map[string][]rule

	// owed holds the values of serving members, which no write may take away.
	owed map[fact]lasting[claim]
	// numbered holds the members that have a right to keep their slot, and roomy the
	// pools that have a slot for every member.
	numbered map[string]lasting[struct{}]
	roomy    map[dnsName]lasting[struct{}]
	states   map[string]lasting[string]
	// governed holds, for each group, the tags that it has.
	governed map[string]lasting[string]
	// origins says whose each value is that a rule has ever given a member.
	origins map[fact]claim

	// groupNames holds every group that there has been.
	groupNames []string
	standings  map[string]lasting[standing]
	// single holds the groups that want exactly one member.
	single map[string]lasting[standing]
	// membersChanged is when a member of each group last changed.
	membersChanged map[string]time.Time
	firstLaunched  map[string]time.Time
	// left is since when each member has been owed no name at all.
	left       map[string]time.Time
	ec2Changes []ec2Change

	stakes map[dnsName]*stake
	// claimed holds the digests of the names that have a claim now.
	claimed map[dnsName]uint64
}

// standing is what decides how all of a group's names are treated. A group that
// has gone has the zero standing.
type standing struct {
	tags           string
	held, deleting bool
}

// ec2Change is a change to a member of which Auto Scaling shows no sign.
type ec2Change struct {
	member, group string
	at, launched  time.Time
	hasEvent      bool
	altersHold    bool
}

// lasting is something that has been so since a time.
type lasting[T comparable] struct {
	is    T
	since time.Time
}

// carry returns what is so now, each with the time since when it has been.
func carry[K, T comparable](before map[K]lasting[T], now map[K]T) map[K]lasting[T] {
	after := make(map[K]lasting[T], len(now))
	for key, is := range now {
		if old, ok := before[key]; ok && old.is == is {
			after[key] = old
		} else {
			after[key] = lasting[T]{is, time.Now()}
		}
	}
	return after
}

// throughout reports whether something has been so since before a time.
func (l lasting[T]) throughout(from time.Time) bool {
	return !l.since.IsZero() && l.since.Before(from)
}

func newTruth() truth {
	return truth{
		meant:          map[string][]rule{},
		origins:        map[fact]claim{},
		membersChanged: map[string]time.Time{},
		firstLaunched:  map[string]time.Time{},
		left:           map[string]time.Time{},
		stakes:         map[dnsName]*stake{},
	}
}

func (w *world) fleetChanged() {
	before := w.fleet
	w.changed, w.fleet.groups = time.Now(), nil
	states, governed := map[string]string{}, map[string]string{}
	for _, g := range w.sim.Groups() {
		c := w.scope().readTags(g.Tags)
		if !c.held {
			w.meant[g.Name] = c.rules
		}
		governed[g.Name] = describeTags(g.Tags)
		for i, m := range g.Instances {
			if w.quirks.PendingHasNoPublicIP && m.State == "pending" {
				g.Instances[i].PublicIP = ""
			}
			if states[m.ID] = m.LifecycleState; w.states[m.ID].is != m.LifecycleState {
				w.note("  %s %s is %s (%s %s %s)", g.Name, m.ID, m.LifecycleState, m.PrivateIP, m.PublicIP, m.IPv6)
			}
		}
		c.held = c.held || group{g, c}.unusableRule()
		w.fleet.groups = append(w.fleet.groups, group{g, c})
	}
	for _, id := range slices.Sorted(maps.Keys(w.states)) {
		if states[id] == "" {
			w.note("  %s has gone", id)
		}
	}
	w.states, w.governed = carry(w.states, states), carry(w.governed, governed)
	w.noteStandings()
	w.noteMembers(before)
	w.reckon()
}

func (w *world) noteStandings() {
	standings := map[string]standing{}
	for name := range w.standings {
		standings[name] = standing{}
	}
	for _, g := range w.fleet.groups {
		w.groupNames = include(w.groupNames, g.Name)
		standings[g.Name] = standing{w.governed[g.Name].is, g.held, g.Deleting}
	}
	w.standings = carry(w.standings, standings)
	maps.DeleteFunc(standings, func(name string, s standing) bool { return w.group(name).Desired != 1 || s.held || s.deleting })
	w.single = carry(w.single, standings)
}

// noteMembers notes how the members differ from those of the fleet before.
func (w *world) noteMembers(before fleet) {
	now := time.Now()
	for _, g := range w.fleet.groups {
		for _, m := range g.Instances {
			old, known := before.member(m.ID)
			if !known {
				w.firstLaunched[m.ID] = m.LaunchTime
			}
			if !sameInGroup(old, m) || !sameInEC2(old, m) {
				w.membersChanged[g.Name] = now
			}
			if ownRank(m) == serving {
				delete(w.left, m.ID)
			}
			// A stay in the warm pool can fall between two polls, and leave only a new address.
			readdressed := m.PublicIP != "" && m.PublicIP != old.PublicIP
			if known && !sameInEC2(old, m) && (old.LifecycleState == m.LifecycleState || readdressed) {
				w.ec2Changes = append(w.ec2Changes, ec2Change{
					member:     m.ID,
					group:      g.Name,
					at:         now,
					launched:   old.LaunchTime,
					hasEvent:   old.State != m.State,
					altersHold: g.held != before.group(g.Name).held,
				})
			}
		}
	}
	for _, g := range before.groups {
		for _, old := range g.Instances {
			m, listed := w.fleet.member(old.ID)
			if !listed {
				w.membersChanged[g.Name] = now
			}
			if ownRank(old) == serving && ownRank(m) != serving {
				w.left[old.ID] = now
			}
		}
	}
}

// reckon works out what is owed to whom. A typo takes no name away, so it goes
// by the rules that were meant.
func (w *world) reckon() {
	meant := fleet{groups: slices.Clone(w.fleet.groups), numbers: w.numbers()}
	w.fleet.numbers, w.fleet.homes = meant.numbers, w.homesByGroup()
	meant.homes = w.fleet.homes
	for i, g := range meant.groups {
		meant.groups[i].rules = w.meant[g.Name]
	}
	w.claims = w.fleet.claims()
	w.past = append(w.past, moment{time.Now(), w.fleet, w.seats})
	w.updateStakes()
	w.findings.current = false
	meantClaims := w.claims
	if slices.ContainsFunc(w.fleet.groups, func(g group) bool { return g.held }) {
		meantClaims = meant.claims()
	}
	owed := map[fact]claim{}
	for _, c := range meantClaims {
		if c.ttl, c.cuts, c.drains = 0, false, false; c.member != "" && c.value != "" {
			w.origins[c.fact] = c
		}
		c.route = ""
		// Allowance: a member in standby stays listed when its instance is gone, so
		// two reads of EC2 that omit it are an absence.
		if c.rank == serving && c.value != "" && (!w.isHidden(c.member) || w.states[c.member].is != "Standby") {
			owed[c.fact] = c
		}
	}
	numbered, roomy := map[string]struct{}{}, map[dnsName]struct{}{}
	for template, p := range meant.pools() {
		for _, m := range p.members {
			numbered[m.ID] = struct{}{}
		}
		lacking, surplus := 0, false
		for name := range p.kept {
			members, _ := meant.active(meant.group(name))
			// A holder that is shut down keeps its number while its group lists it, and a replacement does not wait for that.
			surplus = surplus || slices.ContainsFunc(meant.group(name).Instances, func(m awssim.Instance) bool {
				return m.LifecycleState == "Terminating" || m.LifecycleState == "Terminating:Wait" || m.State == "terminated"
			})
			lacking, surplus = lacking+max(0, meant.group(name).Desired-members), surplus || members > meant.group(name).Desired
		}
		if !surplus && !slices.ContainsFunc(p.members, isLeaving) && len(p.members) <= p.count && len(meant.vacancies(p)) >= len(meant.unseated(p))+lacking {
			roomy[template] = struct{}{}
		}
	}
	w.owed, w.numbered, w.roomy = carry(w.owed, owed), carry(w.numbered, numbered), carry(w.roomy, roomy)
}

// numbers returns the slots that the slot records give the groups' members.
func (w *world) numbers() map[string]int {
	numbers := map[string]int{}
	for id := range w.states {
		if s, ok := w.seats[holderHash(id)]; ok {
			numbers[id] = s.is
		}
	}
	return numbers
}

func (w *world) homesByGroup() map[string][]int {
	homes := map[string][]int{}
	for n, m := range w.homes {
		for _, g := range w.fleet.groups {
			hash := w.groupHash(n.zone, g.Name)
			for slot, group := range m.keptFor {
				if group == hash && !slices.Contains(homes[g.Name], slot) {
					homes[g.Name] = slices.Sorted(slices.Values(append(homes[g.Name], slot)))
				}
			}
		}
	}
	return homes
}

// group returns a group, or the zero group if it is gone.
func (w *world) group(name string) group { return w.fleet.group(name) }

func describeTags(tags map[string]string) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		text.WriteString("[" + key + "=" + tags[key] + "]")
	}
	return text.String()
}

func describeSet(set awssim.RecordSet) string {
	return nameOf(set) + " " + set.Type + " " + (time.Duration(set.TTL) * time.Second).String() + " " + strings.Join(set.Values, ",")
}
