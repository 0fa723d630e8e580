package view

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"dnsd/internal/core"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/rules"
)

var (
	instanceID      = regexp.MustCompile(`\bi-[0-9a-f]{8}(?:[0-9a-f]{9})?\b`)
	partOfID        = regexp.MustCompile(`\bi-[0-9a-f]|^[0-9a-f]{6,}$`)
	trailingComment = regexp.MustCompile(`\s+\([^()]*\)$`)
)

// query is what somebody has asked for.
type query struct {
	// text is as typed, and normal as dnsd would spell that name or address.
	text, normal string
	// whole is set for a whole address or instance id, which is part of no other.
	whole bool
}

func parseQuery(text string) query {
	q := query{text: strings.TrimSpace(text)}
	// A value is printed with a comment, and may be copied with it.
	bare := strings.ToLower(trailingComment.ReplaceAllString(q.text, ""))
	if address, err := netip.ParseAddr(strings.Trim(bare, "[]")); err == nil {
		return query{q.text, address.Unmap().String(), true}
	}
	if bare != "" && instanceID.FindString(bare) == bare {
		return query{q.text, bare, true}
	}
	q.normal = strings.TrimSuffix(q.text, ".")
	if name, err := rules.NormalizeName(q.text); err == nil {
		q.normal = name
	}
	return q
}

// DNSName returns the name that a query spells, if it could be a whole one.
func DNSName(text string) string {
	if q := parseQuery(text); !q.whole && strings.Contains(q.normal, ".") {
		return q.normal
	}
	return ""
}

func (q query) exactly(text string) bool { return text == q.text || text == q.normal }

func (q query) inAnyCase(text string) bool { return strings.EqualFold(text, q.text) }

// inPart leaves instance ids out unless it is one that is sought, as any word of hexadecimal letters is in some.
func (q query) inPart(text string) bool {
	sought, text := strings.ToLower(q.text), strings.ToLower(text)
	if !strings.Contains(text, sought) {
		return false
	}
	return partOfID.MatchString(sought) || strings.Contains(instanceID.ReplaceAllString(text, "\x00"), sought)
}

// Select returns what concerns a name, a group, a template, an instance id or an
// address. If there is no such thing, it looks for those that contain the query.
func (s Status) Select(text string) (part Status, found bool) {
	q := parseQuery(text)
	ways := []func(string) bool{q.exactly, q.inAnyCase, q.inPart}
	if q.whole {
		ways = []func(string) bool{q.exactly}
	}
	for i, matches := range ways {
		// A group may be named like a state, so states count only from the second way on.
		part = s.matching(matches, func(state string) bool { return i > 0 && matches(state) }, q.whole)
		part.ByPart = i == len(ways)-1 && !q.whole
		if len(part.Names)+len(part.Groups)+len(part.Recent) > 0 || part.ByPart && slices.ContainsFunc(s.Problems, func(p model.Problem) bool { return matches(p.String()) }) {
			return part, true
		}
	}
	// A mistyped tag is the likeliest reason for a name that nobody asks for.
	part.Problems, part.ByPart = s.Problems, false
	return part, false
}

// describes reports whether something that is printed with a name matches.
func describes(n plan.NameReport, matches func(string) bool) bool {
	return matches(n.Zone) || slices.ContainsFunc(n.Groups, matches) || tagged(n.Sources, matches)
}

func tagged(sources []plan.Source, matches func(string) bool) bool {
	return slices.ContainsFunc(sources, func(source plan.Source) bool {
		return matches(source.Tag+" = "+source.Value) || matches(source.Value)
	})
}

// holds reports whether a name has a value that matches, or is named for an instance that does.
func holds(n plan.NameReport, matches func(string) bool, whole bool) bool {
	return whole && slices.ContainsFunc(instanceID.FindAllString(n.Name, -1), matches) ||
		slices.ContainsFunc(n.Actual, func(set model.RecordSet) bool { return slices.ContainsFunc(set.Values, matches) }) ||
		slices.ContainsFunc(n.Shares, func(share plan.ShareReport) bool { return matches(share.ID) || matches(share.HealthCheck) })
}

func (s Status) matching(matches, matchesState func(string) bool, whole bool) Status {
	part := s
	part.selected = true
	members, ofMembers := map[string]bool{}, map[string]bool{}
	for _, g := range s.Groups {
		for _, m := range g.Members {
			if matches(m.ID) || slices.ContainsFunc(m.Addresses, matches) || matchesState(string(m.State)) {
				members[m.ID] = true
				for _, name := range namesOf(m) {
					ofMembers[name] = true
				}
			}
		}
	}
	// asked holds the names that match themselves, and so bring all their members.
	names, asked, groups := map[string]bool{}, map[string]bool{}, map[string]bool{}
	part.Names = filter(s.Names, func(n plan.NameReport) bool {
		itself := matches(n.Name) || slices.ContainsFunc(n.Templates, matches)
		switch {
		case itself, !whole && !ofMembers[n.Name] && holds(n, matches, whole):
			asked[n.Name] = true
		case !ofMembers[n.Name] && !describes(n, matches) && !matchesState(string(n.State)) && !holds(n, matches, whole):
			return false
		}
		names[n.Name] = true
		for _, g := range n.Groups {
			groups[g] = groups[g] || asked[n.Name]
		}
		return true
	})
	part.Groups = []plan.GroupReport{}
	for _, g := range s.Groups {
		if !matches(g.Name) {
			// A member without a name may be the one that a parked slot is waiting for.
			g.Members = filter(g.Members, func(m plan.MemberReport) bool {
				return members[m.ID] || slices.ContainsFunc(namesOf(m), func(name string) bool {
					return asked[name] || isTemplate(name) && (groups[g.Name] || matches(name))
				})
			})
		}
		if _, behind := groups[g.Name]; behind || len(g.Members) > 0 || matches(g.Name) || tagged(g.Sources, matches) || slices.ContainsFunc(g.Templates, matches) {
			part.Groups, groups[g.Name] = append(part.Groups, g), true
		}
	}
	part.Problems = filter(s.Problems, func(p model.Problem) bool {
		switch {
		case p.Kind == model.ProblemAWS && p.Name == "" && p.Group == "", p.Group != "" && matches(p.Group), matches(p.String()):
			return true
		case p.Name != "":
			return names[p.Name] || plan.Key{Name: p.Name}.IsSlotRecord() && groups[p.Group]
		case p.Group != "":
			return groups[p.Group]
		}
		return slices.ContainsFunc(part.Names, func(n plan.NameReport) bool { return n.Zone == p.Zone })
	})
	part.Recent = filter(s.Recent, func(w core.Written) bool {
		// A name that is gone is no longer among the names, but may be what is sought.
		return !whole && (names[w.Name] || matches(w.Name) || slices.ContainsFunc(w.Groups, matches)) ||
			slices.ContainsFunc(w.Members, func(id string) bool { return members[id] || matches(id) }) || slices.ContainsFunc(moved(w.Change), matches)
	})
	return part
}

// moved returns the values that a change adds or removes.
func moved(c core.Change) (values []string) {
	for _, sides := range [][2][]model.RecordSet{{c.Old, c.New}, {c.New, c.Old}} {
		for _, set := range sides[0] {
			other := model.FindSet(sides[1], set.Type).Values
			values = append(values, filter(set.Values, func(value string) bool { return !slices.Contains(other, value) })...)
		}
	}
	return values
}

// namesOf returns the names that a member is in or is left out of.
func namesOf(m plan.MemberReport) []string {
	names := slices.Clip(m.Names)
	for _, left := range m.LeftOut {
		names = append(names, left.Name)
	}
	return names
}

func isTemplate(name string) bool { return strings.Contains(name, "{") }
