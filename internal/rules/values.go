package rules

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// trim drops surrounding spaces and the invisible marks that pasting leaves.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

func fold(s string) string { return strings.ToLower(trim(s)) }

// NormalizeOwner returns the form in which owners are compared and hashed.
func NormalizeOwner(owner string) string { return cmp.Or(fold(owner), DefaultOwner) }

// splitList splits at spaces and commas, except inside a placeholder.
func splitList(s string) []string {
	var items []string
	start, inPlaceholder := 0, false
	cut := func(end int) {
		if item := trim(strings.TrimPrefix(s[start:end], ",")); item != "" {
			items = append(items, item)
		}
		start = end
	}
	for i, r := range s {
		switch {
		case r == '{' || r == '}':
			inPlaceholder = r == '{'
		case !inPlaceholder && (r == ',' || unicode.IsSpace(r)):
			cut(i)
		}
	}
	cut(len(s))
	return items
}

func parseBool(s string) (bool, error) {
	switch s {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fault{"it is neither true nor false", "Write true or false"}
}

// ParseDuration reads a duration that is not negative. A bare number is seconds.
func ParseDuration(s string) (time.Duration, error) {
	s = strings.Join(strings.Fields(fold(s)), "")
	if strings.Trim(s, "0123456789") == "" {
		s += "s"
	}
	d, err := time.ParseDuration(s)
	if d < 0 {
		return 0, errors.New("the duration is negative")
	}
	return d, err
}

func parseTTL(s string) (int64, error) {
	d, err := ParseDuration(s)
	if err != nil || d%time.Second != 0 || d > math.MaxInt32*time.Second {
		return 0, fault{"it is not a TTL, so the published one stays", "Write whole seconds, such as 60, or a duration, such as 5m"}
	}
	return int64(d / time.Second), nil
}

func parseAddress(s string) (Address, error) {
	const remedy = "Write private, public or ipv6, or one of the first two with ipv6"
	var a Address
	for _, word := range splitList(strings.ReplaceAll(s, "+", " ")) {
		switch word {
		case "private":
			a.Private = true
		case "public":
			a.Public = true
		case "ipv6":
			a.IPv6 = true
		case "and":
		default:
			return a, fault{fmt.Sprintf("%q is not a kind of address", word), remedy}
		}
	}
	if a.Private && a.Public {
		return a, fault{"one rule cannot publish both private and public addresses", "Choose one, and add a labelled rule for the other"}
	}
	return a, nil
}

func parseEmpty(s string) (Empty, error) {
	switch s {
	case "auto":
		return Empty{}, nil
	case "park":
		return Empty{Park: true}, nil
	case "delete":
		return Empty{Delete: true}, nil
	}
	at, err := netip.ParseAddr(s)
	if err != nil || at.Zone() != "" {
		return Empty{}, fault{"it is no way to treat an empty name, so empty names are parked", "Write auto, park, delete or an IP address"}
	}
	return Empty{Park: true, At: at.Unmap()}, nil
}

func parseSlots(s string) (Slots, error) {
	from, to, ranged := strings.Cut(strings.NewReplacer("–", "-", "—", "-", "..", "-").Replace(s), "-")
	first, err := strconv.Atoi(strings.TrimSpace(from))
	if !ranged && err == nil && first >= 1 && first <= MaxSlots {
		return Slots{End: first}, nil
	}
	last, lastErr := strconv.Atoi(strings.TrimSpace(to))
	if err != nil || lastErr != nil || last < first || last >= MaxSlots {
		return Slots{}, fault{"it is neither a number of slots nor a range of them",
			fmt.Sprintf("Write a whole number from 1 to %d, or a range within 0-%d such as 1-3", MaxSlots, MaxSlots-1)}
	}
	return Slots{First: first, End: last + 1, Ranged: true}, nil
}

func parseService(s string) (Service, error) {
	const remedy = "Write name and port, such as _etcd._tcp.example.com:2380"
	colon := strings.LastIndexByte(s, ':')
	port, err := strconv.ParseUint(s[colon+1:], 10, 16)
	if colon < 0 || err != nil || port == 0 {
		return Service{}, fault{fmt.Sprintf("%q does not end in a port from 1 to 65535", s), remedy}
	}
	name, err := ParseTemplate(s[:colon])
	if err != nil {
		return Service{}, err
	}
	if name.Own() {
		return Service{}, fault{fmt.Sprintf("%q would be a different service for each member", s), remedy}
	}
	return Service{Name: name, Port: uint16(port)}, nil
}
