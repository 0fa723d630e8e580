// Command bench measures the real binary, as a separate process with default
// flags, against the simulator on loopback: 30 ms a call, and Route 53's
// published limits. Times run until Route 53 accepts the write.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
)

type benchmark struct {
	name string
	run  func()
}

// binary is the dnsd under test, and scratch a folder for its input.
var binary, scratch string

func main() {
	log.SetFlags(0)
	only := flag.String("run", "", "run only the benchmarks whose names match this regular expression")
	flag.StringVar(&binary, "binary", "", "the dnsd to measure; by default it is built as for a release")
	flag.Parse()
	selected, err := regexp.Compile(*only)
	if err != nil {
		log.Fatalf("-run: %v", err)
	}
	scratch = must(os.MkdirTemp("", "dnsd-bench"))
	defer func() { check(os.RemoveAll(scratch)) }()
	if binary == "" {
		binary = filepath.Join(scratch, "dnsd")
		build := exec.Command("go", "build", "-trimpath", "-tags", "lambda.norpc", "-ldflags", "-s -w", "-o", binary, "./cmd/dnsd")
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		check(build.Run())
	}
	fmt.Printf("%s %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	report("binary", "%s", megabytes(must(os.Stat(binary)).Size()))
	for _, b := range []benchmark{
		{"one", oneLaunch}, {"200", func() { burst(200) }}, {"1000", func() { burst(1000) }}, {"4000", emptyZone},
		{"baseline", baseline},
		{"audit", duringAudit}, {"backlog", behindBacklog}, {"large-group", intoLargeGroup},
		{"groups", manyGroups}, {"zones", manyZones}, {"pool", largePool}, {"slots", slots}, {"routed", routed}, {"steady", steadyEvents}, {"hooks", manyHooks},
		{"old-limit", oldLimit}, {"neighbour", neighbour}, {"commands", commands}, {"lint", lints}, {"start", atTheStart}, {"scale", scale},
		{"function", function}, {"fleet-function", functionFleet},
	} {
		if selected.MatchString(b.name) {
			b.run()
		}
	}
}

func report(work, format string, args ...any) {
	fmt.Printf("%-58s %s\n", work, fmt.Sprintf(format, args...))
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }

// check panics rather than exits, so that the daemons are stopped on the way out.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
