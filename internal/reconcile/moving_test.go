package reconcile_test

import (
	"slices"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

// These tests take the steps of docs/moving-in.md in the order written there.

// neverMissing fails the test if a write leaves a name without the address.
func (w *world) neverMissing(name, address string) {
	w.OnWrite(func(awssim.Write) {
		if !slices.Contains(w.Values(w.zone, full(name), "A"), address) {
			w.t.Errorf("%s lost %s", name, address)
		}
	})
}

func TestMovingInFromMeltwater(t *testing.T) {
	scenario(t, func(w *world) {
		publicWorld(w)
		w.loseEvents()
		name := func(in awssim.Instance) string { return "web-" + in.ID }
		w.AddGroup("web", tags{"asg:hostname_pattern": "web-#instanceid.example.com@" + w.zone})
		old := w.LaunchMany("web", 3, launch{})
		for _, in := range old {
			w.put(name(in), "A", in.PrivateIP)
		}
		w.neverMissing(name(old[0]), old[0].PrivateIP)
		for hook, transition := range map[string]string{"lifecycle-launching": awssim.Launching, "lifecycle-terminating": awssim.Terminating} {
			w.AddHook("web", awssim.Hook{Name: hook, Transition: transition, Timeout: time.Minute, Queue: w.queue, ViaSNS: true})
		}

		// dnsd starts while the Lambda still runs, and both answer one launch.
		moving := options{Meltwater: true, Hooks: []string{"lifecycle-*"}}
		d := w.start(moving)
		both := w.Launch("web", launch{})
		time.Sleep(promptly)
		w.put(name(both), "A", both.PrivateIP)
		w.CompleteAction(both.ID, "lifecycle-launching", awssim.Continue)
		time.Sleep(interval)
		w.wantProblems(d.problems())

		// The Lambda is gone.
		in := w.Launch("web", launch{})
		w.Terminate(old[1].ID)
		w.after(promptly, name(in), in.PrivateIP)
		w.after(2*time.Minute, name(old[1]))
		w.wantTTL(name(in), 300)
		w.wantReleased(in, propagation, 30*time.Second)
		w.wantReleased(old[1], 0, 2*time.Second)

		// A process without the flag leaves the records alone, even those of a member that left.
		d.stop()
		w.Detach(old[2].ID)
		plain := w.startAs("plain", options{})
		w.silent(audit)
		plain.stop()
		d = w.start(moving)

		// dnsd's own tags take over, and the flag can go.
		w.SetTag("web", "dnsd:address", "private")
		w.SetTag("web", "dnsd:name", "web-{id}.example.com")
		w.after(interval, name(old[2]))
		w.DeleteTag("web", "asg:hostname_pattern")
		d.stop()
		w.start(options{Hooks: moving.Hooks})
		w.Terminate(both.ID)
		w.after(interval, name(both))
	})
}

func TestMovingInFromAOneRecordLambda(t *testing.T) {
	for name, stale := range map[string]bool{"the record is right": false, "the record is stale": true} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				publicWorld(w)
				in := w.group("game", "game.example.com", 1)[0]
				if w.put("game", "A", in.PublicIP); stale {
					w.put("game", "A", "203.0.113.9")
				}
				w.neverMissing("game", in.PublicIP)
				adopting := options{Adopt: []string{"game.example.com"}}
				if plan, err := w.engine("plan", adopting).Survey(w.t.Context()); err != nil || len(plan.Pending) != 1 || w.writes.Load() > 0 {
					t.Fatalf("plan: %v, %v, %d writes", plan.Pending, err, w.writes.Load())
				}
				d := w.start(adopting)
				w.want("game", in.PublicIP)

				// Until it is deleted the Lambda may still write; the flag can go with it.
				w.put("game", "A", in.PublicIP)
				d.stop()
				d = w.start()
				next := w.Launch("game", launch{})
				w.after(promptly, "game", in.PublicIP, next.PublicIP)
				w.wantProblems(d.problems())
			})
		})
	}
}
