package plan_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dnsd/internal/model"
)

func drawWorkingTags(t *rapid.T) []model.Tag {
	choices := map[string][]string{
		"dnsd:name": {
			"web.example.com {id}.example.com", "n{n}.example.com,*.example.org", "{ip}.example.org {az}.example.com",
			"{tag:Role}.example.com m{n}.example.org", strings.Repeat("x", 58) + "{id}.example.com",
		},
		"dnsd:ttl": {"", "5m"}, "dnsd:address": {"", "private ipv6", "public"}, "dnsd:empty": {"", "park"}, "dnsd:slots": {"", "4"},
		"dnsd:srv": {"", "_s._tcp.example.com:80"}, "dnsd:drain": {"", "true"},
		"dnsd:admin:name": {"admin.example.org a-{ip}.example.org"}, "dnsd:admin:address": {"", "private"}, "dnsd:admin:zone": {"", "public", "Z2"},
	}
	var tags []model.Tag
	for _, key := range slices.Sorted(maps.Keys(choices)) {
		if value := rapid.SampledFrom(choices[key]).Draw(t, key); value != "" {
			tags = append(tags, model.Tag{Key: key, Value: value})
		}
	}
	return tags
}

// mistype inserts, replaces or deletes one character, or swaps two.
func mistype(t *rapid.T, text string) string {
	at := rapid.IntRange(0, len(text)-1).Draw(t, "at")
	typed := rapid.SampledFrom(strings.Split("adnsx01 ,.:-_{}*é", "")).Draw(t, "typed")
	edits := []string{text[:at] + typed + text[at:], text[:at+1] + typed + text[at+1:], text[:at] + typed + text[at+1:], text[:at] + text[at+1:]}
	if at > 0 {
		edits = append(edits, text[:at-1]+text[at:at+1]+text[at-1:at]+text[at+1:])
	}
	return rapid.SampledFrom(edits).Draw(t, "edit")
}

func TestATypoThatIsAProblemTakesNoNameAway(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		group := model.Group{Name: "web", Desired: 3, Tags: drawWorkingTags(t)}
		for m := range byte(3) {
			id := fmt.Sprint("i-0x", m)
			group.Members = append(group.Members, model.Member{ID: id, AZ: fmt.Sprint("az", m%2), State: "InService", Healthy: true, Instance: &model.Instance{
				ID: id, Power: model.PowerRunning, Tags: []model.Tag{{Key: "Role", Value: fmt.Sprint("role", m%2)}},
				Private: netip.AddrFrom4([4]byte{10, 0, 0, m}), Public: netip.AddrFrom4([4]byte{198, 18, 0, m}), IPv6: netip.MustParseAddr(fmt.Sprint("2001:db8::1:", m)),
			}})
		}
		before := records{}
		if p := shuffled(t, []model.Group{group}, before); p.converge() == 0 || len(p.Problems()) > 0 {
			t.Fatalf("the tags do not work: %v", p.Problems())
		}
		// Each set of tags gets many edits, as the ones that matter are rare.
		for range 40 {
			edited := group
			edited.Tags = slices.Clone(group.Tags)
			tag := &edited.Tags[rapid.IntRange(0, len(group.Tags)-1).Draw(t, "tag")]
			text := rapid.SampledFrom([]*string{&tag.Key, &tag.Value}).Draw(t, "part")
			*text = mistype(t, *text)
			after := maps.Clone(before)
			p := shuffled(t, []model.Group{edited}, after)
			if p.converge(); len(p.Problems()) == 0 {
				continue
			}
			for key, set := range before {
				lost := func(value string) bool {
					return value != "192.0.2.1" && value != "100::1" && !slices.Contains(after[key].Values, value)
				}
				if key.Type != model.TXT && slices.ContainsFunc(set.Values, lost) {
					t.Fatalf("with %v, %v went from %v to %v; problems: %v", *tag, key, set.Values, after[key].Values, p.Problems())
				}
			}
		}
	})
}
