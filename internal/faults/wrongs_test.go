package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awssim"
)

// wrong is one way in which a name differs from what the fleet calls for.
type wrong struct {
	dnsName
	text string
	// dangling is since when it has held the address of a member that has left, if it does.
	dangling time.Time
	// onlyBy is the one replica that can put it right, if others cannot.
	onlyBy string
}

// findings keeps the wrongs until the fleet, a zone or a refusal changes.
type findings struct {
	current bool
	wrongs  []wrong
}

// wrongNow describes the wrongs, for callers that do not hold mu.
func (w *world) wrongNow() (texts []string) {
	w.locked(func() {
		for _, found := range w.wrongs() {
			texts = append(texts, found.text)
		}
	})
	return texts
}

func (w *world) wrongs() []wrong {
	if !w.findings.current {
		w.findings = findings{current: true, wrongs: w.findWrongs()}
	}
	return w.findings.wrongs
}

func (w *world) findWrongs() []wrong {
	published := w.published()
	paused := map[dnsName]bool{}
	claims := slices.DeleteFunc(slices.Clone(w.claims), func(c claim) bool {
		g := w.group(c.group)
		paused[c.dnsName] = paused[c.dnsName] || g.paused
		unstarted := c.suspect && !w.lists(readMarker(published[markerOf(c.dnsName)]), c.zone, c.group)
		return g.paused || unstarted
	})
	leftOut := func(c claim) bool { return c.points() && w.inConflict(c.target()) }
	for i, c := range claims {
		// It still has a say in the TTL.
		if leftOut(c) {
			claims[i].rank = unpublished
		}
		if c.staying != unpublished && slices.Contains(published[c.record].Values, c.value) {
			claims[i].rank = c.staying
		}
		if c.member == "" && w.isNeighboured(c.dnsName, claims) {
			claims[i].rank = unpublished
		}
	}
	wanted := resolve(claims)
	claims = slices.DeleteFunc(claims, leftOut)
	names := map[dnsName]bool{}
	for r := range wanted {
		names[r.dnsName] = true
	}
	for r := range published {
		if _, theirs := w.foreign[r]; !theirs {
			names[subjectOf(r)] = true
		}
	}
	wrongs := w.wrongSlots()
	for r, set := range w.foreign {
		if now := published[r]; now.TTL != set.TTL || !slices.Equal(now.Values, set.Values) {
			wrongs = append(wrongs, wrong{dnsName: r.dnsName, text: fmt.Sprintf("somebody else's %v has changed", r)})
		}
	}
	for n := range names {
		if _, theirs := w.foreign[markerOf(n)]; theirs || isTable(n) || w.refused(n) {
			continue
		}
		// Allowance: while a deleted marker cannot be put back, only a replica that saw it knows that the target is dnsd's.
		if slices.ContainsFunc(w.claims, func(c claim) bool {
			return c.dnsName == n && c.points() && w.refused(c.target()) && len(w.unmarkedAt(c.target())) > 0
		}) {
			continue
		}
		if slices.ContainsFunc(claims, func(c claim) bool { return c.dnsName == n && c.route == mistypedRoute }) {
			wrongs = append(wrongs, w.wrongUnderMistypedRoute(n, published, claims)...)
			continue
		}
		markerSet, marked := published[markerOf(n)]
		m := readMarker(markerSet)
		expected := slices.ContainsFunc(w.claims, func(c claim) bool { return c.dnsName == n && c.member == "" && w.group(c.group).Desired > 0 })
		if remembers := markerSet.SetIdentifier != "" && (expected || w.behind(n, m, func(g group) bool { return g.paused })); marked && len(m.kinds) == 0 && !remembers {
			wrongs = append(wrongs, wrong{dnsName: n, text: fmt.Sprintf("the marker of %v owns nothing", n)})
		}
		found := finding{marker: m, claims: claims, paused: paused[n] || w.behind(n, m, func(g group) bool { return g.paused })}
		for _, kind := range managedKinds {
			r := record{n, kind}
			if how := w.wrongSet(r, published[r], wanted[r], found); how != "" {
				text := fmt.Sprintf("%v %s: it has %v (TTL %d) and should have %v", r, how, published[r].Values, published[r].TTL, wanted[r])
				wrongs = append(wrongs, wrong{n, text, w.danglingSince(r, published[r], wanted[r]), w.unmarked[r].markedBy})
			}
		}
	}
	slices.SortFunc(wrongs, func(a, b wrong) int { return strings.Compare(a.text, b.text) })
	return wrongs
}

// wrongUnderMistypedRoute finds the addresses of members that have left. Who else
// is in such a name depends on who was when the mistake was made.
func (w *world) wrongUnderMistypedRoute(n dnsName, published map[record]awssim.RecordSet, claims []claim) (wrongs []wrong) {
	if w.contested(n) || w.behind(n, readMarker(published[markerOf(n)]), func(g group) bool { return g.paused }) {
		return nil
	}
	for _, kind := range []string{"A", "AAAA"} {
		r := record{n, kind}
		var claimed wantedSet
		for _, c := range claims {
			if c.record == r && max(c.rank, c.staying) != unpublished {
				claimed.values = append(claimed.values, c.value)
			}
		}
		if since := w.danglingSince(r, published[r], claimed); !since.IsZero() {
			wrongs = append(wrongs, wrong{dnsName: n, text: fmt.Sprintf("%v dangles: it has %v", r, published[r].Values), dangling: since})
		}
	}
	return wrongs
}

// danglingSince returns since when a set has held the address of a member that has
// left, or the zero time.
func (w *world) danglingSince(r record, set awssim.RecordSet, want wantedSet) (since time.Time) {
	for _, value := range set.Values {
		f := fact{r, value}
		left, hasLeft := w.left[w.origins[f].member]
		// A slot's name can have passed to a member that no meant rule accounts for.
		passedOn := slices.ContainsFunc(w.claims, func(c claim) bool { _, gone := w.left[c.member]; return c.fact == f && c.points() && !gone })
		if !hasLeft || passedOn || slices.Contains(want.values, value) {
			continue
		}
		if from := latest(left, w.authors[f].since); since.IsZero() || from.Before(since) {
			since = from
		}
	}
	return since
}

// finding is what bears on all the sets of one name.
type finding struct {
	marker
	claims []claim
	// paused is set if a paused group asks for the name or is in its marker.
	paused bool
}

func (w *world) wrongSet(r record, set awssim.RecordSet, want wantedSet, found finding) string {
	values := slices.Sorted(slices.Values(set.Values))
	marked := slices.Contains(found.kinds, r.kind)
	if _, theirs := w.foreign[r]; theirs {
		return ""
	}
	switch {
	case !marked && w.contested(r.dnsName) && (len(values) == 0 || w.isUnmarked(r)):
		// A function cannot tell that only the marker was deleted, as it may have been frozen meanwhile.
		if keeper := w.replicas[w.unmarked[r].markedBy]; keeper != nil && keeper.life.Err() == nil && !w.asFunction && !found.paused && len(want.values) > 0 {
			return "has not got its marker back"
		}
		if len(values) > 0 && !want.parked && slices.Equal(values, want.values) && len(w.unmarkedAt(r.dnsName)) == 1 && !w.taken(r.dnsName) {
			return "is not adopted"
		}
		return ""
	case marked && len(values) == 0 && !found.paused:
		return "has an empty-handed marker"
	case !marked && len(values) > 0:
		return "has no marker"
	case found.paused || w.behind(r.dnsName, found.marker, func(g group) bool { return g.held }):
		return w.wrongHeldSet(r, values, want, found)
	case w.undeletable[r.dnsName] && len(want.values) == 0 && slices.Equal(values, []string{parkedAt[r.kind]}):
		return ""
	case !isAddress(r.kind) && len(values) > 0 && !slices.ContainsFunc(values, func(value string) bool { return !w.awaitsSlot(fact{r, value}) }):
		return ""
	case !slices.Equal(values, want.values):
		return "has wrong values"
	case len(values) > 0 && want.ttl >= 0 && set.TTL != want.ttl && (!want.mayLag || set.TTL > want.ttl):
		return "has a wrong TTL"
	}
	return w.wrongShares(r, want, found.claims)
}

// isNeighboured reports whether others have a share of a type that the claims on a name ask for.
func (w *world) isNeighboured(n dnsName, claims []claim) bool {
	return w.neighboured[n] && slices.ContainsFunc(claims, func(c claim) bool { return c.record == record{n, "A"} })
}

// awaitsSlot reports whether a value is that of a live member whose number cannot be stored.
//
// Allowance: a pointer that is to move to a numbered name stays until that name can exist.
func (w *world) awaitsSlot(f fact) bool {
	origin := w.origins[f]
	member, listed := w.fleet.member(origin.member)
	_, seated := w.fleet.numbers[origin.member]
	template := w.group(origin.group).numbered()
	return listed && ownRank(member) == serving && !seated && template.name != "" && w.refused(template)
}

// wrongHeldSet judges a set with a held or paused group behind it, which may have
// more than the rules ask for, but nothing of a member that has left.
func (w *world) wrongHeldSet(r record, values []string, want wantedSet, found finding) string {
	// A member keeps the value that it had before the typo, in place of a new one.
	lacks := func(c claim) bool {
		return c.record == r && slices.Contains(want.values, c.value) &&
			!slices.ContainsFunc(values, func(value string) bool {
				return value == c.value || w.group(c.group).held && w.originOf(fact{r, value}).member == c.member
			})
	}
	if !want.parked && slices.ContainsFunc(found.claims, lacks) {
		return "lacks a member"
	}
	if found.paused {
		return ""
	}
	for _, value := range values {
		origin := w.originOf(fact{r, value})
		g := w.group(origin.group)
		member, _ := w.sim.Instance(origin.member)
		asked := slices.ContainsFunc(found.claims, func(c claim) bool { return c.record == r && c.group == g.Name })
		if displaces := sharedRank(member, r.kind == "SRV") != unpublished || origin.own || found.own; displaces {
			asked = slices.ContainsFunc(found.claims, func(c claim) bool { return c.fact == fact{r, value} })
		}
		stillHas := !strings.HasPrefix(r.kind, "A") || has(member, value)
		held := g.held && !g.Deleting && !asked && ownRank(member) == serving && stillHas
		if !held && !slices.Contains(want.values, value) && !found.parked && value != parkedAt[r.kind] {
			return "dangles"
		}
	}
	return ""
}

// originOf returns whose a value is.
func (w *world) originOf(f fact) claim {
	origin := w.origins[f]
	if origin.member != "" {
		return origin
	}
	// No meant rule gives a name that was made on a lagging read, or under a typo that stood from the start.
	for _, in := range w.sim.Instances() {
		if origin.member == "" && (has(in, f.value) || f.kind == "PTR" && f.name == reverseOf(in.PrivateIP)) {
			origin.group, origin.member = in.Group, in.ID
		}
	}
	return origin
}

// inConflict reports whether a member's own name is blocked by a record that is not dnsd's.
func (w *world) inConflict(n dnsName) bool {
	return w.taken(n) || slices.ContainsFunc(w.claims, func(c claim) bool {
		return c.dnsName == n && c.rank == serving && (c.value != "" || c.own) && w.isUnmarked(c.record)
	})
}

// wrongSlots checks that every holder is a member, and that nobody waits beside a vacancy.
func (w *world) wrongSlots() (wrongs []wrong) {
	holders := map[string]bool{}
	for _, g := range w.fleet.groups {
		for _, m := range g.Instances {
			holders[holderHash(m.ID)] = present(m) && !g.Deleting && (g.held || g.numbered().name != "")
		}
	}
	for table, m := range w.tables {
		if w.refused(table) {
			continue
		}
		i := slices.IndexFunc(w.groupNames, func(name string) bool { return w.lists(m, table.zone, name) })
		if i < 0 {
			wrongs = append(wrongs, wrong{dnsName: table, text: fmt.Sprintf("%v lists no group", table)})
			continue
		}
		for slot, holder := range m.slots {
			if !holders[holder] && !w.anyOfService(w.groupNames[i], func(g group) bool { return g.paused }) {
				text := fmt.Sprintf("slot %d is held by %s, which has no use for it", slot, holder)
				wrongs = append(wrongs, wrong{dnsName: slotsOf(table.zone, w.groupNames[i]), text: text})
			}
		}
	}
	for homes, m := range w.homes {
		numbers := func(g group) bool { return g.held || g.paused || g.numbered().zone == homes.zone && !g.Deleting }
		if !slices.ContainsFunc(w.fleet.groups, numbers) && !w.refused(homes) && len(w.tables) == 0 {
			i := slices.IndexFunc(w.groupNames, func(name string) bool { return w.lists(m, homes.zone, name) })
			wrongs = append(wrongs, wrong{dnsName: slotsOf(homes.zone, w.groupNames[i]), text: fmt.Sprintf("%v is left over", homes)})
		}
	}
	pools := w.fleet.pools()
	for _, g := range w.fleet.groups {
		// Allowance: while a group that shares the slots is paused or held, their number is unknown.
		frozen := w.anyOfService(g.Name, func(g group) bool { return g.paused || g.held })
		if template := g.numbered(); template.name != "" && !g.Deleting && !frozen && !w.refused(template) {
			if text := w.fleet.wrongShare(g, pools[template]); text != "" {
				wrongs = append(wrongs, wrong{dnsName: slotsOf(template.zone, g.Name), text: text + " in " + template.String()})
			}
		}
	}
	return wrongs
}

// wrongShare says what is wrong with a group's part in its pool, or returns "".
func (f fleet) wrongShare(g group, p pool) string {
	_, holders := f.active(g)
	if len(p.kept[g.Name]) > max(0, g.Desired-holders) {
		return fmt.Sprintf("%v are kept for %s, which wants fewer", p.kept[g.Name], g.Name)
	}
	open := slices.DeleteFunc(f.vacancies(p), func(slot int) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(p.kept)), func(kept []int) bool { return slices.Contains(kept, slot) })
	})
	open = append(open, p.kept[g.Name]...)
	for _, m := range g.Instances {
		_, seated := f.numbers[m.ID]
		waits := !seated && ownRank(m) == serving && !strings.HasPrefix(m.LifecycleState, "Terminating")
		succeeds := slices.ContainsFunc(g.Instances, func(other awssim.Instance) bool { return isLeaving(other) && other.Zone == m.Zone })
		if waits && !succeeds && holders < g.Desired && len(open) > 0 {
			return fmt.Sprintf("%s has no slot, although %v are open to it", m.ID, open)
		}
	}
	return ""
}

// anyOfService reports whether a group, or another of its service, is of some kind.
func (w *world) anyOfService(name string, is func(group) bool) bool {
	return slices.ContainsFunc(w.fleet.groups, func(g group) bool { return serviceOf(g.Name) == serviceOf(name) && is(g) })
}

// behind reports whether a name's marker lists a group of some kind.
func (w *world) behind(n dnsName, m marker, is func(group) bool) bool {
	return slices.ContainsFunc(w.fleet.groups, func(g group) bool { return is(g) && w.lists(m, n.zone, g.Name) })
}

// taken reports whether somebody else's record stands in the way of a name.
func (w *world) taken(n dnsName) bool {
	return slices.ContainsFunc([]record{{n, "A"}, {n, "CNAME"}, markerOf(n)}, func(r record) bool { _, ok := w.foreign[r]; return ok })
}

func (w *world) isUnmarked(r record) bool {
	_, unmarked := w.unmarked[r]
	return unmarked
}

func (w *world) unmarkedAt(n dnsName) []string {
	return slices.DeleteFunc(slices.Clone(managedKinds), func(kind string) bool { return !w.isUnmarked(record{n, kind}) })
}

// contested reports whether dnsd may take a name for a conflict.
func (w *world) contested(n dnsName) bool { return w.taken(n) || len(w.unmarkedAt(n)) > 0 }

// refused reports whether Route 53 is refusing writes to a name.
func (w *world) refused(n dnsName) bool { return w.refusals[n] || w.refusals[dnsName{zone: n.zone}] }

// isUndeletable reports whether Route 53 has lately refused to delete a name.
func (w *world) isUndeletable(n dnsName) bool {
	return w.undeletable[n] || w.undeletable[dnsName{zone: n.zone}]
}
