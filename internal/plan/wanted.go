package plan

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

// A set within these limits can be deleted and created again in one request.
const (
	maxSetValues     = 400
	maxSetCharacters = 14000
)

// valuesByType holds sorted values for each of stored.Types.
type valuesByType [len(stored.Types)][]string

// want works out the sets that the name should have.
func (d *decision) want() {
	var claimed, kept valuesByType
	keepsAddress := false
	for i, t := range stored.Types {
		if slices.Contains(d.blocked, t) {
			continue
		}
		claimed[i] = d.claimedValues(t)
		published := d.published(t)
		for _, value := range published {
			if _, isClaimed := slices.BinarySearch(claimed[i], value); !isClaimed && d.keeps(t, value) {
				kept[i] = append(kept[i], value)
				keepsAddress = keepsAddress || t.IsAddress()
			}
		}
		claimed[i] = slices.DeleteFunc(claimed[i], func(value string) bool {
			return slices.Contains(d.displaced, value) && !slices.Contains(published, value)
		})
	}
	best := d.best[family(model.A)]
	parking := best == rankParkDefault || best == rankParkChosen
	d.parked = parking && !keepsAddress || keepsAddress && best < rankLastResort && d.prior != nil && d.prior.Parked
	for i, t := range stored.Types {
		if parking && keepsAddress && t.IsAddress() {
			claimed[i] = nil
		}
		if len(kept[i]) > 0 {
			claimed[i] = slices.Compact(slices.Sorted(slices.Values(append(kept[i], claimed[i]...))))
		}
	}
	d.wantValues(&claimed)
	d.parkInsteadOfDeleting()
}

// wantValues makes the wanted sets of some values.
func (d *decision) wantValues(values *valuesByType) {
	policy := d.policyFor(values)
	for i, t := range stored.Types {
		if len(values[i]) == 0 {
			continue
		}
		set := model.RecordSet{Name: d.key.Name, Type: t, TTL: d.ttl(t)}
		if policy == model.Plain || !t.IsAddress() {
			set.Values = d.limit(t, values[i], d.capacity(), nil)
		} else {
			s := d.sharer(t, policy)
			set.Values = d.limit(t, values[i], s.sharedCapacity(), s.part)
			set = s.share(set)
		}
		if len(set.Values) > 0 {
			d.wanted = append(d.wanted, set)
		}
	}
}

// claimedValues returns the values of the winning claims of a type, sorted.
func (d *decision) claimedValues(t model.RecordType) []string {
	var values []string
	for i := range d.claims {
		if c := &d.claims[i]; c.kind == t && d.wins(c) {
			values = append(values, c.value)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// canonicalSet returns a set with its values sorted, and spelled as dnsd writes them.
func canonicalSet(set model.RecordSet) model.RecordSet {
	isOdd := func(value string) bool { return canonical(set.Type, value) != value }
	if slices.IsSorted(set.Values) && !slices.ContainsFunc(set.Values, isOdd) {
		return set
	}
	set.Values = slices.Clone(set.Values)
	for i, value := range set.Values {
		set.Values[i] = canonical(set.Type, value)
	}
	slices.Sort(set.Values)
	set.Values = slices.Compact(set.Values)
	return set
}

// canonical spells a value from the zone the way that dnsd writes it.
func canonical(t model.RecordType, value string) string {
	switch t {
	case model.AAAA:
		if address, err := netip.ParseAddr(value); err == nil {
			return address.String()
		}
	case model.SRV, model.PTR:
		return strings.TrimSuffix(strings.ToLower(value), ".") + "."
	default:
	}
	return value
}

func (d *decision) ttl(t model.RecordType) int64 {
	published := int64(rules.DefaultTTL)
	set := model.FindSet(d.owned, t)
	wasParked := d.prior != nil && d.prior.Parked && t.IsAddress()
	if set.Type == t && (!wasParked || d.parked) {
		published = set.TTL
	}
	ttl := int64(math.MaxInt64)
	for i := range d.claims {
		switch c := &d.claims[i]; {
		case family(c.kind) != family(t) || c.aside || c.group.Deleting || c.group.config.Paused:
		case c.rule.KeepTTL:
			ttl = min(ttl, published)
		default:
			ttl = min(ttl, c.rule.TTL)
		}
	}
	// The published TTL tells a process that starts during a drain how long that is.
	draining := set.Type == t && !wasParked && d.anyClaim(func(c *claim) bool {
		return !c.own && c.member != nil && c.member.State.AwaitsTerminateHook() && !c.group.Deleting && !c.group.config.Paused
	})
	if ttl == math.MaxInt64 || d.held || draining || len(d.doubts) > 0 && !wasParked && set.Type == t {
		ttl = min(ttl, published)
	}
	if d.parked && t.IsAddress() || d.anyClaim(func(c *claim) bool { return family(c.kind) == family(t) && (c.own || d.wins(c)) && c.aboutToGo() }) {
		return min(ttl, shortTTL)
	}
	return ttl
}

// aboutToGo reports whether the name has to keep a member that it will soon lose.
func (c *claim) aboutToGo() bool {
	if c.own {
		return c.numbered && c.kind.IsAddress() && c.member != nil && c.member.State == model.TerminatingWait
	}
	return c.member != nil && c.member.Interrupted
}

// capacity returns how much one swap of a plain set can carry.
func (d *decision) capacity() model.Size {
	const markerBase = 200
	return model.Size{
		Values:     maxSetValues,
		Characters: min(maxSetCharacters, model.MaxBatchCharacters/2-markerBase-(stored.GroupHashLength+2)*(len(d.groups)+len(d.strangers))),
	}
}

// sharedCapacity returns how much one swap of all shares can carry.
func (s sharer) sharedCapacity() model.Size {
	size := s.capacity()
	switch s.policy {
	case model.ByAZ:
		// Each value is in two shares.
		size.Values, size.Characters = size.Values/2, size.Characters/2
	case model.MultiValue:
		size.Values = s.room()
	case model.Weighted:
		// The aliases and the marker's weights count too.
		const aliasesThatFit, perWeight = 60, stored.GroupHashLength + len(":255,")
		shares := min(len(s.groups), model.MaxShares)
		size.Values, size.Characters = size.Values-max(0, shares-aliasesThatFit), size.Characters-shares*perWeight
	default:
	}
	return size
}

// limit returns as many of the sorted values as there is room for. Those that are
// published come first, so that the subset is stable and replicas agree. If they
// are in parts, the parts take turns, so that a small one is not crowded out.
func (d *decision) limit(t model.RecordType, values []string, room model.Size, part func(string) string) []string {
	size := model.Size{}.Plus([]model.Change{{Set: model.RecordSet{Values: values}}})
	if size.Values <= room.Values && size.Characters <= room.Characters {
		return values
	}
	published := d.published(t)
	order := func(value string) int {
		if _, ok := slices.BinarySearch(published, value); ok {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(values, func(a, b string) int { return cmp.Compare(order(a), order(b)) })
	if part != nil {
		turns, counts := make(map[string]int, len(values)), map[string]int{}
		for _, value := range values {
			label := part(value)
			turns[value] = counts[label]
			counts[label]++
		}
		slices.SortStableFunc(values, func(a, b string) int { return cmp.Compare(turns[a], turns[b]) })
	}
	n := 0
	for ; n < room.Values && n < len(values) && len(values[n]) <= room.Characters; n++ {
		room.Characters -= len(values[n])
	}
	d.problem(model.ProblemLimit, fmt.Sprintf("there are more %s values than the name can hold, so a subset is published", t),
		"Split the name, for instance with {az}, or use a load balancer")
	slices.Sort(values[:n])
	return values[:n]
}

// published returns the owned values of a type, canonical and sorted.
func (d *decision) published(t model.RecordType) []string { return model.FindSet(d.owned, t).Values }

func (d *decision) wantedValues(t model.RecordType) []string {
	return model.FindSet(d.wanted, t).Values
}

// parkInsteadOfDeleting keeps address records in being where Route 53 refuses to
// delete them, or where only a mistyped tag would take a shared name away.
func (d *decision) parkInsteadOfDeleting() {
	empty := !hasAddress(d.wanted)
	expected := d.anyGroup(func(g *group) bool { return g.mistyped() && g.Desired > 0 && !g.Deleting })
	byTypo := empty && expected && len(d.claims) == 0 && d.prior != nil && !d.prior.Own && !d.prior.Routed
	if !byTypo && !d.Undeletable || d.crowded() {
		return
	}
	for _, set := range d.owned {
		if set.Type.IsAddress() && model.FindSet(d.wanted, set.Type).Type == "" {
			d.wanted = append(d.wanted, parkedSet(set))
			d.parked = d.parked || empty
		}
	}
	model.SortSets(d.wanted)
}

func hasAddress(sets []model.RecordSet) bool {
	return slices.ContainsFunc(sets, func(set model.RecordSet) bool { return set.Type.IsAddress() })
}

func parkedSet(set model.RecordSet) model.RecordSet {
	return model.RecordSet{Name: set.Name, Type: set.Type, TTL: min(set.TTL, shortTTL), Values: []string{defaultPark(set.Type)}}
}
