package faults

import (
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awssim"
)

// ledger is the oracle's memory of the zones.
type ledger struct {
	writes int
	// foreign holds other people's records, which nothing may change.
	foreign map[record]awssim.RecordSet
	// neighboured holds the names in which others have a share.
	neighboured map[dnsName]bool
	// unmarked holds the sets that lack a marker through no fault of dnsd's.
	unmarked map[record]unmarkedSet
	// emptied is when somebody deleted a set from under its marker.
	emptied map[record]time.Time
	// meddled is when somebody last changed a name by hand, and adopted when such a
	// name last ceased to be a conflict through a write.
	meddled, adopted map[dnsName]time.Time
	// authors says who published each value and when, and removers who last took it away.
	authors, removers map[fact]lasting[string]
	versions          map[record][]version
	// foundChanged is the latest change by another that a writer must have found at a name.
	foundChanged map[writerOf]time.Time
	// tables holds the slot records, and seats each holder's number.
	tables, homes map[dnsName]marker
	seats         map[string]lasting[int]
	seaters       map[string]string
	// twiceSeated has the numbers of the holders that two records have disagreed on.
	twiceSeated map[string][]int
	// held lists the slots that each group has been given, oldest first.
	held map[string][]lasting[int]
	// cachedUntil is when the last answer with a value in it leaves the resolvers.
	cachedUntil map[fact]time.Time
	// deletedUntil is the same for a name that a replica deleted, as far as that write goes.
	deletedUntil map[writerOf]time.Time
}

// unmarkedSet says when a set lost its marker. It is zero for a set that never had one.
type unmarkedSet struct {
	markerLost time.Time
	// markedBy is the replica that has to put the marker back, if any.
	//
	// Allowance: if a set has changed too, the name looks like one that another
	// replica has deleted and somebody else has made, which dnsd must not touch. So it
	// does to a writer that never heard that its own write had landed.
	markedBy string
}

func newLedger() ledger {
	return ledger{
		foreign:      map[record]awssim.RecordSet{},
		neighboured:  map[dnsName]bool{},
		unmarked:     map[record]unmarkedSet{},
		emptied:      map[record]time.Time{},
		meddled:      map[dnsName]time.Time{},
		adopted:      map[dnsName]time.Time{},
		authors:      map[fact]lasting[string]{},
		removers:     map[fact]lasting[string]{},
		versions:     map[record][]version{},
		foundChanged: map[writerOf]time.Time{},
		tables:       map[dnsName]marker{},
		homes:        map[dnsName]marker{},
		held:         map[string][]lasting[int]{},
		twiceSeated:  map[string][]int{},
		seaters:      map[string]string{},
		cachedUntil:  map[fact]time.Time{},
		deletedUntil: map[writerOf]time.Time{},
	}
}

// batch is a write, sorted into what it deleted and what it created.
type batch struct {
	awssim.Write
	deleted, created map[record]awssim.RecordSet
}

func sortedRecords(sets map[record]awssim.RecordSet) []record {
	return slices.SortedFunc(maps.Keys(sets), byRecord)
}

// judgeWrite checks a batch that Route 53 has just accepted.
func (w *world) judgeWrite(write awssim.Write) {
	w.writes++
	w.findings.current = false
	b := batch{write, map[record]awssim.RecordSet{}, map[record]awssim.RecordSet{}}
	zone := w.zoneByID(write.ZoneID)
	var names []dnsName
	var records []record
	for _, c := range w.flattenWrite(write, zone) {
		r := recordOf(zone, c.Set)
		w.note("%s: %s %s in %s", write.Caller, c.Action, describeSet(c.Set), zone)
		names = include(names, subjectOf(r))
		records = include(records, r)
		switch c.Action {
		case "DELETE":
			b.deleted[r] = c.Set
		case "CREATE":
			b.created[r] = c.Set
			if len(c.Set.Values) > 1 && slices.Contains(c.Set.Values, parkedAt[r.kind]) {
				w.fail("parked: %s left the parking address in %v beside others", write.Caller, r)
			}
		default:
			w.fail("swap: %s of %v overwrites whatever is there", c.Action, r)
		}
		_, theirs := w.foreign[r]
		if _, markedTheirs := w.foreign[markerOf(subjectOf(r))]; theirs || markedTheirs {
			w.fail("foreign: %s changed %v, which is somebody else's", write.Caller, r)
		}
	}
	w.judgeRemovals(b)
	w.judgeSlots(b)
	w.judgeAdditions(b)
	w.judgeCanaries(b)
	for _, n := range names {
		w.judgeMarker(b, n)
		w.judgePause(b, n)
		w.noteWritten(b, n)
	}
	for _, r := range records {
		w.noteVersion(r, b.Caller)
		w.noteValues(b, r)
	}
}

// noteWritten notes who wrote a name last. A slot record stands for its groups' pools.
func (w *world) noteWritten(b batch, n dnsName) {
	if !isTable(n) {
		s := w.stakeIn(n)
		s.noteWrite(b.Caller, w.changed)
		for _, name := range w.groupNames {
			// A group that a marker lists can hold the name, although it never had a claim.
			if len(s.groups) > 0 && w.lists(readMarker(b.created[markerOf(n)]), n.zone, name) {
				s.groups = include(s.groups, name)
			}
		}
		return
	}
	before, after := readMarker(b.deleted[markerOf(n)]), readMarker(b.created[markerOf(n)])
	for _, name := range w.groupNames {
		if w.lists(before, n.zone, name) || w.lists(after, n.zone, name) {
			w.stakeIn(slotsOf(n.zone, name)).noteWrite(b.Caller, w.changed)
		}
	}
}

// noteValues notes who added and removed a set's values, and how long resolvers keep the old ones.
func (w *world) noteValues(b batch, r record) {
	if r.kind == "TXT" {
		return
	}
	before, after := b.deleted[r], b.created[r]
	expiry := b.InSyncAt.Add(time.Duration(before.TTL) * time.Second)
	if _, remains := b.created[markerOf(r.dnsName)]; !remains {
		w.deletedUntil[writerOf{b.Caller, r.dnsName}] = expiry
	}
	for _, value := range before.Values {
		f := fact{r, value}
		if w.origins[f].member != "" {
			w.cachedUntil[f] = latest(w.cachedUntil[f], expiry)
		}
		if !slices.Contains(after.Values, value) {
			delete(w.authors, f)
			w.removers[f] = lasting[string]{b.Caller, b.Time}
		}
	}
	for _, value := range after.Values {
		if !slices.Contains(before.Values, value) {
			w.authors[fact{r, value}] = lasting[string]{b.Caller, b.Time}
		}
	}
}

// judgeMarker checks that a name was written with its marker, and that the
// marker accounts for exactly the sets that are dnsd's.
func (w *world) judgeMarker(b batch, n dnsName) {
	before, was := b.deleted[markerOf(n)]
	after, is := b.created[markerOf(n)]
	switch {
	case !was && !is:
		w.fail("marker: %v was written without its marker", n)
	case was && is && readMarker(after).serial <= readMarker(before).serial:
		w.fail("marker: the serial of %v was not raised", n)
	}
	kindsBefore, kindsAfter := readMarker(before).kinds, readMarker(after).kinds
	for _, kind := range managedKinds {
		r := record{n, kind}
		_, exists := w.lookUp(r)
		_, theirs := w.foreign[r]
		_, deleted := b.deleted[r]
		marked := slices.Contains(kindsAfter, kind)
		if w.isUnmarked(r) && (marked || deleted) && !slices.Contains(kindsBefore, kind) {
			w.judgeAdoption(b, r)
		}
		switch {
		case marked && theirs:
			w.fail("foreign: the marker of %v claims somebody else's %s record", n, kind)
		case marked && !exists && !w.hasTarget(r) && !w.mayMissEmptying(b.Caller, r):
			w.fail("marker: the marker of %v owns an %s record that is not there", n, kind)
		case !marked && exists && !theirs && !w.isUnmarked(r):
			w.fail("marker: %v has no marker", r)
		case w.isUnmarked(r) && (marked || !exists):
			delete(w.unmarked, r)
			w.adopted[n] = b.Time
		}
		if _, written := b.created[r]; written {
			delete(w.emptied, r)
		}
	}
}

// mayMissEmptying reports whether a writer can be unaware that a set was deleted by hand.
//
// Allowance: Route 53 can confirm a set only by rewriting it, and a write that
// changes only the marker or another type leaves this one out.
func (w *world) mayMissEmptying(caller string, r record) bool {
	at, emptied := w.emptied[r]
	return emptied && !w.hasAudited(caller, r.dnsName, at)
}

// judgePause checks that a name is left alone if its one group is paused. A replica
// must know of a pause that is older than itself, or that it had the time to read.
func (w *world) judgePause(b batch, n dnsName) {
	m := readMarker(b.deleted[markerOf(n)])
	if w.replicas[b.Caller] == nil || len(m.groups) != 1 || len(w.stakeIn(n).groups) > 1 && strings.HasPrefix(n.name, "all.") {
		return
	}
	pausedThroughout := func(g group) bool {
		return g.paused && w.governed[g.Name].throughout(w.windowOf(b, markerOf(n)).groups)
	}
	if w.behind(n, m, pausedThroughout) {
		w.fail("pause: %s wrote %v, whose group is paused", b.Caller, n)
	}
}

// judgeRemovals checks that no serving member lost a name.
func (w *world) judgeRemovals(b batch) {
	for _, r := range sortedRecords(b.deleted) {
		for _, value := range b.deleted[r].Values {
			f := fact{r, value}
			owed, isOwed := w.owed[f]
			if !isOwed || slices.Contains(b.created[r].Values, value) {
				continue
			}
			if owed.throughout(w.mayRestOn(b.Caller, w.authors[f])) && !w.repointed(b.Caller, owed.is) {
				w.fail("lost: %s took %s out of %v, which %s has been owed since %s", b.Caller, value, r, owed.is.member, w.clock(owed.since))
			}
		}
	}
}

// repointed reports whether a writer has cause to leave out an SRV or PTR value: the
// name that it points at is a conflict, or in a held group the value has outlived
// that name, which no rule is there to make again.
//
// Allowance: Route 53 does not announce the end of a conflict, so a writer takes it
// to last until its next audit.
func (w *world) repointed(caller string, c claim) bool {
	if !c.points() {
		return false
	}
	target := c.target()
	ended := latest(w.meddled[target], w.adopted[target])
	if w.contested(target) || !ended.IsZero() && !w.hasAudited(caller, target, ended) {
		return true
	}
	// A late call may have been decided on before the typo was corrected.
	if !w.group(c.group).held && w.standings[c.group].throughout(w.replicas[caller].beforeCall(time.Now())) {
		return false
	}
	member, _ := w.sim.Instance(c.member)
	id := w.zones[target.zone]
	addresses := append(w.sim.Values(id, target.name, "A"), w.sim.Values(id, target.name, "AAAA")...)
	return !slices.ContainsFunc(addresses, func(address string) bool { return has(member, address) })
}

// mayRestOn returns the earliest state of the fleet on which a replica may undo
// a write. Another's write may be undone only on a later read. Its own may also
// be undone on a read that was under way when it decided on that write.
//
// Allowance: a read that the simulator made lag shows the fleet as it was that
// much earlier, and nothing tells the replica so.
func (w *world) mayRestOn(caller string, author lasting[string]) time.Time {
	r, since := w.replicas[caller], author.since
	if author.is == caller {
		since = r.beforeCall(since)
	}
	return r.oldestView(since)
}
