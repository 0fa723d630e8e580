package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"dnsd/internal/core"
	"dnsd/internal/model"
)

const (
	recentWrites = 100
	// reminderPause is how often lasting problems are mentioned, for log alarms.
	reminderPause = 5 * time.Minute
)

// reporter tells of one core in the log, the metrics and the engine's health.
type reporter struct {
	*Engine
	core   *core.Core
	daemon bool
	// kept is set if the core is used again after it has been idle.
	kept bool

	recent            []core.Written
	problems          map[model.Problem]struct{}
	stockAt, remindAt time.Time
	passed            bool
}

func (r *reporter) step(out core.Output) {
	if out.Started && r.daemon {
		owner, zones := r.core.Scope()
		r.log.Info("started", zap.String("account", owner.Account), zap.String("region", owner.Region),
			zap.String("owner", owner.Name), zap.Stringers("zones", zones), zap.Bool("queue", r.queue != nil))
	}
	for _, w := range out.Written {
		r.wrote(w)
	}
	for _, event := range out.Hooks {
		r.hooked(event)
	}
	r.metrics.Unannounced.Add(float64(out.Unannounced))
	if now := time.Now(); !now.Before(r.stockAt) || !r.passed {
		r.takeStock(now)
	}
}

func (r *reporter) wrote(w core.Written) {
	r.metrics.Change(w.Trigger)
	r.log.Info("wrote", zap.String("name", w.Name), zap.String("zone", w.Zone), zap.String("old", Spell(w.Old)), zap.String("new", Spell(w.New)),
		zap.String("cause", model.Printable(w.Cause)), zap.String("trigger", string(w.Trigger)))
	if r.onWrite != nil {
		r.onWrite(w)
	}
	if !w.Slots {
		r.recent = append(r.recent[max(0, len(r.recent)-recentWrites+1):], w)
	}
	if w.Trigger == model.TriggerEvent {
		r.metrics.EventToWrite.Observe(w.Time.Sub(w.EventSent).Seconds())
	}
}

// Spell puts record sets on one line: "A 60s 10.0.0.1,10.0.0.2".
func Spell(sets []model.RecordSet) string {
	spelled := make([]string, len(sets))
	for i, set := range sets {
		spelled[i] = fmt.Sprintf("%s %ds %s", set.Type, set.TTL, strings.Join(set.Values, ","))
		for _, share := range set.Shares {
			spelled[i] += fmt.Sprintf(" [%s: %s]", share.Route, model.Count(len(share.Values), "member"))
		}
	}
	return model.Printable(strings.Join(spelled, "; "))
}

func (r *reporter) hooked(event core.HookEvent) {
	group, hook, instance := zap.String("group", model.Printable(event.Group)), zap.String("hook", event.Hook), zap.String("instance", event.Instance)
	switch event.Outcome {
	case core.HookMade:
		r.log.Info("created hook", group, hook)
	case core.HookDeleted:
		r.log.Info("deleted hook", group, hook)
	case core.HookOverdue:
		r.metrics.OverdueHooks.Inc()
		r.log.Warn("completed hook at its deadline, without the DNS change", group, hook, instance)
	case core.HookRushed:
		r.metrics.OverdueHooks.Inc()
		r.log.Warn("completed hook early, without the DNS change, as heartbeats are throttled", group, hook, instance)
	default:
		r.log.Info("completed hook", group, hook, instance)
	}
}

// takeStock brings health, metrics and the log of problems up to date.
func (r *reporter) takeStock(now time.Time) {
	tally := r.core.Tally()
	r.health.Store(&Health{Turned: now, Interval: r.cfg.Interval, Tally: tally})
	firstPass := !r.passed && !tally.LastPass.IsZero()
	r.passed = r.passed || firstPass
	if now.Before(r.stockAt) && !firstPass {
		return
	}
	r.stockAt = now.Add(heartbeat / 2)
	if !r.daemon {
		return
	}
	if r.passed {
		r.metrics.LastPass.Set(float64(tally.LastPass.Unix()))
	}
	r.metrics.Names.Set(float64(tally.Managed))
	r.metrics.UnservedNames.Set(float64(tally.Unserved))
	r.metrics.PendingNames.Set(float64(tally.Pending))
	r.metrics.OpenHooks.Set(float64(tally.OpenHooks))
	if len(r.problems) == 0 {
		r.remindAt = now.Add(reminderPause)
	}
	if r.logProblems(r.withQueue(r.core.Problems(now))); !now.Before(r.remindAt) {
		r.remindAt = now.Add(reminderPause)
		r.remind()
	}
}

func (r *reporter) withQueue(problems []model.Problem) []model.Problem {
	if r.queue != nil {
		problems = append(problems, r.queue.Problems()...)
		slices.SortFunc(problems, model.Problem.Compare)
	}
	return problems
}

// logProblems says each problem once when it appears and once when it clears.
func (r *reporter) logProblems(problems []model.Problem) {
	r.metrics.Problems(problems)
	current := make(map[model.Problem]struct{}, len(problems))
	for _, p := range problems {
		current[p] = struct{}{}
		if _, known := r.problems[p]; !known {
			r.log.Warn("problem", append(problemFields(p), zap.String("remedy", model.Printable(p.Remedy)))...)
		}
	}
	for p := range r.problems {
		if _, remains := current[p]; !remains {
			r.log.Info("problem cleared", problemFields(p)...)
		}
	}
	r.problems = current
}

func (r *reporter) remind() {
	if len(r.problems) > 0 {
		r.log.Warn("problems remain", zap.Int("count", len(r.problems)))
	}
}

func problemFields(p model.Problem) []zap.Field {
	return []zap.Field{zap.String("kind", string(p.Kind)), zap.String("subject", p.Subject()), zap.String("detail", model.Printable(p.Detail))}
}

func (r *reporter) snapshot() core.Snapshot {
	s := r.core.Snapshot(time.Now())
	s.Problems = r.withQueue(s.Problems)
	s.Recent = slices.Clone(r.recent)
	if len(s.Recent) == recentWrites {
		s.RecentSince = s.Recent[0].Time
	}
	slices.Reverse(s.Recent)
	return s
}
