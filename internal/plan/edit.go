package plan

import (
	"slices"
	"strings"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/pace"
	"dnsd/internal/stored"
)

// Edit brings one name to its wanted state.
type Edit struct {
	Key
	// Before and After are the owner's sets at the name, without the marker.
	Before, After []model.RecordSet
	// Changes swap the marker and the sets that differ, and fit in one request.
	// If all the sets would not, the rest follows in the name's next edit.
	Changes []model.Change
	// Deps are the facts that must be fresh before it is sent.
	Deps  []facts.Dep
	Cause string
	// WasParked and Parked tell whether Before and After are parked.
	WasParked, Parked bool
	Shared            bool
	// Removes is set when a published value goes.
	Removes bool
	// Parkable is set when parking will do, should Route 53 refuse to delete the addresses.
	Parkable bool
	// Withdrawn lists the members whose values go, or whose slot's TTL is cut.
	Withdrawn []string
	// Moved lists the members whose values come or go.
	Moved []string
	// Tentative is set while the edit rests on a slot record that is not written yet.
	Tentative bool

	// Reroutes is set when an alias, a multivalue set or a target comes or goes.
	Reroutes bool

	// next is the marker that the last of the changes creates, if it does.
	next *stored.Marker
}

// At returns the edit as it is sent at a time. Its marker then tells that time.
func (e *Edit) At(now time.Time) *Edit {
	if e.next == nil {
		return e
	}
	sent, next := *e, *e.next
	next.Serial = max(next.Serial, uint64(now.UnixMilli()))
	if next.CachedUntil > 0 {
		next.CachedUntil += next.Written().Unix() - e.next.Written().Unix()
	}
	sent.Changes = append(slices.Clone(e.Changes[:len(e.Changes)-1]), model.Change{Set: next.Record(e.Key)})
	return &sent
}

// Group returns the first of the groups behind the name, if there is any.
func (e *Edit) Group() string {
	if i := slices.IndexFunc(e.Deps, func(dep facts.Dep) bool { return dep.Kind == facts.OnGroup }); i >= 0 {
		return e.Deps[i].Group
	}
	return ""
}

// DeletesAddresses reports whether the edit would leave no set of an address
// type that the name has now.
func (e *Edit) DeletesAddresses() bool {
	return slices.ContainsFunc(e.Before, func(set model.RecordSet) bool {
		return set.Type.IsAddress() && model.FindSet(e.After, set.Type).Type == ""
	})
}

// Written returns the sets that Changes delete and create, without the marker.
func (e *Edit) Written() (deleted, created []model.RecordSet) {
	if slices.ContainsFunc(e.Changes, func(c model.Change) bool { return c.Set.Routed }) {
		written := func(sets []model.RecordSet) []model.RecordSet {
			return slices.DeleteFunc(slices.Clone(sets), func(set model.RecordSet) bool {
				return !slices.ContainsFunc(e.Changes, func(c model.Change) bool { return c.Set.Type == set.Type })
			})
		}
		return written(e.Before), written(e.After)
	}
	for _, c := range e.Changes {
		switch {
		case c.Set.Type == model.TXT || stored.IsTarget(c.Set):
		case c.Delete:
			deleted = append(deleted, c.Set)
		default:
			created = append(created, c.Set)
		}
	}
	return deleted, created
}

// Shows reports whether a name's marker is the one that the edit leaves.
func (e *Edit) Shows(n *facts.Name) bool {
	if e.next == nil {
		return len(n.MarkerSets) == 0
	}
	return model.EqualSets(n.MarkerSets, []model.RecordSet{e.Changes[len(e.Changes)-1].Set})
}

// Misquotes reports whether a deletion has its values in another order than the zone lists them.
func (e *Edit) Misquotes(n *facts.Name) bool {
	listed := slices.Concat(n.Sets, n.MarkerSets, n.Beside)
	return slices.ContainsFunc(e.Changes, func(c model.Change) bool {
		return c.Delete && !slices.ContainsFunc(listed, func(set model.RecordSet) bool { return set.Is(c.Set) && slices.Equal(set.Values, c.Set.Values) })
	})
}

// isRight reports whether the name has the wanted sets under the next marker.
func (d *decision) isRight(next *stored.Marker) bool {
	next.Types = typesOf(d.wanted)
	if d.routing != nil {
		next.Types = slices.DeleteFunc(slices.Clone(stored.Types[:]), func(t model.RecordType) bool { return len(d.records(t, model.FindSet(d.wanted, t))) == 0 })
	}
	markerWanted := !next.Empty()
	markerRight := len(d.MarkerSets) == 0 && !markerWanted || len(d.MarkerSets) > 0 && markerWanted && d.Marker != nil && d.Marker.Says(next)
	return markerRight && !slices.ContainsFunc(stored.Types[:], d.differs)
}

// newEdit returns the edit that leads by some steps to the wanted sets under the next marker.
func (d *decision) newEdit(next *stored.Marker, steps []Step) *Edit {
	edit := &Edit{Key: d.key, Before: d.owned, After: d.wanted, Deps: d.groupDeps(), Parked: d.parked, Shared: !next.Own, Parkable: !d.p.opts.Purge && !d.crowded()}
	// A name that is deleted and made again must not get its old marker back, or
	// a write that was planned on that one would still go through.
	next.Serial = uint64(d.p.now.UnixMilli())
	if d.prior != nil {
		edit.WasParked, next.Unknown = d.prior.Parked, d.prior.Unknown
		next.Serial = max(next.Serial, d.prior.Serial+1)
		if len(d.owned) < len(d.prior.Types) || d.hasLooseTarget() {
			// No swap guards an absence, and the set may have come after it was looked for.
			edit.Deps = append(edit.Deps, facts.Dep{Kind: facts.OnUnswapped, Key: d.key})
		}
	}
	if left := d.cachedFor(next); left > 0 {
		// Both times in a marker are by one clock, which may be another replica's fast one.
		next.CachedUntil = pace.Latest(next.Written(), d.p.now).Add(left).Unix()
	}
	edit.Changes, edit.next = d.changesThatFit(*next)
	edit.Reroutes = slices.ContainsFunc(edit.Changes, func(c model.Change) bool {
		return c.Set.Type != model.TXT && (c.Set.Routed || c.Delete && stored.IsTarget(c.Set) && !slices.ContainsFunc(d.records(c.Set.Type, model.FindSet(d.wanted, c.Set.Type)), c.Set.Is))
	})
	for _, step := range steps {
		edit.Deps = append(edit.Deps, step.Deps...)
		edit.Tentative = edit.Tentative || step.tentative
		edit.Removes = edit.Removes || !step.adds && !edit.WasParked
		if step.member != nil {
			edit.Moved = append(edit.Moved, step.member.ID)
		}
		if !step.adds && step.member != nil {
			edit.Withdrawn = append(edit.Withdrawn, step.member.ID)
		}
	}
	for _, c := range d.claims {
		if c.own && c.aboutToGo() && d.TTL() > shortTTL*time.Second {
			edit.Withdrawn = append(edit.Withdrawn, c.member.ID)
		}
	}
	edit.Deps = slices.Concat(edit.Deps, d.wholeDeps(steps), d.ttlDeps(), d.adoptionDeps())
	edit.Cause = d.cause(steps, edit.WasParked)
	return edit
}

// hasLooseTarget reports whether one of the owner's targets seems to have no alias.
func (d *decision) hasLooseTarget() bool {
	return slices.ContainsFunc(d.listed, func(target model.RecordSet) bool {
		return stored.IsTarget(target) && !slices.ContainsFunc(d.listed, func(set model.RecordSet) bool {
			return set.Routed && set.Type == target.Type && set.Routing.Alias == target.Name
		})
	})
}

// typesOf returns the types that are in any of the lists, in order.
func typesOf(lists ...[]model.RecordSet) (types []model.RecordType) {
	for _, t := range stored.Types {
		if slices.ContainsFunc(lists, func(sets []model.RecordSet) bool { return model.FindSet(sets, t).Type != "" }) {
			types = append(types, t)
		}
	}
	return types
}

// missing returns the values that are not among the sorted others.
func missing(values, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		_, found := slices.BinarySearch(sorted, value)
		return found
	})
}

// cachedFor returns how long resolvers may keep answers with a longer TTL than
// the next. It is stored for the terminate hooks of other replicas and later processes.
func (d *decision) cachedFor(next *stored.Marker) time.Duration {
	cached := d.Cached()
	left := cached.Until.Sub(d.p.now)
	if cached.Span == 0 {
		left = min(left, facts.AssumedPropagation+d.TTL())
	}
	drains := !next.Own || !d.parked && d.anyClaim(func(c *claim) bool { return c.numbered && c.kind.IsAddress() })
	for _, set := range d.owned {
		if after := model.FindSet(d.wanted, set.Type); drains && after.Type != "" && after.TTL < set.TTL {
			left = max(left, facts.AssumedPropagation+time.Duration(set.TTL)*time.Second)
		}
	}
	return left
}

// cause says why the steps are made.
func (d *decision) cause(steps []Step, wasParked bool) string {
	var causes []string
	for _, step := range steps {
		if step.adds && step.member != nil {
			causes = append(causes, step.member.ID+": "+string(step.member.State))
		} else if cause := d.causes[step.value]; cause != "" {
			causes = append(causes, cause)
		}
	}
	slices.SortFunc(causes, strings.Compare)
	causes = slices.Compact(causes)
	switch {
	case d.p.opts.Purge:
		return "purge"
	case d.adopted:
		return model.Abridge(slices.Insert(causes, 0, "adopted"), 2)
	case len(causes) > 0:
		return model.Abridge(causes, 2)
	case d.parked && !wasParked:
		return "no member to serve it"
	case len(d.wanted) == 0:
		return "nothing to publish"
	case d.anyClaim(func(c *claim) bool { return d.wins(c) && c.aboutToGo() }) && !model.EqualSets(d.owned, d.wanted):
		return "its member is about to go"
	case slices.ContainsFunc(stored.Types[:], d.differs):
		return "differs from what the tags ask for"
	case len(d.MarkerSets) == 0:
		return "its marker was deleted"
	}
	return "the groups or rules behind it changed"
}
