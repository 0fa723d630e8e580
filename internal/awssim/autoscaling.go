package awssim

import (
	"maps"
	"slices"
	"strings"
	"time"
)

func invalid(format string, args ...any) error {
	return failure(400, "ValidationError", format, args...)
}

func groupNotFound(name string) error { return invalid("AutoScalingGroup name not found - %s", name) }

func (s *Sim) serveAutoScaling(req *request, doc *document) error {
	if !s.scalingCalls.has(s.now, 1) {
		return throttled(serviceAutoScaling)
	}
	s.scalingCalls.spend(s.now, 1)
	asOf := s.now.Add(-s.groupLag - req.fault.Lag)
	switch req.operation {
	case "DescribeAutoScalingGroups":
		return s.describeGroups(req, asOf, doc)
	case "DescribeAutoScalingInstances":
		return s.describeMembers(req, asOf, doc)
	case "DescribeWarmPool":
		return s.describeWarmPool(req, asOf, doc)
	case "DescribeLifecycleHooks":
		s.describeHooks(req, doc)
		return nil
	case "DescribeScalingActivities":
		return s.describeActivities(req, asOf, doc)
	case "DeleteLifecycleHook":
		return s.deleteLifecycleHook(req)
	case "PutLifecycleHook":
		return s.putLifecycleHook(req)
	case "CompleteLifecycleAction":
		return s.completeLifecycleAction(req)
	case "RecordLifecycleActionHeartbeat":
		return s.recordHeartbeat(req)
	}
	return s.provision(req)
}

func (r *request) maxRecords(most int) (int, error) {
	n, ok := r.number("MaxRecords", 50, 1, most)
	if !ok {
		return 0, invalid("MaxRecords must be between 1 and %d", most)
	}
	return n, nil
}

// stateAt returns the group as it was at a time, or nil if it did not exist.
func (g *group) stateAt(t time.Time) *groupState {
	if g != nil {
		if state := g.at(t); state != nil && state.exists {
			return state
		}
	}
	return nil
}

// memberAt returns the instance as it was at a time, or nil if no group had it.
func (in *instance) memberAt(t time.Time) *Instance {
	if state := in.at(t); state != nil && state.LifecycleState != "" {
		return state
	}
	return nil
}

func (s *Sim) describeGroups(req *request, asOf time.Time, doc *document) error {
	limit, err := req.maxRecords(100)
	if err != nil {
		return err
	}
	groups := req.fleet.groups
	if names := req.list("AutoScalingGroupNames.member"); names != nil {
		if len(names) > max(50, limit) {
			return invalid("The number of group names that may be passed in is limited to %d", max(50, limit))
		}
		for _, name := range names {
			if s.cfg.Quirks.UnknownGroupIsError && req.fleet.groupByName[name].stateAt(asOf) == nil {
				return groupNotFound(name)
			}
		}
		groups = lookUp(req.fleet.groupByName, names)
	}
	filters := req.filters("Filters.member", "Values.member")
	for _, f := range filters {
		if f.name != "tag-key" && f.name != "tag-value" && !strings.HasPrefix(f.name, "tag:") {
			return invalid("Filter type %s is not correct. Allowed filter types are: tag-key, tag-value, tag:<key>", f.name)
		}
		if s.cfg.Quirks.FewFilterValues && len(f.values) > 5 {
			return invalid("The number of values in a filter is limited to 5")
		}
	}
	page, token, err := paginate(s, req, groups, limit, func(g *group) bool {
		state := g.stateAt(asOf)
		return state != nil && !slices.ContainsFunc(filters, func(f filter) bool { return !f.matchesTags(state.tags) })
	})
	doc.text("NextToken", token)
	doc.open("AutoScalingGroups")
	for _, g := range page {
		if g.omissions > 0 {
			g.omissions--
			continue
		}
		if g.name != req.fault.Omit {
			s.writeGroup(doc, g, asOf, req)
		}
	}
	return err
}

func (f filter) matchesTags(tags map[string]string) bool {
	for key, value := range tags {
		if f.name == "tag-key" && slices.Contains(f.values, key) {
			return true
		}
		if (f.name == "tag-value" || f.name == "tag:"+key) && slices.Contains(f.values, value) {
			return true
		}
	}
	return false
}

func (s *Sim) writeGroup(doc *document, g *group, asOf time.Time, req *request) {
	state, withInstances := g.at(asOf), req.params.Get("IncludeInstances") != "false"
	doc.open("member")
	doc.text("AutoScalingGroupName", g.name)
	doc.text("AutoScalingGroupARN", g.arn)
	doc.time("CreatedTime", g.created)
	doc.number("MinSize", 0)
	doc.number("MaxSize", state.desired)
	doc.number("DesiredCapacity", state.desired)
	if state.deleting {
		doc.text("Status", "Delete in progress")
	} else {
		doc.text("Status", state.status)
	}
	doc.open("Tags")
	for _, key := range slices.Sorted(maps.Keys(state.tags)) {
		doc.open("member")
		doc.text("ResourceId", g.name)
		doc.always("Key", key)
		doc.always("Value", state.tags[key])
		doc.end(1)
	}
	doc.end(1)

	var members []*Instance
	warm := 0
	for _, in := range g.instances {
		if member := in.memberAt(asOf); member != nil && member.Warm() {
			warm++
		} else if member != nil && withInstances && member.ID != req.fault.Omit {
			members = append(members, member)
		}
	}
	if state.warmPool {
		writeWarmPoolConfiguration(doc)
		doc.number("WarmPoolSize", warm)
	}
	shuffle(s, members)
	doc.open("Instances")
	for _, member := range members {
		s.openMember(doc, member)
		doc.end(1)
	}
	doc.end(2)
}

func writeWarmPoolConfiguration(doc *document) {
	doc.open("WarmPoolConfiguration")
	doc.number("MinSize", 0)
	doc.text("PoolState", "Stopped")
	doc.end(1)
}

// openMember writes what all listings say of a member, and leaves it open.
func (s *Sim) openMember(doc *document, member *Instance) {
	health := "Unhealthy"
	if member.Healthy {
		health = "Healthy"
	}
	if s.cfg.Quirks.UpperCaseHealth {
		health = strings.ToUpper(health)
	}
	doc.open("member")
	doc.text("InstanceId", member.ID)
	doc.text("AvailabilityZone", member.Zone)
	doc.text("AvailabilityZoneId", AZID(member.Zone))
	doc.text("LifecycleState", member.LifecycleState)
	doc.text("HealthStatus", health)
}

func (s *Sim) describeMembers(req *request, asOf time.Time, doc *document) error {
	limit, err := req.maxRecords(50)
	if err != nil {
		return err
	}
	instances := req.fleet.instances
	if ids := req.list("InstanceIds.member"); len(ids) > 50 {
		return invalid("The number of instance ids that may be passed in is limited to 50")
	} else if ids != nil {
		instances = lookUp(req.fleet.instanceByID, ids)
	}
	page, token, err := paginate(s, req, instances, limit, func(in *instance) bool {
		member := in.memberAt(asOf)
		return member != nil && (!member.Warm() || !s.cfg.Quirks.UnlistedWarmInstances)
	})
	doc.text("NextToken", token)
	doc.open("AutoScalingInstances")
	for _, in := range page {
		s.openMember(doc, in.at(asOf))
		doc.text("AutoScalingGroupName", in.group.name)
		doc.end(1)
	}
	return err
}

func (s *Sim) describeWarmPool(req *request, asOf time.Time, doc *document) error {
	limit, err := req.maxRecords(50)
	if err != nil {
		return err
	}
	g := req.fleet.groupByName[req.Group]
	state := g.stateAt(asOf)
	if state == nil {
		return groupNotFound(req.Group)
	}
	page, token, err := paginate(s, req, g.instances, limit, func(in *instance) bool {
		member := in.memberAt(asOf)
		return member != nil && member.Warm()
	})
	if state.warmPool {
		writeWarmPoolConfiguration(doc)
	}
	doc.text("NextToken", token)
	doc.open("Instances")
	for _, in := range page {
		s.openMember(doc, in.at(asOf))
		doc.end(1)
	}
	return err
}
