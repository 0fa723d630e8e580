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

// want works out the sets that the name should have.
func (d *decision) want() {
	var claimed, kept [len(stored.Types)][]string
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
		values := claimed[i]
		if parking && keepsAddress && t.IsAddress() {
			values = nil
		}
		if len(kept[i]) > 0 {
			values = slices.Compact(slices.Sorted(slices.Values(append(kept[i], values...))))
		}
		if len(values) > 0 {
			d.wanted = append(d.wanted, model.RecordSet{Name: d.key.Name, Type: t, TTL: d.ttl(t), Values: d.limit(t, values)})
		}
	}
	d.parkInsteadOfDeleting()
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
		case family(c.kind) != family(t) || c.group.Deleting || c.group.config.Paused:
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

// limit returns as many of the sorted values as one swap can carry. Those that
// are published come first, so that the subset is stable and replicas agree.
func (d *decision) limit(t model.RecordType, values []string) []string {
	const markerBase = 200
	room := min(maxSetCharacters, model.MaxBatchCharacters/2-markerBase-(stored.GroupHashLength+2)*(len(d.groups)+len(d.strangers)))
	size := model.Size{}.Plus([]model.Change{{Set: model.RecordSet{Values: values}}})
	if size.Values <= maxSetValues && size.Characters <= room {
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
	n := 0
	for ; n < maxSetValues && n < len(values) && len(values[n]) <= room; n++ {
		room -= len(values[n])
	}
	d.problem(model.ProblemLimit, fmt.Sprintf("there are more %s values than one record set can hold, so a subset is published", t),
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
	byTypo := empty && expected && len(d.claims) == 0 && !d.prior.Own
	if !byTypo && !d.Undeletable {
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
