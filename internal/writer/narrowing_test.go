package writer

import (
	"testing"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/route53"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

func TestTheSearchForOneDeniedNameDoesNotCountAgainstTheZone(t *testing.T) {
	store := facts.New(stored.Owner{}, rules.Options{})
	store.PutZones("1", []model.Zone{{ID: "Z1", Name: "example.com"}})
	z, now := New(store, store.Zone("Z1")), time.Unix(1, 0)
	deny := func(part int, names ...string) {
		batch := Batch{part: part}
		for _, name := range names {
			z.Set(&plan.Edit{Key: plan.Key{Zone: "Z1", Name: name}}, Trigger{}, now)
			batch.Edits = append(batch.Edits, *z.edits[name])
		}
		z.Failed(batch, route53.Refusal{Verdict: route53.Denied}, now)
	}
	z.Accepted(Batch{}, nil, now)
	deny(1, "denied", "a", "b", "c", "d", "e", "f", "g")
	deny(2, "denied", "a", "b", "c")
	deny(3, "denied", "a")
	// The name has been planned anew, and so goes with a launch's.
	deny(0, "denied", "launch", "h", "i")
	if z.Stuck("launch") {
		t.Fatal("one denial of a new batch has the launch's name given up on")
	}
	deny(4, "launch")
	deny(5, "i")
	deny(6, "denied", "h")
	if !z.Stuck("launch") {
		t.Error("a zone that denies name after name is still waited for")
	}
}
