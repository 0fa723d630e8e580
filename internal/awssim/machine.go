package awssim

import "maps"

// EC2's instance states.
const (
	statePending      = "pending"
	stateRunning      = "running"
	stateStopping     = "stopping"
	stateStopped      = "stopped"
	stateShuttingDown = "shutting-down"
	stateTerminated   = "terminated"
)

func (s *Sim) setState(in *instance, state string) {
	if in.current().State != state {
		in.edit(s).State = state
		s.announceEC2(in, "EC2 Instance State-change Notification", ec2Detail{State: state})
	}
}

// publicIP returns a new address from 198.18.0.0/15, which is set aside for
// benchmarks and leads nowhere. Beyond 131,071 it goes on in reserved 240/8.
func (s *Sim) publicIP() string {
	s.addresses++
	if s.addresses < 1<<17 {
		return ipv4(198, 18<<16+s.addresses)
	}
	return ipv4(240, s.addresses)
}

func (s *Sim) boot(in *instance) {
	state := in.edit(s)
	state.LaunchTime = s.now
	state.SpotMarked = false
	if !in.elasticIP && !in.options.NoPublicIP && !in.options.IPv6Only {
		state.PublicIP = s.publicIP()
	}
	s.setState(in, statePending)
}

func (s *Sim) stop(in *instance) bool {
	if in.current().State != stateRunning {
		return false
	}
	s.setState(in, stateStopping)
	s.setState(in, stateStopped)
	if !in.elasticIP {
		in.edit(s).PublicIP = ""
	}
	return true
}

func (s *Sim) kill(in *instance) bool {
	if in.current().State == stateTerminated {
		return false
	}
	in.lastAddresses, in.forgetting = addressesOf(in.current()), s.now.Add(terminatedKept)
	s.setState(in, stateShuttingDown)
	s.setState(in, stateTerminated)
	state := in.edit(s)
	state.PrivateIP, state.PublicIP, state.IPv6 = "", "", ""
	return true
}

// Kill terminates an instance behind its group's back, as a Spot reclaim does.
// The group lists it as before until it is told to terminate it.
func (s *Sim) Kill(id string) bool { return s.operate(id, s.kill) }

// Stop stops a running instance, which loses its public address unless that is
// an Elastic IP. The group lists it as before.
func (s *Sim) Stop(id string) bool { return s.operate(id, s.stop) }

// Start starts a stopped instance, with a new public address and launch time.
func (s *Sim) Start(id string) bool {
	return s.operate(id, func(in *instance) bool {
		if in.current().State != stateStopped {
			return false
		}
		s.boot(in)
		s.setState(in, stateRunning)
		return true
	})
}

// AttachElasticIP replaces an instance's public address, with no event, and
// returns the new one; or "" if the instance has no private IPv4 address.
func (s *Sim) AttachElasticIP(id string) (address string) {
	s.operate(id, func(in *instance) bool {
		if in.current().PrivateIP == "" {
			return false
		}
		address = s.publicIP()
		in.elasticIP, in.edit(s).PublicIP = true, address
		return true
	})
	return address
}

// SetInstanceTags replaces an instance's own tags. No event is sent.
func (s *Sim) SetInstanceTags(id string, tags map[string]string) bool {
	return s.operate(id, func(in *instance) bool {
		in.edit(s).Tags = maps.Clone(tags)
		return true
	})
}
