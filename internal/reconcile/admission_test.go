package reconcile_test

import (
	"testing"
	"time"

	"dnsd/internal/awssim"
)

func TestAnEmptyGroupWithAMistypedWeightStaysOutOfThePlainRecord(t *testing.T) {
	scenario(t, func(w *world) {
		main := w.group("main", web, 2)
		w.group("canary", web, 0)
		w.start()
		w.SetTag("canary", "dnsd:weight", "5%")
		time.Sleep(interval)
		w.neverPlainWith(w.Launch("canary", launch{}))
		w.wantShares(interval, share("plain", main...))
	})
}

func TestAWeightOutlastsThePlainNameAndTheEmptyOne(t *testing.T) {
	scenario(t, func(w *world) {
		main, canary := w.group("main", web, 1), w.group("canary", web, 1, "dnsd:weight", "5")
		w.start()
		w.SetTag("canary", "dnsd:weight", "5%")
		w.TerminateForReplacement(canary[0].ID)
		w.wantShares(interval, share("plain", main...))
		next := w.Launch("canary", launch{Replacement: true})
		w.wantShares(promptly, share("weight 100", main...), share("weight 5", next))

		w.putShare(awssim.RecordSet{SetIdentifier: "partner", Weight: 2, TTL: 300}, "10.9.9.9")
		w.TerminateForReplacement(main[0].ID, next.ID)
		w.wantShares(interval, "weight 2: 10.9.9.9")
		next = w.Launch("canary", launch{Replacement: true})
		w.wantShares(promptly, "weight 2: 10.9.9.9", share("weight 5", next))
	})
}

func TestARefusedCanaryServesOnlyWhileNobodyElseDoes(t *testing.T) {
	scenario(t, func(w *world) {
		main := w.group("main", web, 1)
		w.start()
		w.SetTag("main", "dnsd:pause", "true")
		canary := w.group("canary", web, 1, "dnsd:weight", "5", "dnsd:health-check", healthCheck)
		w.wantShares(2*interval, share("plain", main...))
		w.DeleteTag("main", "dnsd:pause")
		w.TerminateForReplacement(main[0].ID)
		w.wantShares(2*interval, share("plain", canary...))
		next := w.Launch("main", launch{Replacement: true})
		w.wantShares(interval, share("plain", next))
		w.SetHealthCheck(healthCheck, true)
		w.wantShares(time.Minute, share("weight 100", next), share("weight 5 if "+healthCheck, canary...))
	})
}

func TestAPolicyOutlastsTheReplacementOfAllMembers(t *testing.T) {
	for name, mistake := range map[string]func(*world){
		"a disagreement": func(w *world) { w.group("canary", web, 1, "dnsd:weight", "5") },
		"a typo":         func(w *world) { w.SetTag("main", "dnsd:routing", "latncy") },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				main := w.group("main", web, 1, "dnsd:routing", "latency")
				d := w.start()
				mistake(w)
				w.wantShares(interval, share("eu-west-1", main...))
				w.TerminateForReplacement(main[0].ID)
				w.wantShares(interval)
				d.stop()
				w.start()
				next := w.Launch("main", launch{Replacement: true})
				w.wantShares(promptly, share("eu-west-1", next))
			})
		})
	}
}

func TestAnUntaggedGroupStaysBesideOthersWhenItsCanaryGoes(t *testing.T) {
	scenario(t, func(w *world) {
		w.putShare(awssim.RecordSet{SetIdentifier: "partner", Weight: 2, TTL: 300}, "10.9.9.9")
		main := w.group("main", web, 1)
		w.group("canary", web, 1, "dnsd:weight", "5")
		d := w.start()
		w.ForceDeleteGroup("canary")
		w.TerminateForReplacement(main[0].ID)
		w.wantShares(2*interval, "weight 2: 10.9.9.9")
		next := w.Launch("main", launch{Replacement: true})
		w.wantShares(promptly, "weight 2: 10.9.9.9", share("weight 100", next))
		w.wantProblems(d.problems())
	})
}

func TestAMistypedWeightKeepsItsShareWithoutTheMarker(t *testing.T) {
	scenario(t, func(w *world) {
		main, canary := w.group("main", web, 1, "dnsd:weight", "95"), w.group("canary", web, 1, "dnsd:weight", "5")
		w.sync(options{}, 0)
		w.Remove(w.zone, "_dnsd."+web, "TXT")
		w.SetTag("main", "dnsd:weight", "9S")
		w.start()
		w.wantShares(interval, share("weight 95", main...), share("weight 5", canary...))
	})
}

func TestSharesWithoutAMarkerOrAGroupAreRemoved(t *testing.T) {
	for name, opts := range map[string]options{"sync": {}, "purge": {Purge: true}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.group("web", web, 1, "dnsd:routing", "az")
				w.sync(options{}, 0)
				w.Remove(w.zone, "_dnsd."+web, "TXT")
				w.ForceDeleteGroup("web")
				w.sync(opts, 0)
				w.wantEmpty(w.zone)
			})
		})
	}
}

func TestAdoptionOfAShareLeavesTheRest(t *testing.T) {
	adopt := options{Adopt: []string{web}, TakeOver: true}
	t.Run("a paused group", func(t *testing.T) {
		scenario(t, func(w *world) {
			members, old := w.group("web", web, 2, "dnsd:weight", "9"), w.group("old", web, 1, "dnsd:weight", "1")
			w.putShare(awssim.RecordSet{SetIdentifier: "old lambda", Weight: 7, TTL: 300}, members[0].PrivateIP)
			w.sync(options{}, 0)
			w.SetTag("old", "dnsd:pause", "true")
			w.sync(adopt, 0)
			w.wantShares(0, share("weight 9", members...), share("weight 1", old...))
			w.sync(options{Purge: true}, 0)
			w.wantEmpty(w.zone)
		})
	})
	t.Run("another type", func(t *testing.T) {
		scenario(t, func(w *world) {
			members := w.group("web", web, 1, "dnsd:weight", "9")
			w.putShare(awssim.RecordSet{SetIdentifier: "blue", Weight: 1, TTL: 300}, members[0].PrivateIP)
			w.Put(w.zone, awssim.RecordSet{Name: web, Type: "AAAA", SetIdentifier: "blue", Weight: 1, TTL: 300, Values: []string{"2001:db8::9"}})
			w.sync(adopt, 0)
			w.wantShares(0, share("weight 9", members...))
			w.wantIn(w.zone, "web", "AAAA", "2001:db8::9")
		})
	})
	t.Run("a share that keeps the name from being plain", func(t *testing.T) {
		scenario(t, func(w *world) {
			members := w.group("web", web, 1)
			w.putShare(awssim.RecordSet{SetIdentifier: "blue", Weight: 1, TTL: 300}, members[0].PrivateIP)
			w.putShare(awssim.RecordSet{SetIdentifier: "partner", Weight: 2, TTL: 300}, "10.9.9.9")
			w.wantProblems(w.sync(adopt, 0).Problems, "Give the groups here a dnsd:weight")
			w.wantShares(0, share("weight 1", members...), "weight 2: 10.9.9.9")
		})
	})
}

func TestTheDrainOfALastShareOutlastsACutInTheTTLAndARestart(t *testing.T) {
	scenario(t, func(w *world) {
		member := w.group("web", web, 1, "dnsd:routing", "latency", "dnsd:drain", "true", "dnsd:ttl", "200")[0]
		d := w.start()
		w.SetTag("web", "dnsd:ttl", "5")
		time.Sleep(interval)
		w.TerminateForReplacement(member.ID)
		time.Sleep(2 * time.Second)
		d.stop()
		w.start()
		time.Sleep(200 * time.Second)
		if in, _ := w.Instance(member.ID); in.LifecycleState != "Terminating:Wait" {
			w.t.Fatalf("released while resolvers may have it: %s", in.LifecycleState)
		}
		time.Sleep(2 * time.Minute)
	})
}
