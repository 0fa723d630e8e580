package plan

import (
	"dnsd/internal/model"
	"dnsd/internal/rules"
)

// rank orders claims: of those on one name, only the best are published.
type rank uint8

const (
	rankOut         rank = iota // not published
	rankParkDefault             // park at the default address
	rankParkChosen              // park at an address from dnsd:empty
	rankLastResort              // unhealthy or marked for interruption
	rankServing
)

// fitness is a member's rank and, below the best, the reason for it.
type fitness struct {
	rank   rank
	reason string
}

func out(reason string) fitness { return fitness{rankOut, reason} }

// ownFitness judges a member for the names that are its alone.
func ownFitness(m *model.Member) fitness {
	switch phase := m.State.Phase(); {
	case m.Instance != nil && m.Instance.Power.Final():
		return out("terminated")
	case phase == model.PhaseGone:
		return out("left the group")
	case phase == model.PhaseWarm:
		return out("in the warm pool")
	case phase == model.PhaseUnknown:
		return out("in state " + string(m.State))
	case m.Instance == nil:
		return out(string(rules.LackInstance))
	case !m.Instance.Power.On():
		return out(string(m.Instance.Power))
	}
	return fitness{rank: rankServing}
}

// sharedFitness judges a member for the names that it shares with others.
// A service lists launching members too, so that a cluster can form.
func sharedFitness(m *model.Member, service bool) fitness {
	if own := ownFitness(m); own.rank == rankOut {
		return own
	}
	switch phase := m.State.Phase(); {
	case phase == model.PhaseStandby:
		return out("in standby")
	case phase == model.PhaseLeaving:
		return out("leaving")
	case phase == model.PhaseRefreshing:
		return out("replacing its root volume")
	case !service && (phase == model.PhaseLaunching || m.Instance.Power != model.PowerRunning):
		return out("not yet in service")
	case m.Interrupted:
		return fitness{rankLastResort, "marked for Spot interruption"}
	case !m.Healthy:
		return fitness{rankLastResort, "unhealthy"}
	}
	return fitness{rank: rankServing}
}

// fitnessFor judges a member for a type of record in an own name or a shared one.
func fitnessFor(m *model.Member, own bool, t model.RecordType) fitness {
	if own {
		return ownFitness(m)
	}
	return sharedFitness(m, t == model.SRV)
}

// outByState reports whether a member's state keeps it out of a name, whatever EC2 says.
func outByState(m *model.Member, own bool, t model.RecordType) bool {
	running := *m
	running.Instance = &model.Instance{Power: model.PowerRunning}
	return fitnessFor(&running, own, t).rank == rankOut
}

// mayTakeSlot reports whether a member without a number is due one.
func mayTakeSlot(m *model.Member) bool {
	return ownFitness(m).rank == rankServing && m.State.Phase() != model.PhaseLeaving
}

// countsAsCapacity reports whether a member is one of its group's desired capacity.
func countsAsCapacity(m *model.Member) bool {
	phase := m.State.Phase()
	return phase == model.PhaseLaunching || phase == model.PhaseInService || phase == model.PhaseRefreshing
}
