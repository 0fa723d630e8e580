package reconcile_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"dnsd/internal/awssim"
)

const (
	web          = "web.example.com"
	healthCheck  = "abcdef11-2222-3333-4444-555555fedcba"
	healthCheck2 = "abcdef11-2222-3333-4444-555555fedcb2"
)

// share spells a route and its addresses as [world.wantShares] expects them.
func share(route string, members ...awssim.Instance) string {
	return route + ": " + strings.Join(slices.Sorted(slices.Values(private(members...))), " ")
}

// shares returns each set at web.example.com as a resolver would get it, with its route.
func (w *world) shares(recordType string) (shares []string) {
	for _, set := range w.Records(w.zone) {
		if set.Name != web+"." || set.Type != recordType {
			continue
		}
		route := set.Region + set.Location
		switch {
		case set.SetIdentifier == "":
			route = "plain"
		case set.MultiValue:
			route = "multivalue"
		case route == "":
			route = fmt.Sprint("weight ", set.Weight)
		}
		if set.HealthCheck != "" {
			route += " if " + set.HealthCheck
		}
		if set.Alias != "" {
			set.Values = w.Values(w.zone, set.Alias, recordType)
		}
		shares = append(shares, route+": "+strings.Join(slices.Sorted(slices.Values(set.Values)), " "))
	}
	return slices.Sorted(slices.Values(shares))
}

// wantShares lets time pass, and checks all A sets of web.example.com.
func (w *world) wantShares(after time.Duration, shares ...string) {
	w.t.Helper()
	time.Sleep(after)
	if diff := cmp.Diff(slices.Sorted(slices.Values(shares)), w.shares("A"), cmpopts.EquateEmpty()); diff != "" {
		w.t.Fatalf("shares (-want +got):\n%s", diff)
	}
}

// keepAnswering fails the test if a write leaves web.example.com without an
// answer, or with a share that is empty or parked.
func (w *world) keepAnswering() {
	w.OnWrite(func(awssim.Write) {
		shares := w.shares("A")
		if len(shares) == 0 || slices.ContainsFunc(shares, func(s string) bool { return strings.HasSuffix(s, ": ") || strings.Contains(s, parked) }) {
			w.t.Errorf("a write has left the name with %q", shares)
		}
	})
}

// neverPlainWith fails the test if a member is ever in a plain record at web.example.com.
func (w *world) neverPlainWith(member awssim.Instance) {
	w.OnWrite(func(awssim.Write) {
		if slices.Contains(w.Values(w.zone, web, "A"), member.PrivateIP) {
			w.t.Errorf("%s is in the plain record", member.ID)
		}
	})
}

// startIn starts the daemon of another region. The groups tagged with that as their owner stand for its fleet.
func (w *world) startIn(region string) *daemon {
	w.region, w.queue = region, w.AddQueue(region)
	w.AttachRule(w.queue)
	w.AddRegion(region)
	defer func() { w.region = "" }()
	return w.start(options{Owner: region})
}

func (w *world) putShare(set awssim.RecordSet, values ...string) {
	set.Name, set.Type, set.Values = web, "A", values
	w.Put(w.zone, set)
}
