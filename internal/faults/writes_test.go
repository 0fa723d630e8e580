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
	// unmarked holds the sets that lack a marker through no fault of dnsd's, and
	// emptied those that somebody deleted from under theirs.
	unmarked, emptied map[record]bool
	// handEdited is when somebody last changed a name by hand.
	handEdited map[string]time.Time
	// authors says who published each value and when, and removers who last took it away.
	authors  map[fact]lasting[string]
	removers map[fact]string
	// tables holds the slot records, and seats each holder's number.
	tables  map[string]marker
	seats   map[string]lasting[int]
	seaters map[string]string
	// cachedUntil is when the last answer with a value in it leaves the resolvers.
	cachedUntil map[fact]time.Time
	// auditOwed is set by whatever only an audit is promised to find.
	auditOwed bool
}

func newLedger() ledger {
	return ledger{
		foreign: map[record]awssim.RecordSet{}, unmarked: map[record]bool{}, emptied: map[record]bool{}, authors: map[fact]lasting[string]{},
		removers: map[fact]string{}, handEdited: map[string]time.Time{}, tables: map[string]marker{}, seaters: map[string]string{}, cachedUntil: map[fact]time.Time{},
	}
}

// judgeWrite checks a batch that Route 53 has just accepted.
func (w *world) judgeWrite(write awssim.Write) {
	w.writes++
	if r := w.replicas[write.Caller]; r != nil {
		r.lastWrite = write.Time
	}
	deleted, created, names := map[record]awssim.RecordSet{}, map[record]awssim.RecordSet{}, map[string]bool{}
	for _, c := range write.Changes {
		r := recordOf(c.Set)
		w.note("%s: %s %s", write.Caller, c.Action, describeSet(c.Set))
		switch names[subjectOf(r)] = true; c.Action {
		case "DELETE":
			deleted[r] = c.Set
		case "CREATE":
			created[r] = c.Set
		default:
			w.fail("swap: %s of %v overwrites whatever is there", c.Action, r)
		}
		_, theirs := w.foreign[r]
		if _, markedTheirs := w.foreign[markerOf(subjectOf(r))]; theirs || markedTheirs {
			w.fail("foreign: %s changed %v, which is somebody else's", write.Caller, r)
		}
	}
	w.judgeValues(write, deleted, created)
	for name := range names {
		w.judgeMarker(name, deleted, created)
		w.judgePause(write.Caller, name, readMarker(deleted[markerOf(name)]))
	}
	w.judgeSlots(write, deleted, created)
}

// judgeMarker checks that a name was written with its marker, and that the
// marker accounts for exactly the sets that are dnsd's.
func (w *world) judgeMarker(name string, deleted, created map[record]awssim.RecordSet) {
	before, was := deleted[markerOf(name)]
	after, is := created[markerOf(name)]
	switch {
	case !was && !is:
		w.fail("marker: %s was written without its marker", name)
	case was && is && readMarker(after).serial <= readMarker(before).serial:
		w.fail("marker: the serial of %s was not raised", name)
	}
	for _, kind := range managedKinds {
		r := record{name, kind}
		_, exists := w.lookUp(r)
		_, theirs := w.foreign[r]
		_, written := created[r]
		switch marked := slices.Contains(readMarker(after).kinds, kind); {
		case marked && theirs:
			w.fail("foreign: the marker of %s claims somebody else's %s record", name, kind)
		case marked && !exists && !w.emptied[r]:
			w.fail("marker: the marker of %s owns an %s record that is not there", name, kind)
		case !marked && exists && !theirs && !w.unmarked[r]:
			w.fail("marker: %v has no marker", r)
		case marked || !exists:
			delete(w.unmarked, r)
		}
		if written {
			delete(w.emptied, r)
		}
	}
}

// judgePause checks that a name is left alone if its one group is paused. A replica
// must know of a pause that is older than itself, or that it had the time to read.
func (w *world) judgePause(caller, name string, m marker) {
	r := w.replicas[caller]
	if r == nil || len(m.groups) != 1 || strings.HasPrefix(name, "all.") {
		return
	}
	known := r.oldestView(r.born)
	if w.calm && time.Since(w.disturbed) > noticeTime {
		known = time.Now().Add(-noticeTime)
	}
	if w.behind(name, m, func(g group) bool { return g.paused && w.governed[g.Name].throughout(known) }) {
		w.fail("pause: %s wrote %s, whose group is paused", caller, name)
	}
}

// judgeValues checks that no serving member lost a name, and that nothing was
// published that the fleet does not account for.
func (w *world) judgeValues(write awssim.Write, deleted, created map[record]awssim.RecordSet) {
	for r, set := range deleted {
		for _, value := range set.Values {
			f := fact{r, value}
			if w.origins[f].member != "" {
				w.cachedUntil[f] = latest(w.cachedUntil[f], write.InSyncAt.Add(time.Duration(set.TTL)*time.Second))
			}
			if slices.Contains(created[r].Values, value) {
				continue
			}
			if owed := w.owed[f]; owed.throughout(w.mayRestOn(write.Caller, w.authors[f])) && !w.repointed(owed.is) {
				w.fail("lost: %s took %s out of %v, which %s has been owed since %s", write.Caller, value, r, owed.is.member, w.clock(owed.since))
			}
			delete(w.authors, f)
			if r.kind != "TXT" {
				w.removers[f] = write.Caller
			}
		}
	}
	for r, set := range created {
		for _, value := range set.Values {
			if r.kind != "TXT" && !slices.Contains(deleted[r].Values, value) {
				w.authors[fact{r, value}] = lasting[string]{write.Caller, write.Time}
			}
		}
	}
}

// repointed reports whether there is cause to drop an SRV or PTR value: somebody
// has meddled with the name that it points at, or in a held group the value has
// outlived that name, which no rule is there to make again.
func (w *world) repointed(c claim) bool {
	g, target := w.group(c.group), targetOf(c.value)
	if c.points() && (w.contested(target) || !w.handEdited[target].IsZero()) {
		return true
	}
	if !g.held || zoneOf(target) == "" {
		return false
	}
	member, _ := w.sim.Instance(c.member)
	return !slices.ContainsFunc(append(w.sim.Values(w.zoneID(target), target, "A"), w.sim.Values(w.zoneID(target), target, "AAAA")...),
		func(address string) bool { return has(member, address) })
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

// judgeSlots checks that no live member lost or changed its number.
func (w *world) judgeSlots(write awssim.Write, deleted, created map[record]awssim.RecordSet) {
	changed := false
	for r := range deleted {
		if isTable(r.name) {
			delete(w.tables, r.name)
			changed = true
		}
	}
	for r, set := range created {
		if isTable(r.name) {
			w.tables[r.name], changed = readMarker(set), true
		}
	}
	if !changed {
		return
	}
	seats := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(w.tables)) {
		for slot, holder := range w.tables[name].slots {
			if other, ok := seats[holder]; ok && other != slot {
				w.fail("slots: the holder %s has both %d and %d", holder, other, slot)
			}
			seats[holder] = slot
		}
	}
	for id, entitled := range w.numbered {
		holder := holderHash(id)
		had, seated := w.seats[holder]
		if slot, ok := seats[holder]; seated && (!ok || slot != had.is) &&
			entitled.throughout(w.mayRestOn(write.Caller, lasting[string]{w.seaters[holder], had.since})) {
			w.fail("slots: %s took slot %d from %s (%s), a live member", write.Caller, had.is, id, holder)
		}
	}
	for holder, slot := range seats {
		if had, ok := w.seats[holder]; !ok || had.is != slot {
			w.seaters[holder] = write.Caller
		}
	}
	w.seats = carry(w.seats, seats)
	w.reckon()
}
