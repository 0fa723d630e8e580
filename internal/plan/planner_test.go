package plan_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/rules"
)

var (
	zones = []model.Zone{{ID: "Z1", Name: "example.com", Private: true}, {ID: "Z2", Name: "example.org"}, {ID: "Z3", Name: "in-addr.arpa", Private: true}}
	owner = plan.Owner{Account: "111122223333", Region: "eu-west-1", Name: "default"}
	now   = time.Unix(1800000000, 0)
)

type recordKey struct {
	Zone, Name string
	Type       model.RecordType
}

// records is the content of all zones.
type records map[recordKey]model.RecordSet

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
	states := []model.Lifecycle{"InService", "InService", "InService", "Pending", "Standby", "Terminating:Wait", "Terminated", "Warmed:Running", model.Departed}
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
			id := fmt.Sprint("i-", g, "x", m)
			group.Members = append(group.Members, model.Member{
				ID: id, AZ: fmt.Sprint("az", m%2), State: rapid.SampledFrom(states).Draw(t, "state"), Healthy: rapid.Bool().Draw(t, "healthy"),
				Instance: &model.Instance{
					ID: id, Power: rapid.SampledFrom([]model.Power{"running", "running", "running", "stopped"}).Draw(t, "power"),
					Private: netip.AddrFrom4([4]byte{10, 0, byte(g), byte(m)}), IPv6: netip.MustParseAddr(fmt.Sprint("2001:db8::", g+1, ":", m)),
					Public: netip.AddrFrom4([4]byte{198, 18, byte(g), byte(2*m + rapid.IntRange(0, 1).Draw(t, "public"))}),
				},
			})
		}
		fleet = append(fleet, group)
	}
	return fleet
}

func setFleet(p *plan.Planner, fleet []model.Group) {
	for _, g := range fleet {
		p.SetGroup(g, rules.Parse(g.Name, g.Tags, rules.Options{}))
	}
}

// load returns a new planner that has been told everything, in a random order.
func load(t *rapid.T, fleet []model.Group, content records) *plan.Planner {
	p := plan.New(plan.Options{Owner: owner, Zones: rapid.Permutation(zones).Draw(t, "zones")})
	setFleet(p, rapid.Permutation(fleet).Draw(t, "fleet"))
	byName := map[plan.Key][]model.RecordSet{}
	for key, set := range content {
		name := plan.Key{Zone: key.Zone, Name: key.Name}
		byName[name] = append(byName[name], set)
	}
	for name, sets := range byName {
		p.Observe(name.Zone, name.Name, sets)
	}
	for _, z := range zones {
		p.Loaded(z.ID)
	}
	return p
}

// converge applies plans as the loop does, until one is empty, and returns how many edits that took.
func converge(t *rapid.T, p *plan.Planner, content records) (edits int) {
	outcomes := map[plan.Key]plan.Outcome{}
	for range 8 {
		for _, o := range p.Update(now) {
			if outcomes[o.Key] = o; o.Edit == nil && len(o.Doubts) == 0 {
				delete(outcomes, o.Key)
			}
		}
		if len(outcomes) == 0 {
			return edits
		}
		for _, o := range outcomes {
			for _, doubt := range o.Doubts {
				p.Confirm(o.Key, doubt)
			}
			if o.Edit != nil && !o.Edit.Tentative {
				content.apply(t, o.Edit)
				p.Apply(o.Edit)
				edits++
			}
		}
	}
	t.Fatalf("the plan is never empty: %+v", outcomes)
	return edits
}

// apply is as strict as Route 53, and checks that the edit swaps its marker.
func (r records) apply(t *rapid.T, edit *plan.Edit) {
	for _, c := range edit.Changes {
		key := recordKey{edit.Zone, c.Set.Name, c.Set.Type}
		existing, exists := r[key]
		if exists != c.Delete || exists && !existing.Equal(c.Set) || len(c.Set.Values) == 0 {
			t.Fatalf("%+v does not fit %+v", c, existing)
		}
		if r[key] = c.Set; c.Delete {
			delete(r, key)
		}
	}
	_, marked := r[recordKey{edit.Zone, edit.MarkerName(), model.TXT}]
	swapsMarker := slices.ContainsFunc(edit.Changes, func(c model.Change) bool { return c.Set.Name == edit.MarkerName() })
	if !swapsMarker || !edit.IsTable() && marked != (len(edit.After) > 0) {
		t.Fatalf("record and marker are parted: %+v", edit)
	}
}

func TestPlansConvergeWhateverTheOrderOfInput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := records{}
		running := load(t, nil, content)
		for range 4 {
			fleet := drawFleet(t)
			restarted, again := maps.Clone(content), maps.Clone(content)
			for g := len(fleet); g < 3; g++ {
				running.DropGroup(fmt.Sprint("g", g))
			}
			setFleet(running, fleet)
			converge(t, running, content)
			if edits := converge(t, load(t, fleet, content), maps.Clone(content)); edits > 0 {
				t.Fatalf("a planner that starts from the result makes %d edits", edits)
			}
			converge(t, load(t, fleet, restarted), restarted)
			converge(t, load(t, fleet, again), again)
			if diff := cmp.Diff(restarted, again) + cmp.Diff(content, restarted); diff != "" {
				t.Fatalf("the same input gives different zones:\n%s", diff)
			}
		}
		for g := range 3 {
			running.DropGroup(fmt.Sprint("g", g))
		}
		if converge(t, running, content); len(content) > 0 {
			t.Fatalf("with no group left, the zones hold %v", content)
		}
	})
}
