package plan

import (
	"slices"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

// Loaded says that a zone has been read whole. Until then nothing is planned in it.
func (p *Planner) Loaded(zoneID string) {
	p.zones[zoneID].loaded = true
	p.renumber = true
	for key := range p.entries {
		if key.Zone == zoneID {
			p.touch(key)
		}
	}
}

// Observe records all the sets that a read found at one record name, and
// reports whether they are news.
func (p *Planner) Observe(zoneID, record string, sets []model.RecordSet) (changed bool) {
	key, isMarker := KeyOf(zoneID, record)
	p.observeDelegation(p.zones[zoneID], record, model.FindSet(sets, model.NS).Type != "")
	sets = slices.DeleteFunc(slices.Clone(sets), func(s model.RecordSet) bool {
		return s.Type != model.CNAME && (isMarker && s.Type != model.TXT || !isMarker && !slices.Contains(managedTypes[:], s.Type))
	})
	if len(sets) == 0 && p.entries[key] == nil {
		return false
	}
	sortSets(sets)
	e := p.entry(key)
	known := e.sets
	if isMarker {
		known = e.markerSets
	}
	// A deletion may have to repeat the values in the order listed, so an edit
	// is planned again even if nothing else is new.
	if !slices.EqualFunc(known, sets, func(a, b model.RecordSet) bool { return slices.Equal(a.Values, b.Values) }) {
		p.touch(key)
	}
	if isMarker {
		changed = !model.EqualSets(e.markerSets, sets)
		e.markerSets = sets
		if onlyMarkerDeleted := len(sets) == 0 && len(e.sets) > 0 && !e.edited; changed && !onlyMarkerDeleted {
			p.readMarker(key, e)
		}
		e.edited = false
	} else {
		changed = !model.EqualSets(e.sets, sets)
		e.sets = sets
		e.edited = e.edited || changed
		if changed && len(e.markerSets) == 0 {
			p.readMarker(key, e)
		}
	}
	if changed {
		p.touch(key)
		p.touchPointers(key, e)
	}
	return changed
}

func (p *Planner) observeDelegation(z *zone, record string, delegated bool) {
	if record == z.Name || delegated == z.delegated[record] {
		return
	}
	if delete(z.delegated, record); delegated {
		z.delegated[record] = true
	}
	for key := range p.entries {
		if key.Zone == z.ID && rules.Within(key.Name, record) {
			p.touch(key)
		}
	}
}

// delegationOf returns the name at which the zone hands a name to other servers, if it does.
func (z *zone) delegationOf(name string) string {
	for ; len(z.delegated) > 0 && len(name) > len(z.Name); _, name, _ = strings.Cut(name, ".") {
		if z.delegated[name] {
			return name
		}
	}
	return ""
}

// Strangers returns how many names carry the marker of another owner.
func (p *Planner) Strangers() (n int) {
	for key, e := range p.entries {
		if e.marker == nil && !key.IsTable() && parseMarker(e.markerSets) != nil {
			n++
		}
	}
	return n
}

// touchPointers has the names of a held group decided again when one of its own
// names changes: with no rule, only that explains an SRV or PTR value.
func (p *Planner) touchPointers(key Key, e *entry) {
	if z := p.zones[key.Zone]; z.loaded && e.marker != nil && e.marker.own {
		for _, h := range e.marker.groups {
			if g := z.groups[h]; g != nil && g.held() {
				p.touchMarked(g)
			}
		}
	}
}

func sortSets(sets []model.RecordSet) {
	slices.SortStableFunc(sets, func(a, b model.RecordSet) int { return strings.Compare(string(a.Type), string(b.Type)) })
}

// Apply records that Route 53 has accepted an edit.
func (p *Planner) Apply(edit *Edit) {
	e := p.entry(edit.Key)
	// Earlier edits and reports may still refer to the old lists.
	e.sets, e.markerSets = slices.Clone(e.sets), slices.Clone(e.markerSets)
	for _, c := range edit.Changes {
		sets := &e.sets
		if c.Set.Type == model.TXT {
			sets = &e.markerSets
		}
		*sets = slices.DeleteFunc(*sets, func(s model.RecordSet) bool { return s.Type == c.Set.Type })
		if !c.Delete {
			*sets = append(*sets, c.Set)
		}
	}
	sortSets(e.sets)
	e.edited, e.unwritable = false, false
	p.readMarker(edit.Key, e)
	p.touch(edit.Key)
}

// readMarker brings an entry's marker, and the indexes of markers, into line
// with the sets at the marker's name.
func (p *Planner) readMarker(key Key, e *entry) {
	z := p.zones[key.Zone]
	if e.marker != nil {
		p.countManaged(key, -1)
		for _, h := range e.marker.groups {
			if delete(z.marked[h], key); len(z.marked[h]) == 0 {
				delete(z.marked, h)
			}
		}
	}
	if e.marker = parseMarker(e.markerSets); e.marker == nil || e.marker.owner != z.owner {
		e.marker = nil
		return
	}
	p.countManaged(key, 1)
	for _, h := range e.marker.groups {
		if z.marked[h] == nil {
			z.marked[h] = map[Key]struct{}{}
		}
		z.marked[h][key] = struct{}{}
	}
}

func (p *Planner) countManaged(key Key, n int) {
	if !key.IsTable() {
		p.managed += n
	}
}

// Managed returns how many names carry the owner's marker.
func (p *Planner) Managed() int { return p.managed }

// Records returns the record names in a zone that are known to have sets.
func (p *Planner) Records(zoneID string) map[string]struct{} {
	records := map[string]struct{}{}
	for key, e := range p.entries {
		if key.Zone == zoneID && len(e.sets) > 0 {
			records[key.Name] = struct{}{}
		}
		if key.Zone == zoneID && len(e.markerSets) > 0 {
			records[key.MarkerName()] = struct{}{}
		}
	}
	for name := range p.zones[zoneID].delegated {
		records[name] = struct{}{}
	}
	return records
}

// Knows reports whether a key has records, a marker or claims.
func (p *Planner) Knows(key Key) bool { return p.entries[key] != nil }

// Shows reports whether a name's marker is the one that an edit leaves.
func (p *Planner) Shows(edit *Edit) bool {
	var written, found []model.RecordSet
	if last := edit.Changes[len(edit.Changes)-1]; !last.Delete {
		written = append(written, last.Set)
	}
	if e := p.entries[edit.Key]; e != nil {
		found = e.markerSets
	}
	return model.EqualSets(written, found)
}
