package faults

import (
	"slices"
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

// timeToNotice is how long a name may be wrong. A function may have to read a whole
// zone to find it, from several processes that share no request budget.
func (w *world) timeToNotice() time.Duration {
	switch {
	case w.asFunction && w.quirks.ShortPages:
		return auditTime
	case w.asFunction:
		return noticeTime + reconcile.DefaultInterval
	}
	return noticeTime
}

// settle waits for the fleet to come to rest. Each name has its own deadline
// meanwhile, and once the last of those has passed, all must be right.
func (w *world) settle() {
	for done := false; !done && !w.failed(); {
		w.watch(time.Second)
		w.locked(func() {
			open := w.openActions()
			due := latest(w.changed, w.disturbed).Add(w.timeToNotice())
			if time.Now().Before(due) || time.Now().Before(w.lastAuditDue()) {
				return
			}
			done = open == 0
			for _, found := range w.wrongs() {
				w.fail("converge: %s", found.text)
			}
		})
	}
}

// lastAuditDue returns when audits have found all that nothing else is promised to.
func (w *world) lastAuditDue() time.Time {
	var last time.Time
	for _, at := range w.meddled {
		last = latest(last, at)
	}
	for _, change := range w.ec2Changes {
		if time.Since(change.launched) >= settledAge {
			last = latest(last, change.at)
		}
	}
	for _, s := range w.stakes {
		if r := w.replicas[s.written.by]; r != nil && r.life.Err() != nil {
			last = latest(last, s.written.at)
		}
	}
	if last.IsZero() {
		return last
	}
	return latest(last, w.disturbed).Add(auditTime)
}

// awaitUnparking gives a name that was parked because it could not be deleted
// the time until its deletion is tried again.
func (w *world) awaitUnparking() {
	w.locked(func() {
		for r, set := range w.published() {
			// One type can be parked alone, which its marker does not say.
			if w.isUndeletable(subjectOf(r)) && (r.kind == "TXT" && readMarker(set).parked || slices.Contains(set.Values, parkedAt[r.kind])) {
				w.disturb(trouble{span: span{w.began, time.Now().Add(undeletableRetry)}, zone: r.zone, name: subjectOf(r).name})
			}
		}
		clear(w.undeletable)
		w.findings.current = false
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
	w.pass(auditTime)
	w.locked(func() {
		if w.writes > writes {
			w.fail("silence: %d writes after the zones were right", w.writes-writes)
		}
		if depth := w.sim.QueueDepth(w.queue); depth > 0 && w.options.Queue != "" {
			w.fail("queue: %d messages are left", depth)
		}
		for _, g := range w.sim.Groups() {
			c := w.scope().readTags(g.Tags)
			if c.drain && !c.paused && !g.Deleting && !slices.ContainsFunc(g.Hooks, func(h awssim.Hook) bool { return h.Name == "dnsd-drain" && h.DefaultResult == awssim.Continue }) {
				w.fail("hook: %s lacks a dnsd-drain hook that continues", g.Name)
			}
		}
	})
}
