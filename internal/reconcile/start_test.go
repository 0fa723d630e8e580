package reconcile_test

import (
	"fmt"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

func (w *world) fillZone(records int) {
	for i := range records {
		w.put(fmt.Sprint("other", i), "A", "10.9.9.9")
	}
}

func TestNoLaunchWaitsForAWholeZone(t *testing.T) {
	for name, announced := range map[string]bool{"with its event": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				const names = "web.example.com {id}.web.example.com z{n}.example.com"
				orphan := w.group("gone", "zzz.example.com", 1)[0]
				old := w.group("web", names, 1, "dnsd:slots", "2")[0]
				w.sync(options{}, 0)
				w.ForceDeleteGroup("gone")
				w.fillZone(9900)
				if !announced {
					w.loseEvents()
				}
				in := w.Launch("web", launch{})
				w.startAs("dnsd", options{})
				w.after(500*time.Millisecond, in.ID+".web", in.PrivateIP)
				w.want("web", private(old, in)...)
				w.after(500*time.Millisecond, "z1", in.PrivateIP)
				w.want("zzz", orphan.PrivateIP)
				w.after(interval, "zzz")
			})
		})
	}
}

func TestADelegationIsFoundBeforeTheScanComesToIt(t *testing.T) {
	scenario(t, func(w *world) {
		w.fillZone(9000)
		w.put("team", "NS", "ns1.elsewhere.test.")
		w.group("web", "web.deep.team.example.com", 1)
		w.startAs("dnsd", options{})
		w.silent(interval)
	})
}

func TestADoubtIsSettledWhileNewMembersKeepComing(t *testing.T) {
	scenario(t, func(w *world) {
		members := w.group("web", "web.example.com", 2)
		w.sync(options{}, 0)
		w.Detach(members[0].ID)
		w.startAs("dnsd", options{})
		// Some member is always too new for EC2.
		for range 10 {
			in := w.Launch("web", launch{Hidden: true})
			time.AfterFunc(1500*time.Millisecond, func() { w.HideFromEC2(in.ID, false) })
			time.Sleep(500 * time.Millisecond)
		}
		for _, value := range w.Values(w.zone, full("web"), "A") {
			if value == members[0].PrivateIP {
				t.Error("the address of the member that left is still published")
			}
		}
	})
}

func TestAnEngineCanBeUsedAgain(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "{id}.example.com", 0)
		engine := w.engine("sync", options{})
		for range 3 {
			in := w.Launch("web", launch{})
			if _, err := engine.Sync(w.t.Context(), 0); err != nil {
				t.Fatal(err)
			}
			w.want(in.ID, in.PrivateIP)
		}
	})
}

func TestAnEventForAnUnknownGroupCostsAboutOneCall(t *testing.T) {
	for name, quirks := range map[string]awssim.Quirks{"left out": {}, "an error": {UnknownGroupIsError: true}} {
		t.Run(name, func(t *testing.T) {
			scenarioWith(t, awssim.Config{Quirks: quirks}, func(w *world) {
				for i := range 3000 {
					w.AddGroup(fmt.Sprint("other", i), nil)
				}
				w.start()
				time.Sleep(time.Second)
				w.ResetCounts()
				for i := range 20 {
					w.Send(w.queue, fmt.Sprintf(`{"AutoScalingGroupName":"deleted%d"}`, i))
					time.Sleep(time.Second)
				}
				// Two polls of 30 pages, and a second look for each event at most.
				if n := w.Calls("autoscaling"); n > 60+2*20 {
					t.Errorf("%d calls", n)
				}
			})
		})
	}
}

func TestEventsDoNotKeepThePollFromEnding(t *testing.T) {
	scenarioWith(t, awssim.Config{Latency: 20 * time.Millisecond, ScalingCalls: awssim.Bucket{Burst: 20, PerSecond: 6}}, func(w *world) {
		for i := range 500 {
			w.AddGroup(fmt.Sprint("other", i), nil)
		}
		w.group("busy", "busy.example.com", 1)
		quiet := w.group("web", web, 2)
		w.start()
		w.SetEventPolicy(func(awssim.Event) []time.Duration { return nil })
		for i := range 600 {
			if i == 300 {
				w.Terminate(quiet[0].ID)
			}
			w.Send(w.queue, `{"AutoScalingGroupName":"busy"}`)
			time.Sleep(50 * time.Millisecond)
		}
		w.want("web", quiet[1].PrivateIP)
	})
}

func TestADeletedGroupIsNotAskedForAgainAndAgain(t *testing.T) {
	for name, quirks := range map[string]awssim.Quirks{"left out": {}, "an error": {UnknownGroupIsError: true}} {
		t.Run(name, func(t *testing.T) {
			scenarioWith(t, awssim.Config{Latency: 20 * time.Millisecond, Quirks: quirks}, func(w *world) {
				for i := range 3000 {
					w.AddGroup(fmt.Sprint("other", i), nil)
				}
				w.group("old", web, 1)
				staying := w.group("web", web, 2)
				w.start()
				time.Sleep(2 * time.Second)
				w.SetEventPolicy(func(awssim.Event) []time.Duration { return nil })
				w.ForceDeleteGroup("old")
				// A name that somebody else has changed is written only after all its groups are read.
				w.Put(w.zone, awssim.RecordSet{Name: web, Type: "A", TTL: 60, Values: []string{"203.0.113.9"}})
				w.Terminate(staying[0].ID)
				w.ResetCounts()
				w.Send(w.queue, `{"AutoScalingGroupName":"web"}`)
				w.after(5*time.Second, "web", staying[1].PrivateIP)
				// Three listings of 31 pages, and a few reads by name.
				if n := w.Calls("autoscaling:DescribeAutoScalingGroups"); n > 3*31+8 {
					t.Errorf("%d calls", n)
				}
			})
		})
	}
}
