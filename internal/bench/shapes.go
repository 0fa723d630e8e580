package main

import (
	"fmt"
	"slices"
	"time"

	"dnsd/internal/awssim"
)

// crowded returns a rig with an empty group, in a zone that others have nearly filled.
func crowded() *rig {
	r := newRig(awssim.Config{}, 1)
	for i := range 9900 {
		r.Put(r.zones[0], awssim.RecordSet{Name: fmt.Sprintf("other%d.%s", i, domain(0)), Type: "A", TTL: 60, Values: []string{"10.255.0.1"}})
	}
	r.group("web", "{id}", 0, 0)
	return r
}

func atTheStart() {
	timed := func(work string, r *rig, group string) {
		defer r.close()
		r.AttachRule(r.queue)
		members := r.LaunchMany(group, 1, awssim.LaunchOptions{})
		report("from the start to a launch's write, "+work, "%s", r.await(r.added, members, r.spawn()))
	}
	timed("10000 records", crowded(), "web")
	timed("40000 instances", published(40000), "g377")
}

func duringAudit() {
	r := crowded()
	defer r.close()
	r.settle()
	time.Sleep(refill)
	r.ResetCounts()
	until(func() bool { return r.Calls("route53:ListResourceRecordSets") > 0 })
	report("one launch during the audit of 10000 records", "%s", r.singles("web", 15))
}

func behindBacklog() {
	r := newRig(awssim.Config{}, 1)
	defer r.close()
	r.group("big", "{id}", 0, 0)
	r.group("web", "{id}", 0, 0)
	r.settle()
	r.LaunchMany("big", 1000, awssim.LaunchOptions{})
	time.Sleep(200 * time.Millisecond)
	report("one launch behind another group's 1000", "%s", r.singles("web", 4))
}

func intoLargeGroup() {
	r := newRig(awssim.Config{}, 1)
	defer r.close()
	r.group("web", "{id}", 0, 2000)
	r.publish()
	r.settle()
	r.launch("web", 1)
	calls := r.Calls("ec2")
	time.Sleep(time.Second)
	report("one launch into 2000 members", "%s, %d EC2 calls", r.singles("web", 9), calls)
}

// oneEach launches one member in each of many groups at once.
func oneEach(work string, groups, zones int) {
	r := newRig(awssim.Config{}, zones)
	defer r.close()
	for i := range groups {
		r.group(fmt.Sprint("g", i), "{id}", i%zones, 0)
	}
	ready := r.start()
	time.Sleep(6 * time.Second)
	r.ResetCounts()
	began := time.Now()
	var members []awssim.Instance
	for i := range groups {
		members = append(members, r.Launch(fmt.Sprint("g", i), awssim.LaunchOptions{}))
	}
	report(work, "%s, %s; ready after %s", r.await(r.added, members, began), r.requests(), rounded(ready))
}

func manyGroups() { oneEach("one launch in each of 500 groups", 500, 1) }

func manyZones() { oneEach("one launch in each of 50 zones", 50, 50) }

func largePool() {
	r := newRig(awssim.Config{}, 1)
	defer r.close()
	r.group("web", "web", 0, 0)
	r.settle()
	_, took := r.launch("web", 390)
	report("390 launches into one shared name", "%s, %s", took, r.requests())
	report("one more, up to 400", "%s", r.singles("web", 10))
}

func routed() {
	for _, policy := range []string{"weighted", "latency", "az", "multivalue"} {
		r := newRig(awssim.Config{}, 1)
		r.group("web", "web", 0, 3)
		r.SetTag("web", "dnsd:routing", policy)
		r.settle()
		report("one launch into a routed name, "+policy, "%s", r.singles("web", 10))
		_, took := r.launch("web", 80)
		report("80 more at once", "%s", took)
		r.close()
	}
}

func slots() {
	r := newRig(awssim.Config{}, 1)
	defer r.close()
	r.group("kafka", "kafka-{n}", 0, 0)
	r.settle()
	_, took := r.launch("kafka", 200)
	report("200 launches into slots", "%s, %s", took, r.requests())
	report("one more", "%s", r.singles("kafka", 5))
}

func steadyEvents() {
	const perSecond, seconds, groups = 20, 30, 10
	r := newRig(awssim.Config{}, 1)
	defer r.close()
	for i := range groups {
		r.group(fmt.Sprint("g", i), "{id}", 0, 0)
	}
	r.settle()
	var members []awssim.Instance
	for ticks := time.Tick(time.Second / perSecond); len(members) < perSecond*seconds; <-ticks {
		members = append(members, r.Launch(fmt.Sprint("g", len(members)%groups), awssim.LaunchOptions{}))
	}
	var times []time.Duration
	for i, in := range members {
		times = append(times, r.await(r.added, members[i:i+1], in.LaunchTime))
	}
	report("20 launches a second for 30 s", "%s, %s", spread(times), r.requests())
}

func manyHooks() {
	const propagation = 10 * time.Second
	r := newRig(awssim.Config{Propagation: propagation}, 1)
	defer r.close()
	r.group("web", "{id}", 0, 0)
	r.AddHook("web", awssim.Hook{Name: "dnsd-launch", Transition: awssim.Launching})
	r.settle()
	began := time.Now()
	members, _ := r.launch("web", 200)
	until(func() bool {
		return !slices.ContainsFunc(members, func(in awssim.Instance) bool { return r.Actions(in.ID)[0].Ended.IsZero() })
	})
	report("200 launch hooks, in sync after 10 s", "%s, %d GetChange of %s", rounded(time.Since(began)), r.Calls("route53:GetChange"), r.requests())
}

func oldLimit() {
	burstOn(newRig(awssim.Config{Requests: awssim.Bucket{Burst: 5, PerSecond: 5}}, 1), ", 5 requests a second", 1000)
}

func neighbour() {
	r := newRig(awssim.Config{}, 1)
	r.SetNeighbour(5, 50)
	burstOn(r, ", a neighbour takes half", 1000)
}
