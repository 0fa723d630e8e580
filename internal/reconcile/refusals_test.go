package reconcile_test

import (
	"sync/atomic"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

func TestFourBadNamesDoNotHoldUpTheOthers(t *testing.T) {
	for name, known := range map[string]bool{"conflicts already read": true, "conflicts made since": false} {
		t.Run(name, func(t *testing.T) {
			scenarioWith(t, awssim.Config{Quirks: awssim.Quirks{MessageListErrors: !known}}, func(w *world) {
				w.group("web", "{id}.example.com", 0)
				var d *daemon
				if !known {
					d = w.start()
				}
				w.ResetCounts()
				members := w.LaunchMany("web", 200, launch{})
				bad := map[int]bool{17: true, 60: true, 133: true, 180: true}
				w.put(members[17].ID, "CNAME", "elsewhere.example.net.")
				w.put(members[60].ID, "A", "10.9.9.9")
				w.Protect(w.zone, full(members[133].ID), "A")
				w.HideFromEC2(members[180].ID, true)
				if known {
					d = w.startAs("dnsd", options{})
				}
				time.Sleep(1500 * time.Millisecond)
				for i, in := range members {
					if !bad[i] {
						w.want(in.ID, in.PrivateIP)
					}
				}
				w.wantRequestsUnder(30)
				time.Sleep(5 * time.Second)
				w.wantProblems(d.problems(), "a CNAME", "did not make", "refuses the write")

				w.Unprotect(w.zone, full(members[133].ID), "A")
				w.HideFromEC2(members[180].ID, false)
				w.after(interval, members[133].ID, members[133].PrivateIP)
				w.want(members[180].ID, members[180].PrivateIP)
				w.want(members[60].ID, "10.9.9.9")
			})
		})
	}
}

func TestAFullZoneTakesWhatFitsAndAllRemovals(t *testing.T) {
	scenario(t, func(w *world) {
		old := w.group("old", "{id}.old.example.com", 10)
		w.group("web", "{id}.example.com", 0)
		w.SetZoneLimit(w.zone, 2+2*30)
		d := w.start()
		w.ResetCounts()
		members := w.LaunchMany("web", 200, launch{})
		time.Sleep(20 * time.Second)
		w.wantRequestsUnder(10)
		w.wantProblems(d.problems(), "zone is full")
		if n := len(w.Records(w.zone)); n != 62 {
			t.Errorf("the zone holds %d sets, want all 62 in use", n)
		}
		w.Terminate(old[0].ID)
		w.after(promptly, old[0].ID+".old")

		w.SetZoneLimit(w.zone, 10000)
		time.Sleep(31 * time.Second)
		for _, in := range members {
			w.want(in.ID, in.PrivateIP)
		}
		w.wantProblems(d.problems())
	})
}

func TestDeniedWritesCostAHandfulOfRequests(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "{id}.example.com", 0)
		d := w.start()
		w.DenyWrites(w.zone, true)
		w.ResetCounts()
		members := w.LaunchMany("web", 200, launch{})
		time.Sleep(50 * time.Second)
		w.wantRequestsUnder(10)
		w.wantProblems(d.problems(), "AccessDenied")
		w.wantProblems(w.sync(options{}, 0).Problems, "AccessDenied")

		w.DenyWrites(w.zone, false)
		time.Sleep(35 * time.Second)
		for _, in := range members {
			w.want(in.ID, in.PrivateIP)
		}
	})
}

func TestOneDeniedNameDelaysNoOther(t *testing.T) {
	scenario(t, func(w *world) {
		members := w.group("web", poolAndOwn, 100)
		w.DenyName(w.zone, full("web"), true)
		w.wantProblems(w.sync(options{}, 0).Problems, "web.example.com")
		for _, in := range members {
			w.want(in.ID, in.PrivateIP)
		}
	})
}

func TestRecordsThatCannotBeDeletedAreParked(t *testing.T) {
	for name, guarded := range map[string]int{"one": 1, "all": 100} {
		t.Run(name, func(t *testing.T) {
			scenarioWith(t, awssim.Config{Quirks: awssim.Quirks{GuardrailCode: "GuardrailViolation"}}, func(w *world) {
				members := w.group("web", "{id}.example.com", 100)
				w.start()
				for _, in := range members[:guarded] {
					w.Guard(w.zone, full(in.ID), "A")
				}
				w.Terminate(ids(members...)...)
				time.Sleep(interval)
				for i, in := range members {
					if i < guarded {
						w.want(in.ID, parked)
						w.Unprotect(w.zone, full(in.ID), "A")
					} else {
						w.want(in.ID)
					}
				}
				time.Sleep(6 * time.Minute)
				w.wantEmpty(w.zone)
			})
		})
	}
}

func TestALostReplyIsReadBackAndLogged(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", poolAndOwn, 0)
		w.start()
		w.Intercept(func(c awssim.Call) awssim.Fault {
			return awssim.Fault{LoseReply: c.Action == "route53:ChangeResourceRecordSets"}
		})
		in := w.Launch("web", launch{})
		w.after(promptly, "web", in.PrivateIP)
		time.Sleep(interval)
		if writes, logged := w.writes.Load(), w.logs.FilterMessage("wrote").Len(); writes != 1 || logged != 2 {
			t.Errorf("%d writes and %d names logged, want 1 and 2", writes, logged)
		}
	})
}

func TestAThrottledBatchIsSentAgainWhole(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "{id}.example.com", 0)
		w.start()
		var throttles atomic.Int64
		w.Intercept(func(c awssim.Call) awssim.Fault {
			return awssim.Fault{Throttle: c.Action == "route53:ChangeResourceRecordSets" && throttles.Add(1) <= 5}
		})
		last := w.LaunchMany("web", 200, launch{})[199]
		if w.after(5*time.Second, last.ID, last.PrivateIP); w.writes.Load() != 1 {
			t.Errorf("%d writes, want 1", w.writes.Load())
		}
	})
}
