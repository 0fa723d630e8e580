package core

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/facts"
	"dnsd/internal/hooks"
	"dnsd/internal/model"
	"dnsd/internal/pace"
	"dnsd/internal/plan"
)

const (
	// hookPause is the least time between two looks at the waiting members.
	hookPause = 50 * time.Millisecond
	// Each new wait has the group's hooks listed, but no more often than this.
	hookListPause = 2 * time.Second
)

// HookEvent is a hook that was made, if it names no instance, or else completed.
type HookEvent struct {
	Group, Hook, Instance string
	// Overdue is set when it was completed without its DNS change.
	Overdue bool
}

// hookKeeper keeps the lifecycle hooks of waiting members alive, and completes them.
type hookKeeper struct {
	turn    *turn
	store   *facts.Store
	cfg     Config
	reader  *groupReader
	changes *changeTracker

	listing, calling *lane
	// groups are those that have members in a wait state, or dnsd:drain.
	groups map[string]*hookedGroup
	nextAt time.Time
	// overdue holds when each group last had a hook run into its deadline.
	overdue map[string]time.Time
}

type hookedGroup struct {
	*facts.Group
	waits map[string]*hooks.Wait
	ours  []model.Hook
	// stale is set when its hooks are to be listed, at listAt or later.
	stale, busy bool
	listAt      time.Time
	err         error
}

// hookCall is a call that is due.
type hookCall struct {
	wait   *hooks.Wait
	action *hooks.Action
	call   hooks.Call
	due    time.Time
}

func newHookKeeper(t *turn, store *facts.Store, cfg Config, budget *rate.Limiter, reader *groupReader, changes *changeTracker) *hookKeeper {
	// Hooks leave a reserve for the reads of groups, which tell who is waiting.
	const most, reserve = 8, 20
	return &hookKeeper{
		turn: t, store: store, cfg: cfg, reader: reader, changes: changes, groups: map[string]*hookedGroup{}, overdue: map[string]time.Time{},
		listing: t.newLane(lane{most: most, budget: budget, reserve: reserve}),
		calling: t.newLane(lane{most: most, budget: budget, reserve: reserve}),
	}
}

func (k *hookKeeper) wantsDrainHook(g *facts.Group) bool {
	return g.Config.Owner == k.cfg.Owner && g.Config.Drain && !g.Config.Paused && !g.View.Deleting
}

// track brings a group's waits into line with its view.
func (k *hookKeeper) track(known *facts.Group) {
	if k.cfg.Goal != Follow {
		return
	}
	name := known.View.Name
	g := cmp.Or(k.groups[name], &hookedGroup{stale: true})
	earlier := g.waits
	g.Group, g.waits = known, map[string]*hooks.Wait{}
	for _, m := range known.View.Members {
		switch w := earlier[m.ID]; {
		case known.Config.Owner != k.cfg.Owner || !m.State.Waits():
		case w != nil && w.State == m.State:
			g.waits[m.ID] = w
		default:
			g.waits[m.ID] = k.newWait(g, m.ID, m.State)
			g.stale = true
		}
	}
	delete(k.groups, name)
	if len(g.waits) > 0 || k.wantsDrainHook(known) {
		k.groups[name] = g
	}
}

func (k *hookKeeper) newWait(g *hookedGroup, instance string, state model.Lifecycle) *hooks.Wait {
	var longest int64
	for _, r := range g.Config.Rules {
		longest = max(longest, r.TTL)
	}
	w := hooks.NewWait(g.View.Name, instance, state, time.Duration(longest)*time.Second, k.turn.now)
	w.SetHooks(g.ours)
	return w
}

func (k *hookKeeper) audit() {
	for _, g := range k.groups {
		g.stale = true
	}
	maps.DeleteFunc(k.overdue, func(_ string, at time.Time) bool { return k.turn.now.Sub(at) > overdueMemory })
}

// step makes the calls that are due, and returns the reads that the waits need.
func (k *hookKeeper) step(planner *plan.Planner, stuck func(plan.Key) bool) (needs []facts.Need) {
	now := k.turn.now
	if len(k.groups) == 0 {
		return nil
	}
	if k.turn.wake(k.nextAt); now.Before(k.nextAt) {
		return nil
	}
	var due []hookCall
	for _, name := range slices.Sorted(maps.Keys(k.groups)) {
		g := k.groups[name]
		if k.store.Group(name) != g.Group {
			delete(k.groups, name)
			continue
		}
		k.list(g)
		judge := newJudge(k.store, planner, stuck, name, now)
		for _, w := range g.waits {
			for _, a := range w.Actions {
				verdict := judge.of(w, a)
				needs = append(needs, verdict.Needs...)
				for _, change := range verdict.Unsynced {
					k.changes.want(change)
				}
				call, at := a.Next(verdict.Done, w.Deadline(a), now)
				if k.turn.wake(at); !a.Busy && !at.After(now) {
					due = append(due, hookCall{w, a, call, at})
				}
				k.nextAt = now.Add(hookPause)
			}
		}
	}
	slices.SortFunc(due, func(a, b hookCall) int {
		return cmp.Or(a.due.Compare(b.due), cmp.Compare(a.wait.Instance, b.wait.Instance), cmp.Compare(a.wait.Group, b.wait.Group), cmp.Compare(a.action.Hook.Name, b.action.Hook.Name))
	})
	for _, c := range due {
		if !k.admit(k.calling) {
			break
		}
		k.send(c)
	}
	return needs
}

// admit ignores the lane's backoff, as each group and each action has its own.
func (k *hookKeeper) admit(l *lane) bool {
	at := pace.Available(l.budget, k.turn.now, 1+l.reserve)
	k.turn.wake(at)
	return !l.full() && !at.After(k.turn.now)
}

// list lists a group's hooks if that is due, and puts the drain hook back if it is missing.
func (k *hookKeeper) list(g *hookedGroup) {
	if !g.stale || g.busy {
		return
	}
	if k.turn.wake(g.listAt); g.listAt.After(k.turn.now) || !k.admit(k.listing) {
		return
	}
	g.stale, g.busy = false, true
	g.listAt = k.turn.now.Add(hookListPause)
	name := g.View.Name
	var found []model.Hook
	k.turn.send(k.listing, func(ctx context.Context) (err error) {
		found, err = k.cfg.Fleet.Hooks(ctx, name)
		return err
	}, func(err error) {
		if k.finishListing(g, err); err != nil {
			return
		}
		if k.wantsDrainHook(g.Group) && !slices.ContainsFunc(found, func(h model.Hook) bool { return h.Name == hooks.DrainName }) {
			k.putDrainHook(g)
		}
		// --hook is for groups that are dnsd's by their tags, not by default.
		var globs []string
		if g.Config.Tagged {
			globs = k.cfg.Hooks
		}
		g.ours = slices.DeleteFunc(found, func(h model.Hook) bool { return !hooks.Ours(h.Name, globs) })
		for _, w := range g.waits {
			w.SetHooks(g.ours)
		}
	})
}

func (k *hookKeeper) finishListing(g *hookedGroup, err error) {
	g.busy, g.err = false, err
	g.stale = g.stale || err != nil
	k.nextAt = time.Time{}
}

func (k *hookKeeper) putDrainHook(g *hookedGroup) {
	name := g.View.Name
	g.busy = true
	k.turn.send(k.listing, func(ctx context.Context) error {
		return k.cfg.Fleet.PutTerminateHook(ctx, name, hooks.DrainName, hooks.DrainTimeout)
	}, func(err error) {
		if k.finishListing(g, err); err == nil {
			g.stale = g.stale || len(g.waits) > 0
			k.turn.out.Hooks = append(k.turn.out.Hooks, HookEvent{Group: name, Hook: hooks.DrainName})
		}
	})
}

func (k *hookKeeper) send(c hookCall) {
	w, a := c.wait, c.action
	a.Busy = true
	request, open := k.cfg.Fleet.Complete, false
	if c.call == hooks.Heartbeat {
		request = k.cfg.Fleet.Heartbeat
	}
	k.turn.call(k.calling, func(ctx context.Context) (err error) {
		open, err = request(ctx, w.Group, a.Hook.Name, w.Instance)
		return err
	}, func(err error) {
		a.Busy = false
		if k.calling.busy == 0 {
			k.nextAt = time.Time{}
		}
		anew := w.Record(a, c.call, open, err, k.turn.now)
		if g := k.groups[w.Group]; anew && g != nil && g.waits[w.Instance] == w {
			g.waits[w.Instance] = k.newWait(g, w.Instance, w.State)
		}
		if !open || c.call == hooks.Heartbeat {
			return
		}
		overdue := c.call == hooks.CompleteOverdue
		if overdue {
			k.overdue[w.Group] = k.turn.now
		}
		k.turn.out.Hooks = append(k.turn.out.Hooks, HookEvent{w.Group, a.Hook.Name, w.Instance, overdue})
		k.reader.lookAgain(w.Group)
	})
}

// open counts the actions that are holding members.
func (k *hookKeeper) open() (n int) {
	for _, g := range k.groups {
		for _, w := range g.waits {
			for _, a := range w.Actions {
				if a.Open() {
					n++
				}
			}
		}
	}
	return n
}

// judge gives the verdicts on one group's actions in one step.
type judge struct {
	store   *facts.Store
	planner *plan.Planner
	stuck   func(plan.Key) bool
	shared  func() ([]plan.SharedName, bool)
	now     time.Time
}

func newJudge(store *facts.Store, planner *plan.Planner, stuck func(plan.Key) bool, group string, now time.Time) judge {
	return judge{store, planner, stuck, sync.OnceValues(func() ([]plan.SharedName, bool) { return planner.SharedNames(group) }), now}
}

func (j judge) of(w *hooks.Wait, a *hooks.Action) (verdict hooks.Verdict) {
	// A hook that is not holding the member yet needs no reads on its behalf.
	if j.planner == nil || !a.Open() {
		return verdict
	}
	certain := false
	if a.Hook.Launch {
		var names []plan.OwnName
		names, certain = j.planner.OwnNames(w.Group, w.Instance)
		verdict = w.Launched(j.store, slices.DeleteFunc(names, func(name plan.OwnName) bool { return j.stuck(name.Key) }), j.now)
	} else {
		var names []plan.SharedName
		names, certain = j.shared()
		w.Follow(j.store, names, j.now)
		verdict = w.Drained(j.store, names, j.now)
	}
	verdict.Done = verdict.Done && certain
	return verdict
}
