package rules

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"dnsd/internal/model"
)

func parse(pairs ...string) Config {
	var tags []model.Tag
	for pair := range slices.Chunk(pairs, 2) {
		tags = append(tags, model.Tag{Key: pair[0], Value: pair[1]})
	}
	return Parse("web", tags, Options{Meltwater: true})
}

var meaning = cmp.Options{cmpopts.IgnoreFields(Rule{}, "Source"), cmp.Transformer("text", Template.String), cmpopts.EquateComparable(netip.Addr{})}

func TestTagsAsPeopleTypeThem(t *testing.T) {
	clean := parse("dnsd:name", "web.example.com {id}.{tag:Cost Centre}.example.com", "dnsd:ttl", "300", "dnsd:zone", "Z123ABC",
		"dnsd:address", "public ipv6", "dnsd:ptr", "true", "dnsd:srv", "_a._tcp.example.com:80", "dnsd:slots", "3",
		"dnsd:empty", "park", "dnsd:drain", "true", "dnsd:pause", "false", "dnsd:owner", "prod")
	typed := parse(" DNSD:Name ", "\uFEFF WEB.Example.com.,\r\n\u00a0{ ID }.{Tag: Cost Centre}。example.com. ,", "dnsd: TTL", " 5 M", "dnsd:zone", "/HostedZone/z123abc ",
		"dnsd:address", "IPv6, Public", "dnsd:ptr", "Yes", "dnsd:srv", "_A._tcp.example.com.:80", "dnsd:slots", " 3",
		"dnsd:empty", "PARK", "dnsd:drain", "on\u200b", "dnsd:pause", "", "dnsd:owner", " Prod", "Name", "web")
	if diff := cmp.Diff(clean, typed, meaning); diff != "" || len(clean.Problems) > 0 || clean.Rules[0].TTL != 300 || !clean.Drain {
		t.Errorf("%v (-clean +typed):\n%s", clean, diff)
	}
}

func TestMistakesAreReportedWithTheirEffect(t *testing.T) {
	for _, c := range []struct {
		key, value, detail string
		held               bool
		rules              int
	}{
		{"dnsd:name", "", "holds no name", true, 0},
		{"dnsd:name", "a..example.com", "empty label", true, 0},
		{"dnsd:name", "a.*.example.com", `contains '*'`, true, 0},
		{"dnsd:name", "https://example.com", `contains ':'`, true, 0},
		{"dnsd:name", "{id.example.com", "unclosed placeholder", true, 0},
		{"dnsd:name", "{tag:}.example.com good.example.com", "unknown or unclosed", true, 1},
		{"dnsd:name", "{id}", "no domain", true, 0},
		{"dnsd:name", "_dnsd.example.com", "keeps for its markers", true, 0},
		{"dnsd:name", strings.Repeat("a", 64) + ".example.com", "longer than 63", true, 0},
		{"dnsd:name", strings.Repeat("abcdefghi.", 24) + "example.com", "longer than 244", true, 0},
		{"DNSD:NAME", "other.example.com", "same setting", true, 1},
		{"dnsd:tll", "5", "no such tag", true, 1},
		{"dnsd:admin:owner", "x", "belongs to the group", true, 1},
		{"dnsd:admin:ttl", "5", "without dnsd:admin:name", true, 1},
		{"dnsd:ttl", "-1", "not a TTL", false, 1},
		{"dnsd:ttl", "1500ms", "not a TTL", false, 1},
		{"dnsd:ttl", "2147483648", "not a TTL", false, 1},
		{"dnsd:address", "private public", "both private and public", true, 0},
		{"dnsd:address", "internal", "not a kind of address", true, 0},
		{"dnsd:zone", "example.com", "not a zone id", true, 0},
		{"dnsd:empty", "keep", "empty names are parked", false, 1},
		{"dnsd:slots", "1001", "neither a number of slots nor a range", true, 1},
		{"dnsd:srv", "_a._tcp.example.com", "port", true, 1},
		{"dnsd:srv", "_a._tcp.example.com:80", "no name for it to point at", true, 1},
		{"dnsd:ptr", "ture", "neither true nor false", true, 1},
		{"dnsd:drain", "ture", "neither true nor false", false, 1},
		{"asg:hostname_pattern", "web-#instanceid.example.com", "zone id", true, 1},
	} {
		pairs := []string{c.key, c.value}
		if c.key != "dnsd:name" {
			pairs = append(pairs, "dnsd:name", "web.example.com")
		}
		got := parse(pairs...)
		if len(got.Problems) != 1 || got.Held != c.held || len(got.Rules) != c.rules {
			t.Errorf("%s=%s: held %v, %d rules, problems %v", c.key, c.value, got.Held, len(got.Rules), got.Problems)
			continue
		}
		if p := got.Problems[0]; p.Group != "web" || p.Tag != c.key || p.Value != c.value || p.Remedy == "" || !strings.Contains(p.Detail, c.detail) {
			t.Errorf("%s=%s: %+v, want it to mention %q", c.key, c.value, p, c.detail)
		}
	}
}

func TestTheLongestZoneWins(t *testing.T) {
	zones := []model.Zone{{ID: "Z1", Name: "example.com"}, {ID: "Z2", Name: "example.com", Private: true}, {ID: "Z3", Name: "in.example.com"}}
	for _, c := range []struct {
		choice     ZoneChoice
		name, want string
	}{
		{ZoneChoice{}, "a.in.example.com", "Z3"},
		{ZoneChoice{}, "in.example.com", "Z3"},
		{ZoneChoice{Public: true}, "main.example.com", "Z1"},
		{ZoneChoice{Private: true}, "a.in.example.com", "Z2"},
		{ZoneChoice{ID: "Z1"}, "a.in.example.com", "Z1"},
		{ZoneChoice{}, "a.example.com", "fits both"},
		{ZoneChoice{}, "notexample.com", "in none of the zones"},
	} {
		zone, err := c.choice.Among(zones).For(c.name)
		if err == nil && zone.ID != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %+v: %v, %v; want %s", c.name, c.choice, zone, err, c.want)
		}
	}
}

// FuzzTags checks that no tag, group name or instance tag can make a name that
// is malformed, or that has more labels or wildcards than its template.
func FuzzTags(f *testing.F) {
	f.Add("dnsd:name", "{tag:K}.example.com", "a.b", "*")
	f.Add("dnsd:name", "*.x{group}{n}.bücher.example, {ip}.example.com", "⒈。．", "_dnsd")
	f.Add("dnsd:x:srv", "_a._tcp.{az}.example.com:1", "\x00\xff", "ß\u200d")
	f.Add("asg:hostname_pattern", "#instanceid.example.com@Z1", "", "")
	wellFormed := regexp.MustCompile(`^(\*\.)?([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}$`)
	f.Fuzz(func(t *testing.T, key, value, group, instanceTag string) {
		config := parse(key, value)
		for _, p := range config.Problems {
			if p.Remedy == "" || strings.ContainsAny(p.String(), "\x1b\n\r") {
				t.Errorf("problem %q", p)
			}
		}
		member := &model.Member{ID: "i-1", AZ: "eu-west-1a", Instance: &model.Instance{Tags: []model.Tag{{Key: "K", Value: instanceTag}}}}
		for _, r := range config.Rules {
			for _, template := range r.Templates {
				name, err := template.Bind(group, "eu-west-1").Name(Values{Member: member, Address: netip.IPv6Loopback(), Slot: 1})
				if err != nil {
					continue
				}
				plain, _ := template.fill(func(part) (string, error) { return "x", nil })
				if !wellFormed.MatchString(name) || strings.Contains("."+name, "."+reservedPrefix) ||
					strings.Count(name, ".") != strings.Count(plain, ".") || strings.Count(name, "*") != strings.Count(plain, "*") {
					t.Errorf("%s gives %q", template, name)
				}
			}
		}
	})
}
