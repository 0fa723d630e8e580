package faults

import (
	"slices"
	"time"
)

// judgeAdditions checks that the fleet called for each value that a write adds, at
// a moment on which the writer may rest.
func (w *world) judgeAdditions(b batch) {
	for _, r := range sortedRecords(b.created) {
		if r.kind == "TXT" {
			continue
		}
		v := w.windowOf(b, r)
		for _, value := range b.created[r].Values {
			if slices.Contains(b.deleted[r].Values, value) {
				continue
			}
			if why := w.objection(b, fact{r, value}, v); why != "" {
				w.fail("unfounded: %s put %s into %v, %s", b.Caller, value, r, why)
			}
		}
	}
}

// objection says why a writer should not publish a value, or returns "".
func (w *world) objection(b batch, f fact, v window) string {
	best := w.bestRank(b, f, v)
	if best == unpublished {
		return "which the fleet has not called for since " + w.clock(v.groups)
	}
	if best == serving {
		return ""
	}
	// Allowance: while EC2 does not answer, a writer cannot confirm a member's address.
	// A name that is new, or whose old addresses have to go, is parked meanwhile.
	if best != lastResort && w.ec2Failed[b.Caller].After(v.groups.Add(-callDeadline)) {
		return ""
	}
	if member := w.servedThroughout(b.Caller, f.record, v); member != "" {
		return "although " + member + " has been serving it since before " + w.clock(v.groups)
	}
	return ""
}

// bestRank returns the best claim to a value in any view that a writer can have.
func (w *world) bestRank(b batch, f fact, v window) rank {
	before := readMarker(b.deleted[markerOf(f.dnsName)])
	_, replaced := b.deleted[f.record]
	started := replaced || before.serial > 0
	counts := func(c claim) bool { return c.fact == f && (!c.suspect || started) }
	for _, c := range w.claims {
		if c.fact == f && c.rank == serving && counts(c) {
			return serving
		}
	}
	best := unpublished
	versions := w.groupVersions(v.groups)
	for _, g := range versions {
		for _, c := range w.possibleClaims(g, versions, v) {
			if counts(c) {
				best = max(best, c.rank)
			}
		}
		// A shared name that loses its last address while a typo stands is parked.
		behind := w.lists(before, f.zone, g.Name) || slices.Contains(w.stakeIn(f.dnsName).groups, g.Name)
		if g.held && behind && replaced && f.value == parkedAt[f.kind] {
			best = max(best, parked)
		}
	}
	if f.value == parkedAt[f.kind] && w.isUndeletable(f.dnsName) {
		best = max(best, parked)
	}
	return best
}

// possibleClaims returns what one version of a group claims in any view of its members.
func (w *world) possibleClaims(g group, versions []group, v window) (claims []claim) {
	var ids []string
	for _, m := range w.momentsSince(v.groups) {
		for _, member := range m.group(g.Name).Instances {
			ids = include(ids, member.ID)
		}
	}
	p := widestPool(g.numbered(), versions)
	p.kept = map[string][]int{}
	for _, slot := range w.held[g.Name] {
		p.kept[g.Name] = append(p.kept[g.Name], slot.is)
	}
	for _, id := range ids {
		g.Instances = w.mixedViews(id, v)
		claims = g.appendClaims(claims, nil, p)
		for _, slot := range w.slotsHeld(id, v.audited) {
			claims = g.appendClaims(claims, map[string]int{id: slot}, p)
		}
	}
	g.Instances = nil
	return g.appendClaims(claims, nil, p)
}

// widestPool returns a pool without members, as large as any view can make it.
func widestPool(template dnsName, versions []group) (p pool) {
	desired, first := map[string]int{}, 0
	for _, g := range versions {
		if g.numbered() != template {
			continue
		}
		desired[g.Name] = max(desired[g.Name], g.Desired)
		for _, r := range g.rules {
			p.count, first = max(p.count, r.first+r.slots), max(first, r.first)
		}
	}
	for _, n := range desired {
		p.desired += n
	}
	p.count = max(p.count, p.desired)
	p.desired += first
	return p
}

// servedThroughout returns a member that serves a name in every view that a writer
// can have, or "".
func (w *world) servedThroughout(caller string, r record, v window) (member string) {
	for f, owed := range w.owed {
		c := owed.is
		// A name is parked only without an address of either family, but a set that cannot be deleted is parked alone.
		sameFamily := isAddress(f.kind) && isAddress(r.kind) && !w.isUndeletable(r.dnsName)
		if f.dnsName != r.dnsName || f.kind != r.kind && !sameFamily || member != "" && member < c.member {
			continue
		}
		from := w.ofEC2(v, c.member)
		if c.numbered {
			from = v.audited
		}
		if owed.throughout(from) && w.isUsable(caller, c, from) && !w.repointed(caller, c) {
			member = c.member
		}
	}
	return member
}

// isUsable reports whether a writer could publish what a member is owed.
//
// Allowance: dnsd cannot know of a member that Auto Scaling has left out or that EC2
// hides, nor of the rule that was meant while a typo takes its place.
func (w *world) isUsable(caller string, c claim, from time.Time) bool {
	if latest(w.omissions[omission{caller, c.member}], w.omissions[omission{caller, c.group}]).After(from.Add(-time.Second)) {
		return false
	}
	if hidden, ok := w.hidden[c.member]; ok && (hidden.to.IsZero() || hidden.to.After(from)) {
		return false
	}
	g := w.group(c.group)
	unrouted := slices.ContainsFunc(w.groupVersions(from), func(g group) bool {
		return slices.ContainsFunc(g.rules, func(r rule) bool { return r.route == mistypedRoute })
	})
	return !unrouted && !g.held && !g.paused && w.standings[c.group].throughout(from)
}

// judgeAdoption checks that an unmarked set is taken only by a swap, and only if it
// holds exactly what the fleet calls for.
func (w *world) judgeAdoption(b batch, r record) {
	found, swapped := b.deleted[r]
	lost := w.unmarked[r].markerLost
	editedSince := slices.ContainsFunc(w.versions[r], func(v version) bool { return v.since.After(lost) })
	// A running daemon puts a deleted marker back, unless it has found the set changed as well.
	if writer := w.replicas[b.Caller]; writer != nil && writer.born.Before(lost) && (!swapped || !editedSince) {
		return
	}
	if isShare(found) {
		// Its identifier says that it is dnsd's.
		return
	}
	if !swapped {
		w.fail("adoption: %s marked %v without swapping it", b.Caller, r)
		return
	}
	if !sameValues(found.Values, b.created[r].Values) {
		w.fail("adoption: %s took %v with %v, and would write %v", b.Caller, r, found.Values, b.created[r].Values)
		return
	}
	v := w.windowOf(b, r)
	for _, value := range found.Values {
		if value == chosenParking {
			w.fail("adoption: %s took %v, which holds the address from dnsd:empty", b.Caller, r)
		} else if why := w.objection(b, fact{r, value}, v); why != "" {
			w.fail("adoption: %s took %v with %s, %s", b.Caller, r, value, why)
		}
	}
}

func sameValues(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
