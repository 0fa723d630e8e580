package reconcile_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"dnsd/internal/awssim"
)

func TestPlaceholders(t *testing.T) {
	scenario(t, func(w *world) {
		w.AddGroup("My.Web*", tags{"dnsd:name": "ip-{ip}.example.com {az}.example.com {group}.{region}.example.com {tag:Team Name}.t.example.com"})
		a := w.Launch("My.Web*", launch{Zone: "eu-west-1a", Tags: tags{"Team Name": "*.Blue_Team."}})
		b := w.Launch("My.Web*", launch{Zone: "eu-west-1b"})
		d := w.start()
		w.want("ip-"+strings.ReplaceAll(a.PrivateIP, ".", "-"), a.PrivateIP)
		w.want("eu-west-1b", b.PrivateIP)
		w.want("my-web.eu-west-1", private(a, b)...)
		w.want("blue-team.t", a.PrivateIP)
		w.wantProblems(d.problems())

		w.SetInstanceTags(a.ID, tags{"Team Name": "red"})
		w.after(audit, "red.t", a.PrivateIP)
		w.want("blue-team.t")
	})
}

func TestRenamingAndUntagging(t *testing.T) {
	scenario(t, func(w *world) {
		in := w.group("web", poolAndOwn, 1)[0]
		w.start()
		w.SetTag("web", "dnsd:name", "www.example.com")
		w.after(interval, "www", in.PrivateIP)
		w.want("web")
		w.want(in.ID)
		w.DeleteTag("web", "dnsd:name")
		time.Sleep(interval)
		w.wantEmpty(w.zone)
	})
}

func TestBlueAndGreenShareANameAtTheLowestTTL(t *testing.T) {
	scenario(t, func(w *world) {
		blue := w.group("blue", "web.example.com", 2, "dnsd:ttl", "5m")
		w.start()
		w.wantTTL("web", 300)
		green := w.group("green", "WEB.example.com.", 2, "dnsd:ttl", "30")
		w.after(promptly, "web", private(append(green, blue...)...)...)
		w.wantTTL("web", 30)
		w.DeleteGroup("green")
		w.after(interval, "web", private(blue...)...)
		w.wantTTL("web", 300)
	})
}

func TestEmptyNames(t *testing.T) {
	for empty, want := range map[string]struct{ expected, scaledIn []string }{
		"auto":     {expected: []string{parked}},
		"park":     {[]string{parked}, []string{parked}},
		"delete":   {},
		"10.1.1.1": {[]string{"10.1.1.1"}, []string{"10.1.1.1"}},
	} {
		t.Run(empty, func(t *testing.T) {
			scenario(t, func(w *world) {
				in := w.group("web", "web.example.com", 1, "dnsd:empty", empty)[0]
				w.start()
				w.TerminateForReplacement(in.ID)
				if w.after(promptly, "web", want.expected...); want.expected != nil {
					w.wantTTL("web", 10)
				}
				w.SetDesired("web", 0)
				w.after(interval, "web", want.scaledIn...)
				in = w.Launch("web", launch{})
				w.after(promptly, "web", in.PrivateIP)
				w.wantTTL("web", 60)
			})
		})
	}
}

func TestSplitHorizon(t *testing.T) {
	scenario(t, func(w *world) {
		public, deeper := w.addZone("example.com", false), w.addZone("prod.example.com", true)
		in := w.group("web", "web.example.com", 1)[0]
		d := w.start()
		w.wantProblems(d.problems(), w.zone+", private) and example.com ("+public)

		w.SetTag("web", "dnsd:zone", "public")
		w.SetTag("web", "dnsd:inside:name", "web.example.com {id}.{tag:Env}.example.com")
		w.SetTag("web", "dnsd:inside:zone", "Private")
		w.SetInstanceTags(in.ID, tags{"Env": "prod"})
		w.after(interval, "web", in.PrivateIP)
		w.wantIn(public, "web", "A", in.PublicIP)
		w.wantIn(deeper, in.ID+".prod", "A", in.PrivateIP)
	})
}

func TestAPrivateAddressIsPublicOnlyWhenAskedFor(t *testing.T) {
	scenario(t, func(w *world) {
		publicWorld(w)
		w.group("web", "web.example.com {ip}.example.com", 0)
		in := w.Launch("web", launch{NoPublicIP: true, SecondInterface: true})
		d := w.start()
		w.want("web", parked)
		if w.wantProblems(d.problems(), "no public address"); len(w.Records(w.zone)) != 4 {
			t.Errorf("the zone holds %v", w.Records(w.zone))
		}
		w.SetTag("web", "dnsd:address", "private")
		w.after(interval, "web", in.PrivateIP)
	})
}

func TestNoPublicRecordPointsAtAPrivateName(t *testing.T) {
	scenario(t, func(w *world) {
		services, reverse := w.addZone("example.org", false), w.addZone("10.in-addr.arpa", false)
		w.group("web", "{ip}.example.com", 1, "dnsd:srv", "_web._tcp.example.org:80", "dnsd:ptr", "true")
		w.wantProblems(w.start().problems(), "public zone")
		w.wantEmpty(services)
		w.wantEmpty(reverse)
	})
}

func TestIPv6ServicesAndReverseRecords(t *testing.T) {
	scenarioWith(t, awssim.Config{Quirks: awssim.Quirks{NoTopLevelIPv6: true}}, func(w *world) {
		reverse4, reverse6 := w.addZone("10.in-addr.arpa", true), w.addZone("ip6.arpa", true)
		w.group("web", poolAndOwn, 0, "dnsd:address", "private, ipv6", "dnsd:ptr", "true", "dnsd:srv", "_a._tcp.example.com:80 _b._udp.example.com:53")
		dual, only := w.Launch("web", launch{IPv6: true, SecondInterface: true}), w.Launch("web", launch{IPv6Only: true})
		d := w.start()
		w.wantProblems(d.problems())
		w.want("web", dual.PrivateIP)
		w.wantIn(w.zone, "web", "AAAA", dual.IPv6, only.IPv6)
		w.wantIn(w.zone, "_b._udp", "SRV", "0 0 53 "+full(dual.ID)+".", "0 0 53 "+full(only.ID)+".")
		for zone, address := range map[string]string{reverse4: dual.PrivateIP, reverse6: dual.IPv6} {
			name, _ := dns.ReverseAddr(address)
			w.wantIn(zone, name, "PTR", full(dual.ID)+".")
		}

		// With an address of one family left, the name is not parked.
		w.TerminateForReplacement(dual.ID)
		w.after(promptly, "web")
		w.wantIn(w.zone, "_a._tcp", "SRV", "0 0 80 "+full(only.ID)+".")
		w.wantEmpty(reverse4)
		w.TerminateForReplacement(only.ID)
		w.after(promptly, "web", parked)
		w.wantIn(w.zone, "web", "AAAA", parked6)
		w.wantEmpty(reverse6)
	})
}

func TestALargeDualStackPoolTurnsOver(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "web.example.com", 0, "dnsd:address", "private ipv6")
		d := w.start()
		var old []awssim.Instance
		for range 2 {
			members := w.LaunchMany("web", 450, launch{IPv6: true})
			w.Terminate(ids(old...)...)
			time.Sleep(5 * time.Second)
			for _, recordType := range []string{"A", "AAAA"} {
				values := w.Values(w.zone, full("web"), recordType)
				strange := slices.ContainsFunc(values, func(v string) bool {
					return !slices.ContainsFunc(members, func(in awssim.Instance) bool {
						return in.PrivateIP == v || netip.MustParseAddr(in.IPv6) == netip.MustParseAddr(v)
					})
				})
				if len(values) < 358 || strange {
					t.Fatalf("%d %s values; any of no member: %v", len(values), recordType, strange)
				}
			}
			old = members
		}
		w.wantProblems(d.problems(), "more A values", "more AAAA values")
		// The subset is stable, whoever computes it.
		w.Launch("web", launch{IPv6: true})
		w.startAs("second", options{})
		w.silent(audit)
	})
}
