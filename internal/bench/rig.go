package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"dnsd/internal/awssim"
)

const (
	latency  = 30 * time.Millisecond
	patience = 5 * time.Minute
	// refill is how long Route 53's buckets take to fill.
	refill = 15 * time.Second
)

// rig is a simulator on loopback with a queue, zones and at most one daemon.
type rig struct {
	*awssim.Sim
	server *httptest.Server
	queue  string
	zones  []string
	daemon *exec.Cmd
	listen string

	mu sync.Mutex
	// When each address was last put into, and taken out of, an A record.
	added, removed map[string]time.Time
}

func domain(zone int) string { return fmt.Sprintf("z%d.example.com", zone) }

func newRig(cfg awssim.Config, zones int) *rig {
	cfg.Latency = latency
	r := &rig{Sim: awssim.New(cfg), added: map[string]time.Time{}, removed: map[string]time.Time{}}
	r.server, r.queue = httptest.NewServer(r.Sim), r.AddQueue("dnsd")
	for i := range zones {
		r.zones = append(r.zones, r.AddZone(domain(i), true))
	}
	r.OnWrite(r.observe)
	return r
}

func (r *rig) observe(write awssim.Write) {
	balance := map[string]int{}
	for _, c := range write.Changes {
		for _, value := range c.Set.Values {
			if balance[value]++; c.Action == "DELETE" {
				balance[value] -= 2
			}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for value, n := range balance {
		if n > 0 {
			r.added[value] = write.Time
		} else if n < 0 {
			r.removed[value] = write.Time
		}
	}
}

func (r *rig) close() {
	if r.daemon != nil {
		check(r.daemon.Process.Signal(syscall.SIGTERM))
		check(r.daemon.Wait())
	}
	r.Close()
	r.server.Close()
}

// group adds a group whose names are a template in one of the zones.
func (r *rig) group(name, template string, zone, members int) []awssim.Instance {
	r.AddGroup(name, map[string]string{"dnsd:name": template + "." + domain(zone)})
	return r.LaunchMany(name, members, awssim.LaunchOptions{})
}

func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = append(r.Env(r.server.URL), "DNSD_ZONE="+strings.Join(r.zones, ","), "DNSD_QUEUE="+r.queue, "NO_PROXY=*")
	return cmd
}

// spawn starts the daemon, and returns when it did.
func (r *rig) spawn() time.Time {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	r.listen = free.Addr().String()
	check(free.Close())
	r.DetachRule(r.queue)
	r.AttachRule(r.queue)
	r.daemon = r.command("run", "--listen", r.listen)
	began := time.Now()
	check(r.daemon.Start())
	return began
}

// start starts the daemon, and returns how long it took to be ready.
func (r *rig) start() time.Duration {
	began := r.spawn()
	until(func() bool { return r.get("/readyz") })
	return time.Since(began)
}

// settle starts the daemon and lets it come to rest.
func (r *rig) settle() {
	r.start()
	time.Sleep(2 * time.Second)
	r.ResetCounts()
}

func (r *rig) get(path string) bool {
	response, err := http.Get("http://" + r.listen + path)
	if err != nil {
		return false
	}
	must(io.Copy(io.Discard, response.Body))
	check(response.Body.Close())
	return response.StatusCode == http.StatusOK
}

// managed returns the daemon's count of its names.
func (r *rig) managed() int {
	response := must(http.Get("http://" + r.listen + "/metrics"))
	text := must(io.ReadAll(response.Body))
	check(response.Body.Close())
	return must(strconv.Atoi(string(regexp.MustCompile(`(?m)^dnsd_names (\d+)$`).FindSubmatch(text)[1])))
}

func until(holds func() bool) {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			panic("the work was not done in " + patience.String())
		}
	}
}

// last returns when the last of the members' addresses was written, and how many were not.
func (r *rig) last(written map[string]time.Time, members []awssim.Instance) (last time.Time, missing int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, in := range members {
		if at, ok := written[in.PrivateIP]; !ok {
			missing++
		} else if at.After(last) {
			last = at
		}
	}
	return last, missing
}

// await returns how long after began all of the members' addresses were written.
func (r *rig) await(written map[string]time.Time, members []awssim.Instance, began time.Time) time.Duration {
	var last time.Time
	until(func() bool {
		var missing int
		last, missing = r.last(written, members)
		return missing == 0
	})
	return rounded(last.Sub(began))
}

func (r *rig) launch(group string, n int) ([]awssim.Instance, time.Duration) {
	began := time.Now()
	members := r.LaunchMany(group, n, awssim.LaunchOptions{})
	return members, r.await(r.added, members, began)
}

func (r *rig) terminate(members []awssim.Instance) time.Duration {
	began := time.Now()
	r.Terminate(ids(members)...)
	return r.await(r.removed, members, began)
}

// singles launches members one at a time, at pauses that fall in step with no timer.
func (r *rig) singles(group string, n int) string {
	var times []time.Duration
	for range n {
		_, took := r.launch(group, 1)
		times = append(times, took)
		time.Sleep(1130 * time.Millisecond)
	}
	return spread(times)
}

func spread(times []time.Duration) string {
	slices.Sort(times)
	return fmt.Sprintf("median %s, worst %s of %d", times[len(times)/2], times[len(times)-1], len(times))
}

// requests waits until the queue is empty, so that it counts all that the events caused.
func (r *rig) requests() string {
	until(func() bool { return r.QueueDepth(r.queue) == 0 })
	defer r.ResetCounts()
	return fmt.Sprintf("%d requests, %d throttled", r.Calls("route53"), r.Throttles("route53"))
}

// peakMemory returns a process's largest resident set so far, as Linux counts
// it, and how much of the present one is the binary's own mapped pages.
func peakMemory(process *exec.Cmd) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid))
	field := func(name string) string {
		match := regexp.MustCompile(name + `:\s*(\d+) kB`).FindSubmatch(status)
		if match == nil {
			return "unknown"
		}
		return megabytes(1024 * must(strconv.ParseInt(string(match[1]), 10, 64)))
	}
	return field("VmHWM") + " (" + field("RssFile") + " mapped from the binary)"
}

func ids(members []awssim.Instance) []string {
	list := make([]string, len(members))
	for i, in := range members {
		list[i] = in.ID
	}
	return list
}

func rounded(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(10 * time.Millisecond)
}
