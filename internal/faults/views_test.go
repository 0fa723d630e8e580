package faults

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/awssim"
)

// moment is a state of the fleet, which lasted until the next one began.
type moment struct {
	since time.Time
	fleet
	// seats also has the holders that are no longer members.
	seats map[string]lasting[int]
}

// window says how old each of a writer's reads can be.
type window struct {
	// groups is the oldest read of Auto Scaling and the Spot marks.
	groups time.Time
	// audited is the oldest of what is read only by audits: settled instances and slot records.
	audited time.Time
	// withoutMarks is set when its reads of the Spot marks have been failing.
	withoutMarks bool
}

// version is one content of a record set.
type version struct {
	content string
	by      string
	since   time.Time
}

type writerOf struct {
	caller string
	dnsName
}

// momentsSince returns the states that the fleet has had from a time on.
func (w *world) momentsSince(from time.Time) []moment {
	first, _ := slices.BinarySearchFunc(w.past, from, func(m moment, t time.Time) int { return m.since.Compare(t) })
	return w.past[max(0, first-1):]
}

func contentOf(set awssim.RecordSet) string {
	if len(set.Values) == 0 {
		return ""
	}
	set.Values = slices.Sorted(slices.Values(set.Values))
	return describeSet(set)
}

// noteVersion notes that somebody has changed a record set.
func (w *world) noteVersion(r record, by string) {
	set, _ := w.lookUp(r)
	w.versions[r] = append(w.versions[r], version{contentOf(set), by, time.Now()})
}

// firstSeen returns the earliest time at which a writer can have found a set, as
// somebody else's work, with the content that its swap has now confirmed.
//
// Allowance: a set that was absent, made and deleted again looks unchanged. To show
// the difference, every deleted name would have to leave a record for good.
func (w *world) firstSeen(caller string, r record, content string) (seen time.Time) {
	if w.asFunction && content == "" {
		// One of the function's processes can have made the set, and another never seen it.
		return time.Time{}
	}
	var born time.Time
	if writer := w.replicas[caller]; writer != nil {
		born = writer.born
	}
	for _, v := range slices.Backward(w.versions[r]) {
		if v.content == content {
			if seen = v.since; v.by == caller {
				return time.Time{}
			}
		}
		if v.by == caller || v.since.Before(born) {
			return seen
		}
	}
	if content == "" {
		return time.Time{}
	}
	return seen
}

// windowOf returns how old the reads behind a write to a record can be. They are
// later than the last change that the writer found somebody else to have made, and
// than the start of the last full interval that it had without trouble.
func (w *world) windowOf(b batch, r record) window {
	n := subjectOf(r)
	key := writerOf{b.Caller, n}
	for _, swapped := range []record{r, markerOf(n)} {
		w.foundChanged[key] = latest(w.foundChanged[key], w.firstSeen(b.Caller, swapped, contentOf(b.deleted[swapped])))
	}
	writer := w.replicas[b.Caller]
	if writer == nil {
		return window{groups: w.foundChanged[key], audited: w.foundChanged[key]}
	}
	c := w.concernOf(n)
	oldest := func(promised time.Duration) time.Time {
		return writer.oldestView(latest(w.foundChanged[key], writer.born, w.lastCalm(writer, c, promised, b.Time)))
	}
	return window{groups: oldest(noticeTime), audited: oldest(auditTime), withoutMarks: w.marksFailed[b.Caller].After(b.Time.Add(-recovery))}
}

// ofEC2 returns the oldest description of a member that a writer can have.
func (w *world) ofEC2(v window, member string) time.Time {
	if time.Since(w.firstLaunched[member]) >= settledAge {
		return v.audited
	}
	return v.groups
}

// groupVersions returns each way in which Auto Scaling showed a group from a time on.
func (w *world) groupVersions(from time.Time) (versions []group) {
	for _, m := range w.momentsSince(from) {
		for _, g := range m.groups {
			same := func(other group) bool {
				return other.Name == g.Name && other.Desired == g.Desired && other.held == g.held && maps.Equal(other.Tags, g.Tags)
			}
			if !g.Deleting && !slices.ContainsFunc(versions, same) {
				versions = append(versions, g)
			}
		}
	}
	return versions
}

// memberVersions returns each state that a group's member had from a time on.
func (w *world) memberVersions(id string, from time.Time) (versions []awssim.Instance) {
	for _, m := range w.momentsSince(from) {
		if member, ok := m.member(id); ok {
			same := func(other awssim.Instance) bool { return sameInGroup(other, member) && sameInEC2(other, member) }
			if !slices.ContainsFunc(versions, same) {
				versions = append(versions, member)
			}
		}
	}
	return versions
}

func sameInGroup(a, b awssim.Instance) bool {
	return a.LifecycleState == b.LifecycleState && a.Healthy == b.Healthy && a.SpotMarked == b.SpotMarked
}

func sameInEC2(a, b awssim.Instance) bool {
	return a.State == b.State && a.PrivateIP == b.PrivateIP && a.PublicIP == b.PublicIP && a.IPv6 == b.IPv6 && maps.Equal(a.Tags, b.Tags) &&
		a.ApplicationStatus == b.ApplicationStatus
}

// mixedViews returns each way in which a writer can see a member.
//
// Allowance: Auto Scaling, EC2 and the Spot marks have no common snapshot, so the
// parts of a view can come from different moments. A writer that cannot read the
// marks knows of none, as it could otherwise publish no Spot member during an outage.
func (w *world) mixedViews(id string, v window) (views []awssim.Instance) {
	listed := w.memberVersions(id, v.groups)
	described := w.memberVersions(id, w.ofEC2(v, id))
	bestStatus := ""
	if now, _ := w.sim.Instance(id); slices.ContainsFunc(append(listed, now), func(m awssim.Instance) bool { return m.ApplicationStatus == "ok" }) {
		bestStatus = "ok"
	}
	for _, inGroup := range listed {
		for _, marks := range listed {
			for _, view := range described {
				view.LifecycleState = inGroup.LifecycleState
				view.Healthy = inGroup.Healthy
				view.SpotMarked = marks.SpotMarked
				view.ApplicationStatus = bestStatus
				views = append(views, view)
				if view.SpotMarked && v.withoutMarks {
					view.SpotMarked = false
					views = append(views, view)
				}
			}
		}
	}
	return views
}

// slotsHeld returns the numbers that a member has had from a time on.
func (w *world) slotsHeld(id string, from time.Time) (slots []int) {
	holder := holderHash(id)
	slots = slices.Clone(w.twiceSeated[holder])
	for _, m := range w.momentsSince(from) {
		if seat, ok := m.seats[holder]; ok && !slices.Contains(slots, seat.is) {
			slots = append(slots, seat.is)
		}
	}
	return slots
}
