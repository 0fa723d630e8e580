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
	{"a detached instance's new address is not published on its old state", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name=web.corp.test", "address=public")[0]
		w.start()
		w.pass(2 * time.Second)
		w.afflict(nil, describeGroups, 20*time.Second, broken)
		w.sim.Detach(member.ID)
		w.sim.Stop(member.ID)
		w.sim.Start(member.ID)
		w.pass(20 * time.Second)
	}},
	{"a denial that has ended parks no name", awssim.Config{}, func(w *world) {
		members := w.addWeb(6, "name=web.corp.test {id}.corp.test")
		w.start()
		w.pass(2 * time.Second)
		w.afflict(nil, writeAction, 20*time.Second, denied)
		w.sim.Protect(w.zones[privateZone], members[0].ID+".corp.test", "A")
		w.locked(func() { w.noteRefusal(dnsName{privateZone, members[0].ID + ".corp.test"}, true) })
		for _, m := range members {
			w.sim.Terminate(m.ID)
		}
		w.pass(time.Minute)
	}},
	{"a write without an answer may have landed and been undone", awssim.Config{}, func(w *world) {
		w.addWeb(0, "name={id}.corp.test")
		behind := w.startHintedByHand()
		w.options.Interval = time.Second
		w.start()
		w.pass(1100 * time.Millisecond)
		w.afflict(behind, writeAction, 500*time.Millisecond, awssim.Fault{LoseReply: true, DelayAfter: 3 * time.Second})
		member := w.sim.Launch("web", awssim.LaunchOptions{})
		w.hintAtWeb()
		w.pass(1500 * time.Millisecond)
		w.afflict(behind, "ec2:", 10*time.Second, broken)
		w.sim.Stop(member.ID)
		w.pass(10 * time.Second)
	}},
	{"one name that is denied again and again releases no other's launch", awssim.Config{}, func(w *world) {
		w.addWeb(1, "name={id}.corp.test")
		w.addHook(awssim.Launching)
		w.start()
		w.sim.DenyName(w.zones[privateZone], "all.corp.test", true)
		w.locked(func() { w.noteRefusal(dnsName{privateZone, "all.corp.test"}, true) })
		for range 4 {
			w.pass(11 * time.Second)
			w.sim.SetTag("web", "dnsd:all:name", "all.corp.test")
			w.pass(11 * time.Second)
			w.sim.DeleteTag("web", "dnsd:all:name")
		}
		w.pass(11 * time.Second)
		w.sim.SetTag("web", "dnsd:all:name", "all.corp.test")
		member := w.sim.Launch("web", awssim.LaunchOptions{})
		w.pass(time.Second)
		w.expectValues(member.ID+".corp.test", member.PrivateIP)
		w.pass(time.Minute)
	}},
	{"a Spot mark that EC2 hid with its instance has not lapsed", awssim.Config{}, func(w *world) {
		w.addWeb(1, "name=web.corp.test")
		marked := w.sim.Launch("web", awssim.LaunchOptions{Spot: true})
		w.start()
		w.sim.MarkSpot(marked.ID)
		w.pass(25 * time.Second)
		w.hide(marked)
		w.pass(10 * time.Second)
		w.afflict(nil, "ec2:DescribeSpot", 10*time.Second, awssim.Fault{DelayAfter: 3 * time.Second})
		w.reveal(marked.ID)
		w.pass(20 * time.Second)
	}},
	{"a name that was overwritten is not parked on an old listing", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name=web.corp.test")[0]
		w.startHintedByHand()
		w.pass(time.Second)
		w.sim.AddGroup("green", map[string]string{"dnsd:name": "web.corp.test"})
		w.sim.Launch("green", awssim.LaunchOptions{})
		w.pass(time.Second)
		w.putByHand(privateA("web.corp.test"), 5, member.PrivateIP)
		w.sim.TerminateForReplacement(member.ID)
		w.hintAtWeb()
		w.pass(noticeTime)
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
