package facts

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/pace"
	"dnsd/internal/stored"
)

// emptyMemory is how long the times of a name without records are kept apart from the rest.
const emptyMemory = 5 * time.Minute

// Zone is what is known of a hosted zone.
type Zone struct {
	model.Zone
	// Owner is the owner's hash in this zone.
	Owner string
	// Unreadable is set while reading the zone keeps failing. Silent is set then
	// too, and as soon as one read has timed out.
	Unreadable, Silent bool
	// Managed counts the names that carry the owner's marker.
	Managed int

	names map[string]*Name
	// rest stands for every name without an entry. It is unread until the zone has been read whole.
	rest       Name
	groups     map[string]*Group              // by hash
	marked     map[string]map[string]struct{} // the names whose markers list a group's hash
	delegated  map[string]bool                // the names below the zone's own that have an NS record
	remembered map[string]*Past
}

// Name is what is known of one name and its marker.
type Name struct {
	// Sets are at the name, and MarkerSets at the marker's name, in order of type.
	Sets, MarkerSets []model.RecordSet
	// Beside is what a routed name has with its marker: the targets of all owners, and the other owners' markers.
	Beside []model.RecordSet
	// Marker is the owner's marker. It outlives MarkerSets when someone deletes
	// the marker and nothing else, because the records are then still the owner's.
	Marker *stored.Marker
	// Barrier is when a read first showed the name, or last showed it changed by someone else.
	Barrier time.Time
	// Change is the latest change to the name.
	Change *Change
	// Overwritten is set if someone else has changed the name since it was first read.
	Overwritten bool
	// Undeletable is set while Route 53 keeps refusing to delete its address records.
	Undeletable bool

	// edited is set when the records have changed since the marker was last seen.
	edited                  bool
	recordsAsOf, markerAsOf time.Time
}

// Known reports whether both the name and its marker have been read.
func (n *Name) Known() bool { return !n.recordsAsOf.IsZero() && !n.markerAsOf.IsZero() }

// Zone returns one of the zones.
func (s *Store) Zone(id string) *Zone { return s.zoneByID[id] }

// Name returns what is known of a name. It is never nil.
func (s *Store) Name(key stored.Key) *Name { return s.zoneByID[key.Zone].name(key.Name) }

// Whole reports whether all of the zone has been read once.
func (z *Zone) Whole() bool { return z.rest.Known() }

// GroupOf returns the group that a hash in a marker stands for, or nil.
func (z *Zone) GroupOf(hash string) *Group { return z.groups[hash] }

// Names returns the names that have or lately had records, in no order.
func (z *Zone) Names() iter.Seq2[string, *Name] { return maps.All(z.names) }

func (z *Zone) key(name string) stored.Key { return stored.Key{Zone: z.ID, Name: name} }

func (z *Zone) name(name string) *Name {
	if n := z.names[name]; n != nil {
		return n
	}
	return &z.rest
}

// entry returns a name's own entry, for changing.
func (z *Zone) entry(name string) *Name {
	if z.names[name] == nil {
		z.names[name] = new(z.rest)
	}
	return z.names[name]
}

// above returns the names between a name and the zone's own.
func (z *Zone) above(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			_, name, _ = strings.Cut(name, ".")
			if len(name) <= len(z.Name) || !yield(name) {
				return
			}
		}
	}
}

// Delegation returns the name at which the zone hands a name to other servers, if it does.
func (z *Zone) Delegation(name string) string {
	if len(z.delegated) == 0 {
		return ""
	}
	if z.delegated[name] {
		return name
	}
	for above := range z.above(name) {
		if z.delegated[above] {
			return above
		}
	}
	return ""
}

// Marks reports whether any of the owner's markers lists the group.
func (s *Store) Marks(g *Group) bool {
	return slices.ContainsFunc(s.Zones, func(z *Zone) bool { return len(z.marked[g.hashes[z.ID]]) > 0 })
}

// Marked returns the names whose markers list the group, in no order.
func (s *Store) Marked(g *Group) iter.Seq[stored.Key] {
	return func(yield func(stored.Key) bool) {
		for _, z := range s.Zones {
			for name := range z.marked[g.hashes[z.ID]] {
				if !yield(z.key(name)) {
					return
				}
			}
		}
	}
}

// ReadSince reports whether a request that began at a time or later has covered one record name.
func (z *Zone) ReadSince(record string, since time.Time) bool {
	key, isMarker := stored.KeyOf(z.ID, record)
	if isMarker {
		return !older(z.name(key.Name).markerAsOf, since)
	}
	return !older(z.name(key.Name).recordsAsOf, since)
}

// PutRecords takes in all the sets that a read found at one record name.
func (s *Store) PutRecords(z *Zone, record string, sets []model.RecordSet, began, now time.Time) {
	if delegated := record != z.Name && model.FindSet(sets, model.NS).Type != ""; delegated != z.delegated[record] {
		delete(z.delegated, record)
		if delegated {
			z.delegated[record] = true
		}
		s.changes.Domains = append(s.changes.Domains, z.key(record))
	}
	key, isMarker := stored.KeyOf(z.ID, record)
	sets, beside := z.sortOut(sets, isMarker)
	n := z.entry(key.Name)
	known, asOf := &n.Sets, &n.recordsAsOf
	if isMarker {
		known, asOf = &n.MarkerSets, &n.markerAsOf
	} else {
		beside = n.Beside
	}
	// What other owners do with their shares says nothing of this one's fleet.
	targetsChanged := !sameSets(z.withoutOthers(n.Beside), z.withoutOthers(beside), model.RecordSet.Equal)
	first, changed := asOf.IsZero(), targetsChanged || !sameSets(z.withoutOthers(*known), z.withoutOthers(sets), model.RecordSet.Equal)
	markerChanged := isMarker && !model.EqualSets(*known, sets)
	if changed && !first {
		z.remember(key, false, now).clearWithdrawals()
		n.Overwritten = true
	}
	if changed || first {
		s.date(n, changed, now)
	}
	// A deletion may have to repeat the values in the order listed, so an edit
	// is planned again even if nothing else is new.
	listedAlike := func(a, b model.RecordSet) bool { return slices.Equal(a.Values, b.Values) && a.Equal(b) }
	if first || !sameSets(*known, sets, listedAlike) || !sameSets(n.Beside, beside, listedAlike) {
		s.changes.Names[key] = struct{}{}
		*known, n.Beside = sets, beside
	}
	*asOf = began
	if key.IsSlotRecord() {
		n.recordsAsOf = began
	}
	// During a freeze, the name may have been deleted and then made by hand.
	onlyMarkerDeleted := isMarker && len(sets) == 0 && len(z.withoutOthers(n.Sets)) > 0 && !n.edited && !targetsChanged && s.Thawed.IsZero()
	changed = changed || markerChanged
	if changed && !onlyMarkerDeleted && (isMarker || len(n.MarkerSets) == 0) {
		z.readMarker(key, n)
	}
	if markerChanged && len(sets) > 0 {
		s.dateByMarker(n, now)
	}
	n.edited = !isMarker && (n.edited || changed)
}

// PutWhole takes in that the pages since a time have covered a whole zone. It
// returns the names that had records and were on none of them: pages are no
// snapshot, so those are to be read again with their other half.
func (s *Store) PutWhole(z *Zone, began, now time.Time) (missed []stored.Key) {
	if !z.Whole() {
		z.rest.Barrier = now
		z.rest.Change = Assumed(now)
		for _, n := range z.names {
			if !n.Known() {
				n.Barrier, n.Change = z.rest.Barrier, z.rest.Change
			}
		}
		s.changes.Domains = append(s.changes.Domains, z.key(z.Name))
	}
	z.rest.recordsAsOf, z.rest.markerAsOf = began, began
	z.forgetPast(now)
	for name, n := range z.names {
		if len(n.Sets) == 0 && !z.delegated[name] {
			n.recordsAsOf = pace.Latest(n.recordsAsOf, began)
		}
		if len(n.MarkerSets)+len(n.Beside) == 0 {
			n.markerAsOf = pace.Latest(n.markerAsOf, began)
		}
		switch {
		case n.recordsAsOf.Before(began) || n.markerAsOf.Before(began):
			missed = append(missed, z.key(name))
		case len(n.Sets)+len(n.MarkerSets)+len(n.Beside) == 0 && !z.delegated[name] && now.Sub(n.Change.began) > emptyMemory:
			z.rest.Barrier = pace.Latest(z.rest.Barrier, n.Barrier)
			delete(z.names, name)
		}
	}
	return missed
}

// PutWrite takes in that Route 53 has accepted the changes to one name, which
// take the given members out of it. The swap counts as a read.
func (s *Store) PutWrite(key stored.Key, changes []model.Change, withdrawn []string, change *Change, now time.Time) {
	z := s.Zone(key.Zone)
	// Of an own name, only a cut in the TTL is worth remembering: it leaves the values as they are.
	cut := len(withdrawn) > 0 && slices.ContainsFunc(changes, func(c model.Change) bool {
		return !c.Delete && slices.Equal(c.Set.Values, model.FindSet(z.name(key.Name).Sets, c.Set.Type).Values)
	})
	z.remember(key, cut, now).withdraw(withdrawn, change)
	n := z.entry(key.Name)
	// Earlier edits and reports may still refer to the old lists.
	n.Sets, n.MarkerSets, n.Beside = slices.Clone(n.Sets), slices.Clone(n.MarkerSets), slices.Clone(n.Beside)
	for _, c := range changes {
		sets := &n.Sets
		if z.standsBeside(c.Set) {
			sets = &n.Beside
		} else if c.Set.Type == model.TXT {
			sets = &n.MarkerSets
		}
		*sets = slices.DeleteFunc(*sets, c.Set.Is)
		if !c.Delete {
			*sets = append(*sets, c.Set)
		}
	}
	model.SortSets(n.Sets)
	model.SortSets(n.Beside)
	n.edited = false
	n.Change = change
	n.recordsAsOf, n.markerAsOf = change.began, change.began
	z.readMarker(key, n)
	s.changes.Names[key] = struct{}{}
}

// PutUnanswered takes in that a name has been read again after a write that got
// no answer. That may have landed and been undone, which the read cannot show.
func (s *Store) PutUnanswered(key stored.Key, now time.Time) {
	if n := s.Zone(key.Zone).entry(key.Name); len(n.MarkerSets) == 0 {
		n.Barrier = now
	}
}

// PutUndeletable takes in whether Route 53 keeps refusing to delete a name's address records.
func (s *Store) PutUndeletable(key stored.Key, undeletable bool) {
	if s.Name(key).Undeletable != undeletable {
		s.Zone(key.Zone).entry(key.Name).Undeletable = undeletable
		s.changes.Names[key] = struct{}{}
	}
}

// PutTrouble takes in whether reading a zone keeps failing, and whether the last read timed out.
func (s *Store) PutTrouble(z *Zone, unreadable, timedOut bool) {
	silent := unreadable || timedOut
	if (z.Unreadable != unreadable || z.Silent != silent) && !z.Whole() {
		s.changes.Domains = append(s.changes.Domains, z.key(z.Name))
	}
	z.Unreadable, z.Silent = unreadable, silent
}

// readMarker brings a name's marker, and the index of markers, into line with
// the sets at the marker's name.
func (z *Zone) readMarker(key stored.Key, n *Name) {
	z.indexMarker(key, n.Marker, -1)
	if n.Marker = stored.Parse(n.MarkerSets); n.Marker != nil && n.Marker.Owner != z.Owner {
		n.Marker = nil
	}
	z.indexMarker(key, n.Marker, +1)
}

func (z *Zone) indexMarker(key stored.Key, m *stored.Marker, sign int) {
	if m == nil {
		return
	}
	if !key.IsSlotRecord() {
		z.Managed += sign
	}
	for _, hash := range m.Groups {
		if z.marked[hash] == nil {
			z.marked[hash] = map[string]struct{}{}
		}
		if sign > 0 {
			z.marked[hash][key.Name] = struct{}{}
		} else if delete(z.marked[hash], key.Name); len(z.marked[hash]) == 0 {
			delete(z.marked, hash)
		}
	}
}
