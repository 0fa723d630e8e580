package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dnsd/internal/awssim"
)

// published returns a rig with so many names in DNS, 80 to a group and 4,000 to a zone.
func published(names int) *rig {
	const perGroup, perZone = 80, 4000
	r := newRig(awssim.Config{}, (names+perZone-1)/perZone)
	for i := 0; i*perGroup < names; i++ {
		r.group(fmt.Sprint("g", i), "{id}", i%len(r.zones), min(perGroup, names))
	}
	r.publish()
	return r
}

func commands() {
	for _, names := range []int{10, 4000} {
		r := published(names)
		timed := func(args ...string) {
			time.Sleep(3 * time.Second)
			began := time.Now()
			check(r.command(args...).Run())
			report(fmt.Sprintf("%.20s, %d names", strings.Join(args, " "), names), "%s", rounded(time.Since(began)))
		}
		timed("plan")
		timed("status")
		timed("status", r.Groups()[0].Instances[0].ID+"."+domain(0))
		timed("sync")
		timed("whoami", "--instance", r.Groups()[0].Instances[0].ID)
		r.settle()
		began := time.Now()
		until(func() bool { return r.get("/") })
		report(fmt.Sprintf("status page, %d names", names), "%s", rounded(time.Since(began)))
		r.close()
		r = published(names)
		timed("purge", "--yes")
		r.close()
	}
}

func lints() {
	for _, groups := range []int{1, 2500} {
		lint(groups)
	}
	lintFolder()
}

// lintFolder lints copies of the shipped templates among ten times as many other files, as in cdk.out.
func lintFolder() {
	const copies, othersEach = 200, 50
	folder, size := filepath.Join(scratch, "templates"), 0
	templates := must(filepath.Glob("deploy/cloudformation/*.yaml"))
	other := []byte(`{"name": "asset", "files": [` + strings.Repeat(`"index.js", `, 1000) + `""]}`)
	for i := range copies {
		sub := filepath.Join(folder, fmt.Sprint(i))
		check(os.MkdirAll(sub, 0o700))
		for _, path := range templates {
			text := must(os.ReadFile(path))
			size += len(text)
			check(os.WriteFile(filepath.Join(sub, filepath.Base(path)), text, 0o600))
		}
		for j := range othersEach {
			check(os.WriteFile(filepath.Join(sub, fmt.Sprint(j, ".json")), other, 0o600))
		}
	}
	r := newRig(awssim.Config{}, 0)
	defer r.close()
	began := time.Now()
	check(r.command("lint", folder).Run())
	report(fmt.Sprintf("lint, %d templates of %d MB among %d files", copies*len(templates), size/1e6, copies*othersEach), "%s", rounded(time.Since(began)))
}

func lint(groups int) {
	var template strings.Builder
	template.WriteString("Resources:\n")
	for i := range groups {
		fmt.Fprintf(&template, `  Group%d:
    Type: AWS::AutoScaling::AutoScalingGroup
    UpdatePolicy: {AutoScalingRollingUpdate: {MinInstancesInService: 1}}
    Properties: {MaxSize: "2", Tags: [{Key: "dnsd:name", Value: "{id}.g%[1]d.example.com", PropagateAtLaunch: false}]}
`, i)
	}
	r := newRig(awssim.Config{}, 0)
	defer r.close()
	path := filepath.Join(scratch, "template.yaml")
	check(os.WriteFile(path, []byte(template.String()), 0o600))
	began := time.Now()
	check(r.command("lint", path).Run())
	report(fmt.Sprintf("lint, %d groups in %d kB", groups, template.Len()/1000), "%s", rounded(time.Since(began)))
}

func scale() {
	for _, names := range []int{4000, 40000} {
		r := published(names)
		started := time.Now()
		check(r.command("status", r.Groups()[0].Instances[0].ID+"."+domain(0)).Run())
		report(fmt.Sprint(names, " instances: status of one name"), "%s", rounded(time.Since(started)))
		time.Sleep(refill / 3)
		started = time.Now()
		ready := r.start()
		until(func() bool { return r.managed() == names })
		whole := time.Since(started)
		time.Sleep(refill / 3)
		r.ResetCounts()
		began := time.Now()
		singles := r.singles("g0", 9)
		time.Sleep(time.Until(began.Add(time.Minute)))
		calls, memory := fmt.Sprintf("%d Auto Scaling, %d EC2, %d Route 53", r.Calls("autoscaling"), r.Calls("ec2"), r.Calls("route53")), peakMemory(r.daemon)
		r.close()
		cpu := r.daemon.ProcessState.UserTime() + r.daemon.ProcessState.SystemTime()
		work := fmt.Sprint(names, " instances")
		report(work+": start until ready", "%s, and %s until all is read", rounded(ready), rounded(whole))
		report(work+": one launch", "%s", singles)
		report(work+": calls in a minute", "%s", calls)
		report(work+": peak memory, and CPU in all", "%s, %s", memory, rounded(cpu))
	}
}
