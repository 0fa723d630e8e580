package faults

import (
	"testing"
	"time"

	"dnsd/internal/awssim"
)

// openFaults shows faults that dnsd still has. A case moves to the past faults once it passes.
var openFaults = []pastFault{
	{"a terminated instance is not put back before the plan has seen its description", awssim.Config{}, func(w *world) {
		w.options.Queue = ""
		member := w.addWeb(2, "name=web.corp.test")[0]
		pass(time.Hour)
		behind := w.start()
		pass(30 * time.Second)
		w.sim.Kill(member.ID)
		w.start()
		// The audit's description arrives after its page has shown the other replica's write.
		w.afflict(behind, "ec2:", time.Minute, awssim.Fault{DelayAfter: 2 * time.Second})
		pass(40 * time.Second)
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

func TestOpenFaults(t *testing.T) { replay(t, openFaults) }
