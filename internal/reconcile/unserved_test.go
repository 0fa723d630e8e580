package reconcile_test

import (
	"slices"
	"testing"
	"time"

	"dnsd/internal/plan"
)

func (d *daemon) gauge(name string) float64 {
	families, err := d.Metrics().Registry.Gather()
	for _, family := range families {
		if family.GetName() == name {
			return family.GetMetric()[0].GetGauge().GetValue()
		}
	}
	d.t.Fatalf("there is no gauge %s: %v", name, err)
	return 0
}

func (d *daemon) wantUnserved(names ...string) {
	d.t.Helper()
	time.Sleep(interval)
	snapshot, err := d.Snapshot(d.t.Context())
	var got []string
	for _, name := range snapshot.Names {
		if name.State == plan.StateUnserved {
			got = append(got, name.Name)
		}
	}
	for i := range names {
		names[i] = full(names[i])
	}
	if gauge := d.gauge("dnsd_unserved_names"); err != nil || !slices.Equal(got, names) || int(gauge) != len(names) {
		d.t.Fatalf("unserved: %v, gauge %v, error %v; want %v", got, gauge, err, names)
	}
}

func TestANameWithoutItsMembersIsUnserved(t *testing.T) {
	scenario(t, func(w *world) {
		members := w.group("web", poolAndOwn, 3, "dnsd:srv", "_web._tcp.example.com:80")
		d := w.start()
		w.TerminateForReplacement(ids(members[1:]...)...)
		d.wantUnserved()
		w.SetHealthy(members[0].ID, false)
		d.wantUnserved("_web._tcp", "web")
		w.TerminateForReplacement(members[0].ID)
		d.wantUnserved("_web._tcp", "web")
		w.wantProblems(d.problems())

		time.Sleep(5 * time.Minute)
		w.wantProblems(d.problems(), "web.example.com, group web: the name should have a member", "_web._tcp")
		w.wantProblems(w.sync(options{}, 0).Problems)
		w.SetDesired("web", 0)
		d.wantUnserved()
		w.wantProblems(d.problems())
	})
}

func TestOnlyTheSlotsThatCapacityCallsForAreUnserved(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("kafka", brokers, 0, "dnsd:slots", "5")
		members := w.brokers("kafka", "kafka", "kafka")
		d := w.start()
		d.wantUnserved()
		w.TerminateForReplacement(members[1].ID)
		d.wantUnserved("kafka-1")
		// Scaling in leaves a gap, and no member is missing.
		w.SetDesired("kafka", 2)
		d.wantUnserved()
		w.Stop(members[2].ID)
		d.wantUnserved("kafka-2")
	})
}
