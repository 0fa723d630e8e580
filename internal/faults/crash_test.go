package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/awssim"
)

// trace runs one replica through a service's life, with some trouble, and returns
// the zones as each stage left them and the number of writes.
func trace(t *testing.T, trouble func(*world, *replica)) (stages [][]string, writes int) {
	cfg := awssim.Config{Latency: 20 * time.Millisecond, Propagation: 2 * time.Second, PendingTime: time.Second}
	inBubble(t, cfg, []string{privateZone, reverseZone}, func(w *world) {
		first := w.addWeb(1, "name=web.corp.test web-{n}.corp.test {ip}.corp.test", "srv=_peer._tcp.corp.test:2380", "ptr=true", "ttl=5")[0]
		w.addHook(awssim.Launching)
		w.addHook(awssim.Terminating)
		trouble(w, w.start())
		var second awssim.Instance
		for _, stage := range []func(){
			func() {},
			func() { second = w.sim.Launch("web", awssim.LaunchOptions{}) },
			func() { w.sim.TerminateForReplacement(first.ID) },
			func() { w.sim.Launch("web", awssim.LaunchOptions{Replacement: true}) },
			func() { w.sim.SetTag("web", "dnsd:name", "api.corp.test web-{n}.corp.test") },
			func() { w.sim.Detach(second.ID) },
			func() { w.sim.ForceDeleteGroup("web") },
		} {
			stage()
			w.settle()
			stages = append(stages, w.contents())
		}
		w.locked(func() { writes = w.writes })
	})
	return stages, writes
}

// contents lists the zones without what differs from run to run: serials and instance ids.
func (w *world) contents() (lines []string) {
	for _, set := range w.published() {
		if m := readMarker(set); set.Type == "TXT" {
			set.Values = []string{fmt.Sprint(m.kinds, m.groups, m.parked, len(m.slots))}
		}
		if set.Type != "SOA" && set.Type != "NS" {
			set.Values = slices.Sorted(slices.Values(set.Values))
			lines = append(lines, describeSet(set))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestCrashAtEveryWrite(t *testing.T) {
	clean, writes := trace(t, func(*world, *replica) {})
	if !strings.Contains(strings.Join(clean[3], "\n"), "web-0.corp.test A 5s 10.0.0.3") || len(clean[len(clean)-1]) > 0 {
		t.Fatalf("the clean run did not tell its story: %q", clean)
	}
	compare := func(t *testing.T, trouble func(*world, *replica)) {
		var w *world
		got, _ := trace(t, func(inside *world, r *replica) { w = inside; trouble(w, r) })
		if len(w.fired) == 0 {
			t.Error("no fault fired")
		}
		if diff := cmp.Diff(clean, got); diff != "" {
			t.Errorf("the zones differ from the clean run's:\n%s", diff)
		}
	}
	step := 1
	if testing.Short() {
		step = 7
	}
	for n := 0; n < writes; n += step {
		for when, after := range map[string]bool{"before": false, "after": true} {
			t.Run(fmt.Sprintf("%s write %d", when, n+1), func(t *testing.T) {
				compare(t, func(_ *world, r *replica) { r.set(trap{skip: n, writes: true, after: after, downtime: time.Second}) })
			})
		}
	}
	for _, lost := range []float64{0, 0.5, 1} {
		t.Run(fmt.Sprintf("events reordered and repeated, %v lost", lost), func(t *testing.T) {
			compare(t, func(w *world, _ *replica) { w.spoilEvents(dice{rand.New(rand.NewPCG(1, 0))}, lost) })
		})
	}
}

func TestRightWithin20sOfAnOutage(t *testing.T) {
	for name, fault := range map[string]awssim.Fault{"hang": {Hang: true}, "reset": broken, "503": {Code: "ServiceUnavailable", Status: 503}} {
		// The end of the outage falls at different points of the replicas' timeouts.
		for i := range 12 {
			if testing.Short() && i%11 != 0 {
				continue
			}
			outage, replicas := time.Minute+time.Duration(i)*time.Second, []int{1, 1, 3}[i%3]
			t.Run(fmt.Sprint(name, " for ", outage, " on ", replicas), func(t *testing.T) {
				script(t, awssim.Config{}, func(w *world) {
					members := w.addWeb(4, "name=web.corp.test web-{n}.corp.test {id}.corp.test")
					for range replicas {
						w.start()
						w.pass(time.Second)
					}
					w.afflict(nil, "", outage, fault)
					w.pass(10 * time.Second)
					w.sim.Terminate(members[0].ID, members[1].ID)
					w.sim.LaunchMany("web", 3, awssim.LaunchOptions{})
					w.pass(outage - 10*time.Second)
					if len(w.wrongNow()) == 0 {
						w.t.Error("the zone followed the fleet while AWS was down")
					}
					w.pass(20 * time.Second)
					if wrongs := w.wrongNow(); len(wrongs) > 0 {
						w.t.Errorf("20 s after the outage: %q", wrongs)
					}
				})
			})
		}
	}
}
