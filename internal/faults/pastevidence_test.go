package faults

import (
	"time"

	"dnsd/internal/awssim"
)

var pastEvidenceFaults = []pastFault{
	{"a terminated instance is not put back before the plan has seen its description", awssim.Config{}, func(w *world) {
		member := w.addWeb(2, "name=web.corp.test")[0]
		w.pass(time.Hour)
		behind := w.startHintedByHand()
		w.pass(30 * time.Second)
		w.sim.Kill(member.ID)
		w.start()
		// The audit finds the other replica's write, and EC2 answers only during a later read of the group.
		w.afflict(behind, "ec2:", 32*time.Second, broken)
		w.pass(31 * time.Second)
		w.afflict(behind, describeGroups, time.Second, awssim.Fault{DelayAfter: 8 * time.Second})
		w.hintAtWeb()
		w.pass(10 * time.Second)
	}},
	{"a leaving member's old address is not put back while EC2 hides it", awssim.Config{TerminatingTime: 20 * time.Second}, func(w *world) {
		member := w.addWeb(1, "name={id}.corp.test", "address=public")[0]
		w.startHintedByHand()
		w.pass(11 * time.Second)
		w.sim.Stop(member.ID)
		w.start()
		w.pass(3 * time.Second)
		w.hide(member)
		w.sim.Terminate(member.ID)
		w.pass(15 * time.Second)
	}},
	{"a last resort is not put back on an old description of another member", awssim.Config{}, func(w *world) {
		members := w.addWeb(2, "name=web.corp.test", "address=public")
		w.sim.Stop(members[0].ID)
		w.sim.SetHealthy(members[1].ID, false)
		w.startHintedByHand()
		w.pass(31 * time.Second)
		w.sim.Start(members[0].ID)
		w.start()
		w.pass(3 * time.Second)
		w.hintAtWeb()
		w.pass(5 * time.Second)
	}},
	{"a marker drops a group that has gone although its name was once undeletable", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name=web.corp.test", "empty=delete")[0]
		w.start()
		w.pass(5 * time.Second)
		w.sim.Protect(w.zones[privateZone], "web.corp.test", "A")
		w.sim.Terminate(member.ID)
		w.pass(10 * time.Second)
		w.sim.AddGroup("green", map[string]string{"dnsd:name": "web.corp.test"})
		w.sim.Launch("green", awssim.LaunchOptions{})
		w.pass(5 * time.Second)
		w.sim.Unprotect(w.zones[privateZone], "web.corp.test", "A")
		w.pass(refusalRetry)
		w.sim.ForceDeleteGroup("web")
		// The next try at the deletion falls into the silence.
		w.pass(undeletableRetry - 90*time.Second)
	}},
	{"a warm pool that does not answer delays no other group", awssim.Config{}, func(w *world) {
		w.options.Queue = ""
		w.addWeb(2, "name=web.corp.test")
		w.sim.AddGroup("db", map[string]string{"dnsd:name": "db.corp.test"})
		w.sim.Launch("db", awssim.LaunchOptions{Warm: true})
		w.start()
		w.pass(time.Second)
		w.cast("group outage", time.Minute, func(call awssim.Call) awssim.Fault { return awssim.Fault{Hang: call.Group == "db"} })
		w.pass(10 * time.Second)
		w.sim.Launch("web", awssim.LaunchOptions{})
		w.watch(time.Minute)
	}},
	{"a launch is not released on a description from before its wait", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name={id}.corp.test", "address=public")[0]
		w.addHook(awssim.Launching)
		w.start()
		w.pass(5 * time.Second)
		w.afflict(nil, "ec2:", 90*time.Second, broken)
		w.afflict(nil, "autoscaling:", 10*time.Second, broken)
		w.sim.ReturnToWarmPool(member.ID)
		w.pass(time.Second)
		w.sim.LeaveWarmPool(member.ID)
		w.pass(90 * time.Second)
	}},
}

// startHintedByHand starts the one replica that reads the queue, and has all events lost.
func (w *world) startHintedByHand() *replica {
	w.sim.SetEventPolicy(func(awssim.Event) []time.Duration { return nil })
	r := w.start()
	w.pass(0)
	w.options.Queue = ""
	return r
}

func (w *world) hintAtWeb() { w.sim.Send(w.queue, `{"AutoScalingGroupName":"web"}`) }
