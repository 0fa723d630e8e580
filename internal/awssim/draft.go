package awssim

import (
	"fmt"
	"slices"
)

// draft is a zone as a batch would leave it. It holds only the names touched.
type draft struct {
	sim     *Sim
	zone    *zone
	touched map[string][]RecordSet // by sort key
	seen    map[changeKey]bool
	growth  int
}

type changeKey struct {
	nameType
	identifier string
	deletes    bool
}

func newDraft(s *Sim, z *zone) *draft {
	return &draft{sim: s, zone: z, touched: map[string][]RecordSet{}, seen: map[changeKey]bool{}}
}

func (d *draft) get(key string) []RecordSet {
	if sets, ok := d.touched[key]; ok {
		return sets
	}
	return d.zone.get(key)
}

// apply tries the changes in order and returns Route 53's refusal, if any.
func (d *draft) apply(changes []Change) error {
	s, z := d.sim, d.zone
	var faults []string
	for _, c := range changes {
		if z.protected[nameType{c.Set.Name, c.Set.Type}] {
			return s.invalidBatch("The change batch affects a protected resource record set.")
		}
		if _, exists := s.healthChecks[c.Set.HealthCheck]; c.Set.HealthCheck != "" && c.Action != actionDelete && !exists {
			return failure(404, "NoSuchHealthCheck", "No health check exists with the specified ID %s", c.Set.HealthCheck)
		}
		if fault := d.change(c); fault != "" {
			faults = append(faults, fault)
		}
	}
	if faults != nil {
		return s.invalidBatch(faults...)
	}
	if d.growth > 0 && z.count+d.growth > z.limit {
		return s.invalidBatch("Exceeded limit MAX_RRSETS_BY_ZONE for zone: " + z.id)
	}
	if slices.ContainsFunc(changes, d.tripsGuardrail) {
		const text = "The change batch was blocked by a change guardrail."
		if code := s.cfg.Quirks.GuardrailCode; code != "" {
			return failure(400, code, text)
		}
		return s.invalidBatch(text)
	}
	return nil
}

func (d *draft) tripsGuardrail(c Change) bool {
	if c.Action != actionDelete || !d.zone.guarded[nameType{c.Set.Name, c.Set.Type}] {
		return false
	}
	return d.sim.cfg.Quirks.SwapTripsGuardrail || ofType(d.get(d.sim.sortKey(c.Set.Name)), c.Set.Type) == nil
}

// change makes one change, or returns why it cannot be made.
func (d *draft) change(c Change) string {
	s, set := d.sim, c.Set
	if fault := d.contentFault(set); fault != "" {
		return fault
	}
	key := s.sortKey(set.Name)
	id := changeKey{nameType{set.Name, set.Type}, set.SetIdentifier, c.Action == actionDelete}
	if d.seen[id] || (s.cfg.Quirks.RefusesIdenticalSwap && c.Action == actionCreate && d.restores(key, set)) {
		return fmt.Sprintf("The request contains an invalid set of changes for a resource record set '%s %s'", set.Type, set.Name)
	}
	d.seen[id] = true

	before := d.get(key)
	i, exists := slices.BinarySearchFunc(before, set, s.compareSets)
	var after []RecordSet
	switch {
	case c.Action == actionCreate && exists:
		return "Tried to create resource record set " + set.describe() + " but it already exists"
	case c.Action != actionDelete:
		if fault := d.conflict(before, set); fault != "" {
			return fault
		}
		after = s.with(before, set)
	case !exists:
		return "Tried to delete resource record set " + set.describe() + " but it was not found"
	case !before[i].sameContent(set, s.cfg.Quirks.DeleteComparesValueOrder):
		return "Tried to delete resource record set " + set.describe() + " but the values provided do not match the current values"
	case set.Name == d.zone.name && (set.Type == "SOA" || set.Type == "NS"):
		return "A HostedZone must contain its " + set.Type + " record."
	default:
		after = slices.Concat(before[:i], before[i+1:])
	}
	d.touched[key] = after
	d.growth += len(after) - len(before)
	return ""
}

// restores reports whether set is what the batch has just deleted.
func (d *draft) restores(key string, set RecordSet) bool {
	original := d.zone.get(key)
	i, existed := slices.BinarySearchFunc(original, set, d.sim.compareSets)
	_, exists := slices.BinarySearchFunc(d.get(key), set, d.sim.compareSets)
	return existed && !exists && original[i].sameContent(set, false)
}

// contentFault returns what is wrong with a set, whatever else the zone holds.
func (d *draft) contentFault(set RecordSet) string {
	if fault := nameFault(set.Name); fault != "" {
		return fault
	}
	cname := set.Type == "CNAME"
	switch {
	case !within(set.Name, d.zone.name):
		return fmt.Sprintf("RRSet with DNS name %s is not permitted in zone %s", set.Name, d.zone.name)
	case len(set.Values) > 400:
		return "Cannot have more than 400 records in a RRSet."
	case cname && set.Name == d.zone.name:
		return fmt.Sprintf("RRSet of type CNAME with DNS name %s is not permitted at apex in zone %s", set.Name, d.zone.name)
	case cname && len(set.Values) > 1:
		return fmt.Sprintf("RRSet of type CNAME with DNS name %s does not contain exactly one resource record.", set.Name)
	case set.MultiValue && set.Alias != "":
		return "Multivalue answer rrset should not be an alias rrset"
	case set.MultiValue && len(set.Values) > 1:
		return fmt.Sprintf("RRSet with DNS name %s, type %s, SetIdentifier %s does not contain exactly one resource record.", set.Name, set.Type, set.SetIdentifier)
	case cname && set.MultiValue:
		return fmt.Sprintf("RRSet with DNS name %s, type CNAME, SetIdentifier %s cannot be created because this type of RRSet is not supported.",
			set.Name, set.SetIdentifier)
	}
	values := sorted(set.Values)
	for i, value := range values {
		if why := valueFault(set.Type, value); why != "" {
			return fmt.Sprintf("Invalid Resource Record: 'FATAL problem: %s encountered with '%s''", why, value)
		}
		if i > 0 && value == values[i-1] {
			return fmt.Sprintf("Duplicate Resource Record: '%s'", value)
		}
	}
	return ""
}

// conflict returns why set cannot stand beside the others of its name.
func (d *draft) conflict(others []RecordSet, set RecordSet) string {
	siblings := 0
	for _, other := range others {
		switch {
		case other.Type == "CNAME" && set.Type != "CNAME":
			return fmt.Sprintf("RRSet of type %s with DNS name %s is not permitted because a conflicting RRSet of type CNAME with the same DNS name already exists in zone %s",
				set.Type, set.Name, d.zone.name)
		case other.Type != "CNAME" && set.Type == "CNAME":
			return fmt.Sprintf("RRSet of type CNAME with DNS name %s is not permitted as it conflicts with other records with the same DNS name in zone %s",
				set.Name, d.zone.name)
		case other.Type != set.Type || other.SetIdentifier == set.SetIdentifier:
			continue
		case set.SetIdentifier == "":
			return fmt.Sprintf("RRSet with DNS name %s, type %s cannot be created as other RRSets exist with the same name and type.", set.Name, set.Type)
		case other.policy() != set.policy():
			return fmt.Sprintf("RRSet with DNS name %s, type %s, SetIdentifier %s cannot be created as a non-%s set exists with the same name and type.",
				set.Name, set.Type, set.SetIdentifier, set.policy())
		case set.Region+set.Location != "" && set.Region+set.Location == other.Region+other.Location:
			return fmt.Sprintf("RRSet with DNS name %s, type %s, SetIdentifier %s cannot be created because a %s RRSet with the same name, type and region already exists.",
				set.Name, set.Type, set.SetIdentifier, set.policy())
		case set.policy() == "weighted" && set.Alias == "" && other.Alias == "" && set.TTL != other.TTL:
			return fmt.Sprintf("RRSet with DNS name %s and type %s, SetIdentifier %s cannot be created as weighted sets must contain the same TTL.",
				set.Name, set.Type, set.SetIdentifier)
		}
		siblings++
	}
	if siblings >= 100 {
		return fmt.Sprintf("Exceeded limit on number of %s RRSets for %s, type %s in this zone.", set.policy(), set.Name, set.Type)
	}
	if set.Alias != "" && set.AliasZoneID == d.zone.id && ofType(d.get(d.sim.sortKey(set.Alias)), set.Type) == nil {
		return fmt.Sprintf("Tried to create an alias that targets %s, type %s in zone %s, but that target was not found", set.Alias, set.Type, d.zone.id)
	}
	return ""
}

func (d *draft) commit() {
	s, z := d.sim, d.zone
	z.inSyncAt = s.now.Add(s.cfg.Propagation)
	for len(z.superseded) > 0 && !s.now.Before(z.superseded[0].until) {
		z.superseded = z.superseded[1:]
	}
	for key, sets := range d.touched {
		if s.cfg.Propagation > 0 {
			z.superseded = append(z.superseded, supersededNode{node{key, z.get(key)}, z.inSyncAt})
		}
		z.replace(key, sets)
	}
}
