package view

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"dnsd/internal/core"
	"dnsd/internal/model"
	"dnsd/internal/plan"
)

// Row sets one value, or a count of values, beside its counterpart. Only the
// first row of a record type has Type and TTL.
type Row struct {
	Type model.RecordType
	TTL  string
	// Old is what Route 53 holds and New what it should. One of them may be empty.
	Old, New string
	// Same is set when the row needs no change.
	Same bool
}

// side is the record sets at a name, before or after a change.
type side struct {
	sets   []model.RecordSet
	parked bool
}

// ChangeRows compares the two sides of a change, and counts the values that
// stay if there are more than a few.
func ChangeRows(c core.Change) []Row {
	return compare(side{c.Old, c.OldParked}, side{c.New, c.NewParked}, few, unlimited, "%s -> %s")
}

// nameRows compares what a name holds with what it should.
func nameRows(n plan.NameReport, limit int) []Row {
	if slices.ContainsFunc(n.Wanted, func(set model.RecordSet) bool { return len(set.Shares) > 0 }) && n.State != plan.StateConflict {
		// The notes list the shares of others, which stay.
		n.Actual = filter(n.Actual, func(set model.RecordSet) bool { return !set.Routed })
	}
	actual := side{n.Actual, n.ActualParked}
	var foreign []Row
	if n.State == plan.StateOK || n.State == plan.StateHeld {
		// With no write due, a type that is there but not wanted is someone else's.
		actual.sets = nil
		for _, set := range n.Actual {
			if model.FindSet(n.Wanted, set.Type).Type != "" {
				actual.sets = append(actual.sets, set)
			} else {
				values := side{sets: []model.RecordSet{set}}.values(set.Type)
				foreign = append(foreign, Row{Type: set.Type, Old: model.Abridge(values, 1) + " (not dnsd's)"})
			}
		}
	}
	return append(compare(actual, side{n.Wanted, n.WantedParked}, limit, limit, "%[2]s (is %[1]s)"), foreign...)
}

// compare lists, for each type, the values that differ and then those that do
// not. The format spells an old and a new TTL that differ.
func compare(before, after side, sameLimit, changedLimit int, ttlFormat string) []Row {
	types := map[model.RecordType]bool{}
	for _, set := range slices.Concat(before.sets, after.sets) {
		types[set.Type] = true
	}
	var rows []Row
	for _, t := range slices.Sorted(maps.Keys(types)) {
		old, wanted := before.values(t), after.values(t)
		removed := without(old, wanted)
		gone, added := fold(removed, changedLimit), fold(without(wanted, old), changedLimit)
		first := len(rows)
		for i := range max(len(gone), len(added)) {
			rows = append(rows, Row{Old: at(gone, i), New: at(added, i)})
		}
		for _, value := range fold(without(old, removed), sameLimit) {
			rows = append(rows, Row{Old: value, New: value, Same: true})
		}
		if len(rows) > first {
			rows[first].Type, rows[first].TTL = t, ttlChange(ttlFormat, before.ttl(t), after.ttl(t))
		}
	}
	return rows
}

// values returns the sorted values of a type, as people should read them.
func (s side) values(t model.RecordType) []string {
	var values []string
	for _, set := range s.sets {
		if set.Type != t {
			continue
		}
		if len(set.Values) == 0 {
			values = append(values, "(alias)")
		}
		for _, value := range set.Values {
			switch {
			case set.Routed:
				value += " (routing policy)"
			case len(set.Shares) > 0:
				value += " (" + routesOf(set, value) + ")"
			case s.parked && t.IsAddress():
				value += " (parked)"
			}
			values = append(values, value)
		}
	}
	slices.SortFunc(values, byValue)
	return slices.Compact(values)
}

// routesOf says which lookups get a value. A health check's id is cut to its first part.
func routesOf(set model.RecordSet, value string) string {
	var routes []string
	for _, share := range set.Shares {
		if _, has := slices.BinarySearch(share.Values, value); has {
			share.HealthCheck, _, _ = strings.Cut(share.HealthCheck, "-")
			routes = append(routes, share.String())
		}
	}
	slices.Sort(routes)
	return strings.Join(routes, ", ")
}

// byValue puts 10.0.0.9 before 10.0.0.10.
func byValue(a, b string) int {
	address := func(value string) netip.Addr {
		text, _, _ := strings.Cut(value, " ")
		parsed, _ := netip.ParseAddr(text) // all other values are equal here
		return parsed
	}
	return cmp.Or(address(a).Compare(address(b)), cmp.Compare(a, b))
}

// shareLines describes each share of a name on a line, up to a limit.
func shareLines(n plan.NameReport, limit int) (lines []string) {
	for _, share := range n.Shares {
		line := string(share.Type) + " share "
		if share.Percent != nil {
			line += strconv.FormatFloat(math.Round(*share.Percent*10)/10, 'f', -1, 64) + "%, "
		}
		line += share.String() + ": "
		switch {
		case !share.Ours:
			line += fmt.Sprintf("%q, not this owner's", share.ID)
		case share.Group != "":
			line += "group " + share.Group + ", " + model.Count(len(share.Values), "member")
		default:
			line += model.Count(len(share.Values), "member")
		}
		lines = append(lines, line)
	}
	return fold(lines, limit)
}

func (s side) ttl(t model.RecordType) string {
	set := model.FindSet(s.sets, t)
	if len(set.Values) == 0 {
		return ""
	}
	return fmt.Sprintf("%ds", set.TTL)
}

func ttlChange(format, old, wanted string) string {
	if old != "" && wanted != "" && old != wanted {
		return fmt.Sprintf(format, old, wanted)
	}
	return cmp.Or(old, wanted)
}

func without(values, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		_, found := slices.BinarySearchFunc(sorted, value, byValue)
		return found
	})
}

// fold keeps a list to limit entries, the last of which counts the rest.
func fold(values []string, limit int) []string {
	if len(values) <= limit {
		return values
	}
	return append(values[:limit-1:limit-1], fmt.Sprintf("and %d more", len(values)-limit+1))
}

func at(values []string, i int) string {
	if i < len(values) {
		return values[i]
	}
	return ""
}
