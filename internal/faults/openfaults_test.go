package faults

import (
	"testing"
	"time"

	"dnsd/internal/awssim"
)

// openFaults shows faults that dnsd still has. A case moves to the past faults once it passes.
var openFaults = []pastFault{
	{"a terminated instance is not put back before the plan has seen its description", awssim.Config{}, func(w *world) {
		member := w.addWeb(2, "name=web.corp.test")[0]
		pass(time.Hour)
		behind := w.startHintedByHand()
		pass(30 * time.Second)
		w.sim.Kill(member.ID)
		w.start()
		// The audit finds the other replica's write, and EC2 answers only during a later read of the group.
		w.afflict(behind, "ec2:", 32*time.Second, broken)
		pass(31 * time.Second)
		w.afflict(behind, describeGroups, time.Second, awssim.Fault{DelayAfter: 8 * time.Second})
		w.hintAtWeb()
		pass(10 * time.Second)
	}},
	{"a leaving member's old address is not put back while EC2 hides it", awssim.Config{TerminatingTime: 20 * time.Second}, func(w *world) {
		member := w.addWeb(1, "name={id}.corp.test", "address=public")[0]
		w.startHintedByHand()
		pass(11 * time.Second)
		w.sim.Stop(member.ID)
		w.start()
		pass(3 * time.Second)
		w.hide(member)
		w.sim.Terminate(member.ID)
		pass(15 * time.Second)
	}},
	{"a last resort is not put back on an old description of another member", awssim.Config{}, func(w *world) {
		members := w.addWeb(2, "name=web.corp.test", "address=public")
		w.sim.Stop(members[0].ID)
		w.sim.SetHealthy(members[1].ID, false)
		w.startHintedByHand()
		pass(31 * time.Second)
		w.sim.Start(members[0].ID)
		w.start()
		pass(3 * time.Second)
		w.hintAtWeb()
		pass(5 * time.Second)
	}},
	{"a name is not parked because its zone was denied and another name is refused", awssim.Config{}, func(w *world) {
		members := w.addWeb(6, "name=web.corp.test {id}.corp.test")
		w.start()
		pass(5 * time.Second)
		w.refuseName(privateRecord("web.corp.test", "A"), w.sim.Protect, true)
		w.afflict(nil, writeAction, 10*time.Second, denied)
		w.sim.Terminate(members[0].ID, members[1].ID, members[2].ID)
		pass(time.Minute)
	}},
	{"a marker drops a group that has gone although its name was once undeletable", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name=web.corp.test", "empty=delete")[0]
		w.start()
		pass(5 * time.Second)
		w.refuseName(privateRecord("web.corp.test", "A"), w.sim.Guard, false)
		w.sim.Terminate(member.ID)
		pass(20 * time.Second)
		w.sim.AddGroup("green", map[string]string{"dnsd:name": "web.corp.test"})
		w.sim.Launch("green", awssim.LaunchOptions{})
		w.sim.ForceDeleteGroup("web")
		// The next try at the deletion falls into the silence.
		pass(undeletableRetry - time.Minute)
	}},
	{"a launch is not released on a description from before its wait", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name={id}.corp.test", "address=public")[0]
		w.addHook(awssim.Launching)
		w.start()
		pass(5 * time.Second)
		w.afflict(nil, "ec2:", 90*time.Second, broken)
		w.afflict(nil, "autoscaling:", 10*time.Second, broken)
		w.sim.ReturnToWarmPool(member.ID)
		pass(time.Second)
		w.sim.LeaveWarmPool(member.ID)
		pass(90 * time.Second)
	}},
}

// startHintedByHand starts the one replica that reads the queue, and has all events lost.
func (w *world) startHintedByHand() *replica {
	w.sim.SetEventPolicy(func(awssim.Event) []time.Duration { return nil })
	r := w.start()
	pass(0)
	w.options.Queue = ""
	return r
}

func (w *world) hintAtWeb() { w.sim.Send(w.queue, `{"AutoScalingGroupName":"web"}`) }

// refuseName has Route 53 refuse all writes to a set, or only its deletion.
func (w *world) refuseName(r record, refuse func(zoneID, name, kind string), allWrites bool) {
	refuse(w.zones[r.zone], r.name, r.kind)
	w.locked(func() { w.noteRefusal(r.dnsName, allWrites) })
}

func TestOpenFaults(t *testing.T) { replay(t, openFaults) }
