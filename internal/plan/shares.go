package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/rules"
	"dnsd/internal/stored"
)

// sharer puts the addresses of one type into shares.
type sharer struct {
	*decision
	kind    model.RecordType
	policy  model.Policy
	winners map[string]*claim
	// before holds the labels of the owner's published shares, by value.
	before map[string][]string
}

func (d *decision) sharer(t model.RecordType, policy model.Policy) sharer {
	s := sharer{decision: d, kind: t, policy: policy, winners: d.winners(t), before: map[string][]string{}}
	for _, share := range model.FindSet(d.owned, t).Shares {
		if label, own := d.labelOf(share.ID); own && share.Policy == policy && label != stored.AllLabel {
			for _, value := range share.Values {
				s.before[value] = append(s.before[value], label)
			}
		}
	}
	return s
}

func (d *decision) labelOf(id string) (label string, own bool) {
	return strings.CutPrefix(id, stored.ShareID(d.zone.Owner, ""))
}

// part returns the label of the share that is to have a value and not all of them, if any.
func (s sharer) part(value string) string {
	if s.policy != model.Weighted && s.policy != model.ByAZ {
		return ""
	}
	var g *group
	var m *model.Member
	if c := s.winners[value]; c != nil {
		g, m = c.group, c.member
	} else if labels := s.before[value]; len(labels) > 0 {
		return labels[0]
	} else {
		var use addressUse
		g, use = s.source(s.kind, value)
		m = use.member
	}
	switch {
	case s.policy == model.ByAZ && m != nil && model.IsAZID(m.AZID):
		return m.AZID
	case s.policy == model.ByAZ:
		return ""
	case g != nil:
		return g.hash(s.key.Zone)
	case s.prior != nil && len(s.prior.Groups) > 0:
		// It comes from a plain record, and is in doubt or a paused group's.
		return s.prior.Groups[0]
	}
	return stored.AllLabel
}

// share returns a set with its values in shares. Values that can be in none are left out.
func (s sharer) share(set model.RecordSet) model.RecordSet {
	parts := map[string][]string{}
	for _, value := range set.Values {
		if label := s.part(value); label != "" {
			parts[label] = append(parts[label], value)
		}
	}
	if s.policy != model.Weighted {
		parts[stored.AllLabel] = set.Values
	}
	var values []string
	for _, label := range slices.Sorted(maps.Keys(parts)) {
		share := model.Share{Route: s.routeOf(label), ID: stored.ShareID(s.zone.Owner, label), Values: parts[label]}
		if s.occupied(share.Location) {
			continue
		}
		set.Shares = append(set.Shares, s.named(share))
	}
	set.Shares = s.withinLimit(set.Shares)
	for _, share := range set.Shares {
		values = append(values, share.Values...)
	}
	if values = slices.Compact(slices.Sorted(slices.Values(values))); len(values) < len(set.Values) && s.policy != model.Weighted {
		s.reportConflict(fmt.Sprintf("somebody else has the name's share for %s, and Route 53 allows only one for each place", s.p.store.Owner.Region),
			"Have one owner manage all of the region's groups, delete that share, or take it with dnsd sync --adopt "+s.key.Name)
	}
	set.Values = values
	return set
}

// named fills in the group of one of the owner's weighted shares.
func (d *decision) named(share model.Share) model.Share {
	if label, own := d.labelOf(share.ID); own && d.groupOf(label) != nil {
		share.Group = d.groupOf(label).Name
	}
	return share
}

func (s sharer) routeOf(label string) model.Route {
	route := model.Route{Policy: s.policy}
	switch s.policy {
	case model.Weighted:
		published, _ := s.publishedRoute(label)
		route.Weight, route.HealthCheck = published.Weight, published.HealthCheck
		if w, wishes := s.routing.wishes[s.groupOf(label)]; wishes && w.Policy == model.Plain && !w.unknown {
			route.Weight, route.HealthCheck = rules.DefaultWeight, ""
		} else if wishes && (w.Policy == model.Weighted || w.unknown) {
			route.Weight, route.HealthCheck = w.Weight, w.HealthCheck
		}
	case model.Latency:
		route.Location, route.HealthCheck = s.p.store.Owner.Region, s.regionCheck()
	case model.ByAZ:
		route.Location = label
		if label == stored.AllLabel {
			route.Location = model.Everywhere
		}
		if label == stored.AllLabel && s.occupied(model.Everywhere) {
			route.Location = s.p.store.Owner.Region
		}
	default:
	}
	return route
}

// regionCheck returns the health check of the one share that all groups have under latency routing.
func (s sharer) regionCheck() string {
	var checks []string
	wished := false
	for _, w := range s.routing.wishes {
		if w.Policy == model.Latency && !w.unknown {
			wished, checks = true, append(checks, w.HealthCheck)
		}
	}
	checks = slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(checks, func(id string) bool { return id == "" }))))
	if wished && len(checks) <= 1 {
		return cmp.Or(checks...)
	}
	if wished {
		s.problem(model.ProblemTag, "its groups name different health checks for the region's one share, so the published one stays", "Give all of them the same dnsd:health-check")
	}
	if shares := model.FindSet(s.owned, s.kind).Shares; len(shares) > 0 {
		return shares[0].HealthCheck
	}
	return ""
}

func (s sharer) occupied(location string) bool {
	return location != "" && slices.ContainsFunc(s.routing.others, func(set model.RecordSet) bool { return set.Type == s.kind && set.Routing.Location == location })
}

// room returns how many more routed sets the name can have of the type.
func (s sharer) room() int {
	room := model.MaxShares
	for _, set := range s.routing.others {
		if set.Type == s.kind {
			room--
		}
	}
	return max(0, room)
}

// withinLimit keeps the shares that are published, and as many others as there is room for.
func (s sharer) withinLimit(shares []model.Share) []model.Share {
	room := s.room()
	if len(shares) <= room {
		return shares
	}
	s.problem(model.ProblemLimit, fmt.Sprintf("the name would have more than %d shares, so some are left out", model.MaxShares), "Give some of the groups another name")
	isNew := func(share model.Share) int {
		if slices.ContainsFunc(model.FindSet(s.owned, s.kind).Shares, func(old model.Share) bool { return old.ID == share.ID }) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(shares, func(a, b model.Share) int { return isNew(a) - isNew(b) })
	return slices.SortedFunc(slices.Values(shares[:room]), byID)
}

func byID(a, b model.Share) int { return strings.Compare(a.ID, b.ID) }

// sharesOf returns the shares of a type among some routed sets, in order.
func (d *decision) sharesOf(t model.RecordType, sets []model.RecordSet) (shares []model.Share, ttl int64) {
	for _, set := range sets {
		if set.Type != t || set.ID() == "" {
			continue
		}
		ttl = max(ttl, stored.Answer(set, d.Beside).TTL)
		share := stored.ShareOf(set, d.Beside)
		if i := slices.IndexFunc(shares, func(other model.Share) bool { return other.ID == share.ID }); i >= 0 {
			shares[i].Values = slices.Concat(shares[i].Values, share.Values)
		} else {
			shares = append(shares, d.named(share))
		}
	}
	for i := range shares {
		shares[i].Values = append([]string{}, canonicalSet(model.RecordSet{Type: t, Values: shares[i].Values}).Values...)
	}
	slices.SortFunc(shares, byID)
	return shares, ttl
}

// folded returns the one set that the owner's shares of a type stand for. It is the zero set if they hold no value.
func (d *decision) folded(t model.RecordType) (set model.RecordSet) {
	if d.routing == nil {
		return set
	}
	set.Shares, set.TTL = d.sharesOf(t, d.routing.mine)
	for _, share := range set.Shares {
		set.Values = append(set.Values, share.Values...)
	}
	if len(set.Values) == 0 {
		return model.RecordSet{}
	}
	set.Name, set.Type, set.Values = d.key.Name, t, slices.Compact(slices.Sorted(slices.Values(set.Values)))
	return set
}
