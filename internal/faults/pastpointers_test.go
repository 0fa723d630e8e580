package faults

import (
	"time"

	"dnsd/internal/awssim"
)

var pastPointerFaults = []pastFault{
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
	{"an SRV value comes although its target's twin in another zone cannot be read", awssim.Config{}, func(w *world) {
		w.addZone(twinZone)
		w.addWeb(1, "name={id}.corp.test", "zone=private", "srv=_peer._tcp.corp.test:2380", "twin:name={id}.corp.test", "twin:zone=public")
		w.cast("zone outage", time.Minute, func(call awssim.Call) awssim.Fault {
			return awssim.Fault{Hang: call.Action == listRecords && call.ZoneID == w.zones[twinZone]}
		})
		w.start()
		w.watch(time.Minute)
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
}
