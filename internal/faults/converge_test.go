package faults

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/reconcile"
)

const (
	// callDeadline is how long a call that hangs takes to fail.
	callDeadline = 10 * time.Second
	// recovery is a hung call and the longest pause before the next try.
	recovery = callDeadline + 4*time.Second
	// noticeTime is one interval, two second looks, and a second for the calls.
	noticeTime = reconcile.DefaultInterval + 3*time.Second
	// auditTime is one audit interval, its pages, and the second looks after it.
	auditTime = reconcile.DefaultAuditInterval + 5*time.Second
	// refusalRetry is the longest pause before a refused name is tried again, and
	// undeletableRetry before one that was parked instead is.
	refusalRetry     = 30 * time.Second
	undeletableRetry = 5 * time.Minute
)

// settle waits for the fleet to come to rest. Whenever it has been still for the
// promised time, the zones must be right.
func (w *world) settle() {
	for checked, done := (time.Time{}), false; !done && !w.failed(); {
		pass(time.Second)
		w.locked(func() {
			open := w.openActions()
			due := latest(w.changed, w.disturbed).Add(noticeTime)
			if w.auditOwed {
				due = latest(due, w.disturbed.Add(auditTime))
			}
			if time.Now().Before(due) {
				return
			}
			if done = open == 0; done || !checked.Equal(due) {
				checked = due
				for _, wrong := range w.wrongs() {
					w.fail("converge: %s", wrong)
				}
			}
		})
	}
	w.locked(func() { w.auditOwed = false })
}

// awaitUnparking gives a name that was parked because it could not be deleted
// the time until its deletion is tried again.
func (w *world) awaitUnparking() {
	w.locked(func() {
		// A parked name passes for right while its group is held.
		hidden := len(w.undeletable) > 0 && w.anyHeld()
		if clear(w.undeletable); hidden || len(w.wrongs()) > 0 {
			w.disturbed = time.Now().Add(undeletableRetry)
		}
	})
	w.settle()
}

// expectSilence watches through a whole audit, after which the queue is empty.
func (w *world) expectSilence() {
	if w.failed() {
		return
	}
	var writes int
	w.locked(func() { writes = w.writes })
	pass(auditTime)
	w.locked(func() {
		if w.writes > writes {
			w.fail("silence: %d writes after the zones were right", w.writes-writes)
		}
		if depth := w.sim.QueueDepth(w.queue); depth > 0 && w.options.Queue != "" {
			w.fail("queue: %d messages are left", depth)
		}
		for _, g := range w.sim.Groups() {
			c := readTags(g.Tags)
			if c.drain && !c.paused && !g.Deleting && !slices.ContainsFunc(g.Hooks, func(h awssim.Hook) bool { return h.Name == "dnsd-drain" && h.DefaultResult == awssim.Continue }) {
				w.fail("hook: %s lacks a dnsd-drain hook that continues", g.Name)
			}
		}
	})
}

// wrongNow is wrongs for callers that do not hold mu.
func (w *world) wrongNow() (wrongs []string) {
	w.locked(func() { wrongs = w.wrongs() })
	return wrongs
}

// wrongs lists the ways in which the zones differ from what the fleet calls for.
func (w *world) wrongs() []string {
	published := w.published()
	paused := map[string]bool{}
	all := w.fleet.claims()
	claims := slices.DeleteFunc(slices.Clone(all), func(c claim) bool {
		g := w.group(c.group)
		paused[c.name] = paused[c.name] || g.paused
		unstarted := c.suspect && !w.lists(readMarker(published[markerOf(c.name)]), c.name, c.group)
		return g.paused || unstarted || c.points() && w.inConflict(targetOf(c.value), all)
	})
	wanted := resolve(claims)
	names := map[string]bool{}
	for r := range wanted {
		names[r.name] = true
	}
	for r := range published {
		if _, theirs := w.foreign[r]; !theirs {
			names[subjectOf(r)] = true
		}
	}
	wrongs := w.wrongSlots()
	for r, set := range w.foreign {
		if describeSet(published[r]) != describeSet(set) {
			wrongs = append(wrongs, fmt.Sprintf("somebody else's %v has changed", r))
		}
	}
	for name := range names {
		if isTable(name) || w.refused(name) {
			continue
		}
		m := readMarker(published[markerOf(name)])
		if _, theirs := w.foreign[markerOf(name)]; theirs {
			continue
		} else if _, marked := published[markerOf(name)]; marked && len(m.kinds) == 0 {
			wrongs = append(wrongs, "the marker of "+name+" owns nothing")
		}
		found := finding{marker: m, claims: claims, paused: paused[name] || w.behind(name, m, func(g group) bool { return g.paused })}
		for _, kind := range managedKinds {
			r := record{name, kind}
			if wrong := w.wrongSet(r, published[r], wanted[r], found); wrong != "" {
				wrongs = append(wrongs, fmt.Sprintf("%v %s: it has %v (TTL %d) and should have %v", r, wrong, published[r].Values, published[r].TTL, wanted[r]))
			}
		}
	}
	slices.Sort(wrongs)
	return wrongs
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
	case !marked && w.contested(r.name) && (len(values) == 0 || w.unmarked[r]):
		if len(values) > 0 && !want.parked && slices.Equal(values, want.values) && len(w.unmarkedAt(r.name)) == 1 && !w.taken(r.name) {
			return "is not adopted"
		}
		return ""
	case marked && len(values) == 0 && !found.paused:
		return "has an empty-handed marker"
	case !marked && len(values) > 0:
		return "has no marker"
	case found.paused || w.behind(r.name, found.marker, func(g group) bool { return g.held }):
		return w.wrongHeldSet(r, values, want, found)
	case w.undeletable[r.name] && len(want.values) == 0 && slices.Equal(values, []string{parkedAt[r.kind]}):
		return ""
	case !slices.Equal(values, want.values):
		return "has wrong values"
	case len(values) > 0 && want.ttl >= 0 && set.TTL != want.ttl:
		return "has a wrong TTL"
	}
	return ""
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
	// No meant rule gives a name that was made on a lagging read, or under a typo that stood from the start.
	for _, in := range w.sim.Instances() {
		if origin.member == "" && has(in, f.value) {
			origin.group, origin.member = in.Group, in.ID
		}
	}
	return origin
}

// inConflict reports whether a member's own name is blocked by a record that is not dnsd's.
func (w *world) inConflict(name string, claims []claim) bool {
	return w.taken(name) || slices.ContainsFunc(claims, func(c claim) bool {
		return c.name == name && c.rank == serving && c.value != "" && w.unmarked[c.record]
	})
}

// wrongSlots checks that every holder is a member, and that nobody waits beside a vacancy.
func (w *world) wrongSlots() (wrongs []string) {
	if slices.ContainsFunc(w.fleet.groups, func(g group) bool { return g.paused || w.refused(g.numbered()) }) {
		return nil
	}
	holders := map[string]bool{}
	for _, g := range w.fleet.groups {
		for _, m := range g.Instances {
			holders[holderHash(m.ID)] = present(m) && !g.Deleting && (g.held || g.numbered() != "")
		}
	}
	for holder, seat := range w.seats {
		if !holders[holder] && !w.refused(tablePrefix+privateZone) && !w.refused(tablePrefix+publicZone) {
			wrongs = append(wrongs, fmt.Sprintf("slot %d is held by %s, which has no use for it", seat.is, holder))
		}
	}
	for template, p := range w.fleet.pools() {
		for _, m := range w.fleet.unseated(p) {
			if ownRank(m) == serving && !strings.HasPrefix(m.LifecycleState, "Terminating") && len(w.fleet.vacancies(p)) > 0 && !w.anyHeld() {
				wrongs = append(wrongs, fmt.Sprintf("%s has no slot in %s, where %v are vacant", m.ID, template, w.fleet.vacancies(p)))
			}
		}
	}
	return wrongs
}

func (w *world) anyHeld() bool {
	return slices.ContainsFunc(w.fleet.groups, func(g group) bool { return g.held })
}

// behind reports whether a name's marker lists a group of some kind.
func (w *world) behind(name string, m marker, is func(group) bool) bool {
	return slices.ContainsFunc(w.fleet.groups, func(g group) bool { return is(g) && w.lists(m, name, g.Name) })
}

// taken reports whether somebody else's record stands in the way of a name.
func (w *world) taken(name string) bool {
	return slices.ContainsFunc([]record{{name, "A"}, {name, "CNAME"}, markerOf(name)}, func(r record) bool { _, ok := w.foreign[r]; return ok })
}

func (w *world) unmarkedAt(name string) []string {
	return slices.DeleteFunc(slices.Clone(managedKinds), func(kind string) bool { return !w.unmarked[record{name, kind}] })
}

// contested reports whether dnsd may take a name for a conflict.
func (w *world) contested(name string) bool { return w.taken(name) || len(w.unmarkedAt(name)) > 0 }

// refused reports whether Route 53 is refusing writes to a name.
func (w *world) refused(name string) bool { return w.refusals[name] || w.refusals[zoneOf(name)] }
