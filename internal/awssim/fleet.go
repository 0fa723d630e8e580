package awssim

import (
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	pastKept       = 10 * time.Minute // the longest lag that can be shown
	terminatedKept = time.Hour        // how long EC2 lists a terminated instance
)

// Group is the true state of an Auto Scaling group.
type Group struct {
	Name      string
	Tags      map[string]string
	Desired   int
	Deleting  bool
	WarmPool  bool
	Hooks     []Hook
	Instances []Instance // in order of launch, the warm pool included
}

// Instance is the true state of an instance. An address it lacks is empty.
type Instance struct {
	ID             string
	Group          string // outlasts termination, as its tag does; empty once detached
	LifecycleState string // as Auto Scaling says; empty once the group has let go
	Healthy        bool
	State          string // as EC2 says: pending, running, stopped, shutting-down, terminated
	Zone           string
	PrivateIP      string
	PublicIP       string
	IPv6           string
	Spot           bool
	SpotMarked     bool // for interruption
	LaunchTime     time.Time
	Tags           map[string]string
	// ApplicationStatus is empty if no check applies.
	ApplicationStatus string
}

// Warm reports whether the instance is in its group's warm pool.
func (i Instance) Warm() bool { return strings.HasPrefix(i.LifecycleState, "Warmed:") }

func (i Instance) clone() Instance {
	i.Tags = maps.Clone(i.Tags)
	return i
}

// history is the recent past of a value, for reads that lag.
type history[T any] []version[T]

type version[T any] struct {
	since time.Time
	value T
}

// current returns the latest value, which is only to be read.
func (h history[T]) current() *T { return &h[len(h)-1].value }

// at returns the value at a time, or nil if there was none yet.
func (h history[T]) at(t time.Time) *T {
	for i := len(h) - 1; i >= 0; i-- {
		if !h[i].since.After(t) {
			return &h[i].value
		}
	}
	return nil
}

// edit returns the value that holds from now on, for the caller to change.
func (h *history[T]) edit(s *Sim) *T {
	now := s.now
	s.fleetEdited = true
	for len(*h) > 1 && now.Sub((*h)[1].since) > pastKept {
		*h = (*h)[1:]
	}
	if last := (*h)[len(*h)-1]; last.since.Before(now) {
		*h = append(*h, version[T]{now, last.value})
	}
	return h.current()
}

type fleet struct {
	groups       []*group // in listing order, as instances are
	groupByName  map[string]*group
	instances    []*instance
	instanceByID map[string]*instance
	sweptAt      time.Time
}

// group outlives its deletion, for lagging reads and in case the name returns.
type group struct {
	history[groupState]
	serial    int
	name, arn string
	created   time.Time
	instances []*instance // members past and present
	members   int
	hooks     []Hook
	topics    []*queue // subscribers to classic notifications
	omissions int
}

type groupState struct {
	status                     string
	exists, deleting, warmPool bool
	desired                    int
	tags                       map[string]string // replaced, never edited
}

type instance struct {
	history[Instance]
	serial        int
	group         *group
	options       LaunchOptions
	elasticIP     bool
	hidden        bool
	lastAddresses addresses // from before its termination
	step          *timer    // its next move, if one is due
	passage       *passage  // the transition that hooks are holding up
	actions       []*action
	activities    []*activity // oldest first
	forgetting    time.Time   // when EC2 stops listing it, once it is terminated
}

func (g *group) place() int     { return g.serial }
func (in *instance) place() int { return in.serial }

func (in *instance) forgotten(now time.Time) bool {
	return !in.forgetting.IsZero() && now.After(in.forgetting)
}

// sweep frees long-gone instances now and then, so that churn costs no memory.
func (f *fleet) sweep(now time.Time) {
	if now.Sub(f.sweptAt) < pastKept {
		return
	}
	f.sweptAt = now
	gone := func(in *instance) bool {
		return in.forgotten(now) && in.requestForgotten(now) && in.current().LifecycleState == ""
	}
	f.instances = slices.DeleteFunc(f.instances, gone)
	maps.DeleteFunc(f.instanceByID, func(_ string, in *instance) bool { return gone(in) })
	for _, g := range f.groups {
		g.instances = slices.DeleteFunc(g.instances, gone)
	}
}

func (s *Sim) group(name string) *group { return mustFind(s.fleet.groupByName, "group", name) }

func (s *Sim) editGroup(name string, edit func(*groupState)) {
	s.lock()
	defer s.unlock()
	edit(s.group(name).edit(s))
}

// AddGroup creates an empty group. The name of a deleted group can be reused.
func (s *Sim) AddGroup(name string, tags map[string]string) {
	s.lock()
	defer s.unlock()
	s.addGroup(name, tags)
}

func (s *Sim) addGroup(name string, tags map[string]string) *group {
	defer s.drawUUIDsWithIDs()()
	g := s.fleet.groupByName[name]
	if g == nil {
		g = &group{history: history[groupState]{{since: s.now}}, serial: s.next(), name: name}
		s.fleet.groups = append(s.fleet.groups, g)
		s.fleet.groupByName[name] = g
	}
	if g.current().exists {
		panic("awssim: there already is a group " + name)
	}
	g.arn, g.created = s.arn(serviceAutoScaling, "autoScalingGroup:"+s.uuid()+":autoScalingGroupName/"+name), s.now
	*g.edit(s) = groupState{exists: true, tags: maps.Clone(tags)}
	return g
}

// SetTag adds or changes a tag of a group.
func (s *Sim) SetTag(group, key, value string) {
	s.editGroup(group, func(g *groupState) {
		tags := map[string]string{}
		maps.Copy(tags, g.tags)
		tags[key] = value
		g.tags = tags
	})
}

// DeleteTag removes a tag from a group.
func (s *Sim) DeleteTag(group, key string) {
	s.editGroup(group, func(g *groupState) {
		g.tags = maps.Clone(g.tags)
		delete(g.tags, key)
	})
}

// SetDesired sets a group's desired capacity, and launches or terminates nothing.
func (s *Sim) SetDesired(group string, desired int) {
	s.editGroup(group, func(g *groupState) { g.desired = desired })
}

// SetGroupStatus gives a group that is not being deleted a status, which AWS
// does not do today.
func (s *Sim) SetGroupStatus(name, status string) {
	s.editGroup(name, func(g *groupState) { g.status = status })
}

// MarkGroupDeleting gives a group the status "Delete in progress" and a desired
// capacity of 0. The group goes when its last member does, or with
// [Sim.DeleteGroup].
func (s *Sim) MarkGroupDeleting(name string) {
	s.editGroup(name, func(g *groupState) { g.deleting, g.desired = true, 0 })
}

// DeleteGroup marks a group as being deleted and terminates its members, hooks
// and all. The group is gone once they are.
func (s *Sim) DeleteGroup(name string) { s.deleteGroup(name, false) }

// ForceDeleteGroup is [Sim.DeleteGroup] without the hooks.
func (s *Sim) ForceDeleteGroup(name string) { s.deleteGroup(name, true) }

func (s *Sim) deleteGroup(name string, force bool) {
	s.lock()
	defer s.unlock()
	s.dissolve(s.group(name), force)
}

func (s *Sim) dissolve(g *group, force bool) {
	state := g.edit(s)
	state.deleting, state.desired = true, 0
	if force {
		g.hooks = nil
	}
	for _, in := range g.instances {
		if now := in.current(); now.LifecycleState != "" && (force || !leaving(now)) {
			s.terminate(in)
		}
	}
	s.dropIfDeleted(g)
}

func (s *Sim) dropIfDeleted(g *group) {
	if g.members == 0 && g.current().deleting {
		*g.edit(s) = groupState{}
		g.hooks, g.topics = nil, nil
	}
}

// OnFleetChange adds an observer that is called after each change to a group or
// an instance, whether the caller, a client or the passing of time made it.
func (s *Sim) OnFleetChange(observe func()) {
	s.lock()
	defer s.unlock()
	s.fleetObservers = append(s.fleetObservers, observe)
}

// Groups returns every group that exists, in order of first creation.
func (s *Sim) Groups() []Group {
	s.mu.Lock()
	defer s.mu.Unlock()
	var groups []Group
	for _, g := range s.fleet.groups {
		if g.current().exists {
			groups = append(groups, g.snapshot())
		}
	}
	return groups
}

// Group returns a group, if it exists.
func (s *Sim) Group(name string) (Group, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.fleet.existing(name); g != nil {
		return g.snapshot(), true
	}
	return Group{}, false
}

func (f *fleet) existing(name string) *group {
	if g := f.groupByName[name]; g != nil && g.current().exists {
		return g
	}
	return nil
}

func (g *group) snapshot() Group {
	state := g.current()
	snapshot := Group{
		Name: g.name, Tags: maps.Clone(state.tags), Desired: state.desired,
		Deleting: state.deleting, WarmPool: state.warmPool, Hooks: slices.Clone(g.hooks),
	}
	for _, in := range g.instances {
		if now := in.current(); now.LifecycleState != "" {
			snapshot.Instances = append(snapshot.Instances, now.clone())
		}
	}
	return snapshot
}

// Instance returns an instance, until an hour or so after its termination.
func (s *Sim) Instance(id string) (Instance, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if in := s.fleet.instanceByID[id]; in != nil {
		return in.current().clone(), true
	}
	return Instance{}, false
}

// Instances returns all instances in order of launch, detached and lately
// terminated ones included.
func (s *Sim) Instances() []Instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Instance, len(s.fleet.instances))
	for i, in := range s.fleet.instances {
		all[i] = in.current().clone()
	}
	return all
}

// operate runs f on an instance in one turn, if the instance is known.
func (s *Sim) operate(id string, f func(*instance) bool) bool {
	s.lock()
	defer s.unlock()
	in := s.fleet.instanceByID[id]
	return in != nil && f(in)
}
