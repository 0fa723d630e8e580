package faults

import (
	"math/rand/v2"
	"strings"
	"time"

	"dnsd/internal/awssim"
)

const (
	describeGroups = "autoscaling:DescribeAutoScalingGroups"
	listRecords    = "route53:ListResourceRecordSets"
	writeAction    = "route53:ChangeResourceRecordSets"
)

var denied = awssim.Fault{Code: "AccessDenied", Status: 403}

// weather is the faults that are in force.
type weather struct {
	spells   []*spell
	troubles []trouble
	// refusals holds the names that Route 53 refuses to write, or (as false) to delete.
	// An empty name stands for its whole zone.
	refusals map[dnsName]bool
	// undeletable holds those that it refused lately, which dnsd may have parked.
	undeletable map[dnsName]bool
	// hidden holds when EC2 did not show a member. The end is zero while that lasts.
	hidden map[string]span
	// denials is when IAM last refused each replica a call about each zone.
	denials   map[writerOf]time.Time
	omissions map[omission]time.Time
	// ec2Failed is when a fault last struck each replica's call to EC2, and marksFailed its read of the Spot marks.
	ec2Failed, marksFailed map[string]time.Time
	// lateCompletions holds when each replica had a completion on its way for long.
	lateCompletions map[string][]span
	// eventsInDoubt is set once an event may have been lost or delayed.
	eventsInDoubt bool
	// fired counts the faults that have hit something, by kind.
	fired map[string]int
	// disturbed is when the last fault has run its course, and calm is set once no more will come.
	disturbed time.Time
	calm      bool
}

// spell is a fault that strikes calls for a while.
type spell struct {
	kind  string
	until time.Time
	// strike returns the zero Fault for a call that it spares.
	strike func(awssim.Call) awssim.Fault
}

func newWeather() weather {
	return weather{
		refusals:        map[dnsName]bool{},
		undeletable:     map[dnsName]bool{},
		hidden:          map[string]span{},
		denials:         map[writerOf]time.Time{},
		omissions:       map[omission]time.Time{},
		ec2Failed:       map[string]time.Time{},
		marksFailed:     map[string]time.Time{},
		lateCompletions: map[string][]span{},
		fired:           map[string]int{},
	}
}

// fire notes that a fault has hit. The caller holds mu.
func (w *world) fire(kind, format string, args ...any) {
	w.fired[kind]++
	w.note("! "+format, args...)
}

func (w *world) hasFired(kind string) (fired bool) {
	w.locked(func() { fired = w.fired[kind] > 0 })
	return fired
}

// cast has a fault strike for a while, or until the storm ends.
func (w *world) cast(kind string, d time.Duration, strike func(awssim.Call) awssim.Fault) {
	w.locked(func() { w.spells = append(w.spells, &spell{kind, time.Now().Add(d), strike}) })
}

func (w *world) intercept(call awssim.Call) (fault awssim.Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	for _, s := range w.spells {
		if !now.Before(s.until) {
			continue
		}
		if fault = s.strike(call); fault == (awssim.Fault{}) {
			continue
		}
		if call.Service == "sqs" {
			w.fired[s.kind]++
		} else {
			w.fire(s.kind, "%s: %s %s %s", call.Caller, call.Action, s.kind, fault.Omit)
		}
		w.noteStruck(call, fault)
		if r := w.replicas[call.Caller]; r != nil && fault.Lag > 0 {
			r.lags = append(r.lags, span{now.Add(-fault.Lag), now.Add(time.Second)})
		}
		break
	}
	return fault
}

// sometimes strikes a share of the calls that a filter picks.
func sometimes(rng *rand.Rand, share float64, picks func(awssim.Call) bool, fault awssim.Fault) func(awssim.Call) awssim.Fault {
	return func(call awssim.Call) awssim.Fault {
		if picks(call) && rng.Float64() < share {
			return fault
		}
		return awssim.Fault{}
	}
}

// calls picks the calls whose action begins with a prefix.
func calls(prefix string) func(awssim.Call) bool {
	return func(call awssim.Call) bool { return strings.HasPrefix(call.Action, prefix) }
}

// omitOnce leaves a group or a member out of each replica's next read, and of
// any other that it makes within the second.
func omitOnce(name string) func(awssim.Call) awssim.Fault {
	first := map[string]time.Time{}
	return func(call awssim.Call) awssim.Fault {
		if call.Action != describeGroups {
			return awssim.Fault{}
		}
		if first[call.Caller].IsZero() {
			first[call.Caller] = time.Now()
		}
		if time.Since(first[call.Caller]) >= 900*time.Millisecond {
			return awssim.Fault{}
		}
		return awssim.Fault{Omit: name}
	}
}

// spoilEvents has events lost, repeated and delayed, and so reordered.
func (w *world) spoilEvents(d dice, lost float64) {
	w.say("events are spoiled, and %.0f%% lost", 100*lost)
	w.sim.SetEventPolicy(func(awssim.Event) []time.Duration {
		kind, delays := "lost event", []time.Duration(nil)
		if !d.chance(lost) {
			kind, delays = "late event", []time.Duration{d.upTo(40 * time.Second)}
			if d.chance(0.3) {
				kind, delays = "repeated event", append(delays, 0)
			}
		}
		w.locked(func() {
			w.fired[kind]++
			w.eventsInDoubt = true
		})
		return delays
	})
}

// hide has EC2 know nothing of a member until reveal is called.
//
// Allowance: an address in the group's names may be that member's, so none that
// matches no other member can go meanwhile.
func (w *world) hide(m awssim.Instance) {
	if !w.sim.HideFromEC2(m.ID, true) {
		return
	}
	w.locked(func() {
		now := time.Now()
		w.hidden[m.ID] = span{from: now}
		w.troubles = append(w.troubles, trouble{span: span{now, now.Add(time.Minute)}, group: m.Group})
		w.fire("hidden", "EC2 does not show %s", m.ID)
		w.reckon()
	})
}

func (w *world) reveal(id string) {
	w.sim.HideFromEC2(id, false)
	w.locked(func() {
		if !w.isHidden(id) {
			return
		}
		hidden := span{w.hidden[id].from, time.Now()}
		w.hidden[id] = hidden
		for i, t := range w.troubles {
			if t.caller == "" && t.group != "" && t.from.Equal(hidden.from) {
				w.troubles[i].to = hidden.to
			}
		}
		w.note("EC2 shows %s again", id)
		w.reckon()
	})
}

func (w *world) isHidden(id string) bool {
	hidden, ok := w.hidden[id]
	return ok && hidden.to.IsZero()
}

// noteRefusal notes that Route 53 refuses to delete a name, or to write it at all.
func (w *world) noteRefusal(n dnsName, allWrites bool) {
	w.undeletable[n] = true
	w.refusals[n] = w.refusals[n] || allWrites
	w.findings.current = false
}

// clearUp ends all faults but the refusals.
func (w *world) clearUp() {
	w.sim.SetEventPolicy(nil)
	w.sim.SetNeighbour(0, 0)
	for _, m := range w.sim.Instances() {
		w.reveal(m.ID)
	}
	w.locked(func() {
		w.note("the faults stop")
		w.spells, w.calm, w.disturbed = nil, true, latest(w.disturbed, time.Now())
		for _, r := range w.replicas {
			r.trap = nil
		}
	})
}
