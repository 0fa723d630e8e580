package reconcile

import (
	"time"

	"dnsd/internal/events"
	"dnsd/internal/metrics"
	"dnsd/internal/model"
)

const (
	// A message is deleted when the loop has nothing left to do, or after this
	// long: retrying is the loop's job, and the queue would dead-letter it.
	longestNotice = 5 * time.Second
	// maxStrays bounds the instances that are known only from events.
	maxStrays = 5000
)

// inbox holds the messages whose work is under way, oldest first.
type inbox struct {
	notices []heardNotice
	strays  int
	// toVerify is the news whose names must be read if they seem to need no change.
	toVerify []groupNews
}

type heardNotice struct {
	done func()
	at   time.Time
}

// news is the members of a group that something has happened to.
type news struct {
	// since is the first of the news, and at is the latest.
	since     tick
	at        time.Time
	instances []string
}

type groupNews struct {
	group *group
	news
}

func (n *news) add(instance string, when moment) {
	if n.since == 0 {
		n.since = when.tick
	}
	if when.time.After(n.at) {
		n.at = when.time
	}
	if instance != "" && len(n.instances) < maxStrays {
		n.instances = append(n.instances, instance)
	}
}

// trigger is what last brought news of a group.
type trigger struct {
	kind metrics.Trigger
	at   time.Time
	sent time.Time // of an event
}

// recent reports whether a change that is found now belongs to such a trigger.
func (t trigger) recent(kind metrics.Trigger, now time.Time) bool {
	return t.kind == kind && now.Sub(t.at) < 2*secondLook
}

func (e *Engine) hear(notice events.Notice) {
	if !e.hint(notice.Hint, notice.Sent) {
		e.metrics.Message(metrics.Ignored)
		notice.Done()
		return
	}
	e.metrics.Message(metrics.Hinted)
	e.notices = append(e.notices, heardNotice{notice.Done, e.now})
}

// hint has the loop look where a hint points, and reports whether there is
// anything to look at.
func (e *Engine) hint(hint model.Hint, sent time.Time) bool {
	in := e.instances[hint.Instance]
	groups := []*group{e.groups[hint.Group]}
	if hint.Group == "" && in != nil && len(in.groups) > 0 {
		groups = in.groups
	}
	concerned := false
	for _, g := range groups {
		switch {
		case g == nil && hint.Group != "":
			// A new group, which the first listing may be too early to show.
			e.wantListing = true
			e.relistBy(e.now.Add(secondLook))
		case g == nil:
		case !g.addressed:
			continue
		default:
			e.wantGroups[g] = struct{}{}
			g.trigger = trigger{metrics.Event, e.now, sent}
			g.news.add(hint.Instance, e.moment())
			e.lookAgain(g)
		}
		concerned = true
	}
	if !concerned || hint.Instance == "" {
		return concerned
	}
	if in == nil {
		if e.strays++; e.strays > maxStrays {
			return hint.Group != ""
		}
		in = e.instance(hint.Instance)
	}
	in.heardAt, in.stray = e.now, hint.Group == "" && len(in.groups) == 0
	e.describe(in, e.tick)
	e.wantSpot = e.wantSpot || hint.Spot
	return true
}

func (e *Engine) settleNotices() {
	settled := 0
	for ; settled < len(e.notices) && (e.idle() || e.due(e.notices[settled].at.Add(longestNotice))); settled++ {
		e.notices[settled].done()
	}
	if e.notices = e.notices[settled:]; len(e.notices) == 0 {
		e.notices = nil
	}
}
