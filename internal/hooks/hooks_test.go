package hooks_test

import (
	"errors"
	"testing"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/hooks"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

var web = plan.Key{Zone: "Z1", Name: "web.example.com"}

// at returns a time in seconds from the start of the wait.
func at(seconds int64) time.Time { return time.Unix(1_800_000_000+seconds, 0) }

// waiting is the member i-a in a wait, with a name that this owner has published.
type waiting struct {
	*hooks.Wait
	t     *testing.T
	store *facts.Store
	sets  map[string][]model.RecordSet
}

func newWaiting(t *testing.T, state model.Lifecycle, hook model.Hook) *waiting {
	w := &waiting{Wait: hooks.NewWait("web", "i-a", state, time.Minute, at(0)), t: t, store: facts.New(stored.Owner{}, rules.Options{})}
	w.SetHooks([]model.Hook{hook}, at(0))
	w.store.PutZones("1", []model.Zone{{ID: "Z1", Name: "example.com"}})
	marker := stored.Marker{Owner: w.store.Zone("Z1").Owner, Types: []model.RecordType{model.A}}
	w.sets = map[string][]model.RecordSet{web.Name: {{Type: model.A, TTL: 30, Values: []string{"10.0.0.1"}}}, web.MarkerName(): {marker.Record(web)}}
	w.readAll(-100)
	return w
}

// readAll reads the name, the group and the instance.
func (w *waiting) readAll(now int64) {
	for _, record := range []string{web.Name, web.MarkerName()} {
		w.store.PutRecords(w.store.Zone("Z1"), record, w.sets[record], at(now), at(now))
	}
	w.store.PutGroup(model.Group{Name: "web", Members: []model.Member{{ID: "i-a", State: w.State}}}, false, at(now), at(now))
	w.store.PutInstance("i-a", &model.Instance{Power: model.PowerRunning}, at(now), at(now))
	w.store.Settle(w.store.Group("web"))
}

func (w *waiting) drained(now int64, serves bool) hooks.Verdict {
	names := []plan.DrainedName{{Key: web, TTL: 30 * time.Second, Serves: map[string]bool{"i-a": serves}}}
	w.Follow(w.store, names, true, at(now))
	return w.Drained(w.store, names, at(now))
}

// wantDrainedFrom reads everything each second, and checks when the drain first ends.
func (w *waiting) wantDrainedFrom(from, want int64) {
	w.t.Helper()
	for now := from; now <= want; now++ {
		w.readAll(now)
		if done := w.drained(now, false).Done; done != (now == want) {
			w.t.Fatalf("at %d s the drain is done: %t; want it to end at %d s", now, done, want)
		}
	}
}

func TestADrainEndsATTLAfterItsOwnChangeIsInSync(t *testing.T) {
	w := newWaiting(t, "Terminating:Wait", model.Hook{})
	if w.drained(0, true).Done {
		t.Fatal("it is done while the member is served")
	}
	change := facts.Sent("C1", at(1))
	w.store.PutWrite(web, nil, []string{"i-a"}, change, at(1))
	if v := w.drained(1, false); v.Done || len(v.Unsynced) != 1 {
		t.Fatalf("before INSYNC: %+v", v)
	}
	change.PutInSync(at(5))
	w.wantDrainedFrom(5, 35)
}

func TestADrainAssumesAMinuteForAnothersChange(t *testing.T) {
	newWaiting(t, "Terminating:Wait", model.Hook{}).wantDrainedFrom(2, 2+60+30)
}

func TestADrainEndsOnlyOnReadsFromAfterItWasDue(t *testing.T) {
	w := newWaiting(t, "Terminating:Wait", model.Hook{})
	w.readAll(0)
	w.drained(0, false)
	w.readAll(89)
	if v := w.drained(91, false); v.Done || len(v.Needs) == 0 || !v.Needs[0].Since.Equal(at(90)) {
		t.Errorf("got %+v, want a read of the name since 90 s", v)
	}
}

func TestALaunchEndsOnlyOnAFreshState(t *testing.T) {
	w := newWaiting(t, "Pending:Wait", model.Hook{Launch: true, Timeout: time.Minute})
	launched := func(now int64) bool {
		return w.Launched(w.store, []plan.OwnName{{Key: web, Published: true}}, at(now)).Done
	}
	before := launched(1)
	w.readAll(1)
	after, later := launched(2), launched(20)
	w.readAll(20)
	w.Record(w.Actions[0], hooks.Complete, false, errors.New("no answer"), at(21))
	if failed := launched(22); before || !after || later || failed {
		t.Errorf("on a read from before the wait %t, a fresh one %t, an old one %t, one from before a failure %t; want only the second", before, after, later, failed)
	}
}

func TestAHookThatIsListedLateNeedsANewReadOfTheState(t *testing.T) {
	w := newWaiting(t, "Pending:Wait", model.Hook{})
	w.readAll(1)
	w.SetHooks([]model.Hook{{Launch: true, Timeout: time.Minute}}, at(6))
	before := w.Launched(w.store, nil, at(6)).Done
	w.readAll(6)
	if after := w.Launched(w.store, nil, at(6)).Done; before || !after {
		t.Errorf("on the old read %t, on a new one %t; want only the second", before, after)
	}
}

func TestHeartbeatsGoOnPastTheDeadlineOnlyAgainstAbandon(t *testing.T) {
	for abandons, want := range map[bool]hooks.Call{false: hooks.CompleteOverdue, true: hooks.Heartbeat} {
		w := newWaiting(t, "Pending:Wait", model.Hook{Launch: true, Timeout: 30 * time.Second, Abandons: abandons})
		a := w.Actions[0]
		a.Sent = at(0)
		w.Record(a, hooks.Heartbeat, true, nil, at(0))
		if call, due := a.Next(false, w.Deadline(a), at(1)); call != hooks.Heartbeat || !due.Equal(at(10)) {
			t.Errorf("the next call is %v at %s, want a heartbeat after a third of the timeout", call, due)
		}
		w.Record(a, hooks.CompleteOverdue, false, errors.New("no answer"), at(300))
		if call, _ := a.Next(false, w.Deadline(a), at(300)); call != want {
			t.Errorf("with ABANDON %t the next call is %v, want %v", abandons, call, want)
		}
	}
}

func TestOurs(t *testing.T) {
	for name, want := range map[string]bool{"dnsd": true, "dnsd-drain": true, "lifecycle-a/b": true, "backup": false, "my-dnsd": false} {
		if got := hooks.Ours(name, []string{"lifecycle-*"}); got != want {
			t.Errorf("%s: %t", name, got)
		}
	}
}
