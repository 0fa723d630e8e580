package plan_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/plan"
)

func member(n byte, state model.Lifecycle) model.Member {
	id := fmt.Sprint("i-", n)
	return model.Member{ID: id, State: state, Healthy: true, Instance: &model.Instance{ID: id, Power: model.PowerRunning, Private: netip.AddrFrom4([4]byte{10, 0, 0, n})}}
}

func unhealthy(m model.Member) model.Member {
	m.Healthy = false
	return m
}

func stopped(m model.Member) model.Member {
	m.Instance.Power = "stopped"
	return m
}

// change publishes a template for the members 1 and 2, and then plans for others.
func change(t *testing.T, template string, members ...model.Member) *rig {
	g := model.Group{Name: "web", Desired: 2, Tags: []model.Tag{{Key: "dnsd:name", Value: template}}, Members: []model.Member{member(1, "InService"), member(2, "InService")}}
	r := newRig(t, zones, []model.Group{g}, records{})
	r.converge()
	r.fleet[0].Members = members
	r.readFleet()
	r.update()
	return r
}

func TestAnEditDependsOnTheMembersWhoseValuesItChanges(t *testing.T) {
	for name, c := range map[string]struct {
		members          []model.Member
		states, describe []string
	}{
		"a launch":      {[]model.Member{member(1, "InService"), member(2, "InService"), member(3, "InService")}, nil, []string{"i-3"}},
		"a termination": {[]model.Member{member(1, "Terminating"), member(2, "InService")}, []string{"i-1"}, nil},
		"a stop":        {[]model.Member{stopped(member(1, "InService")), member(2, "InService")}, nil, []string{"i-1"}},
		"a last resort": {
			[]model.Member{member(1, "Standby"), member(2, "Standby"), unhealthy(member(3, "InService")), stopped(member(4, "InService"))},
			[]string{"i-1", "i-2"}, []string{"i-3", "i-4"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := map[facts.Kind][]string{}
			for _, dep := range change(t, "web.example.com", c.members...).outcomes[plan.Key{Zone: "Z1", Name: "web.example.com"}].Edit.Deps {
				got[dep.Kind] = slices.Compact(slices.Sorted(slices.Values(append(got[dep.Kind], dep.Instance))))
			}
			if diff := cmp.Diff(c.states, got[facts.OnMember]) + cmp.Diff(c.describe, got[facts.OnInstance]); diff != "" || got[facts.OnGroup] == nil {
				t.Errorf("%v (-want +got):\n%s", got, diff)
			}
		})
	}
}

func TestALeaversAddressCanGoWithoutTheRest(t *testing.T) {
	for template, c := range map[string]struct {
		name string
		want []string
	}{"web.example.com": {"web.example.com", []string{"10.0.0.2"}}, "n{n}.example.com": {"n0.example.com", []string{"192.0.2.1"}}} {
		r := change(t, template, member(1, "Terminated"), member(2, "InService"), member(3, "InService"))
		edit := r.Reduced(plan.Key{Zone: "Z1", Name: c.name}, func(step plan.Step) bool {
			return step.Alone && !slices.ContainsFunc(step.Deps, func(dep facts.Dep) bool { return dep.Instance == "i-3" })
		})
		r.content.apply(t, edit)
		if got := r.content[recordKey{"Z1", c.name, model.A}].Values; !slices.Equal(got, c.want) {
			t.Errorf("%s has %v, want %v", c.name, got, c.want)
		}
	}
}
