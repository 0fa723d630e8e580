package route53

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dnsd/internal/awssim"
)

// A page that wrongly vouched for a name's absence would have dnsd forget a record.
func TestAPageHoldsEveryNameThatItSpansWhole(t *testing.T) {
	names := rapid.Map(rapid.StringMatching(`(\*\.)?([ab0_-]{1,2}\.){0,2}`), func(s string) string { return s + "example.com" })
	rapid.Check(t, func(t *rapid.T) {
		sim := awssim.New(awssim.Config{NoRateLimits: true, Quirks: awssim.Quirks{
			SortsEscapedNames: rapid.Bool().Draw(t, "escaped"), ShortPages: rapid.Bool().Draw(t, "short"), ReversesSetIdentifiers: rapid.Bool().Draw(t, "reversed"),
		}})
		defer sim.Close()
		zone := sim.AddZone("example.com", true)
		sets := rapid.MapOfN(names, rapid.IntRange(1, 5), 0, 30).Draw(t, "zone")
		for name, n := range sets {
			for i := range n {
				sim.Put(zone, awssim.RecordSet{Name: name, Type: "A", Values: []string{"10.0.0.1"}, SetIdentifier: fmt.Sprint(i)})
			}
		}
		sets["example.com"] += 2
		from := names.Draw(t, "from")
		page, err := New(sim.AWSConfig("test"), Role{}).Read(t.Context(), zone, from, rapid.IntRange(1, 20).Draw(t, "limit"))
		if err != nil {
			t.Fatal(err)
		}
		spans := page.Spans()
		for name, n := range sets {
			i := slices.IndexFunc(page.Names, func(found Named) bool { return found.Name == name })
			if i < 0 && spans(name, Position(name)) || i >= 0 && len(page.Names[i].Sets) != n {
				t.Fatalf("%s has %d sets, but the page is %+v", name, n, page)
			}
		}
		if !spans(from, Position(from)) {
			t.Fatal("the page says nothing of the name that it starts at")
		}
	})
}

func TestZones(t *testing.T) {
	sim := awssim.New(awssim.Config{NoRateLimits: true})
	defer sim.Close()
	one, public, private := sim.AddZone("one.example", false), sim.AddZone("two.example", false), sim.AddZone("two.example", true)
	sim.AddZone("zone1", true)
	client := New(sim.AWSConfig("test"), Role{})
	for _, c := range []struct {
		ref  ZoneRef
		want string
	}{
		{ZoneRef{Name: "one.example"}, "one.example (" + one + ", public)"},
		{ZoneRef{ID: private}, "two.example (" + private + ", private)"},
		{ZoneRef{ID: public}, "two.example (" + public + ", public)"},
		{ZoneRef{Name: "two.example"}, "ambiguous"},
		{ZoneRef{Name: "example"}, "no such hosted zone"},
		{ZoneRef{ID: "Z404"}, "no such hosted zone"},
		{ZoneRef{ID: "ZONE1"}, "zone1 ("},
	} {
		if got := fmt.Sprint(client.Zone(t.Context(), c.ref, func(context.Context) error { return nil })); !strings.Contains(got, c.want) {
			t.Errorf("%v: %s, want %s", c.ref, got, c.want)
		}
	}
}
