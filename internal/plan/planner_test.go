package plan_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"dnsd/internal/model"
)

func drawFleet(t *rapid.T) []model.Group {
	tagChoices := map[string][]string{
		"dnsd:name": {
			"web.example.com", "web.example.com {id}.example.com", "n{n}.example.com *.example.org", "{ip}.example.org {az}.example.com",
			"n{n}.example.com m{n}.example.org web.example.com", "{oops}.example.com {id}.example.com", "",
		},
		"dnsd:ttl": {"", "", "5", "300", "bad"}, "dnsd:address": {"", "", "private ipv6", "ipv6", "public"},
		"dnsd:empty": {"", "", "park", "delete", "10.9.9.9"}, "dnsd:slots": {"", "", "2"}, "dnsd:srv": {"", "_s._tcp.example.com:1"},
		"dnsd:ptr": {"", "true"}, "dnsd:pause": {"", "", "", "", "true"}, "dnsd:owner": {"", "", "", "", "other"},
	}
	states := []model.Lifecycle{"InService", "InService", "InService", "Pending", "Standby", "Terminating:Wait", "Terminated", "Warmed:Running"}
	var fleet []model.Group
	for g := range rapid.IntRange(0, 3).Draw(t, "groups") {
		group := model.Group{Name: fmt.Sprint("g", g), Desired: rapid.IntRange(0, 4).Draw(t, "desired"), Deleting: rapid.IntRange(0, 9).Draw(t, "deleting") == 9}
		for _, key := range slices.Sorted(maps.Keys(tagChoices)) {
			group.Tags = append(group.Tags, model.Tag{Key: key, Value: rapid.SampledFrom(tagChoices[key]).Draw(t, key)})
		}
		for m := range 4 {
			if !rapid.Bool().Draw(t, "member") {
				continue
			}
			public := rapid.IntRange(0, 1).Draw(t, "public")
			id := fmt.Sprint("i-", g, "x", m, "x", public)
			group.Members = append(group.Members, model.Member{
				ID: id, AZ: fmt.Sprint("az", m%2), State: rapid.SampledFrom(states).Draw(t, "state"), Healthy: rapid.Bool().Draw(t, "healthy"),
				Instance: &model.Instance{
					ID: id, Power: rapid.SampledFrom([]model.Power{"running", "running", "running", "stopped"}).Draw(t, "power"),
					Private: netip.AddrFrom4([4]byte{10, 0, byte(g), byte(m)}), IPv6: netip.MustParseAddr(fmt.Sprint("2001:db8::", g+1, ":", m)),
					Public: netip.AddrFrom4([4]byte{198, 18, byte(g), byte(2*m + public)}),
				},
			})
		}
		fleet = append(fleet, group)
	}
	return fleet
}

// shuffled returns a rig that has been told everything, in a random order.
func shuffled(t *rapid.T, fleet []model.Group, content records) *rig {
	return newRig(t, rapid.Permutation(zones).Draw(t, "zones"), rapid.Permutation(fleet).Draw(t, "fleet"), content)
}

func TestPlansConvergeWhateverTheOrderOfInput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := records{}
		running := shuffled(t, nil, content)
		for range 4 {
			fleet := drawFleet(t)
			restarted, again := maps.Clone(content), maps.Clone(content)
			running.fleet = fleet
			running.converge()
			if edits := shuffled(t, fleet, maps.Clone(content)).converge(); edits > 0 {
				t.Fatalf("a planner that starts from the result makes %d edits", edits)
			}
			shuffled(t, fleet, restarted).converge()
			shuffled(t, fleet, again).converge()
			if diff := cmp.Diff(restarted, again) + cmp.Diff(content, restarted); diff != "" {
				t.Fatalf("the same input gives different zones:\n%s", diff)
			}
		}
		running.fleet = nil
		if running.converge(); len(content) > 0 {
			t.Fatalf("with no group left, the zones hold %v", content)
		}
	})
}
