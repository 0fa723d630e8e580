package core

import (
	"context"
	"slices"
	"time"

	"dnsd/internal/awsapi"
	"dnsd/internal/facts"
	"dnsd/internal/fleet"
	"dnsd/internal/hooks"
	"dnsd/internal/model"
)

func (k *hookKeeper) wantsDrainHook(g *facts.Group) bool {
	return g.Config.Owner == k.cfg.Owner && g.Config.Drain && !g.Config.Paused && !g.View.Deleting
}

// dropsDrainHook is false while a typo may stand for the tag, and while deleting the hook would end a drain.
func (k *hookKeeper) dropsDrainHook(g *hookedGroup) bool {
	draining := slices.ContainsFunc(g.View.Members, func(m model.Member) bool {
		return m.State.AwaitsTerminateHook() || m.State.Phase() == model.PhaseLeaving
	})
	return g.Config.Owner == k.cfg.Owner && !g.Config.Drain && !g.Config.Paused && len(g.Config.Problems) == 0 && !draining
}

// list lists a group's hooks if that is due, and makes or deletes the drain hook.
func (k *hookKeeper) list(g *hookedGroup) {
	// Tags from before a freeze could have a hook deleted that is wanted by now.
	if !g.stale || g.busy || g.AsOf().Before(k.store.Thawed) {
		return
	}
	l := k.listing
	if len(g.waits) == 0 && !k.wantsDrainHook(g.Group) {
		l = k.sweeping
	}
	if l == k.sweeping && !k.sweeps {
		return
	}
	if k.turn.wake(g.listAt); g.listAt.After(k.turn.now) || !k.admit(l) {
		return
	}
	g.stale, g.busy = false, true
	g.listAt = k.turn.now.Add(hookListPause)
	name := g.View.Name
	var found []model.Hook
	k.turn.send(l, func(ctx context.Context) (err error) {
		found, err = k.cfg.Fleet.Hooks(ctx, name)
		return err
	}, func(err error) {
		if k.finishListing(g, err); err == nil {
			k.putHooks(g, found)
		} else if l == k.sweeping {
			// A group without hooks needs no permission to list them. The next audit tries again.
			g.stale, g.err = len(g.waits) > 0, nil
		}
	})
}

func (k *hookKeeper) finishListing(g *hookedGroup, err error) {
	g.busy, g.err = false, err
	g.stale = g.stale || err != nil
	k.nextAt = time.Time{}
}

func (k *hookKeeper) putHooks(g *hookedGroup, found []model.Hook) {
	name := g.View.Name
	i := slices.IndexFunc(found, func(h model.Hook) bool { return h.Name == hooks.DrainName })
	g.mayHaveDrainHook = i >= 0 && found[i].Metadata == fleet.MadeByDnsd
	switch {
	case i < 0 && k.wantsDrainHook(g.Group):
		g.mayHaveDrainHook = true
		k.changeDrainHook(g, HookMade, func(ctx context.Context) error {
			return k.cfg.Fleet.PutTerminateHook(ctx, name, hooks.DrainName, hooks.DrainTimeout)
		})
	case g.mayHaveDrainHook && k.dropsDrainHook(g):
		k.changeDrainHook(g, HookDeleted, func(ctx context.Context) error { return k.cfg.Fleet.DeleteHook(ctx, name, hooks.DrainName) })
	}
	// --hook is for groups that are dnsd's by their tags, not by default.
	var globs []string
	if g.Config.Tagged {
		globs = k.cfg.Hooks
	}
	g.ours = slices.DeleteFunc(found, func(h model.Hook) bool { return !hooks.Ours(h.Name, globs) })
	for _, w := range g.waits {
		w.SetHooks(g.ours, k.turn.now)
	}
	if k.groups[name] == g {
		k.keep(g)
	}
}

func (k *hookKeeper) changeDrainHook(g *hookedGroup, outcome HookOutcome, request func(context.Context) error) {
	g.busy = true
	k.turn.send(k.listing, request, func(err error) {
		if k.finishListing(g, err); err == nil {
			g.stale = g.stale || len(g.waits) > 0 || outcome == HookDeleted
			k.turn.out.Hooks = append(k.turn.out.Hooks, HookEvent{Group: g.View.Name, Hook: hooks.DrainName, Outcome: outcome})
		}
	})
}

// date asks when a group's waits began, so that a restart does not move their deadlines.
func (k *hookKeeper) date(g *hookedGroup) {
	if !g.undated || g.dating || len(g.ours) == 0 || !k.turn.open(k.listing) {
		return
	}
	g.dating = true
	waits := g.waits
	readAll(k.turn, k.listing, k.cfg.Fleet.Activities(g.View.Name), func(activities []model.Activity, _ time.Time, err error) {
		// Without the permission, the waits count from when they were first seen.
		g.dating, g.undated = false, err != nil && !awsapi.Denied(err)
		if !g.undated {
			k.turn.record(k.listing, nil)
		}
		k.nextAt = time.Time{}
		for _, activity := range slices.Backward(activities) {
			if w := waits[activity.Instance]; w != nil {
				w.Date(activity.Started)
			}
		}
	})
}
