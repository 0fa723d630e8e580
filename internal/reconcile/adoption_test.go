package reconcile_test

import (
	"testing"
	"time"

	"dnsd/internal/awssim"
)

func TestOnlyWhatDnsdWouldWriteIsAdopted(t *testing.T) {
	scenario(t, func(w *world) {
		public := w.addZone("example.org", false)
		members := w.group("web", "pinned.example.com whole.example.com inside.example.org", 3)
		w.put("pinned", "A", members[0].PrivateIP)
		w.put("whole", "A", private(members...)...)
		w.Put(public, awssim.RecordSet{Name: "inside.example.org", Type: "A", TTL: 300, Values: private(members...)})
		w.wantProblems(w.start().problems(), "--adopt pinned.example.com", "--adopt inside.example.org")
		w.want("pinned", members[0].PrivateIP)
		w.wantIn(public, "inside.example.org.", "A", private(members...)...)
		w.Terminate(members[2].ID)
		w.after(promptly, "whole", private(members[:2]...)...)
	})
}

func TestNothingIsAdoptedWhileAMemberIsUnknown(t *testing.T) {
	scenario(t, func(w *world) {
		members := w.group("web", "pinned.example.com", 2)
		w.put("pinned", "A", members[0].PrivateIP)
		w.HideFromEC2(members[1].ID, true)
		w.start()
		w.HideFromEC2(members[1].ID, false)
		w.after(audit, "pinned", members[0].PrivateIP)
	})
}

// The daemon read the record long before it has cause to mark it.
func TestAMarkerGoesOnlyOnTheRecordThatWasRead(t *testing.T) {
	const stranger = "203.0.113.7"
	for name, c := range map[string]struct {
		meanwhile func(*world)
		want      func(awssim.Instance) string
	}{
		"repointed": {func(w *world) { w.put("web", "A", stranger) }, func(awssim.Instance) string { return stranger }},
		"deleted":   {func(w *world) { w.Remove(w.zone, full("web"), "A") }, func(in awssim.Instance) string { return in.PrivateIP }},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.AddGroup("web", nil)
				in := w.Launch("web", launch{})
				w.put("web", "A", in.PrivateIP)
				w.start(options{AuditInterval: time.Hour})
				w.SetTag("web", "dnsd:ttl", "300")
				w.SetTag("web", "dnsd:name", "web.example.com")
				w.Intercept(func(call awssim.Call) awssim.Fault {
					if call.Action == "route53:ChangeResourceRecordSets" && w.Calls(call.Action) == 1 {
						c.meanwhile(w)
					}
					return awssim.Fault{}
				})
				w.after(interval, "web", c.want(in))
				_, marked := w.Record(w.zone, full("_dnsd.web"), "TXT")
				if w.wantTTL("web", 300); marked == (c.want(in) == stranger) {
					t.Errorf("the name has a marker: %t", marked)
				}
			})
		})
	}
}

func TestIPv6IsComparedAsAnAddress(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "web.example.com", 0, "dnsd:address", "ipv6", "dnsd:empty", "2600:1f18::a")
		w.sync(options{}, 0)
		const longhand = "2600:1F18:0:0:0:0:0:000a"
		w.Put(w.zone, awssim.RecordSet{Name: full("web"), Type: "AAAA", TTL: 10, Values: []string{longhand}})
		w.start()
		w.wantIn(w.zone, "web", "AAAA", longhand)
		in := w.Launch("web", launch{IPv6: true})
		time.Sleep(promptly)
		w.wantIn(w.zone, "web", "AAAA", in.IPv6)
	})
}

func TestANameBelowADelegationIsNotWritten(t *testing.T) {
	scenario(t, func(w *world) {
		w.put("team", "NS", "ns1.elsewhere.test.")
		in := w.group("web", "team.example.com a.b.team.example.com *.team.example.com steam.example.com", 1)[0]
		const delegated = "the NS record at team.example.com"
		w.wantProblems(w.sync(options{}, 0).Problems, delegated, delegated, delegated)
		w.start()
		w.want("steam", in.PrivateIP)
		for _, name := range []string{"team", "a.b.team", "*.team"} {
			w.want(name)
		}
		w.Remove(w.zone, full("team"), "NS")
		w.after(audit, "a.b.team", in.PrivateIP)
	})
}

func TestNothingPointsAtANameInConflict(t *testing.T) {
	scenario(t, func(w *world) {
		reverse := w.addZone("10.in-addr.arpa", true)
		w.put("etcd-1", "A", "203.0.113.7")
		w.group("etcd", "etcd-{n}.example.com", 0, "dnsd:srv", "_etcd._tcp.example.com:2380", "dnsd:ptr", "true")
		w.Launch("etcd", launch{})
		time.Sleep(time.Second)
		w.Launch("etcd", launch{})
		w.start()
		w.wantIn(w.zone, "_etcd._tcp", "SRV", "0 0 2380 etcd-0.example.com.")
		w.wantIn(reverse, "1.0.0.10.in-addr.arpa.", "PTR", "etcd-0.example.com.")
		w.wantIn(reverse, "2.0.0.10.in-addr.arpa.", "PTR")

		w.Remove(w.zone, full("etcd-1"), "A")
		w.put("etcd-0", "A", "203.0.113.7")
		w.Remove(w.zone, full("_dnsd.etcd-0"), "TXT")
		time.Sleep(audit)
		w.wantIn(w.zone, "_etcd._tcp", "SRV", "0 0 2380 etcd-1.example.com.")
		w.wantIn(reverse, "1.0.0.10.in-addr.arpa.", "PTR")
		w.wantIn(reverse, "2.0.0.10.in-addr.arpa.", "PTR", "etcd-1.example.com.")
	})
}

func TestNothingPointsAtANameWhoseOtherAddressIsAStrangers(t *testing.T) {
	scenario(t, func(w *world) {
		w.put("etcd-0", "AAAA", "2001:db8::7")
		w.group("etcd", "etcd-{n}.example.com", 0, "dnsd:srv", "_etcd._tcp.example.com:2380", "dnsd:address", "private ipv6")
		w.Launch("etcd", launch{})
		time.Sleep(time.Second)
		w.Launch("etcd", launch{})
		w.start()
		w.wantIn(w.zone, "_etcd._tcp", "SRV", "0 0 2380 etcd-1.example.com.")
	})
}
