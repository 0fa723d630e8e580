// Package stored is the format of what dnsd keeps in users' zones: markers and
// slot records. docs/ownership.md specifies it. Every later release must read
// it, so any change to it needs a new version.
package stored

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

// Version is the version of the format that is written.
const Version = 1

const (
	formatName = "dnsd"
	markerTTL  = 300
	// These keep every field inside one TXT string of 255 characters.
	groupsPerField  = 25
	holdersPerField = 20
	maxString       = 255
)

// Types are the record types that a marker can own, in order.
var Types = [...]model.RecordType{model.A, model.AAAA, model.PTR, model.SRV}

// Marker is the content of an ownership marker or a slot record.
type Marker struct {
	Version int
	Owner   string
	Serial  uint64
	Types   []model.RecordType // sorted
	Groups  []string           // hashes, sorted
	Own     bool               // the name is one member's own
	Parked  bool
	// Meltwater is set when only meltwater's tag asks for the name.
	Meltwater bool
	// CachedUntil, in Unix seconds, is how long answers from before a cut in
	// the TTL can live in resolvers.
	CachedUntil int64
	Holders     []string // by slot; empty for a vacancy
}

// Says reports whether two markers make the same statement about a name.
func (m *Marker) Says(other *Marker) bool {
	return m.Owner == other.Owner && m.Own == other.Own && m.Parked == other.Parked && m.Meltwater == other.Meltwater &&
		slices.Equal(m.Types, other.Types) && slices.Equal(m.Groups, other.Groups) && slices.Equal(m.Holders, other.Holders)
}

// Written returns the time of the write that made the marker, or zero if its
// serial is too small to be one.
func (m *Marker) Written() time.Time {
	const earliest, latest = 1 << 39, 1 << 46 // the years 1987 and 4199
	if m.Serial < earliest || m.Serial > latest {
		return time.Time{}
	}
	return time.UnixMilli(int64(m.Serial))
}

func (m *Marker) flags() map[byte]*bool {
	return map[byte]*bool{'i': &m.Own, 'm': &m.Meltwater, 'p': &m.Parked}
}

func (m *Marker) fields() []string {
	fields := []string{formatName + strconv.Itoa(Version), "o=" + m.Owner, "s=" + strconv.FormatUint(m.Serial, 10)}
	if len(m.Types) > 0 {
		types := make([]string, len(m.Types))
		for i, t := range m.Types {
			types[i] = string(t)
		}
		fields = append(fields, "t="+strings.Join(types, ","))
	}
	var flags []byte
	for letter, set := range m.flags() {
		if *set {
			flags = append(flags, letter)
		}
	}
	if len(flags) > 0 {
		slices.Sort(flags)
		fields = append(fields, "f="+string(flags))
	}
	if m.CachedUntil > 0 {
		fields = append(fields, "u="+strconv.FormatInt(m.CachedUntil, 10))
	}
	for groups := range slices.Chunk(m.Groups, groupsPerField) {
		fields = append(fields, "g="+strings.Join(groups, ","))
	}
	for first := 0; first < len(m.Holders); first += holdersPerField {
		holders := strings.Join(m.Holders[first:min(first+holdersPerField, len(m.Holders))], ",")
		if holders = strings.TrimRight(holders, ","); holders != "" {
			fields = append(fields, "n"+strconv.Itoa(first)+"="+holders)
		}
	}
	return fields
}

// Record packs the fields into as few TXT values as they fit in.
func (m *Marker) Record(key Key) model.RecordSet {
	set := model.RecordSet{Name: key.MarkerName(), Type: model.TXT, TTL: markerTTL}
	fields := m.fields()
	for len(fields) > 0 {
		n, length := 1, len(fields[0])
		for ; n < len(fields) && length+1+len(fields[n]) <= maxString; n++ {
			length += 1 + len(fields[n])
		}
		set.Values = append(set.Values, `"`+strings.Join(fields[:n], " ")+`"`)
		fields = fields[n:]
	}
	return set
}

// Parse reads the sets at a marker's name. It returns nil for anything
// that is not wholly a marker, and only the version of a newer one.
func Parse(sets []model.RecordSet) *Marker {
	if len(sets) != 1 || sets[0].Type != model.TXT || sets[0].Routed {
		return nil
	}
	m, wellFormed := &Marker{}, true
	for _, value := range sets[0].Values {
		for field := range strings.FieldsSeq(strings.Trim(value, `"`)) {
			wellFormed = m.parseField(field) && wellFormed
		}
	}
	if m.Version > Version {
		return &Marker{Version: m.Version}
	}
	if !wellFormed || m.Version != Version || m.Owner == "" {
		return nil
	}
	slices.Sort(m.Types)
	slices.Sort(m.Groups)
	m.Types, m.Groups = slices.Compact(m.Types), slices.Compact(m.Groups)
	return m
}

func (m *Marker) parseField(field string) bool {
	key, value, ok := strings.Cut(field, "=")
	if !ok {
		digits, named := strings.CutPrefix(field, formatName)
		version, err := strconv.Atoi(digits)
		if named && err == nil {
			m.Version = max(m.Version, version)
		}
		return named && err == nil
	}
	var err error
	switch key {
	case "o":
		m.Owner = value
		return isHash(value, ownerHashLength)
	case "s":
		m.Serial, err = strconv.ParseUint(value, 10, 64)
	case "u":
		m.CachedUntil, err = strconv.ParseInt(value, 10, 64)
	case "t":
		for t := range strings.SplitSeq(value, ",") {
			m.Types = append(m.Types, model.RecordType(t))
			ok = ok && slices.Contains(Types[:], model.RecordType(t))
		}
	case "g":
		for group := range strings.SplitSeq(value, ",") {
			m.Groups = append(m.Groups, group)
			ok = ok && isHash(group, GroupHashLength)
		}
	case "f":
		flags := m.flags()
		for _, letter := range []byte(value) {
			if flags[letter] == nil {
				return false
			}
			*flags[letter] = true
		}
	default:
		return m.parseHolders(key, value)
	}
	return ok && err == nil
}

func (m *Marker) parseHolders(key, value string) bool {
	digits, ok := strings.CutPrefix(key, "n")
	slot, err := strconv.Atoi(digits)
	if !ok || err != nil || slot < 0 {
		return false
	}
	for holder := range strings.SplitSeq(value, ",") {
		if holder != "" {
			if slot >= rules.MaxSlots || !isHash(holder, holderHashLength) {
				return false
			}
			m.Holders = WithHolder(m.Holders, slot, holder)
		}
		slot = min(slot, rules.MaxSlots) + 1
	}
	return true
}

func isHash(s string, length int) bool {
	return len(s) == length && !strings.ContainsFunc(s, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '2' || r > '7') })
}

// WithHolder returns the holders with one more, in a slot that may lie past their end.
func WithHolder(holders []string, slot int, holder string) []string {
	if slot >= len(holders) {
		holders = append(holders, make([]string, slot+1-len(holders))...)
	}
	holders[slot] = holder
	return holders
}
