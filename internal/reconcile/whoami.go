package reconcile

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awsapi"
	"dnsd/internal/fleet"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/route53"
	"dnsd/internal/rules"
)

// errNotYet is wrapped by the errors that time may cure.
var errNotYet = errors.New("not yet")

type notYet string

func (n notYet) Error() string      { return string(n) }
func (notYet) Is(target error) bool { return target == errNotYet }

// Identify returns an instance's slot and names once they are published and,
// if it may wait, in sync. Every instance of a fleet may ask as it boots, so it
// reads only the names concerned.
func (e *Engine) Identify(ctx context.Context, id string, wait time.Duration) (plan.Self, error) {
	deadline := time.Now().Add(wait)
	sleep := func(d time.Duration) error {
		select {
		case <-ctx.Done():
		case <-time.After(min(d, time.Until(deadline))):
		}
		return context.Cause(ctx)
	}
	identity, err := e.identify(ctx, id)
	for pause := time.Second; errors.Is(err, errNotYet) && time.Now().Before(deadline); pause = min(2*pause, 8*time.Second) {
		if err = sleep(pause/2 + rand.N(pause/2)); err == nil {
			identity, err = e.identify(ctx, id)
		}
	}
	if err != nil || wait == 0 {
		return identity.Self, err
	}
	if identity.Written.IsZero() || identity.Written.After(time.Now()) {
		identity.Written = time.Now()
	}
	inSync := identity.Written.Add(plan.AssumedPropagation)
	if inSync.After(deadline) {
		return identity.Self, fmt.Errorf("the names of %s are written, but Route 53 may need a minute to have them in sync; give a longer --wait", id)
	}
	return identity.Self, sleep(time.Until(inSync))
}

func (e *Engine) identify(ctx context.Context, id string) (plan.Identity, error) {
	self, err := e.identifyInstance(ctx, id, false)
	if err == nil && self.NeedsGroup {
		self, err = e.identifyInstance(ctx, id, true)
	}
	if err == nil && len(self.Lacks) > 0 {
		return self, notYet(model.Printable(id + " does not have its names: " + strings.Join(self.Lacks, "; ")))
	}
	if err != nil && awsapi.Action(err) != "" {
		if !awsapi.Denied(err) && !awsapi.BadCredentials(err) {
			return self, notYet(explained(err).Error())
		}
		return self, explained(err)
	}
	return self, err
}

func (e *Engine) identifyInstance(ctx context.Context, id string, wholeGroup bool) (plan.Identity, error) {
	self := plan.Identity{Self: plan.Self{Instance: id}}
	if e.known == nil {
		known, err := e.lookUp(ctx, e.owner)
		if err != nil {
			return self, err
		}
		e.known = &known
	}
	planner := plan.New(*e.known)
	if err := e.placeInstance(ctx, planner, &self.Self, wholeGroup); err != nil {
		return self, err
	}
	for _, z := range e.known.Zones {
		planner.Loaded(z.ID)
	}
	// The slot record comes first, and with it the names that depend on the number.
	read := map[plan.Key]bool{}
	for more := true; more; {
		planner.Update(time.Now())
		keys := planner.Concerned(self.Group, []string{id})
		keys = slices.DeleteFunc(keys, func(key plan.Key) bool { return read[key] })
		if i := slices.IndexFunc(keys, plan.Key.IsTable); i >= 0 {
			keys = keys[i : i+1]
		}
		more = len(keys) > 0
		for _, key := range keys {
			for name := key.Name; !key.IsTable() && strings.Count(name, ".") > 1; {
				_, name, _ = strings.Cut(name, ".")
				if parent := (plan.Key{Zone: key.Zone, Name: name}); !read[parent] {
					read[parent] = true
					if err := e.readName(ctx, planner, parent); err != nil {
						return self, err
					}
				}
			}
			if err := e.readName(ctx, planner, key); err != nil {
				return self, err
			}
			read[key] = true
		}
	}
	return planner.Identify(self.Group, id), nil
}

// placeInstance gives the planner all groups, since others may share the slots,
// but the addresses of the one instance alone.
func (e *Engine) placeInstance(ctx context.Context, planner *plan.Planner, self *plan.Self, wholeGroup bool) error {
	found, err := e.fleet.Instances(ctx, []string{self.Instance})
	if err != nil {
		return err
	}
	instance := found[self.Instance]
	if instance == nil {
		return notYet(fmt.Sprintf("EC2 shows no instance %s in %s; check the id and the region", self.Instance, e.owner.Region))
	}
	groups, err := e.fleet.Groups(ctx)
	if err != nil {
		return err
	}
	for _, g := range groups {
		config := rules.Parse(g.Name, g.Tags, rules.Options{Meltwater: e.opts.Meltwater})
		slices.SortFunc(g.Members, func(a, b model.Member) int { return strings.Compare(a.ID, b.ID) })
		if slices.ContainsFunc(g.Members, func(m model.Member) bool { return m.ID == self.Instance }) {
			switch {
			case config.Owner != e.opts.Owner:
				return fmt.Errorf("group %s belongs to the owner %q; give that as --owner", model.Printable(g.Name), config.Owner)
			case !config.Tagged:
				return fmt.Errorf("group %s has no dnsd:name tag; add one", model.Printable(g.Name))
			}
			self.Group = g.Name
			for members := range slices.Chunk(g.Members, fleet.MaxInstanceIDs) {
				var ids []string
				for _, m := range members {
					ids = append(ids, m.ID)
				}
				if wholeGroup {
					if found, err = e.fleet.Instances(ctx, ids); err != nil {
						return err
					}
				}
				for i := range members {
					members[i].Instance = found[members[i].ID]
				}
			}
		}
		planner.SetGroup(g, config)
	}
	if self.Group == "" {
		return notYet(self.Instance + " is in no Auto Scaling group, or only in a warm pool")
	}
	return nil
}

func (e *Engine) readName(ctx context.Context, planner *plan.Planner, key plan.Key) error {
	const enough = 20
	records := slices.Compact([]string{key.Name, key.MarkerName()})
	for len(records) > 0 {
		if err := e.budget.Pace(ctx); err != nil {
			return err
		}
		page, err := e.dns.Read(ctx, key.Zone, records[0], enough)
		if err != nil {
			return err
		}
		for _, found := range page.Names {
			if slices.Contains(records, found.Name) {
				planner.Observe(key.Zone, found.Name, found.Sets)
			}
		}
		spans := page.Spans()
		records = slices.DeleteFunc(records, func(record string) bool { return spans(record, route53.Position(record)) })
	}
	return nil
}
