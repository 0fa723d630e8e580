package faults

import (
	"strings"
	"time"

	"dnsd/internal/awssim"
)

var pastRecordFaults = []pastFault{
	{"a member from the warm pool is not gone on reads that are less than a second apart", awssim.Config{}, func(w *world) {
		w.addWeb(0, "name={id}.corp.test")
		member := w.sim.Launch("web", awssim.LaunchOptions{Warm: true, WarmRunning: true})
		w.options.Queue = ""
		first := w.start()
		w.pass(55 * time.Second)
		w.sim.LeaveWarmPool(member.ID)
		w.start()
		// The first replica's audit finds the record while its poll misses the member.
		w.pass(4900 * time.Millisecond)
		w.afflict(first, "autoscaling:DescribeAutoScalingGroups", 900*time.Millisecond, awssim.Fault{Omit: member.ID})
		w.pass(5 * time.Second)
	}},
	{"a deletion repeats the values in the order listed", awssim.Config{Quirks: awssim.Quirks{ReordersValues: true, DeleteComparesValueOrder: true}}, func(w *world) {
		members := w.addWeb(6, "name=web.corp.test")
		w.start()
		w.pass(2 * time.Second)
		w.sim.Terminate(members[0].ID)
	}},
	{"an old slot record parks no member's name", awssim.Config{}, func(w *world) {
		w.addWeb(1, "name=web-{n}.corp.test")
		first := w.start()
		w.pass(2 * time.Second)
		first.stop()
		w.sim.ForceDeleteGroup("web")
		w.sim.AddGroup("green", map[string]string{"dnsd:name": "web-{n}.corp.test"})
		w.sim.Launch("green", awssim.LaunchOptions{})
		// The first hands the slot over while the second still doubts its old holder.
		w.start().set(trap{skip: 1, writes: true, pause: 300 * time.Millisecond})
		for began := time.Now(); !w.hasFired("pause") && time.Since(began) < time.Minute; {
			w.pass(10 * time.Millisecond)
		}
		w.start()
		// The first change has it read the slot record too early, and the second has it write.
		for _, tag := range [][2]string{{"team", "web"}, {"dnsd:ttl", "30"}} {
			w.pass(200 * time.Millisecond)
			w.sim.SetTag("green", tag[0], tag[1])
			// So many hints that each replica gets some.
			for range 100 {
				w.sim.Send(w.queue, `{"AutoScalingGroupName":"green"}`)
			}
		}
		w.pass(10 * time.Second)
	}},
	{"a read that omits a member does not renew its old state", awssim.Config{PendingTime: 5 * time.Second}, func(w *world) {
		member := w.addWeb(1, "name={az}.corp.test")[0]
		w.start()
		behind := w.start()
		w.pass(2 * time.Second)
		w.afflict(behind, describeGroups, time.Minute, broken)
		w.cast("omission", 2*time.Minute, omitOnce(member.ID))
		w.pass(80 * time.Second)
	}},
	{"a late write does not hit a name that was made again", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name={id}.corp.test")[0]
		w.options.Interval = time.Second
		w.start()
		w.pass(time.Second)
		late := w.start()
		w.pass(2 * time.Second)
		late.set(trap{writes: true, pause: 20 * time.Second})
		w.afflict(nil, writeAction, 10*time.Second, awssim.Fault{DelayBefore: 2 * time.Second})
		w.sim.Stop(member.ID)
		w.pass(10 * time.Second)
		w.sim.Start(member.ID)
	}},
	{"SRV keeps the members that EC2 has not described", awssim.Config{}, func(w *world) {
		w.addWeb(2, "name=web-{n}.corp.test", "srv=_peer._tcp.corp.test:2380")
		first := w.start()
		w.pass(2 * time.Second)
		first.stop()
		w.afflict(nil, "ec2:", time.Minute, broken)
		w.start()
		w.pass(30 * time.Second)
	}},
	{"an old description takes no address from an own name", awssim.Config{}, func(w *world) {
		w.addWeb(0, "name={id}.corp.test", "address=public ipv6")
		member := w.sim.Launch("web", awssim.LaunchOptions{NoPublicIP: true, IPv6: true})
		w.start()
		behind := w.start()
		w.pass(15 * time.Second)
		w.afflict(behind, "ec2:", time.Minute, broken)
		w.sim.AttachElasticIP(member.ID)
		w.pass(time.Minute)
	}},
	{"a marker is not put back on records that went between two pages", awssim.Config{Quirks: awssim.Quirks{ShortPages: true}}, func(w *world) {
		var names []string
		for letter := 'a'; letter <= 't'; letter++ {
			names = append(names, string(letter)+".corp.test")
		}
		w.addWeb(1, "name="+strings.Join(names, " "))
		w.start()
		w.pass(5 * time.Second)
		// A second group changes only the markers. That write fails, and the names are read again.
		w.sim.AddGroup("green", map[string]string{"dnsd:name": strings.Join(names, " ")})
		w.sim.ResetCounts()
		w.sim.Intercept(func(call awssim.Call) awssim.Fault {
			if call.Action == listRecords && w.sim.Calls(listRecords) == 2 {
				for _, name := range names {
					w.putByHand(privateA(name), 0)
					w.putByHand(markerOf(dnsName{privateZone, name}), 0)
				}
			}
			return awssim.Fault{Disconnect: call.Action == writeAction && w.sim.Calls(writeAction) == 1}
		})
		w.pass(40 * time.Second)
		w.sim.Intercept(w.intercept)
	}},
	{"a held SRV keeps the targets that another replica published", awssim.Config{}, func(w *world) {
		first := w.addWeb(1, "name={id}.corp.test", "srv=_peer._tcp.corp.test:2380")[0]
		w.start()
		w.pass(time.Second)
		behind := w.start()
		w.pass(time.Second)
		w.afflict(behind, describeGroups, 15*time.Second, broken)
		w.sim.LaunchMany("web", 2, awssim.LaunchOptions{})
		w.pass(12 * time.Second)
		w.sim.SetTag("web", "dnsd:address", "pubic")
		w.sim.Terminate(first.ID)
		w.pass(time.Minute)
	}},
	{"a member that EC2 has stopped showing is asked after", awssim.Config{}, func(w *world) {
		member := w.addWeb(1, "name={id}.corp.test", "address=public")[0]
		w.pass(time.Hour)
		w.start()
		w.pass(time.Second)
		w.hide(member)
		w.sim.ReturnToWarmPool(member.ID)
		w.pass(time.Second)
		w.sim.LeaveWarmPool(member.ID)
		w.pass(20 * time.Second)
	}},
	{"a read of EC2 that omits a member does not renew its old description", awssim.Config{PendingTime: 5 * time.Second}, func(w *world) {
		member := w.addWeb(1, "name=web.corp.test")[0]
		w.start()
		behind := w.start()
		w.pass(2 * time.Second)
		w.afflict(behind, "ec2:", 20*time.Second, broken)
		w.pass(18 * time.Second)
		w.hide(member)
		w.pass(50 * time.Second)
	}},
	{"a held PTR goes although another member has its target", awssim.Config{}, func(w *world) {
		old := w.addWeb(1, "name=web-{n}.corp.test", "ptr=true")[0]
		first := w.start()
		w.pass(2 * time.Second)
		w.cast("scripted fault", 10*time.Second, func(call awssim.Call) awssim.Fault {
			return awssim.Fault{Disconnect: call.ZoneID == w.zones[reverseZone]}
		})
		w.sim.TerminateForReplacement(old.ID)
		w.sim.Launch("web", awssim.LaunchOptions{Replacement: true})
		w.pass(5 * time.Second)
		first.stop()
		w.sim.SetTag("web", "dnsd:address", "pubic")
		w.pass(5 * time.Second)
		w.start()
	}},
	{"numbers move from the old slot record as it is now", awssim.Config{}, func(w *world) {
		w.options.Queue = ""
		w.addWeb(1, "name=web-{n}.corp.test")
		writer := w.start()
		w.pass(5 * time.Second)
		w.start()
		w.pass(time.Second)
		added := w.sim.LaunchMany("web", 4, awssim.LaunchOptions{})
		w.pass(5 * time.Second)
		writer.stop()
		w.sim.Terminate(added[0].ID, added[1].ID)
		w.sim.SetTag("web", "dnsd:name", "web-{n}.corp.test a{n}.corp.test b{n}.corp.test c{n}.corp.test d{n}.corp.test e{n}.corp.test")
	}},
}
