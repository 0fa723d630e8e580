package plan

import (
	"errors"
	"slices"
	"strings"

	"dnsd/internal/facts"
	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

// group is a group with its rules bound to the zones.
type group struct {
	model.Group
	config rules.Config
	known  *facts.Group
	ours   bool
	rules  []*rule
	// unusable is set when some tag cannot be used, whatever the members.
	unusable bool
	// outOfReach is set when some of its names may be published in a zone that cannot be looked up.
	outOfReach bool
	// unreachedSlotZones are the ids, if known, of those that could have its slot record.
	unreachedSlotZones []string
	problems           []model.Problem
	// slotRecords are those that the group's {n} templates would use.
	slotRecords []Key
	numbering   numbering

	// What filing the group's claims found.
	keys           []Key
	sharedKeys     []Key
	unnamed        []unnamed
	memberProblems []model.Problem
	notices        []model.Problem

	// Indexes of the members, built when first needed.
	byAddress map[string]addressUse
	byHolder  map[string]*model.Member
}

type rule struct {
	*rules.Rule
	templates []*template
	target    *template // what SRV and PTR records point at; nil if that is unusable
	services  []service
}

type service struct {
	*template
	port uint16
}

type template struct {
	rules.Template
	// text is the template as it is printed.
	text string
	zone model.Zone
	// deeper lists the candidates when the zone depends on a filled-in value.
	deeper rules.Zones
	// suspect is set when its tag has an unusable template too, so it may be half of a name.
	suspect bool
}

// addressUse says whose an address is, or was.
type addressUse struct {
	member *model.Member
	former bool
}

// bind takes a group's view, and fits its rules to the zones.
func (g *group) bind(known *facts.Group, owner stored.Owner, zones []model.Zone) {
	config := known.Config
	*g = group{
		Group: known.View, config: config, known: known, ours: config.Owner == owner.Name,
		unusable: config.Held, problems: slices.Clone(config.Problems), numbering: g.numbering, keys: g.keys,
	}
	if !g.ours {
		return
	}
	if config.Paused {
		g.problems = append(g.problems, model.Problem{
			Kind: model.ProblemPaused, Group: g.Name, Tag: "dnsd:pause", Value: "true",
			Detail: "the group is paused, so its records do not follow its members", Remedy: "Remove the tag to resume",
		})
	}
	for i := range config.Rules {
		g.rules = append(g.rules, g.bindRule(&config.Rules[i], owner, zones))
	}
}

func (g *group) bindRule(source *rules.Rule, owner stored.Owner, all []model.Zone) *rule {
	r := &rule{Rule: source}
	zones := r.Zone.Among(all)
	// A missing zone holds the group, but casts no doubt on the other names in its tags.
	mistakes := 0
	bind := func(t rules.Template) *template {
		bound, err := bindTemplate(t.Bind(g.Name, owner.Region), zones)
		if err != nil {
			g.unusable = true
			missing, isMissing := errors.AsType[rules.MissingZone](err)
			if !isMissing {
				mistakes++
			} else if !missing.Zone.Deleted {
				g.outOfReach = true
				if t.Numbered() {
					g.unreachedSlotZones = append(g.unreachedSlotZones, missing.Zone.ID)
				}
			}
			g.problems = append(g.problems, rules.TagProblem(g.Name, r.Source, err))
		}
		return bound
	}
	target, _ := r.Target()
	for i, t := range r.Templates {
		bound := bind(t)
		if bound == nil {
			continue
		}
		r.templates = append(r.templates, bound)
		if i == target {
			r.target = bound
		}
		if bound.Numbered() {
			g.slotRecords = append(g.slotRecords, Key{Zone: bound.zone.ID, Name: owner.SlotRecordName(bound.zone, bound.String())})
		}
	}
	for _, t := range r.templates {
		t.suspect = r.LostTemplate || mistakes > 0
	}
	mistakes = 0
	for _, s := range r.Services {
		if bound := bind(s.Name); bound != nil {
			r.services = append(r.services, service{bound, s.Port})
		}
	}
	for _, s := range r.services {
		s.suspect = r.LostService || mistakes > 0
	}
	return r
}

func bindTemplate(t rules.Template, zones rules.Zones) (*template, error) {
	domain, err := t.Domain()
	if err != nil {
		return nil, err
	}
	bound := &template{Template: t, text: t.String()}
	if !t.Standing() || t.Numbered() {
		// A placeholder can stand where a zone's own name has a label.
		depth := strings.Count(t.String(), ".")
		i := slices.IndexFunc(zones, func(z model.Zone) bool {
			return z.Name != domain && rules.Within(z.Name, domain) && strings.Count(z.Name, ".") < depth
		})
		if i >= 0 {
			bound.zone, bound.deeper = zones[i], zones
		}
	}
	zone, err := zones.For(domain)
	if err == nil {
		bound.zone = zone
	} else if bound.deeper == nil || bound.zone.Missing {
		return nil, err
	}
	return bound, nil
}

func (g *group) hash(zone string) string { return g.known.Hash(zone) }

// mistyped reports whether a mistake in the tags may be hiding a name.
func (g *group) mistyped() bool { return g.ours && (g.unusable || len(g.memberProblems) > 0) }

// held reports whether records that no rule accounts for must stay.
func (g *group) held() bool { return g.mistyped() || !g.ours || g.numbering.unknown }

func (g *group) member(id string) *model.Member {
	i, ok := slices.BinarySearchFunc(g.Members, id, func(m model.Member, id string) int { return strings.Compare(m.ID, id) })
	if !ok {
		return nil
	}
	return &g.Members[i]
}

// stillHas reports whether EC2 has a departed member in the group. The reads
// that missed it may then be older than a record that has it.
func (g *group) stillHas(m *model.Member) bool {
	return m.State == model.Departed && m.Instance != nil && m.Instance.Power.On() && m.Instance.Group() == g.Name
}

// userOf returns the member that has an address or, failing that, had it.
func (g *group) userOf(address string) addressUse {
	if g.byAddress == nil {
		g.byAddress = make(map[string]addressUse, 2*len(g.Members))
		note := func(address string, use addressUse) {
			if !g.byAddress[address].current() {
				g.byAddress[address] = use
			}
		}
		for i := range g.Members {
			m := &g.Members[i]
			if m.Instance == nil {
				continue
			}
			for _, a := range m.Instance.Former {
				note(a.String(), addressUse{m, true})
			}
			for _, a := range m.Instance.Addresses() {
				note(a.String(), addressUse{m, false})
			}
		}
	}
	return g.byAddress[address]
}

// current reports whether a member that is still in the group has the address.
func (u addressUse) current() bool { return u.member != nil && !u.former && !u.member.Left() }

// holder returns the member that a hash in a slot record stands for.
func (g *group) holder(hash string) *model.Member {
	if g.byHolder == nil {
		g.byHolder = make(map[string]*model.Member, len(g.Members))
		for i := range g.Members {
			g.byHolder[stored.HolderHash(g.Members[i].ID)] = &g.Members[i]
		}
	}
	return g.byHolder[hash]
}
