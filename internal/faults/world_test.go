package faults

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/reconcile"
	"dnsd/internal/route53"
)

// world is a simulated AWS, the replicas that run on it and the oracle that
// watches both.
type world struct {
	t           *testing.T
	sim         *awssim.Sim
	quirks      awssim.Quirks
	propagation time.Duration
	began       time.Time
	zones       map[string]string // ids by zone
	// formerZones holds, by id, the zones that have been deleted, and when.
	formerZones map[string]lasting[string]
	queue       string
	options     reconcile.Options
	asFunction  bool
	scheduler
	// traffic is a hash of every call and reply, in order.
	traffic hash.Hash
	// engines counts the real daemons, which run on goroutines of their own.
	engines sync.WaitGroup

	// mu guards all that follows. The simulator's observers take it, so the
	// simulator may be read under it, but never changed.
	mu       sync.Mutex
	history  []string
	failures []string
	replicas map[string]*replica
	weather
	truth
	ledger
	findings findings
}

// inBubble runs a test in a world of its own, on the fake clock.
func inBubble(t *testing.T, cfg awssim.Config, zones []string, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, cfg, zones)
		defer w.close()
		test(w)
	})
}

func newWorld(t *testing.T, cfg awssim.Config, zones []string) *world {
	w := &world{
		t: t, sim: awssim.New(cfg), quirks: cfg.Quirks, propagation: cfg.Propagation, began: time.Now(), zones: map[string]string{},
		formerZones: map[string]lasting[string]{}, scheduler: scheduler{order: rand.New(rand.NewPCG(cfg.Seed, 1))}, traffic: sha256.New(),
		replicas: map[string]*replica{}, weather: newWeather(), truth: newTruth(), ledger: newLedger(),
	}
	for _, zone := range zones {
		w.addZone(zone)
	}
	w.queue = w.sim.AddQueue("dnsd")
	w.options.Queue = w.queue
	w.sim.AttachRule(w.queue)
	w.sim.OnFleetChange(func() { w.locked(w.fleetChanged) })
	w.sim.OnWrite(func(write awssim.Write) { w.locked(func() { w.judgeWrite(write) }) })
	w.sim.OnActionEnd(func(a awssim.Action) { w.locked(func() { w.judgeAction(a) }) })
	w.sim.Intercept(w.intercept)
	return w
}

// addZone makes a zone, and gives it to the replicas that start from now on.
func (w *world) addZone(zone string) {
	w.zones[zone] = w.sim.AddZone(domainOf(zone), !isPublic(zone))
	w.options.Zones = append(w.options.Zones, route53.ZoneRef{ID: w.zones[zone]})
	for _, set := range w.sim.Records(w.zones[zone]) {
		w.foreign[recordOf(zone, set)] = set
	}
}

func (w *world) close() {
	for _, r := range w.live() {
		r.stop()
	}
	w.scheduler.close()
	w.sim.Close()
	w.engines.Wait()
	if len(w.failures) > 0 {
		w.t.Errorf("%s\n\nhistory:\n%s", strings.Join(w.failures[:min(len(w.failures), 5)], "\n"), strings.Join(w.history, "\n"))
	}
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) clock(t time.Time) string { return fmt.Sprintf("%.3f", t.Sub(w.began).Seconds()) }

// note adds a line to the history. The caller holds mu.
func (w *world) note(format string, args ...any) {
	const longest = 20000
	if len(w.history) == longest {
		w.history = slices.Delete(w.history, 0, longest/2)
	}
	w.history = append(w.history, fmt.Sprintf("%9s  ", w.clock(time.Now()))+fmt.Sprintf(format, args...))
}

// fail records a broken promise. The caller holds mu.
func (w *world) fail(format string, args ...any) {
	w.note("BROKEN "+format, args...)
	w.failures = append(w.failures, w.history[len(w.history)-1])
}

// say is note for callers that do not hold mu.
func (w *world) say(format string, args ...any) { w.locked(func() { w.note(format, args...) }) }

func (w *world) failed() (failed bool) {
	w.locked(func() { failed = len(w.failures) > 0 })
	return failed
}

func (w *world) scope() scope { return scope{w.zones, w.options.Meltwater} }

func (w *world) zoneByID(id string) string {
	for zone, zoneID := range w.zones {
		if zoneID == id {
			return zone
		}
	}
	return w.formerZones[id].is
}

func (w *world) lookUp(r record) (awssim.RecordSet, bool) {
	set, ok := w.sim.Record(w.zones[r.zone], r.name, r.kind)
	if set.SetIdentifier != "" {
		set, ok = flatten(r.zone, w.sim.Records(w.zones[r.zone]), map[record]awssim.RecordSet{})[r]
	}
	return set, ok
}

// published returns the sets of all zones.
func (w *world) published() map[record]awssim.RecordSet {
	sets := map[record]awssim.RecordSet{}
	for zone, id := range w.zones {
		flatten(zone, w.sim.Records(id), sets)
	}
	return sets
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
