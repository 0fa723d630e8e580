package facts_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

var (
	web      = stored.Key{Zone: "Z1", Name: "web.example.com"}
	slots    = stored.Key{Zone: "Z2", Name: "_dnsd-slots.aaaaaaaa.example.org"}
	onGroup  = facts.Dep{Kind: facts.OnGroup, Group: "web"}
	onMember = facts.Dep{Kind: facts.OnInstance, Group: "web", Instance: "i-a"}
)

// at returns a time in milliseconds from the start of a test.
func at(ms int64) time.Time { return time.UnixMilli(1_800_000_000_000 + ms) }

type store struct{ *facts.Store }

// newStore has read its zones, and the group web with the member i-a, at 0.
func newStore() store {
	s := store{facts.New(stored.Owner{Name: "default"}, rules.Options{})}
	s.PutZones("1", []model.Zone{{ID: "Z1", Name: "example.com"}, {ID: "Z2", Name: "example.org"}})
	for _, z := range s.Zones {
		s.PutWhole(z, at(0), at(0))
	}
	s.list(0, 0, "i-a")
	s.describe("i-a", 0)
	return s
}

func (s store) list(began, returned int64, ids ...string) {
	g := model.Group{Name: "web"}
	for _, id := range ids {
		g.Members = append(g.Members, model.Member{ID: id, State: "InService"})
	}
	s.PutGroup(g, false, at(began), at(returned))
	s.Settle(s.Group("web"))
}

func (s store) describe(id string, began int64) {
	s.PutInstance(id, &model.Instance{ID: id, Power: model.PowerRunning, Private: netip.MustParseAddr("10.0.0.1")}, at(began), at(began))
	s.Settle(s.Group("web"))
}

func (s store) overwrite(found int64) {
	s.PutRecords(s.Zone("Z1"), web.Name, []model.RecordSet{{Type: model.A, Values: []string{at(found).String()}}}, at(found-1), at(found))
}

func wantNeeds(t *testing.T, verdict facts.Verdict, want ...facts.Need) {
	t.Helper()
	if diff := cmp.Diff(facts.Verdict{Fresh: len(want) == 0, Needs: want}, verdict); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAReadCountsFromWhenItBegan(t *testing.T) {
	s := newStore()
	s.overwrite(100)
	deps := []facts.Dep{onGroup, {Kind: facts.OnName, Key: slots}}
	s.list(99, 200, "i-a")
	s.PutRecords(s.Zone("Z2"), slots.Name, nil, at(99), at(200))
	wantNeeds(t, s.CheckWrite(web, deps, at(100)), facts.Need{Dep: deps[0], Since: at(100)}, facts.Need{Dep: deps[1], Since: at(100)})
	s.list(100, 300, "i-a")
	s.PutRecords(s.Zone("Z2"), slots.Name, nil, at(100), at(300))
	wantNeeds(t, s.CheckWrite(web, deps, at(100)))
}

func TestOwnWritesMoveNoBarrier(t *testing.T) {
	s := newStore()
	s.PutWrite(web, []model.Change{{Set: model.RecordSet{Type: model.A, Values: []string{"10.0.0.1"}}}}, nil, facts.Sent("C1", at(100)), at(130))
	wantNeeds(t, s.CheckWrite(web, []facts.Dep{onGroup, onMember}, at(200)))
	unswapped := []facts.Dep{{Kind: facts.OnUnswapped, Key: web}}
	wantNeeds(t, s.CheckWrite(web, unswapped, at(200)), facts.Need{Dep: facts.Dep{Kind: facts.OnName, Key: web}, Since: at(200)})
}

func TestAReplyThatOmitsAMemberRenewsNothing(t *testing.T) {
	s := newStore()
	s.overwrite(100)
	s.list(110, 120)
	s.PutInstance("i-a", nil, at(110), at(130))
	wantNeeds(t, s.CheckWrite(web, []facts.Dep{onMember}, at(100)),
		facts.Need{Dep: onGroup, Since: at(1120)}, facts.Need{Dep: facts.Dep{Kind: facts.OnInstance, Instance: "i-a"}, Since: at(1130)})
}

func TestAReplyCountsOnlyOnceItIsInTheView(t *testing.T) {
	s := newStore()
	s.PutInstance("i-a", &model.Instance{ID: "i-a", Power: model.PowerTerminated}, at(100), at(110))
	if s.CheckWrite(web, []facts.Dep{onMember}, at(0)).Fresh {
		t.Error("an edit that was planned on the old description passes")
	}
}

func TestAMemberIsGoneAfterTwoReadsASecondApart(t *testing.T) {
	s := newStore()
	for _, read := range []struct {
		began int64
		want  model.Lifecycle
	}{{100, "InService"}, {1120, "InService"}, {1130, model.Departed}} {
		s.list(read.began, read.began+30)
		if got := s.Group("web").View.Members[0].State; got != read.want {
			t.Errorf("after a read at %d ms it is %s, want %s", read.began, got, read.want)
		}
	}
}

func TestADoubtWaitsOnlyForMembersThatCouldExplainIt(t *testing.T) {
	s := newStore()
	s.SetDoubts(web, []string{"10.9.9.9"}, []facts.Dep{onGroup})
	s.ReviewDoubts(at(100))
	s.list(1100, 1100, "i-a", "i-b")
	s.describe("i-a", 1100)
	if s.ReviewDoubts(at(1200)); s.Unexplained(web, "10.9.9.9") {
		t.Error("it was dismissed before i-b was described")
	}
	s.list(1300, 1300, "i-a", "i-b", "i-c")
	s.describe("i-b", 1300)
	if s.ReviewDoubts(at(1400)); !s.Unexplained(web, "10.9.9.9") {
		t.Error("it waits for i-c, which joined after both reads")
	}
}

func TestALapsedMarkIsNotFreshUntilItIsConfirmed(t *testing.T) {
	s := newStore()
	readMarks := func(began int64, ids ...string) {
		s.PutMarks(ids, at(began), at(began))
		s.Settle(s.Group("web"))
	}
	readMarks(100, "i-a")
	readMarks(200)
	deps := []facts.Dep{onMember}
	wantNeeds(t, s.CheckWrite(web, deps, at(200)), facts.Need{Dep: facts.Dep{Kind: facts.OnInstance, Instance: "i-a"}, Since: at(200)})
	s.describe("i-a", 300)
	wantNeeds(t, s.CheckWrite(web, deps, at(200)), facts.Need{Dep: facts.Dep{Kind: facts.OnMarks}, Since: at(300)})
	readMarks(400)
	wantNeeds(t, s.CheckWrite(web, deps, at(200)))
	if s.Group("web").View.Members[0].Interrupted {
		t.Error("the member is still marked")
	}
}

func TestAnInstanceThatIsGoneFromEC2StaysGone(t *testing.T) {
	s := newStore()
	s.PutGroup(model.Group{Name: "web", Members: []model.Member{{ID: "i-b", State: "Standby"}}}, false, at(100), at(100))
	for _, began := range []int64{100, 1100, 2100} {
		s.PutInstance("i-b", nil, at(began), at(began))
		s.PutGroup(model.Group{Name: "web", Members: []model.Member{{ID: "i-b", State: "Standby"}}}, false, at(began), at(began))
		s.Settle(s.Group("web"))
	}
	wantNeeds(t, s.Check([]facts.Dep{{Kind: facts.OnInstance, Group: "web", Instance: "i-b"}}, at(2000)))
}
