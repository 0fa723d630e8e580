package reconcile_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

func TestACanaryIsOneTagAndTheNameAlwaysAnswers(t *testing.T) {
	scenario(t, func(w *world) {
		main := w.group("main", poolAndOwn, 3)
		d := w.start()
		w.keepAnswering()
		canary := w.group("canary", poolAndOwn, 1, "dnsd:weight", "5")
		w.neverPlainWith(canary[0])
		w.wantShares(promptly, share("weight 100", main...), share("weight 5", canary...))
		w.want(canary[0].ID, canary[0].PrivateIP)

		before := w.writes.Load()
		w.SetTag("canary", "dnsd:weight", " 50 ")
		w.wantShares(interval, share("weight 100", main...), share("weight 50", canary...))
		if n := w.writes.Load() - before; n != 1 {
			w.t.Errorf("a new weight took %d writes", n)
		}

		w.Terminate(canary[0].ID)
		w.wantShares(promptly, share("plain", main...))
		second := w.Launch("canary", launch{})
		w.neverPlainWith(second)
		w.wantShares(promptly, share("weight 100", main...), share("weight 50", second))

		w.loseEvents()
		w.ForceDeleteGroup("canary")
		w.wantShares(2*interval, share("plain", main...))
		w.wantProblems(d.problems())
		if n := len(w.Records(w.zone)); n != 2+2*(1+len(main)) {
			w.t.Errorf("the zone holds %d sets: %v", n, w.Records(w.zone))
		}
	})
}

func TestACanaryWhoseTagsGoIsNeverInThePlainRecord(t *testing.T) {
	scenario(t, func(w *world) {
		main, canary := w.group("main", web, 2), w.group("canary", web, 1, "dnsd:weight", "5")
		w.neverPlainWith(canary[0])
		w.start()
		w.DeleteTag("canary", "dnsd:name")
		w.wantShares(interval, share("weight 100", main...), share("weight 5", canary...))
		w.DeleteTag("canary", "dnsd:weight")
		w.wantShares(interval, share("plain", main...))
	})
}

func TestAStandbyAnswersOnlyWhenTheOthersAreEmpty(t *testing.T) {
	scenario(t, func(w *world) {
		main, standby := w.group("main", web, 1), w.group("standby", web, 1, "dnsd:weight", "0")
		w.start()
		w.keepAnswering()
		answers := func(want awssim.Instance) {
			w.t.Helper()
			time.Sleep(interval)
			for range 50 {
				if got := w.Resolve(w.zone, web, "A", awssim.Asker{}); !slices.Equal(got, private(want)) {
					w.t.Fatalf("a lookup got %v, want %s", got, want.PrivateIP)
				}
			}
		}
		answers(main[0])
		w.SetHealthy(main[0].ID, false)
		answers(standby[0])
		w.Terminate(main[0].ID)
		answers(standby[0])
		answers(w.Launch("main", launch{}))
	})
}

func TestEachRegionKeepsItsOwnShare(t *testing.T) {
	scenario(t, func(w *world) {
		w.SetHealthCheck(healthCheck, true)
		here := w.group("here", web, 2, "dnsd:routing", "Latency", "dnsd:health-check", strings.ToUpper(healthCheck))
		there := w.group("there", web, 1, "dnsd:routing", "latency", "dnsd:owner", "us-east-1", "dnsd:ttl", "5")
		w.putShare(awssim.RecordSet{SetIdentifier: "by hand", Region: "ap-south-1", TTL: 3600}, "10.9.9.9")
		byHand, ours := "ap-south-1: 10.9.9.9", "eu-west-1 if "+healthCheck
		a, b := w.start(), w.startIn("us-east-1")
		w.keepAnswering()
		w.wantShares(0, byHand, share(ours, here...), share("us-east-1", there...))

		w.Terminate(there[0].ID)
		w.SetDesired("there", 1)
		w.wantShares(promptly, byHand, share(ours, here...))
		w.Terminate(here[0].ID)
		next := w.Launch("there", launch{})
		w.wantShares(promptly, byHand, share(ours, here[1]), share("us-east-1", next))
		w.wantProblems(append(a.problems(), b.problems()...))

		w.SetHealthCheck(healthCheck, false)
		if got := w.Resolve(w.zone, web, "A", awssim.Asker{Region: "eu-west-1"}); slices.Contains(got, here[1].PrivateIP) {
			w.t.Errorf("a region whose check fails still answers: %v", got)
		}
	})
}

func TestAnEmptyRoutedNameIsParkedOnlyOnRequestAndAlone(t *testing.T) {
	scenario(t, func(w *world) {
		member := w.group("web", web, 1, "dnsd:routing", "latency")[0]
		w.start()
		w.Terminate(member.ID)
		w.SetDesired("web", 1)
		w.wantShares(promptly)
		w.SetDesired("web", 0)
		time.Sleep(interval)
		w.wantEmpty(w.zone)
		w.SetTag("web", "dnsd:empty", "park")
		w.wantShares(interval, "plain: "+parked)
		member = w.Launch("web", launch{})
		w.wantShares(promptly, share("eu-west-1", member))
		w.putShare(awssim.RecordSet{SetIdentifier: "other", Region: "us-east-1", TTL: 60}, "10.9.9.9")
		w.Terminate(member.ID)
		w.wantShares(3*time.Second, "us-east-1: 10.9.9.9")
	})
}

func TestLookupsStayInTheirAvailabilityZone(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", web+" *.web.example.com", 0, "dnsd:routing", "az", "dnsd:address", "private ipv6")
		a, b := w.Launch("web", launch{Zone: "eu-west-1a", IPv6: true}), w.Launch("web", launch{Zone: "eu-west-1b", IPv6: true})
		w.start()
		w.keepAnswering()
		w.wantShares(0, share("euw1-az1", a), share("euw1-az2", b), share("global", a, b))
		if got := w.Resolve(w.zone, "x.web.example.com", "AAAA", awssim.Asker{Zone: "eu-west-1b"}); !slices.Equal(got, []string{b.IPv6}) {
			w.t.Errorf("the wildcard answers %v in the second zone", got)
		}
		w.Terminate(b.ID)
		w.wantShares(promptly, share("euw1-az1", a), share("global", a))
		if got := w.Resolve(w.zone, web, "A", awssim.Asker{Zone: "eu-west-1b"}); !slices.Equal(got, private(a)) {
			w.t.Errorf("a zone without members gets %v", got)
		}
	})
}

func TestTheSecondRegionWithZonalRoutingFallsBackOnItsRegion(t *testing.T) {
	scenario(t, func(w *world) {
		w.putShare(awssim.RecordSet{SetIdentifier: "other", Location: "global", TTL: 300}, "10.9.9.9")
		w.group("web", web, 0, "dnsd:routing", "az")
		a := w.Launch("web", launch{Zone: "eu-west-1a"})
		d := w.start()
		w.wantShares(0, "global: 10.9.9.9", share("euw1-az1", a), share("eu-west-1", a))
		w.wantProblems(d.problems())
	})
}

func TestMultivalueKeepsAStableHundred(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", web, 0, "dnsd:routing", "multivalue", "dnsd:address", "private ipv6")
		members := w.LaunchMany("web", 130, launch{IPv6: true})
		d := w.start()
		first := w.Values(w.zone, web, "A")
		if len(first) != 100 || len(w.Resolve(w.zone, web, "A", awssim.Asker{})) != 8 {
			w.t.Fatalf("%d members are published", len(first))
		}
		w.wantProblems(d.problems(), "more A values", "more AAAA values")
		w.LaunchMany("web", 5, launch{})
		w.after(interval, "web", first...)
		// Every set is swapped, which is more than the budget gives a batch of small edits.
		for _, ttl := range []string{"10", "20", "30", "40", "50"} {
			w.SetTag("web", "dnsd:ttl", ttl)
			w.Terminate(members[len(members)-1].ID)
			members = members[:len(members)-1]
			time.Sleep(promptly)
		}
		time.Sleep(5 * time.Second)
		w.wantTTL("web", 50)
	})
}

func TestEveryChangeOfPolicyIsOneBatch(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", web, 0)
		a := w.Launch("web", launch{Zone: "eu-west-1a"})
		w.start()
		w.keepAnswering()
		layouts := map[string][]string{
			"plain": {share("plain", a)}, "latency": {share("eu-west-1", a)}, "weighted": {share("weight 100", a)},
			"multivalue": {share("multivalue", a)}, "az": {share("euw1-az1", a), share("global", a)},
		}
		for _, policy := range strings.Fields("latency az weighted multivalue plain az latency plain weighted az multivalue latency weighted plain multivalue az plain") {
			before := w.writes.Load()
			w.SetTag("web", "dnsd:routing", policy)
			w.wantShares(interval, layouts[policy]...)
			if n := w.writes.Load() - before; n != 1 {
				w.t.Fatalf("going to %s took %d writes", policy, n)
			}
		}
		if records := w.Records(w.zone); len(records) != 4 || !strings.HasPrefix(records[3].Values[0], `"dnsd1 `) {
			w.t.Errorf("the plain name is not as it was: %v", records)
		}
	})
}

func TestLargeRoutedNamesFitARequestAndKeepTheCanary(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("main", web, 0, "dnsd:address", "private ipv6")
		w.LaunchMany("main", 450, launch{IPv6: true})
		d := w.start()
		w.keepAnswering()
		w.group("canary", web, 0, "dnsd:weight", "5", "dnsd:address", "private ipv6")
		canary := w.LaunchMany("canary", 1, launch{IPv6: true})
		time.Sleep(interval)
		if !slices.Contains(w.shares("A"), share("weight 5", canary...)) || !slices.Contains(w.shares("AAAA"), "weight 5: "+canary[0].IPv6) {
			w.t.Fatal("the canary is crowded out")
		}
		w.ForceDeleteGroup("canary")
		w.SetTag("main", "dnsd:routing", "az")
		time.Sleep(2 * interval)
		w.SetTag("main", "dnsd:ttl", "30")
		time.Sleep(interval)
		if got := w.Resolve(w.zone, web, "A", awssim.Asker{}); len(got) != 200 {
			w.t.Errorf("the share for all zones has %d members", len(got))
		}
		w.wantProblems(d.problems(), "more A values", "more AAAA values")
	})
}

func TestAShareIsDrained(t *testing.T) {
	scenario(t, func(w *world) {
		w.putShare(awssim.RecordSet{SetIdentifier: "by hand", Weight: 10, TTL: 3600}, "10.9.9.9")
		members := w.group("web", web, 2, "dnsd:weight", "90", "dnsd:ttl", "30", "dnsd:drain", "true")
		w.start()
		w.Terminate(members[0].ID)
		w.wantShares(promptly, "weight 10: 10.9.9.9", share("weight 90", members[1]))
		time.Sleep(propagation + 28*time.Second)
		if in, _ := w.Instance(members[0].ID); in.LifecycleState != "Terminating:Wait" {
			w.t.Fatalf("released while resolvers may have it: %s", in.LifecycleState)
		}
		time.Sleep(10 * time.Second)
		if in, _ := w.Instance(members[0].ID); in.State != "terminated" {
			w.t.Fatalf("still held: %s", in.LifecycleState)
		}
	})
}
