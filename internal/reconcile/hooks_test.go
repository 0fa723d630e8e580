package reconcile_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

var (
	launchHook = awssim.Hook{Name: "dnsd-launch", Transition: awssim.Launching, Timeout: 30 * time.Second}
	drainHook  = awssim.Hook{Name: "dnsd-drain", Transition: awssim.Terminating, Timeout: 30 * time.Second}
)

// wantReleased checks that dnsd ended an instance's latest action with CONTINUE, after so long.
func (w *world) wantReleased(in awssim.Instance, earliest, latest time.Duration) {
	w.t.Helper()
	actions := w.Actions(in.ID)
	a := actions[len(actions)-1]
	if held := a.Ended.Sub(a.Started); !strings.HasPrefix(a.EndedBy, "dnsd") || a.Result != awssim.Continue || held < earliest || held > latest {
		w.t.Fatalf("%s of %s: %s by %q after %s, want it released after %s to %s", a.Hook, in.ID, a.Result, a.EndedBy, held, earliest, latest)
	}
}

// resolvers models the worst of all caching resolvers: one that asks every
// server at every moment, and keeps each answer for its whole TTL.
func (w *world) resolvers(members ...awssim.Instance) {
	const name = "web"
	cachedUntil := map[string]time.Time{}
	w.OnWrite(func(write awssim.Write) {
		for _, c := range write.Changes {
			if c.Action != "DELETE" || c.Set.Name != full(name)+"." {
				continue
			}
			for _, value := range c.Set.Values {
				if until := write.InSyncAt.Add(time.Duration(c.Set.TTL) * time.Second); until.After(cachedUntil[value]) {
					cachedUntil[value] = until
				}
			}
		}
	})
	w.OnActionEnd(func(a awssim.Action) {
		in := members[slices.Index(ids(members...), a.InstanceID)]
		address := in.PrivateIP
		if a.Transition == awssim.Terminating && (a.Ended.Before(cachedUntil[address]) || slices.Contains(w.Values(w.zone, full(name), "A"), address)) {
			w.t.Errorf("%s was released at %s, but a resolver may answer with it until %s", in.ID, a.Ended, cachedUntil[address])
		}
	})
}

func TestHooksWithAndWithoutEvents(t *testing.T) {
	for name, noticed := range map[string]time.Duration{"events": 0, "none": 10 * time.Second} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				if noticed > 0 {
					w.loseEvents()
				}
				w.group("web", poolAndOwn, 1)
				w.AddHook("web", launchHook)
				w.AddHook("web", drainHook)
				w.start()
				in := w.Launch("web", launch{})
				time.Sleep(time.Minute)
				w.wantReleased(in, propagation, noticed+propagation+7*time.Second)

				w.resolvers(in)
				w.Terminate(in.ID)
				w.after(time.Minute, in.ID, in.PrivateIP)
				w.after(time.Minute, in.ID)
				w.wantReleased(in, propagation+time.Minute, noticed+propagation+67*time.Second)
			})
		})
	}
}

func TestDrainingOutlastsEveryCache(t *testing.T) {
	for name, upset := range map[string]func(w *world, leave func()){
		"a restart in mid-drain": func(w *world, leave func()) {
			leave()
			time.Sleep(30 * time.Second)
			w.daemons[0].stop()
			w.start()
		},
		"three replicas": func(w *world, leave func()) { w.start(); w.start(); leave() },
		"a TTL that was just cut, and a restart": func(w *world, leave func()) {
			w.SetTag("web", "dnsd:ttl", "5")
			time.Sleep(interval)
			w.daemons[0].stop()
			leave()
			w.start()
		},
		"a name that was just given up": func(w *world, leave func()) {
			w.SetTag("web", "dnsd:name", "{id}.example.com")
			time.Sleep(interval)
			leave()
		},
		"a group being deleted": func(w *world, _ func()) { w.DeleteGroup("web") },
		"a write that fails for a while": func(w *world, leave func()) {
			w.fail(func(c awssim.Call) bool { return c.Service == "route53" })
			leave()
			time.Sleep(time.Minute)
			w.Intercept(nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				m := w.group("web", poolAndOwn, 2, "dnsd:ttl", "200")
				w.AddHook("web", drainHook)
				w.resolvers(m...)
				w.start()
				upset(w, func() { w.Terminate(m[0].ID) })
				time.Sleep(6 * time.Minute)
				w.wantReleased(m[0], 3*time.Minute, 5*time.Minute)
			})
		})
	}
}

func TestReuseAndRootVolumeReplacementDrainToo(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.group("web", poolAndOwn, 3)
		w.AddHook("web", launchHook)
		w.AddHook("web", drainHook)
		w.resolvers(m...)
		w.start()
		w.ReturnToWarmPool(m[0].ID)
		w.ReplaceRootVolume(m[1].ID)
		w.after(time.Minute, "web", m[2].PrivateIP)
		w.want(m[1].ID, m[1].PrivateIP)
		w.after(time.Minute, "web", private(m[1:]...)...)
		w.wantReleased(m[0], propagation+time.Minute, 90*time.Second)
		w.wantReleased(m[1], 0, 6*time.Second)
	})
}

func TestALaunchIsReleasedAtOnceIfItCanHaveNoName(t *testing.T) {
	for name, add := range map[string]func(*world) awssim.Instance{
		"a warm pool":    func(w *world) awssim.Instance { return w.Launch("web", launch{Warm: true}) },
		"no vacant slot": func(w *world) awssim.Instance { return w.Launch("web", launch{Replacement: true}) },
		"a conflict": func(w *world) awssim.Instance {
			w.put("kafka-1", "CNAME", "elsewhere.example.net.")
			return w.Launch("web", launch{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.group("web", brokers, 1)
				w.AddHook("web", launchHook)
				w.start()
				in := add(w)
				time.Sleep(interval)
				w.wantReleased(in, 0, 2*time.Second)
			})
		})
	}
}

func TestDNSTroubleCostsNoInstance(t *testing.T) {
	scenario(t, func(w *world) {
		old := w.group("web", poolAndOwn, 1)[0]
		w.sync(options{}, 0)
		w.AddHook("web", launchHook)
		w.AddHook("web", drainHook)
		w.fail(func(c awssim.Call) bool { return c.Service == "route53" })
		in := w.Launch("web", launch{})
		w.Terminate(old.ID)
		d := w.start()
		time.Sleep(7 * time.Minute)
		w.wantReleased(in, 5*time.Minute, 5*time.Minute+5*time.Second)
		w.wantReleased(old, 6*time.Minute, 6*time.Minute+5*time.Second)
		w.Intercept(nil)
		w.after(interval, "web", in.PrivateIP)
		w.wantProblems(d.problems(), "completed without its DNS change")
	})
}

func TestOnlyOurHooksAreCompleted(t *testing.T) {
	for name, serial := range map[string]bool{"side by side": false, "one after another": true} {
		t.Run(name, func(t *testing.T) {
			scenarioWith(t, awssim.Config{Quirks: awssim.Quirks{SerialHooks: serial}}, func(w *world) {
				w.group("web", "web.example.com", 0)
				w.group("theirs", "theirs.example.com", 0, "dnsd:owner", "them")
				w.AddGroup("untagged", nil)
				for group, names := range map[string][]string{"web": {"backup", "dnsd", "lifecycle-a/b"}, "theirs": {"dnsd"}, "untagged": {"lifecycle-a"}} {
					for _, name := range names {
						w.AddHook(group, awssim.Hook{Name: name, Transition: awssim.Launching})
					}
				}
				w.start(options{Hooks: []string{"lifecycle-*"}})
				in := w.Launch("web", launch{})
				foreign := []awssim.Instance{w.Launch("theirs", launch{}), w.Launch("untagged", launch{})}
				time.Sleep(10 * time.Minute)
				if !w.CompleteAction(in.ID, "backup", awssim.Continue) {
					t.Error("another party's hook was ended")
				}
				w.after(time.Minute, "web", in.PrivateIP)
				for _, in := range foreign {
					if a := w.Actions(in.ID)[0]; a.EndedBy != "" || a.Heartbeats > 0 {
						t.Errorf("touched %+v", a)
					}
				}
			})
		})
	}
}

func TestTheDrainHookIsPutBack(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", poolAndOwn, 1, "dnsd:drain", "true")
		hooks := func() []awssim.Hook { g, _ := w.Group("web"); return g.Hooks }
		if w.sync(options{}, 0); len(hooks()) > 0 {
			t.Error("sync made a hook that nobody would complete")
		}
		w.start()
		for range 2 {
			if h := hooks(); len(h) != 1 || h[0].Name != "dnsd-drain" || h[0].DefaultResult != awssim.Continue || h[0].Transition != awssim.Terminating {
				t.Fatalf("hooks: %+v", h)
			}
			w.RemoveHook("web", "dnsd-drain")
			time.Sleep(time.Minute + promptly)
		}
	})
}

func TestPropagationIsAskedAfterPerChange(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", poolAndOwn, 0)
		w.AddHook("web", launchHook)
		w.start()
		members := w.LaunchMany("web", 200, launch{})
		w.after(time.Minute, "web", private(members...)...)
		for _, in := range members {
			w.wantReleased(in, propagation, 40*time.Second)
		}
		if n := w.Calls("route53:GetChange"); n > 12 {
			t.Errorf("%d calls to GetChange", n)
		}
	})
}

func TestAHookThatIsAddedJustBeforeALaunchIsFound(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", poolAndOwn, 1, "dnsd:drain", "true")
		w.start()
		w.AddHook("web", launchHook)
		in := w.Launch("web", launch{})
		time.Sleep(time.Minute)
		w.wantReleased(in, propagation, 30*time.Second)
	})
}

func TestAHookThatCannotBeCompletedIsKeptAliveWithFewCalls(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "web.example.com", 0)
		w.AddHook("web", launchHook)
		w.start()
		w.fail(func(c awssim.Call) bool { return c.Action == "autoscaling:CompleteLifecycleAction" })
		in := w.Launch("web", launch{})
		time.Sleep(10 * time.Minute)
		w.Intercept(nil)
		if w.after(time.Minute, "web", in.PrivateIP); w.Calls("autoscaling:CompleteLifecycleAction") > 50 {
			t.Errorf("%d requests", w.Calls("autoscaling:CompleteLifecycleAction"))
		}
	})
}
