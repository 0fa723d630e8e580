package core

import (
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
	"dnsd/internal/facts"
	"dnsd/internal/fleet"
	"dnsd/internal/model"
	"dnsd/internal/pace"
)

// Elastic IPs come late, so a member this young is described at every poll.
const youth = 10 * time.Minute

// priority is how soon an instance is to be described.
type priority int

const (
	urgent     priority = iota // a write, a hook or a hint waits for it
	first                      // its group has never been described
	background                 // it may have changed with no sign of it
	priorities
)

// instanceReader reads EC2.
type instanceReader struct {
	turn    *turn
	store   *facts.Store
	cfg     Config
	journal *journal

	lanes  [priorities]*lane
	wishes [priorities]wishList
	// asked holds when the latest request under way for an instance began.
	asked map[string]time.Time
	// strays are instances whose group is to be learned from EC2, and hints what has been learned.
	strays map[string]bool
	hints  []model.Hint

	byAZ   byAZ
	checks checkReader

	marking    *lane
	marksSince time.Time
}

func newInstanceReader(t *turn, store *facts.Store, cfg Config, j *journal) *instanceReader {
	// EC2 allows an account 20 describing calls a second and a burst of 100. Each
	// call under way holds a large reply in memory.
	budget := rate.NewLimiter(12, 80)
	return &instanceReader{
		turn: t, store: store, cfg: cfg, journal: j, asked: map[string]time.Time{}, strays: map[string]bool{},
		lanes: [priorities]*lane{
			urgent:     t.newLane(lane{most: 4, budget: budget}),
			first:      t.newLane(lane{most: 2, budget: budget, reserve: 10}),
			background: t.newLane(lane{most: 1, budget: rate.NewLimiter(5, 5)}),
		},
		byAZ:    byAZ{budget: budget, queues: map[string]*azQueue{}},
		marking: t.newLane(lane{most: 1, budget: budget}),
		checks:  checkReader{turn: t, store: store, fleet: cfg.Fleet, journal: j, lane: t.newLane(lane{most: 2, budget: budget, reserve: 10}), asked: map[string]bool{}},
	}
}

// inTrouble reports whether the last description that something waits for has failed.
func (r *instanceReader) inTrouble() bool {
	return r.lanes[urgent].err != nil || r.lanes[first].err != nil
}

func (r *instanceReader) failing() bool { return r.lanes[urgent].failing() || r.lanes[first].failing() }

func (r *instanceReader) want(id string, since time.Time, p priority) {
	r.wishes[p].add(id, since)
	if mayBeZonal(r.lanes[p].err) {
		r.wantByID(id, since)
	}
}

func (r *instanceReader) wantMarks(since time.Time) {
	r.marksSince = pace.Latest(r.marksSince, since, r.turn.started)
}

// followsSpot reports whether any Spot instance has been seen.
func (r *instanceReader) followsSpot() bool { return !r.marksSince.IsZero() }

// hint has an instance described that an event has named, unless too many unknown ones are.
func (r *instanceReader) hint(id string, stray, spot bool) bool {
	if !r.store.PutHint(id, r.turn.now) {
		return false
	}
	r.want(id, r.turn.now, urgent)
	if stray {
		r.strays[id] = true
	}
	if spot {
		r.wantMarks(r.turn.now)
	}
	return true
}

func (r *instanceReader) takeHints() []model.Hint {
	hints := r.hints
	r.hints = nil
	return hints
}

// refresh has the members of a group described in the background that are due,
// and the Spot marks read if it has any use for them.
func (r *instanceReader) refresh(g *facts.Group, since time.Time, due func(*model.Member, facts.Instance) bool) {
	if !g.Described {
		return
	}
	for i := range g.View.Members {
		m := &g.View.Members[i]
		in := r.store.Instance(m.ID)
		if m.State != model.Departed && (in.Missing && !m.Left() || due(m, in)) {
			r.want(m.ID, since, background)
		}
		if m.Instance != nil && m.Instance.Spot && !m.Left() {
			r.wantMarks(since)
		}
	}
}

// poll looks at the members whose addresses or readiness can change with no sign of it in Auto Scaling.
func (r *instanceReader) poll(g *facts.Group, since time.Time) {
	byTag, _ := g.Config.Readiness()
	r.checks.poll(g, since)
	r.refresh(g, since, func(m *model.Member, _ facts.Instance) bool {
		return m.Instance != nil && !m.Left() && (byTag || m.Instance.Power != model.PowerRunning || since.Sub(m.Instance.Launched) < youth+r.cfg.Interval)
	})
}

// look looks at the members of a watched group that something is happening to.
func (r *instanceReader) look(g *facts.Group) {
	r.refresh(g, r.turn.now, func(m *model.Member, in facts.Instance) bool {
		return m.InTransition() || r.turn.now.Sub(in.Hinted) < 2*lookBackoff.Longest
	})
}

func (r *instanceReader) audit() {
	for _, g := range r.store.Groups() {
		if r.store.Follows(g) {
			r.refresh(g, r.turn.now, func(*model.Member, facts.Instance) bool { return true })
		}
	}
}

// step starts the reads that are wanted.
func (r *instanceReader) step() {
	for p := range priorities {
		if len(r.wishes[p].order) == 0 {
			r.lanes[p].forgive()
		}
		for len(r.wishes[p].order) > 0 && r.turn.open(r.lanes[p]) {
			ids := r.wishes[p].take(r.lanes[p].pageSize(fleet.MaxInstanceIDs, r.turn.now), func(id string, since time.Time) fate { return r.judge(id, since, p) })
			if len(ids) == 0 {
				break
			}
			r.describe(ids, p)
		}
	}
	r.stepByAZ()
	r.checks.step()
	if r.store.MarksRead().Before(r.marksSince) && r.turn.open(r.marking) {
		readAll(r.turn, r.marking, r.cfg.Fleet.Interrupted(), r.putMarks)
	}
}

func (r *instanceReader) judge(id string, since time.Time, p priority) fate {
	in := r.store.Instance(id)
	asked, underWay := r.asked[id]
	switch {
	case needless(in, since):
		return dropped
	case underWay && (!asked.Before(since) || p == background):
		// If that request fails, the wish is still here.
		return deferred
	}
	return granted
}

func needless(in facts.Instance, since time.Time) bool {
	return !in.Read.IsZero() && !in.Read.Before(since) || in.Description != nil && in.Description.Power.Final() || len(in.Groups) == 0 && in.Hinted.IsZero()
}

func (r *instanceReader) describe(ids []string, p priority) {
	for _, id := range ids {
		r.asked[id] = r.turn.now
	}
	readAll(r.turn, r.lanes[p], r.cfg.Fleet.Instances(ids), func(found []*model.Instance, began time.Time, err error) {
		if mayBeZonal(err) {
			for _, id := range r.wishes[p].order {
				r.wantByID(id, r.wishes[p].since[id])
			}
		}
		byID := make(map[string]*model.Instance, len(found))
		for _, in := range found {
			byID[in.ID] = in
		}
		for _, id := range ids {
			if r.asked[id].Equal(began) {
				delete(r.asked, id)
			}
			if err == nil {
				r.put(id, byID[id], began)
			} else if len(r.store.Instance(id).Groups) > 0 || id == r.cfg.Instance {
				r.want(id, began, p)
			}
			if err != nil {
				delete(r.strays, id)
			}
		}
	})
}

func (r *instanceReader) put(id string, found *model.Instance, began time.Time) {
	changed := r.store.PutInstance(id, found, began, r.turn.now)
	groups := r.store.Instance(id).Groups
	for _, g := range groups {
		if changed {
			r.journal.note(g.View.Name, model.TriggerPoll, time.Time{})
		}
	}
	stray := r.strays[id] && len(groups) == 0
	delete(r.strays, id)
	if found == nil || r.cfg.Goal == Identify {
		return
	}
	if found.Spot {
		r.wantMarks(r.turn.started)
	}
	if r.store.MarkLapsing(id) && !found.Power.Final() {
		r.wantMarks(r.turn.now)
	}
	if stray && found.Group() != "" && found.Power.On() {
		r.hints = append(r.hints, model.Hint{Group: found.Group(), Instance: id})
	}
}

func (r *instanceReader) putMarks(ids []string, began time.Time, err error) {
	// Without the permission there are no marks, which must not stop all writing.
	if err == nil || awsapi.Denied(err) {
		for _, id := range r.store.PutMarks(ids, began, r.turn.now) {
			r.want(id, r.turn.now, urgent)
		}
	} else if r.marking.failing() {
		r.store.PutMarksUnreadable()
	}
}
