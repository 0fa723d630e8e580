package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"time"
)

const (
	inService = "InService"
	standby   = "Standby"

	// The origins and destinations of a passage.
	placeEC2   = "EC2"
	placeGroup = "AutoScalingGroup"
	placePool  = "WarmPool"
)

// LaunchOptions describes an instance. The zero value is an on-demand instance
// with a private and a public IPv4 address that raises the desired capacity.
type LaunchOptions struct {
	Replacement bool // leave the desired capacity alone
	NoPublicIP  bool
	IPv6        bool
	IPv6Only    bool
	Spot        bool
	Zone        string // default: the region's a, b and c in turn
	PrivateIP   string // default: one that no instance has had
	Tags        map[string]string

	// SecondInterface adds an interface whose addresses must never be published.
	SecondInterface bool
	// Hidden launches the instance unknown to EC2; see [Sim.HideFromEC2].
	Hidden bool
	// Warm launches into the warm pool, which it creates if need be.
	Warm bool
	// WarmRunning has the instance rest in the warm pool running, not stopped.
	WarmRunning bool
}

// passage is a lifecycle transition that hooks can hold up.
type passage struct {
	state               string // the lifecycle state that :Wait and :Proceed extend
	transition          string
	origin, destination string
	action              string
	arrive              func()
	queued              []string // the hooks still to open
}

// Launch starts an instance in a group and returns it as the call leaves it:
// InService, unless hooks or [Config] make it wait. A group that is being or
// has been deleted launches nothing, and gives the zero Instance.
func (s *Sim) Launch(group string, options LaunchOptions) Instance {
	if launched := s.LaunchMany(group, 1, options); launched != nil {
		return launched[0]
	}
	return Instance{}
}

// LaunchMany is [Sim.Launch] for n instances in the same instant.
func (s *Sim) LaunchMany(group string, n int, options LaunchOptions) []Instance {
	s.lock()
	defer s.unlock()
	defer s.drawUUIDsWithIDs()()
	s.fleet.sweep(s.now)
	g := s.group(group)
	if state := g.current(); !state.exists || state.deleting {
		return nil
	}
	options.Tags = maps.Clone(options.Tags)
	var launched []Instance
	for range n {
		in := s.newInstance(g, options)
		if options.Warm {
			s.enterWarmPool(in, &passage{transition: Launching, origin: placeEC2})
		} else {
			if !options.Replacement {
				s.resize(g, +1)
			}
			s.enterService(in, &passage{origin: placeEC2})
		}
		launched = append(launched, in.current().clone())
	}
	return launched
}

func (s *Sim) newInstance(g *group, options LaunchOptions) *instance {
	in := &instance{serial: s.next(), group: g, options: options, hidden: options.Hidden}
	s.launches++
	n := s.launches
	state := Instance{
		// Random in front, so that the order of ids is not the order of launch.
		ID:    fmt.Sprintf("i-0%010x%06x", s.ids.Uint64()>>24, n),
		Group: g.name, Healthy: true, Spot: options.Spot, Tags: options.Tags,
		Zone: cmp.Or(options.Zone, s.cfg.Region+string(rune('a'+len(g.instances)%3))),
	}
	if !options.IPv6Only || s.cfg.Quirks.IPv6OnlyHasPrivateIPv4 {
		state.PrivateIP = cmp.Or(options.PrivateIP, ipv4(10, n))
	}
	if options.IPv6 || options.IPv6Only {
		state.IPv6 = ipv6(1, n)
	}
	in.history = history[Instance]{{s.now, state}}
	g.instances = append(g.instances, in)
	g.members++
	s.fleet.instances = append(s.fleet.instances, in)
	s.fleet.instanceByID[state.ID] = in
	s.boot(in)
	return in
}

// ipv4 returns the nth address of a /8.
func ipv4(network byte, n int) string {
	return netip.AddrFrom4([4]byte{network, byte(n >> 16), byte(n >> 8), byte(n)}).String()
}

// ipv6 returns a documentation address of nearly full length, as real ones are.
func ipv6(subnet, n int) string {
	return fmt.Sprintf("2001:db8:a000:%x:c0de:face:%x:%x", 0x1000+subnet, 0x1000+(n>>12), 0x1000+(n&0xfff))
}

func (s *Sim) resize(g *group, by int) {
	state := g.edit(s)
	state.desired = max(0, state.desired+by)
}

// wait makes f the instance's next move, after d.
func (s *Sim) wait(in *instance, d time.Duration, f func()) {
	if d <= 0 {
		f()
		return
	}
	in.step = s.after(d, f)
}

// interrupt abandons whatever the instance was in the middle of.
func (s *Sim) interrupt(in *instance) {
	s.cancel(in.step)
	s.endActivity(in, activityCancelled)
	s.release(in)
}

// begin takes an instance through a passage's states and hooks.
func (s *Sim) begin(in *instance, p *passage) {
	s.interrupt(in)
	s.beginActivity(in, p)
	in.edit(s).LifecycleState = p.state
	dwell := s.cfg.PendingTime
	if p.transition == Terminating {
		dwell = s.cfg.TerminatingTime
	}
	s.wait(in, dwell, func() {
		if in.current().State == statePending {
			s.setState(in, stateRunning)
		}
		if p.transition == Launching && s.cfg.Quirks.LaunchEventBeforeHooks {
			s.announceActivity(in, p, true)
		}
		s.hold(in, p)
	})
}

// proceed ends a passage whose hooks are done.
func (s *Sim) proceed(in *instance, p *passage, result string) {
	s.release(in)
	if p.transition == Launching && result == Abandon {
		s.announceActivity(in, p, false)
		s.terminate(in)
		return
	}
	in.edit(s).LifecycleState = p.state + ":Proceed"
	if p.destination == placeEC2 && in.current().State != stateTerminated {
		s.setState(in, stateShuttingDown)
	}
	s.wait(in, s.cfg.ProceedTime, func() {
		if p.transition != Launching || !s.cfg.Quirks.LaunchEventBeforeHooks {
			s.announceActivity(in, p, true)
		}
		s.endActivity(in, activitySuccessful)
		p.arrive()
	})
}

func (s *Sim) enterService(in *instance, p *passage) {
	p.state, p.transition, p.destination = "Pending", Launching, placeGroup
	p.arrive = func() { in.edit(s).LifecycleState = inService }
	s.begin(in, p)
}

func (s *Sim) enterWarmPool(in *instance, p *passage) {
	in.group.edit(s).warmPool = true
	p.state, p.destination = "Warmed:Pending", placePool
	p.arrive = func() {
		if in.options.WarmRunning {
			in.edit(s).LifecycleState = "Warmed:Running"
			return
		}
		in.edit(s).LifecycleState = "Warmed:Stopped"
		s.stop(in)
	}
	s.begin(in, p)
}

func (s *Sim) terminate(in *instance) {
	p := &passage{state: "Terminating", transition: Terminating, origin: placeGroup, destination: placeEC2}
	if in.current().Warm() {
		p.state, p.origin = "Warmed:Terminating", placePool
	}
	p.arrive = func() {
		s.kill(in)
		s.leaveGroup(in)
	}
	s.begin(in, p)
}

func (s *Sim) leaveGroup(in *instance) {
	in.edit(s).LifecycleState = ""
	in.group.members--
	s.dropIfDeleted(in.group)
}

func leaving(i *Instance) bool {
	return strings.Contains(i.LifecycleState, "Terminating") && !strings.HasSuffix(i.LifecycleState, ":Retained")
}

// Terminate scales a group in by these members: Terminating, the hooks, gone.
// It reports whether all of them were members that were not yet leaving.
func (s *Sim) Terminate(ids ...string) bool { return s.terminateAll(ids, -1) }

// TerminateForReplacement is [Sim.Terminate] at an unchanged desired capacity.
func (s *Sim) TerminateForReplacement(ids ...string) bool { return s.terminateAll(ids, 0) }

func (s *Sim) terminateAll(ids []string, resize int) bool {
	s.lock()
	defer s.unlock()
	all := true
	for _, id := range ids {
		in := s.fleet.instanceByID[id]
		if in == nil || in.current().LifecycleState == "" || leaving(in.current()) {
			all = false
			continue
		}
		if now := in.current(); !now.Warm() && now.LifecycleState != standby {
			s.resize(in.group, resize)
		}
		s.terminate(in)
	}
	return all
}

// move runs f if the instance is in a given lifecycle state, after changing the
// desired capacity.
func (s *Sim) move(id, from string, resize int, f func(*instance)) bool {
	return s.operate(id, func(in *instance) bool {
		if in.current().LifecycleState != from {
			return false
		}
		s.resize(in.group, resize)
		f(in)
		return true
	})
}

// EnterStandby sets a member in service aside and lowers the desired capacity.
// No hook runs and no event is sent.
func (s *Sim) EnterStandby(id string) bool {
	return s.move(id, inService, -1, func(in *instance) { in.edit(s).LifecycleState = standby })
}

// ExitStandby undoes [Sim.EnterStandby].
func (s *Sim) ExitStandby(id string) bool {
	return s.move(id, standby, +1, func(in *instance) { in.edit(s).LifecycleState = inService })
}

// Detach takes a member in service out of its group and lowers the desired
// capacity. The instance keeps running, without the group's tag.
func (s *Sim) Detach(id string) bool {
	return s.move(id, inService, -1, func(in *instance) {
		if !s.cfg.Quirks.NoDetachEvent {
			s.announceActivity(in, &passage{origin: placeGroup, destination: placeEC2}, true)
		}
		in.edit(s).Group = ""
		s.leaveGroup(in)
	})
}

// ReturnToWarmPool scales in by reusing a member in service: it passes the
// terminate hooks in Warmed:Pending:Wait and comes to rest in the pool.
func (s *Sim) ReturnToWarmPool(id string) bool {
	return s.move(id, inService, -1, func(in *instance) {
		s.enterWarmPool(in, &passage{transition: Terminating, origin: placeGroup})
	})
}

// LeaveWarmPool scales out by an instance at rest in the warm pool, which
// passes the launch hooks again.
func (s *Sim) LeaveWarmPool(id string) bool {
	enter := func(in *instance) {
		if in.current().State == stateStopped {
			s.boot(in)
		}
		s.enterService(in, &passage{origin: placePool})
	}
	return s.move(id, "Warmed:Stopped", +1, enter) || s.move(id, "Warmed:Running", +1, enter)
}

// ReplaceRootVolume takes a member in service through the terminate hooks and
// then the launch hooks. It keeps its id and addresses.
func (s *Sim) ReplaceRootVolume(id string) bool {
	const action = "ReplaceRootVolume"
	return s.move(id, inService, 0, func(in *instance) {
		s.begin(in, &passage{
			state: "ReplacingRootVolume", transition: Terminating, origin: placeGroup, destination: placeGroup, action: action,
			arrive: func() { s.enterService(in, &passage{origin: placeGroup, action: action}) },
		})
	})
}

// SetLifecycleState leaves a member in any state, real or not. Whatever it was
// in the middle of is called off, and no event is sent.
func (s *Sim) SetLifecycleState(id, state string) bool {
	return s.operate(id, func(in *instance) bool {
		if in.current().LifecycleState == "" || state == "" {
			return false
		}
		s.interrupt(in)
		in.edit(s).LifecycleState = state
		if in.current().Warm() {
			in.group.edit(s).warmPool = true
		}
		return true
	})
}

// SetHealthy sets a member's health status. No event is sent.
func (s *Sim) SetHealthy(id string, healthy bool) bool {
	return s.operate(id, func(in *instance) bool {
		in.edit(s).Healthy = healthy
		return true
	})
}
