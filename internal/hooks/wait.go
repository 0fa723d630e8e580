package hooks

import (
	"slices"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/pace"
	"dnsd/internal/plan"
)

const (
	// settleTime is how long after a member starts to wait another replica, whose
	// reads lag, may still put it back into a name.
	settleTime = 10 * time.Second
	// Completing by instance id ends whichever action is open, so it is done
	// only on a state that was read within this time.
	freshState = 8 * time.Second
)

// Wait is one member's stay in a state in which hooks can hold it.
type Wait struct {
	Group, Instance string
	State           model.Lifecycle
	Actions         []*Action

	// began is when the wait began, as far as is known, and since when this process first saw it.
	began, since time.Time
	// unsure is when the member may last have gone on to another wait unseen.
	unsure time.Time
	// ttl is what the deadline allows for resolvers. For names that are not read, it goes by a guess.
	ttl, guess time.Duration
	exits      map[plan.Key]*exit
	// settled is set once all shared names have been read settleTime into the wait.
	settled bool
}

// exit is how a member has left one name.
type exit struct {
	change  *facts.Change // since which the name lacks it; nil while it may not
	ttl     time.Duration
	barrier time.Time // the name's, when last looked at
	// unclear is set if the name held a value that may have been the member's.
	unclear bool
	// own is set if the change is this process's removal, and served if it has seen the member in the name.
	own, served bool
}

// Verdict says whether an action may end, and otherwise what is awaited.
type Verdict struct {
	Done bool
	// Needs are reads. One that is due later also says when to ask again.
	Needs []facts.Need
	// Unsynced are the changes that Route 53 has yet to call in sync.
	Unsynced []*facts.Change
}

// NewWait starts the wait of a member, for a group whose longest TTL is given.
func NewWait(group, instance string, state model.Lifecycle, ttl time.Duration, now time.Time) *Wait {
	return &Wait{Group: group, Instance: instance, State: state, began: now, since: now, unsure: now, ttl: ttl, guess: ttl, exits: map[plan.Key]*exit{}}
}

// Date takes in when Auto Scaling began what led to the wait.
func (w *Wait) Date(started time.Time) { w.began = pace.Sooner(w.since, started) }

// SetHooks gives the wait an action for each of the hooks that can be holding it.
func (w *Wait) SetHooks(ours []model.Hook, now time.Time) {
	var actions []*Action
	for _, hook := range ours {
		if hook.Launch && !w.State.AwaitsLaunchHook() || !hook.Launch && !w.State.AwaitsTerminateHook() {
			continue
		}
		if i := slices.IndexFunc(w.Actions, func(a *Action) bool { return a.Hook == hook }); i >= 0 {
			actions = append(actions, w.Actions[i])
		} else {
			actions = append(actions, &Action{Hook: hook, alive: w.since})
			// While the hooks could not be listed, another replica may have ended the wait.
			w.unsure = pace.Latest(w.unsure, now.Add(-time.Second))
		}
	}
	w.Actions = actions
}

// Record takes the answer to a call for one of the wait's actions. It reports
// whether the hook is holding the member anew, which makes it another wait.
func (w *Wait) Record(a *Action, call Call, open bool, err error, now time.Time) (anew bool) {
	if open && !a.Open() || err != nil && call != Heartbeat {
		w.unsure = now
	}
	return a.record(call, open, err, now)
}

// Deadline returns when an action is completed whatever the state of DNS.
func (w *Wait) Deadline(a *Action) time.Time {
	if a.Hook.Launch {
		return w.began.Add(Patience)
	}
	return w.began.Add(Patience + w.ttl)
}

func (v *Verdict) require(store *facts.Store, dep facts.Dep, barrier time.Time) {
	checked := store.Check([]facts.Dep{dep}, barrier)
	v.Done = v.Done && checked.Fresh
	v.Needs = append(v.Needs, checked.Needs...)
}

// inSync returns when a change was in sync, or zero if that is still to be asked.
func (v *Verdict) inSync(change *facts.Change) time.Time {
	if change.InSync.IsZero() {
		v.Done = false
		v.Unsynced = append(v.Unsynced, change)
	}
	return change.InSync
}

// confirm adds the last condition: that the member is still in this wait.
func (w *Wait) confirm(v Verdict, store *facts.Store, kind facts.Kind, now time.Time) Verdict {
	if v.Done {
		v.require(store, facts.Dep{Kind: kind, Group: w.Group, Instance: w.Instance}, pace.Latest(w.unsure, now.Add(-freshState)))
	}
	return v
}

func nameDep(key plan.Key) facts.Dep { return facts.Dep{Kind: facts.OnName, Key: key} }

// Launched says whether all own names that the member can have are in sync.
func (w *Wait) Launched(store *facts.Store, names []plan.OwnName, now time.Time) Verdict {
	v := Verdict{Done: true}
	for _, name := range names {
		switch {
		case name.Denied:
			v.require(store, nameDep(name.Key), w.since)
			for _, group := range name.Rivals {
				v.require(store, facts.Dep{Kind: facts.OnGroup, Group: group}, w.since)
			}
		case !name.Published:
			v.require(store, nameDep(name.Key), time.Time{})
			v.Done = false
		default:
			// Another replica may have written since, so the last word is a read's.
			if inSync := v.inSync(store.Name(name.Key).Change); !inSync.IsZero() {
				v.require(store, nameDep(name.Key), pace.Latest(inSync, w.since))
			}
		}
	}
	if len(names) == 0 {
		return w.confirm(v, store, facts.OnMember, now)
	}
	return w.confirm(v, store, facts.OnInstance, now)
}

// Follow notes how the member is leaving its names. Unless they are certain, it may have more.
func (w *Wait) Follow(store *facts.Store, names []plan.DrainedName, certain bool, now time.Time) {
	settled := true
	if w.ttl = w.guess; certain {
		w.ttl = 0
	}
	for _, name := range names {
		settled = settled && readSince(store, name.Key, w.since.Add(settleTime))
		if name.Idle {
			continue
		}
		x := w.exits[name.Key]
		if x == nil {
			x = &exit{}
			w.exits[name.Key] = x
		}
		x.follow(w, store, name, now)
		cached := min(pace.Latest(name.Cached.Until, w.began).Sub(w.began), name.Cached.Span)
		if !store.Name(name.Key).Known() {
			w.ttl = max(w.ttl, min(w.guess, name.TTL))
		}
		w.ttl = max(w.ttl, x.ttl, cached-facts.AssumedPropagation)
	}
	w.settled = w.settled || settled && len(names) > 0
}

func readSince(store *facts.Store, key plan.Key, since time.Time) bool {
	return store.Check([]facts.Dep{nameDep(key)}, since).Fresh
}

func (x *exit) follow(w *Wait, store *facts.Store, name plan.DrainedName, now time.Time) {
	n, past, before := store.Name(name.Key), store.Past(name.Key), x.change
	switch {
	case name.Serves[w.Instance]:
		x.change, x.served = nil, true
	case x.change != nil && !n.Barrier.Equal(x.barrier) && !w.settled:
		x.change = store.Absent(name.Key, now)
	case x.change != nil:
	case name.Unclear:
		x.unclear = x.unclear || n.Known()
	case readSince(store, name.Key, w.since):
		x.change = store.Absent(name.Key, now)
	}
	x.barrier, x.own = n.Barrier, x.own && x.change == before
	switch own := past.Withdrawal(w.Instance); {
	case own.Change != nil && x.change != nil && !x.unclear:
		// A removal by this process, with nobody else's change since, needs no assumption.
		x.change, x.ttl, x.own = own.Change, own.TTL, true
	case x.change == nil && n.Known():
		x.ttl = name.TTL
	case x.change != before:
		// Once the member is out, a longer TTL is no concern of its.
		x.ttl = max(x.ttl, name.TTL)
		if now.Before(past.Expires) {
			x.ttl = max(x.ttl, past.TTL)
		}
	}
}

// FoundOut reports whether the member was out of all its names when this process first read them.
func (w *Wait) FoundOut() bool {
	for _, x := range w.exits {
		if x.served || x.change == nil {
			return false
		}
	}
	return len(w.exits) > 0
}

// Drained says whether no resolver that honours TTLs can still hand out the
// member under any of the names, which Follow must have been given.
func (w *Wait) Drained(store *facts.Store, names []plan.DrainedName, now time.Time) Verdict {
	v := Verdict{Done: true}
	forgotten := w.since
	for _, name := range names {
		switch x := w.exits[name.Key]; {
		case name.Idle:
			// It is read once more below: another replica may have published the member since.
		case x.change == nil && name.Serves[w.Instance]:
			v.Done = false
		case x.change == nil:
			v.require(store, nameDep(name.Key), w.since)
			v.Done = false
		default:
			forgotten = pace.Latest(forgotten, v.inSync(x.change).Add(x.ttl), name.Cached.Until)
			if !x.own {
				forgotten = pace.Latest(forgotten, w.began.Add(settleTime))
			}
		}
	}
	allOut := v.Done
	for _, name := range names {
		if allOut {
			v.require(store, nameDep(name.Key), forgotten)
		}
		if !w.settled {
			v.Needs = append(v.Needs, store.Check([]facts.Dep{nameDep(name.Key)}, w.since.Add(settleTime)).Needs...)
		}
	}
	return w.confirm(v, store, facts.OnMember, now)
}
