package core

import (
	"fmt"
	"slices"
	"time"

	"dnsd/internal/awsapi"
	"dnsd/internal/hooks"
	"dnsd/internal/model"
)

// unfinishedMemory is how long a hook that was completed without its DNS change stays a problem.
const unfinishedMemory = 10 * time.Minute

// Problems returns every problem, in order.
func (c *Core) Problems(now time.Time) []model.Problem {
	problems := []model.Problem{}
	failed := func(err error, zone, group string) {
		if err != nil {
			problem := awsapi.Problem(err)
			problem.Zone, problem.Group = zone, group
			problems = append(problems, problem)
		}
	}
	for _, l := range c.turn.lanes {
		// An error that nothing has come after is history once its work is gone.
		if l.failing() && (c.cfg.Goal != Follow || l.zone != "" || l.busy > 0 || now.Sub(l.retryAt) < c.cfg.AuditInterval) {
			failed(l.err, l.zone, "")
		}
	}
	for group, err := range c.groups.poolErrors {
		failed(err, "", group)
	}
	for group, g := range c.hooks.groups {
		failed(g.err, "", group)
	}
	for hook, at := range c.hooks.unfinished {
		problem := model.Problem{
			Kind: model.ProblemHook, Group: hook.group, Remedy: "See the other problems and the log for what held it up",
			Detail: fmt.Sprintf("a lifecycle hook was completed without its DNS change, after %s plus any TTL", hooks.Patience),
		}
		if hook.outcome == HookRushed {
			problem.Detail = "a lifecycle hook was completed without its DNS change, as Auto Scaling took too few heartbeats to keep it from ABANDON"
			problem.Remedy = "Give the hook a longer timeout, or the default result CONTINUE"
		}
		if now.Sub(at) < unfinishedMemory {
			problems = append(problems, problem)
		}
	}
	problems = append(problems, c.setup.problems()...)
	for _, z := range c.zones.zones {
		problems = append(problems, z.Problems()...)
	}
	if c.planner != nil {
		problems = append(problems, c.planner.Problems()...)
	}
	if !c.cfg.Goal.lasts() {
		problems = append(problems, c.unfinished(len(problems) > 0)...)
	} else if c.planner != nil {
		_, unserved := c.planner.Unserved(now)
		problems = append(problems, unserved...)
	}
	slices.SortFunc(problems, model.Problem.Compare)
	return slices.Compact(problems)
}

// unfinished reports what a command that runs once has to leave undone.
func (c *Core) unfinished(explained bool) (problems []model.Problem) {
	add := func(p model.Problem, detail, remedy string) {
		p.Kind, p.Detail, p.Remedy = model.ProblemAWS, detail, remedy
		problems = append(problems, p)
	}
	const syncAndWait = "Run dnsd sync --wait 2m"
	for _, z := range c.zones.zones {
		if z.Len() > 0 && c.cfg.Goal == Sync && !explained {
			add(model.Problem{Zone: z.Facts.ID}, model.Count(z.Len(), "name")+" could not be written", "Run the command again")
		}
	}
	for _, key := range c.store.Doubted() {
		add(model.Problem{Zone: key.Zone, Name: key.Name}, "a value matches no member, but stays because not every member could be read", syncAndWait)
	}
	if c.cfg.PatientUntil.IsZero() {
		for _, g := range c.store.Groups() {
			invisible := func(m model.Member) bool { return m.Instance == nil && !m.Left() && c.store.Instance(m.ID).Missing }
			if slices.ContainsFunc(g.View.Members, invisible) {
				add(model.Problem{Group: g.View.Name}, "a member is not yet visible in EC2, so its names are not complete", syncAndWait)
			}
		}
		return problems
	}
	for _, group := range c.groups.inTransition() {
		add(model.Problem{Group: group}, "members were still in transition when the wait ended", "Wait longer, or see what holds them: sync completes no lifecycle hooks")
	}
	if c.changes.awaited() {
		add(model.Problem{}, "Route 53 had accepted the changes, but they were not in sync when the wait ended", "Wait longer")
	}
	return problems
}

// Failure returns why an idle core has not been able to plan at all, or nil.
func (c *Core) Failure() error {
	for _, l := range append(c.setup.lanes(), c.groups.listing) {
		if c.planner == nil && l.err != nil {
			return explained(l.err)
		}
	}
	return nil
}
