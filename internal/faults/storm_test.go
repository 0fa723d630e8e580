package faults

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/awssim"
)

// faults returns what can go wrong in a seed.
func (s *story) faults() []move {
	return []move{
		{3, func() { s.spoilEvents(dice{s.fork()}, pick(s.dice, 0, 0.3, 1)) }},
		{3, s.lagReads},
		{2, s.omit},
		{1, s.hideMember},
		{1, func() {
			s.strike("failed page", 0.5, func(c awssim.Call) bool { return c.LaterPage }, awssim.Fault{Code: "InternalFailure", Status: 500})
		}},
		{1, func() { s.strike("throttled", 0.5, calls(s.anyService()), awssim.Fault{Throttle: true}) }},
		{1, s.noisyNeighbour},
		{3, func() {
			s.strike("lost reply", 0.5, calls(pick(s.dice, writeAction, writeAction, "autoscaling:", "")), awssim.Fault{LoseReply: true})
		}},
		{1, func() { s.strike("hang", 0.3, calls(s.anyService()), awssim.Fault{Hang: true}) }},
		{2, func() {
			delay := s.upTo(12 * time.Second)
			s.strike("slow", 0.5, calls(s.anyService()), pick(s.dice, awssim.Fault{DelayBefore: delay}, awssim.Fault{DelayAfter: delay}))
		}},
		{1, func() {
			victim := s.anyReplica()
			s.strike("expired credentials", 1, func(c awssim.Call) bool { return victim != nil && c.Caller == victim.name }, awssim.Fault{Code: "ExpiredToken", Status: 403})
		}},
		{2, func() {
			s.strike("outage", 1, calls(s.anyService()), pick(s.dice, awssim.Fault{Hang: true}, awssim.Fault{Disconnect: true}, awssim.Fault{Code: "ServiceUnavailable", Status: 503}))
		}},
		{2, s.refuse},
		{2, s.failZone},
		{1, s.denyZone},
		{1, s.failGroup},
		{1, s.failAZ},
		{3, func() { s.setTrap(trap{pause: s.upTo(2 * time.Minute)}) }},
		{3, func() { s.setTrap(trap{downtime: s.upTo(30 * time.Second)}) }},
	}
}

func (s *story) anyService() string {
	return pick(s.dice, "route53:", writeAction, "autoscaling:", "ec2:", "sqs:", "")
}

func (s *story) anyReplica() *replica {
	if live := s.live(); len(live) > 0 {
		return pick(s.dice, live...)
	}
	return nil
}

func (s *story) strike(kind string, share float64, picks func(awssim.Call) bool, fault awssim.Fault) {
	s.cast(kind, 2*time.Second+s.upTo(90*time.Second), sometimes(s.fork(), share, picks, fault))
}

func (s *story) setTrap(t trap) {
	t.writes, t.after, t.skip = s.chance(0.6), s.chance(0.5), s.IntN(2)
	if !t.writes {
		t.skip = s.IntN(10)
	}
	if r := s.anyReplica(); r != nil {
		r.set(t)
	}
}

// lagReads has all or some of the reads show the past. With some, a replica's
// view goes back in time and differs from its neighbour's.
func (s *story) lagReads() {
	action := pick(s.dice, "autoscaling:Describe", "ec2:Describe")
	s.strike("lag", pick(s.dice, 0.4, 1), calls(action), awssim.Fault{Lag: s.upTo(8 * time.Second)})
}

func (s *story) omit() {
	name := s.anyGroup().Name
	if s.chance(0.6) {
		name = s.anyMember().ID
	}
	// A second omission could follow the first, and together they would be an absence.
	if !s.omitted {
		s.omitted = true
		s.cast("omission", time.Minute, omitOnce(name))
	}
}

// hideMember has EC2 know nothing of a member, for less than the minute that dnsd gives it.
func (s *story) hideMember() {
	m := s.anyMember()
	if _, before := s.hidden[m.ID]; !before {
		s.hide(m)
		s.later(s.upTo(40*time.Second), func() { s.reveal(m.ID) })
	}
}

func (s *story) anyZoneID() string {
	return s.zones[pick(s.dice, slices.Sorted(maps.Keys(s.zones))...)]
}

// failZone has every call about one zone go wrong, which must delay no other.
func (s *story) failZone() {
	id := s.anyZoneID()
	s.strike("zone outage", 1, func(c awssim.Call) bool { return c.ZoneID == id }, pick(s.dice, awssim.Fault{Hang: true}, broken))
}

// denyZone has IAM refuse to read or write one zone. Looking the zone up is spared,
// because a replica that cannot do that as it starts is documented to exit.
func (s *story) denyZone() {
	id := s.anyZoneID()
	s.strike("denied zone", 1, func(c awssim.Call) bool {
		return c.ZoneID == id && (c.Action == listRecords || c.Action == writeAction)
	}, denied)
}

// failGroup has the calls about one group's hooks and warm pool go wrong.
func (s *story) failGroup() {
	name := s.anyGroup().Name
	s.strike("group outage", 1, func(c awssim.Call) bool { return c.Group == name }, pick(s.dice, awssim.Fault{Hang: true}, broken))
}

// failAZ has EC2 answer only the calls that name instances outside one availability zone.
func (s *story) failAZ() {
	az, length := s.anyMember().Zone, 2*time.Second+s.upTo(time.Minute)
	s.sim.SetZoneOutage(az, true)
	s.later(length, func() { s.sim.SetZoneOutage(az, false) })
	// The delay only has the calls counted as struck.
	s.cast("AZ outage", length, sometimes(s.fork(), 1, calls("ec2:"), awssim.Fault{DelayBefore: time.Millisecond}))
}

func (s *story) noisyNeighbour() {
	requests, changes := pick(s.dice, 9.0, 9.8, 12), pick(s.dice, 0.0, 99)
	length := s.upTo(time.Minute)
	s.say("a neighbour takes %v requests and %v changes a second", requests, changes)
	s.sim.SpendTokens(50, int(changes)*15)
	s.sim.SetNeighbour(requests, changes)
	s.locked(func() { s.disturb(trouble{span: span{time.Now(), time.Now().Add(length + recovery)}}) })
	s.later(length, func() {
		s.sim.SetNeighbour(0, 0)
		s.locked(func() {
			if s.sim.Throttles("route53") > 0 {
				s.fire("neighbour", "the neighbour has had calls throttled")
			}
		})
	})
}

// refuse has Route 53 refuse a name or a zone for good, which must delay no other.
func (s *story) refuse() {
	v := pick(s.dice, s.services...)
	n := dnsName{v.zone, v.pool()}
	id, how := s.zones[v.zone], pick(s.dice, "denied", "full", "name denied", "protected", "guarded", "guarded")
	switch how {
	case "denied":
		n.name = ""
		s.sim.DenyWrites(id, true)
	case "full":
		n.name = ""
		s.sim.SetZoneLimit(id, len(s.sim.Records(id))+s.IntN(4))
	case "name denied":
		s.sim.DenyName(id, n.name, true)
	case "protected":
		s.sim.Protect(id, n.name, "A")
	default:
		s.sim.Guard(id, n.name, "A")
	}
	s.locked(func() {
		// A guarded name can still be changed, so it must follow the fleet or be parked.
		s.noteRefusal(n, how != "guarded" || s.quirks.SwapTripsGuardrail)
		s.note("Route 53 refuses writes to %q in %s: %s", n.name, n.zone, how)
	})
}

// relent ends the refusals.
func (s *story) relent() {
	refused := slices.SortedFunc(maps.Keys(s.refusals), byName)
	for _, n := range refused {
		id := s.zones[n.zone]
		s.sim.DenyWrites(id, false)
		s.sim.SetZoneLimit(id, 10000)
		s.sim.DenyName(id, n.name, false)
		s.sim.Unprotect(id, n.name, "A")
	}
	s.locked(func() {
		s.note("Route 53 takes all writes again")
		clear(s.refusals)
		s.findings.current = false
		for _, n := range refused {
			s.disturb(trouble{span: span{s.began, time.Now().Add(refusalRetry)}, zone: n.zone, name: n.name})
		}
	})
}
