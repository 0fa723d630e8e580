package awssim

import (
	"cmp"
	"slices"
	"time"
)

// The transitions that a hook can hold, and the results that it can have.
const (
	Launching   = "autoscaling:EC2_INSTANCE_LAUNCHING"
	Terminating = "autoscaling:EC2_INSTANCE_TERMINATING"
	Continue    = "CONTINUE"
	Abandon     = "ABANDON"
)

// What can end an action, apart from a caller of CompleteLifecycleAction.
const (
	ByTimeout     = "(timeout)"
	ByHookRemoval = "(hook removed)"
	ByControl     = "(CompleteAction)"
	ByInterrupt   = "(cut short)" // by another hook's ABANDON or a change of course
)

// Hook is a lifecycle hook.
type Hook struct {
	Name          string
	Transition    string        // Launching or Terminating
	Timeout       time.Duration // between heartbeats; default one hour
	DefaultResult string        // default Abandon
	Metadata      string
	Queue         string // URL of a queue that gets the hook's own messages
	ViaSNS        bool   // those come in an SNS envelope
}

func (h Hook) globalTimeout() time.Duration { return min(48*time.Hour, 100*h.Timeout) }

// Action is one hook's hold on one instance.
type Action struct {
	Group      string
	InstanceID string
	Hook       string
	Transition string
	Token      string
	Started    time.Time
	Heartbeats int

	Ended   time.Time // zero while the action is open
	Result  string    // Continue or Abandon; empty if open or cut short
	EndedBy string    // the caller, or one of the By constants
}

type action struct {
	Action
	hook    Hook
	timeout *timer
}

func (a *action) open() bool { return a.EndedBy == "" }

// AddHook creates or replaces a group's hook.
func (s *Sim) AddHook(group string, hook Hook) {
	s.lock()
	defer s.unlock()
	s.putHook(s.group(group), hook)
}

func (g *group) findHook(name string) int {
	return slices.IndexFunc(g.hooks, func(h Hook) bool { return h.Name == name })
}

func (s *Sim) putHook(g *group, hook Hook) {
	hook.Timeout = cmp.Or(hook.Timeout, time.Hour)
	hook.DefaultResult = cmp.Or(hook.DefaultResult, Abandon)
	if hook.Queue != "" {
		s.announceTarget(g, s.queue(hook.Queue), hook.ViaSNS)
	}
	if i := g.findHook(hook.Name); i >= 0 {
		g.hooks[i] = hook
		return
	}
	g.hooks = append(g.hooks, hook)
	if s.cfg.Quirks.LateHooksCatchWaiting {
		for _, in := range g.held() {
			if in.passage.transition == hook.Transition {
				in.passage.queued = append(in.passage.queued, hook.Name)
				s.advance(in)
			}
		}
	}
}

// held returns the members that hooks are holding, in order of launch.
func (g *group) held() []*instance {
	return slices.DeleteFunc(slices.Clone(g.instances), func(in *instance) bool { return in.passage == nil })
}

// RemoveHook deletes a hook. As on AWS, its open launch actions are abandoned
// and its open terminate actions continue.
func (s *Sim) RemoveHook(group, name string) {
	s.lock()
	defer s.unlock()
	s.removeHook(s.group(group), name)
}

func (s *Sim) removeHook(g *group, name string) {
	g.hooks = slices.DeleteFunc(g.hooks, func(h Hook) bool { return h.Name == name })
	for _, in := range g.held() {
		if a := in.openAction(name); a != nil && a.Transition == Launching {
			s.complete(in, a, Abandon, ByHookRemoval)
		} else if a != nil {
			s.complete(in, a, Continue, ByHookRemoval)
		}
	}
}

// CompleteAction ends an open action as the hook's rightful owner would.
func (s *Sim) CompleteAction(id, hook, result string) bool {
	return s.operate(id, func(in *instance) bool {
		a := in.openAction(hook)
		if a != nil {
			s.complete(in, a, result, ByControl)
		}
		return a != nil
	})
}

// Actions returns an instance's actions, open and ended, oldest first.
func (s *Sim) Actions(id string) []Action {
	s.mu.Lock()
	defer s.mu.Unlock()
	var actions []Action
	if in := s.fleet.instanceByID[id]; in != nil {
		for _, a := range in.actions {
			actions = append(actions, a.Action)
		}
	}
	return actions
}

// OnActionEnd adds an observer of ended actions. By the time it is called the
// instance has moved on, unless [Config.ProceedTime] or other hooks keep it.
func (s *Sim) OnActionEnd(observe func(Action)) {
	s.lock()
	defer s.unlock()
	s.actionObservers = append(s.actionObservers, observe)
}

func (in *instance) openAction(hook string) *action {
	for _, a := range in.actions {
		if a.open() && a.Hook == hook {
			return a
		}
	}
	return nil
}

// hold submits a passage to the hooks that its group has at this moment.
func (s *Sim) hold(in *instance, p *passage) {
	exempt := s.cfg.Quirks.NoHooksLeavingWarmPool && p.origin == placePool && p.destination == placeEC2
	for _, hook := range in.group.hooks {
		if hook.Transition == p.transition && !exempt {
			p.queued = append(p.queued, hook.Name)
		}
	}
	in.passage = p
	in.edit(s).LifecycleState = p.state + ":Wait"
	s.advance(in)
}

// advance opens the hooks that are due, and lets the instance go if none is left.
func (s *Sim) advance(in *instance) {
	p := in.passage
	waits := slices.ContainsFunc(in.actions, (*action).open)
	for len(p.queued) > 0 && (!waits || !s.cfg.Quirks.SerialHooks) {
		if i := in.group.findHook(p.queued[0]); i >= 0 {
			s.openHook(in, in.group.hooks[i])
			waits = true
		}
		p.queued = p.queued[1:]
	}
	if !waits {
		s.proceed(in, p, Continue)
	}
}

func (s *Sim) openHook(in *instance, hook Hook) {
	a := &action{hook: hook, Action: Action{
		Group: in.group.name, InstanceID: in.current().ID, Hook: hook.Name,
		Transition: hook.Transition, Token: s.uuid(), Started: s.now,
	}}
	in.actions = append(in.actions, a)
	s.restartTimeout(in, a)
	s.announceAction(in, a)
}

func (s *Sim) restartTimeout(in *instance, a *action) {
	s.cancel(a.timeout)
	left := min(a.hook.Timeout, a.hook.globalTimeout()-s.now.Sub(a.Started))
	a.timeout = s.after(left, func() { s.complete(in, a, a.hook.DefaultResult, ByTimeout) })
}

func (s *Sim) complete(in *instance, a *action, result, by string) {
	s.endAction(a, result, by)
	if result == Abandon {
		s.proceed(in, in.passage, Abandon)
	} else {
		s.advance(in)
	}
}

func (s *Sim) endAction(a *action, result, by string) {
	s.cancel(a.timeout)
	a.Ended, a.Result, a.EndedBy = s.now, result, by
	notify(s, s.actionObservers, a.Action)
}

// release frees an instance from whatever hooks still hold it.
func (s *Sim) release(in *instance) {
	in.passage = nil
	for _, a := range in.actions {
		if a.open() {
			s.endAction(a, "", ByInterrupt)
		}
	}
}
