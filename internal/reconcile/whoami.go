package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awsapi"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/route53"
	"dnsd/internal/rules"
)

// Self is what an instance is called.
type Self struct {
	Instance string `json:"instance"`
	Group    string `json:"group"`
	// Slot is nil unless the instance has a stored number.
	Slot *int `json:"slot"`
	// Names are its own names, and Shared the names that it serves with others.
	Names  []string `json:"names"`
	Shared []string `json:"shared"`
}

// ErrNotYet is wrapped by the errors of Identify that time may cure.
var ErrNotYet = errors.New("not yet")

type notYet string

func (n notYet) Error() string      { return string(n) }
func (notYet) Is(target error) bool { return target == ErrNotYet }

// Identify returns an instance's slot and names once they are published. Every
// instance of a fleet may ask as it boots, so it reads only the names concerned.
func (e *Engine) Identify(ctx context.Context, id string) (Self, error) {
	self, err := e.identifyInstance(ctx, id)
	if err != nil && awsapi.Action(err) != "" {
		if !awsapi.Denied(err) && !awsapi.BadCredentials(err) {
			return self, notYet(explained(err).Error())
		}
		return self, explained(err)
	}
	return self, err
}

func (e *Engine) identifyInstance(ctx context.Context, id string) (Self, error) {
	self := Self{Instance: id, Names: []string{}, Shared: []string{}}
	if e.known == nil {
		known, err := e.lookUp(ctx, e.owner)
		if err != nil {
			return self, err
		}
		e.known = &known
	}
	planner := plan.New(*e.known)
	if err := e.placeInstance(ctx, planner, &self); err != nil {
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
			if own, _ := planner.OwnNames(self.Group, id); key.IsTable() || slices.ContainsFunc(own, func(n plan.OwnName) bool { return n.Key == key }) {
				if err := e.readName(ctx, planner, key); err != nil {
					return self, err
				}
			}
			read[key] = true
		}
	}
	return describeSelf(planner, self)
}

// placeInstance gives the planner all groups, since others may share the slots,
// but the addresses of the one instance alone.
func (e *Engine) placeInstance(ctx context.Context, planner *plan.Planner, self *Self) error {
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
		g.Members = slices.DeleteFunc(g.Members, func(m model.Member) bool { return m.ID != self.Instance })
		if len(g.Members) > 0 {
			switch {
			case config.Owner != e.opts.Owner:
				return fmt.Errorf("group %s belongs to the owner %q; give that as --owner", model.Printable(g.Name), config.Owner)
			case !config.Tagged:
				return fmt.Errorf("group %s has no dnsd:name tag; add one", model.Printable(g.Name))
			}
			g.Members[0].Instance, self.Group = instance, g.Name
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

func describeSelf(planner *plan.Planner, self Self) (Self, error) {
	report := planner.Report()
	group := report.Groups[slices.IndexFunc(report.Groups, func(g plan.GroupReport) bool { return g.Name == self.Group })]
	member := group.Members[0]
	self.Slot = member.Slot
	own, _ := planner.OwnNames(self.Group, self.Instance)
	var lacking []string
	for _, name := range own {
		switch {
		case name.Table != plan.Key{} || name.IsTable():
			lacking = append(lacking, "it has no slot, or --zone lacks one of the daemon's zones")
		case name.Conflict:
			lacking = append(lacking, name.Name+" is taken")
		case !name.Published:
			lacking = append(lacking, name.Name+" is not published")
		}
	}
	for _, name := range report.Names {
		isMine := slices.Contains(member.Names, name.Name)
		left := slices.IndexFunc(name.LeftOut, func(l plan.LeftOut) bool { return l.Instance == self.Instance })
		switch {
		case name.Shared && (isMine || left >= 0):
			self.Shared = append(self.Shared, name.Name)
		case isMine && !strings.HasSuffix(name.Name, ".arpa"), left >= 0 && group.Paused:
			self.Names = append(self.Names, name.Name)
		case left >= 0 && name.State != plan.StateConflict:
			lacking = append(lacking, name.Name+": "+name.LeftOut[left].Reason)
		}
	}
	self.Names, self.Shared = slices.Compact(self.Names), slices.Compact(self.Shared)
	for _, left := range member.LeftOut {
		// An instance tag may be meant for some members only.
		if strings.Contains(left.Name, "{") && !strings.Contains(left.Reason, "{tag:") && left.Reason != string(rules.LackSlot) {
			lacking = append(lacking, left.Name+": "+left.Reason)
		}
	}
	if len(self.Names)+len(self.Shared)+len(lacking) == 0 {
		return self, fmt.Errorf("the tags of group %s give %s no name; see dnsd status", model.Printable(self.Group), self.Instance)
	}
	if len(lacking) > 0 {
		slices.Sort(lacking)
		return self, notYet(model.Printable(fmt.Sprintf("%s does not have its names yet (%s); check that dnsd is running, and see dnsd status",
			self.Instance, strings.Join(slices.Compact(lacking), "; "))))
	}
	return self, nil
}
