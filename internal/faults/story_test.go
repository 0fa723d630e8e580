package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awssim"
)

// story is the history that a seed draws.
type story struct {
	*world
	dice
	services []*service
	agenda   []appointment // in order of time
	omitted  bool
	groups   int
	routing  routing
}

type appointment struct {
	at   time.Time
	play func()
	// dice is the appointment's own, as the number of its draws depends on what the daemon has done.
	dice dice
}

// later has the story do something after a while.
func (s *story) later(d time.Duration, play func()) {
	s.agenda = append(s.agenda, appointment{time.Now().Add(d), play, dice{s.fork()}})
	slices.SortStableFunc(s.agenda, func(a, b appointment) int { return a.at.Compare(b.at) })
}

// tell plays the agenda to its end.
func (s *story) tell() {
	defer func(own dice) { s.dice = own }(s.dice)
	for len(s.agenda) > 0 && !s.failed() {
		next := s.agenda[0]
		s.agenda = s.agenda[1:]
		s.watch(time.Until(next.at))
		s.dice = next.dice
		next.play()
	}
}

// events returns what can happen to the fleet and the zones.
func (s *story) events() []move {
	return []move{
		{6, func() { s.launch(s.anyGroup().Name, 1+s.IntN(2), awssim.LaunchOptions{}) }},
		{5, func() { s.do("terminate", s.anyMember(), func(id string) bool { return s.sim.Terminate(id) }) }},
		{3, s.replace},
		{1, s.roll},
		{2, s.blueGreen},
		{1, s.deleteGroup},
		{1, s.scaleToZero},
		{3, s.useWarmPool},
		{2, s.interruptSpot},
		{2, func() { s.do("attach an Elastic IP to", s.anyMember(), s.attachElasticIP) }},
		{2, s.stopAndStart},
		{2, s.retagMember},
		{2, func() { s.forAWhile("standby", s.sim.EnterStandby, s.sim.ExitStandby) }},
		{2, func() {
			s.forAWhile("unhealthy", func(id string) bool { return s.sim.SetHealthy(id, false) }, func(id string) bool { return s.sim.SetHealthy(id, true) })
		}},
		{1, func() { s.do("detach", s.anyMember(), s.sim.Detach) }},
		{1, func() { s.do("replace the root volume of", s.anyMember(), s.sim.ReplaceRootVolume) }},
		{1, func() {
			s.do("retain", s.anyMember(), func(id string) bool { return s.sim.SetLifecycleState(id, "Terminating:Retained") })
		}},
		{4, s.editTags},
		{3, s.mistype},
		{2, s.squat},
		{3, s.editByHand},
	}
}

func (s *story) anyGroup() awssim.Group {
	if groups := s.sim.Groups(); len(groups) > 0 {
		return pick(s.dice, groups...)
	}
	return awssim.Group{Name: s.addGroup(s.services[0])}
}

// anyMember returns a member, or an instance that the simulator does not know.
func (s *story) anyMember() awssim.Instance {
	members := slices.DeleteFunc(s.sim.Instances(), func(m awssim.Instance) bool { return m.LifecycleState == "" })
	if len(members) == 0 {
		return awssim.Instance{}
	}
	return pick(s.dice, members...)
}

func (s *story) do(what string, m awssim.Instance, operation func(id string) bool) bool {
	s.say("%s %s", what, m.ID)
	return operation(m.ID)
}

// anyRole draws an instance's tags.
func (s *story) anyRole() map[string]string {
	tags := map[string]string{}
	if role := pick(s.dice, "", "leader", "leader", "Read.Only"); role != "" {
		tags[roleTag] = role
	}
	if s.routing.drawn && s.chance(0.8) {
		tags[readyTag] = pick(s.dice, "true", "true", "true", "false")
	}
	return tags
}

func (s *story) retagMember() {
	tags := s.anyRole()
	s.do("set the tags "+describeTags(tags)+" on", s.anyMember(), func(id string) bool { return s.sim.SetInstanceTags(id, tags) })
}

func (s *story) attachElasticIP(id string) bool {
	m, _ := s.sim.Instance(id)
	return m.State == "running" && s.sim.AttachElasticIP(id) != ""
}

func (s *story) forAWhile(what string, begin, end func(id string) bool) {
	if m := s.anyMember(); s.do("begin "+what, m, begin) && s.chance(0.7) {
		s.later(s.upTo(30*time.Second), func() { s.do("end "+what, m, end) })
	}
}

func (s *story) launch(group string, n int, options awssim.LaunchOptions) {
	if group == "" {
		return
	}
	options.IPv6, options.Spot, options.NoPublicIP, options.SecondInterface = s.chance(0.7), s.chance(0.2), s.chance(0.1), s.chance(0.1)
	options.Tags = s.anyRole()
	s.say("launch %d in %s", n, group)
	for _, m := range s.sim.LaunchMany(group, n, options) {
		if s.routing.drawn && s.chance(0.8) {
			s.later(s.upTo(10*time.Second), func() {
				s.do("set the status ok of", m, func(id string) bool { return s.sim.SetApplicationStatus(id, "ok") })
			})
		}
	}
}

func (s *story) replace() { s.replaceMember(s.anyMember()) }

// replaceMember launches a successor before or after it terminates a member.
func (s *story) replaceMember(m awssim.Instance) {
	steps := []func(){
		func() { s.launch(m.Group, 1, awssim.LaunchOptions{Replacement: true}) },
		func() { s.do("replace", m, func(id string) bool { return s.sim.TerminateForReplacement(id) }) },
	}
	if s.chance(0.5) {
		slices.Reverse(steps)
	}
	steps[0]()
	s.later(s.upTo(10*time.Second), steps[1])
}

func (s *story) roll() {
	pause := s.upTo(15 * time.Second)
	for i, m := range s.anyGroup().Instances {
		s.later(time.Duration(i)*pause, func() { s.replaceMember(m) })
	}
}

func (s *story) blueGreen() {
	service := pick(s.dice, s.services...)
	blue := s.groupsOf(service)
	s.launch(s.addGroup(service), 1+s.IntN(2), awssim.LaunchOptions{})
	s.later(s.upTo(40*time.Second), func() {
		for _, name := range blue {
			s.remove(name)
		}
	})
}

// swapBrokers adds two groups of one, and has their replacements launch in the other order.
func (s *story) swapBrokers() {
	service := pick(s.dice, s.services...)
	groups := []string{s.addGroup(service), s.addGroup(service)}
	for i, name := range groups {
		begin := time.Duration(i) * time.Second
		s.later(begin, func() { s.launch(name, 1, awssim.LaunchOptions{}) })
		s.later(noticeTime+begin, func() {
			g, _ := s.sim.Group(name)
			for _, m := range g.Instances {
				s.do("replace", m, func(id string) bool { return s.sim.TerminateForReplacement(id) })
			}
		})
		s.later(2*noticeTime-3*begin, func() { s.launch(name, 1, awssim.LaunchOptions{Replacement: true}) })
	}
}

func (s *story) deleteGroup() { s.remove(s.anyGroup().Name) }

func (s *story) remove(group string) {
	if _, exists := s.sim.Group(group); exists {
		s.say("delete the group %s", group)
		pick(s.dice, s.sim.DeleteGroup, s.sim.DeleteGroup, s.sim.ForceDeleteGroup)(group)
	}
}

func (s *story) scaleToZero() {
	for _, m := range s.anyGroup().Instances {
		s.do("terminate", m, func(id string) bool { return s.sim.Terminate(id) })
	}
}

func (s *story) useWarmPool() {
	g := s.anyGroup()
	if s.chance(0.5) {
		s.launch(g.Name, 1, awssim.LaunchOptions{Warm: true, WarmRunning: s.chance(0.5)})
	} else if len(g.Instances) > 0 {
		s.do("return to the warm pool", pick(s.dice, g.Instances...), s.sim.ReturnToWarmPool)
	}
	s.later(s.upTo(time.Minute), func() {
		g, _ := s.sim.Group(g.Name)
		if i := slices.IndexFunc(g.Instances, awssim.Instance.Warm); i >= 0 {
			s.do("take from the warm pool", g.Instances[i], s.sim.LeaveWarmPool)
		}
	})
}

func (s *story) interruptSpot() {
	for _, m := range s.sim.Instances() {
		if m.Spot && !m.SpotMarked && m.LifecycleState != "" && s.do("mark for interruption", m, s.sim.MarkSpot) {
			if s.chance(0.7) {
				s.later(s.upTo(30*time.Second), func() {
					s.do("reclaim", m, s.sim.Kill)
					s.later(s.upTo(10*time.Second), func() { s.replaceMember(m) })
				})
			}
			return
		}
	}
}

func (s *story) stopAndStart() {
	if m := s.anyMember(); !m.Warm() && s.do("stop", m, s.sim.Stop) && s.chance(0.7) {
		s.later(s.upTo(30*time.Second), func() { s.do("start", m, s.sim.Start) })
	}
}

func (s *story) addGroup(service *service) string {
	s.groups++
	name := fmt.Sprintf("%s-g%d", service.name, s.groups)
	tags := maps.Clone(service.tags)
	if s.chance(0.3) && service.undo == nil {
		tags["dnsd:ttl"] = pick(s.dice, ttls...)
	}
	if s.routing.drawn {
		tags["dnsd:routing"], tags["dnsd:weight"] = s.routingTags()
		maps.DeleteFunc(tags, func(_, value string) bool { return value == "" })
	}
	s.say("add the group %s %s with hooks %v", name, describeTags(tags), service.hooks)
	s.sim.AddGroup(name, tags)
	for _, hook := range service.hooks {
		s.sim.AddHook(name, hook)
	}
	return name
}

func (s *story) groupsOf(service *service) (names []string) {
	for _, g := range s.sim.Groups() {
		if strings.HasPrefix(g.Name, service.name+"-") {
			names = append(names, g.Name)
		}
	}
	return names
}
