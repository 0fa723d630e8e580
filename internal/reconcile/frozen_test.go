package reconcile_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/awssim"
)

// frozenZone is format version 1 as it stands in users' zones. Never rewrite
// it: a new format gets a file of its own, and this one must still be read.
const frozenZone = "testdata/format-1.zone"

// frozenFleet is the fleet that the frozen zone was written for. Between them,
// its groups call for every field of the format.
func frozenFleet(w *world) (brokers []awssim.Instance) {
	w.group("web", "web.example.com *.web.example.com {id}.example.com", 0, "dnsd:address", "private ipv6", "dnsd:srv", "_web._tcp.example.com:80", "dnsd:ptr", "true", "dnsd:ttl", "30")
	w.addZone("10.in-addr.arpa", true)
	w.Launch("web", launch{IPv6: true})
	w.group("idle", "example.com", 0, "dnsd:empty", "park")
	w.AddGroup("legacy", tags{"asg:hostname_pattern": "legacy-#instanceid.example.com@" + w.zone})
	w.Launch("legacy", launch{})
	for i := range 26 {
		w.group(fmt.Sprint("part", i), "parts.example.com", 0, "dnsd:empty", "park")
	}
	brokers = w.group("kafka", "kafka-{n}.example.com", 22)
	w.TerminateForReplacement(brokers[1].ID)
	return brokers
}

func (w *world) spellZones() string {
	var text strings.Builder
	for _, zone := range w.zones {
		for _, set := range w.Records(zone) {
			if set.Type != "SOA" && set.Type != "NS" {
				fmt.Fprintf(&text, "%s\t%s\t%s\t%d\t%s\n", zone, set.Name, set.Type, set.TTL, strings.Join(set.Values, "\t"))
			}
		}
	}
	return text.String()
}

// startOnFrozen fills the zones from a file, and starts a daemon that must find nothing to write.
func (w *world) startOnFrozen(path string) *daemon {
	frozen, err := os.ReadFile(path)
	if err != nil {
		w.t.Fatal(err)
	}
	for line := range strings.Lines(string(frozen)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		ttl, _ := strconv.ParseInt(fields[3], 10, 64)
		w.Put(fields[0], awssim.RecordSet{Name: fields[1], Type: fields[2], TTL: ttl, Values: fields[4:]})
	}
	d := w.start(options{Meltwater: true})
	time.Sleep(audit)
	w.wantProblems(d.problems())
	if diff := cmp.Diff(strings.ReplaceAll(string(frozen), "\r\n", "\n"), w.spellZones()); diff != "" || w.writes.Load() > 0 {
		w.t.Fatalf("%d writes (-frozen +now):\n%s", w.writes.Load(), diff)
	}
	return d
}

// The file has the homes of four slots, of which 0 is released and 1 and 2 are
// kept, and a marker with a field from some later release.
func TestFormat2IsReadWhole(t *testing.T) {
	scenario(t, func(w *world) {
		var m []awssim.Instance
		for _, group := range []string{"a", "b", "c", "d"} {
			m = append(m, w.group(group, "kafka-{n}.example.com", 1, "dnsd:slots", "4")[0])
			time.Sleep(time.Second)
		}
		w.SetTag("d", "dnsd:pool:name", "web.example.com")
		w.Terminate(m[0].ID)
		w.TerminateForReplacement(m[1].ID, m[2].ID)
		time.Sleep(audit)
		d := w.startOnFrozen("testdata/format-2.zone")

		c, b := w.Launch("c", launch{Replacement: true}), w.Launch("b", launch{Replacement: true})
		other := w.Launch("d", launch{})
		time.Sleep(interval)
		w.wantSlots(private(other, b, c, m[3])...)
		w.want("web", private(m[3], other)...)
		if marker := w.Values(w.zone, full("_dnsd.web"), "TXT"); !strings.Contains(marker[0], "dnsd2") || !strings.Contains(marker[0], " later=kept") {
			w.t.Errorf("the marker has become %v", marker)
		}
		d.stop()
		w.sync(options{Purge: true}, 0)
		w.wantEmpty(w.zone)
	})
}

func TestTheStoredFormatIsReadWhole(t *testing.T) {
	scenario(t, func(w *world) {
		brokers := frozenFleet(w)
		d := w.startOnFrozen(frozenZone)

		// The numbers are understood, and every record is known to be the owner's.
		if self, err := w.engine("whoami", options{}).Identify(w.t.Context(), brokers[21].ID, 0); err != nil {
			w.t.Fatal(err)
		} else {
			w.want(fmt.Sprint("kafka-", *self.Slot), brokers[21].PrivateIP)
		}
		d.stop()
		w.sync(options{Purge: true}, 0)
		for _, zone := range w.zones {
			w.wantEmpty(zone)
		}
	})
}

// frozenShares is a name of each policy, with one set on each line. Never rewrite it.
const frozenShares = "testdata/format-2-shares.jsonl"

func TestSharesInFormat2AreReadWhole(t *testing.T) {
	scenario(t, func(w *world) {
		w.SetHealthCheck(healthCheck, true)
		main := w.group("main", web+" *.web.example.com", 1, "dnsd:weight", "95", "dnsd:health-check", healthCheck)
		// The file remembers the weight 5 for it.
		w.group("canary", web+" *.web.example.com", 0, "dnsd:weight", "five")
		for _, policy := range []string{"latency", "az", "multivalue"} {
			w.group(policy, policy+".example.com", 0, "dnsd:routing", policy, "dnsd:address", "private ipv6")
			w.LaunchMany(policy, 2, launch{IPv6: true})
		}
		frozen, err := os.ReadFile(frozenShares)
		if err != nil {
			w.t.Fatal(err)
		}
		for line := range bytes.Lines(frozen) {
			var set awssim.RecordSet
			if err := json.Unmarshal(line, &set); err != nil {
				w.t.Fatal(err)
			}
			w.Put(w.zone, set)
		}
		d := w.start()
		if time.Sleep(audit); w.writes.Load() > 0 {
			w.t.Fatalf("%d writes", w.writes.Load())
		}
		canary := w.Launch("canary", launch{})
		w.wantShares(promptly, share("weight 95 if "+healthCheck, main...), share("weight 5", canary))
		d.stop()
		w.sync(options{Purge: true}, 0)
		w.wantEmpty(w.zone)
	})
}
