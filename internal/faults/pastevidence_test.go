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
	{"a PTR stays while its target's zone cannot be read", awssim.Config{}, func(w *world) {
		w.addWeb(1, "name=web-{n}.corp.test", "ptr=true")
		first := w.start()
		w.pass(2 * time.Second)
		first.stop()
		w.cast("denied zone", 10*time.Second, func(call awssim.Call) awssim.Fault {
			if call.Action == listRecords && call.ZoneID == w.zones[privateZone] {
				return denied
			}
			return awssim.Fault{}
		})
		w.start()
		w.pass(10 * time.Second)
	}},
	{"a drain waits for an SRV value whose slot is about to pass on", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name=web-{n}.corp.test", "srv=_peer._tcp.corp.test:2380")[0]
		w.addHook(awssim.Terminating)
		w.start()
		w.pass(2 * time.Second)
		w.afflict(nil, writeAction, 3*time.Minute, broken)
		w.sim.ReturnToWarmPool(member.ID)
		w.sim.Launch("web", awssim.LaunchOptions{})
		w.pass(3 * time.Minute)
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
	{"a slot record is given up only while its successor is there", awssim.Config{}, func(w *world) {
		w.addWeb(2, "name=web-{n}.corp.test")
		w.options.Queue = ""
		w.options.Interval = time.Second
		behind := w.start()
		w.start()
		w.pass(5 * time.Second)
		w.sim.SetTag("web", "dnsd:name", "web-{n}.corp.test a{n}.corp.test b{n}.corp.test c{n}.corp.test d{n}.corp.test e{n}.corp.test")
		d := dice{w.order}
		w.cast("lag", 30*time.Second, sometimes(d.fork(), 0.5, func(call awssim.Call) bool { return call.Action == describeGroups }, awssim.Fault{Lag: time.Minute}))
		behind.set(trap{writes: true, pause: 300 * time.Millisecond})
		w.pass(30 * time.Second)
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
	{"a launch waits for its slot while an unknown member may have a published number", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name=web-{n}.corp.test")[0]
		w.addHook(awssim.Launching)
		w.putByHand(privateA("web-0.corp.test"), 60, member.PrivateIP)
		w.hide(member)
		launched := w.sim.Launch("web", awssim.LaunchOptions{})
		w.start()
		w.pass(20 * time.Second)
		w.expectState(launched, "Pending:Wait")
	}},
	{"an SRV value goes although a zone that its rule does not use cannot be read", awssim.Config{}, func(w *world) {
		w.addZone(twinZone)
		member := w.addWeb(1, "name={id}.corp.test", "zone=private", "srv=_peer._tcp.corp.test:2380")[0]
		first := w.start()
		w.pass(2 * time.Second)
		first.stop()
		w.sim.Terminate(member.ID)
		w.pass(2 * time.Second)
		w.sim.Remove(w.zones[privateZone], member.ID+".corp.test", "A")
		w.sim.Remove(w.zones[privateZone], "_dnsd."+member.ID+".corp.test", "TXT")
		w.cast("zone outage", time.Minute, func(call awssim.Call) awssim.Fault {
			return awssim.Fault{Hang: call.Action == listRecords && call.ZoneID == w.zones[twinZone]}
		})
		w.start()
		w.pass(5 * time.Second)
		if values := w.sim.Values(w.zones[privateZone], "_peer._tcp.corp.test", "SRV"); len(values) > 0 {
			w.t.Errorf("the service still has %v", values)
		}
		w.pass(time.Minute)
	}},
	{"a PTR stays while its target's zone cannot be looked up", awssim.Config{}, func(w *world) {
		w.addWeb(1, "name={id}.corp.test", "ptr=true")
		w.sim.AddGroup("db", map[string]string{"dnsd:name": "{id}.corp.test", "dnsd:ptr": "true"})
		w.sim.Launch("db", awssim.LaunchOptions{})
		first := w.start()
		w.pass(2 * time.Second)
		first.stop()
		w.sim.SetTag("db", "dnsd:zone", "ZNOSUCHZONE")
		w.cast("zone outage", 40*time.Second, func(call awssim.Call) awssim.Fault {
			return awssim.Fault{Disconnect: call.Service == "route53" && call.ZoneID != w.zones[reverseZone]}
		})
		w.start()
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
	{"an SRV value comes although its target's twin in another zone cannot be read", awssim.Config{}, func(w *world) {
		w.addZone(twinZone)
		w.addWeb(1, "name={id}.corp.test", "zone=private", "srv=_peer._tcp.corp.test:2380", "twin:name={id}.corp.test", "twin:zone=public")
		w.cast("zone outage", time.Minute, func(call awssim.Call) awssim.Fault {
			return awssim.Fault{Hang: call.Action == listRecords && call.ZoneID == w.zones[twinZone]}
		})
		w.start()
		w.watch(time.Minute)
	}},
	{"a new group's slots do not wait long for another zone that hangs", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name=web-{n}.corp.test")[0]
		w.cast("zone outage", time.Minute, func(call awssim.Call) awssim.Fault {
			return awssim.Fault{Hang: call.Action == listRecords && call.ZoneID == w.zones[reverseZone]}
		})
		w.start()
		w.pass(noticeTime)
		w.expectValues("web-0.corp.test", member.PrivateIP)
		w.pass(time.Minute)
	}},
	{"a deleted group's SRV value goes although its target's twin cannot be read", awssim.Config{}, func(w *world) {
		w.addZone(twinZone)
		w.addWeb(1, "name={id}.corp.test", "zone=private", "srv=_peer._tcp.corp.test:2380", "twin:name={id}.corp.test", "twin:zone=public")
		w.start()
		w.start()
		w.pass(5 * time.Second)
		w.cast("zone outage", time.Minute, func(call awssim.Call) awssim.Fault { return awssim.Fault{Hang: call.ZoneID == w.zones[twinZone]} })
		w.putByHand(record{dnsName{privateZone, "_peer._tcp.corp.test"}, "SRV"}, 5, w.sim.Values(w.zones[privateZone], "_peer._tcp.corp.test", "SRV")...)
		w.sim.ForceDeleteGroup("web")
		w.pass(2 * noticeTime)
		if values := w.sim.Values(w.zones[privateZone], "_peer._tcp.corp.test", "SRV"); len(values) > 0 {
			w.t.Errorf("the service still has %v", values)
		}
		w.pass(time.Minute)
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
