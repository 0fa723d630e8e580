package faults

import (
	"maps"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awssim"
)

// patience is how long dnsd holds a member for DNS before it lets go anyway.
const patience = 5 * time.Minute

// hookGlob is what --hook is given, if anything.
const hookGlob = "lifecycle-*"

// isOurHook reports whether dnsd is to complete a hook, if the group is its owner's.
func (w *world) isOurHook(name string, g group) bool {
	return strings.HasPrefix(name, "dnsd") || g.tagged && w.matchesHookFlag(name)
}

func (w *world) matchesHookFlag(name string) bool {
	return slices.Contains(w.options.Hooks, hookGlob) && strings.HasPrefix(name, strings.TrimSuffix(hookGlob, "*"))
}

// judgeAction checks a lifecycle action that has just ended. The oracle's fleet
// is still as it was while the action was open.
func (w *world) judgeAction(a awssim.Action) {
	w.note("  %s: hook %s ended by %s", a.InstanceID, a.Hook, a.EndedBy)
	g := w.group(a.Group)
	if a.EndedBy == awssim.ByTimeout && w.isOurHook(a.Hook, g) && !g.disowned {
		w.judgeTimeout(a)
	}
	if strings.HasPrefix(a.EndedBy, "(") {
		return
	}
	r, waiting := w.replicas[a.EndedBy], w.states[a.InstanceID]
	from := r.oldestView(waiting.since)
	settled := w.governed[a.Group].throughout(from)
	switch {
	case a.Result != awssim.Continue:
		w.fail("hook: %s answered %s for %s", a.EndedBy, a.Result, a.InstanceID)
	case !w.isOurHook(a.Hook, g) && (settled || !w.matchesHookFlag(a.Hook)) || g.disowned && settled:
		w.fail("hook: %s completed %s of %s, which is somebody else's", a.EndedBy, a.Hook, a.InstanceID)
	case time.Since(waiting.since) >= patience || !settled || g.paused:
	case w.waitedBefore(a.InstanceID, from), w.sentBefore(a):
	case a.Transition == awssim.Terminating:
		w.judgeDrain(a, g)
		w.judgeSlotDrain(a, g)
	case !g.held && waiting.is == "Pending:Wait":
		w.judgeLaunch(a, g, from)
	}
}

// judgeTimeout checks that no replica could have kept one of dnsd's hooks from
// running out. Trouble with a zone is no excuse.
func (w *world) judgeTimeout(a awssim.Action) {
	// No hook is drawn with less, and a replica has that long to send a heartbeat.
	const shortestTimeout = 30 * time.Second
	since := time.Now().Add(-shortestTimeout)
	couldHave := func(r *replica) bool {
		return r.life.Err() == nil && w.hadTime(r, concern{groups: []string{a.Group}}, shortestTimeout, since)
	}
	answering := w.calm && time.Since(w.disturbed) > recovery+noticeTime
	if answering || w.governed[a.Group].throughout(since) && slices.ContainsFunc(slices.Collect(maps.Values(w.replicas)), couldHave) {
		w.fail("hook: %s of %s timed out with %s although Auto Scaling was answering", a.Hook, a.InstanceID, a.Result)
	}
}

// waitedBefore reports whether a lagging read can have shown a member in its wait in the warm pool.
//
// Allowance: a hook is completed by instance id, which ends whichever wait is open.
func (w *world) waitedBefore(id string, from time.Time) bool {
	return w.states[id].is == "Pending:Wait" && from.Before(w.states[id].since.Add(-time.Second)) &&
		slices.ContainsFunc(w.memberVersions(id, from), func(m awssim.Instance) bool { return m.LifecycleState == "Warmed:Pending:Wait" })
}

// sentBefore reports whether a completion can be one that was sent for the member's
// wait in the warm pool, and was late. The allowance is that of waitedBefore.
func (w *world) sentBefore(a awssim.Action) bool {
	return slices.ContainsFunc(w.lateCompletions[a.EndedBy], func(late span) bool {
		return late.to.After(time.Now()) && late.from.Before(w.states[a.InstanceID].since) && w.waitedBefore(a.InstanceID, late.from.Add(-time.Second))
	})
}

// judgeLaunch checks that every server answers with the member's own names.
func (w *world) judgeLaunch(a awssim.Action, g group, from time.Time) {
	// What was owed from the start of the wait, the replica must have known of.
	known := from.Add(time.Nanosecond)
	_, seated := w.fleet.numbers[a.InstanceID]
	// The other groups of a pool are read only once an interval.
	seatable := w.roomy[g.numbered()].throughout(from.Add(-noticeTime))
	nameable := slices.ContainsFunc(fleet{groups: []group{g}, numbers: map[string]int{a.InstanceID: 0}}.claims(), func(c claim) bool {
		return c.member == a.InstanceID && c.numbered && c.rank == serving
	})
	// A write that is refused lets the member go, and is tried again only after a pause.
	refused := func(n dnsName) bool {
		return w.refused(n) || w.denials[writerOf{a.EndedBy, dnsName{zone: n.zone}}].After(from.Add(-refusalRetry))
	}
	if seatable && nameable && !seated && !refused(g.numbered()) && !w.remadeSince(g.numbered().zone, from) {
		w.fail("early: %s released %s before it had a slot", a.EndedBy, a.InstanceID)
	}
	for f, owed := range w.owed {
		if owed.is.member != a.InstanceID || !owed.is.own || w.contested(f.dnsName) || refused(f.dnsName) || !w.meddled[f.dnsName].Before(from) {
			continue
		}
		if w.repointed(a.EndedBy, owed.is) {
			continue
		}
		// A number is given during the wait, but a private address never changes.
		if dueAnyway := owed.is.numbered && seatable && strings.HasPrefix(f.value, "10."); !dueAnyway && !owed.throughout(known) {
			continue
		}
		if slices.ContainsFunc(w.sim.MayAnswer(w.zones[f.zone], f.name, f.kind), func(set awssim.RecordSet) bool { return !slices.Contains(set.Values, f.value) }) {
			w.fail("early: %s released %s before %v was in sync", a.EndedBy, a.InstanceID, f)
		}
	}
}

// judgeDrain checks that no resolver can still hand out the member under one of
// its group's shared names.
func (w *world) judgeDrain(a awssim.Action, g group) {
	asked := fleet{groups: []group{g}, numbers: w.fleet.numbers}.claims()
	for f, c := range w.origins {
		if c.member != a.InstanceID || c.own || w.isUnmarked(f.record) || !slices.ContainsFunc(asked, func(c claim) bool { return c.dnsName == f.dnsName }) {
			continue
		}
		if w.taken(f.dnsName) && (w.removers[f].is != a.EndedBy || w.asFunction) {
			// Allowance: with somebody else's record at the name, only the process that
			// emptied it knows that it ever had the member.
			continue
		}
		// Allowance: a TTL that was changed by hand before a replica started leaves it no trace of the old one.
		untraced := !w.meddled[f.dnsName].IsZero() && w.meddled[f.dnsName].Before(w.replicas[a.EndedBy].born)
		untraced = untraced || w.cameAndWent(f.record, a)
		if set, _ := w.lookUp(f.record); slices.Contains(set.Values, f.value) {
			w.fail("early: %s released %s, which is still in %v", a.EndedBy, a.InstanceID, f)
		} else if until := w.knownCachedUntil(a.EndedBy, f); time.Now().Before(until) && !untraced {
			w.fail("early: %s released %s, but resolvers have %v until %s", a.EndedBy, a.InstanceID, f, w.clock(until))
		}
	}
}

// judgeSlotDrain checks that resolvers have a member's numbered names only with a short TTL.
func (w *world) judgeSlotDrain(a awssim.Action, g group) {
	began := w.states[a.InstanceID].since
	for _, c := range w.claims {
		set, _ := w.lookUp(c.record)
		if c.member != a.InstanceID || !c.own || !c.cuts || c.rank != serving || !slices.Contains(set.Values, c.value) || g.held || w.contested(c.dnsName) || !w.meddled[c.dnsName].IsZero() {
			continue
		}
		// Allowance: a stopped instance needs no drain, and may be started just after it was described.
		if !w.owed[c.fact].throughout(began) {
			continue
		}
		versions := w.versions[c.record]
		cutSince := !versions[len(versions)-1].since.Before(began)
		if set.TTL > 10 || cutSince && time.Until(w.cachedUntil[c.fact]) > 10*time.Second+w.propagation {
			w.fail("early: %s released %s, but resolvers can have %v for long", a.EndedBy, a.InstanceID, c.fact)
		}
	}
}

// cameAndWent reports whether another replica has made a set and deleted it again during a wait.
//
// Allowance: no trace of those writes is left to read.
func (w *world) cameAndWent(r record, a awssim.Action) bool {
	versions := w.versions[r]
	if len(versions) != 2 || versions[1].content != "" {
		return false
	}
	return versions[0].since.After(w.states[a.InstanceID].since) && versions[0].by != a.EndedBy && versions[1].by != a.EndedBy
}

// knownCachedUntil returns how long a replica must assume that resolvers have a value.
//
// Allowance: if it deleted the name, and another made and deleted that again, no
// trace of those writes is left to read.
func (w *world) knownCachedUntil(caller string, f fact) time.Time {
	own, deleted := w.deletedUntil[writerOf{caller, f.dnsName}]
	if _, exists := w.lookUp(markerOf(f.dnsName)); deleted && !exists && w.removers[f].is != caller && own.Before(w.cachedUntil[f]) {
		return own
	}
	return w.cachedUntil[f]
}

// isStuck reports whether one of a group's names is refused, or has a set that dnsd may not touch.
//
// Allowance: a member cannot be taken out of such a name, so its drain ends only
// when dnsd's patience does. A record that is first seen at the name during the drain
// may be a hand edit of dnsd's, so its TTL counts.
func (w *world) isStuck(group string, a awssim.Action) bool {
	for n, s := range w.stakes {
		if slices.Contains(s.groups, group) && (w.refused(n) || len(w.unmarkedAt(n)) > 0 || w.taken(n) && w.meddled[n].After(a.Started.Add(-auditTime))) {
			return true
		}
	}
	return false
}

// isUndated reports whether a function has to drain a group from a name that has no
// marker, or has been written again since the member left it.
//
// Allowance: nothing then says when it left, so each new process has to wait from a
// later time, and the drain may end only when dnsd's patience does.
func (w *world) isUndated(group string, a awssim.Action) bool {
	// A held group can still ask for its SRV name, which then has no stake here, and no marker.
	if g := w.group(group); w.asFunction && g.held && g.Tags["dnsd:srv"] != "" {
		return true
	}
	for n, s := range w.stakes {
		_, marked := w.lookUp(markerOf(n))
		if w.asFunction && slices.Contains(s.groups, group) && (!marked || s.written.at.After(a.Started.Add(noticeTime))) {
			return true
		}
	}
	return false
}

// longestTTL returns the longest TTL that a group's names have had.
func (w *world) longestTTL(group string) time.Duration {
	// A record that was published by hand, or under an unusable dnsd:ttl, has at most this.
	longest := time.Minute
	for _, s := range w.stakes {
		if slices.Contains(s.groups, group) {
			longest = max(longest, s.longestTTL)
		}
	}
	return longest
}

// openActions returns the actions that are holding members. Those that dnsd
// should have ended by now are failures.
func (w *world) openActions() (open int) {
	for _, g := range w.fleet.groups {
		for _, m := range g.Instances {
			for _, a := range w.sim.Actions(m.ID) {
				if a.EndedBy != "" {
					continue
				}
				open++
				// Without the change's id a minute is assumed; no shared name here has a TTL above a minute.
				limit := recovery + noticeTime + 3*time.Minute
				if m.State != "running" && a.Transition == awssim.Launching || w.isStuck(g.Name, a) || a.Transition == awssim.Terminating && w.isUndated(g.Name, a) {
					limit = recovery + noticeTime + patience + w.longestTTL(g.Name)
				}
				if w.isOurHook(a.Hook, g) && !g.disowned && time.Since(latest(a.Started, w.disturbed)) > limit {
					w.fail("late: %s still holds %s", a.Hook, a.InstanceID)
				}
			}
		}
	}
	return open
}
