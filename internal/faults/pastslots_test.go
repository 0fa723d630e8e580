package faults

import (
	"time"

	"dnsd/internal/awssim"
)

// movedSlots adds so many templates to web-{n} that one of their slot records comes before its own.
const movedSlots = "web-{n}.corp.test a{n}.corp.test b{n}.corp.test c{n}.corp.test d{n}.corp.test e{n}.corp.test"

var pastSlotFaults = []pastFault{
	{"a vacancy stays kept for a group that one listing lacks", awssim.Config{}, func(w *world) {
		var members []awssim.Instance
		first := w.start()
		for _, name := range []string{"a", "b"} {
			w.sim.AddGroup(name, map[string]string{"dnsd:name": "n{n}.corp.test"})
			members = append(members, w.sim.Launch(name, awssim.LaunchOptions{Zone: "eu-west-1a"}))
			w.pass(3 * time.Second)
		}
		w.sim.TerminateForReplacement(members[0].ID, members[1].ID)
		w.pass(5 * time.Second)
		first.stop()
		replacement := w.sim.Launch("b", awssim.LaunchOptions{Zone: "eu-west-1b", Replacement: true})
		w.sim.SetDesired("b", 2)
		another := w.sim.Launch("b", awssim.LaunchOptions{Zone: "eu-west-1b", Replacement: true})
		w.cast("omission", 5*time.Second, omitOnce("a"))
		w.start()
		w.pass(noticeTime)
		w.expectValues("n0.corp.test", parkedAt["A"])
		w.sim.Terminate(replacement.ID, another.ID)
	}},
	{"a member ends the parking although its slot record cannot be read", awssim.Config{}, func(w *world) {
		w.addZone(publicZone)
		w.addWeb(0, "name=web.corp.test n{n}."+domainOf(publicZone), "empty=park")
		w.cast("zone outage", time.Minute, func(call awssim.Call) awssim.Fault {
			return awssim.Fault{Hang: call.Action == listRecords && call.ZoneID == w.zones[publicZone]}
		})
		w.start()
		w.pass(5 * time.Second)
		member := w.sim.Launch("web", awssim.LaunchOptions{})
		w.pass(5 * time.Second)
		w.expectValues("web.corp.test", member.PrivateIP)
	}},
	{"a slot record is given up only while its successor is there", awssim.Config{}, func(w *world) {
		w.addWeb(2, "name=web-{n}.corp.test")
		w.options.Queue = ""
		w.options.Interval = time.Second
		behind := w.start()
		w.start()
		w.pass(5 * time.Second)
		w.sim.SetTag("web", "dnsd:name", movedSlots)
		d := dice{w.order}
		w.cast("lag", 30*time.Second, sometimes(d.fork(), 0.5, func(call awssim.Call) bool { return call.Action == describeGroups }, awssim.Fault{Lag: time.Minute}))
		behind.set(trap{writes: true, pause: 300 * time.Millisecond})
		w.pass(30 * time.Second)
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
	{"a holder that one read leaves out keeps its number as the slot record moves", awssim.Config{}, func(w *world) {
		members := w.addWeb(2, "name=web-{n}.corp.test", "slots=2")
		first := w.start()
		w.pass(2 * time.Second)
		first.stop()
		w.sim.Launch("web", awssim.LaunchOptions{})
		w.sim.SetTag("web", "dnsd:name", movedSlots)
		w.cast("omission", time.Minute, omitOnce(members[1].ID))
		w.start()
		w.pass(noticeTime)
	}},
	{"a launch is not denied a slot that is kept for a group which has gone", awssim.Config{}, func(w *world) {
		w.sim.AddGroup("web-old", map[string]string{"dnsd:name": "web-{n}.corp.test", "dnsd:slots": "1"})
		old := w.sim.Launch("web-old", awssim.LaunchOptions{})
		w.addWeb(0, "name=web-{n}.corp.test", "slots=1")
		w.addHook(awssim.Launching)
		w.startHintedByHand()
		w.pass(time.Second)
		w.sim.TerminateForReplacement(old.ID)
		w.pass(10 * time.Second)
		w.sim.ForceDeleteGroup("web-old")
		launched := w.sim.Launch("web", awssim.LaunchOptions{})
		w.hintAtWeb()
		w.pass(500 * time.Millisecond)
		w.expectState(launched, "Pending:Wait")
	}},
	{"the homes go together with their slot record", awssim.Config{}, func(w *world) {
		w.addWeb(1, "name=web-{n}.corp.test")
		first := w.start()
		w.pass(2 * time.Second)
		first.stop()
		w.sim.ForceDeleteGroup("web")
		w.start()
		w.pass(1800 * time.Millisecond)
		if len(w.tables)+len(w.homes) > 0 {
			w.t.Errorf("left are %v and %v", w.tables, w.homes)
		}
	}},
	{"a name that shows another group's member does not give it a kept vacancy", awssim.Config{}, func(w *world) {
		w.sim.AddGroup("db", map[string]string{"dnsd:name": "n{n}.corp.test", "dnsd:slots": "1"})
		holder := w.sim.Launch("db", awssim.LaunchOptions{})
		first := w.start()
		w.pass(3 * time.Second)
		waiting := w.addWeb(1, "name=n{n}.corp.test", "slots=1")[0]
		w.sim.TerminateForReplacement(holder.ID)
		w.pass(noticeTime)
		first.stop()
		w.putByHand(privateA("n0.corp.test"), 60, waiting.PrivateIP)
		w.start()
		w.pass(noticeTime)
		replacement := w.sim.Launch("db", awssim.LaunchOptions{Replacement: true})
		w.pass(noticeTime)
		w.expectValues("n0.corp.test", replacement.PrivateIP)
	}},
	{"a launch is not numbered in two records while a tag edit moves its slots", awssim.Config{}, func(w *world) {
		w.addWeb(1, "name=web-{n}.corp.test")
		w.sim.AddGroup("web-2", map[string]string{"dnsd:name": "web-{n}.corp.test"})
		w.sim.Launch("web-2", awssim.LaunchOptions{})
		w.options.Queue = ""
		behind := w.start()
		w.pass(time.Second)
		ahead := w.start()
		w.pass(4 * time.Second)
		w.sim.SetTag("web", "dnsd:name", movedSlots)
		w.sim.Launch("web", awssim.LaunchOptions{})
		w.pass(time.Second)
		w.sim.Launch("web-2", awssim.LaunchOptions{})
		ahead.hintAt("web", "web-2")
		w.pass(300 * time.Millisecond)
		behind.hintAt("web-2")
		w.pass(noticeTime)
	}},
	{"a launch does not wait long for an earlier slot record that cannot be written", awssim.Config{}, func(w *world) {
		w.addWeb(1, "name=web-{n}.corp.test")
		w.start()
		w.pass(4 * time.Second)
		for earlier := range w.tables {
			w.sim.DenyName(w.zones[privateZone], earlier.name, true)
			defer w.sim.DenyName(w.zones[privateZone], earlier.name, false)
		}
		w.sim.SetTag("web", "dnsd:name", movedSlots)
		launched := w.sim.Launch("web", awssim.LaunchOptions{})
		w.pass(5 * time.Second)
		w.expectValues("web-1.corp.test", launched.PrivateIP)
	}},
}
