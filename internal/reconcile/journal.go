package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"dnsd/internal/awsapi"
	"dnsd/internal/hooks"
	"dnsd/internal/metrics"
	"dnsd/internal/model"
)

const (
	recentWrites = 100
	// reminderPause is how often lasting problems are mentioned, for log alarms.
	reminderPause = 5 * time.Minute
	// announcementGrace is how long after a write its event may still arrive:
	// a poll can see a member before "Launch Successful" is sent.
	announcementGrace = time.Minute
)

// journal is the loop's account of what it has done and what is wrong.
type journal struct {
	recent      []Written
	unannounced []unannounced
	problems    map[model.Problem]struct{}
	stockAt     time.Time
	remindAt    time.Time
	lastPass    time.Time
	written     int
}

// unannounced is a member that came or went, for which no event may have come.
type unannounced struct {
	instance       *instance
	found, written time.Time
}

// Written is a write to one name that Route 53 accepted.
type Written struct {
	Change
	Time    time.Time
	Trigger metrics.Trigger
}

// record logs and counts a write.
func (e *Engine) record(p *pendingEdit) {
	w := Written{Change: changeOf(p.Edit), Time: e.now, Trigger: p.trigger.kind}
	// A name too large for one request is written a type at a time.
	w.Old, w.New = p.Written()
	e.written++
	e.metrics.Change(w.Trigger)
	e.log.Info("wrote", zap.String("name", w.Name), zap.String("zone", w.Zone), zap.String("old", Spell(w.Old)), zap.String("new", Spell(w.New)),
		zap.String("cause", model.Printable(w.Cause)), zap.String("trigger", string(w.Trigger)))
	if e.opts.OnWrite != nil {
		e.opts.OnWrite(w)
	}
	if e.mode != modeRun {
		return
	}
	if !w.Slots {
		e.recent = append(e.recent[max(0, len(e.recent)-recentWrites+1):], w)
	}
	if w.Trigger == metrics.Event {
		e.metrics.EventToWrite.Observe(e.now.Sub(p.trigger.sent).Seconds())
	}
	for _, id := range p.basis.Instances {
		if in := e.instances[id]; in != nil && in.cameOrWent {
			in.cameOrWent = false
			e.unannounced = append(e.unannounced, unannounced{in, p.trigger.at, e.now})
		}
	}
}

// Spell puts record sets on one line: "A 60s 10.0.0.1,10.0.0.2".
func Spell(sets []model.RecordSet) string {
	spelled := make([]string, len(sets))
	for i, set := range sets {
		spelled[i] = fmt.Sprintf("%s %ds %s", set.Type, set.TTL, strings.Join(set.Values, ","))
	}
	return model.Printable(strings.Join(spelled, "; "))
}

// takeStock brings health, metrics and the log of problems up to date.
func (e *Engine) takeStock() {
	passed := e.planning() && !e.listing.failing() && !e.describing.failing() &&
		!slices.ContainsFunc(e.zones, func(z *zone) bool { return !z.loaded || z.failing() })
	firstPass := passed && e.lastPass.IsZero()
	if passed {
		e.lastPass = e.listed.time
	}
	if e.now.Before(e.stockAt) && !firstPass {
		return
	}
	e.stockAt = e.now.Add(heartbeat / 2)
	pending := 0
	for _, z := range e.zones {
		pending += len(z.edits)
	}
	e.health.Store(&Health{Turned: e.now, LastPass: e.lastPass, Interval: e.opts.Interval, Written: e.written, Pending: pending})
	if e.mode != modeRun {
		return
	}
	if !e.lastPass.IsZero() {
		e.metrics.LastPass.Set(float64(e.lastPass.Unix()))
		e.metrics.Names.Set(float64(e.planner.Managed()))
		unserved, _ := e.planner.Unserved(e.now)
		e.metrics.UnservedNames.Set(float64(unserved))
	}
	e.metrics.PendingNames.Set(float64(pending))
	e.metrics.OpenHooks.Set(float64(e.openHooks()))
	for len(e.unannounced) > 0 && e.now.Sub(e.unannounced[0].written) >= announcementGrace {
		if u := e.unannounced[0]; u.found.Sub(u.instance.heardAt) > announcementGrace {
			e.metrics.Unannounced.Inc()
		}
		e.unannounced = e.unannounced[1:]
	}
	e.logProblems()
}

// logProblems says each problem once when it appears and once when it clears.
func (e *Engine) logProblems() {
	problems := e.allProblems()
	e.metrics.Problems(problems)
	current := make(map[model.Problem]struct{}, len(problems))
	for _, p := range problems {
		current[p] = struct{}{}
		if _, known := e.problems[p]; !known {
			e.log.Warn("problem", append(problemFields(p), zap.String("remedy", model.Printable(p.Remedy)))...)
		}
	}
	for p := range e.problems {
		if _, remains := current[p]; !remains {
			e.log.Info("problem cleared", problemFields(p)...)
		}
	}
	if len(e.problems) == 0 {
		e.remindAt = e.now.Add(reminderPause)
	} else if len(current) > 0 && !e.now.Before(e.remindAt) {
		e.remindAt = e.now.Add(reminderPause)
		e.log.Warn("problems remain", zap.Int("count", len(current)))
	}
	e.problems = current
}

func problemFields(p model.Problem) []zap.Field {
	return []zap.Field{zap.String("kind", string(p.Kind)), zap.String("subject", p.Subject()), zap.String("detail", model.Printable(p.Detail))}
}

// allProblems returns every problem, in order.
func (e *Engine) allProblems() []model.Problem {
	problems := []model.Problem{}
	failed := func(err error, zone, group string) {
		if err != nil {
			problem := awsapi.Problem(err)
			problem.Zone, problem.Group = zone, group
			problems = append(problems, problem)
		}
	}
	for _, l := range []*lane{&e.setup, &e.listing, &e.naming, &e.describing, &e.auditing, &e.spot, &e.polling, &e.hookSteps} {
		// An error that nothing has come after is history once its work is gone.
		if l.failing() && (e.mode != modeRun || l.busy > 0 || e.now.Sub(l.retryAt) < e.opts.AuditInterval) {
			failed(l.err, "", "")
		}
	}
	for _, z := range e.zones {
		if z.failing() {
			failed(z.err, z.ID, "")
		}
		problems = append(problems, z.problems()...)
	}
	for _, g := range e.groups {
		failed(g.warmErr, "", g.Name)
		failed(g.hooks.err, "", g.Name)
		if e.now.Sub(g.hooks.overdueAt) < overdueMemory {
			problems = append(problems, model.Problem{
				Kind: model.ProblemHook, Group: g.Name, Remedy: "See the other problems and the log for what held it up",
				Detail: fmt.Sprintf("a lifecycle hook was completed without its DNS change, after %s plus any TTL", hooks.Patience),
			})
		}
	}
	if e.planner != nil {
		problems = append(problems, e.planner.Problems()...)
	}
	if e.planner != nil && e.mode == modeRun {
		_, unserved := e.planner.Unserved(e.now)
		problems = append(problems, unserved...)
	}
	if e.queue != nil {
		problems = append(problems, e.queue.Problems()...)
	}
	if e.mode != modeRun {
		problems = append(problems, e.unfinished(len(problems) > 0)...)
	}
	slices.SortFunc(problems, model.Problem.Compare)
	return slices.Compact(problems)
}
