package awssim

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
)

func (s *Sim) describeHooks(req *request, doc *document) {
	doc.open("LifecycleHooks")
	g := req.fleet.existing(req.Group)
	if g == nil {
		return
	}
	names := req.list("LifecycleHookNames.member")
	for _, hook := range g.hooks {
		if names != nil && !slices.Contains(names, hook.Name) {
			continue
		}
		doc.open("member")
		doc.text("AutoScalingGroupName", g.name)
		doc.text("LifecycleHookName", hook.Name)
		doc.text("LifecycleTransition", hook.Transition)
		doc.number("HeartbeatTimeout", int(hook.Timeout.Seconds()))
		doc.number("GlobalTimeout", int(hook.globalTimeout().Seconds()))
		doc.text("DefaultResult", hook.DefaultResult)
		doc.text("NotificationMetadata", hook.Metadata)
		if hook.Queue != "" {
			service := serviceSQS
			if hook.ViaSNS {
				service = "sns"
			}
			doc.text("NotificationTargetARN", s.arn(service, path.Base(hook.Queue)))
			doc.text("RoleARN", "arn:aws:iam::"+s.cfg.Account+":role/lifecycle-hooks")
		}
		doc.end(1)
	}
}

func (s *Sim) putLifecycleHook(req *request) error {
	const nameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_/"
	g := req.fleet.existing(req.Group)
	if g == nil {
		return groupNotFound(req.Group)
	}
	hook := Hook{Name: req.params.Get("LifecycleHookName")}
	if i := g.findHook(hook.Name); i >= 0 {
		hook = g.hooks[i]
	} else if len(g.hooks) >= 50 {
		return failure(400, "LimitExceeded", "A group can have at most 50 lifecycle hooks")
	}
	hook.Transition = cmp.Or(req.params.Get("LifecycleTransition"), hook.Transition)
	hook.DefaultResult = cmp.Or(req.params.Get("DefaultResult"), hook.DefaultResult, Abandon)
	hook.Metadata = cmp.Or(req.params.Get("NotificationMetadata"), hook.Metadata)
	seconds, inRange := req.number("HeartbeatTimeout", int(hook.Timeout.Seconds()), 30, 7200)
	hook.Timeout = time.Duration(seconds) * time.Second
	switch {
	case hook.Name == "" || len(hook.Name) > 255 || strings.Trim(hook.Name, nameCharacters) != "":
		return invalid("LifecycleHookName must be 1 to 255 of A-Za-z0-9-_/")
	case hook.Transition != Launching && hook.Transition != Terminating:
		return invalid("LifecycleTransition must be %s or %s", Launching, Terminating)
	case hook.DefaultResult != Continue && hook.DefaultResult != Abandon:
		return invalid("DefaultResult must be CONTINUE or ABANDON")
	case !inRange:
		return invalid("HeartbeatTimeout must be between 30 and 7200")
	case len(hook.Metadata) > 4000:
		return invalid("NotificationMetadata must be at most 4000 characters")
	case req.params.Has("NotificationTargetARN"):
		return invalid("A notification target is not simulated here; use AddHook")
	}
	s.putHook(g, hook)
	return nil
}

func (s *Sim) deleteLifecycleHook(req *request) error {
	g, name := req.fleet.existing(req.Group), req.params.Get("LifecycleHookName")
	if g == nil {
		return groupNotFound(req.Group)
	}
	if g.findHook(name) < 0 {
		return invalid("No Lifecycle Hook found with name '%s' for group '%s'", name, g.name)
	}
	s.removeHook(g, name)
	return nil
}

func (s *Sim) completeLifecycleAction(req *request) error {
	result := req.params.Get("LifecycleActionResult")
	if result != Continue && result != Abandon {
		return invalid("LifecycleActionResult must be CONTINUE or ABANDON")
	}
	in, a, err := req.findAction()
	if err == nil {
		s.complete(in, a, result, req.Caller)
	}
	return err
}

func (s *Sim) recordHeartbeat(req *request) error {
	in, a, err := req.findAction()
	if err == nil {
		a.Heartbeats++
		s.restartTimeout(in, a)
	}
	return err
}

// findAction returns the open action that a request names by token or instance.
func (r *request) findAction() (*instance, *action, error) {
	const notFound = "No active Lifecycle Action found with "
	hook, token, id := r.params.Get("LifecycleHookName"), r.params.Get("LifecycleActionToken"), r.params.Get("InstanceId")
	if r.params.Has("LifecycleActionToken") {
		if len(token) != 36 {
			return nil, nil, invalid("LifecycleActionToken must have 36 characters")
		}
		if g := r.fleet.existing(r.Group); g != nil {
			for _, in := range g.instances {
				if a := in.openAction(hook); a != nil && a.Token == token {
					return in, a, nil
				}
			}
		}
		return nil, nil, invalid(notFound+"token %s", token)
	}
	if id == "" {
		return nil, nil, invalid("No Lifecycle Action found because no token or instance ID is provided")
	}
	in := r.fleet.instanceByID[id]
	if in == nil || in.group.name != r.Group || in.passage == nil {
		return nil, nil, invalid(notFound+"instance ID %s", id)
	}
	if a := in.openAction(hook); a != nil {
		return in, a, nil
	}
	return nil, nil, invalid(notFound+"instance ID %s and HookName %s", id, hook)
}
