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
)

// A set within these limits can be deleted and created again in one request.
const (
	maxSetValues     = 400
	maxSetCharacters = 14000
)

// decision is the work on one name.
type decision struct {
	*entry
	p    *Planner
	zone *zone
	key  Key

	// claims are those of the entry that count.
	claims []claim
	groups []*group // behind the name, by claim or by marker
	// strangers are the hashes in the marker that match no known group.
	strangers []string
	best      [3]rank // the best claim in each family of types

	prior    *marker           // what the name's records are owned under, if anything
	owned    []model.RecordSet // the published sets that are the owner's to change
	blocked  []model.RecordType
	adopted  bool
	conflict string

	wanted []model.RecordSet
	// displaced are claimed values whose members keep the ones that they had before a typo.
	displaced []string
	parked    bool
	// frozen is set when a value stays for a held or paused group.
	frozen    bool
	doubts    []string
	dismissed []string // doubts that were confirmed
	problems  []model.Problem
	instances []string
	targets   []Key // see Basis.Names
	// byNumber is set when a value goes for no reason that its member gives, so
	// that the decision may rest on who holds which slot.
	byNumber  bool
	causes    []string
	withdrawn []string
	edit      *Edit
}

func (p *Planner) begin(key Key, e *entry) *decision {
	d := &decision{entry: e, p: p, zone: p.zones[key.Zone], key: key, prior: e.marker}
	d.claims = d.trustedClaims()
	for i := range d.claims {
		// A group's claims stand together.
		if i == 0 || d.claims[i].group != d.claims[i-1].group {
			d.groups = append(d.groups, d.claims[i].group)
		}
	}
	if e.marker != nil {
		for _, h := range e.marker.groups {
			if g := d.zone.groups[h]; g != nil {
				d.groups = append(d.groups, g)
			} else {
				d.strangers = append(d.strangers, h)
			}
		}
	}
	d.sortGroups()
	return d
}

// trustedClaims leaves out the suspect claims that would start a shared name,
// or join one that other groups serve.
func (d *decision) trustedClaims() []claim {
	claims := d.entry.claims
	if !slices.ContainsFunc(claims, func(c claim) bool { return c.suspect }) {
		return claims
	}
	served := slices.ContainsFunc(claims, func(c claim) bool { return !c.suspect && !c.group.Deleting })
	return slices.DeleteFunc(slices.Clone(claims), func(c claim) bool {
		return c.suspect && (d.marker == nil || served && !d.lists(c.group))
	})
}

// lists reports whether the name's marker has a group among those behind it.
func (d *decision) lists(g *group) bool {
	return d.marker != nil && slices.Contains(d.marker.groups, g.hashes[d.key.Zone])
}

func (d *decision) sortGroups() {
	slices.SortFunc(d.groups, func(a, b *group) int { return strings.Compare(a.Name, b.Name) })
	d.groups = slices.Compact(d.groups)
}

func (p *Planner) decide(key Key, e *entry) *decision {
	d := p.begin(key, e)
	if len(d.claims) == 0 && e.marker == nil {
		return d
	}
	for i := range d.claims {
		if c := &d.claims[i]; c.value != "" {
			d.best[family(c.kind)] = max(d.best[family(c.kind)], c.rank)
		}
	}
	if !d.establishOwnership() {
		return d
	}
	switch {
	case p.opts.Purge:
		d.causes = append(d.causes, "purge")
	case d.allPaused() || d.needsMeltwater():
		d.wanted, d.parked, d.frozen = d.owned, d.prior != nil && d.prior.parked, true
		return d
	default:
		d.want()
	}
	d.plan(d.nextMarker())
	return d
}

// needsMeltwater reports whether only a tag that this process does not read asks for the name.
func (d *decision) needsMeltwater() bool {
	return len(d.claims) == 0 && d.marker != nil && d.marker.meltwater && !d.p.opts.Meltwater
}

// family groups the types that rank together: a name is parked only when it has
// no address of either kind.
func family(t model.RecordType) int {
	return max(0, slices.Index(managedTypes[:], t)-1)
}

func (d *decision) allPaused() bool {
	return len(d.groups) > 0 && !d.anyGroup(func(g *group) bool { return !g.config.Paused }) && (len(d.strangers) == 0 || d.markedPaused())
}

// markedPaused reports whether a published value may be a paused group's. One
// that only asks for the name has put nothing there.
func (d *decision) markedPaused() bool {
	return d.anyGroup(func(g *group) bool { return g.config.Paused && d.lists(g) })
}

func (d *decision) anyGroup(is func(*group) bool) bool { return slices.ContainsFunc(d.groups, is) }

// wins reports whether a claim is among the best on the name.
func (d *decision) wins(c *claim) bool {
	return c.value != "" && c.rank != rankOut && c.rank == d.best[family(c.kind)]
}

func (d *decision) anyClaim(is func(*claim) bool) bool {
	for i := range d.claims {
		if is(&d.claims[i]) {
			return true
		}
	}
	return false
}

// want works out the sets that the name should have.
func (d *decision) want() {
	var claimed, kept [len(managedTypes)][]string
	keepsAddress := false
	for i, t := range managedTypes {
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
	d.parked = parking && !keepsAddress || keepsAddress && best < rankLastResort && d.prior != nil && d.prior.parked
	for i, t := range managedTypes {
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
	wasParked := d.prior != nil && d.prior.parked && t.IsAddress()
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
	if ttl == math.MaxInt64 || d.frozen {
		ttl = min(ttl, published)
	}
	if d.parked && t.IsAddress() {
		return min(ttl, parkTTL)
	}
	return ttl
}

// limit returns as many of the sorted values as one swap can carry. Those that
// are published come first, so that the subset is stable and replicas agree.
func (d *decision) limit(t model.RecordType, values []string) []string {
	const markerBase = 200
	room := min(maxSetCharacters, model.MaxBatchCharacters/2-markerBase-(groupHashLength+2)*(len(d.groups)+len(d.strangers)))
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

// parkInsteadOfDeleting keeps address records in being where Route 53 refuses to
// delete them, or where only a mistyped tag would take a shared name away.
func (d *decision) parkInsteadOfDeleting() {
	empty := !slices.ContainsFunc(d.wanted, func(s model.RecordSet) bool { return s.Type.IsAddress() })
	expected := d.anyGroup(func(g *group) bool { return g.mistyped() && g.Desired > 0 && !g.Deleting })
	byTypo := empty && expected && len(d.claims) == 0 && !d.prior.own
	if !byTypo && !d.undeletable {
		return
	}
	for _, set := range d.owned {
		if set.Type.IsAddress() && model.FindSet(d.wanted, set.Type).Type == "" {
			d.wanted = append(d.wanted, model.RecordSet{Name: set.Name, Type: set.Type, TTL: min(set.TTL, parkTTL), Values: []string{defaultPark(set.Type)}})
			d.parked = d.parked || empty
		}
	}
	sortSets(d.wanted)
}

func (d *decision) problem(kind model.ProblemKind, detail, remedy string) {
	problem := model.Problem{Kind: kind, Zone: d.key.Zone, Name: d.key.Name, Detail: detail, Remedy: remedy}
	if len(d.groups) > 0 {
		problem.Group = d.groups[0].Name
	}
	d.problems = append(d.problems, problem)
}

// nextMarker returns the marker for the wanted sets, without types and serial.
func (d *decision) nextMarker() *marker {
	next := &marker{owner: d.zone.owner, parked: d.parked}
	if len(d.claims) > 0 {
		next.own = !d.anyClaim(func(c *claim) bool { return !c.own })
		next.meltwater = !d.anyClaim(func(c *claim) bool { return !c.rule.Meltwater })
	} else {
		next.own, next.meltwater = d.prior.own, d.prior.meltwater
	}
	// While a value is in doubt or cannot be deleted, it may be any group's.
	keepAll := len(d.doubts) > 0 || d.undeletable
	if keepAll {
		next.groups = slices.Clone(d.strangers)
	}
	for i := range d.claims {
		if g := d.claims[i].group; (i == 0 || g != d.claims[i-1].group) && !g.config.Paused && !g.Deleting {
			next.groups = append(next.groups, g.hashes[d.key.Zone])
		}
	}
	if d.marker != nil {
		for _, h := range d.marker.groups {
			if g := d.zone.groups[h]; g != nil && (keepAll || g.config.Paused || g.held() && (d.frozen || len(d.claims) == 0)) {
				next.groups = append(next.groups, h)
			}
		}
	}
	slices.Sort(next.groups)
	next.groups = slices.Compact(next.groups)
	return next
}
