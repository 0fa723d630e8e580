package reconcile_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/route53"
)

const (
	// hookPatience is what a hook's deadline allows on top of the TTL.
	hookPatience = 5 * time.Minute
	// releaseSlack is time for a poll, a last read and the call itself.
	releaseSlack = 15 * time.Second
)

// restart replaces the latest daemon.
func (w *world) restart() {
	w.daemons[len(w.daemons)-1].stop()
	w.start()
}

func TestADrainLastsTheTTLThatWasServed(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("short", "web.example.com", 1, "dnsd:ttl", "2")
		m := w.group("long", "web.example.com", 2, "dnsd:ttl", "3600")
		w.AddHook("long", drainHook)
		w.resolvers(m...)
		w.start()
		time.Sleep(2 * audit)
		w.wantTTL("web", 2)
		w.Terminate(m[0].ID)
		time.Sleep(2 * time.Minute)
		w.wantReleased(m[0], propagation+2*time.Second, propagation+2*time.Second+releaseSlack)
	})
}

func TestRestartsDoNotMoveADeadline(t *testing.T) {
	scenario(t, func(w *world) {
		old := w.group("web", poolAndOwn, 1)[0]
		w.AddHook("web", launchHook)
		w.AddHook("web", drainHook)
		w.start()
		w.fail(isRoute53)
		in := w.Launch("web", launch{})
		w.Terminate(old.ID)
		for range 8 {
			time.Sleep(time.Minute)
			w.restart()
		}
		w.wantReleased(in, hookPatience, hookPatience+releaseSlack)
		w.wantReleased(old, hookPatience+time.Minute, hookPatience+time.Minute+releaseSlack)
		w.Intercept(nil)
		w.after(audit, "web", in.PrivateIP)
	})
}

func TestRaisingTheTTLDoesNotMoveADeadline(t *testing.T) {
	never := func(awssim.Call) bool { return false }
	writes := func(c awssim.Call) bool { return c.Action == "route53:ChangeResourceRecordSets" }
	for name, c := range map[string]struct {
		fails   func(awssim.Call) bool
		restart bool
	}{
		"AWS healthy":                   {never, false},
		"AWS healthy, and a restart":    {never, true},
		"writes failing":                {writes, false},
		"writes failing, and a restart": {writes, true},
		"Route 53 down":                 {isRoute53, false},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				m := w.group("web", poolAndOwn, 2)
				w.AddHook("web", drainHook)
				w.start()
				time.Sleep(audit)
				w.fail(c.fails)
				w.Terminate(m[0].ID)
				time.Sleep(10 * time.Second)
				w.SetTag("web", "dnsd:ttl", "3600")
				if time.Sleep(2 * interval); c.restart {
					w.restart()
				}
				time.Sleep(7 * time.Minute)
				w.wantReleased(m[0], propagation+time.Minute, hookPatience+time.Minute+releaseSlack)
				w.Intercept(nil)
				w.after(2*audit, "web", m[1].PrivateIP)
				w.wantTTL("web", 3600)
			})
		})
	}
}

func TestAMarkerFromAFastClockDoesNotMoveADeadline(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.group("web", "web.example.com", 2)
		w.AddHook("web", drainHook)
		w.sync(options{}, 0)
		marker, _ := w.Record(w.zone, full("_dnsd.web"), "TXT")
		tomorrow := time.Now().Add(24 * time.Hour)
		ahead := regexp.MustCompile(` s=\d+`).ReplaceAllString(marker.Values[0], fmt.Sprintf(" s=%d u=%d", tomorrow.UnixMilli(), tomorrow.Unix()))
		if ahead == marker.Values[0] {
			w.t.Fatalf("the marker has no serial: %s", ahead)
		}
		w.put("_dnsd.web", "TXT", ahead)
		w.start()
		w.Terminate(m[0].ID)
		w.after(7*time.Minute, "web", m[1].PrivateIP)
		w.wantReleased(m[0], propagation+time.Minute, hookPatience+time.Minute+releaseSlack)
	})
}

func TestASlotIsDrainedByCuttingItsTTL(t *testing.T) {
	const ttl = 300 * time.Second
	for name, restart := range map[string]bool{"one daemon": false, "a restart in mid-drain": true} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				old := w.group("k", brokers, 1, "dnsd:ttl", "300")[0]
				w.AddHook("k", drainHook)
				w.start()
				time.Sleep(audit)
				w.TerminateForReplacement(old.ID)
				w.after(3*time.Second, "kafka-0", old.PrivateIP)
				w.wantTTL("kafka-0", 10)
				next := w.Launch("k", launch{Replacement: true})
				if time.Sleep(time.Minute); restart {
					w.restart()
				}
				w.after(3*time.Minute, "kafka-0", old.PrivateIP)
				w.after(3*time.Minute, "kafka-0", next.PrivateIP)
				w.wantTTL("kafka-0", 300)
				// The last answers with the old TTL may be left as long as the new TTL would leave them.
				w.wantReleased(old, propagation+ttl-10*time.Second, time.Minute+ttl+releaseSlack)
			})
		})
	}
}

func TestTheLastMemberMarkedForSpotHasItsTTLCut(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "web.example.com", 0, "dnsd:ttl", "300")
		m := w.LaunchMany("web", 2, launch{Spot: true})
		w.start()
		w.MarkSpot(m[0].ID)
		w.after(promptly, "web", m[1].PrivateIP)
		w.wantTTL("web", 300)
		w.Kill(m[0].ID)
		w.TerminateForReplacement(m[0].ID)
		w.MarkSpot(m[1].ID)
		w.after(3*time.Second, "web", m[1].PrivateIP)
		w.wantTTL("web", 10)
		next := w.Launch("web", launch{Replacement: true})
		w.after(3*time.Second, "web", next.PrivateIP)
		w.wantTTL("web", 300)
	})
}

func TestASlotsDrainWaitsOutATTLThatWasJustLowered(t *testing.T) {
	for _, lowered := range []string{"10", "30"} {
		t.Run(lowered, func(t *testing.T) {
			scenario(t, func(w *world) {
				old := w.group("k", brokers, 1, "dnsd:ttl", "600")[0]
				w.AddHook("k", drainHook)
				w.start()
				w.SetTag("k", "dnsd:ttl", lowered)
				time.Sleep(interval)
				w.Terminate(old.ID)
				time.Sleep(15 * time.Minute)
				w.wantReleased(old, propagation+10*time.Minute-interval, 11*time.Minute+releaseSlack)
			})
		})
	}
}

func TestADrainInAZoneThatIsOutOfReachLastsUntilItsDeadline(t *testing.T) {
	for name, lose := range map[string]func(*world){
		"denied": func(w *world) {
			w.Intercept(func(c awssim.Call) (fault awssim.Fault) {
				if c.Action == "route53:ListHostedZonesByName" {
					fault = awssim.Fault{Code: "AccessDenied", Status: 403}
				}
				return fault
			})
		},
		"ambiguous": func(w *world) { w.AddZone("example.org", false) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.AddZone("example.org", true)
				byName := options{Zones: []route53.ZoneRef{{Name: "example.org"}}}
				old := w.group("db", "db.example.org", 2, "dnsd:ttl", "900")[0]
				w.AddHook("db", drainHook)
				w.start(byName).stop()
				lose(w)
				w.start(byName)
				w.Terminate(old.ID)
				time.Sleep(21 * time.Minute)
				w.wantReleased(old, hookPatience+15*time.Minute, hookPatience+15*time.Minute+releaseSlack)
			})
		})
	}
}
