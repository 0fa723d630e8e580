package reconcile_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

func TestAMistakeLeavesTheRoutingAndFollowsTheFleet(t *testing.T) {
	for name, mistake := range map[string]struct {
		remove, key, value, problem string
	}{
		"weight":       {"", "dnsd:weight", "5%", "not a weight"},
		"too large":    {"", "dnsd:weight", "256", "not a weight"},
		"key":          {"dnsd:weight", "dnsd:wieght", "5", "no such tag"},
		"prefix":       {"dnsd:weight", "dnsd-weight", "5", "mistyped dnsd:weight"},
		"label":        {"dnsd:weight", "dnsd:x:weight", "5", "no effect without"},
		"two policies": {"", "dnsd:routing", "latency", "cannot have both"},
		"disagreement": {"dnsd:weight", "dnsd:routing", "az", "disagree"},
	} {
		mistype := func(w *world) {
			w.DeleteTag("canary", mistake.remove)
			w.SetTag("canary", mistake.key, mistake.value)
		}
		t.Run(name+" in a published canary", func(t *testing.T) {
			scenario(t, func(w *world) {
				main, canary := w.group("main", web, 2, "dnsd:weight", "95"), w.group("canary", web, 1, "dnsd:weight", "5")
				d := w.start()
				mistype(w)
				w.silent(interval)
				w.wantProblems(d.problems(), mistake.problem)
				w.Terminate(canary[0].ID)
				w.Terminate(main[0].ID)
				w.wantShares(promptly, share("weight 95", main[1]))
				d.stop()
				w.start()
				w.wantShares(0, share("weight 95", main[1]))
				next := w.Launch("canary", launch{})
				w.wantShares(promptly, share("weight 95", main[1]), share("weight 5", next))
			})
		})
		t.Run(name+" in a new canary", func(t *testing.T) {
			scenario(t, func(w *world) {
				main := w.group("main", web, 2)
				w.group("canary", web, 0, "dnsd:weight", "5")
				mistype(w)
				d := w.start()
				w.neverPlainWith(w.Launch("canary", launch{}))
				w.Terminate(main[0].ID)
				w.wantShares(interval, share("plain", main[1]))
				w.wantProblems(d.problems(), mistake.problem)
			})
		})
	}
}

func TestAMistypedPolicyOfTheOnlyGroupTakesNoNameAway(t *testing.T) {
	scenario(t, func(w *world) {
		first := w.group("web", web, 1, "dnsd:routing", "latncy")[0]
		d := w.start()
		w.wantShares(0, share("plain", first))
		w.SetTag("web", "dnsd:routing", "latency")
		w.wantShares(interval, share("eu-west-1", first))
		w.SetTag("web", "dnsd:routing", "latncy")
		second := w.Launch("web", launch{})
		w.wantShares(interval, share("eu-west-1", first, second))
		w.wantProblems(d.problems(), "no routing policy")
	})
}

func TestAHealthCheckThatDoesNotExistLeavesNoAddressDangling(t *testing.T) {
	scenario(t, func(w *world) {
		w.SetHealthCheck(healthCheck, true)
		members := w.group("web", web, 3, "dnsd:weight", "7", "dnsd:health-check", healthCheck)
		d := w.start()
		w.SetTag("web", "dnsd:health-check", healthCheck2)
		time.Sleep(interval)
		w.Terminate(members[0].ID)
		w.wantShares(5*time.Second, share("weight 7 if "+healthCheck, members[1:]...))
		time.Sleep(interval)
		w.wantProblems(d.problems(), "No health check exists")
		w.SetHealthCheck(healthCheck2, true)
		w.wantShares(time.Minute, share("weight 7 if "+healthCheck2, members[1:]...))
	})
}

func TestATargetThatCannotBeDeletedLosesItsAlias(t *testing.T) {
	scenario(t, func(w *world) {
		main, canary := w.group("main", web, 1), w.group("canary", web, 1, "dnsd:weight", "5")
		w.start()
		var target string
		for _, set := range w.Records(w.zone) {
			if set.Weight == 5 {
				target = set.Alias
			}
		}
		w.Guard(w.zone, target, "A")
		w.Terminate(canary[0].ID)
		w.wantShares(5*time.Second, share("weight 100", main...))
		w.want(target, parked)
		w.Unprotect(w.zone, target, "A")
		w.wantShares(time.Minute, share("plain", main...))
		w.want(target)
	})
}

func TestAnotherPolicyIsAConflictThatSaysWhatToDo(t *testing.T) {
	for name, c := range map[string]struct {
		set            awssim.RecordSet
		routing, texts string
	}{
		"weights against latency": {awssim.RecordSet{SetIdentifier: "x", Weight: 1}, "latency", "Give the groups here a dnsd:weight; or have the others"},
		"latency against plain":   {awssim.RecordSet{SetIdentifier: "x", Region: "us-east-1"}, "", "Give the groups here dnsd:routing = latency"},
		"plain against latency":   {awssim.RecordSet{}, "latency", "Make that record a share"},
		"the same region":         {awssim.RecordSet{SetIdentifier: "x", Region: "eu-west-1"}, "latency", "share for eu-west-1"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.putShare(c.set, "10.9.9.9")
				w.group("web", web, 1, "dnsd:routing", c.routing)
				w.wantProblems(w.start().problems(), c.texts)
				if w.writes.Load() > 0 {
					w.t.Errorf("the zone was written to: %v", w.Records(w.zone))
				}
			})
		})
	}
}

func TestASecondRegionJoinsOnceTheFirstIsRouted(t *testing.T) {
	scenario(t, func(w *world) {
		here := w.group("here", web, 2)
		there := w.group("there", web, 1, "dnsd:routing", "latency", "dnsd:owner", "us-east-1")
		a, b := w.start(), w.startIn("us-east-1")
		w.wantProblems(b.problems(), "Give that owner's groups dnsd:routing = latency too")
		w.SetTag("here", "dnsd:routing", "latency")
		w.wantShares(audit, share("eu-west-1", here...), share("us-east-1", there...))

		w.DeleteTag("here", "dnsd:routing")
		w.Terminate(here[0].ID)
		w.wantShares(3*time.Second, share("eu-west-1", here[1]), share("us-east-1", there...))
		w.wantProblems(append(a.problems(), b.problems()...), "Give the groups here dnsd:routing = latency")
	})
}

func TestHandEditsToSharesAreUndone(t *testing.T) {
	for name, edit := range map[string]func(w *world, alias awssim.RecordSet){
		"weight": func(w *world, alias awssim.RecordSet) { alias.Weight = 200; w.Put(w.zone, alias) },
		"alias": func(w *world, alias awssim.RecordSet) {
			alias.Alias, alias.EvaluatesTarget = "elsewhere.example.com", true
			w.Put(w.zone, alias)
		},
		"target":         func(w *world, alias awssim.RecordSet) { w.put(alias.Alias, "A", "10.9.9.9") },
		"target deleted": func(w *world, alias awssim.RecordSet) { w.Remove(w.zone, alias.Alias, "A") },
		"alias deleted":  func(w *world, _ awssim.RecordSet) { w.Remove(w.zone, web, "A") },
		"marker deleted": func(w *world, _ awssim.RecordSet) { w.Remove(w.zone, "_dnsd."+web, "TXT") },
	} {
		for _, restarts := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				scenario(t, func(w *world) {
					members := w.group("web", web, 2, "dnsd:weight", "9")
					d, before := w.start(), len(w.Records(w.zone))
					alias, _ := w.Record(w.zone, web, "A")
					if edit(w, alias); restarts {
						d.stop()
						d = w.start()
					}
					w.wantShares(audit, share("weight 9", members...))
					w.wantProblems(d.problems())
					if after := w.Records(w.zone); len(after) != before {
						w.t.Errorf("the zone holds %v", after)
					}
				})
			})
		}
	}
}

func TestAdoptionTakesOnlyTheSharesThatAreReplaced(t *testing.T) {
	scenario(t, func(w *world) {
		members := w.group("web", web, 2, "dnsd:weight", "9")
		w.putShare(awssim.RecordSet{SetIdentifier: "old lambda", Weight: 1, TTL: 300}, members[0].PrivateIP, "10.8.8.8")
		w.putShare(awssim.RecordSet{SetIdentifier: "partner", Weight: 2, TTL: 300}, "10.9.9.9")
		w.sync(options{}, 0)
		w.wantShares(0, "weight 1: "+members[0].PrivateIP+" 10.8.8.8", "weight 2: 10.9.9.9", share("weight 9", members...))
		w.wantProblems(w.sync(options{Adopt: []string{web}, TakeOver: true}, 0).Problems)
		w.wantShares(0, "weight 2: 10.9.9.9", share("weight 9", members...))

		w.keepAnswering()
		before := len(w.Records(w.zone))
		w.SetTag("web", "dnsd:owner", "blue")
		w.wantProblems(w.sync(options{Adopt: []string{web}, TakeOver: true, Owner: "blue"}, 0).Problems)
		w.wantShares(0, "weight 2: 10.9.9.9", share("weight 9", members...))
		w.wantProblems(w.sync(options{}, 0).Problems)
		if after := w.Records(w.zone); len(after) != before {
			w.t.Errorf("the zone holds %v", after)
		}
	})
}

func TestAPlainRecordThatIsRightIsAdoptedIntoAShare(t *testing.T) {
	scenario(t, func(w *world) {
		members := w.group("web", web, 2, "dnsd:routing", "latency")
		w.put("web", "A", private(members...)...)
		w.keepAnswering()
		w.start()
		w.wantShares(0, share("eu-west-1", members...))
	})
}

func TestPurgeLeavesTheSharesOfOthers(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("here", web, 2, "dnsd:routing", "multivalue")
		there := w.group("there", web, 1, "dnsd:routing", "multivalue", "dnsd:owner", "b")
		w.group("zonal", "zonal.example.com", 3, "dnsd:routing", "az")
		w.sync(options{}, 0)
		w.sync(options{Owner: "b"}, 0)
		w.sync(options{Purge: true}, 0)
		w.wantShares(0, share("multivalue", there...))
		w.sync(options{Purge: true, Owner: "b"}, 0)
		w.wantEmpty(w.zone)
	})
}

func TestANameTooLongToRouteIsAProblem(t *testing.T) {
	scenario(t, func(w *world) {
		long := strings.Repeat(strings.Repeat("a", 55)+".", 4) + "example.com"
		members := w.group("web", long, 1, "dnsd:routing", "latency")
		w.wantProblems(w.start().problems(), "too long to be routed")
		w.want(long+".", private(members...)...)
	})
}

func TestAShareThatCanBeNeitherDeletedNorParkedIsRetriedSlowly(t *testing.T) {
	scenario(t, func(w *world) {
		w.putShare(awssim.RecordSet{SetIdentifier: "other", Region: "us-east-1", TTL: 60}, "10.9.9.9")
		member := w.group("web", web, 1, "dnsd:routing", "latency")[0]
		d := w.start()
		w.Protect(w.zone, web, "A")
		w.Terminate(member.ID)
		time.Sleep(5 * time.Minute)
		w.wantRequestsUnder(60)
		w.wantProblems(d.problems(), "refuses the write")
		w.Unprotect(w.zone, web, "A")
		w.wantShares(time.Minute, "us-east-1: 10.9.9.9")
	})
}

func TestAdoptionReplacesTheRegionsHandMadeAlias(t *testing.T) {
	scenario(t, func(w *world) {
		members := w.group("web", web, 1, "dnsd:routing", "latency")
		for _, region := range []string{"eu-west-1", "us-east-1"} {
			w.put(region, "A", "10.9.9.9")
			w.putShare(awssim.RecordSet{SetIdentifier: region, Region: region, Alias: full(region), AliasZoneID: w.zone, EvaluatesTarget: true})
		}
		w.wantProblems(w.sync(options{Adopt: []string{web}, TakeOver: true}, 0).Problems)
		w.wantShares(0, share("eu-west-1", members...), "us-east-1: 10.9.9.9")
	})
}

func TestAFullZoneKeepsTheCanaryOutOnlyWhileOthersServe(t *testing.T) {
	scenario(t, func(w *world) {
		main := w.group("main", web, 2)
		w.start()
		w.SetZoneLimit(w.zone, len(w.Records(w.zone)))
		canary := w.group("canary", web, 1, "dnsd:weight", "5")
		w.Terminate(main[0].ID)
		w.wantShares(interval, share("plain", main[1]))
		w.Terminate(main[1].ID)
		w.wantShares(interval, share("plain", canary...))
		w.SetZoneLimit(w.zone, 100)
		w.wantShares(time.Minute, share("weight 5", canary...))
	})
}

func TestAHeldGroupsSharesComeBackWithoutTheirMarker(t *testing.T) {
	for _, deleted := range []string{"_dnsd.web TXT", "_dnsd.web TXT web A"} {
		t.Run(deleted, func(t *testing.T) {
			scenario(t, func(w *world) {
				members := w.group("web", web, 2, "dnsd:routing", "latency", "dnsd:tll", "30")
				w.sync(options{}, 0)
				for record := range slices.Chunk(strings.Fields(deleted), 2) {
					w.Remove(w.zone, full(record[0]), record[1])
				}
				w.Terminate(members[0].ID)
				w.start()
				w.wantShares(interval, share("eu-west-1", members[1]))
			})
		})
	}
}

func TestAShareThatNobodyAsksForIsNotParkedBesideOthers(t *testing.T) {
	scenario(t, func(w *world) {
		w.putShare(awssim.RecordSet{SetIdentifier: "other", Region: "us-east-1", TTL: 60}, "10.9.9.9")
		w.group("web", web, 1, "dnsd:routing", "latency")
		w.start()
		w.Protect(w.zone, web, "A")
		w.ForceDeleteGroup("web")
		time.Sleep(time.Minute)
		w.Unprotect(w.zone, web, "A")
		w.wantShares(35*time.Second, "us-east-1: 10.9.9.9")
	})
}

func TestAMistypedGroupsLastMemberLeavesSharesWithoutAMarker(t *testing.T) {
	scenario(t, func(w *world) {
		member := w.group("web", web, 1, "dnsd:routing", "latency")[0]
		w.sync(options{}, 0)
		w.SetTag("web", "dnsd:name", "web..example.com")
		w.Remove(w.zone, full("_dnsd.web"), "TXT")
		w.AddHook("web", awssim.Hook{Name: "backup", Transition: awssim.Terminating, Timeout: time.Hour})
		w.TerminateForReplacement(member.ID)
		w.start()
		w.wantShares(audit)
	})
}

func TestATypoHoldsSharesThatHaveLostTheirMarker(t *testing.T) {
	// The zone can be read before the members are described, or after.
	for _, delay := range []time.Duration{0, 3 * time.Second} {
		t.Run(delay.String(), func(t *testing.T) {
			scenario(t, func(w *world) {
				members := w.group("web", web, 2, "dnsd:routing", "latency")
				w.sync(options{}, 0)
				w.SetTag("web", "dnsd:name", "web..example.com")
				w.Remove(w.zone, full("_dnsd.web"), "TXT")
				w.Intercept(func(c awssim.Call) (fault awssim.Fault) {
					if c.Service == "ec2" {
						fault.DelayBefore = delay
					}
					return fault
				})
				w.start()
				w.wantShares(audit, share("eu-west-1", members...))
				w.Terminate(members[0].ID)
				w.wantShares(interval+delay, share("eu-west-1", members[1]))
			})
		})
	}
}
