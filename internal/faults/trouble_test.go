package faults

import (
	"slices"
	"time"

	"dnsd/internal/awssim"
)

// trouble is a time in which a fault excuses a replica from its promises. Each
// field that is set narrows it to one replica, zone, name or group.
type trouble struct {
	span
	caller string
	zone   string
	name   string
	group  string
}

// omission is a member or a group that a replica's read left out.
type omission struct{ caller, omitted string }

// concern is what a promise depends on.
type concern struct {
	names  []dnsName
	groups []string
}

func (t trouble) touches(caller string, c concern) bool {
	inZone := func(n dnsName) bool { return n.zone == t.zone && (t.name == "" || t.name == n.name) }
	return (t.caller == "" || t.caller == caller) &&
		(t.zone == "" || slices.ContainsFunc(c.names, inZone)) &&
		(t.group == "" || slices.Contains(c.groups, t.group))
}

// disturb notes a trouble. The caller holds mu.
func (w *world) disturb(t trouble) {
	w.disturbed = latest(w.disturbed, t.to)
	for i := len(w.troubles) - 1; i >= 0; i-- {
		earlier := &w.troubles[i]
		alike := t
		alike.span = earlier.span
		if alike == *earlier && !earlier.to.Before(t.from) && !earlier.from.After(t.from) {
			earlier.to = latest(earlier.to, t.to)
			return
		}
	}
	w.troubles = append(w.troubles, t)
}

// noteStruck notes whom a fault in a call excuses, and from what.
func (w *world) noteStruck(call awssim.Call, fault awssim.Fault) {
	now := time.Now()
	t := trouble{span: span{now, now.Add(recovery)}, caller: call.Caller, group: call.Group}
	if call.Service == "ec2" && fault.Lag == 0 {
		w.ec2Failed[call.Caller] = now
		if call.Action == "ec2:DescribeSpotInstanceRequests" {
			w.marksFailed[call.Caller] = now
		}
	}
	if call.Action == "autoscaling:CompleteLifecycleAction" && fault.DelayBefore > 0 {
		w.lateCompletions[call.Caller] = append(w.lateCompletions[call.Caller], span{now, now.Add(fault.DelayBefore + time.Second)})
	}
	switch {
	case call.Service == "sqs":
		// The promises hold without events.
		w.eventsInDoubt = true
		w.disturbed = latest(w.disturbed, t.to)
		return
	case fault.Throttle:
		// A rate limit is the whole account's.
		t.group = ""
	case fault.Omit != "":
		w.omissions[omission{call.Caller, fault.Omit}] = now
		t.group = fault.Omit
		if member, ok := w.sim.Instance(fault.Omit); ok {
			t.group = member.Group
		}
	case call.Action == listRecords || call.Action == writeAction:
		t.zone = w.zoneByID(call.ZoneID)
	}
	if fault == denied {
		w.denials[writerOf{call.Caller, dnsName{zone: t.zone}}] = now
		t.to = now.Add(refusalRetry)
	}
	w.disturb(t)
}

// lastCalm returns the start of the latest stretch of some length that ends by a
// given time, and in which a replica ran with no trouble that touches a concern.
// It returns the zero time if there is none.
func (w *world) lastCalm(r *replica, c concern, length time.Duration, by time.Time) time.Time {
	if r == nil {
		return time.Time{}
	}
	spans := slices.Clone(r.pauses)
	for i := range spans {
		// A call that was under way has run into its deadline.
		spans[i].to = spans[i].to.Add(recovery - callDeadline)
	}
	for _, t := range w.troubles {
		if t.touches(r.name, c) {
			spans = append(spans, t.span)
		}
	}
	for {
		from := by.Add(-length)
		if from.Before(r.born) {
			return time.Time{}
		}
		i := slices.IndexFunc(spans, func(s span) bool { return s.from.Before(by) && s.to.After(from) })
		if i < 0 {
			return from
		}
		by = spans[i].from
	}
}

// hadTime reports whether a replica has run for so long without trouble since a time.
func (w *world) hadTime(r *replica, c concern, length time.Duration, since time.Time) bool {
	from := w.lastCalm(r, c, length, time.Now())
	return !from.IsZero() && !from.Before(since)
}

// hasAudited reports whether a replica must have read a name since a time, and
// before it decided on the call that takes effect now.
func (w *world) hasAudited(caller string, n dnsName, since time.Time) bool {
	r := w.replicas[caller]
	if r == nil {
		return false
	}
	from := w.lastCalm(r, w.concernOf(n), auditTime, r.beforeCall(time.Now()))
	return r.born.After(since) || from.After(since)
}
