package core

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
	"dnsd/internal/facts"
	"dnsd/internal/hooks"
	"dnsd/internal/model"
	"dnsd/internal/pace"
	"dnsd/internal/plan"
)

const (
	// The waiting members are judged after hookPause, and hookPauseEach more for each of them.
	hookPause        = 50 * time.Millisecond
	hookPauseEach    = time.Millisecond
	longestHookPause = time.Second
	// So few groups without waits can be gone through at every step.
	fewGroups = 16
	// Each new wait has the group's hooks listed, but no more often than this.
	hookListPause = 2 * time.Second
	// longestDating is how long the first calls for a wait hold off for its age.
	longestDating = time.Second
	// longestAbsence is how long a member is taken to have stayed in one wait unseen.
	longestAbsence = 30 * time.Second
)

// HookOutcome is what has become of a hook.
type HookOutcome int

// The outcomes. The last two are completions without the DNS change.
const (
	HookMade HookOutcome = iota
	HookDeleted
	HookCompleted
	HookOverdue
	HookRushed
)

// HookEvent is something that dnsd did to a hook, or to its hold on an instance.
type HookEvent struct {
	Group, Hook, Instance string
	Outcome               HookOutcome
}

// hookKeeper keeps the lifecycle hooks of waiting members alive, and completes them.
type hookKeeper struct {
	turn    *turn
	store   *facts.Store
	cfg     Config
	reader  *groupReader
	changes *changeTracker

	budget                     *scalingBudget
	listing, calling, sweeping *lane
	// groups are those that have members in a wait state or dnsd:drain, or may have a hook to delete.
	groups map[string]*hookedGroup
	// followed holds the groups that have been looked at for a drain hook from an earlier process.
	followed map[*facts.Group]bool
	// sweeps is set while groups are looked at for that.
	sweeps bool
	nextAt time.Time
	// due holds the calls that the last judgement found, in order. Demand is how
	// many heartbeats an hour would just keep alive the hooks that would ABANDON.
	due    []hookCall
	demand int
	// unfinished holds when each group last had a hook completed without its DNS change.
	unfinished map[unfinishedHook]time.Time
}

type unfinishedHook struct {
	group   string
	outcome HookOutcome
}

type hookedGroup struct {
	*facts.Group
	waits map[string]*hooks.Wait
	ours  []model.Hook
	// stale is set when its hooks are to be listed, at listAt or later.
	stale, busy bool
	listAt      time.Time
	err         error
	// mayHaveDrainHook is set until a listing has shown no hook that dnsd made.
	mayHaveDrainHook bool
	// undated is set while it has waits that began before this process, at a time
	// that is still to be asked. Their calls hold off until datedBy.
	undated, dating bool
	datedBy         time.Time
}

// hookCall is a call that is due.
type hookCall struct {
	wait   *hooks.Wait
	action *hooks.Action
	call   hooks.Call
}

func newHookKeeper(t *turn, store *facts.Store, cfg Config, budget *scalingBudget, reader *groupReader, changes *changeTracker) *hookKeeper {
	// Hooks leave a token for the reads of groups, which tell who is waiting.
	return &hookKeeper{
		turn: t, store: store, cfg: cfg, budget: budget, reader: reader, changes: changes, sweeps: true,
		groups: map[string]*hookedGroup{}, followed: map[*facts.Group]bool{}, unfinished: map[unfinishedHook]time.Time{},
		listing:  t.newLane(lane{most: 8, scaling: budget, reserve: 1}),
		calling:  t.newLane(lane{most: 32, scaling: budget, reserve: 1}),
		sweeping: t.newLane(lane{most: 1, scaling: budget, reserve: 20, share: rate.NewLimiter(2, 2)}),
	}
}

// track brings a group's waits into line with its view. It is new if it has just been settled for the first time.
func (k *hookKeeper) track(known *facts.Group, isNew bool) {
	if !k.cfg.Goal.lasts() {
		return
	}
	name := known.View.Name
	g := cmp.Or(k.groups[name], &hookedGroup{stale: true})
	if k.store.Follows(known) && !k.followed[known] {
		k.followed[known], g.mayHaveDrainHook, g.stale = true, true, true
	}
	earlier, wanted := g.waits, g.Group != nil && g.mayHaveDrainHook
	g.Group, g.waits = known, map[string]*hooks.Wait{}
	for _, m := range known.View.Members {
		switch w := earlier[m.ID]; {
		case known.Config.Owner != k.cfg.Owner || !m.State.Waits():
		case w != nil && w.State == m.State:
			g.waits[m.ID] = w
		default:
			g.waits[m.ID] = k.newWait(g, m.ID, m.State)
			g.stale = true
			if isNew || k.cfg.Goal == Invoked {
				g.undated, g.datedBy = true, k.turn.now.Add(longestDating)
			}
		}
	}
	g.stale = g.stale || wanted && k.dropsDrainHook(g)
	g.mayHaveDrainHook = g.mayHaveDrainHook && known.Config.Owner == k.cfg.Owner && !known.View.Deleting
	k.keep(g)
}

// keep remembers a group for as long as there may be something to do for it.
func (k *hookKeeper) keep(g *hookedGroup) {
	delete(k.groups, g.View.Name)
	if len(g.waits) > 0 || k.wantsDrainHook(g.Group) || g.mayHaveDrainHook {
		k.groups[g.View.Name] = g
	}
}

func (k *hookKeeper) newWait(g *hookedGroup, instance string, state model.Lifecycle) *hooks.Wait {
	var longest int64
	for _, r := range g.Config.Rules {
		longest = max(longest, r.TTL)
	}
	w := hooks.NewWait(g.View.Name, instance, state, time.Duration(longest)*time.Second, k.turn.now)
	w.SetHooks(g.ours, k.turn.now)
	return w
}

func (k *hookKeeper) audit() {
	for _, g := range k.groups {
		g.stale = true
	}
	maps.DeleteFunc(k.followed, func(g *facts.Group, _ bool) bool { return k.store.Group(g.View.Name) != g })
	maps.DeleteFunc(k.unfinished, func(_ unfinishedHook, at time.Time) bool { return k.turn.now.Sub(at) > unfinishedMemory })
}

// resume follows a freeze. Only a termination cannot come twice, so after a long
// one any other wait may be a new one.
func (k *hookKeeper) resume(frozen time.Duration, sweeps bool) {
	k.sweeps, k.nextAt, k.due = sweeps, time.Time{}, nil
	for _, g := range k.groups {
		maps.DeleteFunc(g.waits, func(_ string, w *hooks.Wait) bool { return frozen > longestAbsence && w.State != model.TerminatingWait })
	}
}

// holds reports whether one of dnsd's hooks may be holding a member, or any member without an id.
func (k *hookKeeper) holds(group, instance string) bool {
	g := k.groups[group]
	if g == nil {
		return false
	}
	unlisted := (g.stale || g.busy) && !awsapi.Denied(g.err)
	held := func(w *hooks.Wait) bool {
		return w != nil && (unlisted || slices.ContainsFunc(w.Actions, (*hooks.Action).Open))
	}
	return held(g.waits[instance]) || instance == "" && slices.ContainsFunc(slices.Collect(maps.Values(g.waits)), held)
}

func (k *hookKeeper) holdsAny() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(k.groups)), func(group string) bool { return k.holds(group, "") })
}

// book has the core stepped again for hooks. An invocation must not end before that.
func (k *hookKeeper) book(at time.Time) {
	if k.cfg.Goal == Invoked {
		k.turn.await(at)
	} else {
		k.turn.wake(at)
	}
}

// step makes the calls that are due, and returns the reads that the waits need.
func (k *hookKeeper) step(planner *plan.Planner, stuck func(plan.Key) bool) (needs []facts.Need) {
	if k.turn.now.Before(k.nextAt) {
		k.book(k.nextAt)
	} else {
		needs = k.judge(planner, stuck)
	}
	k.serve()
	return needs
}

// judge finds the calls that are due: first those for hooks that would ABANDON,
// and of equals those that time out first.
func (k *hookKeeper) judge(planner *plan.Planner, stuck func(plan.Key) bool) (needs []facts.Need) {
	now, actions := k.turn.now, 0
	k.due, k.demand = nil, 0
	for _, name := range slices.Sorted(maps.Keys(k.groups)) {
		g := k.groups[name]
		if k.store.Group(name) != g.Group {
			delete(k.groups, name)
			continue
		}
		k.list(g)
		k.date(g)
		judge := newJudge(k.store, planner, stuck, name, now)
		for _, w := range g.waits {
			for _, a := range w.Actions {
				verdict := judge.of(w, a)
				needs = append(needs, verdict.Needs...)
				for _, change := range verdict.Unsynced {
					k.changes.want(change)
				}
				call, at := a.Next(verdict.Done, w.Deadline(a), now)
				if g.undated {
					at = pace.Latest(at, g.datedBy)
				}
				if k.turn.wake(at); !a.Busy && !at.After(now) {
					k.due = append(k.due, hookCall{w, a, call})
				}
				if a.Endangers() {
					k.demand += a.BeatsAnHour()
				}
				actions++
			}
		}
	}
	if actions > 0 || len(k.groups) > fewGroups {
		k.nextAt = now.Add(min(hookPause+time.Duration(max(actions-1, 0))*hookPauseEach, longestHookPause))
	}
	slices.SortFunc(k.due, func(a, b hookCall) int {
		if a.action.Endangers() != b.action.Endangers() {
			if a.action.Endangers() {
				return -1
			}
			return 1
		}
		return cmp.Or(a.action.Expires().Compare(b.action.Expires()), cmp.Compare(a.wait.Instance, b.wait.Instance),
			cmp.Compare(a.wait.Group, b.wait.Group), cmp.Compare(a.action.Hook.Name, b.action.Hook.Name))
	})
	return needs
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
