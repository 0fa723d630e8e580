package reconcile_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

func isRoute53(c awssim.Call) bool { return c.Service == "route53" }

func TestNoLaunchIsAbandonedWhileAutoScalingWouldTakeTheCall(t *testing.T) {
	generous := awssim.Bucket{Burst: 1000, PerSecond: 300}
	for name, c := range map[string]struct {
		launches int
		down     bool
		bucket   awssim.Bucket
	}{
		"600, Route 53 down, tight":    {600, true, awssim.Bucket{Burst: 100, PerSecond: 15}},
		"600, Route 53 down, generous": {600, true, generous},
		"1500, tight":                  {1500, false, awssim.Bucket{Burst: 100, PerSecond: 30}},
		"1500, generous":               {1500, false, generous},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() {
				// The race detector needs the paths, not the load.
				c.launches /= 20
			}
			scenarioWith(t, awssim.Config{ScalingCalls: c.bucket}, func(w *world) {
				w.group("web", "{id}.example.com", 0)
				w.AddHook("web", awssim.Hook{Name: "lifecycle-launching", Transition: awssim.Launching, Timeout: time.Minute, DefaultResult: awssim.Abandon})
				var early, ended atomic.Int64
				w.OnActionEnd(func(a awssim.Action) {
					defer ended.Add(1)
					versions := w.MayAnswer(w.zone, full(a.InstanceID), "A")
					inSync := len(versions) == 1 && len(versions[0].Values) == 1
					if a.Result == awssim.Continue && !inSync && a.Ended.Sub(a.Started) < 5*time.Minute {
						early.Add(1)
					}
				})
				w.start(options{Hooks: []string{"lifecycle-*"}})
				if c.down {
					w.fail(isRoute53)
				}
				members := w.LaunchMany("web", c.launches, launch{})
				for deadline := time.Now().Add(7 * time.Minute); ended.Load() < int64(c.launches) && time.Now().Before(deadline); {
					time.Sleep(time.Second)
				}
				lost := 0
				for _, in := range members {
					if a := w.Actions(in.ID)[0]; a.Result != awssim.Continue || !strings.HasPrefix(a.EndedBy, "dnsd") {
						lost++
					}
				}
				if lost > 0 || c.bucket == generous && early.Load() > 0 {
					w.t.Fatalf("of %d, %d were abandoned or still wait, and %d were released before their names were in sync", c.launches, lost, early.Load())
				}
				w.Intercept(nil)
				time.Sleep(2 * audit)
				for _, in := range members {
					w.want(in.ID, in.PrivateIP)
				}
			})
		})
	}
}
