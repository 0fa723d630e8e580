package main

import (
	"context"
	"fmt"
	"slices"

	"dnsd/internal/awsapi"
	"dnsd/internal/fleet"
	"dnsd/internal/hooks"
	"dnsd/internal/model"
	"dnsd/internal/rules"
)

// groupsWithMadeHook returns the sorted names of the owner's groups that have a
// drain hook made by dnsd; with an error, those found until then. A group that
// has lost all its tags is the default owner's, and may still have the hook.
func groupsWithMadeHook(ctx context.Context, client *fleet.Client, groups []model.Group, owner string) (names []string, err error) {
	for _, g := range groups {
		if rules.Parse(g.Name, g.Tags, rules.Options{}).Owner != owner {
			continue
		}
		var found []model.Hook
		if found, err = client.Hooks(ctx, g.Name); err != nil {
			break
		}
		if slices.ContainsFunc(found, func(h model.Hook) bool { return h.Name == hooks.DrainName && h.Metadata == fleet.MadeByDnsd }) {
			names = append(names, g.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

// removeDrainHooks reports whether the hook is gone from all the groups.
func removeDrainHooks(ctx context.Context, c console, client *fleet.Client, groups []string) bool {
	removed := 0
	for _, group := range groups {
		err := client.DeleteHook(ctx, group, hooks.DrainName)
		if err == nil {
			removed++
		} else if ctx.Err() == nil {
			problem := awsapi.Problem(err)
			problem.Group = group
			fmt.Fprintf(c.err, "dnsd: the hook %s stays on %s\n", hooks.DrainName, problem)
		}
	}
	if len(groups) > 0 {
		fmt.Fprintf(c.out, "%s removed.\n", model.Count(removed, "hook"))
	}
	return removed == len(groups)
}
