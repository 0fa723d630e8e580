package main

import (
	"fmt"
	"time"

	"dnsd/internal/awssim"
)

func oneLaunch() {
	r := newRig(awssim.Config{}, 1)
	defer r.close()
	r.group("web", "{id}", 0, 0)
	r.settle()
	report("one launch", "%s", r.singles("web", 10))
	report("peak memory, 10 names", "%s", peakMemory(r.daemon))
}

func burst(n int) { burstOn(newRig(awssim.Config{}, 1), "", n) }

func burstOn(r *rig, condition string, n int) {
	defer r.close()
	r.group("web", "{id}", 0, 0)
	r.settle()
	members, took := r.launch("web", n)
	report(fmt.Sprint(n, " launches", condition), "%s, %s", took, r.requests())
	time.Sleep(refill)
	r.ResetCounts()
	took = r.terminate(members)
	report(fmt.Sprint(n, " terminations", condition), "%s, %s", took, r.requests())
}

func emptyZone() {
	r := newRig(awssim.Config{}, 1)
	defer r.close()
	members := r.group("web", "{id}", 0, 4000)
	began := time.Now()
	r.start()
	report("4000 names into an empty zone", "%s, %s", r.await(r.added, members, began), r.requests())
	// Whole audit intervals, after the audit that the writes held up.
	time.Sleep(time.Until(began.Add(119 * time.Second)))
	r.ResetCounts()
	time.Sleep(time.Minute)
	report("an idle minute, 4000 names", "%s", r.requests())
	report("peak memory, 4000 names", "%s", peakMemory(r.daemon))
}
