package plan

import (
	"maps"
	"slices"
	"time"

	"dnsd/internal/facts"
	"dnsd/internal/model"
)

// Self is what an instance is called.
type Self struct {
	Instance string `json:"instance"`
	Group    string `json:"group"`
	// Slot is nil in a group without {n}.
	Slot *int `json:"slot"`
	// Names are its own names, and Shared the names that it serves with others.
	Names  []string `json:"names"`
	Shared []string `json:"shared"`
}

// Identity is a member's Self, and how far the zones bear it out.
type Identity struct {
	Self
	// Lacks says why Self is not the whole truth yet. It is empty if it is.
	Lacks []string
	// Deps are the names that it rests on.
	Deps []facts.Dep
	// NeedsGroup is set when only the other members' descriptions can tell
	// whether what this one lacks is a mistake in the tags.
	NeedsGroup bool
	// Written is the last write to its own names and its SRV records. It is
	// zero if a marker does not say.
	Written time.Time
}

const notWritten = "; check that dnsd is running, with the same --zone and --owner"

// Identify says what a member of one of the owner's groups is called.
func (p *Planner) Identify(group, instance string) Identity {
	g := p.groups[group]
	m := g.member(instance)
	id := Identity{Self: Self{Instance: instance, Group: group, Names: []string{}, Shared: []string{}}, Written: time.Unix(0, 0)}
	claims, unnamed := p.claimsOf(g, instance)
	id.NeedsGroup = len(g.memberProblems) > 0
	switch {
	case g.mistyped():
		for _, problem := range slices.Concat(g.problems, g.memberProblems) {
			id.Lacks = append(id.Lacks, problem.String())
		}
		return id
	case ownFitness(m).rank == rankOut:
		id.Lacks = []string{"it has no names: " + ownFitness(m).reason}
		return id
	}
	id.findSlot(g, m)
	for _, u := range unnamed {
		switch lacksTag := slices.ContainsFunc(u.template.TagKeys(), func(key string) bool { return m.Instance.Tag(key) == "" }); {
		case lacksTag:
			// An instance tag may be meant for some members only.
			id.NeedsGroup = true
		case id.Slot != nil || !u.template.Numbered():
			id.Lacks = append(id.Lacks, u.template.String()+": "+u.reason)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(claims), Key.Compare) {
		ofMember := slices.DeleteFunc(claims[key], func(c claim) bool { return c.member == nil || c.tentative })
		if len(ofMember) > 0 {
			id.Deps = append(id.Deps, facts.Dep{Kind: facts.OnName, Key: key})
			id.addName(p.decide(key), ofMember)
		}
	}
	// Split horizon gives one name in two zones.
	slices.Sort(id.Names)
	slices.Sort(id.Shared)
	id.Names, id.Shared = slices.Compact(id.Names), slices.Compact(id.Shared)
	if len(id.Names)+len(id.Shared)+len(id.Lacks) == 0 {
		id.Lacks = []string{"the tags of its group give it no name"}
	}
	return id
}

func (id *Identity) findSlot(g *group, m *model.Member) {
	if len(g.slotRecords) == 0 {
		return
	}
	id.Deps = append(id.Deps, facts.Dep{Kind: facts.OnName, Key: g.numbering.record})
	if slot, tentative := g.numbering.of(m); slot >= 0 && !tentative {
		id.Slot = &slot
		return
	}
	id.Deps = append(id.Deps, facts.Dep{Kind: facts.OnName, Key: g.numbering.record.Homes()})
	switch {
	case g.config.Paused:
		id.Lacks = append(id.Lacks, "it has no slot, and its group is paused")
	case g.numbering.unknown || g.numbering.unsettled:
		id.Lacks = append(id.Lacks, "it has not been given a slot"+notWritten)
	default:
		id.Lacks = append(id.Lacks, "it is waiting for a vacancy, as its group has all its holders, or no slot is free for it")
	}
}

// addName takes in one name on which the member has claims.
func (id *Identity) addName(d *decision, claims []claim) {
	lack := func(why string) { id.Lacks = append(id.Lacks, d.key.Name+why) }
	first := claims[0]
	valued := slices.DeleteFunc(claims, func(c claim) bool { return c.value == "" })
	absent := func(c claim) bool { return !slices.Contains(d.published(c.kind), c.value) }
	// A service's value is not due if the member is out of it, or the set is full.
	awaited := first.own || first.kind == model.SRV && first.rank == rankServing && slices.Contains(d.wantedValues(model.SRV), first.value)
	// Any other shared name need only exist, and not even that before it has a member in service.
	unpublished := awaited && slices.ContainsFunc(valued, absent) || d.Marker == nil && (awaited || len(d.wanted) > 0 || d.held)
	switch {
	case len(valued) == 0 && !first.own:
		id.NeedsGroup = true
		return
	case len(valued) == 0:
		lack(": " + first.reason)
	case d.conflict != "":
		lack(": " + d.conflict)
	case unpublished && first.rank == rankOut && (first.own || d.held):
		lack(" is not published: " + first.reason)
	case unpublished:
		lack(" is not published" + notWritten)
	case awaited && d.Marker.Written().IsZero():
		id.Written = time.Time{}
	case awaited && !id.Written.IsZero() && d.Marker.Written().After(id.Written):
		id.Written = d.Marker.Written()
	}
	switch {
	case !first.own:
		id.Shared = append(id.Shared, d.key.Name)
	case first.kind != model.PTR:
		id.Names = append(id.Names, d.key.Name)
	}
}
