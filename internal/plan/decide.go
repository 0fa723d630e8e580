package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/stored"
)

// decision is the work on one name.
type decision struct {
	*facts.Name
	p    *Planner
	zone *facts.Zone
	key  Key
	// decided is set unless the name, or a group behind it, has yet to be read.
	decided bool

	// claims are those that count.
	claims []claim
	groups []*group // behind the name, by claim or by marker
	// strangers are the hashes in the marker that match no known group.
	strangers []string
	// unlisted are the held groups that a lost marker must have listed.
	unlisted []*group
	best     [3]rank // the best claim in each family of types

	prior    *stored.Marker    // what the name's records are owned under, if anything
	owned    []model.RecordSet // the published sets that are the owner's to change
	listed   []model.RecordSet // the same as the zone lists them, with shares as aliases and targets
	blocked  []model.RecordType
	adopted  bool
	conflict string

	routing *routing
	// fallback is set to leave the routing as it is, and change only the values.
	fallback bool

	wanted []model.RecordSet
	// displaced are claimed values whose members keep the ones that they had before a typo.
	displaced []string
	parked    bool
	// held is set when a value stays for a held or paused group.
	held      bool
	doubts    []string
	dismissed []string          // the doubts that nothing has turned out to explain
	causes    map[string]string // why a value goes
	targets   []string          // the names that its unwanted SRV and PTR values point at
	problems  []model.Problem
	edit      *Edit
}

func (p *Planner) begin(key Key) *decision { return p.beginAs(key, false) }

func (p *Planner) beginAs(key Key, fallback bool) *decision {
	d := &decision{Name: p.store.Name(key), p: p, zone: p.store.Zone(key.Zone), key: key, fallback: fallback}
	d.prior = d.Marker
	d.claims = d.trustedClaims()
	d.limitGroups()
	for i := range d.claims {
		// A group's claims stand together.
		if i == 0 || d.claims[i].group != d.claims[i-1].group {
			d.groups = append(d.groups, d.claims[i].group)
		}
	}
	if d.Marker != nil {
		for _, h := range d.Marker.Groups {
			if g := d.groupOf(h); g != nil {
				d.groups = append(d.groups, g)
			} else {
				d.strangers = append(d.strangers, h)
			}
		}
	} else {
		d.unlisted = d.heldSharers()
		d.groups = append(d.groups, d.unlisted...)
	}
	d.sortGroups()
	d.route()
	d.keepUnreadyOut()
	return d
}

// trustedClaims leaves out the suspect claims that would start a shared name,
// or join one that other groups serve.
func (d *decision) trustedClaims() []claim {
	claims := d.p.claims[d.key]
	if !slices.ContainsFunc(claims, func(c claim) bool { return c.suspect }) {
		return claims
	}
	served := slices.ContainsFunc(claims, func(c claim) bool { return !c.suspect && !c.group.Deleting })
	return slices.DeleteFunc(slices.Clone(claims), func(c claim) bool {
		return c.suspect && (d.Marker == nil || served && !d.lists(c.group))
	})
}

// maxGroups keeps a marker small enough to be swapped together with its records.
const maxGroups = 500

// limitGroups leaves out the claims of the groups that a marker has no room for.
// Those that can serve the name come first, and of equals those that it lists.
func (d *decision) limitGroups() {
	if len(d.claims) <= maxGroups {
		return
	}
	best := map[*group]rank{}
	for _, c := range d.claims {
		best[c.group] = max(best[c.group], c.rank)
	}
	if len(best) <= maxGroups {
		return
	}
	unlisted := func(g *group) int {
		if d.lists(g) {
			return 0
		}
		return 1
	}
	groups := slices.SortedFunc(maps.Keys(best), func(a, b *group) int {
		return cmp.Or(cmp.Compare(best[b], best[a]), unlisted(a)-unlisted(b), byName(a, b))
	})
	for _, g := range groups[maxGroups:] {
		delete(best, g)
	}
	d.claims = slices.DeleteFunc(slices.Clone(d.claims), func(c claim) bool { _, kept := best[c.group]; return !kept })
	d.problem(model.ProblemLimit, "more than "+strconv.Itoa(maxGroups)+" groups ask for the name, so only that many serve it", "Give some of the groups another name")
}

// groupOf returns the group that a hash in the marker stands for, or nil.
func (d *decision) groupOf(hash string) *group {
	if g := d.zone.GroupOf(hash); g != nil {
		return d.p.groups[g.View.Name]
	}
	return nil
}

func (d *decision) described() bool {
	return !d.anyGroup(func(g *group) bool { return !g.known.Described })
}

// lists reports whether the name's marker has a group among those behind it.
func (d *decision) lists(g *group) bool {
	if d.Marker == nil {
		return slices.Contains(d.unlisted, g)
	}
	_, listed := slices.BinarySearch(d.Marker.Groups, g.hash(d.key.Zone))
	return listed
}

func (d *decision) sortGroups() {
	slices.SortFunc(d.groups, byName)
	d.groups = slices.Compact(d.groups)
}

func byName(a, b *group) int { return strings.Compare(a.Name, b.Name) }

func (p *Planner) decide(key Key) *decision { return p.finish(p.begin(key)) }

// Fallback returns a name's edit with its routing left as it is, or nil if that
// leaves none. It lets addresses come and go while Route 53 refuses the routing.
func (p *Planner) Fallback(key Key) *Edit { return p.finish(p.beginAs(key, true)).edit }

func (p *Planner) finish(d *decision) *decision {
	d.decided = d.Known() && d.described()
	if !d.decided || len(d.claims) == 0 && d.Marker == nil && !d.hasShares() {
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
	case d.allPaused() && (d.Marker == nil || !d.Marker.Empty()), d.needsMeltwater():
		d.wanted, d.parked, d.held = d.owned, d.prior != nil && d.prior.Parked, true
		return d
	default:
		d.want()
	}
	if next := d.nextMarker(); !d.isRight(next) {
		d.edit = d.newEdit(next, d.steps())
	}
	return d
}

func (d *decision) hasShares() bool { return d.routing != nil && len(d.routing.mine) > 0 }

// needsMeltwater reports whether only a tag that this process does not read asks for the name.
func (d *decision) needsMeltwater() bool {
	return len(d.claims) == 0 && d.Marker != nil && d.Marker.Meltwater && !d.p.opts.Meltwater
}

// family groups the types that rank together: a name is parked only when it has
// no address of either kind.
func family(t model.RecordType) int {
	return max(0, slices.Index(stored.Types[:], t)-1)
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

func (d *decision) problem(kind model.ProblemKind, detail, remedy string) {
	var first *group
	if len(d.groups) > 0 {
		first = d.groups[0]
	}
	d.groupProblem(first, kind, detail, remedy)
}

func (d *decision) groupProblem(g *group, kind model.ProblemKind, detail, remedy string) {
	problem := model.Problem{Kind: kind, Zone: d.key.Zone, Name: d.key.Name, Detail: detail, Remedy: remedy}
	if g != nil {
		problem.Group = g.Name
	}
	if !slices.Contains(d.problems, problem) {
		d.problems = append(d.problems, problem)
	}
}

// nextMarker returns the marker for the wanted sets, without types and serial.
func (d *decision) nextMarker() *stored.Marker {
	next := &stored.Marker{Owner: d.zone.Owner, Parked: d.parked}
	if len(d.claims) > 0 {
		next.Own = !d.anyClaim(func(c *claim) bool { return !c.own })
		next.Meltwater = !d.anyClaim(func(c *claim) bool { return !c.rule.Meltwater })
	} else if d.prior != nil {
		next.Own, next.Meltwater = d.prior.Own, d.prior.Meltwater
	}
	// While a value is in doubt or cannot be deleted, it may be any group's.
	keepAll := len(d.doubts) > 0 || d.Undeletable
	if keepAll {
		next.Groups = slices.Clone(d.strangers)
	}
	for i := range d.claims {
		if g := d.claims[i].group; (i == 0 || g != d.claims[i-1].group) && !g.config.Paused && !g.Deleting {
			next.Groups = append(next.Groups, g.hash(d.key.Zone))
		}
	}
	if d.Marker != nil {
		for _, h := range d.Marker.Groups {
			if g := d.groupOf(h); g != nil && (keepAll || g.config.Paused || g.held() && (d.held || len(d.claims) == 0)) {
				next.Groups = append(next.Groups, h)
			}
		}
	}
	for _, g := range d.unlisted {
		next.Groups = append(next.Groups, g.hash(d.key.Zone))
	}
	slices.Sort(next.Groups)
	next.Groups = slices.Compact(next.Groups)
	if d.routing != nil {
		d.markRouting(next)
	}
	return next
}
