package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dnsd/internal/awsapi"
	"dnsd/internal/fleet"
	"dnsd/internal/hooks"
	"dnsd/internal/model"
	"dnsd/internal/reconcile"
	"dnsd/internal/rules"
)

// These stand in where there is no group or instance to try a permission on.
const (
	noGroup    = "dnsd-doctor"
	noInstance = "i-00000000000000000"
)

// few is how many groups a finding names.
const few = 3

// mostOfAKind is how many findings of one kind are listed; the rest are counted.
const mostOfAKind = 20

// group is a tagged group of the owner's.
type group struct {
	model.Group
	config rules.Config
}

// checkFleet returns the owner's groups, and whether their members can be read.
func (e *examination) checkFleet(ctx context.Context) (ours []group, readable bool) {
	all, err := e.fleet.Groups().All(ctx)
	listed := e.tried("autoscaling:DescribeAutoScalingGroups", "", err)
	if listed {
		ours = e.sortOut(all)
	}
	_, err = e.fleet.Instances([]string{noInstance}).All(ctx)
	described := e.tried("ec2:DescribeInstances", "", err)
	_, err = e.fleet.Interrupted().All(ctx)
	e.tried("ec2:DescribeSpotInstanceRequests", "", err)

	if slices.ContainsFunc(ours, func(g group) bool { _, byChecks := g.config.Readiness(); return byChecks }) {
		_, err = e.fleet.Checks([]string{noInstance}).All(ctx)
		e.tried("ec2:DescribeApplicationStatus", "", err, "InvalidInstanceID.NotFound")
	}

	const action = "autoscaling:DescribeWarmPool"
	name := noGroup
	if i := slices.IndexFunc(ours, func(g group) bool { return g.HasWarmPool }); i >= 0 {
		name = ours[i].Name
	}
	if _, err = e.fleet.WarmPool(name).All(ctx); name == noGroup && awsapi.Denied(err) {
		e.add(Permissions, Note, action+" is denied, which matters once a group has a warm pool", "")
	} else {
		e.tried(action, "", err, "ValidationError")
	}
	return ours, listed && described
}

// sortOut returns the owner's groups, and mentions those that a flag keeps from it.
func (e *examination) sortOut(all []model.Group) (ours []group) {
	var others, meltwater []string
	slices.SortFunc(all, func(a, b model.Group) int { return strings.Compare(a.Name, b.Name) })
	for _, g := range all {
		switch config := rules.Parse(g.Name, g.Tags, rules.Options{Meltwater: e.opts.Meltwater}); {
		case config.Tagged && config.Owner == e.opts.Owner:
			ours = append(ours, group{g, config})
		case config.Tagged:
			others = append(others, g.Name+" ("+config.Owner+")")
		case hasMeltwaterTag(g):
			meltwater = append(meltwater, g.Name)
		}
	}
	if len(ours) == 0 {
		e.add(Tags, Warning, fmt.Sprintf("of %s in %s, none is tagged for this owner", model.Count(len(all), "group"), e.cfg.Region),
			"Tag a group with dnsd:name, or check the region and --owner")
	}
	if len(others) > 0 {
		e.add(Tags, Note, "left to other owners: "+model.Abridge(others, few), "")
	}
	if len(meltwater) > 0 {
		e.add(Tags, Note, "asg:hostname_pattern is ignored on "+model.Abridge(meltwater, few), "To take over from meltwater's module, give --meltwater-tags")
	}
	return ours
}

func hasMeltwaterTag(g model.Group) bool {
	return slices.ContainsFunc(rules.Parse(g.Name, g.Tags, rules.Options{Meltwater: true}).Rules, func(r rules.Rule) bool { return r.Meltwater })
}

// checkNames reports the problems that the daemon's own pass finds.
func (e *examination) checkNames(ctx context.Context, engine *reconcile.Engine, ours []group) {
	snapshot, err := engine.Survey(ctx)
	if err != nil {
		e.add(Tags, Failure, err.Error(), "")
		return
	}
	// A call that has failed above fails here too.
	problems := slices.DeleteFunc(snapshot.Problems, func(p model.Problem) bool {
		return p.Kind == model.ProblemAWS && slices.ContainsFunc(e.failed, func(action string) bool { return strings.HasPrefix(p.Detail, action+":") })
	})
	counts := map[model.ProblemKind]int{}
	for _, p := range problems {
		level := Failure
		if p.Kind == model.ProblemPaused {
			level = Warning
		}
		if counts[p.Kind]++; counts[p.Kind] <= mostOfAKind {
			e.add(Tags, level, p.Subject()+": "+p.Detail, p.Remedy)
		}
	}
	for _, kind := range model.ProblemKinds {
		if more := counts[kind] - mostOfAKind; more > 0 {
			e.add(Tags, Note, fmt.Sprintf("and %d more of the kind %q, which dnsd plan lists", more, kind), "")
		}
	}
	if len(problems) == 0 && len(ours) > 0 {
		e.add(Tags, OK, fmt.Sprintf("%s with %s", model.Count(len(ours), "group"), model.Count(len(snapshot.Names), "name")), "")
	}
	e.checkAnswerSizes(snapshot.Names)
	e.checkRouting(snapshot.Names)
	if len(snapshot.Pending) > 0 {
		e.add(Tags, Note, "DNS is behind the fleet by "+model.Count(len(snapshot.Pending), "write")+", which dnsd plan lists", "")
	}
}

func (e *examination) checkHooks(ctx context.Context, ours []group) {
	const action = "autoscaling:DescribeLifecycleHooks"
	if len(ours) == 0 {
		_, err := e.fleet.Hooks(ctx, noGroup)
		e.tried(action, "", err, "ValidationError")
		return
	}
	found, err := e.listHooks(ctx, ours)
	if !e.tried(action, "", err) {
		return
	}
	completed := 0
	for i, g := range ours {
		completed += e.checkGroupHooks(g, found[i])
	}
	for _, glob := range e.opts.Hooks {
		if !slices.ContainsFunc(slices.Concat(found...), func(h model.Hook) bool {
			// Hooks named dnsd* are completed whatever the pattern.
			return hooks.Ours(h.Name, []string{glob}) && (!hooks.Ours(h.Name, nil) || hooks.Ours(glob, nil))
		}) {
			e.add(Hooks, Note, fmt.Sprintf("--hook %q adds no hook of these groups", glob), "")
		}
	}
	e.add(Hooks, OK, "dnsd completes "+model.Count(completed, "hook"), "")
}

// listHooks returns the hooks of each group. Calls side by side can use up each
// other's retries, so once Auto Scaling throttles one, the rest go one at a time.
func (e *examination) listHooks(ctx context.Context, groups []group) ([][]model.Hook, error) {
	found, listed := make([][]model.Hook, len(groups)), make([]bool, len(groups))
	listRest := func(atOnce int) error {
		reads, ctx := errgroup.WithContext(ctx)
		reads.SetLimit(atOnce)
		for i, g := range groups {
			if listed[i] {
				continue
			}
			reads.Go(func() (err error) {
				found[i], err = e.fleet.Hooks(ctx, g.Name)
				listed[i] = err == nil
				return err
			})
		}
		return reads.Wait()
	}
	err := listRest(4)
	if awsapi.Throttled(err) {
		err = listRest(1)
	}
	return found, err
}

// checkActivities only warns of a denial, as dnsd works without the permission.
func (e *examination) checkActivities(ctx context.Context, ours []group) {
	const action = "autoscaling:DescribeScalingActivities"
	name := noGroup
	if len(ours) > 0 {
		name = ours[0].Name
	}
	if _, _, err := e.fleet.Activities(name)(ctx, nil); awsapi.Denied(err) {
		e.add(Permissions, Warning, action+" is denied, so a restart of dnsd makes the waits of hooks begin again", awsapi.Problem(err).Remedy)
	} else {
		e.tried(action, "", err, "ValidationError")
	}
}

// checkGroupHooks returns how many of a group's hooks dnsd completes.
func (e *examination) checkGroupHooks(g group, found []model.Hook) (completed int) {
	for _, hook := range found {
		subject := fmt.Sprintf("hook %s of group %s defaults to ABANDON", hook.Name, g.Name)
		harm := fmt.Sprintf("each new instance is terminated after %s", hook.Timeout)
		if !hook.Launch {
			harm = fmt.Sprintf("each termination waits %s and cuts the other hooks short", hook.Timeout)
		}
		switch isOurs := hooks.Ours(hook.Name, e.opts.Hooks); {
		case isOurs && hook.Abandons && hook.Launch:
			completed++
			e.add(Hooks, Warning, subject+": while dnsd is down, "+harm, "Set its default result to CONTINUE")
		case isOurs:
			completed++
		case hook.Abandons && looksMeantForDNS(g, hook):
			e.add(Hooks, Warning, subject+" and looks meant for DNS, but matches no --hook: unless something else completes it, "+harm,
				fmt.Sprintf("Give dnsd --hook %s, or set its default result to CONTINUE", hook.Name))
		}
	}
	if g.config.Drain && !g.config.Paused && !g.Deleting && !slices.ContainsFunc(found, func(h model.Hook) bool { return h.Name == hooks.DrainName }) {
		e.add(Hooks, Warning, fmt.Sprintf("group %s has dnsd:drain, but not the hook %s", g.Name, hooks.DrainName),
			"Start dnsd run, which creates it, and allow autoscaling:PutLifecycleHook")
	}
	if !g.config.Drain && !g.config.Held && slices.ContainsFunc(found, func(h model.Hook) bool { return h.Name == hooks.DrainName && h.Metadata == fleet.MadeByDnsd }) {
		e.add(Hooks, Warning, fmt.Sprintf("group %s has the hook %s that dnsd made, but not dnsd:drain=true", g.Name, hooks.DrainName),
			"Set the tag, or remove it and allow autoscaling:DeleteLifecycleHook, so that dnsd run deletes the hook")
	}
	return completed
}

func looksMeantForDNS(g group, hook model.Hook) bool {
	name := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(hook.Name))
	return slices.ContainsFunc([]string{"dns", "route53", "r53", "hostname"}, func(word string) bool { return strings.Contains(name, word) }) ||
		strings.HasPrefix(name, "lifecycle") && hasMeltwaterTag(g.Group)
}
