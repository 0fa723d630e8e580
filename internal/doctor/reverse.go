package doctor

import (
	"net/netip"
	"slices"
	"strings"

	"dnsd/internal/model"
)

// checkReverse says whether a VPC's resolver asks an IPv4 reverse zone. With DNS
// hostnames on, the resolver has rules of its own for the VPC's range, and the
// most specific name wins. A VPC is a /16 or smaller, so those rules have two
// octets or more. The VPC itself is not read, as that takes another permission.
func (e *examination) checkReverse(zone model.Zone) {
	const remedy = "Make a private zone for each /24, such as 1.0.10.in-addr.arpa, or turn off the resolver's autodefined reverse rules"
	labels, reverse := strings.CutSuffix(zone.Name, "in-addr.arpa")
	if !reverse {
		return
	}
	octets := strings.FieldsFunc(labels, func(r rune) bool { return r == '.' })
	slices.Reverse(octets)
	switch {
	case !zone.Private && firstAddress(octets).IsPrivate():
		e.add(Zones, Warning, "a VPC's resolver never asks "+zone.String()+", as it is a public zone for private addresses", "Use a private zone")
	case !zone.Private:
	case len(octets) < 2:
		e.add(Zones, Warning, "with DNS hostnames on, a VPC's resolver never asks "+zone.Name+" about the VPC's addresses: its own rules are more specific", remedy)
	case len(octets) == 2:
		e.add(Zones, Note, "with DNS hostnames on, a VPC's resolver asks "+zone.Name+" about the VPC's addresses only if the VPC is that whole /16", remedy)
	}
}

// firstAddress returns the lowest address that begins with the octets, or the zero Addr.
func firstAddress(octets []string) netip.Addr {
	padded := slices.Concat(octets, []string{"0", "0", "0", "0"})
	address, _ := netip.ParseAddr(strings.Join(padded[:4], "."))
	return address
}
