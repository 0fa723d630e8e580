package awssim

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

const groupTag = "aws:autoscaling:groupName"

func (s *Sim) serveEC2(req *request, doc *document) error {
	if s.failsInOutage(req) {
		return failure(503, "Unavailable", "The service is unavailable. Please try again shortly.")
	}
	asOf := s.now.Add(-s.ec2Lag - req.fault.Lag)
	switch req.operation {
	case "DescribeInstances":
		return s.describeInstances(req, asOf, doc)
	case "DescribeApplicationStatus":
		return s.describeApplicationStatus(req, asOf, doc)
	case "DescribeSpotInstanceRequests":
		return s.describeSpotRequests(req, asOf, doc)
	}
	return s.provision(req)
}

// visibleAt returns the instance as EC2 showed it at a time, or nil.
func (in *instance) visibleAt(t time.Time) *Instance {
	if in == nil || in.hidden || in.forgotten(t) {
		return nil
	}
	return in.at(t)
}

// ec2Page returns the requested page of the instances that keep accepts,
// in no stable order, and writes the next page's token.
func (s *Sim) ec2Page(req *request, doc *document, from []*instance, keep func(*instance) bool) ([]*instance, error) {
	limit, ok := req.number("MaxResults", math.MaxInt, 5, 1000)
	if !ok {
		return nil, failure(400, "InvalidParameterValue", "Value ( %s ) for parameter maxResults is invalid.", req.params.Get("MaxResults"))
	}
	page, token, err := paginate(s, req, from, limit, keep)
	shuffle(s, page)
	doc.text("nextToken", token)
	return page, err
}

// candidates narrows a search by an index, where a filter allows it.
func (f *fleet) candidates(filters []ec2Filter) []*instance {
	for _, filter := range filters {
		if filter.patterns != nil {
			continue
		}
		switch filter.name {
		case "instance-id":
			return lookUp(f.instanceByID, slices.Collect(maps.Keys(filter.literals)))
		case "tag:" + groupTag:
			var instances []*instance
			for _, g := range lookUp(f.groupByName, slices.Collect(maps.Keys(filter.literals))) {
				instances = append(instances, g.instances...)
			}
			slices.SortFunc(instances, byPlace)
			return instances
		}
	}
	return f.instances
}

func (s *Sim) describeInstances(req *request, asOf time.Time, doc *document) error {
	filters, err := req.ec2Filters("instance-id", "instance-state-name", "tag-key", "tag:")
	if err != nil {
		return err
	}
	from := req.fleet.candidates(filters)
	if ids := req.list("InstanceId"); ids != nil {
		if err := req.checkInstanceIDs(ids, asOf); err != nil {
			return err
		}
		from = lookUp(req.fleet.instanceByID, ids)
	}
	page, err := s.ec2Page(req, doc, from, func(in *instance) bool {
		state := in.visibleAt(asOf)
		return state != nil && !slices.ContainsFunc(filters, func(f ec2Filter) bool { return !f.matchesInstance(state) })
	})
	doc.buf.Grow(1024 * len(page))
	doc.open("reservationSet")
	const perReservation = 3
	for reservation := range slices.Chunk(page, perReservation) {
		doc.open("item", "instancesSet")
		for _, in := range reservation {
			s.writeInstance(doc, in, in.at(asOf))
		}
		doc.end(2)
	}
	return err
}

func (r *request) checkInstanceIDs(ids []string, asOf time.Time) error {
	if r.params.Has("MaxResults") {
		return failure(400, "InvalidParameterCombination", "The parameter instancesSet cannot be used with the parameter maxResults")
	}
	unknown := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return r.fleet.instanceByID[id].visibleAt(asOf) != nil })
	switch len(unknown) {
	case 0:
		return nil
	case 1:
		return failure(400, "InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", unknown[0])
	}
	return failure(400, "InvalidInstanceID.NotFound", "The instance IDs '%s' do not exist", strings.Join(unknown, ", "))
}

func (f ec2Filter) matchesInstance(state *Instance) bool {
	switch f.name {
	case "instance-id":
		return f.matches(state.ID)
	case "instance-state-name":
		return f.matches(state.State)
	case "tag:" + groupTag:
		return state.Group != "" && f.matches(state.Group)
	case "tag-key":
		return (state.Group != "" && f.matches(groupTag)) || slices.ContainsFunc(slices.Collect(maps.Keys(state.Tags)), f.matches)
	}
	value, ok := state.Tags[strings.TrimPrefix(f.name, "tag:")]
	return ok && f.matches(value)
}

type addresses struct{ private, public, v6 string }

func addressesOf(i *Instance) addresses { return addresses{i.PrivateIP, i.PublicIP, i.IPv6} }

func stateCode(state string) int {
	return 16 * slices.Index([]string{statePending, stateRunning, stateShuttingDown, stateTerminated, stateStopping, stateStopped}, state)
}

func (s *Sim) writeInstance(doc *document, in *instance, state *Instance) {
	quirks, primary := &s.cfg.Quirks, addressesOf(state)
	if state.State == stateTerminated && quirks.TerminatedKeepAddresses {
		primary = in.lastAddresses
	}
	if state.State == statePending && quirks.PendingHasNoPublicIP {
		primary.public = ""
	}
	doc.open("item")
	doc.text("instanceId", state.ID)
	doc.open("instanceState")
	doc.number("code", stateCode(state.State))
	doc.text("name", state.State)
	doc.end(1)
	doc.open("placement")
	doc.text("availabilityZone", state.Zone)
	doc.end(1)
	doc.time("launchTime", state.LaunchTime)
	if state.Spot {
		doc.text("instanceLifecycle", "spot")
		doc.text("spotInstanceRequestId", spotRequestID(state))
	}
	doc.text("privateIpAddress", primary.private)
	doc.text("ipAddress", primary.public)
	if !quirks.NoTopLevelIPv6 {
		doc.text("ipv6Address", primary.v6)
	}

	doc.open("tagSet")
	writeTag := func(key, value string) {
		doc.open("item")
		doc.always("key", key)
		doc.always("value", value)
		doc.end(1)
	}
	for _, key := range slices.Sorted(maps.Keys(state.Tags)) {
		writeTag(key, state.Tags[key])
	}
	if state.Group != "" {
		writeTag(groupTag, state.Group)
	}
	doc.end(1)

	doc.open("networkInterfaceSet")
	if primary != (addresses{}) {
		interfaces := []addresses{primary}
		if in.options.SecondInterface {
			interfaces = append(interfaces, addresses{private: ipv4(10, 1<<23+in.serial), v6: ipv6(2, in.serial)})
		}
		first := s.replies.IntN(len(interfaces))
		for i := range interfaces {
			device := (first + i) % len(interfaces)
			writeInterface(doc, device, interfaces[device])
		}
	}
	doc.end(2)
}

func writeInterface(doc *document, device int, a addresses) {
	doc.open("item", "attachment")
	doc.number("deviceIndex", device)
	doc.number("networkCardIndex", 0)
	doc.end(1)
	doc.text("privateIpAddress", a.private)
	if a.public != "" {
		doc.open("association")
		doc.text("publicIp", a.public)
		doc.end(1)
	}
	if a.v6 != "" {
		doc.open("ipv6AddressesSet", "item")
		doc.text("ipv6Address", a.v6)
		doc.flag("isPrimaryIpv6", false) // true only if the user opted in
		doc.end(2)
	}
	doc.end(1)
}
