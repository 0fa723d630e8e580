package reconcile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/awssim"
	"dnsd/internal/plan"
)

func (w *world) whoami(in awssim.Instance, wait time.Duration) (plan.Self, error) {
	return w.engine("whoami", options{}).Identify(w.t.Context(), in.ID, wait)
}

func (w *world) wantNoAnswer(in awssim.Instance, wait time.Duration, cause string) {
	w.t.Helper()
	if self, err := w.whoami(in, wait); err == nil || !strings.Contains(err.Error(), cause) {
		w.t.Errorf("got %+v and the error %v, want one with %q", self, err, cause)
	}
}

func TestAnInstanceLearnsItsNumber(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("b", brokers+" all.example.com {id}.example.com", 0)
		m := w.brokers("a", "b")
		if w.wantNoAnswer(m[1], 0, "check that dnsd is running"); w.writes.Load() > 0 {
			t.Fatal("whoami wrote")
		}
		w.sync(options{}, 0)
		self, err := w.whoami(m[1], 0)
		want := plan.Self{Instance: m[1].ID, Group: "b", Slot: new(1), Names: []string{full(m[1].ID), full("kafka-1")}, Shared: []string{full("all")}}
		if diff := cmp.Diff(want, self); err != nil || diff != "" {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	})
}

func TestWhoamiGivesTheWholeTruthOrTheCause(t *testing.T) {
	const names = "n{n}.example.com {id}.{tag:Role}.example.com web.example.com"
	retag := func(from, to string) func(*world) {
		return func(w *world) { w.SetTag("web", "dnsd:name", strings.Replace(names, from, to, 1)) }
	}
	for cause, harm := range map[string]func(*world){
		"unknown or unclosed placeholder":  retag("{n}", "{m}"),
		`the instance tag "Rloe"`:          retag("Role", "Rloe"),
		"www.example.com is not published": retag("web.", "www."),
		"a CNAME has the name": func(w *world) {
			w.put("www", "CNAME", "elsewhere.test.")
			retag("web.", "www.")(w)
		},
		"the NS record at team.example.com": func(w *world) {
			w.put("team", "NS", "ns.elsewhere.test.")
			retag("web.", "web.team.")(w)
		},
		"is not published: the group is paused": func(w *world) {
			w.SetTag("web", "dnsd:pause", "true")
			retag("{id}", "new-{id}")(w)
		},
		"_peer._tcp.example.com is not published": func(w *world) { w.SetTag("web", "dnsd:srv", "_peer._tcp.example.com:2380") },
	} {
		t.Run(cause, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.group("web", names, 0)
				in := w.LaunchMany("web", 2, launch{Tags: tags{"Role": "api"}})[0]
				w.sync(options{}, 0)
				harm(w)
				w.wantNoAnswer(in, 0, cause)
			})
		})
	}
}

func TestWhoamiAnswersDespiteWhatHidesNoName(t *testing.T) {
	scenario(t, func(w *world) {
		plain := w.group("web", "{id}.example.com {tag:Role}.example.com", 1, "dnsd:ttl", "soon")[0]
		w.Launch("web", launch{Tags: tags{"Role": "api"}})
		w.sync(options{}, 0)
		self, err := w.whoami(plain, 0)
		if diff := cmp.Diff(plan.Self{Instance: plain.ID, Group: "web", Names: []string{full(plain.ID)}, Shared: []string{}}, self); err != nil || diff != "" {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	})
}

func TestWhoamiSaysThatItWaitsForAVacancy(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "n{n}.example.com", 1, "dnsd:slots", "1")
		w.start()
		w.wantNoAnswer(w.Launch("web", launch{}), time.Minute, "waiting for a vacancy")
	})
}

func TestWhoamiWaitsUntilItsNamesAreInSync(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("etcd", "etcd-{n}.example.com", 0, "dnsd:srv", "_etcd._tcp.example.com:2380")
		w.start()
		w.Protect(w.zone, full("_etcd._tcp"), "SRV")
		time.AfterFunc(2*time.Minute, func() { w.Unprotect(w.zone, full("_etcd._tcp"), "SRV") })
		in := w.Launch("etcd", launch{})
		if _, err := w.whoami(in, 5*time.Minute); err != nil {
			t.Fatal(err)
		}
		for name, kind := range map[string]string{"etcd-0": "A", "_etcd._tcp": "SRV"} {
			if versions := w.MayAnswer(w.zone, full(name), kind); len(versions) != 1 || len(versions[0].Values) != 1 {
				t.Errorf("%s may be answered with %v", name, versions)
			}
		}

		began := time.Now()
		if _, err := w.whoami(in, 5*time.Minute); err != nil || time.Since(began) > time.Second {
			t.Errorf("with the names long in sync it took %s: %v", time.Since(began), err)
		}
		w.wantNoAnswer(w.Launch("etcd", launch{}), 10*time.Second, "give a longer --wait")
	})
}
