package faults

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dnsd/internal/awssim"
)

const kib, mib = 1 << 10, 1 << 20

func liveHeap() int {
	// What other goroutines allocate during a collection would count as live.
	synctest.Wait()
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// weigh stops a replica and returns the memory that this frees, which leaves
// out the simulator's and the oracle's.
func (w *world) weigh(r *replica) int {
	before := liveHeap()
	r.stop()
	w.engines.Wait()
	return before - liveHeap()
}

func TestDayOfChurnLeaksNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("a day is 50,000 calls")
	}
	cfg := awssim.Config{Latency: 20 * time.Millisecond, Propagation: 5 * time.Second, PendingTime: time.Second, Order: 1}
	inBubble(t, cfg, []string{privateZone}, func(w *world) {
		members := w.addWeb(5, "name=web.corp.test web-{n}.corp.test {id}.corp.test", "ttl=5", "drain=true")
		w.addHook(awssim.Launching)
		jobs := 0
		// Every five minutes a member is replaced, and a group with a name of its own comes and goes.
		churn := func(d time.Duration) (bytes, goroutines int) {
			r := w.startEngine()
			for end := time.Now().Add(d); time.Now().Before(end) && !w.failed(); jobs++ {
				job := fmt.Sprint("job", jobs)
				w.sim.AddGroup(job, map[string]string{"dnsd:name": "{group}.corp.test {group}-{n}.corp.test"})
				w.sim.Launch(job, awssim.LaunchOptions{})
				w.sim.TerminateForReplacement(members[0].ID)
				w.pass(30 * time.Second)
				w.sim.DeleteGroup(job)
				members = append(members[1:], w.sim.Launch("web", awssim.LaunchOptions{Replacement: true}))
				w.pass(270 * time.Second)
			}
			w.settle()
			w.pass(15*time.Minute + 5*time.Second)
			goroutines = runtime.NumGoroutine()
			return w.weigh(r), goroutines
		}
		hourBytes, hourGoroutines := churn(time.Hour)
		dayBytes, dayGoroutines := churn(24 * time.Hour)
		w.t.Logf("after an hour %d KiB and %d goroutines; after a day %d KiB and %d", hourBytes/kib, hourGoroutines, dayBytes/kib, dayGoroutines)
		// A day has 576 members and 288 groups, so a few dozen bytes left of each would show.
		// Maps reach their full size after the first hour, and a call under way takes a goroutine or two.
		if dayBytes > hourBytes+40*kib || dayGoroutines > hourGoroutines+4 {
			w.t.Error("the replica grew")
		}
	})
}

func TestFlood(t *testing.T) {
	event := func(source, kind, detail string) string {
		return fmt.Sprintf(`{"source":%q,"detail-type":%q,"detail":%s}`, source, kind, detail)
	}
	padding := strings.Repeat("x", mib-200)
	large := []string{padding, event("aws.autoscaling", "EC2 Instance Launch Successful", `{"AutoScalingGroupName":"web","Cause":"`+padding+`"}`)}
	for _, flood := range []struct {
		name     string
		messages int
		body     func(n int) string
	}{
		{"junk", 100_000, func(n int) string {
			return []string{
				fmt.Sprint("not JSON ", n),
				event("aws.s3", "Object Created", "{}"),
				event("aws.ec2", "EC2 Instance State-change Notification", fmt.Sprintf(`{"instance-id":"i-%017x"}`, n)),
				event("aws.autoscaling", "EC2 Instance Launch Successful", fmt.Sprintf(`{"AutoScalingGroupName":"g%d","EC2InstanceId":"i-%017x"}`, n, n)),
			}[n%4]
		}},
		{"1 MiB", 100, func(n int) string { return large[n%2] }},
	} {
		t.Run(flood.name, func(t *testing.T) {
			if testing.Short() {
				flood.messages /= 20
			}
			script(t, awssim.Config{Order: 1}, func(w *world) { w.flood(flood.messages, flood.body) })
		})
	}
}

// flood fills the queue, and requires that a launch and a termination whose events
// stand behind all of that are in DNS on time.
func (w *world) flood(messages int, body func(n int) string) {
	// Replies on their way count towards the peak: two receivers, with up to 10 MiB each.
	const mostAtPeak, mostKept = 32 * mib, 4 * mib
	member := w.addWeb(3, "name=web.corp.test {id}.corp.test")[0]
	w.sim.SetRedrive(w.queue, w.sim.AddQueue("dead"), 1)
	r := w.startEngine()
	w.pass(time.Second)
	// With replies this slow, the flood outlasts the promised time.
	w.afflict(nil, "sqs:Receive", noticeTime, awssim.Fault{DelayAfter: 4 * noticeTime / time.Duration(min(messages, 1000))})
	for n := range messages {
		w.sim.Send(w.queue, body(n))
	}
	base, peak := liveHeap(), 0
	w.sim.Terminate(member.ID)
	w.sim.Launch("web", awssim.LaunchOptions{})
	for began := time.Now(); w.sim.QueueDepth(w.queue) > 0 && time.Since(began) < 5*time.Minute; w.pass(time.Second) {
		if time.Since(began) <= noticeTime {
			peak = max(peak, liveHeap()-base)
		}
		if wrongs := w.wrongNow(); time.Since(began) >= noticeTime && len(wrongs) > 0 {
			w.t.Fatalf("the flood delayed real work: %q", wrongs)
		}
	}
	kept := w.weigh(r)
	w.t.Logf("%d messages: the heap grew by %d KiB at most, and the replica kept %d KiB; %d calls to Auto Scaling and %d to EC2",
		messages, peak/kib, kept/kib, w.sim.Calls("autoscaling"), w.sim.Calls("ec2"))
	if left := w.sim.QueueDepth(w.queue); peak > mostAtPeak || kept > mostKept || left > 0 {
		w.t.Errorf("want at most %d and %d MiB, and an empty queue, which has %d messages", mostAtPeak/mib, mostKept/mib, left)
	}
	w.startEngine()
}
