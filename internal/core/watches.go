package core

import (
	"slices"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/pace"
)

const (
	// Looks are rounded to this grid, so that groups share calls.
	lookGrid = 250 * time.Millisecond
	// quickLooks is how many looks follow any news: after 1, 3 and 7 seconds.
	quickLooks = 3
	// maxStrangers bounds the hints for unknown groups. Past it, one listing answers all.
	maxStrangers = 100
	// maxNews bounds the members whose names are checked for one group at a time.
	maxNews = 5000
)

var lookBackoff = pace.Backoff{Shortest: facts.SecondLook, Longest: 4 * time.Second}

// watch is a group that is read again and again: after news of it, as reads
// can lag events, and for as long as a member is in transition.
type watch struct {
	lookAt time.Time
	looks  int
	// proving is set when the next look is the second that an absence needs.
	proving bool
	news    news
}

// news is the members of a group that something has happened to.
type news struct {
	group string
	// first is when it came, and last how fresh a read of its names must be.
	first, last time.Time
	instances   []string
}

func (n *news) add(group, instance string, came, since time.Time) {
	n.group = group
	n.first = pace.Sooner(n.first, came)
	n.last = pace.Latest(n.last, since)
	if instance != "" && len(n.instances) < maxNews {
		n.instances = append(n.instances, instance)
	}
}

// hint has the core look where a hint points, and reports whether there is anything to look at.
func (r *groupReader) hint(hint model.Hint, sent time.Time) (concerned bool) {
	names := []string{hint.Group}
	if hint.Group == "" {
		names = nil
		for _, g := range r.store.Instance(hint.Instance).Groups {
			names = append(names, g.View.Name)
		}
	}
	// An instance that is in no known group may have just joined one.
	concerned = len(names) == 0
	for _, name := range names {
		concerned = r.hintAt(name, hint.Instance, sent) || concerned
	}
	if !concerned || hint.Instance == "" {
		return concerned
	}
	return r.instances.hint(hint.Instance, len(names) == 0, hint.Spot) || len(names) > 0
}

func (r *groupReader) hintAt(name, instance string, sent time.Time) (concerned bool) {
	now, g := r.turn.now, r.store.Group(name)
	switch {
	case g != nil && !r.follows(g) && !g.Read().Before(r.store.Thawed):
		return false
	case g == nil && r.watches[name] == nil && len(r.watches) >= len(r.store.Groups())+maxStrangers:
		r.wantListing(now)
		r.relistAt = pace.Sooner(r.relistAt, now.Add(facts.SecondLook))
		return true
	case g != nil && !g.Described && r.follows(g):
		for _, need := range g.Undescribed() {
			r.instances.want(need.Instance, need.Since, urgent)
		}
	}
	r.want(name, now)
	r.journal.note(name, model.TriggerEvent, sent)
	r.lookAgain(name)
	since := now
	if r.cfg.Goal == Invoked {
		// A backlog comes in small batches, each of which would otherwise cost a read.
		since = pace.Sooner(now, sent)
	}
	r.watches[name].news.add(name, instance, now, since)
	return true
}

// noteNews treats the changes that a read found like a hint.
func (r *groupReader) noteNews(g *facts.Group, found []facts.News, began time.Time) {
	if len(found) == 0 || !r.cfg.follows(r.turn.now) {
		return
	}
	name := g.View.Name
	r.journal.note(name, model.TriggerPoll, time.Time{})
	r.lookAgain(name)
	for _, change := range found {
		if change.CameOrWent {
			r.journal.expectEvent(change.Instance)
		}
		if r.cfg.Goal.lasts() {
			r.watches[name].news.add(name, change.Instance, began, began)
		}
	}
}

// lookAgain starts the looks at a group over.
func (r *groupReader) lookAgain(name string) {
	r.lookBy(name, r.turn.now.Add(lookBackoff.Shortest)).looks = 0
}

func (r *groupReader) lookBy(name string, at time.Time) *watch {
	w := r.watches[name]
	if w == nil {
		w = &watch{looks: quickLooks}
		r.watches[name] = w
	}
	w.lookAt = pace.Sooner(w.lookAt, r.turn.started.Add((at.Sub(r.turn.started) + lookGrid - 1).Truncate(lookGrid)))
	return w
}

// keepWatch books the looks that a group needs, now that it is settled.
func (r *groupReader) keepWatch(g *facts.Group, secondLook time.Time) {
	name := g.View.Name
	if w := r.watches[name]; (w == nil || w.lookAt.IsZero()) && inTransition(g) && r.cfg.follows(r.turn.now) {
		r.lookAgain(name)
	}
	if !secondLook.IsZero() {
		r.lookBy(name, secondLook).proving = true
	}
}

// look has the groups read whose time has come.
func (r *groupReader) look() {
	var due []string
	for name, w := range r.watches {
		switch {
		case w.lookAt.IsZero() && (w.news.first.IsZero() || r.store.Group(name) == nil):
			delete(r.watches, name)
		case w.lookAt.IsZero():
		case !r.turn.now.Before(w.lookAt):
			due = append(due, name)
		case w.proving:
			r.turn.await(w.lookAt)
		default:
			r.turn.wake(w.lookAt)
		}
	}
	slices.Sort(due)
	for _, name := range due {
		w, g := r.watches[name], r.store.Group(name)
		r.want(name, r.turn.now)
		w.lookAt, w.proving = time.Time{}, false
		w.looks++
		if g == nil || !r.follows(g) {
			continue
		}
		r.instances.look(g)
		if (w.looks < quickLooks || inTransition(g)) && r.cfg.follows(r.turn.now) {
			r.turn.wake(r.lookBy(name, r.turn.now.Add(lookBackoff.After(w.looks+1))).lookAt)
		}
	}
}

// takeNews returns the news that the views have taken in, in no order.
func (r *groupReader) takeNews() (taken []news) {
	for name, w := range r.watches {
		if g := r.store.Group(name); !w.news.first.IsZero() && g != nil && !g.AsOf().Before(w.news.first) {
			taken = append(taken, w.news)
			w.news = news{}
		}
	}
	return taken
}

func inTransition(g *facts.Group) bool {
	return g.View.Partial || slices.ContainsFunc(g.View.Members, func(m model.Member) bool { return m.InTransition() })
}

// inTransition returns the groups that have a member about to change by itself.
func (r *groupReader) inTransition() (names []string) {
	for _, g := range r.store.Groups() {
		if r.follows(g) && inTransition(g) {
			names = append(names, g.View.Name)
		}
	}
	return names
}
