package reconcile_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"dnsd/internal/awssim"
)

func TestEveryLifecycleState(t *testing.T) {
	type names struct{ own, shared, service bool }
	published := map[string]names{
		"InService": {true, true, true},
		"Pending":   {true, false, true}, "Pending:Wait": {true, false, true}, "Pending:Proceed": {true, false, true},
		"Terminating": {own: true}, "Terminating:Wait": {own: true}, "Detaching": {own: true},
		"EnteringStandby": {own: true}, "Standby": {own: true},
		"ReplacingRootVolume": {own: true}, "ReplacingRootVolume:Wait": {own: true}, "ReplacingRootVolume:Proceed": {own: true},
		"RootVolumeReplaced": {own: true},
	}
	states := append(types.LifecycleState("").Values(), "InventedNextYear")
	if len(states) != 31 {
		t.Errorf("the SDK has %d states; decide what the new ones mean", len(states)-1)
	}
	scenario(t, func(w *world) {
		members := w.group("web", poolAndOwn, len(states), "dnsd:srv", "_web._tcp.example.com:80")
		w.start()
		var pool, service []string
		for i, in := range members {
			w.SetLifecycleState(in.ID, string(states[i]))
		}
		time.Sleep(interval + 2*time.Second)
		for i, in := range members {
			want := published[string(states[i])]
			if has := len(w.Values(w.zone, full(in.ID), "A")) > 0; has != want.own {
				t.Errorf("%s: has its own name: %v", states[i], has)
			}
			if want.shared {
				pool = append(pool, in.PrivateIP)
			}
			if want.service {
				service = append(service, "0 0 80 "+full(in.ID)+".")
			}
		}
		w.want("web", pool...)
		w.wantIn(w.zone, "_web._tcp", "SRV", service...)
	})
}

func TestStandbyDetachAndHealth(t *testing.T) {
	scenarioWith(t, awssim.Config{Quirks: awssim.Quirks{UpperCaseHealth: true}}, func(w *world) {
		m := w.group("web", poolAndOwn, 4)
		w.start()
		w.EnterStandby(m[0].ID)
		w.Detach(m[1].ID)
		w.SetHealthy(m[2].ID, false)
		w.after(interval, "web", m[3].PrivateIP)
		w.want(m[0].ID, m[0].PrivateIP)
		w.want(m[1].ID)
		w.want(m[2].ID, m[2].PrivateIP)

		w.SetHealthy(m[3].ID, false)
		w.after(interval, "web", private(m[2], m[3])...)
		w.ExitStandby(m[0].ID)
		w.after(interval, "web", m[0].PrivateIP)
	})
}

func TestWarmPoolAndReuse(t *testing.T) {
	scenario(t, func(w *world) {
		serving := w.group("web", poolAndOwn, 1)[0]
		warm := w.Launch("web", launch{Warm: true, WarmRunning: true})
		w.start()
		for range 2 {
			w.want(warm.ID)
			w.want("web", serving.PrivateIP)
			w.LeaveWarmPool(warm.ID)
			w.after(promptly, "web", private(serving, warm)...)
			w.want(warm.ID, warm.PrivateIP)
			w.ReturnToWarmPool(warm.ID)
			time.Sleep(promptly)
		}
	})
}

func publicWorld(w *world) {
	w.zones = nil
	w.zone = w.addZone("example.com", false)
}

func TestStopAndStartWithANewPublicAddress(t *testing.T) {
	scenario(t, func(w *world) {
		publicWorld(w)
		in := w.group("web", poolAndOwn+" n{n}.example.com", 1)[0]
		w.start()
		w.want("web", in.PublicIP)
		w.Stop(in.ID)
		w.after(promptly, "web", parked)
		w.want(in.ID)
		w.want("n0", parked)
		w.Start(in.ID)
		now, _ := w.Instance(in.ID)
		w.after(promptly, "web", now.PublicIP)
		w.want("n0", now.PublicIP)
	})
}

func TestAnElasticIPNeedsNoEvent(t *testing.T) {
	scenario(t, func(w *world) {
		publicWorld(w)
		in := w.group("web", poolAndOwn, 1)[0]
		w.start()
		w.start()
		time.Sleep(9*time.Minute + 17*time.Second)
		address := w.AttachElasticIP(in.ID)
		before := w.writes.Load()
		w.after(10*time.Second+promptly, "web", address)
		w.want(in.ID, address)

		time.Sleep(5 * time.Minute)
		address = w.AttachElasticIP(in.ID)
		if w.after(audit, "web", address); w.writes.Load()-before != 2 {
			t.Errorf("two replicas made %d writes for two changes", w.writes.Load()-before)
		}
	})
}

func TestReplicasAgreeOnASpotInterruption(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", poolAndOwn, 0)
		m := w.LaunchMany("web", 2, launch{Spot: true})
		w.start()
		w.start()
		w.MarkSpot(m[0].ID)
		w.after(promptly, "web", m[1].PrivateIP)
		w.want(m[0].ID, m[0].PrivateIP)
		w.start()
		w.silent(110 * time.Second)

		w.loseEvents()
		w.Kill(m[0].ID)
		w.after(interval, "web", m[1].PrivateIP)
		w.want(m[0].ID)
		// The last member stays in for as long as it runs.
		w.MarkSpot(m[1].ID)
		w.after(interval+promptly, "web", m[1].PrivateIP)
		w.silent(time.Minute)
		w.Kill(m[1].ID)
		w.after(interval, "web", parked)
	})
}

func TestAGroupBeingDeletedAsksForNoName(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", poolAndOwn+" n{n}.example.com", 2, "dnsd:empty", "park")
		w.start()
		w.MarkGroupDeleting("web")
		time.Sleep(interval)
		w.wantEmpty(w.zone)
	})
}

func TestPauseWritesNothingForTheGroup(t *testing.T) {
	scenario(t, func(w *world) {
		blue := w.group("blue", poolAndOwn+" b{n}.example.com", 2)
		green := w.group("green", "web.example.com", 1)
		w.AddHook("blue", awssim.Hook{Name: "dnsd-drain", Transition: awssim.Terminating})
		d := w.start()
		w.SetTag("blue", "dnsd:pause", " Yes")
		w.Terminate(blue[0].ID)
		late := w.Launch("blue", launch{})
		w.silent(4 * audit)
		w.wantProblems(d.problems(), "paused")
		w.wantReleased(blue[0], 0, 2*time.Second)

		w.Terminate(green[0].ID)
		w.after(promptly, "web", private(blue...)...)
		w.DeleteTag("blue", "dnsd:pause")
		w.after(interval, "web", private(blue[1], late)...)
		w.want(blue[0].ID)
	})
}
