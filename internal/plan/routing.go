package plan

import (
	"cmp"
	"maps"
	"slices"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

// routing is what a decision knows of a name's policy. It is nil for a name that
// is plain, and that nobody wants otherwise.
type routing struct {
	// mine are the routed sets and targets that the owner may change, and others the rest of the routed sets.
	mine, others []model.RecordSet
	// seized are those of mine that --adopt takes from someone else, and seizedMarkers their markers.
	seized, seizedMarkers []model.RecordSet
	// crowded is set if someone else has a share or a marker, so that the name cannot be plain.
	crowded bool

	// was is the published policy, theirs that of the others, and policy the one to have.
	was, theirs, policy model.Policy
	wishes              map[*group]wish
	// present holds the groups that have a member in the name.
	present map[*group]bool
	// unsettled is set when the policy is not the one that all groups ask for.
	unsettled bool
}

func (d *decision) crowded() bool { return d.routing != nil && d.routing.crowded }

// wish is how a group wants its members routed in a name.
type wish struct {
	model.Route
	// unknown is set when a mistake hides that. The Route is then a guess.
	unknown bool
}

// fits reports whether a wish can be met under a policy.
func (w wish) fits(policy model.Policy) bool {
	return !w.unknown && (w.Policy == policy || w.Policy == model.Plain && policy == model.Weighted)
}

// route settles the name's policy, and leaves out the claims that cannot stand under it.
func (d *decision) route() {
	routed := func(set model.RecordSet) bool { return set.Type.IsAddress() && set.ID() != "" }
	if len(d.Beside) == 0 && (d.Marker == nil || !d.Marker.Routed && len(d.Marker.Weights) == 0) && !slices.ContainsFunc(d.Sets, routed) && !d.anyClaim(func(c *claim) bool { return c.isShared() && c.rule.Routing != rules.Routing{} }) {
		return
	}
	d.routing = &routing{wishes: map[*group]wish{}}
	d.sortShares()
	d.routing.present = d.presentGroups()
	for i := range d.claims {
		if c := &d.claims[i]; c.kind.IsAddress() && !c.group.Deleting {
			// Of two rules of one group, the one that is routed counts.
			if known, ok := d.routing.wishes[c.group]; !ok || known == (wish{}) {
				d.routing.wishes[c.group] = d.wishOf(c)
			}
		}
	}
	d.choosePolicy()
	d.admit()
}

func (d *decision) wishOf(c *claim) wish {
	if c.own {
		return wish{}
	}
	asked := c.rule.Routing
	if asked.Policy != model.Plain && !d.key.HasRoomForTargets() {
		d.groupProblem(c.group, model.ProblemLimit, "the name is too long to be routed", "Shorten it to 219 characters")
		asked = rules.Routing{KeepPolicy: true, Mistyped: true}
	}
	published, has := d.publishedRoute(c.group.hash(d.key.Zone))
	w, paused := wish{Route: asked.Route}, c.group.config.Paused
	// With no other group on the name, there is nobody to take lookups from.
	stays := has || d.lists(c.group) && (!asked.Mistyped || len(d.groups) == 1)
	switch {
	case (asked.KeepPolicy || paused) && stays:
		w.Policy, w.Weight = published.Policy, published.Weight
	case asked.Mistyped, paused:
		w.Weight, w.unknown = 0, true
	}
	if asked.KeepCheck || paused || d.fallback {
		w.HealthCheck = published.HealthCheck
	}
	return w
}

// choosePolicy takes the policy that the groups agree on. If they do not, or it
// cannot be had, the published one stays.
func (d *decision) choosePolicy() {
	r := d.routing
	groups := slices.SortedFunc(maps.Keys(r.wishes), byName)
	asked, agreed := r.agreed(groups)
	published := r.was != model.Plain || d.Marker != nil && !d.Marker.Parked && slices.ContainsFunc(d.Marker.Types, model.RecordType.IsAddress)
	if asked == model.Plain && r.was == model.Weighted && r.crowded {
		// The canary has gone, but others keep the name weighted.
		asked = model.Weighted
	}
	clashes := r.theirs != model.Plain && asked != r.theirs
	known := slices.ContainsFunc(groups, func(g *group) bool { return !r.wishes[g].unknown })
	r.unsettled = !agreed || !known || published && (clashes || d.fallback)
	switch {
	case !r.unsettled:
		r.policy = asked
	case published:
		r.policy = r.was
	case r.theirs != model.Plain && r.theirs != model.OtherPolicy:
		r.policy = r.theirs
	case agreed:
		r.policy = asked
	}
	switch {
	case !agreed:
		d.reportDisagreement(groups)
	case known && clashes && r.was != model.Plain:
		d.reportConflict(clash(r.theirs, asked))
	}
}

// agreed returns the one policy that suits all groups, if there is any. Guesses count only if there is nothing else.
func (r *routing) agreed(groups []*group) (policy model.Policy, ok bool) {
	known := slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return r.wishes[g].unknown })
	if len(known) == 0 && len(groups) > 0 {
		return r.wishes[groups[0]].Policy, true
	}
	for _, g := range known {
		policy = cmp.Or(policy, r.wishes[g].Policy)
	}
	return policy, !slices.ContainsFunc(known, func(g *group) bool { return !r.wishes[g].fits(policy) })
}

func (d *decision) reportDisagreement(groups []*group) {
	var wishes []string
	odd := groups[0]
	for _, g := range groups {
		if w := d.routing.wishes[g]; !w.unknown {
			wishes = append(wishes, g.Name+" asks for "+describe(w.Policy))
			if !w.fits(d.routing.policy) {
				odd = g
			}
		}
	}
	d.groupProblem(odd, model.ProblemTag, "its groups disagree on the routing, so the published one stays: "+model.Abridge(wishes, 4),
		"Give all of them the same dnsd:routing, or only weights")
}

// policyFor returns the policy under which some addresses are to be published.
func (d *decision) policyFor(values *valuesByType) model.Policy {
	r := d.routing
	if r == nil || d.parked {
		return model.Plain
	}
	unclaimed, weighted := false, false
	for i, t := range addressTypes {
		claims := d.winners(t)
		for _, value := range values[i] {
			c := claims[value]
			unclaimed, weighted = unclaimed || c == nil, weighted || c != nil && r.wishes[c.group].Policy == model.Weighted
		}
	}
	switch {
	case unclaimed && r.was != model.Plain:
		// The value may be a canary's, whose wish is not known any more.
		return r.was
	case r.policy == model.Weighted && !weighted && !r.crowded && !r.unsettled:
		return model.Plain
	}
	return r.policy
}

// winners returns the winning claims of a type, by value.
func (d *decision) winners(t model.RecordType) map[string]*claim {
	claims := map[string]*claim{}
	for i := range d.claims {
		if c := &d.claims[i]; c.kind == t && d.wins(c) {
			claims[c.value] = c
		}
	}
	return claims
}

func describe(policy model.Policy) string {
	switch policy {
	case model.Plain:
		return "a plain record"
	case model.Weighted:
		return "weights"
	default:
		return string(policy) + " routing"
	}
}

// tagFor returns the tag that asks for a policy.
func tagFor(policy model.Policy) string {
	if policy == model.Weighted {
		return "a dnsd:weight"
	}
	return "dnsd:routing = " + string(policy)
}

// clash describes somebody else's sets under another policy than the wanted one.
func clash(theirs, wanted model.Policy) (detail, remedy string) {
	if theirs == model.OtherPolicy {
		return "an alias or a routing policy that dnsd does not write has the name", "Give dnsd a name of its own and point the alias at that"
	}
	return "others have shares in the name with " + describe(theirs) + ", and the tags ask for " + describe(wanted),
		"Give the groups here " + tagFor(theirs) + "; or have the others withdraw their shares, and bring them back with " + describe(wanted)
}
