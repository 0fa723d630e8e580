package plan

import (
	"cmp"
	"net/netip"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

var addressTypes = []model.RecordType{model.A, model.AAAA}

func kinds(a rules.Address) []model.RecordType {
	switch {
	case !a.IPv6:
		return addressTypes[:1]
	case a.Private || a.Public:
		return addressTypes
	}
	return addressTypes[1:]
}

func kindOf(address netip.Addr) model.RecordType {
	if address.Is6() {
		return model.AAAA
	}
	return model.A
}

func addressOf(m *model.Member, a rules.Address, kind model.RecordType) netip.Addr {
	switch {
	case m == nil || m.Instance == nil:
	case kind == model.AAAA && a.IPv6:
		return m.Instance.IPv6
	case kind == model.A && a.Private:
		return m.Instance.Private
	case kind == model.A && a.Public:
		return m.Instance.Public
	}
	return netip.Addr{}
}

func firstAddress(m *model.Member, a rules.Address) netip.Addr {
	return cmp.Or(addressOf(m, a, model.A), addressOf(m, a, model.AAAA))
}

func lacking(a rules.Address) string {
	switch {
	case a.Private:
		return "no private address"
	case a.Public:
		return "no public address"
	}
	return "no IPv6 address"
}
