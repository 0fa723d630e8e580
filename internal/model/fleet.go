// Package model holds the plain types that dnsd's other packages share.
package model

import (
	"net/netip"
	"slices"
	"strings"
	"time"
)

// Tag is one tag of a group or an instance.
type Tag struct {
	Key, Value string
}

// Group is an Auto Scaling group with its members, sorted by id.
type Group struct {
	Name        string
	Tags        []Tag
	Desired     int
	Deleting    bool
	HasWarmPool bool
	Members     []Member
	// Partial is set while some member's addresses are unknown, so that a
	// published address that matches no member may still be in use.
	Partial bool
}

// InService returns the capacity of the members that are in service and running.
func (g Group) InService() (n int) {
	for _, m := range g.Members {
		if m.State.Phase() == PhaseInService && m.Instance != nil && m.Instance.Power == PowerRunning {
			n += max(1, int(m.Weight))
		}
	}
	return n
}

// Filling reports whether the group has fewer members in service than it wants.
func (g Group) Filling() bool {
	launching := slices.ContainsFunc(g.Members, func(m Member) bool { return m.State.Phase() == PhaseLaunching })
	return !g.Deleting && (launching || g.InService() < g.Desired)
}

// Member is an instance as Auto Scaling sees it.
type Member struct {
	ID      string
	AZ      string
	AZID    string
	State   Lifecycle
	Healthy bool
	// Weight is how much of its group's desired capacity it stands for, or 0 in a group without weights.
	Weight int32
	// Interrupted is set when EC2 has marked the Spot instance for reclaiming.
	Interrupted bool
	// Missing is set when the last read of its group lacked it, and no second has agreed yet.
	Missing bool
	// Check is read only in a group whose tags ask for it.
	Check Check
	// Instance is nil until EC2 shows the instance. It is never modified.
	Instance *Instance
}

// Checkable reports whether the member's application status can matter.
func (m *Member) Checkable() bool {
	return m.State.Phase() == PhaseInService && m.Instance != nil && m.Instance.Power == PowerRunning
}

// Check is what EC2's application status checks say of an instance.
type Check uint8

// The results of the checks.
const (
	CheckUnknown Check = iota // unread, initializing, suppressed or without data
	CheckPasses
	CheckFails
	CheckAbsent // no check applies to the instance
)

// Power is the state of an instance according to EC2.
type Power string

// The states that dnsd tells apart. Any other, such as stopped, is off for now.
const (
	PowerPending      Power = "pending"
	PowerRunning      Power = "running"
	PowerShuttingDown Power = "shutting-down"
	PowerTerminated   Power = "terminated"
	// PowerUnknown is dnsd's own state for an instance that EC2 has long not shown.
	PowerUnknown Power = "not visible in EC2"
)

// On reports whether the instance is running or about to.
func (p Power) On() bool { return p == PowerPending || p == PowerRunning }

// Final reports whether the instance can never run again.
func (p Power) Final() bool { return p == PowerShuttingDown || p == PowerTerminated }

// Instance is an instance as EC2 sees it. An address it lacks is the zero Addr.
type Instance struct {
	ID                    string
	Power                 Power
	Private, Public, IPv6 netip.Addr
	// Former lists addresses it was seen to lose. EC2 forgets them, but they
	// are the proof that a published address can go.
	Former   []netip.Addr
	Tags     []Tag
	Launched time.Time
	Spot     bool
}

// IsInstanceID reports whether text from outside has the form of an instance
// id. An id goes into an EC2 filter, where a * would match every instance.
func IsInstanceID(text string) bool {
	const longest = 40
	digits, prefixed := strings.CutPrefix(text, "i-")
	return prefixed && digits != "" && len(digits) <= longest && strings.Trim(digits, "0123456789abcdefghijklmnopqrstuvwxyz") == ""
}

// Addresses returns the addresses that the instance has now.
func (i *Instance) Addresses() []netip.Addr {
	addresses := make([]netip.Addr, 0, 3)
	for _, a := range [...]netip.Addr{i.Private, i.Public, i.IPv6} {
		if a.IsValid() {
			addresses = append(addresses, a)
		}
	}
	return addresses
}

// Tag returns the value of a tag, preferring the key's exact letter case.
func (i *Instance) Tag(key string) string {
	value := ""
	for _, t := range i.Tags {
		if t.Key == key {
			return t.Value
		}
		if value == "" && strings.EqualFold(t.Key, key) {
			value = t.Value
		}
	}
	return value
}

// Group returns the name of the group that the instance is in, if any.
func (i *Instance) Group() string { return i.Tag("aws:autoscaling:groupName") }

// Hook is a lifecycle hook of a group.
type Hook struct {
	Name     string
	Launch   bool // otherwise it holds terminations
	Timeout  time.Duration
	Abandons bool   // its default result is ABANDON
	Metadata string // its NotificationMetadata
}

// Activity is a launch, termination or other move of an instance that is under way.
type Activity struct {
	Instance string
	Started  time.Time // by AWS's clock
}

// Hint says where to look, never what to publish. Group or Instance may be empty.
type Hint struct {
	Group    string
	Instance string
	// Spot is set when the Spot marks are worth reading too.
	Spot bool
	// Expects tells only whether the reads have caught up with the event.
	Expects Expectation
}

// Expectation is what an event leads one to expect of its instance.
type Expectation int

// The expectations.
const (
	Anything Expectation = iota
	Arrival
	Departure
)

// ShownBy reports whether a view of a group shows all that the hint leads one to expect.
func (h Hint) ShownBy(g Group) bool {
	i := slices.IndexFunc(g.Members, func(m Member) bool { return m.ID == h.Instance })
	if i < 0 {
		return h.Expects != Arrival
	}
	switch m := g.Members[i]; {
	case m.Left() || m.State.Waits():
		return true
	case h.Spot:
		return m.Interrupted
	case h.Expects == Departure:
		return m.State.Phase() == PhaseLeaving && m.State != "Terminating"
	default:
		return m.Instance != nil && m.State.Phase() != PhaseLaunching && m.Instance.Power != PowerPending
	}
}

// Trigger is what brought a change to light.
type Trigger string

// The triggers of a change.
const (
	TriggerStart Trigger = "start"
	TriggerEvent Trigger = "event"
	TriggerPoll  Trigger = "poll"
	TriggerAudit Trigger = "audit"
)
