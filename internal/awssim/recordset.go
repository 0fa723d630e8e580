package awssim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// RecordSet is a Route 53 resource record set. The simulator returns names as
// Route 53 lists them (lower case, final dot, \052 for *) and takes any spelling.
type RecordSet struct {
	Name   string
	Type   string
	TTL    int64
	Values []string

	// A set with an identifier is weighted, unless Region, Location or MultiValue is set.
	SetIdentifier string
	Weight        int
	Region        string // latency routing
	Location      string // AZ affinity
	MultiValue    bool
	HealthCheck   string

	// An alias has a target instead of TTL and values.
	Alias           string
	AliasZoneID     string
	EvaluatesTarget bool
}

func (r RecordSet) clone() RecordSet {
	r.Values = slices.Clone(r.Values)
	return r
}

func (r RecordSet) policy() string {
	switch {
	case r.SetIdentifier == "":
		return "simple"
	case r.Region != "":
		return "latency"
	case r.Location != "":
		return "AZ-affinity"
	case r.MultiValue:
		return "multivalue"
	}
	return "weighted"
}

// sameContent compares two sets of one identity as DELETE does.
func (r RecordSet) sameContent(o RecordSet, inOrder bool) bool {
	if r.TTL != o.TTL || r.Weight != o.Weight || r.Region != o.Region || r.MultiValue != o.MultiValue ||
		r.Location != o.Location || r.HealthCheck != o.HealthCheck || r.EvaluatesTarget != o.EvaluatesTarget || r.Alias != o.Alias || r.AliasZoneID != o.AliasZoneID {
		return false
	}
	return slices.Equal(r.Values, o.Values) || (!inOrder && slices.Equal(sorted(r.Values), sorted(o.Values)))
}

func sorted(values []string) []string {
	values = slices.Clone(values)
	slices.Sort(values)
	return values
}

// describe names a set as error messages do.
func (r RecordSet) describe() string {
	if r.SetIdentifier != "" {
		return fmt.Sprintf("[name='%s', type='%s', set-identifier='%s']", r.Name, r.Type, r.SetIdentifier)
	}
	return fmt.Sprintf("[name='%s', type='%s']", r.Name, r.Type)
}

// compareSets orders the sets of one name.
func (s *Sim) compareSets(a, b RecordSet) int {
	byIdentifier := strings.Compare(a.SetIdentifier, b.SetIdentifier)
	if s.cfg.Quirks.ReversesSetIdentifiers && a.SetIdentifier != "" && b.SetIdentifier != "" {
		byIdentifier = -byIdentifier
	}
	return cmp.Or(strings.Compare(a.Type, b.Type), byIdentifier)
}

// unescape resolves three-digit octal escapes and backslashed characters.
func unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b []byte
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '\\' && i+1 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:min(i+4, len(s))], 8, 8); err == nil && i+4 <= len(s) {
				c, i = byte(n), i+3
			} else {
				c, i = s[i+1], i+1
			}
		}
		b = append(b, c)
	}
	return string(b)
}

// canonical spells a name as Route 53 lists it.
func canonical(name string) string {
	b := make([]byte, 0, len(name)+1)
	for label := range strings.SplitSeq(strings.TrimSuffix(name, "."), ".") {
		for _, c := range []byte(unescape(label)) {
			switch {
			case 'A' <= c && c <= 'Z':
				b = append(b, c+'a'-'A')
			case 'a' <= c && c <= 'z', '0' <= c && c <= '9', c == '-', c == '_':
				b = append(b, c)
			default:
				b = fmt.Appendf(b, `\%03o`, c)
			}
		}
		b = append(b, '.')
	}
	return string(b)
}

// sortKey turns the canonical name www.example.com. into com.example.www.
func (s *Sim) sortKey(name string) string {
	b := make([]byte, 0, len(name))
	for end := len(name) - 1; end >= 0; {
		start := strings.LastIndexByte(name[:end], '.') + 1
		label := name[start:end]
		if !s.cfg.Quirks.SortsEscapedNames && !strings.Contains(label, `\056`) {
			label = unescape(label)
		}
		b = append(append(b, label...), '.')
		end = start - 1
	}
	return string(b)
}

// within reports whether a canonical name is the zone's or beneath it.
func within(name, zone string) bool { return name == zone || strings.HasSuffix(name, "."+zone) }

// nameFault returns Route 53's complaint about a canonical name, if it has one.
func nameFault(name string) string {
	const fatal = "FATAL problem: %s encountered with '%s'"
	size := 1
	for label := range strings.SplitSeq(strings.TrimSuffix(name, "."), ".") {
		n := len(unescape(label))
		if n == 0 {
			return fmt.Sprintf(fatal, "DomainLabelEmpty (Domain label is empty)", name)
		}
		if n > 63 {
			return fmt.Sprintf(fatal, "DomainLabelTooLong (Domain label is too long)", label)
		}
		size += n + 1
	}
	if size > 255 {
		return fmt.Sprintf(fatal, "DomainNameTooLong (Domain name is too long)", name)
	}
	return ""
}

// valueFault returns the reason that Route 53 gives for refusing a value.
func valueFault(recordType, value string) string {
	switch recordType {
	case "A":
		if ip, err := netip.ParseAddr(value); err != nil || !ip.Is4() {
			return "ARRDATAIllegalIPv4Address (Value is not a valid IPv4 address)"
		}
	case "AAAA":
		if ip, err := netip.ParseAddr(value); err != nil || !ip.Is6() || ip.Zone() != "" {
			return "AAAARRDATAIllegalIPv6Address (Value is not a valid IPv6 address)"
		}
	case "TXT":
		texts, ok := splitTXT(value)
		if !ok {
			return "InvalidCharacterString (Value should be enclosed in quotation marks)"
		}
		if slices.ContainsFunc(texts, func(t string) bool { return len(t) > 255 }) {
			return "CharacterStringTooLong (Value is too long)"
		}
	case "SRV":
		fields := strings.Fields(value)
		if len(fields) != 4 {
			return "SRVRRDATANotFourFields (SRV record doesn't have 4 fields)"
		}
		for _, field := range fields[:3] {
			if _, err := strconv.ParseUint(field, 10, 16); err != nil {
				return "InvalidUnsignedShort (Value is not a 16-bit number)"
			}
		}
		return valueFault("PTR", fields[3])
	case "PTR", "CNAME":
		if value != "." && (strings.Contains(value, " ") || nameFault(canonical(value)) != "") {
			return "InvalidDomainName (Value is not a valid domain name)"
		}
	}
	return ""
}

// splitTXT returns the unescaped strings of a value such as "one" "two".
func splitTXT(value string) (texts []string, ok bool) {
	for value != "" {
		end := 1
		for end < len(value) && value[end] != '"' {
			if value[end] == '\\' {
				end++
			}
			end++
		}
		if value[0] != '"' || end >= len(value) {
			return nil, false
		}
		texts = append(texts, unescape(value[1:end]))
		value = strings.TrimLeft(value[end+1:], " ")
	}
	return texts, texts != nil
}
