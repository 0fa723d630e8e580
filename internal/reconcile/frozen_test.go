package reconcile_test

import (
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

func TestTheStoredFormatIsReadWhole(t *testing.T) {
	scenario(t, func(w *world) {
		brokers := frozenFleet(w)
		frozen, err := os.ReadFile(frozenZone)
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
