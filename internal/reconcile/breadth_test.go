package reconcile_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"dnsd/internal/awssim"
	"dnsd/internal/core"
	"dnsd/internal/model"
	"dnsd/internal/view"
)

func TestOneLaunchInEachOf50ZonesGoesAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		for i := range 49 {
			w.addZone(fmt.Sprintf("z%d.test", i), true)
		}
		domains := []string{"example.com"}
		for i := range w.zones {
			domains = append(domains, fmt.Sprintf("z%d.test", i))
			w.group(fmt.Sprint("g", i), "{id}."+domains[i], 0)
		}
		w.start()
		time.Sleep(30 * time.Second)
		var members []awssim.Instance
		for i := range w.zones {
			members = append(members, w.Launch(fmt.Sprint("g", i), launch{}))
		}
		time.Sleep(promptly)
		for i, zone := range w.zones {
			w.wantIn(zone, members[i].ID+"."+domains[i]+".", "A", members[i].PrivateIP)
		}
		// The rest of the account gets its half of the rate again at once, however much more there is to do.
		w.ResetCounts()
		w.SetNeighbour(5, 0)
		for range 10 {
			for i := range w.zones {
				w.Launch(fmt.Sprint("g", i), launch{})
			}
			time.Sleep(time.Second)
		}
		if w.wantRequestsUnder(56); w.Throttles("route53") > 0 {
			w.t.Errorf("throttled %d times", w.Throttles("route53"))
		}
		time.Sleep(audit)
	})
}

func TestOneNameIsSurveyedWithoutItsWholeZone(t *testing.T) {
	scenario(t, func(w *world) {
		for i := range 9000 {
			w.put(fmt.Sprint("other", i), "A", "10.255.0.1")
		}
		members := w.group("web", poolAndOwn, 3, "dnsd:srv", "_web._tcp.example.com:80")
		w.group("canary", web, 1, "dnsd:weight", "5")
		w.group("kafka", "kafka-{n}.example.com", 2)
		w.group("old", "old.example.com", 1)
		w.sync(options{}, 0)
		w.ForceDeleteGroup("old")
		w.Terminate(members[0].ID)
		w.put("db", "A", "10.9.9.9")
		w.group("db", "db.example.com", 1)
		survey := func(name string) core.Snapshot {
			time.Sleep(time.Minute)
			w.ResetCounts()
			snapshot, err := w.engine("status", options{}).SurveyName(w.t.Context(), name)
			if err != nil {
				w.t.Fatal(err)
			}
			return snapshot
		}
		whole := survey("")
		for _, name := range []string{web, full(members[1].ID), "_web._tcp.example.com", "kafka-1.example.com", "old.example.com", "db.example.com", "b.example.com"} {
			got, _ := view.StatusOf(survey(name)).Select(name)
			want, _ := view.StatusOf(whole).Select(name)
			if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(got), cmpopts.IgnoreFields(got, "Strangers"), cmpopts.IgnoreFields(model.RecordSet{}, "Routing")); diff != "" {
				w.t.Errorf("%s (-whole +alone):\n%s", name, diff)
			}
			if n := w.Calls("route53"); n > 8 && !want.ByPart {
				w.t.Errorf("%s took %d requests", name, n)
			}
		}
		w.ResetCounts()
		if _, err := w.whoami(members[1], 0); err != nil {
			w.t.Error(err)
		}
		w.wantRequestsUnder(8)
	})
}
