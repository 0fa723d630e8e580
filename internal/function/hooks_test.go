package function_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

// assumed is how long after its marker's time another process's change is taken to be in sync.
const assumed = 70 * time.Second

// hook gives the group web a hook that abandons.
func (w *world) hook(transition string, timeout time.Duration) {
	w.AddHook("web", awssim.Hook{Name: "dnsd-" + transition[len(transition)-9:], Transition: transition, Timeout: timeout, DefaultResult: "ABANDON"})
}

// released returns how long a hook held an instance before dnsd completed it.
func (w *world) released(id string, within time.Duration) time.Duration {
	w.t.Helper()
	for end := time.Now().Add(within); time.Now().Before(end); time.Sleep(time.Second) {
		if a := w.Actions(id); len(a) > 0 && a[len(a)-1].EndedBy == "dnsd" {
			return time.Since(a[len(a)-1].Started)
		}
	}
	w.t.Fatalf("after %s the actions of %s are %+v", within, id, w.Actions(id))
	return 0
}

func TestALaunchIsHeldUntilItsNameIsInSync(t *testing.T) {
	eachWay(t, func(w *world) {
		w.group("web", "web.example.com {id}.example.com", 0)
		w.hook(awssim.Launching, 30*time.Second)
		member := w.Launch("web", launch{})
		if held := w.released(member.ID, assumed+12*time.Second); held < propagation {
			w.t.Errorf("released after %s", held)
		}
		w.after(2*time.Second, "web", member.PrivateIP)
	})
}

func TestADrainLastsAnyTTLAndDelaysNoOtherEvent(t *testing.T) {
	for _, ttl := range []time.Duration{5 * time.Second, time.Hour} {
		t.Run(ttl.String(), func(t *testing.T) {
			if testing.Short() && ttl == time.Hour {
				t.Skip("an hour is thousands of calls")
			}
			eachWay(t, func(w *world) {
				members := w.group("web", "web.example.com", 3, "dnsd:ttl", fmt.Sprint(ttl.Seconds()))
				w.group("db", "{id}.example.com", 0)
				w.hook(awssim.Terminating, time.Minute)
				time.Sleep(3*time.Minute + 10*time.Second)
				w.Terminate(members[0].ID, members[1].ID)
				w.after(promptly, "web", members[2].PrivateIP)
				time.Sleep(5 * time.Second)
				other := w.Launch("db", launch{})
				w.after(promptly, other.ID, other.PrivateIP)
				if held := w.released(members[0].ID, ttl+assumed+15*time.Second); held < propagation+ttl {
					w.t.Errorf("released after %s", held)
				}
				if w.released(members[1].ID, 12*time.Second); w.logs.FilterMessage("problem").Len() > 0 {
					w.t.Error("a problem was logged")
				}
				// A new account may run ten at once.
				if time.Sleep(time.Minute); w.lambda.Stats().MostAtOnce >= 10 || w.QueueDepth(w.queue) > 0 {
					w.t.Errorf("%+v, and %d messages are left", w.lambda.Stats(), w.QueueDepth(w.queue))
				}
			})
		})
	}
}

func TestADrainEndsWithEveryEventLost(t *testing.T) {
	eachWay(t, func(w *world) {
		w.DetachRule(w.queue)
		members := w.group("web", "web.example.com", 2, "dnsd:drain", "true", "dnsd:ttl", "600")
		time.Sleep(90 * time.Second)
		w.Terminate(members[0].ID)
		if held := w.released(members[0].ID, 30*time.Second+assumed+610*time.Second); held < 30*time.Second+propagation+600*time.Second {
			w.t.Errorf("released after %s", held)
		}
		w.DeleteTag("web", "dnsd:drain")
		time.Sleep(3 * time.Minute)
		if g, _ := w.Group("web"); len(g.Hooks) > 0 && !w.alwaysCold {
			w.t.Errorf("the hook has outlasted its tag: %v", g.Hooks)
		}
	})
}

func TestADrainFromABusyNameEndsByItsDeadlineAndIsNoProblem(t *testing.T) {
	eachWay(t, func(w *world) {
		member := w.group("web", "web.example.com", 2, "dnsd:ttl", "600")[0]
		w.hook(awssim.Terminating, time.Minute)
		time.Sleep(2 * time.Minute)
		w.Terminate(member.ID)
		for range 29 {
			time.Sleep(30 * time.Second)
			w.Launch("web", launch{})
		}
		w.released(member.ID, 45*time.Second)
		if time.Sleep(2 * time.Minute); w.logs.FilterLevelExact(1).Len() > 0 {
			w.t.Error("a warning was logged")
		}
	})
}

func TestHooksAreKeptAliveWhileRoute53IsDown(t *testing.T) {
	for name, fault := range map[string]awssim.Fault{"errors": {Code: "InternalFailure", Status: 500}, "hangs": {Hang: true}} {
		for _, queued := range []bool{false, true} {
			t.Run(fmt.Sprint(name, queued), func(t *testing.T) {
				scenario(t, func(w *world) {
					w.wire(queued)
					w.group("web", "{id}.example.com", 0)
					w.hook(awssim.Launching, time.Minute)
					w.afflict("route53", fault)
					members := w.LaunchMany("web", 20, launch{})
					time.Sleep(6 * time.Minute)
					for _, m := range members {
						if actions := w.Actions(m.ID); slices.ContainsFunc(actions, func(a awssim.Action) bool { return a.Result != awssim.Continue }) {
							w.t.Fatalf("%+v", actions)
						}
					}
				})
			})
		}
	}
}
