package faults

import (
	"cmp"
	"strings"
)

// The zones. Each is known by its domain, except for twinZone, which is a public
// zone with the domain of privateZone.
const (
	privateZone = "corp.test"
	publicZone  = "example.test"
	reverseZone = "10.in-addr.arpa"
	twinZone    = "corp.test (public)"
)

// dnsName is a name in one zone.
type dnsName struct{ zone, name string }

// record identifies a record set.
type record struct {
	dnsName
	kind string
}

// fact is one value in a record set.
type fact struct {
	record
	value string
}

func (n dnsName) String() string {
	if n.zone == twinZone {
		return n.name + " (public)"
	}
	return n.name
}

func (r record) String() string { return r.dnsName.String() + " " + r.kind }

func (f fact) String() string { return f.record.String() + " " + f.value }

func byName(a, b dnsName) int {
	return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.zone, b.zone))
}

func byRecord(a, b record) int {
	return cmp.Or(byName(a.dnsName, b.dnsName), strings.Compare(a.kind, b.kind))
}

func domainOf(zone string) string { return strings.TrimSuffix(zone, " (public)") }

func isPublic(zone string) bool { return zone == publicZone || zone == twinZone }

func within(name, domain string) bool {
	rest, ok := strings.CutSuffix(name, domain)
	return ok && (rest == "" || strings.HasSuffix(rest, "."))
}

// privateRecord returns a record in privateZone.
func privateA(name string) record { return record{dnsName{privateZone, name}, "A"} }

// scope is what the daemon's flags say about the reading of tags.
type scope struct {
	zones     map[string]string // ids by zone
	meltwater bool
}

// zoneFor returns the one zone that holds a name and fits a rule's dnsd:zone, or "".
func (s scope) zoneFor(name, choice string) (found string) {
	for zone, id := range s.zones {
		chosen := choice == "" || strings.EqualFold(choice, id) || choice == visibilityOf(zone)
		if !chosen || !within(name, domainOf(zone)) {
			continue
		}
		if found != "" {
			return ""
		}
		found = zone
	}
	return found
}

func visibilityOf(zone string) string {
	if isPublic(zone) {
		return "public"
	}
	return "private"
}
