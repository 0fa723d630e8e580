package faults

import (
	"time"

	"dnsd/internal/awssim"
)

var (
	policies  = []string{"", "weight", "weight", "latency", "az", "multivalue"}
	weights   = []string{"", "0", "5", "100"}
	statuses  = []string{"ok", "ok", "ok", "impaired", "initializing", "insufficient-data"}
	readiness = []string{"", "", "tag:" + readyTag, "checks"}
)

// routing is what a seed draws of routing and readiness. All services have one
// policy, as some share a name.
type routing struct {
	drawn  bool
	policy string
	// fixed is set when others have shares too, so that the policy cannot change.
	fixed bool
}

// beginRouting has a story draw routing and readiness.
func (s *story) beginRouting() {
	s.routing = routing{drawn: true, policy: pick(s.dice, policies...)}
	s.routing.fixed = s.routing.policy != "" && s.chance(0.3)
}

// routeService gives a new service its readiness and its neighbours.
func (s *story) routeService(v *service) {
	if ready := pick(s.dice, readiness...); ready != "" {
		v.tags["dnsd:ready"] = ready
	}
	if !s.routing.fixed {
		return
	}
	set := awssim.RecordSet{Name: v.pool(), Type: "A", TTL: 777, Values: []string{strangersAddress}, SetIdentifier: neighbourID, Weight: 7}
	switch s.routing.policy {
	case "latency":
		set.Weight, set.Region = 0, "us-east-1"
	case "az":
		set.Weight, set.Location = 0, "use1-az1"
	case "multivalue":
		set.Weight, set.MultiValue = 0, true
	}
	s.sim.Put(s.zones[v.zone], set)
	s.locked(func() { s.neighboured[dnsName{v.zone, v.pool()}] = true })
}

// routingTags returns the two tags of a group under the present policy. An empty one is absent.
func (s *story) routingTags() (policy, weight string) {
	switch {
	case s.routing.policy != "weight":
		return s.routing.policy, ""
	case s.routing.fixed:
		return "", pick(s.dice, weights[1:]...)
	}
	return "", pick(s.dice, weights...)
}

func (s *story) setGroupTag(group, key, value string) {
	if s.say("tag %s: %s=%q", group, key, value); value == "" {
		s.sim.DeleteTag(group, key)
	} else {
		s.sim.SetTag(group, key, value)
	}
}

func (s *story) route(group string) {
	policy, weight := s.routingTags()
	if _, exists := s.sim.Group(group); exists {
		s.setGroupTag(group, "dnsd:routing", policy)
		s.setGroupTag(group, "dnsd:weight", weight)
	}
}

// routingEvents returns what can happen to routing and readiness.
func (s *story) routingEvents() []move {
	return []move{
		{4, s.changePolicy},
		{3, func() { s.route(s.anyGroup().Name) }},
		{3, s.blueGreen},
		{2, s.mistypeRouting},
		{6, func() {
			status := pick(s.dice, statuses...)
			s.do("set the status "+status+" of", s.anyMember(), func(id string) bool { return s.sim.SetApplicationStatus(id, status) })
		}},
		{3, s.retagMember},
		{1, func() {
			if v := pick(s.dice, s.services...); v.undo == nil {
				s.setTag(v, "dnsd:ready", pick(s.dice, readiness...))
			}
		}},
	}
}

func (s *story) changePolicy() {
	if !s.routing.fixed {
		s.routing.policy = pick(s.dice, policies...)
	}
	for _, g := range s.sim.Groups() {
		s.route(g.Name)
	}
}

// mistypeRouting spoils one group's routing for a while.
func (s *story) mistypeRouting() {
	if name := s.anyGroup().Name; s.routing.policy != "" {
		s.setGroupTag(name, "dnsd:weight", "lots")
		s.later(s.upTo(time.Minute), func() { s.route(name) })
	}
}
