package faults

import (
	"encoding/hex"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/route53"
)

func setting(t *testing.T, name string, otherwise int) int {
	text := os.Getenv(name)
	if text == "" {
		return otherwise
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		t.Fatalf("%s=%q: give a whole number above 0", name, text)
	}
	return n
}

func TestSeeds(t *testing.T) {
	count := 300
	if testing.Short() {
		count = 30
	}
	first, count := setting(t, "DNSD_FIRST_SEED", 1), setting(t, "DNSD_SEEDS", count)
	if seed := setting(t, "DNSD_SEED", 0); seed > 0 {
		first, count = seed, 1
	}
	// A seed makes much garbage and keeps none.
	defer debug.SetGCPercent(debug.SetGCPercent(1000))

	var mu sync.Mutex
	fired, writes, calls := map[string]int{}, 0, 0
	seeds := make(chan int)
	var workers sync.WaitGroup
	for range 2 {
		workers.Go(func() {
			for seed := range seeds {
				t.Run(fmt.Sprintf("DNSD_SEED=%d", seed), func(t *testing.T) {
					w := runSeed(t, seed)
					if count == 1 && !t.Failed() {
						t.Log("history:\n" + strings.Join(w.history, "\n"))
					}
					if count == 1 {
						t.Logf("trace %x", w.traffic.Sum(nil))
					}
					mu.Lock()
					defer mu.Unlock()
					writes, calls = writes+w.writes, calls+w.sim.Calls("")
					for kind, n := range w.fired {
						fired[kind] += n
					}
				})
			}
		})
	}
	for seed := first; seed < first+count; seed++ {
		seeds <- seed
	}
	close(seeds)
	workers.Wait()
	t.Logf("%d seeds, %d calls, %d writes, faults fired: %v", count, calls, writes, fired)
	if missing := slices.DeleteFunc(slices.Clone(faultKinds), func(kind string) bool { return fired[kind] > 0 }); count >= 200 && len(missing) > 0 {
		t.Errorf("these faults never fired: %v; these did: %v", missing, slices.Sorted(maps.Keys(fired)))
	}
}

func TestASeedReplays(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	count := 40
	if testing.Short() {
		count = 5
	}
	seen := map[string]bool{}
	for seed := 42; seed < 42+setting(t, "DNSD_SEEDS", count); seed++ {
		var traces []string
		for _, threads := range []int{1, 2, 8} {
			runtime.GOMAXPROCS(threads)
			traces = append(traces, hex.EncodeToString(runSeed(t, seed).traffic.Sum(nil)))
		}
		if len(slices.Compact(traces)) > 1 || seen[traces[0]] {
			t.Errorf("seed %d has the traces %v; want one, that no other seed has", seed, traces)
		}
		seen[traces[0]] = true
	}
}

var faultKinds = []string{
	"lost event", "late event", "repeated event", "lag", "omission", "hidden", "failed page", "throttled", "neighbour",
	"lost reply", "hang", "slow", "expired credentials", "outage", "pause", "kill", "zone outage", "denied zone", "group outage", "AZ outage", "remade zone",
}

func runSeed(t *testing.T, seed int) (w *world) {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 0))}
	zones := pick(d, []string{privateZone}, []string{privateZone, publicZone}, []string{privateZone, reverseZone}, []string{privateZone, twinZone})
	cfg := drawAWS(d)
	inBubble(t, cfg, zones, func(inside *world) {
		w = inside
		w.asFunction = seed%5 == 0 || os.Getenv("DNSD_FUNCTION") != ""
		w.say("%+v; as a function: %t", cfg, w.asFunction)
		s := &story{world: w, dice: d}
		if seed%3 == 0 || os.Getenv("DNSD_ROUTING") != "" {
			s.beginRouting()
		}
		remade := ""
		if seed%7 == 0 {
			remade = s.giveByName()
		}
		s.begin()
		if remade != "" {
			s.later(s.upTo(20*time.Second), func() { s.remake(remade) })
		}
		if cfg.Seed%10 == 0 {
			s.later(0, s.swapBrokers)
		}
		s.storm()
		s.clearUp()
		s.settle()
		if len(s.refusals) > 0 && !s.failed() {
			s.relent()
			s.settle()
			s.awaitUnparking()
		}
		s.expectSilence()
	})
	return w
}

// drawAWS draws the timings, and each point on which AWS's behaviour is not established.
func drawAWS(d dice) awssim.Config {
	cfg := awssim.Config{
		Seed:            d.Uint64(),
		Latency:         pick(d, 2*time.Millisecond, 20*time.Millisecond, 60*time.Millisecond),
		Propagation:     pick(d, 0, 3*time.Second, 20*time.Second),
		PendingTime:     pick(d, 0, 300*time.Millisecond, 4*time.Second),
		TerminatingTime: pick(d, 0, 300*time.Millisecond, 4*time.Second),
		ProceedTime:     pick(d, 0, 300*time.Millisecond),
		ScalingCalls:    pick(d, awssim.Bucket{}, awssim.Bucket{Burst: 40, PerSecond: 20}),
	}
	share := pick(d, 0.1, 0.5)
	for _, quirk := range reflect.ValueOf(&cfg.Quirks).Elem().Fields() {
		if quirk.Kind() == reflect.Bool {
			quirk.SetBool(d.chance(share))
		}
	}
	cfg.Quirks.GuardrailCode = pick(d, "", "ChangeGuardrailViolation")
	if cfg.Quirks.BusyUntilInSync {
		// No client keeps a promise of seconds if each write shuts the zone for longer.
		cfg.Propagation = min(cfg.Propagation, 300*time.Millisecond)
	}
	return cfg
}

// begin makes the fleet and the zones that the replicas start on.
func (s *story) begin() {
	s.options.Meltwater = s.chance(0.5)
	if s.chance(0.5) {
		s.options.Hooks = []string{hookGlob}
	}
	if s.chance(0.15) {
		s.options.Zones = append(s.options.Zones, pick(s.dice, route53.ZoneRef{ID: "ZDELETED"}, route53.ZoneRef{Name: "deleted." + privateZone}))
	}
	s.putForeign(privateZone, awssim.RecordSet{Name: "www." + privateZone, Type: "A", TTL: 300, Values: []string{strangersAddress}})
	for _, name := range []string{"web", "db"}[:1+s.IntN(2)] {
		v := s.newService(name)
		if s.routing.drawn {
			s.routeService(v)
		}
		s.services = append(s.services, v)
		s.launch(s.addGroup(v), s.IntN(4), awssim.LaunchOptions{})
	}
	if s.chance(0.5) {
		// The members settle, and so are described only when there is a reason to.
		s.pass(2 * time.Hour)
	}
	if s.chance(0.3) {
		s.squat()
	}
	if s.chance(0.3) {
		s.publishByHand()
	}
	if s.chance(0.15) {
		s.options.Queue = ""
	}
	replicas := pick(s.dice, 1, 1, 2, 2, 2, 3)
	if s.asFunction {
		replicas = 1
	}
	for range replicas {
		s.start()
		s.pass(s.upTo(3 * time.Second))
	}
}

// storm plays the seed's events among its faults. If none of those hit anything,
// it plays more: a run without a fault proves too little.
func (s *story) storm() {
	events, faults := s.events(), s.faults()
	if s.routing.drawn {
		events = append(events, s.routingEvents()...)
	}
	for round, fired := 0, false; !fired && !s.failed(); round++ {
		length := pick(s.dice, 5*time.Second, 30*time.Second, time.Minute)
		at := func() time.Duration { return time.Duration(s.Int64N(length.Milliseconds())) * time.Millisecond }
		for range 4 + s.IntN(9) {
			s.later(at(), func() { s.play(events) })
		}
		for range 1 + s.IntN(5) {
			s.later(at()/2, func() { s.play(faults) })
		}
		s.later(length+s.upTo(10*time.Second), func() {})
		s.tell()
		s.locked(func() {
			if fired = len(s.fired) > 0; !fired && round == 10 {
				s.fail("harness: no fault fired")
			}
		})
	}
}
