package plan

import (
	"slices"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

const keptOut = "its group's routing is not the name's"

// publishedRoute returns how a group's members are routed now, and whether the
// name has any of them or remembers the group's weight. The group may be unknown.
func (d *decision) publishedRoute(hash string) (route model.Route, has bool) {
	r := d.routing
	share := func(label string) int {
		return slices.IndexFunc(r.mine, func(set model.RecordSet) bool { return set.ID() == stored.ShareID(d.zone.Owner, label) })
	}
	if i := share(hash); i >= 0 {
		return r.mine[i].Routing.Route, true
	}
	if d.Marker != nil {
		if i := slices.IndexFunc(d.Marker.Weights, func(w stored.Weight) bool { return w.Group == hash }); i >= 0 {
			return model.Route{Policy: model.Weighted, Weight: d.Marker.Weights[i].Weight}, true
		}
	}
	route = model.Route{Policy: r.was, Weight: rules.DefaultWeight}
	if i := share(stored.AllLabel); i >= 0 {
		route = r.mine[i].Routing.Route
	}
	return route, r.present[d.groupOf(hash)]
}

// presentGroups returns the groups that have a member's address in the owner's sets at the name.
func (d *decision) presentGroups() map[*group]bool {
	present := map[*group]bool{}
	for _, t := range addressTypes {
		values := d.answering(t)
		for i := range d.claims {
			if c := &d.claims[i]; c.kind == t && c.member != nil && (d.Marker != nil || d.routing.was != model.Plain) {
				_, found := slices.BinarySearch(values, c.value)
				present[c.group] = present[c.group] || found
			}
		}
	}
	return present
}

// answering returns the sorted values of the name's plain set or of the owner's shares, whoever has marked them.
func (d *decision) answering(t model.RecordType) []string {
	if plain := model.FindSet(d.Sets, t); plain.Type != "" && !plain.Routed {
		return canonicalSet(plain).Values
	}
	return d.folded(t).Values
}

// admit keeps out the groups that do not fit the name's policy and are not in it
// already: a canary with a mistyped weight must not get a full part of the
// lookups. It also keeps the name from being parked where that would shut others out.
func (d *decision) admit() {
	r := d.routing
	admitted := map[*group]bool{}
	for g, w := range r.wishes {
		if route, has := d.publishedRoute(g.hash(d.key.Zone)); has && r.unsettled && !w.fits(r.policy) && route.Policy == r.policy {
			r.wishes[g] = wish{Route: route}
		}
		admitted[g] = r.wishes[g].fits(r.policy)
	}
	// Under the routing that Route 53 refuses, a newcomer would get all lookups once the others are empty.
	others := d.anyClaim(func(c *claim) bool {
		return admitted[c.group] && (!d.fallback || c.isShared() && c.rank >= rankLastResort)
	}) ||
		d.anyGroup(func(g *group) bool {
			_, asks := r.wishes[g]
			return d.lists(g) && (g.config.Paused || g.held() && !asks)
		})
	d.claims = slices.Clone(d.claims)
	for i := range d.claims {
		c := &d.claims[i]
		w, asks := r.wishes[c.group]
		if asks && c.kind.IsAddress() && others && !admitted[c.group] && !c.group.config.Paused {
			c.fitness, c.aside, c.due = out(keptOut), true, false
		}
		if c.aside || r.crowded || (w.Policy != model.Plain || w.unknown) && !c.rule.Empty.Park {
			if c.parkable = false; c.member == nil {
				c.rank = rankOut
			}
		}
	}
}

// markRouting completes the marker for the wanted sets.
func (d *decision) markRouting(next *stored.Marker) {
	r := d.routing
	next.Policy, next.Weights = model.Plain, nil
	// In place of parking, the marker stays and remembers the routing and the TTL.
	expected := d.anyClaim(func(c *claim) bool { return c.isShared() && c.member == nil && c.due && !c.rule.Empty.Delete })
	if !hasAddress(d.wanted) && expected && d.Marker != nil && len(d.blocked) == 0 && !d.p.opts.Purge {
		next.Policy = r.policy
	}
	for _, set := range d.wanted {
		if len(set.Shares) > 0 {
			next.Policy = set.Shares[0].Policy
		}
	}
	next.Routed = r.crowded || next.Policy != model.Plain
	for g, w := range r.wishes {
		if hash := g.hash(d.key.Zone); w.Policy == model.Weighted && !w.unknown && slices.Contains(next.Groups, hash) {
			next.Weights = append(next.Weights, stored.Weight{Group: hash, Weight: w.Weight})
		}
	}
	if d.Marker != nil {
		for _, w := range d.Marker.Weights {
			if _, asks := r.wishes[d.groupOf(w.Group)]; !asks && slices.Contains(next.Groups, w.Group) {
				next.Weights = append(next.Weights, w)
			}
		}
	}
	slices.SortFunc(next.Weights, func(a, b stored.Weight) int { return strings.Compare(a.Group, b.Group) })
	next.Weights = next.Weights[:min(len(next.Weights), model.MaxShares)]
}
