package faults

import (
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/route53"
)

var pastHookFaults = []pastFault{
	{"a drain does not wait for a name that another owner has", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name=web.corp.test")[0]
		w.addHook(awssim.Terminating)
		w.putForeign(privateZone, awssim.RecordSet{Name: "web.corp.test", Type: "A", TTL: 300, Values: []string{strangersAddress}},
			awssim.RecordSet{Name: "_dnsd.web.corp.test", Type: "TXT", TTL: 300, Values: []string{`"dnsd1 o=aaaaaaaaaa s=4 t=A g=bbbbbbbb"`}})
		w.start()
		w.pass(5 * time.Second)
		w.sim.Terminate(member.ID)
		w.pass(noticeTime)
		w.expectState(member, "")
	}},
	{"a drain goes on while EC2 cannot say which names the member's tags gave it", awssim.Config{}, func(w *world) {
		w.addWeb(0, "name={tag:Role}.corp.test")
		w.addHook(awssim.Terminating)
		member := w.sim.Launch("web", awssim.LaunchOptions{Tags: map[string]string{"Role": "leader"}})
		first := w.start()
		w.pass(5 * time.Second)
		w.sim.Terminate(member.ID)
		w.pass(5 * time.Second)
		first.stop()
		w.afflict(nil, "ec2:", 40*time.Second, broken)
		w.start()
		w.pass(40 * time.Second)
		w.expectState(member, "Terminating:Wait")
	}},
	{"a launch waits for its name in a zone that has been made again", awssim.Config{}, func(w *world) {
		w.addWeb(0, "name={id}.corp.test")
		w.addHook(awssim.Launching)
		w.options.Zones[0] = route53.ZoneRef{Name: privateZone}
		w.start()
		w.pass(time.Second)
		w.remake(privateZone)
		launched := w.sim.Launch("web", awssim.LaunchOptions{})
		w.pass(noticeTime)
		w.expectState(launched, "InService")
	}},
	{"a launch is not released on a read from before it", awssim.Config{}, func(w *world) {
		w.addWeb(1, "name=web-{n}.corp.test")
		w.addHook(awssim.Launching)
		w.start()
		w.pass(2 * time.Second)
		w.afflict(nil, writeAction, 8*time.Second, broken)
		launched := w.sim.Launch("web", awssim.LaunchOptions{})
		w.pass(2500 * time.Millisecond)
		w.afflict(nil, describeGroups, 1500*time.Millisecond, awssim.Fault{Lag: 4 * time.Second})
		w.pass(3 * time.Second)
		w.expectState(launched, "Pending:Wait")
	}},
	{"a drain knows of a slot that another replica has just given", awssim.Config{}, func(w *world) {
		w.addWeb(0, "name=web-{n}.corp.test")
		w.addHook(awssim.Terminating)
		w.startHintedByHand()
		w.pass(time.Second)
		member := w.sim.Launch("web", awssim.LaunchOptions{})
		other := w.start()
		w.pass(time.Second)
		other.stop()
		w.afflict(nil, listRecords, 15*time.Second, awssim.Fault{DelayBefore: 2 * time.Second})
		w.sim.Terminate(member.ID)
		w.pass(3 * time.Minute)
	}},
	{"a drain waits for a zone that could not be looked up at the start", awssim.Config{}, func(w *world) {
		member := w.addWeb(2, "name=web.corp.test")[0]
		w.addHook(awssim.Terminating)
		first := w.start()
		w.pass(2 * time.Second)
		first.stop()
		w.cast("zone outage", 40*time.Second, func(call awssim.Call) awssim.Fault {
			return awssim.Fault{Disconnect: call.Service == "route53" && call.ZoneID != w.zones[reverseZone]}
		})
		w.start()
		w.sim.Terminate(member.ID)
		w.pass(3 * time.Minute)
	}},
	{"a slot's TTL stays cut while EC2 does not answer", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name=web-{n}.corp.test")[0]
		w.addHook(awssim.Terminating)
		first := w.start()
		w.pass(2 * time.Second)
		w.sim.Terminate(member.ID)
		w.pass(2 * time.Second)
		first.stop()
		w.afflict(nil, "ec2:", 20*time.Second, broken)
		w.start()
		w.pass(3 * time.Minute)
	}},
	{"a member from the warm pool is held while EC2 shows it stopped", awssim.Config{Propagation: 5 * time.Second}, func(w *world) {
		w.addWeb(0, "name={id}.corp.test")
		member := w.sim.Launch("web", awssim.LaunchOptions{Warm: true})
		w.addHook(awssim.Launching)
		w.start()
		w.pass(5 * time.Second)
		w.afflict(nil, "ec2:", time.Minute, broken)
		w.sim.LeaveWarmPool(member.ID)
		w.pass(30 * time.Second)
	}},
	{"a heartbeat counts from when it was sent", awssim.Config{}, func(w *world) {
		member := w.addWeb(2, "name=web.corp.test", "ttl=1m")[0]
		w.sim.AddHook("web", awssim.Hook{Name: "dnsd-stop", Transition: awssim.Terminating, Timeout: 30 * time.Second, DefaultResult: awssim.Abandon})
		w.start()
		w.pass(20 * time.Second)
		w.sim.Terminate(member.ID)
		w.pass(5 * time.Second)
		// The next heartbeat's reply is slow, and the two after it hang.
		w.afflict(nil, "autoscaling:RecordLifecycleActionHeartbeat", 6*time.Second, awssim.Fault{DelayAfter: 9500 * time.Millisecond})
		w.pass(15 * time.Second)
		w.afflict(nil, "autoscaling:RecordLifecycleActionHeartbeat", 10*time.Second, awssim.Fault{Hang: true})
		w.pass(time.Minute)
	}},
	{"a launch is held while its number is being stored", awssim.Config{Propagation: 5 * time.Second}, func(w *world) {
		w.addWeb(0, "name=web-{n}.corp.test")
		w.addHook(awssim.Launching)
		w.start()
		w.pass(20 * time.Second)
		w.afflict(nil, writeAction, time.Second, awssim.Fault{DelayAfter: 8 * time.Second})
		w.sim.Launch("web", awssim.LaunchOptions{})
		w.pass(10 * time.Second)
	}},
	{"a launch is held while the slot's old holder is in doubt", awssim.Config{Propagation: 5 * time.Second}, func(w *world) {
		old := w.addWeb(1, "name=web-{n}.corp.test")[0]
		w.addHook(awssim.Launching)
		first := w.start()
		w.pass(2 * time.Second)
		first.stop()
		w.sim.Terminate(old.ID)
		w.pass(20 * time.Second)
		w.sim.Launch("web", awssim.LaunchOptions{})
		w.start()
	}},
	{"a launch is held for its number although the name is taken", awssim.Config{}, func(w *world) {
		w.addWeb(0, "name=web-{n}.corp.test")
		w.addHook(awssim.Launching)
		w.putForeign(privateZone, awssim.RecordSet{Name: "web-0.corp.test", Type: "A", TTL: 300, Values: []string{strangersAddress}})
		w.start()
		w.pass(20 * time.Second)
		w.afflict(nil, writeAction, 4*time.Second, broken)
		w.sim.Launch("web", awssim.LaunchOptions{})
		w.pass(10 * time.Second)
	}},
	{"a drain remembers a longer TTL when its name is deleted", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name=web.corp.test", "ttl=100")[0]
		w.addHook(awssim.Terminating)
		first := w.start()
		w.pass(2 * time.Second)
		w.sim.SetTag("web", "dnsd:ttl", "5")
		w.pass(noticeTime)
		first.stop()
		w.start()
		w.pass(5 * time.Second)
		w.sim.Terminate(member.ID)
	}},
	{"a wait in the warm pool outlasts the group's tags", awssim.Config{}, func(w *world) {
		member := w.addWeb(2, "name=web.corp.test")[0]
		w.addHook(awssim.Terminating)
		w.start()
		w.pass(2 * time.Second)
		w.sim.ReturnToWarmPool(member.ID)
		w.pass(5 * time.Second)
		w.sim.DeleteTag("web", "dnsd:name")
	}},
	{"a drain reads a name that was a conflict", awssim.Config{}, func(w *world) {
		member := w.addWeb(2, "name=web.corp.test")[0]
		w.addHook(awssim.Terminating)
		theirs := privateA("web.corp.test")
		w.putForeign(privateZone, awssim.RecordSet{Name: theirs.name, Type: theirs.kind, TTL: 300, Values: []string{strangersAddress}})
		w.start()
		w.pass(15 * time.Second)
		w.locked(func() { delete(w.foreign, theirs) })
		w.putByHand(theirs, 0)
		second := w.start()
		w.pass(2 * time.Second)
		second.stop()
		w.afflict(nil, "route53:", 3*time.Second, broken)
		w.sim.Terminate(member.ID)
		w.pass(5 * time.Second)
	}},
	{"a drain waits out the TTL of a record that was adopted", awssim.Config{}, func(w *world) {
		members := w.addWeb(2, "name=web.corp.test", "ttl=5")
		w.addHook(awssim.Terminating)
		w.putByHand(privateA("web.corp.test"), 60, members[0].PrivateIP, members[1].PrivateIP)
		w.start()
		w.pass(2 * time.Second)
		w.sim.Terminate(members[0].ID)
	}},
	{"a drain goes on when somebody takes the deleted name", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name=web.corp.test", "empty=delete")[0]
		w.addHook(awssim.Terminating)
		w.start()
		w.pass(2 * time.Second)
		w.sim.Terminate(member.ID)
		w.pass(2 * time.Second)
		w.putForeign(privateZone, awssim.RecordSet{Name: "web.corp.test", Type: "A", TTL: 300, Values: []string{strangersAddress}})
		w.sim.Launch("web", awssim.LaunchOptions{})
	}},
	{"a launch is held while EC2 has stopped showing the member", awssim.Config{}, func(w *world) {
		w.addWeb(0, "name={id}.corp.test", "address=public")
		member := w.sim.Launch("web", awssim.LaunchOptions{Warm: true, WarmRunning: true})
		w.addHook(awssim.Launching)
		w.start()
		w.pass(5 * time.Second)
		w.hide(member)
		w.sim.AttachElasticIP(member.ID)
		w.pass(time.Second)
		w.sim.LeaveWarmPool(member.ID)
		w.pass(20 * time.Second)
	}},
	{"a new replica holds a drain for SRV before it knows the numbers", awssim.Config{}, func(w *world) {
		member := w.addWeb(2, "name=web-{n}.corp.test", "srv=_peer._tcp.corp.test:2380")[0]
		w.addHook(awssim.Terminating)
		first := w.start()
		w.pass(2 * time.Second)
		w.sim.Terminate(member.ID)
		w.pass(2 * time.Second)
		first.stop()
		w.afflict(nil, listRecords, time.Second, awssim.Fault{DelayBefore: 2 * time.Second})
		w.start()
		w.pass(5 * time.Second)
	}},
	{"a hook that opens again is not completed on the state from before", awssim.Config{Propagation: 5 * time.Second}, func(w *world) {
		w.options.Queue = ""
		w.addWeb(0, "name={id}.corp.test")
		w.addHook(awssim.Launching)
		w.sim.AddHook("web", awssim.Hook{Name: "backup", Transition: awssim.Launching})
		member := w.sim.Launch("web", awssim.LaunchOptions{Warm: true, WarmRunning: true})
		w.start()
		// The replica tries the hook again 15 s after it has completed it.
		w.pass(14 * time.Second)
		w.afflict(nil, describeGroups, 4*time.Second, broken)
		w.sim.CompleteAction(member.ID, "backup", awssim.Continue)
		w.sim.LeaveWarmPool(member.ID)
		w.sim.CompleteAction(member.ID, "backup", awssim.Continue)
		w.pass(5 * time.Second)
	}},
	{"a launch is held while the slot's holder awaits its second look", awssim.Config{Propagation: 5 * time.Second}, func(w *world) {
		old := w.addWeb(1, "name=web-{n}.corp.test")[0]
		w.addHook(awssim.Launching)
		w.start()
		w.pass(20 * time.Second)
		w.sim.Detach(old.ID)
		w.sim.Launch("web", awssim.LaunchOptions{})
	}},
	{"a drain ends although a deleted name has somebody's TXT", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name=web.corp.test {id}.corp.test")[0]
		w.putForeign(privateZone, awssim.RecordSet{Name: "web.corp.test", Type: "TXT", TTL: 300, Values: []string{`"v=spf1 -all"`}})
		w.addHook(awssim.Terminating)
		w.start()
		w.pass(5 * time.Second)
		w.sim.SetTag("web", "dnsd:name", "{id}.corp.test")
		w.pass(15 * time.Second)
		w.sim.Terminate(member.ID)
	}},
}
