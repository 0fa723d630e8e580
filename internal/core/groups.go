package core

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"dnsd/internal/awsapi"
	"dnsd/internal/facts"
	"dnsd/internal/fleet"
	"dnsd/internal/model"
	"dnsd/internal/pace"
	"dnsd/internal/rules"
)

// longestPageWait is how long a listing's next page gives way to reads by name,
// which could otherwise take all of a small budget.
const longestPageWait = 200 * time.Millisecond

// groupReader reads Auto Scaling's groups, and settles them once EC2 has answered too.
type groupReader struct {
	turn      *turn
	store     *facts.Store
	cfg       Config
	instances *instanceReader
	journal   *journal

	listing, naming, probing, pools *lane
	// listSince is how fresh a listing is wanted, and relistAt when an absence calls for another.
	listSince, relistAt time.Time
	// strangersPerCall falls to 1 if naming a group that does not exist fails the whole call.
	strangersPerCall int
	// wanted holds known groups, and strangers those that only a hint has named.
	wanted, strangers    wishList
	reading, readingPool map[string]bool
	// unnamable holds the known groups that a read by name has lacked, until the next listing.
	unnamable   map[string]bool
	watches     map[string]*watch
	unreadPools []func()
	poolErrors  map[string]error
}

func newGroupReader(t *turn, store *facts.Store, cfg Config, budget *scalingBudget, instances *instanceReader, j *journal) *groupReader {
	return &groupReader{
		turn: t, store: store, cfg: cfg, instances: instances, journal: j, strangersPerCall: fleet.MaxGroupNames,
		listing: t.newLane(lane{most: 1, scaling: budget, share: budget.reads, starts: rate.NewLimiter(1, 3)}),
		naming:  t.newLane(lane{most: 3, scaling: budget, share: budget.reads, starts: rate.NewLimiter(10, 40)}),
		probing: t.newLane(lane{most: 1, scaling: budget, share: budget.reads, starts: rate.NewLimiter(1, 5)}),
		pools:   t.newLane(lane{most: 8, scaling: budget, share: budget.reads}),
		reading: map[string]bool{}, readingPool: map[string]bool{}, unnamable: map[string]bool{},
		watches: map[string]*watch{}, poolErrors: map[string]error{},
	}
}

// follows reports whether a group's members are to be described.
func (r *groupReader) follows(g *facts.Group) bool {
	return r.cfg.Goal != Identify && r.store.Follows(g)
}

func (r *groupReader) wantListing(since time.Time) {
	r.listSince = pace.Latest(r.listSince, since, r.turn.started)
}

func (r *groupReader) want(name string, since time.Time) {
	if r.store.Group(name) == nil {
		r.strangers.add(name, since)
	} else {
		r.wanted.add(name, since)
	}
}

// step starts the reads that are wanted.
func (r *groupReader) step() {
	r.look()
	if r.turn.await(r.relistAt); !r.relistAt.IsZero() && !r.turn.now.Before(r.relistAt) {
		r.wantListing(r.relistAt)
		r.relistAt = time.Time{}
	}
	if r.store.Listed.Before(r.listSince) && !r.reading[""] && r.turn.open(r.listing) {
		r.read(r.listing, nil)
	}
	if r.turn.now.Sub(r.listing.pageDue) >= longestPageWait {
		r.turn.readNextPages(r.listing)
	}
	r.readNamed(&r.wanted, r.naming, fleet.MaxGroupNames)
	r.readNamed(&r.strangers, r.probing, r.strangersPerCall)
	for len(r.unreadPools) > 0 && !r.pools.full() && r.turn.admit(r.pools, r.pools.tokenAt(r.turn.now)) {
		r.unreadPools[0]()
		r.unreadPools = r.unreadPools[1:]
	}
}

func (r *groupReader) readNamed(wishes *wishList, l *lane, perCall int) {
	if len(wishes.order) == 0 {
		l.forgive()
	}
	for len(wishes.order) > 0 && r.turn.open(l) {
		names := wishes.take(perCall, r.judge)
		if len(names) == 0 {
			return
		}
		r.read(l, names)
	}
}

func (r *groupReader) judge(name string, since time.Time) fate {
	switch g := r.store.Group(name); {
	case g != nil && !g.Read().Before(since), g == nil && !r.store.Listed.Before(since):
		return dropped
	case g != nil && (g.Missing() || r.unnamable[name]):
		r.wantListing(since)
		return dropped
	case r.reading[name], r.readingPool[name] && r.poolErrors[name] == nil, g != nil && g.Described && g.AsOf().Before(g.Read()):
		// One read after another would keep the group from ever being settled.
		return deferred
	}
	return granted
}

// read reads the named groups, or lists all of them.
func (r *groupReader) read(l *lane, names []string) {
	keys := names
	if names == nil {
		keys = []string{""}
	}
	for _, key := range keys {
		r.reading[key] = true
	}
	readAll(r.turn, l, r.cfg.Fleet.GroupPages(l.pageSize(fleet.MaxGroupPage, r.turn.now), names...), func(found []model.Group, began time.Time, err error) {
		for _, key := range keys {
			delete(r.reading, key)
		}
		for _, g := range found {
			r.putWithPool(g, began)
		}
		if names == nil && err == nil {
			r.putListing(began)
		} else {
			r.finishNamed(l, names, began, err)
		}
	})
}

func (r *groupReader) finishNamed(l *lane, names []string, began time.Time, err error) {
	lacksOne := awsapi.Code(err) == "ValidationError"
	if lacksOne {
		r.turn.record(l, nil)
		r.strangersPerCall = 1
	}
	for _, name := range names {
		switch g := r.store.Group(name); {
		case err != nil && !lacksOne, lacksOne && l == r.probing && len(names) > 1:
			r.want(name, began)
		case g != nil && g.Read().Before(began):
			// Only a listing can show that a group is gone.
			r.unnamable[name] = true
			r.wantListing(began)
		}
	}
}

// putWithPool takes in a group at once, and again when its warm pool has been read.
func (r *groupReader) putWithPool(g model.Group, began time.Time) {
	wantsPool := r.wantsPool(g)
	r.put(g, wantsPool, began)
	if !wantsPool {
		delete(r.poolErrors, g.Name)
	}
	if !wantsPool || r.readingPool[g.Name] {
		return
	}
	r.readingPool[g.Name] = true
	r.unreadPools = append(r.unreadPools, func() {
		readAll(r.turn, r.pools, r.cfg.Fleet.WarmPool(g.Name), func(warm []model.Member, _ time.Time, err error) {
			// The group's own problem tells of a failure, and no other group waits for it.
			r.turn.record(r.pools, nil)
			delete(r.readingPool, g.Name)
			r.poolErrors[g.Name] = err
			if err == nil && r.store.Group(g.Name) != nil {
				g.Members = append(g.Members, warm...)
				r.put(g, false, began)
			}
		})
	})
}

// wantsPool is true of tagged groups, and of those that were, as the tags can go in mid-wait.
func (r *groupReader) wantsPool(g model.Group) bool {
	if !g.HasWarmPool || r.cfg.Goal == Identify {
		return false
	}
	config, known := rules.Parse(g.Name, g.Tags, rules.Options{Meltwater: r.cfg.Meltwater}), r.store.Group(g.Name)
	waits := known != nil && slices.ContainsFunc(known.View.Members, func(m model.Member) bool { return m.State.Waits() })
	return config.Owner == r.cfg.Owner && (config.Tagged || waits)
}

func (r *groupReader) put(found model.Group, poolUnread bool, began time.Time) {
	news := r.store.PutGroup(found, poolUnread, began, r.turn.now)
	g := r.store.Group(found.Name)
	if !r.follows(g) {
		return
	}
	if !r.store.Listed.IsZero() {
		r.noteNews(g, news, began)
	}
	priority := urgent
	if !g.Described && r.watches[found.Name] == nil {
		priority = first
	}
	for _, need := range g.Undescribed() {
		r.instances.want(need.Instance, need.Since, priority)
	}
}

func (r *groupReader) putListing(began time.Time) {
	clear(r.unnamable)
	r.relistAt = pace.Sooner(r.relistAt, r.store.PutListing(began, r.turn.now))
	maps.DeleteFunc(r.poolErrors, func(name string, _ error) bool { return r.store.Group(name) == nil })
	for _, g := range r.store.Groups() {
		if r.follows(g) {
			r.instances.poll(g, began)
		}
	}
}

// settle brings each view up to date for which no reply is outstanding, or
// none is to be expected.
func (r *groupReader) settle(settled func(g *facts.Group, isNew bool)) {
	for _, hint := range r.instances.takeHints() {
		r.hint(hint, r.store.Instance(hint.Instance).Hinted)
	}
	for _, g := range r.store.Unsettled() {
		name, followed := g.View.Name, r.follows(g)
		// A group that is being read is settled with the reply, unless that would be for ever.
		awaitsGroup := r.reading[name] && r.naming.err == nil && !g.AsOf().Before(g.Read())
		awaitsPool := r.readingPool[name] && r.poolErrors[name] == nil
		if awaitsGroup || awaitsPool || followed && g.AwaitsDescription() && !r.instances.inTrouble() {
			continue
		}
		isNew := !g.Described
		if isNew && followed {
			r.journal.note(name, model.TriggerStart, time.Time{})
		}
		secondLook := r.store.Settle(g)
		settled(g, isNew)
		if followed {
			r.keepWatch(g, secondLook)
			r.instances.checks.poll(g, r.store.Listed)
		}
	}
}
