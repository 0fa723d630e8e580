package faults

import (
	"slices"
	"time"
)

// settledAge is the age from which only events and audits find a change in EC2.
const settledAge = 10 * time.Minute

// watch lets time pass, and fails if a name stays wrong for longer than promised.
func (w *world) watch(d time.Duration) {
	for {
		step := min(d, time.Second)
		w.pass(step)
		w.locked(w.judgeDeadlines)
		if d -= step; d <= 0 {
			return
		}
	}
}

// judgeDeadlines checks promises 1, 4 and 5 for each name by itself, whatever goes
// on at other names.
func (w *world) judgeDeadlines() {
	if len(w.failures) > 0 {
		return
	}
	for _, found := range w.wrongs() {
		if since := w.stillSince(found.dnsName); w.overdue(found, since) {
			w.fail("overdue since %s: %s", w.clock(since), found.text)
		} else if !found.dangling.IsZero() && w.overdue(found, latest(found.dangling, w.governedSince(found.dnsName))) {
			w.fail("dangling since %s: %s", w.clock(found.dangling), found.text)
		}
	}
}

// stillSince returns when the fleet last changed in a way that concerns a name.
func (w *world) stillSince(n dnsName) time.Time {
	s := w.stakeIn(n)
	// Allowance: a write soon after a change can rest on reads from both sides of it,
	// and so be wrong for a name that the change itself does not concern.
	since := latest(s.changed, w.governedSince(n), s.written.fleetChanged)
	for _, name := range w.concernOf(n).groups {
		// Held records follow the members although no rule claims them.
		// A routed marker without records goes when its group no longer expects a member.
		if w.group(name).held || len(s.groups) == 0 || w.group(name).Desired == 0 {
			since = latest(since, w.membersChanged[name])
		}
	}
	for _, member := range s.members {
		// A pointer that waits for a refused slot record has no claim, and goes with its member.
		if s.digest == 0 {
			since = latest(since, w.left[member])
		}
	}
	return since
}

// governedSince returns when a group behind a name last changed its tags, began or
// ceased to be held, or went.
func (w *world) governedSince(n dnsName) (since time.Time) {
	for _, name := range w.concernOf(n).groups {
		since = latest(since, w.standings[name].since)
	}
	return since
}

// overdue reports whether some replica has had the time to put a name right.
func (w *world) overdue(found wrong, since time.Time) bool {
	n := found.dnsName
	if time.Since(since) < noticeTime {
		return false
	}
	c := w.concernOf(n)
	for _, needed := range c.names {
		since = latest(since, w.lastStaleWrite(needed))
	}
	unannounced := w.lastUnannounced(n)
	for _, needed := range c.names {
		able := false
		for _, r := range w.replicas {
			able = able || r.life.Err() == nil &&
				(found.onlyBy == "" || found.onlyBy == r.name) &&
				w.hadTime(r, c, w.timeToNotice(), since) &&
				w.isInformed(r, c, unannounced) &&
				w.isInformed(r, c, w.meddled[needed]) &&
				w.knowsLastWrite(r, c, needed)
		}
		if !able {
			return false
		}
	}
	return true
}

// lastStaleWrite returns the time of a name's last write if its writer was in trouble,
// or else the zero time.
//
// Allowance: a replica whose reads lag or whose call is late can undo a newer write,
// or make a name that has come and gone. No swap shows it that it is behind.
func (w *world) lastStaleWrite(n dnsName) time.Time {
	l := w.stakeIn(n).written
	r := w.replicas[l.by]
	if r == nil {
		return time.Time{}
	}
	behind := func(s span) bool { return !s.from.After(l.at) && l.at.Before(s.to.Add(noticeTime)) }
	troubled := func(t trouble) bool { return t.touches(l.by, w.concernOf(n)) && behind(t.span) }
	if slices.ContainsFunc(r.pauses, behind) || slices.ContainsFunc(w.troubles, troubled) {
		return l.at
	}
	return time.Time{}
}

// isInformed reports whether a replica must have found what only an audit finds.
//
// Allowance: Route 53 announces no edit, and EC2 no new address or tag. Finding them
// sooner means reading everything more often, which is what --audit-interval sets.
func (w *world) isInformed(r *replica, c concern, of time.Time) bool {
	if of.IsZero() {
		return true
	}
	if r.born.After(of) {
		return true
	}
	if w.quirks.ShortPages {
		// An audit is paced by its pages, of which there are then up to ten more.
		return w.hadTime(r, c, auditTime+10*time.Second, of)
	}
	return w.hadTime(r, c, auditTime, of)
}

// knowsLastWrite reports whether a replica must know what a name holds.
//
// Allowance: another replica may have written for a state that this one never saw,
// and then stopped. Nothing but an audit leads this one to the name.
func (w *world) knowsLastWrite(r *replica, c concern, n dnsName) bool {
	s := w.stakeIn(n)
	last := s.written
	if last.by == r.name || w.isInformed(r, c, last.at) {
		return true
	}
	if s.digest == last.digest || last.digest == 0 {
		return false
	}
	// It saw the state that was written for, so it has seen that change.
	saw := w.lastCalm(r, c, noticeTime, last.steady.to)
	return !saw.IsZero() && !saw.Before(last.steady.from)
}

// lastUnannounced returns when a settled member behind a name last changed in EC2
// with no event that was sure to arrive.
func (w *world) lastUnannounced(n dnsName) (at time.Time) {
	c := w.concernOf(n)
	for _, change := range w.ec2Changes {
		concerns := func(needed dnsName) bool { return slices.Contains(w.stakeIn(needed).members, change.member) }
		// What a member has decides whether a rule is usable, and so whether its group is held.
		holds := slices.Contains(c.groups, change.group) && (change.altersHold || w.group(change.group).held)
		if time.Since(change.launched) >= settledAge && !w.wasAnnounced(change) && (holds || slices.ContainsFunc(c.names, concerns)) {
			at = change.at
		}
	}
	return at
}

// wasAnnounced reports whether an event must have told of a change. It goes to one
// replica, so that is sure only if there is no other.
func (w *world) wasAnnounced(change ec2Change) bool {
	if !change.hasEvent || w.options.Queue == "" || w.eventsInDoubt || len(w.replicas) > 1 {
		return false
	}
	// A read that lags shows nothing new, and a member that EC2 hides cannot be looked up.
	_, hidden := w.hidden[change.member]
	for _, r := range w.replicas {
		if len(r.lags) > 0 {
			return false
		}
	}
	return !hidden
}
