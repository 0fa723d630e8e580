package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/stored"
)

// NameState sums up a name.
type NameState string

// The states of a name.
const (
	StateOK       NameState = "ok"       // published as wanted
	StatePending  NameState = "pending"  // a write is due
	StateConflict NameState = "conflict" // someone else's record is in the way
	StateUnserved NameState = "unserved" // it should have a member, and has no healthy one
	StateHeld     NameState = "held"     // some values stay for a held or paused group
	StateUnknown  NameState = "unknown"  // it has not been read
)

// Report is everything that the Planner knows, for people. Nothing in it is
// modified later.
type Report struct {
	Names  []NameReport  `json:"names"`
	Groups []GroupReport `json:"groups"`
	// Strangers counts the names that carry another owner's marker.
	Strangers int `json:"-"`
}

// NameReport sets what a name should hold beside what it does.
type NameReport struct {
	Name   string            `json:"name"`
	Zone   string            `json:"zone"`
	State  NameState         `json:"state"`
	Shared bool              `json:"shared"`
	Wanted []model.RecordSet `json:"wanted"`
	Actual []model.RecordSet `json:"actual"`
	// Shares are those that the name has now, other people's included.
	Shares       []ShareReport `json:"all_shares,omitempty"`
	WantedParked bool          `json:"wanted_parked"`
	ActualParked bool          `json:"actual_parked"`
	// Reason says why the state is not ok.
	Reason string `json:"reason,omitempty"`
	// Due is set when a write is due, whatever the state.
	Due bool `json:"-"`
	// Templates are those that give the name.
	Templates []string  `json:"-"`
	Groups    []string  `json:"groups"`
	Sources   []Source  `json:"sources"`
	LeftOut   []LeftOut `json:"left_out"`
}

// ShareReport is one share of a routed name.
type ShareReport struct {
	Type model.RecordType `json:"type"`
	model.Share
	// Percent is a weighted share's part of the lookups, while all health checks pass.
	Percent *float64 `json:"percent,omitempty"`
	Ours    bool     `json:"ours"`
}

// Source is a tag that asks for a name.
type Source struct {
	Group string `json:"group"`
	Tag   string `json:"tag"`
	Value string `json:"value"`
}

// LeftOut says why a member is not in a name. Name is a template if it gives
// the member no name.
type LeftOut struct {
	Instance string `json:"instance"`
	Name     string `json:"name"`
	Reason   string `json:"reason"`
}

// GroupReport is a group that the owner manages or holds records for.
type GroupReport struct {
	Name     string         `json:"name"`
	Desired  int            `json:"desired"`
	Paused   bool           `json:"paused"`
	Held     bool           `json:"held"`
	Deleting bool           `json:"deleting"`
	Members  []MemberReport `json:"members"`
	// Sources are its tags that ask for names, and Templates what they hold.
	Sources   []Source `json:"-"`
	Templates []string `json:"-"`
}

// MemberReport is a member with the names that it should have.
type MemberReport struct {
	ID        string          `json:"id"`
	State     model.Lifecycle `json:"state"`
	Healthy   bool            `json:"healthy"`
	Addresses []string        `json:"addresses"`
	// Slot is nil until the member's number is stored.
	Slot    *int      `json:"slot"`
	Names   []string  `json:"names"`
	LeftOut []LeftOut `json:"left_out"`
}

// Report describes all names and groups as of the last Update.
func (p *Planner) Report() Report {
	report := Report{Names: []NameReport{}, Groups: []GroupReport{}}
	members := map[*model.Member]*MemberReport{}
	for _, name := range slices.Sorted(maps.Keys(p.groups)) {
		if g := p.groups[name]; g.ours && g.config.Tagged || p.store.Marks(g.known) {
			report.Groups = append(report.Groups, g.report(members))
		}
	}
	keys := slices.Collect(maps.Keys(p.claims))
	for _, z := range p.store.Zones {
		for name, n := range z.Names() {
			key := Key{Zone: z.ID, Name: name}
			switch {
			case key.IsSlotRecord():
			case n.Marker == nil && stored.Parse(n.MarkerSets) != nil:
				report.Strangers++
			case n.Marker != nil && p.claims[key] == nil:
				keys = append(keys, key)
			}
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Or(strings.Compare(a.Name, b.Name), a.Compare(b)) })
	for _, key := range keys {
		if d := p.decide(key); len(d.claims) > 0 || d.Marker != nil {
			report.Names = append(report.Names, d.report(members))
		}
	}
	return report
}

// report also files each member's entry, for the names to be added to.
func (g *group) report(members map[*model.Member]*MemberReport) GroupReport {
	report := GroupReport{
		Name: g.Name, Desired: g.Desired, Paused: g.config.Paused, Held: g.held(), Deleting: g.Deleting,
		Members: make([]MemberReport, 0, len(g.Members)),
	}
	for _, r := range g.rules {
		report.Sources = append(report.Sources, Source{g.Name, r.Source.Key, r.Source.Value})
		for _, t := range r.templates {
			report.Templates = append(report.Templates, t.text)
		}
	}
	for i := range g.Members {
		m := &g.Members[i]
		if m.State == model.Departed {
			continue
		}
		member := MemberReport{ID: m.ID, State: m.State, Healthy: m.Healthy, Addresses: []string{}, Names: []string{}, LeftOut: []LeftOut{}}
		if m.Instance != nil {
			for _, address := range m.Instance.Addresses() {
				member.Addresses = append(member.Addresses, address.String())
			}
		}
		if slot, tentative := g.numbering.of(m); slot >= 0 && !tentative {
			member.Slot = &slot
		}
		report.Members = append(report.Members, member)
		members[m] = &report.Members[len(report.Members)-1]
	}
	for _, u := range g.unnamed {
		members[u.member].LeftOut = append(members[u.member].LeftOut, LeftOut{u.member.ID, u.template.String(), u.reason})
	}
	return report
}

func (d *decision) report(members map[*model.Member]*MemberReport) NameReport {
	report := NameReport{
		Name: d.key.Name, Zone: d.key.Zone, State: StateOK, Groups: []string{},
		Shared: d.anyClaim(func(c *claim) bool { return !c.own }) || len(d.claims) == 0 && !d.Marker.Own,
		Wanted: append([]model.RecordSet{}, d.wanted...), Due: d.edit != nil || len(d.doubts) > 0,
		WantedParked: d.parked, ActualParked: d.Marker != nil && d.Marker.Parked,
		Sources: []Source{}, LeftOut: []LeftOut{},
	}
	for _, g := range d.groups {
		report.Groups = append(report.Groups, g.Name)
	}
	report.Actual, report.Shares = d.actual(), d.shareReports()
	switch {
	case !d.decided:
		report.State = StateUnknown
	case d.conflict != "":
		report.State, report.Reason = StateConflict, d.conflict
		for _, t := range stored.Types {
			if values := d.claimedValues(t); len(values) > 0 && d.wantedValues(t) == nil {
				report.Wanted = append(report.Wanted, model.RecordSet{Type: t, TTL: d.ttl(t), Values: values})
			}
		}
	case d.unserved():
		report.State, report.Reason = StateUnserved, "it should have a member, and has no healthy one"
	case d.edit != nil:
		report.State, report.Reason = StatePending, d.edit.Cause
	case len(d.doubts) > 0:
		report.State, report.Reason = StatePending, "a value belongs to no member, and goes if a second look agrees"
	case d.needsMeltwater():
		report.State, report.Reason = StateHeld, "only the tag asg:hostname_pattern asks for it, which is not read without --meltwater-tags"
	case d.held:
		report.State, report.Reason = StateHeld, "a group behind it is paused, has unusable tags or names another owner"
	case len(d.blocked) > 0:
		report.State, report.Reason = StatePending, "it may be adopted once every member's address is known"
	}
	reasons := map[*model.Member]string{}
	for i := range d.claims {
		c := &d.claims[i]
		if source := (Source{c.group.Name, c.rule.Source.Key, c.rule.Source.Value}); !slices.Contains(report.Sources, source) {
			report.Sources = append(report.Sources, source)
		}
		if c.template != nil && !slices.Contains(report.Templates, c.template.text) {
			report.Templates = append(report.Templates, c.template.text)
		}
		// A member is in the name if any one of its claims is.
		if reason, seen := reasons[c.member]; c.member != nil && c.value != "" && (!seen || reason != "") || c.member != nil && c.rank == rankOut && !seen {
			reasons[c.member] = d.whyLeftOut(c)
		}
	}
	for m, reason := range reasons {
		if member := members[m]; reason == "" {
			member.Names = append(member.Names, d.key.Name)
		} else {
			member.LeftOut = append(member.LeftOut, LeftOut{m.ID, d.key.Name, reason})
			report.LeftOut = append(report.LeftOut, LeftOut{m.ID, d.key.Name, reason})
		}
	}
	slices.SortFunc(report.Sources, func(a, b Source) int { return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Tag, b.Tag)) })
	slices.SortFunc(report.LeftOut, func(a, b LeftOut) int { return strings.Compare(a.Instance, b.Instance) })
	return report
}

// actual returns the sets at the name, with the owner's shares of each type as one.
func (d *decision) actual() []model.RecordSet {
	sets := []model.RecordSet{}
	for _, t := range addressTypes {
		if set := d.folded(t); set.Type != "" {
			sets = append(sets, set)
		}
	}
	for _, set := range d.Sets {
		if d.routing == nil || !slices.ContainsFunc(d.routing.mine, set.Is) {
			sets = append(sets, canonicalSet(set))
		}
	}
	slices.SortStableFunc(sets, func(a, b model.RecordSet) int { return cmp.Compare(a.Type, b.Type) })
	return sets
}

func (d *decision) shareReports() (reports []ShareReport) {
	for _, t := range addressTypes {
		shares, _ := d.sharesOf(t, d.Sets)
		var total int64
		for _, share := range shares {
			total += share.Weight
		}
		for _, share := range shares {
			report := ShareReport{Type: t, Share: share}
			_, report.Ours = d.labelOf(share.ID)
			switch {
			case share.Policy == model.Weighted && total == 0:
				report.Percent = new(100 / float64(len(shares)))
			case share.Policy == model.Weighted:
				report.Percent = new(100 * float64(share.Weight) / float64(total))
			}
			reports = append(reports, report)
		}
	}
	return reports
}

// whyLeftOut returns nothing for a claim whose value is wanted.
func (d *decision) whyLeftOut(c *claim) string {
	if _, wanted := slices.BinarySearch(d.wantedValues(c.kind), c.value); wanted {
		return ""
	}
	switch {
	case !d.decided:
		return "not read yet"
	case !d.wins(c):
		return c.reason
	case d.conflict != "":
		return d.conflict
	}
	return "the record set is full"
}
