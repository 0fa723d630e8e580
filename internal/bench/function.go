package main

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/lambdasim"
)

// These are function.yaml's.
const (
	functionTimeout        = 3 * time.Minute
	batchSize, concurrency = 10, 2
)

// functionRig is a rig whose dnsd is a function, in a zone with somebody else's records.
type functionRig struct {
	*rig
	lambda  lambdasim.Function
	ctx     context.Context
	cancel  context.CancelFunc
	process *exec.Cmd // the last to start
}

func newFunctionRig(records int) *functionRig {
	r := &functionRig{rig: newRig(awssim.Config{}, 1)}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	for i := range records {
		r.Put(r.zones[0], awssim.RecordSet{Name: fmt.Sprintf("%x-host.%s", i, domain(0)), Type: "A", TTL: 300, Values: []string{"203.0.113.1"}})
	}
	r.lambda.Deploy(functionTimeout, func() lambdasim.Sandbox {
		cmd := r.command()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.process = cmd
		return lambdasim.Start(cmd)
	})
	return r
}

func (r *functionRig) close() {
	r.cancel()
	r.lambda.Close()
	r.rig.close()
}

// events launches members one at a time, and invokes the function with each one's event.
func (r *functionRig) events(group string, cold bool) string {
	var times []time.Duration
	for range 10 {
		if cold {
			r.lambda.Recycle()
		}
		members := r.LaunchMany(group, 1, awssim.LaunchOptions{})
		began := time.Now()
		must(r.lambda.Invoke(r.ctx, fmt.Sprintf(
			`{"source":"aws.autoscaling","detail-type":"EC2 Instance Launch Successful","detail":{"AutoScalingGroupName":%q,"EC2InstanceId":%q}}`, group, members[0].ID)))
		times = append(times, r.await(r.added, members, began))
		time.Sleep(1130 * time.Millisecond)
	}
	return spread(times)
}

func function() {
	for _, c := range []struct{ template, routing string }{{"{id}", ""}, {"web", ""}, {"web", "az"}} {
		r := newFunctionRig(9000)
		r.group("web", c.template, 0, 0)
		r.SetTag("web", "dnsd:routing", c.routing)
		report("function, cold start to the write, "+c.template+" "+c.routing, "%s", r.events("web", true))
		report("function, warm event to the write, "+c.template+" "+c.routing, "%s", r.events("web", false))
		r.close()
	}
	functionBurst()
	for _, records := range []int{10, 9000} {
		idlePasses(records)
	}
}

func functionFleet() {
	const groups, perGroup = 50, 80
	r := newFunctionRig(0)
	defer r.close()
	for i := range groups {
		r.group(fmt.Sprint("g", i), "{id}", 0, perGroup)
	}
	r.publish()
	report("function, 4000 instances: cold start to the write", "%s", r.events("g7", true))
	report("function, 4000 instances: warm event to the write", "%s", r.events("g7", false))
	r.lambda.Recycle()
	time.Sleep(refill)
	began := time.Now()
	must(r.lambda.Invoke(r.ctx, lambdasim.Scheduled))
	report("function, 4000 instances: an idle pass, cold", "%s, peak memory %s", rounded(time.Since(began)), peakMemory(r.process))
}

func functionBurst() {
	r := newFunctionRig(9000)
	defer r.close()
	r.group("web", "{id}", 0, 0)
	r.AttachRule(r.queue)
	r.lambda.Map(r.ctx, r.Sim, r.queue, batchSize, concurrency)
	members, took := r.launch("web", 200)
	report("function, 200 launches, cold", "%s, %s", took, r.requests())
	time.Sleep(refill)
	took = r.terminate(members)
	report("function, 200 terminations", "%s, %s", took, r.requests())
}

func idlePasses(records int) {
	r := newFunctionRig(records)
	defer r.close()
	r.group("web", "web", 0, 0)
	r.Launch("web", awssim.LaunchOptions{Spot: true})
	must(r.lambda.Invoke(r.ctx, lambdasim.Scheduled))
	r.lambda.Recycle()
	for _, state := range []string{"cold", "warm"} {
		time.Sleep(6 * time.Second)
		r.ResetCounts()
		began := time.Now()
		must(r.lambda.Invoke(r.ctx, lambdasim.Scheduled))
		report(fmt.Sprintf("function, an idle pass, %d records, %s", records, state), "%s, %d calls", rounded(time.Since(began)), r.Calls(""))
	}
	report(fmt.Sprintf("function, peak memory, %d records", records), "%s", peakMemory(r.process))
}
