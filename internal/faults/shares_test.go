package faults

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dnsd/internal/awssim"
)

// The rest of the oracle sees a routed name as resolvers do, taken together: one
// set with every value that some lookup can get. This file makes that set, and
// judges the shares themselves.

// neighbourID begins the identifier of a share that is somebody else's and no conflict.
const neighbourID = "neighbour"

func isTarget(set awssim.RecordSet) bool {
	return strings.Contains(set.Name, "._dnsd.") || strings.Contains(set.Name, "._dnsd-wild.")
}

func isShare(set awssim.RecordSet) bool {
	return strings.HasPrefix(set.SetIdentifier, "dnsd-") && set.Type != "TXT"
}

// answered returns the record that a set is part of.
func answered(zone string, set awssim.RecordSet) record {
	if isTarget(set) {
		_, set.Name, _ = strings.Cut(set.Name, ".")
		return record{subjectOf(recordOf(zone, set)), set.Type}
	}
	return recordOf(zone, set)
}

func answerOf(set awssim.RecordSet, all []awssim.RecordSet) awssim.RecordSet {
	if i := slices.IndexFunc(all, func(target awssim.RecordSet) bool { return target.Name == set.Alias && target.Type == set.Type }); i >= 0 {
		return all[i]
	}
	return set
}

// flatten returns one set for each name and type in a zone.
func flatten(zone string, all []awssim.RecordSet, into map[record]awssim.RecordSet) map[record]awssim.RecordSet {
	for _, set := range all {
		switch r := recordOf(zone, set); {
		case isTarget(set) || strings.HasPrefix(set.SetIdentifier, neighbourID):
		case isShare(set):
			answer := answerOf(set, all)
			values := slices.Compact(slices.Sorted(slices.Values(slices.Concat(into[r].Values, answer.Values))))
			into[r] = awssim.RecordSet{Name: set.Name, Type: set.Type, TTL: max(into[r].TTL, answer.TTL), Values: values, SetIdentifier: "dnsd-all"}
		default:
			into[r] = set
		}
	}
	return into
}

// flattenWrite returns a batch's changes as swaps of whole sets.
func (w *world) flattenWrite(write awssim.Write, zone string) (changes []awssim.Change) {
	if !slices.ContainsFunc(write.Changes, func(c awssim.Change) bool { return isTarget(c.Set) || c.Set.SetIdentifier != "" }) {
		return write.Changes
	}
	after := w.sim.Records(write.ZoneID)
	before := slices.Clone(after)
	var touched []record
	for _, c := range slices.Backward(write.Changes) {
		if strings.HasPrefix(c.Set.SetIdentifier, neighbourID) || c.Action == "UPSERT" {
			w.fail("foreign: %s made a %s of the share %q of %s", write.Caller, c.Action, c.Set.SetIdentifier, c.Set.Name)
		}
		touched = include(touched, answered(zone, c.Set))
		before = slices.DeleteFunc(before, func(set awssim.RecordSet) bool {
			return set.Name == c.Set.Name && set.Type == c.Set.Type && set.SetIdentifier == c.Set.SetIdentifier
		})
		if c.Action == "DELETE" {
			before = append(before, c.Set)
		}
	}
	old, made := flatten(zone, before, map[record]awssim.RecordSet{}), flatten(zone, after, map[record]awssim.RecordSet{})
	for _, r := range slices.SortedFunc(slices.Values(touched), byRecord) {
		if _, theirs := w.foreign[r]; theirs && !slices.ContainsFunc(write.Changes, func(c awssim.Change) bool { return recordOf(zone, c.Set) == r }) {
			// Only a target was written, which had lost its alias to somebody else's record.
			continue
		}
		if set, ok := old[r]; ok {
			changes = append(changes, awssim.Change{Action: "DELETE", Set: set})
		}
		if set, ok := made[r]; ok {
			changes = append(changes, awssim.Change{Action: "CREATE", Set: set})
		}
		if r.kind == "TXT" {
			continue
		}
		shares := sharesIn(zone, r, after)
		w.note("%s: the shares of %v are %v", write.Caller, r, shares)
		for route, values := range shares {
			if route != plainRoute && (len(values) == 0 || slices.Contains(values, parkedAt[r.kind]) || slices.Contains(values, chosenParking)) {
				w.fail("share: %s left %v with the share %q of %v", write.Caller, r, route, values)
			}
		}
	}
	return changes
}

const plainRoute = "plain"

// sharesIn returns the values of each of dnsd's shares of a record, by route.
func sharesIn(zone string, r record, all []awssim.RecordSet) map[string][]string {
	shares := map[string][]string{}
	for _, set := range all {
		if recordOf(zone, set) != r || set.SetIdentifier != "" && !isShare(set) {
			continue
		}
		route := set.Region + set.Location
		switch {
		case set.SetIdentifier == "":
			route = plainRoute
		case set.MultiValue:
			route = "multivalue"
		case route == "":
			route = fmt.Sprintf("%s=%d", set.SetIdentifier[strings.LastIndexByte(set.SetIdentifier, '-')+1:], set.Weight)
		}
		shares[route] = slices.Sorted(slices.Values(slices.Concat(shares[route], answerOf(set, all).Values)))
	}
	return shares
}

// wrongShares says how the shares of a set that has the right values differ from what the tags ask for.
func (w *world) wrongShares(r record, want wantedSet, claims []claim) string {
	all := w.sim.Records(w.zones[r.zone])
	if !isAddress(r.kind) || slices.ContainsFunc(claims, func(c claim) bool { return c.dnsName == r.dnsName && c.route == mistypedRoute }) {
		return ""
	}
	weighted := slices.ContainsFunc(claims, func(c claim) bool {
		return c.dnsName == r.dnsName && c.member != "" && c.isWeighted() && slices.Contains(w.valuesOf(c.record), c.value)
	})
	shares := map[string][]string{}
	add := func(route, value string) { shares[route] = slices.Sorted(slices.Values(include(shares[route], value))) }
	for _, c := range claims {
		switch {
		case c.record != r || !slices.Contains(want.values, c.value):
		case want.parked || c.own:
			add(plainRoute, c.value)
		case c.route == "az":
			member, _ := w.fleet.member(c.member)
			add(awssim.AZID(member.Zone), c.value)
			add("global", c.value)
		case c.route == "latency":
			add(w.sim.Region(), c.value)
		case c.route == "multivalue":
			add(c.route, c.value)
		case weighted || w.neighboured[r.dnsName]:
			add(w.groupHash(r.zone, c.group)+"="+cmp.Or(c.route, "100"), c.value)
		default:
			add(plainRoute, c.value)
		}
	}
	if have := sharesIn(r.zone, r, all); !maps.EqualFunc(have, shares, slices.Equal) {
		return fmt.Sprintf("has the shares %v and not %v", have, shares)
	}
	for _, target := range all {
		if isTarget(target) && answered(r.zone, target) == r && !w.isUndeletable(r.dnsName) &&
			!slices.ContainsFunc(all, func(set awssim.RecordSet) bool { return set.Alias == target.Name && set.Type == target.Type }) {
			return "has the target " + target.Name + " without an alias"
		}
	}
	return ""
}

func (w *world) valuesOf(r record) []string {
	set, _ := w.lookUp(r)
	return set.Values
}

func (c claim) isWeighted() bool { return c.route != "" && strings.Trim(c.route, "0123456789") == "" }

// judgeCanaries checks that a member of a group with a weight never comes to share a plain record with another group.
func (w *world) judgeCanaries(b batch) {
	for _, r := range sortedRecords(b.created) {
		before, after := b.deleted[r], b.created[r]
		if !isAddress(r.kind) || after.SetIdentifier != "" {
			continue
		}
		for _, value := range after.Values {
			c := w.origins[fact{r, value}]
			isNew := before.SetIdentifier != "" || !slices.Contains(before.Values, value) && !w.lists(readMarker(b.deleted[markerOf(r.dnsName)]), r.zone, c.group)
			beside := slices.ContainsFunc(after.Values, func(other string) bool { return w.origins[fact{r, other}].group != c.group })
			if g := w.group(c.group); isNew && beside && !c.own && c.isWeighted() && g.Name != "" && !g.held && w.weightsSettled(w.windowOf(b, r)) {
				w.fail("canary: %s put %s of %s into the plain %v", b.Caller, value, c.group, r)
			}
		}
	}
}

// weightsSettled reports whether all groups have asked for weights or for nothing in every view that a writer can have.
func (w *world) weightsSettled(v window) bool {
	return !slices.ContainsFunc(w.fleet.groups, func(g group) bool {
		return !w.governed[g.Name].throughout(v.groups) || slices.ContainsFunc(g.rules, func(r rule) bool { return r.route == mistypedRoute })
	})
}

// hasTarget reports whether a record has a target, which outlasts its alias while Route 53 refuses to delete it.
func (w *world) hasTarget(r record) bool {
	return slices.ContainsFunc(w.sim.Records(w.zones[r.zone]), func(set awssim.RecordSet) bool { return isTarget(set) && answered(r.zone, set) == r })
}
