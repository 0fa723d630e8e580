package awssim

import (
	"slices"
	"time"
)

// closedRequestKept is how long EC2 lists the Spot request of a terminated instance.
const closedRequestKept = 4 * time.Hour

// MarkSpot begins the reclaim of a running Spot instance and sends the warning.
// The instance runs on until [Sim.Kill] or [Sim.Stop]; [Sim.Start] ends the mark.
func (s *Sim) MarkSpot(id string) bool {
	return s.operate(id, func(in *instance) bool {
		if now := in.current(); !now.Spot || now.State != stateRunning {
			return false
		}
		in.edit(s).SpotMarked = true
		action := "terminate"
		if s.cfg.Quirks.SpotStops {
			action = "stop"
		}
		s.announceEC2(in, "EC2 Spot Instance Interruption Warning", ec2Detail{Action: action})
		return true
	})
}

func spotRequestID(state *Instance) string { return "sir-" + state.ID[len(state.ID)-8:] }

// requestForgotten reports whether EC2 has stopped listing the instance's Spot
// request, which outlasts the instance.
func (in *instance) requestForgotten(now time.Time) bool {
	return !in.current().Spot || in.forgotten(now.Add(terminatedKept-closedRequestKept))
}

// spotStatus returns the state and status code of an instance's Spot request.
func (q *Quirks) spotStatus(i *Instance) (state, code string) {
	cause := "no-capacity"
	switch {
	case !i.SpotMarked:
		cause = "by-user"
	case q.SpotByExperiment:
		cause = "by-experiment"
	case q.SpotByPrice:
		cause = "by-price"
	}
	switch {
	case i.State == stateTerminated:
		return "closed", "instance-terminated-" + cause
	case i.State == stateStopped:
		return "disabled", "instance-stopped-" + cause
	case !i.SpotMarked:
		return "active", "fulfilled"
	case q.SpotStops && q.SpotByExperiment:
		return "active", "marked-for-stop-by-experiment"
	case q.SpotStops:
		return "active", "marked-for-stop"
	case q.SpotMarkedFirst:
		return "active", "marked-for-termination"
	}
	return "closed", "instance-terminated-" + cause
}

func (s *Sim) describeSpotRequests(req *request, asOf time.Time, doc *document) error {
	filters, err := req.ec2Filters("status-code", "instance-id")
	if err != nil {
		return err
	}
	page, err := s.ec2Page(req, doc, req.fleet.candidates(filters), func(in *instance) bool {
		i := in.at(asOf)
		if i == nil || in.hidden || in.requestForgotten(asOf) {
			return false
		}
		return !slices.ContainsFunc(filters, func(f ec2Filter) bool {
			if _, code := s.cfg.Quirks.spotStatus(i); f.name == "status-code" {
				return !f.matches(code)
			}
			return !f.matches(i.ID)
		})
	})
	doc.open("spotInstanceRequestSet")
	for _, in := range page {
		i := in.at(asOf)
		state, code := s.cfg.Quirks.spotStatus(i)
		doc.open("item")
		doc.text("spotInstanceRequestId", spotRequestID(i))
		doc.text("instanceId", i.ID)
		doc.text("state", state)
		doc.open("status")
		doc.text("code", code)
		doc.end(2)
	}
	return err
}
