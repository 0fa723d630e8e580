package awssim

import (
	"strconv"
	"strings"
)

// These calls are the only ones by which a client makes groups and instances. A
// group that is made this way launches what its desired capacity calls for.

// LaunchTemplates counts the launch templates that clients have made and not deleted.
func (s *Sim) LaunchTemplates() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.launchTemplates)
}

func (s *Sim) provision(req *request) (err error) {
	template := req.params.Get("LaunchTemplateName")
	switch req.operation {
	case "CreateLaunchTemplate":
		s.launchTemplates[template] = true
	case "DeleteLaunchTemplate":
		if !s.launchTemplates[template] {
			err = failure(400, "InvalidLaunchTemplateName.NotFoundException", "The specified launch template, with template name %s, does not exist.", template)
		}
		delete(s.launchTemplates, template)
	case "CreateAutoScalingGroup":
		err = s.createGroup(req)
	case "SetDesiredCapacity", "DeleteAutoScalingGroup":
		g := s.fleet.groupByName[req.Group]
		switch {
		case g.stateAt(s.now) == nil:
			err = groupNotFound(req.Group)
		case req.operation == "SetDesiredCapacity":
			s.scale(g, req)
		case g.members > 0 && req.params.Get("ForceDelete") != "true":
			err = failure(400, "ResourceInUse", "You cannot delete an AutoScalingGroup while there are instances still in the group.")
		default:
			s.dissolve(g, true)
		}
	default:
		return unknownAction(req)
	}
	return err
}

func (s *Sim) createGroup(req *request) error {
	if s.fleet.groupByName[req.Group].stateAt(s.now) != nil {
		return failure(400, "AlreadyExists", "AutoScalingGroup by this name already exists")
	}
	if !s.launchTemplates[req.params.Get("LaunchTemplate.LaunchTemplateName")] || !strings.HasPrefix(req.params.Get("VPCZoneIdentifier"), "subnet-") {
		return invalid("The launch template or the subnet does not exist")
	}
	tags := map[string]string{}
	for i := 1; req.params.Has("Tags.member." + strconv.Itoa(i) + ".Key"); i++ {
		tag := "Tags.member." + strconv.Itoa(i)
		tags[req.params.Get(tag+".Key")] = req.params.Get(tag + ".Value")
	}
	s.scale(s.addGroup(req.Group, tags), req)
	return nil
}

func (s *Sim) scale(g *group, req *request) {
	desired, _ := strconv.Atoi(req.params.Get("DesiredCapacity")) // 0 without one
	g.edit(s).desired = desired
	for _, in := range g.instances {
		if now := in.current(); now.LifecycleState != "" && !leaving(now) {
			if desired--; desired < 0 {
				s.terminate(in)
			}
		}
	}
	for range desired {
		s.enterService(s.newInstance(g, LaunchOptions{}), &passage{origin: placeEC2})
	}
}
