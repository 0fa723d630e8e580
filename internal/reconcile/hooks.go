package reconcile

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"dnsd/internal/hooks"
	"dnsd/internal/model"
	"dnsd/internal/plan"
)

const (
	hookCalls = 8 // under way at once
	// hookPause is the time between two looks at the waiting members.
	hookPause = 200 * time.Millisecond
	// Completing by instance id ends whichever action is open, so it is done
	// only on a state that was read within this time.
	freshState = 2 * longestLookPause
	// Each new wait has the group's hooks listed, but no more often than this.
	hookListPause = 2 * time.Second
	// overdueMemory is how long a hook that ran into its deadline stays a problem.
	overdueMemory = 10 * time.Minute
)

// hookView is the loop's work on lifecycle hooks.
type hookView struct {
	// waiting holds the groups that have members in a wait state, or dnsd:drain.
	waiting  map[*group]struct{}
	ledger   hooks.Ledger
	hooksAt  time.Time
	hookPace *rate.Limiter
	// hookList is the lane for reading and creating hooks, hookSteps for their actions.
	hookList, hookSteps lane
}

func newHookView() hookView {
	return hookView{waiting: map[*group]struct{}{}, hookPace: rate.NewLimiter(20, 100)}
}

type groupHooks struct {
	ours        []model.Hook
	retryAt     time.Time
	stale, busy bool
	err         error
	waits       map[string]*hooks.Wait
	overdueAt   time.Time
	// unsureAt is when a completion last failed, or a hook turned out to hold a
	// member that it had not. The group is read again before the next completion.
	unsureAt time.Time
}

// trackWaits brings a group's waits into line with its members' states.
func (e *Engine) trackWaits(g *group) {
	if e.mode != modeRun {
		return
	}
	h := &g.hooks
	waits := map[string]*hooks.Wait{}
	for i := range g.view.Members {
		m := &g.view.Members[i]
		switch w := h.waits[m.ID]; {
		case !e.ours(g) || !m.State.AwaitsLaunchHook() && !m.State.AwaitsTerminateHook():
		case w != nil && w.State == m.State:
			waits[m.ID] = w
		default:
			waits[m.ID] = e.newWait(g, m.ID, m.State)
			h.stale = true
		}
	}
	h.waits = waits
	if delete(e.waiting, g); len(waits) > 0 || e.wantsDrainHook(g) {
		e.waiting[g] = struct{}{}
	} else {
		h.err = nil
	}
}

func (e *Engine) newWait(g *group, instance string, state model.Lifecycle) *hooks.Wait {
	w := hooks.NewWait(instance, state, plan.LongestTTL(g.viewConfig), e.now)
	w.SetHooks(g.hooks.ours)
	return w
}

func (e *Engine) wantsDrainHook(g *group) bool {
	return e.ours(g) && g.config.Drain && !g.config.Paused && !g.Deleting
}

func (e *Engine) tendHooks() {
	if len(e.waiting) == 0 || !e.due(e.hooksAt) {
		return
	}
	open := false
	for g := range e.waiting {
		if g.hooks.stale && !g.hooks.busy && e.hookList.busy < hookCalls && e.due(g.hooks.retryAt) && e.hookPace.AllowN(e.now, 1) {
			e.readHooks(g)
		}
		open = e.tendWaits(g) || g.hooks.stale || open
	}
	if open {
		e.hooksAt = e.now.Add(hookPause)
		e.due(e.hooksAt)
	}
}

// readHooks lists a group's hooks, and puts the drain hook back if it is missing.
func (e *Engine) readHooks(g *group) {
	h := &g.hooks
	h.stale, h.busy, h.retryAt = false, true, e.now.Add(hookListPause)
	// --hook is for groups that are dnsd's by their tags, not by default.
	var globs []string
	if g.config.Tagged {
		globs = e.opts.Hooks
	}
	name, drain, listed, created := g.Name, e.wantsDrainHook(g), false, false
	var found []model.Hook
	e.call(&e.hookList, func(ctx context.Context) (err error) {
		found, err = e.fleet.Hooks(ctx, name)
		listed = err == nil
		if listed && drain && !slices.ContainsFunc(found, func(h model.Hook) bool { return h.Name == hooks.DrainName }) {
			if err = e.fleet.PutTerminateHook(ctx, name, hooks.DrainName, hooks.DrainTimeout); err == nil {
				found, created = append(found, model.Hook{Name: hooks.DrainName, Timeout: hooks.DrainTimeout}), true
			}
		}
		return err
	}, func(err error) {
		if h.busy, h.err, e.hooksAt = false, err, e.now; err != nil {
			h.stale, h.retryAt = true, e.now.Add(longestBackoff)
		}
		if created {
			e.log.Info("created hook", zap.String("group", model.Printable(name)), zap.String("hook", hooks.DrainName))
		}
		if listed {
			h.ours = slices.DeleteFunc(found, func(h model.Hook) bool { return !hooks.Ours(h.Name, globs) })
			for _, w := range h.waits {
				w.SetHooks(h.ours)
			}
		}
	})
}

// tendWaits makes the calls that a group's waits are due, and reports whether it has any.
func (e *Engine) tendWaits(g *group) (hasActions bool) {
	zones := hooks.Zones{
		ReadSince: func(key plan.Key, since time.Time) bool {
			read := e.readSince(key, since)
			e.zoneByID[key.Zone].checksUrgent = e.zoneByID[key.Zone].checksUrgent || !read
			return read
		},
		LastChange:     func(key plan.Key) *hooks.Propagation { return e.zoneByID[key.Zone].history(key.Name).change },
		LastSeenChange: func(key plan.Key) *hooks.Propagation { return e.zoneByID[key.Zone].history(key.Name).seenChange },
		InSync:         e.inSync,
		Stuck:          e.stuck,
	}
	shared := sync.OnceValue(func() []plan.SharedName { return e.planner.SharedNames(g.Name, e.ledger.Recent(g.Name)) })
	done := func(w *hooks.Wait, a *hooks.Action) bool {
		switch {
		case !e.planning():
			return false
		case a.Hook.Launch:
			names, certain := e.planner.OwnNames(g.Name, w.Instance)
			// Names are in doubt while they rest on a description that EC2 no longer gives.
			if in := e.instances[w.Instance]; len(names) > 0 && in != nil && in.shown < in.described.tick {
				certain = false
			}
			// A member that may have left may be about to free a slot.
			if slices.ContainsFunc(names, plan.OwnName.IsTable) && g.unsure() {
				certain = false
			}
			return w.Launched(names, zones, e.now) && certain
		}
		// Markers that are not read yet may hold names that the tags no longer show.
		unread := g.viewConfig.Held && slices.ContainsFunc(e.zones, func(z *zone) bool { return !z.loaded })
		return w.Drained(shared(), &e.ledger, zones, e.now) && !unread
	}
	for _, w := range g.hooks.waits {
		for _, a := range w.Actions {
			hasActions = true
			// A hook that is not holding the member yet needs no reads on its behalf.
			finished := a.Open() && done(w, a)
			if finished && (e.now.Sub(g.published.time) > freshState || g.published.time.Before(g.hooks.unsureAt)) {
				finished = false
				e.reread(g, e.tick)
			}
			step, at := a.Next(finished, w.Deadline(a), e.now)
			if !a.Busy && !e.now.Before(at) && e.hookSteps.busy < hookCalls && e.hookPace.AllowN(e.now, 1) {
				e.step(g, w, a, step)
			}
		}
	}
	return hasActions
}

func (e *Engine) step(g *group, w *hooks.Wait, a *hooks.Action, step hooks.Step) {
	a.Busy = true
	send, name, open := e.fleet.Complete, g.Name, false
	if step == hooks.Heartbeat {
		send = e.fleet.Heartbeat
	}
	e.call(&e.hookSteps, func(ctx context.Context) (err error) {
		open, err = send(ctx, name, a.Hook.Name, w.Instance)
		return err
	}, func(err error) {
		a.Busy = false
		if e.hookSteps.busy == 0 {
			e.hooksAt = e.now
		}
		if open && !a.Open() || err != nil && step != hooks.Heartbeat {
			// The member may have gone on to another wait.
			g.hooks.unsureAt = e.now
		}
		if a.Record(step, open, err, e.now) && g.hooks.waits[w.Instance] == w {
			g.hooks.waits[w.Instance] = e.newWait(g, w.Instance, w.State)
		}
		if !open || step == hooks.Heartbeat {
			return
		}
		fields := []zap.Field{zap.String("group", model.Printable(name)), zap.String("hook", a.Hook.Name), zap.String("instance", w.Instance)}
		if step == hooks.CompleteOverdue {
			g.hooks.overdueAt = e.now
			e.metrics.OverdueHooks.Inc()
			e.log.Warn("completed hook at its deadline, without the DNS change", fields...)
		} else {
			e.log.Info("completed hook", fields...)
		}
		if g.addressed {
			e.lookAgain(g)
		}
	})
}

func (e *Engine) openHooks() (open int) {
	for g := range e.waiting {
		for _, w := range g.hooks.waits {
			for _, a := range w.Actions {
				if a.Open() {
					open++
				}
			}
		}
	}
	return open
}
