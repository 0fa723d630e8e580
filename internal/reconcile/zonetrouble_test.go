package reconcile_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/model"
	"dnsd/internal/route53"
)

// longestRetry outlasts the longest pause after a refusal.
const longestRetry = 6 * time.Minute

// destroyZone deletes a zone with all that it holds.
func (w *world) destroyZone(id string) {
	w.t.Helper()
	for _, set := range w.Records(id) {
		if set.Type != "SOA" && set.Type != "NS" {
			w.Remove(id, set.Name, set.Type)
		}
	}
	if err := w.DeleteZone(id); err != nil {
		w.t.Fatal(err)
	}
}

// promptProblems does not wait for ever on a daemon that has ended.
func (d *daemon) promptProblems() []model.Problem {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), time.Minute)
	defer cancel()
	snapshot, err := d.Snapshot(ctx)
	if err != nil {
		d.t.Fatalf("the daemon does not answer: %v", err)
	}
	return snapshot.Problems
}

func TestOneLostZoneAtTheStartStopsNoOther(t *testing.T) {
	for _, byName := range []bool{false, true} {
		for _, loss := range []string{"denied", "deleted"} {
			t.Run(fmt.Sprintf("%s, by name %t", loss, byName), func(t *testing.T) {
				scenario(t, func(w *world) {
					lost := w.AddZone("example.org", true)
					ref := route53.ZoneRef{ID: lost}
					if byName {
						ref = route53.ZoneRef{Name: "example.org"}
					}
					web, db := w.group("web", "web.example.com", 1)[0], w.group("db", "db.example.org", 1)[0]
					if w.DenyZone(lost, true); loss == "deleted" {
						w.destroyZone(lost)
					}
					d := w.start(options{Zones: []route53.ZoneRef{ref}})
					w.after(interval, "web", web.PrivateIP)
					time.Sleep(audit)
					if problems := d.promptProblems(); !slices.ContainsFunc(problems, func(p model.Problem) bool {
						return p.Kind == model.ProblemAWS && (strings.Contains(p.String(), lost) || strings.Contains(p.String(), "example.org"))
					}) {
						w.t.Errorf("the zone is not reported: %v", problems)
					}
					if loss == "denied" {
						w.DenyZone(lost, false)
						time.Sleep(longestRetry)
						w.wantIn(lost, "db.example.org.", "A", db.PrivateIP)
						w.wantProblems(d.promptProblems())
					}
				})
			})
		}
	}
}

func TestANameOfAMissingZoneDoesNotFallIntoItsParent(t *testing.T) {
	scenario(t, func(w *world) {
		in := w.group("web", "web.example.com web.team.example.com", 1)[0]
		w.start(options{Zones: []route53.ZoneRef{{Name: "team.example.com"}}})
		w.after(audit, "web", in.PrivateIP)
		w.want("web.team")
		team := w.AddZone("team.example.com", true)
		w.after(longestRetry, "web.team")
		w.wantIn(team, "web.team", "A", in.PrivateIP)
	})
}

func TestNoUsableZoneIsAnError(t *testing.T) {
	scenario(t, func(w *world) {
		w.DenyZone(w.zone, true)
		ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
		defer cancel()
		if err := w.engine("dnsd", options{Zones: []route53.ZoneRef{{Name: "example.org"}}}).Run(ctx); err == nil {
			w.t.Error("the daemon ran on")
		}
	})
}

func TestAZoneGivenByNameIsFoundWhenItIsMadeAgain(t *testing.T) {
	scenario(t, func(w *world) {
		first := w.AddZone("example.org", true)
		in := w.group("db", "db.example.org db-{n}.example.org", 1)[0]
		d := w.start(options{Zones: []route53.ZoneRef{{Name: "example.org"}}})
		w.wantIn(first, "db.example.org.", "A", in.PrivateIP)
		w.destroyZone(first)
		time.Sleep(2 * audit)
		second := w.AddZone("example.org", true)
		time.Sleep(longestRetry)
		w.wantIn(second, "db.example.org.", "A", in.PrivateIP)
		w.wantIn(second, "db-0.example.org.", "A", in.PrivateIP)
		w.wantProblems(d.promptProblems())
	})
}

func TestNumberedNamesFollowWhileAnotherZoneDeniesWrites(t *testing.T) {
	// Either zone may hold the slot record that decides.
	for denied, healthy := range map[string]string{"example.com": "example.org", "example.org": "example.com"} {
		t.Run(denied, func(t *testing.T) {
			scenario(t, func(w *world) {
				zones := map[string]string{"example.com": w.zone, "example.org": w.addZone("example.org", true)}
				old := w.group("k", brokers+" kafka-{n}.example.org", 1)[0]
				w.start()
				w.DenyWrites(zones[denied], true)
				w.TerminateForReplacement(old.ID)
				next := w.Launch("k", launch{Replacement: true})
				time.Sleep(audit)
				w.wantIn(zones[healthy], "kafka-0."+healthy+".", "A", next.PrivateIP)
				w.DenyWrites(zones[denied], false)
				time.Sleep(longestRetry)
				for name, zone := range zones {
					w.wantIn(zone, "kafka-0."+name+".", "A", next.PrivateIP)
				}
			})
		})
	}
}

func TestAnUnreadableZoneHoldsUpNoDrainElsewhere(t *testing.T) {
	for name, more := range map[string][]string{"a sound group": nil, "a held group": {"dnsd:colour", "blue"}, "a lost template": {"dnsd:more:name", "{idd}.example.com"}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				unused := w.addZone("example.org", true)
				m := w.group("web", poolAndOwn, 2, more...)
				w.AddHook("web", drainHook)
				w.sync(options{}, 0)
				w.fail(func(c awssim.Call) bool { return c.ZoneID == unused && c.Action == "route53:ListResourceRecordSets" })
				w.start()
				time.Sleep(2 * audit)
				w.Terminate(m[0].ID)
				w.after(7*time.Minute, "web", m[1].PrivateIP)
				w.wantReleased(m[0], propagation+time.Minute, propagation+time.Minute+releaseSlack)
			})
		})
	}
}

func TestNotReadyWhileTheOnlyZoneIsDenied(t *testing.T) {
	for name, deny := range map[string]func(*awssim.Sim, string, bool){
		"reads and writes": (*awssim.Sim).DenyZone, "writes": (*awssim.Sim).DenyWrites,
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.group("web", poolAndOwn, 1)
				d := w.start()
				deny(w.Sim, w.zone, true)
				w.LaunchMany("web", 3, launch{})
				time.Sleep(audit)
				ready := 0
				for range 600 {
					if time.Sleep(time.Second); d.Health().Ready(time.Now()) {
						ready++
					}
				}
				if ready > 0 {
					w.t.Errorf("ready for %d of 600 seconds", ready)
				}
				deny(w.Sim, w.zone, false)
				if time.Sleep(longestRetry); !d.Health().Ready(time.Now()) {
					w.t.Error("not ready after the denial has ended")
				}
			})
		})
	}
}
