package core

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/writer"
)

const (
	// A change that is found within this time of news of its group belongs to that news.
	triggerMemory = 2 * facts.SecondLook
	// announcementGrace is how long after a write its event may still arrive:
	// a poll can see a member before "Launch Successful" is sent.
	announcementGrace = time.Minute
)

// Written is a write to one name that Route 53 accepted.
type Written struct {
	Change
	Time    time.Time
	Trigger model.Trigger
	// Groups are those behind the name, and Members those whose values came or went.
	Groups, Members []string
	// EventSent is when the event behind it entered the queue, if there was one.
	EventSent time.Time
}

// journal accounts for the writes: what brought each to light, and whether an event did.
type journal struct {
	turn  *turn
	store *facts.Store

	written  int
	triggers map[string]writer.Trigger // by group
	// cameOrWent holds when a member was seen to, until that is written.
	cameOrWent  map[string]time.Time
	unannounced []unannounced
	tidyAt      time.Time
}

// unannounced is a member that came or went, for which no event may have come.
type unannounced struct {
	instance       string
	found, written time.Time
}

func newJournal(t *turn, store *facts.Store) *journal {
	return &journal{turn: t, store: store, triggers: map[string]writer.Trigger{}, cameOrWent: map[string]time.Time{}}
}

func weight(kind model.Trigger) int {
	return slices.Index([]model.Trigger{model.TriggerStart, model.TriggerPoll, model.TriggerEvent}, kind)
}

// recent returns the news of a group that changes now belong to, or the zero Trigger.
func (j *journal) recent(group string) writer.Trigger {
	if t := j.triggers[group]; j.turn.now.Sub(t.At) < triggerMemory {
		return t
	}
	return writer.Trigger{}
}

// note remembers what has brought news of a group.
func (j *journal) note(group string, kind model.Trigger, sent time.Time) {
	if weight(kind) >= weight(j.recent(group).Kind) {
		j.triggers[group] = writer.Trigger{Kind: kind, At: j.turn.now, Sent: sent}
	}
}

func (j *journal) expectEvent(instance string) { j.cameOrWent[instance] = j.turn.now }

// triggerOf says what brought an edit to light.
func (j *journal) triggerOf(edit *plan.Edit, polling bool) (found writer.Trigger) {
	for _, dep := range edit.Deps {
		if t := j.recent(dep.Group); dep.Kind == facts.OnGroup && weight(t.Kind) > weight(found.Kind) {
			found = t
		}
	}
	n := j.store.Name(edit.Key)
	switch {
	case found.Kind != "":
		return found
	case n.Overwritten && n.Change.ID == "":
		found.Kind = model.TriggerAudit
	case !polling || j.turn.now.Sub(n.Barrier) < 3*facts.SecondLook:
		found.Kind = model.TriggerStart
	default:
		found.Kind = model.TriggerPoll
	}
	found.At = j.turn.now
	return found
}

func (j *journal) wrote(p writer.Pending) {
	w := Written{Change: changeOf(p.Edit), Time: j.turn.now, Trigger: p.Trigger.Kind, EventSent: p.Trigger.Sent, Members: p.Moved}
	for _, dep := range p.Deps {
		if dep.Kind == facts.OnGroup {
			w.Groups = append(w.Groups, dep.Group)
		}
	}
	// A name too large for one request is written a type at a time.
	w.Old, w.New = p.Written()
	j.written++
	j.turn.out.Written = append(j.turn.out.Written, w)
	for _, dep := range p.Deps {
		if found, expected := j.cameOrWent[dep.Instance]; expected {
			delete(j.cameOrWent, dep.Instance)
			if found.Sub(j.store.Instance(dep.Instance).Hinted) > announcementGrace {
				j.unannounced = append(j.unannounced, unannounced{dep.Instance, found, j.turn.now})
			}
		}
	}
}

func (j *journal) step() {
	now := j.turn.now
	for len(j.unannounced) > 0 && now.Sub(j.unannounced[0].written) >= announcementGrace {
		if u := j.unannounced[0]; u.found.Sub(j.store.Instance(u.instance).Hinted) > announcementGrace {
			j.turn.out.Unannounced++
		}
		j.unannounced = j.unannounced[1:]
	}
	if !now.Before(j.tidyAt) {
		j.tidyAt = now.Add(announcementGrace)
		maps.DeleteFunc(j.triggers, func(_ string, t writer.Trigger) bool { return now.Sub(t.At) >= triggerMemory })
		maps.DeleteFunc(j.cameOrWent, func(id string, _ time.Time) bool { return len(j.store.Instance(id).Groups) == 0 })
	}
}
