package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awsapi"
	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/pace"
	"dnsd/internal/plan"
)

// A whole fleet may be asking, out of the account's one request budget.
var identifyBackoff = pace.Backoff{Shortest: time.Second, Longest: 8 * time.Second}

// identifier finds one instance's names. Every instance of a fleet may ask as
// it boots, so it needs only that instance's description and those names.
type identifier struct {
	turn     *turn
	store    *facts.Store
	id       string
	deadline time.Time // zero if it may not wait

	// barrier is when the present try began, or the next begins.
	barrier time.Time
	tries   int
	self    plan.Self
	err     error
	// doneAt is when the answer stands.
	doneAt time.Time
}

// Self returns the answer of a core that was to identify an instance, once it is idle.
func (c *Core) Self() (plan.Self, error) { return c.self.self, c.self.err }

func (i *identifier) step(planner *plan.Planner) []facts.Need {
	now := i.turn.now
	if i.barrier.IsZero() {
		i.barrier = now
		i.err = errors.New("AWS has not answered")
	}
	if planner != nil {
		planner.Update(now)
	}
	if i.turn.await(pace.Latest(i.doneAt, i.barrier)); !i.doneAt.IsZero() || now.Before(i.barrier) {
		return nil
	}
	i.store.PutHint(i.id, i.barrier)
	needs := slices.Concat(i.store.Check([]facts.Dep{{Kind: facts.OnListing}}, i.barrier).Needs, i.undescribed(i.id))
	if len(needs) > 0 || planner == nil {
		return needs
	}
	g, lack := i.findGroup()
	if g == nil {
		i.tryAgain(lack)
		return nil
	}
	identity := planner.Identify(g.View.Name, i.id)
	needs = i.store.Check(identity.Deps, i.barrier).Needs
	for _, m := range g.View.Members {
		if identity.NeedsGroup {
			needs = append(needs, i.undescribed(m.ID)...)
		}
	}
	switch {
	case len(needs) > 0:
	case len(identity.Lacks) > 0:
		i.tryAgain(i.id + " does not have its names: " + strings.Join(identity.Lacks, "; "))
	default:
		i.answer(identity)
	}
	return needs
}

func (i *identifier) undescribed(id string) []facts.Need {
	if in := i.store.Instance(id); in.Read.Before(i.barrier) && (in.Description == nil || !in.Description.Power.Final()) {
		return []facts.Need{{Dep: facts.Dep{Kind: facts.OnInstance, Instance: id}, Since: i.barrier}}
	}
	return nil
}

// findGroup returns the instance's group, or what is amiss.
func (i *identifier) findGroup() (g *facts.Group, lack string) {
	in := i.store.Instance(i.id)
	if in.Description == nil {
		return nil, fmt.Sprintf("EC2 shows no instance %s in %s; check the id and the region", i.id, i.store.Owner.Region)
	}
	at := slices.IndexFunc(in.Groups, func(g *facts.Group) bool {
		return slices.ContainsFunc(g.View.Members, func(m model.Member) bool { return m.ID == i.id && !m.Missing && m.State != model.Departed })
	})
	if at < 0 {
		return nil, i.id + " is in no Auto Scaling group, or only in a warm pool"
	}
	switch g = in.Groups[at]; {
	case g.Config.Owner != i.store.Owner.Name:
		i.turn.out.Fatal = fmt.Errorf("group %s belongs to the owner %q; give that as --owner", g.View.Name, g.Config.Owner)
	case !g.Config.Tagged && !g.Config.Held:
		i.turn.out.Fatal = fmt.Errorf("group %s has no dnsd:name tag; add one", g.View.Name)
	}
	return g, ""
}

func (i *identifier) tryAgain(lack string) {
	now := i.turn.now
	i.err = errors.New(lack)
	i.tries++
	if now.Before(i.deadline) {
		i.barrier = pace.Sooner(now.Add(i.turn.jitter(identifyBackoff.After(i.tries))), i.deadline)
		i.turn.await(i.barrier)
	} else {
		i.doneAt = now
	}
}

// answer takes a whole identity. Only its writer can ask Route 53 after a
// change, so one that may wait allows for the usual propagation.
func (i *identifier) answer(identity plan.Identity) {
	i.self, i.err, i.doneAt = identity.Self, nil, i.turn.now
	if i.deadline.IsZero() {
		return
	}
	inSync := pace.Sooner(identity.Written, i.turn.now).Add(facts.AssumedPropagation)
	if inSync.After(pace.Latest(i.deadline, i.turn.now)) {
		i.err = fmt.Errorf("the names of %s are written, but Route 53 may need a minute to have them in sync; give a longer --wait", i.id)
		return
	}
	i.doneAt = pace.Latest(i.doneAt, inSync)
	i.turn.await(i.doneAt)
}

// heed takes a call that keeps failing for the answer, unless time may cure it.
func (i *identifier) heed(lanes []*lane) {
	at := slices.IndexFunc(lanes, (*lane).failing)
	if at < 0 || !i.doneAt.IsZero() {
		return
	}
	i.err = explained(lanes[at].err)
	if awsapi.Denied(lanes[at].err) || awsapi.BadCredentials(lanes[at].err) {
		i.turn.out.Fatal = i.err
	}
	i.turn.await(i.deadline)
}
