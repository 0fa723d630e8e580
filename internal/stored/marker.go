// Package stored is the format of what dnsd keeps in users' zones: markers and
// slot records. docs/ownership.md specifies it. Every later release must read
// it, so any change to it needs a new version.
package stored

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

// Version is the latest version of the format. A record is written in version 1
// if that can say all of it, so that older releases go on reading it.
const Version = 2

const (
	formatName = "dnsd"
	markerTTL  = 300
	// A reader that does not know a field with this prefix must leave the name alone.
	criticalMark = "!"
	releasedMark = "-"
	// These keep every field inside one TXT string of 255 characters.
	groupsPerField  = 25
	holdersPerField = 20
	homesPerField   = 16
	weightsPerField = 19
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
	Homes       []Home   // by slot
	// Routed is set on a marker that can stand beside those of other owners.
	Routed bool
	// Policy and Weights, in order of group, outlast the shares.
	Policy  model.Policy
	Weights []Weight
	// Unknown holds the fields that a later release has added, which are written back as they are.
	Unknown []string
}

// Home is where a slot was last held. It is the zero value if that is not known.
type Home struct {
	Group, AZ string // hashes
	// Released is set on a vacancy that the group no longer wants a member for.
	Released bool
}

// Weight is a group's weight in a name.
type Weight struct {
	Group  string // a hash
	Weight int64
}

// Empty reports whether the marker has nothing to say, and so need not exist.
func (m *Marker) Empty() bool {
	return len(m.Types)+len(m.Holders)+len(m.Homes) == 0 && m.Policy == model.Plain
}

// Says reports whether two markers make the same statement about a name.
func (m *Marker) Says(other *Marker) bool {
	return m.Owner == other.Owner && m.Own == other.Own && m.Parked == other.Parked && m.Meltwater == other.Meltwater &&
		m.Routed == other.Routed && m.Policy == other.Policy && slices.Equal(m.Weights, other.Weights) &&
		slices.Equal(m.Types, other.Types) && slices.Equal(m.Groups, other.Groups) && slices.Equal(m.Holders, other.Holders) && slices.Equal(m.Homes, other.Homes)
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

func (m *Marker) needsVersion2() bool {
	return m.Routed || m.Policy != model.Plain || len(m.Homes)+len(m.Weights)+len(m.Unknown) > 0
}

func (m *Marker) fields() []string {
	version := 1
	if m.needsVersion2() {
		version = 2
	}
	fields := []string{formatName + strconv.Itoa(version), "o=" + m.Owner, "s=" + strconv.FormatUint(m.Serial, 10)}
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
	if m.Policy != model.Plain {
		fields = append(fields, "r="+string(m.Policy))
	}
	for chunk := range slices.Chunk(m.Weights, weightsPerField) {
		weights := make([]string, len(chunk))
		for i, w := range chunk {
			weights[i] = w.Group + ":" + strconv.FormatInt(w.Weight, 10)
		}
		fields = append(fields, "w="+strings.Join(weights, ","))
	}
	homes := make([]string, len(m.Homes))
	for slot, home := range m.Homes {
		if homes[slot] = home.Group + home.AZ; home.Released {
			homes[slot] += releasedMark
		}
	}
	return slices.Concat(fields, slotFields("n", m.Holders, holdersPerField), slotFields("h", homes, homesPerField), m.Unknown)
}

func slotFields(letter string, items []string, perField int) (fields []string) {
	for first := 0; first < len(items); first += perField {
		if list := strings.TrimRight(strings.Join(items[first:min(first+perField, len(items))], ","), ","); list != "" {
			fields = append(fields, letter+strconv.Itoa(first)+"="+list)
		}
	}
	return fields
}

// SlotRecordSize returns about how many characters so many slots and groups take.
func SlotRecordSize(slots, groups int) int {
	return slots*(holderHashLength+1) + groups*(GroupHashLength+1)
}

// Record packs the fields into as few TXT values as they fit in.
func (m *Marker) Record(key Key) model.RecordSet {
	set := model.RecordSet{Name: key.MarkerName(), Type: model.TXT, TTL: markerTTL}
	if m.Routed {
		// Of the policies, a weight is the one that is known to allow several values and any number of owners in a region.
		set.Routed, set.Routing = true, &model.Routing{ID: ShareID(m.Owner, markerLabel), Route: model.Route{Policy: model.Weighted, Weight: 1}}
	}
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
	if len(sets) != 1 || sets[0].Type != model.TXT {
		return nil
	}
	m, wellFormed := &Marker{Routed: sets[0].Routed}, true
	for _, value := range sets[0].Values {
		for field := range strings.FieldsSeq(strings.Trim(value, `"`)) {
			wellFormed = m.parseField(field) && wellFormed
		}
	}
	critical := slices.ContainsFunc(m.Unknown, func(field string) bool { return strings.HasPrefix(field, criticalMark) })
	if m.Version > Version || m.Version == Version && critical {
		return &Marker{Version: max(m.Version, Version+1)}
	}
	if !wellFormed || m.Version < 1 || m.Owner == "" || m.Version == 1 && m.needsVersion2() || m.Routed && OwnerOf(sets[0]) != m.Owner {
		return nil
	}
	slices.Sort(m.Unknown)
	slices.Sort(m.Types)
	slices.Sort(m.Groups)
	slices.SortFunc(m.Weights, func(a, b Weight) int {
		return cmp.Or(strings.Compare(a.Group, b.Group), cmp.Compare(a.Weight, b.Weight))
	})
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
	case "r":
		m.Policy = model.Policy(value)
		return slices.Contains([]model.Policy{model.Weighted, model.Latency, model.ByAZ, model.MultiValue}, m.Policy)
	case "w":
		for item := range strings.SplitSeq(value, ",") {
			group, digits, _ := strings.Cut(item, ":")
			weight, notWeight := strconv.ParseUint(digits, 10, 8)
			m.Weights = append(m.Weights, Weight{group, int64(weight)})
			ok = ok && notWeight == nil && isHash(group, GroupHashLength)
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
		return m.parseOther(key, value)
	}
	return ok && err == nil
}

func (m *Marker) parseOther(key, value string) bool {
	slot, err := strconv.Atoi(key[min(1, len(key)):])
	if err != nil || key[0] != 'n' && key[0] != 'h' {
		field := key + "=" + value
		m.Unknown = append(m.Unknown, field)
		return key != "" && len(field) <= maxString && !strings.ContainsAny(field, `"\`)
	}
	for item := range strings.SplitSeq(value, ",") {
		hashes, released := strings.CutSuffix(item, releasedMark)
		switch {
		case item == "" && slot >= 0:
		case slot < 0 || slot >= rules.MaxSlots:
			return false
		case key[0] == 'n' && isHash(item, holderHashLength):
			m.Holders = WithSlot(m.Holders, slot, item)
		case key[0] == 'h' && isHash(hashes, GroupHashLength+azHashLength):
			m.Homes = WithSlot(m.Homes, slot, Home{hashes[:GroupHashLength], hashes[GroupHashLength:], released})
		default:
			return false
		}
		slot = min(slot, rules.MaxSlots) + 1
	}
	return true
}

func isHash(s string, length int) bool {
	return len(s) == length && !strings.ContainsFunc(s, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '2' || r > '7') })
}

// WithSlot returns a list by slot with one more item, in a slot that may lie past its end.
func WithSlot[T any](items []T, slot int, item T) []T {
	if slot >= len(items) {
		items = append(items, make([]T, slot+1-len(items))...)
	}
	items[slot] = item
	return items
}
