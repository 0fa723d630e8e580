package reconcile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/awssim"
)

func TestIgnoranceDeletesNothing(t *testing.T) {
	restart := func(w *world, opts options) { w.daemons[0].stop(); w.start(opts) }
	for name, harm := range map[string]func(*world){
		"a failed page of groups": func(w *world) {
			w.fail(func(c awssim.Call) bool { return c.Service == "autoscaling" && c.LaterPage })
			restart(w, options{})
		},
		"a failed page of records": func(w *world) {
			w.fail(func(c awssim.Call) bool { return c.Service == "route53" && c.LaterPage })
		},
		"EC2 failing after a restart": func(w *world) {
			w.fail(func(c awssim.Call) bool { return c.Service == "ec2" })
			restart(w, options{})
		},
		"a group missing from one listing":       func(w *world) { w.OmitGroup("web", 1) },
		"a group missing from the first listing": func(w *world) { w.OmitGroup("web", 1); restart(w, options{}) },
		"a mistyped key":                         func(w *world) { w.DeleteTag("web", "dnsd:name"); w.SetTag("web", "dnsd:naem", poolAndOwn) },
		"a mistyped placeholder":                 func(w *world) { w.SetTag("web", "dnsd:name", "web.example.com {di}.example.com") },
		"a mistyped domain":                      func(w *world) { w.SetTag("web", "dnsd:name", "web.exmaple.com {id}.exmaple.com") },
		"an emptied name":                        func(w *world) { w.SetTag("web", "dnsd:name", " ") },
		"a mistyped address":                     func(w *world) { w.SetTag("web", "dnsd:address", "privat") },
		"a mistyped zone":                        func(w *world) { w.SetTag("web", "dnsd:zone", "Z404") },
		"a mistyped TTL":                         func(w *world) { w.SetTag("web", "dnsd:ttl", "3o") },
		"a mistyped owner":                       func(w *world) { w.SetTag("web", "dnsd:owner", "dfeault"); restart(w, options{}) },
		"another account":                        func(w *world) { w.SetAccount("dnsd1", "999999999999"); restart(w, options{}) },
		"another owner":                          func(w *world) { restart(w, options{Owner: "staging"}) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				for i := range 101 {
					w.AddGroup(fmt.Sprint("other", i), nil)
				}
				w.group("web", poolAndOwn+" n{n}.example.com", 160, "dnsd:ttl", "30")
				w.start()
				time.Sleep(interval)
				before := w.Records(w.zone)
				harm(w)
				time.Sleep(3 * audit)
				if diff := cmp.Diff(before, w.Records(w.zone)); diff != "" || len(before) < 640 {
					t.Errorf("of %d record sets (-before +after):\n%.2000s", len(before), diff)
				}
			})
		})
	}
}

func TestHeldRecordsLoseMembersThatLeave(t *testing.T) {
	for tag, value := range map[string]string{"dnsd:name": "{oops}.example.com", "dnsd:owner": "other"} {
		t.Run(tag, func(t *testing.T) {
			scenario(t, func(w *world) {
				members := w.group("web", poolAndOwn, 3)
				d := w.start()
				w.SetTag("web", tag, value)
				time.Sleep(interval)
				w.wantProblems(d.problems(), value)
				w.Terminate(members[0].ID)
				w.after(promptly, "web", private(members[1:]...)...)
				w.want(members[0].ID)

				d.stop()
				w.Terminate(members[1].ID)
				w.start()
				w.after(2*time.Second, "web", members[2].PrivateIP)
				w.want(members[1].ID)
				w.want(members[2].ID, members[2].PrivateIP)
			})
		})
	}
}

func TestHandEditsAreRepairedByTheNextAudit(t *testing.T) {
	for name, edit := range map[string]func(w *world, name string){
		"deleted": func(w *world, name string) { w.Remove(w.zone, name, "A") },
		"edited":  func(w *world, name string) { w.put(name+".", "A", "10.9.9.9") },
		"marker deleted": func(w *world, name string) {
			w.Remove(w.zone, strings.Replace("_dnsd."+name, ".*", "-wild", 1), "TXT")
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				in := w.group("web", poolAndOwn+" *.example.com", 1)[0]
				w.group("idle", "idle.example.com", 0, "dnsd:empty", "park")
				w.start()
				time.Sleep(interval)
				count := len(w.Records(w.zone))
				for _, name := range []string{"web", in.ID, "*", "idle"} {
					edit(w, full(name))
				}
				w.after(audit-interval, "web", in.PrivateIP)
				w.want(in.ID, in.PrivateIP)
				w.want("*", in.PrivateIP)
				w.want("idle", parked)
				if w.wantTTL("web", 60); len(w.Records(w.zone)) != count {
					t.Errorf("the zone holds %v, want %d sets", w.Records(w.zone), count)
				}
			})
		})
	}
}

func TestAnAddressLeavesEvenIfItsMarkerWasDeleted(t *testing.T) {
	scenario(t, func(w *world) {
		in := w.group("web", poolAndOwn, 1)[0]
		w.start()
		w.Remove(w.zone, "_dnsd."+full(in.ID), "TXT")
		w.Terminate(in.ID)
		time.Sleep(promptly)
		w.wantEmpty(w.zone)
	})
}

func TestOtherPeoplesRecordsAreLeftAlone(t *testing.T) {
	scenario(t, func(w *world) {
		w.put("cname", "CNAME", "elsewhere.example.net.")
		w.put("plain", "A", "10.9.9.9")
		w.Put(w.zone, awssim.RecordSet{Name: full("alias"), Type: "A", Alias: full("plain"), AliasZoneID: w.zone})
		w.Put(w.zone, awssim.RecordSet{Name: full("weighted"), Type: "A", TTL: 60, Values: []string{"10.9.9.8"}, SetIdentifier: "blue", Weight: 1})
		w.put("_dnsd.newer", "TXT", `"dnsd3 anything at all"`)
		w.put("_dnsd.noted", "TXT", `"a note"`)
		w.put("mail", "MX", "10 mx.example.net.")
		w.put("mail", "TXT", `"v=spf1 -all"`)
		w.group("theirs", "theirs.example.com", 1, "dnsd:owner", "them")
		w.sync(options{Owner: "them"}, 0)
		before := w.Records(w.zone)

		names := []string{"cname", "plain", "alias", "weighted", "newer", "noted", "theirs", "mail"}
		in := w.group("web", strings.Join(names, ".example.com ")+".example.com", 1)[0]
		d := w.start(options{Adopt: []string{full("cname"), full("alias"), full("theirs"), full("newer")}})
		w.want("mail", in.PrivateIP)
		w.wantProblems(d.problems(), "a CNAME", "--adopt plain.example.com", "alias.example.com", "weighted.example.com", "newer version", "not a marker", "another dnsd owner")

		w.DeleteGroup("web")
		time.Sleep(audit)
		if diff := cmp.Diff(before, w.Records(w.zone)); diff != "" {
			t.Errorf("(-before +after):\n%s", diff)
		}
	})
}

func TestARecordReplacedByAnAliasIsGivenUp(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "web.example.com", 1)
		d := w.start()
		alias := awssim.RecordSet{Name: full("web"), Type: "A", Alias: "lb.example.net", AliasZoneID: "Z2"}
		w.Put(w.zone, alias)
		w.Launch("web", launch{})
		time.Sleep(interval)
		w.wantProblems(d.problems(), "an alias")
		if set, _ := w.Record(w.zone, full("web"), "A"); set.Alias == "" || len(w.Records(w.zone)) != 3 {
			t.Errorf("want the alias and no marker, got %v", w.Records(w.zone))
		}
	})
}

func TestOnlySyncTakesANameFromAnotherOwner(t *testing.T) {
	scenario(t, func(w *world) {
		first := w.group("web", "web.example.com", 1)[0]
		old := w.start()
		w.SetTag("web", "dnsd:owner", "New")
		second := w.Launch("web", launch{})
		taking := options{Owner: "new", Adopt: []string{"web.example.com"}}
		w.wantProblems(w.sync(taking, 0).Problems, "another dnsd owner")
		w.want("web", first.PrivateIP)

		taking.TakeOver = true
		w.wantProblems(w.sync(taking, 0).Problems)
		w.after(audit, "web", private(first, second)...)
		w.wantProblems(old.problems())
	})
}

func TestPurgeRemovesOnlyTheOwnersRecords(t *testing.T) {
	scenario(t, func(w *world) {
		w.put("plain", "A", "10.9.9.9")
		w.group("theirs", "theirs-{n}.example.com", 1, "dnsd:owner", "them")
		w.sync(options{Owner: "them"}, 0)
		before := w.Records(w.zone)
		w.group("web", poolAndOwn+" n{n}.example.com", 400, "dnsd:srv", "_web._tcp.example.com:80")
		w.sync(options{}, 0)
		w.fail(func(c awssim.Call) bool { return c.Service == "autoscaling" || c.Service == "ec2" })
		w.wantProblems(w.sync(options{Purge: true}, 0).Problems)
		if diff := cmp.Diff(before, w.Records(w.zone)); diff != "" {
			t.Errorf("(-before +after):\n%.2000s", diff)
		}
	})
}

func TestAParkingAddressAdoptsNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.put("www", "A", "203.0.113.9")
		w.group("web", "www.example.com", 1, "dnsd:empty", "203.0.113.9")
		w.wantProblems(w.start().problems(), "did not make")
		w.DeleteGroup("web")
		w.after(audit, "www", "203.0.113.9")
	})
}

func TestAMistypedAddressKeyTakesNoNameAway(t *testing.T) {
	scenario(t, func(w *world) {
		publicWorld(w)
		w.group("web", poolAndOwn, 0, "dnsd:address", "private")
		m := w.LaunchMany("web", 2, launch{NoPublicIP: true})
		w.start()
		w.DeleteTag("web", "dnsd:address")
		w.SetTag("web", "dnsd:addr", "private")
		w.silent(audit)
		w.Terminate(m[0].ID)
		w.after(promptly, "web", m[1].PrivateIP)
		w.want(m[0].ID)
	})
}

// Each of these leaves something wrong with a group while no daemon is watching.
func TestNoAddressDanglesWhateverElseIsWrong(t *testing.T) {
	for name, wrong := range map[string]func(*world, []awssim.Instance){
		"a paused group asks for the same names": func(w *world, _ []awssim.Instance) {
			w.group("green", "web.example.com n{n}.example.org", 0, "dnsd:pause", "true")
		},
		"the slot record's zone cannot be read": func(w *world, _ []awssim.Instance) {
			w.fail(func(c awssim.Call) bool { return c.ZoneID == w.zones[1] && c.Action != "route53:GetHostedZone" })
		},
		"the zone has no room for a new type": func(w *world, _ []awssim.Instance) {
			w.SetZoneLimit(w.zone, len(w.Records(w.zone))-2)
			w.SetTag("web", "dnsd:address", "private ipv6")
		},
		"a new type is protected": func(w *world, _ []awssim.Instance) {
			w.Protect(w.zone, full("web"), "AAAA")
			w.SetTag("web", "dnsd:address", "private ipv6")
		},
		"a member in standby is long gone": func(w *world, m []awssim.Instance) {
			w.EnterStandby(m[1].ID)
			w.HideFromEC2(m[1].ID, true)
		},
		"the Spot marks cannot be read": func(w *world, _ []awssim.Instance) {
			w.fail(func(c awssim.Call) bool { return c.Action == "ec2:DescribeSpotInstanceRequests" })
			w.Launch("web", launch{Spot: true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.addZone("example.org", true)
				w.group("web", poolAndOwn+" n{n}.example.org", 0)
				m := w.LaunchMany("web", 3, launch{IPv6: true, Spot: true})
				w.sync(options{}, 0)
				wrong(w, m)
				w.Terminate(m[0].ID)
				w.sync(options{}, 0)
				if w.want(m[0].ID); slices.Contains(w.Values(w.zone, full("web"), "A"), m[0].PrivateIP) {
					w.t.Error("the shared name still holds the member that left")
				}
				w.want(m[2].ID, m[2].PrivateIP)
			})
		})
	}
}

// One is left for a moment when a record is deleted whose marker had been.
func TestAMarkerThatOwnsNothingGoesThoughAPausedGroupAsksForTheName(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "web.example.com", 1, "dnsd:pause", "true")
		w.put("_dnsd.web", "TXT", `"dnsd1 o=nzwxrgipb6 s=1"`)
		w.start()
		time.Sleep(interval)
		w.wantEmpty(w.zone)
	})
}
