package faults

import (
	"time"

	"dnsd/internal/awssim"
)

// faults returns what can go wrong in a seed.
func (s *story) faults() []move {
	return []move{
		{3, func() { s.spoilEvents(dice{s.fork()}, pick(s.dice, 0, 0.3, 1)) }},
		{3, s.lagReads},
		{2, s.omit},
		{1, s.hide},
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
		{1, s.refuse},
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

// hide has EC2 know nothing of a member, for less than the minute that dnsd gives it.
func (s *story) hide() {
	m := s.anyMember()
	if s.hidden[m.ID] || !s.sim.HideFromEC2(m.ID, true) {
		return
	}
	s.locked(func() {
		s.hidden[m.ID] = true
		s.fire("hidden", "EC2 does not show %s", m.ID)
		s.reckon()
	})
	s.later(s.upTo(40*time.Second), func() { s.sim.HideFromEC2(m.ID, false) })
}

func (s *story) noisyNeighbour() {
	requests, changes := pick(s.dice, 9.0, 9.8, 12), pick(s.dice, 0.0, 99)
	s.say("a neighbour takes %v requests and %v changes a second", requests, changes)
	s.sim.SpendTokens(50, int(changes)*15)
	s.sim.SetNeighbour(requests, changes)
	s.later(s.upTo(time.Minute), func() {
		s.sim.SetNeighbour(0, 0)
		s.locked(func() {
			if s.sim.Throttles("route53") > 0 {
				s.fire("neighbour", "the neighbour has had calls throttled")
				s.disturbed = latest(s.disturbed, time.Now().Add(recovery))
			}
		})
	})
}

// refuse has Route 53 refuse a name or a zone for good, which must delay no other.
func (s *story) refuse() {
	name := pick(s.dice, s.services...).pool()
	zone, how := s.zoneID(name), pick(s.dice, "denied", "full", "name denied", "protected", "guarded", "guarded")
	switch how {
	case "denied":
		name = zoneOf(name)
		s.sim.DenyWrites(zone, true)
	case "full":
		name = zoneOf(name)
		s.sim.SetZoneLimit(zone, len(s.sim.Records(zone))+s.IntN(4))
	case "name denied":
		s.sim.DenyName(zone, name, true)
	case "protected":
		s.sim.Protect(zone, name, "A")
	default:
		s.sim.Guard(zone, name, "A")
	}
	s.locked(func() {
		// A guarded name can still be changed, so it must follow the fleet or be parked.
		s.undeletable[name] = true
		s.refusals[name] = s.refusals[name] || how != "guarded" || s.quirks.SwapTripsGuardrail
		s.note("Route 53 refuses writes to %s: %s", name, how)
	})
}

// relent ends the refusals.
func (s *story) relent() {
	for name := range s.refusals {
		s.sim.DenyWrites(s.zoneID(name), false)
		s.sim.SetZoneLimit(s.zoneID(name), 10000)
		s.sim.DenyName(s.zoneID(name), name, false)
		s.sim.Unprotect(s.zoneID(name), name, "A")
	}
	s.locked(func() {
		s.note("Route 53 takes all writes again")
		clear(s.refusals)
		s.disturbed = latest(s.disturbed, time.Now().Add(refusalRetry))
	})
}
