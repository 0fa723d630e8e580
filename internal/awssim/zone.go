package awssim

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

type zone struct {
	id, name string
	private  bool
	limit    int
	count    int     // record sets
	nodes    []*node // in listing order

	// superseded holds, oldest first, what changes still PENDING have replaced.
	superseded []supersededNode
	writer     *request  // the write being processed
	inSyncAt   time.Time // of the latest change

	role                 string
	denied, writesDenied bool
	deniedNames          map[string]bool
	guardrails           map[string]bool // by name, whether it is enabled
	protected, guarded   map[nameType]bool
}

// node is all the record sets of one name. The slice is replaced, never edited.
type node struct {
	key  string
	sets []RecordSet
}

type supersededNode struct {
	node
	until time.Time
}

type nameType struct{ name, recordType string }

func (z *zone) search(key string) (int, bool) {
	return slices.BinarySearchFunc(z.nodes, key, func(n *node, key string) int { return strings.Compare(n.key, key) })
}

func (z *zone) get(key string) []RecordSet {
	if i, ok := z.search(key); ok {
		return z.nodes[i].sets
	}
	return nil
}

func (z *zone) replace(key string, sets []RecordSet) {
	i, exists := z.search(key)
	if !exists {
		z.nodes = slices.Insert(z.nodes, i, &node{key: key})
	}
	z.count += len(sets) - len(z.nodes[i].sets)
	z.nodes[i].sets = sets
	if len(sets) == 0 {
		z.nodes = slices.Delete(z.nodes, i, i+1)
	}
}

func ofType(sets []RecordSet, recordType string) []RecordSet {
	var found []RecordSet
	for _, set := range sets {
		if set.Type == recordType {
			found = append(found, set.clone())
		}
	}
	return found
}

// with returns a copy of a name's sets in which set has its place.
func (s *Sim) with(sets []RecordSet, set RecordSet) []RecordSet {
	i, exists := slices.BinarySearchFunc(sets, set, s.compareSets)
	rest := sets[i:]
	if exists {
		rest = rest[1:]
	}
	set = set.clone()
	if s.cfg.Quirks.ReordersValues {
		shuffle(s, set.Values)
	}
	return slices.Concat(sets[:i], []RecordSet{set}, rest)
}

func (s *Sim) zone(id string) *zone {
	return mustFind(s.zones, "zone", strings.TrimPrefix(id, "/hostedzone/"))
}

func (s *Sim) editZone(id string, edit func(*zone)) {
	s.lock()
	defer s.unlock()
	edit(s.zone(id))
}

// AddZone creates a hosted zone with its SOA and NS records.
func (s *Sim) AddZone(name string, private bool) (id string) {
	s.lock()
	defer s.unlock()
	z := &zone{
		id: fmt.Sprintf("Z%08X%05d", s.ids.Uint32(), s.next()), name: canonical(name), private: private, limit: 10000,
		deniedNames: map[string]bool{}, protected: map[nameType]bool{}, guarded: map[nameType]bool{},
		guardrails: map[string]bool{},
	}
	z.replace(s.sortKey(z.name), []RecordSet{
		{Name: z.name, Type: "NS", TTL: 172800, Values: []string{"ns1.awssim.invalid.", "ns2.awssim.invalid."}},
		{Name: z.name, Type: "SOA", TTL: 900, Values: []string{"ns1.awssim.invalid. hostmaster.awssim.invalid. 1 7200 900 1209600 86400"}},
	})
	s.zones[z.id] = z
	return z.id
}

// DeleteZone deletes a zone that holds only its SOA and NS records.
func (s *Sim) DeleteZone(zoneID string) error {
	s.lock()
	defer s.unlock()
	z := s.zone(zoneID)
	if z.count > 2 || len(z.protected) > 0 {
		return failure(400, "HostedZoneNotEmpty", "The specified hosted zone contains non-required resource record sets and so cannot be deleted.")
	}
	delete(s.zones, z.id)
	return nil
}

// Put creates or overwrites a set as somebody else would: at once, unchecked,
// and unseen by observers. TXT values need their quotation marks.
func (s *Sim) Put(zoneID string, set RecordSet) {
	set.Name = canonical(set.Name)
	if set.Alias != "" {
		set.Alias, set.TTL = canonical(set.Alias), 0
	}
	key := s.sortKey(set.Name)
	s.editZone(zoneID, func(z *zone) { z.replace(key, s.with(z.get(key), set)) })
}

// Remove deletes every set of a name and type, in the manner of [Sim.Put].
func (s *Sim) Remove(zoneID, name, recordType string) {
	key := s.sortKey(canonical(name))
	s.editZone(zoneID, func(z *zone) {
		z.replace(key, slices.DeleteFunc(slices.Clone(z.get(key)), func(r RecordSet) bool { return r.Type == recordType }))
	})
}

// Records returns a zone's sets in listing order, SOA and NS included.
func (s *Sim) Records(zoneID string) []RecordSet {
	s.mu.Lock()
	defer s.mu.Unlock()
	z := s.zone(zoneID)
	sets := make([]RecordSet, 0, z.count)
	for _, n := range z.nodes {
		for _, set := range n.sets {
			sets = append(sets, set.clone())
		}
	}
	return sets
}

// Record returns the set of a name and type; of several, the first.
func (s *Sim) Record(zoneID, name, recordType string) (RecordSet, bool) {
	if sets := s.setsOf(zoneID, name, recordType); sets != nil {
		return sets[0], true
	}
	return RecordSet{}, false
}

// Values returns the sorted values of a name and type, or nil.
func (s *Sim) Values(zoneID, name, recordType string) []string {
	var values []string
	for _, set := range s.setsOf(zoneID, name, recordType) {
		values = append(values, set.Values...)
	}
	slices.Sort(values)
	return values
}

func (s *Sim) setsOf(zoneID, name, recordType string) []RecordSet {
	s.mu.Lock()
	defer s.mu.Unlock()
	return ofType(s.zone(zoneID).get(s.sortKey(canonical(name))), recordType)
}

// MayAnswer returns every version of a set that some authoritative server may
// answer with now, oldest first: those that PENDING changes replaced, then the
// current one. A version without values stands for the set's absence.
func (s *Sim) MayAnswer(zoneID, name, recordType string) []RecordSet {
	s.mu.Lock()
	defer s.mu.Unlock()
	z, now := s.zone(zoneID), time.Now()
	name = canonical(name)
	key := s.sortKey(name)
	var versions []RecordSet
	add := func(sets []RecordSet) {
		if sets = ofType(sets, recordType); sets == nil {
			sets = []RecordSet{{Name: name, Type: recordType}}
		}
		versions = append(versions, sets...)
	}
	for _, old := range z.superseded {
		if old.key == key && now.Before(old.until) {
			add(old.sets)
		}
	}
	add(z.get(key))
	return slices.CompactFunc(versions, func(a, b RecordSet) bool { return a.sameContent(b, false) })
}

// SetZoneLimit sets how many sets a zone may hold, SOA and NS included.
func (s *Sim) SetZoneLimit(zoneID string, limit int) {
	s.editZone(zoneID, func(z *zone) { z.limit = limit })
}

// Protect fails every batch that touches a name and type, existing or not, with
// an InvalidChangeBatch that names nothing.
func (s *Sim) Protect(zoneID, name, recordType string) {
	s.editZone(zoneID, func(z *zone) { z.protected[nameType{canonical(name), recordType}] = true })
}

// Guard fails every batch that deletes the last set of a name and type, as the
// guardrail for records that are still being queried does.
func (s *Sim) Guard(zoneID, name, recordType string) {
	s.editZone(zoneID, func(z *zone) { z.guarded[nameType{canonical(name), recordType}] = true })
}

// ListGuardrail has a zone report a change guardrail. It refuses nothing; see [Sim.Guard].
func (s *Sim) ListGuardrail(zoneID, name string, enabled bool) {
	s.editZone(zoneID, func(z *zone) { z.guardrails[name] = enabled })
}

// Unprotect undoes [Sim.Protect] and [Sim.Guard].
func (s *Sim) Unprotect(zoneID, name, recordType string) {
	s.editZone(zoneID, func(z *zone) {
		delete(z.protected, nameType{canonical(name), recordType})
		delete(z.guarded, nameType{canonical(name), recordType})
	})
}

// DenyZone has IAM refuse every call about a zone, or ends that.
func (s *Sim) DenyZone(zoneID string, denied bool) {
	s.editZone(zoneID, func(z *zone) { z.denied = denied })
}

// DenyWrites has IAM refuse every write to a zone, or ends that.
func (s *Sim) DenyWrites(zoneID string, denied bool) {
	s.editZone(zoneID, func(z *zone) { z.writesDenied = denied })
}

// DenyName has IAM refuse every batch that touches a name, or ends that.
func (s *Sim) DenyName(zoneID, name string, denied bool) {
	s.editZone(zoneID, func(z *zone) { z.deniedNames[canonical(name)] = denied })
}

// RequireRole hides and denies a zone to all who have not assumed the role;
// see [Sim.AddRole].
func (s *Sim) RequireRole(zoneID, roleARN string) {
	s.editZone(zoneID, func(z *zone) { z.role = roleARN })
}
