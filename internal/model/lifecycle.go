package model

import "strings"

// Lifecycle is an Auto Scaling lifecycle state, as AWS spells it.
type Lifecycle string

// Departed is dnsd's own state for a member that its group no longer lists.
const Departed Lifecycle = "Departed"

// TerminatingWait is the state of a member that a hook holds before its termination.
const TerminatingWait Lifecycle = "Terminating:Wait"

// Phase sorts the lifecycle states by what they mean for DNS.
type Phase int

// The phases of a member.
const (
	PhaseUnknown    Phase = iota // a state that this version does not know
	PhaseLaunching               // on its way into service
	PhaseInService               // in service
	PhaseStandby                 // set aside by an operator
	PhaseRefreshing              // out of service while its root volume is replaced
	PhaseLeaving                 // on its way out, but still at work
	PhaseGone                    // past its terminate hooks, or detached
	PhaseWarm                    // in the warm pool
)

// Phase returns the phase that the state belongs to.
func (l Lifecycle) Phase() Phase {
	switch l {
	case "Pending", "Pending:Wait", "Pending:Proceed":
		return PhaseLaunching
	case "InService":
		return PhaseInService
	case "EnteringStandby", "Standby":
		return PhaseStandby
	case "ReplacingRootVolume", "ReplacingRootVolume:Wait", "ReplacingRootVolume:Proceed", "RootVolumeReplaced":
		return PhaseRefreshing
	case "Terminating", TerminatingWait, "Detaching":
		return PhaseLeaving
	case "Terminating:Proceed", "Terminating:Retained", "Terminated", "Detached", Departed:
		return PhaseGone
	}
	if strings.HasPrefix(string(l), "Warmed:") {
		return PhaseWarm
	}
	return PhaseUnknown
}

// AwaitsLaunchHook reports whether a launch hook may be holding the member.
func (l Lifecycle) AwaitsLaunchHook() bool {
	return l == "Pending:Wait" || l == "Warmed:Pending:Wait"
}

// AwaitsTerminateHook reports whether a terminate hook may be holding the
// member. One that returns to the warm pool waits in the same state as one
// that is launched into it.
func (l Lifecycle) AwaitsTerminateHook() bool {
	return l != "Pending:Wait" && l.Waits()
}

// Waits reports whether any hook may be holding the member.
func (l Lifecycle) Waits() bool { return strings.HasSuffix(string(l), ":Wait") }

// InTransition reports whether the member is about to change state by itself.
func (m *Member) InTransition() bool {
	switch m.State.Phase() {
	case PhaseLaunching, PhaseRefreshing, PhaseLeaving:
		return true
	case PhaseInService:
		return m.Instance != nil && m.Instance.Power == PowerPending
	default:
		return m.State == "EnteringStandby" || m.State == "Warmed:Pending" || m.State.AwaitsTerminateHook()
	}
}

// Left reports whether the member has left its group's service for good. An
// instance can come back from the warm pool, but does so as a new member.
func (m *Member) Left() bool {
	phase := m.State.Phase()
	return phase == PhaseGone || phase == PhaseWarm || m.Instance != nil && m.Instance.Power.Final()
}
