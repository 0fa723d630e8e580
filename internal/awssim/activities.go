package awssim

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	activitySuccessful = "Successful"
	activityCancelled  = "Cancelled"
)

// activity is the record of one passage. It is kept as long as its instance,
// where AWS keeps it for six weeks.
type activity struct {
	number         int
	wording        string // the description, up to the instance's id
	launch         bool
	started, ended time.Time
	outcome        string // empty while it is under way
}

func (s *Sim) beginActivity(in *instance, p *passage) {
	s.activitiesBegun++
	in.activities = append(in.activities, &activity{number: s.activitiesBegun, wording: p.wording(), launch: p.transition == Launching, started: s.now})
}

func (s *Sim) endActivity(in *instance, outcome string) {
	if n := len(in.activities); n > 0 && in.activities[n-1].outcome == "" {
		in.activities[n-1].outcome, in.activities[n-1].ended = outcome, s.now
	}
}

// wording follows published replies for launches and terminations. None was
// found for a root volume replacement or a return to the warm pool.
func (p *passage) wording() string {
	switch {
	case p.action != "":
		return "Replacing the root volume of EC2 instance"
	case p.origin == placeEC2 && p.destination == placePool:
		return "Launching a new EC2 instance into warm pool"
	case p.origin == placeEC2:
		return "Launching a new EC2 instance"
	case p.destination == placeGroup:
		return "Launching a new EC2 instance from warm pool"
	case p.destination == placePool:
		return "Returning EC2 instance to warm pool"
	case p.origin == placePool:
		return "Terminating EC2 instance from warm pool"
	}
	return "Terminating EC2 instance"
}

// shownActivity is an activity as it was at some time.
type shownActivity struct {
	*activity
	instance *Instance
	group    string
	finished bool
}

// place puts those under way first, as AWS does, and then the newest.
func (a shownActivity) place() int {
	const most = 1 << 29
	if a.finished {
		return 2*most - a.number
	}
	return most - a.number
}

func (a shownActivity) status() string {
	waits := strings.HasSuffix(a.instance.LifecycleState, ":Wait")
	switch {
	case a.finished:
		return a.outcome
	case waits && a.launch:
		return "MidLifecycleAction"
	case waits:
		return "MidTerminatingLifecycleAction" // AWS sends it, though the SDK does not list it
	case a.launch:
		return "PreInService"
	}
	return "InProgress"
}

func activityFilter(f filter) (func(shownActivity) bool, error) {
	if f.name == "Status" {
		return func(a shownActivity) bool { return slices.Contains(f.values, a.status()) }, nil
	}
	bound, err := time.Parse(time.RFC3339, strings.Join(f.values, ","))
	switch {
	case err == nil && f.name == "StartTimeLowerBound":
		return func(a shownActivity) bool { return !a.started.Before(bound) }, nil
	case err == nil && f.name == "StartTimeUpperBound":
		return func(a shownActivity) bool { return !a.started.After(bound) }, nil
	}
	return nil, invalid("The filter %s with the values %v is not valid", f.name, f.values)
}

func activitiesAt(instances []*instance, asOf time.Time) (shown []shownActivity) {
	for _, in := range instances {
		for _, a := range in.activities {
			if state := in.at(asOf); state != nil && !a.started.After(asOf) {
				shown = append(shown, shownActivity{a, state, in.group.name, a.outcome != "" && !a.ended.After(asOf)})
			}
		}
	}
	slices.SortFunc(shown, byPlace)
	return shown
}

func (s *Sim) describeActivities(req *request, asOf time.Time, doc *document) error {
	limit, ok := req.number("MaxRecords", 100, 1, 100)
	if !ok {
		return invalid("MaxRecords must be between 1 and 100")
	}
	instances := req.fleet.instances
	if req.Group != "" {
		g := req.fleet.groupByName[req.Group]
		if g.stateAt(asOf) == nil {
			return groupNotFound(req.Group)
		}
		instances = g.instances
	}
	shown := activitiesAt(instances, asOf)
	for _, f := range req.filters("Filters.member", "Values.member") {
		keep, err := activityFilter(f)
		if err != nil {
			return err
		}
		shown = slices.DeleteFunc(shown, func(a shownActivity) bool { return !keep(a) })
	}
	page, token, err := paginate(s, req, shown, limit, func(shownActivity) bool { return true })
	doc.text("NextToken", token)
	doc.open("Activities")
	for _, a := range page {
		doc.open("member")
		// Drawing a UUID would change the ids that a seed gives.
		doc.text("ActivityId", fmt.Sprintf("00000000-0000-4000-8000-%012x", a.number))
		doc.text("AutoScalingGroupName", a.group)
		doc.text("Description", a.wording+": "+a.instance.ID)
		doc.text("Cause", "At "+a.started.UTC().Format(time.RFC3339)+" a user request changed the group.")
		doc.text("StatusCode", a.status())
		doc.time("StartTime", a.started)
		if a.finished {
			doc.time("EndTime", a.ended)
		}
		doc.end(1)
	}
	return err
}
