package faults

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

var broken = awssim.Fault{Disconnect: true}

// script runs a history that is written out, and then asks what every seed asks.
func script(t *testing.T, cfg awssim.Config, history func(*world)) {
	cfg.Latency = 20 * time.Millisecond
	inBubble(t, cfg, []string{privateZone, reverseZone}, func(w *world) {
		history(w)
		w.clearUp()
		w.settle()
		w.expectSilence()
	})
}

// addWeb adds the group web with so many members, and with tags given as key=value.
func (w *world) addWeb(members int, tags ...string) []awssim.Instance {
	w.sim.AddGroup("web", nil)
	for _, tag := range tags {
		key, value, _ := strings.Cut(tag, "=")
		w.sim.SetTag("web", "dnsd:"+key, value)
	}
	return w.sim.LaunchMany("web", members, awssim.LaunchOptions{})
}

func (w *world) addHook(transition string) {
	name := "dnsd-" + strings.ToLower(transition[strings.LastIndexByte(transition, '_')+1:])
	w.sim.AddHook("web", awssim.Hook{Name: name, Transition: transition, DefaultResult: awssim.Continue})
}

// afflict has one replica's calls of some kind, or everybody's, go wrong for a while.
func (w *world) afflict(r *replica, action string, d time.Duration, fault awssim.Fault) {
	w.cast("scripted fault", d, func(call awssim.Call) awssim.Fault {
		if (r == nil || call.Caller == r.name) && calls(action)(call) {
			return fault
		}
		return awssim.Fault{}
	})
}

// expectValues checks a name's A record in the private zone.
func (w *world) expectValues(name string, want ...string) {
	w.t.Helper()
	if got := w.sim.Values(w.zones[privateZone], name, "A"); !sameValues(got, want) {
		w.t.Errorf("%s has %v; want %v", name, got, want)
	}
}

func (w *world) expectState(member awssim.Instance, want string) {
	w.t.Helper()
	if got, _ := w.sim.Instance(member.ID); got.LifecycleState != want {
		w.t.Errorf("%s is %s; want %s", member.ID, got.LifecycleState, want)
	}
}

// pastFault is a short history that shows a fault which the seeds once found in dnsd.
type pastFault struct {
	name    string
	aws     awssim.Config
	history func(*world)
}

func TestPastFaults(t *testing.T) {
	replay(t, slices.Concat(pastRecordFaults, pastHookFaults, pastEvidenceFaults, pastPointerFaults, pastSlotFaults))
}

func replay(t *testing.T, cases []pastFault) {
	for _, c := range cases {
		// The simulator's seed decides the order of lists and the length of short pages.
		runs := uint64(2)
		if c.aws.Quirks.ShortPages {
			runs = 16
		}
		for seed := range runs {
			t.Run(fmt.Sprintf("%s/%d", c.name, seed), func(t *testing.T) {
				c.aws.Seed = seed
				script(t, c.aws, c.history)
			})
		}
	}
}
