package reconcile_test

import (
	"testing"
	"time"

	"dnsd/internal/awssim"
)

func TestAnApplicationJoinsAndLeavesByItsTag(t *testing.T) {
	scenario(t, func(w *world) {
		members := w.group("web", poolAndOwn, 2, "dnsd:ready", "Tag: Ready")
		d := w.start()
		w.want("web", parked)
		w.want(members[0].ID, members[0].PrivateIP)
		w.SetInstanceTags(members[0].ID, tags{"Ready": "true"})
		w.SetInstanceTags(members[1].ID, tags{"ready": " Yes"})
		w.after(interval, "web", private(members...)...)

		time.Sleep(time.Hour)
		w.SetInstanceTags(members[0].ID, tags{"Ready": "false"})
		w.after(interval, "web", members[1].PrivateIP)
		w.SetInstanceTags(members[1].ID, nil)
		w.after(interval, "web", parked)
		w.wantProblems(d.problems())
	})
}

func TestReadinessThatIsTurnedOnGoesByTheLatestInstanceTags(t *testing.T) {
	scenario(t, func(w *world) {
		members := w.group("web", web, 2)
		w.start()
		time.Sleep(time.Hour + time.Second)
		for _, m := range members {
			w.SetInstanceTags(m.ID, tags{"Ready": "true"})
		}
		w.SetTag("web", "dnsd:ready", "tag:Ready")
		for range 300 {
			w.after(100*time.Millisecond, "web", private(members...)...)
		}
	})
}

func TestAMistypedReadinessTakesNoNameAway(t *testing.T) {
	scenario(t, func(w *world) {
		members := w.group("web", web, 2, "dnsd:ready", "tag:Redy")
		w.SetInstanceTags(members[0].ID, tags{"Ready": "true"})
		d := w.start()
		w.want("web", members[0].PrivateIP)
		w.wantProblems(d.problems(), `"Ready" is taken to be meant`)
		w.SetTag("web", "dnsd:ready", "true")
		w.after(interval, "web", private(members...)...)
		w.wantProblems(d.problems(), "no kind of readiness")
	})
}

func TestAMemberJoinsOnceItsCheckPasses(t *testing.T) {
	scenario(t, func(w *world) {
		members := w.group("web", poolAndOwn, 3, "dnsd:ready", "checks")
		a, b, c := members[0], members[1], members[2]
		d := w.start()
		w.start()
		w.wantProblems(d.problems(), "no application status check applies")
		w.SetApplicationStatus(a.ID, "initializing")
		w.SetApplicationStatus(c.ID, "impaired")
		w.after(interval, "web", parked)
		w.SetApplicationStatus(a.ID, "ok")
		w.SetApplicationStatus(b.ID, "ok")
		w.after(interval, "web", private(a, b)...)

		w.SetApplicationStatus(a.ID, "insufficient-data")
		w.silent(interval)
		w.SetApplicationStatus(a.ID, "impaired")
		w.after(interval, "web", b.PrivateIP)
		w.SetApplicationStatus(b.ID, "impaired")
		w.silent(interval)
		w.SetApplicationStatus(c.ID, "ok")
		w.after(interval, "web", c.PrivateIP)
		w.want(a.ID, a.PrivateIP)
		w.wantProblems(d.problems())
	})
}

func TestAMemberThatComesBackNeedsItsCheckToPassAgain(t *testing.T) {
	scenario(t, func(w *world) {
		members := w.group("web", web, 2, "dnsd:ready", "checks")
		for _, m := range members {
			w.SetApplicationStatus(m.ID, "ok")
		}
		w.start()
		w.Stop(members[0].ID)
		w.SetApplicationStatus(members[0].ID, "initializing")
		w.after(3*time.Second, "web", members[1].PrivateIP)
		w.Start(members[0].ID)
		w.silent(interval)
	})
}

func TestAnUnreadableStatusChangesNothing(t *testing.T) {
	for name, fault := range map[string]awssim.Fault{
		"denied": {Code: "UnauthorizedOperation", Status: 403}, "failing": {Code: "InternalError", Status: 500}, "hanging": {Hang: true},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				members := w.group("web", poolAndOwn, 3, "dnsd:ready", "checks")
				w.SetApplicationStatus(members[0].ID, "ok")
				w.SetApplicationStatus(members[1].ID, "ok")
				w.wantProblems(w.sync(options{}, 0).Problems)
				w.want("web", private(members[:2]...)...)
				if n := w.writes.Load(); n > 2 {
					w.t.Errorf("the first sync took %d writes", n)
				}
				w.Intercept(func(call awssim.Call) awssim.Fault {
					if call.Action == "ec2:DescribeApplicationStatus" {
						return fault
					}
					return awssim.Fault{}
				})
				d := w.start()
				w.Terminate(members[0].ID)
				w.after(3*time.Second, "web", members[1].PrivateIP)
				late := w.Launch("web", launch{})
				w.SetApplicationStatus(late.ID, "ok")
				w.after(promptly, late.ID, late.PrivateIP)
				w.silent(2 * time.Minute)
				w.wantProblems(d.problems(), "DescribeApplicationStatus")
				w.Intercept(nil)
				w.after(2*interval, "web", private(members[1], late)...)
			})
		})
	}
}

func TestOnlyGroupsWithReadinessCostCalls(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", poolAndOwn, 3, "dnsd:weight", "5")
		time.Sleep(time.Hour)
		w.start()
		time.Sleep(interval)
		before := w.Calls("ec2")
		time.Sleep(3 * interval)
		if n := w.Calls("ec2") - before; n > 0 {
			w.t.Errorf("%d calls to EC2 between two audits", n)
		}
	})
}
