package awssim

import "slices"

// SetZoneOutage begins or ends an availability zone's outage. While one lasts,
// EC2 answers only a DescribeInstances whose InstanceIds are all elsewhere.
func (s *Sim) SetZoneOutage(az string, down bool) {
	s.lock()
	defer s.unlock()
	if down {
		s.zonesDown[az] = true
	} else {
		delete(s.zonesDown, az)
	}
}

func (s *Sim) failsInOutage(req *request) bool {
	if len(s.zonesDown) == 0 {
		return false
	}
	ids := req.list("InstanceId")
	return req.operation != "DescribeInstances" || ids == nil ||
		slices.ContainsFunc(lookUp(req.fleet.instanceByID, ids), func(in *instance) bool { return s.zonesDown[in.current().Zone] })
}
